// SPDX-License-Identifier: MIT
/* weir stat */
#include <stdio.h>

#include "args.h"
#include "describe.h"

static const struct option_spec options[] = {
	{ FIRST_LONG_KEY, "json", NULL, "as a JSON object" },
	{},
};

static void print_list(struct json_object *list)
{
	size_t count = json_object_array_length(list);

	for (size_t i = 0; i < count; i++)
		printf("%s%s", i ? "," : "",
		       json_object_get_string(
			       json_object_array_get_idx(list, i)));
	puts(count ? "" : "-");
}

static void print_fields(struct json_object *fields)
{
	json_object_object_foreach(fields, key, value) {
		printf("%-19s", key);
		if (json_object_is_type(value, json_type_array))
			print_list(value);
		else
			puts(value ? json_object_get_string(value) : "-");
	}
}

static enum status run_stat(struct args *args)
{
	struct weir_queue_stat stat;
	struct json_object *fields;
	struct weir_queue *queue;
	bool json = false;

	while (next_option(args))
		json = true;
	queue = must_open_queue(operands(args, 1, 1)[0], WEIR_NO_MAP);

	stat = must_stat_queue(queue);
	fields = describe_queue(&stat);
	if (json)
		print_json(fields);
	else
		print_fields(fields);
	json_object_put(fields);
	return STATUS_OK;
}

const struct command stat_command = {
	.name = "stat",
	.operands = "NAME",
	.summary = "Show a queue's settings and counters",
	.options = options,
	.run = run_stat,
};
