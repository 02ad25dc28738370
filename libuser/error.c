// SPDX-License-Identifier: MIT
/* Each thread's last failure, as a sentence. */
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

/* This model never allocates on first use, which a signal handler could not. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
	const char *format; /* NULL if @text is up to date */
	u64 a;
	u64 b;
	int error;
	char text[256];
} last;

void weir_record(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last.text, sizeof(last.text), format, args);
	va_end(args);
	/* It may quote the caller's text, and is bound for a terminal or a log. */
	for (char *c = last.text; *c; c++) {
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	}
	last.format = NULL;
}

int weir_fail_later(int error, const char *format, u64 a, u64 b)
{
	last.format = format;
	last.a = a;
	last.b = b;
	last.error = error;
	return error;
}

#define WRONG_KIND \
	"that call is not for this kind of queue: one that is bound to a pool carries only buffers, its subscribers can only take them, and nobody receives from a topic"
#define USER_LIMITS "max_user_members, max_user_parked or max_user_bytes"
#define OVER_LIMIT "this user has reached " USER_LIMITS " in " WEIR_PARAMETERS

static const char *describe(int error)
{
	switch (-error) {
	case EINTR:
		return "a signal interrupted the wait";
	case ECANCELED:
		return "the operation was cancelled";
	case EIDRM:
		return "the queue, pool, topic or executor was removed";
	case ENOBUFS:
		return "the queue is full, and its policy is not to wait";
	case ESTALE:
		return "this process does not hold that lease: it ended, expired or is another's";
	case EUCLEAN:
		return "the queue or pool is corrupt: a process wrote over its mapping";
	case EFAULT:
		return "a pointer leads to memory that the call cannot use";
	case ENOMEM:
		return "there is not enough memory, in the system or under a cgroup's limit";
	case EDQUOT:
		return OVER_LIMIT;
	case EUSERS:
		return "16383 processes are using it already";
	case EOPNOTSUPP:
		return "use after fork needs the kernel module, and this context is local";
	case EXDEV:
		return "futures of different contexts cannot be combined";
	case EPROTOTYPE:
		return WRONG_KIND;
	case ENOLINK:
		return "this process has no handle on the queue's pool";
	case EMFILE:
		return "this process has too many open files";
	default:
		return "the call failed: %m";
	}
}

void weir_record_errno(int error)
{
	weir_fail_later(error, describe(error), 0, 0);
}

static const char *describe_sending(int error)
{
	switch (-error) {
	case EAGAIN:
		return "the queue is full";
	case ETIMEDOUT:
		return "the queue stayed full until the timeout";
	case EPIPE:
		return "the queue was terminated, and takes no more messages";
	case EACCES:
		return "this handle may not send";
	case EPERM:
		return "only the queue's owner, or a handle that may also receive, may do that";
	case EBUSY:
		return "the queue is for one sender, and another process is that sender";
	default:
		return describe(error);
	}
}

static const char *describe_receiving(int error)
{
	switch (-error) {
	case EAGAIN:
		return "the queue is empty";
	case ETIMEDOUT:
		return "the queue stayed empty until the timeout";
	case EPIPE:
		return "the queue has ended: it was terminated, and has no more messages";
	case EMSGSIZE:
		return "the next message is longer than the buffer, and stays queued";
	case EACCES:
		return "this handle may not receive";
	case EBUSY:
		return "the queue is for one receiver, and another process is that receiver";
	default:
		return describe(error);
	}
}

static const char *describe_acquiring(int error)
{
	switch (-error) {
	case EAGAIN:
		return "the pool has no free buffer";
	case ETIMEDOUT:
		return "the pool had no free buffer until the timeout";
	case EACCES:
		return "acquiring needs permission both to read and to write the pool";
	default:
		return describe(error);
	}
}

static const char *describe_submitting(int error)
{
	switch (-error) {
	case EAGAIN:
		return "the executor is full";
	case ETIMEDOUT:
		return "the executor stayed full until the timeout";
	case ENOBUFS:
		return "the executor is full, and its policy is not to wait";
	case EPIPE:
		return "the executor was shut down, and takes no more tasks";
	case EACCES:
		return "this handle may not submit tasks";
	case EOPNOTSUPP:
		return "the executor's threads are in the process that this one was forked from";
	default:
		return describe(error);
	}
}

static const char *describe_result(int error)
{
	switch (-error) {
	case ECANCELED:
		return "the task was cancelled";
	case ENOBUFS:
		return "the executor was full, and its policy discarded the task";
	case ENOEXEC:
		return "the executor has no handler or operation of the task's name";
	case EOWNERDEAD:
		return "every worker that took the task died with it";
	case EMSGSIZE:
		return "the task's reply needs more room than it was given";
	case EIDRM:
		return describe(error);
	default:
		return "the task failed: %m";
	}
}

int weir_fail_op(unsigned int op, int error)
{
	const char *(*describe_op)(int error) = describe_sending;

	if (op == WEIR_OP_ACQUIRE)
		describe_op = describe_acquiring;
	else if (op == WEIR_OP_RUN)
		describe_op = describe_submitting;
	else if (op == WEIR_OP_RESULTS)
		describe_op = describe_result;
	else if (op == WEIR_OP_RECV || op == WEIR_OP_RECV_BATCH ||
		 op == WEIR_OP_RECV_BUF || op == WEIR_OP_TAKE ||
		 op == WEIR_OP_TAKE_BUF || op == WEIR_OP_PEEK)
		describe_op = describe_receiving;
	return weir_fail_later(error, describe_op(error), 0, 0);
}

const char *weir_last_error(void)
{
	int saved = errno;

	if (last.format) {
		errno = -last.error;
		weir_record(last.format, last.a, last.b);
		errno = saved;
	}
	return last.text[0] ? last.text : "no call has failed";
}
