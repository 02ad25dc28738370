/* SPDX-License-Identifier: MIT */
/* Peaks, ages and waiting times, which an object's counters do not have. */
#ifndef WEIR_GAUGES_H
#define WEIR_GAUGES_H

#include <weir_executor.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * The calls that have had to stand in line, since the object was made. A
 * percentile is right to within a fifth.
 */
struct weir_waits {
	uint64_t count;
	int64_t total_ns;
	int64_t p50_ns;
	int64_t p90_ns;
	int64_t p99_ns;
	int64_t max_ns;
};

struct weir_gauges {
	uint32_t size; /* set it to sizeof(struct weir_gauges) */
	/* The most that were ever queued, summed over priorities; of a pool, out. */
	uint32_t peak;
	uint64_t received; /* deliveries, with the repeated ones */
	/*
	 * How long the oldest queued one has waited since it was sent or came
	 * back, to within about 0.1 s. 0 if there is none, and in local mode.
	 */
	int64_t oldest_ns;
	struct weir_waits senders; /* or those that acquire, or submit */
	struct weir_waits receivers; /* or idle workers */
};

/* Each fills in @gauges. A wrapped executor has none: -EOPNOTSUPP. */
int weir_queue_gauges(struct weir_queue *q, struct weir_gauges *gauges);
int weir_pool_gauges(struct weir_pool *p, struct weir_gauges *gauges);
int weir_executor_gauges(struct weir_executor *ex, struct weir_gauges *gauges);

/*
 * As weir_pool_holders(), for messages that are taken or reserved, and for tasks
 * that processes are running. Their ages are as exact as @oldest_ns.
 */
int weir_queue_holders(struct weir_queue *q, unsigned int from,
		       struct weir_holder *holders, unsigned int count);
int weir_executor_holders(struct weir_executor *ex, unsigned int from,
			  struct weir_holder *holders, unsigned int count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_GAUGES_H */
