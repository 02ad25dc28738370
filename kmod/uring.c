// SPDX-License-Identifier: GPL-2.0-only
/* The io_uring door. */
#include <linux/slab.h>

#include "compat.h"
#include "internal.h"

struct uring_request {
	struct weir_async async;
	struct io_uring_cmd *cmd;
};

static struct uring_request **request_of(struct io_uring_cmd *cmd)
{
	return io_uring_cmd_to_pdu(cmd, struct uring_request *);
}

/* Until it is done, io_uring may cancel the command, which needs the request. */
static void complete_request(struct uring_request *request, long ret,
			     unsigned int issue_flags)
{
	weir_uring_done(request->cmd, ret, issue_flags);
	weir_async_destroy(&request->async);
	kfree(request);
}

static void finish_request(struct io_uring_cmd *cmd, unsigned int issue_flags,
			   bool task_is_dead)
{
	struct uring_request *request = *request_of(cmd);

	complete_request(request,
			 weir_async_finish(&request->async, task_is_dead),
			 issue_flags);
}

WEIR_URING_TASK_WORK(finish_in_task, finish_request)

static void wake_request(struct weir_waiter *waiter)
{
	io_uring_cmd_complete_in_task(container_of(waiter, struct uring_request,
						   async.req.waiter)
					      ->cmd,
				      finish_in_task);
}

/* User space can still write to the SQE, so read each field once. */
static void read_sqe(const struct io_uring_sqe *sqe, struct weir_io *io)
{
	const u64 *area = (const u64 *)sqe->cmd;
	u64 words[2] = { READ_ONCE(area[0]), READ_ONCE(area[1]) };

	static_assert(sizeof(*io) - offsetof(struct weir_io, deadline_ns) ==
		      sizeof(words));

	io->addr = READ_ONCE(sqe->addr);
	io->len = READ_ONCE(sqe->len);
	io->pad = 0;
	memcpy((u8 *)io + offsetof(struct weir_io, deadline_ns), words,
	       sizeof(words));
}

struct uring_errand {
	struct weir_errand errand;
	struct io_uring_cmd *cmd;
	unsigned int issue_flags;
};

static struct weir_async *create_request(struct weir_errand *errand)
{
	struct uring_errand *door =
		container_of(errand, struct uring_errand, errand);
	struct uring_request *request =
		kzalloc(sizeof(*request), GFP_KERNEL_ACCOUNT);

	if (!request)
		return NULL;
	weir_async_init(&request->async, errand->handle, wake_request);
	request->cmd = door->cmd;
	*request_of(door->cmd) = request;
	/* Now, since it could complete as soon as it has parked. */
	io_uring_cmd_mark_cancelable(door->cmd, door->issue_flags);
	return &request->async;
}

int weir_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct uring_errand door __uninitialized;
	long ret;

	if (issue_flags & IO_URING_F_CANCEL) {
		weir_async_revoke(&(*request_of(cmd))->async);
		return 0;
	}
	if (cmd->flags & IORING_URING_CMD_MASK)
		return -EINVAL;

	door.errand.handle = cmd->file->private_data;
	read_sqe(cmd->sqe, &door.errand.io);
	door.errand.tag = READ_ONCE(cmd->sqe->user_data);
	door.errand.op = cmd->cmd_op;
	door.errand.create = create_request;
	door.cmd = cmd;
	door.issue_flags = issue_flags;

	ret = weir_async_call(&door.errand);
	if (door.errand.async) {
		if (ret != WEIR_PARKED)
			complete_request(*request_of(cmd), ret, issue_flags);
		return -EIOCBQUEUED;
	}
	if (ret == -EAGAIN) {
		/* Returned, it would make io_uring try again from a thread. */
		weir_uring_done(cmd, ret, issue_flags);
		return -EIOCBQUEUED;
	}
	/* A signal got in the way of a first use; io_uring's threads get none. */
	return ret == -ERESTARTNOINTR ? -EAGAIN : ret;
}
