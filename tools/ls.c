// SPDX-License-Identifier: MIT
/* weir ls */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "args.h"
#include "describe.h"

enum {
	OPT_NAMES = FIRST_LONG_KEY,
	OPT_JSON
};

static const struct option_spec options[] = {
	{ OPT_NAMES, "names", NULL, "only the names, one a line" },
	{ OPT_JSON, "json", NULL,
	  "an array of what 'weir stat --json' prints" },
	{},
};

/* The first is aligned to the left, and the others to the right. */
static const struct {
	const char *title;
	const char *key;
} columns[] = {
	{ "NAME", "name" },	  { "TYPE", "type" },
	{ "MODE", "mode" },	  { "CAPACITY", "capacity" },
	{ "QUEUED", "queued" },	  { "HELD", "held" },
	{ "DELAYED", "delayed" }, { "SET-ASIDE", "set_aside" },
	{ "SENDERS", "senders" }, { "RECEIVERS", "receivers" },
	{ "FREE", "free" },	  { "SUBSCRIBERS", "subscribers" },
};

/* Row 0 has the titles. */
static const char *cell_text(struct json_object *objects, size_t row,
			     size_t column)
{
	struct json_object *object, *value;

	if (!row)
		return columns[column].title;
	object = json_object_array_get_idx(objects, row - 1);
	value = json_object_object_get(object, columns[column].key);
	return value ? json_object_get_string(value) : "-";
}

static void print_table(struct json_object *objects)
{
	size_t rows = json_object_array_length(objects) + 1;
	int widths[ARRAY_SIZE(columns)] = {};

	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			int width = strlen(cell_text(objects, row, i));

			if (widths[i] < width)
				widths[i] = width;
		}
	}
	for (size_t row = 0; row < rows; row++) {
		printf("%-*s", widths[0], cell_text(objects, row, 0));
		for (size_t i = 1; i < ARRAY_SIZE(columns); i++)
			printf("  %*s", widths[i], cell_text(objects, row, i));
		putchar('\n');
	}
}

/* Returns false after a report. An object that has just gone is no failure. */
static bool add_object(struct json_object *objects, struct weir *weir,
		       const char *name)
{
	struct json_object *object;
	int err = describe(weir, name, &object);

	if (err == -ENOENT || err == -EIDRM)
		return true;
	if (err)
		report_weir_error();
	else
		json_object_array_add(objects, object);
	return !err;
}

static enum status run_ls(struct args *args)
{
	char name[WEIR_NAME_MAX + 1] = "";
	enum status status = STATUS_OK;
	int key, found, format = 0;
	struct json_object *objects;
	struct weir *weir;

	while ((key = next_option(args))) {
		if (format && format != key)
			usage_error(args, "choose --names or --json");
		format = key;
	}
	operands(args, 0, 0);

	weir = must_open_device();
	objects = must_have_memory(json_object_new_array());
	while ((found = weir_next_name(weir, name)) > 0) {
		if (format == OPT_NAMES)
			puts(name);
		else if (!add_object(objects, weir, name))
			status = STATUS_FAILED;
	}
	if (found < 0)
		status = report_weir_error();
	else if (format == OPT_JSON)
		print_json(objects);
	else if (format != OPT_NAMES)
		print_table(objects);
	json_object_put(objects);
	return status;
}

const struct command ls_command = {
	.name = "ls",
	.operands = "",
	.summary = "List the queues, pools and topics that you may open",
	.options = options,
	.run = run_ls,
};
