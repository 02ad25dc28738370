// SPDX-License-Identifier: MIT
/* The steps that hold no item: each decides about one as it passes. */
#include "stream.h"

struct step {
	struct weir_stream stream;
	weir_item_fn *change;
	weir_look_fn *look;
	int (*recover)(void *arg, int error, struct weir_item *item);
	void *arg;
	u64 left; /* how many more items may pass, for those that end early */
};

static struct step *step_of(struct weir_stream *s)
{
	return container_of(s, struct step, stream);
}

static struct weir_stream *step_create(struct weir_stream *s,
				       const struct weir_stream_ops *ops,
				       struct step step)
{
	step.stream.ops = ops;
	return weir_stream_extend(s, &step.stream, sizeof(step), 0);
}

static struct weir_stream *calling(struct weir_stream *s,
				   const struct weir_stream_ops *ops,
				   struct step step)
{
	s = weir_stream_require(s, step.change || step.look || step.recover,
				"callback");
	return step_create(s, ops, step);
}

static int map_pull(struct weir_stream *s, struct weir_pull *pull,
		    struct weir_item *item)
{
	int ret = weir_stream_pull(s->source, pull, item);

	if (ret != WEIR_PULL_ITEM)
		return ret;
	ret = step_of(s)->change(step_of(s)->arg, item);
	return ret < 0 ? ret : WEIR_PULL_ITEM;
}

struct weir_stream *weir_stream_map(struct weir_stream *s, weir_item_fn *fn,
				    void *arg)
{
	static const struct weir_stream_ops ops = { .pull = map_pull };

	return calling(s, &ops, (struct step){ .change = fn, .arg = arg });
}

static int filter_pull(struct weir_stream *s, struct weir_pull *pull,
		       struct weir_item *item)
{
	struct step *step = step_of(s);

	do {
		int ret = weir_stream_pull(s->source, pull, item);

		if (ret != WEIR_PULL_ITEM)
			return ret;
		ret = step->look ? step->look(step->arg, item) :
				   step->change(step->arg, item);
		if (ret)
			return min(ret, WEIR_PULL_ITEM);
		weir_item_end(item, WEIR_FATE_DONE);
	} while (!weir_pull_spent(pull));
	return WEIR_PULL_WAIT;
}

static const struct weir_stream_ops filter_ops = { .pull = filter_pull };

struct weir_stream *weir_stream_filter(struct weir_stream *s, weir_look_fn *fn,
				       void *arg)
{
	return calling(s, &filter_ops, (struct step){ .look = fn, .arg = arg });
}

struct weir_stream *weir_stream_filter_map(struct weir_stream *s,
					   weir_item_fn *fn, void *arg)
{
	return calling(s, &filter_ops,
		       (struct step){ .change = fn, .arg = arg });
}

static int recover_pull(struct weir_stream *s, struct weir_pull *pull,
			struct weir_item *item)
{
	do {
		int error = weir_stream_pull(s->source, pull, item), ret;

		if (error >= 0)
			return error;
		ret = step_of(s)->recover(step_of(s)->arg, error, item);
		if (ret != error)
			pull->op = 0;
		if (ret)
			return min(ret, WEIR_PULL_ITEM);
		weir_item_end(item, WEIR_FATE_FAILED);
	} while (!weir_pull_spent(pull));
	return WEIR_PULL_WAIT;
}

struct weir_stream *weir_stream_recover(struct weir_stream *s,
					int (*fn)(void *arg, int error,
						  struct weir_item *item),
					void *arg)
{
	static const struct weir_stream_ops ops = { .pull = recover_pull };

	return calling(s, &ops, (struct step){ .recover = fn, .arg = arg });
}

/* Closes the source before it ends, since the chain may go on for long. */
static int cut(struct weir_stream *s, struct weir_pull *pull)
{
	step_of(s)->left = 0;
	return weir_stream_drop(&s->source, pull) ? WEIR_PULL_END :
						    WEIR_PULL_WAIT;
}

static int take_pull(struct weir_stream *s, struct weir_pull *pull,
		     struct weir_item *item)
{
	struct step *step = step_of(s);
	int ret;

	if (!step->left)
		return cut(s, pull);
	ret = weir_stream_pull(s->source, pull, item);
	if (ret != WEIR_PULL_ITEM)
		return ret;
	step->left--;
	if (step->look)
		ret = step->look(step->arg, item);
	if (ret)
		return min(ret, WEIR_PULL_ITEM);
	/* After the newer messages if it can be, so that it is first again. */
	ret = cut(s, pull);
	weir_item_end(item, WEIR_FATE_UNUSED);
	return ret;
}

static const struct weir_stream_ops take_ops = { .pull = take_pull };

struct weir_stream *weir_stream_take(struct weir_stream *s, uint64_t count)
{
	return step_create(s, &take_ops, (struct step){ .left = count });
}

struct weir_stream *weir_stream_take_while(struct weir_stream *s,
					   weir_look_fn *fn, void *arg)
{
	return calling(s, &take_ops,
		       (struct step){
			       .look = fn, .arg = arg, .left = U64_MAX });
}

static int fuse_pull(struct weir_stream *s, struct weir_pull *pull,
		     struct weir_item *item)
{
	int ret = WEIR_PULL_END;

	if (step_of(s)->left)
		ret = weir_stream_pull(s->source, pull, item);
	if (ret < 0)
		cut(s, pull);
	return weir_pull_ended(ret) ? cut(s, pull) : ret;
}

struct weir_stream *weir_stream_fuse(struct weir_stream *s)
{
	static const struct weir_stream_ops ops = { .pull = fuse_pull };

	return step_create(s, &ops, (struct step){ .left = U64_MAX });
}
