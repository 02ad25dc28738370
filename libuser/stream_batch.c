// SPDX-License-Identifier: MIT
/* Gathering items into batches. */
#include "stream.h"

struct batch {
	struct weir_stream stream;
	size_t size;
	int64_t span_ns;
	int (*fits)(void *arg, const struct weir_item *batch,
		    const struct weir_item *item);
	void *arg;

	struct weir_bundle *bundle; /* NULL, or not empty */
	ktime_t deadline;
	/* What cut the last batch short, and comes next; or a wait. */
	int next_status;
	struct weir_item next;
};

static struct batch *batch_of(struct weir_stream *s)
{
	return container_of(s, struct batch, stream);
}

static int emit(struct batch *batch, struct weir_item *item)
{
	*item = weir_bundle_item(batch->bundle);
	batch->bundle = NULL;
	return WEIR_PULL_ITEM;
}

static int fetch(struct batch *batch, struct weir_pull *pull,
		 struct weir_item *item)
{
	int ret = batch->next_status;

	if (ret == WEIR_PULL_WAIT)
		return weir_stream_pull(batch->stream.source, pull, item);
	batch->next_status = WEIR_PULL_WAIT;
	*item = batch->next;
	return ret;
}

/* Returns 1 if @item is now a part, 0 if it is for the next batch, or an error. */
static int add(struct batch *batch, const struct weir_item *item)
{
	if (!batch->bundle) {
		batch->bundle = weir_bundle_get(batch->stream.stock);
		if (!batch->bundle)
			return -ENOMEM;
		batch->deadline = weir_deadline(batch->span_ns);
	} else if (batch->fits) {
		struct weir_item sofar = weir_bundle_item(batch->bundle);
		int ret = batch->fits(batch->arg, &sofar, item);

		if (ret <= 0)
			return ret;
	}
	batch->bundle->parts[batch->bundle->count++] = *item;
	return 1;
}

/* A span of 0 gathers what is ready, so it ends only at a wait. */
static bool is_complete(struct batch *batch)
{
	return batch->bundle->count == batch->size ||
	       (batch->span_ns > 0 && weir_deadline_passed(batch->deadline));
}

/* The source has given something that cannot be added. */
static int interrupt(struct batch *batch, struct weir_pull *pull, int status,
		     struct weir_item *item)
{
	if (!batch->bundle)
		return status;
	if (status == WEIR_PULL_WAIT) {
		if (!weir_deadline_passed(batch->deadline)) {
			weir_pull_by(pull, batch->deadline);
			return status;
		}
	} else if (weir_pull_gave(status) || status == WEIR_PULL_END) {
		batch->next_status = status;
		batch->next = *item;
	}
	return emit(batch, item);
}

static int batch_pull(struct weir_stream *s, struct weir_pull *pull,
		      struct weir_item *item)
{
	struct batch *batch = batch_of(s);

	for (;;) {
		int status = fetch(batch, pull, item), added = 0;

		if (status == WEIR_PULL_ITEM)
			added = add(batch, item);
		if (added <= 0)
			return interrupt(batch, pull, added ?: status, item);
		if (is_complete(batch))
			return emit(batch, item);
		if (weir_pull_spent(pull))
			return WEIR_PULL_WAIT;
	}
}

static void batch_clear(struct weir_stream *s)
{
	struct batch *batch = batch_of(s);

	if (weir_pull_gave(batch->next_status))
		weir_item_end(&batch->next, WEIR_FATE_UNUSED);
	if (batch->bundle)
		weir_claims_release(&batch->bundle->claim, WEIR_FATE_UNUSED);
}

static struct weir_stream *batch_create(struct weir_stream *s,
					struct batch batch)
{
	static const struct weir_stream_ops ops = {
		.pull = batch_pull,
		.clear = batch_clear,
	};

	batch.stream.ops = &ops;
	batch.next_status = WEIR_PULL_WAIT;
	s = weir_stream_limit(s, batch.size, WEIR_STREAM_BATCH_MAX,
			      "items in a batch");
	s = weir_stream_extend(s, &batch.stream, sizeof(batch), 0);
	return weir_stream_add_stock(s, weir_bundle_size(batch.size));
}

struct weir_stream *weir_stream_batch_within(struct weir_stream *s,
					     size_t count, int64_t span_ns)
{
	return batch_create(s, (struct batch){ .size = count,
					       .span_ns = span_ns });
}

struct weir_stream *weir_stream_batch(struct weir_stream *s, size_t count)
{
	return weir_stream_batch_within(s, count, WEIR_FOREVER);
}

struct weir_stream *weir_stream_batch_while(
	struct weir_stream *s, size_t count,
	int (*fits)(void *arg, const struct weir_item *batch,
		    const struct weir_item *item),
	void *arg)
{
	struct batch batch = {
		.size = count,
		.span_ns = WEIR_FOREVER,
		.fits = fits,
		.arg = arg,
	};

	return batch_create(weir_stream_require(s, fits, "callback"), batch);
}
