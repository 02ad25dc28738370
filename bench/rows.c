// SPDX-License-Identifier: MIT
#include "rows.h"

static const struct unit rate = { "M/s", false };
static const struct unit frame_rate = { "k/s", false };
static const struct unit task_rate = { "k/s", false };
static const struct unit byte_rate = { "MB/s", false };
static const struct unit job_rate = { "jobs/s", false };
static const struct unit delay = { "us", true };
static const struct unit wake_ups = { "wakes/s", true };
static const struct unit memory = { "KiB", true };

/* The collector with the cheapest stores, on a heap that is already mapped. */
#define JAVA                                                                        \
	"java -XX:+UseParallelGC -Xms256m -Xmx256m -XX:+AlwaysPreTouch -cp .:" JARS \
	" "

static const struct contender between_processes[] = { { "pipe", "./pipe" },
						      { "seqpacket",
							"./seqpacket" },
						      { "posix", "./posix" },
						      { "sysv", "./sysv" },
						      { "boost", "./boost" },
						      { "zeromq", "./zeromq" },
						      {} };

static const struct contender between_threads[] = {
	{ "moodycamel", "./moodycamel" },
	{ "tbb", "./tbb" },
	{ "glib", "./glib" },
	{ "apr", "./apr" },
	{ "java", JAVA "JavaQueue" },
	{}
};

/* clang-format off */

/* These keep to a capacity of one, and carry empty messages. */
static const struct contender message_queues[] = {
	{ "posix", "./posix" },
	{ "sysv", "./sysv" },
	{ "boost", "./boost" },
	{}
};

/* These can hold many megabytes. */
static const struct contender roomy[] = {
	{ "pipe", "./pipe" },
	{ "boost", "./boost" },
	{ "zeromq", "./zeromq" },
	{}
};

static const struct contender bounded_threads[] = {
	{ "tbb", "./tbb" },
	{ "apr", "./apr" },
	{ "java", JAVA "JavaQueue" },
	{}
};

static const struct contender roomy_threads[] = {
	{ "moodycamel", "./moodycamel" },
	{ "tbb", "./tbb" },
	{ "java", JAVA "JavaQueue" },
	{}
};

static const struct contender paced_threads[] = {
	{ "moodycamel", "./moodycamel" },
	{ "tbb", "./tbb" },
	{ "glib", "./glib" },
	{ "apr", "./apr" },
	{}
};

static const struct contender with_ceilings[] = {
	{ "moodycamel", "./moodycamel" },
	{ "tbb", "./tbb" },
	{ "glib", "./glib" },
	{ "apr", "./apr" },
	{ "java", JAVA "JavaQueue" },
	{ "atomic_queue", "./atomic_queue", .unranked = true },
	{ "ck_ring", "./ck_ring", .unranked = true },
	{}
};

static const struct contender object_pools[] = {
	{ "apr", "./reslist" },
	{ "java", JAVA "JavaPool", "queue" },
	{ "commons", JAVA "JavaPool", "commons" },
	{ "hikari", JAVA "JavaPool", "hikari", .unranked = true },
	{}
};

static const struct contender sockets[] = {
	{ "socket", "./stream" },
	{ "socket-big", "./stream", "big" },
	{}
};

static const struct contender thread_pools[] = {
	{ "glib", "./glib_pool" },
	{ "apr", "./apr_pool" },
	{ "libuv", "./uv_pool" },
	{ "java", JAVA "JavaExecutor" },
	{ "java-ltq", JAVA "JavaExecutor", "transfer" },
	{ "tbb", "./tbb_arena", .unranked = true },
	{}
};

#define ONLY(...) ((const struct contender[]){ { __VA_ARGS__ }, {} })
#define PIPE ONLY("pipe", "./pipe")
#define MOODYCAMEL ONLY("moodycamel", "./moodycamel")
#define SENDMMSG ONLY("sendmmsg", "./seqpacket", "batch")
#define ICEORYX ONLY("iceoryx", "./iceoryx")
#define RESLIST ONLY("apr", "./reslist")
#define FAIR_JAVA ONLY("java", JAVA "JavaQueue", "fair")
#define SERVER ONLY("socket", "./service", "socket")
#define ASYNC_NOP ONLY("io_uring", "./nop", "async")
#define ISAL ONLY("isa-l", "./checksum", "library")
#define OPENSSL ONLY("openssl", "./checksum", "library")

#define WEIR(...) { "weir", __VA_ARGS__ }
#define MEMORY_LIMIT(capacity, size) ((capacity) * ((size) + 128) / 1024.0 + 16)

/* Where a system call, a wake-up or the task is the floor: within 1.25 times it. */
#define FLOOR 0.8

static const struct contender nobody[1];

const struct row guest_rows[] = {
	{ "mapped-1:1", "stream 1 64", &rate,
	  WEIR("./weir"), between_processes, 10 },
	{ "mapped-4:4", "stream 4 64", &rate,
	  WEIR("./weir"), between_processes, 10 },
	{ "mapped-trip", "round-trip 1 64", &delay,
	  WEIR("./weir"), between_processes, 10 },
	{ "mapped-1:8", "stream 1 64 receivers=8", &rate,
	  WEIR("./weir"), between_processes },
	{ "mapped-8:1", "stream 8 64 receivers=1", &rate,
	  WEIR("./weir"), between_processes },
	{ "mapped-32:32", "stream 32 64", &rate,
	  WEIR("./weir"), message_queues },
	{ "mapped-1-slot", "stream 1 64 slots=1", &rate,
	  WEIR("./weir"), message_queues },
	{ "mapped-1m-slots", "stream 1 64 slots=1048576", &rate,
	  WEIR("./weir"), roomy, .max_runs = 1 },
	{ "mapped-shuffled", "stream 1 64 slots=16384", &rate,
	  WEIR("./weir", "shuffled"), roomy },
	{ "mapped-busy", "stream 1 64", &rate,
	  WEIR("./weir"), between_processes, .setting = BUSY_NEIGHBOUR },
	{ "mapped-1-core", "stream 1 64", &rate,
	  WEIR("./weir"), between_processes, .setting = ONE_CORE },
	{ "mapped-trickle", "stream 1 64 rate=1000 slots=64 ms=600", &delay,
	  WEIR("./weir"), PIPE, FLOOR, .figure = CPU_FIGURE },
	{ "mapped-p50", "stream 1 64 rate=5000 slots=256 ms=2400", &delay,
	  WEIR("./weir"), between_processes, FLOOR },
	{ "mapped-p99", "stream 1 64 rate=5000 slots=256 ms=2400", &delay,
	  WEIR("./weir"), between_processes, FLOOR, .figure = P99_FIGURE },
	{ "mapped-p999", "stream 1 64 rate=5000 slots=256 ms=2400", &delay,
	  WEIR("./weir"), between_processes, FLOOR, .figure = P999_FIGURE },
	{ "mapped-bursts", "stream 1 64 rate=200 burst=200 ms=600", &delay,
	  WEIR("./weir"), between_processes },
	{ "size-0", "stream 1 0", &rate,
	  WEIR("./weir"), message_queues },
	{ "size-8", "stream 1 8", &rate,
	  WEIR("./weir"), between_processes },
	{ "size-4k", "stream 1 4096", &rate,
	  WEIR("./weir"), between_processes },
	{ "size-64k", "stream 1 65536", &rate,
	  WEIR("./weir"), between_processes },
	{ "size-8m", "stream 1 8388608 slots=4", &rate,
	  WEIR("./weir"), roomy },
	{ "take-ack", "stream 1 64", &rate,
	  WEIR("./weir", "take"), PIPE },
	{ "futures", "stream 1 64", &rate,
	  WEIR("./weir", "futures"), PIPE },
	{ "batch-mapped", "stream 1 64", &rate,
	  WEIR("./weir", "batch"), SENDMMSG },
	{ "batch-ioctl", "stream 1 64", &rate,
	  WEIR("./weir", "ioctl-batch"), SENDMMSG, 5 },
	{ "batch-uring", "stream 1 64", &rate,
	  WEIR("./uring", "batch"), SENDMMSG, 5 },
	{ "single-ioctl", "stream 1 64", &rate,
	  WEIR("./weir", "ioctl"), PIPE, 1 },
	{ "single-uring", "stream 1 64", &rate,
	  WEIR("./uring"), PIPE, FLOOR },
	{ "read-write", "stream 1 64", &rate,
	  WEIR("./weir", "descriptor"), PIPE, FLOOR },
	{ "frames-1m", "frames 1 1048576", &frame_rate,
	  WEIR("./frames"), sockets, 20 },
	{ "frames-8m", "frames 1 8388608", &frame_rate,
	  WEIR("./frames"), sockets, 20 },
	{ "iceoryx-1m", "frames 1 1048576", &frame_rate,
	  WEIR("./frames"), ICEORYX, 2 },
	{ "iceoryx-8m", "frames 1 8388608", &frame_rate,
	  WEIR("./frames"), ICEORYX, 2 },
	{ "frames-flat", "frames 1", &frame_rate,
	  { "weir-8m", "./frames", "8388608" },
	  ONLY("weir-4k", "./frames", "4096"), 0.8 },
	{ "zeroed-1m", "1048576", &delay,
	  WEIR("./zeroed"), ONLY("mmap", "./zeroed", "mmap"), 50 },
	{ "topic-1:4", "fan-out 4 64", &rate,
	  WEIR("./weir", "topic"), ONLY("zeromq", "./zeromq", "topic"), 2 },
	{ "redelivery", "", &delay,
	  WEIR("./redelivery"), ONLY("pipe", "./redelivery", "pipe"), 0.5 },
	{ "idle", "", &wake_ups,
	  WEIR("./idle"), nobody, 0 },
	{ "memory-1x64", "1 64", &memory,
	  WEIR("./memory"), nobody, MEMORY_LIMIT(1, 64) },
	{ "memory-1kx64", "1024 64", &memory,
	  WEIR("./memory"), nobody, MEMORY_LIMIT(1024, 64) },
	{ "memory-1kx4k", "1024 4096", &memory,
	  WEIR("./memory"), nobody, MEMORY_LIMIT(1024, 4096) },
	{ "shell-lines", "lines", &rate,
	  WEIR("./shell"), ONLY("write", "./shell", "peer"), 5 },
	{ "shell-jobs", "jobs", &job_rate,
	  WEIR("./shell"), ONLY("xargs", "./shell", "peer"), 1 },
	{ "ls-4000", "ls", &delay,
	  WEIR("./listing", "4000"), ONLY("400", "./listing", "400"), 1, .max_runs = 3 },
	{ "metrics-4000", "metrics", &delay,
	  WEIR("./listing", "4000"), ONLY("400", "./listing", "400"), 1, .max_runs = 3 },
	{ "call", "1 1 0", &delay,
	  WEIR("./service"), SERVER, 5 },
	{ "call-1us", "1 1 1", &delay,
	  WEIR("./service"), SERVER },
	{ "call-100us", "1 1 100", &delay,
	  WEIR("./service"), SERVER, FLOOR },
	{ "call-ioctl", "1 1 0", &delay,
	  WEIR("./service", "ioctl"), SERVER },
	{ "calls", "1 32 0", &task_rate,
	  WEIR("./service"), SERVER, 5 },
	{ "calls-1us", "1 32 1", &task_rate,
	  WEIR("./service"), SERVER },
	{ "calls-100us", "1 32 100", &task_rate,
	  WEIR("./service"), SERVER, FLOOR },
	{ "calls-ioctl", "1 32 0", &task_rate,
	  WEIR("./service", "ioctl"), SERVER },
	{ "nop-uring", "", &task_rate,
	  WEIR("./nop", "uring"), ASYNC_NOP, 1 },
	{ "nop-futures", "", &task_rate,
	  WEIR("./nop", "futures"), ASYNC_NOP, 1 },
	{ "crc32c-4k", "crc32c 4096", &byte_rate,
	  WEIR("./checksum"), ISAL },
	{ "crc32c-1m", "crc32c 1048576", &byte_rate,
	  WEIR("./checksum"), ISAL },
	{ "sha256-4k", "sha256 4096", &byte_rate,
	  WEIR("./checksum"), OPENSSL },
	{ "sha256-1m", "sha256 1048576", &byte_rate,
	  WEIR("./checksum"), OPENSSL },
	{ "drain", "1024", &rate,
	  WEIR("./drain"), ONLY("write", "./drain", "write"), 5 },
	{}
};

const struct row native_rows[] = {
	{ "local-1:1", "stream 1 64", &rate,
	  WEIR("./weir", "local"), with_ceilings, 4 },
	{ "local-4:4", "stream 4 64", &rate,
	  WEIR("./weir", "local"), between_threads, 4 },
	{ "local-trip", "round-trip 1 64", &delay,
	  WEIR("./weir", "local"), with_ceilings },
	{ "local-trip-floor", "round-trip 1 64", &delay,
	  WEIR("./weir", "local"), ONLY("cache-line", "./line"), 0.5 },
	{ "local-1:8", "stream 1 64 receivers=8", &rate,
	  WEIR("./weir", "local"), between_threads },
	{ "local-8:1", "stream 8 64 receivers=1", &rate,
	  WEIR("./weir", "local"), between_threads },
	{ "local-32:32", "stream 32 64", &rate,
	  WEIR("./weir", "local"), between_threads },
	{ "local-1-slot", "stream 1 64 slots=1", &rate,
	  WEIR("./weir", "local"), bounded_threads },
	{ "local-1m-slots", "stream 1 64 slots=1048576", &rate,
	  WEIR("./weir", "local"), roomy_threads },
	{ "local-shuffled", "stream 1 64 slots=16384", &rate,
	  WEIR("./weir", "local-shuffled"), roomy_threads },
	{ "local-busy", "stream 1 64", &rate,
	  WEIR("./weir", "local"), between_threads, .setting = BUSY_NEIGHBOUR },
	{ "local-1-core", "stream 1 64", &rate,
	  WEIR("./weir", "local"), between_threads, .setting = ONE_CORE },
	{ "local-trickle", "stream 1 64 rate=1000 slots=64 ms=600", &delay,
	  WEIR("./weir", "local"), PIPE, FLOOR, .figure = CPU_FIGURE },
	{ "local-p50", "stream 1 64 rate=20000 slots=256 ms=600", &delay,
	  WEIR("./weir", "local"), paced_threads, FLOOR },
	{ "local-p99", "stream 1 64 rate=20000 slots=256 ms=600", &delay,
	  WEIR("./weir", "local"), paced_threads, FLOOR, .figure = P99_FIGURE },
	{ "local-p999", "stream 1 64 rate=20000 slots=256 ms=600", &delay,
	  WEIR("./weir", "local"), paced_threads, FLOOR, .figure = P999_FIGURE },
	{ "local-bursts", "stream 1 64 rate=1000 burst=200 ms=600", &delay,
	  WEIR("./weir", "local"), paced_threads },
	{ "local-take-ack", "stream 1 64", &rate,
	  WEIR("./weir", "local-take"), MOODYCAMEL },
	{ "local-futures", "stream 1 64", &rate,
	  WEIR("./weir", "local-futures"), MOODYCAMEL },
	{ "local-batch", "stream 1 64", &rate,
	  WEIR("./weir", "local-batch"), ONLY("moodycamel", "./moodycamel", "bulk"),
	  .enough = 100 },
	{ "fair-1:1", "stream 1 64", &rate,
	  WEIR("./weir", "fair"), FAIR_JAVA, 2 },
	{ "fair-4:4", "stream 4 64", &rate,
	  WEIR("./weir", "fair"), FAIR_JAVA, 2 },
	{ "borrow-1", "borrow 1 2", &rate,
	  WEIR("./borrow"), object_pools, 2 },
	{ "borrow-5:2", "borrow 5 2", &rate,
	  WEIR("./borrow"), object_pools, 2 },
	{ "acquire-1", "borrow 1 2", &rate,
	  WEIR("./borrow", "buffers"), RESLIST },
	{ "acquire-5:2", "borrow 5 2", &rate,
	  WEIR("./borrow", "buffers"), RESLIST },
	{ "tasks", "2 none 0", &task_rate,
	  WEIR("./threads"), thread_pools, 3 },
	{ "tasks-1us", "2 none 1", &task_rate,
	  WEIR("./threads"), thread_pools, FLOOR, .max_runs = 3 },
	{ "tasks-100us", "2 none 100", &task_rate,
	  WEIR("./threads"), thread_pools, FLOOR, .max_runs = 3 },
	{ "results", "2 256 0", &task_rate,
	  WEIR("./threads"), thread_pools, 3 },
	{ "results-1us", "2 256 1", &task_rate,
	  WEIR("./threads"), thread_pools, FLOOR, .max_runs = 3 },
	{ "results-100us", "2 256 100", &task_rate,
	  WEIR("./threads"), thread_pools, FLOOR, .max_runs = 3 },
	{ "submit-wait", "2 1 0", &delay,
	  WEIR("./threads"), thread_pools, 2 },
	{ "pending", "100000", &rate,
	  WEIR("./pending"), ONLY("java", JAVA "JavaPending"), 2 },
	{ "rate-late", "late 500", &delay,
	  WEIR("./rate"), ONLY("timerfd", "./rate", "timerfd"), 1 / 1.5 },
	{ "rate-drift", "drift 10000", &delay,
	  WEIR("./rate"), nobody, 50, .max_runs = 1 },
	{ "chain", "", &rate,
	  WEIR("./chain"), ONLY("loop", "./chain", "loop"), 0.1, .enough = 30 },
	{}
};
