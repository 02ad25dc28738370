// SPDX-License-Identifier: MIT
/*
 * Thousands of empty tasks a second, in batches of 32, on the kernel's threads:
 * a kernel executor's, through io_uring ("uring") or through futures
 * ("futures"), or io_uring's own ("async").
 */
#include <weir_uring.h>

#include "queues.h"
#include "rings.h"

enum {
	RUN,
	RESULTS
};

static struct weir_executor *executor;
static struct weir_iotask iotasks[BATCH];
static struct weir_task tasks[BATCH];
static struct io_uring ring;

static void check_off(uint64_t *pending, uint64_t index, int64_t result)
{
	if (result || index >= BATCH || !(*pending & 1ULL << index))
		errx(1, "task %" PRIu64 " failed, or ended twice", index);
	*pending &= ~(1ULL << index);
}

static void by_async_nop(void)
{
	uint64_t pending = (1ULL << BATCH) - 1;

	for (unsigned int i = 0; i < BATCH; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

		io_uring_prep_nop(sqe);
		io_uring_sqe_set_flags(sqe, IOSQE_ASYNC);
		sqe->user_data = i;
	}
	must_uring(io_uring_submit_and_wait(&ring, BATCH));
	while (pending) {
		uint64_t index;
		int result = next_result(&ring, &index);

		check_off(&pending, index, result);
	}
}

static void by_uring(void)
{
	static struct weir_ioresult results[BATCH];
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
	uint64_t pending = (1ULL << BATCH) - 1;

	weir_prep_run(sqe, executor, iotasks, BATCH, WEIR_FOREVER);
	sqe->user_data = RUN;
	for (unsigned int commands = 2; pending; commands = 1) {
		sqe = io_uring_get_sqe(&ring);
		weir_prep_results(sqe, executor, results, BATCH, WEIR_FOREVER);
		sqe->user_data = RESULTS;
		must_uring(io_uring_submit_and_wait(&ring, commands));
		while (commands--) {
			uint64_t command;
			int count = next_result(&ring, &command);

			if (command == RUN && count != BATCH)
				errx(1, "only %d tasks were accepted", count);
			for (int i = 0; command == RESULTS && i < count; i++)
				check_off(&pending, results[i].tag,
					  results[i].value);
		}
	}
}

static void by_futures(void)
{
	struct weir_future *futures[BATCH];

	if (must_weir(weir_executor_submit_batch(executor, tasks, BATCH,
						 WEIR_FOREVER, futures)) !=
	    BATCH)
		errx(1, "not every task was accepted");
	for (unsigned int i = 0; i < BATCH; i++)
		if (await_result(futures[i]))
			errx(1, "a task has the wrong result");
}

static void create_executor(void)
{
	struct weir_executor_opts opts = { sizeof(opts), .kind = WEIR_KERNEL };

	must_weir(weir_executor_create(open_device(), NULL, &opts, &executor));
	for (unsigned int i = 0; i < BATCH; i++) {
		tasks[i].name = "nop";
		must_weir(weir_task_to_iotask(executor, &tasks[i], i,
					      &iotasks[i]));
	}
}

int main(int argc, char **argv)
{
	const char *variant = argc == 2 ? argv[1] : "";
	void (*run_batch)(void);

	if (!strcmp(variant, "uring"))
		run_batch = by_uring;
	else if (!strcmp(variant, "futures"))
		run_batch = by_futures;
	else if (!strcmp(variant, "async"))
		run_batch = by_async_nop;
	else
		errx(2, "takes uring|futures|async");
	if (run_batch != by_futures)
		init_ring(&ring, BATCH);
	if (run_batch != by_async_nop)
		create_executor();
	finish(calls_a_second(run_batch) * BATCH / 1000, "");
}
