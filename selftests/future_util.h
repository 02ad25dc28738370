/* SPDX-License-Identifier: GPL-2.0-only */
/* Queues of numbers, and futures on them. Like util.h, these abort on failure. */
#ifndef WEIR_SELFTESTS_FUTURE_UTIL_H
#define WEIR_SELFTESTS_FUTURE_UTIL_H

#include "util.h"

/* Long enough that a call usually has to wait for it. */
#define MOMENT (20 * MILLISECOND)

/* What a receive of a number returns. */
#define NUMBER_SIZE ((int)sizeof(int))

struct weir_queue *number_queue(struct weir *w, unsigned int capacity,
				unsigned int flags);
void put_number(struct weir_queue *q, int number);
/* Returns the number, or the error. */
int get_number(struct weir_queue *q, int64_t timeout);

struct weir_future *send_later(struct weir_queue *q, int number,
			       int64_t timeout);
struct weir_future *recv_later(struct weir_queue *q, int *number,
			       int64_t timeout);
struct weir_future *terminate_later(struct weir_queue *q);
/* One that has ended with 0. */
struct weir_future *ended_future(struct weir *w);

typedef int64_t step_fn(struct weir_future *, void *, struct weir_future **);

/* A chain, which takes over @f. */
struct weir_future *then(struct weir_future *f, step_fn *step, void *arg);
/* Waits for @f, releases it, and returns its result. */
int64_t outcome(struct weir_future *f);
/* Has a callback add one to @calls. */
void count_end(struct weir_future *f, atomic_int *calls);

bool is_readable(int fd, int64_t timeout);
int count_entries(const char *folder);
bool error_mentions(const char *text);

#endif /* WEIR_SELFTESTS_FUTURE_UTIL_H */
