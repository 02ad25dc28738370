// SPDX-License-Identifier: GPL-2.0-only
/* The kernel interface as a program without the library sees it. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "scene_fixtures.h"

#define UNKNOWN_FLAG (1U << 30)
#define BAD_ADDRESS 16UL
#define BAD_POINTER ((void *)BAD_ADDRESS)

static int device, queue;

static void open_raw(struct weir_queue_opts opts)
{
	scene_create(SCENE_NAME, opts);
	queue = weir_queue_fd(scene.h.q);
	device = open("/dev/weir", O_RDWR);
	CHECK(device >= 0);
}

#define CALL(fd, cmd, type, ...) \
	scene_ioctl(fd, cmd, &(struct type){ __VA_ARGS__ })
#define OP(op, ...) CALL(queue, op, weir_io, __VA_ARGS__)
#define CREATE(...) CALL(device, WEIR_IOC_CREATE, weir_ioc_create, __VA_ARGS__)

static long on_array(unsigned int op, const struct weir_iomsg *msgs,
		     unsigned int count)
{
	return OP(op, .addr = (uintptr_t)msgs, .len = count);
}

/* Points each of @msgs at its number. */
static void describe(struct weir_iomsg *msgs, uint64_t *numbers,
		     unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		msgs[i] = (struct weir_iomsg){
			.data = (uintptr_t)&numbers[i],
			.size = sizeof(*numbers),
			.len = sizeof(*numbers),
		};
}

TEST_F(once, read_and_write_move_whole_messages)
{
	char text[16];

	open_raw(OPTS(.capacity = 2));
	ASSERT_EQ(0, fcntl(queue, F_SETFL, O_NONBLOCK));
	CHECK_ERRNO(EAGAIN, read(queue, text, sizeof(text)));
	CHECK_ERRNO(EMSGSIZE, write(queue, "nine byte", 9));
	ASSERT_EQ(3, write(queue, "one", 3));
	ASSERT_EQ(5, write(queue, "three", 5));
	CHECK_ERRNO(EAGAIN, write(queue, "full", 4));

	ASSERT_EQ(0, OP(WEIR_OP_TERMINATE));
	CHECK_ERRNO(EPIPE, write(queue, "late", 4));
	CHECK_ERRNO(EMSGSIZE, read(queue, text, 2));
	ASSERT_EQ(3, read(queue, text, sizeof(text)));
	ASSERT_EQ(5, read(queue, text + 3, 5));
	ASSERT_EQ(0, memcmp(text, "onethree", 8));
	ASSERT_EQ(0, read(queue, text, sizeof(text)));
}

static void copy_one_by_read_and_write(void)
{
	uint64_t number;

	CHECK_EQ(sizeof(number), read(queue, &number, sizeof(number)));
	for (int i = 0; i < 2; i++)
		CHECK_EQ(sizeof(number), write(queue, &number, sizeof(number)));
}

TEST_F(once, read_and_write_block)
{
	pid_t actor;

	open_raw(OPTS(.capacity = 1));
	actor = actor_start(copy_one_by_read_and_write);
	wait_for_receivers(scene.q, 1);
	scene_fill(7, 1);
	wait_for_senders(scene.q, 1);
	scene_expect(7, 1);
	ASSERT_EQ(0, child_reap(actor));
	scene_expect(7, 1);
}

TEST_F(once, unknown_commands_are_refused)
{
	unsigned long wrong_size = WEIR_OP_SEND + (8 << _IOC_SIZESHIFT);

	open_raw(OPTS());
	ASSERT_EQ(WEIR_ABI_VERSION,
		  scene_ioctl(device, WEIR_IOC_VERSION, NULL));
	ASSERT_EQ(-ENOTTY, scene_ioctl(device, _IO(WEIR_IOC_TYPE, 0xff), NULL));
	ASSERT_EQ(-ENOTTY, CALL(device, WEIR_OP_SEND, weir_io));
	ASSERT_EQ(-ENOTTY, scene_ioctl(queue, WEIR_IOC_VERSION, NULL));
	ASSERT_EQ(-ENOTTY, OP(WEIR_OP(31)));
	ASSERT_EQ(-ENOTTY, OP(wrong_size));
}

TEST_F(once, device_refuses_unknown_flags_and_padding)
{
	open_raw(OPTS());
	ASSERT_EQ(-EINVAL, CREATE(.flags = UNKNOWN_FLAG));
	ASSERT_EQ(-EINVAL, CREATE(.config.flags = UNKNOWN_FLAG));
	ASSERT_EQ(-EINVAL, CREATE(.config.pad = 1));
	ASSERT_EQ(-EINVAL, CREATE(.gid = 1));
	ASSERT_EQ(-EINVAL, CREATE(.dead_letter_fd = queue));
	for (unsigned int cmd = WEIR_IOC_OPEN; cmd <= WEIR_IOC_UNLINK; cmd++) {
		ASSERT_EQ(-EINVAL, CALL(device, cmd, weir_ioc_name,
					.name = SCENE_NAME, .pad = 1));
		ASSERT_EQ(-EINVAL,
			  CALL(device, cmd, weir_ioc_name, .name = SCENE_NAME,
			       .flags = UNKNOWN_FLAG));
	}
	ASSERT_EQ(-EINVAL,
		  CALL(device, WEIR_IOC_NEXT_NAME, weir_ioc_name, .flags = 1));
	ASSERT_EQ(-EINVAL, scene_ioctl(device, WEIR_IOC_VERSION, BAD_POINTER));
	ASSERT_EQ(-EINVAL,
		  scene_ioctl(device, WEIR_IOC_CREATE_PORT, BAD_POINTER));
}

TEST_F(once, device_refuses_impossible_queues)
{
	open_raw(OPTS());
	ASSERT_EQ(-EINVAL, CREATE(.config.capacity = WEIR_MAX_CAPACITY + 1));
	ASSERT_EQ(-EINVAL, CREATE(.config.max_capacity = UINT32_MAX));
	ASSERT_EQ(-EINVAL,
		  CREATE(.config = { .capacity = 2, .max_capacity = 1 }));
	ASSERT_EQ(-EINVAL, CREATE(.config.msg_size = WEIR_MAX_MSG_SIZE + 1));
	ASSERT_EQ(-EINVAL,
		  CREATE(.config.priorities = WEIR_MAX_PRIORITIES + 1));
	ASSERT_EQ(-EINVAL, CREATE(.config.overflow = UINT32_MAX));
	ASSERT_EQ(-EINVAL, CREATE(.config.lease_ns = UINT64_MAX));
	ASSERT_EQ(-EINVAL, CREATE(.mode = 01600));
	ASSERT_EQ(-EINVAL, CREATE(.flags = WEIR_CREATE_GID, .gid = UINT32_MAX));
	ASSERT_EQ(-EDQUOT, CREATE(.config = { .capacity = WEIR_MAX_CAPACITY,
					      .msg_size = WEIR_MAX_MSG_SIZE }));
	ASSERT_EQ(-EBADF, CREATE(.flags = WEIR_CREATE_DEAD_LETTER,
				 .dead_letter_fd = device));
	/* Its messages are smaller than the default. */
	ASSERT_EQ(-EINVAL, CREATE(.flags = WEIR_CREATE_DEAD_LETTER,
				  .dead_letter_fd = queue));
	ASSERT_EQ(-EACCES, CREATE(.flags = WEIR_CREATE_DEAD_LETTER,
				  .dead_letter_fd =
					  weir_queue_fd(scene_dup(WEIR_RECV))));
}

TEST_F(once, queue_refuses_unknown_flags_and_padding)
{
	struct weir_iomsg msg = { .flags = UNKNOWN_FLAG };

	open_raw(OPTS());
	scene_fill(1, 1);
	for (unsigned int op = WEIR_OP_SEND; op <= WEIR_OP_CANCEL; op++) {
		ASSERT_EQ(-EINVAL,
			  OP(op, .len = op != WEIR_OP_CANCEL, .pad = 1));
		ASSERT_EQ(-EINVAL, OP(op, .len = op != WEIR_OP_CANCEL,
				      .flags = UNKNOWN_FLAG));
		ASSERT_EQ(-EINVAL,
			  OP(op, .len = op != WEIR_OP_CANCEL, .priority = 1));
	}
	for (unsigned int op = WEIR_OP_SEND_BATCH; op <= WEIR_OP_NACK; op++) {
		ASSERT_EQ(-EINVAL, on_array(op, &msg, 0));
		ASSERT_EQ(-EINVAL, on_array(op, &msg, WEIR_MAX_BATCH + 1));
	}
	ASSERT_EQ(-EINVAL, on_array(WEIR_OP_SEND_BATCH, &msg, 1));
	for (unsigned int cmd = WEIR_IOC_DUP; cmd <= WEIR_IOC_KICK; cmd++)
		ASSERT_EQ(-EINVAL, scene_ioctl(queue, cmd, BAD_POINTER));
	ASSERT_EQ(-EINVAL,
		  CALL(queue, WEIR_IOC_CHANGE, weir_ioc_change, .pad = 1));
	ASSERT_EQ(-EINVAL, CALL(queue, WEIR_IOC_CHANGE, weir_ioc_change,
				.fields = UNKNOWN_FLAG));
	scene_expect(1, 1);
	scene_expect_room(4);
}

TEST_F(once, bad_arguments_are_faults)
{
	static const unsigned long on_device[] = {
		WEIR_IOC_CREATE,
		WEIR_IOC_OPEN,
		WEIR_IOC_UNLINK,
		WEIR_IOC_NEXT_NAME,
	};
	static const unsigned long on_queue[] = {
		WEIR_IOC_INFO,	 WEIR_IOC_STAT, WEIR_IOC_CHANGE,
		WEIR_IOC_SUBMIT, WEIR_OP_SEND,	WEIR_OP_TERMINATE,
	};

	open_raw(OPTS());
	scene_fill(1, 1);
	for (size_t i = 0; i < ARRAY_SIZE(on_device); i++)
		ASSERT_EQ(-EFAULT, scene_ioctl(device, on_device[i], NULL));
	for (size_t i = 0; i < ARRAY_SIZE(on_queue); i++)
		ASSERT_EQ(-EFAULT, scene_ioctl(queue, on_queue[i], NULL));
	for (unsigned int op = WEIR_OP_SEND; op <= WEIR_OP_NACK; op++)
		ASSERT_EQ(-EFAULT, OP(op, .addr = BAD_ADDRESS, .len = 8));
	scene_expect(1, 1);
	scene_expect_room(4);
}

TEST_F(once, bad_pointer_in_mid_batch_loses_nothing)
{
	uint64_t numbers[3] = { 1, 2, 3 };
	struct weir_iomsg msgs[3];

	open_raw(OPTS());
	describe(msgs, numbers, 3);
	msgs[1].data = BAD_ADDRESS;
	ASSERT_EQ(1, on_array(WEIR_OP_SEND_BATCH, msgs, 3));
	scene_fill(2, 3);
	ASSERT_EQ(1, on_array(WEIR_OP_RECV_BATCH, msgs, 3));
	ASSERT_EQ(1, numbers[0]);
	ASSERT_EQ(1, on_array(WEIR_OP_TAKE, msgs, 3));
	ASSERT_EQ(2, numbers[0]);
	ASSERT_EQ(1, on_array(WEIR_OP_ACK, msgs, 3));
	scene_expect(3, 1);
	scene_expect(4, 1);
	scene_expect_room(4);
}

static struct weir_iomsg *read_only_array(uint64_t *number)
{
	struct weir_iomsg *msg = shared_memory(sizeof(*msg));

	describe(msg, number, 1);
	CHECK_EQ(0, mprotect(msg, sizeof(*msg), PROT_READ));
	return msg;
}

TEST_F(once, unwritable_array_leaks_no_lease)
{
	uint64_t number;
	struct weir_iomsg *msg = read_only_array(&number);

	open_raw(OPTS());
	scene_fill(1, 1);
	ASSERT_EQ(-EFAULT, on_array(WEIR_OP_RECV_BATCH, msg, 1));
	ASSERT_EQ(-EFAULT, on_array(WEIR_OP_TAKE, msg, 1));
	ASSERT_EQ(-EFAULT, on_array(WEIR_OP_RESERVE, msg, 1));
	scene_expect(1, 1);
	scene_expect_room(4);
}

TEST_F(once, bad_pointer_evicts_nothing)
{
	uint64_t number;

	open_raw(OPTS(.capacity = 1, .overflow = WEIR_OVERFLOW_DISCARD_OLDEST));
	scene_fill(1, 1);
	ASSERT_EQ(-EFAULT, OP(WEIR_OP_SEND, .addr = BAD_ADDRESS, .len = 8));
	ASSERT_EQ(0, stat_of(scene.q).dropped);
	ASSERT_EQ(-EFAULT,
		  on_array(WEIR_OP_RESERVE, read_only_array(&number), 1));
	ASSERT_EQ(0, stat_of(scene.q).dropped);
	scene_expect(1, 1);
}

TEST_F(once, bad_pointer_keeps_a_reservation)
{
	struct weir_iomsg msg = { .data = BAD_ADDRESS };
	uint64_t number = 1;

	open_raw(OPTS());
	ASSERT_EQ(1, on_array(WEIR_OP_RESERVE, &msg, 1));
	ASSERT_EQ(-EFAULT, on_array(WEIR_OP_COMMIT, &msg, 1));
	msg.data = (uintptr_t)&number;
	ASSERT_EQ(1, on_array(WEIR_OP_COMMIT, &msg, 1));
	ASSERT_EQ(-ESTALE, on_array(WEIR_OP_COMMIT, &msg, 1));
	msg.cell = UINT32_MAX;
	ASSERT_EQ(-ESTALE, on_array(WEIR_OP_ACK, &msg, 1));
	scene_expect(1, 1);
}

static void wait_with_bad_buffer(void)
{
	CHECK_EQ(-EFAULT, door_recv(&scene.h, BAD_POINTER, 8, PATIENCE));
}

/* The buffer is touched only once the message is there. */
TEST_F(each_door, waiter_with_a_bad_buffer_loses_nothing)
{
	pid_t waiter;

	scene_create(NULL, OPTS());
	waiter = actor_start(wait_with_bad_buffer);
	wait_for_receivers(scene.q, 1);
	scene_fill(1, 1);
	ASSERT_EQ(0, child_reap(waiter));
	scene_expect(1, 1);
}

static long map(size_t size, int protection, int flags, off_t offset)
{
	return (long)mmap(NULL, size, protection, flags, queue, offset);
}

TEST_F(once, mapping_must_be_plain)
{
	long memory;

	open_raw(OPTS());
	CHECK_ERRNO(EINVAL, map(1, PROT_READ, MAP_PRIVATE, 0));
	CHECK_ERRNO(EINVAL, map(1, PROT_READ, MAP_SHARED, getpagesize()));
	CHECK_ERRNO(EINVAL, map(1 << 20, PROT_READ, MAP_SHARED, 0));
	CHECK_ERRNO(EPERM, map(1, PROT_EXEC, MAP_SHARED, 0));
	memory = map(1, PROT_READ, MAP_SHARED, 0);
	ASSERT_GT(memory, 0);
	CHECK_ERRNO(EACCES, mprotect((void *)memory, 1, PROT_EXEC));
	CHECK_ERRNO(EFAULT,
		    (long)mremap((void *)memory, 1, 1 << 20, MREMAP_MAYMOVE));
}

static int port;

static void open_port(void)
{
	open_raw(OPTS());
	port = scene_ioctl(device, WEIR_IOC_CREATE_PORT, NULL);
	CHECK(port >= 0);
}

TEST_F(once, descriptors_close_on_exec)
{
	int opened;

	open_port();
	opened = CALL(device, WEIR_IOC_OPEN, weir_ioc_name, .name = SCENE_NAME);
	ASSERT_EQ(FD_CLOEXEC, fcntl(opened, F_GETFD));
	ASSERT_EQ(FD_CLOEXEC, fcntl(CREATE(.config.capacity = 1), F_GETFD));
	ASSERT_EQ(FD_CLOEXEC,
		  fcntl(scene_ioctl(queue, WEIR_IOC_DUP, NULL), F_GETFD));
	ASSERT_EQ(FD_CLOEXEC, fcntl(port, F_GETFD));
}

static long submit_receive(uint64_t *number, uint64_t tag)
{
	return CALL(queue, WEIR_IOC_SUBMIT, weir_ioc_submit,
		    .io = { .addr = (uintptr_t)number,
			    .len = sizeof(*number),
			    .deadline_ns = WEIR_DEADLINE_NEVER },
		    .tag = tag, .op = WEIR_OP_RECV, .port_fd = port);
}

static bool port_is_readable(void)
{
	return poll(&(struct pollfd){ port, POLLIN, 0 }, 1, 0) == 1;
}

static void expect_completion(uint64_t tag, long result)
{
	struct weir_completion done;

	CHECK(port_is_readable());
	CHECK_EQ(sizeof(done), read(port, &done, sizeof(done)));
	CHECK_EQ(tag, done.tag);
	CHECK_EQ(result, done.result);
}

TEST_F(once, port_completes_parked_requests)
{
	uint64_t numbers[3];
	char bytes[32];

	open_port();
	scene_fill(1, 1);
	ASSERT_EQ(8, submit_receive(numbers, 9));
	for (int tag = 0; tag < 3; tag++)
		ASSERT_EQ(-EINPROGRESS, submit_receive(&numbers[tag], tag));
	ASSERT_FALSE(port_is_readable());
	CHECK_ERRNO(EAGAIN, read(port, bytes, sizeof(bytes)));

	ASSERT_EQ(0, OP(WEIR_OP_CANCEL, .addr = 1));
	scene_fill(2, 2);
	ASSERT_EQ(-EALREADY, OP(WEIR_OP_CANCEL, .addr = 2));
	expect_completion(1, -ECANCELED);
	CHECK_ERRNO(EINVAL, read(port, bytes, 15));
	CHECK_ERRNO(EFAULT, read(port, read_only_array(numbers), 16));
	expect_completion(0, 8);
	expect_completion(2, 8);
	ASSERT_EQ(2, numbers[0]);
	ASSERT_EQ(3, numbers[2]);
	ASSERT_EQ(-ENOENT, OP(WEIR_OP_CANCEL, .addr = 2));
}

static void misuse_parents_port(void)
{
	struct weir_completion done;

	CHECK_ERRNO(EPERM, read(port, &done, sizeof(done)));
	CHECK_EQ(-EPERM, submit_receive(NULL, 0));
	CHECK_EQ(-ENOENT, OP(WEIR_OP_CANCEL, .addr = 1));
}

TEST_F(once, port_serves_only_its_maker)
{
	uint64_t number;

	open_port();
	ASSERT_EQ(-EINPROGRESS, submit_receive(&number, 1));
	ASSERT_EQ(0, child_reap(actor_start(misuse_parents_port)));
	scene_fill(1, 1);
	expect_completion(1, 8);

	ASSERT_EQ(-ENOTTY, CALL(queue, WEIR_IOC_SUBMIT, weir_ioc_submit,
				.op = WEIR_IOC_KICK, .port_fd = port));
	port = queue;
	ASSERT_EQ(-EBADF, submit_receive(&number, 1));
}

TEST_F(once, closed_port_consumes_nothing)
{
	uint64_t number;

	open_port();
	for (int tag = 0; tag < 3; tag++)
		ASSERT_EQ(-EINPROGRESS, submit_receive(&number, tag));
	scene_fill(1, 2);
	ASSERT_EQ(0, close(port));
	ASSERT_EQ(0, stat_of(scene.q).waiting_receivers);
	scene_expect(1, 1);
	scene_expect(2, 1);
	scene_expect_room(4);
}

TEST_HARNESS_MAIN
