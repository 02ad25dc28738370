/* SPDX-License-Identifier: MIT */
/*
 * Queue operations as commands on the application's own liburing ring.
 *
 * Each helper fills one SQE; set its user_data afterwards. The CQE's result is
 * what the matching call in <weir.h> returns, except that operations on a
 * struct weir_iomsg array return a count, and never wait after the first
 * message. Buffers and arrays must stay valid until the CQE. A timeout counts
 * from the call of the helper. On a local queue the result is -EBADF.
 *
 * IORING_OP_ASYNC_CANCEL and linked timeouts do not reach a waiting command:
 * use its own timeout, or weir_prep_cancel(). Linux 6.12 reads the SQE of a
 * linked command only when its turn comes, unless it has IOSQE_ASYNC.
 */
#ifndef WEIR_URING_H
#define WEIR_URING_H

#include <linux/weir.h>
#include <weir_executor.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct io_uring_sqe;

/* Sends that have to wait keep the order in which they were submitted. */
void weir_prep_send(struct io_uring_sqe *sqe, struct weir_queue *q,
		    const void *data, size_t len, int64_t timeout_ns);
/* The result is the length, and the message is acknowledged. */
void weir_prep_recv(struct io_uring_sqe *sqe, struct weir_queue *q, void *buf,
		    size_t size, int64_t timeout_ns);

/* Reads data, len and priority; sets flags where a message is dropped. */
void weir_prep_send_batch(struct io_uring_sqe *sqe, struct weir_queue *q,
			  struct weir_iomsg *msgs, unsigned int count,
			  int64_t timeout_ns);
/* Both read data and size, and fill in the rest. */
void weir_prep_recv_batch(struct io_uring_sqe *sqe, struct weir_queue *q,
			  struct weir_iomsg *msgs, unsigned int count,
			  int64_t timeout_ns);
void weir_prep_take(struct io_uring_sqe *sqe, struct weir_queue *q,
		    struct weir_iomsg *msgs, unsigned int count,
		    int64_t timeout_ns);
/* Ends leases from weir_prep_take(), and aborts reservations. */
void weir_prep_ack(struct io_uring_sqe *sqe, struct weir_queue *q,
		   const struct weir_iomsg *msgs, unsigned int count);
/* Has them delivered again after @delay_ns. */
void weir_prep_nack(struct io_uring_sqe *sqe, struct weir_queue *q,
		    const struct weir_iomsg *msgs, unsigned int count,
		    int64_t delay_ns);

/* Holds room in the queue. The commit copies len bytes from data into it. */
void weir_prep_reserve(struct io_uring_sqe *sqe, struct weir_queue *q,
		       struct weir_iomsg *msgs, unsigned int count,
		       int64_t timeout_ns);
void weir_prep_commit(struct io_uring_sqe *sqe, struct weir_queue *q,
		      const struct weir_iomsg *msgs, unsigned int count);

/* Each buffer comes and goes as a struct weir_iomsg; these two convert. */
void weir_buf_from_iomsg(struct weir_pool *p, const struct weir_iomsg *msg,
			 struct weir_buf *buf);
void weir_buf_to_iomsg(const struct weir_buf *buf, struct weir_iomsg *msg);

/* These two acquire and release up to @count buffers. */
void weir_prep_acquire(struct io_uring_sqe *sqe, struct weir_pool *p,
		       struct weir_iomsg *msgs, unsigned int count,
		       int64_t timeout_ns);
void weir_prep_release(struct io_uring_sqe *sqe, struct weir_pool *p,
		       const struct weir_iomsg *msgs, unsigned int count);
/* One buffer; the result is that of weir_queue_send_buf(). */
void weir_prep_send_buf(struct io_uring_sqe *sqe, struct weir_queue *q,
			const struct weir_iomsg *msg, int64_t timeout_ns);
/* Makes up to @count of the queue's buffers the caller's. */
void weir_prep_recv_buf(struct io_uring_sqe *sqe, struct weir_queue *q,
			struct weir_iomsg *msgs, unsigned int count,
			int64_t timeout_ns);
/* Sets data to the tag, and size to the index for weir_pool_buffer(). */
void weir_prep_take_buf(struct io_uring_sqe *sqe, struct weir_queue *q,
			struct weir_iomsg *msgs, unsigned int count,
			int64_t timeout_ns);

/*
 * For a shared or kernel executor. The first returns how many tasks it accepted.
 * The second returns how many results of this handle's it read, which is 0 only
 * if another such command was quicker. Keep one of those submitted, and use a
 * handle either for these or for weir_executor_submit().
 */
void weir_prep_run(struct io_uring_sqe *sqe, struct weir_executor *ex,
		   struct weir_iotask *tasks, unsigned int count,
		   int64_t timeout_ns);
void weir_prep_results(struct io_uring_sqe *sqe, struct weir_executor *ex,
		       struct weir_ioresult *results, unsigned int count,
		       int64_t timeout_ns);
void weir_prep_cancel_executor(struct io_uring_sqe *sqe,
			       struct weir_executor *ex, uint64_t user_data);
/* Fills in @iotask for @task, which must stay valid. Fails as a submit would. */
int weir_task_to_iotask(struct weir_executor *ex, const struct weir_task *task,
			uint64_t tag, struct weir_iotask *iotask);

/* Completes once every earlier waiting send has completed. */
void weir_prep_terminate(struct io_uring_sqe *sqe, struct weir_queue *q);
/*
 * Ends this process's waiting command on @q that has @user_data with
 * -ECANCELED. Gives -EALREADY or -ENOENT where that command completes anyway.
 */
void weir_prep_cancel(struct io_uring_sqe *sqe, struct weir_queue *q,
		      uint64_t user_data);
void weir_prep_cancel_acquire(struct io_uring_sqe *sqe, struct weir_pool *p,
			      uint64_t user_data);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_URING_H */
