/* SPDX-License-Identifier: MIT */
/* For the contenders that use libweir. */
#ifndef BENCH_QUEUES_H
#define BENCH_QUEUES_H

#include <weir.h>

#include "transport.h"

static __always_inline long must_weir(long result)
{
	if (result < 0)
		errx(1, "%s", weir_last_error());
	return result;
}

/* Waits for @future, releases it, and returns its result. */
static __always_inline int64_t await_result(struct weir_future *future)
{
	int64_t result;

	must_weir(weir_future_wait(future, WEIR_FOREVER));
	result = must_weir(weir_future_result(future));
	weir_future_put(future);
	return result;
}

static inline struct weir *open_device(void)
{
	struct weir *weir;

	must_weir(weir_open(NULL, &weir));
	return weir;
}

static inline struct weir *open_local(void)
{
	struct weir *weir;

	must_weir(weir_open_local(&weir));
	return weir;
}

static inline struct weir_pool *new_pool(struct weir *weir, size_t capacity,
					 size_t size, unsigned int flags)
{
	struct weir_pool_opts opts = {
		.size = sizeof(opts),
		.capacity = capacity,
		.buf_size = size,
		.flags = flags,
	};
	struct weir_pool *pool;

	must_weir(weir_pool_create(weir, NULL, &opts, &pool));
	return pool;
}

static inline struct weir_queue *new_queue(struct weir *weir, size_t capacity,
					   size_t size, unsigned int flags)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = capacity,
		.msg_size = size,
		.flags = flags,
	};
	struct weir_queue *queue;

	must_weir(weir_queue_create(weir, NULL, &opts, &queue));
	return queue;
}

static inline bool create_ends(struct weir *weir, unsigned int flags,
			       const struct load *load, struct end *out,
			       struct end *in)
{
	out->queue = new_queue(weir, load->slots, load->room, flags);
	*in = *out;
	return true;
}

static inline bool create_unmapped(const struct load *load, struct end *out,
				   struct end *in)
{
	return create_ends(open_device(), WEIR_NO_MAP, load, out, in);
}

static inline struct weir_queue_stat queue_stat(struct weir_queue *queue)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	must_weir(weir_queue_stat(queue, &stat));
	return stat;
}

#endif /* BENCH_QUEUES_H */
