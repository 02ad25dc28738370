// SPDX-License-Identifier: GPL-2.0-only
/* The io_uring door: each operation is one command, on its thread's own ring. */
#include <liburing.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <weir_uring.h>

#include "door.h"

static __thread struct io_uring ring;
static __thread bool has_ring;
static pthread_key_t ring_key;

static void close_ring(void *unused)
{
	if (has_ring)
		io_uring_queue_exit(&ring);
	has_ring = false;
}

static void leave_parents_ring(void)
{
	close_ring(NULL);
}

static void __attribute__((constructor)) tie_rings_to_threads(void)
{
	CHECK_EQ(0, pthread_key_create(&ring_key, close_ring));
	CHECK_EQ(0, pthread_atfork(NULL, NULL, leave_parents_ring));
}

struct io_uring_sqe *door_next_sqe(void)
{
	if (!has_ring) {
		CHECK_EQ(0, io_uring_queue_init(2, &ring, 0));
		CHECK_EQ(0, pthread_setspecific(ring_key, &ring));
		has_ring = true;
	}
	return io_uring_get_sqe(&ring);
}

static void submit(struct io_uring_sqe *sqe, void *tag)
{
	io_uring_sqe_set_data(sqe, tag);
	CHECK_EQ(1, io_uring_submit(&ring));
}

/* The address of the ring is a tag that no other thread's command has. */
int door_run_sqe(struct weir_queue *q, struct io_uring_sqe *sqe)
{
	struct io_uring_cqe *cqe;
	bool cancelled = false;
	int result = 0;

	submit(sqe, &ring);
	for (int pending = 1; pending;) {
		int ret = io_uring_wait_cqe(&ring, &cqe);

		if (ret != -EINTR) {
			CHECK_EQ(0, ret);
			if (io_uring_cqe_get_data(cqe))
				result = cqe->res;
			io_uring_cqe_seen(&ring, cqe);
			pending--;
		} else if (q && !cancelled) {
			sqe = door_next_sqe();
			weir_prep_cancel(sqe, q, (uintptr_t)&ring);
			submit(sqe, NULL);
			cancelled = true;
			pending++;
		}
	}
	return result;
}

/* No helper sets these two; they end the SQE as they end a struct weir_io. */
static void set_options(struct io_uring_sqe *sqe, __u32 flags, __u32 priority)
{
	__u32 options[] = { flags, priority };

	memcpy((char *)(sqe + 1) - sizeof(options), options, sizeof(options));
}

static int run_array(struct handle *h, enum door_op op, struct weir_iomsg *msgs,
		     unsigned int count, int64_t span, __u32 flags)
{
	struct io_uring_sqe *sqe = door_next_sqe();

	if (op == DOOR_SEND)
		weir_prep_send_batch(sqe, h->q, msgs, count, span);
	else if (op == DOOR_RECV)
		weir_prep_recv_batch(sqe, h->q, msgs, count, span);
	else if (op == DOOR_TAKE)
		weir_prep_take(sqe, h->q, msgs, count, span);
	else if (op == DOOR_RESERVE)
		weir_prep_reserve(sqe, h->q, msgs, count, span);
	else if (op == DOOR_COMMIT)
		weir_prep_commit(sqe, h->q, msgs, count);
	else if (op == DOOR_ACK || op == DOOR_ABORT)
		weir_prep_ack(sqe, h->q, msgs, count);
	else
		weir_prep_nack(sqe, h->q, msgs, count, span);
	set_options(sqe, op == DOOR_UNTAKE ? WEIR_IO_UNCHARGED : flags, 0);
	return door_run_sqe(h->q, sqe);
}

static void report(struct handle *h, enum door_op op,
		   const struct weir_iomsg *iomsg, struct weir_msg *msg)
{
	bool leases = op == DOOR_TAKE || op == DOOR_RESERVE;

	if (op == DOOR_SEND)
		msg->flags = iomsg->flags & WEIR_IOMSG_DROPPED ? WEIR_DROPPED :
								 0;
	if (op != DOOR_RECV && !leases)
		return;
	if (leases)
		msg->data = h->cells + iomsg->cell * h->msg_size;
	if (op == DOOR_TAKE)
		memcpy(msg->data, (void *)(uintptr_t)iomsg->data, iomsg->len);
	msg->len = iomsg->len;
	msg->deliveries = iomsg->deliveries;
	msg->priority = iomsg->priority;
	msg->reserved32 = iomsg->cell;
	msg->reserved[0] = iomsg->lease;
}

static int run_msgs(struct handle *h, enum door_op op, struct weir_msg *msgs,
		    unsigned int count, int64_t span, __u32 flags)
{
	struct weir_iomsg *iomsgs =
		malloc(count * (sizeof(*iomsgs) + h->msg_size));
	char *taken = (char *)(iomsgs + count);
	int done;

	CHECK(iomsgs);
	for (unsigned int i = 0; i < count; i++) {
		if (op == DOOR_TAKE || op == DOOR_RESERVE)
			iomsgs[i] = (struct weir_iomsg){
				.data = (uintptr_t)taken + i * h->msg_size,
				.size = h->msg_size,
			};
		else
			iomsgs[i] = (struct weir_iomsg){
				.data = (uintptr_t)msgs[i].data,
				.size = MIN(msgs[i].size, UINT32_MAX),
				.len = MIN(msgs[i].len, UINT32_MAX),
				.priority = msgs[i].priority,
				.cell = msgs[i].reserved32,
				.lease = msgs[i].reserved[0],
			};
	}
	done = run_array(h, op, iomsgs, count, span, flags);
	for (int i = 0; i < done; i++)
		report(h, op, &iomsgs[i], &msgs[i]);
	free(iomsgs);
	return done;
}

static long uring_one(struct handle *h, enum door_op op, struct weir_msg *msg,
		      int64_t span)
{
	struct io_uring_sqe *sqe;
	int done;

	if (op != DOOR_SEND && op != DOOR_RECV && op != DOOR_TERMINATE) {
		done = run_msgs(h, op, msg, 1, span, 0);
		CHECK(done < 0 || done == 1);
		return MIN(done, 0);
	}
	sqe = door_next_sqe();
	if (op == DOOR_SEND) {
		weir_prep_send(sqe, h->q, msg->data, msg->len, span);
		set_options(sqe, 0, msg->priority);
	} else if (op == DOOR_RECV) {
		weir_prep_recv(sqe, h->q, msg->data, msg->size, span);
	} else {
		weir_prep_terminate(sqe, h->q);
	}
	return door_run_sqe(h->q, sqe);
}

/* A command has a limit on its messages, and waits only for the first. */
static int uring_batch(struct handle *h, enum door_op op, struct weir_msg *msgs,
		       unsigned int count, int64_t span)
{
	int64_t start = now_ns(), left = span;
	int done = 0, ret = 0;

	while (done < count) {
		ret = run_msgs(h, op, msgs + done,
			       MIN(count - done, WEIR_MAX_BATCH), left,
			       done && op == DOOR_SEND ? WEIR_IO_CONTINUED : 0);
		if (ret < 0)
			break;
		CHECK(ret);
		done += ret;
		left = op == DOOR_SEND && span > 0 ? span - (now_ns() - start) :
						     0;
	}
	return done ?: ret;
}

const struct door_ops uring_ops = {
	.one = uring_one,
	.batch = uring_batch,
	.async = true,
	.bare_errors = true,
};
