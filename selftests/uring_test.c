// SPDX-License-Identifier: GPL-2.0-only
/* Commands that park, on each kind of ring. */
#include <kselftest_harness.h>
#include <liburing.h>
#include <weir_uring.h>

#include "scene.h"

/* clang-format off */
FIXTURE(ring) {};

FIXTURE_VARIANT(ring) {
	unsigned int setup_flags;
	unsigned int sqe_flags;
};

FIXTURE_VARIANT_ADD(ring, plain) { 0, 0 };
FIXTURE_VARIANT_ADD(ring, async) { 0, IOSQE_ASYNC };
FIXTURE_VARIANT_ADD(ring, fixed_file) { 0, IOSQE_FIXED_FILE };
FIXTURE_VARIANT_ADD(ring, sqpoll) { IORING_SETUP_SQPOLL, 0 };
FIXTURE_VARIANT_ADD(ring, defer_taskrun) {
	IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN, 0
};

/* clang-format on */

static const FIXTURE_VARIANT(ring) * kind;
static struct io_uring ring;
/* A command's tag is the index of its buffer. */
static uint64_t numbers[16];

#define OTHER_TAG 100

FIXTURE_SETUP(ring)
{
	kind = variant;
	scene_begin(&mapped_door);
	scene_create(NULL, OPTS(.capacity = 2));
}

FIXTURE_TEARDOWN(ring)
{
}

/* Some rings belong to the thread that makes them, so wait for the first use. */
static struct io_uring_sqe *next_sqe(void)
{
	struct io_uring_params params = { .flags = kind->setup_flags,
					  .sq_thread_idle = 1 };

	if (!ring.sq.ring_ptr) {
		CHECK_EQ(0, io_uring_queue_init_params(ARRAY_SIZE(numbers),
						       &ring, &params));
		if (kind->sqe_flags & IOSQE_FIXED_FILE)
			CHECK_EQ(0, io_uring_register_files_sparse(&ring, 1));
	}
	return io_uring_get_sqe(&ring);
}

static void submit(struct io_uring_sqe *sqe, uint64_t tag)
{
	io_uring_sqe_set_data64(sqe, tag);
	sqe->flags |= kind->sqe_flags;
	if (sqe->flags & IOSQE_FIXED_FILE) {
		CHECK_EQ(1,
			 io_uring_register_files_update(&ring, 0, &sqe->fd, 1));
		sqe->fd = 0;
	}
	CHECK(io_uring_submit(&ring) >= 0);
}

static void start_receive(uint64_t tag, int64_t timeout)
{
	struct io_uring_sqe *sqe = next_sqe();

	weir_prep_recv(sqe, scene.q, &numbers[tag], sizeof(*numbers), timeout);
	submit(sqe, tag);
}

static void park_receive(uint64_t tag)
{
	unsigned int waiting = stat_of(scene.q).waiting_receivers;

	start_receive(tag, WEIR_FOREVER);
	wait_for_receivers(scene.q, waiting + 1);
}

/* Sends its tag. */
static void start_send(uint64_t tag, int64_t timeout)
{
	struct io_uring_sqe *sqe = next_sqe();

	numbers[tag] = tag;
	weir_prep_send(sqe, scene.q, &numbers[tag], sizeof(*numbers), timeout);
	submit(sqe, tag);
}

/* Fills the queue with 1 and 2, and parks the numbers from 3 to @last. */
static void park_sends(uint64_t last)
{
	scene_fill(1, 2);
	for (uint64_t tag = 3; tag <= last; tag++) {
		start_send(tag, WEIR_FOREVER);
		/* io_uring's workers promise no order among themselves. */
		if (kind->sqe_flags & IOSQE_ASYNC || tag == last)
			wait_for_senders(scene.q, tag - 2);
	}
}

static struct weir_completion next_cqe(void)
{
	struct __kernel_timespec patience = { .tv_sec = PATIENCE / SECOND };
	struct weir_completion copy;
	struct io_uring_cqe *cqe;

	CHECK_EQ(0, io_uring_wait_cqe_timeout(&ring, &cqe, &patience));
	copy = (struct weir_completion){ cqe->user_data, cqe->res };
	io_uring_cqe_seen(&ring, cqe);
	return copy;
}

static void expect_cqe(uint64_t tag, int result)
{
	struct weir_completion cqe = next_cqe();

	CHECK_EQ(tag, cqe.tag);
	CHECK_EQ(result, cqe.result);
}

static void start_cancel(uint64_t tag)
{
	struct io_uring_sqe *sqe = next_sqe();

	weir_prep_cancel(sqe, scene.q, tag);
	submit(sqe, OTHER_TAG);
}

/* The two completions may come in either order. */
static void expect_cancelled(uint64_t tag)
{
	for (int i = 0; i < 2; i++) {
		struct weir_completion cqe = next_cqe();

		CHECK(cqe.tag == tag || cqe.tag == OTHER_TAG);
		CHECK_EQ(cqe.tag == tag ? -ECANCELED : 0, cqe.result);
	}
}

static void cancel(uint64_t tag)
{
	start_cancel(tag);
	expect_cancelled(tag);
}

TEST_F(ring, commands_that_need_not_wait)
{
	start_receive(0, 0);
	expect_cqe(0, -EAGAIN);
	start_send(1, WEIR_FOREVER);
	expect_cqe(1, 0);
	start_receive(0, WEIR_FOREVER);
	expect_cqe(0, sizeof(*numbers));
	ASSERT_EQ(1, numbers[0]);
}

TEST_F(ring, malformed_commands_are_refused)
{
	struct io_uring_sqe *sqe = next_sqe();

	weir_prep_terminate(sqe, scene.q);
	sqe->cmd_op = WEIR_IOC_KICK;
	submit(sqe, 0);
	expect_cqe(0, -ENOTTY);

	sqe = next_sqe();
	weir_prep_terminate(sqe, scene.q);
	((uint32_t *)(sqe + 1))[-2] = UINT32_MAX; /* weir_io.flags */
	submit(sqe, 0);
	expect_cqe(0, -EINVAL);
	scene_expect_room(2);
}

TEST_F(ring, each_command_has_its_own_deadline)
{
	const int64_t timeout = 50 * MILLISECOND;
	int64_t start = now_ns();

	start_receive(0, 3600 * SECOND);
	start_receive(1, timeout);
	expect_cqe(1, -ETIMEDOUT);
	ASSERT_GE(now_ns() - start, timeout);
	scene_fill(1, 1);
	expect_cqe(0, sizeof(*numbers));

	scene_fill(1, 2);
	start_send(3, timeout);
	expect_cqe(3, -ETIMEDOUT);
	scene_expect(1, 1);
	scene_expect(2, 1);
	scene_expect_room(2);
}

TEST_F(ring, cancel_ends_only_the_command_that_it_names)
{
	for (int tag = 0; tag < 3; tag++)
		park_receive(tag);
	cancel(1);
	start_cancel(1);
	expect_cqe(OTHER_TAG, -ENOENT);

	scene_fill(1, 2);
	expect_cqe(0, sizeof(*numbers));
	expect_cqe(2, sizeof(*numbers));
	ASSERT_EQ(1, numbers[0]);
	ASSERT_EQ(0, numbers[1]);
	ASSERT_EQ(2, numbers[2]);
}

TEST_F(ring, cancelled_acquire_takes_nothing)
{
	struct weir_pool_opts opts = { .size = sizeof(opts), .capacity = 1 };
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	struct weir_iomsg wanted = {};
	struct io_uring_sqe *sqe;
	struct weir_pool *pool;
	struct weir_buf held;

	ASSERT_EQ(0, weir_pool_create(scene.w, NULL, &opts, &pool));
	ASSERT_EQ(0, weir_pool_acquire(pool, &held, 0));
	sqe = next_sqe();
	weir_prep_acquire(sqe, pool, &wanted, 1, WEIR_FOREVER);
	submit(sqe, 0);
	/* io_uring's workers could run the cancel first. */
	WAIT_UNTIL(!weir_pool_stat(pool, &stat) && stat.waiting);
	sqe = next_sqe();
	weir_prep_cancel_acquire(sqe, pool, 0);
	submit(sqe, OTHER_TAG);
	expect_cancelled(0);

	ASSERT_EQ(0, weir_pool_release(pool, &held));
	ASSERT_EQ(0, weir_pool_acquire(pool, &held, 0));
	weir_pool_close(pool);
}

TEST_F(ring, parked_sends_keep_their_order)
{
	const uint64_t last = 12, cancelled = 7;

	park_sends(last);
	cancel(cancelled);
	for (uint64_t number = 1; number <= last; number++) {
		if (number != cancelled)
			scene_expect(number, 1);
	}
	for (uint64_t tag = 3; tag <= last; tag++) {
		if (tag != cancelled)
			expect_cqe(tag, 0);
	}
	scene_expect_room(2);
}

TEST_F(ring, terminate_completes_after_parked_sends)
{
	const uint64_t last = 6;
	struct io_uring_sqe *sqe;

	park_sends(last);
	sqe = next_sqe();
	weir_prep_terminate(sqe, scene.q);
	submit(sqe, OTHER_TAG);
	WAIT_UNTIL(stat_of(scene.q).flags & WEIR_TERMINATED);
	start_send(0, WEIR_FOREVER);
	expect_cqe(0, -EPIPE);

	for (uint64_t number = 1; number <= last; number++)
		scene_expect(number, 1);
	for (uint64_t tag = 3; tag <= last; tag++)
		expect_cqe(tag, 0);
	expect_cqe(OTHER_TAG, 0);
	ASSERT_EQ(-EPIPE, scene_recv(0));
}

/* The dead request may hold the message for a moment, but must give it back. */
static void expect_unconsumed(void)
{
	struct weir_msg msg = scene_take(1);

	CHECK_EQ(1, msg.deliveries);
	CHECK_EQ(0, door_ack(&scene.h, &msg));
	CHECK_EQ(0, numbers[0]);
	scene_expect_room(2);
}

/* The send races the kernel, which cancels the command in the background. */
TEST_F(ring, closed_ring_consumes_nothing)
{
	for (unsigned int round = scaled(50); round; round--) {
		park_receive(0);
		io_uring_queue_exit(&ring);
		memset(&ring, 0, sizeof(ring));
		scene_fill(1, 1);
		expect_unconsumed();
	}
}

TEST_F(ring, closed_ring_sends_nothing)
{
	park_sends(4);
	io_uring_queue_exit(&ring);
	wait_for_senders(scene.q, 0);
	scene_expect(1, 1);
	scene_expect(2, 1);
	scene_expect_room(2);
}

TEST_F(ring, closed_handle_cancels_its_commands)
{
	park_receive(0);
	weir_queue_close(scene.q);
	expect_cqe(0, -ECANCELED);
	ASSERT_EQ(0, stat_of(scene.h.q).waiting_receivers);
}

static long park_and_exit(void *unused)
{
	park_receive(0);
	return gettid();
}

TEST_F(ring, exited_thread_consumes_nothing)
{
	struct call call;
	pid_t thread;

	call_start(&call, park_and_exit, NULL);
	thread = call_finish(&call);
	WAIT_UNTIL(tgkill(getpid(), thread, 0));
	scene_fill(1, 1);

	/* Here the kernel's thread made the request, and it lives on. */
	if (kind->setup_flags & IORING_SETUP_SQPOLL) {
		expect_cqe(0, sizeof(*numbers));
		ASSERT_EQ(1, numbers[0]);
		return;
	}
	/* Here nothing can complete any more, until the ring goes. */
	if (kind->setup_flags & IORING_SETUP_DEFER_TASKRUN)
		io_uring_queue_exit(&ring);
	else
		expect_cqe(0, -ECANCELED);
	expect_unconsumed();
}

static void park_and_pause(void)
{
	park_receive(0);
	actor_pause();
}

TEST_F(ring, killed_process_consumes_nothing)
{
	child_kill(actor_start_paused(park_and_pause));
	ASSERT_EQ(0, stat_of(scene.q).waiting_receivers);
	scene_expect_room(2);
}

TEST_F(ring, process_killed_after_being_served_consumes_nothing)
{
	pid_t receiver = actor_start_paused(park_and_pause);

	scene_fill(1, 1);
	ASSERT_EQ(1, stat_of(scene.q).held);
	child_kill(receiver);
	expect_unconsumed();
}

static void take_and_pause(void)
{
	struct weir_iomsg msg = { .data = (uintptr_t)numbers,
				  .size = sizeof(*numbers) };
	struct io_uring_sqe *sqe = next_sqe();

	weir_prep_take(sqe, scene.q, &msg, 1, WEIR_FOREVER);
	submit(sqe, 0);
	expect_cqe(0, 1);
	actor_pause();
}

/* The ring, and so any file that it has registered, outlasts the process. */
TEST_F(ring, killed_holder_gives_its_message_back)
{
	scene_fill(1, 1);
	child_kill(actor_start_paused(take_and_pause));
	scene_expect(1, 2);
	scene_expect_room(2);
}

TEST_HARNESS_MAIN
