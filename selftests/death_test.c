// SPDX-License-Identifier: GPL-2.0-only
/* What the others see when a process dies, or stops, at a chosen point. */
#include "scene_fixtures.h"

static void wait_for_one(void)
{
	CHECK_EQ(1, scene_recv(WEIR_FOREVER));
}

TEST_F(each_door, dead_receiver_leaves_the_line)
{
	pid_t first, second;

	scene_create(NULL, OPTS());
	first = actor_start(wait_for_one);
	wait_for_receivers(scene.q, 1);
	second = actor_start(wait_for_one);
	wait_for_receivers(scene.q, 2);

	child_kill(first);
	ASSERT_EQ(1, stat_of(scene.q).waiting_receivers);
	scene_fill(1, 1);
	ASSERT_EQ(0, child_reap(second));
	ASSERT_EQ(0, stat_of(scene.q).waiting_receivers);
	scene_expect_room(4);
}

static void send_own_pid(void)
{
	CHECK_EQ(0, scene_send(getpid(), WEIR_FOREVER));
}

TEST_F(each_door, dead_sender_leaves_the_line)
{
	pid_t first, second;

	scene_create(NULL, OPTS(.capacity = 1));
	scene_fill(1, 1);
	first = actor_start(send_own_pid);
	wait_for_senders(scene.q, 1);
	second = actor_start(send_own_pid);
	wait_for_senders(scene.q, 2);

	child_kill(first);
	scene_expect(1, 1);
	ASSERT_EQ(0, child_reap(second));
	scene_expect(second, 1);
	scene_expect_room(1);
}

static void write_half(void)
{
	struct weir_msg msg = {};

	CHECK_EQ(0, door_reserve(&scene.h, &msg, 0));
	memset(msg.data, 0xff, msg.len / 2);
	actor_pause();
}

TEST_F(each_door, half_written_message_never_arrives)
{
	pid_t writer;

	scene_create(NULL, OPTS(.capacity = 2));
	writer = actor_start_paused(write_half);
	scene_fill(1, 1);
	scene_expect(1, 1);
	ASSERT_EQ(1, stat_of(scene.q).reserved);

	child_kill(writer);
	ASSERT_EQ(1, stat_of(scene.q).reclaimed);
	scene_expect_room(2);
}

TEST_F(each_door, dead_writers_cell_goes_to_a_waiting_sender)
{
	pid_t writer, sender;

	scene_create(NULL, OPTS(.capacity = 1));
	writer = actor_start_paused(write_half);
	sender = actor_start(send_own_pid);
	wait_for_senders(scene.q, 1);
	child_kill(writer);
	ASSERT_EQ(0, child_reap(sender));
	scene_expect(sender, 1);
}

static void take_second_delivery(void)
{
	struct weir_msg msg = scene_take(1);

	CHECK_EQ(2, msg.deliveries);
	CHECK_EQ(0, door_ack(&scene.h, &msg));
}

TEST_F(each_door, unreaped_workers_message_goes_to_another)
{
	pid_t worker, other;

	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	worker = actor_start_paused(actor_hold_one);
	other = actor_start(take_second_delivery);
	wait_for_receivers(scene.q, 1);

	ASSERT_EQ(0, kill(worker, SIGKILL));
	ASSERT_EQ(0, child_reap(other));
	ASSERT_EQ(1, stat_of(scene.q).redelivered);
	ASSERT_EQ(1, stat_of(scene.q).acked);
	ASSERT_EQ(KILLED, child_reap(worker));
}

static void take_and_exit(void)
{
	scene_take(1);
}

TEST_F(each_door, leases_are_back_when_waitpid_returns)
{
	scene_create(NULL, OPTS());
	for (unsigned int round = scaled(40); round; round--) {
		scene_fill(1, 1);
		if (round % 2)
			child_kill(actor_start_paused(actor_hold_one));
		else
			ASSERT_EQ(0, child_reap(actor_start(take_and_exit)));
		scene_expect(1, 2);
	}
}

#define BATCH 40

static void hold_batch(void)
{
	struct weir_msg msgs[BATCH] = {};

	CHECK_EQ(BATCH, door_take_batch(&scene.h, msgs, BATCH, 0));
	actor_pause();
}

TEST_F(each_door, batch_returns_in_order)
{
	scene_create(NULL, OPTS(.capacity = BATCH + 1));
	/* So that the order of the cells is not that of the messages. */
	for (int number = 1; number <= BATCH / 2; number++) {
		scene_fill(number, 1);
		scene_expect(number, 1);
	}
	scene_fill(1, BATCH + 1);
	child_kill(actor_start_paused(hold_batch));
	child_kill(actor_start_paused(hold_batch));

	for (int number = 1; number <= BATCH; number++)
		scene_expect(number, 3);
	scene_expect(BATCH + 1, 1);
	ASSERT_EQ(2 * BATCH, stat_of(scene.q).reclaimed);
}

#define POISON 2
#define TRIES 3

static void work_until_poisoned(void)
{
	struct weir_msg msg = {};

	while (!door_take(&scene.h, &msg, 0)) {
		if (*(uint64_t *)msg.data == POISON)
			raise(SIGKILL);
		CHECK_EQ(0, door_ack(&scene.h, &msg));
	}
}

static void outlast_poison(struct weir_queue *dead_letter)
{
	scene_create(NULL,
		     OPTS(.max_deliveries = TRIES, .dead_letter = dead_letter));
	scene_fill(1, 4);
	for (int i = 0; i < TRIES; i++)
		CHECK_EQ(KILLED, child_reap(actor_start(work_until_poisoned)));
	CHECK_EQ(0, child_reap(actor_start(work_until_poisoned)));
	CHECK_EQ(3, stat_of(scene.q).acked);
}

TEST_F(each_door, poison_is_set_aside)
{
	uint64_t number;
	struct weir_msg msg = { .data = &number, .size = sizeof(number) };

	outlast_poison(NULL);
	ASSERT_EQ(1, stat_of(scene.q).set_aside);
	ASSERT_EQ(1, weir_queue_peek(scene.q, &msg));
	ASSERT_EQ(POISON, number);
	ASSERT_EQ(TRIES, msg.deliveries);
	scene_expect_room(3);
}

TEST_F(each_door, poison_is_dead_lettered)
{
	struct weir_queue *dead_letter;

	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &dead_letter));
	outlast_poison(dead_letter);
	ASSERT_EQ(1, stat_of(scene.q).dead_lettered);
	scene_expect_room(4);
	scene_use(dead_letter);
	ASSERT_EQ(POISON, scene_recv(0));
	ASSERT_EQ(-EAGAIN, scene_recv(0));
}

static void wait_for_end(void)
{
	CHECK_EQ(-EPIPE, scene_recv(WEIR_FOREVER));
}

static void wait_for_one_and_end(void)
{
	wait_for_one();
	wait_for_end();
}

static void hold_and_nack(void)
{
	struct weir_msg msg = scene_take(1);

	actor_pause();
	CHECK_EQ(0, door_nack(&scene.h, &msg, 10 * MILLISECOND));
}

struct ending {
	pid_t holder;
	pid_t receiver;
};

static struct ending terminate_while_held(void (*hold)(void),
					  void (*receive)(void))
{
	struct ending ending;

	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	ending.holder = actor_start_paused(hold);
	CHECK_EQ(0, door_terminate(&scene.h));
	CHECK_EQ(-EAGAIN, scene_recv(0));
	ending.receiver = actor_start(receive);
	wait_for_receivers(scene.q, 1);
	return ending;
}

TEST_F(each_door, end_waits_for_a_holders_ack)
{
	struct ending ending =
		terminate_while_held(actor_hold_one_and_stay, wait_for_end);

	ASSERT_EQ(0, kill(ending.holder, SIGCONT));
	ASSERT_EQ(0, child_reap(ending.receiver));
	child_kill(ending.holder);
}

TEST_F(each_door, end_waits_for_a_holders_nack)
{
	struct ending ending =
		terminate_while_held(hold_and_nack, wait_for_one_and_end);

	actor_finish(ending.holder);
	ASSERT_EQ(0, child_reap(ending.receiver));
}

TEST_F(each_door, end_waits_for_a_holders_death)
{
	struct ending ending =
		terminate_while_held(actor_hold_one, wait_for_one_and_end);

	child_kill(ending.holder);
	ASSERT_EQ(0, child_reap(ending.receiver));
}

static void hold_too_long(void)
{
	struct weir_msg msg = scene_take(1);

	actor_pause();
	CHECK_EQ(-ESTALE, door_ack(&scene.h, &msg));
}

/* Every door at once, with and without expiry, so that the wait is paid once. */
TEST_F_TIMEOUT(once, stopped_holder_is_not_dead, 90)
{
	struct weir_queue *queues[2 * SCENE_DOORS];
	pid_t holders[2 * SCENE_DOORS];

	for (int i = 0; i < 2 * SCENE_DOORS; i++) {
		bool expires = i % 2;

		scene.door = scene_doors[i / 2];
		scene_create(NULL, OPTS(.lease_ns = expires ? 5 * SECOND : 0));
		scene_fill(1, 2);
		holders[i] = actor_start_paused(expires ? hold_too_long :
							  actor_hold_one);
		scene_expect(2, 1);
		queues[i] = scene_dup(0);
	}
	sleep_ns(30 * SECOND);

	for (int i = 0; i < 2 * SCENE_DOORS; i++) {
		bool expires = i % 2;

		scene.q = queues[i];
		ASSERT_EQ(expires, stat_of(scene.q).expired);
		ASSERT_EQ(!expires, stat_of(scene.q).held);
		actor_finish(holders[i]);
		if (expires)
			scene_expect(1, 2);
		ASSERT_EQ(0, stat_of(scene.q).reclaimed);
		scene_expect_room(4);
	}
}

TEST_HARNESS_MAIN
