// SPDX-License-Identifier: MIT
/* A window of items that futures work on: mapping ahead, supplying and sending. */
#include <weir_executor.h>

#include "stream.h"

/* An executor has no future for room, so a full one is asked again. */
#define FIRST_RETRY_NS (NSEC_PER_MSEC / 10)
#define LAST_RETRY_NS (50 * NSEC_PER_MSEC)

enum purpose {
	MAP,
	RUN, /* the callback has set the value, so the result is not that */
	SUPPLY, /* -EPIPE is the end */
	SEND, /* an item whose future succeeds is dealt with */
};

struct slot {
	struct weir_item item;
	struct window *window;
	struct weir_future *future; /* or NULL */
	int status; /* if there is no future */
	bool refused; /* that is an error from starting it */
};

struct window {
	struct weir_stream stream;
	enum purpose purpose;
	weir_start_fn *start;
	weir_item_fn *run;
	void *arg;
	struct weir_executor *ex;

	bool ended; /* the source has, and that is not passed on yet */
	int64_t retry_ns; /* if not 0, the newest slot is not started yet */
	size_t size;
	size_t first;
	size_t count;
	struct slot slots[];
};

static struct window *window_of(struct weir_stream *s)
{
	return container_of(s, struct window, stream);
}

static struct slot *slot_at(struct window *window, size_t index)
{
	index += window->first;
	return &window->slots[index < window->size ? index :
						     index - window->size];
}

static int64_t slot_run(void *arg)
{
	struct slot *slot = arg;

	return slot->window->run(slot->window->arg, &slot->item);
}

/* Returns false if the executor has no room. */
static bool slot_start(struct window *window, struct slot *slot)
{
	struct weir_future *f = NULL;
	int ret;

	if (window->purpose == RUN) {
		struct weir_task task = { .fn = slot_run, .arg = slot };

		ret = weir_executor_submit(window->ex, &task, 0, &f);
		if (ret == -EAGAIN)
			return false;
	} else {
		ret = window->start(window->arg, &slot->item, &f);
	}
	if (ret >= 0 && f)
		ret = weir_future_check(f);
	if (ret < 0) {
		slot->status = ret;
		slot->refused = true;
		weir_future_put(f);
	} else {
		slot->future = f;
	}
	return true;
}

static bool start_newest(struct window *window, struct weir_pull *pull)
{
	if (slot_start(window, slot_at(window, window->count - 1))) {
		window->retry_ns = 0;
		return true;
	}
	window->retry_ns =
		min(2 * window->retry_ns ?: FIRST_RETRY_NS, LAST_RETRY_NS);
	weir_pull_by(pull, weir_deadline(window->retry_ns));
	return false;
}

/* Returns what there is to say if the window stays empty. */
static int fill(struct window *window, struct weir_pull *pull)
{
	if (window->retry_ns && !start_newest(window, pull))
		return WEIR_PULL_WAIT;
	while (window->count < window->size && !window->ended) {
		struct slot *slot = slot_at(window, window->count);
		int ret = weir_stream_pull(window->stream.source, pull,
					   &slot->item);

		window->ended = ret == WEIR_PULL_END;
		if (!weir_pull_gave(ret))
			return ret;
		slot->window = window;
		slot->future = NULL;
		slot->refused = false;
		slot->status = ret;
		window->count++;
		if (ret > 0 && !start_newest(window, pull))
			return WEIR_PULL_WAIT;
	}
	return WEIR_PULL_END;
}

static int window_pull(struct weir_stream *s, struct weir_pull *pull,
		       struct weir_item *item)
{
	struct window *window = window_of(s);
	struct slot *slot = slot_at(window, 0);
	int ret = fill(window, pull);

	if (!window->count) {
		window->ended = false;
		return ret;
	}
	if (window->retry_ns && window->count == 1)
		return WEIR_PULL_WAIT;
	ret = slot->status;
	if (slot->future) {
		if (!weir_future_has_ended(slot->future))
			return weir_pull_await(pull, slot->future);
		ret = weir_pull_result(pull, slot->future,
				       window->purpose == RUN ?
					       NULL :
					       &slot->item.value);
		weir_future_put(slot->future);
	} else if (slot->refused && window->purpose == SEND) {
		weir_pull_explain(pull, ret);
	}
	*item = slot->item;
	window->first = slot_at(window, 1) - window->slots;
	window->count--;

	if (window->purpose != SUPPLY || ret != -EPIPE)
		return ret;
	pull->op = 0;
	weir_item_end(item, WEIR_FATE_UNUSED);
	return WEIR_PULL_END;
}

/* The newest first, so that no task starts in the place of a cancelled one. */
static bool window_halt(struct weir_stream *s, struct weir_pull *pull)
{
	struct window *window = window_of(s);
	bool quiet = true;

	for (size_t i = window->count; i--;)
		quiet &= weir_pull_cancel(pull, slot_at(window, i)->future);
	return quiet;
}

static void window_clear(struct weir_stream *s)
{
	struct window *window = window_of(s);

	while (window->count) {
		struct slot *slot = slot_at(window, --window->count);
		bool sent = window->purpose == SEND && slot->future &&
			    slot->future->result >= 0;

		weir_future_put(slot->future);
		weir_item_end(&slot->item,
			      sent ? WEIR_FATE_DONE : WEIR_FATE_UNUSED);
	}
	if (window->purpose == SEND)
		weir_queue_close(window->arg);
}

static struct weir_stream *window_create(struct weir_stream *s,
					 struct window *window)
{
	static const struct weir_stream_ops ops = {
		.pull = window_pull,
		.halt = window_halt,
		.clear = window_clear,
	};

	window->stream.ops = &ops;
	s = weir_stream_require(s, window->start || window->run, "callback");
	s = weir_stream_limit(s, window->size, WEIR_STREAM_AHEAD_MAX,
			      "items at once");
	return weir_stream_extend(s, &window->stream, sizeof(*window),
				  window->size * sizeof(struct slot));
}

struct weir_stream *weir_stream_map_future(struct weir_stream *s, size_t ahead,
					   weir_start_fn *fn, void *arg)
{
	struct window window = { .start = fn, .arg = arg, .size = ahead };

	return window_create(s, &window);
}

struct weir_stream *weir_stream_map_on(struct weir_stream *s,
				       struct weir_executor *ex, size_t ahead,
				       weir_item_fn *fn, void *arg)
{
	struct window window = {
		.purpose = RUN,
		.run = fn,
		.arg = arg,
		.ex = ex,
		.size = ahead,
	};

	return window_create(weir_stream_require(s, ex, "executor"), &window);
}

struct weir_stream *weir_stream_supply(weir_start_fn *fn, void *arg)
{
	struct window window = {
		.purpose = SUPPLY,
		.start = fn,
		.arg = arg,
		.size = 1,
	};

	return window_create(weir_stream_repeat(&(struct weir_item){}),
			     &window);
}

static int start_send(void *q, struct weir_item *item, struct weir_future **out)
{
	const void *data = item->data ?: &item->value;
	size_t len = item->data ? item->len : sizeof(item->value);
	int ret;

	if (!item->data && item->parts)
		return weir_fail(
			-EINVAL,
			"a batch or pair cannot be sent: map it to bytes first");
	/* A failure is had again as a future, which can explain it. */
	ret = weir_queue_send(q, data, len, 0);
	if (ret != -EAGAIN && ret != -EPIPE)
		return ret;
	return weir_queue_send_async(q, data, len, WEIR_FOREVER, out);
}

/* Gives each item once it is in @q, which it keeps open. */
struct weir_stream *weir_stream_sending(struct weir_stream *s,
					struct weir_queue *q)
{
	struct window window = {
		.purpose = SEND,
		.start = start_send,
		.arg = q,
		.size = 1,
	};

	s = window_create(weir_stream_require(s, q, "queue"), &window);
	if (q && !weir_stream_check(s))
		refcount_inc(&q->refs);
	return s;
}
