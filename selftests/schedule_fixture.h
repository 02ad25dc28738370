/* SPDX-License-Identifier: GPL-2.0-only */
/* For the scheduler's tests: a job that keeps a record, and can be held up. */
#ifndef WEIR_SELFTESTS_SCHEDULE_FIXTURE_H
#define WEIR_SELFTESTS_SCHEDULE_FIXTURE_H

#include <errno.h>
#include <kselftest_harness.h>
#include <weir_schedule.h>

#include "util.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

#define TRIGGER(...) (&(struct weir_trigger){ __VA_ARGS__ })

struct probe {
	atomic_int started;
	atomic_int ended;
	atomic_int cleanups;
	atomic_bool hold; /* runs wait while it is set */
	atomic_long missed; /* of the latest run */
	uint64_t fail_on; /* the number of a run that gives -EIO */
	uint64_t cancel_on;
};

static inline int64_t probe_run(void *arg)
{
	struct weir_schedule *job;
	struct probe *probe = arg;
	struct weir_run run;

	job = weir_schedule_self(&run);
	CHECK(job && !probe->cleanups);
	probe->missed = run.missed;
	probe->started++;
	WAIT_UNTIL(!probe->hold);
	if (run.number == probe->cancel_on) {
		CHECK_EQ(0, weir_schedule_cancel(job));
		CHECK_EQ(-EDEADLK, weir_schedule_wait(job, WEIR_FOREVER));
	}
	probe->ended++;
	return run.number == probe->fail_on ? -EIO : 7;
}

static inline void probe_clean_up(void *arg)
{
	struct probe *probe = arg;

	CHECK_EQ(probe->started, probe->ended);
	CHECK_EQ(0, probe->cleanups++);
}

static inline struct weir_task probe_task(struct probe *probe)
{
	return (struct weir_task){ .fn = probe_run,
				   .arg = probe,
				   .cleanup = probe_clean_up };
}

static inline struct weir_schedule *probe_add(
	struct weir_scheduler *s, struct probe *probe,
	const struct weir_trigger *trigger, unsigned int flags)
{
	struct weir_task task = probe_task(probe);
	struct weir_schedule *job;

	CHECK_EQ(0, weir_schedule_add(s, &task, trigger, flags, &job));
	return job;
}

static inline struct weir_schedule_stat job_stat(struct weir_schedule *job)
{
	struct weir_schedule_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_schedule_stat(job, &stat));
	return stat;
}

/* Lets time pass on a manual clock, and waits for what that makes due. */
static inline void pass(struct weir_scheduler *s, int64_t span)
{
	CHECK_EQ(0, weir_scheduler_advance(s, span, 0, PATIENCE));
}

/* The same, while a run cannot end. */
static inline void pass_busy(struct weir_scheduler *s, int64_t span)
{
	CHECK_EQ(-EAGAIN, weir_scheduler_advance(s, span, 0, 0));
}

static inline void count_error(void *errors, struct weir_schedule *job,
			       int error)
{
	CHECK_EQ(error, job_stat(job).last_error);
	++*(atomic_int *)errors;
}

#endif /* WEIR_SELFTESTS_SCHEDULE_FIXTURE_H */
