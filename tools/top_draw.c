// SPDX-License-Identifier: MIT
/* The screen of weir top. */
#include <curses.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "command.h"
#include "fields.h"
#include "top.h"

#define LINES_ABOVE 2
#define LINES_BELOW 3
#define BAR_CELLS 10
#define EIGHTHS 8
#define MIN_NAME 12
#define MIN_HISTORY 8
#define TEXT_SIZE 256

enum color {
	CALM = 1,
	BUSY,
	ALARM,
	TREND
};

static const struct {
	const char *title;
	int width;
	int rank; /* the highest is the first to go from a narrow terminal */
} columns[TOP_COLUMNS] = {
	[TOP_NAME] = { "NAME", 0, 0 },
	[TOP_TYPE] = { "TYPE", 8, 9 },
	[TOP_FILL] = { "FILL", BAR_CELLS + 7, 2 },
	[TOP_QUEUED] = { "QUEUED", 6, 1 },
	[TOP_HELD] = { "HELD", 5, 6 },
	[TOP_OLDEST] = { "OLDEST", 6, 5 },
	[TOP_WAITING] = { "WAIT", 5, 8 },
	[TOP_IN] = { "IN/s", 5, 3 },
	[TOP_OUT] = { "OUT/s", 5, 4 },
	[TOP_LOST] = { "LOST", 5, 7 },
	[TOP_STATE] = { "STATE", 10, 10 },
};

/* From none to eight eighths, for ASCII and for UTF-8. */
static const char *const bar_cells[2][EIGHTHS + 1] = {
	{ " ", "|", "|", "|", "|", "#", "#", "#", "#" },
	{ " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" },
};

static const char *const spark_cells[2][EIGHTHS + 1] = {
	{ " ", "_", ".", ",", "-", "=", "+", "*", "#" },
	{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
};

struct layout {
	int widths[TOP_COLUMNS]; /* 0 for one that is left out */
	int history;
};

const char *top_title(enum top_column column)
{
	return columns[column].title;
}

void top_start_colors(void)
{
	if (start_color() == ERR || use_default_colors() == ERR)
		return;
	init_pair(CALM, COLOR_GREEN, -1);
	init_pair(BUSY, COLOR_YELLOW, -1);
	init_pair(ALARM, COLOR_RED, -1);
	init_pair(TREND, COLOR_CYAN, -1);
}

size_t top_page(void)
{
	return MAX(LINES - LINES_ABOVE - LINES_BELOW, 1);
}

/* Long names are cut first, then columns go, but not the one that it is sorted by. */
static struct layout lay_out(const struct top *top)
{
	int longest = strlen(top_title(TOP_NAME)), spare = COLS - MIN_HISTORY;
	struct layout layout;

	for (size_t i = 0; i < top->count; i++)
		longest = MAX(longest, (int)strlen(top->rows[i].now.name));
	for (int i = 0; i < TOP_COLUMNS; i++) {
		layout.widths[i] =
			columns[i].width ?:
					   MIN(longest, MAX(MIN_NAME, COLS / 4));
		spare -= layout.widths[i] + 1;
	}
	for (int rank = TOP_COLUMNS - 1; rank && spare < 0; rank--) {
		for (enum top_column i = 0; i < TOP_COLUMNS; i++) {
			if (columns[i].rank != rank || i == top->sort)
				continue;
			spare += layout.widths[i] + 1;
			layout.widths[i] = 0;
		}
	}
	layout.history = MIN(MIN_HISTORY + spare, HISTORY);
	return layout;
}

/* Nothing may reach the last cell of a line, from which curses would wrap. */
static int room_left(void)
{
	return MAX(COLS - 1 - getcurx(stdscr), 0);
}

static void put(const char *ascii)
{
	if (room_left())
		addnstr(ascii, room_left());
}

static void put_cell(const char *cell, enum color color)
{
	color_set(color, NULL);
	if (room_left())
		addstr(cell);
	color_set(0, NULL);
}

static void put_column(enum top_column column, int width, const char *text)
{
	bool left = column <= TOP_FILL || column == TOP_STATE;
	char padded[TEXT_SIZE];

	snprintf(padded, sizeof(padded), "%*.*s", left ? -width : width, width,
		 text);
	if ((int)strlen(text) > width)
		padded[width - 1] = '~';
	put(padded);
}

/* In five characters at most. */
static const char *format_count(char text[FIGURE_SIZE], double count)
{
	const char *prefix = "kMGTPE";

	if (count < 0)
		return "-";
	if (count < 9999.5) {
		snprintf(text, FIGURE_SIZE, "%.*f", count > 0 && count < 0.95,
			 count);
		return text;
	}
	for (count /= 1000; count >= 999.5 && prefix[1]; prefix++)
		count /= 1000;
	snprintf(text, FIGURE_SIZE, "%.*f%c", count < 99.95, count, *prefix);
	return text;
}

static void put_bar(const struct top *top, double fill)
{
	int eighths = (int)ceil(fmin(fill, 1) * BAR_CELLS * EIGHTHS);
	enum color color = fill < 0.9 ? BUSY : ALARM;
	char percent[FIGURE_SIZE];

	put("[");
	for (int i = 0; i < BAR_CELLS; i++, eighths -= EIGHTHS)
		put_cell(bar_cells[top->unicode][MIN(MAX(eighths, 0), EIGHTHS)],
			 fill < 0.6 ? CALM : color);
	snprintf(percent, sizeof(percent), "]%4d%%",
		 (int)(fmin(fill, 9.99) * 100));
	put(percent);
}

/* Each row has its own scale, which is the highest rate in view. */
static void put_history(const struct top *top, const float *rates, int count)
{
	float highest = 0;

	for (int i = 0; i < count; i++)
		highest = fmaxf(highest, rates[i]);
	for (int i = count - 1; i >= 0; i--) {
		int eighths = rates[i] > 0 ?
				      (int)ceilf(rates[i] / highest * EIGHTHS) :
				      0;

		put_cell(spark_cells[top->unicode][eighths], TREND);
	}
}

static void draw_row(const struct top *top, const struct layout *layout,
		     const struct top_row *row, bool selected)
{
	char text[FIGURE_SIZE];

	for (enum top_column i = 0; i < TOP_COLUMNS; i++) {
		double value = top_value(row, i);
		int width = layout->widths[i];

		if (!width)
			continue;
		attrset(selected && i == TOP_NAME ? A_REVERSE : A_NORMAL);
		if (i == TOP_FILL && value >= 0)
			put_bar(top, value);
		else if (i == TOP_OLDEST)
			put_column(i, width,
				   format_figure(text, &row->now,
						 FIGURE_OLDEST));
		else
			put_column(i, width,
				   top_text(row, i) ?:
						      format_count(text, value));
		attrset(A_NORMAL);
		put(" ");
	}
	put_history(top, row->in_rates, layout->history - 1);
}

static void draw_titles(const struct top *top, const struct layout *layout)
{
	for (enum top_column i = 0; i < TOP_COLUMNS; i++) {
		if (!layout->widths[i])
			continue;
		attrset(A_BOLD | (i == top->sort ? A_UNDERLINE : 0));
		put_column(i, layout->widths[i], columns[i].title);
		attrset(A_BOLD);
		put(" ");
	}
	put("HISTORY");
	attrset(A_NORMAL);
}

static void draw_heading(const struct top *top)
{
	char line[TEXT_SIZE], interval[DURATION_SIZE];

	snprintf(line, sizeof(line),
		 "weir top: %zu object%s, every %s, by %s%s", top->count,
		 top->count == 1 ? "" : "s",
		 format_duration(interval, top->interval_ns),
		 top_title(top->sort), top->reversed ? ", reversed" : "");
	put(line);
}

static void put_figure(const char *label, const struct summary *summary,
		       enum figure figure)
{
	char text[FIGURE_SIZE];

	if (summary->figures[figure] == NO_FIGURE)
		return;
	put(label);
	put(format_figure(text, summary, figure));
}

static void draw_details(const struct summary *summary, int line)
{
	move(line, 0);
	attrset(A_BOLD);
	put(summary->name);
	attrset(A_NORMAL);
	if (*summary->state != '-') {
		put("  ");
		put(summary->state);
	}
	put_figure("  peak ", summary, FIGURE_PEAK);
	put_figure(" of ", summary, FIGURE_ROOM);
	put_figure("  wait p99 ", summary, FIGURE_WAIT_P99);
	put_figure("  held by pid ", summary, FIGURE_LONGEST_HOLDER);
	put_figure(" for ", summary, FIGURE_LONGEST_HELD);

	move(line + 1, 0);
	put_figure("sent ", summary, FIGURE_SENT);
	put_figure("  rejected ", summary, FIGURE_REJECTED);
	put_figure("  dropped ", summary, FIGURE_DROPPED);
	put_figure("  redelivered ", summary, FIGURE_REDELIVERED);
	put_figure("  reclaimed ", summary, FIGURE_RECLAIMED);
	put_figure("  set aside ", summary, FIGURE_SET_ASIDE);
}

static void follow_selection(struct top *top)
{
	size_t page = top_page();

	top->first = MIN(top->first, MIN(top->selected,
					 top->count - MIN(page, top->count)));
	if (top->selected >= top->first + page)
		top->first = top->selected + 1 - page;
}

void top_draw(struct top *top)
{
	const struct layout layout = lay_out(top);
	int line = LINES_ABOVE;

	follow_selection(top);
	erase();
	draw_heading(top);
	if (move(1, 0) == OK)
		draw_titles(top, &layout);
	for (size_t i = top->first;
	     i < MIN(top->count, top->first + top_page()); i++)
		if (move(line++, 0) == OK)
			draw_row(top, &layout, top->sorted[i],
				 i == top->selected);
	if (getmaxy(stdscr) > LINES_ABOVE + LINES_BELOW) {
		if (top->count)
			draw_details(&top->sorted[top->selected]->now,
				     LINES - LINES_BELOW);
		move(LINES - 1, 0);
		attrset(A_DIM);
		put("q quit   up/down select   left/right sort   r reverse");
		attrset(A_NORMAL);
	}
	refresh();
}
