// SPDX-License-Identifier: MIT
/* weir requeue */
#include <limits.h>
#include <stdio.h>

#include "values.h"

static const struct option_spec options[] = {
	{ 'n', "count", "N", "only the oldest N" },
	{},
};

static enum status run_requeue(struct args *args)
{
	struct weir_queue *queue;
	int count = INT_MAX;

	while (next_option(args))
		count = option_number(args, 1, INT_MAX);
	queue = must_open_queue(operands(args, 1, 1)[0], 0);

	count = weir_queue_requeue(queue, count);
	if (count < 0)
		return report_weir_error();
	printf("%d\n", count);
	return STATUS_OK;
}

const struct command requeue_command = {
	.name = "requeue",
	.operands = "NAME",
	.summary = "Deliver set-aside messages again, and print how many",
	.options = options,
	.run = run_requeue,
};
