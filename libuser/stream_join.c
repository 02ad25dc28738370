// SPDX-License-Identifier: MIT
/* One stream of two: one after the other, or side by side. */
#include <stdlib.h>

#include "stream.h"

/* Its source is the stream whose turn it is. */
struct concat {
	struct weir_stream stream;
	struct list_head later;
	bool ended; /* the source has, and is being closed */
};

struct zip {
	struct weir_stream stream;
	struct weir_stream *other;
	bool ended;
	bool has[2];
	struct weir_item parts[2];
};

/* Makes a step whose source is @a, as deep as @b needs. On failure closes both. */
static struct weir_stream *join(struct weir_stream *a, struct weir_stream *b,
				const struct weir_stream *model, size_t size)
{
	int ret = weir_stream_check(a) ?: weir_stream_check(b);
	struct weir_stream *s;

	if (!ret && a == b) {
		weir_record("a stream cannot be joined to itself");
		return weir_stream_failed(a, -EINVAL);
	}
	if (ret) {
		s = weir_stream_failed(a, ret);
	} else {
		a->depth = max(a->depth, b->depth);
		s = weir_stream_extend(a, model, size, 0);
	}
	ret = weir_stream_check(s);
	return ret ? weir_stream_failed(b, ret) : s;
}

static struct concat *concat_of(struct weir_stream *s)
{
	return container_of(s, struct concat, stream);
}

static int concat_pull(struct weir_stream *s, struct weir_pull *pull,
		       struct weir_item *item)
{
	struct concat *concat = concat_of(s);

	do {
		if (!concat->ended) {
			int ret = weir_stream_pull(s->source, pull, item);

			if (!weir_pull_ended(ret) || list_empty(&concat->later))
				return ret;
			concat->ended = true;
		}
		if (!weir_stream_drop(&s->source, pull))
			break;
		s->source = list_first_entry(&concat->later, struct weir_stream,
					     node);
		list_del(&s->source->node);
		concat->ended = false;
	} while (!weir_pull_spent(pull));
	return WEIR_PULL_WAIT;
}

static bool concat_halt(struct weir_stream *s, struct weir_pull *pull)
{
	struct weir_stream *later, *after;
	bool quiet = true;

	list_for_each_entry_safe(later, after, &concat_of(s)->later, node)
		quiet &= weir_stream_halt(later, pull);
	return quiet;
}

static void concat_clear(struct weir_stream *s)
{
	struct weir_stream *later, *after;

	list_for_each_entry_safe(later, after, &concat_of(s)->later, node)
		weir_stream_free(later);
}

static const struct weir_stream_ops concat_ops = {
	.pull = concat_pull,
	.halt = concat_halt,
	.clear = concat_clear,
};

/* Can @other become one of the streams of @s, with no step added? */
static bool has_room(struct weir_stream *s, struct weir_stream *other)
{
	return !weir_stream_check(s) && !weir_stream_check(other) &&
	       s != other && s->ops == &concat_ops && !concat_of(s)->ended &&
	       other->depth < s->depth;
}

struct weir_stream *weir_stream_concat(struct weir_stream *a,
				       struct weir_stream *b)
{
	struct concat concat = { .stream.ops = &concat_ops };

	if (has_room(b, a)) {
		list_add_tail(&b->source->node, concat_of(b)->later.next);
		b->source = a;
		return b;
	}
	if (!has_room(a, b)) {
		a = join(a, b, &concat.stream, sizeof(concat));
		if (weir_stream_check(a))
			return a;
		INIT_LIST_HEAD(&concat_of(a)->later);
	}
	list_add_tail(&b->node, &concat_of(a)->later);
	return a;
}

static struct zip *zip_of(struct weir_stream *s)
{
	return container_of(s, struct zip, stream);
}

static bool zip_halt(struct weir_stream *s, struct weir_pull *pull)
{
	return weir_stream_halt(zip_of(s)->other, pull);
}

static void zip_clear(struct weir_stream *s)
{
	struct zip *zip = zip_of(s);

	weir_stream_free(zip->other);
	zip->other = NULL;
	for (int side = 2; side--;) {
		if (zip->has[side])
			weir_item_end(&zip->parts[side], WEIR_FATE_UNUSED);
		zip->has[side] = false;
	}
}

static int zip_end(struct weir_stream *s, struct weir_pull *pull)
{
	bool quiet = zip_halt(s, pull);

	zip_of(s)->ended = true;
	if (!weir_stream_drop(&s->source, pull) || !quiet)
		return WEIR_PULL_WAIT;
	zip_clear(s);
	return WEIR_PULL_END;
}

static int zip_emit(struct zip *zip, struct weir_item *item)
{
	struct weir_bundle *pair = weir_bundle_get(zip->stream.stock);

	if (!pair)
		return weir_item_none(item, -ENOMEM);
	for (; pair->count < 2; pair->count++) {
		pair->parts[pair->count] = zip->parts[pair->count];
		zip->has[pair->count] = false;
	}
	*item = weir_bundle_item(pair);
	return WEIR_PULL_ITEM;
}

/* In turn, so that which error or end comes first does not depend on timing. */
static int zip_pull(struct weir_stream *s, struct weir_pull *pull,
		    struct weir_item *item)
{
	struct zip *zip = zip_of(s);

	if (zip->ended)
		return zip_end(s, pull);
	for (int side = 0; side < 2; side++) {
		int ret;

		if (zip->has[side])
			continue;
		ret = weir_stream_pull(side ? zip->other : s->source, pull,
				       item);
		if (weir_pull_ended(ret))
			return zip_end(s, pull);
		if (ret != WEIR_PULL_ITEM)
			return ret;
		zip->parts[side] = *item;
		zip->has[side] = true;
	}
	return zip_emit(zip, item);
}

struct weir_stream *weir_stream_zip(struct weir_stream *a,
				    struct weir_stream *b)
{
	static const struct weir_stream_ops ops = {
		.pull = zip_pull,
		.halt = zip_halt,
		.clear = zip_clear,
	};
	struct zip zip = { .stream.ops = &ops, .other = b };

	return weir_stream_add_stock(join(a, b, &zip.stream, sizeof(zip)),
				     weir_bundle_size(2));
}
