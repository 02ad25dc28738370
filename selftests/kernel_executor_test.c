// SPDX-License-Identifier: GPL-2.0-only
/* Kernel executors: their buffers, workqueues and limits. */
#include <fcntl.h>
#include <glob.h>

#include "kernel_fixture.h"

#define ALICE 61001
#define BOB 61002

static struct weir_future *gate_with(struct weir_buf *buf, unsigned int number)
{
	struct weir_task task = gate_task(number);

	task.name = "gate_buffer";
	task.bufs[0] = buf;
	return start(crew.ex, task);
}

TEST_F(kernel, a_task_has_its_buffer_until_it_ends_in_any_way)
{
	static const int wanted[] = { 1, -ENOBUFS, -ECANCELED, -ECANCELED };
	struct weir_future *f[4];
	struct weir_buf bufs[4];

	create(POOL(), CREW(WEIR_SINGLE, .capacity = 2,
			    .policy = WEIR_POLICY_DISCARD_OLDEST));
	ASSERT_EQ(4, pool_acquire_batch(bufs, 4, 0));
	for (int i = 0; i < 4; i++) {
		f[i] = gate_with(&bufs[i], 1);
		crew_wait_for(1, i < 2 ? i : 2);
	}
	EXPECT_EQ(-ESTALE, pool_release(&bufs[0]));
	EXPECT_EQ(-ESTALE, pool_release(&bufs[2]));
	EXPECT_EQ(-ESTALE,
		  weir_executor_submit(crew.ex,
				       &TASK("fill", .bufs = { &bufs[0] }), 0,
				       NULL));

	/* The first runs, the second was evicted, and the fourth is withdrawn. */
	ASSERT_EQ(0, weir_future_cancel(f[2]));
	ASSERT_EQ(1, weir_executor_shutdown_now(crew.ex, NULL, NULL));
	gate_open_to(1);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(wanted[i], result_of_task(f[i]));
		EXPECT_EQ(-EPIPE,
			  weir_executor_submit(crew.ex,
					       &TASK("fill",
						     .bufs = { &bufs[i] }),
					       0, NULL));
		EXPECT_EQ(0, pool_release(&bufs[i]));
	}
	pool_expect_free(4);
}

TEST_F(kernel, removing_it_gives_the_buffers_back)
{
	struct weir_future *f[2];
	struct weir_buf bufs[2];

	pool_create(NULL, POOL());
	crew_create(SCENE_NAME, CREW(WEIR_SINGLE, .pool = scene.pool));
	ASSERT_EQ(2, pool_acquire_batch(bufs, 2, 0));
	f[0] = gate_with(&bufs[0], 1);
	f[1] = gate_with(&bufs[1], 1);
	crew_wait_for(1, 1);
	EXPECT_EQ(-ENOTEMPTY, weir_unlink(crew.w, SCENE_NAME, 0));
	ASSERT_EQ(0, weir_unlink(crew.w, SCENE_NAME, WEIR_FORCE));
	EXPECT_EQ(-EIDRM, result_of_task(f[1]));
	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(f[0]));
	EXPECT_EQ(2, pool_release_batch(bufs, 2));
}

/* Leaves one result, one running task and one queued. */
static void submit_and_pause(void)
{
	for (int i = 0; i < 3; i++) {
		struct weir_buf buf = pool_get();

		gate_with(&buf, i);
	}
	crew_wait_for(1, 1);
	actor_pause();
}

TEST_F(kernel, a_killed_submitter_frees_nothing_early)
{
	create(POOL(), CREW(WEIR_SINGLE));
	child_kill(actor_start_paused(submit_and_pause));
	WAIT_UNTIL(pool_stat().free == 2);
	EXPECT_EQ(2, pool_stat().carried);
	gate_open_to(1);
	WAIT_UNTIL(pool_stat().free == 3);
	gate_open_to(2);
	pool_expect_free(4);
	crew_wait_for_empty();
}

static void copy_for_ever(void)
{
	struct weir_buf bufs[2];

	bufs[0] = pool_get();
	bufs[1] = pool_get();
	for (;; crew.board->runs++)
		CHECK_EQ(bufs[0].len,
			 PERFORM("copy", .bufs = { &bufs[0], &bufs[1] }));
}

/* It has the last reference to its executor. */
static void create_and_copy(void)
{
	crew_create(NULL, CREW(.pool = scene.pool));
	copy_for_ever();
}

TEST_F(kernel, submitters_die_at_any_moment)
{
	uint64_t seed = 1;

	create(POOL(.buf_size = 1 << 18), CREW());
	for (int round = 0; round < 12; round++) {
		pid_t victim;

		crew.board->runs = 0;
		through_uring = round % 4 > 1;
		victim = actor_start(round % 2 ? copy_for_ever :
						 create_and_copy);
		WAIT_UNTIL(crew.board->runs);
		spin_ns(random_below(&seed, MILLISECOND));
		child_kill(victim);
		pool_expect_free(4);
	}
	crew_wait_for_empty();
}

static void try_to_write_as_reader(void)
{
	struct weir_buf bufs[2];

	scene_become(BOB, BOB);
	/* The inherited handles would let it write. */
	door_close(&scene.h);
	weir_queue_close(scene.q);
	pool_reopen(0);
	CHECK_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q));
	for (int i = 0; i < 2; i++)
		CHECK_EQ(0, weir_queue_recv_buf(scene.q, &bufs[i], 0));
	CHECK_EQ(-EACCES, PERFORM("fill", .bufs = { &bufs[0] }));
	CHECK_EQ(-EACCES, PERFORM("copy", .bufs = { &bufs[0], &bufs[1] }));
	CHECK(is_filled(bufs[0].data, bufs[0].len, 1) &&
	      is_filled(bufs[1].data, bufs[1].len, 2));
	CHECK_EQ(crc32c_by_bits(bufs[0].data, bufs[0].len),
		 PERFORM("crc32c", .bufs = { &bufs[0] }));
}

TEST_F(kernel, does_not_write_for_a_user_who_may_only_read)
{
	pool_create(POOL_NAME, POOL(.mode = 0644));
	bound_create(SCENE_NAME, OPTS(.mode = 0644));
	crew_create(NULL, CREW(.pool = scene.pool));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	ASSERT_EQ(0, bound_send_number(scene.q, 2));
	EXPECT_EQ(0, child_reap(actor_start(try_to_write_as_reader)));
	pool_expect_free(4);
}

/* Returns 0 if there is no such workqueue. */
static long concurrency(void)
{
	glob_t found;
	long value;

	if (glob("/sys/devices/virtual/workqueue/weir-" SCENE_NAME
		 "-*/max_active",
		 0, NULL, &found))
		return 0;
	CHECK_EQ(1, found.gl_pathc);
	value = scene_read_file(found.gl_pathv[0], "");
	globfree(&found);
	return value;
}

TEST_F(kernel, its_workqueue_shows_under_its_name)
{
	WAIT_UNTIL(!concurrency());
	crew_create(SCENE_NAME, CREW(WEIR_SINGLE, .max_workers = 3));
	EXPECT_EQ(3, concurrency());
	CREW_SET(.fields = WEIR_SET_MAX_WORKERS, .max_workers = 9);
	EXPECT_EQ(9, concurrency());
	ASSERT_EQ(0, weir_unlink(crew.w, SCENE_NAME, 0));
	weir_executor_close(crew.ex);
	WAIT_UNTIL(!concurrency());
}

static atomic_uint counted, unknown;

static long count_until_shutdown(void *arg)
{
	struct weir_buf buf = pool_get();
	struct weir_task task =
		TASK("count", .payload = "x", .len = 1, .bufs = { &buf });
	struct weir_future *f;

	memset(buf.data, 'x', buf.size - 5);
	while (!weir_executor_submit(crew.ex, &task, PATIENCE, &f)) {
		int64_t result = result_of_task(f);

		CHECK(result == buf.size - 5 || result == -ENOEXEC);
		++*(result < 0 ? &unknown : &counted);
	}
	return pool_release(&buf);
}

TEST_F_TIMEOUT(kernel, the_sample_module_unloads_under_load, 120)
{
	struct call calls[2];

	create(POOL(.buf_size = 1 << 19), CREW(WEIR_FIXED(2)));
	for (int i = 0; i < 2; i++)
		call_start(&calls[i], count_until_shutdown, NULL);
	for (int round = 0; round < 5; round++) {
		unknown = 0;
		WAIT_UNTIL(unknown);
		counted = 0;
		ASSERT_EQ(0, module_load("weir_sample"));
		WAIT_UNTIL(counted > 2);
		ASSERT_EQ(0, module_unload("weir_sample"));
	}
	crew_finish();
	EXPECT_EQ(0, call_finish(&calls[0]) + call_finish(&calls[1]));
}

static int create_as(uid_t user, struct weir_executor **out)
{
	struct weir_executor_opts opts = crew_opts(CREW(WEIR_FIXED(2)));
	int ret;

	scene_become(user, user);
	ret = weir_executor_create(crew.w, NULL, &opts, out);
	scene_become(0, 0);
	return ret;
}

TEST_F(kernel, a_user_has_only_so_many_workqueues_and_workers)
{
	struct weir_executor *alices[2], *bobs;
	struct weir_future *slow, *behind;

	limit_set(LIMIT_WORKQUEUES, 2);
	limit_set(LIMIT_WORKERS, 1);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, create_as(ALICE, &alices[i]));
	EXPECT_EQ(-EDQUOT, create_as(ALICE, &crew.ex));
	CHECK_SAYS("max_user_workqueues");
	weir_executor_close(alices[0]);
	ASSERT_EQ(0, create_as(ALICE, &crew.ex));
	ASSERT_EQ(0, create_as(BOB, &bobs));

	scene_write_file(GATE "last", "0");
	slow = gate_submit(7);
	WAIT_UNTIL(scene_read_file(GATE "last", "") == 7);
	behind = start(alices[1], TASK("nop"));
	EXPECT_EQ(0, result_of_task(start(bobs, TASK("nop"))));
	EXPECT_EQ(-ETIMEDOUT, weir_future_wait(behind, 20 * MILLISECOND));
	gate_open_to(7);
	EXPECT_EQ(7, result_of_task(slow));
	EXPECT_EQ(0, result_of_task(behind));
}

TEST_F(kernel, a_long_task_lets_others_pass_and_ends_with_its_executor)
{
	char digest[32];
	struct weir_reply reply = { digest, sizeof(digest), 0 };
	struct weir_future *f;
	struct weir_buf buf;

	limit_set(LIMIT_WORKERS, 1);
	create(POOL(.capacity = 1, .buf_size = 1 << 28, .flags = WEIR_LAZY),
	       CREW(WEIR_FIXED(2)));
	buf = pool_get();
	f = start(crew.ex, TASK("sha256", .reply = &reply, .bufs = { &buf }));
	crew_wait_for(1, 0);
	EXPECT_EQ(0, PERFORM("nop"));
	weir_executor_close(crew.ex);
	EXPECT_EQ(-ECANCELED, result_of_task(f));
	pool_expect_free(1);
}

TEST_HARNESS_MAIN
