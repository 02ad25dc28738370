// SPDX-License-Identifier: GPL-2.0-only
/* Executors that run functions: the library's threads, and another's executor. */
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "crew.h"

#define NUMBER(n) ((void *)(intptr_t)(n))

FIXTURE(threads) {
};

FIXTURE_VARIANT(threads) {
	bool local;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(threads, local) { true };
#ifndef LOCAL_ONLY
FIXTURE_VARIANT_ADD(threads, module) { false };
#endif
/* clang-format on */

FIXTURE_SETUP(threads)
{
	crew_begin(WEIR_THREADS, variant->local, 0);
}

FIXTURE_TEARDOWN(threads)
{
	gate_open_to(ALL_NUMBERS);
	crew_end();
}

static atomic_uint starts, stops, cleanups;

static int64_t identity(void *arg)
{
	return (intptr_t)arg;
}

static void count_cleanup(void *arg)
{
	cleanups++;
}

static struct weir_future *start(int64_t (*fn)(void *arg), void *arg)
{
	struct weir_task task = { .fn = fn,
				  .arg = arg,
				  .cleanup = count_cleanup };
	struct weir_future *f;

	CHECK_EQ(0, weir_executor_submit(crew.ex, &task, PATIENCE, &f));
	return f;
}

static int64_t run(int64_t (*fn)(void *arg), void *arg)
{
	return result_of_task(start(fn, arg));
}

static void close_executor(void)
{
	weir_executor_close(crew.ex);
	crew.ex = NULL;
}

TEST_F(threads, a_future_has_what_the_function_returned)
{
	static const int64_t results[] = { 0, 7, INT64_MAX, INT32_MIN,
					   INT64_MIN };

	ASSERT_EQ(0, weir_executor_create(crew.w, NULL, NULL, &crew.ex));
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		EXPECT_EQ(results[i], run(identity, NUMBER(results[i])));
	CHECK_SAYS("the task failed");
	EXPECT_EQ(-EDOM, run(identity, NUMBER(-EDOM)));
	CHECK_SAYS(strerror(EDOM));
	EXPECT_EQ(6, cleanups);
	EXPECT_EQ(3, crew_finish().failed);
}

static int64_t get_name(void *name)
{
	return prctl(PR_GET_NAME, name);
}

static void expect_name(const char *prefix, const char *wanted)
{
	char name[16];

	crew_create(NULL, CREW(WEIR_SINGLE, .thread_prefix = prefix));
	CHECK_EQ(0, run(get_name, name));
	if (strcmp(wanted, name))
		FAIL("the thread is %s, not %s", name, wanted);
	close_executor();
}

TEST_F(threads, have_a_prefix_and_a_counter)
{
	expect_name(NULL, "weir-1");
	expect_name("io-", "io-1");
	expect_name("far-too-long-for-a-thread-", "far-too-long-f1");
}

static __thread bool is_prepared;

static void note_start(void *arg)
{
	CHECK(arg == &starts && !is_prepared);
	is_prepared = true;
	starts++;
}

static void note_stop(void *arg)
{
	CHECK(arg == &starts && is_prepared);
	stops++;
}

#define HOOKS .arg = &starts, .on_start = note_start, .on_stop = note_stop

static int64_t was_prepared(void *arg)
{
	return is_prepared;
}

TEST_F(threads, hooks_run_in_each_worker)
{
	crew_create(NULL, CREW(WEIR_FIXED(3), HOOKS));
	EXPECT_EQ(0, starts);
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(true, run(was_prepared, NULL));
	EXPECT_EQ(0, stops);
	crew_finish();
	EXPECT_EQ(3, starts);
	EXPECT_EQ(3, stops);
}

static int64_t get_stack_size(void *arg)
{
	pthread_attr_t attr;
	size_t size;

	CHECK_EQ(0, pthread_getattr_np(pthread_self(), &attr));
	CHECK_EQ(0, pthread_attr_getstacksize(&attr, &size));
	pthread_attr_destroy(&attr);
	return size;
}

TEST_F(threads, have_the_stack_that_was_asked_for)
{
	struct weir_executor_opts opts = crew_opts(CREW(.stack_size = 1));

	EXPECT_EQ(-EINVAL, weir_executor_create(crew.w, NULL, &opts, &crew.ex));
	CHECK_SAYS("too small");
	crew_create(NULL, CREW(WEIR_SINGLE, .stack_size = 23 << 20));
	EXPECT_EQ(23, run(get_stack_size, NULL) >> 20);
}

static int64_t get_cpus(void *cpus)
{
	return sched_getaffinity(0, sizeof(cpu_set_t), cpus);
}

TEST_F(threads, keep_to_their_cpus)
{
	cpu_set_t wanted = {}, got;
	struct weir_executor_opts opts = crew_opts(CREW(.cpus = &wanted));

	EXPECT_EQ(-EINVAL, weir_executor_create(crew.w, NULL, &opts, &crew.ex));
	CHECK_SAYS("empty");
	CPU_SET(sched_getcpu(), &wanted);
	crew_create(NULL, opts);
	ASSERT_EQ(0, run(get_cpus, &got));
	EXPECT_TRUE(CPU_EQUAL(&wanted, &got));
	EXPECT_EQ(1, crew_stat().max_workers);
}

static int64_t is_blocked(void *signal)
{
	sigset_t blocked;

	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	return sigismember(&blocked, (intptr_t)signal);
}

TEST_F(threads, leave_signals_to_the_program)
{
	crew_create(NULL, CREW(WEIR_SINGLE));
	EXPECT_EQ(true, run(is_blocked, NUMBER(SIGTERM)));
	EXPECT_EQ(false, run(is_blocked, NUMBER(SIGSEGV)));
	EXPECT_EQ(false, is_blocked(NUMBER(SIGTERM)));
}

TEST_F(threads, only_a_failure_that_nobody_sees_is_reported)
{
	crew_create(NULL, CREW(WEIR_SINGLE));
	EXPECT_EQ(-EIO, run(identity, NUMBER(-EIO)));
	ASSERT_EQ(0, weir_executor_run(crew.ex, identity, NUMBER(1), NULL));
	ASSERT_EQ(0, weir_executor_run(crew.ex, identity, NUMBER(-EDOM), NULL));
	crew_finish();
	EXPECT_EQ(1, crew.board->errors);
	EXPECT_EQ(-EDOM, crew.board->last_error);
}

TEST_F(threads, the_default_report_is_a_line)
{
	struct weir_executor_opts opts = { WEIR_SINGLE };
	struct weir_task task = { .name = "no\033such" };
	int log = memfd_create("log", 0), saved = dup(STDERR_FILENO);
	char text[256] = "";

	ASSERT_EQ(0, weir_executor_create(crew.w, NULL, &opts, &crew.ex));
	dup2(log, STDERR_FILENO);
	weir_executor_run(crew.ex, identity, NUMBER(-EIO), NULL);
	weir_executor_submit(crew.ex, &task, 0, NULL);
	close_executor();
	dup2(saved, STDERR_FILENO);

	ASSERT_LT(0, pread(log, text, sizeof(text) - 1, 0));
	EXPECT_STREQ(
		"weir: the task failed: Input/output error\n"
		"weir: no?such: the executor has no handler or operation of the task's name\n",
		text);
}

static void exit_thread(void *arg)
{
	pthread_exit(NULL);
}

static int64_t exit_in_task(void *arg)
{
	exit_thread(arg);
	return 0;
}

TEST_F(threads, a_worker_that_exits_is_replaced)
{
	struct weir_future *first, *leaving, *queued;
	char name[16];

	crew_create(NULL, CREW(WEIR_SINGLE, HOOKS));
	first = gate_submit(1);
	leaving = start(exit_in_task, NULL);
	queued = start(get_name, name);
	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(first));
	EXPECT_EQ(-EOWNERDEAD, result_of_task(leaving));
	EXPECT_EQ(0, result_of_task(queued));
	EXPECT_STREQ("weir-2", name);
	EXPECT_EQ(2, cleanups);
	EXPECT_EQ(1, crew_finish().peak_workers);
	EXPECT_EQ(2, stops);
}

static void count_and_exit(void *arg)
{
	cleanups++;
	exit_thread(arg);
}

TEST_F(threads, a_worker_may_exit_in_a_clean_up_or_a_hook)
{
	struct weir_task task = { .fn = identity,
				  .arg = NUMBER(5),
				  .cleanup = count_and_exit };
	struct weir_future *f;

	crew_create(NULL, CREW(WEIR_SINGLE));
	ASSERT_EQ(0, weir_executor_submit(crew.ex, &task, 0, &f));
	EXPECT_EQ(5, result_of_task(f));
	close_executor();
	EXPECT_EQ(1, cleanups);

	crew_create(NULL, CREW(WEIR_SINGLE, .on_stop = exit_thread));
	EXPECT_EQ(6, run(identity, NUMBER(6)));
	crew_finish();
}

TEST_F(threads, a_submit_fails_if_no_thread_can_start)
{
	struct weir_task task = { .fn = identity, .cleanup = count_cleanup };
	struct weir_future *f;

	crew_create(NULL, CREW(WEIR_FIXED(2), .stack_size = 1ULL << 60));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(-ENOMEM,
			  weir_executor_submit(crew.ex, &task, PATIENCE, &f));
		CHECK_SAYS("cannot start a thread");
	}
	EXPECT_EQ(0, crew_finish().accepted);
	EXPECT_EQ(0, cleanups);
}

TEST_F(threads, the_cached_preset_has_a_thread_for_each_task)
{
	struct weir_future *f[9];

	crew_create(NULL, CREW(WEIR_CACHED));
	EXPECT_EQ(0, crew_stat().workers);
	for (int round = 0; round < 2; round++) {
		gate_open_to(0);
		for (int i = 1; i < 9; i++)
			f[i] = gate_submit(i);
		crew_wait_for(8, 0);
		gate_open_to(ALL_NUMBERS);
		for (int i = 1; i < 9; i++)
			EXPECT_EQ(i, result_of_task(f[i]));
	}
	EXPECT_EQ(8, crew_finish().peak_workers);
}

/* Not atomic: the tasks of a single worker never overlap. */
static int64_t take_turn(void *turn)
{
	static intptr_t next;

	return next++ == (intptr_t)turn ? 0 : -EILSEQ;
}

TEST_F(threads, the_single_preset_keeps_the_order)
{
	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = 16));
	for (int i = 0; i < 2000; i++)
		ASSERT_EQ(0, weir_executor_run(crew.ex, take_turn, NUMBER(i),
					       NULL));
	EXPECT_EQ(2000, crew_finish().completed);
	EXPECT_EQ(0, crew.board->errors);
}

struct pair {
	char tens;
	long units;
};

/* Each argument is a digit of the result. Two names are ones that a macro might use. */
static int args(void)
{
	return -EDOM;
}

static int64_t copy(const char *a)
{
	return *a - '0';
}

static long two(char a, double b)
{
	return a * 10 + (long)b;
}

static long three(char a, double b, struct pair c)
{
	return two(a, b) * 100 + c.tens * 10 + c.units;
}

static long four(int a, int b, int c, int64_t (*d)(const char *text))
{
	return two(a, b) * 100 + two(c, d("4"));
}

static long five(int a, int b, int c, int d, short e)
{
	return two(a, b) * 1000 + two(c, d) * 10 + e;
}

static long six(int a, int b, int c, int d, int e, const int f)
{
	return five(a, b, c, d, e) * 10 + f;
}

WEIR_ASYNC(args);
WEIR_ASYNC(copy, const char *);
WEIR_ASYNC(two, char, double);
WEIR_ASYNC(three, char, double, struct pair);
WEIR_ASYNC(four, int, int, int, int64_t (*)(const char *));
WEIR_ASYNC(five, int, int, int, int, short);
WEIR_ASYNC(six, int, int, int, int, int, const int);

TEST_F(threads, plain_functions_become_asynchronous)
{
	static const int64_t wanted[] = { -EDOM, 1,	12,    1234,
					  1234,	 12345, 123456 };
	struct weir_future *f[7];

	crew_create(NULL, CREW(WEIR_SINGLE));
	/* So that each runs after its caller's arguments are gone. */
	weir_future_put(gate_submit(1));
	ASSERT_EQ(0, args_async(crew.ex, &f[0]));
	ASSERT_EQ(0, copy_async(crew.ex, &f[1], "1"));
	ASSERT_EQ(0, two_async(crew.ex, &f[2], 1, 2));
	ASSERT_EQ(0, three_async(crew.ex, &f[3], 1, 2, (struct pair){ 3, 4 }));
	ASSERT_EQ(0, four_async(crew.ex, &f[4], 1, 2, 3, copy));
	ASSERT_EQ(0, five_async(crew.ex, &f[5], 1, 2, 3, 4, 5));
	ASSERT_EQ(0, six_async(crew.ex, &f[6], 1, 2, 3, 4, 5, 6));
	gate_open_to(1);
	for (int i = 0; i < 7; i++)
		EXPECT_EQ(wanted[i], result_of_task(f[i]));
	crew_finish();
	EXPECT_EQ(-EPIPE, two_async(crew.ex, NULL, 1, 2));
}

static int use_after_fork(void *pending)
{
	CHECK_EQ(-EOPNOTSUPP, weir_executor_run(crew.ex, identity, NULL, NULL));
	CHECK_SAYS("fork");
	CHECK_EQ(-ESTALE, weir_future_wait(pending, PATIENCE));
	CHECK_EQ(-EOPNOTSUPP, weir_executor_shutdown(crew.ex));
	CHECK_EQ(-EOPNOTSUPP, weir_executor_await(crew.ex, PATIENCE));
	weir_executor_close(crew.ex);
	return 0;
}

TEST_F(threads, stay_with_the_parent_of_a_fork)
{
	struct weir_future *f;

	crew_create(NULL, CREW(WEIR_SINGLE));
	f = gate_submit(1);
	WAIT_UNTIL(crew.board->worker);
	EXPECT_EQ(0, child_reap(child_start(use_after_fork, f)));
	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(f));
	EXPECT_EQ(2, run(identity, NUMBER(2)));
}

static int64_t open_gate_at_shutdown(void *ex)
{
	while (!weir_executor_run(ex, identity, NULL, NULL))
		sleep_ns(MILLISECOND);
	gate_open_to(ALL_NUMBERS);
	return 0;
}

TEST_F(threads, closing_finishes_the_tasks_and_futures_outlive_it)
{
	struct weir_future *f[6];

	crew_create(NULL, CREW(WEIR_FIXED(2), .flags = WEIR_ELASTIC));
	ASSERT_EQ(0, weir_executor_run(crew.ex, open_gate_at_shutdown, crew.ex,
				       &f[0]));
	for (int i = 1; i < 6; i++)
		f[i] = gate_submit(i);
	weir_close(crew.w);
	crew.w = NULL;
	close_executor();
	for (int i = 0; i < 6; i++) {
		EXPECT_EQ(i, weir_future_result(f[i]));
		weir_future_put(f[i]);
	}
}

static int64_t await_own(void *arg)
{
	return weir_executor_await(crew.ex, WEIR_FOREVER);
}

TEST_F(threads, refuse_what_they_cannot_do)
{
	struct weir_executor_opts opts = { WEIR_SINGLE };

	EXPECT_EQ(-EINVAL,
		  weir_executor_create(crew.w, "named", &opts, &crew.ex));
	CHECK_SAYS("have a name");
	crew_create(NULL, opts);
	EXPECT_EQ(-EDEADLK, run(await_own, NULL));
	EXPECT_EQ(-EOPNOTSUPP, weir_executor_fd(crew.ex));
	EXPECT_EQ(-EPROTOTYPE, weir_executor_serve(crew.ex));
	EXPECT_EQ(-EPROTOTYPE, weir_executor_supervise(crew.ex));
}

static int64_t add_one(struct weir_future *f, void *arg,
		       struct weir_future **next)
{
	return weir_executor_run(crew.ex, identity,
				 NUMBER(weir_future_result(f) + 1), next);
}

TEST_F(threads, their_futures_chain)
{
	struct weir_future *f, *next;

	crew_create(NULL, CREW(WEIR_FIXED(2)));
	f = start(identity, NULL);
	for (int i = 0; i < 100; i++, f = next) {
		ASSERT_EQ(0, weir_future_then(f, add_one, NULL, &next));
		weir_future_put(f);
	}
	EXPECT_EQ(100, result_of_task(f));
}

TEST_F(threads, their_futures_combine)
{
	struct weir_future *f[3], *all, *any;

	crew_create(NULL, CREW(WEIR_FIXED(2)));
	f[0] = gate_submit(2);
	f[1] = gate_submit(1);
	ASSERT_EQ(0, weir_future_any(crew.w, f, 2, &any));
	f[2] = start(identity, NUMBER(-EDOM));
	ASSERT_EQ(0, weir_future_all(crew.w, f, 3, &all));
	for (int i = 0; i < 3; i++)
		weir_future_put(f[i]);

	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(any));
	EXPECT_EQ(-ETIMEDOUT, weir_future_wait(all, MILLISECOND));
	gate_open_to(2);
	EXPECT_EQ(-EDOM, result_of_task(all));
	EXPECT_EQ(0, crew.board->errors);
}

/* Some end while their submitter spins, and some while it sleeps. */
static int64_t dawdle(void *number)
{
	if ((intptr_t)number % 8 == 0)
		sleep_ns(150 * MICROSECOND);
	return (intptr_t)number;
}

static long submit_and_wait(void *common)
{
	for (unsigned int i = 0; i < scaled(200); i++)
		CHECK_EQ(i, run(dawdle, NUMBER(i)));
	return weir_future_wait(common, PATIENCE);
}

TEST_F(threads, several_wait_at_once)
{
	struct weir_future *common;
	struct call calls[4];

	crew_create(NULL, CREW(WEIR_FIXED(3), .capacity = 1));
	common = gate_submit(1);
	for (int i = 0; i < 4; i++)
		call_start(&calls[i], submit_and_wait, common);
	WAIT_UNTIL(cleanups == 4 * scaled(200));
	gate_open_to(1);
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, call_finish(&calls[i]));
	EXPECT_EQ(1, result_of_task(common));
}

/* Another library's executor: it has room for three jobs, and runs them when told. */
static struct {
	void (*run)(void *job);
	void *jobs[3];
	unsigned int count;
	int error;
} foreign;

static int execute(void *arg, void (*run_job)(void *job), void *job)
{
	if (foreign.error || foreign.count == ARRAY_SIZE(foreign.jobs))
		return foreign.error ?: -EAGAIN;
	foreign.run = run_job;
	foreign.jobs[foreign.count++] = job;
	return 0;
}

static long run_foreign(void *arg)
{
	for (unsigned int i = 0; i < foreign.count; i++)
		foreign.run(foreign.jobs[i]);
	foreign.count = 0;
	return 0;
}

/* With tasks 1 to 3, which fill it. */
static void wrap(enum weir_policy policy, struct weir_future **f)
{
	crew.kind = WEIR_WRAPPED;
	crew_create(NULL, CREW(.execute = execute, .policy = policy));
	for (int i = 1; i <= 3; i++)
		f[i] = start(identity, NUMBER(i));
}

TEST_F(threads, a_wrapped_executor_gains_futures_and_counters)
{
	struct weir_future *f[4];
	struct call call;

	wrap(WEIR_POLICY_ABORT, f);
	EXPECT_EQ(-ENOBUFS, gate_try(0, 0, NULL));
	foreign.error = -EIO;
	EXPECT_EQ(-EIO, gate_try(0, 0, NULL));
	EXPECT_EQ(3, crew_stat().queued);
	ASSERT_EQ(0, weir_future_cancel(f[2]));

	call_start(&call, run_foreign, NULL);
	EXPECT_EQ(1, result_of_task(f[1]));
	EXPECT_EQ(-ECANCELED, result_of_task(f[2]));
	EXPECT_EQ(3, result_of_task(f[3]));
	EXPECT_EQ(2, crew_finish().completed);
	EXPECT_EQ(1, crew_stat().rejected);
	EXPECT_EQ(3, cleanups);
	EXPECT_EQ(-EPIPE, gate_try(0, 0, NULL));
	call_finish(&call);
}

TEST_F(threads, a_wrapped_executor_may_run_jobs_after_it_is_closed)
{
	struct weir_future *f[4];

	wrap(WEIR_POLICY_CALLER_RUNS, f);
	EXPECT_EQ(4, run(identity, NUMBER(4)));
	EXPECT_EQ(0, child_reap(child_start(use_after_fork, f[1])));
	EXPECT_EQ(3, weir_executor_shutdown_now(crew.ex, NULL, NULL));
	EXPECT_EQ(3, crew_finish().cancelled);
	close_executor();
	run_foreign(NULL);
	for (int i = 1; i <= 3; i++)
		EXPECT_EQ(-ECANCELED, result_of_task(f[i]));
	EXPECT_EQ(4, cleanups);
}

TEST_HARNESS_MAIN
