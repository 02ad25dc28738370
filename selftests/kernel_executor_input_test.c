// SPDX-License-Identifier: GPL-2.0-only
/* The calls, tasks and settings that a kernel executor refuses. */
#include <fcntl.h>

#include "kernel_fixture.h"

static long call_op(unsigned long op, const void *array, uint32_t count)
{
	struct weir_io io = { .addr = (uintptr_t)array, .len = count };

	return scene_ioctl(weir_executor_fd(crew.ex), op, &io);
}

#define BAD_POINTER ((void *)8)
#define RUN(...) \
	call_op(WEIR_OP_RUN, &(struct weir_iotask){ .name = __VA_ARGS__ }, 1)

TEST_F(kernel, refuses_bad_tasks)
{
	struct weir_iobuffer good, stale, beyond, too_long;
	struct weir_iotask task;
	struct weir_buf buf;

	create(POOL(), CREW());
	buf = pool_get();
	ASSERT_EQ(0,
		  weir_task_to_iotask(crew.ex, &TASK("fill", .bufs = { &buf }),
				      0, &task));
	good = task.buffers[0];
	stale = (struct weir_iobuffer){ good.lease, good.cell + 1, 0 };
	beyond = (struct weir_iobuffer){ good.lease, UINT32_MAX, 0 };
	too_long =
		(struct weir_iobuffer){ good.lease, good.cell, good.len + 1 };

	EXPECT_EQ(-EINVAL, call_op(WEIR_OP_RUN, &task, 0));
	EXPECT_EQ(-EINVAL, call_op(WEIR_OP_RUN, &task, WEIR_MAX_BATCH + 1));
	EXPECT_EQ(-EFAULT, call_op(WEIR_OP_RUN, BAD_POINTER, 1));
	EXPECT_EQ(-EINVAL, RUN(""));
	EXPECT_EQ(-EINVAL, RUN("a-name-that-has-32-characters-xx"));
	EXPECT_EQ(-EINVAL, RUN("nop", .flags = 2));
	EXPECT_EQ(-EMSGSIZE, RUN("nop", .len = UINT32_MAX));
	EXPECT_EQ(-EFAULT,
		  RUN("fill", .payload = 8, .len = 1, .buffers = { good }));
	EXPECT_EQ(-EINVAL, RUN("fill", .flags = WEIR_IOTASK_NO_RESULT,
			       .buffers = { good }));
	EXPECT_EQ(-EINVAL, RUN("copy", .buffers = { good, good }));
	EXPECT_EQ(-ESTALE, RUN("copy", .buffers = { good, stale }));
	EXPECT_EQ(-ESTALE, RUN("fill", .buffers = { beyond }));
	EXPECT_EQ(-EMSGSIZE, RUN("fill", .buffers = { too_long }));
	crew_wait_for_empty();
	EXPECT_EQ(0, crew_stat().accepted);

	crew_create(NULL, CREW());
	EXPECT_EQ(-EINVAL, RUN("fill", .buffers = { good }));
	EXPECT_EQ(0, pool_release(&buf));
}

TEST_F(kernel, a_bad_read_loses_no_result_and_no_task)
{
	char bytes[64];
	struct weir_reply reply = { bytes, sizeof(bytes), 0 };
	struct weir_ioresult result = { .reply = 8, .size = 31 };
	struct weir_iotask task;
	struct weir_buf buf;

	create(POOL(), CREW(WEIR_SINGLE));
	buf = pool_get();
	ASSERT_EQ(0, weir_task_to_iotask(crew.ex,
					 &TASK("sha256", .reply = &reply,
					       .bufs = { &buf }),
					 0, &task));
	ASSERT_EQ(1, call_op(WEIR_OP_RUN, &task, 1));
	WAIT_UNTIL(call_op(WEIR_OP_RESULTS, &result, 1) == -EMSGSIZE);
	result.size = 32;
	EXPECT_EQ(-EFAULT, call_op(WEIR_OP_RESULTS, &result, 1));
	EXPECT_EQ(-EFAULT, call_op(WEIR_OP_RESULTS, BAD_POINTER, 1));
	EXPECT_EQ(-EINVAL, call_op(WEIR_OP_RESULTS, &result, 0));
	EXPECT_EQ(-EALREADY, call_op(WEIR_OP_RECALL, &task, 1));
	result.reply = (uintptr_t)bytes;
	EXPECT_EQ(1, call_op(WEIR_OP_RESULTS, &result, 1));
	EXPECT_EQ(0, pool_release(&buf));

	gate_submit(1);
	gate_submit(2);
	crew_wait_for(1, 1);
	task = (struct weir_iotask){ .payload = 8,
				     .len = sizeof(bytes) - 1,
				     .cell = UINT32_MAX };
	EXPECT_EQ(-EALREADY, call_op(WEIR_OP_RECALL, &task, 1));
	EXPECT_EQ(-EMSGSIZE, call_op(WEIR_OP_WITHDRAW, &task, 1));
	task.len++;
	EXPECT_EQ(-EFAULT, call_op(WEIR_OP_WITHDRAW, &task, 1));
	task.payload = (uintptr_t)bytes;
	EXPECT_EQ(0, call_op(WEIR_OP_WITHDRAW, &task, 1));
	EXPECT_EQ(2, bytes[0]);
	task.len = sizeof(bytes);
	EXPECT_EQ(-EAGAIN, call_op(WEIR_OP_WITHDRAW, &task, 1));
	gate_open_to(1);
}

TEST_F(kernel, refuses_bad_calls)
{
	static const unsigned long single[] = { WEIR_OP_FINISH, WEIR_OP_RECALL,
						WEIR_OP_WITHDRAW };
	struct weir_ioc_crew_change change = {
		.change.fields = WEIR_CHANGE_MAX_WORKERS
	};
	struct weir_iomsg msg = { .cell = UINT32_MAX };
	int fd;

	crew_create(NULL, CREW());
	fd = weir_executor_fd(crew.ex);
	EXPECT_EQ(-EPROTOTYPE, call_op(WEIR_OP_FINISH, &msg, 1));
	EXPECT_EQ(-EPROTOTYPE, call_op(WEIR_OP_TAKE, &msg, 1));
	EXPECT_EQ(-EPROTOTYPE, call_op(WEIR_OP_SEND, &msg, 1));
	EXPECT_EQ(-EACCES, scene_ioctl(fd, WEIR_IOC_ENLIST, NULL));
	EXPECT_EQ(-EFAULT, scene_ioctl(fd, WEIR_IOC_CREW_STAT, BAD_POINTER));
	EXPECT_EQ(-EFAULT, scene_ioctl(fd, WEIR_IOC_CREW_CHANGE, BAD_POINTER));
	EXPECT_EQ(-EINVAL, scene_ioctl(fd, WEIR_IOC_CREW_CHANGE, &change));
	EXPECT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_IOC_CHANGE, &change));

	crew.kind = WEIR_SHARED;
	crew_create(NULL, CREW(WEIR_FIXED(WEIR_NONE)));
	fd = weir_executor_fd(crew.ex);
	for (size_t i = 0; i < ARRAY_SIZE(single); i++) {
		EXPECT_EQ(-EINVAL, call_op(single[i], &msg, 2));
		EXPECT_EQ(-EFAULT, call_op(single[i], BAD_POINTER, 1));
	}
	EXPECT_EQ(-ESTALE, call_op(WEIR_OP_FINISH, &msg, 1));
	EXPECT_EQ(-EINVAL, scene_ioctl(fd, WEIR_IOC_RETIRE, NULL));
	EXPECT_EQ(-EINVAL, scene_ioctl(fd, WEIR_IOC_ENLIST, BAD_POINTER));
	EXPECT_EQ(-EINVAL, scene_ioctl(fd, WEIR_IOC_DESK, BAD_POINTER));
	ASSERT_EQ(0, scene_ioctl(fd, WEIR_IOC_ENLIST, NULL));
	EXPECT_EQ(-EINVAL, scene_ioctl(fd, WEIR_IOC_RETIRE, BAD_POINTER));

	scene_create(NULL, OPTS());
	fd = weir_queue_fd(scene.q);
	EXPECT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_IOC_ENLIST, NULL));
	EXPECT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_IOC_CREW_CHANGE, &change));
	EXPECT_EQ(-EPROTOTYPE,
		  scene_ioctl(fd, WEIR_OP_RUN, &(struct weir_io){}));
}

/* Creates a good executor, except for @field. */
#define CREATE_WITH(field, value)                                     \
	({                                                            \
		struct weir_ioc_create_executor args = good;          \
		args.field = (value);                                 \
		scene_ioctl(device, WEIR_IOC_CREATE_EXECUTOR, &args); \
	})

TEST_F(kernel, refuses_bad_settings)
{
	struct weir_ioc_create_executor good = {
		.create.config.type = WEIR_TYPE_EXECUTOR,
		.crew = { .flags = WEIR_CREW_KERNEL,
			  .max_workers = 1,
			  .capacity = 4 },
	};
	int device = open("/dev/weir", O_RDWR);

	EXPECT_LE(0, CREATE_WITH(crew.pad, 0));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.pad, 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.flags, 4));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.max_workers, 0));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.core_workers, 2));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.capacity, UINT32_MAX));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.policy, WEIR_FULL_HANDLER + 1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.keep_alive_ns, -1));
	EXPECT_EQ(-EINVAL, CREATE_WITH(crew.reply_size, UINT32_MAX));
	EXPECT_EQ(-EDQUOT,
		  CREATE_WITH(create.config.max_capacity, WEIR_MAX_CAPACITY));
	EXPECT_EQ(-EINVAL, CREATE_WITH(create.config.max_capacity, 4));
	EXPECT_EQ(-EINVAL, CREATE_WITH(create.config.type, WEIR_TYPE_QUEUE));
	EXPECT_EQ(-EINVAL, CREATE_WITH(create.config.msg_size, 8));
	EXPECT_EQ(-EINVAL, scene_ioctl(device, WEIR_IOC_CREATE, &good));
	EXPECT_EQ(-EFAULT,
		  scene_ioctl(device, WEIR_IOC_CREATE_EXECUTOR, BAD_POINTER));

	scene_create(NULL, OPTS());
	good.create.pool_fd = weir_queue_fd(scene.q);
	EXPECT_EQ(-EINVAL, CREATE_WITH(create.config.flags, WEIR_CONFIG_BOUND));
}

TEST_HARNESS_MAIN
