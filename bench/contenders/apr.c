// SPDX-License-Identifier: MIT
#include <apr_general.h>
#include <apr_queue.h>

#include "parcels.h"

static bool create(const struct load *load, struct end *out, struct end *in)
{
	apr_queue_t *queue;
	apr_pool_t *pool;

	if (apr_initialize() || apr_pool_create(&pool, NULL) ||
	    apr_queue_create(&queue, load->slots, pool))
		errx(1, "cannot make a queue");
	out->queue = queue;
	*in = *out;
	return load->size == SMALL;
}

/* A woken thread gets APR_EINTR if another one was quicker. */
static __always_inline bool overtaken(apr_status_t status)
{
	if (status && status != APR_EINTR)
		errx(1, "APR error %d", status);
	return status;
}

static __always_inline void put(const struct end *end, size_t size)
{
	void *parcel = pack(end);

	while (overtaken(apr_queue_push(end->queue, parcel)))
		;
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	void *parcel;

	while (overtaken(apr_queue_pop(end->queue, &parcel)))
		;
	return unpack(end, parcel);
}

ONLY_TRANSPORT(put, get, .threads = true, .create = create,
	       .attach = attach_parcels);
