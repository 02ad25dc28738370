// SPDX-License-Identifier: GPL-2.0-only
/* Triggers and handles, on a manual clock: on its own pool, and on an executor. */
#include "schedule_fixture.h"

#define BERLIN "Europe/Berlin"

FIXTURE(manual) {
	struct weir *w;
	struct weir_executor *ex;
	struct weir_scheduler *s;
	struct weir_schedule *job;
	struct probe probe;
	atomic_int errors;
};

FIXTURE_VARIANT(manual) {
	bool executor;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(manual, own_pool) { false };
FIXTURE_VARIANT_ADD(manual, executor) { true };
/* clang-format on */

FIXTURE_SETUP(manual)
{
	struct weir_executor_opts threads = { WEIR_FIXED(3) };
	struct weir_scheduler_opts opts = {
		.size = sizeof(opts),
		.on_error = count_error,
		.arg = &self->errors,
		.threads = variant->executor ? 0 : 3,
		.flags = WEIR_MANUAL_CLOCK,
	};

	if (variant->executor) {
		CHECK_EQ(0, weir_open_local(&self->w));
		CHECK_EQ(0, weir_executor_create(self->w, NULL, &threads,
						 &self->ex));
	}
	opts.executor = self->ex;
	CHECK_EQ(0, weir_scheduler_create(&opts, &self->s));
}

FIXTURE_TEARDOWN(manual)
{
	weir_scheduler_close(self->s);
	if (self->job)
		CHECK_EQ(1, self->probe.cleanups);
	weir_schedule_put(self->job);
	if (self->ex)
		weir_executor_close(self->ex);
	weir_close(self->w);
}

static void start(FIXTURE_DATA(manual) * self,
		  const struct weir_trigger *trigger)
{
	self->job = probe_add(self->s, &self->probe, trigger, 0);
}

/* The next run comes after exactly @span. */
static void runs_after(FIXTURE_DATA(manual) * self, int64_t span)
{
	struct weir_schedule_stat before = job_stat(self->job);

	CHECK_EQ(span, before.next_ns - before.now_ns);
	pass(self->s, span - 1);
	CHECK_EQ(before.runs, self->probe.started);
	pass(self->s, 1);
	CHECK_EQ(before.runs + 1, self->probe.ended);
}

static void step_clock(FIXTURE_DATA(manual) * self, int64_t step)
{
	CHECK_EQ(0, weir_scheduler_advance(self->s, 0, step, PATIENCE));
}

/* For a clock that is still at 0. */
static void set_clock(FIXTURE_DATA(manual) * self, const char *text)
{
	struct weir_cron *cron;
	int64_t time;

	CHECK_EQ(0, weir_cron_parse("@daily", BERLIN, &cron));
	CHECK_EQ(0, weir_cron_parse_time(cron, text, &time));
	weir_cron_free(cron);
	step_clock(self, time * SECOND);
}

TEST_F(manual, once)
{
	start(self, TRIGGER(WEIR_AFTER(SECOND)));
	EXPECT_EQ(-EAGAIN, weir_schedule_wait(self->job, 0));
	runs_after(self, SECOND);
	EXPECT_EQ(0, weir_schedule_wait(self->job, 0));
	pass(self->s, HOUR);
	EXPECT_EQ(1, job_stat(self->job).runs);
	EXPECT_EQ(7, job_stat(self->job).last_result);
	EXPECT_EQ(SECOND, job_stat(self->job).last_end_ns);
	EXPECT_EQ(WEIR_FOREVER, job_stat(self->job).next_ns);
	EXPECT_EQ(NULL, weir_schedule_self(NULL));

	EXPECT_EQ(0, self->probe.cleanups);
	weir_schedule_put(self->job);
	self->job = NULL;
	EXPECT_EQ(1, self->probe.cleanups);
}

TEST_F(manual, near_and_distant_jobs_run_on_time_among_cancelled_ones)
{
	static struct probe probes[100];
	struct weir_schedule *jobs[ARRAY_SIZE(probes)];
	int64_t due[ARRAY_SIZE(probes)], step = SECOND / 4;
	uint64_t seed = 3;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		int64_t delay = (1 + random_below(&seed, 20)) * step;
		size_t other = random_below(&seed, i + 1);

		jobs[i] = probe_add(self->s, &probes[i],
				    TRIGGER(WEIR_AFTER(delay)), 0);
		due[i] = i * step + delay;
		if (due[other] > i * step && i % 2) {
			weir_schedule_cancel(jobs[other]);
			due[other] = WEIR_FOREVER;
		}
		pass(self->s, step);
		for (size_t j = 0; j <= i; j++)
			ASSERT_EQ(due[j] <= (i + 1) * step, probes[j].ended);
	}
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		weir_schedule_put(jobs[i]);
}

TEST_F(manual, a_job_goes_on_without_its_handle)
{
	weir_schedule_put(
		probe_add(self->s, &self->probe, TRIGGER(WEIR_AT(HOUR)), 0));
	EXPECT_EQ(0, self->probe.cleanups);
	pass(self->s, HOUR);
	EXPECT_EQ(1, self->probe.ended);
	EXPECT_EQ(1, self->probe.cleanups);
}

TEST_F(manual, a_failure_does_not_end_a_job)
{
	self->probe.fail_on = 2;
	start(self, TRIGGER(WEIR_FIXED_RATE(100 * MILLISECOND)));
	pass(self->s, 0);
	runs_after(self, 100 * MILLISECOND);
	runs_after(self, 100 * MILLISECOND);
	EXPECT_EQ(3, job_stat(self->job).runs);
	EXPECT_EQ(1, job_stat(self->job).failures);
	EXPECT_EQ(-EIO, job_stat(self->job).last_error);
	EXPECT_EQ(1, self->errors);
}

TEST_F(manual, missed_runs_collapse_and_the_rhythm_stays)
{
	start(self, TRIGGER(WEIR_FIXED_RATE(SECOND), .delay_ns = SECOND));
	runs_after(self, SECOND);
	pass(self->s, 10 * SECOND + SECOND / 4);
	EXPECT_EQ(2, self->probe.ended);
	EXPECT_EQ(9, self->probe.missed);
	runs_after(self, 3 * SECOND / 4);
	EXPECT_EQ(0, self->probe.missed);
	EXPECT_EQ(9, job_stat(self->job).missed);
}

static void start_held(FIXTURE_DATA(manual) * self,
		       const struct weir_trigger *trigger, unsigned int flags)
{
	self->probe.hold = true;
	self->job = probe_add(self->s, &self->probe, trigger, flags);
	WAIT_UNTIL(self->probe.started == 1);
}

static void let_go(FIXTURE_DATA(manual) * self)
{
	self->probe.hold = false;
	pass(self->s, 0);
}

TEST_F(manual, a_slow_job_neither_overlaps_nor_holds_up_others)
{
	struct probe other = {};

	start_held(self, TRIGGER(WEIR_FIXED_RATE(SECOND)), 0);
	weir_schedule_put(
		probe_add(self->s, &other, TRIGGER(WEIR_AFTER(3 * SECOND)), 0));
	pass_busy(self->s, 3 * SECOND);
	WAIT_UNTIL(other.cleanups);
	EXPECT_EQ(1, job_stat(self->job).running);
	let_go(self);
	EXPECT_EQ(2, self->probe.ended);
	EXPECT_EQ(2, self->probe.missed);
}

TEST_F(manual, a_job_may_ask_to_overlap)
{
	start_held(self, TRIGGER(WEIR_FIXED_RATE(SECOND)), WEIR_OVERLAP);
	pass_busy(self->s, SECOND);
	WAIT_UNTIL(self->probe.started == 2);
	let_go(self);
	EXPECT_EQ(2, job_stat(self->job).runs);
}

TEST_F(manual, a_fixed_delay_counts_from_the_end)
{
	start_held(self, TRIGGER(WEIR_FIXED_DELAY(SECOND)), 0);
	pass_busy(self->s, 5 * SECOND / 2);
	let_go(self);
	runs_after(self, SECOND);
	EXPECT_EQ(0, job_stat(self->job).missed);
}

TEST_F(manual, a_daily_job_runs_after_the_gap)
{
	set_clock(self, "2026-03-29T00:00");
	start(self, TRIGGER(WEIR_CRON("30 2 * * *"), .zone = BERLIN));
	runs_after(self, 2 * HOUR);
	runs_after(self, 23 * HOUR + 30 * MINUTE);
}

TEST_F(manual, a_daily_job_runs_once_in_the_repeated_hour)
{
	set_clock(self, "2026-10-25T00:00");
	start(self, TRIGGER(WEIR_CRON("30 2 * * *"), .zone = BERLIN));
	runs_after(self, 2 * HOUR + 30 * MINUTE);
	runs_after(self, 25 * HOUR);
}

TEST_F(manual, a_wildcard_job_goes_on_through_the_repeated_hour)
{
	set_clock(self, "2026-10-25T02:00+02:00");
	start(self, TRIGGER(WEIR_CRON("*/15 * * * * *"), .zone = BERLIN));
	for (int i = 0; i < 2 * 240; i++)
		runs_after(self, 15 * SECOND);
	EXPECT_EQ(0, job_stat(self->job).missed);
}

TEST_F(manual, only_calendar_times_follow_the_wall_clock)
{
	start(self, TRIGGER(WEIR_AFTER(MINUTE)));
	step_clock(self, 9 * HOUR);
	runs_after(self, MINUTE);

	CHECK_EQ(0, weir_schedule_set(self->job, TRIGGER(WEIR_AT(10 * HOUR))));
	step_clock(self, -MINUTE - HOUR);
	runs_after(self, 2 * HOUR);

	CHECK_EQ(0, weir_schedule_set(self->job, TRIGGER(WEIR_CRON("@hourly"),
							 .zone = "UTC")));
	step_clock(self, 5 * HOUR);
	EXPECT_EQ(3, self->probe.ended);
	EXPECT_EQ(4, self->probe.missed);
	step_clock(self, -2 * HOUR - MINUTE);
	runs_after(self, MINUTE);
}

TEST_F(manual, a_small_step_back_repeats_no_fixed_time)
{
	start(self, TRIGGER(WEIR_CRON("0 12 * * *"), .zone = "UTC"));
	runs_after(self, 12 * HOUR);
	step_clock(self, -MINUTE);
	runs_after(self, 24 * HOUR + MINUTE);
	step_clock(self, -4 * HOUR);
	runs_after(self, 4 * HOUR);
}

TEST_F(manual, a_step_of_decades_is_one_run)
{
	start(self, TRIGGER(WEIR_CRON("* * * * * *"), .zone = "UTC"));
	set_clock(self, "2026-01-01");
	EXPECT_EQ(1, self->probe.ended);
	EXPECT_EQ(10000, self->probe.missed);
	runs_after(self, SECOND);
}

static int64_t doubling(void *arg, const struct weir_schedule_stat *past)
{
	return past->runs < 3 ? SECOND << past->runs : -ENODATA;
}

static int64_t next_hour(void *arg, const struct weir_schedule_stat *past)
{
	return past->now_ns < *(int64_t *)arg ?
		       (past->now_ns / HOUR + 1) * HOUR :
		       WEIR_FOREVER;
}

TEST_F(manual, trigger_functions)
{
	int64_t until = 2 * HOUR;

	start(self, TRIGGER(WEIR_DELAY_FROM(doubling)));
	for (int i = 0; i < 3; i++)
		runs_after(self, SECOND << i);
	EXPECT_EQ(0, weir_schedule_wait(self->job, 0));
	EXPECT_EQ(-ENODATA, job_stat(self->job).last_error);
	EXPECT_EQ(-ENODATA,
		  weir_schedule_set(self->job,
				    TRIGGER(WEIR_DELAY_FROM(doubling))));

	CHECK_EQ(0,
		 weir_schedule_set(self->job, TRIGGER(WEIR_TIME_FROM(next_hour),
						      .arg = &until)));
	runs_after(self, HOUR - 7 * SECOND);
	runs_after(self, HOUR);
	EXPECT_EQ(0, weir_schedule_wait(self->job, 0));
	EXPECT_EQ(1, self->errors);
}

TEST_F(manual, rescheduling_during_a_run)
{
	start_held(self, TRIGGER(WEIR_FIXED_DELAY(SECOND)), 0);
	CHECK_EQ(0,
		 weir_schedule_set(self->job, TRIGGER(WEIR_FIXED_DELAY(MINUTE),
						      .delay_ns = HOUR)));
	let_go(self);
	runs_after(self, HOUR);
	EXPECT_EQ(-EINVAL,
		  weir_schedule_set(self->job, TRIGGER(WEIR_CRON("x"))));
	runs_after(self, MINUTE);
	CHECK_EQ(0, weir_schedule_set(self->job, TRIGGER(WEIR_PAUSED)));
	pass(self->s, HOUR);
	EXPECT_EQ(3, self->probe.started);
}

TEST_F(manual, cancelling_during_a_run)
{
	start_held(self, TRIGGER(WEIR_FIXED_RATE(SECOND)), 0);
	EXPECT_EQ(0, weir_schedule_cancel(self->job));
	EXPECT_EQ(-EALREADY, weir_schedule_cancel(self->job));
	EXPECT_EQ(-EPIPE, weir_schedule_set(self->job, TRIGGER(WEIR_AFTER(0))));
	EXPECT_EQ(-ETIMEDOUT, weir_schedule_wait(self->job, MILLISECOND));
	self->probe.hold = false;
	EXPECT_EQ(0, weir_schedule_wait(self->job, PATIENCE));
	EXPECT_EQ(1, self->probe.cleanups);
	pass(self->s, HOUR);
	EXPECT_EQ(1, job_stat(self->job).runs);
}

TEST_F(manual, a_job_cancels_itself)
{
	self->probe.cancel_on = 2;
	start(self, TRIGGER(WEIR_FIXED_RATE(SECOND), .delay_ns = SECOND));
	for (int i = 0; i < 3; i++)
		pass(self->s, SECOND);
	EXPECT_EQ(2, self->probe.ended);
	EXPECT_EQ(1, self->probe.cleanups);
}

static long close_scheduler(void *s)
{
	weir_scheduler_close(s);
	return 0;
}

TEST_F(manual, closing_waits_for_a_run)
{
	struct call closing;

	start_held(self, TRIGGER(WEIR_FIXED_RATE(SECOND)), 0);
	call_start(&closing, close_scheduler, self->s);
	self->s = NULL;
	WAIT_UNTIL(job_stat(self->job).flags & WEIR_TERMINATED);
	EXPECT_FALSE(closing.returned);
	self->probe.hold = false;
	call_finish(&closing);
	EXPECT_EQ(1, job_stat(self->job).runs);
	EXPECT_EQ(-EALREADY, weir_schedule_cancel(self->job));
}

TEST_F(manual, bad_input_changes_nothing)
{
	const struct weir_trigger bad[] = {
		{},
		{ WEIR_TRIGGER(TIME_FROM) + 1 },
		{ WEIR_FIXED_RATE(0) },
		{ WEIR_FIXED_DELAY(-1) },
		{ WEIR_AFTER(1), .period_ns = 1 },
		{ WEIR_FIXED_RATE(1), .zone = "UTC" },
		{ WEIR_CRON(NULL) },
		{ WEIR_CRON("0 0 31 2 *") },
		{ WEIR_TIME_FROM(NULL) },
	};
	struct weir_task task = probe_task(&self->probe);
	struct weir_trigger now = { WEIR_AFTER(0) };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, weir_trigger_check(&bad[i]));
		EXPECT_EQ(-EINVAL,
			  weir_schedule_add(self->s, &task, &bad[i], 0, NULL));
	}
	EXPECT_EQ(-EINVAL, weir_schedule_add(self->s, NULL, &now, 0, NULL));
	EXPECT_EQ(-EINVAL, weir_schedule_add(self->s, &task, NULL, 0, NULL));
	EXPECT_EQ(-EINVAL, weir_schedule_add(self->s, &task, &now, 8, NULL));
	EXPECT_EQ(-ERANGE, weir_scheduler_advance(self->s, -1, 0, 0));
	EXPECT_EQ(-ERANGE, weir_scheduler_advance(self->s, 0, -1, 0));
	EXPECT_EQ(0, self->probe.cleanups);

	start(self, TRIGGER(WEIR_FIXED_RATE(WEIR_FOREVER), .delay_ns = -5));
	pass(self->s, HOUR);
	EXPECT_EQ(1, self->probe.ended);
	EXPECT_EQ(WEIR_FOREVER, job_stat(self->job).next_ns);
}

WEIR_SCHEDULED(each_minute, WEIR_FIXED_RATE(MINUTE), .delay_ns = MINUTE)
{
	return probe_run(arg);
}

WEIR_SCHEDULED(at_ten_in_tokyo, WEIR_CRON("0 10 * * *"), .zone = "Asia/Tokyo")
{
	return 42;
}

TEST_F(manual, declared_jobs)
{
	ASSERT_EQ(2, weir_schedule_declared(self->s, &self->probe));
	EXPECT_EQ(-EBUSY, weir_schedule_declared(self->s, NULL));
	pass(self->s, HOUR);
	EXPECT_EQ(59, self->probe.missed);
	EXPECT_EQ(42, job_stat(WEIR_SCHEDULE_OF(at_ten_in_tokyo)).last_result);
	weir_scheduler_close(self->s);
	self->s = NULL;
	EXPECT_EQ(NULL, WEIR_SCHEDULE_OF(each_minute));
}

TEST_F(manual, declared_jobs_start_all_or_none)
{
	setenv("TZDIR", "/nonexistent", 1);
	EXPECT_EQ(-ENOENT, weir_schedule_declared(self->s, &self->probe));
	EXPECT_NE(NULL, strstr(weir_last_error(), "at_ten_in_tokyo"));
	unsetenv("TZDIR");
	pass(self->s, HOUR);
	EXPECT_EQ(0, self->probe.started);
	EXPECT_EQ(NULL, WEIR_SCHEDULE_OF(each_minute));
}

TEST_HARNESS_MAIN
