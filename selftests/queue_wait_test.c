// SPDX-License-Identifier: GPL-2.0-only
/* The wait line: who is served, in what order, and that nobody is forgotten. */
#include <sys/prctl.h>

#include "queue_fixture.h"

#define WAITERS 4

TEST_F(door, receivers_are_served_in_order)
{
	struct waiter receivers[WAITERS];

	CREATE(.capacity = WAITERS);
	for (int i = 0; i < WAITERS; i++)
		waiter_recv(&receivers[i], &self->rx);
	CHECK_COUNTS(self->q, .waiting_receivers = WAITERS);
	numbered_fill(&self->tx, 0, WAITERS - 1);
	for (int i = 0; i < WAITERS; i++)
		ASSERT_EQ(i, waiter_result(&receivers[i]));
	CHECK_COUNTS(self->q, .sent = WAITERS, .acked = WAITERS);
}

/* Both doors stand in the one line. */
TEST_F(door, senders_are_served_in_order)
{
	struct waiter senders[WAITERS];

	CREATE(.capacity = 1);
	numbered_fill(&self->tx, 0, 0);
	for (int i = 0; i < WAITERS; i++)
		waiter_send(&senders[i], i % 2 ? &self->rx : &self->tx, i + 1);
	for (int i = 0; i < WAITERS; i++) {
		CHECK_COUNTS(self->q, .sent = i + 1, .acked = i, .queued = 1,
			     .waiting_senders = WAITERS - i);
		numbered_drain(&self->rx, i, i);
		ASSERT_EQ(0, waiter_result(&senders[i]));
	}
	numbered_drain(&self->rx, WAITERS, WAITERS);
}

/* A signal that comes just before the thread sleeps interrupts nothing. */
static void give_up(struct waiter *waiter, const struct door *door)
{
	WAIT_UNTIL((call_interrupt(&waiter->call), waiter->call.returned));
	CHECK_EQ(door->ops->async ? -ECANCELED : -EINTR, waiter_result(waiter));
}

TEST_F(door, receiver_that_gives_up_leaves_no_trace)
{
	struct waiter first, second;

	CREATE(.capacity = 1);
	waiter_recv(&first, &self->rx);
	give_up(&first, variant->receiver);
	CHECK_COUNTS(self->q);
	waiter_recv(&second, &self->rx);
	ASSERT_EQ(-ETIMEDOUT, numbered_recv(&self->rx, BRIEFLY));
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(1, waiter_result(&second));
	check_room(self, 1);
}

TEST_F(door, sender_that_gives_up_leaves_no_trace)
{
	struct waiter senders[3];

	CREATE(.capacity = 1);
	numbered_fill(&self->tx, 0, 0);
	waiter_send(&senders[0], &self->tx, 1);
	waiter_send(&senders[1], &self->tx, 9);
	waiter_send(&senders[2], &self->tx, 2);
	give_up(&senders[1], variant->sender);
	for (uint32_t number = 0; number <= 2; number++)
		ASSERT_EQ(number, numbered_recv(&self->rx, PATIENCE));
	ASSERT_EQ(0, waiter_result(&senders[0]));
	ASSERT_EQ(0, waiter_result(&senders[2]));
	check_room(self, 1);
}

static long recv_one_byte(void *rx)
{
	char byte;

	/* The deadline must not overflow. */
	return door_recv(rx, &byte, 1, WEIR_FOREVER - 1);
}

TEST_F(door, small_buffer_passes_the_message_on)
{
	struct waiter second;
	struct call first;

	CREATE(.capacity = 1);
	call_start(&first, recv_one_byte, &self->rx);
	wait_for_receivers(self->q, 1);
	waiter_recv(&second, &self->rx);
	numbered_fill(&self->tx, 1, 1);
	ASSERT_EQ(-EMSGSIZE, call_finish(&first));
	ASSERT_EQ(1, waiter_result(&second));
	CHECK_COUNTS(self->q, .sent = 1, .acked = 1);
}

/* A waiter that comes back again and again, and a newcomer on the same side. */
struct contest {
	struct handle *h;
	bool sends;
	uint32_t rounds;
	atomic_uint tries; /* that the newcomer has finished */
	atomic_bool over;
};

static long pass_number(struct handle *h, bool sends, uint32_t number,
			int64_t timeout)
{
	return sends ? numbered_send(h, number, timeout) ?: (long)number :
		       numbered_recv(h, timeout);
}

static long wait_each_round(void *arg)
{
	struct contest *contest = arg;

	for (uint32_t round = 1; round <= contest->rounds; round++)
		CHECK_EQ(round, pass_number(contest->h, contest->sends, round,
					    PATIENCE));
	contest->over = true;
	return 0;
}

/* Its naps let it break in at any instant, even on a single processor. */
static long try_to_pass(void *arg)
{
	struct contest *contest = arg;
	uint64_t seed = 1;

	CHECK_EQ(0, prctl(PR_SET_TIMERSLACK, 1));
	while (!contest->over) {
		CHECK_EQ(-EAGAIN,
			 pass_number(contest->h, contest->sends, 0, 0));
		contest->tries++;
		if (!random_below(&seed, 16))
			sleep_ns(random_below(&seed, 10 * MICROSECOND));
	}
	return 0;
}

/* A call that began before the waiter joined is no newcomer, and may pass it. */
static void outwait_earlier_try(struct contest *contest)
{
	unsigned int tries = contest->tries;

	WAIT_UNTIL(contest->tries != tries);
}

static void hold_contest(struct handle *contested, struct handle *other,
			 bool sends)
{
	struct contest contest = { .h = contested,
				   .sends = sends,
				   .rounds = scaled(500) };
	struct call waiter, newcomer;

	call_start(&newcomer, try_to_pass, &contest);
	call_start(&waiter, wait_each_round, &contest);
	for (uint32_t round = 1; round <= contest.rounds; round++) {
		if (sends) {
			wait_for_senders(other->q, 1);
			outwait_earlier_try(&contest);
			CHECK_EQ(round - 1, numbered_recv(other, PATIENCE));
		} else {
			wait_for_receivers(other->q, 1);
			outwait_earlier_try(&contest);
			CHECK_EQ(0, numbered_send(other, round, PATIENCE));
		}
	}
	call_finish(&waiter);
	call_finish(&newcomer);
}

TEST_F_TIMEOUT(door, no_newcomer_passes_a_fair_receiver, LONG_CASE)
{
	CREATE(.capacity = 1, .flags = WEIR_FAIR);
	ASSERT_TRUE(stat_of(self->q).flags & WEIR_FAIR);
	hold_contest(&self->rx, &self->tx, false);
}

TEST_F_TIMEOUT(door, no_newcomer_passes_a_fair_sender, LONG_CASE)
{
	CREATE(.capacity = 1, .flags = WEIR_FAIR);
	numbered_fill(&self->tx, 0, 0);
	hold_contest(&self->tx, &self->rx, true);
}

struct player {
	struct handle *in;
	struct handle *out;
	uint32_t first; /* the player who has 0 serves */
	uint32_t strokes;
};

/* The pauses fall on both sides of the point where spinning turns to sleep. */
static long play(void *arg)
{
	struct player *player = arg;
	uint64_t seed = player->first;

	for (uint32_t ball = player->first; ball < player->strokes; ball += 2) {
		if (ball)
			CHECK_EQ(ball - 1, numbered_recv(player->in, PATIENCE));
		if (!random_below(&seed, 4))
			spin_ns(random_below(&seed, 200 * MICROSECOND));
		CHECK_EQ(0, numbered_send(player->out, ball, PATIENCE));
	}
	return 0;
}

TEST_F_TIMEOUT(door, ping_pong_never_stalls, LONG_CASE)
{
	struct weir_queue *back = NEW_QUEUE(.capacity = 1);
	uint32_t strokes = scaled(1000);
	struct handle back_tx, back_rx;
	struct player ping = { &back_rx, &self->tx, 0, strokes };
	struct player pong = { &self->rx, &back_tx, 1, strokes };
	struct call other;

	CREATE(.capacity = 1);
	door_open(&back_tx, variant->sender, back);
	door_open(&back_rx, variant->receiver, back);
	call_start(&other, play, &pong);
	play(&ping);
	call_finish(&other);
	ASSERT_EQ(strokes - 1, numbered_recv(&back_rx, 0));
	door_close(&back_tx);
	door_close(&back_rx);
	weir_queue_close(back);
}

#define BACKLOG 128

static long drain_slowly(void *rx)
{
	for (int i = 1; i <= 8 * BACKLOG; i++) {
		spin_ns(10 * MICROSECOND);
		CHECK_EQ(i, numbered_recv(rx, PATIENCE));
	}
	return 0;
}

/* It has learnt to nap by then, and nothing ends a nap. */
TEST_F(door, sender_that_outran_its_receiver_still_joins_the_line)
{
	struct waiter sender;
	struct call receiver;
	int64_t began;

	CREATE(.capacity = BACKLOG);
	call_start(&receiver, drain_slowly, &self->rx);
	for (int i = 1; i <= 9 * BACKLOG; i++)
		ASSERT_EQ(0, numbered_send(&self->tx, i, PATIENCE));
	call_finish(&receiver);

	began = now_ns();
	ASSERT_EQ(-ETIMEDOUT, numbered_send(&self->tx, 0, BRIEFLY));
	ASSERT_GE(now_ns() - began, BRIEFLY);
	waiter_send(&sender, &self->tx, 9 * BACKLOG + 1);
	numbered_drain(&self->rx, 8 * BACKLOG + 1, 9 * BACKLOG);
	ASSERT_EQ(0, waiter_result(&sender));
	numbered_drain(&self->rx, 9 * BACKLOG + 1, 9 * BACKLOG + 1);
}

TEST_HARNESS_MAIN
