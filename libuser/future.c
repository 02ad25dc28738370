// SPDX-License-Identifier: MIT
/* A future's life: ending, waiting, cancelling, and callbacks. */
#include <stdlib.h>

#include "future.h"
#include "linger.h"

struct callback {
	struct weir_future_listener listener;
	void (*fn)(struct weir_future *f, void *arg);
	void *arg;
};

/*
 * Returns a structure of @size bytes that begins with a future, and is freed with
 * it. The rest is not set. Without memory it records that, and returns NULL.
 */
__flatten void *weir_future_create(struct weir_loop *loop, size_t size,
				   int (*cancel)(struct weir_future *f))
{
	struct weir_future *f = weir_depot_take(&loop->depot, loop->w, size);

	if (unlikely(!f)) {
		weir_record_errno(-ENOMEM);
		return NULL;
	}
	*f = (struct weir_future){ .lines = weir_depot_lines(size),
				   .loop = loop,
				   .cancel = cancel };
	refcount_set(&f->refs, 2); /* the caller's, and until it ends */
	INIT_LIST_HEAD(&f->listeners);
	return f;
}

/* For one that will never end, and that nobody else has seen. */
void weir_future_discard(struct weir_future *f)
{
	refcount_set(&f->refs, 1);
	weir_future_put(f);
}

/* Under the lock too: whoever holds that has a reference to the context. */
void weir_future_put(struct weir_future *f)
{
	struct weir_loop *loop;

	/* Pairs with the others' decrements. The last reference needs none. */
	if (!f || (smp_load_acquire(&f->refs.count) != 1 &&
		   !refcount_dec_and_test(&f->refs)))
		return;
	loop = f->loop;
	/* A forked child leaves its parent's loop as it found it. */
	if (likely(loop->epoch == weir_epoch()))
		weir_depot_give(&loop->depot, loop->w, f, f->lines);
	else
		free(f);
}

int weir_future_check(const struct weir_future *f)
{
	if (!f)
		return weir_fail(-EINVAL, "the future is null");
	if (f->loop->epoch != weir_epoch())
		return weir_fail(
			-ESTALE,
			"the future belongs to the process that this one was forked from");
	return 0;
}

/* Returns whether @f has ended. If not, its end will take the lock. */
static bool observe(struct weir_future *f)
{
	/* Pairs with weir_future_end_unlocked(). */
	smp_store_mb(f->observed, true);
	return weir_future_has_ended(f);
}

void weir_future_listen(struct weir_future *f,
			struct weir_future_listener *listener,
			struct list_head *due)
{
	lockdep_assert_held(&f->loop->lock);

	refcount_inc(&f->refs);
	listener->future = f;
	list_add_tail(&listener->node, observe(f) ? due : &f->listeners);
}

static void announce(struct weir_future *f, struct list_head *due)
{
	f->loop->ended++;
	while (!list_empty(&f->listeners))
		list_move_tail(f->listeners.next, due);
}

/* Drops the future's own reference. */
void weir_future_settle(struct weir_future *f, int64_t result,
			struct list_head *due)
{
	lockdep_assert_held(&f->loop->lock);

	f->result = result;
	f->awaited = NULL;
	/* Pairs with weir_future_has_ended(). */
	smp_store_release(&f->ended, true);
	announce(f, due);
	weir_future_put(f);
}

/* A loop, so that a chain of any length ends without growing the stack. */
void weir_future_notify(struct weir_loop *loop, struct list_head *due)
{
	while (!list_empty(due)) {
		struct weir_future_listener *listener =
			list_first_entry(due, struct weir_future_listener,
					 node);

		list_del(&listener->node);
		listener->notify(listener, due);
	}
	weir_loop_changed(loop);
}

__flatten void weir_future_end(struct weir_future *f, int64_t result)
{
	struct weir_loop *loop = f->loop;
	struct list_head due;

	INIT_LIST_HEAD(&due);
	weir_future_settle(f, result, &due);
	weir_future_notify(loop, &due);
}

/* Drops the lock for @cleanup, if there is one. Nobody else may end @f. */
void weir_future_end_after(struct weir_future *f, void (*cleanup)(void *arg),
			   void *arg, int64_t result)
{
	if (cleanup) {
		mutex_unlock(&f->loop->lock);
		cleanup(arg);
		mutex_lock(&f->loop->lock);
	}
	weir_future_end(f, result);
}

/* For a thread that ends futures at a high rate. Most need no lock. */
void weir_future_end_unlocked(struct weir_future *f, int64_t result)
{
	struct list_head due;

	f->result = result;
	/* Pairs with observe(): it sees the end, or this sees it. */
	smp_store_mb(f->ended, true);
	/* The same. */
	if (smp_load_acquire(&f->observed)) {
		INIT_LIST_HEAD(&due);
		mutex_lock(&f->loop->lock);
		announce(f, &due);
		weir_future_notify(f->loop, &due);
		weir_loop_unlock(f->loop);
	}
	weir_future_put(f);
}

/* What a thread knows as it lingers for a future. */
struct vigil {
	struct weir_future *future;
	u64 deferred;
	bool has_sources;
};

static int glance(void *arg)
{
	struct vigil *vigil = arg;
	struct weir_loop *loop = vigil->future->loop;

	if (vigil->has_sources) {
		mutex_lock(&loop->lock);
		weir_loop_look(loop, false);
		vigil->has_sources = !list_empty(&loop->sources);
		mutex_unlock(&loop->lock);
	}
	return weir_future_has_ended(vigil->future) ||
			       READ_ONCE(loop->deferred) != vigil->deferred ?
		       0 :
		       -EAGAIN;
}

/* Returns whether @f has ended. */
static bool linger(struct weir_future *f, struct weir_wait *wait)
{
	struct weir_loop *loop = f->loop;
	struct vigil vigil = { f, READ_ONCE(loop->deferred),
			       READ_ONCE(loop->has_sources) };

	if (wait->timeout_ns > 0 && READ_ONCE(loop->has_tasks) &&
	    glance(&vigil))
		weir_linger(&loop->linger, wait,
			    (struct weir_chase){
				    .attempt = glance,
				    .arg = &vigil,
				    .calls = vigil.has_sources &&
					     READ_ONCE(loop->has_calls) });
	return weir_future_has_ended(f);
}

/* Returns 0, -ETIMEDOUT or -EINTR. */
static noinline int wait_until(struct weir_future *f, ktime_t deadline)
{
	struct weir_loop *loop = f->loop;
	int ret = 0;

	mutex_lock(&loop->lock);
	while (!observe(f) && !ret) {
		if (list_empty(&loop->steps)) {
			ret = weir_loop_turn(loop, deadline);
		} else {
			/* Endless steps must not hide the port or the time. */
			weir_loop_turn(loop, WEIR_DEADLINE_NOW);
			ret = weir_deadline_passed(deadline) ? -ETIMEDOUT : 0;
		}
		weir_loop_run(loop, &loop->steps);
	}
	if (weir_future_has_ended(f))
		ret = 0;
	weir_loop_unlock(loop);
	return ret;
}

__flatten int weir_future_wait(struct weir_future *f, int64_t timeout_ns)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	int ret = weir_future_check(f);

	if (ret || weir_future_has_ended(f) || linger(f, &wait))
		return ret;
	ret = wait_until(f, weir_wait_deadline(&wait));
	if (ret != -ETIMEDOUT)
		return ret ? weir_fail_errno(ret) : 0;
	return weir_fail_later(timeout_ns > 0 ? ret : -EAGAIN,
			       "the future has not ended yet", 0, 0);
}

bool weir_future_poll(struct weir_future *f)
{
	return !weir_future_wait(f, 0);
}

__flatten int64_t weir_future_result(struct weir_future *f)
{
	int ret = weir_future_check(f);

	if (ret)
		return ret;
	if (!weir_future_has_ended(f))
		return weir_fail_later(-EINPROGRESS,
				       "the future has not ended yet", 0, 0);
	/* A task or a step can return any number. */
	ret = min(max(f->result, -INT32_MAX), 0);
	if (ret && f->op)
		weir_fail_op(f->op, ret);
	else if (ret)
		weir_fail_errno(ret);
	return f->result;
}

int weir_future_cancel(struct weir_future *f)
{
	struct weir_future *last = f;
	int ret = weir_future_check(f);

	if (ret)
		return ret;
	mutex_lock(&f->loop->lock);
	while (last->awaited)
		last = last->awaited;
	ret = weir_future_has_ended(last) || !last->cancel ? -EALREADY :
							     last->cancel(last);
	/* The port has the completion already, or another thread does. */
	while (!ret && !weir_future_has_ended(f))
		weir_loop_turn(f->loop, WEIR_DEADLINE_NOW);
	weir_loop_unlock(f->loop);

	if (ret)
		return weir_fail_later(-EALREADY,
				       "it is too late to cancel the future", 0,
				       0);
	return 0;
}

static void callback_run(struct weir_future_listener *listener)
{
	struct callback *callback =
		container_of(listener, struct callback, listener);

	callback->fn(listener->future, callback->arg);
	weir_future_put(listener->future);
	free(callback);
}

static void callback_notify(struct weir_future_listener *listener,
			    struct list_head *due __maybe_unused)
{
	struct weir_loop *loop = listener->future->loop;

	weir_loop_defer(loop, listener, &loop->callbacks);
}

int weir_future_on_end(struct weir_future *f,
		       void (*fn)(struct weir_future *f, void *arg), void *arg)
{
	int ret = weir_future_check(f);
	struct callback *callback;
	struct list_head due;

	if (ret)
		return ret;
	if (!fn)
		return weir_fail(-EINVAL, "the callback is null");
	callback = malloc(sizeof(*callback));
	if (!callback)
		return weir_fail_errno(-ENOMEM);
	*callback = (struct callback){
		.listener = { .notify = callback_notify, .run = callback_run },
		.fn = fn,
		.arg = arg,
	};

	INIT_LIST_HEAD(&due);
	mutex_lock(&f->loop->lock);
	weir_future_listen(f, &callback->listener, &due);
	weir_future_notify(f->loop, &due);
	weir_loop_unlock(f->loop);
	return 0;
}
