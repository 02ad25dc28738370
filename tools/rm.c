// SPDX-License-Identifier: MIT
/* weir rm */
#include <errno.h>
#include <limits.h>

#include "args.h"

static const struct option_spec options[] = {
	{ 'f', "force", NULL,
	  "even if messages or tasks remain, or buffers are out" },
	{},
};

static void report_not_empty(struct weir *weir, const char *name)
{
	int type = weir_type_of(weir, name);

	if (type == WEIR_POOL)
		report("'%s' still has buffers out; --force removes it all the same",
		       name);
	else
		report("'%s' still has %s; --force removes it and loses them",
		       name, type == WEIR_EXECUTOR ? "tasks" : "messages");
}

static enum status run_rm(struct args *args)
{
	enum status status = STATUS_OK;
	unsigned int flags = 0;
	struct weir *weir;
	char **name;

	while (next_option(args))
		flags = WEIR_FORCE;
	name = operands(args, 1, INT_MAX);

	for (weir = must_open_device(); *name; name++) {
		int err = weir_unlink(weir, *name, flags);

		if (err == -ENOTEMPTY)
			report_not_empty(weir, *name);
		else if (err)
			report_weir_error();
		if (err)
			status = STATUS_FAILED;
	}
	return status;
}

const struct command rm_command = {
	.name = "rm",
	.operands = "NAME...",
	.summary = "Remove queues, pools, topics and executors",
	.options = options,
	.run = run_rm,
};
