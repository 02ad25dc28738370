// SPDX-License-Identifier: MIT
/* A job's life, and the calls on its handle. */
#include <stdlib.h>

#include "scheduler.h"

/* No executor takes more. */
#define PAYLOAD_MAX (1UL << 30)
#define CACHE_LINE 64

static void job_unlink(struct weir_schedule *job)
{
	if (!weir_timeline_remove(job)) {
		list_del(&job->node);
		INIT_LIST_HEAD(&job->node);
	}
}

static void job_park(struct weir_schedule *job)
{
	list_add_tail(&job->node, &job->s->parked);
}

static void job_clean_up(struct weir_schedule *job)
{
	job->users++;
	job_park(job);
	mutex_unlock(&job->s->lock);
	job->cleanup(job->arg);
	mutex_lock(&job->s->lock);
	job_unlink(job);
	job->users--;
}

static void job_retire(struct weir_schedule *job)
{
	struct weir_scheduler *s = job->s;

	job->ended = true;
	weir_timing_free(&job->plan);
	if (job->cleanup)
		job_clean_up(job);
	s->jobs--;
	if (job->held) {
		/* Pairs with weir_schedule_put(), which may free it at once. */
		smp_store_release(&job->done, true);
	} else {
		free(job);
		refcount_dec(&s->refs);
	}
}

static bool is_at_rest(const struct weir_schedule *job)
{
	return !job->users && job->timer.expires == WEIR_FOREVER;
}

/*
 * Puts a job where it belongs after any change. If that is its end, this drops
 * the lock for the clean-up, and frees a job that has no handle.
 */
void weir_schedule_settle(struct weir_schedule *job)
{
	struct weir_scheduler *s = job->s;
	/* Nobody waits for less, and waking a thread would make the run late. */
	bool is_news = is_at_rest(job) || s->opts.flags & WEIR_MANUAL_CLOCK;

	lockdep_assert_held(&s->lock);

	job_unlink(job);
	if (job->timer.expires != WEIR_FOREVER &&
	    (!job->users || job->flags & WEIR_OVERLAP)) {
		weir_timeline_add(job);
		weir_scheduler_arm(s);
	} else if (job->users || (job->held && !job->ended)) {
		job_park(job);
	} else {
		job_retire(job);
	}
	if (is_news)
		pthread_cond_broadcast(&s->changed);
}

/* Takes over @plan, and leaves the old one there for the caller to free. */
void weir_schedule_replan(struct weir_schedule *job, struct weir_timing *plan,
			  ktime_t first)
{
	struct weir_timing old = job->plan;

	job_unlink(job);
	job->plan = *plan;
	job->timer.expires = first;
	job->generation++;
	*plan = old;
}

/* It may drop the lock, and free the job. */
void weir_schedule_end(struct weir_schedule *job)
{
	struct weir_timing plan = { .kind = WEIR_TRIGGER_PAUSED };

	job->ended = true;
	weir_schedule_replan(job, &plan, WEIR_FOREVER);
	weir_timing_free(&plan);
	if (job->running && job->s->opts.executor) {
		job->users++;
		job_park(job);
		weir_handoff_withdraw(job);
		job->users--;
	}
	weir_schedule_settle(job);
}

static int check_task(const struct weir_scheduler *s,
		      const struct weir_task *task, unsigned int flags)
{
	const char *fault = NULL;

	if (flags & ~(WEIR_OVERLAP | WEIR_APPEND_RUN))
		return weir_fail(-EINVAL, "unknown flags %#x", flags);
	if (!task || !task->fn == !task->name)
		fault = "a task needs either a function or a name";
	else if (task->reserved[0] || task->reserved[1] || task->reserved[2])
		fault = "the task's reserved fields must be zero";
	else if (task->fn && (task->len || flags & WEIR_APPEND_RUN))
		fault = "only a named task has a payload";
	else if ((task->reply || task->bufs[0] || task->bufs[1]) &&
		 (task->fn || flags & WEIR_OVERLAP))
		fault = "a reply or a buffer is for a named task whose runs do not overlap";
	else if (task->fn && (s->kind == WEIR_SHARED || s->kind == WEIR_KERNEL))
		fault = "only threads can run a function: this executor takes named tasks";
	else if (task->fn)
		return 0;
	else if (!s->opts.executor)
		fault = "a named task needs a scheduler that has an executor";
	else if (!*task->name || strlen(task->name) > WEIR_HANDLER_NAME_MAX)
		fault = "a task's name has from 1 to 31 bytes";
	else if (task->len > PAYLOAD_MAX || (task->len && !task->payload))
		fault = "the task's payload is null, or longer than 1 GiB";
	return fault ? weir_fail(-EINVAL, "%s", fault) : 0;
}

static void copy_named(struct weir_schedule *job, const struct weir_task *task)
{
	char *payload = (char *)(job->named + 1);
	char *name = payload + task->len + sizeof(struct weir_run);

	*job->named = *task;
	job->named->cleanup = NULL;
	job->named->payload = payload;
	job->named->name = memcpy(name, task->name, strlen(task->name) + 1);
	job->name = name;
	if (task->len)
		memcpy(payload, task->payload, task->len);
	if (job->flags & WEIR_APPEND_RUN)
		job->named->len += sizeof(struct weir_run);
}

static struct weir_schedule *job_alloc(struct weir_scheduler *s,
				       const struct weir_task *task,
				       unsigned int flags)
{
	size_t extra = sizeof(*task) + task->len + sizeof(struct weir_run) +
		       WEIR_HANDLER_NAME_MAX + 1;
	struct weir_schedule *job =
		malloc(sizeof(*job) + (task->fn ? 0 : extra));

	if (!job)
		return NULL;
	*job = (struct weir_schedule){
		.timer.expires = WEIR_FOREVER,
		.s = s,
		.flags = flags,
		.fn = task->fn,
		.arg = task->arg,
		.cleanup = task->cleanup,
	};
	INIT_LIST_HEAD(&job->node);
	INIT_LIST_HEAD(&job->handoffs);
	if (!task->fn)
		copy_named(job, task);
	return job;
}

static int job_admit(struct weir_schedule *job, struct weir_timing *plan,
		     ktime_t first, struct weir_schedule **out)
{
	struct weir_scheduler *s = job->s;

	if (s->closing)
		return weir_fail(-EPIPE, "the scheduler is being closed");
	if (s->jobs >= s->opts.max_jobs)
		return weir_fail(-ENOSPC,
				 "the scheduler has its max_jobs of %u already",
				 s->jobs);
	s->jobs++;
	refcount_inc(&s->refs);
	/* Before it can run, since it may look there for its handle. */
	if (out)
		*out = job;
	job->held = out;
	weir_schedule_replan(job, plan, first);
	weir_schedule_settle(job);
	return 0;
}

int weir_schedule_add(struct weir_scheduler *s, const struct weir_task *task,
		      const struct weir_trigger *trigger, unsigned int flags,
		      struct weir_schedule **out)
{
	int ret = weir_scheduler_check(s) ?: check_task(s, task, flags);
	struct weir_schedule *job;
	struct weir_timing plan;
	ktime_t first;

	if (ret)
		return ret;
	job = job_alloc(s, task, flags);
	if (!job)
		return weir_fail_errno(-ENOMEM);
	ret = weir_timing_make(trigger, job, &plan, &first);
	if (!ret) {
		mutex_lock(&s->lock);
		ret = job_admit(job, &plan, first, out);
		mutex_unlock(&s->lock);
		weir_timing_free(&plan);
	}
	if (ret)
		free(job);
	return ret;
}

static int job_check(const struct weir_schedule *job)
{
	return job ? weir_scheduler_check(job->s) :
		     weir_fail(-EINVAL, "the job is null");
}

static int fail_ended(int error)
{
	return weir_fail_later(
		error,
		"the job has ended: it was cancelled, or its scheduler or executor was shut down",
		0, 0);
}

int weir_schedule_set(struct weir_schedule *job,
		      const struct weir_trigger *trigger)
{
	struct weir_timing plan;
	struct weir_scheduler *s;
	ktime_t first;
	int ret = job_check(job) ?:
				   weir_timing_make(trigger, job, &plan, &first);

	if (ret)
		return ret;
	s = job->s;
	mutex_lock(&s->lock);
	if (job->ended || s->closing) {
		ret = fail_ended(-EPIPE);
	} else {
		weir_schedule_replan(job, &plan, first);
		weir_schedule_settle(job);
	}
	mutex_unlock(&s->lock);
	weir_timing_free(&plan);
	return ret;
}

int weir_schedule_cancel(struct weir_schedule *job)
{
	struct weir_scheduler *s;
	int ret;

	/* Among many jobs it is cold: wait for all of its cache lines at once. */
	for (size_t at = 0; job && at < sizeof(*job) + CACHE_LINE;
	     at += CACHE_LINE)
		prefetchw((char *)job + min(at, sizeof(*job) - 1));
	ret = job_check(job);
	if (ret)
		return ret;
	/* The clean-up may release the handle. */
	s = job->s;
	mutex_lock(&s->lock);
	if (job->ended)
		ret = fail_ended(-EALREADY);
	else
		weir_schedule_end(job);
	mutex_unlock(&s->lock);
	return ret;
}

int weir_schedule_wait(struct weir_schedule *job, int64_t timeout_ns)
{
	ktime_t deadline = weir_deadline(timeout_ns);
	int ret = job_check(job);

	if (ret)
		return ret;
	if (weir_schedule_self(NULL) == job)
		return weir_fail(-EDEADLK, "a job cannot wait for itself");
	mutex_lock(&job->s->lock);
	while (!is_at_rest(job) && !ret)
		ret = weir_cond_wait(&job->s->changed, &job->s->lock, deadline);
	if (!is_at_rest(job))
		ret = weir_fail(timeout_ns > 0 ? ret : -EAGAIN,
				"the job is running, or has more runs to come");
	else
		ret = 0;
	mutex_unlock(&job->s->lock);
	return ret;
}

/* Returns false if the job is done, and so the caller's to free. */
static bool job_release(struct weir_schedule *job)
{
	struct weir_scheduler *s = job->s;
	bool live;

	mutex_lock(&s->lock);
	live = !job->done;
	job->held = false;
	if (live && job->timer.expires == WEIR_FOREVER)
		weir_schedule_settle(job);
	mutex_unlock(&s->lock);
	return live;
}

void weir_schedule_put(struct weir_schedule *job)
{
	struct weir_scheduler *s;

	if (!job || job->s->epoch != weir_epoch())
		return;
	s = job->s;
	/* Pairs with job_retire(). */
	if (!smp_load_acquire(&job->done) && job_release(job))
		return;
	free(job);
	weir_scheduler_put(s);
}

void weir_schedule_describe(const struct weir_schedule *job,
			    struct weir_schedule_stat *stat)
{
	ktime_t now = weir_scheduler_now(job->s, WEIR_WALL);
	ktime_t next = job->timer.expires;

	if (next != WEIR_FOREVER && job->plan.clock == WEIR_STEADY)
		next = weir_time_after(now,
				       next - weir_scheduler_now(job->s,
								 WEIR_STEADY));
	*stat = (struct weir_schedule_stat){
		.size = sizeof(*stat),
		.flags = job->ended ? WEIR_TERMINATED : 0,
		.running = job->running,
		.last_error = job->last_error,
		.last_result = job->last_result,
		.now_ns = now,
		.next_ns = next,
		.last_end_ns = job->last_end,
		.runs = job->runs,
		.failures = job->failures,
		.missed = job->missed,
		.delayed = job->delayed,
	};
}

int weir_schedule_stat(struct weir_schedule *job,
		       struct weir_schedule_stat *stat)
{
	int ret = job_check(job) ?: weir_stat_check(stat);
	struct weir_schedule_stat known;

	if (ret)
		return ret;
	mutex_lock(&job->s->lock);
	weir_schedule_describe(job, &known);
	mutex_unlock(&job->s->lock);
	weir_stat_out(stat, &known);
	return 0;
}
