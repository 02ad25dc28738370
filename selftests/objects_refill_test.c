// SPDX-License-Identifier: GPL-2.0-only
/* Refill-ahead pools within one process. */
#include <kselftest_harness.h>

#include "workshop.h"

#define TAKERS 3

FIXTURE(refill) {
	struct workshop shop;
	struct weir_refill_opts opts;
	struct weir_refill *r;
	struct call takers[TAKERS];
};

typedef FIXTURE_DATA(refill) fixture_t;

FIXTURE_SETUP(refill)
{
	self->opts.size = sizeof(self->opts);
	self->opts.arg = &self->shop;
	self->opts.create = thing_create;
	self->opts.destroy = thing_destroy;
}

FIXTURE_TEARDOWN(refill)
{
	self->shop.stalled = false;
	weir_refill_close(self->r);
	expect_all_destroyed(&self->shop);
}

static void start(fixture_t *self, unsigned int capacity,
		  unsigned int producers)
{
	self->opts.capacity = capacity;
	self->opts.producers = producers;
	/* What was taken is alive too, until its taker destroys it. */
	self->shop.limit = (capacity ?: 8) + TAKERS;
	CHECK_EQ(0, weir_refill_create(&self->opts, &self->r));
}

static struct weir_objects_stat stock(fixture_t *self)
{
	struct weir_objects_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_refill_stat(self->r, &stat));
	return stat;
}

/* Uses an object up. Returns its serial number, or the error. */
static long take(fixture_t *self, int64_t timeout_ns)
{
	void *object;
	int ret = weir_refill_take(self->r, &object, timeout_ns);

	if (ret)
		return ret;
	ret = ((struct thing *)object)->serial;
	thing_destroy(&self->shop, object);
	return ret;
}

static long await_object(void *self)
{
	return take(self, WEIR_FOREVER);
}

static void line_up_takers(fixture_t *self)
{
	for (int i = 0; i < TAKERS; i++) {
		call_start(&self->takers[i], await_object, self);
		WAIT_UNTIL(stock(self).waiting == i + 1);
	}
}

TEST_F(refill, each_take_orders_one_replacement)
{
	start(self, 0, 0);
	for (int taken = 0; taken < 10; taken++) {
		WAIT_UNTIL(stock(self).ready == 8);
		EXPECT_EQ(8 + taken, stock(self).created);
		EXPECT_EQ(taken + 1, take(self, 0));
	}
}

TEST_F(refill, producers_work_in_parallel)
{
	self->shop.stalled = true;
	start(self, 5, 3);
	WAIT_UNTIL(self->shop.alive == 3);
	EXPECT_EQ(3, stock(self).busy);
	self->shop.stalled = false;
	WAIT_UNTIL(stock(self).ready == 5);
}

TEST_F(refill, timeouts_order_nothing)
{
	self->shop.stalled = true;
	start(self, 5, 8);
	WAIT_UNTIL(self->shop.alive == 5);
	EXPECT_EQ(-EAGAIN, take(self, 0));
	for (int i = 0; i < 100; i++)
		CHECK_EQ(-ETIMEDOUT, take(self, 200 * MICROSECOND));
	self->shop.stalled = false;
	WAIT_UNTIL(stock(self).ready == 5);
	EXPECT_EQ(0, stock(self).busy);
	EXPECT_EQ(5, self->shop.tries);
}

TEST_F(refill, serves_takers_in_arrival_order)
{
	self->shop.stalled = true;
	start(self, 2, 1);
	line_up_takers(self);
	self->shop.stalled = false;
	for (int i = 0; i < TAKERS; i++)
		EXPECT_EQ(i + 1, call_finish(&self->takers[i]));
}

TEST_F(refill, failure_reaches_every_taker_and_costs_no_capacity)
{
	self->shop.stalled = true;
	self->shop.failures_left = ALWAYS;
	start(self, 2, 1);
	line_up_takers(self);
	self->shop.stalled = false;
	for (int i = 0; i < TAKERS; i++)
		EXPECT_EQ(WORKSHOP_ERROR, call_finish(&self->takers[i]));
	EXPECT_EQ(WORKSHOP_ERROR, take(self, 0));
	EXPECT_EQ(WORKSHOP_ERROR, take(self, MILLISECOND));
	expect_backoff(&self->shop);

	self->shop.failures_left = 0;
	WAIT_UNTIL(self->shop.made == 2 && stock(self).ready == 2);
	EXPECT_EQ(1, take(self, 0));
	EXPECT_EQ(2, take(self, 0));
}

/* Runs in the producer, which holds the only cell. */
static void take_from_within(void *arg)
{
	fixture_t *self = arg;

	/* Until then start() may not have stored the handle. */
	WAIT_UNTIL(!self->shop.stalled);
	CHECK_EQ(-ETIMEDOUT, take(self, MILLISECOND));
	CHECK_EQ(1, stock(self).busy);
}

TEST_F(refill, factory_may_use_the_pool)
{
	self->shop.stalled = true;
	self->shop.on_callback = take_from_within;
	self->shop.arg = self;
	start(self, 1, 1);
	self->shop.stalled = false;
	WAIT_UNTIL(stock(self).ready);
	self->shop.on_callback = NULL;
}

static long close_refill(void *r)
{
	weir_refill_close(r);
	return 0;
}

TEST_F(refill, close_sends_takers_away_and_waits_for_producers)
{
	struct call closer;

	self->shop.stalled = true;
	start(self, 2, 3);
	WAIT_UNTIL(self->shop.alive == 2);
	line_up_takers(self);
	call_start(&closer, close_refill, self->r);
	for (int i = 0; i < TAKERS; i++)
		EXPECT_EQ(-EPIPE, call_finish(&self->takers[i]));
	EXPECT_FALSE(closer.returned);
	self->shop.stalled = false;
	call_finish(&closer);
	self->r = NULL;
	EXPECT_EQ(2, self->shop.destroyed);
}

TEST_F(refill, close_races_with_producers_and_takers)
{
	uint64_t seed = 1;

	for (unsigned int round = scaled(40); round; round--) {
		self->shop.stalled = true;
		self->shop.failures_left = round % 2;
		start(self, 2, 2);
		line_up_takers(self);
		self->shop.stalled = false;
		sleep_ns(random_below(&seed, 500 * MICROSECOND));
		weir_refill_close(self->r);
		for (int i = 0; i < TAKERS; i++) {
			long ret = call_finish(&self->takers[i]);

			CHECK(ret > 0 || ret == -EPIPE ||
			      ret == WORKSHOP_ERROR);
		}
		self->r = NULL;
		expect_all_destroyed(&self->shop);
	}
}

static long take_many(void *self)
{
	for (unsigned int left = scaled(300); left; left--)
		CHECK(take(self, PATIENCE) > 0);
	return 0;
}

TEST_F(refill, load_makes_as_many_as_were_taken)
{
	start(self, 4, 3);
	for (int i = 0; i < TAKERS; i++)
		call_start(&self->takers[i], take_many, self);
	for (int i = 0; i < TAKERS; i++)
		call_finish(&self->takers[i]);
	WAIT_UNTIL(stock(self).ready == 4);
	EXPECT_EQ(TAKERS * scaled(300) + 4, self->shop.made);
}

static int take_after_fork(void *arg)
{
	fixture_t *self = arg;
	struct weir_objects_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(-EOPNOTSUPP, take(self, WEIR_FOREVER));
	CHECK_EQ(-EOPNOTSUPP, weir_refill_stat(self->r, &stat));
	weir_refill_close(self->r);
	return self->shop.destroyed;
}

TEST_F(refill, is_refused_after_fork)
{
	start(self, 1, 1);
	WAIT_UNTIL(stock(self).ready);
	EXPECT_EQ(0, child_reap(child_start(take_after_fork, self)));
	EXPECT_EQ(1, take(self, 0));
}

TEST_F(refill, refuses_bad_options)
{
	struct weir_refill_opts bad[] = {
		{ .size = 0, .create = thing_create },
		{ .size = sizeof(bad[0]) },
		{ sizeof(bad[0]), .create = thing_create, .producers = 1025 },
		{ sizeof(bad[0]), .create = thing_create, .capacity = ~0U },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, weir_refill_create(&bad[i], &self->r));
	EXPECT_EQ(-EINVAL, weir_refill_create(NULL, &self->r));
	EXPECT_EQ(-EINVAL, weir_refill_create(&self->opts, NULL));
	start(self, 1, 1);
	EXPECT_EQ(-EFAULT, weir_refill_take(self->r, NULL, PATIENCE));
	EXPECT_EQ(1, take(self, PATIENCE));
}

TEST_HARNESS_MAIN
