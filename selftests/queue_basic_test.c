// SPDX-License-Identifier: GPL-2.0-only
/* Sending and receiving: order, capacity, lengths, and calls that cannot. */
#include "queue_fixture.h"

TEST_F(door, defaults)
{
	struct weir_queue_stat stat;
	struct weir_queue *q;

	ASSERT_EQ(0, weir_queue_create(self->w, NULL, NULL, &q));
	use_queue(self, variant, q);
	stat = stat_of(q);
	EXPECT_EQ(WEIR_SEND | WEIR_RECV, stat.flags);
	EXPECT_EQ(1024, stat.capacity);
	EXPECT_EQ(1024, stat.max_capacity);
	EXPECT_EQ(4096, stat.msg_size);
	EXPECT_EQ(1, stat.priorities);
	EXPECT_EQ(WEIR_OVERFLOW_WAIT, stat.overflow);
	EXPECT_EQ(5, stat.max_deliveries);
	EXPECT_EQ(0, stat.lease_ns);
	EXPECT_STREQ("", stat.name);
	EXPECT_LE(stat.memory, 1024 * (4096 + 128) + 16384);
	CHECK_COUNTS(q);
	check_room(self, 1024);
}

TEST_F(door, capacity_is_exact)
{
	static const uint32_t capacities[] = { 1, 2, 3,	 4,  5,	 7,
					       8, 9, 63, 64, 65, 100 };

	for (size_t i = 0; i < ARRAY_SIZE(capacities); i++) {
		CREATE(.capacity = capacities[i]);
		ASSERT_EQ(capacities[i], stat_of(self->q).capacity);
		/* A ring has more entries than cells: go round it. */
		for (int lap = 0; lap < 3; lap++)
			check_room(self, capacities[i]);
	}
}

/* Positions wrap after the first 3,000 messages. */
TEST_F(door, order_and_counts_survive_wrap_around)
{
	CREATE(.capacity = 3);
	numbered_fill(&self->tx, 1, 2);
	for (uint32_t number = 3; number <= 3100; number++) {
		ASSERT_EQ(0, numbered_send(&self->tx, number, 0));
		if (number > 2990 && number < 3010) {
			ASSERT_EQ(-EAGAIN, numbered_send(&self->tx, 0, 0));
			CHECK_COUNTS(self->q, .sent = number, .queued = 3,
				     .acked = number - 3);
		}
		ASSERT_EQ(number - 2, numbered_recv(&self->rx, 0));
	}
	numbered_drain(&self->rx, 3099, 3100);
	check_room(self, 3);
}

/* Fills the queue, of two, so that a copy that overruns its cell shows. */
static void check_length(FIXTURE_DATA(door) * self, size_t len)
{
	unsigned char *sent = malloc(len + 1), *got = malloc(len + 1);
	uint64_t seed = len;

	CHECK(sent && got);
	for (size_t i = 0; i <= len; i++)
		sent[i] = random_below(&seed, 256);
	for (int shift = 0; shift < 2; shift++)
		CHECK_EQ(0, door_send(&self->tx, sent + shift, len, 0));
	for (int shift = 0; shift < 2; shift++) {
		memset(got, 0xa5, len + 1);
		CHECK_EQ(len, door_recv(&self->rx, got, len + shift, 0));
		CHECK(!memcmp(got, sent + shift, len));
		CHECK_EQ(0xa5, got[len]);
	}
	free(sent);
	free(got);
}

TEST_F(door, every_length_up_to_the_size)
{
	CREATE(.capacity = 2, .msg_size = 261);
	for (size_t len = 0; len <= 261; len++)
		check_length(self, len);
}

TEST_F(door, message_size_is_exact)
{
	static const size_t sizes[] = { 1, 7, 8, 48, 49, 64, 4097, 100000 };
	static char too_long[100001];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		CREATE(.capacity = 2, .msg_size = sizes[i]);
		ASSERT_EQ(-EMSGSIZE, door_send(&self->tx, too_long,
					       sizes[i] + 1, WEIR_FOREVER));
		EXPECT_TRUE(explains(&self->tx, "at most"));
		CHECK_COUNTS(self->q);
		check_length(self, sizes[i]);
	}
}

TEST_F(door, empty_message_needs_no_buffer)
{
	CREATE(.capacity = 1);
	ASSERT_EQ(0, door_send(&self->tx, NULL, 0, 0));
	ASSERT_EQ(-EAGAIN, door_send(&self->tx, NULL, 0, 0));
	ASSERT_EQ(0, door_recv(&self->rx, NULL, 0, 0));
	ASSERT_EQ(-EAGAIN, door_recv(&self->rx, NULL, 0, 0));
}

TEST_F(door, small_buffer_leaves_the_message_queued)
{
	char bytes[NUMBERED_SIZE] = "";
	struct weir_msg msg;

	CREATE(.capacity = 2);
	numbered_fill(&self->tx, 1, 2);
	ASSERT_EQ(-EMSGSIZE, door_recv(&self->rx, bytes, numbered_len(1) - 1,
				       WEIR_FOREVER));
	EXPECT_TRUE(explains(&self->rx, "stays queued"));
	EXPECT_STREQ("", bytes);
	CHECK_COUNTS(self->q, .sent = 2, .queued = 2);
	ASSERT_EQ(1, numbered_take(&self->rx, &msg, 0));
	EXPECT_EQ(1, msg.deliveries);

	/* One that has come back is kept elsewhere. */
	ASSERT_EQ(0, door_nack(&self->rx, &msg, 0));
	ASSERT_EQ(-EMSGSIZE, door_recv(&self->rx, bytes, 0, 0));
	numbered_drain(&self->rx, 1, 2);
}

TEST_F(door, no_timeout_means_no_wait)
{
	static const int64_t timeouts[] = { 0, -1, INT64_MIN };
	struct weir_msg msg;

	CREATE(.capacity = 1);
	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++) {
		ASSERT_EQ(-EAGAIN, numbered_recv(&self->rx, timeouts[i]));
		EXPECT_TRUE(explains(&self->rx, "is empty"));
		ASSERT_EQ(-EAGAIN, door_take(&self->rx, &msg, timeouts[i]));
		ASSERT_EQ(0, numbered_send(&self->tx, i, timeouts[i]));
		ASSERT_EQ(-EAGAIN, numbered_send(&self->tx, 9, timeouts[i]));
		EXPECT_TRUE(explains(&self->tx, "is full"));
		ASSERT_EQ(-EAGAIN, door_reserve(&self->tx, &msg, timeouts[i]));
		ASSERT_EQ(i, numbered_recv(&self->rx, timeouts[i]));
	}
	CHECK_COUNTS(self->q, .sent = 3, .acked = 3);
}

TEST_F(door, receive_times_out)
{
	struct weir_msg msg;
	int64_t start;

	CREATE(.capacity = 1);
	ASSERT_EQ(-ETIMEDOUT, numbered_recv(&self->rx, 1));
	start = now_ns();
	ASSERT_EQ(-ETIMEDOUT, numbered_recv(&self->rx, BRIEFLY));
	EXPECT_GE(now_ns() - start, BRIEFLY);
	EXPECT_TRUE(explains(&self->rx, "stayed empty"));
	ASSERT_EQ(-ETIMEDOUT, door_take(&self->rx, &msg, BRIEFLY));
	CHECK_COUNTS(self->q);
	check_room(self, 1);
}

TEST_F(door, send_times_out)
{
	struct weir_msg msg;
	int64_t start;

	CREATE(.capacity = 1);
	ASSERT_EQ(0, numbered_send(&self->tx, 1, 1));
	start = now_ns();
	ASSERT_EQ(-ETIMEDOUT, numbered_send(&self->tx, 2, BRIEFLY));
	EXPECT_GE(now_ns() - start, BRIEFLY);
	EXPECT_TRUE(explains(&self->tx, "stayed full"));
	ASSERT_EQ(-ETIMEDOUT, door_reserve(&self->tx, &msg, 1));
	CHECK_COUNTS(self->q, .sent = 1, .queued = 1);
	ASSERT_EQ(1, numbered_recv(&self->rx, 1));
	check_room(self, 1);
}

TEST_F(door, counts_who_has_used_it)
{
	CREATE(.capacity = 1);
	EXPECT_EQ(0, stat_of(self->q).members);
	numbered_fill(&self->tx, 1, 1);
	EXPECT_EQ(1, stat_of(self->q).senders);
	EXPECT_EQ(0, stat_of(self->q).receivers);
	numbered_drain(&self->rx, 1, 1);
	EXPECT_EQ(1, stat_of(self->q).receivers);
	EXPECT_EQ(1, stat_of(self->q).members);
}

TEST_HARNESS_MAIN
