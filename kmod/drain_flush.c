// SPDX-License-Identifier: GPL-2.0-only
/*
 * A drain's flush. It waits until the writing has passed the tails that the rings
 * had when it began, so senders that go on cannot keep it waiting.
 */
#include "drain.h"

/* A spoilt ring gives any position, and then ends the drain. */
static u64 position_of(struct weir_core *core, u32 priority, enum weir_end end)
{
	struct weir_ring ring = weir_core_ring(core, WEIR_READY_RING(priority));
	struct weir_probe probe;

	weir_ring_find(&ring, end, &probe);
	return probe.position;
}

/* The drain holds nothing, so whatever it took before the heads is written. */
void weir_flush_answer(struct weir_drain *drain, s64 ticket)
{
	struct weir_core *core = weir_drain_core(drain);

	if (drain->in_line || READ_ONCE(core->retries))
		return;
	for (u32 i = 0; i < core->config.priorities; i++)
		WRITE_ONCE(drain->written_to[i],
			   position_of(core, i, WEIR_HEAD));
	WRITE_ONCE(drain->answered, ticket);
	wake_up_all(&drain->flushers);
}

/* Returns what a flush should, or WEIR_PARKED. */
static int flush_result(struct weir_drain *drain, s64 ticket, const u64 *tails)
{
	bool written = READ_ONCE(drain->answered) >= ticket;

	for (u32 i = 0; i < weir_drain_core(drain)->config.priorities; i++)
		written &= READ_ONCE(drain->written_to[i]) >= tails[i];
	if (written)
		return 0;
	/* Pairs with weir_drain_end(). */
	if (smp_load_acquire(&drain->ended))
		return READ_ONCE(drain->error);
	/* Pairs with stall(). */
	if (smp_load_acquire(&drain->failed) >= ticket)
		return READ_ONCE(drain->last_error);
	return WEIR_PARKED;
}

/* The caller has a reference to the drain, which may be stopped meanwhile. */
int weir_flush_wait(struct weir_drain *drain, ktime_t deadline)
{
	struct weir_core *core = weir_drain_core(drain);
	u64 tails[WEIR_MAX_PRIORITIES];
	int ret, result;
	s64 ticket;

	for (u32 i = 0; i < core->config.priorities; i++)
		tails[i] = position_of(core, i, WEIR_TAIL);
	ticket = atomic64_inc_return(&drain->tickets);
	weir_labour_start(&drain->labour);

	/* A timeout below zero would never end. */
	ret = wait_event_interruptible_hrtimeout(
		drain->flushers,
		(result = flush_result(drain, ticket, tails)) != WEIR_PARKED,
		deadline == WEIR_DEADLINE_NEVER ?
			KTIME_MAX :
			max(deadline - ktime_get(), 0LL));
	if (ret)
		return ret == -ETIME ? -ETIMEDOUT : ret;
	if (result || !weir_drain_syncs(drain))
		return result;

	if (mutex_lock_killable(&drain->lock))
		return -EINTR;
	weir_drain_sync(drain);
	ret = drain->sync_error;
	drain->sync_error = 0;
	mutex_unlock(&drain->lock);
	return ret;
}
