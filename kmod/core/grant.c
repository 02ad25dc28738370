// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the first waiter in a line gets, and what a full queue does about it. */
#include "core.h"

/* Returns -EAGAIN for a ring that is empty, sealed or not. */
static int get(struct weir_core *core, u32 id, u32 member, u32 room,
	       struct weir_hold *hold)
{
	struct weir_ring ring = weir_core_ring(core, id);
	int ret = weir_ring_get(&ring, WEIR_HELD | member, room, hold);

	if (ret != -EPIPE)
		return ret;
	return core->sealed && id != WEIR_FREE_RING ? -EAGAIN : -EUCLEAN;
}

static int grant_message(struct weir_core *core, struct weir_waiter *waiter)
{
	int ret = -EAGAIN;

	if (core->retry.count)
		return weir_retry_get(core, waiter);

	waiter->deliveries = 1;
	for (u32 id = core->map.rings - 1; id && ret == -EAGAIN; id--)
		ret = get(core, id, waiter->member, waiter->room,
			  &waiter->hold);
	return ret;
}

/*
 * Drops the oldest message of the lowest priority, and holds its cell for
 * @member. Messages that came back are older than any that was never taken.
 */
static int evict(struct weir_core *core, u32 member, struct weir_hold *hold)
{
	u32 retry_ring = core->map.rings;
	int ret = -EAGAIN;

	if (core->retry.count) {
		weir_store_look(core, core->retry.head, hold);
		retry_ring = WEIR_READY_RING(weir_word_priority(hold->word));
	}
	for (u32 id = WEIR_READY_RING(0);
	     id < min(retry_ring, core->map.rings) && ret == -EAGAIN; id++)
		ret = get(core, id, WEIR_CORE_MEMBER, U32_MAX, hold);
	if (ret == -EAGAIN && core->retry.count) {
		weir_cell_locate(&core->map, core->newest,
				 weir_list_pop(core, &core->retry), hold);
		ret = 0;
	}
	if (ret)
		return ret;
	core->counters.evicted++;
	weir_store_rename(core, hold, WEIR_FREE_RING, member);
	return 0;
}

/* A queue that cannot have the memory to grow is simply full. */
static int get_room(struct weir_core *core, u32 member, struct weir_hold *hold)
{
	const struct weir_ioc_config *config = &core->config;
	u32 capacity;
	int ret;

	for (;;) {
		weir_store_trim(core);
		ret = weir_store_is_oversized(core) ?
			      -EAGAIN :
			      get(core, WEIR_FREE_RING, member, 0, hold);
		if (ret != -EAGAIN || !(config->flags & WEIR_CONFIG_ELASTIC) ||
		    config->capacity == config->max_capacity)
			return ret;
		/* Use the memory that there is before asking for more. */
		capacity = min(2 * config->capacity, config->max_capacity);
		if (config->capacity < core->newest->end)
			capacity = min(capacity, core->newest->end);
		core->stunted = weir_store_resize(core, capacity);
		if (core->stunted)
			return -EAGAIN;
	}
}

static int overflow(struct weir_core *core, struct weir_waiter *waiter,
		    u32 member)
{
	u32 policy = core->config.overflow;
	int ret;

	if (policy == WEIR_FULL_WAIT)
		return -EAGAIN;
	if (policy == WEIR_FULL_DISCARD_OLDEST) {
		ret = evict(core, member, &waiter->hold);
		if (ret != -EAGAIN)
			return ret;
	}
	if (policy != WEIR_FULL_REJECT && waiter->has_message) {
		core->counters.discarded++;
		return WEIR_DISCARDED;
	}
	if (waiter->optional)
		return -EAGAIN;
	core->counters.rejected++;
	return -ENOBUFS;
}

static int send_in(struct weir_core *core, struct weir_hold *hold,
		   const void *data, u32 len, u32 priority)
{
	memcpy(hold->data, data, len);
	WRITE_ONCE(hold->cell->len, len);
	return weir_store_put(core, WEIR_READY_RING(priority), hold);
}

/* Sends from the core's own memory, if there is room without any policy. */
int weir_grant_send(struct weir_core *core, const void *data, u32 len,
		    u32 priority)
{
	struct weir_hold hold;
	int ret;

	lockdep_assert_held(&core->lock);

	if (core->terminated || core->removed ||
	    core->lines[WEIR_SENDERS].count)
		return -EAGAIN;
	ret = get_room(core, WEIR_CORE_MEMBER, &hold);
	if (ret)
		return ret;
	return send_in(core, &hold, data, len,
		       min(priority, core->config.priorities - 1));
}

static int grant_room(struct weir_core *core, struct weir_waiter *waiter)
{
	bool sends = waiter->want == WEIR_WANT_SEND;
	u32 member = sends ? WEIR_CORE_MEMBER : waiter->member;
	int ret = get_room(core, member, &waiter->hold);

	if (ret == -EAGAIN)
		ret = overflow(core, waiter, member);
	if (ret || !sends)
		return ret;
	return send_in(core, &waiter->hold, waiter->payload, waiter->len,
		       waiter->priority);
}

/* Returns the waiter's result, or -EAGAIN if it has to wait on. */
int weir_grant(struct weir_core *core, struct weir_waiter *waiter)
{
	lockdep_assert_held(&core->lock);

	if (core->removed)
		return -EIDRM;
	if (waiter->want == WEIR_WANT_SEAL)
		return weir_state_seal(core, true);
	if (waiter->side == WEIR_SENDERS)
		return grant_room(core, waiter);
	return grant_message(core, waiter);
}
