/* SPDX-License-Identifier: MIT */
/*
 * Payloads for queues that carry only a pointer. Each sender has a ring of
 * parcels, and a receiver frees one by clearing its stamp: no allocator, and
 * no cache line besides the payload's own.
 */
#ifndef BENCH_PARCELS_H
#define BENCH_PARCELS_H

#include <sched.h>

#include "transport.h"

/* More than a bounded queue and its receivers can hold. */
#define PARCELS (2 * SLOTS)

struct parcels {
	struct small_message ring[PARCELS];
	unsigned int next;
};

static inline void attach_parcels(struct end *end)
{
	if (end->sending)
		end->state = alloc_private(sizeof(struct parcels));
}

static __always_inline void *pack(const struct end *end)
{
	struct parcels *parcels = end->state;

	for (;;) {
		uint64_t *words =
			parcels->ring[parcels->next++ % PARCELS].words;

		/* Pairs with the release in unpack(). */
		if (!__atomic_load_n(words, __ATOMIC_ACQUIRE))
			return memcpy(words, end->buf, SMALL);
		sched_yield();
	}
}

static __always_inline unsigned int unpack(const struct end *end,
					   uint64_t *words)
{
	memcpy(end->buf, words, SMALL);
	/* Pairs with the acquire in pack(). */
	__atomic_store_n(words, 0, __ATOMIC_RELEASE);
	return 1;
}

#endif /* BENCH_PARCELS_H */
