// SPDX-License-Identifier: MIT
/* weir rm */
#include <errno.h>
#include <limits.h>

#include "args.h"

static const struct option_spec options[] = {
	{ 'f', "force", NULL, "even if messages remain or buffers are out" },
	{},
};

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

		if (err == -ENOTEMPTY && weir_type_of(weir, *name) == WEIR_POOL)
			report("'%s' still has buffers out; --force removes it all the same",
			       *name);
		else if (err == -ENOTEMPTY)
			report("'%s' still has messages; --force removes it and loses them",
			       *name);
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
	.summary = "Remove queues, pools and topics",
	.options = options,
	.run = run_rm,
};
