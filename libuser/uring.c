// SPDX-License-Identifier: MIT
/* Filling in SQEs. Only liburing's inline helpers are used. */
#include <liburing.h>
#include <weir_uring.h>

#include "executor.h"

static void prep(struct io_uring_sqe *sqe, struct weir_queue *q,
		 unsigned int op, u64 addr, u64 len, int64_t timeout_ns)
{
	struct weir_io io = { .deadline_ns = weir_deadline(timeout_ns) };

	/* So that closing the handle leaves. The command reports any failure. */
	weir_handle_join(q);

	io_uring_prep_rw(IORING_OP_URING_CMD, sqe, q->fd, NULL,
			 min(len, U32_MAX), 0);
	sqe->addr = addr;
	sqe->cmd_op = op;
	memcpy((u8 *)sqe + offsetof(struct io_uring_sqe, cmd),
	       (u8 *)&io + offsetof(struct weir_io, deadline_ns),
	       sizeof(io) - offsetof(struct weir_io, deadline_ns));
}

void weir_prep_send(struct io_uring_sqe *sqe, struct weir_queue *q,
		    const void *data, size_t len, int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_SEND, (uintptr_t)data, len, timeout_ns);
}

void weir_prep_recv(struct io_uring_sqe *sqe, struct weir_queue *q, void *buf,
		    size_t size, int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_RECV, (uintptr_t)buf, size, timeout_ns);
}

void weir_prep_send_batch(struct io_uring_sqe *sqe, struct weir_queue *q,
			  struct weir_iomsg *msgs, unsigned int count,
			  int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_SEND_BATCH, (uintptr_t)msgs, count, timeout_ns);
}

void weir_prep_recv_batch(struct io_uring_sqe *sqe, struct weir_queue *q,
			  struct weir_iomsg *msgs, unsigned int count,
			  int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_RECV_BATCH, (uintptr_t)msgs, count, timeout_ns);
}

void weir_prep_take(struct io_uring_sqe *sqe, struct weir_queue *q,
		    struct weir_iomsg *msgs, unsigned int count,
		    int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_TAKE, (uintptr_t)msgs, count, timeout_ns);
}

void weir_prep_ack(struct io_uring_sqe *sqe, struct weir_queue *q,
		   const struct weir_iomsg *msgs, unsigned int count)
{
	prep(sqe, q, WEIR_OP_ACK, (uintptr_t)msgs, count, 0);
}

void weir_prep_nack(struct io_uring_sqe *sqe, struct weir_queue *q,
		    const struct weir_iomsg *msgs, unsigned int count,
		    int64_t delay_ns)
{
	prep(sqe, q, WEIR_OP_NACK, (uintptr_t)msgs, count, delay_ns);
}

void weir_prep_reserve(struct io_uring_sqe *sqe, struct weir_queue *q,
		       struct weir_iomsg *msgs, unsigned int count,
		       int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_RESERVE, (uintptr_t)msgs, count, timeout_ns);
}

void weir_prep_commit(struct io_uring_sqe *sqe, struct weir_queue *q,
		      const struct weir_iomsg *msgs, unsigned int count)
{
	prep(sqe, q, WEIR_OP_COMMIT, (uintptr_t)msgs, count, 0);
}

void weir_prep_acquire(struct io_uring_sqe *sqe, struct weir_pool *p,
		       struct weir_iomsg *msgs, unsigned int count,
		       int64_t timeout_ns)
{
	weir_prep_reserve(sqe, &p->handle, msgs, count, timeout_ns);
}

void weir_prep_release(struct io_uring_sqe *sqe, struct weir_pool *p,
		       const struct weir_iomsg *msgs, unsigned int count)
{
	weir_prep_ack(sqe, &p->handle, msgs, count);
}

void weir_prep_send_buf(struct io_uring_sqe *sqe, struct weir_queue *q,
			const struct weir_iomsg *msg, int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_SEND_BUF, (uintptr_t)msg, 1, timeout_ns);
}

void weir_prep_recv_buf(struct io_uring_sqe *sqe, struct weir_queue *q,
			struct weir_iomsg *msgs, unsigned int count,
			int64_t timeout_ns)
{
	weir_bound_prepare(q);
	prep(sqe, q, WEIR_OP_RECV_BUF, (uintptr_t)msgs, count, timeout_ns);
}

void weir_prep_take_buf(struct io_uring_sqe *sqe, struct weir_queue *q,
			struct weir_iomsg *msgs, unsigned int count,
			int64_t timeout_ns)
{
	prep(sqe, q, WEIR_OP_TAKE_BUF, (uintptr_t)msgs, count, timeout_ns);
}

/* The other kinds have no descriptor, and so get -EBADF. */
static void prep_executor(struct io_uring_sqe *sqe, struct weir_executor *ex,
			  unsigned int op, u64 addr, u64 len,
			  int64_t timeout_ns)
{
	if (ex->q)
		prep(sqe, ex->q, op, addr, len, timeout_ns);
	else
		io_uring_prep_rw(IORING_OP_URING_CMD, sqe, -1, NULL, 0, 0);
}

void weir_prep_run(struct io_uring_sqe *sqe, struct weir_executor *ex,
		   struct weir_iotask *tasks, unsigned int count,
		   int64_t timeout_ns)
{
	prep_executor(sqe, ex, WEIR_OP_RUN, (uintptr_t)tasks, count,
		      timeout_ns);
}

void weir_prep_results(struct io_uring_sqe *sqe, struct weir_executor *ex,
		       struct weir_ioresult *results, unsigned int count,
		       int64_t timeout_ns)
{
	prep_executor(sqe, ex, WEIR_OP_RESULTS, (uintptr_t)results, count,
		      timeout_ns);
}

void weir_prep_cancel_executor(struct io_uring_sqe *sqe,
			       struct weir_executor *ex, uint64_t user_data)
{
	prep_executor(sqe, ex, WEIR_OP_CANCEL, user_data, 0, 0);
}

void weir_prep_terminate(struct io_uring_sqe *sqe, struct weir_queue *q)
{
	prep(sqe, q, WEIR_OP_TERMINATE, 0, 0, 0);
}

void weir_prep_cancel(struct io_uring_sqe *sqe, struct weir_queue *q,
		      uint64_t user_data)
{
	prep(sqe, q, WEIR_OP_CANCEL, user_data, 0, 0);
}

void weir_prep_cancel_acquire(struct io_uring_sqe *sqe, struct weir_pool *p,
			      uint64_t user_data)
{
	weir_prep_cancel(sqe, &p->handle, user_data);
}
