// SPDX-License-Identifier: GPL-2.0-only
/* Batches: whole, partial, waiting, and larger than one call can carry. */
#include "queue_fixture.h"

#define BATCH 8

static void check_batch(const struct weir_msg *msgs, uint32_t first,
			uint32_t last)
{
	for (uint32_t number = first; number <= last; number++, msgs++) {
		CHECK_EQ(number, numbered_read(msgs));
		CHECK_EQ(1, msgs->deliveries);
	}
}

TEST_F(door, partial)
{
	struct weir_msg *out = numbered_batch(1, BATCH);
	struct weir_msg *in = numbered_batch(100, BATCH);

	CREATE(.capacity = 5);
	ASSERT_EQ(0, door_send_batch(&self->tx, out, 0, 0));
	ASSERT_EQ(0, door_recv_batch(&self->rx, in, 0, WEIR_FOREVER));
	ASSERT_EQ(-EAGAIN, door_recv_batch(&self->rx, in, BATCH, 0));
	ASSERT_EQ(-ETIMEDOUT, door_take_batch(&self->rx, in, BATCH, BRIEFLY));

	ASSERT_EQ(5, door_send_batch(&self->tx, out, BATCH, 0));
	ASSERT_EQ(-EAGAIN, door_send_batch(&self->tx, out + 5, 3, 0));
	ASSERT_EQ(2, door_recv_batch(&self->rx, in, 2, 0));
	ASSERT_EQ(2, door_send_batch(&self->tx, out + 5, 3, BRIEFLY));
	ASSERT_EQ(-ETIMEDOUT, door_send_batch(&self->tx, out + 7, 1, BRIEFLY));
	ASSERT_EQ(5, door_recv_batch(&self->rx, in + 2, 6, WEIR_FOREVER));
	check_batch(in, 1, 7);
	CHECK_COUNTS(self->q, .sent = 7, .acked = 7);
	free(out);
	free(in);
}

TEST_F(door, large)
{
	const unsigned int count = 2500;
	struct weir_msg *out = numbered_batch(1, count);
	struct weir_msg *in = numbered_batch(0, count + 1);

	CREATE(.capacity = count);
	ASSERT_EQ(count, door_send_batch(&self->tx, out, count, 0));
	ASSERT_EQ(count,
		  door_recv_batch(&self->rx, in, count + 1, WEIR_FOREVER));
	check_batch(in, 1, count);

	ASSERT_EQ(count, door_send_batch(&self->tx, out, count, 0));
	ASSERT_EQ(count,
		  door_take_batch(&self->rx, in, count + 1, WEIR_FOREVER));
	check_batch(in, 1, count);
	CHECK_COUNTS(self->q, .sent = 2 * count, .acked = count, .held = count);
	ASSERT_EQ(count, door_ack_batch(&self->rx, in, count));
	CHECK_COUNTS(self->q, .sent = 2 * count, .acked = 2 * count);
	free(out);
	free(in);
}

/* One of these fills a call exactly, so that the next call finds nothing. */
TEST_F(door, receive_waits_for_the_first_only)
{
	struct weir_msg *in = numbered_batch(0, 1025);

	CREATE(.capacity = 1024);
	for (unsigned int count = 1; count <= 1024; count *= 2) {
		ASSERT_EQ(count, door_send_batch(&self->tx, in, count, 0));
		ASSERT_EQ(count, door_recv_batch(&self->rx, in, count + 1,
						 WEIR_FOREVER));
	}
	free(in);
}

static long send_batch_for_ever(void *tx)
{
	struct weir_msg *out = numbered_batch(1, BATCH);
	int sent = door_send_batch(tx, out, BATCH, WEIR_FOREVER);

	free(out);
	return sent;
}

TEST_F(door, send_waits_until_all_are_sent)
{
	struct call sender;

	CREATE(.capacity = 3);
	call_start(&sender, send_batch_for_ever, &self->tx);
	wait_for_senders(self->q, 1);
	for (uint32_t number = 1; number <= BATCH; number++)
		ASSERT_EQ(number, numbered_recv(&self->rx, PATIENCE));
	ASSERT_EQ(BATCH, call_finish(&sender));
}

TEST_F(door, interrupted_send_says_how_many_went)
{
	struct call sender;

	CREATE(.capacity = 3);
	call_start(&sender, send_batch_for_ever, &self->tx);
	wait_for_senders(self->q, 1);
	WAIT_UNTIL((call_interrupt(&sender), sender.returned));
	ASSERT_EQ(3, call_finish(&sender));
	numbered_drain(&self->rx, 1, 3);
	check_room(self, 3);
}

static long take_batch_for_ever(void *rx)
{
	struct weir_msg msgs[BATCH];

	CHECK_EQ(1, door_take_batch(rx, msgs, BATCH, WEIR_FOREVER));
	check_batch(msgs, 7, 7);
	return door_ack_batch(rx, msgs, 1);
}

TEST_F(door, waiting_receive_returns_with_one)
{
	struct call receiver;

	CREATE(.capacity = BATCH);
	call_start(&receiver, take_batch_for_ever, &self->rx);
	wait_for_receivers(self->q, 1);
	numbered_fill(&self->tx, 7, 7);
	ASSERT_EQ(1, call_finish(&receiver));
}

TEST_F(door, stops_at_a_bad_message)
{
	struct weir_msg *msgs = numbered_batch(1, BATCH);

	CREATE(.capacity = BATCH);
	msgs[3].len = NUMBERED_SIZE + 1;
	msgs[4].priority = 1;
	ASSERT_EQ(3, door_send_batch(&self->tx, msgs, BATCH, WEIR_FOREVER));
	ASSERT_EQ(-EMSGSIZE, door_send_batch(&self->tx, msgs + 3, 2, 0));
	ASSERT_EQ(-EINVAL, door_send_batch(&self->tx, msgs + 4, 2, 0));

	msgs[1].size = numbered_len(2) - 1;
	ASSERT_EQ(1, door_recv_batch(&self->rx, msgs, 3, 0));
	ASSERT_EQ(-EMSGSIZE, door_recv_batch(&self->rx, msgs + 1, 2, 0));
	numbered_drain(&self->rx, 2, 3);
	check_room(self, BATCH);
	free(msgs);
}

TEST_F(door, ack_stops_at_a_stale_lease)
{
	struct weir_msg msgs[4];

	CREATE(.capacity = 4);
	numbered_fill(&self->tx, 1, 4);
	ASSERT_EQ(4, door_take_batch(&self->rx, msgs, 4, 0));
	ASSERT_EQ(0, door_ack(&self->rx, &msgs[2]));
	ASSERT_EQ(2, door_ack_batch(&self->rx, msgs, 4));
	ASSERT_EQ(-ESTALE, door_ack_batch(&self->rx, msgs + 2, 2));
	CHECK_COUNTS(self->q, .sent = 4, .acked = 3, .held = 1);
}

TEST_HARNESS_MAIN
