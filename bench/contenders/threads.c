// SPDX-License-Identifier: MIT
/* A thread executor, in local mode. */
#include <weir_executor.h>

#include "queues.h"
#include "tasks.h"

static struct weir_future *futures[MAX_WINDOW];
static struct weir_executor *executor;

static int64_t give_result(void *number)
{
	return do_task((uintptr_t)number);
}

static int64_t tally_result(void *number)
{
	do_and_tally((uintptr_t)number);
	return 0;
}

static __always_inline void submit(uint64_t number)
{
	if (task_load.window)
		must_weir(weir_executor_run(executor, give_result,
					    (void *)number,
					    &futures[slot_of(number)]));
	else
		must_weir(weir_executor_run(executor, tally_result,
					    (void *)number, NULL));
}

static __always_inline int64_t collect(uint64_t number)
{
	return await_result(futures[slot_of(number)]);
}

int main(int argc, char **argv)
{
	parse_task_load(argc, argv);
	must_weir(weir_executor_create(open_local(), NULL,
				       &(struct weir_executor_opts){
					       WEIR_FIXED(task_load.workers) },
				       &executor));
	measure_tasks(submit, collect);
}
