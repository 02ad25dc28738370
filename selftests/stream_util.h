/* SPDX-License-Identifier: GPL-2.0-only */
/* Callbacks and checks that the tests of streams share. */
#ifndef WEIR_SELFTESTS_STREAM_UTIL_H
#define WEIR_SELFTESTS_STREAM_UTIL_H

#include <weir_executor.h>
#include <weir_stream.h>

#include "future_fixture.h"

static inline int read_number(void *arg, struct weir_item *item)
{
	CHECK_EQ(NUMBER_SIZE, item->len);
	item->value = *(int *)item->data;
	return 0;
}

/* The messages of a queue of numbers, as values. */
static inline struct weir_stream *numbers_of(struct weir_queue *q)
{
	return weir_stream_map(weir_stream_queue(q), read_number, NULL);
}

static inline int count_parts(void *arg, struct weir_item *item)
{
	item->value = item->count;
	return 0;
}

static inline int add_value(void *arg, int64_t *sum,
			    const struct weir_item *item)
{
	*sum += item->value;
	return 0;
}

static inline int is_ready(void *arg, struct weir_item *item,
			   struct weir_future **out)
{
	return 0;
}

/* Returns the next value or error, or -EPIPE at the end. */
static inline int64_t next_value(struct weir_stream *s, int64_t timeout)
{
	struct weir_item item;
	int ret = weir_stream_next(s, &item, timeout);
	int64_t value = item.value;

	weir_item_ack(&item);
	return ret > 0 ? value : ret ?: -EPIPE;
}

/* @s has exactly these values and errors. It is closed. */
#define CHECK_GIVES(s, ...)                                                  \
	do {                                                                 \
		const int64_t wanted[] = { __VA_ARGS__, -EPIPE };            \
		struct weir_stream *checked = (s);                           \
		for (size_t nr = 0; nr < ARRAY_SIZE(wanted); nr++)           \
			CHECK_EQ(wanted[nr], next_value(checked, PATIENCE)); \
		weir_stream_close(checked);                                  \
	} while (0)

#endif /* WEIR_SELFTESTS_STREAM_UTIL_H */
