// SPDX-License-Identifier: GPL-2.0-only
/* A member is an address space: what ends one, and what does not. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "scene_fixtures.h"

static void take_and_exec(void)
{
	scene_take(1);
	/* So that it is not the descriptor's end that gives the message back. */
	CHECK_EQ(0, fcntl(weir_queue_fd(scene.h.q), F_SETFD, 0));
	execlp("sleep", "sleep", "infinity", NULL);
	FAIL("cannot run sleep");
}

TEST_F(each_door, exec_ends_a_member)
{
	pid_t actor;

	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	actor = actor_start(take_and_exec);
	WAIT_UNTIL(stat_of(scene.q).reclaimed);
	scene_expect(1, 2);
	child_kill(actor);
}

static int lifeline[2];

static long receive_for_ever(void *unused)
{
	return scene_recv(WEIR_FOREVER);
}

/* The child has every descriptor, ring and port, and lasts as long as the case. */
static void hold_wait_and_fork(void)
{
	struct call waiter;
	pid_t child;
	char byte;

	scene_take(1);
	call_start(&waiter, receive_for_ever, NULL);
	wait_for_receivers(scene.q, 1);
	child = fork();
	CHECK(child >= 0);
	if (!child) {
		close(lifeline[1]);
		_exit(read(lifeline[0], &byte, 1));
	}
	actor_pause();
}

TEST_F(each_door, forked_child_does_not_hide_a_death)
{
	scene_create(NULL, OPTS());
	ASSERT_EQ(0, pipe(lifeline));
	scene_fill(1, 1);
	child_kill(actor_start_paused(hold_wait_and_fork));
	ASSERT_EQ(0, stat_of(scene.q).waiting_receivers);
	scene_expect(1, 2);
	scene_expect_room(4);
}

/* A read of another process's memory, into a page that nobody supplies. */
struct stalled_read {
	struct call call;
	int source;
	off_t offset;
	void *page;
	int faults;
};

static long read_into_page(void *arg)
{
	struct stalled_read *stall = arg;

	return pread(stall->source, stall->page, 1, stall->offset);
}

static void stall_read(struct stalled_read *stall, pid_t pid, const char *file)
{
	struct uffdio_register range = { .range.len = getpagesize(),
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };
	struct uffd_msg fault;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	stall->source = open(path, O_RDONLY);
	CHECK(stall->source >= 0);
	stall->page = mmap(NULL, range.range.len, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range.start = (uintptr_t)stall->page;
	stall->faults = syscall(SYS_userfaultfd, 0);
	CHECK_EQ(0, scene_ioctl(stall->faults, UFFDIO_API, &api));
	CHECK_EQ(0, scene_ioctl(stall->faults, UFFDIO_REGISTER, &range));
	call_start(&stall->call, read_into_page, stall);
	CHECK_EQ(sizeof(fault), read(stall->faults, &fault, sizeof(fault)));
}

static void kill_while_read(const char *file, off_t offset)
{
	struct stalled_read stall = { .offset = offset };
	pid_t holder;

	scene_fill(1, 1);
	holder = actor_start_paused(actor_hold_one);
	stall_read(&stall, holder, file);
	child_kill(holder);
	scene_expect(1, 2);

	CHECK(!stall.call.returned);
	close(stall.faults);
	CHECK_EQ(1, call_finish(&stall.call));
	scene_expect_room(4);
}

TEST_F(each_door, pinned_address_space_does_not_delay_repair)
{
	scene_create(NULL, OPTS());
	kill_while_read("mem", (uintptr_t)&scene);
	kill_while_read("cmdline", 0);
}

/* A member of its own sends, so that the case's first use is what follows. */
static void send_one(void)
{
	scene_fill(1, 1);
}

static void check_still_held(struct weir_msg *msg)
{
	CHECK_EQ(1, stat_of(scene.q).held);
	CHECK_EQ(0, door_ack(&scene.h, msg));
	CHECK_EQ(0, stat_of(scene.q).reclaimed);
}

static int take_into(void *msg)
{
	*(struct weir_msg *)msg = scene_take(1);
	return 0;
}

/* With descriptors of its own, the thread's exit closes them. */
static long take_in_thread(void *msg)
{
	take_into(msg);
	CHECK_EQ(0, unshare(CLONE_FILES));
	return gettid();
}

TEST_F(each_door, exit_of_a_thread_is_not_a_death)
{
	struct weir_msg msg;
	struct call call;
	pid_t thread;

	scene_create(NULL, OPTS());
	ASSERT_EQ(0, child_reap(actor_start(send_one)));
	call_start(&call, take_in_thread, &msg);
	thread = call_finish(&call);
	WAIT_UNTIL(tgkill(getpid(), thread, 0));
	check_still_held(&msg);
}

TEST_F(each_door, exit_of_a_vfork_child_is_not_a_death)
{
	static char stack[1 << 18] __attribute__((aligned(16)));
	struct weir_msg msg;

	scene_create(NULL, OPTS());
	ASSERT_EQ(0, child_reap(actor_start(send_one)));
	/* The child uses this thread's ring, so make that, and then leave. */
	ASSERT_EQ(-EMSGSIZE, door_recv(&scene.h, NULL, 0, 0));
	scene_use(scene_dup(0));
	ASSERT_EQ(0, child_reap(clone(take_into, stack + sizeof(stack),
				      CLONE_VM | CLONE_VFORK | SIGCHLD, &msg)));
	check_still_held(&msg);
}

static struct weir_msg *others_lease;

static void misuse_others_lease(void)
{
	CHECK_EQ(-ESTALE, door_ack(&scene.h, others_lease));
	CHECK_EQ(-ESTALE, door_nack(&scene.h, others_lease, 0));
}

static void use_and_close_inherited(void)
{
	misuse_others_lease();
	CHECK_EQ(2, scene_recv(0));
	door_close(&scene.h);
	weir_queue_close(scene.q);
}

TEST_F(each_door, leases_stay_with_the_parent)
{
	struct weir_msg msg;

	scene_create(NULL, OPTS());
	scene_fill(1, 2);
	msg = scene_take(1);
	others_lease = &msg;
	ASSERT_EQ(0, child_reap(actor_start(use_and_close_inherited)));
	check_still_held(&msg);
}

static void hold_through_two_handles(void)
{
	struct handle second;
	struct weir_msg msg = {};

	door_open(&second, scene.door, scene.q);
	scene_take(1);
	CHECK_EQ(0, door_take(&second, &msg, 0));
	close(dup(weir_queue_fd(second.q)));
	door_close(&scene.h);
	CHECK_EQ(2, stat_of(scene.q).held);
	door_close(&second);
	/* This one has done nothing so far, and counts all the same. */
	CHECK_EQ(2, stat_of(scene.q).held);
	weir_queue_close(scene.q);
	actor_pause();
}

TEST_F(each_door, closing_the_last_handle_returns_leases)
{
	pid_t closer;

	scene_create(NULL, OPTS());
	scene_fill(1, 2);
	closer = actor_start_paused(hold_through_two_handles);
	scene_expect(1, 2);
	scene_expect(2, 2);
	actor_finish(closer);
}

static long *first_id;

static long own_id(void)
{
	return scene_ioctl(weir_queue_fd(scene.h.q), WEIR_IOC_JOIN, NULL);
}

/* Its id stays on the cells that it has sent and freed. */
static void leave_traces(void)
{
	*first_id = own_id();
	for (int number = 1; number <= 3; number++)
		CHECK_EQ(0, scene_send(number, 0));
	CHECK_EQ(1, scene_recv(0));
	*others_lease = scene_take(2);
}

static void inherit_id(void)
{
	CHECK_EQ(*first_id, own_id());
	misuse_others_lease();
	scene_take(2);
	misuse_others_lease();
}

TEST_F(each_door, reused_id_inherits_nothing)
{
	first_id = shared_memory(sizeof(*first_id));
	others_lease = shared_memory(sizeof(*others_lease));
	scene_create(NULL, OPTS());
	ASSERT_EQ(0, child_reap(actor_start(leave_traces)));
	ASSERT_EQ(0, child_reap(actor_start(inherit_id)));
	ASSERT_EQ(0, stat_of(scene.q).members);
	ASSERT_EQ(2, stat_of(scene.q).reclaimed);
	scene_expect(2, 3);
	scene_expect(3, 1);
	scene_expect_room(4);
}

static int (*play_role)(void);

static int play_sender(void)
{
	return scene_send(1, 0);
}

static int play_receiver(void)
{
	int ret = scene_recv(0);

	return ret == -EAGAIN || ret == 1 ? 0 : ret;
}

static void keep_role(void)
{
	CHECK_EQ(0, play_role());
	actor_pause();
}

static void give_role_up(void)
{
	CHECK_EQ(0, play_role());
	door_close(&scene.h);
	weir_queue_close(scene.q);
	actor_pause();
}

static void be_refused(void)
{
	CHECK_EQ(-EBUSY, play_role());
	if (!scene.door->ops->bare_errors)
		CHECK_SAYS("another process");
}

static void pass_role_on(unsigned int flag, int (*role)(void),
			 int (*other_role)(void))
{
	pid_t holder;

	play_role = role;
	scene_create(NULL, OPTS(.flags = flag));
	holder = actor_start_paused(keep_role);
	be_refused();
	CHECK_EQ(0, other_role());

	child_kill(holder);
	holder = actor_start_paused(give_role_up);
	CHECK_EQ(0, role());
	CHECK_EQ(0, child_reap(actor_start(be_refused)));
	actor_finish(holder);
}

TEST_F(each_door, one_sender_at_a_time)
{
	pass_role_on(WEIR_ONE_SENDER, play_sender, play_receiver);
}

TEST_F(each_door, one_receiver_at_a_time)
{
	pass_role_on(WEIR_ONE_RECEIVER, play_receiver, play_sender);
}

TEST_HARNESS_MAIN
