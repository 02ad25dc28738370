// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The operations that move messages between a caller's memory and cells.
 *
 * They act for the caller's member exactly as the mapped door does, without the
 * lock, and turn to the wait line only when the flags or the rings say so. One
 * that parks is run again from the start, and then finds its cell granted.
 */
#include "core.h"

/* One message of a request. */
struct step {
	struct weir_request *req;
	struct weir_iomsg msg;
	struct weir_iomsg __user *user; /* where @msg came from, in a batch */
	bool first;
};

static void undo(struct weir_core *core, struct weir_hold *hold)
{
	mutex_lock(&core->lock);
	weir_retry_undo(core, hold);
	weir_core_unlock(core);
}

/* The ring has been outgrown, or the queue has ended. */
static noinline int put_locked(struct weir_core *core, u32 id,
			       struct weir_hold *hold)
{
	int ret;

	mutex_lock(&core->lock);
	ret = weir_store_put(core, id, hold);
	if (ret && id != WEIR_FREE_RING)
		weir_store_put(core, WEIR_FREE_RING, hold);
	weir_core_unlock(core);
	return ret;
}

/* The hold ends, whatever the result. */
static int put(struct weir_core *core, u32 id, struct weir_hold *hold)
{
	if (unlikely(weir_put(&core->map, weir_core_newest(core), id, hold)))
		return put_locked(core, id, hold);
	/* Pairs with weir_line_publish(). */
	if (smp_load_acquire(&core->flags) & WEIR_FLAG_WAKE(weir_ring_side(id)))
		weir_core_kick(core);
	return 0;
}

/*
 * An asynchronous send parks with a copy of its message, and the line sends it.
 * So it goes in, and in order, even if its process is busy or stopped.
 */
static int copy_payload(struct step *step)
{
	struct weir_waiter *waiter = &step->req->waiter;
	int ret = weir_host_alloc_payload(step->req, step->msg.len);

	if (ret)
		return ret;
	waiter->want = WEIR_WANT_SEND;
	waiter->len = step->msg.len;
	waiter->priority = step->msg.priority;
	if (copy_from_user(waiter->payload, u64_to_user_ptr(step->msg.data),
			   waiter->len))
		return -EFAULT;
	return 0;
}

/* Writing back what was read tests the array, and changes nothing. */
static bool send_would_fault(struct step *step)
{
	if (step->req->op == WEIR_OP_RESERVE)
		return copy_to_user(step->user, &step->msg, sizeof(step->msg));
	return fault_in_readable(u64_to_user_ptr(step->msg.data),
				 step->msg.len);
}

static noinline int join_line(struct step *step, enum weir_side side, u32 room)
{
	struct weir_request *req = step->req;
	struct weir_waiter *waiter = &req->waiter;
	ktime_t deadline = step->first ? req->io.deadline_ns : 0;
	int ret;

	/* A policy must not drop a message to make room for a bad pointer. */
	if (side == WEIR_SENDERS &&
	    READ_ONCE(req->core->flags) & WEIR_FLAG_POLICY &&
	    send_would_fault(step))
		return -EFAULT;

	waiter->side = side;
	waiter->want = WEIR_WANT_CELL;
	waiter->room = room;
	waiter->has_message = req->op != WEIR_OP_RESERVE;
	waiter->optional = !step->first;
	if (waiter->async && deadline > 0 && side == WEIR_SENDERS &&
	    waiter->has_message) {
		ret = copy_payload(step);
		if (ret)
			return ret;
	}
	return weir_line_join(req->core, waiter, deadline);
}

/* On success the cell is in the request's waiter. */
static __always_inline int acquire(struct step *step, enum weir_side side,
				   u32 room)
{
	struct weir_request *req = step->req;
	struct weir_waiter *waiter = &req->waiter;
	struct weir_core *core = req->core;
	u32 flags = READ_ONCE(core->flags);
	int ret;

	if (unlikely(req->resumed)) {
		/* The caller's buffer may have shrunk since it parked. */
		if (!waiter->result && waiter->hold.len > room &&
		    side == WEIR_RECEIVERS)
			return -EMSGSIZE;
		req->resumed = false;
		return waiter->result;
	}
	if (unlikely(flags & WEIR_FLAG_CLOSED(side)))
		return join_line(step, side, room);

	waiter->deliveries = 1;
	ret = weir_get(&core->map, weir_core_newest(core), side,
		       WEIR_HELD | waiter->member, room, &waiter->hold);
	if (likely(ret != -EAGAIN && ret != -EPIPE))
		return ret;
	if (ret == -EAGAIN && (!step->first || req->io.deadline_ns <= 0) &&
	    !(side == WEIR_SENDERS && flags & WEIR_FLAG_POLICY))
		return ret;
	return join_line(step, side, room);
}

static int check_outgoing(struct weir_core *core, const struct weir_iomsg *msg)
{
	if (msg->len > core->map.msg_size)
		return -EMSGSIZE;
	return msg->priority < core->config.priorities ? 0 : -EINVAL;
}

static int publish(struct weir_core *core, struct weir_hold *hold,
		   const struct weir_iomsg *msg)
{
	WRITE_ONCE(hold->cell->len, msg->len);
	return put(core, WEIR_READY_RING(msg->priority), hold);
}

static int send_one(struct step *step)
{
	struct weir_waiter *waiter = &step->req->waiter;
	struct weir_core *core = step->req->core;
	int ret = check_outgoing(core, &step->msg);

	if (ret)
		return ret;
	ret = acquire(step, WEIR_SENDERS, 0);
	/* A parked request belongs to the line: do not look at it. */
	if (ret || unlikely(step->first && waiter->payload))
		return ret;
	if (copy_from_user(waiter->hold.data, u64_to_user_ptr(step->msg.data),
			   step->msg.len)) {
		undo(core, &waiter->hold);
		return -EFAULT;
	}
	return publish(core, &waiter->hold, &step->msg);
}

/* The message's fate is settled, so a fault here can only hide the mark. */
static void mark_dropped(struct weir_iomsg __user *user, bool dropped)
{
	put_user(dropped ? WEIR_IOMSG_DROPPED : 0, &user->flags);
}

static int send_and_mark(struct step *step)
{
	int ret = step->msg.flags & ~WEIR_IOMSG_DROPPED ? -EINVAL :
							  send_one(step);

	if (ret < 0)
		return ret;
	if (ret == WEIR_DISCARDED || step->msg.flags)
		mark_dropped(step->user, ret == WEIR_DISCARDED);
	return 0;
}

/* Tells the caller what it has got. */
static int describe(struct step *step, bool leased)
{
	const struct weir_waiter *waiter = &step->req->waiter;
	const struct weir_hold *hold = &waiter->hold;
	struct weir_iomsg *msg = &step->msg;
	bool is_message = weir_word_ring(hold->word) != WEIR_FREE_RING;

	msg->len = is_message ? hold->len : step->req->core->map.msg_size;
	msg->lease = leased ? weir_lease_of(&step->req->core->map, hold->word) :
			      0;
	msg->cell = hold->index;
	msg->deliveries = is_message ? waiter->deliveries : 0;
	msg->priority = is_message ? weir_word_priority(hold->word) : 0;
	msg->flags = 0;
	if (step->user && copy_to_user(step->user, msg, sizeof(*msg)))
		return -EFAULT;
	return 0;
}

/* Gets a message and hands it over, still held. */
static int receive(struct step *step, bool leased)
{
	struct weir_request *req = step->req;
	struct weir_hold *hold = &req->waiter.hold;
	bool in_place = req->io.flags & WEIR_IO_IN_PLACE;
	u64 data = step->msg.data;
	int ret;

	ret = acquire(step, WEIR_RECEIVERS,
		      in_place ? U32_MAX : step->msg.size);
	if (ret)
		return ret;
	if (req->io.flags & WEIR_IO_BY_CELL)
		data += (u64)hold->index * step->msg.size;
	if ((!in_place &&
	     copy_to_user(u64_to_user_ptr(data), hold->data, hold->len)) ||
	    describe(step, leased)) {
		undo(req->core, hold);
		return -EFAULT;
	}
	return 0;
}

static int recv_one(struct step *step)
{
	int ret = receive(step, false);

	/* It is delivered: a spoilt free ring is for the next send to report. */
	if (!ret)
		put(step->req->core, WEIR_FREE_RING, &step->req->waiter.hold);
	return ret;
}

static int take_one(struct step *step)
{
	struct weir_request *req = step->req;
	int ret = receive(step, true);

	if (ret)
		return ret;
	if (req->core->config.lease_ns)
		weir_retry_lease(req->core, &req->waiter.hold);
	else
		weir_lease_begin(&req->waiter.hold);
	return 0;
}

static int reserve_one(struct step *step)
{
	struct weir_request *req = step->req;
	int ret = acquire(step, WEIR_SENDERS, 0);

	if (ret)
		return ret;
	ret = describe(step, true);
	if (ret)
		undo(req->core, &req->waiter.hold);
	else
		weir_lease_begin(&req->waiter.hold);
	return ret;
}

static int end_lease(struct step *step, struct weir_hold *hold)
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

static int commit_one(struct step *step)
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
		undo(core, &hold);
		return -EPIPE;
	}
	if (!(step->req->io.flags & WEIR_IO_IN_PLACE) &&
	    copy_from_user(hold.data, u64_to_user_ptr(step->msg.data),
			   step->msg.len)) {
		weir_lease_begin(&hold);
		return -EFAULT;
	}
	return publish(core, &hold, &step->msg);
}

static int ack_one(struct step *step)
{
	struct weir_hold hold;

	return end_lease(step, &hold) ?:
		       put(step->req->core, WEIR_FREE_RING, &hold);
}

static int nack_one(struct step *step)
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

/* Returns how many messages @one dealt with, or why it could not do the first. */
static __always_inline long run_batch(struct weir_request *req,
				      int (*one)(struct step *step))
{
	struct weir_iomsg __user *msgs = u64_to_user_ptr(req->io.addr);
	u32 count = req->io.len, done;
	struct step step = { .req = req };
	int ret = 0;

	if (!count || count > WEIR_MAX_BATCH)
		return -EINVAL;
	for (done = 0; done < count; done++) {
		step.user = msgs + done;
		step.first = !done;
		ret = copy_from_user(&step.msg, step.user, sizeof(step.msg)) ?
			      -EFAULT :
			      one(&step);
		if (ret)
			break;
		cond_resched();
	}
	return done ? (long)done : ret;
}

static struct step only_step(struct weir_request *req)
{
	return (struct step){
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
	struct step step = only_step(req);

	return send_one(&step);
}

long weir_op_recv(struct weir_request *req)
{
	struct step step = only_step(req);

	return recv_one(&step) ?: (long)step.msg.len;
}

long weir_op_send_batch(struct weir_request *req)
{
	struct weir_waiter *waiter = &req->waiter;

	if (!req->resumed || !waiter->payload)
		return run_batch(req, send_and_mark);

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
	return run_batch(req, recv_one);
}

long weir_op_reserve(struct weir_request *req)
{
	return run_batch(req, reserve_one);
}

long weir_op_commit(struct weir_request *req)
{
	return run_batch(req, commit_one);
}

long weir_op_take(struct weir_request *req)
{
	return run_batch(req, take_one);
}

long weir_op_ack(struct weir_request *req)
{
	return run_batch(req, ack_one);
}

long weir_op_nack(struct weir_request *req)
{
	return run_batch(req, nack_one);
}
