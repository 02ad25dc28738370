// SPDX-License-Identifier: MIT
/* weir schedule add, list and rm: the kernel's timers. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir_timer.h>

#include "describe.h"
#include "fields.h"
#include "schedule.h"
#include "values.h"

enum {
	OPT_EVERY = FIRST_LONG_KEY,
	OPT_AFTER,
	OPT_TASK,
	OPT_PRIORITY,
	OPT_REPLACE,
};

static const struct option_spec add_options[] = {
	{ OPT_EVERY, "every", "TIME", "the period; without it, once" },
	{ OPT_AFTER, "after", "TIME", "until the first tick; one period" },
	{ OPT_TASK, "task", "HANDLER", "on an executor: what to run" },
	{ OPT_PRIORITY, "priority", "N", "of the message; higher goes first" },
	{ OPT_REPLACE, "replace", NULL, "even if the timer exists" },
	{},
};

static const struct option_spec list_options[] = {
	{ FIRST_LONG_KEY, "json", NULL, "as a JSON array" },
	{},
};

static int must_open_target(const char *name)
{
	struct object object = must_open_object(name, WEIR_NO_MAP);

	return object_fd(&object);
}

static enum status run_add(struct args *args)
{
	struct weir_timer_opts opts = { .size = sizeof(opts), .delay_ns = -1 };
	char **words;
	int key;

	while ((key = next_option(args))) {
		switch (key) {
		case OPT_EVERY:
			opts.period_ns = option_duration(args);
			if (!opts.period_ns)
				bad_value(args, "a time that is more than 0");
			break;
		case OPT_AFTER:
			opts.delay_ns = option_duration(args);
			break;
		case OPT_TASK:
			opts.task = option_text(args);
			break;
		case OPT_PRIORITY:
			opts.priority = option_number(args, 0, UINT32_MAX);
			break;
		case OPT_REPLACE:
			opts.flags |= WEIR_TIMER_REPLACE;
			break;
		}
	}
	words = operands(args, 2, 3);
	if (opts.delay_ns < 0 && !opts.period_ns)
		usage_error(args, "say when, with --every or --after");
	if (opts.delay_ns < 0)
		opts.delay_ns = opts.period_ns;
	opts.data = words[2];
	opts.len = words[2] ? strlen(words[2]) : 0;

	if (weir_timer_add(must_open_target(words[0]), words[1], &opts))
		return report_weir_error();
	return STATUS_OK;
}

static enum status run_remove(struct args *args)
{
	enum status status = STATUS_OK;
	char **words;
	int fd;

	while (next_option(args))
		;
	words = operands(args, 2, INT_MAX);
	fd = must_open_target(words[0]);
	while (*++words) {
		if (weir_timer_remove(fd, *words))
			status = report_weir_error();
	}
	return status;
}

static int64_t time_until(int64_t time)
{
	time -= now_ns();
	return time > 0 ? time : 0;
}

static struct json_object *describe_timer(const char *name,
					  const struct weir_timer_stat *stat,
					  const char *payload)
{
	struct json_object *timer = new_fields();

	field_text(timer, "object", name);
	field_text(timer, "timer", stat->name);
	field_number(timer, "uid", stat->uid);
	field_number(timer, "period_ns", stat->period_ns);
	if (stat->next_ns)
		field_number(timer, "due_in_ns", time_until(stat->next_ns));
	else
		field_text(timer, "due_in_ns", "");
	field_number(timer, "runs", stat->runs);
	field_number(timer, "missed", stat->missed);
	if (stat->last_error == -EAGAIN)
		field_text(timer, "last_error", "full");
	else if (stat->last_error == -EPIPE)
		field_text(timer, "last_error", "terminated");
	else
		field_error(timer, "last_error", stat->last_error);
	field_text(timer, "task", stat->task);
	field_number(timer, "priority", stat->priority);
	field_bytes(timer, "message", payload, stat->len);
	return timer;
}

int describe_timers(struct json_object *timers, const char *name, int fd)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) }, before;
	char *payload = must_calloc(1, 1);
	size_t room = 0;
	int ret;

	for (;;) {
		before = stat;
		ret = weir_timer_next(fd, &stat, payload, room);
		if (ret <= 0)
			break;
		if (stat.len <= room) {
			json_object_array_add(timers,
					      describe_timer(name, &stat,
							     payload));
			continue;
		}
		room = stat.len;
		free(payload);
		payload = must_calloc(room, 1);
		stat = before;
	}
	free(payload);
	return ret;
}

static int add_timers(struct json_object *timers, struct weir *weir,
		      const char *name)
{
	struct object object;
	int err = open_object(weir, name, WEIR_NO_MAP, &object);

	if (err)
		return err;
	err = describe_timers(timers, name, object_fd(&object));
	close_object(&object);
	return err;
}

static int add_every_timer(struct json_object *timers, struct weir *weir)
{
	char name[WEIR_NAME_MAX + 1] = "";
	int ret;

	while ((ret = weir_next_name(weir, name)) > 0) {
		ret = add_timers(timers, weir, name);
		if (ret && !has_gone(ret))
			break;
	}
	return ret;
}

static const char *text_in(struct json_object *timer, const char *key)
{
	return text_at(timer, key) ?: "-";
}

static void print_time(struct json_object *timer, const char *key, bool shown)
{
	double ns = json_object_get_double(json_object_object_get(timer, key));

	if (shown)
		printf(" %11.3fs", ns / NSEC_PER_SEC);
	else
		printf(" %12s", "-");
}

static void print_table(struct json_object *timers)
{
	printf("%-16s %-16s %12s %12s %8s %8s  %-10s  %-10s  %s\n", "NAME",
	       "TIMER", "EVERY", "DUE-IN", "RUNS", "MISSED", "LAST-ERROR",
	       "TASK", "MESSAGE");
	for (size_t i = 0; i < json_object_array_length(timers); i++) {
		struct json_object *one = json_object_array_get_idx(timers, i);
		struct json_object *task = json_object_object_get(one, "task");
		int task_len = task ? json_object_get_string_len(task) : 1;

		printf("%-16s %-16s", text_in(one, "object"),
		       text_in(one, "timer"));
		print_time(one, "period_ns", *text_in(one, "period_ns") != '0');
		print_time(one, "due_in_ns", *text_in(one, "due_in_ns") != '-');
		printf(" %8s %8s  %-10s  ", text_in(one, "runs"),
		       text_in(one, "missed"), text_in(one, "last_error"));
		print_field(task);
		printf("%*s  ", task_len < 10 ? 10 - task_len : 0, "");
		print_field(json_object_object_get(one, "message"));
		putchar('\n');
	}
}

static enum status run_list(struct args *args)
{
	struct json_object *timers = must_have_memory(json_object_new_array());
	bool json = false;
	struct weir *weir;
	const char *name;
	int err;

	while (next_option(args))
		json = true;
	name = operands(args, 0, 1)[0];

	weir = must_open_device();
	err = name ? add_timers(timers, weir, name) :
		     add_every_timer(timers, weir);
	if (!err && json)
		print_json(timers);
	else if (!err)
		print_table(timers);
	json_object_put(timers);
	return err ? report_weir_error() : STATUS_OK;
}

const struct command schedule_add_command = {
	.name = "schedule add",
	.operands = "NAME TIMER [MESSAGE]",
	.summary = "Have the kernel send a message later, or periodically",
	.details =
		"NAME is a queue, a topic or an executor, and TIMER a name within it. The timer\n"
		"goes on with no process alive. A tick that finds no room is counted as missed.\n",
	.options = add_options,
	.run = run_add,
};

const struct command schedule_list_command = {
	.name = "schedule list",
	.operands = "[NAME]",
	.summary = "List the kernel's timers, on one object or on all",
	.options = list_options,
	.run = run_list,
};

const struct command schedule_rm_command = {
	.name = "schedule rm",
	.operands = "NAME TIMER...",
	.summary = "Remove timers",
	.run = run_remove,
};
