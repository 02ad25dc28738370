// SPDX-License-Identifier: GPL-2.0-only
/* The end of a stream. */
#include "queue_fixture.h"
#include "traffic.h"

static void check_ended(struct handle *rx)
{
	struct weir_msg msg;

	CHECK_EQ(-EPIPE, numbered_recv(rx, 0));
	CHECK(explains(rx, "has ended"));
	CHECK_EQ(-EPIPE, numbered_recv(rx, WEIR_FOREVER));
	CHECK_EQ(-EPIPE, door_take(rx, &msg, WEIR_FOREVER));
	CHECK_EQ(-EPIPE, door_take_batch(rx, &msg, 1, 0));
}

TEST_F(door, senders_fail_and_receivers_drain)
{
	struct weir_msg msgs[3] = {};

	CREATE(.capacity = 4);
	numbered_fill(&self->tx, 1, 3);
	ASSERT_FALSE(stat_of(self->q).flags & WEIR_TERMINATED);
	ASSERT_EQ(0, door_terminate(&self->tx));
	ASSERT_TRUE(stat_of(self->q).flags & WEIR_TERMINATED);

	ASSERT_EQ(-EPIPE, numbered_send(&self->tx, 9, 0));
	EXPECT_TRUE(explains(&self->tx, "terminated"));
	ASSERT_EQ(-EPIPE, numbered_send(&self->tx, 9, WEIR_FOREVER));
	ASSERT_EQ(-EPIPE, door_send_batch(&self->tx, msgs, 3, 0));
	ASSERT_EQ(-EPIPE, door_reserve(&self->tx, msgs, 0));

	numbered_drain(&self->rx, 1, 1);
	ASSERT_EQ(2, door_take_batch(&self->rx, msgs, 3, WEIR_FOREVER));
	ASSERT_EQ(2, door_ack_batch(&self->rx, msgs, 2));
	check_ended(&self->rx);
	CHECK_COUNTS(self->q, .sent = 3, .acked = 3);
}

TEST_F(door, empty_is_not_ended)
{
	CREATE(.capacity = 1);
	ASSERT_EQ(-EAGAIN, numbered_recv(&self->rx, 0));
	ASSERT_EQ(0, door_terminate(&self->rx));
	check_ended(&self->rx);
	ASSERT_EQ(0, door_terminate(&self->tx));
	check_ended(&self->rx);
}

TEST_F(door, no_policy_hides_the_end)
{
	for (int policy = 0; policy <= WEIR_OVERFLOW_DISCARD_OLDEST; policy++) {
		CREATE(.capacity = 1, .overflow = policy);
		numbered_fill(&self->tx, 1, 1);
		ASSERT_EQ(0, door_terminate(&self->tx));
		ASSERT_EQ(-EPIPE, numbered_send(&self->tx, 2, 0));
		CHECK_COUNTS(self->q, .sent = 1, .queued = 1);
	}
}

TEST_F(door, wakes_every_receiver)
{
	struct waiter receivers[3];

	CREATE(.capacity = 1, .priorities = 2);
	for (int i = 0; i < 3; i++)
		waiter_recv(&receivers[i], &self->rx);
	ASSERT_EQ(0, door_terminate(&self->tx));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(-EPIPE, waiter_result(&receivers[i]));
	CHECK_COUNTS(self->q);
}

static long terminate(void *h)
{
	return door_terminate(h);
}

TEST_F(door, blocked_senders_fail_and_parked_ones_go_in)
{
	bool parked = variant->sender->ops->async;
	struct waiter senders[2];
	struct call ender;

	CREATE(.capacity = 1);
	numbered_fill(&self->tx, 1, 1);
	for (int i = 0; i < 2; i++)
		waiter_send(&senders[i], &self->tx, i + 2);
	call_start(&ender, terminate, &self->tx);
	WAIT_UNTIL(stat_of(self->q).flags & WEIR_TERMINATED);
	ASSERT_EQ(-EPIPE, numbered_send(&self->tx, 9, WEIR_FOREVER));
	if (parked)
		ASSERT_FALSE(ender.returned);

	numbered_drain(&self->rx, 1, parked ? 3 : 1);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(parked ? 0 : -EPIPE, waiter_result(&senders[i]));
	ASSERT_EQ(0, call_finish(&ender));
	check_ended(&self->rx);
}

TEST_F(door, later_commit_fails_and_ends_the_lease)
{
	struct weir_msg committed, aborted;

	CREATE(.capacity = 2);
	ASSERT_EQ(0, door_reserve(&self->tx, &committed, 0));
	ASSERT_EQ(0, door_reserve(&self->tx, &aborted, 0));
	ASSERT_EQ(0, door_terminate(&self->rx));
	check_ended(&self->rx);
	ASSERT_EQ(-EPIPE, numbered_commit(&self->tx, &committed, 1));
	ASSERT_EQ(-ESTALE, door_abort(&self->tx, &committed));
	ASSERT_EQ(0, door_abort(&self->tx, &aborted));
	check_ended(&self->rx);
	CHECK_COUNTS(self->q);
}

TEST_F(door, own_message_can_come_back_after_the_end)
{
	struct weir_msg msg;

	CREATE(.capacity = 1);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_terminate(&self->tx));
	check_ended(&self->rx);

	ASSERT_EQ(0, door_nack(&self->rx, &msg, BRIEFLY));
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, PATIENCE));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, AN_HOUR));
	ASSERT_EQ(-EAGAIN, numbered_recv(&self->rx, 0));
}

/* A send that races it is either refused, or delivered before the end. */
TEST_F_TIMEOUT(door, under_load, LONG_CASE)
{
	for (unsigned int round = 0; round < scaled(10); round++) {
		struct traffic traffic = {
			.tx = &self->tx,
			.rx = &self->rx,
			.senders = 2,
			.receivers = 2,
			.messages = 2000,
			.cut_short = true,
		};

		CREATE(.capacity = round + 1, .priorities = round % 2 + 1);
		traffic_start(&traffic);
		WAIT_UNTIL(stat_of(self->q).sent > 10 * round);
		ASSERT_EQ(0, door_terminate(&self->tx));
		ASSERT_GT(traffic_finish(&traffic), 10 * round);
		ASSERT_EQ(0, stat_of(self->q).dropped);
	}
}

TEST_HARNESS_MAIN
