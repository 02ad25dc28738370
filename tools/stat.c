// SPDX-License-Identifier: MIT
/* weir stat */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "args.h"
#include "describe.h"
#include "fields.h"

#define KEY_WIDTH 19

static const struct option_spec options[] = {
	{ FIRST_LONG_KEY, "json", NULL, "as a JSON object" },
	{},
};

static void print_key(const char *group, const char *key)
{
	int width = printf("%s%s%s", group, *group ? "." : "", key);

	printf("%*s", width < KEY_WIDTH ? KEY_WIDTH - width : 1, "");
}

static void print_time(const char *before, struct json_object *object,
		       const char *key)
{
	char text[DURATION_SIZE];

	printf("%s%s", before, format_duration(text, number_at(object, key)));
}

static void print_plain(const char *group, struct json_object *object,
			const char *key)
{
	const char *unit = strrchr(key, '_');

	print_key(group, key);
	print_field(json_object_object_get(object, key));
	if (unit && !strcmp(unit, "_ns") && number_at(object, key)) {
		print_time(" (", object, key);
		putchar(')');
	}
	putchar('\n');
}

static void print_waits(const char *group, struct json_object *lines,
			const char *key)
{
	struct json_object *waits = json_object_object_get(lines, key);

	print_key(group, key);
	printf("%" PRIu64, number_at(waits, "count"));
	if (number_at(waits, "count")) {
		print_time(" (p50 ", waits, "p50_ns");
		print_time(", p90 ", waits, "p90_ns");
		print_time(", p99 ", waits, "p99_ns");
		print_time(", max ", waits, "max_ns");
		putchar(')');
	}
	putchar('\n');
}

static void print_group(const char *group, struct json_object *fields)
{
	json_object_object_foreach(fields, key, value) {
		if (json_object_is_type(value, json_type_object))
			print_waits(group, fields, key);
		else
			print_plain(group, fields, key);
	}
}

static void print_holder(struct json_object *holder, const char *type)
{
	const char *what = "message";

	if (!strcmp(type, "pool"))
		what = "buffer";
	else if (!strcmp(type, "executor"))
		what = "task";
	printf("%s %" PRIu64 ": pid %" PRIu64, what, number_at(holder, "index"),
	       number_at(holder, "pid"));
	print_time(" for ", holder, "held_ns");
}

static void print_timer(struct json_object *timer)
{
	printf("%s:", text_at(timer, "timer"));
	if (number_at(timer, "period_ns"))
		print_time(" every ", timer, "period_ns");
	else
		fputs(" once", stdout);
	if (text_at(timer, "due_in_ns"))
		print_time(", due in ", timer, "due_in_ns");
	else
		fputs(", ended", stdout);
	printf(", runs %" PRIu64 ", missed %" PRIu64, number_at(timer, "runs"),
	       number_at(timer, "missed"));
	if (text_at(timer, "last_error"))
		printf(" (%s)", text_at(timer, "last_error"));
}

/* Flags share a line. Each holder and timer has its own. */
static void print_list(const char *key, struct json_object *list,
		       const char *type)
{
	size_t count = json_object_array_length(list);

	print_key("", key);
	for (size_t i = 0; i < count; i++) {
		struct json_object *one = json_object_array_get_idx(list, i);

		if (!strcmp(key, "flags")) {
			printf("%s%s", i ? "," : "",
			       json_object_get_string(one));
			continue;
		}
		if (i)
			printf("\n%*s", KEY_WIDTH, "");
		if (!strcmp(key, "holders"))
			print_holder(one, type);
		else
			print_timer(one);
	}
	puts(count ? "" : "-");
}

static void print_fields(struct json_object *fields)
{
	json_object_object_foreach(fields, key, value) {
		if (json_object_is_type(value, json_type_array))
			print_list(key, value, text_at(fields, "type"));
		else if (json_object_is_type(value, json_type_object))
			print_group(key, value);
		else
			print_plain("", fields, key);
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
	.summary = "Show the settings and counters of an object",
	.options = options,
	.run = run_stat,
};
