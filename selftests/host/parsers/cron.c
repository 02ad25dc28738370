// SPDX-License-Identifier: GPL-2.0-only
/* Cron expressions and ISO 8601 times, in real zones. */
#include <ctype.h>

#include "cron.h"
#include "target.h"

/* With shifts of half an hour, at midnight, backwards, and of a whole day. */
static const char *const zone_names[] = {
	"UTC",
	"Europe/Paris",
	"Australia/Lord_Howe",
	"America/Havana",
	"Europe/Dublin",
	"Pacific/Apia",
};

static struct weir_zone *zone_from(uint64_t number)
{
	static struct weir_zone *zones[ARRAY_SIZE(zone_names)];
	size_t i = number % ARRAY_SIZE(zones);

	assert(zones[i] || !weir_zone_load(zone_names[i], &zones[i]));
	return zones[i];
}

static bool has(const struct weir_cron *cron, enum weir_cron_field field,
		int value)
{
	return cron->sets[field] >> value & 1;
}

static bool has_marks(const struct weir_cron *cron)
{
	static const u8 none[sizeof(cron->nth_weekdays)];

	return cron->before_last || cron->nearest_workday ||
	       cron->last_workday || cron->last_weekdays ||
	       memcmp(cron->nth_weekdays, none, sizeof(none));
}

/* By the C library's calendar. */
static bool matches(const struct weir_cron *cron, time_t local)
{
	bool day, weekday;
	struct tm tm;

	gmtime_r(&local, &tm);
	day = has(cron, WEIR_CRON_DAY, tm.tm_mday);
	weekday = has(cron, WEIR_CRON_WEEKDAY, tm.tm_wday);
	return has(cron, WEIR_CRON_SECOND, tm.tm_sec) &&
	       has(cron, WEIR_CRON_MINUTE, tm.tm_min) &&
	       has(cron, WEIR_CRON_HOUR, tm.tm_hour) &&
	       has(cron, WEIR_CRON_MONTH, tm.tm_mon + 1) &&
	       (has_marks(cron) ||
		(cron->either_day ? day || weekday : day && weekday));
}

static void check_round_trip(const struct weir_cron *cron, int64_t time)
{
	char text[WEIR_TIME_SIZE];
	int64_t again;

	assert(!weir_cron_format_time(cron, time, text));
	/* POSIX allows offsets of a day and more, and ISO 8601 does not. */
	if (abs(weir_zone_span(cron->zone, time).offset) >= SECS_PER_DAY)
		return;
	assert(!weir_cron_parse_time(cron, text, &again) && again == time);
}

int64_t check_next(const struct weir_cron *cron, int64_t after)
{
	int64_t next, again;
	struct weir_span span;
	int ret = weir_cron_next(cron, after, &next);

	if (ret == -ERANGE)
		return INT64_MAX;
	assert(!ret && next > after);
	assert(!weir_cron_next(cron, next - 1, &again) && again == next);
	assert(!weir_cron_next(cron, after + (next - after) / 2, &again) &&
	       again == next);

	/* A time that the clocks skip fires as they change. */
	span = weir_zone_span(cron->zone, next);
	assert(matches(cron, next + span.offset) ||
	       (cron->fixed_time && next == span.start));
	check_round_trip(cron, next);
	return next;
}

/* A second, a minute, an hour and a day before @next, well after a change. */
static void check_none_missed(const struct weir_cron *cron, int64_t after,
			      int64_t next)
{
	static const int steps[] = { 1, 60, SECS_PER_HOUR, SECS_PER_DAY };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		int64_t time = next - steps[i];
		struct weir_span span = weir_zone_span(cron->zone, time);

		assert(time <= after || time - SECS_PER_DAY < span.start ||
		       !matches(cron, time + span.offset));
	}
}

static void check_expression(const struct weir_cron *cron, uint64_t number)
{
	int64_t after = time_from(number), next = check_next(cron, after);
	int64_t change = weir_zone_span(cron->zone, after).end;

	if (next != INT64_MAX && !has_marks(cron))
		check_none_missed(cron, after, next);
	if (change < WEIR_LAST_SECOND)
		check_next(cron, change - 1 - number % SECS_PER_HOUR);
}

static void check_any_case(char *text, const struct weir_cron *cron)
{
	struct weir_cron lower;

	for (char *c = text; *c; c++)
		*c = tolower(*c);
	assert(!weir_cron_read(text, &lower));
	assert(!memcmp(lower.sets, cron->sets, sizeof(lower.sets)));
}

/* Not by weir_cron_parse(), which reads the clock: a seed must repeat a run. */
bool try_cron(const uint8_t *data, size_t len)
{
	char *text = strndup((const char *)data, len);
	uint64_t number = digest(data, len);
	struct weir_cron cron;
	int ret = weir_cron_read(text, &cron);
	int64_t time;

	cron.zone = zone_from(number >> 48);
	if (!ret) {
		check_expression(&cron, number);
		check_any_case(text, &cron);
	} else {
		assert(ret == -EINVAL);
		ret = weir_cron_parse_time(&cron, text, &time);
		if (!ret && time > WEIR_FIRST_SECOND + SECS_PER_DAY &&
		    time < WEIR_LAST_SECOND - SECS_PER_DAY)
			check_round_trip(&cron, time);
	}
	free(text);
	return !ret;
}
