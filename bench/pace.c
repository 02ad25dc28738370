// SPDX-License-Identifier: MIT
/* One sender at a fixed rate, and how long each of its messages takes. */
#include <sys/prctl.h>
#include <time.h>

#include "pace.h"

#define MAX_MESSAGES (1 << 18)

/* Beside the queue, so that every word of a message can still be checked. */
struct times {
	int64_t sent_at[MAX_MESSAGES];
	int64_t arrived_at[MAX_MESSAGES];
};

static struct times *times;

/* The sender's. */
static const struct load *pace;
static unsigned int left_in_burst;
static int64_t due, offered_at;

void pace_init(void)
{
	times = alloc_shared(sizeof(*times));
}

void pace_begin(const struct load *load)
{
	must(prctl(PR_SET_TIMERSLACK, 1), "prctl");
	pace = load;
	left_in_burst = 0;
	due = now_ns();
}

void pace_send(uint64_t count)
{
	if (count >= MAX_MESSAGES)
		errx(2, "the rate is too high");
	if (!left_in_burst) {
		struct timespec time;

		left_in_burst = pace->burst;
		due += SECOND / pace->rate;
		time = (struct timespec){ due / SECOND, due % SECOND };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
		/* For the whole burst, or a slow send would hide its own delay. */
		offered_at = now_ns();
	}
	left_in_burst--;
	times->sent_at[count] = offered_at;
}

void pace_arrive(uint64_t count)
{
	times->arrived_at[count] = now_ns();
}

void pace_report(uint64_t first, size_t count, double figures[FIGURES])
{
	double *delays = alloc_private(count * sizeof(*delays));

	for (size_t i = 0; i < count; i++)
		delays[i] = (double)(times->arrived_at[first + i] -
				     times->sent_at[first + i]) /
			    MICROSECOND;
	figures[MAIN_FIGURE] = median(delays, count);
	figures[P99_FIGURE] = delays[count * 99 / 100];
	figures[P999_FIGURE] = delays[count * 999 / 1000];
}
