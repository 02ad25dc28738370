// SPDX-License-Identifier: MIT
/* libuv's pool. A request is its future, and is free once the loop has seen it. */
#include <uv.h>

#include "tasks.h"

static struct request {
	uv_work_t work;
	uint64_t number; /* 0 while it is free */
	int64_t result;
} requests[MAX_ROUND];

static uv_loop_t loop;

static void run(uv_work_t *work)
{
	struct request *request = (struct request *)work;

	if (task_load.window)
		request->result = do_task(request->number);
	else
		do_and_tally(request->number);
}

static void ended(uv_work_t *work, int status)
{
	((struct request *)work)->number = 0;
}

static __always_inline struct request *await_request(uint64_t number)
{
	struct request *request =
		&requests[task_load.window ? slot_of(number) :
					     number % MAX_ROUND];

	while (request->number)
		uv_run(&loop, UV_RUN_ONCE);
	return request;
}

static __always_inline void submit(uint64_t number)
{
	struct request *request = await_request(number);

	request->number = number;
	if (uv_queue_work(&loop, &request->work, run, ended))
		errx(1, "uv_queue_work failed");
}

static __always_inline int64_t collect(uint64_t number)
{
	return await_request(number)->result;
}

int main(int argc, char **argv)
{
	parse_task_load(argc, argv);
	must(setenv("UV_THREADPOOL_SIZE", argv[1], 1), "setenv");
	/* Or the first use of each request would be a page fault. */
	memset(requests, 0, sizeof(requests));
	if (uv_loop_init(&loop))
		errx(1, "uv_loop_init failed");
	measure_tasks(submit, collect);
}
