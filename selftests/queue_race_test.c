// SPDX-License-Identifier: GPL-2.0-only
/*
 * A send races a receiver's timeout, signal or cancel. Either the receiver has
 * the message, or it left no trace and the next in line has it.
 */
#include <semaphore.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "queue_fixture.h"

/* Of each kind, shared among the variants that have that kind. */
#define RACES 100000

/* Queues that race side by side, so that the processors never go idle. */
#define LANES 4

#define ROUNDS_PER_FOLLOWER 200
#define TIME_TO_FOLLOW (2 * MILLISECOND)
#define STEP (5 * MICROSECOND)
#define MAX_LEAD MILLISECOND

struct race {
	struct weir *w;
	struct handle tx;
	struct handle rx;
	bool timed;
	atomic_uint rounds;
	/* Holds back the send or, if negative, the timeout or signal. */
	int64_t lead;
	struct call sender;
	struct call receiver;
	struct call follower; /* in some rounds, waits behind the receiver */
	sem_t begun;
	sem_t sent; /* in those rounds */
	atomic_uint ended; /* the last round in which the receiver returned */
};

static unsigned int rounds_for(const FIXTURE_VARIANT(door) * variant,
			       bool timed)
{
	struct __fixture_variant_metadata *each = _door_fixture_object.variant;
	unsigned int alike = 0;

	for (; each; each = each->next) {
		typeof(variant) other = each->data;

		alike += timed || other->receiver->ops->async ==
					  variant->receiver->ops->async;
	}
	return scaled(howmany(RACES / LANES, alike));
}

static bool has_follower(unsigned int round)
{
	return !(round % ROUNDS_PER_FOLLOWER);
}

static long follow(void *rx)
{
	return numbered_recv(rx, WEIR_FOREVER);
}

static void wait_for_line(struct race *race, unsigned int round,
			  unsigned int waiting)
{
	WAIT_UNTIL(race->ended == round ||
		   stat_of(race->rx.q).waiting_receivers == waiting);
}

static void send_round(struct race *race, unsigned int round)
{
	int64_t lead = race->lead, due = now_ns() + TIME_TO_FOLLOW + lead;
	int64_t pause;

	if (has_follower(round) || !race->timed)
		wait_for_line(race, round, 1);
	if (has_follower(round)) {
		call_start(&race->follower, follow, &race->rx);
		wait_for_line(race, round, 2);
	}
	if (!race->timed && lead >= -STEP)
		call_interrupt(&race->receiver);
	pause = race->timed && has_follower(round) ? due - now_ns() : lead;
	if (pause > 0)
		sleep_ns(pause);
	numbered_fill(&race->tx, round, round);
	if (!race->timed && lead < -STEP)
		call_interrupt(&race->receiver);
	if (has_follower(round))
		sem_post(&race->sent);
}

static long send_rounds(void *arg)
{
	struct race *race = arg;

	for (unsigned int round = 1; round <= race->rounds; round++) {
		CHECK_EQ(0, sem_wait(&race->begun));
		send_round(race, round);
	}
	return 0;
}

/* Returns whether the receiver got the message before it gave up. */
static bool receive_round(struct race *race, unsigned int round)
{
	int interrupted = race->rx.door->ops->async ? -ECANCELED : -EINTR;
	int64_t timeout = STEP - MIN(race->lead, 0);
	long result;
	bool won;

	if (has_follower(round))
		timeout += TIME_TO_FOLLOW;
	sem_post(&race->begun);
	result = numbered_recv(&race->rx, race->timed ? timeout : PATIENCE);
	race->ended = round;
	won = result >= 0;
	if (won)
		CHECK_EQ(round, result);
	else
		CHECK_EQ(race->timed ? -ETIMEDOUT : interrupted, result);

	if (has_follower(round)) {
		CHECK_EQ(0, TEMP_FAILURE_RETRY(sem_wait(&race->sent)));
		if (won)
			numbered_fill(&race->tx, 0, 0);
		CHECK_EQ(won ? 0 : round, call_finish(&race->follower));
	} else if (!won) {
		do {
			result = numbered_recv(&race->rx, PATIENCE);
		} while (result == interrupted);
		CHECK_EQ(round, result);
	}
	return won;
}

static long receive_rounds(void *arg)
{
	struct race *race = arg;
	long wins = 0;

	for (unsigned int round = 1; round <= race->rounds; round++) {
		bool contested = wins > 0 && wins < round - 1, won;

		/* It is no race until each side has won. */
		if (round == race->rounds && !contested)
			race->rounds++;
		won = receive_round(race, round);

		/* Handicap the winner, so that the race stays close. */
		race->lead += won ? STEP : -STEP;
		if (contested)
			race->lead = MAX(MIN(race->lead, MAX_LEAD), -MAX_LEAD);
		wins += won;
	}
	return 0;
}

static void start_lane(struct race *race, const FIXTURE_VARIANT(door) * variant,
		       bool timed)
{
	struct weir *w = door_context(variant->sender);
	struct weir_queue *q =
		new_queue(w, (struct weir_queue_opts){ .capacity = 1 });

	*race = (struct race){
		.w = w,
		.timed = timed,
		.rounds = rounds_for(variant, timed),
	};
	door_open(&race->tx, variant->sender, q);
	door_open(&race->rx, variant->receiver, q);
	weir_queue_close(q);
	CHECK(!sem_init(&race->begun, 0, 0) && !sem_init(&race->sent, 0, 0));
	call_start(&race->receiver, receive_rounds, race);
	call_start(&race->sender, send_rounds, race);
}

static void finish_lane(struct race *race)
{
	uint64_t sent;

	call_finish(&race->sender);
	call_finish(&race->receiver);
	sent = stat_of(race->rx.q).sent;
	CHECK_COUNTS(race->rx.q, .sent = sent, .acked = sent);
	door_close(&race->tx);
	door_close(&race->rx);
	weir_close(race->w);
}

static void run_races(const FIXTURE_VARIANT(door) * variant, bool timed)
{
	struct race races[LANES];

	CHECK_EQ(0, prctl(PR_SET_TIMERSLACK, 1));
	for (int i = 0; i < LANES; i++)
		start_lane(&races[i], variant, timed);
	for (int i = 0; i < LANES; i++)
		finish_lane(&races[i]);
}

TEST_F_TIMEOUT(door, send_against_timeout, LONG_CASE)
{
	run_races(variant, true);
}

/* An asynchronous door answers the signal with a cancel. */
TEST_F_TIMEOUT(door, send_against_signal_or_cancel, LONG_CASE)
{
	run_races(variant, false);
}

TEST_HARNESS_MAIN
