// SPDX-License-Identifier: MIT
/* The floor of a round trip: one cache line each way, whose stamp is its flag. */
#include <ck_pr.h>

#include "transport.h"

static bool create(const struct load *load, struct end *out, struct end *in)
{
	out->queue = alloc_private(SMALL);
	in->queue = out->queue;
	in->state = alloc_private(WORD);
	return load->size == SMALL;
}

static __always_inline void put(const struct end *end, size_t size)
{
	uint64_t *line = end->queue;

	memcpy(line + 1, end->buf + 1, SMALL - WORD);
	/* Pairs with get(). */
	__atomic_store_n(line, end->buf[0], __ATOMIC_RELEASE);
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	uint64_t *line = end->queue, *seen = end->state;

	/* Pairs with put(). */
	while (__atomic_load_n(line, __ATOMIC_ACQUIRE) == *seen)
		ck_pr_stall();
	memcpy(end->buf, line, SMALL);
	*seen = end->buf[0];
	return 1;
}

ONLY_TRANSPORT(put, get, .threads = true, .create = create);
