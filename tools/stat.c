// SPDX-License-Identifier: MIT
/* weir stat */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "args.h"
#include "describe.h"

#define KEY_WIDTH 19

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

static int64_t number_in(struct json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

static void print_holders(struct json_object *holders)
{
	size_t count = json_object_array_length(holders);

	for (size_t i = 0; i < count; i++) {
		struct json_object *one = json_object_array_get_idx(holders, i);

		printf("%*sbuffer %" PRId64 ": pid %" PRId64 " for %.2fs\n",
		       i ? KEY_WIDTH : 0, "", number_in(one, "index"),
		       number_in(one, "pid"),
		       (double)number_in(one, "held_ns") / NSEC_PER_SEC);
	}
	if (!count)
		puts("-");
}

static void print_fields(struct json_object *fields)
{
	json_object_object_foreach(fields, key, value) {
		printf("%-*s", KEY_WIDTH, key);
		if (!strcmp(key, "holders"))
			print_holders(value);
		else if (json_object_is_type(value, json_type_array))
			print_list(value);
		else
			puts(value ? json_object_get_string(value) : "-");
	}
}

static enum status run_stat(struct args *args)
{
	struct json_object *fields;
	bool json = false;
	const char *name;

	while (next_option(args))
		json = true;
	name = operands(args, 1, 1)[0];

	if (describe(must_open_device(), name, &fields))
		return report_weir_error();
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
	.summary = "Show the settings and counters of a queue, pool or topic",
	.options = options,
	.run = run_stat,
};
