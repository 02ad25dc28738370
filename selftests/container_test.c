// SPDX-License-Identifier: GPL-2.0-only
/* Namespaces, clocks and filters that differ from what a process expects. */
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <weir_usage.h>

#include "scene_fixtures.h"

/* The first process of a namespace cannot stop itself. */
static void hold_as_init(void)
{
	struct weir_msg msg = {};

	CHECK_EQ(1, getpid());
	CHECK_EQ(0, door_take(&scene.h, &msg, 0));
	CHECK_EQ(0, scene_send(0, 0));
	pause();
}

static pid_t start_init(void)
{
	int own = open("/proc/self/ns/pid", O_RDONLY);
	uint64_t sent = stat_of(scene.q).sent;
	pid_t init;

	CHECK_EQ(0, unshare(CLONE_NEWPID));
	init = actor_start(hold_as_init);
	CHECK_EQ(0, setns(own, CLONE_NEWPID));
	close(own);
	WAIT_UNTIL(stat_of(scene.q).sent > sent);
	return init;
}

TEST_F(each_door, two_processes_are_both_pid_1)
{
	pid_t first, second;

	scene_create(NULL, OPTS());
	scene_fill(1, 2);
	first = start_init();
	second = start_init();

	child_kill(second);
	scene_expect(2, 2);
	ASSERT_EQ(1, stat_of(scene.q).held);
	child_kill(first);
	scene_expect(1, 2);
}

/* One that ends far too late runs into the harness's limit. */
static void time_out(struct handle *h, int64_t timeout)
{
	int64_t start = now_ns();

	CHECK_EQ(-ETIMEDOUT, door_recv(h, NULL, 0, timeout));
	CHECK(now_ns() - start >= timeout);
}

static long wait_a_second(void *handle)
{
	time_out(handle, SECOND);
	return 0;
}

static void step_wall_clock(time_t seconds)
{
	struct timespec now;

	CHECK_EQ(0, clock_gettime(CLOCK_REALTIME, &now));
	now.tv_sec += seconds;
	CHECK_EQ(0, clock_settime(CLOCK_REALTIME, &now));
}

/* The second step puts the clock right again. */
TEST_F(once, wall_clock_steps_during_a_wait)
{
	struct handle handles[SCENE_DOORS];
	struct call calls[SCENE_DOORS];

	scene_create(NULL, OPTS());
	for (int i = 0; i < SCENE_DOORS; i++)
		door_open(&handles[i], scene_doors[i], scene.q);
	for (int hours = 1; hours >= -1; hours -= 2) {
		for (int i = 0; i < SCENE_DOORS; i++)
			call_start(&calls[i], wait_a_second, &handles[i]);
		WAIT_UNTIL(stat_of(scene.q).waiting_receivers == SCENE_DOORS ||
			   calls[0].returned);
		step_wall_clock(hours * 3600);
		for (int i = 0; i < SCENE_DOORS; i++)
			call_finish(&calls[i]);
	}
}

static void time_out_and_delay(void)
{
	const int64_t span = 100 * MILLISECOND;
	struct weir_msg msg;
	int64_t start;

	time_out(&scene.h, span);
	scene_fill(1, 1);
	msg = scene_take(1);
	start = now_ns();
	CHECK_EQ(0, door_nack(&scene.h, &msg, span));
	CHECK_EQ(1, scene_recv(PATIENCE));
	CHECK(now_ns() - start >= span);
}

static int run_with_offset(void *seconds)
{
	CHECK_EQ(0, unshare(CLONE_NEWTIME));
	scene_write_file("/proc/self/timens_offsets", "monotonic %d 0",
			 *(int *)seconds);
	return child_reap(actor_start(time_out_and_delay));
}

TEST_F(each_door, deadlines_follow_the_time_namespace)
{
	scene_create(NULL, OPTS());
	ASSERT_EQ(0, child_reap(child_start(run_with_offset, &(int){ 3600 })));
	/* No clock may be negative, and the machine may just have started. */
	ASSERT_EQ(0, child_reap(child_start(run_with_offset, &(int){ -1 })));
}

#define TENANT 60001
#define SUBORDINATE 100000

static uid_t maker;

static uint64_t objects_of(uid_t uid)
{
	struct weir_usage usage = { .size = sizeof(usage) };

	scene_become(uid, uid);
	CHECK_EQ(0, weir_user_usage(scene.w, &usage));
	scene_become(0, 0);
	return usage.objects.used;
}

static void create_as_subordinate(void)
{
	CHECK_EQ(0, setresuid(maker, maker, maker));
	CHECK_EQ(0, unshare(CLONE_NEWUSER));
	actor_pause();
	CHECK_EQ(0, setresuid(0, 0, 0));
	scene_create(SCENE_NAME, OPTS());
}

static void create_in_namespace_of(uid_t uid)
{
	char path[64];
	pid_t actor;

	maker = uid;
	actor = actor_start_paused(create_as_subordinate);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", actor);
	scene_write_file(path, "0 %d 1", SUBORDINATE);
	actor_finish(actor);
}

TEST_F(once, subordinate_ids_share_their_users_limits)
{
	create_in_namespace_of(TENANT);
	ASSERT_EQ(1, objects_of(TENANT));
	ASSERT_EQ(0, objects_of(SUBORDINATE));
}

TEST_F(once, users_of_roots_container_have_their_own_limits)
{
	create_in_namespace_of(0);
	ASSERT_EQ(1, objects_of(SUBORDINATE));
}

static void forbid_io_uring(void)
{
	filter_call(SYS_io_uring_setup, ANY_COMMAND, SECCOMP_RET_ERRNO | EPERM);
	CHECK_ERRNO(EPERM, syscall(SYS_io_uring_setup, 1, NULL));
}

static void send_two_and_terminate(void)
{
	wait_for_receivers(scene.q, 1);
	CHECK_EQ(0, scene_send(1, PATIENCE));
	CHECK_EQ(0, scene_send(2, PATIENCE));
	CHECK_EQ(0, door_terminate(&scene.h));
}

TEST(other_doors_work_without_io_uring)
{
	forbid_io_uring();
	for (int i = 0; i < SCENE_DOORS; i++) {
		struct weir_msg msg;
		pid_t sender;

		if (scene_doors[i] == &uring_door)
			continue;
		scene_begin(scene_doors[i]);
		scene_create(NULL, OPTS(.capacity = 1));
		time_out(&scene.h, MILLISECOND);
		sender = actor_start(send_two_and_terminate);
		msg = scene_take(1);
		wait_for_senders(scene.q, 1);
		ASSERT_EQ(0, door_ack(&scene.h, &msg));
		ASSERT_EQ(2, scene_recv(PATIENCE));
		ASSERT_EQ(-EPIPE, scene_recv(PATIENCE));
		ASSERT_EQ(0, child_reap(sender));
	}
}

TEST_HARNESS_MAIN
