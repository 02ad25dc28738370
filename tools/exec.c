// SPDX-License-Identifier: MIT
/* weir exec */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "values.h"

#define DEFAULT_FD 3

enum {
	OPT_SEND = FIRST_LONG_KEY,
	OPT_RECV,
	OPT_FD
};

static const struct option_spec options[] = {
	{ OPT_SEND, "send", NULL, "the descriptor can only send" },
	{ OPT_RECV, "recv", NULL, "the descriptor can only receive" },
	{ OPT_FD, "fd", "N", "its number (3)" },
	{},
};

/* Makes @target a copy of @fd that survives exec. Sets errno if it fails. */
static bool hand_over(int fd, int target)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", target);
	return !setenv("WEIR_FD", number, 1) && dup2(fd, target) >= 0 &&
	       !fcntl(target, F_SETFD, 0);
}

static enum status run_exec(struct args *args)
{
	int key, fd, error, target = DEFAULT_FD, real_stderr = -1;
	unsigned int flags = WEIR_NO_MAP;
	const char *name;
	char **program;

	while ((key = next_option(args))) {
		if (key == OPT_FD)
			target = option_number(args, 0, INT_MAX);
		else
			flags |= key == OPT_SEND ? WEIR_SEND : WEIR_RECV;
	}
	name = name_and_program(args, &program);

	fd = weir_queue_fd(must_open_queue(name, flags));
	if (fd < 0)
		return report_weir_error();
	/* If exec fails, our report must not turn into a message. */
	if (target == STDERR_FILENO)
		real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (!hand_over(fd, target)) {
		report("cannot use descriptor %d: %s", target, strerror(errno));
		return STATUS_FAILED;
	}

	execvp(program[0], program);
	error = errno;
	if (real_stderr >= 0)
		dup2(real_stderr, STDERR_FILENO);
	return report_exec_error(program[0], error);
}

const struct command exec_command = {
	.name = "exec",
	.operands = "NAME -- COMMAND...",
	.summary = "Run a program with a queue's descriptor",
	.details =
		"$WEIR_FD has its number. Each write() sends a message. Each read() receives\n"
		"one, and returns 0 at the end of the stream.\n",
	.options = options,
	.run = run_exec,
};
