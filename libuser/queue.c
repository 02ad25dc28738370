// SPDX-License-Identifier: MIT
/* The calls that concern a queue as a whole. */
#include "internal.h"

#define STATE_SHIFT 16

SAME(WEIR_SEND, WEIR_ACCESS_SEND);
SAME(WEIR_RECV, WEIR_ACCESS_RECV);
SAME(WEIR_ONE_SENDER, WEIR_CONFIG_ONE_SENDER << WEIR_CONFIG_SHIFT);
SAME(WEIR_ONE_RECEIVER, WEIR_CONFIG_ONE_RECEIVER << WEIR_CONFIG_SHIFT);
SAME(WEIR_FAIR, WEIR_CONFIG_FAIR << WEIR_CONFIG_SHIFT);
SAME(WEIR_ELASTIC, WEIR_CONFIG_ELASTIC << WEIR_CONFIG_SHIFT);
SAME(WEIR_TERMINATED, WEIR_STATE_TERMINATED << STATE_SHIFT);
SAME(WEIR_REMOVED, WEIR_STATE_REMOVED << STATE_SHIFT);
SAME(WEIR_OVERFLOW_REJECT, WEIR_FULL_REJECT);
SAME(WEIR_OVERFLOW_DISCARD, WEIR_FULL_DISCARD);
SAME(WEIR_OVERFLOW_DISCARD_OLDEST, WEIR_FULL_DISCARD_OLDEST);
SAME(WEIR_SET_CAPACITY, WEIR_CHANGE_CAPACITY);
SAME(WEIR_SET_OVERFLOW, WEIR_CHANGE_OVERFLOW);
SAME(WEIR_SET_MODE, WEIR_CHANGE_MODE);
SAME(WEIR_SET_GID, WEIR_CHANGE_GID);
SAME(WEIR_SET_UID, WEIR_CHANGE_UID);
SAME(WEIR_DROPPED, WEIR_DISCARDED);
SAME(WEIR_LAZY, WEIR_CONFIG_LAZY << WEIR_CONFIG_SHIFT);
SAME(WEIR_SCRUBBED, WEIR_CONFIG_SCRUBBED << WEIR_CONFIG_SHIFT);
SAME(WEIR_BOUND, WEIR_CONFIG_BOUND << WEIR_CONFIG_SHIFT);
SAME(WEIR_SUBSCRIBED, WEIR_CONFIG_SUBSCRIBED << WEIR_CONFIG_SHIFT);
SAME(WEIR_POOL, WEIR_TYPE_POOL);
SAME(WEIR_TOPIC, WEIR_TYPE_TOPIC);
SAME(WEIR_TORN, WEIR_IOMSG_TORN);

int weir_queue_terminate(struct weir_queue *q)
{
	return weir_handle_op(q, WEIR_OP_TERMINATE, &(struct weir_io){});
}

int weir_queue_requeue(struct weir_queue *q, unsigned int count)
{
	return weir_handle_op(q, WEIR_OP_REQUEUE,
			      &(struct weir_io){ .len = count });
}

static int check_change(struct weir_queue *q,
			const struct weir_ioc_change *change)
{
	bool sets_uid = change->fields & WEIR_CHANGE_UID;
	const char *reason = NULL;

	if (change->fields & ~(WEIR_CHANGE_ALL | WEIR_CHANGE_UID) ||
	    (change->pad && !sets_uid))
		return weir_fail(-EINVAL, "unknown fields");
	if (change->fields & WEIR_CHANGE_CAPACITY &&
	    (!change->capacity || change->capacity > q->map.max_cells))
		return weir_fail(
			-EINVAL,
			"the capacity must be from 1 to %u, the maximum that it was created with",
			q->map.max_cells);
	if (change->fields & WEIR_CHANGE_OVERFLOW)
		reason = weir_check_policy(&q->info.config, change->overflow);
	if (!reason && change->fields & WEIR_CHANGE_MODE)
		reason = weir_check_mode(change->mode);
	if (reason)
		return weir_fail(-EINVAL, "%s", reason);
	if (q->local && change->fields & (WEIR_CHANGE_MODE | WEIR_CHANGE_GID))
		return weir_fail_local("modes and groups");
	return q->local && sets_uid ? weir_fail_local("owners") : 0;
}

int weir_handle_change(struct weir_queue *q, unsigned int cmd,
		       const void *change)
{
	int ret = weir_handle_call(q, cmd, (uintptr_t)change);

	if (ret == -EPERM)
		return weir_fail(
			ret,
			"only its owner may change it, and give it only to a group of their own; only root may give it to another user");
	return ret ? weir_fail_errno(ret) : 0;
}

int weir_queue_set(struct weir_queue *q, const struct weir_settings *settings)
{
	struct weir_settings known;
	struct weir_ioc_change change;
	int ret = weir_sized_in(&known, settings, "the settings are");

	if (ret)
		return ret;
	change = (struct weir_ioc_change){
		.fields = known.fields,
		.capacity = weir_narrow(known.capacity),
		.overflow = known.overflow,
		.mode = known.mode,
		.gid = known.gid,
		.uid = known.uid,
	};
	return check_change(q, &change) ?:
		       weir_handle_change(q, WEIR_IOC_CHANGE, &change);
}

int weir_stat_fetch(struct weir_queue *q, struct weir_ioc_stat *stat)
{
	int ret = weir_handle_call(q, WEIR_IOC_STAT, (uintptr_t)stat);

	return ret ? weir_fail_errno(ret) : 0;
}

u32 weir_stat_flags(struct weir_queue *q, const struct weir_ioc_stat *stat)
{
	return q->info.access | (READ_ONCE(q->newest) ? 0 : WEIR_NO_MAP) |
	       stat->config.flags << WEIR_CONFIG_SHIFT |
	       stat->state << STATE_SHIFT;
}

int weir_queue_stat(struct weir_queue *q, struct weir_queue_stat *stat)
{
	struct weir_queue_stat known;
	struct weir_ioc_stat in;
	int ret = weir_stat_check(stat) ?: weir_stat_fetch(q, &in);

	if (ret)
		return ret;
	known = (struct weir_queue_stat){
		.flags = weir_stat_flags(q, &in),
		.uid = in.uid,
		.gid = in.gid,
		.mode = in.mode,
		.capacity = in.config.capacity,
		.max_capacity = in.config.max_capacity,
		.msg_size = in.config.msg_size,
		.priorities = in.config.priorities,
		.overflow = in.config.overflow,
		.max_deliveries = in.config.max_deliveries,
		.queued = in.queued,
		.delayed = in.delayed,
		.held = in.held,
		.reserved = in.reserved,
		.set_aside = in.set_aside,
		.members = in.members,
		.senders = in.senders,
		.receivers = in.receivers,
		.waiting_senders = in.waiting_senders,
		.waiting_receivers = in.waiting_receivers,
		.subscribers = in.subscribers,
		.lease_ns = in.config.lease_ns,
		.memory = in.memory,
		.sent = in.sent,
		.acked = in.acked,
		.redelivered = in.redelivered,
		.reclaimed = in.reclaimed,
		.expired = in.expired,
		.rejected = in.rejected,
		.dropped = in.dropped,
		.dead_lettered = in.dead_lettered,
	};
	memcpy(known.name, in.name, sizeof(known.name));
	memcpy(known.dead_letter, in.dead_letter, sizeof(known.dead_letter));
	memcpy(known.pool, in.pool, sizeof(known.pool));
	memcpy(known.topic, in.topic, sizeof(known.topic));
	weir_stat_out(stat, &known);
	return 0;
}
