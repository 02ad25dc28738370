// SPDX-License-Identifier: GPL-2.0-only
/* Entering the library from a fork or a signal that caught it in mid-call. */
#include "scene_fixtures.h"

#define THREADS 4

static atomic_bool stopping;

/* At capacity 1 the threads are mostly waiting, and in each other's way. */
static void pass_a_message(void)
{
	struct weir_queue *extra = scene_dup(0);

	CHECK_EQ(0, scene_send(1, PATIENCE));
	CHECK_EQ(1, scene_recv(PATIENCE));
	weir_queue_close(extra);
}

static long pass_messages(void *unused)
{
	while (!stopping)
		pass_a_message();
	return 0;
}

TEST_F_TIMEOUT(each_door, fork_while_threads_are_inside, 120)
{
	struct call threads[THREADS];

	scene_create(NULL, OPTS(.capacity = 1));
	for (int i = 0; i < THREADS; i++)
		call_start(&threads[i], pass_messages, NULL);
	WAIT_UNTIL(stat_of(scene.q).sent > THREADS);
	for (unsigned int round = scaled(40); round; round--)
		ASSERT_EQ(0, child_reap(actor_start(pass_a_message)));
	stopping = true;
	for (int i = 0; i < THREADS; i++)
		call_finish(&threads[i]);
	scene_expect_room(1);
}

/* The handler sends the odd numbers, and the code that it interrupts the even. */
static volatile sig_atomic_t next_odd = 1, sending, interruptions, armed;

static void send_from_handler(int signal)
{
	CHECK_EQ(0, scene_send(next_odd, 0));
	next_odd += 2;
	interruptions += sending;
	armed = false;
}

static void interrupt_sends(const struct door *door)
{
	int64_t wanted[2] = { 0, next_odd }, number;
	uint64_t seed = 1;

	scene.door = door;
	scene_create(NULL, OPTS());
	interruptions = 0;
	while (interruptions < (int)scaled(200) || armed ||
	       wanted[1] != next_odd) {
		if (!armed && interruptions < (int)scaled(200)) {
			armed = true;
			ualarm(1 + random_below(&seed, 200), 0);
		}
		sending = true;
		CHECK_EQ(0, scene_send(wanted[0], 0));
		sending = false;
		while ((number = scene_recv(0)) != -EAGAIN) {
			CHECK_EQ(wanted[number & 1], number);
			wanted[number & 1] += 2;
		}
	}
	scene_expect_room(4);
}

TEST_F(once, handler_sends_in_the_middle_of_a_send)
{
	signal(SIGALRM, send_from_handler);
	interrupt_sends(&mapped_door);
	interrupt_sends(&ioctl_door);
}

TEST_HARNESS_MAIN
