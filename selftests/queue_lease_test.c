// SPDX-License-Identifier: GPL-2.0-only
/* Leases: on room, by reserve, and on messages, by take. */
#include "queue_fixture.h"

TEST_F(door, reserved_room_is_unseen_until_commit)
{
	struct weir_msg first, second;

	CREATE(.capacity = 3);
	ASSERT_EQ(0, door_reserve(&self->tx, &first, 0));
	ASSERT_EQ(NUMBERED_SIZE, first.len);
	ASSERT_EQ(0, door_reserve(&self->tx, &second, 0));
	ASSERT_EQ(-EAGAIN, numbered_recv(&self->rx, 0));

	/* A slow writer holds up nobody, and the order is that of the commits. */
	numbered_write(&first, 3);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(-EAGAIN, numbered_send(&self->tx, 9, 0));
	CHECK_COUNTS(self->q, .sent = 1, .queued = 1, .reserved = 2);
	ASSERT_EQ(0, numbered_commit(&self->tx, &second, 2));
	numbered_drain(&self->rx, 1, 2);
	ASSERT_EQ(0, door_commit(&self->tx, &first));
	numbered_drain(&self->rx, 3, 3);
	check_room(self, 3);
}

TEST_F(door, commit_wakes_a_receiver_and_abort_a_sender)
{
	struct waiter receiver, sender;
	struct weir_msg room;

	CREATE(.capacity = 1);
	waiter_recv(&receiver, &self->rx);
	ASSERT_EQ(0, door_reserve(&self->tx, &room, 0));
	ASSERT_EQ(0, numbered_commit(&self->tx, &room, 1));
	ASSERT_EQ(1, waiter_result(&receiver));

	ASSERT_EQ(0, door_reserve(&self->tx, &room, 0));
	numbered_write(&room, 9);
	waiter_send(&sender, &self->tx, 2);
	ASSERT_EQ(0, door_abort(&self->tx, &room));
	ASSERT_EQ(0, waiter_result(&sender));
	numbered_drain(&self->rx, 2, 2);
	CHECK_COUNTS(self->q, .sent = 2, .acked = 2);
}

TEST_F(door, bad_commit_keeps_the_lease)
{
	struct weir_msg room;

	CREATE(.capacity = 1);
	ASSERT_EQ(0, door_reserve(&self->tx, &room, 0));
	room.len++;
	ASSERT_EQ(-EMSGSIZE, door_commit(&self->tx, &room));
	room.len = 0;
	room.priority = 1;
	ASSERT_EQ(-EINVAL, door_commit(&self->tx, &room));
	CHECK_COUNTS(self->q, .reserved = 1);
	room.priority = 0;
	ASSERT_EQ(0, door_commit(&self->tx, &room));
	ASSERT_EQ(0, door_recv(&self->rx, NULL, 0, 0));
}

static void check_stale(struct handle *h, struct weir_msg *msg)
{
	CHECK_EQ(-ESTALE, door_ack(h, msg));
	CHECK(explains(h, "lease"));
	CHECK_EQ(-ESTALE, door_nack(h, msg, 0));
	CHECK_EQ(-ESTALE, door_untake(h, msg));
	CHECK_EQ(-ESTALE, door_commit(h, msg));
	CHECK_EQ(-ESTALE, door_abort(h, msg));
}

/* With one cell, each new lease is on the cell that the stale ones name. */
TEST_F(door, ended_reservation_is_stale)
{
	struct weir_msg aborted, committed;

	CREATE(.capacity = 1);
	ASSERT_EQ(0, door_reserve(&self->tx, &aborted, 0));
	ASSERT_EQ(0, door_abort(&self->tx, &aborted));
	check_stale(&self->tx, &aborted);
	ASSERT_EQ(0, door_reserve(&self->tx, &committed, 0));
	check_stale(&self->tx, &aborted);
	ASSERT_EQ(0, numbered_commit(&self->tx, &committed, 1));
	check_stale(&self->tx, &committed);
	numbered_drain(&self->rx, 1, 1);
	check_room(self, 1);
}

TEST_F(door, ended_lease_is_stale)
{
	struct weir_msg acked, nacked, untaken, live;

	CREATE(.capacity = 1);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &acked, 0));
	ASSERT_EQ(0, door_ack(&self->rx, &acked));
	check_stale(&self->rx, &acked);

	numbered_fill(&self->tx, 2, 2);
	ASSERT_EQ(2, numbered_take(&self->rx, &nacked, 0));
	check_stale(&self->rx, &acked);
	ASSERT_EQ(0, door_nack(&self->rx, &nacked, 0));
	check_stale(&self->rx, &nacked);
	ASSERT_EQ(2, numbered_take(&self->rx, &untaken, 0));
	ASSERT_EQ(0, door_untake(&self->rx, &untaken));
	ASSERT_EQ(2, numbered_take(&self->rx, &live, 0));
	check_stale(&self->rx, &nacked);
	check_stale(&self->rx, &untaken);
	ASSERT_EQ(0, door_ack(&self->rx, &live));
	check_room(self, 1);
}

/* Two queues with one history: only its queue tells the leases apart. */
TEST_F(door, foreign_lease_is_stale)
{
	struct weir_queue *q = NEW_QUEUE(.capacity = 1);
	struct weir_msg ours, theirs, none = {};
	struct handle other;

	CREATE(.capacity = 1);
	door_open(&other, variant->receiver, q);
	numbered_fill(&self->tx, 1, 1);
	numbered_fill(&other, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &ours, 0));
	ASSERT_EQ(1, numbered_take(&other, &theirs, 0));
	check_stale(&self->rx, &theirs);
	check_stale(&self->rx, &none);
	ASSERT_EQ(0, door_ack(&self->rx, &ours));
	ASSERT_EQ(0, door_ack(&other, &theirs));
	door_close(&other);
	weir_queue_close(q);
}

TEST_F(door, kinds_of_lease_do_not_mix)
{
	struct weir_msg msg, room;

	CREATE(.capacity = 2);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_reserve(&self->tx, &room, 0));
	ASSERT_EQ(-ESTALE, door_commit(&self->rx, &msg));
	ASSERT_EQ(-ESTALE, weir_queue_abort(self->rx.q, &msg));
	ASSERT_EQ(-ESTALE, door_nack(&self->tx, &room, 0));
	ASSERT_EQ(-ESTALE, door_untake(&self->tx, &room));
	CHECK_COUNTS(self->q, .sent = 1, .held = 1, .reserved = 1);
}

TEST_F(door, lease_ends_through_any_handle)
{
	struct weir_msg msg;

	CREATE(.capacity = 1);
	ASSERT_EQ(0, door_reserve(&self->rx, &msg, 0));
	ASSERT_EQ(0, numbered_commit(&self->tx, &msg, 1));
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_ack(&self->tx, &msg));
	CHECK_COUNTS(self->q, .sent = 1, .acked = 1);
}

TEST_F(door, held_message_costs_only_its_cell)
{
	struct weir_msg held;

	CREATE(.capacity = 3);
	numbered_fill(&self->tx, 77, 77);
	ASSERT_EQ(77, numbered_take(&self->rx, &held, 0));
	EXPECT_EQ(1, held.deliveries);
	for (int lap = 0; lap < 20; lap++)
		check_room(self, 2);
	CHECK_COUNTS(self->q, .sent = 41, .acked = 40, .held = 1);
	ASSERT_EQ(77, numbered_read(&held));
	ASSERT_EQ(0, door_ack(&self->rx, &held));
	check_room(self, 3);
}

TEST_F(door, ack_in_any_order_wakes_a_sender)
{
	struct weir_msg msgs[3];
	struct waiter sender;

	CREATE(.capacity = 3);
	numbered_fill(&self->tx, 1, 3);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(i + 1, numbered_take(&self->rx, &msgs[i], 0));
	waiter_send(&sender, &self->tx, 4);
	ASSERT_EQ(0, door_ack(&self->rx, &msgs[1]));
	ASSERT_EQ(0, waiter_result(&sender));
	ASSERT_EQ(1, numbered_read(&msgs[0]));
	ASSERT_EQ(3, numbered_read(&msgs[2]));
	ASSERT_EQ(0, door_ack(&self->rx, &msgs[2]));
	ASSERT_EQ(0, door_ack(&self->rx, &msgs[0]));
	numbered_drain(&self->rx, 4, 4);
	check_room(self, 3);
}

TEST_F(door, nack_delivers_again)
{
	struct waiter receiver;
	struct weir_msg msg;

	CREATE(.capacity = 2);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, -1));
	CHECK_COUNTS(self->q, .sent = 1, .queued = 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	EXPECT_EQ(2, msg.deliveries);

	waiter_recv(&receiver, &self->rx);
	ASSERT_EQ(0, door_nack(&self->rx, &msg, 0));
	ASSERT_EQ(1, waiter_result(&receiver));
	CHECK_COUNTS(self->q, .sent = 1, .acked = 1, .redelivered = 2);
}

TEST_F(door, untake_goes_first_and_is_not_counted)
{
	struct weir_msg first, second;

	CREATE(.capacity = 3, .max_deliveries = 2);
	numbered_fill(&self->tx, 1, 3);
	for (int round = 0; round < 4; round++) {
		ASSERT_EQ(1, numbered_take(&self->rx, &first, 0));
		ASSERT_EQ(2, numbered_take(&self->rx, &second, 0));
		EXPECT_EQ(1, first.deliveries);
		ASSERT_EQ(0, door_untake(&self->rx, &second));
		ASSERT_EQ(0, door_untake(&self->rx, &first));
	}
	numbered_drain(&self->rx, 1, 3);
	CHECK_COUNTS(self->q, .sent = 3, .acked = 3);
}

TEST_HARNESS_MAIN
