/* SPDX-License-Identifier: MIT */
/* The loop for pools of objects. JavaPool.java does the same. */
#ifndef BENCH_LOANS_H
#define BENCH_LOANS_H

#include "transport.h"

/* An object is zeroed at first, and has this many bytes to itself. */
#define OBJECT_SIZE NO_FALSE_SHARING

/* Borrows an object, calls use_object() and returns it. */
typedef void lend_fn(void *pool, uint64_t borrower);

static __always_inline void pass_object(uint64_t *user, uint64_t from,
					uint64_t to)
{
	if (__atomic_load_n(user, __ATOMIC_RELAXED) != from)
		errx(1, "an object was lent twice");
	__atomic_store_n(user, to, __ATOMIC_RELAXED);
}

static __always_inline void use_object(void *object, uint64_t borrower)
{
	pass_object(object, 0, borrower);
	pass_object(object, borrower, 0);
}

static __always_inline void work_on_loans(struct worker *worker, lend_fn *lend)
{
	const uint64_t borrower = worker->out.index + 1;
	struct tally loans = worker->sent;
	const bool *stop = worker->stop;
	void *pool = worker->out.queue;

	for (; !__atomic_load_n(stop, __ATOMIC_RELAXED); loans.count++)
		lend(pool, borrower);
	publish(&worker->sent, loans);
	publish(&worker->received, loans);
}

#endif /* BENCH_LOANS_H */
