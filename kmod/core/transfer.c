// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The operations that move messages between a caller's memory and cells.
 *
 * They act for the caller's member exactly as the mapped door does, without the
 * lock, and turn to the wait line only when the flags or the rings say so. One
 * that parks is run again from the start, and then finds its cell granted.
 */
#include "step.h"

static int check_outgoing(struct weir_core *core, const struct weir_iomsg *msg)
{
	if (msg->len > core->map.msg_size)
		return -EMSGSIZE;
	return msg->priority < core->config.priorities ? 0 : -EINVAL;
}

static __always_inline int publish(struct weir_core *core,
				   struct weir_hold *hold,
				   const struct weir_iomsg *msg)
{
	weir_cell_label(hold, msg->len, READ_ONCE(core->clock.now));
	return weir_core_put(core, WEIR_READY_RING(msg->priority), hold);
}

static __always_inline int send_one(struct weir_step *step)
{
	struct weir_waiter *waiter = &step->req->waiter;
	struct weir_core *core = step->req->core;
	int ret = check_outgoing(core, &step->msg);

	if (ret)
		return ret;
	ret = weir_step_acquire(step, WEIR_SENDERS, 0);
	/* A parked request belongs to the line: do not look at it. */
	if (ret || unlikely(step->first && waiter->payload))
		return ret;
	if (weir_copy_in(waiter->hold.data, u64_to_user_ptr(step->msg.data),
			 step->msg.len)) {
		weir_core_undo(core, &waiter->hold);
		return -EFAULT;
	}
	return publish(core, &waiter->hold, &step->msg);
}

/* The message's fate is settled, so a fault here can only hide the mark. */
static void mark_dropped(struct weir_iomsg __user *user, bool dropped)
{
	put_user(dropped ? WEIR_IOMSG_DROPPED : 0, &user->flags);
}

static __always_inline int send_and_mark(struct weir_step *step)
{
	int ret = step->msg.flags & ~WEIR_IOMSG_DROPPED ? -EINVAL :
							  send_one(step);

	if (ret < 0)
		return ret;
	if (ret == WEIR_DISCARDED || step->msg.flags)
		mark_dropped(step->user, ret == WEIR_DISCARDED);
	return 0;
}

/* Gets a message and hands it over, still held. */
static __always_inline int receive(struct weir_step *step, bool leased)
{
	struct weir_request *req = step->req;
	struct weir_hold *hold = &req->waiter.hold;
	bool in_place = req->io.flags & WEIR_IO_IN_PLACE;
	u64 data = step->msg.data;
	int ret;

	ret = weir_step_acquire(step, WEIR_RECEIVERS,
				in_place ? U32_MAX : step->msg.size);
	if (ret)
		return ret;
	if (req->io.flags & WEIR_IO_BY_CELL)
		data += (u64)hold->index * step->msg.size;
	weir_step_describe(step, leased);
	if ((!in_place &&
	     weir_copy_out(u64_to_user_ptr(data), hold->data, hold->len)) ||
	    weir_step_report(step)) {
		weir_core_undo(req->core, hold);
		return -EFAULT;
	}
	return 0;
}

static __always_inline int recv_one(struct weir_step *step)
{
	int ret = receive(step, false);

	/* It is delivered: a spoilt free ring is for the next send to report. */
	if (!ret)
		weir_core_put(step->req->core, WEIR_FREE_RING,
			      &step->req->waiter.hold);
	return ret;
}

static int take_one(struct weir_step *step)
{
	int ret = receive(step, true);

	if (!ret)
		weir_step_lease(step);
	return ret;
}

static int reserve_one(struct weir_step *step)
{
	struct weir_core *core = step->req->core;
	struct weir_hold *hold = &step->req->waiter.hold;
	bool pool = core->config.type == WEIR_TYPE_POOL;
	int ret = weir_step_acquire(step, WEIR_SENDERS, 0);

	if (ret)
		return ret;
	weir_step_describe(step, true);
	if (pool && READ_ONCE(hold->cell->len))
		step->msg.flags = WEIR_IOMSG_TORN;
	if (weir_step_report(step)) {
		weir_core_undo(core, hold);
		return -EFAULT;
	}
	if (pool) {
		struct weir_ring ring = weir_core_ring(core, WEIR_FREE_RING);

		weir_ring_note_use(&ring);
		weir_buffer_begin(hold, ktime_get_coarse());
	} else {
		WRITE_ONCE(hold->cell->since, READ_ONCE(core->clock.now));
	}
	weir_lease_begin(hold);
	return 0;
}

static int end_lease(struct weir_step *step, struct weir_hold *hold)
{
	struct weir_core *core = step->req->core;

	if (READ_ONCE(core->flags) & WEIR_FLAG_REMOVED)
		return -EIDRM;
	if (!weir_lease_end(&core->map, weir_core_newest(core),
			    step->req->waiter.member, step->msg.cell,
			    step->msg.lease, hold))
		return -ESTALE;
	return 0;
}

static int commit_one(struct weir_step *step)
{
	struct weir_core *core = step->req->core;
	struct weir_hold hold;
	int ret;

	if (!weir_lease_is_room(&core->map, step->msg.lease))
		return -ESTALE;
	ret = check_outgoing(core, &step->msg) ?: end_lease(step, &hold);
	if (ret)
		return ret;
	if (READ_ONCE(core->terminated)) {
		weir_core_undo(core, &hold);
		return -EPIPE;
	}
	if (!(step->req->io.flags & WEIR_IO_IN_PLACE) &&
	    weir_copy_in(hold.data, u64_to_user_ptr(step->msg.data),
			 step->msg.len)) {
		weir_lease_begin(&hold);
		return -EFAULT;
	}
	if (unlikely(READ_ONCE(core->clock.stopped))) {
		mutex_lock(&core->lock);
		weir_clock_wind(core);
		weir_core_unlock(core);
	}
	return publish(core, &hold, &step->msg);
}

static int ack_one(struct weir_step *step)
{
	struct weir_hold hold;

	return end_lease(step, &hold) ?:
					weir_core_release(step->req->core, &hold);
}

static int nack_one(struct weir_step *step)
{
	const struct weir_io *io = &step->req->io;
	struct weir_core *core = step->req->core;
	struct weir_hold hold;
	int ret;

	if (weir_lease_is_room(&core->map, step->msg.lease))
		return -ESTALE;
	/* Under the lock, so that a failed nack does not outwit the expiry. */
	mutex_lock(&core->lock);
	ret = end_lease(step, &hold);
	if (!ret) {
		ret = weir_retry_return(core, &hold,
					!(io->flags & WEIR_IO_UNCHARGED),
					max(io->deadline_ns, 0LL));
		if (ret)
			weir_lease_begin(&hold);
	}
	weir_core_unlock(core);
	return ret;
}

static __always_inline struct weir_step only_step(struct weir_request *req)
{
	return (struct weir_step){
		.req = req,
		.msg.data = req->io.addr,
		.msg.size = req->io.len,
		.msg.len = req->io.len,
		.msg.priority = req->io.priority,
		.first = true,
	};
}

long weir_op_send(struct weir_request *req)
{
	struct weir_step step = only_step(req);

	return send_one(&step);
}

long weir_op_recv(struct weir_request *req)
{
	struct weir_step step = only_step(req);

	return recv_one(&step) ?: (long)step.msg.len;
}

long weir_op_send_batch(struct weir_request *req)
{
	struct weir_waiter *waiter = &req->waiter;

	if (!req->resumed || !waiter->payload)
		return weir_step_each(req, send_and_mark);

	/* The rest would go in behind sends that were made after this one. */
	req->resumed = false;
	if (waiter->result < 0)
		return waiter->result;
	mark_dropped(u64_to_user_ptr(req->io.addr),
		     waiter->result == WEIR_DISCARDED);
	return 1;
}

long weir_op_recv_batch(struct weir_request *req)
{
	return weir_step_each(req, recv_one);
}

long weir_op_reserve(struct weir_request *req)
{
	return weir_step_each(req, reserve_one);
}

long weir_op_commit(struct weir_request *req)
{
	return weir_step_each(req, commit_one);
}

long weir_op_take(struct weir_request *req)
{
	return weir_step_each(req, take_one);
}

long weir_op_ack(struct weir_request *req)
{
	return weir_step_each(req, ack_one);
}

long weir_op_nack(struct weir_request *req)
{
	return weir_step_each(req, nack_one);
}
