// SPDX-License-Identifier: MIT
/* The rows of weir top: rates from one sample to the next, and their order. */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "describe.h"
#include "top.h"

struct sampling {
	const struct top *before;
	struct top_row *rows;
	size_t count;
};

static double figure_of(const struct top_row *row, enum figure figure)
{
	uint64_t value = row->now.figures[figure];

	return value == NO_FIGURE ? -1 : (double)value;
}

/* A total that has fallen is that of a new object with the old name. */
static double rate_of(const struct top_row *row, const struct top_row *old,
		      enum figure figure)
{
	uint64_t from = old->now.figures[figure], to = row->now.figures[figure];

	if (to == NO_FIGURE || to < from)
		return -1;
	return (double)(to - from) * NSEC_PER_SEC /
	       (double)(row->sampled_ns - old->sampled_ns ?: 1);
}

static int compare_name(const void *name, const void *row)
{
	return strcmp(name, ((const struct top_row *)row)->now.name);
}

static void add_row(struct json_object *description, void *arg)
{
	struct sampling *sampling = arg;
	const struct top *before = sampling->before;
	const struct top_row *old = NULL;
	struct top_row *row;

	sampling->rows =
		must_grow(sampling->rows, sampling->count, sizeof(*row));
	row = &sampling->rows[sampling->count++];
	row->now = summarize(description);
	row->sampled_ns = now_ns();

	if (before->count)
		old = bsearch(row->now.name, before->rows, before->count,
			      sizeof(*old), compare_name);
	row->out_rate = old ? rate_of(row, old, FIGURE_DONE) : -1;
	row->in_rates[0] = old ? (float)rate_of(row, old, FIGURE_SENT) : -1;
	for (int i = 1; i < HISTORY; i++)
		row->in_rates[i] = old ? old->in_rates[i - 1] : -1;
}

int top_sample(struct top *top, struct weir *weir)
{
	struct sampling sampling = { .before = top };
	int err = describe_each(weir, add_row, &sampling);

	free(top->rows);
	free(top->sorted);
	top->rows = sampling.rows;
	top->count = sampling.count;
	top->sorted = must_calloc(top->count + 1, sizeof(struct top_row *));
	return err;
}

double top_value(const struct top_row *row, enum top_column column)
{
	switch (column) {
	case TOP_FILL:
		if (figure_of(row, FIGURE_ROOM) <= 0)
			return -1;
		return figure_of(row, FIGURE_DEPTH) /
		       figure_of(row, FIGURE_ROOM);
	case TOP_QUEUED:
		return figure_of(row, FIGURE_QUEUED);
	case TOP_HELD:
		return figure_of(row, FIGURE_HELD);
	case TOP_OLDEST:
		return figure_of(row, FIGURE_OLDEST);
	case TOP_WAITING:
		return figure_of(row, FIGURE_WAITING);
	case TOP_IN:
		return row->in_rates[0];
	case TOP_OUT:
		return row->out_rate;
	case TOP_LOST:
		return figure_of(row, FIGURE_REJECTED) +
		       figure_of(row, FIGURE_DROPPED);
	default:
		return -1;
	}
}

const char *top_text(const struct top_row *row, enum top_column column)
{
	if (column == TOP_NAME)
		return row->now.name;
	if (column == TOP_TYPE)
		return row->now.type;
	return column == TOP_STATE ? row->now.state : NULL;
}

static int compare_rows(const void *left, const void *right, void *arg)
{
	const struct top_row *a = *(const struct top_row *const *)left;
	const struct top_row *b = *(const struct top_row *const *)right;
	const struct top *top = arg;
	double x = top_value(a, top->sort), y = top_value(b, top->sort);
	const char *one = top_text(a, top->sort),
		   *other = top_text(b, top->sort);
	int order = (x < y) - (x > y);

	if (one && other)
		order = strcmp(one, other);
	/* Down too, so that objects with nothing to report come last. */
	if (top->sort == TOP_STATE)
		order = -order;
	if (top->reversed)
		order = -order;
	/* The rows lie in the order of their names. */
	return order ?: (a > b) - (a < b);
}

void top_sort(struct top *top, const char *keep)
{
	for (size_t i = 0; i < top->count; i++)
		top->sorted[i] = &top->rows[i];
	qsort_r(top->sorted, top->count, sizeof(struct top_row *), compare_rows,
		top);
	for (size_t i = 0; i < top->count; i++)
		if (!strcmp(top->sorted[i]->now.name, keep))
			top->selected = i;
	if (top->selected >= top->count)
		top->selected = top->count ? top->count - 1 : 0;
}
