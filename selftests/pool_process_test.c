// SPDX-License-Identifier: GPL-2.0-only
/* Pools and bound queues between processes: names, rights, memory and deaths. */
#include <liburing.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "buffers.h"
#include "scene_fixtures.h"

#define NOBODY 65534
#define MIB (1 << 20)

static void hold_five(void)
{
	for (int i = 0; i < 5; i++)
		memset(pool_get().data, 0xff, 4096);
	actor_pause();
}

TEST_F(each_door, unreaped_holders_buffers_come_back)
{
	struct weir_holder holders[8];
	struct weir_buf bufs[8];
	struct call waiter;
	pid_t holder;

	pool_create(NULL, POOL(.capacity = 8));
	holder = actor_start_paused(hold_five);
	ASSERT_EQ(5, weir_pool_holders(scene.pool, 0, holders, 8));
	ASSERT_EQ(holder, holders[4].pid);
	ASSERT_EQ(3, pool_acquire_batch(bufs, 8, 0));
	call_start(&waiter, pool_wait, &bufs[3]);
	WAIT_UNTIL(pool_stat().waiting == 1);

	ASSERT_EQ(0, kill(holder, SIGKILL));
	ASSERT_EQ(0, call_finish(&waiter));
	ASSERT_EQ(5, pool_stat().reclaimed);
	ASSERT_EQ(4, pool_acquire_batch(bufs + 4, 4, 0));
	for (int i = 0; i < 8; i++)
		ASSERT_EQ(i < 3 ? 0 : WEIR_TORN, bufs[i].flags);
	ASSERT_EQ(8, pool_release_batch(bufs, 8));
	for (int i = 0; i < 8; i++)
		ASSERT_EQ(0, pool_get().flags);
	ASSERT_EQ(KILLED, child_reap(holder));
}

TEST_F(each_door, dead_holders_buffers_are_scrubbed)
{
	pool_create(NULL, POOL(.capacity = 5, .flags = WEIR_SCRUBBED));
	child_kill(actor_start_paused(hold_five));
	for (int i = 0; i < 5; i++) {
		struct weir_buf buf = pool_get();

		ASSERT_EQ(0, buf.flags);
		CHECK(is_filled(buf.data, buf.size, 0));
	}
}

static struct weir_buf parents;

static void misuse_parents_lease(void)
{
	CHECK_EQ(-ESTALE, pool_release(&parents));
	pool_expect_free(3);
	CHECK_EQ(-ESTALE, pool_release(&parents));
	CHECK_EQ(-ESTALE, bound_send(scene.q, &parents, 0));
}

TEST_F(each_door, lease_stays_with_the_parent)
{
	pool_create(NULL, POOL());
	bound_create(NULL, OPTS());
	parents = pool_get();
	ASSERT_EQ(0, child_reap(actor_start(misuse_parents_lease)));
	ASSERT_EQ(1, pool_stat().held);
	ASSERT_EQ(0, pool_release(&parents));
}

static void send_two(void)
{
	CHECK_EQ(0, bound_send_number(scene.q, 1));
	CHECK_EQ(0, bound_send_number(scene.q, 2));
}

static void take_one(void)
{
	bound_take_number(&scene.h, 1);
	actor_pause();
}

static void receive_one(void)
{
	struct weir_buf buf;

	CHECK_EQ(0, bound_recv(scene.q, &buf, 0));
	CHECK(is_filled(buf.data, buf.size, 1));
	actor_pause();
}

TEST_F(each_door, buffer_has_one_owner_whoever_dies)
{
	pid_t sender;

	pool_create(NULL, POOL());
	bound_create(NULL, OPTS(.capacity = 1));
	sender = actor_start(send_two);
	WAIT_UNTIL(stat_of(scene.q).queued && stat_of(scene.q).waiting_senders);
	child_kill(sender);
	ASSERT_EQ(3, pool_stat().free);
	ASSERT_EQ(1, pool_stat().reclaimed);

	child_kill(actor_start_paused(take_one));
	ASSERT_EQ(1, pool_stat().carried);
	child_kill(actor_start_paused(receive_one));
	ASSERT_EQ(2, pool_stat().reclaimed);
	ASSERT_EQ(0, stat_of(scene.q).queued);
	pool_expect_free(4);
}

TEST_F(each_door, named_pool_lasts_until_removed)
{
	struct weir_buf buf, none;
	struct weir_pool *other;
	struct call waiter;

	pool_create(POOL_NAME, POOL(.capacity = 1));
	memset(pool_get().data, 7, 4096);
	pool_reopen(0);
	buf = pool_get();
	CHECK(is_filled(buf.data, buf.size, 7));
	ASSERT_EQ(WEIR_POOL, weir_type_of(scene.w, POOL_NAME));
	ASSERT_EQ(-EEXIST, pool_try_create(POOL_NAME, POOL(), &other));
	ASSERT_EQ(-EPROTOTYPE,
		  weir_queue_open(scene.w, POOL_NAME, 0, &scene.q));
	CHECK_SAYS("a pool, not a queue");

	call_start(&waiter, pool_wait, &none);
	WAIT_UNTIL(pool_stat().waiting == 1);
	ASSERT_EQ(-ENOTEMPTY, weir_unlink(scene.w, POOL_NAME, 0));
	ASSERT_EQ(0, weir_unlink(scene.w, POOL_NAME, WEIR_FORCE));
	ASSERT_EQ(-EIDRM, call_finish(&waiter));
	CHECK(is_filled(buf.data, buf.size, 7));
	ASSERT_EQ(-EIDRM, pool_release(&buf));
}

TEST_F(each_door, removed_queue_gives_its_buffers_back)
{
	struct weir_msg msg;

	pool_create(POOL_NAME, POOL());
	bound_create(SCENE_NAME, OPTS());
	for (int number = 1; number <= 4; number++)
		ASSERT_EQ(0, bound_send_number(scene.q, number));
	msg = bound_take_number(&scene.h, 1);
	ASSERT_EQ(0, door_nack(&scene.h, &msg, WEIR_FOREVER / 2));
	msg = bound_take_number(&scene.h, 2);
	ASSERT_EQ(-ENOTEMPTY, weir_unlink(scene.w, POOL_NAME, 0));
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	/* Its taker may still be reading the fourth. */
	ASSERT_EQ(3, pool_stat().free);
	door_close(&scene.h);
	weir_queue_close(scene.q);
	pool_expect_free(4);
}

static void receive_by_descriptors(void)
{
	struct weir *w = door_context(scene.door);
	int blind = scene_ioctl(weir_pool_fd(scene.pool), WEIR_IOC_DUP,
				(void *)WEIR_ACCESS_SEND);
	struct weir_iomsg msg = {};
	struct weir_io io = { .addr = (uintptr_t)&msg, .len = 1 };
	struct weir_buf buf;

	CHECK(scene_ioctl(blind, WEIR_IOC_JOIN, NULL) > 0);
	CHECK_EQ(-ENOLINK,
		 scene_ioctl(weir_queue_fd(scene.q), WEIR_OP_RECV_BUF, &io));
	CHECK_EQ(0, weir_queue_from_fd(w, weir_queue_fd(scene.q), 0, &scene.q));
	CHECK_EQ(-ENOLINK, bound_recv(scene.q, &buf, 0));
	CHECK_SAYS("weir_queue_attach");
	CHECK_EQ(0, weir_pool_from_fd(w, weir_pool_fd(scene.pool),
				      scene.door->flags, &scene.pool));
	CHECK_EQ(0, weir_queue_attach(scene.q, scene.pool));
	CHECK_EQ(0, bound_recv(scene.q, &buf, 0));
	CHECK(is_filled(buf.data, buf.size, 1));
	CHECK_EQ(0, pool_release(&buf));
}

TEST_F(each_door, anonymous_pool_goes_by_descriptor)
{
	struct pollfd free_buffer = { .events = POLLOUT };

	pool_create(NULL, POOL(.capacity = 1));
	bound_create(NULL, OPTS());
	free_buffer.fd = weir_pool_fd(scene.pool);
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	ASSERT_EQ(0, poll(&free_buffer, 1, 0));
	ASSERT_EQ(0, child_reap(actor_start(receive_by_descriptors)));
	ASSERT_EQ(1, poll(&free_buffer, 1, 0));
}

static void open_as_nobody(void)
{
	scene_become(NOBODY, NOBODY);
	CHECK_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q));
}

static void receive_without_the_pool(void)
{
	struct weir_buf buf;

	open_as_nobody();
	CHECK_EQ(-EACCES, weir_queue_recv_buf(scene.q, &buf, 0));
}

static void receive_read_only(void)
{
	struct weir_buf buf, none;

	open_as_nobody();
	CHECK_EQ(0, bound_recv(scene.q, &buf, 0));
	CHECK(is_filled(buf.data, buf.size, 1));
	CHECK_EQ(0, weir_queue_pool(scene.q, &scene.pool));
	CHECK_EQ(-EACCES, pool_acquire(&none, 0));
	CHECK_EQ(-EPERM, pool_resize(1));
	CHECK_ERRNO(EACCES, mprotect(buf.data, 4096, PROT_READ | PROT_WRITE));
	CHECK(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, weir_pool_fd(scene.pool),
		   0) == MAP_FAILED);
	CHECK_EQ(0, pool_release(&buf));
	*(volatile char *)buf.data = 0;
}

TEST_F(each_door, reader_cannot_write_or_acquire)
{
	struct weir_settings readable = {
		.size = sizeof(readable),
		.fields = WEIR_SET_MODE,
		.mode = 0644,
	};

	pool_create(POOL_NAME, POOL(.mode = 0622));
	bound_create(SCENE_NAME, OPTS(.mode = 0644));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	ASSERT_EQ(0, child_reap(actor_start(receive_without_the_pool)));
	ASSERT_EQ(0, weir_pool_set(scene.pool, &readable));
	ASSERT_EQ(128 + SIGSEGV, child_reap(actor_start(receive_read_only)));
	pool_expect_free(4);
}

TEST_F(once, pool_is_no_queue_and_bound_queue_is_not_mapped)
{
	struct weir_io io = {};
	int fd;

	pool_create(POOL_NAME, POOL());
	bound_create(NULL, OPTS());
	fd = weir_pool_fd(scene.pool);
	ASSERT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_OP_SEND, &io));
	ASSERT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_OP_TAKE, &io));
	ASSERT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_OP_NACK, &io));
	ASSERT_EQ(-EPROTOTYPE, scene_ioctl(fd, WEIR_OP_TERMINATE, &io));
	ASSERT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED,
				   weir_queue_fd(scene.q), 0));
	ASSERT_EQ(ENODEV, errno);
	pool_reopen(WEIR_SEND);
	ASSERT_EQ(-EACCES, pool_acquire(&parents, 0));
}

static long faults_in_filling(unsigned int flags)
{
	struct rusage before, after;
	struct weir_buf buf;

	pool_create(NULL, POOL(.capacity = 1, .buf_size = MIB, .flags = flags));
	buf = pool_get();
	getrusage(RUSAGE_THREAD, &before);
	for (size_t at = 0; at < MIB; at += 4096)
		((volatile char *)buf.data)[at] = 1;
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_minflt - before.ru_minflt;
}

TEST_F(once, only_lazy_buffers_fault)
{
	ASSERT_GE(faults_in_filling(WEIR_LAZY), MIB / getpagesize());
	ASSERT_EQ(0, faults_in_filling(0));
	ASSERT_EQ(0, faults_in_filling(WEIR_SCRUBBED));
}

TEST_F(once, scrubber_finishes_a_large_buffer_and_rests)
{
	struct weir_buf buf;

	pool_create(POOL_NAME, POOL(.capacity = 1, .buf_size = 9 * MIB + 1,
				    .flags = WEIR_SCRUBBED));
	buf = pool_get();
	memset(buf.data, 1, buf.size);
	/* A removal that fails must not end the scrubber's stream. */
	ASSERT_EQ(-ENOTEMPTY, weir_unlink(scene.w, POOL_NAME, 0));
	ASSERT_EQ(0, pool_release(&buf));
	WAIT_UNTIL(pool_stat().free == 1);
	CHECK(is_filled(buf.data, buf.size, 0));
	wait_for_idle_kernel();
}

static void run_fixed(struct io_uring *ring, int opcode, int fd,
		      const struct weir_buf *buf)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
	struct io_uring_cqe *cqe;

	io_uring_prep_rw(opcode, sqe, fd, buf->data, buf->size, 0);
	sqe->buf_index = buf->index;
	CHECK_EQ(1, io_uring_submit(ring));
	CHECK_EQ(0, io_uring_wait_cqe(ring, &cqe));
	CHECK_EQ(buf->size, cqe->res);
	io_uring_cqe_seen(ring, cqe);
}

TEST_F(once, buffers_can_be_registered_with_io_uring)
{
	for (int lazy = 0; lazy < 2; lazy++) {
		int file = memfd_create("file", 0);
		struct weir_buf from, to;
		struct iovec buffers[4];
		struct io_uring ring;

		pool_create(NULL,
			    POOL(.buf_size = 10000, .flags = lazy * WEIR_LAZY));
		for (int i = 0; i < 4; i++) {
			buffers[i].iov_base = weir_pool_buffer(scene.pool, i);
			buffers[i].iov_len = 10000;
		}
		ASSERT_EQ(0, io_uring_queue_init(2, &ring, 0));
		ASSERT_EQ(0, io_uring_register_buffers(&ring, buffers, 4));
		from = pool_get();
		to = pool_get();
		memset(from.data, 9, from.size);
		run_fixed(&ring, IORING_OP_WRITE_FIXED, file, &from);
		run_fixed(&ring, IORING_OP_READ_FIXED, file, &to);
		CHECK(is_filled(to.data, to.size, 9));
	}
}

TEST_HARNESS_MAIN
