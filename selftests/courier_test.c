// SPDX-License-Identifier: GPL-2.0-only
/* Message numbers, and holders that only pass messages on. */
#include <errno.h>
#include <kselftest_harness.h>
#include <sys/epoll.h>
#include <weir_courier.h>

#include "util.h"

#define MESSAGES 3

FIXTURE(courier) {
	struct weir *w;
	struct weir_queue *q;
};

FIXTURE_SETUP(courier)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = MESSAGES,
		.priorities = 2,
		.max_deliveries = 1,
	};

	ASSERT_EQ(0, weir_open(NULL, &self->w));
	ASSERT_EQ(0, weir_queue_create(self->w, NULL, &opts, &self->q));
}

FIXTURE_TEARDOWN(courier)
{
	weir_queue_close(self->q);
	weir_close(self->w);
}

static uint64_t number_of(struct weir_queue *q, const struct weir_msg *msg)
{
	uint64_t number;

	CHECK_EQ(0, weir_queue_identify(q, msg, &number, 1));
	return number;
}

static uint64_t post(struct weir_queue *q, struct weir_msg *msg,
		     unsigned int priority)
{
	CHECK_EQ(0, weir_queue_reserve(q, msg, 0));
	CHECK_EQ(0, number_of(q, msg));
	msg->len = 0;
	msg->priority = priority;
	CHECK_EQ(0, weir_queue_commit(q, msg));
	return number_of(q, msg);
}

static int die_as_courier(void *q)
{
	struct weir_msg msgs[MESSAGES];

	CHECK_EQ(0, weir_queue_become_courier(q));
	CHECK_EQ(MESSAGES, weir_queue_take_batch(q, msgs, MESSAGES, 0));
	return 0;
}

static int die_as_consumer(void *q)
{
	struct weir_msg msg;

	return weir_queue_take(q, &msg, 0);
}

TEST_F(courier, its_death_changes_no_count_order_or_number)
{
	uint64_t numbers[MESSAGES];
	struct weir_msg msg;

	for (int i = 0; i < MESSAGES; i++)
		numbers[i] = post(self->q, &msg, 0);
	for (int round = 0; round < 2; round++)
		ASSERT_EQ(0, child_reap(child_start(die_as_courier, self->q)));
	for (int i = 0; i < MESSAGES; i++) {
		ASSERT_EQ(0, weir_queue_take(self->q, &msg, PATIENCE));
		ASSERT_EQ(1, msg.deliveries);
		ASSERT_EQ(numbers[i], number_of(self->q, &msg));
	}
}

TEST_F(courier, the_next_member_is_an_ordinary_one)
{
	struct weir_msg first, msg;
	uint64_t number = post(self->q, &first, 0);

	for (int i = 1; i < MESSAGES; i++)
		post(self->q, &msg, 0);
	ASSERT_EQ(0, child_reap(child_start(die_as_courier, self->q)));
	ASSERT_EQ(0, child_reap(child_start(die_as_consumer, self->q)));
	WAIT_UNTIL(stat_of(self->q).set_aside == 1);
	ASSERT_EQ(number | WEIR_SET_ASIDE, number_of(self->q, &first));
	ASSERT_EQ(1, weir_queue_requeue(self->q, 1));
	ASSERT_EQ(number, number_of(self->q, &first));
}

/* Long enough for the positions to wrap around. */
TEST_F(courier, numbers_never_repeat)
{
	uint64_t last[2] = {};
	struct weir_msg msg;

	for (int i = 0; i < 6200; i++) {
		uint64_t number = post(self->q, &msg, i % 2);

		CHECK(number > last[i % 2] && number != last[!(i % 2)]);
		CHECK(number < WEIR_SET_ASIDE);
		last[i % 2] = number;
		CHECK_EQ(0, weir_queue_recv(self->q, NULL, 0, 0));
		CHECK_EQ(0, number_of(self->q, &msg));
	}
}

TEST_F(courier, each_ack_is_an_edge)
{
	struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
	struct weir_msg sent[2], taken[2];
	int fd = epoll_create1(0);

	post(self->q, &sent[0], 0);
	post(self->q, &sent[1], 0);
	ASSERT_EQ(2, weir_queue_take_batch(self->q, taken, 2, 0));
	ASSERT_EQ(0,
		  epoll_ctl(fd, EPOLL_CTL_ADD, weir_queue_fd(self->q), &event));
	ASSERT_EQ(1, epoll_wait(fd, &event, 1, 0));
	for (int i = 1; i >= 0; i--) {
		ASSERT_EQ(0, epoll_wait(fd, &event, 1, 0));
		ASSERT_NE(0, number_of(self->q, &sent[i]));
		ASSERT_EQ(0, weir_queue_ack(self->q, &taken[i]));
		ASSERT_EQ(1, epoll_wait(fd, &event, 1, 0));
		ASSERT_EQ(0, number_of(self->q, &sent[i]));
	}
}

TEST_F(courier, bad_requests_are_refused)
{
	struct weir_msg msg = { .reserved32 = MESSAGES };
	struct weir_queue *sender;
	uint64_t number;

	ASSERT_EQ(-EINVAL, weir_queue_identify(self->q, &msg, &number, 1));
	ASSERT_EQ(-EFAULT, weir_queue_identify(self->q, NULL, &number, 1));
	ASSERT_EQ(0, weir_queue_dup(self->q, WEIR_SEND, &sender));
	ASSERT_EQ(-EACCES, weir_queue_become_courier(sender));
	weir_queue_close(sender);
}

TEST_HARNESS_MAIN
