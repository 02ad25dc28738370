// SPDX-License-Identifier: MIT
/* weir drain */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "describe.h"
#include "drain.h"
#include "fields.h"
#include "values.h"

enum {
	OPT_RAW = FIRST_LONG_KEY,
	OPT_SYNC,
	OPT_FLUSH,
	OPT_STOP,
	OPT_TIMEOUT,
	OPT_STATUS,
	OPT_JSON,
};

static const struct option_spec options[] = {
	{ OPT_RAW, "raw", NULL, "add no newline to each message" },
	{ OPT_SYNC, "sync", "WHEN",
	  "never (default), always, or a time after a write, like 1s" },
	{ OPT_FLUSH, "flush", NULL,
	  "wait until what has been sent is in the file" },
	{ OPT_STOP, "stop", NULL, "stop; what is not written stays queued" },
	{ OPT_TIMEOUT, "timeout", "TIME", "give up a flush after this long" },
	{ OPT_STATUS, "status", NULL, "show the file, counters and any error" },
	{ OPT_JSON, "json", NULL, "the status, as a JSON object" },
	{},
};

struct order {
	struct weir_drain_opts opts;
	int64_t timeout_ns;
	bool configures;
	bool flush;
	bool stop;
	bool status;
	bool json;
};

static const char *sync_name(const struct weir_drain_stat *stat)
{
	if (stat->flags & WEIR_DRAIN_SYNC)
		return "always";
	return stat->sync_ns ? "timed" : "never";
}

struct json_object *describe_drain(const struct weir_drain_stat *stat)
{
	static const char *const states[] = {
		[WEIR_DRAIN_RUNNING] = "running",
		[WEIR_DRAIN_STALLED] = "stalled",
		[WEIR_DRAIN_ENDED] = "ended",
	};
	struct json_object *object = new_fields();

	field_text(object, "file", stat->path);
	field_text(object, "state", states[stat->state]);
	field_error(object, "error", stat->error);
	field_text(object, "framing",
		   stat->flags & WEIR_DRAIN_RAW ? "raw" : "lines");
	field_text(object, "sync", sync_name(stat));
	field_number(object, "sync_ns", stat->sync_ns);
	field_number(object, "uid", stat->uid);
	field_number(object, "messages", stat->messages);
	field_number(object, "bytes", stat->bytes);
	field_number(object, "syncs", stat->syncs);
	field_number(object, "errors", stat->errors);
	field_error(object, "last_error", stat->last_error);
	return object;
}

static void print_status(struct json_object *fields)
{
	json_object_object_foreach(fields, key, value) {
		printf("%-12s", key);
		print_field(value);
		putchar('\n');
	}
}

static enum status show_status(struct weir_queue *queue, bool json)
{
	struct weir_drain_stat stat = { .size = sizeof(stat) };
	struct json_object *fields;

	if (weir_drain_stat(queue, &stat))
		return report_weir_error();
	fields = describe_drain(&stat);
	if (json)
		print_json(fields);
	else
		print_status(fields);
	json_object_put(fields);
	return STATUS_OK;
}

static enum status start(struct weir_queue *queue, const char *path,
			 const struct weir_drain_opts *opts)
{
	/* A FIFO is to be refused, not waited for. */
	int fd = open(path,
		      O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY |
			      O_CLOEXEC,
		      0666);

	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND)) {
		report("cannot open %s: %s", path, strerror(errno));
		return STATUS_FAILED;
	}
	return weir_drain_start(queue, fd, opts) ? report_weir_error() :
						   STATUS_OK;
}

static void parse_sync(const struct args *args, struct weir_drain_opts *opts)
{
	const char *text = option_text(args);

	opts->flags &= ~WEIR_DRAIN_SYNC;
	opts->sync_ns = 0;
	if (!strcmp(text, "never"))
		return;
	if (isdigit((unsigned char)*text))
		opts->sync_ns = option_duration(args);
	else if (strcmp(text, "always") != 0)
		bad_value(args, "never, always or a time");
	if (!opts->sync_ns)
		opts->flags |= WEIR_DRAIN_SYNC;
}

static void parse_options(struct args *args, struct order *order)
{
	int key;

	while ((key = next_option(args))) {
		order->configures |= key == OPT_RAW || key == OPT_SYNC;
		order->flush |= key == OPT_FLUSH;
		order->stop |= key == OPT_STOP;
		order->status |= key == OPT_STATUS || key == OPT_JSON;
		order->json |= key == OPT_JSON;
		if (key == OPT_RAW)
			order->opts.flags |= WEIR_DRAIN_RAW;
		else if (key == OPT_SYNC)
			parse_sync(args, &order->opts);
		else if (key == OPT_TIMEOUT)
			order->timeout_ns = option_duration(args);
	}
}

static enum status run_drain(struct args *args)
{
	struct order order = {
		.opts.size = sizeof(order.opts),
		.timeout_ns = WEIR_FOREVER,
	};
	enum status status = STATUS_OK;
	struct weir_queue *queue;
	char **words;
	int err;

	parse_options(args, &order);
	words = operands(args, 1, 2);
	if (!words[1] && order.configures)
		usage_error(args, "--raw and --sync need a FILE");
	if (!words[1] && !order.flush && !order.stop && !order.status)
		usage_error(args, "give a FILE, --flush, --status or --stop");
	if (!order.flush && order.timeout_ns != WEIR_FOREVER)
		usage_error(args, "--timeout is for --flush");

	queue = must_open_queue(words[0],
				WEIR_NO_MAP | (words[1] ? WEIR_RECV : 0));
	if (words[1])
		status = start(queue, words[1], &order.opts);
	if (!status && order.flush) {
		err = weir_drain_flush(queue, order.timeout_ns);
		if (err)
			status = report_weir_error();
		if (err == -ETIMEDOUT || err == -EAGAIN)
			status = STATUS_TIMED_OUT;
	}
	if (!status && order.status)
		status = show_status(queue, order.json);
	if (!status && order.stop && weir_drain_stop(queue))
		status = report_weir_error();
	return status;
}

const struct command drain_command = {
	.name = "drain",
	.operands = "NAME [FILE]",
	.summary = "Have the kernel append a queue's messages to a file",
	.details =
		"It returns at once, and the kernel goes on with no process alive. Run it again\n"
		"with another FILE to rotate. Several actions happen in the order FILE, --flush,\n"
		"--status, --stop.\n",
	.options = options,
	.run = run_drain,
};
