// SPDX-License-Identifier: GPL-2.0-only
/*
 * Feeds the parser of saved files with damaged copies of one, under ASan.
 * Usage: savefile_fuzz FILE cuts|flips|later|mutations [ROUNDS]
 */
#include <assert.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "savefile.h"

#define END_SIZE (sizeof(struct record_head) + sizeof(uint64_t))

static uint8_t original[1 << 16], copy[sizeof(original) + 256];
static size_t size;

/* Returns how many records it has, or 0 if it is refused. */
static size_t parse(const uint8_t *from, size_t len)
{
	/* Of just that size, so that ASan sees any read beyond it. */
	uint8_t *bytes = memcpy(malloc(len + !len), from, len);
	struct savefile_reader reader;
	struct record record = {};
	size_t count = 0;

	if (savefile_open(&reader, bytes, len))
		record.type = RECORD_END;
	for (; record.type != RECORD_END; count++) {
		assert(!savefile_next(&reader, &record));
		savefile_crc(0, record.data, record.len);
		for (int i = 0; i < RECORD_TEXTS && record.texts[i]; i++)
			assert(strlen(record.texts[i]) < len);
	}
	free(bytes);
	return count;
}

static size_t parse_with_good_sum(size_t len)
{
	uint64_t sum = htole64(savefile_crc(0, copy, len - sizeof(sum)));

	memcpy(copy + len - sizeof(sum), &sum, sizeof(sum));
	return parse(copy, len);
}

/* With a record of @type and 30 fields before the end. */
static size_t parse_with_extra(uint16_t type)
{
	struct record_head head = { htole16(type), htole16(30) };
	size_t at = size - END_SIZE, extra = sizeof(head) + 30 * 8;

	memset(copy, 0, sizeof(copy));
	memcpy(copy, original, at);
	memcpy(copy + at, &head, sizeof(head));
	memcpy(copy + at + extra, original + at, END_SIZE);
	return parse_with_good_sum(size + extra);
}

static void mutate(long rounds)
{
	long accepted = 0;

	for (long round = 0; round < rounds; round++) {
		size_t len = random() % 8 ? size : 24 + random() % (size - 24);

		memcpy(copy, original, size);
		for (int edits = 1 + random() % 4; edits; edits--) {
			size_t at = random() % (len - 8);

			if (random() % 4)
				copy[at] = random() % 2 ? random() :
							  random() % 10;
			else
				memmove(copy + at, copy + random() % (len - 8),
					8);
		}
		accepted += !!parse_with_good_sum(len);
	}
	assert(accepted && accepted < rounds);
}

int main(int argc, char **argv)
{
	FILE *file = fopen(argv[1], "r");
	size_t records;

	size = fread(original, 1, sizeof(original), file);
	fclose(file);
	records = parse(original, size);
	assert(records && savefile_crc(0, "123456789", 9) == 0xcbf43926);

	if (!strcmp(argv[2], "cuts")) {
		for (size_t len = 0; len < size; len++)
			assert(!parse(original, len));
		assert(!parse(original, size + 1));
	} else if (!strcmp(argv[2], "flips")) {
		for (size_t bit = 0; bit < size * 8; bit++) {
			original[bit / 8] ^= 1 << bit % 8;
			assert(!parse(original, size));
			original[bit / 8] ^= 1 << bit % 8;
		}
	} else if (!strcmp(argv[2], "later")) {
		assert(parse_with_extra(RECORD_MESSAGE) == records + 1);
		assert(parse_with_extra(RECORD_OPTIONAL | 999) == records);
		assert(!parse_with_extra(999));
	} else {
		mutate(argc > 3 ? atol(argv[3]) : 20000);
	}
	return 0;
}
