// SPDX-License-Identifier: MIT
/* The sources that never wait: those that count, and those that call back. */
#include "stream.h"

/* Gives an item for each number from @next up to @end. */
struct counter {
	struct weir_stream stream;
	int64_t next;
	int64_t end;
	int status; /* of every item */
	struct weir_item model;
};

struct caller {
	struct weir_stream stream;
	weir_item_fn *generate;
	weir_unfold_fn *unfold;
	void *arg;
	int64_t state;
};

static int range_pull(struct weir_stream *s,
		      struct weir_pull *pull __maybe_unused,
		      struct weir_item *item)
{
	struct counter *counter = (struct counter *)s;

	if (counter->next >= counter->end)
		return WEIR_PULL_END;
	*item = (struct weir_item){ .value = counter->next++ };
	return WEIR_PULL_ITEM;
}

static int copies_pull(struct weir_stream *s, struct weir_pull *pull,
		       struct weir_item *item)
{
	struct counter *counter = (struct counter *)s;

	if (!range_pull(s, pull, item))
		return WEIR_PULL_END;
	*item = counter->model;
	return counter->status;
}

static int array_pull(struct weir_stream *s, struct weir_pull *pull,
		      struct weir_item *item)
{
	const struct weir_item *model = &((struct counter *)s)->model;

	if (!range_pull(s, pull, item))
		return WEIR_PULL_END;
	item->data = (char *)model->data + item->value * model->len;
	item->len = model->len;
	return WEIR_PULL_ITEM;
}

static int items_pull(struct weir_stream *s, struct weir_pull *pull,
		      struct weir_item *item)
{
	if (!array_pull(s, pull, item))
		return WEIR_PULL_END;
	*item = weir_item_view(item->data);
	return WEIR_PULL_ITEM;
}

struct weir_stream *weir_stream_range(int64_t from, int64_t to)
{
	static const struct weir_stream_ops ops = { .pull = range_pull };
	struct counter range = { .stream.ops = &ops, .next = from, .end = to };

	return weir_stream_create(&range.stream, sizeof(range));
}

struct weir_stream *weir_stream_empty(void)
{
	return weir_stream_range(0, 0);
}

static struct weir_stream *copies(const struct weir_item *item, int64_t count,
				  int status)
{
	static const struct weir_stream_ops ops = { .pull = copies_pull };
	struct counter counter = {
		.stream.ops = &ops,
		.end = count,
		.status = status,
	};

	if (!item)
		return weir_stream_require(NULL, false, "item");
	counter.model = weir_item_view(item);
	return weir_stream_create(&counter.stream, sizeof(counter));
}

struct weir_stream *weir_stream_once(const struct weir_item *item)
{
	return copies(item, 1, WEIR_PULL_ITEM);
}

struct weir_stream *weir_stream_repeat(const struct weir_item *item)
{
	return copies(item, WEIR_FOREVER, WEIR_PULL_ITEM);
}

struct weir_stream *weir_stream_error(int error)
{
	if (error < 0)
		return copies(&(struct weir_item){}, 1, error);
	weir_record("the error is %d, and must be negative", error);
	return weir_stream_failed(NULL, -EINVAL);
}

static struct weir_stream *array_create(const struct weir_stream_ops *ops,
					const void *base, size_t count,
					size_t size)
{
	struct counter array = {
		.stream.ops = ops,
		.end = count,
		.model = { .data = (void *)base, .len = size },
	};

	if (!base && count)
		return weir_stream_require(NULL, false, "array");
	if (count > PTRDIFF_MAX / (size ?: 1)) {
		weir_record("no array has %zu elements of %zu bytes", count,
			    size);
		return weir_stream_failed(NULL, -EINVAL);
	}
	return weir_stream_create(&array.stream, sizeof(array));
}

struct weir_stream *weir_stream_array(const void *base, size_t count,
				      size_t size)
{
	static const struct weir_stream_ops ops = { .pull = array_pull };

	return array_create(&ops, base, count, size);
}

struct weir_stream *weir_stream_items(const struct weir_item *items,
				      size_t count)
{
	static const struct weir_stream_ops ops = { .pull = items_pull };

	return array_create(&ops, items, count, sizeof(*items));
}

static int caller_pull(struct weir_stream *s,
		       struct weir_pull *pull __maybe_unused,
		       struct weir_item *item)
{
	struct caller *caller = (struct caller *)s;
	int ret;

	*item = (struct weir_item){};
	if (caller->generate)
		return min(caller->generate(caller->arg, item), 0) ?:
			       WEIR_PULL_ITEM;
	ret = caller->unfold(caller->arg, &caller->state, item);
	if (!ret)
		weir_item_end(item, WEIR_FATE_UNUSED);
	return min(ret, WEIR_PULL_ITEM);
}

static struct weir_stream *caller_create(struct caller caller)
{
	static const struct weir_stream_ops ops = { .pull = caller_pull };

	if (!caller.generate && !caller.unfold)
		return weir_stream_require(NULL, false, "callback");
	caller.stream.ops = &ops;
	return weir_stream_create(&caller.stream, sizeof(caller));
}

struct weir_stream *weir_stream_generate(weir_item_fn *fn, void *arg)
{
	return caller_create((struct caller){ .generate = fn, .arg = arg });
}

struct weir_stream *weir_stream_unfold(int64_t state, weir_unfold_fn *fn,
				       void *arg)
{
	return caller_create(
		(struct caller){ .unfold = fn, .arg = arg, .state = state });
}
