// SPDX-License-Identifier: MIT
/*
 * weir metrics. The format wants each family's samples together, so one pass
 * over the objects fills a buffer for each family.
 *
 * Every label's value is a name or a fixed word, and so needs no escaping. Paths
 * and payloads stay out, as they would also make a new series at each change.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allowances.h"
#include "args.h"
#include "describe.h"
#include "fields.h"
#include "summary.h"

#define LABELS_SIZE 256

/* The part of a description in which a family's keys are. */
enum scope {
	FIGURE,
	OBJECT,
	DRAIN,
	TIMER,
	WAITS,
	DERIVED, /* by add_derived() */
};

struct family {
	/* Its end gives the type and the unit: _total, _seconds. */
	const char *name;
	const char *help;
	enum scope scope;
	enum figure figure;
	const char *const *keys;
};

enum {
	READABLE,
	TERMINATED,
	DRAIN_STALLED
};

/* clang-format off */
static const struct family families[] = {
	[READABLE] = { "readable", "1 if the object could be read, 0 if it is corrupt",
	  DERIVED, 0, NULL },
	[TERMINATED] = { "terminated", "1 once the object takes nothing more",
	  DERIVED, 0, NULL },
	[DRAIN_STALLED] = { "drain_stalled", "1 while an error keeps the drain from writing",
	  DERIVED, 0, NULL },
	{ "capacity", "Messages, buffers or queued tasks that there is room for",
	  FIGURE, FIGURE_CAPACITY, NULL },
	{ "depth", "Messages, buffers or tasks that take up room",
	  FIGURE, FIGURE_DEPTH, NULL },
	{ "peak", "The most messages or tasks queued, or buffers out, at once",
	  FIGURE, FIGURE_PEAK, NULL },
	{ "queued", "Messages or tasks that wait their turn, or buffers in queues",
	  FIGURE, FIGURE_QUEUED, NULL },
	{ "held", "Messages or buffers that processes hold, or running tasks",
	  FIGURE, FIGURE_HELD, NULL },
	{ "delayed", "Messages that wait for a retry",
	  FIGURE, FIGURE_DELAYED, NULL },
	{ "set_aside", "Messages that were set aside after their last delivery",
	  FIGURE, FIGURE_SET_ASIDE, NULL },
	{ "free", "Buffers that can be acquired",
	  FIGURE, FIGURE_FREE, NULL },
	{ "oldest_age_seconds", "How long the oldest queued message or task has waited",
	  FIGURE, FIGURE_OLDEST, NULL },
	{ "longest_held_seconds", "How long the longest holder has held, while there is one",
	  FIGURE, FIGURE_LONGEST_HELD, NULL },
	{ "waiting_senders", "Calls that wait to send, acquire or submit",
	  OBJECT, 0, KEYS("waiting_senders", "waiting") },
	{ "waiting_receivers", "Calls that wait to receive",
	  OBJECT, 0, KEYS("waiting_receivers") },
	{ "senders", "Processes that send",
	  FIGURE, FIGURE_SENDERS, NULL },
	{ "receivers", "Processes that receive, subscriptions or workers",
	  FIGURE, FIGURE_RECEIVERS, NULL },
	{ "memory_bytes", "Memory that the object is charged for",
	  OBJECT, 0, KEYS("memory") },
	{ "sent_total", "Messages or tasks accepted, or buffers acquired",
	  FIGURE, FIGURE_SENT, NULL },
	{ "received_total", "Deliveries, with the repeated ones",
	  FIGURE, FIGURE_RECEIVED, NULL },
	{ "completed_total", "Messages acknowledged, or tasks run to their end",
	  FIGURE, FIGURE_DONE, NULL },
	{ "failed_total", "Tasks that completed with an error",
	  OBJECT, 0, KEYS("failed") },
	{ "cancelled_total", "Tasks cancelled before they started",
	  OBJECT, 0, KEYS("cancelled") },
	{ "rejected_total", "Messages or tasks refused by the policy",
	  FIGURE, FIGURE_REJECTED, NULL },
	{ "dropped_total", "Messages or tasks discarded by the policy",
	  FIGURE, FIGURE_DROPPED, NULL },
	{ "redelivered_total", "Deliveries after the first",
	  FIGURE, FIGURE_REDELIVERED, NULL },
	{ "reclaimed_total", "Messages or buffers taken back from a dead or closed holder",
	  FIGURE, FIGURE_RECLAIMED, NULL },
	{ "expired_total", "Leases that ran out",
	  OBJECT, 0, KEYS("expired") },
	{ "dead_lettered_total", "Messages moved to the dead-letter queue",
	  OBJECT, 0, KEYS("dead_lettered") },
	{ "wait_seconds", "How long calls stood in line, since the object was made",
	  WAITS, 0, NULL },
	{ "drain_messages_total", "Messages that the drain has written",
	  DRAIN, 0, KEYS("messages") },
	{ "drain_bytes_total", "Bytes that the drain has written",
	  DRAIN, 0, KEYS("bytes") },
	{ "drain_syncs_total", "Times that the drain has synced its file",
	  DRAIN, 0, KEYS("syncs") },
	{ "drain_errors_total", "Writes and syncs of the drain that failed",
	  DRAIN, 0, KEYS("errors") },
	{ "timer_runs_total", "Ticks that sent their message or task",
	  TIMER, 0, KEYS("runs") },
	{ "timer_missed_total", "Ticks that failed or were passed over",
	  TIMER, 0, KEYS("missed") },
};

/* clang-format on */

struct samples {
	FILE *out;
	char *text;
	size_t len;
};

static bool ends_with(const char *text, const char *end)
{
	size_t len = strlen(text), end_len = strlen(end);

	return len >= end_len && !strcmp(text + len - end_len, end);
}

static void put_sample(FILE *out, const char *name, const char *labels,
		       uint64_t value)
{
	if (strstr(name, "_seconds") && !ends_with(name, "_count"))
		fprintf(out, "weir_%s{%s} %" PRIu64 ".%09" PRIu64 "\n", name,
			labels, value / NSEC_PER_SEC, value % NSEC_PER_SEC);
	else
		fprintf(out, "weir_%s{%s} %" PRIu64 "\n", name, labels, value);
}

static void put_sum(FILE *out, const struct family *family, const char *labels,
		    struct json_object *fields)
{
	uint64_t sum;

	if (sum_at(fields, family->keys, &sum))
		put_sample(out, family->name, labels, sum);
}

static const char *with_label(char all[LABELS_SIZE], const char *labels,
			      const char *key, const char *value)
{
	/* There is room for two names and every fixed word. */
	if (snprintf(all, LABELS_SIZE, "%s,%s=\"%s\"", labels, key, value) >=
	    LABELS_SIZE)
		abort();
	return all;
}

static void put_line(FILE *out, const char *labels, struct json_object *waits)
{
	static const char *const quantiles[][2] = {
		{ "0.5", "p50_ns" },
		{ "0.9", "p90_ns" },
		{ "0.99", "p99_ns" },
		{ "1", "max_ns" },
	};
	uint64_t count = number_at(waits, "count");
	char all[LABELS_SIZE];

	for (size_t i = 0; count && i < ARRAY_SIZE(quantiles); i++)
		put_sample(out, "wait_seconds",
			   with_label(all, labels, "quantile", quantiles[i][0]),
			   number_at(waits, quantiles[i][1]));
	put_sample(out, "wait_seconds_sum", labels,
		   number_at(waits, "total_ns"));
	put_sample(out, "wait_seconds_count", labels, count);
}

static void put_waits(FILE *out, const char *labels, struct json_object *lines)
{
	char all[LABELS_SIZE];

	json_object_object_foreach(lines, line, waits)
		put_line(out, with_label(all, labels, "line", line), waits);
}

static void put_timers(FILE *out, const struct family *family,
		       const char *labels, struct json_object *description)
{
	struct json_object *timers =
		json_object_object_get(description, "timers");
	char all[LABELS_SIZE];

	for (size_t i = 0; i < length_at(description, "timers"); i++) {
		struct json_object *one = json_object_array_get_idx(timers, i);

		put_sum(out, family,
			with_label(all, labels, "timer", text_at(one, "timer")),
			one);
	}
}

static void add_derived(struct samples *all, const char *labels,
			struct json_object *description)
{
	struct json_object *drain =
		json_object_object_get(description, "drain");

	put_sample(all[TERMINATED].out, families[TERMINATED].name, labels,
		   is_terminated(description));
	if (drain)
		put_sample(all[DRAIN_STALLED].out, families[DRAIN_STALLED].name,
			   labels, !!text_at(drain, "error"));
}

static void add_object(struct json_object *description, void *arg)
{
	const struct summary summary = summarize(description);
	bool readable = !text_at(description, "error");
	struct samples *all = arg;
	char labels[LABELS_SIZE];

	/* Without its type, which is not known of one that cannot be read. */
	snprintf(labels, sizeof(labels), "name=\"%s\"", summary.name);
	put_sample(all[READABLE].out, families[READABLE].name, labels,
		   readable);
	if (!readable)
		return;

	snprintf(labels, sizeof(labels), "name=\"%s\",type=\"%s\"",
		 summary.name, summary.type);
	add_derived(all, labels, description);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		const struct family *family = &families[i];
		uint64_t figure = summary.figures[family->figure];
		FILE *out = all[i].out;

		if (family->scope == FIGURE && figure != NO_FIGURE)
			put_sample(out, family->name, labels, figure);
		else if (family->scope == OBJECT)
			put_sum(out, family, labels, description);
		else if (family->scope == DRAIN)
			put_sum(out, family, labels,
				json_object_object_get(description, "drain"));
		else if (family->scope == TIMER)
			put_timers(out, family, labels, description);
		else if (family->scope == WAITS)
			put_waits(out, labels,
				  json_object_object_get(description, "waits"));
	}
}

static void print_heading(const char *name, const char *help, const char *type)
{
	printf("# HELP weir_%s %s.\n# TYPE weir_%s %s\n", name, help, name,
	       type);
}

static const char *type_of(const struct family *family)
{
	if (family->scope == WAITS)
		return "summary";
	return ends_with(family->name, "_total") ? "counter" : "gauge";
}

static void print_allowances(const struct allowance *allowances)
{
	print_heading("user_limit_ratio",
		      "How much of a limit this user has used, from 0 to 1",
		      "gauge");
	for (int i = 0; i < ALLOWANCES; i++)
		printf("weir_user_limit_ratio{parameter=\"%s\"} %g\n",
		       allowances[i].parameter, share_used(&allowances[i]));
}

static enum status run_metrics(struct args *args)
{
	struct samples all[ARRAY_SIZE(families)] = {};
	struct allowance allowances[ALLOWANCES];
	struct weir *weir;
	int err;

	next_option(args);
	operands(args, 0, 0);
	weir = must_open_device();

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		all[i].out = must_have_memory(
			open_memstream(&all[i].text, &all[i].len));
	err = read_allowances(weir, allowances) ?:
		      describe_each(weir, add_object, all);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		bool lost = ferror(all[i].out);

		if (fclose(all[i].out) || lost)
			must_have_memory(NULL);
		if (!err && all[i].len) {
			print_heading(families[i].name, families[i].help,
				      type_of(&families[i]));
			fwrite(all[i].text, 1, all[i].len, stdout);
		}
		free(all[i].text);
	}
	if (err)
		return report_weir_error();
	print_allowances(allowances);
	return STATUS_OK;
}

const struct command metrics_command = {
	.name = "metrics",
	.operands = "",
	.summary = "Print every object's figures in Prometheus text format",
	.run = run_metrics,
};
