// SPDX-License-Identifier: GPL-2.0-only
/* Queues at the two ends of a chain: acknowledging, stalls, and deaths. */
#include <signal.h>

#include "stream_util.h"

/* A queue that has the numbers from 0 up to @count. */
static struct weir_queue *filled(struct weir *w, unsigned int capacity,
				 const struct door *door, int count)
{
	struct weir_queue *q = number_queue(w, capacity, door->flags);

	for (int i = 0; i < count; i++)
		put_number(q, i);
	return q;
}

static struct weir_stream *batch_sizes(struct weir_queue *q, size_t count)
{
	return weir_stream_map(weir_stream_batch(weir_stream_queue(q), count),
			       count_parts, NULL);
}

static struct weir_stream *twice(void *arg, struct weir_item *item)
{
	return weir_stream_take(weir_stream_repeat(item), 2);
}

TEST_F(future, message_is_acknowledged_with_its_last_piece)
{
	struct weir_stream *s =
		weir_stream_flatten(numbers_of(self->q), twice, NULL);
	struct weir_item first, second;

	put_number(self->q, 5);
	ASSERT_EQ(1, weir_stream_next(s, &first, 0));
	ASSERT_EQ(1, weir_stream_next(s, &second, 0));
	EXPECT_EQ(1, weir_item_msg(&second)->deliveries);
	EXPECT_EQ(-EAGAIN, next_value(s, 0));
	weir_stream_close(s);
	weir_item_ack(&second);
	EXPECT_EQ(1, stat_of(self->q).held);
	EXPECT_EQ(5, *(int *)first.data);
	weir_item_ack(&first);
	EXPECT_EQ(1, stat_of(self->q).acked);
}

TEST_F(future, early_close_puts_messages_back_in_order)
{
	struct weir_queue *q = filled(self->w, 16, variant->door, 9);
	struct weir_stream *s = weir_stream_batch(numbers_of(q), 2);
	struct weir_msg msg;

	s = weir_stream_map_future(s, 8, is_ready, NULL);
	EXPECT_EQ(1, weir_stream_consume(weir_stream_take(s, 1)));
	for (int i = 2; i < 9; i++) {
		ASSERT_EQ(0, weir_queue_take(q, &msg, 0));
		EXPECT_EQ(i, *(int *)msg.data);
		EXPECT_EQ(1, msg.deliveries);
	}
	weir_queue_close(q);
}

TEST_F(future, message_that_came_for_a_closed_stream_goes_back)
{
	struct weir_stream *s = numbers_of(self->q);

	EXPECT_EQ(-EAGAIN, next_value(s, 0));
	put_number(self->q, 5);
	weir_stream_close(s);
	EXPECT_EQ(5, get_number(self->q, 0));
}

TEST_F(future, cancelled_next_loses_nothing)
{
	struct weir_stream *s = numbers_of(self->q);
	struct weir_future *f;
	struct weir_item item;

	ASSERT_EQ(0, weir_stream_next_async(self->w, s, &item, &f));
	EXPECT_FALSE(weir_future_poll(f));
	put_number(self->q, 5);
	EXPECT_EQ(0, weir_future_cancel(f));
	EXPECT_EQ(-ECANCELED, outcome(f));
	weir_queue_terminate(self->q);
	CHECK_GIVES(s, 5);
}

static int fail_at_first(void *arg, struct weir_item *item)
{
	return item->value == 1 && weir_item_msg(item)->deliveries == 1 ? -EIO :
									  0;
}

TEST_F(future, nacked_message_is_read_again_before_the_end)
{
	struct weir_queue *q = filled(self->w, 4, variant->door, 3);
	struct weir_stream *s = numbers_of(q);

	weir_queue_terminate(q);
	weir_queue_close(q);
	s = weir_stream_map_future(s, 8, is_ready, NULL);
	CHECK_GIVES(weir_stream_map(s, fail_at_first, NULL), 0, -EIO, 2, 1);
}

static int narrow(void *arg, struct weir_item *item)
{
	int value = item->value, *number = weir_item_alloc(item, NUMBER_SIZE);

	CHECK(number);
	*number = value;
	return 0;
}

static struct weir_stream *number_range(int count)
{
	return weir_stream_map(weir_stream_range(0, count), narrow, NULL);
}

TEST_F(future, batch_may_be_larger_than_the_queue)
{
	struct weir_queue *q = filled(self->w, 4, variant->door, 0);
	struct weir_stream *s = weir_stream_queue(q);
	struct weir_future *sent;

	ASSERT_EQ(0, weir_stream_send_async(self->w, number_range(10), q,
					    WEIR_THEN_TERMINATE, &sent));
	s = weir_stream_batch(weir_stream_map_future(s, 2, is_ready, NULL),
			      100);
	CHECK_GIVES(weir_stream_map(s, count_parts, NULL), 4, 4, 2);
	EXPECT_EQ(10, outcome(sent));
	EXPECT_EQ(10, stat_of(q).acked);
	weir_queue_close(q);
}

TEST_F(future, batches_that_fill_a_queue_together_are_cut)
{
	struct weir_queue *q = filled(self->w, 4, variant->door, 2);
	struct weir_stream *s = batch_sizes(q, 3);
	struct weir_msg others[2];

	ASSERT_EQ(2, weir_queue_take_batch(q, others, 2, 0));
	put_number(q, 2);
	EXPECT_EQ(-ETIMEDOUT, next_value(s, MOMENT));
	put_number(q, 3);
	EXPECT_EQ(2, next_value(s, PATIENCE));
	weir_stream_close(s);
	weir_queue_close(q);
}

TEST_F(future, batch_may_be_larger_than_the_pool)
{
	struct weir_pool_opts pool = { .size = sizeof(pool), .capacity = 2 };
	struct weir_queue_opts opts = { .size = sizeof(opts), .capacity = 8 };
	struct weir_stream *s;
	struct weir_queue *q;
	struct weir_buf buf;

	ASSERT_EQ(0, weir_pool_create(self->w, NULL, &pool, &opts.pool));
	ASSERT_EQ(0, weir_queue_create(self->w, NULL, &opts, &q));
	while (!weir_pool_acquire(opts.pool, &buf, 0))
		ASSERT_EQ(0, weir_queue_send_buf(q, &buf, 0));
	s = batch_sizes(q, 4);
	EXPECT_EQ(2, next_value(s, PATIENCE));
	EXPECT_EQ(0, weir_pool_acquire(opts.pool, &buf, 0));
	weir_stream_close(s);
	weir_queue_close(q);
	weir_pool_close(opts.pool);
}

TEST_F(future, batch_is_cut_by_time)
{
	struct weir_queue *q = filled(self->w, 8, variant->door, 2);
	struct weir_stream *s =
		weir_stream_batch_within(numbers_of(q), 4, MOMENT);
	int64_t start = now_ns();
	struct weir_future *f;
	struct weir_item item;

	s = weir_stream_map(s, count_parts, NULL);
	EXPECT_EQ(2, next_value(s, PATIENCE));
	EXPECT_GE(now_ns() - start, MOMENT);
	put_number(q, 2);
	ASSERT_EQ(0, weir_stream_next_async(self->w, s, &item, &f));
	EXPECT_EQ(1, outcome(f));
	EXPECT_EQ(1, item.count);
	EXPECT_GE(now_ns() - start, 2 * MOMENT);
	weir_item_untake(&item);
	weir_stream_close(s);

	s = weir_stream_batch_within(numbers_of(q), 4, 0);
	put_number(q, 3);
	s = weir_stream_map(s, count_parts, NULL);
	EXPECT_EQ(2, next_value(s, 0));
	weir_stream_close(s);
	weir_queue_close(q);
}

TEST_F(future, back_pressure_reaches_the_source)
{
	struct weir_queue *from = filled(self->w, 8, variant->door, 8);
	struct weir_future *f;

	ASSERT_EQ(0, weir_stream_send_async(self->w, weir_stream_queue(from),
					    self->q, 0, &f));
	EXPECT_FALSE(weir_future_poll(f));
	EXPECT_EQ(1, stat_of(from).acked);
	EXPECT_EQ(6, stat_of(from).queued);

	/* The waiting send goes in before the cancel, so it must not come back. */
	EXPECT_EQ(0, get_number(self->q, 0));
	wait_for_senders(self->q, 0);
	weir_future_cancel(f);
	EXPECT_EQ(-ECANCELED, outcome(f));
	EXPECT_EQ(1, get_number(self->q, 0));
	EXPECT_EQ(2, get_number(from, 0));
	weir_queue_close(from);
}

TEST_F(future, failed_send_explains_and_does_not_terminate)
{
	EXPECT_EQ(-EMSGSIZE, weir_stream_send(weir_stream_range(0, 1), self->q,
					      WEIR_THEN_TERMINATE));
	EXPECT_TRUE(error_mentions("has 8 bytes"));
	EXPECT_EQ(-EINVAL,
		  weir_stream_send(weir_stream_batch(number_range(1), 1),
				   self->q, WEIR_THEN_TERMINATE));
	EXPECT_TRUE(error_mentions("map it to bytes"));
	EXPECT_EQ(-EINVAL, weir_stream_send(number_range(1), self->q, 2));
	EXPECT_EQ(0, weir_stream_send(weir_stream_empty(), self->q,
				      WEIR_THEN_TERMINATE));
	EXPECT_EQ(-EPIPE, weir_stream_send(number_range(1), self->q, 0));
	EXPECT_TRUE(error_mentions("was terminated"));
}

#ifndef LOCAL_ONLY

TEST(subscription_is_a_stream)
{
	struct weir *w = door_context(&mapped_door);
	struct weir_topic *topic;
	struct weir_queue *q;

	ASSERT_EQ(0, weir_topic_create(w, NULL, NULL, &topic));
	ASSERT_EQ(0, weir_topic_subscribe(topic, NULL, NULL, &q));
	EXPECT_EQ(3, weir_stream_send(number_range(3), weir_topic_queue(topic),
				      WEIR_THEN_TERMINATE));
	CHECK_GIVES(numbers_of(q), 0, 1, 2);
}

static int read_batches(void *q)
{
	int64_t sum = 0;

	CHECK_EQ(1, weir_stream_fold(batch_sizes(q, 8), &sum, add_value, NULL));
	return sum;
}

/* The queue cannot end while another process holds a message, as its batch might. */
TEST(batch_does_not_wait_for_another_process_at_the_end)
{
	struct weir_queue *q =
		filled(door_context(&mapped_door), 16, &mapped_door, 3);
	struct weir_msg mine;
	pid_t child;

	ASSERT_EQ(0, weir_queue_take(q, &mine, 0));
	child = child_start(read_batches, q);
	WAIT_UNTIL(stat_of(q).held == 3);
	weir_queue_terminate(q);
	WAIT_UNTIL(stat_of(q).acked == 2);
	weir_queue_ack(q, &mine);
	EXPECT_EQ(2, child_reap(child));
}

static int die_at_batch_of_four(void *arg, const struct weir_item *batch)
{
	if (batch->parts[0].value == 4)
		raise(SIGKILL);
	return 0;
}

static int leave_alone(void *arg, struct weir_item *item)
{
	return 0;
}

struct victim {
	struct weir *w;
	struct weir_queue *q;
};

static int run_until_killed(void *arg)
{
	struct weir_executor_opts opts = { WEIR_FIXED(2) };
	struct victim *victim = arg;
	struct weir_executor *ex;
	struct weir_stream *s;

	CHECK_EQ(0, weir_executor_create(victim->w, NULL, &opts, &ex));
	s = weir_stream_map_on(numbers_of(victim->q), ex, 3, leave_alone, NULL);
	return weir_stream_for_each(weir_stream_batch(s, 4),
				    die_at_batch_of_four, NULL);
}

TEST(death_in_mid_chain_redelivers_what_was_not_dealt_with)
{
	struct victim victim = { .w = door_context(&mapped_door) };
	struct weir_msg msg;

	victim.q = filled(victim.w, 16, &mapped_door, 12);
	ASSERT_EQ(128 + SIGKILL,
		  child_reap(child_start(run_until_killed, &victim)));
	WAIT_UNTIL(stat_of(victim.q).queued == 8);
	/* Four were in the batch, and two more were being mapped. */
	for (int i = 4; i < 12; i++) {
		ASSERT_EQ(0, weir_queue_take(victim.q, &msg, 0));
		EXPECT_EQ(i, *(int *)msg.data);
		EXPECT_EQ(i < 10 ? 2 : 1, msg.deliveries);
	}
}

#endif

TEST_HARNESS_MAIN
