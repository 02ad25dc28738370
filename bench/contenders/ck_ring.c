// SPDX-License-Identifier: MIT
/* A ceiling: it never sleeps. Like weir's queue, it is for any number of threads. */
#include <ck_ring.h>

#include "transport.h"

CK_RING_PROTOTYPE(small, small_message)

static bool create(const struct load *load, struct end *out, struct end *in)
{
	out->queue = alloc_private(sizeof(struct ck_ring));
	out->state = alloc_private(load->slots * sizeof(struct small_message));
	ck_ring_init(out->queue, load->slots);
	*in = *out;
	return load->size == SMALL;
}

static __always_inline void put(const struct end *end, size_t size)
{
	while (!ck_ring_enqueue_mpmc_small(end->queue, end->state, small(end)))
		ck_pr_stall();
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	while (!ck_ring_dequeue_mpmc_small(end->queue, end->state, small(end)))
		ck_pr_stall();
	return 1;
}

ONLY_TRANSPORT(put, get, .threads = true, .create = create);
