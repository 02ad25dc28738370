/* SPDX-License-Identifier: GPL-2.0-only */
/* Every command of the module's, and the errors that docs/abi.md allows it. */
#ifndef WEIR_SELFTESTS_COMMANDS_H
#define WEIR_SELFTESTS_COMMANDS_H

#include <liburing.h>

#include "scene.h"

/* Numbers for the system calls that are not ioctls. */
enum {
	COMMAND_READ = 1,
	COMMAND_WRITE,
	COMMAND_POLL,
	COMMAND_MMAP,
	COMMAND_READ_PORT,
};

#define COMMANDS 71

/* Only an operation has more than the first. */
enum way {
	DIRECT,
	BY_PORT,
	BY_URING,
	WAYS
};

struct errors {
	const struct errors *also;
	unsigned char own[10];
};

struct command {
	const char *name;
	unsigned int number;
	struct errors errors;
};

extern const struct command commands[COMMANDS];

/* Returns NULL for a number that is no command's. */
const struct command *command_find(unsigned int number);
bool command_is_operation(unsigned int number);
bool command_returns_fd(unsigned int number);
/* @result is what the command returned, or a negative errno. */
bool command_may_give(const struct command *command, long result);
void command_prep(struct io_uring_sqe *sqe, int fd, unsigned int op,
		  const struct weir_io *io);

static inline long or_errno(long ret)
{
	return ret < 0 ? -errno : ret;
}

#endif /* WEIR_SELFTESTS_COMMANDS_H */
