// SPDX-License-Identifier: MIT
/*
 * usage: rate late|drift MILLISECONDS [timerfd]
 *
 * A job with a rate of 1 ms notes how long after its time each run starts.
 * "late" is the median of that. "drift" is how far the earliest run of the last
 * tenth is from the earliest of the first, which leaves the noise out.
 */
#include <sys/timerfd.h>
#include <weir_schedule.h>

#include "queues.h"

#define PERIOD MILLISECOND

static int64_t first_due;
static uint64_t wanted, ticks;
static double *lateness;
static size_t runs;

/* Returns whether to go on. */
static bool note_run(uint64_t periods)
{
	int64_t now = now_ns();

	ticks += periods;
	now -= first_due + (ticks - 1) * PERIOD;
	if (now < 0)
		errx(1, "a run was early");
	lateness[runs++] = (double)now / MICROSECOND;
	return ticks < wanted;
}

static int64_t tick(void *arg)
{
	struct weir_run run;
	struct weir_schedule *job = weir_schedule_self(&run);

	return note_run(1 + run.missed) ? 0 : weir_schedule_cancel(job);
}

static void run_scheduler(void)
{
	struct weir_trigger trigger = { WEIR_FIXED_RATE(PERIOD),
					.delay_ns = PERIOD };
	struct weir_task task = { .fn = tick };
	struct weir_scheduler *scheduler;
	struct weir_schedule *job;

	must_weir(weir_scheduler_create(NULL, &scheduler));
	/* Setting a trigger is quicker than adding a job, and so nearer to this. */
	must_weir(weir_schedule_add(scheduler, &task,
				    &(struct weir_trigger){ WEIR_PAUSED }, 0,
				    &job));
	first_due = now_ns() + PERIOD;
	must_weir(weir_schedule_set(job, &trigger));
	must_weir(weir_schedule_wait(job, WEIR_FOREVER));
}

static void run_timerfd(void)
{
	int fd = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
	struct itimerspec spec = { .it_interval.tv_nsec = PERIOD };
	uint64_t periods;

	first_due = now_ns() + PERIOD;
	spec.it_value =
		(struct timespec){ first_due / SECOND, first_due % SECOND };
	must(timerfd_settime(fd, TFD_TIMER_ABSTIME, &spec, NULL), "timerfd");
	do {
		must(read(fd, &periods, sizeof(periods)), "read");
	} while (note_run(periods));
}

static double drift(void)
{
	size_t tenth = runs / 10 ?: 1;
	double *first = lateness, *last = lateness + runs - tenth;

	/* This sorts them. */
	median(first, tenth);
	median(last, tenth);
	return *last > *first ? *last - *first : *first - *last;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(1, "usage: rate late|drift MILLISECONDS [timerfd]");
	wanted = parse_count(argv[2], 50000);
	lateness = alloc_private(wanted * sizeof(*lateness));
	if (argc > 3)
		run_timerfd();
	else
		run_scheduler();
	finish(strcmp(argv[1], "drift") ? median(lateness, runs) : drift(), "");
}
