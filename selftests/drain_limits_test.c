// SPDX-License-Identifier: GPL-2.0-only
/* What a drain refuses, and the rights and limits that its writes have. */
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "buffers.h"
#include "caps.h"
#include "drains.h"

#define ALICE 61001
#define BOB 61002

FIXTURE(drain) {
	long saved[LIMITS];
};

FIXTURE_SETUP(drain)
{
	limits_save(self->saved);
	scene_begin(&mapped_door);
}

FIXTURE_TEARDOWN_PARENT(drain)
{
	limits_set(self->saved);
	scene_remove_names();
	cgroup_remove();
}

static int start_on(const char *path, int flags)
{
	int fd = open(path, flags, 0600);

	CHECK(fd >= 0);
	return weir_drain_start(scene.q, fd, NULL);
}

TEST_F(drain, only_a_writable_regular_file_will_do)
{
	int ends[2];

	scene_create(NULL, OPTS());
	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(-EMEDIUMTYPE, weir_drain_start(scene.q, ends[1], NULL));
	ASSERT_EQ(-EMEDIUMTYPE,
		  weir_drain_start(scene.q, weir_queue_fd(scene.q), NULL));
	ASSERT_EQ(-EMEDIUMTYPE, start_on("/dev/null", O_WRONLY));
	ASSERT_EQ(-EMEDIUMTYPE, start_on("/proc/self/comm", O_WRONLY));
	cgroup_create();
	ASSERT_EQ(-EMEDIUMTYPE, start_on(CGROUP "cgroup.max.depth", O_WRONLY));
	CHECK_SAYS("regular file");
	ASSERT_EQ(-EBADF, start_on("/proc/self/exe", O_RDONLY));
	ASSERT_EQ(-EBADF, start_on("/tmp", O_PATH));
	ASSERT_EQ(-EBADF, weir_drain_start(scene.q, -1, NULL));
	ASSERT_EQ(-ENXIO, weir_drain_stop(scene.q));
	ASSERT_EQ(0, stat_of(scene.q).receivers);
}

#define START(...)                         \
	scene_ioctl(queue, WEIR_IOC_DRAIN, \
		    &(struct weir_ioc_drain){ .fd = fd, __VA_ARGS__ })

TEST_F(drain, bad_arguments_change_nothing)
{
	int fd = drain_create(NULL, OPTS()), queue = weir_queue_fd(scene.q);
	char path[4];
	struct weir_ioc_drain_stat stat = { .path = (uintptr_t)path,
					    .path_size = sizeof(path) };
	struct weir_queue_opts bound = { .size = sizeof(bound) };
	struct weir *local;
	struct weir_queue *q;

	ASSERT_EQ(-EINVAL, START(.flags = 1U << 31));
	ASSERT_EQ(-EINVAL, START(.sync_ns = -1));
	ASSERT_EQ(-EINVAL, START(.flags = WEIR_DRAINING_SYNC, .sync_ns = 1));
	ASSERT_EQ(-EINVAL, scene_ioctl(queue, WEIR_IOC_DRAIN_STOP, path));
	ASSERT_EQ(-EFAULT, scene_ioctl(queue, WEIR_IOC_DRAIN, NULL));
	ASSERT_EQ(-EFAULT, scene_ioctl(queue, WEIR_IOC_DRAIN_FLUSH, NULL));
	ASSERT_EQ(-ENAMETOOLONG,
		  scene_ioctl(queue, WEIR_IOC_DRAIN_STAT, &stat));
	ASSERT_EQ(-EBADF, weir_drain_start(scene.q, -1, NULL));
	lines_send(0, 1);
	drain_flush();
	ASSERT_EQ(1, lines_in(fd, 0));

	pool_create(NULL, POOL());
	bound.pool = scene.pool;
	ASSERT_EQ(0, weir_queue_create(scene.w, NULL, &bound, &q));
	ASSERT_EQ(-EPROTOTYPE, weir_drain_start(q, fd, NULL));
	ASSERT_EQ(0, weir_open_local(&local));
	ASSERT_EQ(0, weir_queue_create(local, NULL, NULL, &q));
	ASSERT_EQ(-EOPNOTSUPP, weir_drain_start(q, fd, NULL));
}

TEST_F(drain, is_for_its_user_and_the_owner)
{
	int fd = log_create();
	struct weir_queue *sender;

	scene_become(ALICE, ALICE);
	scene_create(NULL, OPTS(.msg_size = LINE_SIZE));
	sender = scene_dup(WEIR_SEND);
	ASSERT_EQ(-EACCES, weir_drain_start(sender, fd, NULL));
	scene_become(BOB, BOB);
	ASSERT_EQ(0, weir_drain_start(scene.q, fd, NULL));
	ASSERT_EQ(-EACCES, weir_drain_stop(sender));
	ASSERT_EQ(BOB, drain_stat().uid);
	ASSERT_STRNE("", drain_stat().path);

	scene_become(BOB + 1, BOB);
	ASSERT_EQ(-EPERM, weir_drain_stop(scene.q));
	ASSERT_EQ(-EPERM, weir_drain_start(scene.q, log_create(), NULL));
	ASSERT_STREQ("", drain_stat().path);
	lines_send(0, 9);
	ASSERT_EQ(0, weir_drain_flush(sender, PATIENCE));
	ASSERT_EQ(9, lines_in(fd, 0));
	scene_become(ALICE, ALICE);
	ASSERT_EQ(0, weir_drain_stop(scene.q));
}

TEST_F(drain, write_clears_the_setuid_bit_even_for_root)
{
	int fd = drain_create(NULL, OPTS());
	struct stat status;

	ASSERT_EQ(0, fchmod(fd, 06710));
	lines_send(0, 1);
	drain_flush();
	ASSERT_EQ(0, fstat(fd, &status));
	ASSERT_EQ(0710, status.st_mode & ALLPERMS);
}

/* The limit is the one at the start. It leaves room for two lines of five. */
static int stall_at_size_limit(void)
{
	struct rlimit usual, low;
	int fd;

	CHECK_ERRNO(0, getrlimit(RLIMIT_FSIZE, &usual));
	low = (struct rlimit){ 5 * LINE_SIZE / 2, usual.rlim_max };
	CHECK_ERRNO(0, setrlimit(RLIMIT_FSIZE, &low));
	fd = drain_create(NULL, OPTS(.capacity = 16));
	CHECK_ERRNO(0, setrlimit(RLIMIT_FSIZE, &usual));
	lines_send(0, 5);
	CHECK_EQ(-EFBIG, weir_drain_flush(scene.q, PATIENCE));
	CHECK_EQ(2, lines_in(fd, 0));
	return fd;
}

TEST_F(drain, file_size_limit_holds_and_cuts_no_line)
{
	int next = log_create();

	scene_become(ALICE, ALICE);
	stall_at_size_limit();
	ASSERT_EQ(0, weir_drain_start(scene.q, next, NULL));
	drain_flush();
	ASSERT_EQ(3, lines_in(next, 2));
}

TEST_F(drain, orphan_that_cannot_write_gives_up)
{
	int fd = stall_at_size_limit();

	limit_set(LIMIT_ORPHAN_SECS, 0);
	scene_create(NULL, OPTS());
	ASSERT_EQ(2, lines_in(log_await_release(fd), 0));
}

TEST_F(drain, each_user_has_so_many_and_they_take_turns)
{
	struct weir_queue *queues[4];
	int fds[4];

	limit_set(LIMIT_WORKQUEUES, 3);
	limit_set(LIMIT_WORKERS, 1);
	scene_become(BOB + 2, BOB);
	for (int i = 0; i < 4; i++) {
		fds[i] = log_create();
		ASSERT_EQ(0, scene_try_create(NULL, OPTS(.msg_size = LINE_SIZE),
					      &queues[i]));
		ASSERT_EQ(i < 3 ? 0 : -EDQUOT,
			  weir_drain_start(queues[i], fds[i], NULL));
	}
	CHECK_SAYS("max_user_workqueues");
	ASSERT_EQ(0, weir_drain_stop(queues[0]));
	ASSERT_EQ(0, weir_drain_start(queues[3], fds[3], NULL));

	for (int line = 0; line < 150; line++) {
		scene.q = queues[1 + line % 3];
		lines_send(line / 3, 1);
	}
	for (int i = 1; i < 4; i++) {
		ASSERT_EQ(0, weir_drain_flush(queues[i], PATIENCE));
		ASSERT_EQ(50, lines_in(fds[i], 0));
	}
	scene_become(BOB, BOB);
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &queues[0]));
	ASSERT_EQ(0, weir_drain_start(queues[0], fds[0], NULL));
}

TEST_F(drain, file_is_charged_to_the_starters_cgroup)
{
	long before;

	cgroup_enter();
	drain_create(NULL, OPTS(.capacity = 256));
	cgroup_leave();
	before = cgroup_bytes();
	lines_send(0, 20000);
	drain_flush();
	/* The count moves in steps, for each processor. */
	ASSERT_GE(cgroup_bytes() - before, 10000 * LINE_SIZE);
}

TEST_F(drain, spoilt_queue_ends_it)
{
	size_t size = getpagesize();
	uint64_t *memory;

	drain_create(NULL, OPTS());
	wait_for_receivers(scene.q, 1);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
		      weir_queue_fd(scene.q), 0);
	ASSERT_NE(MAP_FAILED, memory);
	/* Every entry then lies many laps behind its ring's hints. */
	for (size_t i = 0; i < size / sizeof(*memory); i++)
		memory[i] = (size - i) << 20;
	weir_drain_flush(scene.q, PATIENCE);
	WAIT_UNTIL(drain_stat().state == WEIR_DRAIN_ENDED);
	ASSERT_EQ(-EUCLEAN, drain_stat().error);
	ASSERT_EQ(0, weir_drain_stop(scene.q));
}

/* Whatever it then writes, it must stop when told, and harm no other queue. */
TEST_F(drain, survives_scribbles_while_it_works)
{
	uint64_t seed = 1;

	for (unsigned int round = 0; round < scaled(40); round++) {
		int fd = drain_create(NULL, OPTS(.capacity = 8));
		/* The hints, the rings and the cells' words. */
		size_t size = 896;
		uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
				       MAP_SHARED, weir_queue_fd(scene.q), 0);

		ASSERT_NE(MAP_FAILED, memory);
		for (int i = 0; i < 100; i++) {
			weir_queue_send(scene.q, "line", 4, 0);
			memory[random_below(&seed, size)] ^=
				1 << random_below(&seed, 8);
			if (i % 10 == 0)
				weir_drain_flush(scene.q, 200 * MICROSECOND);
		}
		munmap(memory, size);
		if (round % 2)
			ASSERT_EQ(0, weir_drain_stop(scene.q));
		scene_create(NULL, OPTS());
		close(log_await_release(fd));
	}
}

TEST_HARNESS_MAIN
