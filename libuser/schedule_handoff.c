// SPDX-License-Identifier: MIT
/*
 * Runs on an executor. The scheduler's one thread submits them, never waiting,
 * and hears from their futures how they ended.
 */
#include <stdlib.h>
#include <sys/epoll.h>

#include "scheduler.h"

/*
 * The futures of tasks that leave the process end only when somebody reads their
 * port, and the program need not have a loop that does.
 */
struct watch {
	struct list_head node;
	struct weir_loop *loop; /* the futures keep it alive */
	u32 futures;
};

struct weir_handoff {
	struct weir_firing run;
	struct weir_listener listener;
	struct list_head
		node; /* among the job's, then those that have returned */
	struct watch *watch;
	bool delayed;
	bool declined;
};

static __thread bool submitting;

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
	mutex_lock(&job->s->lock);
	ended = job->ended;
	weir_firing_collapse(&handoff->run);
	mutex_unlock(&job->s->lock);
	return ended ? -ECANCELED : weir_firing_call(&handoff->run);
}

/* Without the lock. */
static int submit(struct weir_handoff *handoff, struct weir_future **out)
{
	struct weir_schedule *job = handoff->run.job;
	struct weir_task task = { .fn = call_job, .arg = handoff };
	const struct weir_run *told = &handoff->run.told;
	int ret;

	if (!job->fn)
		task = *job->named;
	if (job->flags & WEIR_APPEND_RUN)
		memcpy((char *)task.payload + task.len - sizeof(*told), told,
		       sizeof(*told));
	handoff->declined = false;
	submitting = true;
	ret = weir_executor_submit(job->s->opts.executor, &task, 0, out);
	submitting = false;
	if (ret < 0)
		return ret == -ENOBUFS ? -EAGAIN : ret;
	if (handoff->declined) {
		weir_future_put(*out);
		return -EAGAIN;
	}
	/* An on_full handler that makes no future has dropped the task. */
	return *out ? 0 : -ENOBUFS;
}

/* Returns NULL if it cannot be done now. */
static struct watch *watch_get(struct weir_scheduler *s, struct weir_loop *loop)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = -1 };
	struct watch *watch, *after;

	list_for_each_entry_safe(watch, after, &s->watches, node) {
		if (watch->loop == loop) {
			watch->futures++;
			return watch;
		}
	}
	watch = malloc(sizeof(*watch));
	if (!watch ||
	    epoll_ctl(s->epoll_fd, EPOLL_CTL_ADD, loop->port_fd, &event)) {
		free(watch);
		return NULL;
	}
	*watch = (struct watch){ .loop = loop, .futures = 1 };
	list_add_tail(&watch->node, &s->watches);
	return watch;
}

static void watch_put(struct weir_scheduler *s, struct watch *watch)
{
	if (!watch || --watch->futures)
		return;
	epoll_ctl(s->epoll_fd, EPOLL_CTL_DEL, watch->loop->port_fd, NULL);
	list_del(&watch->node);
	free(watch);
}

static void on_return(struct weir_listener *listener,
		      struct list_head *due __maybe_unused)
{
	struct weir_handoff *handoff =
		container_of(listener, struct weir_handoff, listener);
	struct weir_scheduler *s = handoff->run.job->s;

	mutex_lock(&s->lock);
	list_move_tail(&handoff->node, &s->returned);
	weir_scheduler_kick(s);
	mutex_unlock(&s->lock);
}

/* Without the lock. The listener takes over the reference. */
static void listen_to(struct weir_handoff *handoff, struct weir_future *f)
{
	struct weir_schedule *job = handoff->run.job;
	struct list_head due;

	if (!job->fn)
		handoff->watch = watch_get(job->s, f->loop);
	/* Short of memory, holding the others up is better than losing the job. */
	if (!job->fn && !handoff->watch)
		weir_future_wait(f, WEIR_FOREVER);

	INIT_LIST_HEAD(&due);
	handoff->listener.notify = on_return;
	mutex_lock(&f->loop->lock);
	weir_future_listen(f, &handoff->listener, &due);
	mutex_lock(&job->s->lock);
	list_add_tail(&handoff->node, &job->handoffs);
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
		if (!ret)
			listen_to(handoff, f);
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
		free(handoff);
	}
}

void weir_handoff_start(const struct weir_firing *run)
{
	struct weir_handoff *handoff = malloc(sizeof(*handoff));

	if (!handoff) {
		weir_firing_finish(run, -ENOMEM);
		return;
	}
	*handoff = (struct weir_handoff){ .run = *run };
	run->job->s->waiting = handoff;
}

/* Without the lock. Only the scheduler's thread touches the watches. */
void weir_handoff_reap(struct weir_scheduler *s)
{
	struct watch *watch, *after;

	list_for_each_entry_safe(watch, after, &s->watches, node) {
		mutex_lock(&watch->loop->lock);
		weir_loop_turn(watch->loop, WEIR_DEADLINE_NOW);
		weir_loop_unlock(watch->loop);
	}
}

/* Finishes the runs that have returned. It drops the lock meanwhile. */
void weir_handoff_collect(struct weir_scheduler *s)
{
	while (!list_empty(&s->returned)) {
		struct weir_handoff *handoff =
			list_first_entry(&s->returned, struct weir_handoff,
					 node);
		struct weir_future *f = handoff->listener.future;

		list_del(&handoff->node);
		weir_firing_finish(&handoff->run, f->result);
		mutex_unlock(&s->lock);
		watch_put(s, handoff->watch);
		weir_future_put(f);
		free(handoff);
		mutex_lock(&s->lock);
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
