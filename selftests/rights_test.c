// SPDX-License-Identifier: GPL-2.0-only
/* Owners, groups and modes, and the access that a descriptor carries. */
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "scene_fixtures.h"

enum {
	OWNER = 61001,
	COLLEAGUE,
	STRANGER,
	TEAM = 62001,
	OTHER_TEAM
};

#define BOTH (WEIR_SEND | WEIR_RECV)

static void create_as_owner(unsigned int mode)
{
	scene_become(OWNER, TEAM);
	scene_create(SCENE_NAME, OPTS(.mode = mode));
}

static void use_as(uid_t uid, gid_t gid)
{
	struct weir_queue *q;

	scene_become(uid, gid);
	CHECK_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	scene_use(q);
}

static int access_of(uid_t uid, gid_t gid, unsigned int wanted)
{
	struct weir_queue *q;
	int ret;

	scene_become(uid, gid);
	ret = weir_queue_open(scene.w, SCENE_NAME, wanted, &q);
	if (ret)
		return ret;
	ret = stat_of(q).flags & BOTH;
	weir_queue_close(q);
	return ret;
}

#define SET(q, ...)                                                     \
	weir_queue_set(q, &(struct weir_settings){                      \
				  .size = sizeof(struct weir_settings), \
				  __VA_ARGS__ })

TEST(device_is_for_its_group)
{
	struct stat device;
	struct weir *w;

	ASSERT_EQ(0, stat("/dev/weir", &device));
	scene_become(STRANGER, OTHER_TEAM);
	ASSERT_EQ(-EACCES, weir_open(NULL, &w));
	CHECK_SAYS("join the group");
	scene_become(STRANGER, device.st_gid);
	ASSERT_EQ(0, weir_open(NULL, &w));
}

TEST_F(once, queue_is_private_by_default)
{
	struct weir_queue *q;

	create_as_owner(0);
	ASSERT_EQ(OWNER, stat_of(scene.q).uid);
	ASSERT_EQ(TEAM, stat_of(scene.q).gid);
	ASSERT_EQ(0600, stat_of(scene.q).mode);
	ASSERT_EQ(BOTH, access_of(OWNER, OTHER_TEAM, 0));
	ASSERT_EQ(BOTH, access_of(0, 0, 0));
	ASSERT_EQ(-EACCES, access_of(COLLEAGUE, TEAM, 0));
	CHECK_SAYS("the mode of '" SCENE_NAME "'");
	ASSERT_EQ(-EACCES,
		  scene_try_create(SCENE_NAME, OPTS(.flags = WEIR_IF_MISSING),
				   &q));
}

TEST_F(once, only_the_callers_own_class_counts)
{
	create_as_owner(0426);
	ASSERT_EQ(WEIR_RECV, access_of(OWNER, TEAM, 0));
	ASSERT_EQ(-EACCES, access_of(OWNER, TEAM, WEIR_SEND));
	ASSERT_EQ(WEIR_SEND, access_of(COLLEAGUE, TEAM, 0));
	ASSERT_EQ(-EACCES, access_of(COLLEAGUE, TEAM, BOTH));
	ASSERT_EQ(BOTH, access_of(STRANGER, OTHER_TEAM, 0));
	ASSERT_EQ(WEIR_RECV, access_of(STRANGER, OTHER_TEAM, WEIR_RECV));
}

TEST_F(once, group_must_be_the_creators_own)
{
	struct weir_queue *q;

	scene_become(OWNER, TEAM);
	ASSERT_EQ(-EPERM, scene_try_create(NULL, OPTS(.gid = OTHER_TEAM), &q));
	CHECK_SAYS("not in the group");
	ASSERT_EQ(-EINVAL, scene_try_create(NULL, OPTS(.mode = 0700), &q));
	scene_become(0, 0);
	scene_create(NULL, OPTS(.gid = OTHER_TEAM));
	ASSERT_EQ(OTHER_TEAM, stat_of(scene.q).gid);
}

static void expect_listing(uid_t uid, gid_t gid, const char *suffixes)
{
	char name[WEIR_NAME_MAX + 1] = SCENE_NAME;

	scene_become(uid, gid);
	while (weir_next_name(scene.w, name) == 1 &&
	       !strncmp(name, SCENE_NAME, strlen(SCENE_NAME)))
		CHECK_EQ(*suffixes++, name[strlen(SCENE_NAME)]);
	CHECK(!*suffixes);
}

TEST_F(once, listing_shows_only_what_may_be_opened)
{
	scene_become(OWNER, TEAM);
	scene_create(SCENE_NAME "c", OPTS(.mode = 0604));
	scene_create(SCENE_NAME "a", OPTS(.mode = 0600));
	scene_create(SCENE_NAME "b", OPTS(.mode = 0620));
	scene_create(SCENE_NAME "Z", OPTS(.mode = 0666));
	expect_listing(0, 0, "Zabc");
	expect_listing(OWNER, TEAM, "Zabc");
	expect_listing(COLLEAGUE, TEAM, "Zb");
	expect_listing(STRANGER, OTHER_TEAM, "Zc");
}

TEST_F(once, only_the_owner_unlinks)
{
	create_as_owner(0666);
	scene_become(COLLEAGUE, TEAM);
	ASSERT_EQ(-EPERM, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	CHECK_SAYS("only its owner");
	scene_expect_room(4);
	scene_become(OWNER, OTHER_TEAM);
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
}

TEST_F(once, only_the_owner_changes_settings)
{
	create_as_owner(0660);
	use_as(COLLEAGUE, TEAM);
	ASSERT_EQ(-EPERM,
		  SET(scene.h.q, .fields = WEIR_SET_MODE, .mode = 0666));
	CHECK_SAYS("only its owner");
	ASSERT_EQ(-EPERM,
		  SET(scene.h.q, .fields = WEIR_SET_CAPACITY, .capacity = 1));

	scene_become(OWNER, TEAM);
	ASSERT_EQ(-EPERM,
		  SET(scene.q, .fields = WEIR_SET_CAPACITY | WEIR_SET_GID,
		      .capacity = 1, .gid = OTHER_TEAM));
	ASSERT_EQ(4, stat_of(scene.q).capacity);
	ASSERT_EQ(0660, stat_of(scene.q).mode);

	scene_become(OWNER, OTHER_TEAM);
	ASSERT_EQ(0, SET(scene.q, .fields = WEIR_SET_MODE | WEIR_SET_GID,
			 .mode = 0640, .gid = OTHER_TEAM));
	ASSERT_EQ(WEIR_RECV, access_of(STRANGER, OTHER_TEAM, 0));
	ASSERT_EQ(-EACCES, access_of(COLLEAGUE, TEAM, 0));
	/* As with a file, what is open stays open. */
	ASSERT_EQ(0, scene_send(1, 0));
}

/* With half of the access, there is no way to the other half or to the cells. */
static void check_confined(unsigned int missing)
{
	int fd = weir_queue_fd(scene.h.q);
	struct weir_queue *q;

	CHECK_EQ(-EACCES, weir_queue_dup(scene.h.q, missing, &q));
	CHECK_EQ(-EACCES, weir_queue_from_fd(scene.w, fd, BOTH, &q));
	CHECK_SAYS("more access");
	CHECK_EQ(-EACCES,
		 scene_ioctl(fd, WEIR_IOC_JOIN, (void *)(uintptr_t)missing));
	CHECK_ERRNO(EACCES, (long)mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
	CHECK_ERRNO(EACCES, (long)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0));
}

static void check_send_only(void)
{
	uint64_t number;
	struct weir_msg msg = { .data = &number, .size = sizeof(number) };

	check_confined(WEIR_RECV);
	CHECK_EQ(0, scene_send(1, 0));
	CHECK_EQ(-EACCES, scene_recv(PATIENCE));
	CHECK_EQ(-EACCES, door_recv_batch(&scene.h, &msg, 1, 0));
	CHECK_EQ(-EACCES, weir_queue_peek(scene.h.q, &msg));
	CHECK_EQ(-EACCES, door_take(&scene.h, &msg, 0));
	CHECK_ERRNO(EACCES,
		    read(weir_queue_fd(scene.h.q), &number, sizeof(number)));
}

static void check_receive_only(void)
{
	struct weir_msg msg = {};
	struct weir_queue *q;

	check_confined(WEIR_SEND);
	CHECK_EQ(-EACCES, scene_send(2, PATIENCE));
	CHECK_EQ(-EACCES, door_send_batch(&scene.h, &msg, 1, 0));
	CHECK_EQ(-EACCES, door_reserve(&scene.h, &msg, 0));
	CHECK_EQ(-EACCES, door_terminate(&scene.h));
	CHECK_EQ(-EACCES, weir_queue_requeue(scene.h.q, 1));
	CHECK_EQ(-EACCES,
		 scene_try_create(NULL, OPTS(.dead_letter = scene.h.q), &q));
	CHECK_ERRNO(EACCES, write(weir_queue_fd(scene.h.q), "", 1));
	msg = scene_take(1);
	CHECK_EQ(0, door_ack(&scene.h, &msg));
}

TEST_F(each_door, group_may_only_send)
{
	create_as_owner(0620);
	use_as(COLLEAGUE, TEAM);
	check_send_only();
	ASSERT_EQ(-EPERM, door_terminate(&scene.h));
	ASSERT_EQ(-EPERM, weir_queue_requeue(scene.h.q, 1));
	scene_expect(1, 1);
	scene_expect_room(4);
}

TEST_F(each_door, group_may_only_receive)
{
	create_as_owner(0640);
	scene_fill(1, 1);
	use_as(COLLEAGUE, TEAM);
	check_receive_only();
	scene_expect_room(4);
}

TEST_F(each_door, restricted_duplicate_binds_even_root)
{
	scene_create(NULL, OPTS());
	scene_use(scene_dup(WEIR_SEND));
	check_send_only();
	scene_use(scene_dup(WEIR_RECV));
	check_receive_only();
}

TEST_F(each_door, owner_or_full_access_may_terminate)
{
	create_as_owner(0660);
	use_as(COLLEAGUE, TEAM);
	ASSERT_EQ(0, door_terminate(&scene.h));

	scene_become(OWNER, TEAM);
	scene_create(NULL, OPTS());
	scene_use(scene_dup(WEIR_SEND));
	ASSERT_EQ(0, door_terminate(&scene.h));
	ASSERT_TRUE(stat_of(scene.q).flags & WEIR_TERMINATED);
}

/* That would send again whatever another user had put in the cell before. */
TEST_F(once, send_only_cannot_commit_in_place)
{
	struct weir_iomsg msg = {};
	struct weir_io io = { .addr = (uintptr_t)&msg, .len = 1 };
	int fd;

	create_as_owner(0620);
	use_as(COLLEAGUE, TEAM);
	fd = weir_queue_fd(scene.h.q);
	ASSERT_EQ(1, scene_ioctl(fd, WEIR_OP_RESERVE, &io));
	io.flags = WEIR_IO_IN_PLACE;
	ASSERT_EQ(-EACCES, scene_ioctl(fd, WEIR_OP_COMMIT, &io));
	ASSERT_EQ(0, stat_of(scene.q).sent);
}

static int sockets[2];

/* Sends @fd, or if that is negative receives one. */
static int carry_descriptor(int socket, int fd)
{
	char control[CMSG_SPACE(sizeof(fd))] __attribute__((aligned(8))) = {};
	struct msghdr header = { .msg_control = control,
				 .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&header);

	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	CHECK_EQ(0, fd < 0 ? recvmsg(socket, &header, 0) :
			     sendmsg(socket, &header, 0));
	memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
	return fd;
}

static void use_passed_descriptors(void)
{
	struct weir_queue *q;

	scene_become(STRANGER, OTHER_TEAM);
	CHECK_EQ(-EBADF, weir_queue_from_fd(scene.w, sockets[1], 0, &q));
	for (int i = 0; i < 2; i++) {
		int fd = carry_descriptor(sockets[1], -1);

		CHECK_EQ(0, weir_queue_from_fd(scene.w, fd, 0, &q));
		CHECK_EQ(0, close(fd));
		scene_use(q);
		if (i)
			scene_take(1);
		else
			check_send_only();
	}
}

TEST_F(each_door, passed_descriptor_carries_its_access)
{
	pid_t stranger;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	stranger = actor_start(use_passed_descriptors);
	scene_create(NULL, OPTS());
	carry_descriptor(sockets[0], weir_queue_fd(scene_dup(WEIR_SEND)));
	carry_descriptor(sockets[0], weir_queue_fd(scene.q));
	ASSERT_EQ(0, child_reap(stranger));
	scene_expect(1, 2);
}

TEST_HARNESS_MAIN
