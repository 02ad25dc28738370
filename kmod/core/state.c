// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A queue as a whole: its end, its readiness and its settings. */
#include "core.h"

/* A spoilt ring counts, so that the call that follows reports it. */
static bool ring_has_cells(struct weir_core *core, u32 id)
{
	struct weir_ring ring = weir_core_ring(core, id);
	struct weir_probe head;
	int ret = weir_ring_find(&ring, WEIR_HEAD, &head);

	return ret != -EAGAIN && ret != -EPIPE;
}

bool weir_state_has_messages(struct weir_core *core)
{
	for (u32 id = WEIR_READY_RING(0); id < core->map.rings; id++) {
		if (ring_has_cells(core, id))
			return true;
	}
	return core->retries;
}

/* Moves @cursor to a message that someone other than @except has taken. */
static u32 next_holder(struct weir_core *core, u32 *cursor, u32 except)
{
	for (; *cursor < core->newest->end; ++*cursor) {
		u64 word = weir_core_word(core, *cursor);

		if (weir_word_is_taken(word) &&
		    weir_word_member(word) != except)
			return weir_word_member(word);
		cond_resched();
	}
	return WEIR_HOLDERS_NONE;
}

/*
 * Returns the one member from which a message could still come, or
 * WEIR_HOLDERS_NONE, or WEIR_HOLDERS_MANY: also while the queue has messages or
 * can get more. Once it is drained, holders only ever let go, so each search
 * goes on where the last one stopped.
 */
u32 weir_state_holder(struct weir_core *core)
{
	u32 *cursor = core->holder_cursor, first;

	lockdep_assert_held(&core->lock);

	if (!core->sealed || core->delayed || weir_state_has_messages(core))
		return WEIR_HOLDERS_MANY;

	first = next_holder(core, &cursor[0], WEIR_CORE_MEMBER);
	if (first == WEIR_HOLDERS_NONE)
		return first;
	if (first != core->first_holder) {
		core->first_holder = first;
		cursor[1] = cursor[0];
	}
	return next_holder(core, &cursor[1], first) ? WEIR_HOLDERS_MANY : first;
}

void weir_state_forget_holders(struct weir_core *core)
{
	core->holder_cursor[0] = 0;
	core->first_holder = WEIR_HOLDERS_NONE;
}

bool weir_state_ended(struct weir_core *core, u32 member)
{
	u32 holder = weir_state_holder(core);

	return holder == WEIR_HOLDERS_NONE || holder == member;
}

/* Would a call from this side return at once, other than at the stream's end? */
bool weir_state_ready(struct weir_core *core, enum weir_side side)
{
	lockdep_assert_held(&core->lock);

	if (core->removed)
		return true;
	if (side == WEIR_RECEIVERS)
		return weir_state_has_messages(core);
	return core->terminated || core->config.overflow != WEIR_FULL_WAIT ||
	       (!weir_store_is_oversized(core) &&
		ring_has_cells(core, WEIR_FREE_RING)) ||
	       (core->flags & WEIR_FLAG_POLICY && !core->stunted);
}

int weir_state_seal(struct weir_core *core, bool sealed)
{
	int ret = 0;

	for (u32 id = WEIR_READY_RING(0); id < core->map.rings; id++)
		ret = weir_store_seal(core, id, sealed) ?: ret;
	core->sealed = sealed;
	core->news = true;
	return ret;
}

/* Whoever polls, for whatever, must hear that the queue's state has changed. */
static void tell_pollers(struct weir_core *core)
{
	core->lines[WEIR_SENDERS].polled = true;
	core->news = true;
}

/* The line seals the rings once the sends that keep their place are in. */
void weir_state_terminate(struct weir_core *core)
{
	struct weir_waiter *waiter, *next;

	lockdep_assert_held(&core->lock);

	if (core->terminated)
		return;
	WRITE_ONCE(core->terminated, true);
	tell_pollers(core);
	list_for_each_entry_safe(waiter, next,
				 &core->lines[WEIR_SENDERS].waiters, link) {
		if (waiter->want == WEIR_WANT_CELL || !waiter->async)
			weir_line_finish(core, waiter, -EPIPE);
		cond_resched();
	}
}

static bool is_empty(struct weir_core *core)
{
	struct weir_ioc_stat stat = {};

	if (core->config.type == WEIR_TYPE_POOL) {
		weir_count_holds(core, &stat);
		return !stat.reserved && !core->carried;
	}
	if (core->crew && weir_crew_busy(core))
		return false;
	return !core->aside.count && !core->lines[WEIR_SENDERS].async &&
	       weir_state_holder(core) == WEIR_HOLDERS_NONE;
}

/* Seals first, so that no message is accepted between the check and the end. */
int weir_core_remove(struct weir_core *core, bool force)
{
	bool was_sealed;
	int ret = 0;

	mutex_lock(&core->lock);
	was_sealed = core->sealed;
	weir_state_seal(core, true);
	if (core->removed) {
		ret = -ENOENT;
	} else if (force || is_empty(core)) {
		core->removed = true;
		if (core->pool)
			weir_parcel_put_queued(core);
		tell_pollers(core);
	} else {
		weir_state_seal(core, was_sealed);
		weir_state_forget_holders(core);
		ret = -ENOTEMPTY;
	}
	weir_core_unlock(core);
	return ret;
}

static int apply(struct weir_core *core, const struct weir_ioc_change *change)
{
	int ret;

	if (core->removed)
		return -EIDRM;
	if (change->fields & WEIR_CHANGE_OVERFLOW &&
	    weir_check_policy(&core->config, change->overflow))
		return -EINVAL;
	if (change->fields & WEIR_CHANGE_CAPACITY) {
		if (!change->capacity ||
		    change->capacity > core->config.max_capacity)
			return -EINVAL;
		ret = weir_store_resize(core, change->capacity);
		if (ret)
			return ret;
	}
	if (change->fields & WEIR_CHANGE_OVERFLOW)
		core->config.overflow = change->overflow;
	core->news = true;
	return 0;
}

/* Changes the capacity and the policy, both or neither. */
int weir_core_change(struct weir_core *core,
		     const struct weir_ioc_change *change)
{
	int ret;

	mutex_lock(&core->lock);
	ret = apply(core, change);
	weir_core_unlock(core);
	return ret;
}

void weir_core_info(struct weir_core *core, u32 access,
		    struct weir_ioc_info *info)
{
	mutex_lock(&core->lock);
	*info = (struct weir_ioc_info){
		.config = core->config,
		.lease_key = core->map.lease_key,
		.id = core->id,
		.pool_id = core->pool ? core->pool->id : 0,
		.access = access,
		.layout = weir_is_mappable(&core->config) ?
				  WEIR_LAYOUT_VERSION :
				  0,
		.first_cells = core->map.first_cells,
	};
	mutex_unlock(&core->lock);
}
