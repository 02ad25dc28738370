// SPDX-License-Identifier: GPL-2.0-only
/* Executors whose workers and submitters are processes, any of which may die. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "crew.h"

#define ALICE 61001
#define STAFF 61100

/* clang-format off */
FIXTURE(shared) {};

FIXTURE_VARIANT(shared) {
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(shared, mapped) { 0 };
FIXTURE_VARIANT_ADD(shared, no_map) { WEIR_NO_MAP };
/* clang-format on */

FIXTURE_SETUP(shared)
{
	crew_begin(WEIR_SHARED, false, variant->flags);
}

FIXTURE_TEARDOWN_PARENT(shared)
{
	scene_remove_names();
}

static void create_without_workers(struct weir_executor_opts opts)
{
	opts = crew_opts(opts);
	CHECK_EQ(0, weir_executor_create(crew.w, SCENE_NAME, &opts, &crew.ex));
}

static struct weir_executor *open_by_name(unsigned int flags)
{
	struct weir_executor_opts opts = crew_opts(CREW());
	struct weir_executor *ex;

	opts.flags = flags;
	CHECK_EQ(0, weir_executor_open(crew.w, SCENE_NAME, &opts, &ex));
	return ex;
}

static int serve(void *arg)
{
	return -weir_executor_serve(open_by_name(0));
}

static pid_t start_worker(void)
{
	unsigned int workers = crew_stat().workers;
	pid_t worker = child_start(serve, NULL);

	WAIT_UNTIL(crew_stat().workers > workers);
	return worker;
}

/* A number on its way to a worker and back. */
struct echo {
	struct weir_future *future;
	struct weir_reply reply;
	uint64_t sent;
	uint64_t back;
	unsigned int cleanups;
};

static void count_cleanup(void *counter)
{
	++*(unsigned int *)counter;
}

static int echo_try(struct weir_executor *ex, struct echo *echo,
		    uint64_t number, int64_t timeout)
{
	struct weir_task task = {
		.name = "echo",
		.payload = &echo->sent,
		.len = sizeof(echo->sent),
		.reply = &echo->reply,
		.cleanup = count_cleanup,
		.arg = &echo->cleanups,
	};

	*echo = (struct echo){ .sent = number,
			       .reply = { &echo->back, sizeof(echo->back) } };
	return weir_executor_submit(ex, &task, timeout, &echo->future);
}

static void echo_finish(struct echo *echo)
{
	CHECK_EQ(sizeof(echo->sent), result_of_task(echo->future));
	CHECK_EQ(sizeof(echo->sent), echo->reply.len);
	CHECK_EQ(echo->sent, echo->back);
	CHECK_EQ(1, echo->cleanups);
}

/* Several at a time, with numbers that no other thread uses. */
static void echo_some(struct weir_executor *ex)
{
	static __thread uint32_t serial;
	struct echo echoes[6];

	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++)
		CHECK_EQ(0, echo_try(ex, &echoes[i],
				     (uint64_t)gettid() << 32 | serial++,
				     PATIENCE));
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++)
		echo_finish(&echoes[i]);
}

static void open_and_echo(void)
{
	echo_some(open_by_name(crew.flags));
}

TEST_F(shared, other_processes_open_it_by_name)
{
	struct weir_executor_opts opts = crew_opts(CREW());
	struct weir_executor *ex;
	struct weir_queue *q;
	pid_t clients[2];

	EXPECT_EQ(-ENOENT, weir_executor_open(crew.w, SCENE_NAME, NULL, &ex));
	crew_create(SCENE_NAME, CREW(WEIR_FIXED(2)));
	EXPECT_EQ(-EEXIST,
		  weir_executor_create(crew.w, SCENE_NAME, &opts, &ex));
	EXPECT_EQ(-EPROTOTYPE, weir_queue_open(crew.w, SCENE_NAME, 0, &q));
	for (int i = 0; i < 2; i++)
		clients[i] = actor_start(open_and_echo);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(0, child_reap(clients[i]));
	EXPECT_EQ(12, crew_finish().completed);
	EXPECT_EQ(0, child_reap(crew.supervisor));
}

#define MOST 70001

static int64_t echo_bytes(size_t len, size_t room)
{
	static unsigned char payload[MOST], back[MOST + 2];
	struct weir_reply reply = { back, room, 99 };
	struct weir_task task = {
		.name = "echo", .payload = payload, .len = len, .reply = &reply
	};
	struct weir_future *f;
	int64_t result;

	for (size_t i = 0; i < len; i++)
		payload[i] = 1 + (i + len) % 251;
	memset(back, 0, len + 1);
	CHECK_EQ(0, weir_executor_submit(crew.ex, &task, 0, &f));
	result = result_of_task(f);
	CHECK_EQ(result < 0 ? 0 : len, reply.len);
	CHECK(!memcmp(payload, back, reply.len) && !back[reply.len]);
	return result;
}

TEST_F(shared, carries_payloads_and_replies_of_any_size)
{
	crew_create(NULL, CREW(WEIR_SINGLE, .payload_size = MOST,
			       .reply_size = MOST - 1));
	for (size_t len = 0; len < MOST; len += len < 66 ? 1 : len - 1)
		ASSERT_EQ(len, echo_bytes(len, len));
	EXPECT_EQ(MOST - 1, echo_bytes(MOST - 1, MOST + 1));
	/* Too little room at the executor, and then at the submitter. */
	EXPECT_EQ(-EMSGSIZE, echo_bytes(MOST, MOST + 1));
	EXPECT_EQ(-EMSGSIZE, echo_bytes(10, 9));
	CHECK_SAYS("more room");
}

TEST_F(shared, independent_workers_come_and_go)
{
	struct weir_future *f[3];
	pid_t workers[2];

	create_without_workers(CREW(WEIR_FIXED(2)));
	f[1] = gate_submit(1);
	f[2] = gate_submit(2);
	workers[0] = start_worker();
	workers[1] = start_worker();
	crew_wait_for(2, 0);
	EXPECT_EQ(EUSERS, child_reap(child_start(serve, NULL)));

	/* One that is surplus finishes its task first. */
	CREW_SET(.fields = WEIR_SET_CORE_WORKERS | WEIR_SET_MAX_WORKERS,
		 .core_workers = 1, .max_workers = 1);
	gate_open_to(2);
	EXPECT_EQ(1, result_of_task(f[1]));
	EXPECT_EQ(2, result_of_task(f[2]));
	WAIT_UNTIL(crew_stat().workers == 1);
	echo_some(crew.ex);
	crew_finish();
	EXPECT_EQ(0, child_reap(workers[0]) + child_reap(workers[1]));
}

static long serve_in_thread(void *ex)
{
	return weir_executor_serve(ex);
}

TEST_F(shared, a_signal_ends_serving)
{
	struct call call;

	create_without_workers(CREW(WEIR_SINGLE));
	call_start(&call, serve_in_thread, open_by_name(0));
	echo_some(crew.ex);
	WAIT_UNTIL((call_interrupt(&call), call.returned));
	EXPECT_EQ(-EINTR, call_finish(&call));
	EXPECT_EQ(0, crew_stat().workers);
}

TEST_F(shared, a_dead_workers_task_goes_to_another)
{
	struct weir_future *f;
	pid_t first;

	create_without_workers(CREW(WEIR_FIXED(2)));
	first = start_worker();
	f = gate_submit(1);
	WAIT_UNTIL(crew.board->runs == 1);
	start_worker();
	child_kill(first);
	WAIT_UNTIL(crew.board->runs == 2);
	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(f));
	EXPECT_EQ(1, crew.board->cleanups[1]);
	EXPECT_EQ(1, crew_finish().redelivered);
}

TEST_F(shared, workers_respawn_until_the_delivery_limit)
{
	struct weir_task task = { .name = "crash" };
	struct weir_future *f;

	crew_create(NULL, CREW(WEIR_SINGLE, .max_deliveries = 3));
	ASSERT_EQ(0, weir_executor_submit(crew.ex, &task, 0, &f));
	echo_some(crew.ex);
	/* A shutdown must not leave it without a worker either. */
	ASSERT_EQ(0, weir_executor_submit(crew.ex, &task, 0, NULL));
	EXPECT_EQ(2, crew_finish().failed);
	EXPECT_EQ(-EOWNERDEAD, result_of_task(f));
	CHECK_SAYS("died");
	EXPECT_EQ(6, crew.board->runs);
	EXPECT_EQ(0, child_reap(crew.supervisor));
}

TEST_F(shared, the_worker_reports_a_failure_that_nobody_waits_for)
{
	crew_create(NULL, CREW(WEIR_SINGLE));
	ASSERT_EQ(0, weir_executor_submit(crew.ex,
					  &(struct weir_task){ .name = "fail" },
					  0, NULL));
	EXPECT_EQ(1, crew_finish().failed);
	EXPECT_EQ(1, crew.board->errors);
	EXPECT_EQ(-EDOM, crew.board->last_error);
}

/* Leaves one result, one running task and one queued. */
static void submit_and_pause(void)
{
	gate_submit(0);
	gate_submit(1);
	gate_submit(0);
	crew_wait_for(1, 1);
	actor_pause();
}

static void submit_and_close(void)
{
	submit_and_pause();
	weir_executor_close(crew.ex);
	gate_open_to(1);
	pause();
}

TEST_F(shared, a_submitter_that_is_gone_leaks_nothing)
{
	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = 3, .max_tasks = 4));
	/* So that the children inherit a handle that has been used. */
	echo_some(crew.ex);
	for (int round = 0; round < 4; round++) {
		gate_open_to(0);
		if (round % 2) {
			kill(actor_start_paused(submit_and_close), SIGCONT);
		} else {
			child_kill(actor_start_paused(submit_and_pause));
			gate_open_to(1);
		}
		crew_wait_for_empty();
	}
	EXPECT_EQ(6 + 4 * 3, crew_finish().completed);
}

static long echo_often(void *ex)
{
	for (unsigned int i = 0; i < scaled(30); i++)
		echo_some(ex);
	return 0;
}

TEST_F(shared, handles_and_threads_get_their_own_results)
{
	struct weir_executor *others[2];
	struct call calls[4];
	struct echo echo;

	crew_create(SCENE_NAME, CREW(WEIR_FIXED(2), .capacity = 8));
	others[0] = open_by_name(0);
	ASSERT_EQ(0, weir_executor_from_fd(crew.w, weir_executor_fd(crew.ex),
					   NULL, &others[1]));
	for (int i = 0; i < 4; i++)
		call_start(&calls[i], echo_often, i < 2 ? others[i] : crew.ex);
	for (int i = 0; i < 4; i++)
		call_finish(&calls[i]);

	ASSERT_EQ(0, echo_try(crew.ex, &echo, 1, 0));
	weir_executor_close(others[0]);
	weir_executor_close(others[1]);
	echo_finish(&echo);
	crew_wait_for_empty();
}

static int use_after_fork(void *parents)
{
	CHECK_EQ(-ESTALE, weir_future_wait(parents, 0));
	echo_some(crew.ex);
	weir_executor_close(crew.ex);
	return 0;
}

TEST_F(shared, a_handle_works_after_fork)
{
	struct weir_future *f;

	crew_create(NULL, CREW(WEIR_FIXED(2)));
	f = gate_submit(1);
	EXPECT_EQ(-ETIMEDOUT, weir_future_wait(f, MILLISECOND));
	EXPECT_EQ(0, child_reap(child_start(use_after_fork, f)));
	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(f));
}

static void try_as_submit_only_user(void)
{
	static const unsigned long refused[] = {
		WEIR_OP_SEND,	    WEIR_OP_RECV,    WEIR_OP_SEND_BATCH,
		WEIR_OP_RECV_BATCH, WEIR_OP_RESERVE, WEIR_OP_COMMIT,
		WEIR_OP_TAKE,	    WEIR_OP_PEEK,    WEIR_OP_FINISH,
		WEIR_OP_WITHDRAW,
	};
	struct weir_executor_settings settings = { .size = sizeof(settings) };
	struct weir_iotask others = {};
	struct weir_ioresult result = {};
	struct weir_io io = { .addr = (uintptr_t)&others, .len = 1 };
	struct weir_executor *ex;
	int fd;

	scene_become(ALICE, STAFF);
	ex = open_by_name(crew.flags);
	fd = weir_executor_fd(ex);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		CHECK_EQ(-EACCES, scene_ioctl(fd, refused[i], &io));
	CHECK_ERRNO(EACCES, write(fd, &others, sizeof(others)));
	CHECK(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED);
	CHECK_EQ(-EACCES, scene_ioctl(fd, WEIR_IOC_ENLIST, NULL));
	CHECK_EQ(-EACCES, scene_ioctl(fd, WEIR_IOC_DESK, NULL));
	CHECK_EQ(-EACCES, weir_executor_serve(ex));
	CHECK_EQ(-EPERM, weir_executor_shutdown(ex));
	CHECK_EQ(-EACCES, weir_executor_shutdown_now(ex, NULL, NULL));
	CHECK_EQ(-EPERM, weir_executor_set(ex, &settings));

	/* The owner has a result and a queued task, with tags like these. */
	for (int i = 0; i < 4 * 4 * 4; i++) {
		others.cell = i % 4;
		others.tag = (uint64_t)(i / 16) << 32 | i / 4 % 4;
		CHECK_EQ(-EALREADY, scene_ioctl(fd, WEIR_OP_RECALL, &io));
	}
	io.addr = (uintptr_t)&result;
	CHECK_EQ(-EAGAIN, scene_ioctl(fd, WEIR_OP_RESULTS, &io));
	gate_open_to(ALL_NUMBERS);
	echo_some(ex);
}

TEST_F(shared, write_permission_allows_only_submitting)
{
	struct weir_future *f[3];

	crew_create(SCENE_NAME, CREW(WEIR_SINGLE, .capacity = 3, .mode = 0620,
				     .gid = STAFF));
	for (int i = 0; i < 3; i++)
		f[i] = gate_submit(i);
	crew_wait_for(1, 1);
	EXPECT_EQ(0, child_reap(actor_start(try_as_submit_only_user)));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(i, result_of_task(f[i]));
}

TEST_F(shared, caller_runs_needs_the_handlers)
{
	struct weir_executor_opts opts = { WEIR_SINGLE, .kind = WEIR_SHARED,
					   .policy = WEIR_POLICY_CALLER_RUNS };
	struct weir_executor *ex;

	EXPECT_EQ(-EINVAL,
		  weir_executor_create(crew.w, SCENE_NAME, &opts, &ex));
	CHECK_SAYS("needs the handlers");
	create_without_workers(opts);
	EXPECT_EQ(-EINVAL, weir_executor_open(crew.w, SCENE_NAME, NULL, &ex));
	opts.flags = WEIR_NO_SUBMIT;
	ASSERT_EQ(0, weir_executor_open(crew.w, SCENE_NAME, &opts, &ex));
	EXPECT_EQ(-EINVAL, weir_executor_serve(ex));
	CHECK_SAYS("no handlers");
}

TEST_F(shared, removing_it_ends_the_tasks)
{
	struct weir_future *f[3];

	crew_create(SCENE_NAME, CREW(WEIR_SINGLE));
	for (int i = 0; i < 3; i++)
		f[i] = gate_submit(i);
	crew_wait_for(1, 1);
	EXPECT_EQ(-ENOTEMPTY, weir_unlink(crew.w, SCENE_NAME, 0));
	ASSERT_EQ(0, weir_unlink(crew.w, SCENE_NAME, WEIR_FORCE));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(i ? -EIDRM : 0, result_of_task(f[i]));
		EXPECT_EQ(1, crew.board->cleanups[i]);
	}
	EXPECT_EQ(-EIDRM, gate_try(0, 0, NULL));
	gate_open_to(ALL_NUMBERS);
	EXPECT_EQ(0, child_reap(crew.supervisor));
}

TEST_F(shared, closing_a_handle_cancels_its_futures_but_not_its_tasks)
{
	struct weir_future *f;

	crew_create(SCENE_NAME, CREW(WEIR_SINGLE));
	f = gate_submit(1);
	EXPECT_EQ(-ETIMEDOUT, weir_future_wait(f, MILLISECOND));
	weir_executor_close(crew.ex);
	EXPECT_EQ(-ECANCELED, result_of_task(f));
	EXPECT_EQ(1, crew.board->cleanups[1]);
	gate_open_to(1);
	crew.ex = open_by_name(0);
	EXPECT_EQ(1, crew_finish().completed);
	crew_wait_for_empty();
}

static int storm_size(int usual)
{
	return scaled(usual_or_torture(usual, 20 * usual));
}

/* Counts its rounds, until the gate opens. */
static int keep_echoing(void *rounds)
{
	for (; !crew.board->open_to; ++*(atomic_uint *)rounds)
		echo_some(crew.ex);
	return 0;
}

TEST_F_TIMEOUT(shared, survivors_of_a_storm_get_each_result_once, 120)
{
	atomic_uint *rounds = shared_memory(2 * sizeof(*rounds));
	pid_t victims[3], survivor;
	uint64_t seed = 1;

	create_without_workers(CREW(WEIR_FIXED(2), .capacity = 5,
				    .max_tasks = 10,
				    .max_deliveries = WEIR_UNLIMITED));
	survivor = child_start(keep_echoing, &rounds[0]);
	victims[0] = start_worker();
	victims[1] = start_worker();
	victims[2] = child_start(keep_echoing, &rounds[1]);
	for (int i = 0; i < storm_size(30); i++) {
		unsigned int before = rounds[0], which = random_below(&seed, 3);

		WAIT_UNTIL(rounds[0] > before && crew_stat().workers == 2);
		spin_ns(random_below(&seed, 2 * MILLISECOND));
		child_kill(victims[which]);
		victims[which] = child_start(which < 2 ? serve : keep_echoing,
					     &rounds[1]);
	}
	gate_open_to(1);
	EXPECT_EQ(0, child_reap(survivor));
	EXPECT_EQ(0, child_reap(victims[2]));
	crew_wait_for_empty();
	EXPECT_EQ(0, crew_finish().failed);
}

/* One this small has its header, rings and cells in its first pages. */
#define TINY                                                             \
	WEIR_FIXED(2), .capacity = 5, .max_tasks = 8, .payload_size = 8, \
		       .reply_size = 8

static uint64_t *map_words(size_t *count)
{
	size_t size = getpagesize();
	char *memory = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_SHARED,
			    weir_executor_fd(crew.ex), 0);

	CHECK(memory != MAP_FAILED);
	while (size < 65536 && !madvise(memory + size, 1, MADV_POPULATE_WRITE))
		size += getpagesize();
	*count = size / sizeof(uint64_t);
	return (uint64_t *)memory;
}

/* Mostly words that are in use, and mostly with values that are nearly right. */
static void damage(volatile uint64_t *words, size_t count, uint64_t *seed)
{
	size_t at[2];

	for (int i = 0; i < 2; i++) {
		for (int tries = 0; tries < 50 && (!tries || !words[at[i]]);
		     tries++)
			at[i] = random_below(seed, count);
	}
	words[at[0]] = random_below(seed, 3) ?
			       words[at[0]] ^ 1ULL << random_below(seed, 64) :
			       words[at[1]];
}

static long serve_until_removed(void *ex)
{
	while (weir_executor_serve(ex) != -EIDRM)
		sleep_ns(MILLISECOND);
	return 0;
}

/* Any result will do, or none, but no reply that is longer than its room. */
static void echo_amid_damage(uint64_t seed)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	struct echo echoes[40];
	size_t count;
	uint64_t *words = map_words(&count);

	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		if (echo_try(crew.ex, &echoes[i], i, 0))
			weir_executor_stat(crew.ex, &stat);
		else if (random_below(&seed, 4))
			weir_future_wait(echoes[i].future,
					 random_below(&seed, 2) * 200 *
						 MICROSECOND);
		else
			weir_future_cancel(echoes[i].future);
		if (i > 8 && !random_below(&seed, 2))
			damage(words, count, &seed);
	}
	weir_executor_shutdown_now(crew.ex, NULL, NULL);
	weir_executor_close(crew.ex);
	for (size_t i = 0; i < ARRAY_SIZE(echoes); i++) {
		if (echoes[i].future)
			result_of_task(echoes[i].future);
		CHECK_EQ(!!echoes[i].future, echoes[i].cleanups);
		CHECK(echoes[i].reply.len <= echoes[i].reply.size);
	}
}

TEST_F_TIMEOUT(shared, a_scribble_harms_no_other_executor, 120)
{
	long taint = scene_read_file("/proc/sys/kernel/tainted", "");
	struct weir_executor *bystander;

	crew_create(NULL, CREW(WEIR_SINGLE));
	bystander = crew.ex;
	for (int round = 1; round <= storm_size(12); round++) {
		struct weir_executor *served;
		struct call worker;

		create_without_workers(CREW(TINY, .policy = round % 4));
		served = open_by_name(0);
		call_start(&worker, serve_until_removed, served);
		echo_amid_damage(round);
		ASSERT_EQ(0, weir_unlink(crew.w, SCENE_NAME, WEIR_FORCE));
		call_finish(&worker);
		weir_executor_close(served);
	}
	echo_some(bystander);
	EXPECT_EQ(taint, scene_read_file("/proc/sys/kernel/tainted", ""));
}

static void note_start(void *last)
{
	int64_t now = now_ns(),
		before = atomic_exchange((_Atomic int64_t *)last, now);

	crew.board->runs += before && now - before > 100 * MILLISECOND;
}

static void supervise(void)
{
	weir_executor_supervise(crew.ex);
}

TEST_F(shared, the_supervisor_of_a_corrupt_executor_slows_down)
{
	uint64_t *words, seed = 1;
	size_t count;

	crew.flags = 0;
	create_without_workers(CREW(TINY, .on_start = note_start,
				    .arg = shared_memory(sizeof(int64_t))));
	words = map_words(&count);
	for (size_t i = 0; i < count; i++)
		words[i] = random_below(&seed, UINT32_MAX) * 0x100000001ULL;
	actor_start(supervise);
	WAIT_UNTIL(crew.board->runs);
}

TEST_HARNESS_MAIN
