// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random calls, mostly well-formed, from the threads of several processes and
 * users. A round begins with one object of each kind, and ends with none. Its
 * seed decides the calls, but not how the threads interleave.
 */
#include <kselftest_harness.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "caps.h"
#include "drains.h"
#include "fuzz_calls.h"

#define PROCESSES 3
#define THREADS 2
#define USERS 2
#define LOG_LIMIT 3000

/* Low enough to be reached, and for no spoilt size to take long. */
static const long limits[LIMITS] = {
	[LIMIT_BYTES] = 4 * MIB, [LIMIT_OBJECTS] = 40,	  [LIMIT_MEMBERS] = 50,
	[LIMIT_PARKED] = 60,	 [LIMIT_WORKQUEUES] = 5,  [LIMIT_WORKERS] = 4,
	[LIMIT_TIMERS] = 6,	 [LIMIT_ORPHAN_SECS] = 0,
};

static unsigned int calls_each;

/* Longer on the debug kernel, which would do little but wake and signal. */
static void sleep_a_tick(void)
{
	static int64_t tick;

	tick = tick ?: 200 * MILLISECOND / scaled(10);
	sleep_ns(tick);
}

static long fuzz_thread(void *arg)
{
	uintptr_t nr = (uintptr_t)arg;

	me.seed = tally->seed * 1000 + nr + 1;
	arena_create(1 + nr % THREADS);
	ring_create();
	for (unsigned int i = 0; i < calls_each; i++) {
		call_at_random();
		if (one_in(100))
			CHECK_ERRNO(0, ftruncate(any_fd_of(LOG), 0));
	}
	return 0;
}

/* Neither of the two would let the process at the bystander. */
static void become(uid_t uid, bool administers)
{
	uint32_t kept = administers * (1 << CAP_SYS_ADMIN | 1 << CAP_CHOWN);
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[2] = { { kept, kept, 0 } };

	account_use(uid);
	CHECK_ERRNO(0, syscall(SYS_capset, &header, sets));
	/* A change of user clears it. */
	CHECK_ERRNO(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
}

static void open_in(int place, int fd)
{
	CHECK(fd >= 0);
	replace(place, fd);
}

/* Its signals end the waits that have no deadline. */
static int fuzz_process(void *arg)
{
	uintptr_t nr = (uintptr_t)arg;
	struct rlimit size = { LOG_LIMIT, LOG_LIMIT };
	struct call threads[THREADS];

	become(ACCOUNT_UID + nr % USERS, nr == 0);
	CHECK_ERRNO(0, setrlimit(RLIMIT_FSIZE, &size));
	open_in(FD_OF(PORT),
		scene_ioctl(FD_OF(DEVICE), WEIR_IOC_CREATE_PORT, NULL));
	poller = epoll_create1(0);
	for (int i = 0; i < THREADS; i++)
		call_start(&threads[i], fuzz_thread,
			   (void *)(nr * THREADS + i));
	for (int running = THREADS; running;) {
		sleep_a_tick();
		running = 0;
		for (int i = 0; i < THREADS; i++) {
			running += !threads[i].returned;
			call_interrupt(&threads[i]);
		}
	}
	return 0;
}

/* A random object may be refused, since some of its settings exclude others. */
static void create_in(int place, enum role where, enum role kind)
{
	struct weir_ioc_create *args;
	long fd;

	me.role = where;
	do {
		me.pieces = 0;
		args = (void *)make_kind(kind);
		/* This process could open the bystander. */
		args->flags &= ~WEIR_CREATE_IF_MISSING;
		fd = scene_ioctl(FD_OF(where),
				 kind >= SHARED ? WEIR_IOC_CREATE_EXECUTOR :
						  WEIR_IOC_CREATE,
				 args);
	} while (fd == -EINVAL || fd == -EBADF || fd == -EEXIST);
	open_in(place, fd);
}

static void set_the_stage(void)
{
	struct weir_ioc_name space = { .name = "a" };
	int device = FD_OF(DEVICE);

	open_in(device, open("/dev/weir", O_RDWR));
	CHECK_EQ(0, scene_ioctl(device, WEIR_IOC_NAMESPACE_ADD, &space));
	open_in(SPARE_FD_OF(DEVICE), open("/dev/weir-a", O_RDWR));
	open_in(FD_OF(DRAFT), scene_ioctl(device, WEIR_IOC_DRAFT, NULL));
	open_in(SPARE_FD_OF(DRAFT),
		scene_ioctl(SPARE_FD_OF(DEVICE), WEIR_IOC_DRAFT, NULL));
	open_in(SPARE_FD_OF(PORT),
		scene_ioctl(device, WEIR_IOC_CREATE_PORT, NULL));
	open_in(FD_OF(LOG), log_create());
	open_in(SPARE_FD_OF(LOG), log_create());

	frozen_kind = below(KINDS);
	for (enum role role = 0; role <= FROZEN; role++) {
		create_in(FD_OF(role), role == FROZEN ? DRAFT : DEVICE,
			  role == FROZEN ? frozen_kind : role);
		open_in(SPARE_FD_OF(role),
			scene_ioctl(FD_OF(role), WEIR_IOC_DUP, NULL));
	}
}

static struct {
	unsigned long calls;
	int64_t at;
} progress;

static void note_progress(void)
{
	progress.calls = tally->calls;
	progress.at = now_ns();
}

/* Lets the fuzzers run a little. They hang if none of them makes a call. */
static void let_run(void)
{
	if (progress.calls != tally->calls)
		note_progress();
	if (now_ns() - progress.at > PATIENCE)
		FAIL("the fuzzers hang");
	sleep_a_tick();
}

static void reap_in_time(pid_t fuzzer, bool was_killed)
{
	int status;

	while (!waitpid(fuzzer, &status, WNOHANG))
		let_run();
	CHECK(!status || (was_killed && WTERMSIG(status) == SIGKILL));
}

/* With nobody left, each cell is free or has a message, and nobody holds it. */
static bool is_whole(int fd)
{
	struct weir_ioc_stat is = {};

	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_STAT, &is));
	/* No counter has been taken below zero. */
	CHECK((is.acquired | is.sent | is.redelivered) <= UINT32_MAX);
	if (is.members || is.held || is.reserved)
		return false;
	return is.state & WEIR_STATE_REMOVED ||
	       is.idle + is.queued + is.delayed + is.set_aside + is.carried >=
		       is.config.capacity;
}

static void run_round(void)
{
	/* Late enough for all to have begun; the others alone get that far. */
	unsigned long kill_at =
		tally->calls + THREADS * (calls_each + below(calls_each));
	pid_t fuzzers[PROCESSES];
	int victim = below(PROCESSES);

	set_the_stage();
	for (uintptr_t nr = 0; nr < PROCESSES; nr++)
		fuzzers[nr] = child_start(fuzz_process, (void *)nr);
	for (note_progress(); tally->calls < kill_at;)
		let_run();
	CHECK_ERRNO(0, kill(fuzzers[victim], SIGKILL));
	for (int nr = 0; nr < PROCESSES; nr++)
		reap_in_time(fuzzers[nr], nr == victim);

	for (enum role kind = 0; kind < KINDS && !tally->scribbling; kind++) {
		scene_ioctl(FD_OF(kind), WEIR_IOC_DRAIN_STOP, NULL);
		WAIT_UNTIL(is_whole(FD_OF(kind)));
	}
	for (int fd = FIRST_FD; fd < FD_OF(ROLES); fd++)
		close(fd);
}

static void play(uint64_t seed)
{
	tally->seed = seed;
	tally->scribbling = seed % 4 == 2;
	me.seed = seed * 1000;
	bystander_place();
	account_use(ACCOUNT_UID);
	run_round();
	account_use(0);
	bystander_check();
	remove_everything();
	for (uid_t uid = ACCOUNT_UID; uid < ACCOUNT_UID + USERS; uid++)
		account_expect_empty(uid);
	CHECK(kernel_is_quiet());
}

static int ways_of(int command)
{
	return command_is_operation(commands[command].number) ? WAYS : 1;
}

static bool all_have_succeeded(void)
{
	for (int i = 0; i < COMMANDS; i++) {
		for (int way = 0; way < ways_of(i); way++) {
			if (!tally->succeeded[i][way])
				return false;
		}
	}
	return true;
}

/* A slow machine gets up to three times as long, to reach every command. */
static bool wants_more(unsigned int rounds, int64_t spent)
{
	int64_t due = usual_or_torture(0, 300) * SECOND;

	return rounds < 1 + scaled(3) ||
	       spent < (all_have_succeeded() ? due : 3 * due);
}

static void report(void)
{
	printf("# %-18s %9s | succeeded %9s %9s\n", "command", "tried",
	       "by port", "by uring");
	for (int i = 0; i < COMMANDS; i++) {
		printf("# %-18s %9lu |", commands[i].name, tally->tried[i]);
		for (int way = 0; way < ways_of(i); way++)
			printf(" %9lu", tally->succeeded[i][way]);
		printf("\n");
	}
	fflush(stdout);
}

/* clang-format off */
FIXTURE(fuzz) {
	long usual[LIMITS];
	uint64_t seed; /* of the round that has begun and not passed */
};

/* clang-format on */

FIXTURE_SETUP(fuzz)
{
	limits_save(self->usual);
	limits_set(limits);
}

FIXTURE_TEARDOWN_PARENT(fuzz)
{
	if (self->seed)
		TH_LOG("failed with WEIR_SEED=%ju", (uintmax_t)self->seed);
	limits_set(self->usual);
	remove_everything();
}

TEST_F_TIMEOUT(fuzz, random_calls_harm_nothing, 3600)
{
	int64_t start = now_ns();
	unsigned int rounds = 0;

	tally = shared_memory(sizeof(*tally));
	calls_each = usual_or_torture(scaled(1000), 1000);
	arena_create(0);
	for (; wants_more(rounds, now_ns() - start); rounds++) {
		self->seed = first_seed() + rounds;
		play(self->seed);
		if (rounds % 10 == 9)
			TH_LOG("%u rounds, %lu calls", rounds + 1,
			       tally->calls);
	}
	self->seed = 0;
	TH_LOG("%lu calls in %u rounds", tally->calls, rounds);
	if (usual_or_torture(false, true)) {
		report();
		ASSERT_TRUE(all_have_succeeded());
	}
}

TEST_HARNESS_MAIN
