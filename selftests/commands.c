// SPDX-License-Identifier: GPL-2.0-only
#include "commands.h"

static const struct errors any = { NULL,
				   { ENOTTY, EINVAL, EFAULT, ENOMEM, EDQUOT,
				     EMFILE } };

static const struct errors operating = { &any,
					 { EACCES, EPROTOTYPE, EIDRM, EUCLEAN,
					   EBUSY, EUSERS } };

static const struct errors waiting = { &operating,
				       { EAGAIN, ETIMEDOUT, EINTR,
					 ECANCELED } };

static const struct errors receiving = { &waiting, { EMSGSIZE, EPIPE } };
static const struct errors sending = { &receiving, { ENOBUFS } };
static const struct errors drained = { &any, { EPROTOTYPE, ENXIO } };
static const struct errors creating = { &any,
					{ ENODEV, EEXIST, EPERM, EBADF, EACCES,
					  EIDRM } };

/* clang-format off */
#define ROW(name, number, also, ...) { name, number, { &(also), { __VA_ARGS__ } } }
#define IOC(name, ...) ROW(#name, WEIR_IOC_##name, __VA_ARGS__)
#define OP(name, ...) ROW("OP_" #name, WEIR_OP_##name, __VA_ARGS__)
/* clang-format on */

const struct command commands[] = {
	IOC(CREATE, creating),
	IOC(CREATE_EXECUTOR, creating),
	IOC(OPEN, any, ENODEV, ENOENT, EACCES),
	IOC(UNLINK, any, ENODEV, ENOENT, EPERM, ENOTEMPTY),
	IOC(NEXT_NAME, any, ENODEV, ENOENT),
	IOC(CREATE_PORT, any),
	IOC(VERSION, any),
	IOC(USAGE, any, ENODEV),
	IOC(NAMESPACE_ADD, any, ENODEV, EPERM, EEXIST, ENOSPC),
	IOC(NAMESPACE_REMOVE, any, ENODEV, EPERM, ENOENT, ENOTEMPTY),
	IOC(NAMESPACE_NEXT, any, ENODEV, EPERM, ENOENT),
	IOC(DRAFT, any, ENODEV),
	IOC(COMMIT, any, ENODEV, EEXIST),

	IOC(INFO, any),
	IOC(STAT, any, EUCLEAN),
	IOC(CHANGE, any, EPERM, EIDRM, EUCLEAN, EPROTOTYPE),
	IOC(DUP, any, EACCES),
	IOC(JOIN, any, EACCES, EBUSY, EUSERS),
	IOC(LEAVE, any),
	IOC(KICK, any),
	IOC(SUBMIT, any, EBADF, EPERM, EINPROGRESS), /* or as its operation */
	IOC(HOLDERS, any),
	IOC(GAUGES, any, EUCLEAN),
	IOC(COURIER, any, EACCES, EPROTOTYPE, EBUSY, EUSERS),
	IOC(IDENTIFY, any, EIDRM, EPROTOTYPE),

	IOC(CREW_STAT, any, EPROTOTYPE),
	IOC(CREW_CHANGE, any, EPROTOTYPE, EPERM, EIDRM),
	IOC(ENLIST, any, EPROTOTYPE, EACCES, EUSERS, EIDRM),
	IOC(RETIRE, any, EPROTOTYPE, EACCES),
	IOC(DESK, any, EPROTOTYPE, EACCES, EUSERS),

	IOC(DRAIN, any, EPROTOTYPE, EACCES, EBADF, EMEDIUMTYPE, EPERM, EBUSY,
	    EUSERS, EIDRM),
	IOC(DRAIN_STOP, drained, EACCES, EPERM),
	IOC(DRAIN_FLUSH, drained, EFBIG, ETIMEDOUT, EINTR, ECANCELED, EIDRM,
	    EUCLEAN),
	IOC(DRAIN_STAT, drained, ENAMETOOLONG),
	IOC(DRAINS_TO, drained, EBADF, EPERM),

	IOC(TIMER_ADD, any, EACCES, EPERM, EEXIST, ERANGE, EMSGSIZE, EPIPE,
	    EIDRM, EBUSY, EPROTOTYPE),
	IOC(TIMER_MOVE, any, EACCES, EPERM, ENOENT, ERANGE),
	IOC(TIMER_REMOVE, any, EPERM, ENOENT),
	IOC(TIMER_STAT, any, EPERM, ENOENT),
	IOC(TIMER_NEXT, any, ENOENT),

	IOC(LINEAGE, any),
	IOC(LIST, any, EPROTOTYPE, EACCES, ENOSPC, EIDRM, EUCLEAN),
	IOC(FETCH, any, EPROTOTYPE, EACCES, EMSGSIZE, EIDRM),
	IOC(FETCH_BUFFER, any, EPROTOTYPE, EACCES, ESTALE),
	IOC(IMPORT, any, EPROTOTYPE, EACCES, EBUSY, ENOBUFS, EMSGSIZE, EIDRM,
	    ESTALE, EPIPE, EUCLEAN),

	OP(SEND, sending),
	OP(RECV, receiving),
	OP(SEND_BATCH, sending),
	OP(RECV_BATCH, receiving),
	OP(RESERVE, waiting, EPIPE, ENOBUFS),
	OP(COMMIT, operating, ESTALE, EMSGSIZE, EPIPE),
	OP(TAKE, receiving),
	OP(ACK, operating, ESTALE),
	OP(NACK, operating, ESTALE),
	OP(TERMINATE, operating, EPERM),
	OP(PEEK, operating, ESTALE, EMSGSIZE),
	OP(REQUEUE, operating, EPERM),
	OP(CANCEL, any, ENOENT, EALREADY),
	OP(SEND_BUF, sending, ESTALE),
	OP(RECV_BUF, waiting, EPIPE, ENOLINK),
	OP(TAKE_BUF, waiting, EPIPE),
	OP(RUN, sending, ESTALE),
	OP(RESULTS, waiting, EMSGSIZE),
	OP(FINISH, operating, ESTALE),
	OP(RECALL, operating, EALREADY),
	OP(WITHDRAW, operating, EAGAIN, EMSGSIZE),

	ROW("read", COMMAND_READ, waiting, EMSGSIZE),
	ROW("write", COMMAND_WRITE, sending),
	ROW("poll", COMMAND_POLL, any, EINTR),
	ROW("mmap", COMMAND_MMAP, any, EACCES, EPERM, ENODEV),
	ROW("read a port", COMMAND_READ_PORT, any, EAGAIN, EPERM),
};

const struct command *command_find(unsigned int number)
{
	for (int i = 0; i < COMMANDS; i++) {
		if (commands[i].number == number)
			return &commands[i];
	}
	return NULL;
}

bool command_is_operation(unsigned int number)
{
	return number >= WEIR_OP_SEND && number <= WEIR_OP_WITHDRAW;
}

bool command_returns_fd(unsigned int number)
{
	return number == WEIR_IOC_CREATE || number == WEIR_IOC_OPEN ||
	       number == WEIR_IOC_CREATE_EXECUTOR || number == WEIR_IOC_DUP ||
	       number == WEIR_IOC_CREATE_PORT || number == WEIR_IOC_DRAFT;
}

bool command_may_give(const struct command *command, long result)
{
	const struct errors *errors = &command->errors;

	if (result >= 0 || result < -UINT8_MAX)
		return result >= 0;
	while (errors && !memchr(errors->own, -result, sizeof(errors->own)))
		errors = errors->also;
	return errors;
}

void command_prep(struct io_uring_sqe *sqe, int fd, unsigned int op,
		  const struct weir_io *io)
{
	size_t size = sizeof(*io) - offsetof(struct weir_io, deadline_ns);

	*sqe = (struct io_uring_sqe){ .opcode = IORING_OP_URING_CMD,
				      .fd = fd,
				      .addr = io->addr,
				      .len = io->len };
	sqe->cmd_op = op;
	memcpy((char *)(sqe + 1) - size, (const char *)(io + 1) - size, size);
}
