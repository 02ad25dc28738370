// SPDX-License-Identifier: MIT
#include <apr_general.h>
#include <apr_thread_pool.h>

#include "tasks.h"

static apr_thread_pool_t *pool;

static void *run(apr_thread_t *thread, void *number)
{
	do_plain_task((uintptr_t)number);
	return NULL;
}

/* Pushing keeps the order, but walks past every queued task to do so. */
static __always_inline void submit(uint64_t number)
{
	if ((task_load.window ? apr_thread_pool_push : apr_thread_pool_top)(
		    pool, run, (void *)number, APR_THREAD_TASK_PRIORITY_NORMAL,
		    NULL))
		errx(1, "cannot add a task");
}

int main(int argc, char **argv)
{
	apr_pool_t *memory;

	parse_task_load(argc, argv);
	if (apr_initialize() || apr_pool_create(&memory, NULL) ||
	    apr_thread_pool_create(&pool, task_load.workers, task_load.workers,
				   memory))
		errx(1, "cannot create a thread pool");
	measure_plain_tasks(submit);
}
