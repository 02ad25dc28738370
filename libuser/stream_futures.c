// SPDX-License-Identifier: MIT
/* A set of futures as a source, in the order in which they end. */
#include <stdlib.h>

#include "stream.h"

struct member {
	/* Its future is NULL once it is given. */
	struct weir_future_listener listener;
	struct set *set;
};

struct set {
	struct weir_stream stream;
	struct weir_loop *loop;
	struct member *members;
	size_t count;
	size_t left;

	/* Under the loop's lock. */
	struct list_head ended;
	struct weir_future *bell; /* ends when the next member does; or NULL */
};

static struct set *set_of(struct weir_stream *s)
{
	return container_of(s, struct set, stream);
}

static void member_notify(struct weir_future_listener *listener,
			  struct list_head *due)
{
	struct set *set = container_of(listener, struct member, listener)->set;

	list_add_tail(&listener->node, &set->ended);
	if (set->bell) {
		weir_future_settle(set->bell, 0, due);
		weir_future_put(set->bell);
		set->bell = NULL;
	}
}

/* One future stands for all, or each wait would cost as much as the set is long. */
static int await_bell(struct set *set, struct weir_pull *pull)
{
	if (!set->bell)
		set->bell =
			weir_future_create(set->loop, sizeof(*set->bell), NULL);
	return set->bell ? weir_pull_await(pull, set->bell) : -ENOMEM;
}

static int set_pull(struct weir_stream *s, struct weir_pull *pull,
		    struct weir_item *item)
{
	struct set *set = set_of(s);
	struct member *member;
	int ret;

	if (!set->left)
		return WEIR_PULL_END;
	mutex_lock(&set->loop->lock);
	if (list_empty(&set->ended)) {
		ret = await_bell(set, pull);
		mutex_unlock(&set->loop->lock);
		return weir_item_none(item, ret);
	}
	member = list_first_entry(&set->ended, struct member, listener.node);
	list_del(&member->listener.node);
	mutex_unlock(&set->loop->lock);

	*item = (struct weir_item){ .tag = member - set->members };
	ret = weir_pull_result(pull, member->listener.future, &item->value);
	weir_future_put(member->listener.future);
	member->listener.future = NULL;
	set->left--;
	return ret;
}

static bool set_halt(struct weir_stream *s, struct weir_pull *pull)
{
	struct set *set = set_of(s);
	bool quiet = true;

	for (size_t i = set->count; i--;)
		quiet &=
			weir_pull_cancel(pull, set->members[i].listener.future);
	return quiet;
}

static void set_clear(struct weir_stream *s)
{
	struct set *set = set_of(s);

	/* The thread that ended the last future may still be telling the set. */
	mutex_lock(&set->loop->lock);
	mutex_unlock(&set->loop->lock);
	for (size_t i = 0; i < set->count; i++)
		weir_future_put(set->members[i].listener.future);
	free(set->members);
	weir_context_put(set->loop->w);
}

static void set_listen(struct set *set, struct weir_future *const *futures)
{
	struct list_head due;

	refcount_inc(&set->loop->w->refs);
	INIT_LIST_HEAD(&set->ended);
	INIT_LIST_HEAD(&due);
	mutex_lock(&set->loop->lock);
	for (size_t i = 0; i < set->count; i++) {
		set->members[i].set = set;
		set->members[i].listener.notify = member_notify;
		weir_future_listen(futures[i], &set->members[i].listener, &due);
	}
	weir_future_notify(set->loop, &due);
	mutex_unlock(&set->loop->lock);
}

static struct weir_stream *set_create(struct weir_future *const *futures,
				      size_t count)
{
	static const struct weir_stream_ops ops = {
		.pull = set_pull,
		.halt = set_halt,
		.clear = set_clear,
	};
	struct set set = { .stream.ops = &ops, .count = count, .left = count };
	struct weir_stream *s;

	for (size_t i = 0; i < count; i++) {
		int ret = weir_future_check(futures[i]);

		if (!ret && futures[i]->loop != futures[0]->loop)
			ret = weir_fail_errno(-EXDEV);
		if (ret)
			return weir_stream_failed(NULL, ret);
	}
	set.loop = futures[0]->loop;
	set.members = calloc(count, sizeof(*set.members));
	if (!set.members)
		return weir_stream_failed(NULL, weir_fail_errno(-ENOMEM));
	s = weir_stream_create(&set.stream, sizeof(set));
	if (weir_stream_check(s))
		free(set.members);
	else
		set_listen(set_of(s), futures);
	return s;
}

struct weir_stream *weir_stream_futures(struct weir_future *const *futures,
					size_t count)
{
	struct weir_stream *s;

	if (!count)
		return weir_stream_empty();
	if (!futures)
		return weir_stream_require(NULL, false, "array");
	s = set_create(futures, count);
	for (size_t i = 0; i < count; i++) {
		if (futures[i] && weir_stream_check(s))
			weir_future_cancel(futures[i]);
		weir_future_put(futures[i]);
	}
	return s;
}
