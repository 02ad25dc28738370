// SPDX-License-Identifier: MIT
/* A map, a filter and a fold over ready items: as a stream, or as a plain loop. */
#include <weir_stream.h>

#include "queues.h"

#define ROUND 1000000

static size_t allocations;

/* The C library's allocator has this name too. */
void *real_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size)
{
	allocations++;
	return real_malloc(size);
}

static int scramble(void *arg, struct weir_item *item)
{
	item->value = (uint64_t)item->value * 0x9e3779b97f4a7c15 >> 40;
	return 0;
}

static int is_wanted(void *arg, const struct weir_item *item)
{
	return item->value < 3 << 22;
}

static int add(void *arg, int64_t *sum, const struct weir_item *item)
{
	*sum += item->value;
	return 0;
}

static int64_t by_stream(int64_t from)
{
	struct weir_stream *s = weir_stream_range(from, from + ROUND);
	int64_t sum = 0;

	s = weir_stream_map(s, scramble, NULL);
	s = weir_stream_filter(s, is_wanted, NULL);
	must_weir(weir_stream_fold(s, &sum, add, NULL));
	return sum;
}

/* The compiler inlines all three. */
static int64_t by_loop(int64_t from)
{
	int64_t sum = 0;

	for (int64_t i = from; i < from + ROUND; i++) {
		struct weir_item item = { .value = i };

		scramble(NULL, &item);
		if (is_wanted(NULL, &item))
			add(NULL, &sum, &item);
	}
	return sum;
}

int main(int argc, char **argv)
{
	int64_t (*volatile run)(int64_t from) = argc > 1 ? by_loop : by_stream;
	int64_t start = now_ns(), elapsed, items = 0, sum = 0;

	if (argc > 2 || (argc == 2 && strcmp(argv[1], "loop")))
		errx(2, "takes [loop]");
	allocations = 0;
	do {
		sum += run(items);
		items += ROUND;
		elapsed = now_ns() - start;
	} while (elapsed < RUN_TIME);

	/* One for each of the source and the two steps. */
	if (allocations > 3 * (size_t)items / ROUND)
		errx(1, "%zu allocations", allocations);
	for (int64_t from = 0; from < items; from += ROUND)
		sum -= by_loop(from);
	if (sum)
		errx(1, "the sum is wrong");
	finish((double)items * MICROSECOND / elapsed, "");
}
