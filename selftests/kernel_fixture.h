/* SPDX-License-Identifier: GPL-2.0-only */
/* The fixture of kernel_executor*_test.c, and ways to give it tasks. */
#ifndef WEIR_SELFTESTS_KERNEL_FIXTURE_H
#define WEIR_SELFTESTS_KERNEL_FIXTURE_H

#include <kselftest_harness.h>
#include <weir_uring.h>

#include "buffers.h"
#include "caps.h"
#include "crew.h"

#define GATE "/sys/module/weir_gate/parameters/"

#define TASK(...) ((struct weir_task){ .name = __VA_ARGS__ })

FIXTURE(kernel) {
	long saved[LIMITS];
};

static inline void begin(void)
{
	scene_begin(&mapped_door);
	crew_begin(WEIR_KERNEL, false, 0);
}

FIXTURE_SETUP(kernel)
{
	limits_save(self->saved);
	begin();
}

FIXTURE_TEARDOWN_PARENT(kernel)
{
	scene_write_file(GATE "open_to", "%u", ALL_NUMBERS);
	limits_set(self->saved);
	scene_remove_names();
}

/* Replaces the pool and the executor. */
static inline void create(struct weir_pool_opts pool,
			  struct weir_executor_opts opts)
{
	weir_executor_close(crew.ex);
	pool_create(NULL, pool);
	opts.pool = scene.pool;
	crew_create(NULL, opts);
}

static inline struct weir_future *start(struct weir_executor *ex,
					struct weir_task task)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_executor_submit(ex, &task, PATIENCE, &f));
	return f;
}

static inline int uring_run(struct weir_iotask *tasks, unsigned int count)
{
	struct io_uring_sqe *sqe = door_next_sqe();

	weir_prep_run(sqe, crew.ex, tasks, count, PATIENCE);
	return door_run_sqe(NULL, sqe);
}

static inline int uring_results(struct weir_ioresult *results,
				unsigned int count, int64_t timeout)
{
	struct io_uring_sqe *sqe = door_next_sqe();

	weir_prep_results(sqe, crew.ex, results, count, timeout);
	return door_run_sqe(NULL, sqe);
}

/* How perform() submits. */
static bool through_uring;

static inline int64_t perform(struct weir_task task)
{
	struct weir_ioresult result = {};
	struct weir_iotask iotask;

	if (!through_uring)
		return result_of_task(start(crew.ex, task));
	if (task.reply)
		result = (struct weir_ioresult){
			.reply = (uintptr_t)task.reply->data,
			.size = task.reply->size
		};
	CHECK_EQ(0, weir_task_to_iotask(crew.ex, &task, 77, &iotask));
	CHECK_EQ(1, uring_run(&iotask, 1));
	CHECK_EQ(1, uring_results(&result, 1, PATIENCE));
	CHECK_EQ(77, result.tag);
	if (task.reply)
		task.reply->len = result.len;
	return result.value;
}

#define PERFORM(...) perform(TASK(__VA_ARGS__))

static inline uint32_t crc32c_by_bits(const unsigned char *bytes, size_t len)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < len; i++) {
		crc ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
	}
	return ~crc;
}

#endif /* WEIR_SELFTESTS_KERNEL_FIXTURE_H */
