/* SPDX-License-Identifier: MIT */
/* For the contenders that use io_uring. */
#ifndef BENCH_RINGS_H
#define BENCH_RINGS_H

#include <liburing.h>

#include "util.h"

static __always_inline int must_uring(int result)
{
	if (result < 0)
		errx(1, "io_uring: %s", strerror(-result));
	return result;
}

static inline void init_ring(struct io_uring *ring, unsigned int entries)
{
	must_uring(io_uring_queue_init(entries, ring,
				       IORING_SETUP_SINGLE_ISSUER |
					       IORING_SETUP_DEFER_TASKRUN));
	must_uring(io_uring_register_ring_fd(ring));
}

/* Waits for a completion, which must be a success. @user_data may be NULL. */
static __always_inline int next_result(struct io_uring *ring,
				       uint64_t *user_data)
{
	struct io_uring_cqe *cqe;
	int result;

	must_uring(io_uring_wait_cqe(ring, &cqe));
	result = cqe->res;
	if (user_data)
		*user_data = cqe->user_data;
	io_uring_cq_advance(ring, 1);
	return must_uring(result);
}

#endif /* BENCH_RINGS_H */
