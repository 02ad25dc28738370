// SPDX-License-Identifier: GPL-2.0-only
/* Refill-ahead across processes, through a named pool and a named queue. */
#include <kselftest_harness.h>

#include "workshop.h"

#define BUFFERS 3

FIXTURE(serve) {
	struct weir *w;
	struct weir_pool *pool;
	struct weir_queue *q;
	struct workshop *shop; /* shared with the producers */
	char pool_name[32];
	char queue_name[32];
};

typedef FIXTURE_DATA(serve) fixture_t;

FIXTURE_SETUP(serve)
{
	struct weir_pool_opts buffers = { sizeof(buffers),
					  .capacity = BUFFERS };
	struct weir_queue_opts filled = { sizeof(filled), .capacity = BUFFERS };

	sprintf(self->pool_name, "serve-buffers-%d", getpid());
	sprintf(self->queue_name, "serve-filled-%d", getpid());
	self->shop = shared_memory(sizeof(*self->shop));
	self->shop->limit = INT_MAX;
	CHECK_EQ(0, weir_open(NULL, &self->w));
	CHECK_EQ(0, weir_pool_create(self->w, self->pool_name, &buffers,
				     &self->pool));
	filled.pool = self->pool;
	CHECK_EQ(0, weir_queue_create(self->w, self->queue_name, &filled,
				      &self->q));
}

FIXTURE_TEARDOWN(serve)
{
	weir_queue_close(self->q);
	weir_pool_close(self->pool);
	weir_unlink(self->w, self->queue_name, WEIR_FORCE);
	CHECK_EQ(0, weir_unlink(self->w, self->pool_name, WEIR_FORCE));
	weir_close(self->w);
}

static int fill(void *shop, struct weir_buf *buf)
{
	void *thing;
	int error = thing_create(shop, &thing);

	if (error)
		return error;
	buf->len = sizeof(struct thing);
	memcpy(buf->data, thing, buf->len);
	thing_destroy(shop, thing);
	return 0;
}

/* Exits with the errno that ended it, or 0. */
static int producer(void *arg)
{
	fixture_t *self = arg;
	struct weir_queue *q;

	CHECK_EQ(0, weir_queue_open(self->w, self->queue_name, 0, &q));
	return -weir_refill_serve(q, fill, self->shop);
}

/* Returns the serial number in the next buffer, or the error. */
static int consume(fixture_t *self, int64_t timeout_ns)
{
	struct weir_buf buf;
	int ret = weir_refill_recv(self->q, &buf, timeout_ns);

	if (ret)
		return ret;
	CHECK_EQ(sizeof(struct thing), buf.len);
	ret = ((struct thing *)buf.data)->serial;
	CHECK_EQ(0, weir_pool_release(self->pool, &buf));
	return ret;
}

static void wait_until_full(fixture_t *self)
{
	WAIT_UNTIL(stat_of(self->q).queued == BUFFERS);
}

TEST_F(serve, each_release_orders_one_replacement)
{
	pid_t child;

	EXPECT_EQ(-EAGAIN, consume(self, 0));
	EXPECT_EQ(-ETIMEDOUT, consume(self, MILLISECOND));
	child = child_start(producer, self);
	for (int used = 0; used < 10; used++) {
		wait_until_full(self);
		EXPECT_EQ(BUFFERS + used, self->shop->tries);
		EXPECT_EQ(used + 1, consume(self, 0));
	}
	wait_until_full(self);
	CHECK_EQ(0, weir_queue_terminate(self->q));
	for (int i = 0; i < BUFFERS; i++)
		EXPECT_LT(0, consume(self, PATIENCE));
	EXPECT_EQ(-EPIPE, consume(self, PATIENCE));
	EXPECT_EQ(0, child_reap(child));
}

TEST_F(serve, killed_producer_costs_no_buffer)
{
	pid_t victim, survivor;

	self->shop->stalled = true;
	victim = child_start(producer, self);
	survivor = child_start(producer, self);
	WAIT_UNTIL(self->shop->alive == 2);
	child_kill(victim);
	self->shop->stalled = false;
	wait_until_full(self);
	child_kill(survivor);
	for (int i = 0; i < BUFFERS; i++)
		EXPECT_EQ(i + 1, consume(self, 0));
}

TEST_F(serve, failure_reaches_the_consumer_and_costs_no_buffer)
{
	pid_t child;

	self->shop->failures_left = ALWAYS;
	child = child_start(producer, self);
	EXPECT_EQ(WORKSHOP_ERROR, consume(self, PATIENCE));
	expect_backoff(self->shop);
	self->shop->failures_left = 0;
	wait_until_full(self);
	EXPECT_EQ(1, consume(self, 0));
	child_kill(child);
}

TEST_F(serve, failing_producer_ends_with_the_queue)
{
	pid_t child;

	self->shop->failures_left = ALWAYS;
	child = child_start(producer, self);
	WAIT_UNTIL(self->shop->tries);
	CHECK_EQ(0, weir_queue_terminate(self->q));
	EXPECT_EQ(0, child_reap(child));
}

TEST_F(serve, producer_ends_when_the_queue_is_removed)
{
	pid_t child = child_start(producer, self);

	wait_until_full(self);
	CHECK_EQ(0, weir_unlink(self->w, self->queue_name, WEIR_FORCE));
	EXPECT_EQ(EIDRM, child_reap(child));
}

TEST_F(serve, refuses_bad_arguments)
{
	struct weir_queue *unbound;
	struct weir_buf buf;

	CHECK_EQ(0, weir_queue_create(self->w, NULL, NULL, &unbound));
	EXPECT_EQ(-EPROTOTYPE, weir_refill_serve(unbound, fill, self->shop));
	EXPECT_EQ(-EPROTOTYPE, weir_refill_recv(unbound, &buf, 0));
	EXPECT_EQ(-EINVAL, weir_refill_serve(self->q, NULL, NULL));
	EXPECT_EQ(-EFAULT, weir_refill_recv(self->q, NULL, 0));
	weir_queue_close(unbound);
}

TEST_HARNESS_MAIN
