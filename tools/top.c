// SPDX-License-Identifier: MIT
/* weir top: its options, its terminal and its keys. */
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "top.h"
#include "values.h"

#define COLUMN_NAMES \
	"name, type, fill, queued, held, oldest, wait, in, out, lost or state"

enum {
	OPT_INTERVAL = FIRST_LONG_KEY,
	OPT_SORT
};

static const struct option_spec options[] = {
	{ OPT_INTERVAL, "interval", "TIME", "between samples (1s)" },
	{ OPT_SORT, "sort", "COLUMN", "the order to start with (name)" },
	{},
};

static enum top_column option_column(const struct args *args)
{
	const char *text = option_text(args);

	for (enum top_column i = 0; i < TOP_COLUMNS; i++) {
		size_t len = strcspn(top_title(i), "/");

		if (strlen(text) == len &&
		    !strncasecmp(text, top_title(i), len))
			return i;
	}
	bad_value(args, COLUMN_NAMES);
}

static void read_options(struct args *args, struct top *top)
{
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_SORT) {
			top->sort = option_column(args);
			continue;
		}
		top->interval_ns = option_duration(args);
		if (top->interval_ns < 10 * NSEC_PER_MSEC ||
		    top->interval_ns > 3600 * NSEC_PER_SEC)
			bad_value(args, "a time from 10ms to 1h");
	}
	operands(args, 0, 0);
}

static void leave_screen(void)
{
	if (!isendwin())
		endwin();
}

static bool enter_screen(struct top *top)
{
	setlocale(LC_CTYPE, "");
	top->unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	if (!newterm(NULL, stdout, stdin))
		return false;
	if (!tigetstr("cup")) {
		endwin();
		return false;
	}
	atexit(leave_screen);
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	curs_set(0);
	top_start_colors();
	return true;
}

static void sort_by(struct top *top, int column, bool reversed)
{
	top->sort = (column + TOP_COLUMNS) % TOP_COLUMNS;
	top->reversed = reversed;
	top->selected = 0;
	top_sort(top, "");
}

static void move_selection(struct top *top, ssize_t rows)
{
	ssize_t to =
		MIN((ssize_t)top->selected + rows, (ssize_t)top->count - 1);

	top->selected = MAX(to, 0);
}

static void obey(struct top *top, int key)
{
	if (key == KEY_UP || key == 'k')
		move_selection(top, -1);
	else if (key == KEY_DOWN || key == 'j')
		move_selection(top, 1);
	else if (key == KEY_PPAGE)
		move_selection(top, -top_page());
	else if (key == KEY_NPAGE || key == ' ')
		move_selection(top, top_page());
	else if (key == KEY_HOME || key == 'g')
		move_selection(top, -top->count);
	else if (key == KEY_END || key == 'G')
		move_selection(top, top->count);
	else if (key == KEY_LEFT || key == '<')
		sort_by(top, (int)top->sort - 1, false);
	else if (key == KEY_RIGHT || key == '>')
		sort_by(top, (int)top->sort + 1, false);
	else if (key == 'r')
		sort_by(top, top->sort, !top->reversed);
	else if (key == ('L' & 0x1f))
		clearok(curscr, true);
}

/* Draws, and obeys keys, for one interval. Returns false if it is time to go. */
static bool interact(struct top *top, const sigset_t *while_asleep)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int64_t deadline = now_ns() + top->interval_ns, left;
	int key;

	do {
		struct timespec nap;

		while ((key = getch()) != ERR) {
			if (key == 'q')
				return false;
			obey(top, key);
		}
		top_draw(top);
		left = MAX(deadline - now_ns(), 0);
		nap = (struct timespec){ left / NSEC_PER_SEC,
					 left % NSEC_PER_SEC };
		if (!ppoll(&input, 1, &nap, while_asleep))
			return true;
		/* To getch() a terminal that has hung up is only quiet. */
		if (input.revents & ~POLLIN)
			return false;
	} while (left);
	return true;
}

/* The first row is no choice, and so is not followed when it moves. */
static int resample(struct top *top, struct weir *weir)
{
	struct summary chosen = {};
	int err;

	if (top->selected)
		chosen = top->sorted[top->selected]->now;
	err = top_sample(top, weir);
	top_sort(top, chosen.name);
	return err;
}

static enum status run_top(struct args *args)
{
	struct top top = { .interval_ns = NSEC_PER_SEC };
	sigset_t resize, while_asleep;
	struct weir *weir;
	int err;

	read_options(args, &top);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		report("top needs a terminal; 'weir ls' and 'weir metrics' do not");
		return STATUS_FAILED;
	}
	weir = must_open_device();
	if (!enter_screen(&top)) {
		report("top cannot draw on this kind of terminal; check $TERM, or use 'weir ls'");
		return STATUS_FAILED;
	}

	/* A resize between getch() and the sleep must still end that sleep. */
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, &while_asleep);
	do {
		err = resample(&top, weir);
	} while (!err && interact(&top, &while_asleep));

	leave_screen();
	free(top.rows);
	free(top.sorted);
	return err ? report_weir_error() : STATUS_OK;
}

const struct command top_command = {
	.name = "top",
	.operands = "",
	.summary = "Watch how full and how busy the objects are",
	.details = "COLUMN is " COLUMN_NAMES ".\n",
	.options = options,
	.run = run_top,
};
