// SPDX-License-Identifier: MIT
/*
 * Runs on an executor. One thread submits them, never waiting,
 * and hears from their futures how they ended.
 */
#include <stdlib.h>

#include "scheduler.h"

/*
 * The program can take a task over from the executor, at shutdown or in on_full,
 * and call it after its future has ended. So the task has a reference until its
 * clean-up, and whichever of the call and the end comes first claims the run.
 */
struct weir_handoff {
	refcount_t refs;
	struct weir_firing run;
	struct weir_future_listener listener;
	struct list_head
		node; /* among the job's, then those that have returned */
	struct list_head unattended; /* until the attendant waits for it */
	int64_t result;
	u32 awaited; /* of the end of the future, and that of the call */
	bool claimed;
	bool called;
	bool delayed;
	bool declined;
};

static __thread bool submitting;

static void handoff_put(struct weir_handoff *handoff)
{
	if (refcount_dec_and_test(&handoff->refs))
		free(handoff);
}

static bool claim(struct weir_handoff *handoff)
{
	return !__atomic_exchange_n(&handoff->claimed, true, __ATOMIC_ACQ_REL);
}

static void arrive(struct weir_handoff *handoff, u32 count)
{
	struct weir_scheduler *s = handoff->run.job->s;

	mutex_lock(&s->lock);
	handoff->awaited -= count;
	if (!handoff->awaited) {
		list_move_tail(&handoff->node, &s->returned);
		weir_scheduler_kick(s);
	}
	mutex_unlock(&s->lock);
}

/* The executor has done with it, and says that it ended with @result. */
static void take_back(struct weir_handoff *handoff, int64_t result)
{
	bool uncalled = claim(handoff);

	if (uncalled)
		handoff->result = result;
	arrive(handoff, 1 + uncalled);
}

static void clean_up_call(void *arg)
{
	struct weir_handoff *handoff = arg;

	if (handoff->called)
		arrive(handoff, 1);
	handoff_put(handoff);
}

static int64_t call_job(void *arg)
{
	struct weir_handoff *handoff = arg;
	struct weir_schedule *job = handoff->run.job;
	bool ended;

	/* Caller-runs would stop the one thread that keeps the time. */
	if (submitting && job->s->kind != WEIR_WRAPPED) {
		handoff->declined = true;
		return 0;
	}
	if (!claim(handoff))
		return -ECANCELED;
	handoff->called = true;
	mutex_lock(&job->s->lock);
	ended = job->ended;
	weir_firing_collapse(&handoff->run);
	mutex_unlock(&job->s->lock);
	handoff->result = ended ? -ECANCELED : weir_firing_call(&handoff->run);
	return handoff->result;
}

/* Without the lock. */
static int submit(struct weir_handoff *handoff, struct weir_future **out)
{
	struct weir_schedule *job = handoff->run.job;
	struct weir_task task = { .fn = call_job,
				  .arg = handoff,
				  .cleanup = clean_up_call };
	const struct weir_run *told = &handoff->run.told;
	int ret;

	if (job->fn)
		refcount_inc(&handoff->refs);
	else
		task = *job->named;
	if (task.payload && job->flags & WEIR_APPEND_RUN)
		memcpy((char *)task.payload + task.len - sizeof(*told), told,
		       sizeof(*told));
	handoff->declined = false;
	submitting = true;
	ret = weir_executor_submit(job->s->opts.executor, &task, 0, out);
	submitting = false;
	if (ret < 0 && job->fn)
		refcount_dec(&handoff->refs);
	if (ret < 0)
		return ret == -ENOBUFS ? -EAGAIN : ret;
	if (handoff->declined) {
		weir_future_put(*out);
		return -EAGAIN;
	}
	return 0;
}

static void on_return(struct weir_future_listener *listener,
		      struct list_head *due __maybe_unused)
{
	take_back(container_of(listener, struct weir_handoff, listener),
		  listener->future->result);
}

/* Without the lock. The listener takes over the reference. */
static void listen_to(struct weir_handoff *handoff, struct weir_future *f)
{
	struct weir_schedule *job = handoff->run.job;
	struct list_head due;

	INIT_LIST_HEAD(&due);
	handoff->listener.notify = on_return;
	mutex_lock(&f->loop->lock);
	weir_future_listen(f, &handoff->listener, &due);
	mutex_lock(&job->s->lock);
	list_add_tail(&handoff->node, &job->handoffs);
	if (!job->fn) {
		list_add_tail(&handoff->unattended, &job->s->unattended);
		pthread_cond_signal(&job->s->attend);
	}
	mutex_unlock(&job->s->lock);
	weir_future_notify(f->loop, &due);
	mutex_unlock(&f->loop->lock);
	weir_future_put(f);
}

/* Offers the executor the run that is waiting. It drops the lock meanwhile. */
void weir_handoff_retry(struct weir_scheduler *s)
{
	struct weir_handoff *handoff = s->waiting;
	struct weir_schedule *job = handoff->run.job;
	struct weir_future *f = NULL;
	int ret = -ECANCELED;

	if (!job->ended) {
		weir_firing_collapse(&handoff->run);
		mutex_unlock(&s->lock);
		ret = submit(handoff, &f);
		if (!ret && f)
			listen_to(handoff, f);
		else if (!ret) /* on_full made no future */
			take_back(handoff, -ENOBUFS);
		mutex_lock(&s->lock);
	}
	if (ret == -EAGAIN) {
		job->delayed += !handoff->delayed;
		handoff->delayed = true;
		return;
	}
	s->waiting = NULL;
	/* It may have been cancelled meanwhile, or have no executor any more. */
	if (job->ended || ret == -EPIPE || ret == -EIDRM)
		weir_schedule_end(job);
	if (ret) {
		weir_firing_finish(&handoff->run, ret);
		handoff_put(handoff);
	}
}

void weir_handoff_start(const struct weir_firing *run)
{
	struct weir_handoff *handoff = malloc(sizeof(*handoff));

	if (!handoff) {
		weir_firing_finish(run, -ENOMEM);
		return;
	}
	*handoff = (struct weir_handoff){
		.run = *run,
		.result = -EOWNERDEAD, /* if its thread exits in it */
		.awaited = 2,
	};
	refcount_set(&handoff->refs, 1);
	INIT_LIST_HEAD(&handoff->node);
	INIT_LIST_HEAD(&handoff->unattended);
	run->job->s->waiting = handoff;
}

/*
 * The future of a task that leaves the process ends only while some thread waits,
 * and the program need not have one that does. Waiting for any future serves all
 * of its context.
 */
void *weir_handoff_attend(void *scheduler)
{
	struct weir_scheduler *s = scheduler;

	mutex_lock(&s->lock);
	while (!weir_scheduler_is_finished(s)) {
		struct weir_handoff *handoff;
		struct weir_future *f;

		if (list_empty(&s->unattended)) {
			weir_cond_wait(&s->attend, &s->lock,
				       WEIR_DEADLINE_NEVER);
			continue;
		}
		handoff = list_first_entry(&s->unattended, struct weir_handoff,
					   unattended);
		list_del(&handoff->unattended);
		INIT_LIST_HEAD(&handoff->unattended);
		f = handoff->listener.future;
		refcount_inc(&f->refs);
		mutex_unlock(&s->lock);
		while (weir_future_wait(f, WEIR_FOREVER))
			;
		weir_future_put(f);
		mutex_lock(&s->lock);
	}
	mutex_unlock(&s->lock);
	return NULL;
}

/* Finishes the runs that have returned. It drops the lock meanwhile. */
void weir_handoff_collect(struct weir_scheduler *s)
{
	while (!list_empty(&s->returned)) {
		struct weir_handoff *handoff =
			list_first_entry(&s->returned, struct weir_handoff,
					 node);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misreads list_del() */
		struct weir_future *f = handoff->listener.future;

		list_del(&handoff->node);
		list_del(&handoff->unattended);
		weir_firing_finish(&handoff->run, handoff->result);
		weir_future_put(f);
		handoff_put(handoff);
	}
}

/* Cancels the runs that have not started. It drops the lock meanwhile. */
void weir_handoff_withdraw(struct weir_schedule *job)
{
	struct weir_scheduler *s = job->s;
	struct list_head untried;

	if (s->waiting)
		weir_scheduler_kick(s);
	weir_list_take(&untried, &job->handoffs);
	while (!list_empty(&untried)) {
		struct weir_handoff *handoff =
			list_first_entry(&untried, struct weir_handoff, node);
		struct weir_future *f = handoff->listener.future;

		list_move_tail(&handoff->node, &job->handoffs);
		refcount_inc(&f->refs);
		mutex_unlock(&s->lock);
		weir_future_cancel(f);
		weir_future_put(f);
		mutex_lock(&s->lock);
	}
}
