// SPDX-License-Identifier: MIT
#include <fcntl.h>

#include "transport.h"

static bool create(const struct load *load, struct end *out, struct end *in)
{
	long room = load->slots * load->size;
	int fds[2];

	must(pipe(fds), "pipe");
	in->fd = fds[0];
	out->fd = fds[1];
	return fcntl(in->fd, F_GETPIPE_SZ) >= room ||
	       fcntl(in->fd, F_SETPIPE_SZ, room) >= room;
}

static __always_inline void put(const struct end *end, size_t size)
{
	whole(write(end->fd, end->buf, size), size);
}

/* A message longer than PIPE_BUF may arrive in parts. */
static __always_inline unsigned int get(const struct end *end, size_t size)
{
	char *buf = (char *)end->buf;

	for (size_t got = 0; got < size;)
		got += must(read(end->fd, buf + got, size - got), "read");
	return 1;
}

ONLY_TRANSPORT(put, get, .create = create);
