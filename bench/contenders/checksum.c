// SPDX-License-Identifier: MIT
/*
 * usage: checksum crc32c|sha256 SIZE [library]
 *
 * Megabytes a second: on a kernel executor with one worker, or in the caller,
 * with ISA-L's CRC32C or OpenSSL's SHA-256.
 */
#include <isa-l/crc.h>
#include <openssl/sha.h>
#include <weir_executor.h>

#include "queues.h"

#define BYTES_AT_ONCE (4 << 20)

static struct block {
	struct weir_buf buf;
	uint8_t expected[SHA256_DIGEST_LENGTH];
} blocks[BATCH];

static struct weir_executor *executor;
static const char *algorithm;
static size_t size, count, digest_size;
static bool is_crc;

static void compute(const struct block *block, uint8_t *digest)
{
	uint32_t crc;

	if (is_crc) {
		crc = ~crc32_iscsi(block->buf.data, size, UINT32_MAX);
		memcpy(digest, &crc, sizeof(crc));
	} else {
		SHA256(block->buf.data, size, digest);
	}
}

static void fill_block(struct block *block)
{
	uint64_t *words = block->buf.data;
	static struct tally filled;

	for (size_t i = 0; i < size / WORD; i++)
		words[i] = tally_stamp(&filled, filled.count);
	compute(block, block->expected);
}

static void check(const struct block *block, const void *digest)
{
	if (memcmp(block->expected, digest, digest_size))
		errx(1, "a checksum is wrong");
}

static void by_executor(void)
{
	uint8_t digests[BATCH][SHA256_DIGEST_LENGTH] = {};
	struct weir_future *futures[BATCH];
	struct weir_reply replies[BATCH];
	struct weir_task tasks[BATCH];

	for (size_t i = 0; i < count; i++) {
		replies[i] = (struct weir_reply){ digests[i], digest_size };
		tasks[i] = (struct weir_task){ .name = algorithm,
					       .reply = &replies[i],
					       .bufs = { &blocks[i].buf } };
	}
	if (must_weir(weir_executor_submit_batch(executor, tasks, count,
						 WEIR_FOREVER, futures)) !=
	    (long)count)
		errx(1, "not every task was accepted");
	for (size_t i = 0; i < count; i++) {
		uint32_t crc = await_result(futures[i]);

		check(&blocks[i], is_crc ? (void *)&crc : digests[i]);
	}
}

static void by_library(void)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	for (size_t i = 0; i < count; i++) {
		compute(&blocks[i], digest);
		check(&blocks[i], digest);
	}
}

static void create_executor(void)
{
	struct weir *weir = open_device();
	struct weir_executor_opts opts = { WEIR_SINGLE, .kind = WEIR_KERNEL,
					   .pool = new_pool(weir, count, size,
							    0) };

	must_weir(weir_executor_create(weir, NULL, &opts, &executor));
	for (size_t i = 0; i < count; i++)
		must_weir(weir_pool_acquire(opts.pool, &blocks[i].buf, 0));
}

int main(int argc, char **argv)
{
	bool peer = argc == 4 && !strcmp(argv[3], "library");

	algorithm = argc == 3 || peer ? argv[1] : "";
	is_crc = !strcmp(algorithm, "crc32c");
	if (!is_crc && strcmp(algorithm, "sha256"))
		errx(2, "takes crc32c|sha256 SIZE [library]");
	digest_size = is_crc ? sizeof(uint32_t) : SHA256_DIGEST_LENGTH;
	size = parse_count(argv[2], BYTES_AT_ONCE);
	count = size * BATCH < BYTES_AT_ONCE ? BATCH : BYTES_AT_ONCE / size;

	if (!peer)
		create_executor();
	for (size_t i = 0; i < count; i++) {
		if (peer)
			blocks[i].buf.data = alloc_private(size);
		fill_block(&blocks[i]);
	}
	finish(calls_a_second(peer ? by_library : by_executor) * count * size /
		       1e6,
	       "");
}
