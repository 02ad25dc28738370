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

/* One that came back is older than any that was never taken. */
static int get_message(struct weir_core *core, u32 priority, u32 member,
		       u32 room, struct weir_hold *hold)
{
	int ret = weir_retry_get(core, priority, member, room, hold);

	if (ret != -EAGAIN)
		return ret;
	return get(core, WEIR_READY_RING(priority), member, room, hold);
}

static int grant_message(struct weir_core *core, struct weir_waiter *waiter)
{
	u32 priority = core->config.priorities;
	int ret = -EAGAIN;

	while (ret == -EAGAIN && priority--)
		ret = get_message(core, priority, waiter->member, waiter->room,
				  &waiter->hold);
	if (ret)
		return ret;
	waiter->deliveries = weir_retry_deliver(core, &waiter->hold);
	weir_clock_wind(core);
	return 0;
}

/* Holds, for the core, the oldest message of the lowest priority. */
int weir_grant_oldest(struct weir_core *core, struct weir_hold *hold)
{
	int ret = -EAGAIN;

	for (u32 priority = 0;
	     priority < core->config.priorities && ret == -EAGAIN; priority++)
		ret = get_message(core, priority, WEIR_CORE_MEMBER, U32_MAX,
				  hold);
	return ret;
}

/* Grows up to @limit cells. One that cannot have the memory is simply full. */
int weir_grant_room(struct weir_core *core, u32 limit, u32 member,
		    struct weir_hold *hold)
{
	const struct weir_ioc_config *config = &core->config;
	u32 capacity;
	int ret;

	for (;;) {
		weir_store_trim(core);
		ret = weir_store_is_oversized(core) ?
			      -EAGAIN :
			      get(core, WEIR_FREE_RING, member, 0, hold);
		if (ret != -EAGAIN || config->capacity >= limit)
			return ret;
		/* Use the memory that there is before asking for more. */
		capacity = min(max(2 * config->capacity, 1U), limit);
		if (config->capacity < core->newest->end)
			capacity = min(capacity, core->newest->end);
		core->stunted = weir_store_resize(core, capacity);
		if (core->stunted)
			return -EAGAIN;
	}
}

static int get_room(struct weir_core *core, u32 member, struct weir_hold *hold)
{
	const struct weir_ioc_config *config = &core->config;

	if (core->crew)
		return weir_crew_admit(core, member, hold);
	return weir_grant_room(core,
			       config->flags & WEIR_CONFIG_ELASTIC ?
				       config->max_capacity :
				       0,
			       member, hold);
}

static void count_eviction(struct weir_core *core)
{
	core->counters.evicted++;
	trace_weir_drop(core, WEIR_FULL_DISCARD_OLDEST);
}

static void count_refusal(struct weir_core *core, bool discarded)
{
	if (discarded)
		core->counters.discarded++;
	else
		core->counters.rejected++;
	trace_weir_drop(core, discarded ? WEIR_FULL_DISCARD : WEIR_FULL_REJECT);
}

/* A task's cell must take the news to its submitter, so the new one needs another. */
static int evict_task(struct weir_core *core, u32 member,
		      struct weir_hold *hold)
{
	int ret = -EAGAIN;

	while (ret == -EAGAIN && weir_crew_can_file(core) &&
	       !weir_grant_oldest(core, hold)) {
		count_eviction(core);
		core->crew->ops->fail(core, hold, -ENOBUFS);
		ret = get_room(core, member, hold);
		cond_resched();
	}
	return ret;
}

/* Drops the oldest message, and holds its cell, which still has the message. */
static int evict(struct weir_core *core, u32 member, struct weir_hold *hold)
{
	int ret;

	if (core->crew && core->crew->ops->fail)
		return evict_task(core, member, hold);
	ret = weir_grant_oldest(core, hold);
	if (ret)
		return ret;
	count_eviction(core);
	if (core->pool)
		weir_parcel_put(core->pool, (void *)hold->data);
	weir_store_rename(core, hold, WEIR_FREE_RING, member);
	return 0;
}

static int overflow(struct weir_core *core, struct weir_waiter *waiter,
		    u32 member)
{
	u32 policy = core->config.overflow;
	bool discards = policy != WEIR_FULL_REJECT;
	int ret;

	if (core->on_full)
		core->on_full(core);
	if (policy == WEIR_FULL_WAIT)
		return -EAGAIN;
	if (policy == WEIR_FULL_DISCARD_OLDEST) {
		ret = evict(core, member, &waiter->hold);
		if (ret != -EAGAIN)
			return ret;
	}
	if (discards && waiter->has_message) {
		count_refusal(core, true);
		return WEIR_DISCARDED;
	}
	/* Whoever submitted a task has it still, and is the one to drop it. */
	if (!waiter->optional)
		count_refusal(core, discards && core->crew);
	return -ENOBUFS;
}

static int send_in(struct weir_core *core, struct weir_hold *hold,
		   const void *data, u32 len, u32 priority)
{
	memcpy(hold->data, data, len);
	weir_clock_wind(core);
	weir_cell_label(hold, len, core->clock.now);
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

static int find_room(struct weir_core *core, struct weir_waiter *waiter,
		     u32 member)
{
	int ret = get_room(core, member, &waiter->hold);

	if (ret == -EAGAIN)
		ret = overflow(core, waiter, member);
	if (!ret)
		weir_clock_wind(core);
	return ret;
}

/* The buffer is its sender's until now, so a wait that fails changes nothing. */
static int send_parcel(struct weir_core *core, struct weir_waiter *waiter)
{
	struct weir_parcel parcel = waiter->parcel;
	int ret;

	if (!weir_parcel_is_valid(core->pool, &parcel))
		return -ESTALE;
	ret = find_room(core, waiter, WEIR_CORE_MEMBER);
	if (ret < 0)
		return ret;
	if (weir_parcel_get(core->pool, &parcel)) {
		if (!ret)
			weir_retry_undo(core, &waiter->hold);
		return -ESTALE;
	}
	if (ret == WEIR_DISCARDED) {
		weir_parcel_put(core->pool, &parcel);
		return ret;
	}
	return send_in(core, &waiter->hold, &parcel, sizeof(parcel),
		       waiter->priority);
}

static int grant_room(struct weir_core *core, struct weir_waiter *waiter)
{
	if (waiter->want == WEIR_WANT_CELL)
		return find_room(core, waiter, waiter->member);
	if (core->pool)
		return send_parcel(core, waiter);
	return find_room(core, waiter, WEIR_CORE_MEMBER) ?:
		       send_in(core, &waiter->hold, waiter->payload,
			       waiter->len, waiter->priority);
}

/* Returns the waiter's result, or -EAGAIN if it has to wait on. */
int weir_grant(struct weir_core *core, struct weir_waiter *waiter)
{
	lockdep_assert_held(&core->lock);

	if (core->removed)
		return -EIDRM;
	if (waiter->want == WEIR_WANT_SEAL)
		return weir_state_seal(core, true);
	if (core->frozen)
		return -EAGAIN;
	if (waiter->side == WEIR_SENDERS)
		return grant_room(core, waiter);
	if (core->crew && waiter->member &&
	    core->crew->serving > core->crew->places)
		return -EUSERS;
	return grant_message(core, waiter);
}
