// SPDX-License-Identifier: MIT
/* A stream for each item, and their items in order. */
#include "stream.h"

/*
 * An outer item is shared by its stream and by that stream's items. Each of those
 * has a claim of this kind that points to the first, which has the item itself.
 */
struct share {
	struct weir_claim claim;
	struct share *whole;
	refcount_t refs;
	unsigned int fate; /* the worst so far */
	struct weir_item item;
};

struct branch {
	struct share *whole; /* NULL for an error that is only passed on */
	struct weir_stream *inner;
	/* What was pulled ahead, or a wait. */
	int status;
	struct weir_item item;
};

struct flatten {
	struct weir_stream stream;
	weir_expand_fn *fn;
	void *arg;
	bool ended; /* the source has, and that is not passed on yet */
	size_t size;
	size_t first;
	size_t count;
	struct branch branches[];
};

static struct flatten *flatten_of(struct weir_stream *s)
{
	return container_of(s, struct flatten, stream);
}

static struct branch *branch_at(struct flatten *flatten, size_t index)
{
	return &flatten->branches[(flatten->first + index) % flatten->size];
}

static void whole_put(struct share *whole, enum weir_fate fate)
{
	if (fate)
		__atomic_or_fetch(&whole->fate, fate, __ATOMIC_RELAXED);
	if (refcount_dec_and_test(&whole->refs)) {
		weir_item_end(&whole->item, READ_ONCE(whole->fate));
		weir_claim_put(&whole->claim);
	}
}

static void share_release(struct weir_claim *claim, enum weir_fate fate)
{
	whole_put(((struct share *)claim)->whole, fate);
}

static const struct weir_msg *share_msg(const struct weir_claim *claim)
{
	return weir_item_msg(&((const struct share *)claim)->whole->item);
}

static const struct weir_claim_ops share_ops = {
	.release = share_release,
	.msg = share_msg,
};

/* As the oldest claim, since the item's own may point into the outer item. */
static int share_with(struct share *whole, struct weir_item *item)
{
	struct share *share = weir_claim_get(whole->claim.stock, &share_ops);
	struct weir_claim **last = &item->claims;

	if (!share) {
		weir_item_untake(item);
		__atomic_or_fetch(&whole->fate, WEIR_FATE_UNUSED,
				  __ATOMIC_RELAXED);
		return -ENOMEM;
	}
	share->whole = whole;
	refcount_inc(&whole->refs);
	while (*last)
		last = &(*last)->next;
	*last = &share->claim;
	return 0;
}

/* Turns the branch's item into its stream, or else returns an error. */
static int branch_open(struct flatten *flatten, struct branch *branch,
		       struct weir_pull *pull)
{
	struct share *whole = weir_claim_get(flatten->stream.stock, &share_ops);
	struct weir_stream *inner;
	int ret;

	if (!whole)
		return -ENOMEM;
	whole->item = branch->item;
	inner = flatten->fn(flatten->arg, &whole->item);
	ret = weir_stream_check(inner);
	if (!ret && pull->depth + inner->depth >= WEIR_STREAM_DEPTH_MAX) {
		weir_stream_close(inner);
		ret = -E2BIG;
	}
	if (ret) {
		branch->item = whole->item;
		weir_claim_put(&whole->claim);
		return ret;
	}
	refcount_set(&whole->refs, 1);
	whole->fate = WEIR_FATE_DONE;
	branch->whole = whole;
	branch->inner = inner;
	return WEIR_PULL_WAIT;
}

/* Returns what there is to say if no branch is open. */
static int open_branches(struct flatten *flatten, struct weir_pull *pull)
{
	while (flatten->count < flatten->size && !flatten->ended) {
		struct branch *branch = branch_at(flatten, flatten->count);
		int ret = weir_stream_pull(flatten->stream.source, pull,
					   &branch->item);

		flatten->ended = ret == WEIR_PULL_END;
		if (!weir_pull_gave(ret))
			return ret;
		branch->whole = NULL;
		branch->inner = NULL;
		branch->status = ret < 0 ? ret :
					   branch_open(flatten, branch, pull);
		flatten->count++;
	}
	return WEIR_PULL_END;
}

static int branch_pull(struct branch *branch, struct weir_pull *pull)
{
	unsigned int depth = pull->depth;

	if (weir_pull_waits(branch->status)) {
		pull->depth += branch->inner->depth + 1;
		branch->status =
			weir_stream_pull(branch->inner, pull, &branch->item);
		pull->depth = depth;
	}
	return branch->status;
}

static int branch_give(struct branch *branch, struct weir_item *item)
{
	struct share *whole = branch->whole;
	int status = branch->status;

	*item = branch->item;
	branch->status = whole ? WEIR_PULL_WAIT : WEIR_PULL_END;
	if (whole && whole->item.claims)
		return share_with(whole, item) ?: status;
	return status;
}

static int flatten_pull(struct weir_stream *s, struct weir_pull *pull,
			struct weir_item *item)
{
	struct flatten *flatten = flatten_of(s);

	do {
		struct branch *branch = branch_at(flatten, 0);
		size_t open = flatten->count;
		int ret = open_branches(flatten, pull);

		if (!flatten->count) {
			flatten->ended = false;
			return ret;
		}
		ret = branch_pull(branch, pull);
		/* New branches start at once; the rest go on during a wait. */
		for (size_t i = weir_pull_waits(ret) || !open ? 1 : open;
		     i < flatten->count; i++)
			branch_pull(branch_at(flatten, i), pull);
		if (weir_pull_gave(ret))
			return branch_give(branch, item);
		if (weir_pull_waits(ret))
			return ret;

		if (!weir_stream_drop(&branch->inner, pull))
			break;
		if (branch->whole)
			whole_put(branch->whole, WEIR_FATE_DONE);
		flatten->first = branch_at(flatten, 1) - flatten->branches;
		flatten->count--;
	} while (!weir_pull_spent(pull));
	return WEIR_PULL_WAIT;
}

static bool flatten_halt(struct weir_stream *s, struct weir_pull *pull)
{
	struct flatten *flatten = flatten_of(s);
	bool quiet = true;

	for (size_t i = flatten->count; i--;)
		quiet &= weir_stream_halt(branch_at(flatten, i)->inner, pull);
	return quiet;
}

static void flatten_clear(struct weir_stream *s)
{
	struct flatten *flatten = flatten_of(s);

	while (flatten->count) {
		struct branch *branch = branch_at(flatten, --flatten->count);

		weir_stream_free(branch->inner);
		if (weir_pull_gave(branch->status))
			weir_item_end(&branch->item, WEIR_FATE_UNUSED);
		if (branch->whole)
			whole_put(branch->whole, WEIR_FATE_UNUSED);
	}
}

struct weir_stream *weir_stream_flatten_ahead(struct weir_stream *s,
					      size_t ahead, weir_expand_fn *fn,
					      void *arg)
{
	static const struct weir_stream_ops ops = {
		.pull = flatten_pull,
		.halt = flatten_halt,
		.clear = flatten_clear,
	};
	struct flatten flatten = {
		.stream.ops = &ops,
		.fn = fn,
		.arg = arg,
		.size = ahead,
	};

	s = weir_stream_require(s, fn, "callback");
	s = weir_stream_limit(s, ahead, WEIR_STREAM_AHEAD_MAX,
			      "streams at once");
	s = weir_stream_extend(s, &flatten.stream, sizeof(flatten),
			       ahead * sizeof(struct branch));
	return weir_stream_add_stock(s, sizeof(struct share));
}

struct weir_stream *weir_stream_flatten(struct weir_stream *s,
					weir_expand_fn *fn, void *arg)
{
	return weir_stream_flatten_ahead(s, 1, fn, arg);
}
