// SPDX-License-Identifier: GPL-2.0-only
/*
 * poll and epoll. An epoll set reports only what it has been woken for, so a
 * look at it that does not wait still tests the wake-up.
 */
#include <poll.h>
#include <sys/epoll.h>

#include "scene_fixtures.h"

static int watch(struct weir_queue *q, uint32_t events)
{
	int epoll = epoll_create1(0);

	CHECK_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, weir_queue_fd(q),
			      &(struct epoll_event){ .events = events }));
	return epoll;
}

static uint32_t events_within(int epoll, int64_t timeout)
{
	struct epoll_event event = {};

	/* io_uring's task work interrupts the call as a signal would. */
	CHECK(TEMP_FAILURE_RETRY(epoll_wait(epoll, &event, 1,
					    timeout / MILLISECOND)) >= 0);
	return event.events;
}

static uint32_t events_of(int epoll)
{
	return events_within(epoll, 0);
}

static int polled(struct weir_queue *q)
{
	struct pollfd fd = { weir_queue_fd(q), POLLIN | POLLOUT, 0 };

	CHECK(poll(&fd, 1, 0) >= 0);
	return fd.revents;
}

TEST_F(each_door, level_follows_the_contents)
{
	int readable, writable;

	scene_create(NULL, OPTS(.capacity = 2));
	readable = watch(scene.q, EPOLLIN);
	writable = watch(scene.q, EPOLLOUT);
	for (int lap = 0; lap < 3; lap++) {
		ASSERT_EQ(0, events_of(readable));
		ASSERT_EQ(POLLOUT, polled(scene.q));
		ASSERT_EQ(0, scene_send(1, 0));
		ASSERT_EQ(EPOLLIN, events_of(readable));
		ASSERT_EQ(EPOLLIN, events_of(readable));
		ASSERT_EQ(0, scene_send(2, 0));
		ASSERT_EQ(0, events_of(writable));
		ASSERT_EQ(POLLIN, polled(scene.q));
		ASSERT_EQ(1, scene_recv(0));
		ASSERT_EQ(EPOLLOUT, events_of(writable));
		ASSERT_EQ(POLLIN | POLLOUT, polled(scene.q));
		ASSERT_EQ(2, scene_recv(0));
	}
}

TEST_F(each_door, each_message_and_each_cell_is_an_edge)
{
	int readable, writable;

	scene_create(NULL, OPTS());
	readable = watch(scene.q, EPOLLIN | EPOLLET);
	for (int number = 1; number <= 4; number++) {
		ASSERT_EQ(0, events_of(readable));
		ASSERT_EQ(0, scene_send(number, 0));
		ASSERT_EQ(EPOLLIN, events_of(readable));
	}
	writable = watch(scene.q, EPOLLOUT | EPOLLET);
	for (int number = 1; number <= 4; number++) {
		ASSERT_EQ(0, events_of(writable));
		ASSERT_EQ(number, scene_recv(0));
		ASSERT_EQ(EPOLLOUT, events_of(writable));
	}
}

TEST_F(once, events_follow_the_access)
{
	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(POLLOUT, polled(scene_dup(WEIR_SEND)));
	ASSERT_EQ(POLLIN, polled(scene_dup(WEIR_RECV)));
}

TEST_F(once, full_queue_is_writable_if_a_send_would_not_wait)
{
	scene_create(NULL, OPTS(.overflow = WEIR_OVERFLOW_REJECT));
	scene_fill(1, 4);
	ASSERT_EQ(POLLIN | POLLOUT, polled(scene.q));
	scene_create(NULL, OPTS(.max_capacity = 8, .flags = WEIR_ELASTIC));
	scene_fill(1, 4);
	ASSERT_EQ(POLLIN | POLLOUT, polled(scene.q));
	scene_fill(5, 4);
	ASSERT_EQ(POLLIN, polled(scene.q));
}

static pid_t create_with_holder(void)
{
	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	return actor_start_paused(actor_hold_one_and_stay);
}

TEST_F(each_door, message_that_comes_back_is_an_edge)
{
	pid_t holder = create_with_holder();
	int readable = watch(scene.q, EPOLLIN | EPOLLET);
	struct weir_msg msg;

	ASSERT_EQ(0, events_of(readable));
	child_kill(holder);
	ASSERT_EQ(EPOLLIN, events_of(readable));

	msg = scene_take(1);
	ASSERT_EQ(0, events_of(readable));
	ASSERT_EQ(0, door_nack(&scene.h, &msg, 10 * MILLISECOND));
	ASSERT_EQ(EPOLLIN, events_within(readable, PATIENCE));
	scene_expect(1, 3);
}

TEST_F(each_door, hang_up_comes_after_the_last_message)
{
	int receiver, sender, idler;

	scene_create(NULL, OPTS(.capacity = 1));
	scene_fill(1, 1);
	receiver = watch(scene_dup(WEIR_RECV), EPOLLIN);
	sender = watch(scene_dup(WEIR_SEND), EPOLLOUT | EPOLLET);
	idler = watch(scene_dup(WEIR_RECV), 0);
	ASSERT_EQ(0, events_of(sender));

	ASSERT_EQ(0, door_terminate(&scene.h));
	ASSERT_EQ(EPOLLOUT | EPOLLERR, events_of(sender));
	ASSERT_EQ(EPOLLIN, events_of(receiver));
	ASSERT_EQ(0, events_of(idler));
	ASSERT_EQ(1, scene_recv(0));
	ASSERT_EQ(EPOLLHUP, events_of(idler));
	ASSERT_EQ(EPOLLIN | EPOLLHUP, events_of(receiver));
}

TEST_F(each_door, hang_up_waits_for_another_holder)
{
	pid_t holder = create_with_holder();
	int receiver = watch(scene.q, EPOLLIN | EPOLLET);

	ASSERT_EQ(0, weir_queue_terminate(scene.q));
	ASSERT_EQ(0, events_of(receiver));
	ASSERT_EQ(0, kill(holder, SIGCONT));
	ASSERT_EQ(EPOLLIN | EPOLLHUP, events_within(receiver, PATIENCE));
	child_kill(holder);
}

TEST_F(once, unlink_is_an_error_for_every_poller)
{
	int receiver, idler;

	scene_create(SCENE_NAME, OPTS());
	receiver = watch(scene.q, EPOLLIN | EPOLLET);
	idler = watch(scene_dup(WEIR_SEND), 0);
	ASSERT_EQ(0, events_of(receiver) | events_of(idler));
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	ASSERT_EQ(EPOLLIN | EPOLLERR | EPOLLHUP, events_of(receiver));
	ASSERT_EQ(EPOLLERR | EPOLLHUP, events_of(idler));
}

struct player {
	struct handle *in;
	struct handle *out;
	uint32_t trigger;
	bool serves;
};

static void move_number(struct handle *h, bool sends, uint64_t number,
			int epoll)
{
	uint64_t got = number;
	long ret;

	while ((ret = sends ? door_send(h, &number, sizeof(number), 0) :
			      door_recv(h, &got, sizeof(got), 0)) == -EAGAIN)
		CHECK(events_within(epoll, PATIENCE));
	CHECK(ret >= 0);
	CHECK_EQ(number, got);
}

/* Two messages a turn, so that it waits for room as well as for messages. */
static int play(void *arg)
{
	const struct player *player = arg;
	int readable = watch(player->in->q, EPOLLIN | player->trigger);
	int writable = watch(player->out->q, EPOLLOUT | player->trigger);
	uint64_t seed = player->serves, numbers = 4 * scaled(200);

	for (uint64_t number = 0; number < numbers; number++) {
		if (random_below(&seed, 2))
			spin_ns(random_below(&seed, 100) * MICROSECOND);
		if (number / 2 % 2 != player->serves)
			move_number(player->out, true, number, writable);
		else
			move_number(player->in, false, number, readable);
	}
	return 0;
}

static void ping_pong(uint32_t trigger)
{
	struct handle back;
	struct player server = { &back, &scene.h, trigger, true };
	struct player returner = { &scene.h, &back, trigger, false };
	pid_t child;

	scene_create(NULL, OPTS(.capacity = 1));
	door_open(&back, scene.door, scene.q);
	scene_create(NULL, OPTS(.capacity = 1));
	child = child_start(play, &returner);
	play(&server);
	CHECK_EQ(0, child_reap(child));
}

TEST_F_TIMEOUT(each_door, ping_pong_level_triggered, 120)
{
	ping_pong(0);
}

TEST_F_TIMEOUT(each_door, ping_pong_edge_triggered, 120)
{
	ping_pong(EPOLLET);
}

static void wait_without_deadline(void)
{
	scene_recv(WEIR_FOREVER);
}

static void wait_with_deadline(void)
{
	scene_recv(3600 * SECOND);
}

static void wait_in_epoll(void)
{
	int epoll = watch(scene.q, EPOLLIN);

	actor_pause();
	events_within(epoll, PATIENCE);
}

static bool proc_file_has(pid_t pid, const char *name, const char *text)
{
	char path[64], line[512];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "r");
	CHECK(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, text);
}

/* The state alone is not enough: it changes before the last switch. */
static bool is_asleep(pid_t pid)
{
	return proc_file_has(pid, "stat", ") S ") &&
	       !proc_file_has(pid, "syscall", "running");
}

static long switches_of(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return scene_read_file(path, "voluntary_ctxt_switches:") +
	       scene_read_file(path, "nonvoluntary_ctxt_switches:");
}

TEST_F(once, idle_waiters_are_not_woken)
{
	pid_t waiters[2 * SCENE_DOORS + 1];
	long switches[ARRAY_SIZE(waiters)];
	size_t count = 0;

	scene_create(NULL, OPTS());
	for (int i = 0; i < SCENE_DOORS; i++) {
		scene.door = scene_doors[i];
		scene_use(scene_dup(0));
		waiters[count++] = actor_start(wait_without_deadline);
		waiters[count++] = actor_start(wait_with_deadline);
	}
	wait_for_receivers(scene.q, count);
	waiters[count] = actor_start_paused(wait_in_epoll);
	ASSERT_EQ(0, kill(waiters[count++], SIGCONT));
	for (size_t i = 0; i < count; i++) {
		WAIT_UNTIL(is_asleep(waiters[i]));
		switches[i] = switches_of(waiters[i]);
	}

	sleep_ns(2 * SECOND);
	for (size_t i = 0; i < count; i++) {
		EXPECT_EQ(switches[i], switches_of(waiters[i]));
		child_kill(waiters[i]);
	}
}

TEST_HARNESS_MAIN
