// SPDX-License-Identifier: MIT
/*
 * Reads numbers from a queue, factors them on four threads, and writes the lines
 * in order, a batch to each system call. A number is acknowledged only once its
 * line is written, so on a named queue a crash would lose none. It needs no
 * module: pipeline [FILE].
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <weir_executor.h>
#include <weir_stream.h>

#define FIRST 1000000
#define NUMBERS 2000
#define THREADS 4
#define AHEAD 16
#define BATCH 50
#define BATCH_SPAN_NS 10000000
#define LINE_SIZE 256 /* 62 factors of 2 take the most room */

struct output {
	int fd;
	int64_t in_order;
};

static int64_t must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
	return ret;
}

/* Runs on the executor. The message stays attached to the item. */
static int factor(void *unused, struct weir_item *item)
{
	int64_t rest;
	char *line;
	int len;

	(void)unused;
	if (item->len != sizeof(rest))
		return -EBADMSG;
	memcpy(&rest, item->data, sizeof(rest));
	item->value = rest;

	line = weir_item_alloc(item, LINE_SIZE);
	if (!line)
		return -ENOMEM;
	len = sprintf(line, "%" PRId64 ":", rest);
	for (int64_t divisor = 2; rest > 1; divisor++) {
		if (divisor > rest / divisor)
			divisor = rest;
		for (; rest % divisor == 0; rest /= divisor)
			len += sprintf(line + len, " %" PRId64, divisor);
	}
	line[len] = '\n';
	item->len = len + 1;
	return 0;
}

static int write_batch(void *arg, const struct weir_item *batch)
{
	struct output *output = arg;
	struct iovec lines[BATCH];
	ssize_t len = 0, written;

	for (size_t i = 0; i < batch->count; i++) {
		const struct weir_item *line = &batch->parts[i];

		lines[i] = (struct iovec){ line->data, line->len };
		len += line->len;
		output->in_order += line->value == FIRST + output->in_order;
	}
	written = writev(output->fd, lines, batch->count);
	if (written < 0)
		return -errno;
	return written == len ? 0 : -ENOSPC;
}

int main(int argc, char **argv)
{
	struct weir_queue_opts queue_opts = {
		.size = sizeof(queue_opts),
		.capacity = 128,
		.msg_size = sizeof(int64_t),
	};
	struct weir_executor_opts executor_opts = { WEIR_FIXED(THREADS) };
	const char *path = argc > 1 ? argv[1] : "/dev/null";
	struct output output = {};
	struct weir_future *fed;
	struct weir_executor *ex;
	struct weir_stream *s;
	struct weir_queue *q;
	struct weir *w;

	output.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (output.fd < 0)
		err(1, "%s", path);
	must(weir_open_local(&w));
	must(weir_queue_create(w, NULL, &queue_opts, &q));
	must(weir_executor_create(w, NULL, &executor_opts, &ex));

	/* This chain feeds the queue whenever the other one waits. */
	s = weir_stream_range(FIRST, FIRST + NUMBERS);
	must(weir_stream_send_async(w, s, q, WEIR_THEN_TERMINATE, &fed));

	s = weir_stream_queue(q);
	s = weir_stream_map_on(s, ex, AHEAD, factor, NULL);
	s = weir_stream_batch_within(s, BATCH, BATCH_SPAN_NS);
	must(weir_stream_for_each(s, write_batch, &output));

	must(weir_future_wait(fed, WEIR_FOREVER));
	printf("%" PRId64 " of %" PRId64 " lines written in order\n",
	       output.in_order, must(weir_future_result(fed)));

	weir_future_put(fed);
	weir_executor_close(ex);
	weir_queue_close(q);
	weir_close(w);
	if (close(output.fd))
		err(1, "%s", path);
	return output.in_order != NUMBERS;
}
