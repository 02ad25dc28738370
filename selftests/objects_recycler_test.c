// SPDX-License-Identifier: GPL-2.0-only
/* Recycling pools. Every case ends by checking that each object was destroyed. */
#include <kselftest_harness.h>
#include <sched.h>

#include "workshop.h"

#define MOMENT (10 * MILLISECOND)
#define CROWD 5

FIXTURE(recycler) {
	struct workshop shop;
	struct weir_recycler_opts opts;
	struct weir_recycler *r;
	struct weir_loan loans[4];
	struct call calls[CROWD];
	atomic_int turns;
	atomic_int reports;
	const void *reported_object;
	pid_t reported_thread;
};

typedef FIXTURE_DATA(recycler) fixture_t;

FIXTURE_SETUP(recycler)
{
	self->opts = (struct weir_recycler_opts){
		.size = sizeof(self->opts),
		.arg = &self->shop,
		.create = thing_create,
		.destroy = thing_destroy,
		.validate = thing_validate,
		.reset = thing_reset,
		.flags = WEIR_LAZY,
	};
	self->shop.arg = self;
}

static void open_pool(fixture_t *self, unsigned int capacity)
{
	self->opts.capacity = capacity;
	self->shop.limit = capacity ?: 8;
	CHECK_EQ(0, weir_recycler_create(&self->opts, &self->r));
}

static void close_pool(fixture_t *self)
{
	weir_recycler_close(self->r);
	self->r = NULL;
}

FIXTURE_TEARDOWN(recycler)
{
	for (size_t i = 0; i < ARRAY_SIZE(self->loans); i++)
		weir_loan_cleanup(&self->loans[i]);
	close_pool(self);
	expect_all_destroyed(&self->shop);
}

static struct weir_objects_stat counters(fixture_t *self)
{
	struct weir_objects_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_recycler_stat(self->r, &stat));
	return stat;
}

static struct thing *borrow(fixture_t *self, int loan)
{
	CHECK_EQ(0,
		 weir_recycler_borrow(self->r, &self->loans[loan], PATIENCE));
	return self->loans[loan].object;
}

static void give_back(fixture_t *self, int loan)
{
	CHECK_EQ(0, weir_loan_return(&self->loans[loan]));
}

/* Borrows and returns. Gives the error, or how many have had a turn. */
static long have_turn(fixture_t *self, int64_t timeout_ns)
{
	WEIR_SCOPED_LOAN(loan);

	return weir_recycler_borrow(self->r, &loan, timeout_ns) ?:
								  ++self->turns;
}

static long await_turn(void *self)
{
	return have_turn(self, WEIR_FOREVER);
}

static void line_up(fixture_t *self, int count)
{
	for (int i = 0; i < count; i++) {
		call_start(&self->calls[i], await_turn, self);
		WAIT_UNTIL(counters(self).waiting == i + 1);
	}
}

TEST_F(recycler, eager_pool_makes_all_at_once)
{
	self->opts.flags = 0;
	open_pool(self, 0);
	EXPECT_EQ(8, counters(self).capacity);
	EXPECT_EQ(8, counters(self).ready);
	borrow(self, 0);
	EXPECT_EQ(7, counters(self).ready);
	EXPECT_EQ(1, counters(self).busy);
	EXPECT_EQ(8, counters(self).created);
}

static void fail_from_third_try(void *arg)
{
	fixture_t *self = arg;

	self->shop.failures_left = self->shop.tries >= 3;
}

TEST_F(recycler, eager_pool_fails_with_its_factory)
{
	self->opts.flags = 0;
	self->opts.min_idle = 1;
	self->shop.limit = 8;
	self->shop.on_callback = fail_from_third_try;
	EXPECT_EQ(WORKSHOP_ERROR, weir_recycler_create(&self->opts, &self->r));
	EXPECT_EQ(2, self->shop.destroyed);
}

TEST_F(recycler, lazy_pool_makes_one_only_when_none_is_idle)
{
	int64_t start;

	open_pool(self, 2);
	EXPECT_EQ(0, self->shop.tries);
	EXPECT_EQ(1, have_turn(self, 0));
	EXPECT_EQ(1, borrow(self, 0)->serial);
	EXPECT_EQ(2, borrow(self, 1)->serial);
	EXPECT_EQ(-EAGAIN, have_turn(self, 0));
	EXPECT_EQ(-EAGAIN, have_turn(self, -1));
	start = now_ns();
	EXPECT_EQ(-ETIMEDOUT, have_turn(self, MOMENT));
	EXPECT_GE(now_ns() - start, MOMENT);
	EXPECT_EQ(0, counters(self).waiting);

	give_back(self, 0);
	give_back(self, 1);
	EXPECT_EQ(2, borrow(self, 0)->serial);
}

TEST_F(recycler, serves_in_arrival_order_and_no_newcomer_passes)
{
	open_pool(self, 1);
	borrow(self, 0);
	line_up(self, CROWD);
	give_back(self, 0);
	EXPECT_EQ(CROWD + 1, await_turn(self));
	for (int i = 0; i < CROWD; i++)
		EXPECT_EQ(i + 1, call_finish(&self->calls[i]));
}

TEST_F(recycler, signal_takes_a_waiter_out_of_the_line)
{
	open_pool(self, 1);
	borrow(self, 0);
	line_up(self, 2);
	WAIT_UNTIL((call_interrupt(&self->calls[0]), self->calls[0].returned));
	EXPECT_EQ(-EINTR, call_finish(&self->calls[0]));
	give_back(self, 0);
	EXPECT_EQ(1, call_finish(&self->calls[1]));
}

TEST_F(recycler, invalid_object_gives_way_to_an_idle_or_a_new_one)
{
	open_pool(self, 2);
	borrow(self, 0);
	borrow(self, 1)->invalid = true;
	give_back(self, 0);
	give_back(self, 1);
	EXPECT_EQ(0, self->shop.destroyed);
	EXPECT_EQ(1, borrow(self, 0)->serial);
	EXPECT_EQ(1, self->shop.destroyed);

	((struct thing *)self->loans[0].object)->invalid = true;
	give_back(self, 0);
	EXPECT_EQ(3, borrow(self, 0)->serial);
}

TEST_F(recycler, resets_on_return_and_destroys_if_that_fails)
{
	struct thing *thing;

	open_pool(self, 1);
	thing = borrow(self, 0);
	EXPECT_EQ(0, thing->resets);
	give_back(self, 0);
	EXPECT_EQ(1, thing->resets);
	borrow(self, 0)->beyond_reset = true;
	give_back(self, 0);
	EXPECT_EQ(1, counters(self).destroyed);
	EXPECT_EQ(2, borrow(self, 0)->serial);
}

TEST_F(recycler, discard_lets_a_waiter_make_a_new_one)
{
	open_pool(self, 1);
	borrow(self, 0);
	line_up(self, 1);
	EXPECT_EQ(0, weir_loan_discard(&self->loans[0]));
	EXPECT_EQ(1, call_finish(&self->calls[0]));
	EXPECT_EQ(2, self->shop.made);
	EXPECT_EQ(1, self->shop.destroyed);
}

TEST_F(recycler, ended_loan_is_stale)
{
	struct weir_loan copy;

	open_pool(self, 1);
	borrow(self, 0);
	copy = self->loans[0];
	give_back(self, 0);
	EXPECT_EQ(NULL, self->loans[0].object);
	EXPECT_EQ(-ESTALE, weir_loan_return(&self->loans[0]));
	borrow(self, 1);
	EXPECT_EQ(-ESTALE, weir_loan_discard(&copy));
	EXPECT_EQ(-EAGAIN, have_turn(self, 0));
	EXPECT_EQ(0, self->shop.destroyed);
}

TEST_F(recycler, scope_guard_returns_only_an_open_loan)
{
	open_pool(self, 1);
	for (int way_out = 0;; way_out++) {
		WEIR_SCOPED_LOAN(loan);

		CHECK_EQ(0, weir_recycler_borrow(self->r, &loan, 0));
		if (way_out == 0)
			continue;
		if (way_out == 1)
			EXPECT_EQ(0, weir_loan_discard(&loan));
		if (way_out == 2)
			break;
	}
	EXPECT_EQ(1, counters(self).ready);
	EXPECT_EQ(1, counters(self).destroyed);
}

TEST_F(recycler, keeps_the_minimum_idle_within_the_capacity)
{
	self->opts.min_idle = 2;
	open_pool(self, 3);
	WAIT_UNTIL(counters(self).ready == 2);
	EXPECT_EQ(2, self->shop.tries);
	borrow(self, 0);
	WAIT_UNTIL(counters(self).ready == 2);
	borrow(self, 1);
	EXPECT_EQ(0, weir_loan_discard(&self->loans[0]));
	WAIT_UNTIL(counters(self).ready == 2);
	EXPECT_EQ(4, self->shop.made);
}

TEST_F(recycler, idle_timeout_spares_the_minimum_and_what_is_out)
{
	int64_t start;

	self->opts.min_idle = 1;
	self->opts.idle_ns = MOMENT;
	open_pool(self, 4);
	for (int i = 0; i < 4; i++)
		borrow(self, i);
	start = now_ns();
	for (int i = 1; i < 4; i++)
		give_back(self, i);
	WAIT_UNTIL(self->shop.destroyed);
	EXPECT_GE(now_ns() - start, MOMENT);
	WAIT_UNTIL(self->shop.destroyed == 2);
	sleep_ns(3 * MOMENT);
	EXPECT_EQ(2, self->shop.destroyed);
	EXPECT_EQ(4, self->shop.made);
}

TEST_F(recycler, old_object_is_neither_lent_nor_kept)
{
	self->opts.max_age_ns = MOMENT;
	open_pool(self, 1);
	borrow(self, 0);
	line_up(self, 1);
	sleep_ns(MOMENT);
	EXPECT_EQ(0, self->shop.destroyed);
	give_back(self, 0);
	EXPECT_EQ(1, call_finish(&self->calls[0]));
	EXPECT_EQ(2, self->shop.made);
	WAIT_UNTIL(self->shop.destroyed == 2);
}

static void note_report(void *arg, const void *object, pid_t thread,
			int64_t held_ns)
{
	fixture_t *self = ((struct workshop *)arg)->arg;

	CHECK(held_ns >= MOMENT);
	/* This would hang if the report came under the pool's lock. */
	counters(self);
	self->reported_object = object;
	self->reported_thread = thread;
	self->reports++;
}

TEST_F(recycler, reports_each_long_loan_once)
{
	self->opts.held_ns = MOMENT;
	self->opts.report = note_report;
	open_pool(self, 1);
	for (int loans = 1; loans <= 2; loans++) {
		const void *object = borrow(self, 0);

		WAIT_UNTIL(self->reports == loans);
		EXPECT_EQ(object, self->reported_object);
		EXPECT_EQ(gettid(), self->reported_thread);
		sleep_ns(2 * MOMENT);
		give_back(self, 0);
		sleep_ns(2 * MOMENT);
		EXPECT_EQ(loans, self->reports);
	}
}

TEST_F(recycler, reports_on_standard_error_by_default)
{
	int saved = dup(STDERR_FILENO), ends[2];
	char line[128] = "";

	self->opts.held_ns = MOMENT;
	open_pool(self, 1);
	CHECK_EQ(0, pipe(ends));
	dup2(ends[1], STDERR_FILENO);
	borrow(self, 0);
	CHECK(read(ends[0], line, sizeof(line) - 1) > 0);
	dup2(saved, STDERR_FILENO);
	EXPECT_NE(NULL, strstr(line, "has held the object"));
}

static int use_after_fork(void *arg)
{
	fixture_t *self = arg;
	struct weir_objects_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(-EOPNOTSUPP, have_turn(self, 0));
	CHECK(strstr(weir_last_error(), "fork"));
	CHECK_EQ(-EOPNOTSUPP, weir_loan_return(&self->loans[0]));
	CHECK_EQ(-EOPNOTSUPP, weir_recycler_stat(self->r, &stat));
	close_pool(self);
	return self->shop.destroyed;
}

TEST_F(recycler, is_refused_after_fork)
{
	self->opts.flags = 0;
	open_pool(self, 2);
	borrow(self, 0);
	EXPECT_EQ(0, child_reap(child_start(use_after_fork, self)));
	EXPECT_EQ(1, have_turn(self, 0));
}

TEST_F(recycler, failures_cost_no_capacity)
{
	self->shop.failures_left = 5;
	open_pool(self, 2);
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(WORKSHOP_ERROR, await_turn(self));
	EXPECT_EQ(WORKSHOP_ERROR, counters(self).error);
	EXPECT_EQ(1, borrow(self, 0)->serial);
	EXPECT_EQ(2, borrow(self, 1)->serial);
	EXPECT_EQ(5, counters(self).failures);
	EXPECT_EQ(0, counters(self).error);
}

TEST_F(recycler, impatient_retries_back_off)
{
	self->shop.failures_left = ALWAYS;
	open_pool(self, 2);
	while (self->shop.tries < TIMED_TRIES)
		CHECK_EQ(WORKSHOP_ERROR, have_turn(self, 0));
	EXPECT_NE(NULL, strstr(weir_last_error(), "factory"));
	expect_backoff(&self->shop);
}

TEST_F(recycler, keeper_backs_off_and_recovers)
{
	self->shop.failures_left = ALWAYS;
	self->opts.min_idle = 1;
	open_pool(self, 2);
	expect_backoff(&self->shop);
	EXPECT_EQ(WORKSHOP_ERROR, await_turn(self));
	self->shop.failures_left = 0;
	WAIT_UNTIL(counters(self).ready == 1);
}

TEST_F(recycler, failure_reaches_every_waiter)
{
	open_pool(self, 1);
	borrow(self, 0);
	line_up(self, CROWD);
	self->shop.failures_left = ALWAYS;
	EXPECT_EQ(0, weir_loan_discard(&self->loans[0]));
	for (int i = 0; i < CROWD; i++)
		EXPECT_EQ(WORKSHOP_ERROR, call_finish(&self->calls[i]));
}

/* Leaves a borrower sitting out a back-off of a second, beside a loan. */
static void start_long_backoff(fixture_t *self)
{
	open_pool(self, 2);
	borrow(self, 0);
	self->shop.failures_left = ALWAYS;
	for (int i = 0; i < 11; i++)
		CHECK_EQ(WORKSHOP_ERROR, await_turn(self));
	call_start(&self->calls[0], await_turn, self);
	WAIT_UNTIL(counters(self).busy == 2);
}

TEST_F(recycler, return_ends_a_borrowers_backoff)
{
	/* A borrower that slept on would find the object gone. */
	self->opts.idle_ns = 600 * MILLISECOND;
	start_long_backoff(self);
	give_back(self, 0);
	EXPECT_EQ(1, call_finish(&self->calls[0]));
}

TEST_F(recycler, close_ends_a_borrowers_backoff)
{
	start_long_backoff(self);
	close_pool(self);
	EXPECT_EQ(-EPIPE, call_finish(&self->calls[0]));
}

/* The only object is busy in each callback, so this joins the line and leaves. */
static void reenter(void *arg)
{
	fixture_t *self = arg;

	CHECK_EQ(-ETIMEDOUT, have_turn(self, MILLISECOND));
	self->reports += counters(self).busy;
}

TEST_F(recycler, every_callback_may_use_the_pool)
{
	open_pool(self, 1);
	self->shop.on_callback = reenter;
	borrow(self, 0);
	give_back(self, 0);
	borrow(self, 0);
	EXPECT_EQ(0, weir_loan_discard(&self->loans[0]));
	EXPECT_EQ(4, self->reports);
}

TEST_F(recycler, close_sends_waiters_away_and_outlasts_loans)
{
	open_pool(self, 2);
	borrow(self, 0);
	borrow(self, 1);
	line_up(self, CROWD);
	close_pool(self);
	for (int i = 0; i < CROWD; i++)
		EXPECT_EQ(-EPIPE, call_finish(&self->calls[i]));
	EXPECT_EQ(0, self->shop.destroyed);
	give_back(self, 0);
	EXPECT_EQ(1, self->shop.destroyed);
	EXPECT_EQ(0, weir_loan_discard(&self->loans[1]));
}

TEST_F(recycler, close_while_a_borrower_makes_its_object)
{
	self->shop.stalled = true;
	open_pool(self, 1);
	call_start(&self->calls[0], await_turn, self);
	WAIT_UNTIL(self->shop.alive);
	weir_recycler_close(self->r);
	self->shop.stalled = false;
	EXPECT_EQ(1, call_finish(&self->calls[0]));
	self->r = NULL;
}

static long end_loans(void *arg)
{
	fixture_t *self = arg;

	self->reports++;
	give_back(self, 0);
	return weir_loan_discard(&self->loans[1]);
}

TEST_F(recycler, close_races_with_returns_waiters_and_the_keeper)
{
	uint64_t seed = 1;

	for (unsigned int round = scaled(70); round; round--) {
		self->opts.min_idle = round % 2;
		self->opts.max_age_ns = round % 3 ? 0 : 1;
		self->reports = 0;
		open_pool(self, 2);
		borrow(self, 0);
		borrow(self, 1);
		line_up(self, 2);
		call_start(&self->calls[2], end_loans, self);
		while (!self->reports)
			sched_yield();
		spin_ns(random_below(&seed, 1 << round % 17));
		close_pool(self);
		for (int i = 0; i < 3; i++) {
			long ret = call_finish(&self->calls[i]);

			CHECK(ret >= 0 || ret == -EPIPE);
		}
		expect_all_destroyed(&self->shop);
	}
}

static void use_roughly(fixture_t *self, struct weir_loan *loan, uint32_t dice)
{
	struct thing *thing = loan->object;

	CHECK(!thing->in_use && !thing->invalid && !thing->beyond_reset);
	thing->in_use = true;
	/* Long enough for the others to stop spinning and line up. */
	if (dice < 4)
		sleep_ns(200 * MICROSECOND);
	thing->in_use = false;
	thing->invalid = dice == 4;
	thing->beyond_reset = dice == 5;
	if (dice == 6)
		self->shop.failures_left = 1;
	CHECK_EQ(0,
		 dice == 7 ? weir_loan_discard(loan) : weir_loan_return(loan));
}

static long churn(void *arg)
{
	fixture_t *self = arg;
	static const int64_t timeouts[] = { 0, 150 * MICROSECOND, PATIENCE };
	uint64_t seed = ++self->turns;

	for (unsigned int left = scaled(600); left;) {
		int64_t timeout_ns = timeouts[random_below(&seed, 3)];
		struct weir_loan loan;
		int ret = weir_recycler_borrow(self->r, &loan, timeout_ns);

		if (!ret) {
			use_roughly(self, &loan, random_below(&seed, 64));
			left--;
		} else if (ret != WORKSHOP_ERROR) {
			CHECK(timeout_ns != PATIENCE);
			CHECK_EQ(timeout_ns ? -ETIMEDOUT : -EAGAIN, ret);
		}
	}
	return 0;
}

/* The workshop checks the capacity with each object that it makes. */
static void run_crowd(fixture_t *self)
{
	open_pool(self, 2);
	for (int i = 0; i < CROWD; i++)
		call_start(&self->calls[i], churn, self);
	for (int i = 0; i < CROWD; i++)
		call_finish(&self->calls[i]);
	WAIT_UNTIL(!weir_recycler_borrow(self->r, &self->loans[0], PATIENCE));
	WAIT_UNTIL(!weir_recycler_borrow(self->r, &self->loans[1], PATIENCE));
}

TEST_F(recycler, load_stays_within_the_capacity)
{
	run_crowd(self);
}

TEST_F(recycler, load_with_a_keeper_stays_within_the_capacity)
{
	self->opts.min_idle = 1;
	self->opts.idle_ns = MICROSECOND;
	self->opts.max_age_ns = MILLISECOND;
	self->opts.held_ns = 2 * PATIENCE;
	run_crowd(self);
}

TEST_F(recycler, refuses_bad_options)
{
	struct weir_recycler_opts bad[] = {
		{ .capacity = 65537 },	{ .capacity = 2, .min_idle = 3 },
		{ .flags = WEIR_FAIR }, { .reserved = self },
		{ .reserved32 = 1 },	{ .idle_ns = -1 },
		{ .max_age_ns = -1 },	{ .held_ns = -1 },
	};
	struct weir_recycler_opts bare = { .size = sizeof(bare) };
	struct weir_objects_stat unsized = {};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		bad[i].size = sizeof(bad[i]);
		bad[i].create = thing_create;
		EXPECT_EQ(-EINVAL, weir_recycler_create(&bad[i], &self->r));
	}
	EXPECT_EQ(-EINVAL, weir_recycler_create(&bare, &self->r));
	EXPECT_EQ(-EINVAL, weir_recycler_create(NULL, &self->r));
	EXPECT_EQ(-EINVAL, weir_recycler_create(&self->opts, NULL));
	open_pool(self, 1);
	EXPECT_EQ(-EFAULT, weir_recycler_borrow(self->r, NULL, 0));
	EXPECT_EQ(-EINVAL, weir_recycler_stat(self->r, &unsized));
	self->opts.size = 0;
	EXPECT_EQ(-EINVAL, weir_recycler_create(&self->opts, &self->r));
}

TEST_HARNESS_MAIN
