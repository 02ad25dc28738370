// SPDX-License-Identifier: GPL-2.0-only
/* The files of weir save. Each input gets a good checksum, to reach the records. */
#include <endian.h>
#include <stdio.h>
#include <zlib.h>

#include "savefile.h"
#include "target.h"

#define SUM_SIZE sizeof(uint64_t)
#define EXTRA_FIELDS 30
#define SMALL_NUMBERS 12
#define UNKNOWN_TYPE 999

struct summary {
	size_t records; /* 0 if the file is refused */
	size_t last_at; /* where the search for the last record began */
};

/* Of just that size, so that ASan sees any read beyond it. */
static uint8_t *copy_of(const uint8_t *data, size_t len)
{
	return memcpy(malloc(len + !len), data, len);
}

static void check_record(const struct record *record, const uint8_t *start,
			 const uint8_t *end)
{
	const uint8_t *data = record->data;

	assert(record->type && record->type < RECORD_TYPES);
	for (int i = 0; i < RECORD_TEXTS && record->texts[i]; i++) {
		assert((const uint8_t *)record->texts[i] >= start);
		start = (const uint8_t *)strchr(record->texts[i], 0) + 1;
	}
	assert(start <= data && data + record->len == end);
	/* It becomes part of a path. */
	assert(record->type != RECORD_SPACE || !strchr(record->texts[0], '/'));
}

static struct summary parse(const uint8_t *data, size_t len)
{
	uint8_t *bytes = copy_of(data, len);
	uint64_t objects = 0, buffers = 0;
	struct savefile_reader reader;
	struct summary summary = {};
	struct record record = {};

	if (savefile_open(&reader, bytes, len))
		record.type = RECORD_END;
	for (; record.type != RECORD_END; summary.records++) {
		summary.last_at = reader.next - bytes;
		assert(!savefile_next(&reader, &record));
		check_record(&record, bytes + summary.last_at, reader.next);
		assert((record.type == RECORD_SAVE) == !summary.records);

		/* A restore uses these as indexes. */
		if (record.type == RECORD_SPACE) {
			objects = 0;
			buffers = 0;
		}
		objects += record.type == RECORD_OBJECT;
		buffers += record.type == RECORD_BUFFER;
		assert(record.type != RECORD_CONTENTS ||
		       record.contents.object < objects);
		assert(record.type != RECORD_MESSAGE ||
		       record.message.buffer <= buffers);
	}
	free(bytes);
	return summary;
}

static void mend_sum(uint8_t *bytes, size_t len)
{
	uint64_t sum = htole64(crc32_z(0, bytes, len - SUM_SIZE));

	memcpy(bytes + len - SUM_SIZE, &sum, SUM_SIZE);
}

/* Counts the records, once a later release has put one of @type in at @at. */
static size_t count_with_extra(const uint8_t *data, size_t len, size_t at,
			       uint16_t type)
{
	struct record_head head = { htole16(type), htole16(EXTRA_FIELDS), 0 };
	size_t extra = sizeof(head) + EXTRA_FIELDS * sizeof(uint64_t), count;
	uint8_t *bytes = calloc(1, len + extra);

	memcpy(mempcpy(bytes, data, at), &head, sizeof(head));
	memcpy(bytes + at + extra, data + at, len - at);
	mend_sum(bytes, len + extra);
	count = parse(bytes, len + extra).records;
	free(bytes);
	return count;
}

static void check_flip(uint8_t *bytes, size_t len, size_t bit)
{
	bytes[bit / 8] ^= 1 << bit % 8;
	assert(!parse(bytes, len).records);
	bytes[bit / 8] ^= 1 << bit % 8;
}

/* Types, counts and indexes are small, so this crosses the limit of each. */
static void check_small_numbers(const uint8_t *good, size_t len, size_t at)
{
	uint8_t *bytes = copy_of(good, len);

	for (bytes[at] = 0; bytes[at] < SMALL_NUMBERS; bytes[at]++) {
		mend_sum(bytes, len);
		parse(bytes, len);
	}
	free(bytes);
}

void damage_savefile(const char *path)
{
	static uint8_t bytes[1 << 16];
	FILE *file = fopen(path, "r");
	size_t len = fread(bytes, 1, sizeof(bytes), file);
	struct summary good = parse(bytes, len);

	fclose(file);
	assert(good.records);
	for (size_t cut = 0; cut < len; cut++)
		assert(!parse(bytes, cut).records);
	assert(!parse(bytes, len + 1).records);
	for (size_t bit = 0; bit < len * 8; bit++)
		check_flip(bytes, len, bit);
	for (size_t at = 0; at < len - SUM_SIZE; at++)
		check_small_numbers(bytes, len, at);
	assert(count_with_extra(bytes, len, good.last_at, RECORD_MESSAGE) ==
	       good.records + 1);
}

bool try_savefile(const uint8_t *data, size_t len)
{
	uint8_t *bytes = copy_of(data, len);
	uint64_t number = digest(data, len);
	struct summary summary;

	if (len >= SUM_SIZE)
		mend_sum(bytes, len);
	summary = parse(bytes, len);
	if (summary.records) {
		check_flip(bytes, len, number % (len * 8));
		assert(!parse(bytes, number % len).records);
		assert(count_with_extra(bytes, len, summary.last_at,
					RECORD_OPTIONAL | UNKNOWN_TYPE) ==
		       summary.records);
		assert(!count_with_extra(bytes, len, summary.last_at,
					 UNKNOWN_TYPE));
	}
	free(bytes);
	return summary.records;
}
