// SPDX-License-Identifier: MIT
/* Creating a queue, and the calls that concern it as a whole. */
#include <weir/config.h>

#include "internal.h"

/* The public flags of a queue are the core's, moved up. */
#define CONFIG_SHIFT 8
#define STATE_SHIFT 16
#define CREATE_FLAGS \
	(WEIR_CONFIG_ALL << CONFIG_SHIFT | WEIR_NO_MAP | WEIR_IF_MISSING)

/* These pass between the caller and the core with no translation. */
#define SAME(ours, theirs) static_assert(!((ours) - (theirs)), #ours)

SAME(WEIR_SEND, WEIR_ACCESS_SEND);
SAME(WEIR_RECV, WEIR_ACCESS_RECV);
SAME(WEIR_ONE_SENDER, WEIR_CONFIG_ONE_SENDER << CONFIG_SHIFT);
SAME(WEIR_ONE_RECEIVER, WEIR_CONFIG_ONE_RECEIVER << CONFIG_SHIFT);
SAME(WEIR_FAIR, WEIR_CONFIG_FAIR << CONFIG_SHIFT);
SAME(WEIR_ELASTIC, WEIR_CONFIG_ELASTIC << CONFIG_SHIFT);
SAME(WEIR_TERMINATED, WEIR_STATE_TERMINATED << STATE_SHIFT);
SAME(WEIR_REMOVED, WEIR_STATE_REMOVED << STATE_SHIFT);
SAME(WEIR_OVERFLOW_REJECT, WEIR_FULL_REJECT);
SAME(WEIR_OVERFLOW_DISCARD, WEIR_FULL_DISCARD);
SAME(WEIR_OVERFLOW_DISCARD_OLDEST, WEIR_FULL_DISCARD_OLDEST);
SAME(WEIR_SET_CAPACITY, WEIR_CHANGE_CAPACITY);
SAME(WEIR_SET_OVERFLOW, WEIR_CHANGE_OVERFLOW);
SAME(WEIR_SET_MODE, WEIR_CHANGE_MODE);
SAME(WEIR_SET_GID, WEIR_CHANGE_GID);
SAME(WEIR_DROPPED, WEIR_DISCARDED);

/* Too large stays too large. */
static u32 narrow(u64 value)
{
	return min(value, U32_MAX);
}

static int fail_group(u32 gid)
{
	return weir_fail(-EPERM, "the caller is not in the group %u", gid);
}

static int check_dead_letter(struct weir *w, const struct weir_queue *target,
			     const struct weir_ioc_config *config)
{
	const char *reason =
		weir_check_dead_letter(config, &target->info.config);

	if (reason)
		return weir_fail(-EINVAL, "%s", reason);
	if (target->w->local != w->local)
		return weir_fail(
			-EINVAL,
			"a local queue and its dead-letter queue must be of one context");
	if (!(target->info.access & WEIR_ACCESS_SEND))
		return weir_fail(-EACCES,
				 "the dead-letter queue's handle may not send");
	return 0;
}

static int read_opts(struct weir *w, const struct weir_queue_opts *opts,
		     struct weir_ioc_create *args)
{
	const char *reason;

	if (opts->flags & ~CREATE_FLAGS)
		return weir_fail(-EINVAL, "unknown flags %#x",
				 opts->flags & ~CREATE_FLAGS);
	args->config = (struct weir_ioc_config){
		.flags = opts->flags >> CONFIG_SHIFT,
		.capacity = narrow(opts->capacity),
		.max_capacity = narrow(opts->max_capacity),
		.msg_size = narrow(opts->msg_size),
		.priorities = opts->priorities,
		.overflow = opts->overflow,
		.max_deliveries = opts->max_deliveries,
		.lease_ns = opts->lease_ns,
	};
	reason = weir_check_config(&args->config) ?:
						    weir_check_mode(opts->mode);
	if (reason)
		return weir_fail(-EINVAL, "%s", reason);

	args->mode = opts->mode;
	args->gid = opts->gid;
	if (opts->gid)
		args->flags |= WEIR_CREATE_GID;
	if (opts->flags & WEIR_IF_MISSING)
		args->flags |= WEIR_CREATE_IF_MISSING;
	if (!opts->dead_letter)
		return 0;
	args->flags |= WEIR_CREATE_DEAD_LETTER;
	args->dead_letter_fd = opts->dead_letter->fd;
	return check_dead_letter(w, opts->dead_letter, &args->config);
}

static int create_local(struct weir *w, const struct weir_queue_opts *opts,
			const struct weir_ioc_config *config,
			struct weir_queue **out)
{
	struct weir_local_queue *local;
	int ret;

	if (opts->mode || opts->gid)
		return weir_fail_local("modes and groups");
	ret = weir_local_create(w->local, config,
				opts->dead_letter ? opts->dead_letter->local :
						    NULL,
				&local);
	if (ret)
		return weir_fail_errno(ret);
	return weir_handle_create(w, -1, local, WEIR_ACCESS_ALL, opts->flags,
				  out);
}

static int fail_create(int error, const struct weir_ioc_create *args)
{
	const struct weir_ioc_config *config = &args->config;

	if (error == -EPERM)
		return fail_group(args->gid);
	if (error == -EINVAL && args->gid)
		return weir_fail(error, "the group %u is not valid here",
				 args->gid);
	if (error != -EDQUOT)
		return weir_fail_name(error, args->name);
	return weir_fail(
		error,
		"a queue of up to %u messages of %u bytes would take this user past max_user_bytes or max_user_objects in /sys/module/weir/parameters",
		config->max_capacity, config->msg_size);
}

int weir_queue_create(struct weir *w, const char *name,
		      const struct weir_queue_opts *opts,
		      struct weir_queue **out)
{
	struct weir_queue_opts known = {};
	struct weir_ioc_create args = {};
	int ret = 0;

	if (!out)
		return weir_fail(-EINVAL, "the result pointer is null");
	if (name)
		ret = w->local ? weir_fail_local("names") :
				 weir_name_arg(args.name, name);
	if (!ret && opts)
		ret = weir_sized_in(&known, sizeof(known), opts, opts->size);
	if (!ret)
		ret = read_opts(w, &known, &args);
	if (ret)
		return ret;
	if (w->local)
		return create_local(w, &known, &args.config, out);

	ret = weir_ioctl(w->fd, WEIR_IOC_CREATE_QUEUE, (uintptr_t)&args);
	if (ret < 0)
		return fail_create(ret, &args);
	return weir_handle_create(w, ret, NULL, 0, known.flags, out);
}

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
	const char *reason = NULL;

	if (change->fields & ~WEIR_CHANGE_ALL || change->pad)
		return weir_fail(-EINVAL, "unknown fields");
	if (change->fields & WEIR_CHANGE_CAPACITY &&
	    (!change->capacity || change->capacity > q->map.max_cells))
		return weir_fail(
			-EINVAL,
			"the capacity must be from 1 to %u, the maximum that the queue was created with",
			q->map.max_cells);
	if (change->fields & WEIR_CHANGE_OVERFLOW)
		reason = weir_check_overflow(change->overflow);
	if (!reason && change->fields & WEIR_CHANGE_MODE)
		reason = weir_check_mode(change->mode);
	if (reason)
		return weir_fail(-EINVAL, "%s", reason);
	if (q->local && change->fields & (WEIR_CHANGE_MODE | WEIR_CHANGE_GID))
		return weir_fail_local("modes and groups");
	return 0;
}

int weir_queue_set(struct weir_queue *q,
		   const struct weir_queue_settings *settings)
{
	struct weir_queue_settings known;
	struct weir_ioc_change change;
	int ret;

	if (!settings)
		return weir_fail(-EINVAL, "the settings are null");
	ret = weir_sized_in(&known, sizeof(known), settings, settings->size);
	if (ret)
		return ret;
	change = (struct weir_ioc_change){
		.fields = known.fields,
		.capacity = narrow(known.capacity),
		.overflow = known.overflow,
		.mode = known.mode,
		.gid = known.gid,
		.pad = known.reserved,
	};
	ret = check_change(q, &change);
	if (ret)
		return ret;

	ret = weir_handle_call(q, WEIR_IOC_CHANGE, (uintptr_t)&change);
	if (ret == -EPERM)
		return weir_fail(
			ret,
			"only its owner may change a queue, and give it only to a group of their own");
	return ret ? weir_fail_errno(ret) : 0;
}

int weir_queue_stat(struct weir_queue *q, struct weir_queue_stat *stat)
{
	struct weir_queue_stat known;
	struct weir_ioc_stat in;
	int ret;

	if (!stat || stat->size < offsetof(struct weir_queue_stat, name))
		return weir_fail(
			-EINVAL,
			"set the size field to the size of its structure");
	ret = weir_handle_call(q, WEIR_IOC_STAT, (uintptr_t)&in);
	if (ret)
		return weir_fail_errno(ret);

	known = (struct weir_queue_stat){
		.size = min(stat->size, sizeof(known)),
		.flags = q->info.access |
			 (READ_ONCE(q->newest) ? 0 : WEIR_NO_MAP) |
			 in.config.flags << CONFIG_SHIFT |
			 in.state << STATE_SHIFT,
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
	memcpy(stat, &known, known.size);
	return 0;
}
