// SPDX-License-Identifier: GPL-2.0-only
/* What a send does when the queue is full. No policy but the default waits. */
#include "queue_fixture.h"

TEST_F(door, reject)
{
	struct weir_msg room;

	CREATE(.capacity = 2, .overflow = WEIR_OVERFLOW_REJECT);
	numbered_fill(&self->tx, 1, 2);
	ASSERT_EQ(-ENOBUFS, numbered_send(&self->tx, 9, 0));
	EXPECT_TRUE(explains(&self->tx, "policy"));
	ASSERT_EQ(-ENOBUFS, numbered_send(&self->tx, 9, WEIR_FOREVER));
	ASSERT_EQ(-ENOBUFS, door_reserve(&self->tx, &room, WEIR_FOREVER));
	CHECK_COUNTS(self->q, .sent = 2, .queued = 2, .rejected = 3);
	numbered_drain(&self->rx, 1, 1);
	numbered_fill(&self->tx, 3, 3);
	numbered_drain(&self->rx, 2, 3);
}

TEST_F(door, discard)
{
	struct weir_msg room;

	CREATE(.capacity = 2, .overflow = WEIR_OVERFLOW_DISCARD);
	numbered_fill(&self->tx, 1, 2);
	ASSERT_EQ(WEIR_DROPPED, numbered_send(&self->tx, 9, 0));
	ASSERT_EQ(WEIR_DROPPED, numbered_send(&self->tx, 9, WEIR_FOREVER));
	ASSERT_EQ(-ENOBUFS, door_reserve(&self->tx, &room, WEIR_FOREVER));
	CHECK_COUNTS(self->q, .sent = 2, .queued = 2, .dropped = 2,
		     .rejected = 1);
	numbered_drain(&self->rx, 1, 2);
}

TEST_F(door, discard_oldest)
{
	CREATE(.capacity = 3, .overflow = WEIR_OVERFLOW_DISCARD_OLDEST);
	numbered_fill(&self->tx, 1, 19);
	ASSERT_EQ(0, numbered_send(&self->tx, 20, WEIR_FOREVER));
	CHECK_COUNTS(self->q, .sent = 20, .queued = 3, .dropped = 17);
	numbered_drain(&self->rx, 18, 20);
}

TEST_F(door, discard_oldest_spares_all_that_is_not_queued)
{
	struct weir_msg held, room, msg;

	CREATE(.capacity = 4, .max_deliveries = 2,
	       .overflow = WEIR_OVERFLOW_DISCARD_OLDEST);
	numbered_fill(&self->tx, 1, 3);
	ASSERT_EQ(1, numbered_take(&self->rx, &held, 0));
	for (int delivery = 0; delivery < 2; delivery++) {
		ASSERT_EQ(2, numbered_take(&self->rx, &msg, 0));
		ASSERT_EQ(0, door_nack(&self->rx, &msg, 0));
	}
	ASSERT_EQ(0, door_reserve(&self->tx, &room, 0));
	numbered_fill(&self->tx, 4, 5);
	ASSERT_EQ(5, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, AN_HOUR));

	ASSERT_EQ(WEIR_DROPPED, numbered_send(&self->tx, 6, WEIR_FOREVER));
	CHECK_COUNTS(self->q, .sent = 5, .held = 1, .reserved = 1, .delayed = 1,
		     .set_aside = 1, .redelivered = 1, .dropped = 3);
	ASSERT_EQ(1, numbered_read(&held));
	ASSERT_EQ(0, door_ack(&self->rx, &held));
}

TEST_F(door, discard_oldest_starts_at_the_lowest_priority)
{
	static const unsigned int priorities[] = { 2, 1, 0, 1, 2, 2 };

	CREATE(.capacity = 4, .priorities = 3,
	       .overflow = WEIR_OVERFLOW_DISCARD_OLDEST);
	for (uint32_t i = 0; i < ARRAY_SIZE(priorities); i++)
		ASSERT_EQ(0, numbered_send_priority(&self->tx, i, priorities[i],
						    0));
	numbered_drain(&self->rx, 0, 0);
	numbered_drain(&self->rx, 4, 5);
	numbered_drain(&self->rx, 3, 3);
}

TEST_F(door, discard_oldest_ranks_those_that_came_back)
{
	struct weir_msg high, low;

	CREATE(.capacity = 3, .priorities = 2,
	       .overflow = WEIR_OVERFLOW_DISCARD_OLDEST);
	ASSERT_EQ(0, numbered_send_priority(&self->tx, 1, 1, 0));
	numbered_fill(&self->tx, 9, 9);
	ASSERT_EQ(1, numbered_take(&self->rx, &high, 0));
	ASSERT_EQ(9, numbered_take(&self->rx, &low, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &high, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &low, 0));
	for (uint32_t number = 2; number <= 3; number++)
		ASSERT_EQ(0, numbered_send_priority(&self->tx, number, 1, 0));
	numbered_drain(&self->rx, 1, 3);
}

TEST_F(door, batch_is_rejected_only_if_none_fits)
{
	struct weir_msg *msgs = numbered_batch(1, 5);

	CREATE(.capacity = 3, .overflow = WEIR_OVERFLOW_REJECT);
	ASSERT_EQ(3, door_send_batch(&self->tx, msgs, 5, WEIR_FOREVER));
	/* A rejection that nobody was told of is not one. */
	CHECK_COUNTS(self->q, .sent = 3, .queued = 3);
	ASSERT_EQ(-ENOBUFS, door_send_batch(&self->tx, msgs + 3, 2, 0));
	CHECK_COUNTS(self->q, .sent = 3, .queued = 3, .rejected = 1);
	numbered_drain(&self->rx, 1, 3);
	free(msgs);
}

TEST_F(door, batch_marks_each_drop)
{
	struct weir_msg *msgs = numbered_batch(1, 100);

	CREATE(.capacity = 3, .overflow = WEIR_OVERFLOW_DISCARD);
	ASSERT_EQ(100, door_send_batch(&self->tx, msgs, 100, WEIR_FOREVER));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(i < 3 ? 0 : WEIR_DROPPED, msgs[i].flags);
	CHECK_COUNTS(self->q, .sent = 3, .queued = 3, .dropped = 97);

	set_overflow(self->q, WEIR_OVERFLOW_DISCARD_OLDEST);
	ASSERT_EQ(97, door_send_batch(&self->tx, msgs + 3, 97, 0));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, msgs[i].flags);
	CHECK_COUNTS(self->q, .sent = 100, .queued = 3, .dropped = 2 * 97);
	numbered_drain(&self->rx, 98, 100);
	free(msgs);
}

TEST_F(door, new_policy_decides_for_those_who_wait)
{
	static const struct {
		uint32_t policy;
		int result;
		uint32_t survivor;
	} cases[] = {
		{ WEIR_OVERFLOW_REJECT, -ENOBUFS, 1 },
		{ WEIR_OVERFLOW_DISCARD, WEIR_DROPPED, 1 },
		{ WEIR_OVERFLOW_DISCARD_OLDEST, 0, 2 },
	};
	struct waiter senders[2];

	CREATE(.capacity = 2);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		numbered_fill(&self->tx, 1, 1);
		numbered_fill(&self->tx, 1, 1);
		waiter_send(&senders[0], &self->tx, 2);
		waiter_send(&senders[1], &self->tx, 2);
		set_overflow(self->q, cases[i].policy);
		ASSERT_EQ(cases[i].policy, stat_of(self->q).overflow);
		for (int j = 0; j < 2; j++)
			ASSERT_EQ(cases[i].result, waiter_result(&senders[j]));
		for (int j = 0; j < 2; j++)
			ASSERT_EQ(cases[i].survivor,
				  numbered_recv(&self->rx, 0));
		set_overflow(self->q, WEIR_OVERFLOW_WAIT);
	}
	CHECK_COUNTS(self->q, .sent = 8, .acked = 6, .rejected = 2,
		     .dropped = 4);
	check_room(self, 2);
}

TEST_HARNESS_MAIN
