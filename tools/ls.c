// SPDX-License-Identifier: MIT
/* weir ls */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "args.h"
#include "describe.h"
#include "fields.h"
#include "summary.h"

#define GAP 2

enum {
	OPT_NAMES = FIRST_LONG_KEY,
	OPT_JSON,
	OPT_WIDE
};

static const struct option_spec options[] = {
	{ OPT_WIDE, "wide", NULL,
	  "every column, with totals and waiting times" },
	{ OPT_NAMES, "names", NULL, "only the names, one a line" },
	{ OPT_JSON, "json", NULL,
	  "an array of what 'weir stat --json' prints" },
	{},
};

/* The columns that are not figures. */
enum {
	NAME = FIGURES,
	TYPE,
	MODE,
	STATE
};

#define ONLY_WIDE INT_MAX

/* The first is aligned to the left, and the others to the right. */
static const struct {
	const char *title;
	int content;
	int rank; /* the highest is the first to go from a narrow terminal */
} columns[] = {
	{ "NAME", NAME, 0 },
	{ "TYPE", TYPE, 4 },
	{ "MODE", MODE, 7 },
	{ "CAPACITY", FIGURE_CAPACITY, 2 },
	{ "QUEUED", FIGURE_QUEUED, 0 },
	{ "HELD", FIGURE_HELD, 3 },
	{ "PEAK", FIGURE_PEAK, 8 },
	{ "OLDEST", FIGURE_OLDEST, 5 },
	{ "WAITING", FIGURE_WAITING, 6 },
	{ "STATE", STATE, 1 },
	{ "DELAYED", FIGURE_DELAYED, ONLY_WIDE },
	{ "SET-ASIDE", FIGURE_SET_ASIDE, ONLY_WIDE },
	{ "FREE", FIGURE_FREE, ONLY_WIDE },
	{ "SENDERS", FIGURE_SENDERS, ONLY_WIDE },
	{ "RECEIVERS", FIGURE_RECEIVERS, ONLY_WIDE },
	{ "SENT", FIGURE_SENT, ONLY_WIDE },
	{ "RECEIVED", FIGURE_RECEIVED, ONLY_WIDE },
	{ "REJECTED", FIGURE_REJECTED, ONLY_WIDE },
	{ "DROPPED", FIGURE_DROPPED, ONLY_WIDE },
	{ "REDELIVERED", FIGURE_REDELIVERED, ONLY_WIDE },
	{ "RECLAIMED", FIGURE_RECLAIMED, ONLY_WIDE },
	{ "WAIT-P50", FIGURE_WAIT_P50, ONLY_WIDE },
	{ "WAIT-P99", FIGURE_WAIT_P99, ONLY_WIDE },
	{ "HOLDER", FIGURE_LONGEST_HOLDER, ONLY_WIDE },
	{ "HELD-FOR", FIGURE_LONGEST_HELD, ONLY_WIDE },
};

struct listing {
	bool json;
	enum status status;
	size_t count;
	struct summary
		*rows; /* unless it is JSON, which is printed as it comes */
	int widths[ARRAY_SIZE(columns)]; /* 0 for one that is left out */
};

/* A NULL @row has the titles. */
static const char *cell_text(char text[FIGURE_SIZE], const struct summary *row,
			     size_t column)
{
	if (!row)
		return columns[column].title;
	switch (columns[column].content) {
	case NAME:
		return row->name;
	case TYPE:
		return row->type;
	case MODE:
		return row->mode;
	case STATE:
		return row->state;
	default:
		return format_figure(text, row, columns[column].content);
	}
}

static void widen_for(struct listing *listing, const struct summary *row)
{
	char text[FIGURE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		int width = strlen(cell_text(text, row, i));

		if (listing->widths[i] < width)
			listing->widths[i] = width;
	}
}

static int terminal_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_col)
		return INT_MAX;
	return size.ws_col;
}

static void narrow(int *widths, int room)
{
	for (;;) {
		int total = -GAP;
		size_t next = 0;

		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			if (!widths[i])
				continue;
			total += widths[i] + GAP;
			if (columns[i].rank > columns[next].rank)
				next = i;
		}
		if (!next || (total <= room && columns[next].rank != ONLY_WIDE))
			return;
		widths[next] = 0;
	}
}

static void print_row(const int *widths, const struct summary *row)
{
	char text[FIGURE_SIZE];

	printf("%-*s", widths[0], cell_text(text, row, 0));
	for (size_t i = 1; i < ARRAY_SIZE(columns); i++)
		if (widths[i])
			printf("%*s", GAP + widths[i], cell_text(text, row, i));
	putchar('\n');
}

static void print_table(struct listing *listing, bool wide)
{
	widen_for(listing, NULL);
	if (!wide)
		narrow(listing->widths, terminal_width());
	print_row(listing->widths, NULL);
	for (size_t i = 0; i < listing->count; i++)
		print_row(listing->widths, &listing->rows[i]);
}

static void add_object(struct json_object *description, void *arg)
{
	const char *error = text_at(description, "error");
	struct listing *listing = arg;

	if (error) {
		report("cannot read '%s': %s", text_at(description, "name"),
		       error);
		listing->status = STATUS_FAILED;
	}
	if (listing->json) {
		if (listing->count)
			putchar(',');
		put_json(description);
	} else {
		listing->rows = must_grow(listing->rows, listing->count,
					  sizeof(*listing->rows));
		listing->rows[listing->count] = summarize(description);
		widen_for(listing, &listing->rows[listing->count]);
	}
	listing->count++;
}

static enum status list_names(struct weir *weir)
{
	char name[WEIR_NAME_MAX + 1] = "";
	int found;

	while ((found = weir_next_name(weir, name)) > 0)
		puts(name);
	return found ? report_weir_error() : STATUS_OK;
}

static enum status run_ls(struct args *args)
{
	struct listing listing = {};
	int key, format = 0;
	struct weir *weir;

	while ((key = next_option(args))) {
		if (format && format != key)
			usage_error(args, "choose --names, --json or --wide");
		format = key;
	}
	operands(args, 0, 0);

	weir = must_open_device();
	if (format == OPT_NAMES)
		return list_names(weir);
	listing.json = format == OPT_JSON;
	if (listing.json)
		putchar('[');
	if (describe_each(weir, add_object, &listing))
		listing.status = report_weir_error();
	if (listing.json)
		puts("]");
	else
		print_table(&listing, format == OPT_WIDE);
	free(listing.rows);
	return listing.status;
}

const struct command ls_command = {
	.name = "ls",
	.operands = "",
	.summary = "List the objects that you may open",
	.details = "On a terminal it leaves out the columns that do not fit.\n",
	.options = options,
	.run = run_ls,
};
