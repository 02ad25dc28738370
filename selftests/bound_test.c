// SPDX-License-Identifier: GPL-2.0-only
/* A queue that carries a pool's buffers, within one process. */
#include "buffers.h"
#include "scene_fixtures.h"

static void begin(struct weir_queue_opts opts)
{
	pool_create(NULL, POOL());
	bound_create(NULL, opts);
}

static void begin_full(unsigned int overflow)
{
	begin(OPTS(.capacity = 1, .overflow = overflow));
	CHECK_EQ(0, bound_send_number(scene.q, 1));
}

static void close_queue(void)
{
	door_close(&scene.h);
	weir_queue_close(scene.q);
	scene.q = NULL;
}

TEST_F(each_door, receiver_gets_the_same_memory)
{
	struct weir_buf sent, got;

	begin(OPTS(.priorities = 2));
	ASSERT_EQ(-EAGAIN, bound_recv(scene.q, &got, 0));
	ASSERT_EQ(-ETIMEDOUT, bound_recv(scene.q, &got, A_MOMENT));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	sent = pool_get();
	sent.len = 5;
	sent.tag = UINT64_MAX;
	sent.priority = 1;
	ASSERT_EQ(0, bound_send(scene.q, &sent, 0));
	ASSERT_EQ(2, pool_stat().carried);
	ASSERT_EQ(0, pool_stat().held);
	ASSERT_EQ(-ESTALE, pool_release(&sent));
	ASSERT_EQ(-ESTALE, bound_send(scene.q, &sent, 0));

	ASSERT_EQ(0, bound_recv(scene.q, &got, 0));
	ASSERT_EQ(sent.data, got.data);
	ASSERT_EQ(sent.size, got.size);
	ASSERT_EQ(5, got.len);
	ASSERT_EQ(UINT64_MAX, got.tag);
	ASSERT_EQ(1, got.priority);
	ASSERT_EQ(1, pool_stat().held);
	ASSERT_EQ(-ESTALE, pool_release(&sent));
	ASSERT_EQ(0, pool_release(&got));
	bound_ack_number(&scene.h, 1);
	pool_expect_free(4);
}

static long wait_to_send(void *buf)
{
	return bound_send(scene.q, buf, PATIENCE);
}

static void start_sender(struct call *sender, struct weir_buf *buf)
{
	*buf = pool_get();
	memset(buf->data, 0, buf->size);
	call_start(sender, wait_to_send, buf);
	wait_for_senders(scene.q, 1);
}

TEST_F(each_door, failed_send_leaves_it_with_the_sender)
{
	struct weir_buf buf;
	struct call sender;

	begin_full(WEIR_OVERFLOW_WAIT);
	start_sender(&sender, &buf);
	WAIT_UNTIL((call_interrupt(&sender), sender.returned));
	ASSERT_EQ(scene.door->ops->async ? -ECANCELED : -EINTR,
		  call_finish(&sender));
	ASSERT_EQ(-EAGAIN, bound_send(scene.q, &buf, 0));
	ASSERT_EQ(-ETIMEDOUT, bound_send(scene.q, &buf, A_MOMENT));
	buf.len++;
	ASSERT_EQ(-EMSGSIZE, bound_send(scene.q, &buf, 0));
	buf.len--;
	buf.priority = 1;
	ASSERT_EQ(-EINVAL, bound_send(scene.q, &buf, 0));
	buf.priority = 0;
	ASSERT_EQ(0, door_terminate(&scene.h));
	ASSERT_EQ(-EPIPE, bound_send(scene.q, &buf, 0));
	ASSERT_EQ(0, pool_release(&buf));
	bound_ack_number(&scene.h, 1);
	ASSERT_EQ(-EPIPE, bound_recv(scene.q, &buf, PATIENCE));
	pool_expect_free(4);
}

TEST_F(each_door, terminate_ends_only_a_blocked_send)
{
	bool keeps_place = scene.door->ops->async;
	struct weir_buf buf;
	struct call sender;

	begin_full(WEIR_OVERFLOW_WAIT);
	start_sender(&sender, &buf);
	ASSERT_EQ(0, weir_queue_terminate(scene.q));
	bound_ack_number(&scene.h, 1);
	ASSERT_EQ(keeps_place ? 0 : -EPIPE, call_finish(&sender));
	ASSERT_EQ(keeps_place ? -ESTALE : 0, pool_release(&buf));
	if (keeps_place)
		bound_ack_number(&scene.h, 0);
	pool_expect_free(4);
}

TEST_F(each_door, buffer_released_while_waiting_is_not_sent)
{
	struct weir_buf buf, copy;
	struct call sender;

	begin_full(WEIR_OVERFLOW_WAIT);
	start_sender(&sender, &buf);
	copy = buf;
	ASSERT_EQ(0, pool_release(&copy));
	bound_ack_number(&scene.h, 1);
	ASSERT_EQ(-ESTALE, call_finish(&sender));
	ASSERT_EQ(0, stat_of(scene.q).queued);
	pool_expect_free(4);
}

TEST_F(each_door, policies_account_for_every_buffer)
{
	struct weir_buf buf;

	begin_full(WEIR_OVERFLOW_REJECT);
	buf = pool_get();
	ASSERT_EQ(-ENOBUFS, bound_send(scene.q, &buf, 0));
	ASSERT_EQ(0, pool_release(&buf));

	for (int oldest = 0; oldest < 2; oldest++) {
		begin_full(WEIR_OVERFLOW_DISCARD + oldest);
		for (int number = 2; number <= 9; number++)
			ASSERT_EQ(oldest ? 0 : WEIR_DROPPED,
				  bound_send_number(scene.q, number));
		ASSERT_EQ(8, stat_of(scene.q).dropped);
		bound_ack_number(&scene.h, oldest ? 9 : 1);
		pool_expect_free(4);
	}
}

TEST_F(each_door, queue_keeps_it_until_the_ack)
{
	struct weir_msg msg;

	begin(OPTS(.max_deliveries = 2));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	for (int delivery = 1; delivery <= 2; delivery++) {
		msg = bound_take_number(&scene.h, 1);
		ASSERT_EQ(delivery, msg.deliveries);
		ASSERT_EQ(0, door_nack(&scene.h, &msg, A_MOMENT));
	}
	ASSERT_EQ(1, stat_of(scene.q).set_aside);
	ASSERT_EQ(1, pool_stat().carried);
	ASSERT_EQ(1, weir_queue_requeue(scene.q, 1));
	msg = bound_take_number(&scene.h, 1);
	ASSERT_EQ(3, pool_stat().free);
	ASSERT_EQ(0, door_ack(&scene.h, &msg));
	ASSERT_EQ(-ESTALE, door_ack(&scene.h, &msg));
	pool_expect_free(4);
}

TEST_F(each_door, expired_lease_is_delivered_again)
{
	struct weir_msg msg;
	struct weir_buf buf;

	begin(OPTS(.lease_ns = A_MOMENT));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	ASSERT_EQ(0, bound_take(&scene.h, &msg, 0));
	ASSERT_EQ(0, bound_recv(scene.q, &buf, PATIENCE));
	ASSERT_EQ(-ESTALE, door_ack(&scene.h, &msg));
	ASSERT_EQ(0, pool_release(&buf));
	pool_expect_free(4);
}

TEST_F(each_door, closing_the_queue_gives_all_back)
{
	struct weir_msg msg;

	begin(OPTS(.capacity = 1, .max_capacity = 8, .max_deliveries = 1,
		   .flags = WEIR_ELASTIC));
	for (int number = 1; number <= 4; number++)
		ASSERT_EQ(0, bound_send_number(scene.q, number));
	msg = bound_take_number(&scene.h, 1);
	ASSERT_EQ(0, door_nack(&scene.h, &msg, 0));
	bound_take_number(&scene.h, 2);
	close_queue();
	pool_expect_free(4);
}

TEST_F(each_door, buffer_is_sent_on_and_then_scrubbed)
{
	struct weir_queue *first;
	struct weir_buf buf;

	pool_create(NULL, POOL(.capacity = 1, .flags = WEIR_SCRUBBED));
	bound_create(NULL, OPTS());
	first = scene_dup(0);
	bound_create(NULL, OPTS());
	ASSERT_EQ(0, bound_send_number(first, 7));
	ASSERT_EQ(0, bound_recv(first, &buf, 0));
	ASSERT_EQ(0, bound_send(scene.q, &buf, 0));
	weir_queue_close(first);
	bound_ack_number(&scene.h, 7);
	buf = pool_get();
	CHECK(is_filled(buf.data, buf.size, 0));
}

static long send_numbers(void *unused)
{
	for (unsigned int number = 0; number < scaled(500); number++)
		CHECK_EQ(0, bound_send_number(scene.q, number));
	return 0;
}

TEST_F(each_door, stream_keeps_its_order)
{
	struct call sender;

	begin(OPTS(.capacity = 2));
	call_start(&sender, send_numbers, NULL);
	for (unsigned int number = 0; number < scaled(500); number++)
		bound_ack_number(&scene.h, number);
	call_finish(&sender);
	pool_expect_free(4);
}

TEST_F(each_door, wrong_kinds_are_refused)
{
	struct weir_queue_opts opts;
	struct weir_msg msg = {};
	struct weir_pool *other;
	struct weir_queue *q;
	struct weir_buf buf;

	begin_full(WEIR_OVERFLOW_DISCARD_OLDEST);
	ASSERT_EQ(-EPROTOTYPE, scene_send(1, 0));
	ASSERT_EQ(-EPROTOTYPE, scene_recv(0));
	ASSERT_EQ(-EPROTOTYPE, weir_queue_reserve(scene.q, &msg, 0));
	ASSERT_EQ(-EPROTOTYPE, weir_queue_peek(scene.q, &msg));
	CHECK_SAYS("buffer");

	ASSERT_EQ(0, pool_try_create(NULL, POOL(), &other));
	ASSERT_EQ(0, weir_pool_acquire(other, &buf, 0));
	ASSERT_EQ(-ESTALE, bound_send(scene.q, &buf, 0));
	ASSERT_EQ(-EINVAL, weir_queue_attach(scene.q, other));
	bound_ack_number(&scene.h, 1);

	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &q));
	ASSERT_EQ(-EPROTOTYPE, bound_send(q, &buf, 0));
	ASSERT_EQ(-EPROTOTYPE, bound_recv(q, &buf, 0));
	CHECK_SAYS("not bound");
	opts = OPTS(.size = sizeof(opts), .pool = other, .dead_letter = q);
	ASSERT_EQ(-EINVAL, weir_queue_create(scene.w, NULL, &opts, &q));
	CHECK_SAYS("dead-letter");
	ASSERT_EQ(-EINVAL, scene_try_create(NULL, OPTS(.pool = other), &q));
	CHECK_SAYS("the pool sets the size");
	weir_queue_close(q);
	weir_pool_close(other);
}

TEST_HARNESS_MAIN
