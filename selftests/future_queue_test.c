// SPDX-License-Identifier: GPL-2.0-only
/* A queue's operations as futures: order, ending, limits, races and fork. */
#include <errno.h>

#include "future_fixture.h"

#define SENDS 200

TEST_F(future, results_are_those_of_the_blocking_calls)
{
	struct weir_future *f;
	struct weir_msg msg;
	char too_small;
	int number;

	CHECK_EQ(-EAGAIN, outcome(recv_later(self->q, &number, 0)));
	CHECK(error_mentions("empty"));
	CHECK_EQ(0,
		 weir_queue_recv_async(self->q, &too_small, 1, PATIENCE, &f));
	CHECK_EQ(0, outcome(send_later(self->q, 5, 0)));
	CHECK_EQ(-EMSGSIZE, outcome(f));
	CHECK_EQ(-EAGAIN, outcome(send_later(self->q, 6, 0)));
	CHECK(error_mentions("full"));

	CHECK_EQ(0, weir_queue_take_async(self->q, &msg, 0, &f));
	CHECK_EQ(0, outcome(f));
	CHECK_EQ(5, *(int *)msg.data);
	CHECK_EQ(0, weir_queue_take_async(self->q, &msg, PATIENCE, &f));
	CHECK_EQ(0, weir_queue_nack(self->q, &msg, 0));
	CHECK_EQ(0, outcome(f));
	CHECK_EQ(5, *(int *)msg.data);
	CHECK_EQ(2, msg.deliveries);
	CHECK_EQ(0, weir_queue_ack(self->q, &msg));
}

static void set_overflow(struct weir_queue *q, enum weir_overflow overflow)
{
	struct weir_settings settings = {
		.size = sizeof(settings),
		.fields = WEIR_SET_OVERFLOW,
		.overflow = overflow,
	};

	CHECK_EQ(0, weir_queue_set(q, &settings));
}

TEST_F(future, a_policy_ends_it_as_rejected_or_discarded)
{
	struct weir_future *parked;

	put_number(self->q, 0);
	parked = send_later(self->q, 1, WEIR_FOREVER);
	set_overflow(self->q, WEIR_OVERFLOW_REJECT);
	CHECK_EQ(-ENOBUFS, outcome(parked));
	CHECK_EQ(-ENOBUFS, outcome(send_later(self->q, 2, WEIR_FOREVER)));
	set_overflow(self->q, WEIR_OVERFLOW_DISCARD);
	CHECK_EQ(WEIR_DROPPED, outcome(send_later(self->q, 3, WEIR_FOREVER)));
	CHECK_EQ(0, get_number(self->q, 0));
}

TEST_F(future, a_request_that_cannot_be_made_has_no_future)
{
	struct weir_queue *q = self->q, *receiver;
	struct weir_future *f = NULL;

	CHECK_EQ(-EMSGSIZE, weir_queue_send_async(q, "large", 5, 0, &f));
	CHECK_EQ(-EINVAL, weir_queue_send_priority_async(q, "", 0, 1, 0, &f));
	CHECK_EQ(-EINVAL, weir_queue_send_async(q, "", 0, 0, NULL));
	CHECK_EQ(-EFAULT, weir_queue_recv_async(q, NULL, 1, 0, &f));
	CHECK_EQ(-EFAULT, weir_queue_take_async(q, NULL, 0, &f));
	CHECK_EQ(0, weir_queue_dup(q, WEIR_RECV, &receiver));
	CHECK_EQ(-EACCES, weir_queue_send_async(receiver, "", 0, PATIENCE, &f));
	CHECK_EQ(-EACCES, weir_queue_terminate_async(receiver, &f));
	weir_queue_close(receiver);
	CHECK(!f);
	CHECK_EQ(0, stat_of(q).sent);
}

static void send_and_forget(struct weir_queue *q, int first, int count)
{
	for (int i = first; i < first + count; i++)
		weir_future_put(send_later(q, i, WEIR_FOREVER));
}

static void expect_numbers(struct weir_queue *q, int count)
{
	for (int i = 0; i < count; i++)
		CHECK_EQ(i, get_number(q, PATIENCE));
}

TEST_F(future, sends_go_in_in_order_without_any_dispatch)
{
	send_and_forget(self->q, 0, SENDS);
	CHECK_EQ(SENDS - 1, stat_of(self->q).waiting_senders);
	expect_numbers(self->q, SENDS);
	CHECK_EQ(-EAGAIN, get_number(self->q, 0));
}

static long send_both_ways(void *q)
{
	for (int i = 0; i < 5 * SENDS; i += 5) {
		send_and_forget(q, i, 4);
		put_number(q, i + 4);
	}
	return 0;
}

TEST_F(future, a_blocking_send_does_not_pass_earlier_ones)
{
	struct weir_queue *q = number_queue(self->w, 3, variant->door->flags);
	struct call sender;

	call_start(&sender, send_both_ways, q);
	expect_numbers(q, 5 * SENDS);
	call_finish(&sender);
	weir_queue_close(q);
}

TEST_F(future, receives_are_served_in_order)
{
	struct weir_future *futures[SENDS];
	int numbers[SENDS];

	for (int i = 0; i < SENDS; i++)
		futures[i] = recv_later(self->q, &numbers[i], WEIR_FOREVER);
	send_and_forget(self->q, 0, SENDS);
	for (int i = 0; i < SENDS; i++) {
		CHECK_EQ(NUMBER_SIZE, outcome(futures[i]));
		CHECK_EQ(i, numbers[i]);
	}
}

TEST_F(future, a_timeout_leaves_no_trace)
{
	struct weir_future *hasty, *patient;
	int64_t start = now_ns();
	int number;

	CHECK_EQ(-ETIMEDOUT, outcome(recv_later(self->q, &number, MOMENT)));
	put_number(self->q, 0);
	hasty = send_later(self->q, 9, MOMENT);
	patient = send_later(self->q, 1, WEIR_FOREVER - 1);
	CHECK_EQ(-ETIMEDOUT, outcome(hasty));
	CHECK(now_ns() - start >= 2 * MOMENT);
	expect_numbers(self->q, 2);
	CHECK_EQ(0, outcome(patient));
	CHECK_EQ(2, stat_of(self->q).sent);
}

TEST_F(future, a_send_that_has_gone_in_cannot_be_cancelled)
{
	struct weir_future *cancelled, *served;

	put_number(self->q, 0);
	cancelled = send_later(self->q, 9, WEIR_FOREVER);
	served = send_later(self->q, 1, WEIR_FOREVER);
	CHECK_EQ(0, weir_future_cancel(cancelled));
	CHECK_EQ(-ECANCELED, weir_future_result(cancelled));
	CHECK_EQ(-EALREADY, weir_future_cancel(cancelled));
	weir_future_put(cancelled);

	expect_numbers(self->q, 2);
	CHECK_EQ(-EALREADY, weir_future_cancel(served));
	CHECK_EQ(0, outcome(served));
}

/* Terminating */

TEST_F(future, after_a_terminate_sends_are_refused_and_receives_end)
{
	int number;
	struct weir_future *waiting = recv_later(self->q, &number, PATIENCE);

	CHECK_EQ(0, outcome(terminate_later(self->q)));
	CHECK_EQ(-EPIPE, outcome(waiting));
	CHECK_EQ(-EPIPE, outcome(send_later(self->q, 1, WEIR_FOREVER)));
	CHECK(error_mentions("terminated"));
	CHECK_EQ(-EPIPE, outcome(recv_later(self->q, &number, 0)));
	CHECK_EQ(0, outcome(terminate_later(self->q)));
}

static void expect_all_sends_ended(struct weir_future *end, void *sends_ended)
{
	CHECK_EQ(SENDS, *(atomic_int *)sends_ended);
}

TEST_F(future, terminate_ends_after_every_earlier_send)
{
	struct weir_future *sends[SENDS], *end;
	atomic_int ended = 0;

	for (int i = 0; i < SENDS; i++) {
		sends[i] = send_later(self->q, i, WEIR_FOREVER);
		count_end(sends[i], &ended);
	}
	end = terminate_later(self->q);
	CHECK_EQ(0, weir_future_on_end(end, expect_all_sends_ended, &ended));
	CHECK_EQ(-EPIPE, outcome(send_later(self->q, -1, WEIR_FOREVER)));
	CHECK_EQ(-EALREADY, weir_future_cancel(end));

	expect_numbers(self->q, SENDS - 2);
	CHECK(!weir_future_poll(end));
	CHECK_EQ(SENDS - 2, get_number(self->q, 0));
	CHECK_EQ(0, outcome(end));
	for (int i = 0; i < SENDS; i++) {
		CHECK_EQ(0, weir_future_result(sends[i]));
		weir_future_put(sends[i]);
	}
	CHECK_EQ(SENDS + 1, weir_dispatch(self->w, 0));
	CHECK_EQ(SENDS - 1, get_number(self->q, 0));
	CHECK_EQ(-EPIPE, get_number(self->q, 0));
}

TEST_F(future, a_blocking_terminate_keeps_earlier_sends)
{
	send_and_forget(self->q, 0, SENDS);
	CHECK_EQ(0, weir_queue_terminate(self->q));
	expect_numbers(self->q, SENDS);
	CHECK_EQ(-EPIPE, get_number(self->q, 0));
}

/* Limits and closing */

#define LOCAL_MAX_PARKED 65536
#define MAX_USER_PARKED "/sys/module/weir/parameters/max_user_parked"

static int park_up_to_the_limit(void *arg)
{
	const struct door *door = arg;
	int limit = door->local ? LOCAL_MAX_PARKED : SENDS, number;
	struct weir *w = door_context(door);
	struct weir_queue *q = number_queue(w, 1, door->flags);
	struct weir_future *f = NULL;

	send_and_forget(q, 0, 1 + limit);
	CHECK_EQ(-EDQUOT, weir_queue_send_async(q, "", 0, PATIENCE, &f));
	CHECK(error_mentions(door->local ? "65536" : "parameters"));
	CHECK(!f);

	/* A request that need not wait is no burden, and this one makes room. */
	CHECK_EQ(NUMBER_SIZE, outcome(recv_later(q, &number, PATIENCE)));
	send_and_forget(q, 0, 1);
	CHECK_EQ(limit, stat_of(q).waiting_senders);
	weir_queue_close(q);
	weir_close(w);
	return 0;
}

/* Returns the limit that there was. */
static long set_max_user_parked(long limit)
{
	FILE *file = fopen(MAX_USER_PARKED, "r+");
	long old;

	CHECK(file && fscanf(file, "%ld", &old) == 1);
	rewind(file);
	fprintf(file, "%ld", limit);
	CHECK_EQ(0, fclose(file));
	return old;
}

/* In a child, so that the module gets its limit back even after a failure. */
TEST_F_TIMEOUT(future, parked_sends_are_limited, 120)
{
	long old = variant->door->local ? 0 : set_max_user_parked(SENDS);
	int status = child_reap(
		child_start(park_up_to_the_limit, (void *)variant->door));

	if (!variant->door->local)
		set_max_user_parked(old);
	CHECK_EQ(0, status);
}

TEST_F(future, closing_a_handle_cancels_only_its_own_futures)
{
	struct weir_future *served, *cancelled, *kept;
	struct weir_queue *closing;
	int numbers[3];

	CHECK_EQ(0, weir_queue_dup(self->q, variant->door->flags, &closing));
	served = recv_later(closing, &numbers[0], WEIR_FOREVER);
	cancelled = recv_later(closing, &numbers[1], WEIR_FOREVER);
	kept = recv_later(self->q, &numbers[2], WEIR_FOREVER);
	put_number(self->q, 5);
	weir_queue_close(closing);

	CHECK_EQ(NUMBER_SIZE, weir_future_result(served));
	CHECK_EQ(5, numbers[0]);
	CHECK_EQ(-ECANCELED, weir_future_result(cancelled));
	put_number(self->q, 6);
	CHECK_EQ(NUMBER_SIZE, outcome(kept));
	CHECK_EQ(6, numbers[2]);
	weir_future_put(served);
	weir_future_put(cancelled);
}

TEST_F(future, closing_cancels_the_wait_but_not_the_terminate)
{
	struct weir_queue *closing;
	struct weir_future *end;

	send_and_forget(self->q, 0, 3);
	CHECK_EQ(0, weir_queue_dup(self->q, variant->door->flags, &closing));
	end = terminate_later(closing);
	weir_queue_close(closing);
	CHECK_EQ(-ECANCELED, outcome(end));
	expect_numbers(self->q, 3);
	CHECK_EQ(-EPIPE, get_number(self->q, 0));
}

/* Races */

#define RACES 1500

struct race {
	struct weir_queue *q;
	int rounds;
	bool arrived[RACES];
};

static long collect(void *arg)
{
	struct race *race = arg;
	uint64_t seed = 1;
	int number;

	while ((number = get_number(race->q, PATIENCE)) >= 0) {
		CHECK(!race->arrived[number]);
		race->arrived[number] = true;
		spin_ns(random_below(&seed, 100 * MICROSECOND));
	}
	return number;
}

/* Cancels @f, perhaps too late, or leaves it to its timeout. */
static int64_t abandon(struct weir_future *f, bool cancels, uint64_t *seed)
{
	int64_t result;
	int ret;

	if (!cancels)
		return outcome(f);
	spin_ns(random_below(seed, 50 * MICROSECOND));
	ret = weir_future_cancel(f);
	result = outcome(f);
	CHECK_EQ(result == -ECANCELED ? 0 : -EALREADY, ret);
	return result;
}

static int64_t race_timeout(bool cancels, uint64_t *seed)
{
	return cancels ? WEIR_FOREVER :
			 1 + random_below(seed, 50 * MICROSECOND);
}

TEST_F(future, an_abandoned_send_arrives_or_leaves_no_trace)
{
	struct race race = { .q = self->q, .rounds = scaled(RACES) };
	bool accepted[RACES] = {};
	struct call receiver;
	uint64_t seed = 2;

	call_start(&receiver, collect, &race);
	for (int i = 0; i < race.rounds; i++) {
		struct weir_future *f =
			send_later(self->q, i, race_timeout(i % 2, &seed));
		int64_t result = abandon(f, i % 2, &seed);

		accepted[i] = !result;
		CHECK(!result || result == (i % 2 ? -ECANCELED : -ETIMEDOUT));
	}
	CHECK_EQ(0, weir_queue_terminate(self->q));
	CHECK_EQ(-EPIPE, call_finish(&receiver));
	CHECK(!memcmp(accepted, race.arrived, sizeof(accepted)));
}

static long supply(void *arg)
{
	struct race *race = arg;
	uint64_t seed = 3;

	for (int i = 0; i < race->rounds; i++) {
		spin_ns(random_below(&seed, 100 * MICROSECOND));
		put_number(race->q, i);
	}
	return 0;
}

TEST_F(future, an_abandoned_receive_loses_no_message)
{
	struct race race = { .q = self->q, .rounds = scaled(RACES) };
	struct call sender;
	uint64_t seed = 4;

	call_start(&sender, supply, &race);
	for (int i = 0, next = 0; next < race.rounds; i++) {
		int number = -1;
		struct weir_future *f = recv_later(self->q, &number,
						   race_timeout(i % 2, &seed));

		if (abandon(f, i % 2, &seed) == NUMBER_SIZE)
			CHECK_EQ(next++, number);
		else
			CHECK_EQ(-1, number);
	}
	call_finish(&sender);
	CHECK_EQ(-EAGAIN, get_number(self->q, 0));
}

#define PAIRS 3
#define ROUNDS 300

struct crowd {
	struct weir *w;
	struct weir_queue *q;
	int rounds;
	atomic_int next, callbacks;
	atomic_int deliveries[PAIRS * ROUNDS];
	atomic_bool over;
};

static long crowd_send(void *arg)
{
	struct crowd *crowd = arg;

	for (int i = 0; i < crowd->rounds; i++) {
		struct weir_future *f =
			send_later(crowd->q, crowd->next++, WEIR_FOREVER);

		count_end(f, &crowd->callbacks);
		CHECK_EQ(0, outcome(f));
	}
	return 0;
}

struct receipt {
	struct crowd *crowd;
	int number;
};

static int64_t note_delivery(struct weir_future *f, void *arg,
			     struct weir_future **next)
{
	struct receipt *receipt = arg;

	return ++receipt->crowd->deliveries[receipt->number];
}

static long crowd_receive(void *arg)
{
	struct receipt receipt = { .crowd = arg };
	struct crowd *crowd = arg;
	struct weir_future *f, *chain;

	for (int i = 0; i < crowd->rounds; i++) {
		f = recv_later(crowd->q, &receipt.number, WEIR_FOREVER);
		chain = then(f, note_delivery, &receipt);
		count_end(chain, &crowd->callbacks);
		CHECK_EQ(1, outcome(chain));
	}
	return 0;
}

static long crowd_dispatch(void *arg)
{
	struct crowd *crowd = arg;
	long callbacks = 0;

	while (!crowd->over)
		callbacks += weir_dispatch(crowd->w, MOMENT);
	return callbacks;
}

TEST_F(future, many_threads_wait_and_dispatch)
{
	struct crowd crowd = {
		.w = self->w,
		.q = self->q,
		.rounds = scaled(ROUNDS),
	};
	struct call users[2 * PAIRS], dispatchers[2];
	int total = 2 * PAIRS * crowd.rounds;

	for (int i = 0; i < 2 * PAIRS; i++)
		call_start(&users[i], i % 2 ? crowd_send : crowd_receive,
			   &crowd);
	/* At first the waiters have only each other to watch the port. */
	WAIT_UNTIL(crowd.next >= PAIRS * crowd.rounds / 2);
	for (int i = 0; i < 2; i++)
		call_start(&dispatchers[i], crowd_dispatch, &crowd);
	for (int i = 0; i < 2 * PAIRS; i++)
		call_finish(&users[i]);
	WAIT_UNTIL(crowd.callbacks >= total);
	crowd.over = true;
	CHECK_EQ(total,
		 call_finish(&dispatchers[0]) + call_finish(&dispatchers[1]));
	CHECK_EQ(0, weir_dispatch(self->w, 0));
}

/* Fork */

struct family {
	struct weir *w;
	struct weir_queue *q;
	struct weir_future *parents;
	bool local;
	atomic_int calls;
};

static int use_own_futures(void *arg)
{
	struct family *family = arg;
	struct weir_future *f;

	CHECK_EQ(-ESTALE, weir_future_wait(family->parents, PATIENCE));
	CHECK(error_mentions("forked"));
	CHECK_EQ(-ESTALE, weir_future_cancel(family->parents));
	CHECK_EQ(-ESTALE, weir_future_result(family->parents));
	weir_future_put(family->parents);

	if (family->local) {
		CHECK_EQ(-EOPNOTSUPP,
			 weir_queue_terminate_async(family->q, &f));
	} else {
		put_number(family->q, 5);
		/* The parent's future holds the only cell until it is ended. */
		f = send_later(family->q, 6, MOMENT);
		count_end(f, &family->calls);
		while (!family->calls)
			CHECK(weir_dispatch(family->w, WEIR_FOREVER) >= 0);
		CHECK_EQ(-ETIMEDOUT, outcome(f));
	}
	weir_queue_close(family->q);
	weir_close(family->w);
	return family->calls != !family->local;
}

TEST_F(future, futures_stay_with_the_parent)
{
	struct family family = {
		.w = self->w,
		.q = self->q,
		.local = variant->door->local,
	};
	struct weir_future *due = ended_future(self->w);
	int number, fd = weir_fd(self->w);

	family.parents = recv_later(self->q, &number, WEIR_FOREVER);
	count_end(family.parents, &family.calls);
	count_end(due, &family.calls);
	weir_future_put(due);
	CHECK_EQ(0, child_reap(child_start(use_own_futures, &family)));

	if (family.local)
		put_number(self->q, 5);
	CHECK(is_readable(fd, 0));
	CHECK_EQ(2, weir_dispatch(self->w, 0));
	CHECK_EQ(NUMBER_SIZE, outcome(family.parents));
	CHECK_EQ(5, number);
}

TEST_HARNESS_MAIN
