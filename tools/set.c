// SPDX-License-Identifier: MIT
/* weir set */
#include "create.h"

enum {
	OPT_CAPACITY = FIRST_LONG_KEY,
	OPT_OVERFLOW,
	OPT_MODE,
	OPT_GROUP,
	OPT_POLICY,
	OPT_CORE_WORKERS,
	OPT_MAX_WORKERS,
	OPT_KEEP_ALIVE,
};

static const struct option_spec options[] = {
	{ OPT_CAPACITY, "capacity", "N",
	  "up to its maximum; shrinking loses nothing" },
	{ OPT_OVERFLOW, "overflow", "POLICY", "when full: " OVERFLOW_NAMES },
	{ OPT_MODE, "mode", "MODE", "read permits receiving, write sending" },
	{ OPT_GROUP, "group", "GROUP", "its group" },
	{ OPT_POLICY, "policy", "POLICY", "of an executor that is full" },
	{ OPT_CORE_WORKERS, "core-workers", "N",
	  "of an executor: keep this many" },
	{ OPT_MAX_WORKERS, "max-workers", "N", "of an executor: have no more" },
	{ OPT_KEEP_ALIVE, "keep-alive", "TIME",
	  "of an executor's idle workers beyond the core" },
	{},
};

/* The object's type is not known yet, so the two policies are kept apart. */
struct request {
	struct weir_executor_settings settings;
	uint32_t overflow;
	bool for_queue;
	bool for_executor;
};

static void apply_option(struct args *args, int key, struct request *request)
{
	struct weir_executor_settings *settings = &request->settings;

	request->for_queue |= key == OPT_OVERFLOW;
	request->for_executor |= key >= OPT_POLICY;
	switch (key) {
	case OPT_CAPACITY:
		settings->fields |= WEIR_SET_CAPACITY;
		settings->capacity = option_number(args, 0, UINT32_MAX);
		break;
	case OPT_OVERFLOW:
		settings->fields |= WEIR_SET_OVERFLOW;
		request->overflow = option_overflow(args);
		break;
	case OPT_MODE:
		settings->fields |= WEIR_SET_MODE;
		settings->mode = option_mode(args);
		break;
	case OPT_GROUP:
		settings->fields |= WEIR_SET_GID;
		settings->gid = option_group(args);
		break;
	case OPT_POLICY:
		settings->fields |= WEIR_SET_POLICY;
		settings->policy = option_policy(args);
		break;
	case OPT_CORE_WORKERS:
		settings->fields |= WEIR_SET_CORE_WORKERS;
		settings->core_workers =
			option_number(args, 0, WEIR_WORKERS_MAX);
		break;
	case OPT_MAX_WORKERS:
		settings->fields |= WEIR_SET_MAX_WORKERS;
		settings->max_workers =
			option_number(args, 1, WEIR_WORKERS_MAX);
		break;
	case OPT_KEEP_ALIVE:
		settings->fields |= WEIR_SET_KEEP_ALIVE;
		settings->keep_alive_ns = option_duration(args);
		break;
	}
}

static enum status run_set(struct args *args)
{
	struct request request = { .settings.size = sizeof(request.settings) };
	struct object object;
	const char *name;
	int key;

	while ((key = next_option(args)))
		apply_option(args, key, &request);
	name = operands(args, 1, 1)[0];
	if (!request.settings.fields)
		usage_error(args, "nothing to set");

	object = must_open_object(name, WEIR_NO_MAP);
	if (object.executor && request.for_queue)
		usage_error(
			args,
			"'%s' is an executor, so it has --policy and no --overflow",
			name);
	if (!object.executor && request.for_executor)
		usage_error(
			args,
			"'%s' is not an executor, so it has no --policy and no workers",
			name);
	if (set_object(&object, &request.settings, request.overflow))
		return report_weir_error();
	return STATUS_OK;
}

const struct command set_command = {
	.name = "set",
	.operands = "NAME",
	.summary = "Change an object's settings, all at once or not at all",
	.options = options,
	.run = run_set,
};
