// SPDX-License-Identifier: GPL-2.0-only
/* What the built-in operations of a kernel executor compute. */
#include "kernel_fixture.h"

/* clang-format off */
FIXTURE(operation) {};

FIXTURE_VARIANT(operation) {
	bool uring;
};

FIXTURE_VARIANT_ADD(operation, ioctl) { false };
FIXTURE_VARIANT_ADD(operation, uring) { true };
/* clang-format on */

FIXTURE_SETUP(operation)
{
	through_uring = variant->uring;
	begin();
}

FIXTURE_TEARDOWN(operation)
{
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

TEST_HARNESS_MAIN
