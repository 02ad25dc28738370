// SPDX-License-Identifier: MIT
/*
 * A fast producer and a slow disk writer, on futures. The producer never blocks
 * in a send: each one that is accepted starts the next, so a full queue slows it
 * down while its thread stays free for other work.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weir.h>

#define RECORDS 1000
#define CAPACITY 64
#define WINDOW 8 /* sends that may wait for room at once */

static struct weir_queue *queue;
static int made, accepted;
static bool finished;

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static void *write_records(void *file)
{
	int record;
	ssize_t len;

	while ((len = weir_queue_recv(queue, &record, sizeof(record),
				      WEIR_FOREVER)) != -EPIPE) {
		must(len);
		if (write(fileno(file), &record, len) != len ||
		    fdatasync(fileno(file)))
			err(1, "writing");
	}
	return NULL;
}

static void on_terminated(struct weir_future *end, void *unused)
{
	(void)unused;
	must(weir_future_result(end));
	finished = true;
}

static void on_accepted(struct weir_future *send, void *unused);

static void produce_one(void)
{
	struct weir_future *future;
	int record = made++;

	/* The record is copied, and keeps its place in the order. */
	must(weir_queue_send_async(queue, &record, sizeof(record), WEIR_FOREVER,
				   &future));
	must(weir_future_on_end(future, on_accepted, NULL));
	weir_future_put(future);
	if (made < RECORDS)
		return;

	/* Sends are still waiting. This ends after the last has gone in. */
	must(weir_queue_terminate_async(queue, &future));
	must(weir_future_on_end(future, on_terminated, NULL));
	weir_future_put(future);
}

static void on_accepted(struct weir_future *send, void *unused)
{
	(void)unused;
	must(weir_future_result(send));
	accepted++;
	if (made < RECORDS)
		produce_one();
}

int main(void)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = CAPACITY,
		.msg_size = sizeof(int),
	};
	FILE *file = tmpfile();
	int record, written = 0;
	struct weir *weir;
	pthread_t writer;

	if (!file)
		err(1, "tmpfile");
	must(weir_open(NULL, &weir));
	must(weir_queue_create(weir, NULL, &opts, &queue));
	errno = pthread_create(&writer, NULL, write_records, file);
	if (errno)
		err(1, "pthread_create");

	for (int i = 0; i < WINDOW; i++)
		produce_one();
	while (!finished)
		must(weir_dispatch(weir, WEIR_FOREVER));
	pthread_join(writer, NULL);

	if (fseek(file, 0, SEEK_SET))
		err(1, "fseek");
	while (fread(&record, sizeof(record), 1, file) && record == written)
		written++;
	printf("%d sends accepted before the end\n", accepted);
	printf("%d of %d records written in order\n", written, RECORDS);
	fclose(file);
	weir_queue_close(queue);
	weir_close(weir);
	return accepted != RECORDS || written != RECORDS;
}
