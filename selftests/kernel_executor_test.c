// SPDX-License-Identifier: GPL-2.0-only
/* Kernel executors: their operations, buffers, workqueues and limits. */
#include <fcntl.h>
#include <glob.h>
#include <kselftest_harness.h>
#include <weir_uring.h>

#include "buffers.h"
#include "crew.h"

#define WORKERS_LIMIT "/sys/module/weir/parameters/max_user_workers"
#define WORKQUEUES_LIMIT "/sys/module/weir/parameters/max_user_workqueues"
#define GATE "/sys/module/weir_gate/parameters/"
#define ALICE 61001
#define BOB 61002

/* clang-format off */
FIXTURE(operation) {};

FIXTURE_VARIANT(operation) {
	bool uring;
};

FIXTURE_VARIANT_ADD(operation, ioctl) { false };
FIXTURE_VARIANT_ADD(operation, uring) { true };
/* clang-format on */

FIXTURE(kernel) {
	long workers;
	long workqueues;
};

static bool through_uring;

static void begin(void)
{
	scene_begin(&mapped_door);
	crew_begin(WEIR_KERNEL, false, 0);
}

FIXTURE_SETUP(operation)
{
	through_uring = variant->uring;
	begin();
}

FIXTURE_TEARDOWN(operation)
{
}

FIXTURE_SETUP(kernel)
{
	self->workers = scene_read_file(WORKERS_LIMIT, "");
	self->workqueues = scene_read_file(WORKQUEUES_LIMIT, "");
	begin();
}

FIXTURE_TEARDOWN_PARENT(kernel)
{
	scene_write_file(GATE "open_to", "%u", ALL_NUMBERS);
	scene_write_file(WORKERS_LIMIT, "%ld", self->workers);
	scene_write_file(WORKQUEUES_LIMIT, "%ld", self->workqueues);
	scene_remove_names();
}

/* Replaces the pool and the executor. */
static void create(struct weir_pool_opts pool, struct weir_executor_opts opts)
{
	weir_executor_close(crew.ex);
	pool_create(NULL, pool);
	opts.pool = scene.pool;
	crew_create(NULL, opts);
}

static struct weir_future *start(struct weir_executor *ex,
				 struct weir_task task)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_executor_submit(ex, &task, PATIENCE, &f));
	return f;
}

static int uring_run(struct weir_iotask *tasks, unsigned int count)
{
	struct io_uring_sqe *sqe = door_next_sqe();

	weir_prep_run(sqe, crew.ex, tasks, count, PATIENCE);
	return door_run_sqe(NULL, sqe);
}

static int uring_results(struct weir_ioresult *results, unsigned int count,
			 int64_t timeout)
{
	struct io_uring_sqe *sqe = door_next_sqe();

	weir_prep_results(sqe, crew.ex, results, count, timeout);
	return door_run_sqe(NULL, sqe);
}

static int64_t perform(struct weir_task task)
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

#define TASK(...) ((struct weir_task){ .name = __VA_ARGS__ })
#define PERFORM(...) perform(TASK(__VA_ARGS__))

static uint32_t crc32c_by_bits(const unsigned char *bytes, size_t len)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < len; i++) {
		crc ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
	}
	return ~crc;
}

static void check_bytes(struct weir_buf *from, struct weir_buf *to, size_t len)
{
	size_t rest = to->size - len;

	from->len = len;
	to->len = len;
	memset(to->data, 1, to->size);
	CHECK_EQ(len,
		 PERFORM("fill", .payload = "x", .len = 1, .bufs = { to }));
	CHECK(!len || is_filled(to->data, len, 'x'));
	CHECK_EQ(len, PERFORM("copy", .bufs = { from, to }));
	CHECK(!memcmp(from->data, to->data, len));
	CHECK(!rest || is_filled((char *)to->data + len, rest, 1));
	CHECK_EQ(crc32c_by_bits(from->data, len),
		 PERFORM("crc32c", .bufs = { to }));
}

TEST_F(operation, works_across_the_borders_of_pages)
{
	static const size_t lengths[] = { 0,	1,    1025, 3000,
					  4095, 4096, 4097, 70001 };
	/* Buffers of the first size lie across pages, each at another offset. */
	static const size_t sizes[] = { 3000, 70001 };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct weir_buf bufs[4];

		create(POOL(.buf_size = sizes[i]), CREW());
		ASSERT_EQ(4, pool_acquire_batch(bufs, 4, 0));
		for (size_t at = 0; at < sizes[i]; at++)
			((char *)bufs[1].data)[at] = random_below(&seed, 256);
		for (size_t n = 0;
		     n < ARRAY_SIZE(lengths) && lengths[n] <= sizes[i]; n++)
			check_bytes(&bufs[1], &bufs[2], lengths[n]);
		EXPECT_TRUE(is_filled(bufs[3].data, sizes[i], 0));
		EXPECT_EQ(4, pool_release_batch(bufs, 4));
	}
}

static void check_sha256(struct weir_buf *buf, const char *wanted)
{
	unsigned char digest[32];
	struct weir_reply reply = { digest, sizeof(digest), 0 };
	char hex[2 * sizeof(digest) + 1];

	CHECK_EQ(0, PERFORM("sha256", .reply = &reply, .bufs = { buf }));
	CHECK_EQ(sizeof(digest), reply.len);
	for (size_t i = 0; i < sizeof(digest); i++)
		sprintf(hex + 2 * i, "%02x", digest[i]);
	CHECK(!strcmp(wanted, hex));
}

static struct weir_buf *with_text(struct weir_buf *buf, const char *text)
{
	buf->len = strlen(text);
	memcpy(buf->data, text, buf->len);
	return buf;
}

/* The digests are the examples of FIPS 180-2, and that of no bytes. */
TEST_F(operation, gives_the_known_answers)
{
	struct weir_buf buf;
	uint32_t crc;

	create(POOL(.capacity = 1, .buf_size = 1000000), CREW());
	buf = pool_get();
	ASSERT_EQ(1000000,
		  PERFORM("fill", .payload = "a", .len = 1, .bufs = { &buf }));
	check_sha256(
		&buf,
		"cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
	check_sha256(
		with_text(&buf, "abc"),
		"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
	check_sha256(
		with_text(&buf, ""),
		"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");

	EXPECT_EQ(0xe3069283,
		  PERFORM("crc32c", .bufs = { with_text(&buf, "123456789") }));
	crc = PERFORM("crc32c", .bufs = { with_text(&buf, "1234") });
	EXPECT_EQ(0xe3069283,
		  PERFORM("crc32c", .payload = &crc, .len = sizeof(crc),
			  .bufs = { with_text(&buf, "56789") }));
}

TEST_F(operation, commits_the_pages_of_a_lazy_pool)
{
	size_t size = (1 << 20) + 5000; /* more than one chunk of work */
	struct weir_buf bufs[2];

	create(POOL(.buf_size = size, .flags = WEIR_LAZY), CREW());
	ASSERT_EQ(2, pool_acquire_batch(bufs, 2, 0));
	EXPECT_EQ(size, PERFORM("fill", .payload = "x", .len = 1,
				.bufs = { &bufs[0] }));
	EXPECT_EQ(size, PERFORM("copy", .bufs = { &bufs[0], &bufs[1] }));
	EXPECT_TRUE(is_filled(bufs[1].data, size, 'x'));
	EXPECT_EQ(size, PERFORM("fill", .bufs = { &bufs[1] }));
	EXPECT_TRUE(is_filled(bufs[1].data, size, 0));
}

TEST_F(operation, fails_a_task_that_does_not_suit_it)
{
	char room[31];
	struct weir_reply reply = { room, sizeof(room), 0 };
	struct weir_buf buf;

	create(POOL(), CREW());
	buf = pool_get();
	EXPECT_EQ(0, PERFORM("nop"));
	EXPECT_EQ(-ENOEXEC, PERFORM("fil", .bufs = { &buf }));
	EXPECT_EQ(-EINVAL, PERFORM("fill"));
	EXPECT_EQ(-EINVAL, PERFORM("nop", .bufs = { &buf }));
	EXPECT_EQ(-EINVAL, PERFORM("copy", .bufs = { &buf }));
	EXPECT_EQ(-EINVAL,
		  PERFORM("fill", .payload = "xy", .len = 2, .bufs = { &buf }));
	EXPECT_EQ(-EINVAL, PERFORM("crc32c", .payload = "xy", .len = 2,
				   .bufs = { &buf }));
	EXPECT_EQ(-EINVAL, PERFORM("sha256", .payload = "xy", .len = 2,
				   .bufs = { &buf }));
	EXPECT_EQ(-EMSGSIZE,
		  PERFORM("sha256", .reply = &reply, .bufs = { &buf }));
	EXPECT_TRUE(is_filled(buf.data, buf.size, 0));
	EXPECT_EQ(0, pool_release(&buf));
	EXPECT_EQ(8, crew_finish().failed);
}

TEST_F(kernel, io_uring_runs_batches_and_waits_for_room)
{
	struct weir_ioresult results[100] = {};
	struct weir_iotask tasks[100];
	int sent = 0, read = 0, ret;

	crew_create(NULL, CREW(WEIR_SINGLE, .capacity = 40));
	EXPECT_EQ(-ETIMEDOUT, uring_results(results, 1, MILLISECOND));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, weir_task_to_iotask(crew.ex, &TASK("nop"), i,
						 &tasks[i]));
	for (; sent < 100; sent += ret)
		ASSERT_LT(0, ret = uring_run(tasks + sent, 100 - sent));
	for (; read < 100; read += ret)
		ASSERT_LT(0, ret = uring_results(results + read, 100 - read,
						 PATIENCE));
	for (int i = 0; i < 100; i++)
		EXPECT_EQ(i, results[i].tag);
	crew_wait_for_empty();
}

static struct weir_future *gate_with(struct weir_buf *buf, unsigned int number)
{
	struct weir_task task = gate_task(number);

	task.name = "gate_buffer";
	task.bufs[0] = buf;
	return start(crew.ex, task);
}

TEST_F(kernel, a_task_has_its_buffer_until_it_ends_in_any_way)
{
	static const int wanted[] = { 1, -ENOBUFS, -ECANCELED, -ECANCELED };
	struct weir_future *f[4];
	struct weir_buf bufs[4];

	create(POOL(), CREW(WEIR_SINGLE, .capacity = 2,
			    .policy = WEIR_POLICY_DISCARD_OLDEST));
	ASSERT_EQ(4, pool_acquire_batch(bufs, 4, 0));
	for (int i = 0; i < 4; i++) {
		f[i] = gate_with(&bufs[i], 1);
		crew_wait_for(1, i < 2 ? i : 2);
	}
	EXPECT_EQ(-ESTALE, pool_release(&bufs[0]));
	EXPECT_EQ(-ESTALE, pool_release(&bufs[2]));
	EXPECT_EQ(-ESTALE,
		  weir_executor_submit(crew.ex,
				       &TASK("fill", .bufs = { &bufs[0] }), 0,
				       NULL));

	/* The first runs, the second was evicted, and the fourth is withdrawn. */
	ASSERT_EQ(0, weir_future_cancel(f[2]));
	ASSERT_EQ(1, weir_executor_shutdown_now(crew.ex, NULL, NULL));
	gate_open_to(1);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(wanted[i], result_of_task(f[i]));
		EXPECT_EQ(-EPIPE,
			  weir_executor_submit(crew.ex,
					       &TASK("fill",
						     .bufs = { &bufs[i] }),
					       0, NULL));
		EXPECT_EQ(0, pool_release(&bufs[i]));
	}
	pool_expect_free(4);
}

TEST_F(kernel, removing_it_gives_the_buffers_back)
{
	struct weir_future *f[2];
	struct weir_buf bufs[2];

	pool_create(NULL, POOL());
	crew_create(SCENE_NAME, CREW(WEIR_SINGLE, .pool = scene.pool));
	ASSERT_EQ(2, pool_acquire_batch(bufs, 2, 0));
	f[0] = gate_with(&bufs[0], 1);
	f[1] = gate_with(&bufs[1], 1);
	crew_wait_for(1, 1);
	EXPECT_EQ(-ENOTEMPTY, weir_unlink(crew.w, SCENE_NAME, 0));
	ASSERT_EQ(0, weir_unlink(crew.w, SCENE_NAME, WEIR_FORCE));
	EXPECT_EQ(-EIDRM, result_of_task(f[1]));
	gate_open_to(1);
	EXPECT_EQ(1, result_of_task(f[0]));
	EXPECT_EQ(2, pool_release_batch(bufs, 2));
}

/* Leaves one result, one running task and one queued. */
static void submit_and_pause(void)
{
	for (int i = 0; i < 3; i++) {
		struct weir_buf buf = pool_get();

		gate_with(&buf, i);
	}
	crew_wait_for(1, 1);
	actor_pause();
}

TEST_F(kernel, a_killed_submitter_frees_nothing_early)
{
	create(POOL(), CREW(WEIR_SINGLE));
	child_kill(actor_start_paused(submit_and_pause));
	WAIT_UNTIL(pool_stat().free == 2);
	EXPECT_EQ(2, pool_stat().carried);
	gate_open_to(1);
	WAIT_UNTIL(pool_stat().free == 3);
	gate_open_to(2);
	pool_expect_free(4);
	crew_wait_for_empty();
}

static void copy_for_ever(void)
{
	struct weir_buf bufs[2];

	bufs[0] = pool_get();
	bufs[1] = pool_get();
	for (;; crew.board->runs++)
		CHECK_EQ(bufs[0].len,
			 PERFORM("copy", .bufs = { &bufs[0], &bufs[1] }));
}

/* It has the last reference to its executor. */
static void create_and_copy(void)
{
	crew_create(NULL, CREW(.pool = scene.pool));
	copy_for_ever();
}

TEST_F(kernel, submitters_die_at_any_moment)
{
	uint64_t seed = 1;

	create(POOL(.buf_size = 1 << 18), CREW());
	for (int round = 0; round < 12; round++) {
		pid_t victim;

		crew.board->runs = 0;
		through_uring = round % 4 > 1;
		victim = actor_start(round % 2 ? copy_for_ever :
						 create_and_copy);
		WAIT_UNTIL(crew.board->runs);
		spin_ns(random_below(&seed, MILLISECOND));
		child_kill(victim);
		pool_expect_free(4);
	}
	crew_wait_for_empty();
}

static void try_to_write_as_reader(void)
{
	struct weir_buf bufs[2];

	scene_become(BOB, BOB);
	/* The inherited handles would let it write. */
	door_close(&scene.h);
	weir_queue_close(scene.q);
	pool_reopen(0);
	CHECK_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q));
	for (int i = 0; i < 2; i++)
		CHECK_EQ(0, weir_queue_recv_buf(scene.q, &bufs[i], 0));
	CHECK_EQ(-EACCES, PERFORM("fill", .bufs = { &bufs[0] }));
	CHECK_EQ(-EACCES, PERFORM("copy", .bufs = { &bufs[0], &bufs[1] }));
	CHECK(is_filled(bufs[0].data, bufs[0].len, 1) &&
	      is_filled(bufs[1].data, bufs[1].len, 2));
	CHECK_EQ(crc32c_by_bits(bufs[0].data, bufs[0].len),
		 PERFORM("crc32c", .bufs = { &bufs[0] }));
}

TEST_F(kernel, does_not_write_for_a_user_who_may_only_read)
{
	pool_create(POOL_NAME, POOL(.mode = 0644));
	bound_create(SCENE_NAME, OPTS(.mode = 0644));
	crew_create(NULL, CREW(.pool = scene.pool));
	ASSERT_EQ(0, bound_send_number(scene.q, 1));
	ASSERT_EQ(0, bound_send_number(scene.q, 2));
	EXPECT_EQ(0, child_reap(actor_start(try_to_write_as_reader)));
	pool_expect_free(4);
}

/* Returns 0 if there is no such workqueue. */
static long concurrency(void)
{
	glob_t found;
	long value;

	if (glob("/sys/devices/virtual/workqueue/weir-" SCENE_NAME
		 "-*/max_active",
		 0, NULL, &found))
		return 0;
	CHECK_EQ(1, found.gl_pathc);
	value = scene_read_file(found.gl_pathv[0], "");
	globfree(&found);
	return value;
}

TEST_F(kernel, its_workqueue_shows_under_its_name)
{
	WAIT_UNTIL(!concurrency());
	crew_create(SCENE_NAME, CREW(WEIR_SINGLE, .max_workers = 3));
	EXPECT_EQ(3, concurrency());
	CREW_SET(.fields = WEIR_SET_MAX_WORKERS, .max_workers = 9);
	EXPECT_EQ(9, concurrency());
	ASSERT_EQ(0, weir_unlink(crew.w, SCENE_NAME, 0));
	weir_executor_close(crew.ex);
	WAIT_UNTIL(!concurrency());
}

static atomic_uint counted, unknown;

static long count_until_shutdown(void *arg)
{
	struct weir_buf buf = pool_get();
	struct weir_task task =
		TASK("count", .payload = "x", .len = 1, .bufs = { &buf });
	struct weir_future *f;

	memset(buf.data, 'x', buf.size - 5);
	while (!weir_executor_submit(crew.ex, &task, PATIENCE, &f)) {
		int64_t result = result_of_task(f);

		CHECK(result == buf.size - 5 || result == -ENOEXEC);
		++*(result < 0 ? &unknown : &counted);
	}
	return pool_release(&buf);
}

TEST_F_TIMEOUT(kernel, the_sample_module_unloads_under_load, 120)
{
	struct call calls[2];

	create(POOL(.buf_size = 1 << 19), CREW(WEIR_FIXED(2)));
	for (int i = 0; i < 2; i++)
		call_start(&calls[i], count_until_shutdown, NULL);
	for (int round = 0; round < 5; round++) {
		unknown = 0;
		WAIT_UNTIL(unknown);
		counted = 0;
		ASSERT_EQ(0, module_load("weir_sample"));
		WAIT_UNTIL(counted > 2);
		ASSERT_EQ(0, module_unload("weir_sample"));
	}
	crew_finish();
	EXPECT_EQ(0, call_finish(&calls[0]) + call_finish(&calls[1]));
}

static int create_as(uid_t user, struct weir_executor **out)
{
	struct weir_executor_opts opts = crew_opts(CREW(WEIR_FIXED(2)));
	int ret;

	scene_become(user, user);
	ret = weir_executor_create(crew.w, NULL, &opts, out);
	scene_become(0, 0);
	return ret;
}

TEST_F(kernel, a_user_has_only_so_many_workqueues_and_workers)
{
	struct weir_executor *alices[2], *bobs;
	struct weir_future *slow, *behind;

	scene_write_file(WORKQUEUES_LIMIT, "2");
	scene_write_file(WORKERS_LIMIT, "1");
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, create_as(ALICE, &alices[i]));
	EXPECT_EQ(-EDQUOT, create_as(ALICE, &crew.ex));
	CHECK_SAYS("max_user_workqueues");
	weir_executor_close(alices[0]);
	ASSERT_EQ(0, create_as(ALICE, &crew.ex));
	ASSERT_EQ(0, create_as(BOB, &bobs));

	scene_write_file(GATE "last", "0");
	slow = gate_submit(7);
	WAIT_UNTIL(scene_read_file(GATE "last", "") == 7);
	behind = start(alices[1], TASK("nop"));
	EXPECT_EQ(0, result_of_task(start(bobs, TASK("nop"))));
	EXPECT_EQ(-ETIMEDOUT, weir_future_wait(behind, 20 * MILLISECOND));
	gate_open_to(7);
	EXPECT_EQ(7, result_of_task(slow));
	EXPECT_EQ(0, result_of_task(behind));
}

TEST_F(kernel, a_long_task_lets_others_pass_and_ends_with_its_executor)
{
	char digest[32];
	struct weir_reply reply = { digest, sizeof(digest), 0 };
	struct weir_future *f;
	struct weir_buf buf;

	scene_write_file(WORKERS_LIMIT, "1");
	create(POOL(.capacity = 1, .buf_size = 1 << 28, .flags = WEIR_LAZY),
	       CREW(WEIR_FIXED(2)));
	buf = pool_get();
	f = start(crew.ex, TASK("sha256", .reply = &reply, .bufs = { &buf }));
	crew_wait_for(1, 0);
	EXPECT_EQ(0, PERFORM("nop"));
	weir_executor_close(crew.ex);
	EXPECT_EQ(-ECANCELED, result_of_task(f));
	pool_expect_free(1);
}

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
