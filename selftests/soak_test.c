// SPDX-License-Identifier: GPL-2.0-only
/*
 * A gentle storm, beside a process that makes, uses and removes objects. Neither
 * the kernel nor any long-lived process may grow.
 */
#include <dirent.h>
#include <kselftest_harness.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <weir_timer.h>

#include "buffers.h"
#include "drains.h"
#include "storm.h"

/* A user of its own, so that the module's accounts show the churner alone. */
#define CHURNER_UID 60310
#define CHURNED SCENE_NAME ".soak"

#define QUARTERS 4
/* In KiB: slab caches come and go by the slab, and a heap by the page. */
#define KERNEL_SLACK 512
#define PROCESS_SLACK 16

struct churn {
	atomic_uint cycles;
	atomic_bool ending;
};

static struct churn *churn;
static uint64_t seed;

static const char *some_name(void)
{
	return random_below(&seed, 2) ? CHURNED : NULL;
}

static void remove_name(const char *name)
{
	if (name)
		CHECK_EQ(0, weir_unlink(scene.w, name, WEIR_FORCE));
}

static int64_t send_on(struct weir_future *f, void *number,
		       struct weir_future **next)
{
	return weir_queue_send_async(scene.q, number, sizeof(uint64_t),
				     WEIR_FOREVER, next);
}

static void use_futures(void)
{
	struct weir_future *both[2], *delay, *all, *unwanted;
	uint64_t sent = seed, got = 0;

	CHECK_EQ(0, weir_queue_recv_async(scene.q, &got, sizeof(got),
					  WEIR_FOREVER, &unwanted));
	CHECK_EQ(0, weir_queue_recv_async(scene.q, &got, sizeof(got),
					  WEIR_FOREVER, &both[0]));
	CHECK_EQ(0, weir_future_cancel(unwanted));
	CHECK_EQ(0, weir_future_delay(scene.w, MILLISECOND, &delay));
	CHECK_EQ(0, weir_future_then(delay, send_on, &sent, &both[1]));
	CHECK_EQ(0, weir_future_all(scene.w, both, 2, &all));
	CHECK_EQ(0, door_await(all));
	CHECK_EQ(sent, got);
	weir_future_put(unwanted);
	weir_future_put(delay);
	weir_future_put(both[0]);
	weir_future_put(both[1]);
	/* The delay's queue goes in a later step than the one that ends it. */
	CHECK_EQ(0, weir_dispatch(scene.w, 0));
}

/* It goes with its timer running, and with messages and a lease in it. */
static void churn_queue(const char *name)
{
	uint64_t tick = seed;
	struct weir_timer_opts timer = { .size = sizeof(timer),
					 .data = &tick,
					 .len = sizeof(tick),
					 .period_ns = 2 * MILLISECOND };

	scene_create(name, OPTS(.capacity = 1, .max_capacity = 256,
				.flags = WEIR_ELASTIC));
	use_futures();
	scene_expect_room(256);
	CHECK_EQ(0, weir_timer_add(weir_queue_fd(scene.q), "tick", &timer));
	CHECK_EQ(tick, scene_recv(PATIENCE));
	scene_take(tick);
	remove_name(name);
}

static void churn_kernel_executor(const char *name)
{
	struct weir_executor_opts opts = { WEIR_FIXED(2), .kind = WEIR_KERNEL,
					   .capacity = 8 };
	struct weir_executor *ex;
	struct weir_future *f;
	struct weir_buf buf;
	unsigned char byte;
	struct weir_task fill = {
		.name = "fill", .payload = &byte, .len = 1, .bufs = { &buf }
	};

	pool_create(NULL, POOL(.flags = random_below(&seed, 2) ? WEIR_SCRUBBED :
								 WEIR_LAZY));
	opts.pool = scene.pool;
	CHECK_EQ(0, weir_executor_create(scene.w, name, &opts, &ex));
	for (byte = 1; byte <= 8; byte++) {
		buf = pool_get();
		CHECK_EQ(0, weir_executor_submit(ex, &fill, PATIENCE, &f));
		CHECK_EQ(buf.size, door_await(f));
		CHECK(is_filled(buf.data, buf.size, byte));
		CHECK_EQ(0, pool_release(&buf));
	}
	remove_name(name);
	weir_executor_close(ex);
}

static void churn_topic(const char *name)
{
	struct handle subscriber;
	uint64_t got;

	topic_create(name, OPTS());
	subscriber = topic_subscribe(NULL, OPTS(.capacity = 4));
	for (int i = 0; i < 8; i++)
		CHECK_EQ(0, weir_topic_publish(scene.topic, &seed, sizeof(seed),
					       PATIENCE));
	CHECK_EQ(sizeof(got),
		 door_recv(&subscriber, &got, sizeof(got), PATIENCE));
	CHECK_EQ(seed, got);
	remove_name(name);
	door_close(&subscriber);
}

static void churn_drain(const char *name)
{
	int log = drain_create(name, OPTS());

	lines_send(1, 10);
	drain_flush();
	CHECK_EQ(10, lines_in(log, 1));
	remove_name(name);
	close(log);
}

static void churn_once(void)
{
	scene.door = scene_doors[churn->cycles % SCENE_DOORS];
	churn_queue(some_name());
	churn_kernel_executor(some_name());
	churn_topic(some_name());
	churn_drain(some_name());

	door_close(&scene.h);
	weir_queue_close(scene.q);
	weir_pool_close(scene.pool);
	weir_topic_close(scene.topic);
	scene = (struct scene){ .w = scene.w };
	churn->cycles++;
}

static unsigned int count_descriptors(pid_t pid)
{
	unsigned int count = 0;
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	folder = opendir(path);
	CHECK(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

/* Between cycles it has only its context, for which the module charges nothing. */
static void churn_until_the_end(void)
{
	unsigned int descriptors;

	scene_begin(&mapped_door);
	scene_become(CHURNER_UID, CHURNER_UID);
	/* A change of user clears both. */
	CHECK_ERRNO(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
	CHECK_ERRNO(0, prctl(PR_SET_DUMPABLE, 1));
	/* The context's port and the thread's io_uring are made on first use. */
	while (churn->cycles < SCENE_DOORS)
		churn_once();
	descriptors = count_descriptors(getpid());
	while (!churn->ending) {
		sleep_ns(usual_or_torture(0, 300) * MILLISECOND);
		churn_once();
		storm_await_usage(&(struct weir_usage){});
		CHECK_EQ(descriptors, count_descriptors(getpid()));
	}
}

/* Measuring */

enum gauge {
	HEAP,
	ADDRESS_SPACE,
	DESCRIPTORS,
	GAUGES
};

#define PROCESSES (STORM_ROLES + 2)

/* The least of each figure in a quarter, which passing loads do not raise. */
struct floors {
	unsigned int samples;
	long kernel;
	long processes[PROCESSES][GAUGES];
};

static long kernel_memory(void)
{
	static const char *const labels[] = { "SUnreclaim:", "VmallocUsed:",
					      "Percpu:", "PageTables:" };
	long total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		total += scene_read_file("/proc/meminfo", labels[i]);
	return total;
}

static long process_figure(pid_t pid, enum gauge gauge)
{
	char path[48];

	if (gauge == DESCRIPTORS)
		return count_descriptors(pid);
	snprintf(path, sizeof(path), "/proc/%d/%s", pid,
		 gauge == HEAP ? "smaps_rollup" : "status");
	return scene_read_file(path, gauge == HEAP ? "Anonymous:" : "VmSize:");
}

static void lower(const struct floors *floors, long *floor, long figure)
{
	*floor = floors->samples ? MIN(*floor, figure) : figure;
}

static void sample(struct floors *floors, const pid_t pids[PROCESSES])
{
	lower(floors, &floors->kernel, kernel_memory());
	for (int i = 0; i < PROCESSES; i++) {
		for (int gauge = 0; gauge < GAUGES; gauge++)
			lower(floors, &floors->processes[i][gauge],
			      process_figure(pids[i], gauge));
	}
	floors->samples++;
}

static void report(int quarter, const struct floors *floors)
{
	long sums[GAUGES] = {};

	for (int i = 0; i < PROCESSES; i++) {
		for (int gauge = 0; gauge < GAUGES; gauge++)
			sums[gauge] += floors->processes[i][gauge];
	}
	printf("# quarter %d, least of %u samples: kernel %ld KiB\n",
	       quarter + 1, floors->samples, floors->kernel);
	printf("# %d processes: %ld KiB anonymous, %ld KiB mapped, %ld descriptors\n",
	       PROCESSES, sums[HEAP], sums[ADDRESS_SPACE], sums[DESCRIPTORS]);
	fflush(stdout);
}

static void expect_flat(const struct floors *early, const struct floors *late)
{
	CHECK(early->samples && late->samples);
	CHECK(late->kernel <= early->kernel + KERNEL_SLACK);
	for (int i = 0; i < PROCESSES; i++) {
		const long *before = early->processes[i];
		const long *after = late->processes[i];

		CHECK(after[HEAP] <= before[HEAP] + PROCESS_SLACK);
		CHECK(after[ADDRESS_SPACE] <=
		      before[ADDRESS_SPACE] + PROCESS_SLACK);
		CHECK(after[DESCRIPTORS] <= before[DESCRIPTORS]);
	}
}

/* The first quarter is for warming up. */
static void watch_memory(pid_t churner, int64_t span)
{
	pid_t pids[PROCESSES] = { getpid(), churner };
	struct floors floors[QUARTERS] = {};
	int64_t start = now_ns();

	for (int i = 0; i < STORM_ROLES; i++)
		pids[2 + i] = storm_resident(i);
	for (int quarter = 0; quarter < QUARTERS; quarter++) {
		while (now_ns() - start < span * (quarter + 1) / QUARTERS) {
			storm_rage(50);
			sample(&floors[quarter], pids);
		}
		report(quarter, &floors[quarter]);
	}
	expect_flat(&floors[1], &floors[QUARTERS - 1]);
}

FIXTURE(soak) {
};

FIXTURE_SETUP(soak)
{
	churn = shared_memory(sizeof(*churn));
	seed = first_seed();
}

FIXTURE_TEARDOWN_PARENT(soak)
{
	storm_clean_up();
}

/* The short form is too short for a trend. It has only the exact checks. */
TEST_F_TIMEOUT(soak, nothing_grows, 3000)
{
	unsigned int minutes = usual_or_torture(0, 20);
	pid_t churner = actor_start(churn_until_the_end);

	scene_begin(&mapped_door);
	storm_begin((struct storm_plan){
		.mortals = 1,
		.residents = 1,
		.pace_ns = usual_or_torture(20, 60) * MILLISECOND,
	});
	if (minutes)
		watch_memory(churner, minutes * 60 * SECOND);
	do {
		storm_rage(scaled(20));
	} while (churn->cycles < 2 * SCENE_DOORS);
	churn->ending = true;
	ASSERT_EQ(0, child_reap(churner));
	storm_end();
	storm_report();
	printf("# %u cycles of making and removing objects\n", churn->cycles);
}

TEST_HARNESS_MAIN
