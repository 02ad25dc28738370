// SPDX-License-Identifier: MIT
/* weir send and weir publish */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "values.h"

#define BATCH_SIZE 256
#define READ_SIZE (64 << 10)
/* Long enough for a receiver that was started along with us to show up. */
#define RECEIVER_GRACE_NS (250 * NSEC_PER_MSEC)

enum {
	OPT_TIMEOUT = FIRST_LONG_KEY,
	OPT_PRIORITY,
	OPT_RAW
};

static const struct option_spec options[] = {
	{ OPT_TIMEOUT, "timeout", "TIME",
	  "wait this long for room for each message (for ever)" },
	{ OPT_PRIORITY, "priority", "N", "higher goes first (0)" },
	{ '0', "null", NULL, "NUL ends a message, not a newline" },
	{ OPT_RAW, "raw", NULL, "all of standard input is one message" },
	{},
};

struct sender {
	struct weir_queue *queue;
	struct weir_pool *pool; /* if the queue is bound to one */
	bool to_topic;
	struct weir_queue_stat stat; /* from before the first send */
	int64_t timeout_ns;
	unsigned int priority;
	char delimiter;
	bool numbered; /* there may be many messages, so reports say which */
	bool watch_for_receiver;
	uint64_t sent;
	uint64_t dropped;
	uint64_t rejected;
	unsigned int pending;
	struct weir_msg batch[BATCH_SIZE];
};

static const char *noun(const struct sender *sender)
{
	return sender->to_topic ? "topic" : "queue";
}

/* Reports on the first message that has not been counted yet. */
static void report_message(const struct sender *sender, const char *problem)
{
	if (sender->numbered)
		report("line %" PRIu64 ": %s",
		       sender->sent + sender->dropped + sender->rejected + 1,
		       problem);
	else
		report("%s", problem);
}

/* The timeout covers both waits: for a buffer, and for room. */
static int send_in_buffer(struct sender *sender, struct weir_msg *msg,
			  int64_t timeout_ns)
{
	int64_t start = now_ns();
	struct weir_buf buf;
	int ret = weir_pool_acquire(sender->pool, &buf, timeout_ns);

	if (ret)
		return ret;
	memcpy(buf.data, msg->data, msg->len);
	buf.len = msg->len;
	buf.priority = msg->priority;
	/* With no time left, it must still end as a wait does. */
	if (timeout_ns && timeout_ns != WEIR_FOREVER)
		timeout_ns = MAX(timeout_ns - (now_ns() - start), 1);

	ret = weir_queue_send_buf(sender->queue, &buf, timeout_ns);
	if (ret < 0) {
		weir_pool_release(sender->pool, &buf);
		return ret;
	}
	msg->flags = ret;
	return 1;
}

/* Returns how many it dealt with, or the error of the first. */
static int send_batch(struct sender *sender, struct weir_msg *msgs,
		      unsigned int count, int64_t timeout_ns)
{
	if (sender->pool)
		return send_in_buffer(sender, msgs, timeout_ns);
	return weir_queue_send_batch(sender->queue, msgs, count, timeout_ns);
}

static bool has_receiver(struct weir_queue *queue)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	return weir_queue_stat(queue, &stat) || stat.receivers;
}

/*
 * Sends one message, as a batch. No event tells that the last receiver has
 * gone, so for a user at a terminal we look, at intervals that double.
 */
static int send_waiting(struct sender *sender, struct weir_msg *msg)
{
	int64_t left = sender->timeout_ns, interval = RECEIVER_GRACE_NS;

	for (; sender->watch_for_receiver && left > interval; interval *= 2) {
		int ret = send_batch(sender, msg, 1, interval);

		if (ret != -ETIMEDOUT)
			return ret;
		if (left != WEIR_FOREVER)
			left -= interval;
		if (!has_receiver(sender->queue)) {
			report("'%s' is full and has no receiver; waiting",
			       sender->stat.name);
			sender->watch_for_receiver = false;
		}
	}
	return send_batch(sender, msg, 1, left);
}

static int send_some(struct sender *sender, struct weir_msg *msgs,
		     unsigned int count)
{
	/* The timeout is for each message, so a batch does not wait. */
	int ret = send_batch(sender, msgs, count, 0);

	if (ret == -EAGAIN && sender->timeout_ns)
		return send_waiting(sender, msgs);
	return ret;
}

/* The first loss is told at once, since the input may never end. */
static void count_loss(struct sender *sender, uint64_t *counter,
		       const char *problem)
{
	if (!*counter)
		report_message(sender, problem);
	++*counter;
}

static enum status send_pending(struct sender *sender)
{
	struct weir_msg *msg = sender->batch, *end = msg + sender->pending;

	sender->pending = 0;
	while (msg < end) {
		int ret = send_some(sender, msg, end - msg);

		if (ret == -ENOBUFS) {
			count_loss(sender, &sender->rejected,
				   weir_last_error());
			msg++;
		} else if (ret == -EAGAIN || ret == -ETIMEDOUT) {
			report_message(sender, weir_last_error());
			return STATUS_TIMED_OUT;
		} else if (ret < 0 && ret != -EINTR) {
			report_message(sender, weir_last_error());
			return STATUS_FAILED;
		}
		for (; ret > 0; ret--, msg++) {
			if (msg->flags & WEIR_DROPPED)
				count_loss(
					sender, &sender->dropped,
					sender->to_topic ?
						"dropped, since the topic is full" :
						"dropped, since the queue is full");
			else
				sender->sent++;
		}
	}
	return STATUS_OK;
}

/* @data must stay as it is until send_pending(). */
static enum status add_message(struct sender *sender, char *data, size_t len)
{
	struct weir_msg *msg = &sender->batch[sender->pending];
	enum status status;
	char problem[80];

	if (len <= sender->stat.msg_size) {
		msg->data = data;
		msg->len = len;
		msg->priority = sender->priority;
		msg->flags = 0;
		return ++sender->pending < BATCH_SIZE ? STATUS_OK :
							send_pending(sender);
	}

	status = send_pending(sender);
	if (status)
		return status;
	snprintf(problem, sizeof(problem),
		 "the message is longer than the %s's limit of %u bytes",
		 noun(sender), sender->stat.msg_size);
	report_message(sender, problem);
	return STATUS_FAILED;
}

static enum status send_message(struct sender *sender, char *data, size_t len)
{
	return add_message(sender, data, len) ?: send_pending(sender);
}

/* Returns what there is, without waiting for more; -1 after a report. */
static ssize_t read_input(char *buffer, size_t size)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	ssize_t len;

	while ((len = read(STDIN_FILENO, buffer, size)) < 0) {
		if (errno != EAGAIN) {
			report("cannot read the input: %s", strerror(errno));
			break;
		}
		poll(&input, 1, -1);
	}
	return len;
}

/*
 * Sends the whole lines among the @len bytes that follow an unfinished one of
 * *@kept bytes, and leaves what remains at the start of @buffer.
 */
static enum status send_lines(struct sender *sender, char *buffer, size_t *kept,
			      size_t len)
{
	char *line = buffer, *at = buffer + *kept, *end = at + len;
	enum status status;

	while ((at = memchr(at, sender->delimiter, end - at))) {
		status = add_message(sender, line, at - line);
		if (status)
			return status;
		line = ++at;
	}
	status = send_pending(sender);
	*kept = end - line;
	if (line != buffer)
		memmove(buffer, line, *kept);
	return status;
}

static enum status send_input(struct sender *sender, bool raw)
{
	char *buffer = must_calloc(sender->stat.msg_size + READ_SIZE, 1);
	enum status status = STATUS_OK;
	size_t kept = 0;

	/* A message that is too long already is refused without its end. */
	while (!status && kept <= sender->stat.msg_size) {
		ssize_t len = read_input(buffer + kept, READ_SIZE);

		if (!len)
			break;
		if (len < 0)
			status = STATUS_FAILED;
		else if (raw)
			kept += len;
		else
			status = send_lines(sender, buffer, &kept, len);
	}
	if (!status && (kept || raw))
		status = send_message(sender, buffer, kept);
	free(buffer);
	return status;
}

static void report_totals(const struct sender *sender, enum status status)
{
	uint64_t known_drops = sender->stat.dropped + sender->dropped;

	if (sender->numbered && (sender->dropped || sender->rejected))
		report("%" PRIu64 " sent, %" PRIu64 " dropped, %" PRIu64
		       " rejected",
		       sender->sent, sender->dropped, sender->rejected);
	else if (sender->numbered && status)
		report("%" PRIu64 " sent", sender->sent);

	/* A send that pushes out an older message does not say so. */
	if (!status && sender->stat.overflow == WEIR_OVERFLOW_DISCARD_OLDEST) {
		uint64_t drops = must_stat_queue(sender->queue).dropped;

		if (drops > known_drops)
			report("%" PRIu64
			       " dropped from the %s meanwhile, to make room",
			       drops - known_drops, noun(sender));
	}
}

static enum status send_to(enum weir_type type, struct args *args)
{
	struct sender sender = {
		.timeout_ns = WEIR_FOREVER,
		.delimiter = '\n',
		.to_topic = type == WEIR_TOPIC,
		/* A topic never waits for want of a subscriber. */
		.watch_for_receiver = type == WEIR_QUEUE &&
				      isatty(STDERR_FILENO),
	};
	enum status status;
	bool raw = false;
	char **operand;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_TIMEOUT)
			sender.timeout_ns = option_duration(args);
		else if (key == OPT_PRIORITY)
			sender.priority = option_number(args, 0, UINT32_MAX);
		else if (key == OPT_RAW)
			raw = true;
		else
			sender.delimiter = '\0';
	}
	operand = operands(args, 1, 2);
	if (!!operand[1] + raw + !sender.delimiter > 1)
		usage_error(args, "choose one of MESSAGE, --raw and -0");

	sender.queue = must_open_as(type, operand[0], 0).queue;
	sender.stat = must_stat_queue(sender.queue);
	if (sender.stat.flags & WEIR_BOUND &&
	    weir_queue_pool(sender.queue, &sender.pool)) {
		report("'%s' carries the buffers of a pool that cannot be used: %s",
		       operand[0], weir_last_error());
		return STATUS_FAILED;
	}
	sender.numbered = !operand[1] && !raw;
	if (operand[1])
		status = send_message(&sender, operand[1], strlen(operand[1]));
	else
		status = send_input(&sender, raw);
	report_totals(&sender, status);
	return !status && sender.rejected ? STATUS_FAILED : status;
}

static enum status run_send(struct args *args)
{
	return send_to(WEIR_QUEUE, args);
}

static enum status run_publish(struct args *args)
{
	return send_to(WEIR_TOPIC, args);
}

const struct command send_command = {
	.name = "send",
	.operands = "NAME [MESSAGE]",
	.summary = "Send MESSAGE, or each line of standard input",
	.options = options,
	.run = run_send,
};

const struct command publish_command = {
	.name = "publish",
	.operands = "NAME [MESSAGE]",
	.summary = "Send MESSAGE, or each line, to a topic's subscribers",
	.options = options,
	.run = run_publish,
};
