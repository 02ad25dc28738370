// SPDX-License-Identifier: GPL-2.0-only
/* usage: parsers --TARGET [--sample=SAVED-FILE] [LIBFUZZER-ARG...] */
#include <stdio.h>

#include "calendar.h"
#include "target.h"

#define SAMPLE "--sample="

static const struct target {
	const char *option;
	bool (*try)(const uint8_t *data, size_t len);
} targets[] = {
	{ "--cron", try_cron },
	{ "--properties", try_properties },
	{ "--savefile", try_savefile },
	{ "--zone", try_zone },
}, *target;

static unsigned long accepted, refused;

/* FNV-1a */
uint64_t digest(const uint8_t *data, size_t len)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (len--)
		hash = (hash ^ *data++) * 0x100000001b3;
	return hash ^ hash >> 32;
}

int64_t time_from(uint64_t number)
{
	int64_t year = 366 * SECS_PER_DAY, first = WEIR_FIRST_SECOND + year;

	if (number % 4)
		return INT32_MIN + (int64_t)(number / 4 % (3ULL << 31));
	return first + number / 4 % (WEIR_LAST_SECOND - 42 * year - first);
}

static void report(void)
{
	fprintf(stderr, "%lu accepted, %lu refused\n", accepted, refused);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	for (char **arg = *argv; *arg; arg++) {
		for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
			if (!strcmp(*arg, targets[i].option))
				target = &targets[i];
		}
		if (!strncmp(*arg, SAMPLE, strlen(SAMPLE)))
			damage_savefile(*arg + strlen(SAMPLE));
	}
	assert(target);
	return atexit(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	if (target->try(data, len))
		accepted++;
	else
		refused++;
	return 0;
}
