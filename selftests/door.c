// SPDX-License-Identifier: GPL-2.0-only
/* The doors, and those of their operations that <weir.h> provides. */
#include <errno.h>
#include <sys/mman.h>

#include "door.h"

static long blocking_one(struct handle *h, enum door_op op,
			 struct weir_msg *msg, int64_t span)
{
	switch (op) {
	case DOOR_SEND:
		if (!msg->priority)
			return weir_queue_send(h->q, msg->data, msg->len, span);
		return weir_queue_send_priority(h->q, msg->data, msg->len,
						msg->priority, span);
	case DOOR_RECV:
		return weir_queue_recv(h->q, msg->data, msg->size, span);
	case DOOR_TAKE:
		return weir_queue_take(h->q, msg, span);
	case DOOR_ACK:
		return weir_queue_ack(h->q, msg);
	case DOOR_NACK:
		return weir_queue_nack(h->q, msg, span);
	case DOOR_UNTAKE:
		return weir_queue_untake(h->q, msg);
	case DOOR_RESERVE:
		return weir_queue_reserve(h->q, msg, span);
	case DOOR_COMMIT:
		return weir_queue_commit(h->q, msg);
	case DOOR_ABORT:
		return weir_queue_abort(h->q, msg);
	default:
		return weir_queue_terminate(h->q);
	}
}

static int blocking_batch(struct handle *h, enum door_op op,
			  struct weir_msg *msgs, unsigned int count,
			  int64_t span)
{
	switch (op) {
	case DOOR_SEND:
		return weir_queue_send_batch(h->q, msgs, count, span);
	case DOOR_RECV:
		return weir_queue_recv_batch(h->q, msgs, count, span);
	case DOOR_TAKE:
		return weir_queue_take_batch(h->q, msgs, count, span);
	default:
		return weir_queue_ack_batch(h->q, msgs, count);
	}
}

long door_await(struct weir_future *future)
{
	long ret;

	while ((ret = weir_future_wait(future, WEIR_FOREVER)) == -EINTR)
		weir_future_cancel(future);
	CHECK_EQ(0, ret);
	ret = weir_future_result(future);
	weir_future_put(future);
	return ret;
}

/* An operation that has no asynchronous form is a plain call. */
static long future_one(struct handle *h, enum door_op op, struct weir_msg *msg,
		       int64_t span)
{
	struct weir_future *future;
	int ret;

	if (op == DOOR_SEND && msg->priority)
		ret = weir_queue_send_priority_async(h->q, msg->data, msg->len,
						     msg->priority, span,
						     &future);
	else if (op == DOOR_SEND)
		ret = weir_queue_send_async(h->q, msg->data, msg->len, span,
					    &future);
	else if (op == DOOR_RECV)
		ret = weir_queue_recv_async(h->q, msg->data, msg->size, span,
					    &future);
	else if (op == DOOR_TAKE)
		ret = weir_queue_take_async(h->q, msg, span, &future);
	else if (op == DOOR_TERMINATE)
		ret = weir_queue_terminate_async(h->q, &future);
	else
		return blocking_one(h, op, msg, span);
	return ret ?: door_await(future);
}

static const struct door_ops blocking_ops = {
	.one = blocking_one,
	.batch = blocking_batch,
};

static const struct door_ops future_ops = {
	.one = future_one,
	.batch = blocking_batch,
	.async = true,
};

const struct door mapped_door = { .ops = &blocking_ops };
const struct door ioctl_door = { .ops = &blocking_ops, .flags = WEIR_NO_MAP };
const struct door uring_door = { .ops = &uring_ops, .flags = WEIR_NO_MAP };
const struct door futures_door = { .ops = &future_ops };
const struct door local_door = { .ops = &blocking_ops, .local = true };
const struct door local_futures_door = { .ops = &future_ops, .local = true };
const struct door local_no_map_door = {
	.ops = &blocking_ops,
	.flags = WEIR_NO_MAP,
	.local = true,
};

struct weir *door_context(const struct door *door)
{
	struct weir *w;

	CHECK_EQ(0, door->local ? weir_open_local(&w) : weir_open(NULL, &w));
	return w;
}

void door_open(struct handle *h, const struct door *door, struct weir_queue *q)
{
	struct weir_queue_stat stat;

	*h = (struct handle){ .door = door };
	CHECK_EQ(0, weir_queue_dup(q, door->flags, &h->q));
	stat = stat_of(h->q);
	/* Or a test of one door would quietly be a test of another. */
	if (stat.flags & WEIR_SEND && stat.flags & WEIR_RECV)
		CHECK_EQ(door->flags, stat.flags & WEIR_NO_MAP);
	h->msg_size = stat.msg_size;
	if (door->ops != &uring_ops)
		return;
	h->cells_size = stat.max_capacity * h->msg_size;
	h->cells = mmap(NULL, h->cells_size, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	CHECK(h->cells != MAP_FAILED);
}

void door_close(struct handle *h)
{
	if (h->q)
		weir_queue_close(h->q);
	if (h->cells)
		munmap(h->cells, h->cells_size);
	*h = (struct handle){};
}

int door_send(struct handle *h, const void *data, size_t len, int64_t timeout)
{
	return door_send_priority(h, data, len, 0, timeout);
}

int door_send_priority(struct handle *h, const void *data, size_t len,
		       unsigned int priority, int64_t timeout)
{
	struct weir_msg msg = {
		.data = (void *)data,
		.len = len,
		.priority = priority,
	};

	return h->door->ops->one(h, DOOR_SEND, &msg, timeout);
}

ssize_t door_recv(struct handle *h, void *buf, size_t size, int64_t timeout)
{
	struct weir_msg msg = { .data = buf, .size = size };

	return h->door->ops->one(h, DOOR_RECV, &msg, timeout);
}

int door_take(struct handle *h, struct weir_msg *msg, int64_t timeout)
{
	return h->door->ops->one(h, DOOR_TAKE, msg, timeout);
}

int door_ack(struct handle *h, struct weir_msg *msg)
{
	return h->door->ops->one(h, DOOR_ACK, msg, 0);
}

int door_nack(struct handle *h, struct weir_msg *msg, int64_t delay)
{
	return h->door->ops->one(h, DOOR_NACK, msg, delay);
}

int door_untake(struct handle *h, struct weir_msg *msg)
{
	return h->door->ops->one(h, DOOR_UNTAKE, msg, 0);
}

int door_reserve(struct handle *h, struct weir_msg *msg, int64_t timeout)
{
	return h->door->ops->one(h, DOOR_RESERVE, msg, timeout);
}

int door_commit(struct handle *h, struct weir_msg *msg)
{
	return h->door->ops->one(h, DOOR_COMMIT, msg, 0);
}

int door_abort(struct handle *h, struct weir_msg *msg)
{
	return h->door->ops->one(h, DOOR_ABORT, msg, 0);
}

int door_terminate(struct handle *h)
{
	return h->door->ops->one(h, DOOR_TERMINATE, NULL, 0);
}

int door_send_batch(struct handle *h, struct weir_msg *msgs, unsigned int count,
		    int64_t timeout)
{
	return h->door->ops->batch(h, DOOR_SEND, msgs, count, timeout);
}

int door_recv_batch(struct handle *h, struct weir_msg *msgs, unsigned int count,
		    int64_t timeout)
{
	return h->door->ops->batch(h, DOOR_RECV, msgs, count, timeout);
}

int door_take_batch(struct handle *h, struct weir_msg *msgs, unsigned int count,
		    int64_t timeout)
{
	return h->door->ops->batch(h, DOOR_TAKE, msgs, count, timeout);
}

int door_ack_batch(struct handle *h, struct weir_msg *msgs, unsigned int count)
{
	return h->door->ops->batch(h, DOOR_ACK, msgs, count, 0);
}
