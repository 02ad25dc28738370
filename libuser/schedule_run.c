// SPDX-License-Identifier: MIT
/* One run of a job, whichever thread or process does the work. */
#include <stdio.h>

#include "scheduler.h"

static __thread const struct weir_firing *this_run;

static u64 pass_due_times(struct weir_schedule *job)
{
	return weir_timing_pass(job,
				weir_scheduler_now(job->s, job->plan.clock));
}

/* For a job that is due. */
void weir_firing_begin(struct weir_firing *run, struct weir_schedule *job)
{
	/* There are none if the wall clock has just been set back. */
	u64 times = pass_due_times(job) ?:
			    weir_timing_pass(job, job->timer.expires);

	*run = (struct weir_firing){
		.job = job,
		.generation = job->generation,
		.told = { job->runs + job->running + 1, times - 1 },
	};
	job->missed += run->told.missed;
	job->running++;
	job->users++;
	job->s->runs++;
	weir_schedule_settle(job);
}

/* A run that had to wait for the executor stands for those due since, too. */
void weir_firing_collapse(struct weir_firing *run)
{
	struct weir_schedule *job = run->job;
	u64 missed;

	if (job->generation != run->generation || job->flags & WEIR_OVERLAP)
		return;
	missed = pass_due_times(job);
	run->told.missed += missed;
	job->missed += missed;
}

/* Without the lock. */
int64_t weir_firing_call(const struct weir_firing *run)
{
	const struct weir_firing *outer = this_run;
	int64_t result;

	this_run = run;
	result = run->job->fn(run->job->arg);
	this_run = outer;
	return result;
}

struct weir_schedule *weir_schedule_self(struct weir_run *run)
{
	if (!this_run)
		return NULL;
	if (run)
		*run = this_run->told;
	return this_run->job;
}

static void report(struct weir_schedule *job, int error)
{
	struct weir_scheduler *s = job->s;
	const char *name = job->name;
	const char *reason = strerrordesc_np(-error) ?: "Unknown error";

	job->failures++;
	job->last_error = error;
	mutex_unlock(&s->lock);
	if (s->opts.on_error) {
		s->opts.on_error(s->opts.arg, job, error);
	} else {
		/* This makes the name safe for a terminal. */
		if (name)
			weir_record("the scheduled job '%s'", name);
		else
			weir_record("the scheduled function at %p", job->fn);
		fprintf(stderr, "weir: %s failed: %s\n", weir_last_error(),
			reason);
	}
	mutex_lock(&s->lock);
}

static void record(const struct weir_firing *run, int64_t result)
{
	struct weir_schedule *job = run->job;
	int error;

	job->runs++;
	job->last_result = result;
	job->last_end = weir_scheduler_now(job->s, WEIR_WALL);
	if (result < 0)
		report(job, max(result, INT32_MIN + 1));
	if (job->generation != run->generation)
		return;
	error = weir_timing_after_run(job);
	if (error)
		report(job, error);
}

/* It may drop the lock, and free the job. */
void weir_firing_finish(const struct weir_firing *run, int64_t result)
{
	struct weir_schedule *job = run->job;
	struct weir_scheduler *s = job->s;

	job->running--;
	/* A run that was withdrawn did not happen. */
	if (result != -ECANCELED || !job->ended)
		record(run, result);
	job->users--;
	weir_schedule_settle(job);
	/* With the lock held since the broadcast there, which covers this too. */
	s->runs--;
}
