// SPDX-License-Identifier: GPL-2.0-only
/* What every kind of executor does alike: admission, policies, cancel and shutdown. */
#include <kselftest_harness.h>
#include <poll.h>

#include "crew.h"

FIXTURE(any) {
};

FIXTURE_VARIANT(any) {
	enum weir_executor_kind kind;
	bool local;
	unsigned int flags;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(any, local) { WEIR_THREADS, true, 0 };
#ifndef LOCAL_ONLY
FIXTURE_VARIANT_ADD(any, shared) { WEIR_SHARED, false, 0 };
FIXTURE_VARIANT_ADD(any, shared_no_map) { WEIR_SHARED, false, WEIR_NO_MAP };
FIXTURE_VARIANT_ADD(any, kernel) { WEIR_KERNEL, false, 0 };
#endif
/* clang-format on */

FIXTURE_SETUP(any)
{
	crew_begin(variant->kind, variant->local, variant->flags);
}

FIXTURE_TEARDOWN(any)
{
	gate_open_to(ALL_NUMBERS);
	crew_end();
}

/* One worker, which is busy with task 1, and a queue of one that has task 2. */
static void fill_up(enum weir_policy policy, struct weir_future **f)
{
	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = 1, .policy = policy));
	f[1] = gate_submit(1);
	crew_wait_for(1, 0);
	f[2] = gate_submit(2);
}

static void expect_results(struct weir_future **f, unsigned int first,
			   unsigned int last)
{
	gate_open_to(ALL_NUMBERS);
	for (unsigned int i = first; i <= last; i++) {
		CHECK_EQ(i, result_of_task(f[i]));
		CHECK_EQ(1, crew.board->cleanups[i]);
	}
}

TEST_F(any, core_then_queue_then_maximum_then_policy)
{
	struct weir_future *f[8];

	crew_create(NULL, CREW(WEIR_FIXED(2), .max_workers = 4, .capacity = 2,
			       .policy = WEIR_POLICY_ABORT));
	for (int i = 1; i <= 4; i++)
		f[i] = gate_submit(i);
	crew_wait_for(2, 2);
	EXPECT_EQ(2, crew_stat().workers);

	f[5] = gate_submit(5);
	crew_wait_for(3, 2);
	f[6] = gate_submit(6);
	crew_wait_for(4, 2);
	EXPECT_EQ(-ENOBUFS, gate_try(7, PATIENCE, &f[7]));
	CHECK_SAYS("executor is full");
	EXPECT_EQ(NULL, f[7]);

	expect_results(f, 1, 6);
	EXPECT_EQ(0, crew.board->cleanups[7]);
	EXPECT_EQ(1, crew_finish().rejected);
	EXPECT_EQ(4, crew_stat().peak_workers);
}

TEST_F(any, can_grow_before_queueing)
{
	struct weir_future *f[6];

	crew_create(NULL, CREW(WEIR_FIXED(1), .max_workers = 3,
			       .flags = WEIR_GROW_FIRST));
	/* An idle worker is used first. */
	for (int i = 0; i < 20; i++)
		ASSERT_EQ(0, result_of_task(gate_submit(0)));
	EXPECT_EQ(1, crew_stat().peak_workers);

	for (int i = 1; i <= 5; i++)
		f[i] = gate_submit(i);
	crew_wait_for(3, 2);
	expect_results(f, 1, 5);
}

TEST_F(any, runs_a_task_with_no_core_workers)
{
	crew_create(NULL, CREW(WEIR_FIXED(WEIR_NONE), .max_workers = 4,
			       .capacity = 100, .keep_alive_ns = 1));
	/* Each submit races the retirement of the only worker. */
	for (unsigned int i = 0;
	     i < scaled(crew.kind == WEIR_SHARED ? 20 : 200); i++)
		ASSERT_EQ(0, result_of_task(gate_submit(0)));
	WAIT_UNTIL(!crew_stat().workers);
	EXPECT_EQ(1, crew_finish().peak_workers);
}

TEST_F(any, hands_off_directly_with_no_queue)
{
	struct weir_future *f[4];

	crew_create(NULL, CREW(WEIR_FIXED(WEIR_NONE), .max_workers = 2,
			       .capacity = WEIR_NONE));
	f[1] = gate_submit(1);
	f[2] = gate_submit(2);
	crew_wait_for(2, 0);
	EXPECT_EQ(-EAGAIN, gate_try(3, 0, &f[3]));
	EXPECT_EQ(-ETIMEDOUT, gate_try(3, MILLISECOND, &f[3]));

	/* Nobody has collected the result of 1, and still it makes room. */
	gate_open_to(1);
	crew_wait_for(1, 0);
	ASSERT_EQ(0, gate_try(3, PATIENCE, &f[3]));
	crew_wait_for(2, 0);
	expect_results(f, 1, 3);
}

TEST_F(any, spare_workers_retire)
{
	struct weir_future *f[4];

	crew_create(NULL, CREW(WEIR_FIXED(1), .max_workers = 3,
			       .capacity = WEIR_NONE));
	for (int i = 1; i <= 3; i++)
		f[i] = gate_submit(i);
	crew_wait_for(3, 0);
	expect_results(f, 1, 3);
	EXPECT_EQ(3, crew_stat().workers);

	CREW_SET(.fields = WEIR_SET_KEEP_ALIVE, .keep_alive_ns = MILLISECOND);
	WAIT_UNTIL(crew_stat().workers == 1);
	sleep_ns(20 * MILLISECOND);
	EXPECT_EQ(1, crew_stat().workers);
}

TEST_F(any, sizes_change_live)
{
	struct weir_future *f[8];

	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = 4));
	for (int i = 1; i <= 5; i++)
		f[i] = gate_submit(i);
	CREW_SET(.fields = WEIR_SET_CORE_WORKERS | WEIR_SET_MAX_WORKERS,
		 .core_workers = 3, .max_workers = 3);
	crew_wait_for(3, 2);

	CREW_SET(.fields = WEIR_SET_CORE_WORKERS | WEIR_SET_MAX_WORKERS |
			   WEIR_SET_CAPACITY,
		 .core_workers = 1, .max_workers = 1, .capacity = 0);
	EXPECT_EQ(-EAGAIN, gate_try(6, 0, &f[6]));
	gate_open_to(3);
	WAIT_UNTIL(crew_stat().workers == 1);
	crew_wait_for(1, 1);

	CREW_SET(.fields = WEIR_SET_CAPACITY, .capacity = 2);
	f[6] = gate_submit(6);
	EXPECT_EQ(-EAGAIN, gate_try(7, 0, &f[7]));
	expect_results(f, 1, 6);
}

TEST_F(any, bad_settings_change_nothing)
{
	struct weir_executor_settings settings = {
		.size = sizeof(settings),
		.fields = WEIR_SET_CORE_WORKERS | WEIR_SET_CAPACITY,
		.core_workers = 3,
		.capacity = 7,
	};

	crew_create(NULL, CREW(WEIR_FIXED(2), .capacity = 5, .max_tasks = 10));
	EXPECT_EQ(-EINVAL, weir_executor_set(crew.ex, &settings));
	CHECK_SAYS("more core workers");
	settings.core_workers = 1;
	settings.capacity = 9;
	EXPECT_EQ(-EINVAL, weir_executor_set(crew.ex, &settings));
	CHECK_SAYS("maximum of tasks");
	EXPECT_EQ(5, crew_stat().capacity);
	EXPECT_EQ(2, crew_stat().core_workers);
}

TEST_F(any, an_elastic_queue_takes_memory_as_it_grows)
{
	struct weir_task task = gate_task(1);
	uint64_t memory;

	task.cleanup = NULL;
	crew_create(NULL, CREW(WEIR_SINGLE, .flags = WEIR_ELASTIC,
			       .payload_size = 16, .reply_size = 16));
	memory = crew_stat().memory;
	EXPECT_LT(memory, 1 << 20);
	while (crew_stat().memory < memory + (1 << 17)) {
		for (int i = 0; i < 500; i++)
			ASSERT_EQ(0, weir_executor_submit(crew.ex, &task, 0,
							  NULL));
	}
	EXPECT_GT(crew_stat().queued, 1024);
	gate_open_to(ALL_NUMBERS);
	EXPECT_EQ(0, crew_finish().cancelled);
}

static long submit_third(void *out)
{
	return gate_try(3, PATIENCE, out);
}

TEST_F(any, waits_for_room)
{
	struct weir_future *f[4];
	struct call call;

	fill_up(WEIR_POLICY_WAIT, f);
	call_start(&call, submit_third, &f[3]);
	WAIT_UNTIL(crew_stat().waiting == 1);
	gate_open_to(1);
	EXPECT_EQ(0, call_finish(&call));
	expect_results(f, 1, 3);
}

TEST_F(any, shutdown_refuses_one_that_waits)
{
	struct weir_future *f[4];
	struct call call;

	fill_up(WEIR_POLICY_WAIT, f);
	call_start(&call, submit_third, &f[3]);
	WAIT_UNTIL(crew_stat().waiting == 1);
	ASSERT_EQ(0, weir_executor_shutdown(crew.ex));
	EXPECT_EQ(-EPIPE, call_finish(&call));
	EXPECT_EQ(-EAGAIN, weir_executor_await(crew.ex, 0));
	EXPECT_EQ(-ETIMEDOUT, weir_executor_await(crew.ex, MILLISECOND));
	expect_results(f, 1, 2);
	EXPECT_EQ(2, crew_finish().completed);
	EXPECT_EQ(0, crew.board->cleanups[3]);
}

TEST_F(any, discards_the_new_task)
{
	struct weir_future *f[4];

	fill_up(WEIR_POLICY_DISCARD, f);
	EXPECT_EQ(-ENOBUFS, result_of_task(gate_submit(3)));
	CHECK_SAYS("discarded");
	EXPECT_EQ(1, crew.board->cleanups[3]);
	expect_results(f, 1, 2);
	EXPECT_EQ(1, crew_finish().discarded);
}

TEST_F(any, discards_the_oldest_task)
{
	struct weir_future *f[4];

	fill_up(WEIR_POLICY_DISCARD_OLDEST, f);
	f[3] = gate_submit(3);
	/* At once: the worker is still busy. */
	EXPECT_EQ(-ENOBUFS, result_of_task(f[2]));
	EXPECT_EQ(1, crew.board->cleanups[2]);
	expect_results(f, 1, 1);
	expect_results(f, 3, 3);
	EXPECT_EQ(1, crew_finish().evicted);
	EXPECT_EQ(1, crew.board->cleanups[2]);
}

TEST_F(any, the_caller_runs_it)
{
	struct weir_future *f[3];

	fill_up(WEIR_POLICY_CALLER_RUNS, f);
	WAIT_UNTIL(crew.kind == WEIR_KERNEL || crew.board->worker);
	f[0] = gate_submit(0);
	EXPECT_EQ(0, weir_future_result(f[0]));
	EXPECT_EQ(gettid(), crew.board->worker);
	expect_results(f, 0, 2);
	EXPECT_EQ(1, crew_finish().rejected);
}

static int pass_on(void *other, const struct weir_task *task,
		   struct weir_future **out)
{
	return weir_executor_submit(other, task, 0, out);
}

TEST_F(any, the_program_decides)
{
	struct weir_executor_opts spare = { WEIR_SINGLE,
					    .handlers = crew_handlers };
	struct weir_executor *other;
	struct weir_future *f[2];

	ASSERT_EQ(0, weir_executor_create(crew.w, NULL, &spare, &other));
	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = WEIR_NONE,
			       .policy = WEIR_POLICY_HANDLER,
			       .on_full = pass_on, .arg = other));
	f[1] = gate_submit(1);
	EXPECT_EQ(0, result_of_task(gate_submit(0)));
	ASSERT_EQ(0, weir_executor_shutdown(other));
	EXPECT_EQ(-EPIPE, gate_try(0, 0, &f[0]));
	expect_results(f, 1, 1);
	weir_executor_close(other);
}

TEST_F(any, cancels_only_what_has_not_started)
{
	struct weir_future *f[3];

	fill_up(WEIR_POLICY_WAIT, f);
	ASSERT_EQ(0, weir_future_cancel(f[2]));
	EXPECT_EQ(1, crew.board->cleanups[2]);
	EXPECT_EQ(-EALREADY, weir_future_cancel(f[2]));
	EXPECT_EQ(-ECANCELED, result_of_task(f[2]));
	if (crew.kind != WEIR_KERNEL) {
		WAIT_UNTIL(crew.board->runs == 1);
		EXPECT_EQ(-EALREADY, weir_future_cancel(f[1]));
	}
	expect_results(f, 1, 1);
	EXPECT_EQ(1, crew_finish().cancelled);
	EXPECT_LE(crew.board->runs, 1);
	EXPECT_EQ(1, crew.board->cleanups[2]);
}

TEST_F(any, a_cancel_races_the_start)
{
	unsigned int rounds = scaled(1000), cancelled = 0;
	uint64_t seed = 1;

	crew_create(NULL, CREW(WEIR_FIXED(2)));
	for (unsigned int i = 0; i < rounds; i++) {
		struct weir_future *f;
		bool won;

		ASSERT_EQ(0, gate_try(0, PATIENCE, &f));
		spin_ns(random_below(&seed, 1 << random_below(&seed, 18)));
		won = !weir_future_cancel(f);
		ASSERT_EQ(won ? -ECANCELED : 0, result_of_task(f));
		cancelled += won;
	}
	EXPECT_EQ(cancelled, crew_finish().cancelled);
	EXPECT_EQ(rounds, crew.board->cleanups[0]);
	EXPECT_EQ(crew.kind == WEIR_KERNEL ? 0 : rounds - cancelled,
		  crew.board->runs);
}

/* Takes over the odd ones. */
static bool note_unstarted(void *next, const struct weir_task *task)
{
	unsigned int number = *(const unsigned int *)task->payload;

	CHECK(!strcmp(task->name, "gate"));
	CHECK_EQ((*(unsigned int *)next)++, number);
	if (number % 2 && task->cleanup)
		task->cleanup(task->arg);
	return number % 2;
}

TEST_F(any, shutdown_now_hands_back_what_has_not_started)
{
	struct weir_future *f[7];
	unsigned int next = 3;

	crew_create(NULL, CREW(WEIR_SINGLE));
	for (int i = 1; i <= 6; i++)
		f[i] = gate_submit(i);
	crew_wait_for(1, 5);
	ASSERT_EQ(0, weir_future_cancel(f[2]));
	EXPECT_EQ(4,
		  weir_executor_shutdown_now(crew.ex, note_unstarted, &next));
	EXPECT_EQ(7, next);
	for (int i = 2; i <= 6; i++) {
		EXPECT_EQ(-ECANCELED, result_of_task(f[i]));
		EXPECT_EQ(1, crew.board->cleanups[i]);
	}
	expect_results(f, 1, 1);
	EXPECT_EQ(5, crew_finish().cancelled);
}

static long submit_until_refused(void *arg)
{
	struct weir_future *f[8];
	long made = 0;
	int ret = 0, count;

	while (!ret || ret == -ENOBUFS) {
		for (count = 0;
		     count < 8 && !(ret = gate_try(0, PATIENCE, &f[count]));
		     count++)
			made++;
		while (count--) {
			int64_t result = result_of_task(f[count]);

			CHECK(!result || result == -ENOBUFS ||
			      result == -ECANCELED);
		}
	}
	CHECK_EQ(-EPIPE, ret);
	return made;
}

static void race_shutdown(enum weir_policy policy, bool now)
{
	struct weir_executor_stat stat;
	struct call calls[2];
	long made;

	crew_create(NULL, CREW(WEIR_FIXED(1), .max_workers = 2, .capacity = 2,
			       .policy = policy));
	for (int i = 0; i < 2; i++)
		call_start(&calls[i], submit_until_refused, NULL);
	WAIT_UNTIL(crew_stat().completed > scaled(40));
	CHECK(now ? weir_executor_shutdown_now(crew.ex, NULL, NULL) >= 0 :
		    !weir_executor_shutdown(crew.ex));
	made = call_finish(&calls[0]) + call_finish(&calls[1]);

	stat = crew_finish();
	CHECK_EQ(made, crew.board->cleanups[0]);
	CHECK_EQ(made,
		 stat.accepted + stat.discarded +
			 (policy == WEIR_POLICY_CALLER_RUNS ? stat.rejected :
							      0));
	CHECK_EQ(-EPIPE, gate_try(0, 0, NULL));
	CHECK_SAYS("shut down");
}

TEST_F(any, no_submit_that_races_shutdown_is_lost)
{
	for (int policy = 0; policy <= WEIR_POLICY_CALLER_RUNS; policy++) {
		crew_end();
		crew_begin(variant->kind, variant->local, variant->flags);
		race_shutdown(policy, policy % 2);
	}
}

TEST_F(any, a_single_worker_keeps_the_order_of_a_batch)
{
	struct weir_task tasks[CREW_NUMBERS];
	struct weir_future *f[CREW_NUMBERS];

	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = 39));
	for (int i = 0; i < CREW_NUMBERS; i++)
		tasks[i] = gate_task(i);
	ASSERT_EQ(40, weir_executor_submit_batch(crew.ex, tasks + 1,
						 CREW_NUMBERS - 1, 0, f + 1));
	gate_open_to(ALL_NUMBERS);
	ASSERT_EQ(23, weir_executor_submit_batch(crew.ex, tasks + 41, 23,
						 PATIENCE, f + 41));
	expect_results(f, 1, CREW_NUMBERS - 1);
	for (int i = 0; crew.kind != WEIR_KERNEL && i < CREW_NUMBERS - 1; i++)
		EXPECT_EQ(i + 1, crew.board->order[i]);
}

TEST_F(any, submits_far_more_than_fit_before_it_looks_at_any)
{
	static struct weir_future *f[500];

	crew_create(NULL, CREW(WEIR_FIXED(2), .capacity = 4, .max_tasks = 8));
	for (size_t i = 0; i < scaled(ARRAY_SIZE(f)); i++)
		ASSERT_EQ(0, gate_try(0, PATIENCE, &f[i]));
	for (size_t i = 0; i < scaled(ARRAY_SIZE(f)); i++)
		ASSERT_EQ(0, result_of_task(f[i]));
}

static void count_end(struct weir_future *f, void *count)
{
	++*(int *)count;
}

TEST_F(any, results_reach_an_event_loop)
{
	struct pollfd loop = { .events = POLLIN };
	int ended = 0;

	crew_create(NULL, CREW(WEIR_FIXED(2)));
	for (int i = 1; i <= 6; i++) {
		struct weir_future *f = gate_submit(i);

		ASSERT_EQ(0, weir_future_on_end(f, count_end, &ended));
		weir_future_put(f);
		/* Some tasks are older than the descriptor. */
		if (i == 3)
			loop.fd = weir_fd(crew.w);
	}
	for (int i = 1; i <= 6; i++) {
		gate_open_to(i);
		while (ended < i) {
			ASSERT_EQ(1, poll(&loop, 1, PATIENCE / MILLISECOND));
			ASSERT_LE(0, weir_dispatch(crew.w, 0));
		}
	}
	ASSERT_LE(0, weir_dispatch(crew.w, 0));
	EXPECT_EQ(0, poll(&loop, 1, 0));
}

TEST_F(any, an_unknown_name_fails_the_future)
{
	struct weir_task task = { .name = "nonesuch" };
	struct weir_future *f;

	crew_create(NULL, CREW(WEIR_SINGLE));
	ASSERT_EQ(0, weir_executor_submit(crew.ex, &task, 0, &f));
	EXPECT_EQ(-ENOEXEC, result_of_task(f));
	CHECK_SAYS("no handler or operation");
	EXPECT_EQ(0, crew.board->errors);

	/* Behind the gate, so that it is released before it fails. */
	weir_future_put(gate_submit(1));
	ASSERT_EQ(0, weir_executor_submit(crew.ex, &task, 0, &f));
	weir_future_put(f);
	gate_open_to(1);
	WAIT_UNTIL(weir_dispatch(crew.w, 0) >= 0 && crew.board->errors);
	EXPECT_EQ(-ENOEXEC, crew.board->last_error);
	EXPECT_EQ(2, crew_finish().failed);
	EXPECT_EQ(1, crew.board->errors);
}

#define CHECK_TASK_REFUSED(error, text, ...)                                \
	({                                                                  \
		CHECK_EQ(error, weir_executor_submit(crew.ex,               \
						     &(struct weir_task){   \
							     __VA_ARGS__ }, \
						     0, NULL));             \
		CHECK_SAYS(text);                                           \
	})

TEST_F(any, refuses_bad_tasks)
{
	char bytes[9] = "";

	crew_create(NULL, CREW(WEIR_SINGLE, .payload_size = 8));
	CHECK_TASK_REFUSED(-EINVAL, "either a function or a name");
	CHECK_TASK_REFUSED(-EINVAL, "1 to 31", .name = "");
	CHECK_TASK_REFUSED(-EINVAL, "1 to 31",
			   .name = "a-name-that-has-32-characters-xx");
	CHECK_TASK_REFUSED(-EMSGSIZE, "at most 8", .name = "gate",
			   .payload = bytes, .len = 9);
	CHECK_TASK_REFUSED(-EFAULT, "pointer", .name = "gate", .len = 4);
	EXPECT_EQ(-EFAULT, weir_executor_submit(crew.ex, NULL, 0, NULL));
	EXPECT_EQ(0, crew_finish().accepted);
}

static void check_opts_refused(struct weir_executor_opts opts, const char *text)
{
	struct weir_executor *ex;

	opts = crew_opts(opts);
	CHECK_EQ(-EINVAL, weir_executor_create(crew.w, NULL, &opts, &ex));
	CHECK_SAYS(text);
}

TEST_F(any, refuses_bad_options)
{
	check_opts_refused(CREW(WEIR_FIXED(3), .max_workers = 2), "more core");
	check_opts_refused(CREW(WEIR_FIXED(1025)), "1 to 1024");
	check_opts_refused(CREW(.capacity = 1 << 24), "maximum of tasks");
	check_opts_refused(CREW(.policy = 6), "unknown policy");
	check_opts_refused(CREW(.policy = WEIR_POLICY_HANDLER), "on_full");
	check_opts_refused(CREW(.keep_alive_ns = -1), "negative");
	check_opts_refused(CREW(.payload_size = 1 << 25), "16 MiB");
	check_opts_refused(CREW(.flags = WEIR_FAIR), "unknown flags");
}

TEST_HARNESS_MAIN
