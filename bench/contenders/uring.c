// SPDX-License-Identifier: MIT
/* weir's io_uring commands, one command for each system call. */
#include <weir_uring.h>

#include "queues.h"
#include "rings.h"

struct submitter {
	struct io_uring ring;
	struct io_uring_sqe *sqe;
	struct weir_iomsg msgs[BATCH];
};

static void attach(struct end *end)
{
	struct submitter *own = alloc_private(sizeof(*own));
	int fd = must_weir(weir_queue_fd(end->queue));
	size_t size = end->load->size;

	init_ring(&own->ring, 1);
	must_uring(io_uring_register_files(&own->ring, &fd, 1));
	for (unsigned int i = 0; i < BATCH; i++)
		own->msgs[i] = (struct weir_iomsg){
			.data = (uintptr_t)message_at(end, size, i),
			.size = size,
			.len = size,
		};
	end->state = own;
}

static __always_inline struct io_uring_sqe *next_sqe(struct submitter *own)
{
	own->sqe = io_uring_get_sqe(&own->ring);
	return own->sqe;
}

static __always_inline int complete(struct submitter *own)
{
	own->sqe->fd = 0;
	io_uring_sqe_set_flags(own->sqe, IOSQE_FIXED_FILE);
	/* Most commands have completed by the time that this returns. */
	must_uring(io_uring_submit(&own->ring));
	return next_result(&own->ring, NULL);
}

static __always_inline void send_one(const struct end *end, size_t size)
{
	weir_prep_send(next_sqe(end->state), end->queue, end->buf, size,
		       WEIR_FOREVER);
	complete(end->state);
}

static __always_inline unsigned int recv_one(const struct end *end, size_t size)
{
	weir_prep_recv(next_sqe(end->state), end->queue, end->buf, size,
		       WEIR_FOREVER);
	return whole(complete(end->state), size);
}

static void work_singly(struct worker *worker)
{
	work(worker, send_one, recv_one, 1);
}

static __always_inline void send_batch(const struct end *end, size_t size)
{
	struct submitter *own = end->state;

	/* A command waits for its first message only. */
	for (int sent = 0; sent < BATCH; sent += complete(own))
		weir_prep_send_batch(next_sqe(own), end->queue,
				     own->msgs + sent, BATCH - sent,
				     WEIR_FOREVER);
}

static __always_inline unsigned int recv_batch(const struct end *end,
					       size_t size)
{
	struct submitter *own = end->state;
	int count;

	weir_prep_recv_batch(next_sqe(own), end->queue, own->msgs, BATCH,
			     WEIR_FOREVER);
	count = complete(own);
	for (int i = 0; i < count; i++)
		whole(own->msgs[i].len, size);
	return count;
}

static void work_in_batches(struct worker *worker)
{
	work(worker, send_batch, recv_batch, BATCH);
}

const struct transport transports[] = {
	{ .create = create_unmapped, .attach = attach, .work = work_singly },
	{ "batch", .create = create_unmapped, .attach = attach,
	  .work = work_in_batches },
	{}
};
