// SPDX-License-Identifier: MIT
/*
 * Threads pass jobs through a bounded queue, with no kernel module. Producers
 * wait when it is full. Some jobs fail at first and are retried after a delay;
 * a few always fail, and are set aside. A ledger shows what became of each.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weir.h>

#define PRODUCERS 2
#define WORKERS 3
#define CAPACITY 1024
#define DELIVERIES 3
#define RETRY_DELAY_NS 100000
#define FLAKY_EVERY 1000 /* such a job fails once */
#define BROKEN_JOBS 5 /* these fail every time */

static uint64_t jobs = 5000000;
static struct weir_queue *queue;
static uint8_t *ledger; /* how often each job was done */
static atomic_ulong waits, failures;

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static bool is_broken(uint64_t id)
{
	return id < BROKEN_JOBS;
}

static bool fails(uint64_t id, unsigned int delivery)
{
	return is_broken(id) || (id % FLAKY_EVERY == 0 && delivery == 1);
}

static void *produce(void *number)
{
	uint64_t first = (uintptr_t)number, tenths = 0;

	for (uint64_t id = first; id < jobs; id += PRODUCERS) {
		/* The first try is only there to count the waits. */
		int ret = weir_queue_send(queue, &id, sizeof(id), 0);

		if (ret == -EAGAIN) {
			waits++;
			ret = weir_queue_send(queue, &id, sizeof(id),
					      WEIR_FOREVER);
		}
		must(ret);
		if (!first && id * 10 >= (tenths + 1) * jobs)
			printf("%3" PRIu64 "%% sent, %lu failures\n",
			       ++tenths * 10, failures);
	}
	return NULL;
}

static void *work(void *unused)
{
	struct weir_msg msg;
	int ret;

	while (!(ret = weir_queue_take(queue, &msg, WEIR_FOREVER))) {
		uint64_t id = *(const uint64_t *)msg.data;

		if (fails(id, msg.deliveries)) {
			failures++;
			must(weir_queue_nack(queue, &msg, RETRY_DELAY_NS));
		} else {
			ledger[id]++;
			must(weir_queue_ack(queue, &msg));
		}
	}
	if (ret != -EPIPE)
		must(ret);
	return unused;
}

/* Returns the seconds that it took. */
static double run_threads(void)
{
	pthread_t threads[PRODUCERS + WORKERS];
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (uintptr_t i = 0; i < PRODUCERS + WORKERS; i++) {
		errno = pthread_create(&threads[i], NULL,
				       i < PRODUCERS ? produce : work,
				       (void *)i);
		if (errno)
			err(1, "pthread_create");
	}
	for (int i = 0; i < PRODUCERS + WORKERS; i++) {
		/* The producers are done: let the workers drain and stop. */
		if (i == PRODUCERS)
			must(weir_queue_terminate(queue));
		pthread_join(threads[i], NULL);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	return end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(int argc, char **argv)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = CAPACITY,
		.msg_size = sizeof(uint64_t),
		.max_deliveries = DELIVERIES,
	};
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	uint64_t wrong = 0;
	struct weir *weir;
	double seconds;

	if (argc > 1)
		jobs = strtoull(argv[1], NULL, 10);
	if (argc > 2 || jobs < BROKEN_JOBS)
		errx(2, "usage: local_jobs [JOBS], at least %d", BROKEN_JOBS);
	ledger = calloc(jobs, 1);
	if (!ledger)
		err(1, "calloc");
	must(weir_open_local(&weir));
	must(weir_queue_create(weir, NULL, &opts, &queue));

	printf("%d threads send %" PRIu64 " jobs to %d, through %d cells\n",
	       PRODUCERS, jobs, WORKERS, CAPACITY);
	seconds = run_threads();

	must(weir_queue_stat(queue, &stat));
	for (uint64_t id = 0; id < jobs; id++)
		wrong += ledger[id] != !is_broken(id);
	printf("\nsent           %10" PRIu64 "\n", stat.sent);
	printf("had to wait    %10lu\n", waits);
	printf("retried        %10" PRIu64 "\n", stat.redelivered);
	printf("done           %10" PRIu64 "\n", stat.acked);
	printf("set aside      %10u\n", stat.set_aside);
	printf("lost or twice  %10" PRIu64 "\n", wrong);
	printf("rate           %10.0f jobs a second\n", jobs / seconds);

	weir_queue_close(queue);
	weir_close(weir);
	free(ledger);
	return wrong || stat.sent != jobs || stat.set_aside != BROKEN_JOBS ||
	       stat.acked != jobs - BROKEN_JOBS ||
	       stat.redelivered != failures - BROKEN_JOBS;
}
