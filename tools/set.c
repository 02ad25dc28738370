// SPDX-License-Identifier: MIT
/* weir set */
#include "values.h"

enum {
	OPT_CAPACITY = FIRST_LONG_KEY,
	OPT_OVERFLOW,
	OPT_MODE,
	OPT_GROUP
};

static const struct option_spec options[] = {
	{ OPT_CAPACITY, "capacity", "N",
	  "up to its maximum; shrinking loses nothing" },
	{ OPT_OVERFLOW, "overflow", "POLICY", "when full: " OVERFLOW_NAMES },
	{ OPT_MODE, "mode", "MODE", "read permits receiving, write sending" },
	{ OPT_GROUP, "group", "GROUP", "its group" },
	{},
};

static enum status run_set(struct args *args)
{
	struct weir_settings settings = { .size = sizeof(settings) };
	struct object object;
	const char *name;
	int key;

	while ((key = next_option(args))) {
		switch (key) {
		case OPT_CAPACITY:
			settings.fields |= WEIR_SET_CAPACITY;
			settings.capacity = option_number(args, 1, UINT64_MAX);
			break;
		case OPT_OVERFLOW:
			settings.fields |= WEIR_SET_OVERFLOW;
			settings.overflow = option_overflow(args);
			break;
		case OPT_MODE:
			settings.fields |= WEIR_SET_MODE;
			settings.mode = option_mode(args);
			break;
		case OPT_GROUP:
			settings.fields |= WEIR_SET_GID;
			settings.gid = option_group(args);
			break;
		}
	}
	name = operands(args, 1, 1)[0];
	if (!settings.fields)
		usage_error(args, "nothing to set");

	object = must_open_object(name, WEIR_NO_MAP);
	if (object.pool ? weir_pool_set(object.pool, &settings) :
			  weir_queue_set(object.queue, &settings))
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
