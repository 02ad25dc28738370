// SPDX-License-Identifier: MIT
/* weir terminate */
#include <weir_executor.h>

#include "args.h"

static enum status run_terminate(struct args *args)
{
	const char *name = sole_operand(args);
	struct object object = must_open_object(name, 0);

	if (object.pool) {
		report("'%s' is a pool, and has no stream to end", name);
		return STATUS_FAILED;
	}
	if (object.executor ? weir_executor_shutdown(object.executor) :
			      weir_queue_terminate(object.queue))
		return report_weir_error();
	return STATUS_OK;
}

const struct command terminate_command = {
	.name = "terminate",
	.operands = "NAME",
	.summary = "End the stream: senders fail, receivers drain it and stop",
	.details =
		"An executor refuses new tasks, and runs those that it has accepted.\n",
	.run = run_terminate,
};
