// SPDX-License-Identifier: GPL-2.0-only
/* Live resizing, elastic growth, and priorities. */
#include "queue_fixture.h"

TEST_F(door, every_new_capacity_is_exact)
{
	static const uint32_t capacities[] = { 4, 1, 5, 33, 32, 2, 100, 7 };

	CREATE(.capacity = 3, .max_capacity = 100);
	check_room(self, 3);
	for (size_t i = 0; i < ARRAY_SIZE(capacities); i++) {
		set_capacity(self->q, capacities[i]);
		ASSERT_EQ(capacities[i], stat_of(self->q).capacity);
		check_room(self, capacities[i]);
	}
}

TEST_F(door, growing_admits_waiting_senders)
{
	struct waiter senders[2];

	CREATE(.capacity = 1, .max_capacity = 8);
	numbered_fill(&self->tx, 1, 1);
	for (int i = 0; i < 2; i++)
		waiter_send(&senders[i], &self->tx, i + 2);
	for (int i = 0; i < 2; i++) {
		set_capacity(self->q, i + 2);
		ASSERT_EQ(0, waiter_result(&senders[i]));
		ASSERT_EQ(1 - i, stat_of(self->q).waiting_senders);
	}
	numbered_drain(&self->rx, 1, 3);
}

TEST_F(door, receiver_waits_across_growth)
{
	struct waiter receiver;

	CREATE(.capacity = 1, .max_capacity = 100);
	check_room(self, 1);
	waiter_recv(&receiver, &self->rx);
	set_capacity(self->q, 100);
	numbered_fill(&self->tx, 7, 7);
	ASSERT_EQ(7, waiter_result(&receiver));
}

TEST_F(door, shrinking_loses_nothing)
{
	struct waiter sender;
	struct weir_msg held;

	CREATE(.capacity = 8);
	numbered_fill(&self->tx, 1, 6);
	ASSERT_EQ(1, numbered_take(&self->rx, &held, 0));
	set_capacity(self->q, 2);
	CHECK_COUNTS(self->q, .sent = 6, .queued = 5, .held = 1);
	for (uint32_t number = 2; number <= 5; number++) {
		numbered_drain(&self->rx, number, number);
		ASSERT_EQ(-EAGAIN, numbered_send(&self->tx, 9, 0));
	}
	waiter_send(&sender, &self->tx, 7);
	ASSERT_EQ(1, numbered_read(&held));
	ASSERT_EQ(0, door_ack(&self->rx, &held));
	ASSERT_EQ(0, waiter_result(&sender));
	numbered_drain(&self->rx, 6, 7);
	check_room(self, 2);
}

TEST_F(door, growth_does_not_undo_the_end)
{
	CREATE(.capacity = 2, .max_capacity = 100);
	numbered_fill(&self->tx, 1, 2);
	ASSERT_EQ(0, door_terminate(&self->tx));
	set_capacity(self->q, 100);
	ASSERT_EQ(-EPIPE, numbered_send(&self->tx, 9, 0));
	numbered_drain(&self->rx, 1, 2);
	ASSERT_EQ(-EPIPE, numbered_recv(&self->rx, 0));
}

TEST_F(door, elastic_grows_to_its_maximum_before_any_policy)
{
	CREATE(.capacity = 3, .max_capacity = 100, .flags = WEIR_ELASTIC,
	       .overflow = WEIR_OVERFLOW_REJECT);
	numbered_fill(&self->tx, 1, 3);
	ASSERT_EQ(3, stat_of(self->q).capacity);
	numbered_fill(&self->tx, 4, 100);
	ASSERT_EQ(-ENOBUFS, numbered_send(&self->tx, 0, 0));
	numbered_drain(&self->rx, 1, 100);

	set_overflow(self->q, WEIR_OVERFLOW_WAIT);
	set_capacity(self->q, 1);
	check_room(self, 100);
}

TEST_F(door, elastic_has_memory_only_as_grown)
{
	const uint32_t size = 1024;

	CREATE(.capacity = 4, .msg_size = size, .flags = WEIR_ELASTIC);
	ASSERT_EQ((256 << 20) / size, stat_of(self->q).max_capacity);
	for (uint32_t peak = 4; peak < 1000; peak *= 5) {
		struct weir_queue_stat stat;

		numbered_fill(&self->tx, 1, peak);
		numbered_drain(&self->rx, 1, peak);
		stat = stat_of(self->q);
		EXPECT_LT(stat.capacity, 2 * peak);
		EXPECT_GE(stat.memory, peak * size);
		/* Each doubling may round up to a page or two. */
		EXPECT_LE(stat.memory,
			  stat.capacity * (size + 128) + 16384 +
				  __builtin_ctz(stat.capacity) * 8192);
	}
}

TEST_F(door, leases_last_across_growth)
{
	struct weir_msg acked, nacked, room, late;

	CREATE(.capacity = 4, .max_capacity = 300, .flags = WEIR_ELASTIC);
	numbered_fill(&self->tx, 0, 2);
	ASSERT_EQ(0, numbered_take(&self->rx, &acked, 0));
	ASSERT_EQ(1, numbered_take(&self->rx, &nacked, 0));
	ASSERT_EQ(0, door_reserve(&self->rx, &room, 0));
	numbered_write(&room, 201);

	/* The receiver's handle sees none of this happen. */
	numbered_fill(&self->tx, 3, 200);
	ASSERT_EQ(0, numbered_read(&acked));
	ASSERT_EQ(0, door_commit(&self->rx, &room));
	ASSERT_EQ(0, door_ack(&self->rx, &acked));
	ASSERT_EQ(0, door_nack(&self->rx, &nacked, 0));
	numbered_drain(&self->rx, 1, 199);
	ASSERT_EQ(200, numbered_take(&self->rx, &late, 0));
	ASSERT_EQ(0, door_ack(&self->rx, &late));
	numbered_drain(&self->rx, 201, 201);
	check_room(self, 300);
}

TEST_F(door, handles_from_before_and_after_growth_agree)
{
	struct handle late;

	CREATE(.capacity = 1, .max_capacity = 64, .flags = WEIR_ELASTIC);
	numbered_fill(&self->tx, 1, 1);
	numbered_drain(&self->rx, 1, 1);
	numbered_fill(&self->tx, 2, 40);
	door_open(&late, variant->receiver, self->q);
	numbered_drain(&late, 2, 20);
	numbered_fill(&late, 41, 50);
	numbered_drain(&self->rx, 21, 50);
	door_close(&late);
	check_room(self, 64);
}

TEST_F(door, higher_priority_first_and_in_order_within_each)
{
	struct weir_msg *msgs = numbered_batch(0, 24);
	struct weir_msg msg;

	CREATE(.capacity = 24, .priorities = 8);
	for (uint32_t number = 0; number < 24; number++)
		msgs[number].priority = number % 8;
	for (uint32_t number = 0; number < 8; number++)
		ASSERT_EQ(0,
			  numbered_send_priority(&self->tx, number, number, 0));
	ASSERT_EQ(16, door_send_batch(&self->tx, msgs + 8, 16, 0));
	/* The capacity is shared. */
	ASSERT_EQ(-EAGAIN, numbered_send_priority(&self->tx, 99, 7, 0));

	for (int priority = 7; priority >= 0; priority--) {
		ASSERT_EQ(priority, numbered_recv(&self->rx, 0));
		ASSERT_EQ(priority + 8, numbered_take(&self->rx, &msg, 0));
		ASSERT_EQ(priority, msg.priority);
		ASSERT_EQ(1, door_recv_batch(&self->rx, msgs, 1, 0));
		ASSERT_EQ(priority + 16, numbered_read(msgs));
		ASSERT_EQ(priority, msgs->priority);
	}
	CHECK_COUNTS(self->q, .sent = 24, .acked = 16, .held = 8);
	free(msgs);
}

TEST_F(door, any_priority_wakes_a_receiver)
{
	struct waiter receiver;

	CREATE(.capacity = 1, .priorities = 3);
	for (uint32_t priority = 0; priority < 3; priority++) {
		waiter_recv(&receiver, &self->rx);
		ASSERT_EQ(0, numbered_send_priority(&self->tx, priority,
						    priority, 0));
		ASSERT_EQ(priority, waiter_result(&receiver));
	}
	ASSERT_EQ(-EINVAL, numbered_send_priority(&self->tx, 9, 3, 0));
	EXPECT_TRUE(explains(&self->tx, "priority"));
	CHECK_COUNTS(self->q, .sent = 3, .acked = 3);
}

TEST_HARNESS_MAIN
