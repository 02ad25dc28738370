// SPDX-License-Identifier: MIT
#include <glib.h>

#include "tasks.h"

static struct _GThreadPool *pool;

static void run(void *number, void *unused)
{
	do_plain_task((uintptr_t)number);
}

static __always_inline void submit(uint64_t number)
{
	if (!g_thread_pool_push(pool, (void *)number, NULL))
		errx(1, "g_thread_pool_push failed");
}

int main(int argc, char **argv)
{
	parse_task_load(argc, argv);
	pool = g_thread_pool_new(run, NULL, task_load.workers, TRUE, NULL);
	if (!pool)
		errx(1, "g_thread_pool_new failed");
	measure_plain_tasks(submit);
}
