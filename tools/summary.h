/* SPDX-License-Identifier: MIT */
/* A description boiled down to one row, with the same columns for every type. */
#ifndef WEIR_TOOLS_SUMMARY_H
#define WEIR_TOOLS_SUMMARY_H

#include <json-c/json.h>
#include <weir.h>

enum figure {
	FIGURE_CAPACITY,
	FIGURE_ROOM, /* the most that the depth can be */
	FIGURE_DEPTH,
	FIGURE_PEAK,
	FIGURE_QUEUED,
	FIGURE_HELD,
	FIGURE_DELAYED,
	FIGURE_SET_ASIDE,
	FIGURE_FREE,
	FIGURE_OLDEST,
	FIGURE_WAITING,
	FIGURE_SENDERS,
	FIGURE_RECEIVERS,
	FIGURE_SENT,
	FIGURE_RECEIVED,
	FIGURE_DONE,
	FIGURE_REJECTED,
	FIGURE_DROPPED,
	FIGURE_REDELIVERED,
	FIGURE_RECLAIMED,
	FIGURE_WAIT_P50, /* for room */
	FIGURE_WAIT_P99,
	FIGURE_LONGEST_HELD,
	FIGURE_LONGEST_HOLDER, /* a PID */
	FIGURES
};

/* The object's type has no such figure. */
#define NO_FIGURE UINT64_MAX

struct summary {
	char name[WEIR_NAME_MAX + 1];
	char type[sizeof("executor")];
	char mode[sizeof("0600")];
	const char *state; /* what most needs attention, or "-" */
	uint64_t figures[FIGURES];
};

struct summary summarize(struct json_object *description);
bool is_terminated(struct json_object *description);
/* In nanoseconds. */
bool is_time(enum figure figure);

/* Returns "-" for NO_FIGURE, and a time with its unit. */
#define FIGURE_SIZE 24
const char *format_figure(char text[FIGURE_SIZE], const struct summary *summary,
			  enum figure figure);

#endif /* WEIR_TOOLS_SUMMARY_H */
