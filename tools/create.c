// SPDX-License-Identifier: MIT
/* weir create queue */
#include <unistd.h>

#include "values.h"

enum {
	OPT_CAPACITY = FIRST_LONG_KEY,
	OPT_MAX_CAPACITY,
	OPT_ELASTIC,
	OPT_MSG_SIZE,
	OPT_OVERFLOW,
	OPT_PRIORITIES,
	OPT_FAIR,
	OPT_ONE_SENDER,
	OPT_ONE_RECEIVER,
	OPT_LEASE,
	OPT_MAX_DELIVERIES,
	OPT_DEAD_LETTER,
	OPT_MODE,
	OPT_GROUP,
	OPT_IF_MISSING,
};

static const struct option_spec options[] = {
	{ OPT_CAPACITY, "capacity", "N", "room for N messages (1024)" },
	{ OPT_MAX_CAPACITY, "max-capacity", "N",
	  "the most that the capacity can become" },
	{ OPT_ELASTIC, "elastic", NULL, "grow when full, up to that maximum" },
	{ OPT_MSG_SIZE, "msg-size", "SIZE", "the longest message (4KiB)" },
	{ OPT_OVERFLOW, "overflow", "POLICY", "when full: " OVERFLOW_NAMES },
	{ OPT_PRIORITIES, "priorities", "N", "have N priorities, up to 8 (1)" },
	{ OPT_FAIR, "fair", NULL, "let no newcomer pass a waiter" },
	{ OPT_ONE_SENDER, "one-sender", NULL,
	  "refuse a second sending process" },
	{ OPT_ONE_RECEIVER, "one-receiver", NULL,
	  "refuse a second receiving process" },
	{ OPT_LEASE, "lease", "TIME",
	  "take back a message held for this long (never)" },
	{ OPT_MAX_DELIVERIES, "max-deliveries", "N",
	  "set a message aside after N, or " UNLIMITED_NAME " (5)" },
	{ OPT_DEAD_LETTER, "dead-letter", "NAME",
	  "move such messages to this queue" },
	{ OPT_MODE, "mode", "MODE",
	  "read permits receiving, write sending (0600)" },
	{ OPT_GROUP, "group", "GROUP", "the queue's group (yours)" },
	{ OPT_IF_MISSING, "if-missing", NULL,
	  "succeed, and change nothing, if NAME exists" },
	{},
};

/* To the library zero means the default, which is not what was asked for. */
static void refuse_zero(const struct args *args, const char *option)
{
	usage_error(args, "only 'weir set' can give a queue %s 0", option);
}

static void apply_option(struct args *args, int key,
			 struct weir_queue_opts *opts)
{
	switch (key) {
	case OPT_CAPACITY:
		opts->capacity = option_number(args, 1, UINT64_MAX);
		break;
	case OPT_MAX_CAPACITY:
		opts->max_capacity = option_number(args, 1, UINT64_MAX);
		break;
	case OPT_ELASTIC:
		opts->flags |= WEIR_ELASTIC;
		break;
	case OPT_MSG_SIZE:
		opts->msg_size = option_size(args);
		break;
	case OPT_OVERFLOW:
		opts->overflow = option_overflow(args);
		break;
	case OPT_PRIORITIES:
		opts->priorities = option_number(args, 1, UINT32_MAX);
		break;
	case OPT_FAIR:
		opts->flags |= WEIR_FAIR;
		break;
	case OPT_ONE_SENDER:
		opts->flags |= WEIR_ONE_SENDER;
		break;
	case OPT_ONE_RECEIVER:
		opts->flags |= WEIR_ONE_RECEIVER;
		break;
	case OPT_LEASE:
		opts->lease_ns = option_duration(args);
		break;
	case OPT_MAX_DELIVERIES:
		opts->max_deliveries = option_limit(args);
		break;
	case OPT_MODE:
		opts->mode = option_mode(args);
		if (!opts->mode)
			refuse_zero(args, "mode");
		break;
	case OPT_GROUP:
		opts->gid = option_group(args);
		if (!opts->gid && getegid())
			refuse_zero(args, "group");
		break;
	case OPT_IF_MISSING:
		opts->flags |= WEIR_IF_MISSING;
		break;
	}
}

static enum status run_create_queue(struct args *args)
{
	struct weir_queue_opts opts = { .size = sizeof(opts) };
	const char *name, *dead_letter = NULL;
	struct weir_queue *queue;
	struct weir *weir;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_DEAD_LETTER)
			dead_letter = option_text(args);
		else
			apply_option(args, key, &opts);
	}
	name = operands(args, 1, 1)[0];

	weir = must_open_device();
	if (dead_letter)
		opts.dead_letter = must_open_queue(dead_letter, WEIR_SEND);
	if (weir_queue_create(weir, name, &opts, &queue))
		return report_weir_error();
	return STATUS_OK;
}

const struct command create_queue_command = {
	.name = "create queue",
	.operands = "NAME",
	.summary = "Make a queue that lasts until it is removed",
	.options = options,
	.run = run_create_queue,
};
