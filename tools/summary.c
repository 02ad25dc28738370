// SPDX-License-Identifier: MIT
/* Which keys of a description make up each figure. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fields.h"
#include "summary.h"

static const char *const *const sources[FIGURES] = {
	[FIGURE_CAPACITY] = KEYS("capacity"),
	[FIGURE_ROOM] = KEYS("capacity", "max_workers"),
	[FIGURE_DEPTH] = KEYS("queued", "delayed", "held", "reserved",
			      "set_aside", "carried", "running"),
	[FIGURE_PEAK] = KEYS("peak"),
	[FIGURE_QUEUED] = KEYS("queued", "carried"),
	[FIGURE_HELD] = KEYS("held", "running"),
	[FIGURE_DELAYED] = KEYS("delayed"),
	[FIGURE_SET_ASIDE] = KEYS("set_aside"),
	[FIGURE_FREE] = KEYS("free"),
	[FIGURE_OLDEST] = KEYS("oldest_ns"),
	[FIGURE_WAITING] =
		KEYS("waiting_senders", "waiting_receivers", "waiting"),
	[FIGURE_SENDERS] = KEYS("senders"),
	[FIGURE_RECEIVERS] = KEYS("receivers", "subscribers", "workers"),
	[FIGURE_SENT] = KEYS("sent", "accepted", "acquired"),
	[FIGURE_RECEIVED] = KEYS("received"),
	[FIGURE_DONE] = KEYS("acked", "completed"),
	[FIGURE_REJECTED] = KEYS("rejected"),
	[FIGURE_DROPPED] = KEYS("dropped", "evicted", "discarded"),
	[FIGURE_REDELIVERED] = KEYS("redelivered"),
	[FIGURE_RECLAIMED] = KEYS("reclaimed"),
};

/* The line in which callers wait for room is the first. */
static void add_waits(struct summary *summary, struct json_object *waits)
{
	json_object_object_foreach(waits, line, times) {
		(void)line;
		if (number_at(times, "count")) {
			summary->figures[FIGURE_WAIT_P50] =
				number_at(times, "p50_ns");
			summary->figures[FIGURE_WAIT_P99] =
				number_at(times, "p99_ns");
		}
		break;
	}
}

static void add_longest_holder(struct summary *summary,
			       struct json_object *holders)
{
	uint64_t *figures = summary->figures;

	for (size_t i = 0; i < json_object_array_length(holders); i++) {
		struct json_object *one = json_object_array_get_idx(holders, i);
		uint64_t ns = number_at(one, "held_ns");

		if (!i || ns > figures[FIGURE_LONGEST_HELD]) {
			figures[FIGURE_LONGEST_HELD] = ns;
			figures[FIGURE_LONGEST_HOLDER] = number_at(one, "pid");
		}
	}
}

bool is_terminated(struct json_object *description)
{
	struct json_object *flags =
		json_object_object_get(description, "flags");

	for (size_t i = 0; i < json_object_array_length(flags); i++)
		if (!strcmp(json_object_get_string(
				    json_object_array_get_idx(flags, i)),
			    "terminated"))
			return true;
	return false;
}

static const char *state_of(struct json_object *description,
			    const uint64_t *figures)
{
	struct json_object *drain =
		json_object_object_get(description, "drain");

	if (text_at(drain, "error"))
		return "stalled";
	if (is_terminated(description))
		return "terminated";
	if (figures[FIGURE_DEPTH] >= figures[FIGURE_ROOM])
		return "full";
	if (number_at(description, "set_aside"))
		return "set-aside";
	return drain ? "draining" : "-";
}

struct summary summarize(struct json_object *description)
{
	struct summary summary = { .state = "unreadable" };

	snprintf(summary.name, sizeof(summary.name), "%s",
		 text_at(description, "name"));
	snprintf(summary.type, sizeof(summary.type), "%s",
		 text_at(description, "type") ?: "-");
	snprintf(summary.mode, sizeof(summary.mode), "%s",
		 text_at(description, "mode") ?: "-");
	for (int i = 0; i < FIGURES; i++)
		if (!sources[i] ||
		    !sum_at(description, sources[i], &summary.figures[i]))
			summary.figures[i] = NO_FIGURE;
	if (text_at(description, "error"))
		return summary;

	add_waits(&summary, json_object_object_get(description, "waits"));
	add_longest_holder(&summary,
			   json_object_object_get(description, "holders"));
	summary.state = state_of(description, summary.figures);
	return summary;
}

bool is_time(enum figure figure)
{
	return figure == FIGURE_OLDEST || figure == FIGURE_WAIT_P50 ||
	       figure == FIGURE_WAIT_P99 || figure == FIGURE_LONGEST_HELD;
}

const char *format_figure(char text[FIGURE_SIZE], const struct summary *summary,
			  enum figure figure)
{
	uint64_t value = summary->figures[figure];

	if (value == NO_FIGURE)
		return "-";
	if (is_time(figure))
		return format_duration(text, value);
	snprintf(text, FIGURE_SIZE, "%" PRIu64, value);
	return text;
}
