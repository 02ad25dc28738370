// SPDX-License-Identifier: GPL-2.0-only
/* Named queues: making, finding and removing them, and how long they last. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "scene_fixtures.h"

#define MODULE_USERS "/sys/module/weir/refcnt"

static int count_names(void)
{
	char name[WEIR_NAME_MAX + 1] = "";
	int count = 0;

	while (weir_next_name(scene.w, name) == 1)
		count++;
	return count;
}

TEST_F(once, anonymous_queues_are_unlisted_and_distinct)
{
	int names = count_names();
	struct weir_queue *other;

	scene_create(NULL, OPTS());
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(.flags = WEIR_IF_MISSING),
				      &other));
	scene_fill(1, 1);
	ASSERT_EQ(0, stat_of(other).queued);
	ASSERT_STREQ("", stat_of(other).name);
	ASSERT_EQ(names, count_names());
}

TEST_F(once, name_is_taken_once)
{
	struct weir_queue *q;

	ASSERT_EQ(-ENOENT, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	CHECK_SAYS("no queue '" SCENE_NAME "'");
	scene_create(SCENE_NAME, OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(-EEXIST, scene_try_create(SCENE_NAME, OPTS(), &q));
	CHECK_SAYS("exists already");

	ASSERT_EQ(0, scene_try_create(SCENE_NAME,
				      OPTS(.capacity = 9,
					   .flags = WEIR_IF_MISSING),
				      &q));
	ASSERT_EQ(4, stat_of(q).capacity);
	ASSERT_EQ(1, stat_of(q).queued);
}

#define RIVALS 4

static void create_if_missing_and_send(void)
{
	actor_pause();
	scene_create(SCENE_NAME, OPTS(.capacity = 1024, .msg_size = 4096,
				      .flags = WEIR_IF_MISSING));
	scene_fill(1, 1);
}

TEST_F(once, racing_creators_share_one_queue)
{
	pid_t rivals[RIVALS];

	for (int i = 0; i < RIVALS; i++)
		rivals[i] = actor_start_paused(create_if_missing_and_send);
	ASSERT_EQ(0, kill(0, SIGCONT));
	for (int i = 0; i < RIVALS; i++)
		ASSERT_EQ(0, child_reap(rivals[i]));
	ASSERT_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q));
	ASSERT_EQ(RIVALS, stat_of(scene.q).queued);
}

/* The module must refuse it too, since a program may not use the library. */
static void refuse_name(int device, const char *name)
{
	struct weir_ioc_create create = {};
	struct weir_ioc_name args = {};
	struct weir_queue *q;

	CHECK_EQ(-EINVAL, scene_try_create(name, OPTS(), &q));
	CHECK_SAYS("a name");
	CHECK_EQ(-EINVAL, weir_queue_open(scene.w, name, 0, &q));
	CHECK_EQ(-EINVAL, weir_unlink(scene.w, name, 0));

	memcpy(args.name, name, strnlen(name, sizeof(args.name)));
	memcpy(create.name, args.name, sizeof(args.name));
	CHECK_EQ(-EINVAL, scene_ioctl(device, WEIR_IOC_OPEN, &args));
	CHECK_EQ(-EINVAL, scene_ioctl(device, WEIR_IOC_UNLINK, &args));
	if (!*name)
		return;
	CHECK_EQ(-EINVAL, scene_ioctl(device, WEIR_IOC_CREATE, &create));
	CHECK_EQ(-EINVAL, scene_ioctl(device, WEIR_IOC_NEXT_NAME, &args));
}

TEST_F(once, odd_names_are_refused)
{
	static const char *const odd[] = {
		"",    ".",   "..",  ".a", "-a",
		"a/b", "a b", "a\n", "%s", "\xc3\xa9",
	};
	int device = open("/dev/weir", O_RDWR), names = count_names();
	char longest[WEIR_NAME_MAX + 2] = SCENE_NAME "-_.AZ09";

	for (size_t i = 0; i < ARRAY_SIZE(odd); i++)
		refuse_name(device, odd[i]);
	while (strlen(longest) <= WEIR_NAME_MAX)
		strcat(longest, "x");
	refuse_name(device, longest);
	ASSERT_EQ(names, count_names());

	longest[WEIR_NAME_MAX] = '\0';
	scene_create(longest, OPTS());
	ASSERT_STREQ(longest, stat_of(scene.q).name);
}

static void create_and_be_killed(void)
{
	scene_create(SCENE_NAME, OPTS());
	scene_fill(1, 3);
	actor_hold_one();
}

TEST_F(each_door, contents_outlive_every_process)
{
	child_kill(actor_start_paused(create_and_be_killed));
	ASSERT_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q));
	ASSERT_EQ(0, stat_of(scene.q).members);
	scene_expect(1, 2);
	scene_expect(2, 1);
	scene_expect(3, 1);
}

static void create_and_exit(void)
{
	scene_begin(&mapped_door);
	scene_create(SCENE_NAME, OPTS());
}

TEST_F(once, name_pins_the_module)
{
	weir_close(scene.w);
	/* The executors' tests may have left it loaded. */
	syscall(SYS_delete_module, "weir_gate", O_NONBLOCK);
	/* Earlier cases' rings are torn down in the background. */
	WAIT_UNTIL(!scene_read_file(MODULE_USERS, ""));
	ASSERT_EQ(0, child_reap(actor_start(create_and_exit)));
	ASSERT_EQ(1, scene_read_file(MODULE_USERS, ""));
	CHECK_ERRNO(EWOULDBLOCK,
		    syscall(SYS_delete_module, "weir", O_NONBLOCK));
	scene_remove_names();
	ASSERT_EQ(0, scene_read_file(MODULE_USERS, ""));
}

static void refuse_unlink(void)
{
	CHECK_EQ(-ENOTEMPTY, weir_unlink(scene.w, SCENE_NAME, 0));
	CHECK_SAYS("still has messages");
}

TEST_F(each_door, unlink_refuses_to_lose_a_message)
{
	struct weir_msg msg;

	scene_create(SCENE_NAME, OPTS(.max_deliveries = 1));
	ASSERT_EQ(0, scene_send(1, 0));
	refuse_unlink();
	msg = scene_take(1);
	refuse_unlink();
	ASSERT_EQ(0, door_nack(&scene.h, &msg, 0));
	ASSERT_EQ(1, stat_of(scene.q).set_aside);
	refuse_unlink();

	ASSERT_EQ(1, weir_queue_requeue(scene.q, 1));
	ASSERT_EQ(1, scene_recv(0));
	scene_expect_room(4);
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	ASSERT_EQ(-ENOENT, weir_unlink(scene.w, SCENE_NAME, 0));
}

TEST_F(each_door, unlink_refuses_to_lose_a_delayed_message)
{
	struct weir_msg msg;

	scene_create(SCENE_NAME, OPTS());
	scene_fill(1, 1);
	msg = scene_take(1);
	ASSERT_EQ(0, door_nack(&scene.h, &msg, 3600 * SECOND));
	refuse_unlink();
}

#define STREAM 2000

static void send_stream(void)
{
	for (unsigned int number = 1; number <= scaled(STREAM); number++)
		CHECK_EQ(0, scene_send(number, PATIENCE));
}

/* An unlink seals the queue while it looks, which a sender must not notice. */
TEST_F(each_door, refused_unlink_does_not_disturb_a_sender)
{
	pid_t sender;

	scene_create(SCENE_NAME, OPTS(.capacity = STREAM + 1));
	scene_fill(0, 1);
	sender = actor_start(send_stream);
	while (stat_of(scene.q).sent <= scaled(STREAM))
		refuse_unlink();
	ASSERT_EQ(0, child_reap(sender));
	for (unsigned int number = 0; number <= scaled(STREAM); number++)
		scene_expect(number, 1);
}

static void receive_until_removed(void)
{
	CHECK_EQ(-EIDRM, scene_recv(WEIR_FOREVER));
}

static void send_until_removed(void)
{
	CHECK_EQ(-EIDRM, scene_send(2, WEIR_FOREVER));
}

TEST_F(each_door, forced_unlink_fails_waiters_and_handles)
{
	struct weir_queue *fresh;
	pid_t receiver, sender;
	struct weir_msg msg;

	scene_create(SCENE_NAME, OPTS(.capacity = 1));
	scene_fill(1, 1);
	msg = scene_take(1);
	receiver = actor_start(receive_until_removed);
	sender = actor_start(send_until_removed);
	wait_for_receivers(scene.q, 1);
	wait_for_senders(scene.q, 1);

	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	ASSERT_EQ(0, child_reap(receiver));
	ASSERT_EQ(0, child_reap(sender));

	/* A new queue of the same name is nothing to the old handles. */
	ASSERT_EQ(0, scene_try_create(SCENE_NAME, OPTS(), &fresh));
	ASSERT_EQ(-EIDRM, door_ack(&scene.h, &msg));
	ASSERT_EQ(-EIDRM, door_terminate(&scene.h));
	send_until_removed();
	receive_until_removed();
	ASSERT_TRUE(stat_of(scene.q).flags & WEIR_REMOVED);
	ASSERT_EQ(0, stat_of(fresh).sent);
}

TEST(missing_module_is_explained)
{
	struct weir *w;

	ASSERT_EQ(0, setenv("WEIR_DEVICE", "/dev/no-such-weir", 1));
	ASSERT_EQ(-ENOENT, weir_open(NULL, &w));
	CHECK_SAYS("/dev/no-such-weir does not exist");
	CHECK_SAYS("modprobe weir");
	ASSERT_EQ(-ENOTTY, weir_open("/dev/null", &w));
	CHECK_SAYS("not a weir device");
}

TEST(device_without_a_driver_is_explained)
{
	const char *path = "/dev/weir-without-driver";
	struct weir *w;
	int ret;

	/* This major number is set aside for experiments. */
	ASSERT_EQ(0, mknod(path, S_IFCHR | 0600, makedev(60, 0)));
	ret = weir_open(path, &w);
	unlink(path);
	ASSERT_EQ(-ENXIO, ret);
	CHECK_SAYS("modprobe weir");
}

TEST_HARNESS_MAIN
