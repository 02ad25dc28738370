// SPDX-License-Identifier: MIT
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "tasks.h"

static tbb::task_arena arena;

static __always_inline void submit(uint64_t number)
{
	arena.enqueue([number] { do_plain_task(number); });
}

int main(int argc, char **argv)
{
	parse_task_load(argc, argv);

	/* The submitter counts towards this limit, and has no place in the arena. */
	tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
				  task_load.workers + 1);

	arena.initialize(task_load.workers, 0);
	measure_plain_tasks(submit);
}
