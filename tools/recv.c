// SPDX-License-Identifier: MIT
/*
 * weir recv and weir subscribe
 *
 * It takes a batch, writes it in chunks of whole messages, acknowledges what
 * each write has completed, and gives back whatever it could not write.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "signals.h"
#include "values.h"

#define BATCH_SIZE 512
#define FILE_CHUNK_SIZE (64 << 10)
/* When the output stalls for longer, other receivers get our batch. */
#define STALL_MS 100

enum {
	OPT_TIMEOUT = FIRST_LONG_KEY,
	OPT_NAME,
	OPT_CAPACITY,
	OPT_OVERFLOW
};

/* Those of recv come last. */
static const struct option_spec options[] = {
	{ OPT_NAME, "name", "SUB", "use or make this lasting subscription" },
	{ OPT_CAPACITY, "capacity", "N", "room for N messages (1024)" },
	{ OPT_OVERFLOW, "overflow", "POLICY",
	  "when full: wait, discard or discard-oldest" },
	{ 'n', "count", "N", "stop after N messages" },
	{ OPT_TIMEOUT, "timeout", "TIME",
	  "stop with status 124 after this long without one" },
	{ '0', "null", NULL, "end each message with NUL, not a newline" },
	{},
};

#define SUBSCRIPTION_OPTIONS 3

struct receiver {
	struct weir_queue *queue;
	uint64_t wanted;
	int64_t timeout_ns;
	char delimiter;
	bool to_file; /* which cannot stall */
	char *chunk;
	size_t chunk_size; /* only a single long message exceeds it */
	unsigned int batch_size;
	/* We hold the messages of @batch from @first up to @end. */
	struct weir_msg *first;
	struct weir_msg *end;
	struct weir_msg batch[BATCH_SIZE];
};

static volatile sig_atomic_t stop_signal;

static void on_stop_signal(int signo)
{
	if (!stop_signal)
		stop_signal = signo;
	/* If we were just about to sleep, this interrupts that sleep. */
	alarm(1);
}

static void catch_signals(void)
{
	static const int stoppers[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = on_stop_signal };

	for (size_t i = 0; i < ARRAY_SIZE(stoppers); i++)
		if (!signal_is_ignored(stoppers[i]))
			sigaction(stoppers[i], &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* An output that has failed is ready too: the write will tell why. */
static bool output_is_ready(int timeout_ms)
{
	struct pollfd output = { .fd = STDOUT_FILENO, .events = POLLOUT };

	return poll(&output, 1, timeout_ms) > 0;
}

static size_t fill_chunk(struct receiver *receiver)
{
	size_t len = 0;

	for (struct weir_msg *msg = receiver->first; msg < receiver->end;
	     msg++) {
		if (len && len + msg->len >= receiver->chunk_size)
			break;
		memcpy(receiver->chunk + len, msg->data, msg->len);
		len += msg->len;
		receiver->chunk[len++] = receiver->delimiter;
	}
	return len;
}

/* Acknowledges the messages that lie wholly in the first @written bytes. */
static enum status ack_written(struct receiver *receiver, size_t written)
{
	struct weir_msg *end = receiver->first;

	for (; end < receiver->end && end->len < written; end++)
		written -= end->len + 1;
	receiver->wanted -= end - receiver->first;

	while (receiver->first < end) {
		int acked = weir_queue_ack_batch(receiver->queue,
						 receiver->first,
						 end - receiver->first);

		if (acked == -ESTALE) {
			report("a lease expired while its message was written; it may come again");
			acked = 1;
		}
		if (acked < 0)
			return report_weir_error();
		receiver->first += acked;
	}
	return STATUS_OK;
}

static enum status write_chunk(struct receiver *receiver)
{
	size_t written = 0, len = fill_chunk(receiver);
	enum status status;
	int error = 0;

	while (written < len && !error && !stop_signal) {
		ssize_t ret = write(STDOUT_FILENO, receiver->chunk + written,
				    len - written);

		if (ret >= 0)
			written += ret;
		else if (errno == EAGAIN)
			output_is_ready(-1);
		else if (errno != EINTR)
			error = errno;
	}
	status = ack_written(receiver, written);
	if (!error)
		return status;
	report("cannot write the output: %s", strerror(error));
	return STATUS_FAILED;
}

/* Each goes to the front, so the last goes first. */
static void give_back(struct receiver *receiver)
{
	/* If this fails, the lease or the queue is gone already. */
	while (receiver->end > receiver->first)
		weir_queue_untake(receiver->queue, --receiver->end);
}

/* Holds no message when it returns. */
static enum status write_batch(struct receiver *receiver)
{
	enum status status = STATUS_OK;
	bool stalled = false;

	while (receiver->first < receiver->end && !status && !stalled &&
	       !stop_signal) {
		stalled = !receiver->to_file && !output_is_ready(STALL_MS);
		if (!stalled)
			status = write_chunk(receiver);
	}
	give_back(receiver);
	if (stalled && !stop_signal)
		output_is_ready(-1);
	return status;
}

static enum status receive(struct receiver *receiver)
{
	enum status status = STATUS_OK;

	while (receiver->wanted && !status && !stop_signal) {
		int taken = weir_queue_take_batch(receiver->queue,
						  receiver->batch,
						  MIN(receiver->wanted,
						      receiver->batch_size),
						  receiver->timeout_ns);

		if (taken == -EINTR)
			continue;
		if (taken == -EPIPE)
			break;
		if (taken == -EAGAIN || taken == -ETIMEDOUT)
			return STATUS_TIMED_OUT;
		if (taken < 0)
			return report_weir_error();
		receiver->first = receiver->batch;
		receiver->end = receiver->batch + taken;
		status = write_batch(receiver);
	}
	return status;
}

/* Devices such as /dev/null count: no reader can hold them up. */
static bool output_is_file(void)
{
	struct stat output;

	return !fstat(STDOUT_FILENO, &output) && !S_ISFIFO(output.st_mode) &&
	       !S_ISSOCK(output.st_mode) && !isatty(STDOUT_FILENO);
}

static void size_buffers(struct receiver *receiver)
{
	struct weir_queue_stat queue = must_stat_queue(receiver->queue);

	/* The senders fill the other half meanwhile. */
	receiver->batch_size = MIN(BATCH_SIZE, howmany(queue.capacity, 2));
	receiver->to_file = output_is_file();
	/*
	 * A pipe that is ready takes PIPE_BUF bytes at once and in one piece,
	 * so neither a signal nor another writer can split a line.
	 */
	receiver->chunk_size = receiver->to_file ? FILE_CHUNK_SIZE : PIPE_BUF;
	receiver->chunk =
		must_calloc(MAX(receiver->chunk_size, queue.msg_size + 1), 1);
}

static struct receiver new_receiver(void)
{
	return (struct receiver){
		.wanted = UINT64_MAX,
		.timeout_ns = WEIR_FOREVER,
		.delimiter = '\n',
	};
}

static void apply_option(struct args *args, int key, struct receiver *receiver)
{
	if (key == 'n')
		receiver->wanted = option_number(args, 0, UINT64_MAX);
	else if (key == OPT_TIMEOUT)
		receiver->timeout_ns = option_duration(args);
	else
		receiver->delimiter = '\0';
}

static enum status print_messages(struct receiver *receiver)
{
	enum status status;

	size_buffers(receiver);
	catch_signals();

	status = receive(receiver);
	free(receiver->chunk);
	weir_queue_close(receiver->queue);
	if (stop_signal)
		die_of_signal(stop_signal);
	return status;
}

static enum status run_recv(struct args *args)
{
	struct receiver receiver = new_receiver();
	int key;

	while ((key = next_option(args)))
		apply_option(args, key, &receiver);
	receiver.queue = must_open_queue(operands(args, 1, 1)[0], 0);
	return print_messages(&receiver);
}

static enum status run_subscribe(struct args *args)
{
	struct weir_queue_opts opts = { .size = sizeof(opts) };
	struct receiver receiver = new_receiver();
	struct weir_topic *topic;
	const char *name = NULL;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_NAME)
			name = option_text(args);
		else if (key == OPT_CAPACITY)
			opts.capacity = option_number(args, 1, UINT64_MAX);
		else if (key == OPT_OVERFLOW)
			opts.overflow = option_overflow(args);
		else
			apply_option(args, key, &receiver);
	}
	topic = must_open_as(WEIR_TOPIC, operands(args, 1, 1)[0], 0).topic;

	if (name)
		opts.flags = WEIR_IF_MISSING;
	if (weir_topic_subscribe(topic, name, &opts, &receiver.queue))
		return report_weir_error();
	weir_topic_close(topic);
	return print_messages(&receiver);
}

const struct command recv_command = {
	.name = "recv",
	.operands = "NAME",
	.summary = "Print messages, one a line, until the stream ends",
	.details =
		"A message leaves the queue only once it has been written.\n",
	.options = options + SUBSCRIPTION_OPTIONS,
	.run = run_recv,
};

const struct command subscribe_command = {
	.name = "subscribe",
	.operands = "NAME",
	.summary = "Print what is published to a topic from now on",
	.details =
		"With --name, the subscription goes on collecting messages after this ends.\n",
	.options = options,
	.run = run_subscribe,
};
