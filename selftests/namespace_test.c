// SPDX-License-Identifier: GPL-2.0-only
/* Name spaces, and a container that is given one. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "saves.h"

#define TENANT 100000
#define OLD_NODE "/dev/selftest.node"

static struct weir *host;

/* clang-format off */
FIXTURE(space) {};
/* clang-format on */

FIXTURE_SETUP(space)
{
	host = door_context(&mapped_door);
	space_renew();
}

FIXTURE_TEARDOWN_PARENT(space)
{
	space_remove();
	scene_remove_names();
	unlink(OLD_NODE);
}

TEST_F(space, names_are_separate)
{
	char name[WEIR_NAME_MAX + 1] = "selftest.";
	struct weir_queue *outer;

	scene_create(SCENE_NAME, OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(-ENOENT, weir_type_of(host, SCENE_NAME));
	ASSERT_EQ(0, weir_queue_create(host, SCENE_NAME, NULL, &outer));
	ASSERT_EQ(0, stat_of(outer).queued);
	ASSERT_EQ(0, weir_unlink(host, SCENE_NAME, 0));
	scene_expect(1, 1);

	ASSERT_EQ(1, weir_namespace_next(host, name));
	ASSERT_STREQ(SPACE_NAME, name);
	ASSERT_EQ(-EEXIST, weir_namespace_add(host, SPACE_NAME));
	ASSERT_EQ(-EINVAL, weir_namespace_add(host, "../null"));
	ASSERT_EQ(-ENOENT, weir_namespace_remove(host, "selftest.none", 0));
	/* Not even the host's root, through another node. */
	ASSERT_EQ(-EPERM, weir_namespace_next(scene.w, name));
	ASSERT_EQ(-EPERM, weir_namespace_remove(scene.w, SPACE_NAME, 0));
}

TEST_F(space, removal_discards_nothing_unasked)
{
	scene_create(SCENE_NAME, OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(-ENOTEMPTY, weir_namespace_remove(host, SPACE_NAME, 0));
	scene_expect(1, 1);
	scene_create("another", OPTS());
	ASSERT_EQ(0, weir_unlink(scene.w, "another", 0));
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	ASSERT_EQ(0, weir_namespace_remove(host, SPACE_NAME, 0));
	CHECK_ERRNO(ENOENT, access(SPACE_NODE, F_OK));
}

static long wait_for_message(void *unused)
{
	return scene_recv(PATIENCE);
}

TEST_F(space, what_is_left_of_a_removed_one_leads_nowhere)
{
	int draft = scene_ioctl(weir_device_fd(scene.w), WEIR_IOC_DRAFT, NULL);
	struct weir *old = scene.w, *w;
	struct weir_queue *anonymous;
	struct stat node;
	struct call call;

	ASSERT_EQ(0, stat(SPACE_NODE, &node));
	ASSERT_EQ(0, mknod(OLD_NODE, node.st_mode, node.st_rdev));
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &anonymous));
	scene_create(SCENE_NAME, OPTS());
	call_start(&call, wait_for_message, NULL);
	wait_for_receivers(scene.q, 1);

	space_renew();
	ASSERT_EQ(-EIDRM, call_finish(&call));
	scene_create(SCENE_NAME, OPTS());
	ASSERT_EQ(-ENODEV, weir_type_of(old, SCENE_NAME));
	CHECK_SAYS("has been removed");
	ASSERT_EQ(-ENODEV, weir_open(OLD_NODE, &w));
	ASSERT_EQ(-ENODEV,
		  scene_ioctl(draft, WEIR_IOC_COMMIT, &(uint64_t){ 1 }));
	ASSERT_EQ(0, weir_queue_send(anonymous, "", 0, 0));
}

static void be_init(void)
{
	struct weir_queue *q;
	struct weir_msg msg;
	struct weir *w;

	CHECK_EQ(1, getpid());
	CHECK_EQ(0, geteuid());
	CHECK_EQ(0, mount(SPACE_NODE, "/dev/weir", NULL, MS_BIND, NULL));
	CHECK_EQ(0, weir_open(NULL, &w));
	CHECK_EQ(-ENOENT, weir_type_of(w, SCENE_NAME));
	CHECK_EQ(-EACCES, weir_queue_open(w, "roots", 0, &q));
	CHECK_EQ(-EPERM, weir_namespace_add(w, "selftest.inner"));
	/* Nor with a descriptor of the main node. */
	CHECK_EQ(-EPERM, weir_namespace_add(host, "selftest.inner"));
	CHECK_EQ(-EPERM, weir_namespace_remove(host, SPACE_NAME, WEIR_FORCE));

	CHECK_EQ(0, weir_queue_create(w, "inner", NULL, &q));
	CHECK_EQ(0, stat_of(q).uid);
	CHECK_EQ(0, weir_queue_send(q, "x", 1, 0));
	CHECK_EQ(0, weir_queue_take(q, &msg, 0));
}

static void run_container(void)
{
	CHECK_EQ(0, setgid(TENANT));
	CHECK_EQ(0, setuid(TENANT));
	/* Or its files in /proc would be root's. */
	CHECK_EQ(0, prctl(PR_SET_DUMPABLE, 1));
	CHECK_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID));
	scene_write_file("/proc/self/setgroups", "deny");
	scene_write_file("/proc/self/uid_map", "0 %d 1", TENANT);
	scene_write_file("/proc/self/gid_map", "0 %d 1", TENANT);
	CHECK_EQ(0, child_reap(actor_start(be_init)));
}

TEST_F(space, a_container_has_its_names_and_no_others)
{
	struct weir_queue *q;
	struct weir_msg msg;

	ASSERT_EQ(0,
		  weir_queue_create(host, SCENE_NAME,
				    &OPTS(.size = sizeof(OPTS()), .mode = 0666),
				    &q));
	scene_create("roots", OPTS());
	ASSERT_EQ(0, child_reap(actor_start(run_container)));

	ASSERT_EQ(-ENOENT, weir_type_of(host, "inner"));
	q = saves_open("inner");
	ASSERT_EQ(TENANT, stat_of(q).uid);
	ASSERT_EQ(0, weir_queue_take(q, &msg, PATIENCE));
	ASSERT_EQ(2, msg.deliveries);
}

TEST_HARNESS_MAIN
