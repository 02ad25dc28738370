// SPDX-License-Identifier: MIT
/* Peaks, ages and waiting times, and who holds what, for every kind of object. */
#include <weir_gauges.h>

#include "executor.h"

static struct weir_waits convert_waits(const struct weir_ioc_waits *in)
{
	return (struct weir_waits){ in->count,	in->total_ns, in->p50_ns,
				    in->p90_ns, in->p99_ns,   in->max_ns };
}

int weir_queue_gauges(struct weir_queue *q, struct weir_gauges *gauges)
{
	struct weir_ioc_gauges in;
	struct weir_gauges known;
	int ret = weir_stat_check(gauges);

	if (ret)
		return ret;
	ret = weir_handle_call(q, WEIR_IOC_GAUGES, (uintptr_t)&in);
	if (ret)
		return weir_fail_errno(ret);
	known = (struct weir_gauges){
		.peak = in.peak,
		.received = in.received,
		.oldest_ns = in.oldest_ns,
		.senders = convert_waits(&in.waits[WEIR_SENDERS]),
		.receivers = convert_waits(&in.waits[WEIR_RECEIVERS]),
	};
	weir_stat_out(gauges, &known);
	return 0;
}

int weir_pool_gauges(struct weir_pool *p, struct weir_gauges *gauges)
{
	return weir_queue_gauges(&p->handle, gauges);
}

static int fail_wrapped(void)
{
	return weir_fail(-EOPNOTSUPP,
			 "a wrapped executor's queue is the other library's");
}

int weir_executor_gauges(struct weir_executor *ex, struct weir_gauges *gauges)
{
	return ex->q ? weir_queue_gauges(ex->q, gauges) : fail_wrapped();
}

int weir_queue_holders(struct weir_queue *q, unsigned int from,
		       struct weir_holder *holders, unsigned int count)
{
	struct weir_ioc_holders list = { .from = from,
					 .count = WEIR_HOLDERS_AT_ONCE };
	unsigned int done = 0;
	int ret;

	if (count && !holders)
		return weir_fail_errno(-EFAULT);
	while (done < count && list.count == WEIR_HOLDERS_AT_ONCE) {
		ret = weir_handle_call(q, WEIR_IOC_HOLDERS, (uintptr_t)&list);
		if (ret)
			return weir_fail_errno(ret);
		for (u32 i = 0; i < list.count && done < count; i++) {
			holders[done++] = (struct weir_holder){
				.index = list.holders[i].cell,
				.pid = list.holders[i].pid,
				.held_ns = list.holders[i].held_ns,
			};
			list.from = list.holders[i].cell + 1;
		}
	}
	return done;
}

int weir_pool_holders(struct weir_pool *p, unsigned int from,
		      struct weir_holder *holders, unsigned int count)
{
	return weir_queue_holders(&p->handle, from, holders, count);
}

int weir_executor_holders(struct weir_executor *ex, unsigned int from,
			  struct weir_holder *holders, unsigned int count)
{
	return ex->q ? weir_queue_holders(ex->q, from, holders, count) :
		       fail_wrapped();
}
