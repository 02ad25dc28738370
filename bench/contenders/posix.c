// SPDX-License-Identifier: MIT
#include <errno.h>
#include <mqueue.h>

#include "transport.h"

static bool create(const struct load *load, struct end *out, struct end *in)
{
	struct mq_attr attr = { .mq_maxmsg = load->slots,
				.mq_msgsize = load->room };
	char name[32];

	snprintf(name, sizeof(name), "/weir-bench.%d", getpid());
	out->fd = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &attr);
	if (out->fd < 0 && (errno == EINVAL || errno == EMFILE))
		return false;
	in->fd = must(out->fd, "mq_open");
	must(mq_unlink(name), "mq_unlink");
	return true;
}

static __always_inline void put(const struct end *end, size_t size)
{
	must(mq_send(end->fd, (char *)end->buf, size, 0), "mq_send");
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	return whole(mq_receive(end->fd, (char *)end->buf, size ?: WORD, NULL),
		     size);
}

ONLY_TRANSPORT(put, get, .create = create);
