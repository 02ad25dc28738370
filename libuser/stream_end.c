// SPDX-License-Identifier: MIT
/* What each end does with an item. Each is described once, and run either way. */
#include "stream.h"

static int hand_over(struct weir_outlet *end, struct weir_item *item)
{
	*(struct weir_item *)end->out = *item;
	return 1;
}

/* Leaves @item empty, so that the caller can release it whatever happens. */
static struct weir_outlet handing(struct weir_stream *s, struct weir_item *item)
{
	if (item)
		*item = (struct weir_item){};
	return (struct weir_outlet){
		.s = weir_stream_require(s, item, "item"),
		.deal = hand_over,
		.out = item,
	};
}

static struct weir_outlet next(struct weir_stream *s, struct weir_item *item)
{
	/* A bad argument must not close this stream. */
	struct weir_outlet end = handing(item ? s : NULL, item);

	end.leave_open = true;
	return end;
}

int weir_stream_next(struct weir_stream *s, struct weir_item *item,
		     int64_t timeout_ns)
{
	return weir_outlet_run(next(s, item), timeout_ns);
}

int weir_stream_next_async(struct weir *w, struct weir_stream *s,
			   struct weir_item *item, struct weir_future **out)
{
	return weir_outlet_start(w, next(s, item), out);
}

int weir_stream_find(struct weir_stream *s, weir_look_fn *fn, void *arg,
		     struct weir_item *item)
{
	return weir_outlet_run(handing(weir_stream_filter(s, fn, arg), item),
			       WEIR_FOREVER);
}

int weir_stream_find_async(struct weir *w, struct weir_stream *s,
			   weir_look_fn *fn, void *arg, struct weir_item *item,
			   struct weir_future **out)
{
	return weir_outlet_start(w,
				 handing(weir_stream_filter(s, fn, arg), item),
				 out);
}

static int show(struct weir_outlet *end, struct weir_item *item)
{
	return min(end->look(end->arg, item), 0);
}

static struct weir_outlet showing(struct weir_stream *s, weir_look_fn *fn,
				  void *arg)
{
	return (struct weir_outlet){
		.s = weir_stream_require(s, fn, "callback"),
		.deal = show,
		.look = fn,
		.arg = arg,
	};
}

int64_t weir_stream_for_each(struct weir_stream *stream, weir_look_fn *fn,
			     void *arg)
{
	return weir_outlet_run(showing(stream, fn, arg), WEIR_FOREVER);
}

int weir_stream_for_each_async(struct weir *w, struct weir_stream *s,
			       weir_look_fn *fn, void *arg,
			       struct weir_future **out)
{
	return weir_outlet_start(w, showing(s, fn, arg), out);
}

static int ignore(void *arg __maybe_unused,
		  const struct weir_item *item __maybe_unused)
{
	return 0;
}

int64_t weir_stream_consume(struct weir_stream *s)
{
	return weir_stream_for_each(s, ignore, NULL);
}

int weir_stream_consume_async(struct weir *w, struct weir_stream *s,
			      struct weir_future **out)
{
	return weir_stream_for_each_async(w, s, ignore, NULL, out);
}

static int fold_in(struct weir_outlet *end, struct weir_item *item)
{
	return min(end->fold(end->arg, end->out, item), 0);
}

static struct weir_outlet fold(struct weir_stream *s, int64_t *state,
			       weir_fold_fn *fn, void *arg)
{
	return (struct weir_outlet){
		.s = weir_stream_require(s, state && fn, "state or callback"),
		.deal = fold_in,
		.fold = fn,
		.arg = arg,
		.out = state,
	};
}

int64_t weir_stream_fold(struct weir_stream *s, int64_t *state,
			 weir_fold_fn *fn, void *arg)
{
	return weir_outlet_run(fold(s, state, fn, arg), WEIR_FOREVER);
}

int weir_stream_fold_async(struct weir *w, struct weir_stream *s,
			   int64_t *state, weir_fold_fn *fn, void *arg,
			   struct weir_future **out)
{
	return weir_outlet_start(w, fold(s, state, fn, arg), out);
}

static void *duplicate(struct weir_item *owner, const void *from, size_t len,
		       size_t room)
{
	void *copy = weir_item_reserve(owner, room);

	return copy && len ? memcpy(copy, from, len) : copy;
}

/* Makes @item point to copies that are attached to @owner. */
static int detach(struct weir_item *owner, struct weir_item *item)
{
	size_t size = item->count * sizeof(*item);
	struct weir_item *parts;

	item->claims = NULL;
	if (item->data) {
		item->data = duplicate(owner, item->data, item->len, item->len);
		if (!item->data)
			return -ENOMEM;
	}
	if (!item->parts)
		return 0;
	parts = duplicate(owner, item->parts, size, size);
	item->parts = parts;
	for (size_t i = 0; parts && i < item->count; i++) {
		if (detach(owner, &parts[i]))
			return -ENOMEM;
	}
	return parts ? 0 : -ENOMEM;
}

/* Keeping the messages themselves would fill their queue, and never end. */
static int append(struct weir_item *all, const struct weir_item *item)
{
	struct weir_item *parts = (struct weir_item *)all->parts;
	size_t size = all->count * sizeof(*parts);

	/* The room doubles, so the array is full at each power of two. */
	if (!(all->count & (all->count - 1))) {
		parts = duplicate(all, parts, size, 2 * size ?: sizeof(*parts));
		if (!parts)
			return -ENOMEM;
		all->parts = parts;
	}
	parts[all->count] = *item;
	if (detach(all, &parts[all->count]))
		return -ENOMEM;
	all->count++;
	return 0;
}

static int gather(struct weir_outlet *end, struct weir_item *item)
{
	struct weir_item *all = end->out;
	int ret = all->count < end->max ?
			  append(all, item) :
			  weir_fail(-E2BIG,
				    "the stream has more than %zu items",
				    end->max);

	if (!ret)
		return 0;
	/* It is not the message's fault. */
	weir_pull_explain(&end->pull, ret);
	weir_item_untake(item);
	return ret;
}

static struct weir_outlet collect(struct weir_stream *s, size_t max,
				  struct weir_item *all)
{
	struct weir_outlet end = handing(s, all);

	end.deal = gather;
	end.max = max;
	return end;
}

int64_t weir_stream_collect(struct weir_stream *s, size_t max,
			    struct weir_item *all)
{
	return weir_outlet_run(collect(s, max, all), WEIR_FOREVER);
}

int weir_stream_collect_async(struct weir *w, struct weir_stream *s, size_t max,
			      struct weir_item *all, struct weir_future **out)
{
	return weir_outlet_start(w, collect(s, max, all), out);
}

static struct weir_outlet sending(struct weir_stream *s, struct weir_queue *q,
				  unsigned int flags)
{
	struct weir_outlet end;

	if (flags & ~WEIR_THEN_TERMINATE)
		s = weir_stream_failed(s,
				       weir_fail(-EINVAL, "unknown flags %#x",
						 flags));
	end = showing(weir_stream_sending(s, q), ignore, NULL);
	end.terminate = flags & WEIR_THEN_TERMINATE ? q : NULL;
	return end;
}

int64_t weir_stream_send(struct weir_stream *s, struct weir_queue *q,
			 unsigned int flags)
{
	return weir_outlet_run(sending(s, q, flags), WEIR_FOREVER);
}

int weir_stream_send_async(struct weir *w, struct weir_stream *s,
			   struct weir_queue *q, unsigned int flags,
			   struct weir_future **out)
{
	return weir_outlet_start(w, sending(s, q, flags), out);
}

void weir_stream_close(struct weir_stream *s)
{
	if (s)
		weir_outlet_run((struct weir_outlet){ .s = s }, WEIR_FOREVER);
}

int weir_stream_close_async(struct weir *w, struct weir_stream *s,
			    struct weir_future **out)
{
	return weir_outlet_start(w, (struct weir_outlet){ .s = s }, out);
}
