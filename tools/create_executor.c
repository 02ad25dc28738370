// SPDX-License-Identifier: MIT
/* weir create executor */
#include <string.h>
#include <weir_config.h>

#include "create.h"

#define POLICY_NAMES \
	"wait, abort, discard, discard-oldest, caller-runs or handler"

enum {
	OPT_KIND = FIRST_LONG_KEY,
	OPT_CORE_WORKERS,
	OPT_MAX_WORKERS,
	OPT_KEEP_ALIVE,
	OPT_GROW_FIRST,
	OPT_CAPACITY,
	OPT_MAX_TASKS,
	OPT_POLICY,
	OPT_MAX_DELIVERIES,
	OPT_PAYLOAD_SIZE,
	OPT_REPLY_SIZE,
	OPT_POOL,
	OPT_MODE,
	OPT_GROUP,
	OPT_IF_MISSING,
};

static const struct option_spec options[] = {
	{ OPT_KIND, "kind", "KIND",
	  "who runs its tasks: shared or kernel (shared)" },
	{ OPT_CORE_WORKERS, "core-workers", "N",
	  "keep this many workers (the CPUs)" },
	{ OPT_MAX_WORKERS, "max-workers", "N",
	  "add workers up to N when full (the core)" },
	{ OPT_KEEP_ALIVE, "keep-alive", "TIME",
	  "of an idle worker beyond the core (60s)" },
	{ OPT_GROW_FIRST, "grow-first", NULL, "add workers before queueing" },
	{ OPT_CAPACITY, "capacity", "N",
	  "queue N tasks; 0 hands them over (1024)" },
	{ OPT_MAX_TASKS, "max-tasks", "N",
	  "queued, running and not collected" },
	{ OPT_POLICY, "policy", "POLICY", "when it is full (wait)" },
	{ OPT_MAX_DELIVERIES, "max-deliveries", "N",
	  "fail a task after N deaths, or " UNLIMITED_NAME " (5)" },
	{ OPT_PAYLOAD_SIZE, "payload-size", "SIZE",
	  "the longest payload (4KiB; kernel: 64)" },
	{ OPT_REPLY_SIZE, "reply-size", "SIZE",
	  "the longest reply (the same)" },
	{ OPT_POOL, "pool", "NAME", "whose buffers kernel tasks work on" },
	{ OPT_MODE, "mode", "MODE",
	  "write permits submitting, both serving (0600)" },
	{ OPT_GROUP, "group", "GROUP", "its group (yours)" },
	{ OPT_IF_MISSING, "if-missing", NULL,
	  "succeed, and change nothing, if NAME exists" },
	{},
};

enum weir_policy option_policy(const struct args *args)
{
	int64_t policy;

	if (weir_value_parse(WEIR_VALUE_POLICY, option_text(args), &policy))
		bad_value(args, POLICY_NAMES);
	return policy;
}

static enum weir_executor_kind option_kind(const struct args *args)
{
	if (!strcmp(option_text(args), "kernel"))
		return WEIR_KERNEL;
	if (strcmp(option_text(args), "shared") != 0)
		bad_value(args, "shared or kernel");
	return WEIR_SHARED;
}

/* A larger size must not wrap round into one that the library accepts. */
static uint32_t option_task_size(const struct args *args)
{
	uint64_t size = option_size(args);

	return size < INT32_MAX ? size : INT32_MAX;
}

static void apply_option(struct args *args, int key,
			 struct weir_executor_opts *opts)
{
	switch (key) {
	case OPT_KIND:
		opts->kind = option_kind(args);
		break;
	case OPT_CORE_WORKERS:
		opts->core_workers = option_number(args, 0, WEIR_WORKERS_MAX) ?:
					     WEIR_NONE;
		break;
	case OPT_MAX_WORKERS:
		opts->max_workers = option_number(args, 1, WEIR_WORKERS_MAX);
		break;
	case OPT_KEEP_ALIVE:
		/* To the library zero means the default. */
		opts->keep_alive_ns = option_duration(args) ?: 1;
		break;
	case OPT_GROW_FIRST:
		opts->flags |= WEIR_GROW_FIRST;
		break;
	case OPT_CAPACITY:
		opts->capacity = option_number(args, 0, INT32_MAX) ?: WEIR_NONE;
		break;
	case OPT_MAX_TASKS:
		opts->max_tasks = option_number(args, 1, INT32_MAX);
		break;
	case OPT_POLICY:
		opts->policy = option_policy(args);
		break;
	case OPT_MAX_DELIVERIES:
		opts->max_deliveries = option_limit(args);
		break;
	case OPT_PAYLOAD_SIZE:
		opts->payload_size = option_task_size(args);
		break;
	case OPT_REPLY_SIZE:
		opts->reply_size = option_task_size(args);
		break;
	case OPT_MODE:
		opts->mode = option_first_mode(args);
		break;
	case OPT_GROUP:
		opts->gid = option_first_group(args);
		break;
	case OPT_IF_MISSING:
		opts->flags |= WEIR_IF_MISSING;
		break;
	}
}

static enum status run_create_executor(struct args *args)
{
	struct weir_executor_opts opts = {
		.size = sizeof(opts),
		.kind = WEIR_SHARED,
		.flags = WEIR_NO_SUBMIT,
	};
	struct weir_executor *executor;
	const char *name, *pool = NULL;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_POOL)
			pool = option_text(args);
		else
			apply_option(args, key, &opts);
	}
	name = operands(args, 1, 1)[0];
	if (pool)
		opts.pool = must_open_as(WEIR_POOL, pool, 0).pool;

	if (weir_executor_create(must_open_device(), name, &opts, &executor))
		return report_weir_error();
	return STATUS_OK;
}

const struct command create_executor_command = {
	.name = "create executor",
	.operands = "NAME",
	.summary = "Make an executor for worker processes, or for the kernel",
	.details = "POLICY is " POLICY_NAMES ".\n",
	.options = options,
	.run = run_create_executor,
};
