// SPDX-License-Identifier: MIT
#include <sys/msg.h>

#include "transport.h"

static void remove_queue(long id)
{
	msgctl(id, IPC_RMID, NULL);
}

static bool create(const struct load *load, struct end *out, struct end *in)
{
	size_t room = load->slots * load->room;
	struct msqid_ds settings;
	struct msginfo limits;

	must(msgctl(0, IPC_INFO, (void *)&limits), "IPC_INFO");
	if (load->size > (size_t)limits.msgmax || room > (size_t)limits.msgmnb)
		return false;
	out->fd = must(msgget(IPC_PRIVATE, 0600), "msgget");
	in->fd = out->fd;
	after_exit(remove_queue, in->fd);
	must(msgctl(in->fd, IPC_STAT, &settings), "IPC_STAT");
	settings.msg_qbytes = room;
	must(msgctl(in->fd, IPC_SET, &settings), "IPC_SET");
	return true;
}

/*
 * To save a copy, the stamp serves as the type that has to lead a message. The
 * text is still @size bytes, so it ends with a spare word of the buffer.
 */
static __always_inline void put(const struct end *end, size_t size)
{
	must(msgsnd(end->fd, end->buf, size, 0), "msgsnd");
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	return whole(msgrcv(end->fd, end->buf, size, 0, 0), size);
}

ONLY_TRANSPORT(put, get, .create = create);
