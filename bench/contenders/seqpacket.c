// SPDX-License-Identifier: MIT
#include <sys/socket.h>

#include "transport.h"

/* What the kernel charges a socket for a message, besides its payload. */
#define PACKET_OVERHEAD 768

struct batch {
	struct mmsghdr headers[BATCH];
	struct iovec vectors[BATCH];
};

static bool create(const struct load *load, struct end *out, struct end *in)
{
	int fds[2];

	must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds), "socketpair");
	in->fd = fds[0];
	out->fd = fds[1];
	return set_send_buffer(out->fd,
			       load->slots * (load->size + PACKET_OVERHEAD));
}

/* These bypass the file layer, which read() and write() go through. */
static __always_inline void send_one(const struct end *end, size_t size)
{
	whole(send(end->fd, end->buf, size, 0), size);
}

static __always_inline unsigned int recv_one(const struct end *end, size_t size)
{
	return whole(recv(end->fd, end->buf, size, 0), size);
}

static void work_singly(struct worker *worker)
{
	work(worker, send_one, recv_one, 1);
}

static void attach_batch(struct end *end)
{
	struct batch *batch = alloc_private(sizeof(*batch));
	size_t size = end->load->size;

	for (unsigned int i = 0; i < BATCH; i++) {
		batch->vectors[i].iov_base = message_at(end, size, i);
		batch->vectors[i].iov_len = size;
		batch->headers[i].msg_hdr.msg_iov = &batch->vectors[i];
		batch->headers[i].msg_hdr.msg_iovlen = 1;
	}
	end->state = batch->headers;
}

static __always_inline void send_batch(const struct end *end, size_t size)
{
	must(sendmmsg(end->fd, end->state, BATCH, 0), "sendmmsg");
}

static __always_inline unsigned int recv_batch(const struct end *end,
					       size_t size)
{
	struct mmsghdr *headers = end->state;
	int count = recvmmsg(end->fd, headers, BATCH, MSG_WAITFORONE, NULL);

	for (int i = 0; i < must(count, "recvmmsg"); i++)
		whole(headers[i].msg_len, size);
	return count;
}

static void work_in_batches(struct worker *worker)
{
	work(worker, send_batch, recv_batch, BATCH);
}

const struct transport transports[] = {
	{ .create = create, .work = work_singly },
	{ "batch", .create = create, .attach = attach_batch,
	  .work = work_in_batches },
	{}
};
