// SPDX-License-Identifier: MIT
/*
 * A fast producer and a slow disk writer, with blocking calls. When the queue is
 * full the producer sleeps, so memory stays bounded and no record is dropped.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir.h>

#define RECORDS 5000
#define CAPACITY 64
#define BATCH 16

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

/* A record is acknowledged only once it is on the disk. */
static void write_records(struct weir_queue *queue, FILE *file)
{
	struct weir_msg msgs[BATCH];
	int count;

	for (;;) {
		count = weir_queue_take_batch(queue, msgs, BATCH, WEIR_FOREVER);
		if (count == -EPIPE)
			return;
		must(count);
		for (int i = 0; i < count; i++)
			fwrite(msgs[i].data, 1, msgs[i].len, file);
		if (fflush(file) || fdatasync(fileno(file)))
			err(1, "writing");
		must(weir_queue_ack_batch(queue, msgs, count));
	}
}

/* Returns how often it had to wait for the writer. */
static int produce(struct weir_queue *queue)
{
	int waits = 0;

	for (int i = 0; i < RECORDS; i++) {
		char line[16];
		int len = snprintf(line, sizeof(line), "%d\n", i);
		/* The first try is only there to count the waits. */
		int ret = weir_queue_send(queue, line, len, 0);

		if (ret == -EAGAIN) {
			waits++;
			ret = weir_queue_send(queue, line, len, WEIR_FOREVER);
		}
		must(ret);
	}
	must(weir_queue_terminate(queue));
	return waits;
}

static int count_in_order(FILE *file)
{
	char line[16];
	int count = 0;

	rewind(file);
	while (fgets(line, sizeof(line), file) && atoi(line) == count)
		count++;
	return count;
}

int main(void)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = CAPACITY,
		.msg_size = 16,
	};
	int waits, written, status;
	struct weir_queue *queue;
	FILE *file = tmpfile();
	struct weir *weir;
	pid_t writer;

	if (!file)
		err(1, "tmpfile");
	must(weir_open(NULL, &weir));
	must(weir_queue_create(weir, NULL, &opts, &queue));

	writer = fork();
	if (writer < 0)
		err(1, "fork");
	if (!writer) {
		write_records(queue, file);
		_exit(0);
	}
	waits = produce(queue);
	if (waitpid(writer, &status, 0) < 0 || status)
		errx(1, "the writer failed");

	written = count_in_order(file);
	printf("the producer waited for room %d times\n", waits);
	printf("%d of %d records written in order\n", written, RECORDS);
	fclose(file);
	weir_queue_close(queue);
	weir_close(weir);
	return written != RECORDS;
}
