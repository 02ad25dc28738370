// SPDX-License-Identifier: MIT
// A ceiling: it never sleeps.
#include <atomic_queue/atomic_queue.h>

#include "transport.h"

using queue = atomic_queue::AtomicQueue2<small_message, SLOTS>;

static bool create(const struct load *load, struct end *out, struct end *in)
{
	out->queue = new queue;
	*in = *out;
	return load->size == SMALL;
}

static __always_inline void put(const struct end *end, size_t)
{
	static_cast<queue *>(end->queue)->push(*small(end));
}

static __always_inline unsigned int get(const struct end *end, size_t)
{
	*small(end) = static_cast<queue *>(end->queue)->pop();
	return 1;
}

ONLY_TRANSPORT(put, get, .threads = true, .create = create);
