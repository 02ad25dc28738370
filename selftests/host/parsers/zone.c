// SPDX-License-Identifier: GPL-2.0-only
/* TZif files. Any other input is the POSIX rule at the end of an empty one. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cron.h"
#include "target.h"

#define SPANS 4

static void append(int fd, const void *data, size_t len)
{
	assert(write(fd, data, len) == (ssize_t)len);
}

static int load(const uint8_t *data, size_t len, struct weir_zone **zone)
{
	/* A header that counts one offset, and that offset. */
	static const char block[44 + 6] = { 'T', 'Z', 'i', 'f', '2', [39] = 1 };
	bool is_rule = len < 4 || memcmp(data, block, 4);
	static int fd;
	char path[32];

	if (!fd) {
		fd = memfd_create("zone", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		setenv("TZ", path, true);
	}
	assert(!ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET));
	if (is_rule) {
		append(fd, block, sizeof(block));
		append(fd, block, sizeof(block));
		append(fd, "\n", 1);
	}
	append(fd, data, len);
	append(fd, "\n", is_rule);
	return weir_zone_load(NULL, zone);
}

static bool is_same(struct weir_span a, struct weir_span b)
{
	return a.start == b.start && a.end == b.end && a.offset == b.offset;
}

/* The spans cover all time, with no gap and no overlap. */
static void check_spans(const struct weir_zone *zone, int64_t time)
{
	for (int i = 0; i < SPANS && time < WEIR_LAST_SECOND; i++) {
		struct weir_span span = weir_zone_span(zone, time);

		assert(span.start <= time && time < span.end);
		assert(!i || span.start == time);
		assert(abs(span.offset) < 26 * SECS_PER_HOUR);
		assert(span.start < WEIR_FIRST_SECOND ||
		       is_same(span, weir_zone_span(zone, span.start)));
		assert(span.end > WEIR_LAST_SECOND ||
		       is_same(span, weir_zone_span(zone, span.end - 1)));
		time = span.end;
	}
}

bool try_zone(const uint8_t *data, size_t len)
{
	uint64_t number = digest(data, len);
	int64_t time = time_from(number), change;
	struct weir_cron cron;
	int ret;

	assert(!weir_cron_read(number >> 63 ? "30 2 * * *" : "0 * * * *",
			       &cron));
	ret = load(data, len, &cron.zone);
	if (ret) {
		assert(ret == -EBADMSG);
		return false;
	}
	check_spans(cron.zone, time);
	change = weir_zone_span(cron.zone, time).end;
	check_next(&cron, change < WEIR_LAST_SECOND ? change - 1 : time);
	free(cron.zone);
	return true;
}
