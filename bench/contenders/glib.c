// SPDX-License-Identifier: MIT
/* GAsyncQueue has no bound, so a sender waits only when out of parcels. */
#include <glib.h>

#include "parcels.h"

static bool create(const struct load *load, struct end *out, struct end *in)
{
	out->queue = g_async_queue_new();
	*in = *out;
	return load->size == SMALL;
}

static __always_inline void put(const struct end *end, size_t size)
{
	g_async_queue_push(end->queue, pack(end));
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	return unpack(end, g_async_queue_pop(end->queue));
}

ONLY_TRANSPORT(put, get, .threads = true, .create = create,
	       .attach = attach_parcels);
