// SPDX-License-Identifier: MIT
/* The operations of queues and pools as futures. */
#include <weir_uring.h>

#include "future.h"
#include "local.h"

struct operands {
	unsigned int op;
	struct weir_io io; /* for one on bytes, or on an array of its own */
	struct weir_iomsg iomsg; /* for any other */
	/* Where what it gets is to go, if it is one of these. */
	struct weir_msg *msg;
	struct weir_buf *buf;
};

/* Its address is its tag on the port. */
struct request {
	struct weir_future future;
	struct list_head node;
	struct weir_queue *q; /* NULL once that is closed */
	struct weir_local_request *local;
	struct operands operands;
};

static void hand_over(struct request *request)
{
	struct operands *operands = &request->operands;
	struct weir_queue *q = request->q;

	if (operands->msg)
		weir_msg_result(q, operands->op, &operands->iomsg,
				operands->msg);
	else
		weir_buf_from_iomsg(weir_pool_of(READ_ONCE(q->pool) ?: q),
				    &operands->iomsg, operands->buf);
}

static void end_request(struct request *request, int64_t result)
{
	list_del(&request->node);
	if (request->local)
		weir_local_request_free(request->local);
	if ((request->operands.msg || request->operands.buf) && result > 0) {
		hand_over(request);
		result = 0;
	}
	weir_future_end(&request->future, result);
}

void weir_async_complete(const struct weir_completion *completion)
{
	end_request(u64_to_user_ptr(completion->tag), completion->result);
}

static int cancel_request(struct weir_future *f)
{
	struct request *request = container_of(f, struct request, future);
	struct weir_io io = { .addr = (uintptr_t)request };

	if (!request->q)
		return -EALREADY;
	if (request->local)
		return weir_local_cancel(request->local);
	return weir_handle_call(request->q, WEIR_OP_CANCEL, (uintptr_t)&io);
}

/* Could the request not be made at all, rather than have this for an answer? */
static bool is_refusal(long ret)
{
	return ret == -EINVAL || ret == -EFAULT || ret == -EACCES ||
	       ret == -EPERM || ret == -EBUSY || ret == -EUSERS ||
	       ret == -EDQUOT || ret == -ENOMEM || ret == -EOPNOTSUPP ||
	       ret == -EPROTOTYPE;
}

static int fail_refusal(struct weir_queue *q, unsigned int op, int error)
{
	if (error != -EDQUOT || !q->local)
		return weir_fail_op(op, error);
	return weir_fail_later(
		error,
		"a local context may have at most %llu waiting requests, with %llu bytes of messages",
		WEIR_LOCAL_MAX_PARKED, WEIR_LOCAL_MAX_PARKED_BYTES);
}

static long submit(struct request *request, struct weir_ioc_submit *args)
{
	struct weir_queue *q = request->q;
	long ret = weir_handle_join(q);

	if (ret < 0)
		return ret;
	if (!q->local)
		return weir_ioctl(q->fd, WEIR_IOC_SUBMIT, (uintptr_t)args);
	if (request->local)
		weir_local_request_free(request->local);
	request->local = NULL;
	return weir_local_submit(q->local, q->info.access, args,
				 &request->local);
}

/*
 * Returns the result of a request that is ended at once, or -EINPROGRESS. Sends
 * that have gone in count against the limit until somebody looks at them.
 */
static noinline long start(struct request *request, int64_t timeout_ns)
{
	struct weir_loop *loop = request->future.loop;
	struct weir_ioc_submit args = {
		.io = request->operands.io,
		.tag = (uintptr_t)request,
		.op = request->operands.op,
		.port_fd = loop->port_fd,
	};
	long ret;

	args.io.deadline_ns = weir_deadline(timeout_ns);
	if (!args.io.len && args.op != WEIR_OP_SEND &&
	    args.op != WEIR_OP_RECV) {
		args.io.addr = (uintptr_t)&request->operands.iomsg;
		args.io.len = 1;
	}
	WRITE_ONCE(request->q->had_futures, true);
	mutex_lock(&loop->lock);
	list_add_tail(&request->node, &loop->requests);
	mutex_unlock(&loop->lock);

	ret = submit(request, &args);
	if (ret == -EDQUOT) {
		mutex_lock(&loop->lock);
		weir_loop_turn(loop, WEIR_DEADLINE_NOW);
		mutex_unlock(&loop->lock);
		ret = submit(request, &args);
	}
	if (ret != -EINPROGRESS) {
		mutex_lock(&loop->lock);
		end_request(request, ret);
		mutex_unlock(&loop->lock);
	}
	return ret;
}

/*
 * The mapped door spares most requests a system call, and a local request that
 * need not wait must not count against the limit.
 */
static __always_inline long try_now(struct weir_queue *q,
				    const struct operands *operands)
{
	const struct weir_io *io = &operands->io;
	void *bytes = u64_to_user_ptr(io->addr);

	if (!READ_ONCE(q->newest) && !q->local)
		return -EAGAIN;
	switch (operands->op) {
	case WEIR_OP_SEND:
		if (!io->priority)
			return weir_queue_send(q, bytes, io->len, 0);
		return weir_queue_send_priority(q, bytes, io->len, io->priority,
						0);
	case WEIR_OP_RECV:
		return weir_queue_recv(q, bytes, io->len, 0);
	case WEIR_OP_TAKE:
	case WEIR_OP_TAKE_BUF:
		return weir_queue_take(q, operands->msg, 0);
	case WEIR_OP_RESERVE:
		return weir_pool_acquire(weir_pool_of(q), operands->buf, 0);
	case WEIR_OP_RECV_BUF:
		return weir_queue_recv_buf(q, operands->buf, 0);
	default:
		return -EAGAIN;
	}
}

static __always_inline int request_create(struct weir_queue *q,
					  const struct operands *operands,
					  int64_t timeout_ns,
					  struct weir_future **out)
{
	unsigned int op = operands->op == WEIR_OP_RESERVE ? WEIR_OP_ACQUIRE :
							    operands->op;
	struct request *request;
	struct weir_loop *loop;
	long ret;

	if (!out)
		return weir_fail(-EINVAL, "the result pointer is null");
	ret = weir_loop_get(q->w, &loop);
	if (ret)
		return ret;
	request = weir_future_create(loop, sizeof(*request), cancel_request);
	if (!request)
		return -ENOMEM;
	request->future.op = op;

	ret = try_now(q, operands);
	if (ret == -EAGAIN) {
		request->q = q;
		request->local = NULL;
		request->operands = *operands;
		ret = start(request, timeout_ns);
	} else {
		weir_future_born_ended(&request->future, ret);
	}
	if (is_refusal(ret)) {
		weir_future_put(&request->future);
		return fail_refusal(q, op, ret);
	}
	*out = &request->future;
	return 0;
}

int weir_async_start(struct weir_queue *q, unsigned int op, void *array,
		     u32 count, int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = {
		.op = op, .io = { .addr = (uintptr_t)array, .len = count }
	};

	return request_create(q, &operands, timeout_ns, out);
}

int weir_queue_send_priority_async(struct weir_queue *q, const void *data,
				   size_t len, unsigned int priority,
				   int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = {
		.op = WEIR_OP_SEND,
		.io = { .addr = (uintptr_t)data,
			.len = len,
			.priority = priority },
	};

	return weir_check_outgoing(q, data, len, priority) ?:
		       request_create(q, &operands, timeout_ns, out);
}

__flatten int weir_queue_send_async(struct weir_queue *q, const void *data,
				    size_t len, int64_t timeout_ns,
				    struct weir_future **out)
{
	return weir_queue_send_priority_async(q, data, len, 0, timeout_ns, out);
}

int weir_queue_recv_async(struct weir_queue *q, void *buf, size_t size,
			  int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = {
		.op = WEIR_OP_RECV,
		.io = { .addr = (uintptr_t)buf,
			.len = min(size, q->map.msg_size) },
	};

	if (!buf && size)
		return weir_fail_errno(-EFAULT);
	return request_create(q, &operands, timeout_ns, out);
}

int weir_queue_take_async(struct weir_queue *q, struct weir_msg *msg,
			  int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = { .op = weir_msg_op(q, WEIR_OP_TAKE),
				     .msg = msg };
	int flags =
		msg ? weir_msg_request(q, operands.op, msg, &operands.iomsg) :
		      weir_fail_errno(-EFAULT);

	if (flags < 0)
		return flags;
	operands.io.flags = flags;
	return request_create(q, &operands, timeout_ns, out);
}

int weir_pool_acquire_async(struct weir_pool *p, struct weir_buf *buf,
			    int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = { .op = WEIR_OP_RESERVE, .buf = buf };

	if (!buf)
		return weir_fail_errno(-EFAULT);
	return request_create(&p->handle, &operands, timeout_ns, out);
}

int weir_queue_recv_buf_async(struct weir_queue *q, struct weir_buf *buf,
			      int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = { .op = WEIR_OP_RECV_BUF, .buf = buf };

	if (!buf)
		return weir_fail_errno(-EFAULT);
	return weir_bound_prepare(q) ?:
		       request_create(q, &operands, timeout_ns, out);
}

int weir_queue_send_buf_async(struct weir_queue *q, struct weir_buf *buf,
			      int64_t timeout_ns, struct weir_future **out)
{
	struct operands operands = { .op = WEIR_OP_SEND_BUF };

	return weir_bound_outgoing(q, buf, &operands.iomsg) ?:
		       request_create(q, &operands, timeout_ns, out);
}

int weir_queue_terminate_async(struct weir_queue *q, struct weir_future **out)
{
	return request_create(q, &(struct operands){ .op = WEIR_OP_TERMINATE },
			      0, out);
}

/* The module cancels it when the handle leaves, so local mode does the same. */
static int orphan_request(struct weir_future *f)
{
	struct request *request = container_of(f, struct request, future);

	request->q = NULL;
	if (request->local)
		weir_local_abandon(request->local);
	return 0;
}

/* The newest first, so that no send moves up past a cancelled one. */
static void end_requests(struct weir_loop *loop, struct weir_queue *q,
			 int (*end)(struct weir_future *f))
{
	for (struct list_head *node = loop->requests.prev;
	     node != &loop->requests; node = node->prev) {
		struct request *request =
			container_of(node, struct request, node);

		if (request->q == q)
			end(&request->future);
	}
	weir_loop_turn(loop, WEIR_DEADLINE_NOW);
}

/*
 * Cancels what waits, and finishes what has been served, so that no message is
 * lost. That can leave only a terminate, behind the sends of other handles.
 */
void weir_async_close(struct weir_queue *q)
{
	struct weir_loop *loop = weir_loop_find(q->w);

	if (!loop)
		return;
	mutex_lock(&loop->lock);
	end_requests(loop, q, cancel_request);
	end_requests(loop, q, orphan_request);
	mutex_unlock(&loop->lock);
}
