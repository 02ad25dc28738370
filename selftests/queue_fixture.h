/* SPDX-License-Identifier: GPL-2.0-only */
/* The fixture of queue_*_test.c: one queue, with a door at each end. */
#ifndef WEIR_SELFTESTS_QUEUE_FIXTURE_H
#define WEIR_SELFTESTS_QUEUE_FIXTURE_H

#include <kselftest_harness.h>

#include "numbered.h"

/* A timeout that a test waits for, and a delay that it never sees the end of. */
#define BRIEFLY (5 * MILLISECOND)
#define AN_HOUR (3600 * SECOND)

/* In seconds, for a case that does much work on a slow or busy machine. */
#define LONG_CASE 300

FIXTURE(door) {
	struct weir *w;
	struct weir_queue *q; /* for the calls that have no door */
	struct handle tx;
	struct handle rx;
};

#include "door_variants.h"

static inline void close_queue(FIXTURE_DATA(door) * self)
{
	door_close(&self->tx);
	door_close(&self->rx);
	weir_queue_close(self->q);
}

FIXTURE_SETUP(door)
{
	self->w = door_context(variant->sender);
}

FIXTURE_TEARDOWN(door)
{
	/* A failed case may have left threads inside the queue. */
	if (!__test_passed(_metadata))
		return;
	close_queue(self);
	weir_close(self->w);
}

static inline struct weir_queue *new_queue(struct weir *w,
					   struct weir_queue_opts opts)
{
	struct weir_queue *q;

	opts.size = sizeof(opts);
	opts.msg_size = opts.msg_size ?: NUMBERED_SIZE;
	CHECK_EQ(0, weir_queue_create(w, NULL, &opts, &q));
	return q;
}

static inline void use_queue(FIXTURE_DATA(door) * self,
			     const FIXTURE_VARIANT(door) * variant,
			     struct weir_queue *q)
{
	close_queue(self);
	self->q = q;
	door_open(&self->tx, variant->sender, q);
	door_open(&self->rx, variant->receiver, q);
}

/* Both take fields of struct weir_queue_opts. CREATE() replaces self->q. */
#define NEW_QUEUE(...) \
	new_queue(self->w, (struct weir_queue_opts){ __VA_ARGS__ })
#define CREATE(...) use_queue(self, variant, NEW_QUEUE(__VA_ARGS__))

static inline int set_queue(struct weir_queue *q, uint32_t fields,
			    uint64_t capacity, uint32_t overflow)
{
	struct weir_settings settings = {
		.size = sizeof(settings),
		.fields = fields,
		.capacity = capacity,
		.overflow = overflow,
	};

	return weir_queue_set(q, &settings);
}

static inline void set_capacity(struct weir_queue *q, uint32_t capacity)
{
	CHECK_EQ(0, set_queue(q, WEIR_SET_CAPACITY, capacity, 0));
}

static inline void set_overflow(struct weir_queue *q, uint32_t overflow)
{
	CHECK_EQ(0, set_queue(q, WEIR_SET_OVERFLOW, 0, overflow));
}

struct count {
	const char *name;
	uint64_t value;
};

struct counts {
	struct count each[15];
};

static inline struct counts counts_in(struct weir_queue_stat stat)
{
#define COUNT(field) ((struct count){ #field, stat.field })
	return (struct counts){
		{ COUNT(sent), COUNT(queued), COUNT(delayed), COUNT(held),
		  COUNT(reserved), COUNT(set_aside), COUNT(acked),
		  COUNT(redelivered), COUNT(reclaimed), COUNT(expired),
		  COUNT(rejected), COUNT(dropped), COUNT(dead_lettered),
		  COUNT(waiting_senders), COUNT(waiting_receivers) }
	};
#undef COUNT
}

static inline void check_counts(const char *file, int line,
				struct weir_queue_stat wanted,
				struct weir_queue_stat got)
{
	struct counts ours = counts_in(wanted), theirs = counts_in(got);

	for (size_t i = 0; i < ARRAY_SIZE(ours.each); i++)
		check_equal(file, line, ours.each[i].name, ours.each[i].value,
			    theirs.each[i].value);
}

/* Takes fields of struct weir_queue_stat. Every count not named must be zero. */
#define CHECK_COUNTS(q, ...)             \
	check_counts(__FILE__, __LINE__, \
		     (struct weir_queue_stat){ __VA_ARGS__ }, stat_of(q))

/* Does the last failure's sentence have @words, where @h's door gives one? */
static inline bool explains(const struct handle *h, const char *words)
{
	return h->door->ops->bare_errors || strstr(weir_last_error(), words);
}

/* The queue must be empty, and have room for exactly @capacity messages. */
static inline void check_room(FIXTURE_DATA(door) * self, uint32_t capacity)
{
	CHECK_EQ(-EAGAIN, numbered_recv(&self->rx, 0));
	numbered_fill(&self->tx, 1, capacity);
	CHECK_EQ(-EAGAIN, numbered_send(&self->tx, 0, 0));
	numbered_drain(&self->rx, 1, capacity);
	CHECK_EQ(-EAGAIN, numbered_recv(&self->rx, 0));
}

#endif /* WEIR_SELFTESTS_QUEUE_FIXTURE_H */
