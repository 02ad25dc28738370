// SPDX-License-Identifier: MIT
/* weir terminate */
#include "args.h"

static enum status run_terminate(struct args *args)
{
	if (weir_queue_terminate(must_open_queue(sole_operand(args), 0)))
		return report_weir_error();
	return STATUS_OK;
}

const struct command terminate_command = {
	.name = "terminate",
	.operands = "NAME",
	.summary = "End the stream: senders fail, receivers drain it and stop",
	.run = run_terminate,
};
