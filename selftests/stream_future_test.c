// SPDX-License-Identifier: GPL-2.0-only
/* Promises and delays, and the streams that wait for futures and tasks. */
#include "stream_util.h"

#define HOUR (3600 * SECOND)

static long end_with_42(void *promise)
{
	sleep_ns(MILLISECOND);
	return weir_promise_end(promise, 42);
}

static struct weir_future *promised(struct weir *w,
				    struct weir_promise **promise)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_promise_create(w, promise, &f));
	return f;
}

static struct weir_future *delay(struct weir *w, int64_t span)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_future_delay(w, span, &f));
	return f;
}

TEST_F(future, promise_is_ended_by_another_thread)
{
	struct weir_promise *promise;
	struct weir_future *f = promised(self->w, &promise);
	struct call call;

	EXPECT_FALSE(weir_future_poll(f));
	call_start(&call, end_with_42, promise);
	EXPECT_EQ(42, outcome(f));
	EXPECT_EQ(0, call_finish(&call));
}

TEST_F(future, cancelled_promise_tells_its_holder)
{
	struct weir_promise *promise;
	struct weir_future *f = promised(self->w, &promise);

	EXPECT_EQ(0, weir_future_cancel(f));
	EXPECT_EQ(-ECANCELED, outcome(f));
	EXPECT_EQ(-ECANCELED, weir_promise_end(promise, 1));
}

TEST_F(future, delay_wakes_an_event_loop_with_no_thread)
{
	int threads = count_entries("/proc/self/task"), fd = weir_fd(self->w);
	struct weir_future *slow = delay(self->w, HOUR);
	int64_t start = now_ns();
	struct weir_future *f = delay(self->w, MOMENT);
	atomic_int calls = 0;

	count_end(f, &calls);
	EXPECT_EQ(threads, count_entries("/proc/self/task"));
	while (!calls) {
		ASSERT_TRUE(is_readable(fd, PATIENCE));
		weir_dispatch(self->w, 0);
	}
	EXPECT_GE(now_ns() - start, MOMENT);
	EXPECT_EQ(0, outcome(f));
	EXPECT_EQ(0, weir_future_cancel(slow));
	EXPECT_EQ(-ECANCELED, outcome(slow));
	EXPECT_EQ(0, outcome(delay(self->w, -1)));
	EXPECT_EQ(0, outcome(delay(self->w, 1)));
}

TEST_F(future, delays_share_a_descriptor)
{
	struct weir_future *all[100] = { delay(self->w, HOUR) };
	int descriptors = count_entries("/proc/self/fd");

	for (size_t i = 1; i < ARRAY_SIZE(all); i++)
		all[i] = delay(self->w, WEIR_FOREVER);
	EXPECT_EQ(descriptors, count_entries("/proc/self/fd"));
	weir_stream_close(weir_stream_futures(all, ARRAY_SIZE(all)));
}

TEST_F(future, set_gives_futures_as_they_end)
{
	struct weir_promise *promises[4];
	struct weir_future *futures[4];
	struct weir_stream *s;
	struct weir_item item;
	struct call call;

	for (int i = 0; i < 4; i++)
		futures[i] = promised(self->w, &promises[i]);
	s = weir_stream_futures(futures, 4);
	EXPECT_EQ(-EAGAIN, next_value(s, 0));
	weir_promise_end(promises[2], 20);
	weir_promise_end(promises[0], -EIO);
	EXPECT_EQ(1, weir_stream_next(s, &item, 0));
	EXPECT_EQ(20, item.value);
	EXPECT_EQ(2, item.tag);
	EXPECT_EQ(-EIO, next_value(s, 0));
	call_start(&call, end_with_42, promises[3]);
	EXPECT_EQ(42, next_value(s, PATIENCE));
	call_finish(&call);
	EXPECT_EQ(-ETIMEDOUT, next_value(s, MILLISECOND));
	weir_stream_close(s);
	EXPECT_EQ(-ECANCELED, weir_promise_end(promises[1], 0));
}

struct desk {
	struct weir *w;
	int started;
	struct weir_promise *promises[8];
};

static int start_promise(void *arg, struct weir_item *item,
			 struct weir_future **out)
{
	struct desk *desk = arg;

	return weir_promise_create(desk->w, &desk->promises[desk->started++],
				   out);
}

static struct weir_stream *supply_promises(void *desk, struct weir_item *item)
{
	return weir_stream_take(weir_stream_supply(start_promise, desk), 1);
}

/* @s has a promise for each item, and works three ahead. */
static void check_three_ahead(struct weir_stream *s, struct desk *desk)
{
	CHECK_EQ(0, desk->started);
	CHECK_EQ(-EAGAIN, next_value(s, 0));
	CHECK_EQ(3, desk->started);
	weir_promise_end(desk->promises[1], 11);
	CHECK_EQ(-EAGAIN, next_value(s, 0));
	CHECK_EQ(3, desk->started);
	weir_promise_end(desk->promises[0], 10);
	CHECK_EQ(10, next_value(s, 0));
	CHECK_EQ(11, next_value(s, 0));
	weir_stream_close(s);
	CHECK_EQ(4, desk->started);
	for (int i = 2; i < 4; i++)
		CHECK_EQ(-ECANCELED, weir_promise_end(desk->promises[i], 0));
}

TEST_F(future, map_ahead_keeps_its_order_and_its_bound)
{
	struct desk desk = { .w = self->w };

	check_three_ahead(weir_stream_map_future(weir_stream_range(0, 8), 3,
						 start_promise, &desk),
			  &desk);
}

TEST_F(future, flatten_ahead_keeps_its_order_and_its_bound)
{
	struct desk desk = { .w = self->w };

	check_three_ahead(weir_stream_flatten_ahead(weir_stream_range(0, 8), 3,
						    supply_promises, &desk),
			  &desk);
}

TEST_F(future, futures_of_two_contexts_are_refused)
{
	struct desk desk = { .w = door_context(variant->door) };
	struct weir_future *f;

	ASSERT_EQ(0, weir_stream_consume_async(self->w,
					       weir_stream_supply(start_promise,
								  &desk),
					       &f));
	EXPECT_EQ(-EXDEV, outcome(f));
	EXPECT_EQ(-ECANCELED, weir_promise_end(desk.promises[0], 0));
	weir_close(desk.w);
}

static int start_recv(void *q, struct weir_item *item, struct weir_future **out)
{
	if (!weir_item_alloc(item, NUMBER_SIZE))
		return -ENOMEM;
	return weir_queue_recv_async(q, item->data, item->len, WEIR_FOREVER,
				     out);
}

TEST_F(future, supply_ends_as_a_queue_does)
{
	put_number(self->q, 5);
	weir_queue_terminate(self->q);
	CHECK_GIVES(weir_stream_map(weir_stream_supply(start_recv, self->q),
				    read_number, NULL),
		    5);
}

struct gate {
	atomic_int entered;
	atomic_int left;
	atomic_bool open;
};

static int pass_gate(void *arg, struct weir_item *item)
{
	struct gate *gate = arg;

	gate->entered++;
	WAIT_UNTIL(gate->open);
	item->value++;
	gate->left++;
	return 0;
}

TEST_F(future, closing_waits_for_running_tasks_and_cancels_the_rest)
{
	struct weir_executor_opts opts = { WEIR_FIXED(4) };
	struct weir_executor *ex;
	struct gate gate = {};
	struct weir_stream *s;
	struct weir_future *f;

	ASSERT_EQ(0, weir_executor_create(self->w, NULL, &opts, &ex));
	s = weir_stream_map_on(weir_stream_range(0, WEIR_FOREVER), ex, 8,
			       pass_gate, &gate);
	EXPECT_EQ(-EAGAIN, next_value(s, 0));
	WAIT_UNTIL(gate.entered == 4);
	ASSERT_EQ(0, weir_stream_close_async(self->w, s, &f));
	EXPECT_FALSE(weir_future_poll(f));
	gate.open = true;
	EXPECT_EQ(0, outcome(f));
	EXPECT_EQ(4, gate.left);
	weir_executor_close(ex);
	EXPECT_EQ(4, gate.entered);
}

static int64_t hold_worker(void *gate)
{
	return pass_gate(gate, &(struct weir_item){});
}

TEST_F(future, full_executor_does_not_block_the_chain)
{
	struct weir_executor_opts opts = { WEIR_SINGLE, .capacity = 1 };
	struct weir_executor *ex;
	struct gate gate = {};
	struct weir_stream *s;

	ASSERT_EQ(0, weir_executor_create(self->w, NULL, &opts, &ex));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, weir_executor_run(ex, hold_worker, &gate, NULL));
	s = weir_stream_map_on(weir_stream_range(0, 3), ex, 2, pass_gate,
			       &gate);
	EXPECT_EQ(-ETIMEDOUT, next_value(s, MILLISECOND));
	gate.open = true;
	CHECK_GIVES(s, 1, 2, 3);
	weir_executor_close(ex);
}

static int reject(void *arg, const struct weir_item *item)
{
	return 0;
}

TEST_F(future, endless_ready_items_starve_nobody)
{
	struct weir_stream *s =
		weir_stream_filter(weir_stream_range(0, WEIR_FOREVER), reject,
				   NULL);
	struct weir_future *f;

	EXPECT_EQ(-ETIMEDOUT, next_value(s, MILLISECOND));
	ASSERT_EQ(0, weir_stream_consume_async(self->w, s, &f));
	EXPECT_EQ(0, outcome(delay(self->w, MILLISECOND)));
	EXPECT_EQ(-EALREADY, weir_future_cancel(f));
	EXPECT_EQ(-ECANCELED, outcome(f));
}

static int cancel_at_three(void *f, const struct weir_item *item)
{
	CHECK(item->value <= 3);
	if (item->value == 3)
		weir_future_cancel(*(struct weir_future **)f);
	return 0;
}

TEST_F(future, cancel_stops_the_chain_at_its_next_item)
{
	struct weir_future *f;

	ASSERT_EQ(0,
		  weir_stream_for_each_async(self->w, weir_stream_range(0, 9),
					     cancel_at_three, &f, &f));
	EXPECT_EQ(-ECANCELED, outcome(f));
}

static long await_future(void *f)
{
	return weir_future_wait(f, PATIENCE);
}

TEST_F(future, cancel_races_the_thread_that_runs_the_chain)
{
	uint64_t seed = 1;

	for (unsigned int i = scaled(50); i; i--) {
		struct weir_future *f;
		struct call call;

		ASSERT_EQ(0,
			  weir_stream_consume_async(self->w,
						    numbers_of(self->q), &f));
		call_start(&call, await_future, f);
		spin_ns(random_below(&seed, 200) * MICROSECOND);
		weir_future_cancel(f);
		ASSERT_EQ(0, call_finish(&call));
		ASSERT_EQ(-ECANCELED, outcome(f));
	}
	EXPECT_EQ(0, stat_of(self->q).waiting_receivers);
}

TEST_HARNESS_MAIN
