// SPDX-License-Identifier: MIT
/* Pulling a chain and waiting for it: in the caller's thread, or as a future. */
#include <stdlib.h>

#include "stream.h"

/* Items between two looks at the clock, the port and the loop's other work. */
#define BUDGET 4096

struct run {
	struct weir_future future;
	struct weir_future_listener listener;
	struct weir_outlet end;
	struct weir_future *timer; /* or NULL */
	ktime_t timer_due;

	/* Under the loop's lock. */
	struct weir_future *wake; /* what it waits for, or NULL */
	bool pulling;
};

static void finish(struct weir_outlet *end, int64_t result)
{
	if (!end->finished)
		end->result = result;
	end->finished = true;
}

/* For an error of the end's own, which no operation explains. */
static void give_up(struct weir_outlet *end, int error)
{
	if (!end->finished)
		end->pull.op = 0;
	finish(end, error);
}

static void reach_end(struct weir_outlet *end)
{
	int ret = end->terminate ? weir_queue_terminate(end->terminate) : 0;

	end->pull.op = WEIR_OP_TERMINATE;
	finish(end, ret ?: end->result);
}

/* Deals with items until the result is known, or there is none to be had now. */
static void drain(struct weir_outlet *end)
{
	struct weir_pull *pull = &end->pull;
	struct weir_item item;
	int ret;

	while ((ret = weir_stream_pull(end->s, pull, &item)) ==
	       WEIR_PULL_ITEM) {
		ret = end->deal(end, &item);
		if (ret)
			break;
		weir_item_end(&item, WEIR_FATE_DONE);
		end->result++;
		if (READ_ONCE(end->cancelled))
			pull->budget = 0;
		if (weir_pull_spent(pull))
			return;
		if (unlikely(pull->count))
			weir_pull_forget(pull);
	}
	if (ret < 0)
		weir_item_end(&item, WEIR_FATE_FAILED);
	if (weir_pull_gave(ret))
		finish(end, ret);
	else if (weir_pull_ended(ret))
		reach_end(end);
	else if (pull->error)
		give_up(end, pull->error);
}

/* Returns true once all is done, or else the pull says what to wait for. */
static bool advance(struct weir_outlet *end)
{
	weir_pull_forget(&end->pull);
	end->pull.budget = BUDGET;
	if (end->deal && !end->finished) {
		drain(end);
		if (!end->finished)
			return false;
		weir_pull_forget(&end->pull);
		end->pull.budget = BUDGET;
	}
	return end->leave_open || weir_stream_drop(&end->s, &end->pull);
}

static void pull_free(struct weir_pull *pull)
{
	weir_pull_forget(pull);
	free(pull->futures);
	free(pull->sentence);
}

/* Returns 0 if a future has ended, -ETIMEDOUT, or another error. */
static int wait_for(struct weir_pull *pull, ktime_t deadline)
{
	int64_t timeout_ns = max(weir_time_left(deadline), 0);
	struct timespec span = ktime_to_timespec(timeout_ns);
	struct weir_future *any;
	int ret = 0;

	if (!pull->count)
		return timeout_ns && nanosleep(&span, NULL) ? -EINTR :
							      -ETIMEDOUT;
	if (pull->count == 1) {
		ret = weir_future_wait(pull->futures[0], timeout_ns);
	} else {
		ret = weir_future_any(pull->futures[0]->loop->w, pull->futures,
				      pull->count, &any);
		if (ret)
			return ret;
		ret = weir_future_wait(any, timeout_ns);
		if (ret)
			weir_future_cancel(any);
		weir_future_put(any);
	}
	return ret == -EAGAIN ? -ETIMEDOUT : ret;
}

static void explain(const struct weir_outlet *end)
{
	if (end->pull.sentence)
		weir_record("%s", end->pull.sentence);
	else if (end->pull.op)
		weir_fail_op(end->pull.op, end->result);
	else
		weir_fail_errno(end->result);
}

int64_t weir_outlet_run(struct weir_outlet end, int64_t timeout_ns)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	struct weir_pull *pull = &end.pull;
	int ret = weir_stream_check(end.s);
	bool done, late = false;

	if (ret)
		return ret;
	while (!(done = advance(&end)) && !late) {
		ktime_t deadline = weir_wait_deadline(&wait);

		ret = wait_for(pull, pull->budget <= 0 ?
					     WEIR_DEADLINE_NOW :
					     min(pull->deadline, deadline));
		if (ret && ret != -ETIMEDOUT &&
		    (ret != -EINTR || end.leave_open))
			give_up(&end, ret);
		/* Even then it pulls once more, for what has just come. */
		late = weir_deadline_passed(deadline);
	}
	if (!done)
		end.result =
			weir_fail_later(timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN,
					"the stream has no item yet", 0, 0);
	else if (end.result < 0)
		explain(&end);
	pull_free(pull);
	return end.result;
}

static void timer_stop(struct run *run)
{
	if (run->timer)
		weir_future_cancel(run->timer);
	weir_future_put(run->timer);
	run->timer = NULL;
}

/* Makes a future that ends when there is a reason to pull again. */
static int wake_create(struct run *run, struct weir_future **out)
{
	struct weir_pull *pull = &run->end.pull;
	struct weir *w = run->future.loop->w;
	int ret = 0;

	/* A timer that is too early only costs a pull, so it is kept. */
	if (run->timer && (weir_future_has_ended(run->timer) ||
			   pull->deadline < run->timer_due))
		timer_stop(run);
	if (pull->deadline != WEIR_DEADLINE_NEVER) {
		if (!run->timer) {
			run->timer_due = pull->deadline;
			ret = weir_future_delay(w,
						weir_time_left(pull->deadline),
						&run->timer);
		}
		if (!ret)
			weir_pull_await(pull, run->timer);
	}
	return ret		   ?:
		       pull->error ?:
		       weir_future_any(w, pull->futures, pull->count, out);
}

static void run_notify(struct weir_future_listener *listener,
		       struct list_head *due __maybe_unused)
{
	struct run *run = container_of(listener, struct run, listener);
	struct weir_loop *loop = run->future.loop;

	run->wake = NULL;
	weir_future_put(listener->future);
	weir_loop_defer(loop, listener, &loop->steps);
}

/* Has run_step() called once @wake has ended, or with none, soon. */
static void run_after(struct run *run, struct weir_future *wake)
{
	struct weir_loop *loop = run->future.loop;
	struct list_head due;

	INIT_LIST_HEAD(&due);
	run->wake = wake;
	if (wake)
		weir_future_listen(wake, &run->listener, &due);
	else
		weir_loop_defer(loop, &run->listener, &loop->steps);
	weir_future_notify(loop, &due);
}

static int run_cancel(struct weir_future *f)
{
	struct run *run = container_of(f, struct run, future);
	bool at_once = run->end.leave_open && !run->pulling;

	if (!run->end.cancelled && run->wake)
		run->wake->cancel(run->wake);
	WRITE_ONCE(run->end.cancelled, true);
	if (!at_once)
		return -EALREADY;
	weir_future_end(f, -ECANCELED);
	return 0;
}

static void run_step(struct weir_future_listener *listener)
{
	struct run *run = container_of(listener, struct run, listener);
	struct weir_loop *loop = run->future.loop;
	struct weir_future *wake = NULL;
	struct weir_outlet *end = &run->end;
	bool cancelled, over;

	mutex_lock(&loop->lock);
	run->pulling = true;
	cancelled = run->end.cancelled;
	mutex_unlock(&loop->lock);

	if (cancelled && end->deal)
		give_up(end, -ECANCELED);
	over = advance(end);
	if (over) {
		timer_stop(run);
		pull_free(&end->pull);
	} else if (end->pull.budget > 0) {
		int ret = wake_create(run, &wake);

		if (ret)
			give_up(end, ret);
	}

	mutex_lock(&loop->lock);
	run->pulling = false;
	if (!over) {
		run_after(run, wake);
		/* A cancel that came meanwhile found nothing to interrupt. */
		if (run->end.cancelled != cancelled && run->wake)
			run->wake->cancel(run->wake);
	} else if (!run->future.ended) {
		run->future.op = end->pull.op;
		weir_future_end(&run->future, end->result);
	}
	mutex_unlock(&loop->lock);
	weir_future_put(wake);
	if (over)
		weir_future_put(&run->future);
}

static int run_create(struct weir *w, const struct weir_outlet *end,
		      struct weir_future **out)
{
	struct weir_loop *loop;
	struct run *run;
	int ret;

	if (!w || !out)
		return weir_fail(-EINVAL,
				 "the context or the result pointer is null");
	ret = weir_loop_get(w, &loop);
	if (ret)
		return ret;
	run = weir_future_create(loop, sizeof(*run), run_cancel);
	if (!run)
		return -ENOMEM;
	memset(&run->future + 1, 0, sizeof(*run) - sizeof(run->future));
	run->listener.notify = run_notify;
	run->listener.run = run_step;
	run->end = *end;
	run->end.pull.loop = loop;
	/* The steps', which may outlast a cancel. */
	refcount_inc(&run->future.refs);
	*out = &run->future;

	mutex_lock(&loop->lock);
	run_after(run, NULL);
	weir_loop_unlock(loop);
	return 0;
}

int weir_outlet_start(struct weir *w, struct weir_outlet end,
		      struct weir_future **out)
{
	int ret = weir_stream_check(end.s) ?: run_create(w, &end, out);

	if (ret && !end.leave_open)
		weir_stream_failed(end.s, ret);
	return ret;
}
