// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The operations that move a pool's buffers through a queue, with no copy. */
#include "step.h"

static int pack(struct weir_core *pool, const struct weir_iomsg *msg,
		struct weir_parcel *parcel)
{
	void *cookie;
	u32 member = weir_host_enter_pool(pool, &cookie);
	int ret;

	if (!member)
		return -ESTALE;
	parcel->tag = msg->data;
	parcel->len = msg->len;
	ret = weir_parcel_pack(pool, member, msg->cell, msg->lease, parcel);
	weir_host_leave_pool(cookie);
	return ret;
}

long weir_op_send_buf(struct weir_request *req)
{
	struct weir_waiter *waiter = &req->waiter;
	struct weir_core *core = req->core;
	struct weir_iomsg msg;
	int ret;

	if (req->resumed)
		return waiter->result;
	if (req->io.len != 1)
		return -EINVAL;
	if (copy_from_user(&msg, u64_to_user_ptr(req->io.addr), sizeof(msg)))
		return -EFAULT;
	if (msg.priority >= core->config.priorities)
		return -EINVAL;
	if (msg.len > core->pool->map.msg_size)
		return -EMSGSIZE;
	ret = pack(core->pool, &msg, &waiter->parcel);
	if (ret)
		return ret;

	waiter->side = WEIR_SENDERS;
	waiter->want = WEIR_WANT_SEND;
	waiter->has_message = true;
	waiter->optional = false;
	waiter->priority = msg.priority;
	return weir_line_join(core, waiter, req->io.deadline_ns);
}

/* Gets a message, and describes its buffer in step->msg. */
static int unpack(struct weir_step *step, struct weir_parcel **parcel)
{
	int ret = weir_step_acquire(step, WEIR_RECEIVERS, U32_MAX);

	if (ret)
		return ret;
	*parcel = (void *)step->req->waiter.hold.data;
	weir_step_describe(step, true);
	step->msg.data = (*parcel)->tag;
	step->msg.size = (*parcel)->buffer;
	step->msg.len = (*parcel)->len;
	return 0;
}

static int take_one(struct weir_step *step)
{
	struct weir_parcel *parcel;
	int ret = unpack(step, &parcel);

	if (ret)
		return ret;
	if (weir_step_report(step)) {
		weir_core_undo(step->req->core, &step->req->waiter.hold);
		return -EFAULT;
	}
	weir_step_lease(step);
	return 0;
}

static int recv_for(struct weir_step *step, u32 member)
{
	struct weir_core *core = step->req->core;
	struct weir_hold *hold = &step->req->waiter.hold;
	struct weir_parcel *parcel;
	int ret = unpack(step, &parcel);

	if (ret)
		return ret;
	step->msg.cell = parcel->buffer;
	step->msg.lease =
		weir_lease_of(&core->pool->map, parcel->word | member);
	if (weir_step_report(step)) {
		weir_core_undo(core, hold);
		return -EFAULT;
	}
	weir_parcel_deliver(core->pool, parcel, member);
	weir_core_put(core, WEIR_FREE_RING, hold);
	return 0;
}

static int recv_one(struct weir_step *step)
{
	void *cookie;
	u32 member = weir_host_enter_pool(step->req->core->pool, &cookie);
	int ret;

	if (!member)
		return -ENOLINK;
	ret = recv_for(step, member);
	weir_host_leave_pool(cookie);
	return ret;
}

long weir_op_recv_buf(struct weir_request *req)
{
	return weir_step_each(req, recv_one);
}

long weir_op_take_buf(struct weir_request *req)
{
	return weir_step_each(req, take_one);
}
