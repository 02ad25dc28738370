// SPDX-License-Identifier: GPL-2.0-only
/* What weir save and weir restore carry, also under traffic and when killed. */
#include <fcntl.h>
#include <glob.h>
#include <kselftest_harness.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <weir_executor.h>
#include <weir_timer.h>

#include "numbered.h"
#include "saves.h"

#define OWNER 61011
#define HOUR (3600 * SECOND)

/* clang-format off */
FIXTURE(saved) {};
/* clang-format on */

FIXTURE_SETUP(saved)
{
	space_renew();
}

FIXTURE_TEARDOWN_PARENT(saved)
{
	space_remove();
	unlink(SAVED_FILE);
}

static int64_t next_number(struct weir_queue *q)
{
	uint64_t number;
	ssize_t len = weir_queue_recv(q, &number, sizeof(number), PATIENCE);

	return len < 0 ? len : (int64_t)number;
}

static void fail_twice(uint64_t number)
{
	for (int i = 0; i < 2; i++) {
		struct weir_msg msg = scene_take(number);

		CHECK_EQ(0, door_nack(&scene.h, &msg, 0));
	}
}

TEST_F(saved, messages_keep_their_order_state_and_deliveries)
{
	struct weir_queue_stat before, after;
	struct weir_msg msg, peeked = {};
	uint64_t number = 9;

	scene_create("q",
		     OPTS(.capacity = 16, .priorities = 2, .max_deliveries = 2,
			  .flags = WEIR_FAIR, .lease_ns = HOUR, .mode = 0460,
			  .gid = 77, .overflow = WEIR_OVERFLOW_REJECT));
	scene_fill(1, 7);
	fail_twice(1);
	msg = scene_take(2);
	ASSERT_EQ(0, door_nack(&scene.h, &msg, HOUR));
	scene_take(3);
	scene_take(4);
	msg = scene_take(5);
	ASSERT_EQ(0, weir_queue_untake(scene.h.q, &msg));
	ASSERT_EQ(0, weir_queue_send_priority(scene.q, &number, 8, 1, 0));
	ASSERT_EQ(0,
		  weir_queue_set(scene.q,
				 &(struct weir_settings){
					 .size = sizeof(struct weir_settings),
					 .fields = WEIR_SET_CAPACITY |
						   WEIR_SET_UID,
					 .capacity = 2,
					 .uid = OWNER }));
	ASSERT_EQ(0, weir_queue_terminate(scene.q));

	before = stat_of(scene.q);
	ASSERT_EQ(0, saves_run("save"));
	after = stat_of(scene.q);
	ASSERT_EQ(0, memcmp(&before, &after, sizeof(before)));
	space_renew();
	ASSERT_EQ(0, saves_run("restore"));

	scene.q = saves_open("q");
	after = stat_of(scene.q);
	ASSERT_EQ(0, memcmp(&before, &after,
			    offsetof(struct weir_queue_stat, queued)));
	ASSERT_EQ(HOUR, after.lease_ns);
	ASSERT_EQ(1, after.delayed);
	scene_expect(9, 1);
	scene_expect(3, 2);
	scene_expect(4, 2);
	for (int n = 5; n <= 7; n++)
		scene_expect(n, 1);
	ASSERT_EQ(0, stat_of(scene.q).queued);
	peeked.data = &number;
	peeked.size = sizeof(number);
	ASSERT_EQ(1, weir_queue_peek(scene.q, &peeked));
	ASSERT_EQ(1, number);
	ASSERT_EQ(2, peeked.deliveries);
}

TEST_F(saved, dead_letters_and_timers_go_on)
{
	struct weir_timer_stat timer = { .size = sizeof(timer) };
	struct weir_queue *dead;
	uint64_t number = 7;

	ASSERT_EQ(0, scene_try_create("z", OPTS(), &dead));
	scene_create("q", OPTS(.dead_letter = dead, .max_deliveries = 2));
	scene_fill(1, 2);
	fail_twice(1);
	ASSERT_EQ(0,
		  weir_timer_add(weir_queue_fd(dead), "beat",
				 &(struct weir_timer_opts){
					 .size = sizeof(struct weir_timer_opts),
					 .data = &number,
					 .len = sizeof(number),
					 .delay_ns = HOUR,
					 .period_ns = 2 * HOUR }));
	ASSERT_EQ(0, weir_timer_stat(weir_queue_fd(dead), "beat", &timer, NULL,
				     0));
	number = timer.next_ns;
	saves_reboot();

	scene_use(saves_open("q"));
	fail_twice(2);
	dead = saves_open("z");
	ASSERT_EQ(0, weir_timer_stat(weir_queue_fd(dead), "beat", &timer, NULL,
				     0));
	ASSERT_EQ(2 * HOUR, timer.period_ns);
	ASSERT_LT(llabs(timer.next_ns - (int64_t)number), PATIENCE);
	ASSERT_EQ(0, weir_timer_reschedule(weir_queue_fd(dead), "beat", 0, 0));
	ASSERT_EQ(1, next_number(dead));
	ASSERT_EQ(2, next_number(dead));
	ASSERT_EQ(7, next_number(dead));
}

/* Message 2 has reached one subscriber, and 3 has reached neither. */
TEST_F(saved, a_topic_goes_on_where_it_was_held_up)
{
	static const char *const names[] = { "slow", "quick" };

	topic_create("topic", OPTS());
	topic_subscribe("quick", OPTS(.capacity = 8));
	topic_subscribe("slow", OPTS(.capacity = 1));
	for (uint64_t n = 1; n <= 3; n++)
		ASSERT_EQ(0, weir_topic_publish(scene.topic, &n, sizeof(n), 0));
	ASSERT_EQ(0, weir_queue_terminate(weir_topic_queue(scene.topic)));
	saves_reboot();
	saves_reboot();

	for (int i = 0; i < 2; i++) {
		struct weir_queue *q = saves_open(names[i]);

		for (int n = 1; n <= 3; n++)
			ASSERT_EQ(n, next_number(q));
		ASSERT_EQ(-EPIPE, next_number(q));
	}
}

/* The pool has no room for a copy for each subscriber. */
TEST_F(saved, buffers_are_carried_and_still_shared)
{
	struct handle plain, first, second;

	pool_create("pool", POOL(.capacity = 3, .buf_size = 10000,
				 .flags = WEIR_SCRUBBED | WEIR_LAZY));
	bound_create("plain", OPTS());
	topic_create("topic", OPTS(.pool = scene.pool));
	first = topic_subscribe("first", OPTS(.capacity = 2));
	topic_subscribe("second", OPTS(.capacity = 1));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	ASSERT_EQ(0, bound_send_number(weir_topic_queue(scene.topic), 2));
	ASSERT_EQ(0, bound_send_number(weir_topic_queue(scene.topic), 3));
	bound_take_number(&first, 2);
	saves_reboot();

	ASSERT_EQ(0, weir_pool_open(scene.w, "pool", 0, &scene.pool));
	ASSERT_EQ(3, pool_stat().carried);
	plain = handle_on(saves_open("plain"));
	first = handle_on(saves_open("first"));
	second = handle_on(saves_open("second"));
	bound_ack_number(&plain, 1);
	for (int n = 2; n <= 3; n++) {
		bound_ack_number(&first, n);
		bound_ack_number(&second, n);
	}
	pool_expect_free(3);
}

static int64_t add_letter(void *text, const void *payload, size_t len,
			  struct weir_reply *reply)
{
	strncat(text, payload, len);
	return 0;
}

TEST_F(saved, executors_keep_their_settings_and_tasks)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	char text[8] = "";
	struct weir_handler handlers[] = { { "add", add_letter, text }, {} };
	struct weir_executor_opts opts = { WEIR_SINGLE, .kind = WEIR_SHARED,
					   .handlers = handlers,
					   .capacity = 9 };
	struct weir_task task = { .name = "add", .len = 1 };
	struct weir_future *future;
	struct weir_executor *ex;

	ASSERT_EQ(0, weir_executor_create(scene.w, "shared", &opts, &ex));
	for (const char *next = "abxc"; *next; next++) {
		task.payload = next;
		ASSERT_EQ(0, weir_executor_submit(ex, &task, 0, &future));
		if (*next == 'x')
			ASSERT_EQ(0, weir_future_cancel(future));
	}
	ASSERT_EQ(0, weir_executor_shutdown(ex));
	pool_create("pool", POOL());
	ASSERT_EQ(0, weir_executor_create(scene.w, "kernel",
					  &(struct weir_executor_opts){
						  WEIR_FIXED(3),
						  .kind = WEIR_KERNEL,
						  .pool = scene.pool },
					  &ex));
	saves_reboot();

	opts = (struct weir_executor_opts){ .size = sizeof(opts),
					    .handlers = handlers };
	ASSERT_EQ(0, weir_executor_open(scene.w, "shared", &opts, &ex));
	ASSERT_EQ(0, weir_executor_stat(ex, &stat));
	ASSERT_EQ(9, stat.capacity);
	ASSERT_EQ(0, weir_executor_serve(ex));
	ASSERT_STREQ("abc", text);

	ASSERT_EQ(0, weir_executor_open(scene.w, "kernel", NULL, &ex));
	ASSERT_EQ(0, weir_executor_stat(ex, &stat));
	ASSERT_EQ(3, stat.core_workers);
	task = (struct weir_task){ .name = "nop" };
	ASSERT_EQ(0, weir_executor_submit(ex, &task, 0, &future));
	ASSERT_EQ(0, weir_future_wait(future, PATIENCE));
}

TEST_F(saved, anonymous_relations_are_left_out)
{
	struct weir_queue *dead;

	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &dead));
	scene_create("q", OPTS(.dead_letter = dead));
	scene_fill(1, 1);
	pool_create(NULL, POOL());
	bound_create("bound", OPTS());
	ASSERT_EQ(3, saves_run("save"));
	space_renew();
	ASSERT_EQ(0, saves_run("restore"));
	ASSERT_EQ(-ENOENT, weir_type_of(scene.w, "bound"));
	ASSERT_EQ(1, next_number(saves_open("q")));
}

#define KEPT 200 /* messages that are never acknowledged */

/* Keeps every state and every free cell changing. */
static void churn(void)
{
	uint64_t seed = getpid() % 2;
	struct weir_msg msg;

	for (uint32_t n = KEPT;; n++) {
		long number;

		numbered_send(&scene.h, n, 0);
		number = numbered_take(&scene.h, &msg, 0);
		if (number >= KEPT)
			CHECK_EQ(0, door_ack(&scene.h, &msg));
		else if (number >= 0)
			CHECK_EQ(0, door_nack(&scene.h, &msg,
					      random_below(&seed, 20) *
						      MILLISECOND));
	}
}

static void expect_kept(void)
{
	bool seen[KEPT] = {};

	scene_use(saves_open("q"));
	for (int count = 0; count < KEPT;) {
		long number = numbered_recv(&scene.h, PATIENCE);

		CHECK(number >= 0);
		if (number >= KEPT)
			continue;
		CHECK(!seen[number]);
		seen[number] = true;
		count++;
	}
	/* These too must be whole. */
	while (numbered_recv(&scene.h, 0) >= 0)
		;
}

TEST_F(saved, traffic_hides_and_tears_no_message)
{
	int rounds = usual_or_torture(1, 25);

	while (rounds--) {
		pid_t first, second;

		space_renew();
		scene_create("q", OPTS(.capacity = KEPT + 8,
				       .msg_size = NUMBERED_SIZE,
				       .max_deliveries = WEIR_UNLIMITED));
		numbered_fill(&scene.h, 0, KEPT - 1);
		first = actor_start(churn);
		second = actor_start(churn);
		WAIT_UNTIL(stat_of(scene.q).acked);
		ASSERT_EQ(0, saves_run("save"));
		child_kill(first);
		child_kill(second);
		space_renew();
		ASSERT_EQ(0, saves_run("restore"));
		expect_kept();
	}
}

static uint64_t objects_in_use(void)
{
	struct weir_ioc_usage usage;

	CHECK_EQ(0,
		 scene_ioctl(weir_device_fd(scene.w), WEIR_IOC_USAGE, &usage));
	return usage.objects.used;
}

static int save_without_sync(void *verdict)
{
	filter_call(SYS_fsync, ANY_COMMAND, (uintptr_t)verdict);
	return saves_run("save");
}

TEST_F(saved, a_save_that_fails_or_is_killed_leaves_the_older_file)
{
	void *failure = (void *)(SECCOMP_RET_ERRNO | EIO);
	void *death = (void *)SECCOMP_RET_KILL_PROCESS;
	glob_t leftovers;

	scene_create("q", OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(0, saves_run("save"));
	scene_fill(2, 1);
	ASSERT_EQ(1, child_reap(child_start(save_without_sync, failure)));
	ASSERT_EQ(128 + SIGSYS,
		  child_reap(child_start(save_without_sync, death)));
	ASSERT_EQ(2, stat_of(scene.q).queued);
	ASSERT_EQ(GLOB_NOMATCH, glob(SAVED_FILE "?*", 0, NULL, &leftovers));

	space_renew();
	ASSERT_EQ(0, saves_run("restore"));
	ASSERT_EQ(1, stat_of(saves_open("q")).queued);
}

TEST_F(saved, a_killed_restore_loses_and_doubles_nothing)
{
	const unsigned int count = scaled(30000);
	uint64_t objects;
	pid_t child;

	scene_create("a", OPTS());
	scene_fill(1, 1);
	scene_create("b", OPTS(.capacity = count));
	scene_fill(1, count);
	ASSERT_EQ(0, saves_run("save"));
	space_renew();

	objects = objects_in_use();
	child = saves_start("restore");
	WAIT_UNTIL(objects_in_use() >= objects + 2);
	kill(child, SIGKILL);
	child_reap(child);
	ASSERT_EQ(weir_type_of(scene.w, "a"), weir_type_of(scene.w, "b"));

	ASSERT_EQ(0, saves_run("restore"));
	ASSERT_EQ(1, stat_of(saves_open("a")).queued);
	scene.q = saves_open("b");
	ASSERT_EQ(count, stat_of(scene.q).queued);
	for (unsigned int n = 1; n <= count; n++)
		ASSERT_EQ(n, next_number(scene.q));
}

TEST_F(saved, owners_pay_for_what_root_restores)
{
	scene_become(OWNER, OWNER);
	scene_create("q", OPTS());
	weir_queue_close(scene.q);
	door_close(&scene.h);
	scene_become(0, 0);
	ASSERT_EQ(0, saves_run("save"));
	space_renew();
	scene_become(OWNER, OWNER);
	WAIT_UNTIL(!objects_in_use());
	scene_become(0, 0);
	ASSERT_EQ(0, saves_run("restore"));
	scene_become(OWNER, OWNER);
	ASSERT_EQ(1, objects_in_use());
}

/* The task has no name, so its executor fails only after it has been drafted. */
TEST_F(saved, one_spoilt_object_keeps_no_other_back)
{
	struct weir_executor_opts opts = { WEIR_SINGLE, .kind = WEIR_SHARED };
	char nameless[64] = "";
	struct weir_executor *ex;

	ASSERT_EQ(0, weir_executor_create(scene.w, "spoilt", &opts, &ex));
	ASSERT_EQ(sizeof(nameless),
		  write(weir_executor_fd(ex), nameless, sizeof(nameless)));
	scene_create("q", OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(0, saves_run("save"));
	space_renew();
	ASSERT_EQ(3, saves_run("restore"));
	ASSERT_EQ(-ENOENT, weir_type_of(scene.w, "spoilt"));
	ASSERT_EQ(1, stat_of(saves_open("q")).queued);
}

struct one_message {
	struct weir_ioc_message head;
	char bytes[WEIR_TASK_NAME_SIZE];
};

static long import(int fd, struct one_message msg)
{
	return scene_ioctl(fd, WEIR_IOC_IMPORT,
			   &(struct weir_ioc_import){ .data = (uintptr_t)&msg,
						      .size = sizeof(msg) });
}

#define IMPORT(fd, ...) \
	import(fd, (struct one_message){ { .len = 32, __VA_ARGS__ }, "nop" })

TEST_F(saved, a_draft_does_nothing_until_it_is_committed)
{
	struct weir_ioc_create_executor args = {
		.create = { "kernel", .config.type = WEIR_TYPE_EXECUTOR },
		.crew = { .flags = WEIR_CREW_KERNEL,
			  .max_workers = 1,
			  .capacity = 4 },
	};
	int draft = scene_ioctl(weir_device_fd(scene.w), WEIR_IOC_DRAFT, NULL);
	int ex = scene_ioctl(draft, WEIR_IOC_CREATE_EXECUTOR, &args);
	int fd = scene_ioctl(draft, WEIR_IOC_CREATE,
			     &(struct weir_ioc_create){ "q",
							.config.capacity = 1 });
	struct weir_ioc_timer timer = { .name = "once", .task = "nop" };
	struct weir_ioc_stat stat;
	uint64_t origin = 1;

	ASSERT_EQ(0, IMPORT(ex));
	ASSERT_EQ(0, scene_ioctl(ex, WEIR_IOC_TIMER_ADD, &timer));
	ASSERT_EQ(-EINVAL, IMPORT(fd, .priority = 1));
	ASSERT_EQ(-EINVAL, IMPORT(fd, .state = WEIR_MESSAGE_OUTGOING));
	ASSERT_EQ(0, IMPORT(fd));
	ASSERT_EQ(-ENOBUFS, IMPORT(fd));
	ASSERT_EQ(-EAGAIN, scene_ioctl(fd, WEIR_OP_RECV, &(struct weir_io){}));

	scene_create("q", OPTS());
	ASSERT_EQ(-EEXIST, scene_ioctl(draft, WEIR_IOC_COMMIT, &origin));
	ASSERT_EQ(-ENOENT, weir_type_of(scene.w, "kernel"));
	ASSERT_EQ(0, scene_ioctl(ex, WEIR_IOC_STAT, &stat));
	ASSERT_EQ(1, stat.queued);
	ASSERT_EQ(1, stat.sent);

	ASSERT_EQ(0, weir_unlink(scene.w, "q", 0));
	ASSERT_EQ(0, scene_ioctl(draft, WEIR_IOC_COMMIT, &origin));
	ASSERT_EQ(-EBUSY, IMPORT(fd));
	WAIT_UNTIL(!scene_ioctl(ex, WEIR_IOC_STAT, &stat) && stat.acked == 2);
}

TEST_F(saved, reading_out_needs_the_right_to_receive)
{
	struct weir_ioc_place place = { .cell = 4 };
	char data[64];
	struct weir_ioc_fetch fetch = { (uintptr_t)&place, (uintptr_t)data, 1,
					sizeof(data) };
	struct weir_ioc_list list = {};
	int fd;

	scene_create("q", OPTS());
	scene_fill(1, 2);
	fd = weir_queue_fd(scene_dup(WEIR_SEND));
	ASSERT_EQ(-EACCES, scene_ioctl(fd, WEIR_IOC_LIST, &list));
	ASSERT_EQ(-EACCES, scene_ioctl(fd, WEIR_IOC_FETCH, &fetch));
	fd = weir_queue_fd(scene_dup(WEIR_RECV));
	ASSERT_EQ(-ENOSPC, scene_ioctl(fd, WEIR_IOC_LIST, &list));
	ASSERT_EQ(2, list.count);
	ASSERT_EQ(-EFAULT, scene_ioctl(fd, WEIR_IOC_LIST, &list));
	ASSERT_EQ(-EINVAL, scene_ioctl(fd, WEIR_IOC_FETCH, &fetch));
	scene_expect(1, 1);
}

TEST_F(saved, a_mapping_that_is_overwritten_spoils_only_the_copy)
{
	struct weir_ioc_place places[16];
	uint64_t seed = 1, *words, clean[512];
	char data[1024];
	int fd;

	scene_create("q", OPTS(.capacity = 16, .priorities = 2));
	scene_fill(1, 12);
	scene_take(1);
	fd = weir_queue_fd(scene.q);
	words = mmap(NULL, sizeof(clean), PROT_READ | PROT_WRITE, MAP_SHARED,
		     fd, 0);
	ASSERT_NE(MAP_FAILED, words);
	memcpy(clean, words, sizeof(clean));
	for (unsigned int round = 0; round < scaled(2000); round++) {
		struct weir_ioc_list list = { (uintptr_t)places, .count = 16 };
		struct weir_ioc_fetch fetch = { (uintptr_t)places,
						(uintptr_t)data,
						.size = sizeof(data) };
		long ret;

		memcpy(words, clean, sizeof(clean));
		for (int i = 0; i < 32; i++)
			words[random_below(&seed, 256)] ^=
				1ULL << random_below(&seed, 64);
		ret = scene_ioctl(fd, WEIR_IOC_LIST, &list);
		if (ret == -EUCLEAN)
			continue;
		ASSERT_EQ(0, ret);
		fetch.count = list.count;
		ASSERT_EQ(0, scene_ioctl(fd, WEIR_IOC_FETCH, &fetch));
		ASSERT_LE(fetch.size, list.count * WEIR_MESSAGE_SIZE(8));
	}
}

/* Between the two calls, 1 goes and 3 gets its cell, and 2 comes back. */
TEST_F(saved, a_listed_message_is_followed_until_it_is_acknowledged)
{
	struct weir_ioc_place places[2];
	struct weir_ioc_list list = { (uintptr_t)places, .count = 2 };
	struct {
		struct weir_ioc_message head;
		uint64_t number;
	} out[2];
	struct weir_ioc_fetch fetch = { (uintptr_t)places, (uintptr_t)out, 2,
					sizeof(out) };
	struct weir_msg msg;

	scene_create("q", OPTS(.capacity = 2));
	scene_fill(1, 2);
	ASSERT_EQ(0, scene_ioctl(weir_queue_fd(scene.q), WEIR_IOC_LIST, &list));
	scene_expect(1, 1);
	scene_fill(3, 1);
	msg = scene_take(2);
	ASSERT_EQ(0, door_nack(&scene.h, &msg, HOUR));
	ASSERT_EQ(0,
		  scene_ioctl(weir_queue_fd(scene.q), WEIR_IOC_FETCH, &fetch));
	ASSERT_EQ(sizeof(out[0]), fetch.size);
	ASSERT_EQ(2, out[0].number);
	ASSERT_EQ(WEIR_MESSAGE_DELAYED, out[0].head.state);
}

TEST_HARNESS_MAIN
