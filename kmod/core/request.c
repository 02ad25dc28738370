// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The dispatcher that every door shares, and the operations on a whole queue. */
#include "core.h"

static long op_terminate(struct weir_request *req)
{
	struct weir_waiter *waiter = &req->waiter;
	struct weir_core *core = req->core;
	bool removed;

	if (req->resumed)
		return waiter->result;

	mutex_lock(&core->lock);
	removed = core->removed;
	if (!removed)
		weir_state_terminate(core);
	weir_core_unlock(core);
	if (removed)
		return -EIDRM;
	if (!waiter->async)
		return 0;

	waiter->side = WEIR_SENDERS;
	waiter->want = WEIR_WANT_SEAL;
	return weir_line_join(core, waiter, WEIR_DEADLINE_NEVER);
}

/* Moves @msg to the next message that is set aside; returns 0 after the last. */
static int next_aside(struct weir_core *core, struct weir_iomsg *msg,
		      struct weir_hold *hold)
{
	u32 index = core->aside.count ? core->aside.head : WEIR_NO_CELL;
	int ret;

	if (core->removed)
		return -EIDRM;
	if (msg->lease) {
		if (msg->cell >= core->newest->end)
			return -ESTALE;
		weir_store_look(core, msg->cell, hold);
		index = hold->index;
		if (weir_lease_of(&core->map, hold->word) != msg->lease ||
		    !weir_retry_is_aside(core, index))
			return -ESTALE;
		index = weir_store_note(core, index)->next;
	}
	if (index == WEIR_NO_CELL)
		return 0;

	ret = weir_store_look(core, index, hold);
	if (ret)
		return ret;
	if (hold->len > msg->size)
		return -EMSGSIZE;
	msg->len = hold->len;
	msg->lease = weir_lease_of(&core->map, hold->word);
	msg->cell = index;
	msg->deliveries = weir_store_note(core, index)->deliveries;
	msg->priority = weir_word_priority(hold->word);
	msg->flags = 0;
	return 1;
}

static long op_peek(struct weir_request *req)
{
	struct weir_iomsg __user *user = u64_to_user_ptr(req->io.addr);
	struct weir_core *core = req->core;
	struct weir_hold hold;
	struct weir_iomsg msg;
	int ret;

	if (req->io.len != 1)
		return -EINVAL;
	if (copy_from_user(&msg, user, sizeof(msg)))
		return -EFAULT;

	mutex_lock(&core->lock);
	ret = next_aside(core, &msg, &hold);
	mutex_unlock(&core->lock);
	if (ret <= 0)
		return ret;

	if (copy_to_user(u64_to_user_ptr(msg.data), hold.data, hold.len) ||
	    copy_to_user(user, &msg, sizeof(msg)))
		return -EFAULT;

	/* The copy is whole if the message has not moved meanwhile. */
	mutex_lock(&core->lock);
	if (READ_ONCE(hold.cell->word) != hold.word)
		ret = -ESTALE;
	mutex_unlock(&core->lock);
	return ret;
}

static long op_requeue(struct weir_request *req)
{
	struct weir_core *core = req->core;
	long ret = -EIDRM;

	mutex_lock(&core->lock);
	if (!core->removed)
		ret = weir_retry_requeue(core, req->io.len);
	weir_core_unlock(core);
	return ret;
}

#define NR(op) (_IOC_NR(op) - _IOC_NR(WEIR_OP(0)))
#define SENDS(can) .needs = (can), .access = WEIR_ACCESS_SEND, .waits = true
#define RECEIVES(can) .needs = (can), .access = WEIR_ACCESS_RECV, .waits = true
#define MANAGES \
	.needs = WEIR_CAN_END, .access = WEIR_ACCESS_SEND, .manages = true

/* A lease is its own permission, so ending one needs no access. */
const struct weir_op weir_ops[WEIR_OPS] = {
	[NR(WEIR_OP_SEND)] = { .run = weir_op_send, SENDS(WEIR_CAN_SEND) },
	[NR(WEIR_OP_RECV)] = { .run = weir_op_recv, RECEIVES(WEIR_CAN_RECV) },
	[NR(WEIR_OP_SEND_BATCH)] = { .run = weir_op_send_batch,
				     .flags = WEIR_IO_CONTINUED,
				     SENDS(WEIR_CAN_SEND) },
	[NR(WEIR_OP_RECV_BATCH)] = { .run = weir_op_recv_batch,
				     RECEIVES(WEIR_CAN_RECV) },
	[NR(WEIR_OP_RESERVE)] = { .run = weir_op_reserve,
				  SENDS(WEIR_CAN_RESERVE) },
	[NR(WEIR_OP_COMMIT)] = { .run = weir_op_commit,
				 .needs = WEIR_CAN_SEND,
				 .flags = WEIR_IO_IN_PLACE },
	[NR(WEIR_OP_TAKE)] = { .run = weir_op_take,
			       .flags = WEIR_IO_IN_PLACE | WEIR_IO_BY_CELL,
			       RECEIVES(WEIR_CAN_RECV) },
	[NR(WEIR_OP_ACK)] = { .run = weir_op_ack },
	[NR(WEIR_OP_NACK)] = { .run = weir_op_nack,
			       .needs = WEIR_CAN_END,
			       .flags = WEIR_IO_UNCHARGED },
	[NR(WEIR_OP_TERMINATE)] = { .run = op_terminate, MANAGES },
	[NR(WEIR_OP_PEEK)] = { .run = op_peek,
			       .needs = WEIR_CAN_RECV,
			       .access = WEIR_ACCESS_RECV },
	[NR(WEIR_OP_REQUEUE)] = { .run = op_requeue, MANAGES },
	[NR(WEIR_OP_SEND_BUF)] = { .run = weir_op_send_buf,
				   SENDS(WEIR_CAN_SEND_BUF) },
	[NR(WEIR_OP_RECV_BUF)] = { .run = weir_op_recv_buf,
				   RECEIVES(WEIR_CAN_RECV_BUF) },
	[NR(WEIR_OP_TAKE_BUF)] = { .run = weir_op_take_buf,
				   RECEIVES(WEIR_CAN_TAKE_BUF) },
	[NR(WEIR_OP_RUN)] = { .run = weir_host_task_op,
			      .flags = WEIR_IO_CONTINUED,
			      SENDS(WEIR_CAN_RUN) },
	[NR(WEIR_OP_RESULTS)] = { .run = weir_host_task_op,
				  SENDS(WEIR_CAN_RUN) },
	[NR(WEIR_OP_FINISH)] = { .run = weir_host_task_op,
				 .needs = WEIR_CAN_RUN | WEIR_CAN_RECV,
				 .access = WEIR_ACCESS_ALL },
	[NR(WEIR_OP_RECALL)] = { .run = weir_host_task_op,
				 .needs = WEIR_CAN_RUN },
	[NR(WEIR_OP_WITHDRAW)] = { .run = weir_host_task_op,
				   .needs = WEIR_CAN_RUN,
				   .access = WEIR_ACCESS_ALL },
};

/*
 * Runs a request whose caller has the access for it. After WEIR_PARKED, and its
 * waiter's wake(), call weir_request_resume() or weir_request_abandon().
 */
long weir_request_run(struct weir_request *req)
{
	const struct weir_op *op = weir_op_find(req->op);
	const struct weir_io *io = &req->io;
	struct weir_core *core = req->core;
	long ret;

	if (op->needs & ~core->can)
		return -EPROTOTYPE;
	if (io->pad || io->flags & ~op->flags ||
	    (io->priority && req->op != WEIR_OP_SEND))
		return -EINVAL;
	/* Or a sender could pass off what the cell held before as its own. */
	if (io->flags & WEIR_IO_IN_PLACE && !req->may_map)
		return -EACCES;
	/* An indirect call is dear where speculation is mitigated. */
	if (req->op == WEIR_OP_SEND)
		ret = weir_op_send(req);
	else
		ret = req->op == WEIR_OP_RECV ? weir_op_recv(req) :
						op->run(req);
	if (core->config.type == WEIR_TYPE_TOPIC)
		weir_host_pump(core);
	return ret;
}

static bool holds_cell(const struct weir_waiter *waiter)
{
	return waiter->want == WEIR_WANT_CELL && !waiter->result;
}

/* Finishes a request that has been woken, in its caller's address space. */
long weir_request_resume(struct weir_request *req)
{
	long ret;

	req->resumed = true;
	ret = weir_request_run(req);
	if (req->resumed && holds_cell(&req->waiter))
		weir_core_undo(req->core, &req->waiter.hold);
	return ret;
}

/* One that has been served goes on, since undoing it could change the order. */
int weir_request_cancel(struct weir_request *req)
{
	struct weir_waiter *waiter = &req->waiter;

	lockdep_assert_held(&req->core->lock);

	if (!waiter->parked || waiter->result != WEIR_PARKED ||
	    waiter->want == WEIR_WANT_SEAL)
		return -EALREADY;
	weir_line_finish(req->core, waiter, -ECANCELED);
	return 0;
}

/*
 * Ends a request whose caller is gone, parked or woken, without touching user
 * memory. It consumes nothing, but a send that has gone in stays in.
 */
long weir_request_abandon(struct weir_request *req)
{
	struct weir_waiter *waiter = &req->waiter;

	lockdep_assert_held(&req->core->lock);

	if (waiter->result == WEIR_PARKED) {
		weir_line_finish(req->core, waiter, -ECANCELED);
	} else if (holds_cell(waiter)) {
		weir_retry_undo(req->core, &waiter->hold);
		waiter->result = -ECANCELED;
	}
	if (waiter->result >= 0 && req->op == WEIR_OP_SEND_BATCH)
		return 1;
	return waiter->result;
}
