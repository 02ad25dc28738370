// SPDX-License-Identifier: GPL-2.0-only
/* Messages that fail: delays, the limit on deliveries, and lease expiry. */
#include "queue_fixture.h"

/* Fails the next message, which is @number, on each of its first deliveries. */
static void fail_times(struct handle *rx, uint32_t number, uint32_t times)
{
	struct weir_msg msg;

	for (uint32_t delivery = 1; delivery <= times; delivery++) {
		CHECK_EQ(number, numbered_take(rx, &msg, 0));
		CHECK_EQ(delivery, msg.deliveries);
		CHECK_EQ(0, door_nack(rx, &msg, 0));
	}
}

TEST_F(door, delayed_message_keeps_its_cell_and_blocks_nobody)
{
	struct weir_msg msg;

	CREATE(.capacity = 3);
	numbered_fill(&self->tx, 8, 9);
	ASSERT_EQ(8, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, AN_HOUR));
	ASSERT_EQ(9, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, WEIR_FOREVER));
	CHECK_COUNTS(self->q, .sent = 2, .delayed = 2);
	ASSERT_EQ(-ETIMEDOUT, numbered_recv(&self->rx, BRIEFLY));
	check_room(self, 1);
}

TEST_F(door, short_delay_ends_before_a_long_one)
{
	struct weir_msg slow, quick;
	struct waiter receiver;
	int64_t start;

	CREATE(.capacity = 2);
	numbered_fill(&self->tx, 1, 2);
	ASSERT_EQ(1, numbered_take(&self->rx, &slow, 0));
	ASSERT_EQ(2, numbered_take(&self->rx, &quick, 0));
	waiter_recv(&receiver, &self->rx);
	ASSERT_EQ(0, door_nack(&self->rx, &slow, AN_HOUR));
	start = now_ns();
	ASSERT_EQ(0, door_nack(&self->rx, &quick, 4 * BRIEFLY));
	ASSERT_EQ(2, waiter_result(&receiver));
	EXPECT_GE(now_ns() - start, 4 * BRIEFLY);
	CHECK_COUNTS(self->q, .sent = 2, .acked = 1, .delayed = 1,
		     .redelivered = 1);
}

TEST_F(door, delay_ends_though_nobody_waits)
{
	struct weir_msg msg;

	CREATE(.capacity = 1);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, BRIEFLY));
	WAIT_UNTIL(door_take(&self->rx, &msg, 0) != -EAGAIN);
	EXPECT_EQ(1, numbered_read(&msg));
	EXPECT_EQ(2, msg.deliveries);
}

TEST_F(door, set_aside_after_five_and_the_rest_flows)
{
	CREATE(.capacity = 3);
	numbered_fill(&self->tx, 1, 2);
	fail_times(&self->rx, 1, 5);
	CHECK_COUNTS(self->q, .sent = 2, .queued = 1, .set_aside = 1,
		     .redelivered = 4);
	numbered_drain(&self->rx, 2, 2);
	check_room(self, 2);
	ASSERT_EQ(0, door_terminate(&self->tx));
	ASSERT_EQ(-EPIPE, numbered_recv(&self->rx, WEIR_FOREVER));
	ASSERT_EQ(1, weir_queue_requeue(self->q, 1));
	numbered_drain(&self->rx, 1, 1);
}

TEST_F(door, unlimited_deliveries_and_a_fresh_count_for_the_next)
{
	CREATE(.capacity = 1, .max_deliveries = WEIR_UNLIMITED);
	for (uint32_t number = 1; number <= 2; number++) {
		numbered_fill(&self->tx, number, number);
		fail_times(&self->rx, number, 300);
		numbered_drain(&self->rx, number, number);
	}
	CHECK_COUNTS(self->q, .sent = 2, .acked = 2, .redelivered = 600);
}

TEST_F(door, last_delivery_has_no_delay)
{
	struct weir_msg msg;

	CREATE(.capacity = 1, .max_deliveries = 1);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(0, door_nack(&self->rx, &msg, AN_HOUR));
	CHECK_COUNTS(self->q, .sent = 1, .set_aside = 1);
}

TEST_F(door, peek_and_requeue)
{
	char bytes[NUMBERED_SIZE];
	const struct weir_msg start = { .data = bytes, .size = sizeof(bytes) };
	struct weir_msg cursor = start;
	struct waiter receiver;

	CREATE(.capacity = 4, .max_deliveries = 2);
	ASSERT_EQ(0, weir_queue_peek(self->rx.q, &cursor));
	ASSERT_EQ(0, weir_queue_requeue(self->tx.q, 1));
	numbered_fill(&self->tx, 1, 3);
	for (uint32_t number = 1; number <= 3; number++)
		fail_times(&self->rx, number, 2);
	cursor.size = numbered_len(1) - 1;
	ASSERT_EQ(-EMSGSIZE, weir_queue_peek(self->rx.q, &cursor));
	cursor = start;
	for (uint32_t number = 1; number <= 3; number++) {
		ASSERT_EQ(1, weir_queue_peek(self->rx.q, &cursor));
		ASSERT_EQ(number, numbered_read(&cursor));
		ASSERT_EQ(2, cursor.deliveries);
	}
	ASSERT_EQ(0, weir_queue_peek(self->rx.q, &cursor));
	ASSERT_EQ(-ESTALE, door_ack(&self->rx, &cursor));

	cursor = start;
	ASSERT_EQ(1, weir_queue_peek(self->rx.q, &cursor));
	waiter_recv(&receiver, &self->rx);
	ASSERT_EQ(0, weir_queue_requeue(self->tx.q, 0));
	ASSERT_EQ(1, weir_queue_requeue(self->tx.q, 1));
	ASSERT_EQ(1, waiter_result(&receiver));
	ASSERT_EQ(-ESTALE, weir_queue_peek(self->rx.q, &cursor));

	ASSERT_EQ(2, weir_queue_requeue(self->tx.q, WEIR_UNLIMITED));
	fail_times(&self->rx, 2, 1);
	numbered_drain(&self->rx, 3, 3);
	numbered_drain(&self->rx, 2, 2);
	check_room(self, 4);
}

/* Gives the fixture a queue that tries each message once, and then @dead. */
static void create_with_dead_letter(FIXTURE_DATA(door) * self,
				    const FIXTURE_VARIANT(door) * variant,
				    struct handle *dead, uint32_t overflow)
{
	struct weir_queue *q = NEW_QUEUE(.capacity = 1, .overflow = overflow);

	CREATE(.capacity = 2, .priorities = 2, .max_deliveries = 1,
	       .dead_letter = q);
	door_open(dead, variant->receiver, q);
	weir_queue_close(q);
}

TEST_F(door, dead_letter_takes_the_message_and_frees_its_cell)
{
	struct waiter undertaker, sender;
	struct handle dead;

	create_with_dead_letter(self, variant, &dead, WEIR_OVERFLOW_WAIT);
	/* The dead-letter queue has no such priority. */
	ASSERT_EQ(0, numbered_send_priority(&self->tx, 1, 1, 0));
	numbered_fill(&self->tx, 2, 2);
	waiter_send(&sender, &self->tx, 3);
	waiter_recv(&undertaker, &dead);
	fail_times(&self->rx, 1, 1);
	ASSERT_EQ(1, waiter_result(&undertaker));
	ASSERT_EQ(0, waiter_result(&sender));
	CHECK_COUNTS(self->q, .sent = 3, .queued = 2, .dead_lettered = 1);
	CHECK_COUNTS(dead.q, .sent = 1, .acked = 1);

	/* It lasts as long as the queue that uses it. */
	door_close(&dead);
	fail_times(&self->rx, 2, 1);
	CHECK_COUNTS(self->q, .sent = 3, .queued = 1, .dead_lettered = 2);
}

TEST_F(door, full_or_ended_dead_letter_leaves_it_set_aside)
{
	struct handle dead;

	for (int policy = 0; policy <= WEIR_OVERFLOW_DISCARD_OLDEST; policy++) {
		create_with_dead_letter(self, variant, &dead, policy);
		numbered_fill(&self->tx, 1, 2);
		fail_times(&self->rx, 1, 1);
		fail_times(&self->rx, 2, 1);
		CHECK_COUNTS(self->q, .sent = 2, .dead_lettered = 1,
			     .set_aside = 1);
		CHECK_COUNTS(dead.q, .sent = 1, .queued = 1);
		numbered_drain(&dead, 1, 1);

		ASSERT_EQ(0, door_terminate(&dead));
		ASSERT_EQ(1, weir_queue_requeue(self->q, 1));
		fail_times(&self->rx, 2, 1);
		CHECK_COUNTS(self->q, .sent = 2, .dead_lettered = 1,
			     .set_aside = 1);
		door_close(&dead);
	}
}

TEST_F(door, expired_lease_is_delivered_again_and_stale)
{
	struct weir_msg *again = numbered_batch(0, 1);
	struct weir_msg msg;
	int64_t start;

	CREATE(.capacity = 1, .lease_ns = 4 * BRIEFLY);
	numbered_fill(&self->tx, 1, 1);
	start = now_ns();
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(1, door_recv_batch(&self->rx, again, 1, PATIENCE));
	EXPECT_GE(now_ns() - start, 4 * BRIEFLY);
	EXPECT_EQ(1, numbered_read(again));
	EXPECT_EQ(2, again->deliveries);
	ASSERT_EQ(-ESTALE, door_ack(&self->rx, &msg));
	ASSERT_EQ(-ESTALE, door_nack(&self->rx, &msg, 0));
	CHECK_COUNTS(self->q, .sent = 1, .acked = 1, .expired = 1,
		     .redelivered = 1);
	free(again);
}

TEST_F(door, expiry_counts_as_a_delivery_and_spares_reserved_room)
{
	struct weir_msg msg, room;

	CREATE(.capacity = 2, .max_deliveries = 2, .lease_ns = BRIEFLY);
	ASSERT_EQ(0, door_reserve(&self->tx, &room, 0));
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, PATIENCE));
	WAIT_UNTIL(stat_of(self->q).set_aside);
	ASSERT_EQ(-ESTALE, door_ack(&self->rx, &msg));
	CHECK_COUNTS(self->q, .sent = 1, .set_aside = 1, .reserved = 1,
		     .expired = 2, .redelivered = 1);
	ASSERT_EQ(0, numbered_commit(&self->tx, &room, 2));
}

TEST_F(door, lease_holds_until_its_time)
{
	static const int64_t spans[] = { AN_HOUR, WEIR_FOREVER };
	struct weir_msg msg;

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		CREATE(.capacity = 1, .lease_ns = spans[i]);
		ASSERT_EQ(spans[i], stat_of(self->q).lease_ns);
		numbered_fill(&self->tx, 1, 1);
		fail_times(&self->rx, 1, 1);
		ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
		ASSERT_EQ(-ETIMEDOUT, numbered_recv(&self->rx, BRIEFLY));
		ASSERT_EQ(0, door_ack(&self->rx, &msg));
		CHECK_COUNTS(self->q, .sent = 1, .acked = 1, .redelivered = 1);
	}
}

TEST_F_TIMEOUT(door, ack_and_expiry_never_both_win, LONG_CASE)
{
	const int64_t span = 200 * MICROSECOND;
	uint32_t rounds = scaled(200), late = 0;
	struct weir_msg msg;
	uint64_t seed = 1;

	CREATE(.capacity = 1, .lease_ns = span);
	for (uint32_t number = 1; number <= rounds; number++) {
		int ret;

		numbered_fill(&self->tx, number, number);
		ASSERT_EQ(number, numbered_take(&self->rx, &msg, 0));
		spin_ns(random_below(&seed, 2 * span));
		ret = door_ack(&self->rx, &msg);
		if (ret) {
			ASSERT_EQ(-ESTALE, ret);
			ASSERT_EQ(number, numbered_recv(&self->rx, PATIENCE));
			late++;
		}
	}
	ASSERT_EQ(-ETIMEDOUT, numbered_recv(&self->rx, BRIEFLY));
	CHECK_COUNTS(self->q, .sent = rounds, .acked = rounds, .expired = late,
		     .redelivered = late);
}

TEST_HARNESS_MAIN
