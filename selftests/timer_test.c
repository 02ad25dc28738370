// SPDX-License-Identifier: GPL-2.0-only
/* Kernel timers. */
#include <kselftest_harness.h>
#include <weir_executor.h>
#include <weir_timer.h>

#include "buffers.h"
#include "drains.h"

#define MAX_TIMERS "/sys/module/weir/parameters/max_user_timers"
#define AN_HOUR (3600 * SECOND)
#define ALICE 62001
#define BOB 62002
#define CAROL 62003

FIXTURE(timer) {
	long max_timers;
};

FIXTURE_SETUP(timer)
{
	self->max_timers = scene_read_file(MAX_TIMERS, "");
	scene_begin(&mapped_door);
	scene_create(NULL, OPTS());
}

FIXTURE_TEARDOWN_PARENT(timer)
{
	scene_write_file(MAX_TIMERS, "%ld", self->max_timers);
	scene_remove_names();
}

static int fd(void)
{
	return weir_queue_fd(scene.q);
}

/* The message is @number, unless @opts have another. */
static int add(const char *name, uint64_t number, struct weir_timer_opts opts)
{
	opts.size = sizeof(opts);
	opts.data = opts.data ?: &number;
	opts.len = opts.len ?: sizeof(number);
	return weir_timer_add(fd(), name, &opts);
}

#define ADD(name, number, ...) \
	add(name, number, (struct weir_timer_opts){ __VA_ARGS__ })

static struct weir_timer_stat timer_stat(const char *name)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_timer_stat(fd(), name, &stat, NULL, 0));
	return stat;
}

/* The names that the caller sees, run together. */
static const char *names(void)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) };
	static char all[256];
	int ret, len = 0;

	all[0] = '\0';
	while ((ret = weir_timer_next(fd(), &stat, NULL, 0)) > 0)
		len += sprintf(all + len, "%s", stat.name);
	CHECK_EQ(0, ret);
	return all;
}

TEST_F(timer, one_shot_is_not_early_and_ends)
{
	int64_t start = now_ns();

	ASSERT_EQ(0, ADD("once", 7, .delay_ns = 20 * MILLISECOND));
	ASSERT_EQ(7, scene_recv(PATIENCE));
	ASSERT_GE(now_ns() - start, 20 * MILLISECOND);
	ASSERT_EQ(0, timer_stat("once").next_ns);
	ASSERT_EQ(1, timer_stat("once").runs);
	ASSERT_EQ(0, ADD("once", 8));
	ASSERT_EQ(8, scene_recv(PATIENCE));
	ASSERT_EQ(0, weir_timer_reschedule(fd(), "once", 0, 0));
	ASSERT_EQ(8, scene_recv(PATIENCE));
	ASSERT_EQ(2, timer_stat("once").runs);
	ASSERT_EQ(-EAGAIN, scene_recv(0));
}

/* When the first tick was due, if every one since is counted and none drifted. */
static int64_t origin_of(struct weir_timer_stat stat)
{
	return stat.next_ns - (stat.runs + stat.missed) * stat.period_ns;
}

TEST_F(timer, full_queue_misses_ticks_and_keeps_the_rhythm)
{
	struct weir_timer_stat stat;
	int64_t origin;

	scene_create(NULL, OPTS(.overflow = WEIR_OVERFLOW_DISCARD_OLDEST));
	ASSERT_EQ(0, ADD("beat", 1, .period_ns = MILLISECOND));
	origin = origin_of(timer_stat("beat"));
	WAIT_UNTIL(timer_stat("beat").last_error &&
		   timer_stat("beat").missed >= 20);
	stat = timer_stat("beat");
	ASSERT_EQ(4, stat.runs);
	ASSERT_EQ(-EAGAIN, stat.last_error);
	ASSERT_EQ(0, stat_of(scene.q).dropped);
	for (int i = 0; i < 30; i++)
		ASSERT_EQ(1, scene_recv(PATIENCE));
	ASSERT_EQ(origin, origin_of(timer_stat("beat")));

	ASSERT_EQ(0, weir_timer_remove(fd(), "beat"));
	while (scene_recv(0) == 1)
		;
	ASSERT_EQ(-ETIMEDOUT, scene_recv(10 * MILLISECOND));
}

static void add_to_a_name_and_die(void)
{
	scene_create(SCENE_NAME, OPTS());
	CHECK_EQ(0, ADD("beat", 5, .delay_ns = 20 * MILLISECOND,
			.period_ns = MILLISECOND));
	raise(SIGKILL);
}

TEST_F(timer, goes_on_with_no_process_until_the_end)
{
	ASSERT_EQ(KILLED, child_reap(actor_start(add_to_a_name_and_die)));
	ASSERT_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q));
	WAIT_UNTIL(stat_of(scene.q).queued == 4);
	scene_expect(5, 1);
	ASSERT_EQ(0, weir_queue_terminate(scene.q));
	WAIT_UNTIL(!timer_stat("beat").next_ns);
	ASSERT_EQ(-EPIPE, timer_stat("beat").last_error);
	ASSERT_EQ(-EPIPE, ADD("other", 1));
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	ASSERT_EQ(-EIDRM, ADD("other", 1));
}

TEST_F(timer, is_listed_replaced_and_moved_by_name)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) };
	char payload[8] = "";

	scene_create(NULL, OPTS(.priorities = 2));
	ASSERT_EQ(0, ADD("c", 3, .delay_ns = WEIR_FOREVER));
	ASSERT_EQ(0, ADD("a", 0, .data = "hello", .len = 5, .priority = 1,
			 .delay_ns = AN_HOUR, .period_ns = SECOND));
	ASSERT_EQ(0, ADD("b", 2, .delay_ns = AN_HOUR));
	ASSERT_STREQ("abc", names());
	ASSERT_EQ(1, weir_timer_next(fd(), &stat, payload, 3));
	ASSERT_STREQ("hel", payload);
	ASSERT_EQ(5, stat.len);
	ASSERT_EQ(1, stat.priority);
	ASSERT_EQ(SECOND, stat.period_ns);
	ASSERT_GT(stat.next_ns, now_ns() + AN_HOUR / 2);

	ASSERT_EQ(-EEXIST, ADD("b", 9));
	ASSERT_EQ(0, ADD("b", 9, .flags = WEIR_TIMER_REPLACE));
	ASSERT_EQ(9, scene_recv(PATIENCE));
	ASSERT_EQ(0, weir_timer_reschedule(fd(), "c", 0, WEIR_FOREVER));
	ASSERT_EQ(3, scene_recv(PATIENCE));
	ASSERT_EQ(WEIR_FOREVER, timer_stat("c").next_ns);
	ASSERT_EQ(0, weir_timer_remove(fd(), "b"));
	ASSERT_EQ(-ENOENT, weir_timer_remove(fd(), "b"));
	ASSERT_STREQ("ac", names());
}

TEST_F(timer, publishes_to_a_topic)
{
	struct handle one, two;
	uint64_t number;

	topic_create(NULL, OPTS());
	one = topic_subscribe(NULL, OPTS());
	two = topic_subscribe(NULL, OPTS());
	scene.q = weir_topic_queue(scene.topic);
	ASSERT_EQ(0, ADD("beat", 6, .period_ns = MILLISECOND));
	for (int i = 0; i < 6; i++) {
		ASSERT_EQ(8,
			  door_recv(i % 2 ? &one : &two, &number, 8, PATIENCE));
		ASSERT_EQ(6, number);
	}
}

static int64_t count_beat(void *beats, const void *payload, size_t len,
			  struct weir_reply *reply)
{
	CHECK(len == 4 && !memcmp(payload, "beat", 4));
	++*(atomic_uint *)beats;
	return 0;
}

static long serve(void *ex)
{
	return weir_executor_serve(ex);
}

TEST_F(timer, submits_tasks_to_an_executor)
{
	atomic_uint beats = 0;
	struct weir_handler handlers[] = { { "count", count_beat, &beats },
					   {} };
	struct weir_executor_opts shared = { WEIR_FIXED(1), .kind = WEIR_SHARED,
					     .capacity = 2,
					     .handlers = handlers };
	struct weir_timer_opts opts = { .size = sizeof(opts),
					.data = "beat",
					.len = 4,
					.period_ns = MILLISECOND };
	struct weir_timer_stat stat = { .size = sizeof(stat) };
	struct weir_executor *ex;
	struct call worker;
	int ex_fd;

	ASSERT_EQ(0, weir_executor_create(scene.w, NULL, &shared, &ex));
	ex_fd = weir_executor_fd(ex);
	ASSERT_EQ(-EPROTOTYPE, weir_timer_add(ex_fd, "t", &opts));
	opts.task = "count";
	ASSERT_EQ(0, weir_timer_add(ex_fd, "t", &opts));
	WAIT_UNTIL(!weir_timer_stat(ex_fd, "t", &stat, NULL, 0) &&
		   stat.last_error == -EAGAIN);
	ASSERT_STREQ("count", stat.task);

	call_start(&worker, serve, ex);
	WAIT_UNTIL(beats >= 10);
	ASSERT_EQ(0, weir_executor_shutdown(ex));
	ASSERT_EQ(0, call_finish(&worker));
	WAIT_UNTIL(!weir_timer_stat(ex_fd, "t", &stat, NULL, 0) &&
		   !stat.next_ns);
	ASSERT_EQ(-EPIPE, stat.last_error);
	ASSERT_EQ(stat.runs, beats);
}

TEST_F(timer, does_not_keep_a_drained_queue_alive)
{
	int log = drain_create(NULL, OPTS());

	ASSERT_EQ(0, ADD("beat", 0, .data = "x", .len = 1,
			 .period_ns = MILLISECOND));
	WAIT_UNTIL(log_size(log) >= 4);
	scene_create(NULL, OPTS());
	ASSERT_EQ(0, strncmp("x\nx\n", log_text(log_await_release(log)), 4));
}

#define RAW_ADD(...)                          \
	scene_ioctl(fd(), WEIR_IOC_TIMER_ADD, \
		    &(struct weir_ioc_timer){ .name = "t", __VA_ARGS__ })

TEST_F(timer, bad_input_changes_nothing)
{
	ASSERT_EQ(0, ADD("t", 1, .delay_ns = AN_HOUR));
	ASSERT_EQ(-EINVAL, ADD("", 1));
	ASSERT_EQ(-EINVAL, ADD("a b", 1));
	ASSERT_EQ(-EINVAL, ADD("u", 1, .priority = 1));
	ASSERT_EQ(-EMSGSIZE, ADD("u", 1, .len = 9));
	ASSERT_EQ(-EPROTOTYPE, ADD("u", 1, .task = "work"));
	ASSERT_EQ(-ERANGE, ADD("u", 1, .period_ns = MILLISECOND - 1));
	CHECK_SAYS("min_timer_period_us");
	ASSERT_EQ(-ERANGE, weir_timer_reschedule(fd(), "t", 0, 1));
	ASSERT_EQ(-EINVAL, RAW_ADD(.period_ns = -1));
	ASSERT_EQ(-EINVAL, RAW_ADD(.pad = 1));
	ASSERT_EQ(-EINVAL, RAW_ADD(.flags = 1U << 31));
	ASSERT_EQ(-EINVAL, RAW_ADD(.task = "thirty-two bytes with no end.!!!"));
	ASSERT_EQ(-EFAULT, RAW_ADD(.len = 8, .flags = WEIR_TIMING_REPLACE));
	ASSERT_STREQ("t", names());
	ASSERT_GT(timer_stat("t").next_ns, now_ns());

	scene_create(NULL, OPTS(.flags = WEIR_ONE_SENDER));
	ASSERT_EQ(-EBUSY, ADD("u", 1));
	pool_create(NULL, POOL());
	bound_create(NULL, OPTS());
	ASSERT_EQ(-EPROTOTYPE, ADD("u", 1));
}

TEST_F(timer, is_for_its_user_and_the_owner)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) };

	scene_become(ALICE, ALICE);
	scene_create(NULL, OPTS());
	scene_become(BOB, BOB);
	ASSERT_EQ(0, ADD("b", 1, .delay_ns = AN_HOUR));
	scene_become(CAROL, CAROL);
	ASSERT_EQ(0, ADD("c", 1, .delay_ns = AN_HOUR));
	ASSERT_STREQ("c", names());
	ASSERT_EQ(-EPERM, weir_timer_stat(fd(), "b", &stat, NULL, 0));
	ASSERT_EQ(-EPERM, weir_timer_remove(fd(), "b"));
	ASSERT_EQ(-EPERM, weir_timer_reschedule(fd(), "b", 0, 0));
	ASSERT_EQ(-EPERM, ADD("b", 1, .flags = WEIR_TIMER_REPLACE));

	scene_become(ALICE, ALICE);
	scene.q = scene_dup(WEIR_RECV);
	ASSERT_STREQ("bc", names());
	ASSERT_EQ(BOB, timer_stat("b").uid);
	ASSERT_EQ(-EACCES, ADD("a", 1));
	ASSERT_EQ(-EACCES, weir_timer_reschedule(fd(), "b", 0, 0));
	ASSERT_EQ(0, weir_timer_remove(fd(), "b"));
}

TEST_F(timer, each_user_has_so_many)
{
	scene_write_file(MAX_TIMERS, "2");
	scene_become(CAROL + 1, CAROL);
	ASSERT_EQ(0, ADD("a", 1, .delay_ns = AN_HOUR));
	ASSERT_EQ(0, ADD("b", 1, .delay_ns = AN_HOUR));
	ASSERT_EQ(-EDQUOT, ADD("c", 1));
	CHECK_SAYS("max_user_timers");
	ASSERT_EQ(0, weir_timer_remove(fd(), "a"));
	ASSERT_EQ(0, ADD("c", 1, .delay_ns = AN_HOUR));
	scene_become(CAROL + 2, CAROL);
	ASSERT_EQ(0, ADD("d", 1, .delay_ns = AN_HOUR));

	scene_become(CAROL + 1, CAROL);
	scene_create(NULL, OPTS());
	ASSERT_EQ(0, ADD("a", 1, .delay_ns = AN_HOUR));
}

TEST_F(timer, removal_and_replacement_race_with_ticks)
{
	uint64_t seed = 1;

	scene_create(NULL, OPTS(.capacity = 1024));
	for (unsigned int round = 0; round < scaled(300); round++) {
		uint64_t sent;

		ASSERT_EQ(0, ADD("t", round, .period_ns = MILLISECOND,
				 .flags = WEIR_TIMER_REPLACE));
		spin_ns(random_below(&seed, 200 * MICROSECOND));
		if (round % 2)
			continue;
		ASSERT_EQ(0, weir_timer_remove(fd(), "t"));
		sent = stat_of(scene.q).sent;
		spin_ns(100 * MICROSECOND);
		ASSERT_EQ(sent, stat_of(scene.q).sent);
	}
}

TEST_HARNESS_MAIN
