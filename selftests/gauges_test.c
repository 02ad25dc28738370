// SPDX-License-Identifier: GPL-2.0-only
/* Seeing inside: peaks, ages, holders, waiting times, fdinfo and tracepoints. */
#include <stdlib.h>
#include <weir_gauges.h>

#include "buffers.h"
#include "scene_fixtures.h"

#define TRACING "/sys/kernel/tracing/"
/* Past which the queue's clock has stopped. */
#define LULL (300 * MILLISECOND)
/* How much too old a label can be: a tick of that clock, on a busy machine. */
#define BLUR (250 * MILLISECOND)

static struct weir_gauges gauges(void)
{
	struct weir_gauges gauges = { .size = sizeof(gauges) };

	CHECK_EQ(0, weir_queue_gauges(scene.q, &gauges));
	return gauges;
}

TEST_F(each_door, the_peak_is_exact_and_outlasts_growth)
{
	unsigned int depth = 0, peak = 0;
	uint64_t seed = 7, received = 0;

	scene_create(NULL, OPTS(.capacity = 2, .max_capacity = 500,
				.flags = WEIR_ELASTIC));
	EXPECT_EQ(0, gauges().peak);
	for (unsigned int round = 1; round <= 12; round++) {
		/* Nobody looks while it is at its deepest. */
		for (int n = random_below(&seed, 3 * round); n >= 0;
		     n--, depth++)
			ASSERT_EQ(0, scene_send(1, 0));
		peak = depth > peak ? depth : peak;
		for (int n = random_below(&seed, depth); n >= 0;
		     n--, depth--, received++)
			ASSERT_EQ(1, scene_recv(0));
		ASSERT_EQ(peak, gauges().peak);
	}
	EXPECT_EQ(received, gauges().received);
}

TEST_F(once, a_pool_has_a_peak)
{
	struct weir_pool_opts opts = { .size = sizeof(opts),
				       .capacity = 6,
				       .max_capacity = 12 };
	struct weir_gauges gauges = { .size = sizeof(gauges) };
	static const int counts[] = { 2, 1, 5, 3, 9 },
			 peaks[] = { 2, 2, 5, 5, 9 };
	struct weir_buf bufs[9];
	struct weir_pool *pool;

	for (int no_map = 0; no_map < 2; no_map++) {
		opts.flags = no_map ? WEIR_NO_MAP : 0;
		ASSERT_EQ(0, weir_pool_create(scene.w, NULL, &opts, &pool));
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
			struct weir_settings more = { sizeof(more),
						      WEIR_SET_CAPACITY,
						      .capacity = 12 };

			if (i == 3)
				ASSERT_EQ(0, weir_pool_set(pool, &more));
			ASSERT_EQ(counts[i],
				  weir_pool_acquire_batch(pool, bufs, counts[i],
							  0));
			ASSERT_EQ(counts[i],
				  weir_pool_release_batch(pool, bufs,
							  counts[i]));
			ASSERT_EQ(0, weir_pool_gauges(pool, &gauges));
			EXPECT_EQ(peaks[i], gauges.peak);
		}
		weir_pool_close(pool);
	}
}

/* It happened between @before and @after. */
static void check_age(int64_t (*age_of)(void), int64_t before, int64_t after)
{
	int64_t least = now_ns() - after, age = age_of();

	CHECK(age >= least - 10 * MILLISECOND);
	CHECK(age <= now_ns() - before + BLUR);
}

static int64_t oldest(void)
{
	return gauges().oldest_ns;
}

static int64_t held_for(void)
{
	struct weir_holder holders[2];

	CHECK_EQ(1, weir_queue_holders(scene.q, 0, holders, 2));
	CHECK_EQ(getpid(), holders[0].pid);
	return holders[0].held_ns;
}

/* Labels are right after a lull, which stops the clock, and in a steady flow. */
TEST_F(once, messages_and_leases_have_ages)
{
	int64_t before, after, start;
	struct weir_msg msg;

	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	scene_expect(1, 1);
	sleep_ns(2 * LULL);
	EXPECT_EQ(0, oldest());
	before = now_ns();
	scene_fill(2, 1);
	after = now_ns();
	check_age(oldest, before, after);
	sleep_ns(2 * LULL);
	check_age(oldest, before, after);

	before = now_ns();
	msg = scene_take(2);
	check_age(held_for, before, now_ns());
	ASSERT_EQ(0, weir_queue_ack(scene.q, &msg));

	for (start = now_ns(); now_ns() - start < 2 * LULL;) {
		scene_fill(3, 1);
		scene_expect(3, 1);
	}
	before = now_ns();
	scene_fill(4, 1);
	check_age(oldest, before, now_ns());
}

TEST_F(once, a_dead_holder_leaves_the_gauges_right)
{
	struct weir_holder holder;
	pid_t actor;

	scene_create(NULL, OPTS());
	scene_fill(1, 3);
	actor = actor_start_paused(actor_hold_one);
	ASSERT_EQ(1, weir_queue_holders(scene.q, 0, &holder, 1));
	EXPECT_EQ(actor, holder.pid);
	child_kill(actor);
	EXPECT_EQ(0, weir_queue_holders(scene.q, 0, &holder, 1));
	scene_expect(1, 2);
	EXPECT_EQ(2, gauges().received);
	EXPECT_EQ(3, gauges().peak);
}

TEST_F(once, received_counts_every_delivery)
{
	struct weir_msg msg;

	scene_create(NULL, OPTS(.max_deliveries = 1, .flags = WEIR_NO_MAP));
	scene_fill(1, 1);
	ASSERT_EQ(-EFAULT, weir_queue_recv(scene.q, (void *)8, 8, 0));
	EXPECT_EQ(0, gauges().received);
	msg = scene_take(1);
	ASSERT_EQ(0, door_nack(&scene.h, &msg, 0));
	ASSERT_EQ(1, weir_queue_requeue(scene.q, 1));
	EXPECT_EQ(1, gauges().received);
	scene_expect(1, 1);
	EXPECT_EQ(2, gauges().received);
}

TEST_F(once, waits_have_percentiles)
{
	struct weir_waits waits;
	int64_t start = now_ns(), took;

	scene_create(NULL, OPTS(.flags = WEIR_NO_MAP));
	for (int i = 0; i < 9; i++)
		ASSERT_EQ(-ETIMEDOUT, scene_recv(20 * MILLISECOND));
	took = now_ns() - start;
	ASSERT_EQ(-ETIMEDOUT, scene_recv(took));
	ASSERT_EQ(-EAGAIN, scene_recv(0));

	waits = gauges().receivers;
	EXPECT_EQ(0, gauges().senders.count);
	EXPECT_EQ(10, waits.count);
	EXPECT_LE(waits.total_ns, now_ns() - start);
	EXPECT_GE(waits.p50_ns, 10 * MILLISECOND);
	EXPECT_LE(waits.p50_ns, took / 4);
	EXPECT_LE(waits.p50_ns, waits.p90_ns);
	EXPECT_GE(waits.max_ns, took / 2);
	EXPECT_GE(waits.p99_ns, waits.max_ns * 4 / 5);
}

TEST_F(once, fdinfo_names_the_object)
{
	char path[64], text[512] = "";
	FILE *file;

	scene_create(SCENE_NAME, OPTS(.capacity = 5));
	scene_fill(1, 3);
	scene_take(1);
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d",
		 weir_queue_fd(scene_dup(WEIR_SEND)));
	file = fopen(path, "r");
	ASSERT_TRUE(file && fread(text, 1, sizeof(text) - 1, file));
	fclose(file);
	EXPECT_TRUE(strstr(text,
			   "weir-type:\tqueue\nweir-name:\t" SCENE_NAME "\n"));
	EXPECT_TRUE(strstr(
		text,
		"weir-access:\twrite\nweir-capacity:\t5\nweir-queued:\t2\nweir-held:\t1\n"));
}

static void check_traced(const char *trace, const char *event,
			 const char *detail)
{
	for (const char *line = trace; (line = strstr(line, event)); line++) {
		const char *found = strstr(line, detail);

		if (found && found < strchrnul(line, '\n'))
			return;
	}
	FAIL("no %s with %s in:\n%s", event, detail, trace);
}

TEST_F(once, tracepoints_tell_what_happens)
{
	struct weir_executor_opts opts = { WEIR_SINGLE, .kind = WEIR_KERNEL };
	static char trace[1 << 16];
	struct weir_executor *ex;
	FILE *file;

	scene_create(SCENE_NAME,
		     OPTS(.capacity = 1,
			  .overflow = WEIR_OVERFLOW_DISCARD_OLDEST));
	scene_write_file(TRACING "events/weir/enable", "1");
	EXPECT_EQ(-ETIMEDOUT, scene_recv(50 * MILLISECOND));
	scene_fill(0, 2);
	child_kill(actor_start_paused(actor_hold_one));
	ASSERT_EQ(0, weir_executor_create(scene.w, NULL, &opts, &ex));
	ASSERT_EQ(0,
		  weir_executor_submit(ex, &(struct weir_task){ .name = "nop" },
				       0, NULL));
	ASSERT_EQ(0, weir_executor_shutdown(ex));
	ASSERT_EQ(0, weir_executor_await(ex, PATIENCE));
	scene_write_file(TRACING "events/weir/enable", "0");

	file = fopen(TRACING "trace", "r");
	ASSERT_TRUE(file && fread(trace, 1, sizeof(trace) - 1, file));
	fclose(file);
	check_traced(trace, "weir_park: name=" SCENE_NAME, "side=receivers");
	check_traced(trace, "weir_wake: name=" SCENE_NAME, "result=-110");
	check_traced(trace, "weir_drop: name=" SCENE_NAME, "how=evicted");
	check_traced(trace, "weir_repair: name=" SCENE_NAME, "cells=1");
	check_traced(trace, "weir_task:", "op=nop");
}

TEST_HARNESS_MAIN
