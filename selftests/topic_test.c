// SPDX-License-Identifier: GPL-2.0-only
/* Topics, of bytes and of buffers. */
#include "buffers.h"
#include "scene_fixtures.h"

#define NOBODY 65534

static struct weir_queue *inbox(void)
{
	return weir_topic_queue(scene.topic);
}

static int publish(uint64_t number, int64_t timeout)
{
	struct handle h = handle_on(inbox());

	return door_send(&h, &number, sizeof(number), timeout);
}

static void publish_all(uint64_t first, uint64_t last)
{
	for (uint64_t number = first; number <= last; number++)
		CHECK_EQ(0, publish(number, PATIENCE));
}

static int64_t next(struct handle *h, int64_t timeout)
{
	int64_t number;
	ssize_t len = door_recv(h, &number, sizeof(number), timeout);

	return len < 0 ? len : number;
}

static void expect_all(struct handle *h, uint64_t first, uint64_t last)
{
	for (uint64_t number = first; number <= last; number++)
		CHECK_EQ(number, next(h, PATIENCE));
}

static struct weir_queue_opts lossy(unsigned int capacity)
{
	return OPTS(.capacity = capacity,
		    .overflow = WEIR_OVERFLOW_DISCARD_OLDEST);
}

TEST_F(each_door, each_subscriber_has_its_own_policy)
{
	struct handle all, oldest, newest, growing;

	topic_create(NULL, OPTS());
	publish_all(100, 200);
	all = topic_subscribe(NULL, OPTS());
	newest = topic_subscribe(NULL, lossy(2));
	oldest = topic_subscribe(NULL, OPTS(.capacity = 3,
					    .overflow = WEIR_OVERFLOW_DISCARD));
	growing = topic_subscribe(NULL, OPTS(.capacity = 1, .max_capacity = 16,
					     .flags = WEIR_ELASTIC));
	ASSERT_EQ(4, stat_of(inbox()).subscribers);
	publish_all(1, 10);
	expect_all(&all, 1, 10);
	expect_all(&growing, 1, 10);
	expect_all(&oldest, 1, 3);
	expect_all(&newest, 9, 10);
	ASSERT_EQ(7, stat_of(oldest.q).dropped);
	ASSERT_EQ(8, stat_of(newest.q).dropped);
	ASSERT_EQ(-EAGAIN, next(&all, 0));
}

/* Leaves 1 with the slow subscriber, 2 on its way there, and 3 in the topic. */
static struct handle hold_up(const char *name, unsigned int overflow)
{
	struct handle slow;

	topic_create(TOPIC_NAME, OPTS(.capacity = 2, .overflow = overflow));
	slow = topic_subscribe(name, OPTS(.capacity = 1));
	scene.h = topic_subscribe(NULL, OPTS());
	publish_all(1, 3);
	expect_all(&scene.h, 1, 2);
	CHECK_EQ(-EAGAIN, next(&scene.h, 0));
	return slow;
}

static void publish_fourth(void)
{
	publish_all(4, 4);
}

TEST_F(each_door, slow_subscriber_holds_publishers_up)
{
	struct handle slow = hold_up(NULL, WEIR_OVERFLOW_WAIT);
	pid_t publisher;

	ASSERT_EQ(2, stat_of(inbox()).queued);
	ASSERT_EQ(-EAGAIN, publish(9, 0));
	ASSERT_EQ(-ETIMEDOUT, publish(9, A_MOMENT));
	publisher = actor_start(publish_fourth);
	wait_for_senders(inbox(), 1);
	child_kill(publisher);

	publisher = actor_start(publish_fourth);
	wait_for_senders(inbox(), 1);
	expect_all(&slow, 1, 4);
	expect_all(&scene.h, 3, 4);
	ASSERT_EQ(0, child_reap(publisher));
	ASSERT_EQ(-EAGAIN, next(&scene.h, 0));
}

TEST_F(each_door, topics_own_policy_applies_when_held_up)
{
	struct handle slow = hold_up(NULL, WEIR_OVERFLOW_REJECT);

	ASSERT_EQ(-ENOBUFS, publish(9, PATIENCE));
	door_close(&slow);
	expect_all(&scene.h, 3, 3);
	ASSERT_EQ(1, stat_of(inbox()).subscribers);
}

TEST_F(each_door, removing_a_slow_subscription_lets_the_rest_go_on)
{
	struct handle slow = hold_up(SCENE_NAME, WEIR_OVERFLOW_WAIT);

	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	ASSERT_EQ(-EIDRM, next(&slow, 0));
	publish_all(4, 9);
	expect_all(&scene.h, 3, 9);
}

/* The backlog is several times what a kernel worker does in one go. */
TEST_F(once, a_long_backlog_goes_out_whole_and_in_order)
{
	const unsigned int count = 3000;
	struct handle slow;

	topic_create(NULL, OPTS(.capacity = count));
	slow = topic_subscribe(SCENE_NAME, OPTS(.capacity = 1));
	scene.h = topic_subscribe(NULL, OPTS(.capacity = count));
	for (int i = 0; i < 6; i++)
		topic_subscribe(NULL, OPTS(.capacity = count));
	publish_all(1, count);
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	expect_all(&scene.h, 1, count);
	door_close(&slow);
}

TEST_F(each_door, terminate_comes_after_asynchronous_publishes)
{
	struct handle late, slow = hold_up(NULL, WEIR_OVERFLOW_WAIT);
	struct weir_future *futures[3];

	for (uint64_t number = 4; number <= 5; number++)
		ASSERT_EQ(0,
			  weir_queue_send_async(inbox(), &number, 8, PATIENCE,
						&futures[number - 4]));
	ASSERT_EQ(0, weir_queue_terminate_async(inbox(), &futures[2]));
	ASSERT_EQ(-EPIPE, publish(9, 0));
	expect_all(&slow, 1, 5);
	expect_all(&scene.h, 3, 5);
	ASSERT_EQ(-EPIPE, next(&slow, PATIENCE));
	ASSERT_EQ(-EPIPE, next(&scene.h, PATIENCE));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, door_await(futures[i]));
	late = topic_subscribe(NULL, OPTS());
	ASSERT_EQ(-EPIPE, next(&late, 0));
}

TEST_F(each_door, removed_topic_ends_its_subscriptions)
{
	struct handle slow = hold_up(NULL, WEIR_OVERFLOW_WAIT);

	ASSERT_EQ(-ENOTEMPTY, weir_unlink(scene.w, TOPIC_NAME, 0));
	ASSERT_EQ(0, weir_unlink(scene.w, TOPIC_NAME, WEIR_FORCE));
	ASSERT_EQ(-EIDRM, publish(9, 0));
	ASSERT_EQ(-EIDRM,
		  weir_topic_subscribe(scene.topic, NULL, NULL, &scene.q));
	expect_all(&slow, 1, 2);
	ASSERT_EQ(-EPIPE, next(&slow, PATIENCE));
	ASSERT_EQ(-EPIPE, next(&scene.h, PATIENCE));
}

static void subscribe_twice(void)
{
	topic_subscribe(SCENE_NAME, OPTS());
	topic_subscribe(NULL, OPTS(.capacity = 1));
	actor_pause();
}

TEST_F(each_door, only_a_named_subscription_outlives_its_process)
{
	struct weir_queue_opts reopen =
		OPTS(.size = sizeof(reopen), .flags = WEIR_IF_MISSING);
	pid_t subscriber;

	topic_create(TOPIC_NAME, OPTS(.capacity = 2));
	subscriber = actor_start_paused(subscribe_twice);
	publish_all(1, 3);
	child_kill(subscriber);
	publish_all(4, 9);
	ASSERT_EQ(1, stat_of(inbox()).subscribers);
	scene.h = topic_subscribe(SCENE_NAME, reopen);
	expect_all(&scene.h, 1, 9);
	ASSERT_EQ(0, strcmp(TOPIC_NAME, stat_of(scene.h.q).topic));

	topic_create(NULL, OPTS());
	ASSERT_EQ(-EEXIST, weir_topic_subscribe(scene.topic, SCENE_NAME,
						&reopen, &scene.q));
	CHECK_SAYS("not a subscription to this topic");
}

TEST_F(each_door, batches_and_priorities_reach_subscribers)
{
	struct weir_msg msgs[20] = {};
	struct handle publisher;
	uint64_t numbers[20];

	topic_create(NULL, OPTS(.capacity = 4, .priorities = 2));
	publisher = handle_on(inbox());
	scene.h = topic_subscribe(NULL, OPTS());
	for (int i = 0; i < 20; i++) {
		numbers[i] = i;
		msgs[i].data = &numbers[i];
		msgs[i].len = sizeof(numbers[i]);
		msgs[i].priority = i >= 10;
	}
	ASSERT_EQ(20, door_send_batch(&publisher, msgs, 20, PATIENCE));
	expect_all(&scene.h, 10, 19);
	expect_all(&scene.h, 0, 9);
}

static long publish_every_other(void *first)
{
	for (unsigned int i = 0; i < scaled(300); i++)
		CHECK_EQ(0, publish(2 * i + (uintptr_t)first, PATIENCE));
	return 0;
}

TEST_F(each_door, one_order_for_all_while_others_come_and_go)
{
	struct handle left, right, guest = {};
	int64_t due[2] = { 0, 1 };
	struct call publishers[2];

	topic_create(NULL, OPTS(.capacity = 4));
	left = topic_subscribe(NULL, OPTS(.capacity = 2));
	right = topic_subscribe(NULL, OPTS(.capacity = 7));
	for (uintptr_t i = 0; i < 2; i++)
		call_start(&publishers[i], publish_every_other, (void *)i);
	for (unsigned int i = 0; i < 2 * scaled(300); i++) {
		int64_t number = next(&left, PATIENCE);

		ASSERT_EQ(due[number & 1], number);
		ASSERT_EQ(number, next(&right, PATIENCE));
		due[number & 1] += 2;
		door_close(&guest);
		if (!(i % 8))
			guest = topic_subscribe(NULL, OPTS(.capacity = 1));
	}
	for (int i = 0; i < 2; i++)
		call_finish(&publishers[i]);
}

TEST_F(each_door, write_is_to_publish_and_read_to_subscribe)
{
	struct weir_topic *writer;

	topic_create(TOPIC_NAME, OPTS(.mode = 0624, .gid = NOBODY));
	scene_become(NOBODY, NOBODY);
	ASSERT_EQ(0, weir_topic_open(scene.w, TOPIC_NAME, 0, &writer));
	ASSERT_EQ(-EACCES, weir_topic_subscribe(writer, NULL, NULL, &scene.q));
	ASSERT_EQ(-EPERM, weir_queue_terminate(weir_topic_queue(writer)));

	scene_become(NOBODY, NOBODY - 1);
	ASSERT_EQ(0, weir_topic_open(scene.w, TOPIC_NAME, 0, &scene.topic));
	scene.h = topic_subscribe(NULL, OPTS());
	ASSERT_EQ(-EACCES, publish(1, 0));
	ASSERT_EQ(0, weir_topic_publish(writer, &(uint64_t){ 7 }, 8, 0));
	ASSERT_EQ(7, next(&scene.h, 0));
}

static void check_refused(struct weir_queue_opts opts, const char *words)
{
	opts.size = sizeof(opts);
	CHECK_EQ(-EINVAL,
		 weir_topic_subscribe(scene.topic, NULL, &opts, &scene.q));
	CHECK_SAYS(words);
}

TEST_F(once, misuse_is_explained)
{
	struct weir_topic *other;
	char byte;

	topic_create(TOPIC_NAME, OPTS());
	check_refused(OPTS(.overflow = WEIR_OVERFLOW_REJECT), "reject");
	check_refused(OPTS(.msg_size = 8), "its topic's");
	ASSERT_EQ(-EMSGSIZE,
		  weir_topic_publish(scene.topic, "too large", 9, 0));
	ASSERT_EQ(-EPROTOTYPE, weir_queue_recv(inbox(), &byte, 1, 0));
	ASSERT_EQ(-EPROTOTYPE,
		  weir_queue_open(scene.w, TOPIC_NAME, 0, &scene.q));
	CHECK_SAYS("a topic, not a queue");
	ASSERT_EQ(0, weir_topic_from_fd(scene.w, weir_topic_fd(scene.topic), 0,
					&other));
	ASSERT_EQ(-EOPNOTSUPP, weir_topic_create(door_context(&local_door),
						 NULL, NULL, &other));
}

TEST_F(once, has_settings_and_counters_as_a_queue_has)
{
	struct weir_settings settings = { .size = sizeof(settings),
					  .fields = WEIR_SET_MODE,
					  .mode = 0640 };
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	topic_create(NULL, OPTS());
	topic_subscribe(NULL, OPTS());
	ASSERT_EQ(0, weir_topic_set(scene.topic, &settings));
	ASSERT_EQ(0, weir_topic_stat(scene.topic, &stat));
	ASSERT_EQ(0640, stat.mode);
	ASSERT_EQ(1, stat.subscribers);
}

static void begin_with_pool(void)
{
	pool_create(NULL, POOL());
	topic_create(NULL, OPTS(.pool = scene.pool));
}

TEST_F(each_door, shared_buffer_returns_at_the_last_ack)
{
	struct weir_msg first, second;
	struct handle left, right;
	struct weir_buf buf;

	begin_with_pool();
	ASSERT_EQ(0, bound_send_number(inbox(), 9));
	pool_expect_free(4);
	left = topic_subscribe(NULL, OPTS());
	right = topic_subscribe(NULL, OPTS());
	ASSERT_EQ(0, bound_send_number(inbox(), 1));
	ASSERT_EQ(-EPROTOTYPE, bound_recv(left.q, &buf, 0));
	first = bound_take_number(&left, 1);
	second = bound_take_number(&right, 1);
	ASSERT_EQ(first.data, second.data);
	ASSERT_EQ(0, door_ack(&left, &first));
	ASSERT_EQ(3, pool_stat().free);
	ASSERT_EQ(0, door_ack(&right, &second));
	pool_expect_free(4);
}

TEST_F(each_door, one_subscriber_cannot_pin_the_pool)
{
	struct handle hoarder;

	begin_with_pool();
	hoarder = topic_subscribe(NULL, lossy(0));
	scene.h = topic_subscribe(NULL, OPTS());
	for (int number = 1; number <= 12; number++) {
		ASSERT_EQ(0, bound_send_number(inbox(), number));
		bound_ack_number(&scene.h, number);
		if (number <= 2)
			bound_take_number(&hoarder, number);
	}
	ASSERT_EQ(2, pool_stat().carried);
	ASSERT_EQ(10, stat_of(hoarder.q).dropped);
	door_close(&hoarder);
	pool_expect_free(4);
}

static void subscribe_and_hold_up(void)
{
	struct handle h = topic_subscribe(NULL, OPTS(.capacity = 1));

	for (int number = 1; number <= 2; number++)
		CHECK_EQ(0, bound_send_number(inbox(), number));
	bound_take_number(&h, 1);
	actor_pause();
}

TEST_F(each_door, dead_subscriber_lets_go_of_its_buffers)
{
	pid_t subscriber;

	begin_with_pool();
	subscriber = actor_start_paused(subscribe_and_hold_up);
	ASSERT_EQ(2, pool_stat().carried);
	child_kill(subscriber);
	pool_expect_free(4);
}

TEST_HARNESS_MAIN
