// SPDX-License-Identifier: MIT
/* The ioctl door's operations on messages: struct weir_msg to the core and back. */
#include "internal.h"

int weir_fail_priority(struct weir_queue *q, u32 priority)
{
	return weir_fail_later(
		-EINVAL,
		"the priority is %llu, and the queue's highest is %llu",
		priority, q->info.config.priorities - 1);
}

/* Says why the queue cannot take such a message. */
int weir_fail_outgoing(struct weir_queue *q, size_t len, u32 priority)
{
	if (q->info.pool_id)
		return weir_fail_errno(-EPROTOTYPE);
	if (len > q->map.msg_size)
		return weir_fail_later(
			-EMSGSIZE,
			"the message has %llu bytes, and the queue takes at most %llu",
			len, q->map.msg_size);
	if (priority >= q->info.config.priorities)
		return weir_fail_priority(q, priority);
	return weir_fail_errno(-EFAULT);
}

/* Returns the flags that @op needs for @iomsg, or a recorded error. */
int weir_msg_request(struct weir_queue *q, unsigned int op,
		     const struct weir_msg *msg, struct weir_iomsg *iomsg)
{
	bool mapped = READ_ONCE(q->newest);
	int ret;

	*iomsg = (struct weir_iomsg){};
	switch (op) {
	case WEIR_OP_TAKE_BUF:
		return weir_bound_prepare(q);
	case WEIR_OP_TAKE:
	case WEIR_OP_RESERVE:
		ret = weir_handle_cells(q);
		if (ret || op == WEIR_OP_RESERVE)
			return ret;
		iomsg->data = (uintptr_t)READ_ONCE(q->shadow);
		iomsg->size = q->map.stride;
		return mapped ? WEIR_IO_IN_PLACE : WEIR_IO_BY_CELL;
	case WEIR_OP_PEEK:
	case WEIR_OP_RECV_BATCH:
		iomsg->size = min(msg->size, U32_MAX);
		break;
	case WEIR_OP_SEND_BATCH:
	case WEIR_OP_COMMIT:
		ret = weir_check_outgoing(q, msg->data, msg->len,
					  msg->priority);
		if (ret)
			return ret;
		iomsg->len = msg->len;
		iomsg->priority = msg->priority;
		break;
	default:
		break;
	}
	iomsg->data = (uintptr_t)msg->data;
	iomsg->cell = msg->reserved32;
	iomsg->lease = msg->reserved[0];
	/* The room may have been reserved through another handle. */
	if (op == WEIR_OP_COMMIT && mapped && iomsg->cell < q->map.max_cells &&
	    msg->data == weir_handle_cell(q, iomsg->cell))
		return WEIR_IO_IN_PLACE;
	return 0;
}

void weir_msg_result(struct weir_queue *q, unsigned int op,
		     const struct weir_iomsg *iomsg, struct weir_msg *msg)
{
	struct weir_queue *pool = READ_ONCE(q->pool);

	switch (op) {
	case WEIR_OP_TAKE_BUF:
		msg->data = weir_handle_cell(pool, iomsg->size);
		msg->size = pool->map.msg_size;
		break;
	case WEIR_OP_SEND_BATCH:
		msg->flags = iomsg->flags & WEIR_IOMSG_DROPPED ? WEIR_DROPPED :
								 0;
		return;
	case WEIR_OP_TAKE:
	case WEIR_OP_RESERVE:
		msg->data = weir_handle_cell(q, iomsg->cell);
		msg->size = q->map.msg_size;
		break;
	case WEIR_OP_RECV_BATCH:
	case WEIR_OP_PEEK:
		break;
	default:
		return;
	}
	weir_msg_describe(msg, iomsg->len, iomsg->deliveries, iomsg->priority,
			  iomsg->cell, iomsg->lease);
	if (op == WEIR_OP_TAKE_BUF)
		msg->tag = iomsg->data;
}

/* One call, for up to WEIR_CALL_MSGS messages. Returns how many, or an error. */
__flatten int weir_call_msgs(struct weir_queue *q, unsigned int op,
			     struct weir_msg *msgs, unsigned int count,
			     ktime_t deadline, u32 flags)
{
	struct weir_iomsg iomsgs[WEIR_CALL_MSGS];
	struct weir_io io = {
		.addr = (uintptr_t)iomsgs,
		.deadline_ns = deadline,
		.flags = flags,
	};
	int ret = 0;

	op = weir_msg_op(q, op);
	for (; io.len < min(count, WEIR_CALL_MSGS); io.len++) {
		ret = weir_msg_request(q, op, &msgs[io.len], &iomsgs[io.len]);
		if (ret < 0)
			break;
		io.flags |= ret;
	}
	if (!io.len)
		return ret;

	ret = op == WEIR_OP_TAKE_BUF ? weir_bound_receive(q, op, &io) :
				       weir_handle_op(q, op, &io);
	for (int i = 0; i < ret; i++)
		weir_msg_result(q, op, &iomsgs[i], &msgs[i]);
	return ret;
}

static int call_one(struct weir_queue *q, unsigned int op, struct weir_msg *msg,
		    ktime_t deadline, u32 flags)
{
	if (!msg)
		return weir_fail_errno(-EFAULT);
	return weir_call_msgs(q, op, msg, 1, deadline, flags);
}

int weir_queue_nack(struct weir_queue *q, struct weir_msg *msg,
		    int64_t delay_ns)
{
	return min(call_one(q, WEIR_OP_NACK, msg, weir_deadline(delay_ns), 0),
		   0);
}

int weir_queue_untake(struct weir_queue *q, struct weir_msg *msg)
{
	return min(call_one(q, WEIR_OP_NACK, msg, 0, WEIR_IO_UNCHARGED), 0);
}

int weir_queue_peek(struct weir_queue *q, struct weir_msg *msg)
{
	int ret = call_one(q, WEIR_OP_PEEK, msg, 0, 0);

	if (ret == -ESTALE)
		return weir_fail(
			ret, "the set-aside messages were requeued meanwhile");
	return ret;
}
