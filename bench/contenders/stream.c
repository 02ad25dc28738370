// SPDX-License-Identifier: MIT
/* Frames through a Unix stream socket. */
#include <sys/socket.h>

#include "frames.h"

/* The default buffer is small, so that what is in it stays in the cache. */
static bool create(const struct load *load, struct end *out, struct end *in)
{
	int fds[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), "socketpair");
	in->fd = fds[0];
	out->fd = fds[1];
	return true;
}

static bool create_big(const struct load *load, struct end *out, struct end *in)
{
	create(load, out, in);
	return set_send_buffer(out->fd, load->slots * load->size);
}

static __always_inline void put(const struct end *end, size_t size)
{
	mark_frame(end, end->buf);
	whole(send(end->fd, end->buf, end->load->size, 0), end->load->size);
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	return read_frame(end, end->buf,
			  recv(end->fd, end->buf, end->load->size,
			       MSG_WAITALL));
}

static void work_on_socket(struct worker *worker)
{
	work_on_frames(worker, put, get);
}

const struct transport transports[] = {
	{ .create = create, .work = work_on_socket },
	{ "big", .create = create_big, .work = work_on_socket },
	{}
};
