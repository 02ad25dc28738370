// SPDX-License-Identifier: MIT
/*
 * Microseconds to get a zeroed buffer whose pages are present. Checking it,
 * soiling it and giving it back are not timed, and nor is the scrubbing.
 */
#include <sys/mman.h>

#include "queues.h"

/* Timed together, since reading the clock costs as much as getting one. */
#define BUFFERS 32
#define ROUNDS 11

static struct weir_pool *pool; /* NULL for mmap() */
static size_t size;

static void wait_until_scrubbed(void)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };

	while (!must_weir(weir_pool_stat(pool, &stat)) && stat.free < BUFFERS)
		sleep_ns(MILLISECOND);
}

static void check_and_soil(uint64_t *words)
{
	uint64_t dirt = 0;

	for (size_t i = 0; i < size / WORD; i++) {
		dirt |= words[i];
		words[i] = UINT64_MAX;
	}
	if (dirt)
		errx(1, "a buffer is not zeroed");
}

static double run_round(void)
{
	struct weir_buf bufs[BUFFERS];
	int64_t start, elapsed;

	if (pool)
		wait_until_scrubbed();
	start = now_ns();
	for (int i = 0; i < BUFFERS; i++) {
		if (pool)
			must_weir(weir_pool_acquire(pool, &bufs[i], 0));
		else
			bufs[i].data = alloc_private(size);
	}
	elapsed = now_ns() - start;

	for (int i = 0; i < BUFFERS; i++) {
		check_and_soil(bufs[i].data);
		if (pool)
			must_weir(weir_pool_release(pool, &bufs[i]));
		else
			must(munmap(bufs[i].data, size), "munmap");
	}
	return (double)elapsed / MICROSECOND / BUFFERS;
}

int main(int argc, char **argv)
{
	double times[ROUNDS];

	if (argc != 2 && (argc != 3 || strcmp(argv[2], "mmap")))
		errx(2, "takes SIZE [mmap]");
	size = parse_count(argv[1], 8 << 20);
	if (argc == 2)
		pool = new_pool(open_device(), BUFFERS, size, WEIR_SCRUBBED);

	for (int i = 0; i < ROUNDS; i++)
		times[i] = run_round();
	finish(median(times, ROUNDS), "");
}
