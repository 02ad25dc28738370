// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An object's counters, and who holds its cells. */
#include "core.h"

/* Positions count what went through a ring, so the fast path counts nothing. */
int weir_measure_ring(struct weir_core *core, u32 id, u64 *total, u32 *depth)
{
	struct weir_ring ring = weir_core_ring(core, id);
	struct weir_probe head, tail;

	/* The tail first, so that the depth never exceeds the capacity. */
	if (weir_ring_find(&ring, WEIR_TAIL, &tail) == -EUCLEAN ||
	    weir_ring_find(&ring, WEIR_HEAD, &head) == -EUCLEAN)
		return -EUCLEAN;
	*total += tail.position - WEIR_ORIGIN;
	*depth += tail.position - min(head.position, tail.position);
	return 0;
}

/* The cells that are neither free nor spare. */
u32 weir_count_in_use(struct weir_core *core)
{
	u32 cells = core->newest->end - core->spare.count, idle = 0;
	u64 recycled = 0;

	lockdep_assert_held(&core->lock);

	weir_measure_ring(core, WEIR_FREE_RING, &recycled, &idle);
	return cells - min(idle, cells);
}

void weir_count_holds(struct weir_core *core, struct weir_ioc_stat *stat)
{
	u32 cells = weir_core_newest(core)->end;

	for (u32 index = 0; index < cells; index++) {
		u64 word = weir_core_word(core, index);

		if (weir_word_is_taken(word))
			stat->held++;
		else if (word & WEIR_STATE_MASK && weir_word_member(word))
			stat->reserved++;
		cond_resched();
	}
}

/* Fills in all but the names, owner and members. @stat starts zeroed. */
int weir_core_stat(struct weir_core *core, struct weir_ioc_stat *stat)
{
	const struct weir_counters *counters = &core->counters;
	u64 unacked, recycled = 0;
	bool any_held;
	int ret;

	mutex_lock(&core->lock);
	stat->config = core->config;
	if (core->pool)
		stat->config.msg_size = core->pool->map.msg_size;
	stat->state = (core->terminated ? WEIR_STATE_TERMINATED : 0) |
		      (core->removed ? WEIR_STATE_REMOVED : 0);
	stat->queued = core->retries;
	stat->sent = counters->adopted;
	stat->delayed = core->delayed;
	stat->set_aside = core->aside.count;
	stat->waiting_senders = core->lines[WEIR_SENDERS].count;
	stat->waiting_receivers = core->lines[WEIR_RECEIVERS].count;
	stat->memory = core->memory;
	stat->redelivered = counters->redelivered;
	stat->reclaimed = counters->reclaimed;
	stat->expired = counters->expired;
	stat->rejected = counters->rejected;
	stat->dropped = counters->discarded + counters->evicted;
	stat->dead_lettered = counters->dead_lettered;

	ret = weir_measure_ring(core, WEIR_FREE_RING, &recycled, &stat->idle);
	for (u32 id = WEIR_READY_RING(0); id < core->map.rings && !ret; id++)
		ret = weir_measure_ring(core, id, &stat->sent, &stat->queued);
	stat->acquired = recycled - stat->idle - counters->withdrawn;
	stat->carried = core->carried;
	if (core->crew)
		stat->held += weir_crew_busy(core);
	unacked = (u64)stat->queued + stat->delayed + stat->set_aside;
	any_held = unacked + stat->idle + core->spare.count !=
		   core->newest->end;
	unacked += counters->evicted + counters->dead_lettered;
	mutex_unlock(&core->lock);

	if (any_held)
		weir_count_holds(core, stat);
	stat->acked = stat->sent - min(unacked + stat->held, stat->sent);
	return ret;
}

/* Lists the leased cells, with a member's id in the place of each PID. */
void weir_core_holders(struct weir_core *core, struct weir_ioc_holders *list)
{
	const struct weir_block *newest = weir_core_newest(core);
	struct weir_hold hold;

	list->count = 0;
	for (u32 index = list->from;
	     index < newest->end && list->count < WEIR_HOLDERS_AT_ONCE;
	     index++) {
		u64 word = weir_core_word(core, index);
		u32 since;

		cond_resched();
		if ((word & WEIR_STATE_MASK) != WEIR_LEASED ||
		    !weir_word_member(word))
			continue;
		weir_cell_locate(&core->map, newest, index, &hold);
		/* Before the clock, or the age could be less than nothing. */
		since = smp_load_acquire(&hold.cell->since);
		list->holders[list->count++] = (struct weir_ioc_holder){
			.cell = index,
			.pid = weir_word_member(word),
			.held_ns = weir_clock_age(core, since),
		};
	}
}
