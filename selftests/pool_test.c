// SPDX-License-Identifier: GPL-2.0-only
/* A buffer pool within one process. */
#include "buffers.h"
#include "scene_fixtures.h"

#define THREADS 4

TEST_F(each_door, buffers_are_apart_and_aligned)
{
	static const size_t sizes[] = { 1, 100, 4096, 5000, 65537 };

	for (size_t s = 0; s < ARRAY_SIZE(sizes); s++) {
		struct weir_buf bufs[3];

		pool_create(NULL, POOL(.capacity = 3, .buf_size = sizes[s]));
		for (int i = 0; i < 3; i++) {
			bufs[i] = pool_get();
			ASSERT_EQ(sizes[s], bufs[i].size);
			ASSERT_EQ(sizes[s], bufs[i].len);
			ASSERT_EQ(0, bufs[i].flags | bufs[i].tag);
			ASSERT_EQ(bufs[i].data,
				  weir_pool_buffer(scene.pool, bufs[i].index));
			CHECK(sizes[s] < 4096 ||
			      !((uintptr_t)bufs[i].data % 4096));
			memset(bufs[i].data, i + 1, sizes[s]);
		}
		for (int i = 0; i < 3; i++)
			CHECK(is_filled(bufs[i].data, sizes[s], i + 1));
		ASSERT_EQ(NULL, weir_pool_buffer(scene.pool, 3));
	}
}

TEST_F(each_door, empty_pool_fails_times_out_or_waits)
{
	struct weir_buf held, buf;
	struct call waiter;
	int64_t start;

	pool_create(NULL, POOL(.capacity = 1));
	held = pool_get();
	ASSERT_EQ(-EAGAIN, pool_acquire(&buf, 0));
	start = now_ns();
	ASSERT_EQ(-ETIMEDOUT, pool_acquire(&buf, A_MOMENT));
	ASSERT_GE(now_ns() - start, A_MOMENT);
	ASSERT_EQ(0, pool_stat().waiting);

	call_start(&waiter, pool_wait, &buf);
	WAIT_UNTIL(pool_stat().waiting == 1);
	ASSERT_EQ(0, pool_release(&held));
	ASSERT_EQ(0, call_finish(&waiter));
	ASSERT_EQ(held.data, buf.data);
	ASSERT_EQ(2, pool_stat().acquired);
}

TEST_F(each_door, cancelled_future_takes_nothing)
{
	struct weir_future *future;
	struct weir_buf held, buf;

	pool_create(NULL, POOL(.capacity = 1));
	held = pool_get();
	ASSERT_EQ(0, weir_pool_acquire_async(scene.pool, &buf, WEIR_FOREVER,
					     &future));
	ASSERT_EQ(0, weir_future_cancel(future));
	ASSERT_EQ(-ECANCELED, door_await(future));
	ASSERT_EQ(0, pool_release(&held));
	pool_expect_free(1);
}

TEST_F(each_door, first_come_first_served)
{
	struct weir_buf held, bufs[THREADS];
	struct call waiters[THREADS];

	pool_create(NULL, POOL(.capacity = 1));
	held = pool_get();
	for (int i = 0; i < THREADS; i++) {
		call_start(&waiters[i], pool_wait, &bufs[i]);
		WAIT_UNTIL(pool_stat().waiting == i + 1);
	}
	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, pool_release(&held));
		ASSERT_EQ(-EAGAIN, pool_acquire(&held, 0));
		ASSERT_EQ(0, call_finish(&waiters[i]));
		held = bufs[i];
	}
}

TEST_F(each_door, batches_give_what_there_is)
{
	struct weir_buf bufs[POOL_MOST];

	pool_create(NULL, POOL(.capacity = 100, .buf_size = 64));
	ASSERT_EQ(10, pool_acquire_batch(bufs, 10, 0));
	ASSERT_EQ(90, pool_acquire_batch(bufs + 10, 110, WEIR_FOREVER));
	ASSERT_EQ(-ETIMEDOUT, pool_acquire_batch(bufs + 100, 2, A_MOMENT));
	ASSERT_EQ(0, pool_release(&bufs[70]));
	ASSERT_EQ(70, pool_release_batch(bufs, 100));
	ASSERT_EQ(-ESTALE, pool_release_batch(bufs + 70, 30));
	ASSERT_EQ(29, pool_release_batch(bufs + 71, 29));
	pool_expect_free(100);
}

TEST_F(each_door, bad_releases_harm_nothing)
{
	struct weir_buf old, held, foreign, bad = {};
	struct weir_pool *other;

	pool_create(NULL, POOL(.capacity = 1));
	ASSERT_EQ(0, pool_try_create(NULL, POOL(.capacity = 1), &other));
	ASSERT_EQ(0, weir_pool_acquire(other, &foreign, 0));
	old = pool_get();
	ASSERT_EQ(-ESTALE, pool_release(&foreign));
	ASSERT_EQ(0, pool_release(&old));
	ASSERT_EQ(-ESTALE, pool_release(&old));

	held = pool_get();
	ASSERT_EQ(-ESTALE, pool_release(&old));
	ASSERT_EQ(-ESTALE, pool_release(&bad));
	bad = held;
	bad.index = UINT32_MAX;
	ASSERT_EQ(-ESTALE, pool_release(&bad));
	ASSERT_EQ(0, pool_release(&held));
	pool_expect_free(1);
	ASSERT_EQ(0, weir_pool_release(other, &foreign));
	weir_pool_close(other);
}

TEST_F(each_door, resizes_while_in_use)
{
	struct weir_buf first, second;
	struct call waiter;

	pool_create(NULL, POOL(.capacity = 1, .max_capacity = 20));
	first = pool_get();
	memset(first.data, 1, first.size);
	call_start(&waiter, pool_wait, &second);
	WAIT_UNTIL(pool_stat().waiting == 1);
	ASSERT_EQ(-EINVAL, pool_resize(21));
	ASSERT_EQ(-EINVAL, pool_resize(0));
	ASSERT_EQ(0, pool_resize(20));
	ASSERT_EQ(0, call_finish(&waiter));
	memset(second.data, 2, second.size);
	pool_expect_free(18);

	ASSERT_EQ(0, pool_resize(1));
	CHECK(is_filled(first.data, first.size, 1));
	ASSERT_EQ(0, pool_release(&first));
	ASSERT_EQ(-EAGAIN, pool_acquire(&first, 0));
	ASSERT_EQ(0, pool_release(&second));
	first = pool_get();
	ASSERT_EQ(-EAGAIN, pool_acquire(&second, 0));
}

TEST_F(each_door, shows_who_holds_what)
{
	struct weir_holder holders[50];
	struct weir_pool_stat stat;
	struct weir_buf bufs[40];
	int64_t start = now_ns();

	pool_create(NULL, POOL(.capacity = 50, .buf_size = 100));
	ASSERT_EQ(40, pool_acquire_batch(bufs, 40, 0));
	ASSERT_EQ(0, pool_release(&bufs[0]));
	sleep_ns(30 * MILLISECOND);
	ASSERT_EQ(39, weir_pool_holders(scene.pool, 0, holders, 50));
	for (int i = 0; i < 39; i++) {
		ASSERT_EQ(bufs[i + 1].index, holders[i].index);
		ASSERT_EQ(getpid(), holders[i].pid);
		ASSERT_GE(holders[i].held_ns, 28 * MILLISECOND);
		ASSERT_LE(holders[i].held_ns, now_ns() - start + SECOND);
	}
	ASSERT_EQ(2, weir_pool_holders(scene.pool, 35, holders, 2));
	ASSERT_EQ(35, holders[0].index);

	stat = pool_stat();
	ASSERT_EQ(50, stat.capacity);
	ASSERT_EQ(100, stat.buf_size);
	ASSERT_EQ(11, stat.free);
	ASSERT_EQ(39, stat.held);
	ASSERT_EQ(40, stat.acquired);
	ASSERT_GE(stat.memory, 50 * 100);
}

/* Scrubbing one buffer must zero all of it, and none of its neighbours. */
static void check_scrubbing(size_t size, unsigned int flags)
{
	struct weir_buf bufs[3];

	pool_create(NULL,
		    POOL(.capacity = 1, .max_capacity = 3, .buf_size = size,
			 .flags = flags | WEIR_SCRUBBED));
	CHECK_EQ(0, pool_resize(3));
	for (int i = 0; i < 3; i++) {
		bufs[i] = pool_get();
		memset(bufs[i].data, 0xff, size);
	}
	for (int i = 0; i < 3; i++) {
		CHECK(is_filled(bufs[i].data, size, 0xff));
		CHECK_EQ(0, pool_release(&bufs[i]));
		bufs[i] = pool_get();
		CHECK(is_filled(bufs[i].data, size, 0));
	}
}

TEST_F(each_door, scrubbed_buffers_come_zeroed)
{
	static const size_t sizes[] = { 1, 3000, 4096, 4097, 70001 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check_scrubbing(sizes[i], 0);
		check_scrubbing(sizes[i], WEIR_LAZY);
	}
}

TEST_F(each_door, scrubs_buffers_that_share_pages)
{
	struct weir_buf bufs[8];

	pool_create(NULL, POOL(.capacity = 8, .buf_size = 3000,
			       .flags = WEIR_SCRUBBED));
	ASSERT_EQ(8, pool_acquire_batch(bufs, 8, 0));
	for (int i = 0; i < 8; i++)
		memset(bufs[i].data, 0xff, 3000);
	for (int i = 1; i < 8; i += 2)
		ASSERT_EQ(0, pool_release(&bufs[i]));
	WAIT_UNTIL(pool_stat().free == 4);
	for (int i = 0; i < 8; i++)
		CHECK(is_filled(bufs[i].data, 3000, i % 2 ? 0 : 0xff));
}

static long use_in_turn(void *scrubbed)
{
	for (unsigned int round = 1; round <= scaled(300); round++) {
		struct weir_buf buf = pool_get();

		CHECK(is_filled(buf.data, buf.size, 0));
		memset(buf.data, 1, buf.size);
		if (!*(bool *)scrubbed)
			memset(buf.data, 0, buf.size);
		CHECK_EQ(0, pool_release(&buf));
	}
	return 0;
}

TEST_F(each_door, threads_never_share_a_buffer)
{
	for (int round = 0; round < 2; round++) {
		struct call users[THREADS];
		bool scrubbed = round;

		pool_create(NULL, POOL(.capacity = 2, .max_capacity = 8,
				       .flags = scrubbed * WEIR_SCRUBBED));
		for (int i = 0; i < THREADS; i++)
			call_start(&users[i], use_in_turn, &scrubbed);
		for (int i = 0; i < THREADS; i++) {
			ASSERT_EQ(0, pool_resize(i % 2 ? 2 : 3 + i));
			call_finish(&users[i]);
		}
		ASSERT_EQ(THREADS * scaled(300), pool_stat().acquired);
	}
}

static void check_refused(struct weir_pool_opts opts, const char *words)
{
	CHECK_EQ(-EINVAL, pool_try_create(NULL, opts, &scene.pool));
	CHECK_SAYS(words);
}

TEST_F(each_door, bad_options_are_explained)
{
	check_refused(POOL(.buf_size = (1 << 30) + 1), "1 GiB");
	check_refused(POOL(.buf_size = 1ULL << 32), "1 GiB");
	check_refused(POOL(.capacity = 5, .max_capacity = 4), "maximum");
	check_refused(POOL(.flags = WEIR_ELASTIC), "flags");
	check_refused(POOL(.reserved32 = 1), "reserved");
	ASSERT_EQ(-EINVAL,
		  scene_try_create(NULL, OPTS(.flags = WEIR_LAZY), &scene.q));
	ASSERT_EQ(0, weir_pool_create(scene.w, NULL, NULL, &scene.pool));
	ASSERT_EQ(4096, pool_stat().buf_size);
	pool_expect_free(16);
}

TEST_HARNESS_MAIN
