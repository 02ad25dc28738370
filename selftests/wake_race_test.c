// SPDX-License-Identifier: GPL-2.0-only
/*
 * No wake-up is lost. Waiting for one would prove nothing: the clock that dates a
 * queue's messages also serves its line, so a lost one only comes 100 ms late.
 */
#include <sched.h>

#include "scene_fixtures.h"

#define OVER UINT64_MAX
#define LONGEST_DELAY 20000
#define SPINS_BETWEEN_LOOKS 200000

static _Atomic uint64_t receiving; /* the round whose call is about to begin */
static atomic_bool slept; /* in the round before */

/* Once a send has returned, nobody waits while its message does. */
static void check_nobody_overlooked(void)
{
	struct weir_queue_stat stat = stat_of(scene.q);

	CHECK(!stat.queued || !stat.waiting_receivers);
}

static long receive_one(void *unused)
{
	return scene_recv(PATIENCE);
}

/* The first send, which starts the clock, always goes through the kernel. */
TEST_F(each_door, put_serves_a_sleeping_receiver)
{
	struct call receiver;

	scene_create(NULL, OPTS());
	for (int number = 0; number < 10; number++) {
		call_start(&receiver, receive_one, NULL);
		wait_for_receivers(scene.q, 1);
		ASSERT_EQ(0, scene_send(number, 0));
		check_nobody_overlooked();
		ASSERT_EQ(number, call_finish(&receiver));
	}
}

/* The @nr-th of those that the caller may use, if there are so many. */
static void run_on_processor(int nr)
{
	cpu_set_t set;

	CHECK_EQ(0, sched_getaffinity(0, sizeof(set), &set));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &set) || nr--)
			continue;
		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		CHECK_EQ(0, sched_setaffinity(0, sizeof(set), &set));
		return;
	}
}

/* By ioctl, since the library would spin first. */
static long receive(void *unused)
{
	uint64_t number = 0;
	struct weir_io io = { .addr = (uintptr_t)&number,
			      .len = sizeof(number) };
	int fd = weir_queue_fd(scene.q);

	run_on_processor(1);
	for (uint64_t round = 1; number != OVER; round++) {
		long sleeps = sleeps_so_far();

		io.deadline_ns = now_ns() + PATIENCE;
		receiving = round;
		CHECK_EQ(sizeof(number), scene_ioctl(fd, WEIR_OP_RECV, &io));
		CHECK(number == round || number == OVER);
		slept = sleeps_so_far() != sleeps;
	}
	return 0;
}

/* Either the receiver's last look finds the message, or the sender finds the flag. */
TEST_F_TIMEOUT(once, put_as_the_receiver_falls_asleep, 120)
{
	int64_t until = now_ns() + usual_or_torture(1, 20) * SECOND;
	uint64_t seed = first_seed(), round, sleeps = 0;
	unsigned int delay = 0;
	struct call receiver;

	scene_create(NULL, OPTS());
	call_start(&receiver, receive, NULL);
	run_on_processor(0);
	for (round = 1; now_ns() < until; round++) {
		for (unsigned int spins = 1; receiving != round; spins++) {
			if (!(spins % SPINS_BETWEEN_LOOKS))
				check_nobody_overlooked();
		}
		/* Homes in on the delay at which every second receive sleeps. */
		sleeps += slept;
		if (slept)
			delay -= (delay + 31) / 32;
		else if (delay < LONGEST_DELAY)
			delay += delay / 32 + 1;
		for (volatile unsigned int i =
			     delay + random_below(&seed, delay / 2 + 1);
		     i; i--)
			;
		CHECK_EQ(0, scene_send(round, 0));
	}
	CHECK_EQ(0, scene_send(OVER, 0));
	call_finish(&receiver);
	ksft_print_msg("the receiver slept in %ju of %ju rounds\n",
		       (uintmax_t)sleeps, (uintmax_t)round - 1);
}

TEST_HARNESS_MAIN
