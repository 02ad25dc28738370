// SPDX-License-Identifier: GPL-2.0-only
/* The limits on each user, and the cgroup that pays for a queue. */
#include <kselftest_harness.h>
#include <weir_executor.h>
#include <weir_objects.h>

#include "buffers.h"
#include "caps.h"
#include "drains.h"

FIXTURE(user) {
	long saved[LIMITS];
};

FIXTURE_SETUP(user)
{
	limits_save(self->saved);
	scene_begin(&mapped_door);
}

FIXTURE_TEARDOWN_PARENT(user)
{
	limits_set(self->saved);
	scene_remove_names();
}

static void limit_user(enum limit limit, long value)
{
	limit_set(limit, value);
	become_user(0);
}

static void check_refused(int ret)
{
	CHECK_EQ(-EDQUOT, ret);
	CHECK_SAYS("/sys/module/weir/parameters");
}

static struct weir_queue_opts mebibytes(unsigned int count)
{
	return OPTS(.capacity = count, .msg_size = MIB);
}

static struct weir_queue_opts elastic_mebibytes(unsigned int count)
{
	return OPTS(.capacity = 1, .max_capacity = count, .msg_size = MIB,
		    .flags = WEIR_ELASTIC);
}

static unsigned int send_until_full(void)
{
	unsigned int count = 0;
	int ret;

	while (!(ret = scene_send(count + 1, 0)))
		count++;
	CHECK_EQ(-EAGAIN, ret);
	return count;
}

TEST_F(user, objects)
{
	struct weir_queue *named, *anonymous, *q;

	limit_user(LIMIT_OBJECTS, 2);
	ASSERT_EQ(0, scene_try_create(SCENE_NAME, OPTS(), &named));
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &anonymous));
	weir_queue_close(named);
	limit_check_met(LIMIT_OBJECTS, scene_try_create(NULL, OPTS(), &q));

	become_user(1);
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &q));
	become_user(0);
	weir_queue_close(anonymous);
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &q));
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &q));
	check_refused(scene_try_create(NULL, OPTS(), &q));
}

TEST_F(user, bytes)
{
	struct weir_queue *first, *q;

	limit_user(LIMIT_BYTES, 4 * MIB);
	check_refused(scene_try_create(NULL, elastic_mebibytes(5), &q));
	ASSERT_EQ(0, scene_try_create(NULL, mebibytes(2), &first));
	limit_check_met(LIMIT_BYTES,
			scene_try_create(SCENE_NAME, mebibytes(2), &q));
	ASSERT_EQ(-ENOENT, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	weir_queue_close(first);
	ASSERT_EQ(0, scene_try_create(NULL, mebibytes(3), &q));
}

static int create_executor(enum weir_executor_kind kind, unsigned int max_tasks)
{
	struct weir_executor_opts opts = { .size = sizeof(opts),
					   .kind = kind,
					   .max_workers = 1,
					   .capacity = 1,
					   .max_tasks = max_tasks };
	struct weir_executor *ex;

	return weir_executor_create(scene.w, NULL, &opts, &ex);
}

TEST_F(user, executors_and_drains_say_which_limit)
{
	int log = log_create();

	limit_set(LIMIT_WORKQUEUES, 1);
	limit_set(LIMIT_OBJECTS, 3);
	limit_user(LIMIT_BYTES, 4 * MIB);
	scene_create(NULL, OPTS());
	limit_check_met(LIMIT_BYTES, create_executor(WEIR_KERNEL, 1 << 20));
	ASSERT_EQ(0, create_executor(WEIR_KERNEL, 2));
	limit_check_met(LIMIT_WORKQUEUES, create_executor(WEIR_KERNEL, 2));
	limit_check_met(LIMIT_WORKQUEUES, weir_drain_start(scene.q, log, NULL));
	limit_check_met(LIMIT_BYTES, create_executor(WEIR_SHARED, 1 << 20));
	ASSERT_EQ(0, create_executor(WEIR_SHARED, 2));
	limit_check_met(LIMIT_OBJECTS, create_executor(WEIR_SHARED, 2));
}

TEST_F(user, lazy_pool_counts_in_full)
{
	struct weir_pool_opts three = POOL(.capacity = 3, .buf_size = MIB);
	struct weir_pool *other;

	limit_user(LIMIT_BYTES, 6 * MIB);
	pool_create(NULL,
		    POOL(.capacity = 4, .buf_size = MIB, .flags = WEIR_LAZY));
	check_refused(pool_try_create(NULL, three, &other));
	pool_create(NULL,
		    POOL(.capacity = 1, .max_capacity = 4, .buf_size = MIB));
	ASSERT_EQ(0, pool_try_create(NULL, three, &other));
	check_refused(pool_resize(4));
	pool_expect_free(1);
	weir_pool_close(other);
	ASSERT_EQ(0, pool_resize(4));
	pool_expect_free(4);
}

TEST_F(user, subscriptions_count_against_the_subscriber)
{
	struct weir_queue *q;

	topic_create(NULL, OPTS());
	limit_user(LIMIT_OBJECTS, 1);
	ASSERT_EQ(0, weir_topic_subscribe(scene.topic, NULL, NULL, &q));
	check_refused(weir_topic_subscribe(scene.topic, NULL, NULL, &q));
}

TEST_F(user, growth_counts_against_the_creator)
{
	struct weir_queue *ballast;

	limit_user(LIMIT_BYTES, 9 * MIB);
	ASSERT_EQ(0, scene_try_create(NULL, mebibytes(4), &ballast));
	scene_create(NULL, elastic_mebibytes(8));
	become_user(1);
	ASSERT_EQ(4, send_until_full());
	weir_queue_close(ballast);
	ASSERT_EQ(4, send_until_full());
}

TEST_F(user, parked_sends_count_as_bytes)
{
	static char payload[MIB];
	struct weir_future *first, *second;

	limit_user(LIMIT_BYTES, 5 * MIB / 2);
	scene_create(NULL, mebibytes(1));
	scene_fill(1, 1);
	ASSERT_EQ(0, weir_queue_send_async(scene.q, payload, MIB, WEIR_FOREVER,
					   &first));
	check_refused(weir_queue_send_async(scene.q, payload, MIB, WEIR_FOREVER,
					    &second));
	ASSERT_EQ(0, weir_future_cancel(first));
	ASSERT_EQ(0, weir_queue_send_async(scene.q, payload, MIB, WEIR_FOREVER,
					   &second));
}

static void check_door_refused(int ret)
{
	if (scene.door->ops->bare_errors)
		CHECK_EQ(-EDQUOT, ret);
	else
		check_refused(ret);
}

static void join_and_pause(void)
{
	CHECK_EQ(0, scene_send(1, 0));
	actor_pause();
}

TEST_F(user, members)
{
	limit_user(LIMIT_MEMBERS, 1);
	for (int i = 0; i < SCENE_DOORS; i++) {
		pid_t member;

		scene.door = scene_doors[i];
		/* This also closes the handle that the last round used. */
		scene_create(NULL, OPTS());
		member = actor_start_paused(join_and_pause);
		check_door_refused(scene_recv(0));
		child_kill(member);
		ASSERT_EQ(1, scene_recv(0));
	}
}

static void park_receive(void)
{
	CHECK_EQ(1, scene_recv(WEIR_FOREVER));
}

static void fill_parking(const struct door *door)
{
	pid_t first, second;

	limit_user(LIMIT_PARKED, 2);
	scene.door = door;
	scene_create(NULL, OPTS());
	first = actor_start(park_receive);
	second = actor_start(park_receive);
	wait_for_receivers(scene.q, 2);
	check_door_refused(scene_recv(PATIENCE));
	/* Neither a call that need not wait nor a blocked thread is parked. */
	CHECK_EQ(-EAGAIN, scene_recv(0));
	CHECK_EQ(-ETIMEDOUT, weir_queue_recv(scene.q, NULL, 0, MILLISECOND));

	/* A dead process's ring is torn down in the background. */
	child_kill(first);
	WAIT_UNTIL(scene_recv(MILLISECOND) == -ETIMEDOUT);
	scene_fill(1, 1);
	CHECK_EQ(0, child_reap(second));
	for (int i = 0; i < 3; i++)
		CHECK_EQ(-ETIMEDOUT, scene_recv(MILLISECOND));
}

TEST_F(user, parked_futures)
{
	fill_parking(&futures_door);
}

TEST_F(user, parked_commands)
{
	fill_parking(&uring_door);
}

/* clang-format off */
FIXTURE(cgroup) {};
/* clang-format on */

FIXTURE_SETUP(cgroup)
{
	scene_begin(&mapped_door);
	cgroup_enter();
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	cgroup_remove();
}

TEST_F(cgroup, creator_pays_for_the_queue_and_its_growth)
{
	scene_create(NULL, OPTS(.capacity = 8, .max_capacity = 32,
				.msg_size = MIB, .flags = WEIR_ELASTIC));
	cgroup_leave();
	ASSERT_GE(cgroup_bytes(), 8 * MIB);
	ASSERT_LT(cgroup_bytes(), 16 * MIB);
	ASSERT_EQ(32, send_until_full());
	ASSERT_GE(cgroup_bytes(), 32 * MIB);
	scene_create(NULL, OPTS());
	WAIT_UNTIL(cgroup_bytes() < 8 * MIB);
}

TEST_F(cgroup, too_large_a_queue_is_refused_without_a_kill)
{
	struct weir_queue *q;

	cgroup_cap(14 * MIB);
	ASSERT_EQ(-ENOMEM, scene_try_create(NULL, mebibytes(32), &q));
	CHECK_SAYS("cgroup");

	scene_create(NULL, elastic_mebibytes(32));
	ASSERT_EQ(8, send_until_full());
	for (int number = 1; number <= 8; number++)
		scene_expect(number, 1);
	ASSERT_EQ(0, cgroup_ooms());
}

static void check_invalid(int ret, const char *limit)
{
	CHECK_EQ(-EINVAL, ret);
	CHECK_SAYS(limit);
}

static int create_no_object(void *arg, void **object)
{
	FAIL("a recycler that was refused made an object");
}

/* None of these may so much as begin to allocate what it asks for. */
TEST_F(cgroup, stated_limits_refuse_at_no_cost)
{
	struct weir_recycler_opts objects = { .size = sizeof(objects),
					      .create = create_no_object,
					      .capacity = 65537 };
	struct weir_queue_opts most = { .size = sizeof(most),
					.capacity = 1 << 24,
					.msg_size = 64 };
	struct weir_recycler *recycler;
	struct weir_topic *topic;
	struct weir_pool *pool;
	struct weir_queue *q;

	cgroup_cap(14 * MIB);
	limit_check_met(LIMIT_BYTES, scene_try_create(NULL, most, &q));
	limit_check_met(LIMIT_BYTES, pool_try_create(NULL,
						     POOL(.capacity = 2,
							  .buf_size = 1 << 30),
						     &pool));

	most.capacity++;
	check_invalid(scene_try_create(NULL, most, &q), "16777216");
	check_invalid(weir_topic_create(scene.w, NULL, &most, &topic),
		      "16777216");
	check_invalid(pool_try_create(NULL, POOL(.capacity = most.capacity),
				      &pool),
		      "16777216");
	check_invalid(scene_try_create(NULL, OPTS(.msg_size = 16 * MIB + 1),
				       &q),
		      "16 MiB");
	check_invalid(pool_try_create(NULL, POOL(.buf_size = (1 << 30) + 1),
				      &pool),
		      "1 GiB");
	check_invalid(scene_try_create(NULL,
				       OPTS(.capacity = 1 << 20,
					    .priorities = 9),
				       &q),
		      "8 priorities");
	check_invalid(scene_try_create("-" SCENE_NAME, mebibytes(32), &q),
		      "begin with");
	check_invalid(weir_recycler_create(&objects, &recycler), "65536");
	ASSERT_LT(cgroup_peak_bytes(), 4 * MIB);
}

TEST_F(cgroup, longest_message_fits_if_its_cell_does)
{
	struct weir_queue_opts opts = OPTS(.capacity = 1, .msg_size = 16 * MIB);
	static char message[16 * MIB + 1];
	struct weir_queue *q;

	cgroup_cap(24 * MIB);
	scene_create(NULL, opts);
	ASSERT_EQ(-ENOMEM, scene_try_create(NULL, opts, &q));
	ASSERT_EQ(-EMSGSIZE,
		  weir_queue_send(scene.q, message, sizeof(message), 0));
	CHECK_SAYS("16777216");
	ASSERT_EQ(0, weir_queue_send(scene.q, message, 16 * MIB, 0));
	ASSERT_EQ(0, cgroup_ooms());
}

TEST_F(cgroup, eager_pool_is_paid_for_at_once)
{
	struct weir_pool_opts opts = POOL(.capacity = 8, .buf_size = MIB);
	struct weir_pool *other;

	cgroup_cap(14 * MIB);
	pool_create(NULL, opts);
	ASSERT_GE(cgroup_bytes(), 8 * MIB);
	ASSERT_EQ(-ENOMEM, pool_try_create(NULL, opts, &other));
	ASSERT_EQ(0, cgroup_ooms());
}

static void fill_a_buffer(void)
{
	struct weir_buf buf = pool_get();

	memset(buf.data, 1, buf.size);
	CHECK_EQ(0, pool_release(&buf));
}

static void create_lazy_pool_and_leave(void)
{
	pool_create(NULL, POOL(.capacity = 2, .buf_size = 8 * MIB,
			       .flags = WEIR_LAZY | WEIR_SCRUBBED));
	cgroup_leave();
}

TEST_F(cgroup, creator_pays_for_a_lazy_pool_as_it_is_used)
{
	create_lazy_pool_and_leave();
	/* Scrubbing commits nothing. */
	pool_expect_free(2);
	pool_expect_free(2);
	ASSERT_LT(cgroup_bytes(), 4 * MIB);
	fill_a_buffer();
	ASSERT_GE(cgroup_bytes(), 8 * MIB);
	ASSERT_LT(cgroup_bytes(), 12 * MIB);
	weir_pool_close(scene.pool);
	WAIT_UNTIL(cgroup_bytes() < 4 * MIB);
}

TEST_F(cgroup, lazy_page_that_cannot_be_had_is_a_bus_error)
{
	create_lazy_pool_and_leave();
	cgroup_cap(4 * MIB);
	ASSERT_EQ(128 + SIGBUS, child_reap(actor_start(fill_a_buffer)));
}

TEST_HARNESS_MAIN
