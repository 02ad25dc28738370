// SPDX-License-Identifier: MIT
/*
 * usage: pending COUNT
 *
 * With COUNT tasks pending, cancels one at random and schedules another in its
 * place. JavaPending.java is the same loop.
 */
#include <weir_schedule.h>

#include "queues.h"

#define HOUR (3600 * SECOND)
#define ROUND 1000

static struct weir_scheduler *scheduler;
static uint64_t seed = 1;

static uint32_t random_below(uint32_t limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) * limit >> 31;
}

static int64_t never_runs(void *arg)
{
	errx(1, "a task ran an hour early");
}

static void schedule(struct weir_schedule **job)
{
	struct weir_trigger trigger = { WEIR_AFTER(
		HOUR + random_below(3600000) * MILLISECOND) };
	struct weir_task task = { .fn = never_runs };

	must_weir(weir_schedule_add(scheduler, &task, &trigger, 0, job));
}

/* Millions a second. */
static double replace_jobs(struct weir_schedule **jobs, unsigned int count)
{
	int64_t start = now_ns(), done = 0;

	for (; now_ns() - start < RUN_TIME; done += ROUND) {
		for (int i = 0; i < ROUND; i++) {
			struct weir_schedule **job = &jobs[random_below(count)];

			must_weir(weir_schedule_cancel(*job));
			weir_schedule_put(*job);
			schedule(job);
		}
	}
	return done * 1e3 / (now_ns() - start);
}

int main(int argc, char **argv)
{
	unsigned int count = parse_count(argc > 1 ? argv[1] : "", 1000000);
	struct weir_schedule **jobs = alloc_private(count * sizeof(*jobs));

	must_weir(weir_scheduler_create(NULL, &scheduler));
	for (unsigned int i = 0; i < count; i++)
		schedule(&jobs[i]);
	replace_jobs(jobs, count);
	finish(replace_jobs(jobs, count), "");
}
