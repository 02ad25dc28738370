// SPDX-License-Identifier: GPL-2.0-only
/* Many senders and receivers at once, with a ledger of every message. */
#include "queue_fixture.h"
#include "traffic.h"

/* Positions wrap after this many messages. */
#define WRAP 3000

static void check_lossless(FIXTURE_DATA(door) * self, struct traffic traffic)
{
	traffic.tx = &self->tx;
	traffic.rx = &self->rx;
	traffic_start(&traffic);
	CHECK_EQ(traffic.senders * traffic.messages, traffic_finish(&traffic));
}

/* Takes fields of struct traffic. */
#define RUN_TRAFFIC(...) check_lossless(self, (struct traffic){ __VA_ARGS__ })

TEST_F_TIMEOUT(door, one_to_one_across_wrap_around, LONG_CASE)
{
	CREATE(.capacity = 100);
	RUN_TRAFFIC(.senders = 1, .receivers = 1, .messages = WRAP + 500,
		    .apart = true);
}

TEST_F_TIMEOUT(door, many_to_many_across_wrap_around, LONG_CASE)
{
	CREATE(.capacity = 61);
	RUN_TRAFFIC(.senders = 4, .receivers = 4, .messages = WRAP / 3,
		    .apart = true);
}

TEST_F_TIMEOUT(door, threads_through_one_cell, LONG_CASE)
{
	CREATE(.capacity = 1);
	RUN_TRAFFIC(.senders = 3, .receivers = 3, .messages = scaled(200));
}

TEST_F_TIMEOUT(door, fair_with_priorities, LONG_CASE)
{
	CREATE(.capacity = 5, .priorities = 3, .flags = WEIR_FAIR);
	RUN_TRAFFIC(.senders = 4, .receivers = 2, .messages = scaled(200));
}

TEST_F_TIMEOUT(door, with_messages_coming_back, LONG_CASE)
{
	CREATE(.capacity = 16, .max_deliveries = WEIR_UNLIMITED);
	RUN_TRAFFIC(.senders = 2, .receivers = 3, .messages = 500,
		    .nacks = true, .apart = true);
	EXPECT_GT(stat_of(self->q).redelivered, 0);
}

TEST_F_TIMEOUT(door, elastic_growth, LONG_CASE)
{
	for (unsigned int round = 0; round < scaled(4); round++) {
		CREATE(.capacity = 1, .max_capacity = 1000,
		       .priorities = round + 1, .flags = WEIR_ELASTIC);
		RUN_TRAFFIC(.senders = 4, .receivers = 2, .messages = 200,
			    .apart = !round);
		EXPECT_GT(stat_of(self->q).capacity, 1);
	}
}

TEST_F_TIMEOUT(door, resizing_both_ways, LONG_CASE)
{
	struct traffic traffic = { .tx = &self->tx,
				   .rx = &self->rx,
				   .senders = 3,
				   .receivers = 2,
				   .messages = scaled(700) };
	uint64_t seed = 1;

	CREATE(.capacity = 1, .max_capacity = 200);
	traffic_start(&traffic);
	/* The limit creeps up, so that each new block meets traffic. */
	for (uint32_t turn = 0; traffic_is_sending(&traffic); turn++) {
		set_capacity(self->q, 1 + random_below(&seed, 2 + turn % 199));
		sleep_ns(random_below(&seed, 200 * MICROSECOND));
	}
	ASSERT_EQ(3 * traffic.messages, traffic_finish(&traffic));
}

TEST_F_TIMEOUT(door, every_drop_is_counted_as_the_policy_changes, LONG_CASE)
{
	struct traffic traffic = { .tx = &self->tx,
				   .rx = &self->rx,
				   .senders = 3,
				   .receivers = 2,
				   .messages = scaled(1000) };

	CREATE(.capacity = 4, .priorities = 2,
	       .overflow = WEIR_OVERFLOW_DISCARD_OLDEST);
	traffic_start(&traffic);
	for (uint32_t turn = 0; traffic_is_sending(&traffic); turn++) {
		sleep_ns(100 * MICROSECOND);
		set_overflow(self->q,
			     turn % (WEIR_OVERFLOW_DISCARD_OLDEST + 1));
	}
	ASSERT_GT(traffic_finish(&traffic), 0);
}

TEST_HARNESS_MAIN
