// SPDX-License-Identifier: GPL-2.0-only
/* The scheduler on the real clocks: its timers, its threads and its limits. */
#include <signal.h>
#include <time.h>

#include "schedule_fixture.h"

static struct weir_scheduler *new_scheduler(unsigned int threads)
{
	struct weir_scheduler_opts opts = { .size = sizeof(opts),
					    .threads = threads };
	struct weir_scheduler *s;

	CHECK_EQ(0, weir_scheduler_create(&opts, &s));
	return s;
}

static int64_t wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

TEST(a_nearer_job_brings_the_timer_forward_and_is_never_early)
{
	struct weir_scheduler *s = new_scheduler(0);
	struct probe probe = {};
	struct weir_schedule *job =
		probe_add(s, &probe, TRIGGER(WEIR_AFTER(HOUR)), 0);

	for (int i = 1; i <= 6; i++) {
		int64_t due = wall_ns() + 2 * MILLISECOND;

		CHECK_EQ(0,
			 weir_schedule_set(job,
					   i % 2 ? TRIGGER(WEIR_AT(due)) :
						   TRIGGER(WEIR_AFTER(
							   2 * MILLISECOND))));
		CHECK_EQ(0, weir_schedule_wait(job, PATIENCE));
		EXPECT_EQ(i, probe.ended);
		EXPECT_GE(job_stat(job).last_end_ns, due);
	}
	weir_schedule_put(job);
	weir_scheduler_close(s);
}

TEST(runs_do_not_wake_a_thread_that_waits_for_their_end)
{
	struct weir_scheduler *s = new_scheduler(0);
	struct probe probe = { .cancel_on = 100 };
	struct weir_schedule *job =
		probe_add(s, &probe, TRIGGER(WEIR_FIXED_DELAY(MILLISECOND)), 0);
	long before = sleeps_so_far();

	CHECK_EQ(0, weir_schedule_wait(job, PATIENCE));
	EXPECT_LT(sleeps_so_far() - before, 50);
	EXPECT_EQ(100, probe.ended);
	weir_schedule_put(job);
	weir_scheduler_close(s);
}

TEST(jobs_that_are_due_together_get_a_thread_each)
{
	struct weir_scheduler *s = new_scheduler(4);
	struct weir_trigger soon = { WEIR_AT(wall_ns() + 5 * MILLISECOND) };
	struct probe probes[4] = {};

	for (int i = 0; i < 4; i++) {
		probes[i].hold = true;
		weir_schedule_put(probe_add(s, &probes[i], &soon, 0));
	}
	for (int i = 0; i < 4; i++)
		WAIT_UNTIL(probes[i].started);
	for (int i = 0; i < 4; i++)
		probes[i].hold = false;
	weir_scheduler_close(s);
}

static int64_t count_times(void *arg)
{
	_Atomic uint64_t *counts = arg;
	struct weir_run run;

	weir_schedule_self(&run);
	counts[0] += 1 + run.missed;
	if (run.missed > counts[1])
		counts[1] = run.missed;
	return 0;
}

static int tick_for_ever(void *counts)
{
	struct weir_task task = { .fn = count_times, .arg = counts };

	CHECK_EQ(0, weir_schedule_add(new_scheduler(0), &task,
				      TRIGGER(WEIR_FIXED_RATE(MILLISECOND)), 0,
				      NULL));
	return pause();
}

TEST(a_stopped_process_makes_one_run_of_those_it_missed)
{
	_Atomic uint64_t *counts = shared_memory(2 * sizeof(*counts));
	int64_t start = now_ns();
	pid_t child = child_start(tick_for_ever, counts);

	WAIT_UNTIL(counts[0]);
	kill(child, SIGSTOP);
	CHECK_EQ(child, waitpid(child, NULL, WUNTRACED));
	sleep_ns(50 * MILLISECOND);
	kill(child, SIGCONT);
	WAIT_UNTIL(counts[1] >= 48);
	child_kill(child);
	EXPECT_LE(counts[0], (now_ns() - start) / MILLISECOND + 1);
}

static long churn(void *s)
{
	uint64_t seed = gettid();

	for (unsigned int round = scaled(150); round; round--) {
		int64_t span = (1 + random_below(&seed, 100)) * MICROSECOND;
		struct probe probe = {};
		struct weir_schedule *job =
			probe_add(s, &probe, TRIGGER(WEIR_FIXED_RATE(span)),
				  round % 2 ? WEIR_OVERLAP : 0);

		spin_ns(span);
		CHECK_EQ(0, weir_schedule_set(job, TRIGGER(WEIR_AFTER(span))));
		if (round % 3 == 0) {
			CHECK_EQ(0, weir_schedule_wait(job, PATIENCE));
			CHECK(probe.ended);
		}
		CHECK_EQ(0, weir_schedule_cancel(job));
		CHECK_EQ(0, weir_schedule_wait(job, PATIENCE));
		CHECK_EQ(1, probe.cleanups);
		CHECK_EQ(probe.ended, job_stat(job).runs);
		weir_schedule_put(job);
	}
	return 0;
}

static void churn_and_close(struct weir_scheduler *s)
{
	struct call calls[3];

	for (int i = 0; i < 3; i++)
		call_start(&calls[i], churn, s);
	for (int i = 0; i < 3; i++)
		call_finish(&calls[i]);
	weir_scheduler_close(s);
}

TEST(handles_race_with_runs)
{
	churn_and_close(new_scheduler(2));
}

TEST(handles_race_with_runs_on_an_executor)
{
	struct weir_executor_opts threads = { WEIR_FIXED(2), .capacity = 1 };
	struct weir_scheduler_opts opts = { .size = sizeof(opts) };
	struct weir_scheduler *s;
	struct weir *w;

	CHECK_EQ(0, weir_open_local(&w));
	CHECK_EQ(0, weir_executor_create(w, NULL, &threads, &opts.executor));
	CHECK_EQ(0, weir_scheduler_create(&opts, &s));
	churn_and_close(s);
	weir_executor_close(opts.executor);
	weir_close(w);
}

static int use_after_fork(void *job)
{
	return weir_schedule_cancel(job) != -EOPNOTSUPP;
}

TEST(limits)
{
	struct weir_scheduler_opts opts = { .size = sizeof(opts),
					    .max_jobs = 1 };
	struct weir_task named = { .name = "x" };
	struct weir_trigger paused = { WEIR_PAUSED };
	struct probe probes[2] = {};
	struct weir_task task = probe_task(&probes[1]);
	struct weir_schedule *job;
	struct weir_scheduler *s;

	CHECK_EQ(0, weir_scheduler_create(&opts, &s));
	EXPECT_EQ(-EINVAL, weir_schedule_add(s, &named, &paused, 0, NULL));
	EXPECT_EQ(-EINVAL, weir_scheduler_advance(s, 1, 0, 0));
	job = probe_add(s, &probes[0], &paused, 0);
	EXPECT_EQ(-ENOSPC, weir_schedule_add(s, &task, &paused, 0, NULL));
	EXPECT_EQ(0, child_reap(child_start(use_after_fork, job)));
	weir_schedule_put(job);
	EXPECT_EQ(0, weir_schedule_add(s, &task, &paused, 0, NULL));
	weir_scheduler_close(s);

	opts.threads = WEIR_WORKERS_MAX + 1;
	EXPECT_EQ(-EINVAL, weir_scheduler_create(&opts, &s));
}

#ifndef LOCAL_ONLY
static void step_clock(int64_t step)
{
	int64_t time = wall_ns() + step;
	struct timespec spec = { time / SECOND, time % SECOND };

	CHECK_EQ(0, clock_settime(CLOCK_REALTIME, &spec));
}

/* It sets the clock, so it runs only where selftests/vm/guest set that variable. */
TEST(calendar_times_follow_a_real_step)
{
	struct weir_scheduler *s;
	struct probe hourly = {}, delayed = {};
	struct weir_schedule *job;
	int64_t next;

	if (!getenv("WEIR_MODULE"))
		SKIP(return, "this is not the test guest");
	s = new_scheduler(0);
	job = probe_add(s, &hourly,
			TRIGGER(WEIR_CRON("@hourly"), .zone = "UTC"), 0);
	weir_schedule_put(probe_add(s, &delayed, TRIGGER(WEIR_AFTER(HOUR)), 0));

	step_clock(5 * HOUR);
	WAIT_UNTIL(job_stat(job).missed >= 4 && !job_stat(job).running);
	next = job_stat(job).next_ns;
	step_clock(-5 * HOUR);
	WAIT_UNTIL(job_stat(job).next_ns <= next - 4 * HOUR);
	EXPECT_EQ(0, delayed.started);
	weir_scheduler_close(s);
	weir_schedule_put(job);
}
#endif

TEST_HARNESS_MAIN
