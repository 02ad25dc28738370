// SPDX-License-Identifier: MIT
/* Futures that are made of others: chains, all, and any. */
#include <stdlib.h>

#include "future.h"

struct chain {
	struct weir_future future;
	struct weir_future_listener listener;
	/* NULL once it has run, and the chain awaits what it made. */
	int64_t (*step)(struct weir_future *f, void *arg,
			struct weir_future **next);
	void *arg;
};

static void chain_await(struct chain *chain, struct weir_future *f)
{
	struct list_head due;

	INIT_LIST_HEAD(&due);
	chain->future.awaited = f;
	weir_future_listen(f, &chain->listener, &due);
	weir_future_notify(f->loop, &due);
}

static void chain_run(struct weir_future_listener *listener)
{
	struct chain *chain = container_of(listener, struct chain, listener);
	struct weir_future *done = listener->future, *next = NULL;
	struct weir_loop *loop = done->loop;
	int64_t result = chain->step(done, chain->arg, &next);

	if (next && next->loop != loop && result >= 0)
		result = -EXDEV;
	mutex_lock(&loop->lock);
	chain->step = NULL;
	if (next && result >= 0)
		chain_await(chain, next);
	else
		weir_future_end(&chain->future, result);
	mutex_unlock(&loop->lock);
	weir_future_put(next);
	weir_future_put(done);
}

static void chain_notify(struct weir_future_listener *listener,
			 struct list_head *due)
{
	struct chain *chain = container_of(listener, struct chain, listener);
	struct weir_future *done = listener->future;

	if (chain->step && done->result >= 0) {
		/* What has happened must be seen to, so no cancelling now. */
		chain->future.awaited = NULL;
		weir_loop_defer(done->loop, listener, &done->loop->steps);
		return;
	}
	chain->future.op = done->op;
	weir_future_settle(&chain->future, done->result, due);
	weir_future_put(done);
}

int weir_future_then(struct weir_future *f,
		     int64_t (*step)(struct weir_future *f, void *arg,
				     struct weir_future **next),
		     void *arg, struct weir_future **out)
{
	int ret = weir_future_check(f);
	struct chain *chain;

	if (ret)
		return ret;
	if (!step || !out)
		return weir_fail(-EINVAL,
				 "the step or the result pointer is null");
	chain = weir_future_create(f->loop, sizeof(*chain), NULL);
	if (!chain)
		return -ENOMEM;
	chain->listener.notify = chain_notify;
	chain->listener.run = chain_run;
	chain->step = step;
	chain->arg = arg;
	*out = &chain->future;

	mutex_lock(&f->loop->lock);
	chain_await(chain, f);
	weir_loop_unlock(f->loop);
	return 0;
}

struct part {
	/* Its future is NULL once it has ended. */
	struct weir_future_listener listener;
	struct group *group;
};

struct group {
	struct weir_future future;
	bool any;
	unsigned int left;
	unsigned int failed; /* the lowest index that has, or beyond all */
	int64_t result;
	struct part parts[];
};

/* Stops listening, or a long-lived future would collect dead listeners. */
static void group_settle(struct group *group, int64_t result,
			 struct list_head *due)
{
	for (unsigned int i = 0; group->left; i++) {
		struct weir_future_listener *listener =
			&group->parts[i].listener;

		if (listener->future) {
			list_del(&listener->node);
			weir_future_put(listener->future);
			group->left--;
		}
	}
	weir_future_settle(&group->future, result, due);
}

static void part_notify(struct weir_future_listener *listener,
			struct list_head *due)
{
	struct part *part = container_of(listener, struct part, listener);
	struct weir_future *done = listener->future;
	struct group *group = part->group;
	unsigned int index = part - group->parts;

	listener->future = NULL;
	group->left--;
	if (done->result < 0 && index < group->failed) {
		group->failed = index;
		group->result = done->result;
		group->future.op = done->op;
	}
	weir_future_put(done);

	if (group->any)
		group_settle(group, index, due);
	else if (!group->left)
		group_settle(group, group->result, due);
}

static int group_cancel(struct weir_future *f)
{
	struct weir_loop *loop = f->loop;
	struct list_head due;

	INIT_LIST_HEAD(&due);
	group_settle(container_of(f, struct group, future), -ECANCELED, &due);
	weir_future_notify(loop, &due);
	return 0;
}

static int group_create(struct weir *w, struct weir_future *const *futures,
			unsigned int count, bool any, struct weir_future **out)
{
	struct weir_loop *loop;
	struct group *group;
	struct list_head due;
	size_t size;
	int ret = weir_loop_get(w, &loop);

	if (ret)
		return ret;
	if (!out || (count && !futures))
		return weir_fail(-EINVAL,
				 "the futures or the result pointer are null");
	for (unsigned int i = 0; i < count; i++) {
		ret = weir_future_check(futures[i]);
		if (ret)
			return ret;
		if (futures[i]->loop != loop)
			return weir_fail_errno(-EXDEV);
	}
	if (__builtin_mul_overflow(count, sizeof(struct part), &size) ||
	    size > SIZE_MAX / 2)
		return weir_fail_errno(-ENOMEM);
	size += sizeof(*group);
	group = weir_future_create(loop, size, group_cancel);
	if (!group)
		return -ENOMEM;

	memset(&group->future + 1, 0, size - sizeof(group->future));
	group->any = any;
	group->left = count;
	group->failed = count;
	*out = &group->future;

	INIT_LIST_HEAD(&due);
	mutex_lock(&loop->lock);
	for (unsigned int i = 0; i < count; i++) {
		group->parts[i].group = group;
		group->parts[i].listener.notify = part_notify;
		weir_future_listen(futures[i], &group->parts[i].listener, &due);
	}
	if (!count)
		group_settle(group, 0, &due);
	weir_future_notify(loop, &due);
	mutex_unlock(&loop->lock);
	return 0;
}

int weir_future_all(struct weir *w, struct weir_future *const *futures,
		    unsigned int count, struct weir_future **out)
{
	return group_create(w, futures, count, false, out);
}

int weir_future_any(struct weir *w, struct weir_future *const *futures,
		    unsigned int count, struct weir_future **out)
{
	if (!count)
		return weir_fail(-EINVAL, "none of no futures could ever end");
	return group_create(w, futures, count, true, out);
}
