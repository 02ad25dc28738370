// SPDX-License-Identifier: GPL-2.0-only
/* The operations on a pool, for a victim to be stepped through. */
#include "buffers.h"
#include "steps.h"

static struct weir_buf hoard[STEP_CELLS], peers_buf;
static int hoarded;

static void create_pool(void)
{
	pool_create(NULL, POOL(.capacity = STEP_CELLS));
}

static void hoard_buffers(void)
{
	hoarded = pool_acquire_batch(hoard, STEP_CELLS, 0);
	CHECK(hoarded >= STEP_CELLS - 1);
}

static long wait_to_acquire(void *unused)
{
	return pool_acquire(&peers_buf, WEIR_FOREVER);
}

static void put_borrower_to_sleep(void)
{
	hoard_buffers();
	steps_start_peer(wait_to_acquire);
	WAIT_UNTIL(pool_stat().waiting == 1);
}

static void expect_pool_woken(void)
{
	steps_expect_no_idle_waiter(weir_pool_fd(scene.pool));
}

static void use_pool(void)
{
	if (trial->has_peer) {
		CHECK_EQ(hoarded, pool_release_batch(hoard, hoarded));
		steps_finish_peer();
		CHECK_EQ(0, pool_release(&peers_buf));
	}
	for (int used = 0; used < STEP_LAPS; used += hoarded) {
		hoard_buffers();
		CHECK_EQ(hoarded, pool_release_batch(hoard, hoarded));
	}
}

static void settle_pool(void)
{
	steps_await_victim();
	pool_expect_free(STEP_CELLS);
}

static const struct step_stage borrower_waits = {
	.create = create_pool,
	.put_peer_to_sleep = put_borrower_to_sleep,
	.expect_woken = expect_pool_woken,
	.go_on = use_pool,
	.settle = settle_pool,
};

static void victim_acquires(void)
{
	struct weir_buf buf = pool_get();

	CHECK_EQ(0, pool_release(&buf));
	steps_begin();
	CHECK(!weir_pool_acquire(scene.pool, &buf, 0));
	steps_end();
	CHECK_EQ(0, pool_release(&buf));
}

static void victim_releases(void)
{
	struct weir_buf buf = pool_get();

	steps_begin();
	CHECK(!weir_pool_release(scene.pool, &buf));
	steps_end();
}

/* With a waiter there already, the victim could not pass it. */
const struct step_operation step_acquire = {
	.stage = &borrower_waits,
	.victim = victim_acquires,
	.peer_comes_late = true,
};

const struct step_operation step_release = {
	.stage = &borrower_waits,
	.victim = victim_releases,
};
