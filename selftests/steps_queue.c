// SPDX-License-Identifier: GPL-2.0-only
/* The operations on a queue, for a victim to be stepped through. */
#include "buffers.h"
#include "steps.h"

static int send_number(unsigned char number, int64_t timeout)
{
	unsigned char message[STEP_BYTES];
	int ret;

	memset(message, number, sizeof(message));
	ret = weir_queue_send(scene.q, message, sizeof(message), timeout);
	trial->sent[number] += !ret;
	return ret;
}

static bool receive_number(int64_t timeout)
{
	unsigned char message[STEP_BYTES];
	ssize_t len =
		weir_queue_recv(scene.q, message, sizeof(message), timeout);

	if (len == -EAGAIN)
		return false;
	steps_count(message, len);
	return true;
}

static void empty_queue(void)
{
	while (receive_number(0))
		;
}

static void create_queue(void)
{
	scene_create(NULL,
		     OPTS(.capacity = STEP_CELLS, .msg_size = STEP_BYTES));
}

static long wait_to_receive(void *unused)
{
	return !receive_number(WEIR_FOREVER);
}

static long wait_to_send(void *unused)
{
	return send_number(NUMBER_PEERS, WEIR_FOREVER);
}

static void put_receiver_to_sleep(void)
{
	steps_start_peer(wait_to_receive);
	wait_for_receivers(scene.q, 1);
}

static void put_sender_to_sleep(void)
{
	for (int number = NUMBER_VICTIMS + 1; number <= STEP_CELLS; number++)
		CHECK_EQ(0, send_number(number, 0));
	steps_start_peer(wait_to_send);
	wait_for_senders(scene.q, 1);
}

static void expect_queue_woken(void)
{
	steps_expect_no_idle_waiter(weir_queue_fd(scene.q));
}

static void use_queue(void)
{
	if (trial->has_peer)
		steps_finish_peer();
	for (int sent = 0; sent < STEP_LAPS; sent += STEP_CELLS - 1) {
		empty_queue();
		for (int i = 0; i < STEP_CELLS - 1; i++)
			CHECK_EQ(0, send_number(NUMBER_PASSING, 0));
	}
	empty_queue();
	/* For a victim that had not got its own message yet. */
	CHECK_EQ(0, send_number(NUMBER_SPARE, 0));
}

static void go_on_by_sending(void)
{
	CHECK_EQ(0, send_number(NUMBER_PASSING, 0));
	use_queue();
}

static void go_on_by_receiving(void)
{
	empty_queue();
	use_queue();
}

static void settle_queue(void)
{
	steps_await_victim();
	empty_queue();
	/* A recv may lose only what it has copied out. */
	if (trial->inbox[0] && !trial->got[NUMBER_VICTIMS])
		CHECK(is_filled(trial->inbox, STEP_BYTES, NUMBER_VICTIMS));
	scene_expect_room(STEP_CELLS);
}

static const struct step_stage receiver_waits = {
	.create = create_queue,
	.put_peer_to_sleep = put_receiver_to_sleep,
	.expect_woken = expect_queue_woken,
	.go_on = go_on_by_sending,
	.settle = settle_queue,
};

static const struct step_stage sender_waits = {
	.create = create_queue,
	.put_peer_to_sleep = put_sender_to_sleep,
	.expect_woken = expect_queue_woken,
	.go_on = go_on_by_receiving,
	.settle = settle_queue,
};

/* The first call on each side joins the queue, by system calls. */
static void join_queue(void)
{
	CHECK_EQ(0, send_number(NUMBER_PASSING, 0));
	CHECK(receive_number(0));
}

static void join_with_message(void)
{
	join_queue();
	CHECK_EQ(0, send_number(NUMBER_VICTIMS, 0));
}

static void victim_sends(void)
{
	unsigned char message[STEP_BYTES];

	join_queue();
	memset(message, NUMBER_VICTIMS, sizeof(message));
	steps_begin();
	CHECK(!weir_queue_send(scene.q, message, sizeof(message), 0));
	steps_end();
}

static void victim_reserves_and_commits(void)
{
	struct weir_msg msg;

	join_queue();
	steps_begin();
	CHECK(!weir_queue_reserve(scene.q, &msg, 0));
	memset(msg.data, NUMBER_VICTIMS, STEP_BYTES);
	CHECK(!weir_queue_commit(scene.q, &msg));
	steps_end();
}

static void victim_receives(void)
{
	ssize_t len;

	join_with_message();
	trial->inbox[0] = NUMBERS; /* in use, and not a message */
	steps_begin();
	len = weir_queue_recv(scene.q, trial->inbox, STEP_BYTES, 0);
	steps_end();
	steps_count(trial->inbox, len);
}

static void victim_takes(void)
{
	struct weir_msg msg;

	join_with_message();
	steps_begin();
	CHECK(!weir_queue_take(scene.q, &msg, 0));
	steps_end();
	steps_count(msg.data, msg.len);
	CHECK_EQ(0, weir_queue_ack(scene.q, &msg));
}

static void victim_acks(void)
{
	struct weir_msg msg;

	join_with_message();
	CHECK_EQ(0, weir_queue_take(scene.q, &msg, 0));
	steps_begin();
	CHECK(!weir_queue_ack(scene.q, &msg));
	steps_end();
	trial->got[NUMBER_VICTIMS]++;
}

static void victim_nacks(void)
{
	struct weir_msg msg;

	join_with_message();
	CHECK_EQ(0, weir_queue_take(scene.q, &msg, 0));
	steps_begin();
	CHECK(!weir_queue_nack(scene.q, &msg, 0));
	steps_end();
}

const struct step_operation step_send = {
	.stage = &receiver_waits,
	.victim = victim_sends,
	.after = 1,
};

const struct step_operation step_commit = {
	.stage = &receiver_waits,
	.victim = victim_reserves_and_commits,
	.after = 1,
};

const struct step_operation step_recv = {
	.stage = &sender_waits,
	.victim = victim_receives,
	.before = 1,
};

const struct step_operation step_take = {
	.stage = &sender_waits,
	.victim = victim_takes,
	.before = 1,
	.after = 1,
};

const struct step_operation step_ack = {
	.stage = &sender_waits,
	.victim = victim_acks,
	.before = 1,
};

const struct step_operation step_nack = {
	.stage = &receiver_waits,
	.victim = victim_nacks,
	.before = 1,
	.after = 1,
};
