// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Getting and putting cells, for callers that do not have the core's lock. */
#include "core.h"

void weir_core_undo(struct weir_core *core, struct weir_hold *hold)
{
	mutex_lock(&core->lock);
	weir_retry_undo(core, hold);
	weir_core_unlock(core);
}

/* The ring has been outgrown, or the queue has ended. */
static int put_locked(struct weir_core *core, u32 id, struct weir_hold *hold)
{
	int ret;

	mutex_lock(&core->lock);
	ret = weir_store_put(core, id, hold);
	if (ret && id != WEIR_FREE_RING)
		weir_store_put(core, WEIR_FREE_RING, hold);
	weir_core_unlock(core);
	return ret;
}

int weir_core_put_slowly(struct weir_core *core, u32 id, struct weir_hold *hold)
{
	if (weir_put(&core->map, weir_core_newest(core), id, hold))
		return put_locked(core, id, hold);
	weir_core_wake(core, id);
	return 0;
}

/* Ends a hold on a message that is dealt with, on room, or on a buffer. */
int weir_core_release(struct weir_core *core, struct weir_hold *hold)
{
	if (core->pool)
		weir_parcel_put(core->pool, (void *)hold->data);
	if (weir_scrubs_inline(&core->config))
		memset(hold->data, 0, core->map.msg_size);
	return weir_core_put(core, core->map.release_ring, hold);
}

/*
 * Sends for the host, which has set @waiter's wake, payload or parcel, len and
 * priority. Returns what an asynchronous send would, WEIR_PARKED included.
 */
int weir_core_offer(struct weir_core *core, struct weir_waiter *waiter)
{
	struct weir_hold *hold = &waiter->hold;
	int ret = WEIR_JOIN;

	waiter->member = WEIR_CORE_MEMBER;
	if (!core->pool)
		ret = weir_core_try(core, waiter, WEIR_SENDERS, 0, true);
	if (ret < 0)
		return ret;
	if (!ret) {
		memcpy(hold->data, waiter->payload, waiter->len);
		weir_cell_label(hold, waiter->len, READ_ONCE(core->clock.now));
		return weir_core_put(core, WEIR_READY_RING(waiter->priority),
				     hold);
	}
	waiter->side = WEIR_SENDERS;
	waiter->want = WEIR_WANT_SEND;
	waiter->async = true;
	waiter->has_message = true;
	waiter->optional = false;
	return weir_line_join(core, waiter, WEIR_DEADLINE_NEVER);
}

int weir_core_consume_slowly(struct weir_core *core, struct weir_waiter *waiter,
			     ktime_t deadline)
{
	waiter->side = WEIR_RECEIVERS;
	waiter->want = WEIR_WANT_CELL;
	waiter->room = U32_MAX;
	waiter->async = true;
	return weir_line_join(core, waiter, deadline);
}
