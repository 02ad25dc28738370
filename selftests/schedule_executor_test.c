// SPDX-License-Identifier: GPL-2.0-only
/* Jobs on an executor that is full, shut down, or in another process. */
#include "schedule_fixture.h"

struct gate {
	atomic_bool blocked;
	atomic_int blockers;
};

FIXTURE(handoff) {
	struct weir *w;
	struct weir_executor *ex;
	struct weir_scheduler *s;
	struct weir_schedule *job;
	struct probe probe;
	atomic_int errors;
	struct gate gate;
};

FIXTURE_SETUP(handoff)
{
#ifdef LOCAL_ONLY
	CHECK_EQ(0, weir_open_local(&self->w));
#else
	CHECK_EQ(0, weir_open(NULL, &self->w));
#endif
}

FIXTURE_TEARDOWN(handoff)
{
	weir_scheduler_close(self->s);
	weir_schedule_put(self->job);
	self->gate.blocked = false;
	weir_executor_close(self->ex);
	weir_close(self->w);
}

static void use(FIXTURE_DATA(handoff) * self,
		const struct weir_executor_opts *executor)
{
	struct weir_scheduler_opts opts = {
		.size = sizeof(opts),
		.on_error = count_error,
		.arg = &self->errors,
		.flags = WEIR_MANUAL_CLOCK,
	};

	CHECK_EQ(0, weir_executor_create(self->w, NULL, executor, &self->ex));
	opts.executor = self->ex;
	CHECK_EQ(0, weir_scheduler_create(&opts, &self->s));
}

static int64_t block(void *arg)
{
	struct gate *gate = arg;

	gate->blockers++;
	WAIT_UNTIL(!gate->blocked);
	return 0;
}

/* One worker, which is busy, and one place in the queue, perhaps taken. */
static void start_behind(FIXTURE_DATA(handoff) * self, enum weir_policy policy,
			 bool full)
{
	use(self, &(struct weir_executor_opts){ WEIR_SINGLE, .capacity = 1,
						.policy = policy });
	self->gate.blocked = true;
	CHECK_EQ(0, weir_executor_run(self->ex, block, &self->gate, NULL));
	WAIT_UNTIL(self->gate.blockers);
	if (full)
		CHECK_EQ(0,
			 weir_executor_run(self->ex, block, &self->gate, NULL));
	self->job = probe_add(self->s, &self->probe,
			      TRIGGER(WEIR_FIXED_RATE(SECOND)), 0);
}

static void wait_until_queued(struct weir_executor *ex)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };

	WAIT_UNTIL(!weir_executor_stat(ex, &stat) && stat.queued);
}

static void expect_one_late_run(FIXTURE_DATA(handoff) * self)
{
	pass_busy(self->s, 3 * SECOND);
	CHECK_EQ(0, self->probe.started);
	self->gate.blocked = false;
	pass(self->s, 0);
	CHECK_EQ(1, self->probe.ended);
	CHECK_EQ(3, self->probe.missed);
	CHECK_EQ(0, self->errors);
}

static void expect_delay(FIXTURE_DATA(handoff) * self, enum weir_policy policy)
{
	start_behind(self, policy, true);
	WAIT_UNTIL(job_stat(self->job).delayed);
	expect_one_late_run(self);
	CHECK_EQ(1, job_stat(self->job).delayed);
}

TEST_F(handoff, a_full_executor_delays_a_run)
{
	expect_delay(self, WEIR_POLICY_WAIT);
}

TEST_F(handoff, so_does_one_that_aborts)
{
	expect_delay(self, WEIR_POLICY_ABORT);
}

TEST_F(handoff, the_scheduler_is_not_a_caller_that_runs)
{
	expect_delay(self, WEIR_POLICY_CALLER_RUNS);
}

TEST_F(handoff, runs_collapse_in_the_executor_s_queue)
{
	start_behind(self, WEIR_POLICY_WAIT, false);
	wait_until_queued(self->ex);
	expect_one_late_run(self);
}

TEST_F(handoff, a_discarded_run_is_a_failure_and_the_job_goes_on)
{
	start_behind(self, WEIR_POLICY_DISCARD, true);
	pass(self->s, 0);
	EXPECT_EQ(-ENOBUFS, job_stat(self->job).last_error);
	EXPECT_EQ(1, self->errors);
	self->gate.blocked = false;
	WAIT_UNTIL(self->gate.blockers == 2);
	pass(self->s, SECOND);
	EXPECT_EQ(1, self->probe.ended);
}

static void expect_withdrawal(FIXTURE_DATA(handoff) * self)
{
	CHECK_EQ(0, weir_schedule_cancel(self->job));
	CHECK_EQ(0, weir_schedule_wait(self->job, PATIENCE));
	CHECK_EQ(1, self->probe.cleanups);
	CHECK_EQ(0, job_stat(self->job).runs);
	CHECK_EQ(0, self->errors);
}

TEST_F(handoff, cancelling_withdraws_a_queued_run)
{
	start_behind(self, WEIR_POLICY_WAIT, false);
	wait_until_queued(self->ex);
	expect_withdrawal(self);
}

TEST_F(handoff, cancelling_withdraws_a_delayed_run)
{
	start_behind(self, WEIR_POLICY_WAIT, true);
	WAIT_UNTIL(job_stat(self->job).delayed);
	expect_withdrawal(self);
}

TEST_F(handoff, a_shutdown_ends_the_job_aloud)
{
	start_behind(self, WEIR_POLICY_WAIT, false);
	wait_until_queued(self->ex);
	EXPECT_EQ(1, weir_executor_shutdown_now(self->ex, NULL, NULL));
	pass(self->s, 0);
	EXPECT_EQ(-ECANCELED, job_stat(self->job).last_error);
	pass(self->s, SECOND);
	EXPECT_EQ(-EPIPE, job_stat(self->job).last_error);
	EXPECT_TRUE(job_stat(self->job).flags & WEIR_TERMINATED);
	EXPECT_EQ(2, self->errors);
	EXPECT_EQ(1, self->probe.cleanups);
}

static bool take_over(void *kept, const struct weir_task *task)
{
	*(struct weir_task *)kept = *task;
	return true;
}

TEST_F(handoff, a_run_that_is_taken_over_at_shutdown_does_nothing)
{
	struct weir_task kept;

	start_behind(self, WEIR_POLICY_WAIT, false);
	wait_until_queued(self->ex);
	ASSERT_EQ(1, weir_executor_shutdown_now(self->ex, take_over, &kept));
	weir_scheduler_close(self->s);
	self->s = NULL;
	EXPECT_EQ(-ECANCELED, kept.fn(kept.arg));
	kept.cleanup(kept.arg);
	EXPECT_EQ(0, self->probe.started);
}

static int run_here(void *arg, void (*run)(void *job), void *job)
{
	run(job);
	return 0;
}

TEST_F(handoff, a_wrapped_executor_may_run_a_job_in_place)
{
	use(self, &(struct weir_executor_opts){
			  .size = sizeof(struct weir_executor_opts),
			  .kind = WEIR_WRAPPED,
			  .execute = run_here });
	self->job = probe_add(self->s, &self->probe, TRIGGER(WEIR_AFTER(0)), 0);
	pass(self->s, 0);
	EXPECT_EQ(7, job_stat(self->job).last_result);
}

/* Returns the run's number and missed count as two digits. */
static int64_t report_run(void *arg, const void *payload, size_t len,
			  struct weir_reply *reply)
{
	struct weir_run run;

	if (len != 3 + sizeof(run) || memcmp(payload, "abc", 3))
		return -EBADMSG;
	memcpy(&run, (const char *)payload + 3, sizeof(run));
	return 10 * run.number + run.missed;
}

static const struct weir_handler handlers[] = { { "report", report_run, NULL },
						{} };

static void add_named(FIXTURE_DATA(handoff) * self)
{
	char name[] = "report", payload[] = "abc";
	struct weir_task task = { .name = name, .payload = payload, .len = 3 };

	CHECK_EQ(0, weir_schedule_add(self->s, &task,
				      TRIGGER(WEIR_FIXED_RATE(SECOND),
					      .delay_ns = SECOND),
				      WEIR_APPEND_RUN, &self->job));
	explicit_bzero(name, sizeof(name));
	explicit_bzero(payload, sizeof(payload));
}

static void expect_named_runs(FIXTURE_DATA(handoff) * self)
{
	add_named(self);
	pass(self->s, SECOND);
	CHECK_EQ(10, job_stat(self->job).last_result);
	pass(self->s, 4 * SECOND);
	CHECK_EQ(23, job_stat(self->job).last_result);
}

TEST_F(handoff, a_named_task_on_threads)
{
	use(self,
	    &(struct weir_executor_opts){ WEIR_SINGLE, .handlers = handlers });
	expect_named_runs(self);
}

#ifndef LOCAL_ONLY
static const struct weir_executor_opts shared = { WEIR_SINGLE,
						  .kind = WEIR_SHARED,
						  .handlers = handlers };

static int serve(void *ex)
{
	return weir_executor_serve(ex);
}

TEST_F(handoff, a_named_task_in_another_process_needs_no_dispatch)
{
	struct weir_task function = probe_task(&self->probe);
	pid_t worker;

	use(self, &shared);
	EXPECT_EQ(-EINVAL, weir_schedule_add(self->s, &function,
					     TRIGGER(WEIR_AFTER(0)), 0, NULL));
	worker = child_start(serve, self->ex);
	expect_named_runs(self);
	child_kill(worker);
}

TEST_F(handoff, closing_does_not_wait_for_a_worker_to_come)
{
	use(self, &shared);
	add_named(self);
	pass_busy(self->s, SECOND);
	wait_until_queued(self->ex);
	weir_scheduler_close(self->s);
	self->s = NULL;
	EXPECT_EQ(0, job_stat(self->job).runs);
}

TEST_F(handoff, a_kernel_task_works_on_its_buffer_each_time)
{
	struct weir_executor_opts kernel = { WEIR_SINGLE, .kind = WEIR_KERNEL };
	struct weir_buf buf;
	struct weir_task task = {
		.name = "fill", .payload = "x", .len = 1, .bufs = { &buf }
	};

	CHECK_EQ(0, weir_pool_create(self->w, NULL, NULL, &kernel.pool));
	CHECK_EQ(0, weir_pool_acquire(kernel.pool, &buf, 0));
	use(self, &kernel);
	CHECK_EQ(0, weir_schedule_add(self->s, &task,
				      TRIGGER(WEIR_FIXED_RATE(SECOND),
					      .delay_ns = SECOND),
				      0, &self->job));
	for (int i = 0; i < 2; i++) {
		*(char *)buf.data = 0;
		pass(self->s, SECOND);
		EXPECT_EQ('x', *(char *)buf.data);
	}
	EXPECT_EQ(0, weir_pool_release(kernel.pool, &buf));
	weir_pool_close(kernel.pool);
}
#endif

TEST_HARNESS_MAIN
