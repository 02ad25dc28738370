/* SPDX-License-Identifier: MIT */
/* The parts of weir top: samples and their order, the screen, and the keys. */
#ifndef WEIR_TOOLS_TOP_H
#define WEIR_TOOLS_TOP_H

#include "summary.h"

#define HISTORY 60

struct top_row {
	struct summary now;
	int64_t sampled_ns;
	/* A second's worth, since the sample before. Negative if not known. */
	double out_rate;
	float in_rates[HISTORY]; /* the newest first */
};

enum top_column {
	TOP_NAME,
	TOP_TYPE,
	TOP_FILL,
	TOP_QUEUED,
	TOP_HELD,
	TOP_OLDEST,
	TOP_WAITING,
	TOP_IN,
	TOP_OUT,
	TOP_LOST,
	TOP_STATE,
	TOP_COLUMNS
};

struct top {
	struct top_row *rows; /* by name */
	const struct top_row **sorted;
	size_t count;
	enum top_column sort;
	bool reversed;
	size_t selected; /* in @sorted */
	size_t first; /* on the screen */
	int64_t interval_ns;
	bool unicode;
};

/* top_rows.c */

/* Replaces the rows, and leaves them to be sorted. Returns 0 or the library's error. */
int top_sample(struct top *top, struct weir *weir);
/* Text goes up and numbers down. It selects the row called @keep, if there is one. */
void top_sort(struct top *top, const char *keep);
/* What a column of numbers has for @row. Negative if it has nothing. */
double top_value(const struct top_row *row, enum top_column column);
/* The same for a column of text, and NULL for the others. */
const char *top_text(const struct top_row *row, enum top_column column);

/* top_draw.c */

const char *top_title(enum top_column column);
void top_start_colors(void);
/* How many rows the screen has room for. */
size_t top_page(void);
/* Scrolls, too, so that the selected row shows. */
void top_draw(struct top *top);

#endif /* WEIR_TOOLS_TOP_H */
