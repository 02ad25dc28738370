// SPDX-License-Identifier: MIT
/* weir schedule run */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cron.h"

enum {
	OPT_ZONE = FIRST_LONG_KEY,
	OPT_COUNT
};

static const struct option_spec options[] = {
	{ OPT_ZONE, "zone", "ZONE", ZONE_HELP },
	{ OPT_COUNT, "count", "N", "exit after this many times (never)" },
	{},
};

struct ticker {
	struct weir_queue *queue;
	const char *name;
	const char *message;
	uint64_t count;
	enum status status;
};

static int send_message(const struct ticker *ticker, int64_t timeout_ns)
{
	return weir_queue_send(ticker->queue, ticker->message,
			       strlen(ticker->message), timeout_ns);
}

static int64_t tick(void *arg)
{
	struct weir_schedule *job;
	struct ticker *ticker = arg;
	struct weir_run run;
	int ret;

	job = weir_schedule_self(&run);
	if (run.missed)
		report("missed %" PRIu64 " of the scheduled times", run.missed);
	ret = send_message(ticker, 0);
	if (ret == -EAGAIN)
		report("'%s' is full; waiting", ticker->name);
	while (ret == -EAGAIN || ret == -EINTR)
		ret = send_message(ticker, WEIR_FOREVER);

	if (ret == WEIR_DROPPED)
		report("dropped, since '%s' is full", ticker->name);
	else if (ret)
		ticker->status = report_weir_error();
	/* A queue that rejects may have room the next time. */
	if (run.number == ticker->count || (ret < 0 && ret != -ENOBUFS))
		weir_schedule_cancel(job);
	return 0;
}

/* The first send may be months away, so whatever can fail should do it now. */
static bool can_send(const struct ticker *ticker)
{
	struct weir_queue_stat stat;

	if (!ticker->queue) {
		report("'%s' is not a queue or a topic", ticker->name);
		return false;
	}
	stat = must_stat_queue(ticker->queue);
	if (stat.flags & WEIR_BOUND)
		report("'%s' carries a pool's buffers, not messages",
		       ticker->name);
	else if (stat.flags & WEIR_TERMINATED)
		report("'%s' was terminated", ticker->name);
	else if (strlen(ticker->message) > stat.msg_size)
		report("the message is longer than the %u bytes that '%s' takes",
		       stat.msg_size, ticker->name);
	else
		return true;
	return false;
}

static enum status keep_sending(struct ticker *ticker,
				const struct weir_trigger *trigger)
{
	struct weir_task task = { .fn = tick, .arg = ticker };
	struct weir_scheduler *scheduler = NULL;
	struct weir_schedule *job;

	if (weir_scheduler_create(NULL, &scheduler) ||
	    weir_schedule_add(scheduler, &task, trigger, 0, &job) ||
	    weir_schedule_wait(job, WEIR_FOREVER))
		exit(report_weir_error());
	weir_schedule_put(job);
	weir_scheduler_close(scheduler);
	return ticker->status;
}

static enum status run_schedule(struct args *args)
{
	struct weir_trigger trigger = { WEIR_CRON(NULL) };
	struct ticker ticker = {};
	char **operand;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_ZONE)
			trigger.zone = option_text(args);
		else
			ticker.count = option_number(args, 1, UINT32_MAX);
	}
	operand = operands(args, 3, 3);
	ticker.name = operand[0];
	trigger.cron = operand[1];
	ticker.message = operand[2];
	weir_cron_free(must_parse_cron(args, trigger.cron, trigger.zone));

	ticker.queue = must_open_object(ticker.name, WEIR_SEND).queue;
	return can_send(&ticker) ? keep_sending(&ticker, &trigger) :
				   STATUS_FAILED;
}

const struct command schedule_run_command = {
	.name = "schedule run",
	.operands = "NAME EXPR MESSAGE",
	.summary = "Stay, and send MESSAGE whenever a cron expression fires",
	.details = CRON_HELP,
	.options = options,
	.run = run_schedule,
};
