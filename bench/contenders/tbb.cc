// SPDX-License-Identifier: MIT
#include <tbb/concurrent_queue.h>

#include "transport.h"

using queue = tbb::concurrent_bounded_queue<small_message>;

static bool create(const struct load *load, struct end *out, struct end *in)
{
	queue *shared = new queue;

	shared->set_capacity(load->slots);
	out->queue = shared;
	*in = *out;
	return load->size == SMALL;
}

static __always_inline void put(const struct end *end, size_t)
{
	static_cast<queue *>(end->queue)->push(*small(end));
}

static __always_inline unsigned int get(const struct end *end, size_t)
{
	static_cast<queue *>(end->queue)->pop(*small(end));
	return 1;
}

ONLY_TRANSPORT(put, get, .threads = true, .create = create);
