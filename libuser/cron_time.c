// SPDX-License-Identifier: MIT
/* Times as ISO 8601 text, in the zone of a cron expression. */
#include <stdio.h>
#include <stdlib.h>

#include "cron.h"

static int fail_null(void)
{
	return weir_fail(-EINVAL,
			 "the expression, the text or the result is null");
}

int weir_cron_format_time(const struct weir_cron *cron, int64_t time,
			  char text[WEIR_TIME_SIZE])
{
	struct weir_date date;
	int offset, second, len;
	s64 days;

	if (!cron || !text)
		return fail_null();
	/* The last local second of the year 9999 can be in 10000 in UTC. */
	if (time < WEIR_FIRST_SECOND || time > WEIR_LAST_SECOND + SECS_PER_DAY)
		return weir_fail(-ERANGE,
				 "the time is outside the years 1 to 9999");
	offset = weir_zone_span(cron->zone, time).offset;
	days = weir_floor_div(time + offset, SECS_PER_DAY);
	second = time + offset - days * SECS_PER_DAY;
	date = weir_date_of(days);

	len = snprintf(text, WEIR_TIME_SIZE,
		       "%04d-%02d-%02dT%02d:%02d:%02d%c%02d:%02d", date.year,
		       date.month, date.day, second / SECS_PER_HOUR,
		       second / 60 % 60, second % 60, offset < 0 ? '-' : '+',
		       abs(offset) / SECS_PER_HOUR, abs(offset) / 60 % 60);
	/* Only the mean solar times of the past have these. */
	if (offset % 60)
		snprintf(text + len, WEIR_TIME_SIZE - len, ":%02d",
			 abs(offset) % 60);
	return 0;
}

static bool scan_digits(const char **at, size_t width, int least, int most,
			int *value)
{
	char digits[8] = "";
	const char *end = digits;

	memcpy(digits, *at, strnlen(*at, width));
	if (!weir_scan_number(&end, least, most, value) ||
	    end != digits + width)
		return false;
	*at += width;
	return true;
}

static bool scan_date(const char **at, struct weir_date *date)
{
	bool dashes;

	if (!scan_digits(at, 4, 1, 9999, &date->year))
		return false;
	dashes = weir_skip_char(at, '-');
	return scan_digits(at, 2, 1, 12, &date->month) &&
	       weir_skip_char(at, '-') == dashes &&
	       scan_digits(at, 2, 1, weir_month_length(date->year, date->month),
			   &date->day);
}

/* hh, hh:mm or hh:mm:ss, with or without the colons. */
static bool scan_clock(const char **at, int *seconds)
{
	int part;

	if (!scan_digits(at, 2, 0, 23, &part))
		return false;
	*seconds = part * SECS_PER_HOUR;
	for (int unit = SECS_PER_MINUTE; unit; unit /= 60) {
		bool colon = weir_skip_char(at, ':');

		if (!scan_digits(at, 2, 0, 59, &part))
			return !colon;
		*seconds += part * unit;
	}
	/* Nothing fires between seconds, so a fraction makes no difference. */
	return !(weir_skip_char(at, '.') || weir_skip_char(at, ',')) ||
	       weir_scan_number(at, 0, INT32_MAX, &part);
}

static bool scan_offset(const char **at, int *offset)
{
	bool west = weir_skip_char(at, '-');

	if (!west && !weir_skip_char(at, '+'))
		return weir_skip_char(at, 'Z') || weir_skip_char(at, 'z');
	if (!scan_clock(at, offset))
		return false;
	if (west)
		*offset = -*offset;
	return true;
}

/* For a time that is skipped or repeated, the offset from before the change. */
static int offset_of_local(const struct weir_zone *zone, s64 local)
{
	struct weir_span span = weir_zone_span(zone, local - 2 * SECS_PER_DAY);

	while (local - span.offset >= span.end) {
		struct weir_span next = weir_zone_span(zone, span.end);

		if (local - next.offset < next.start)
			break;
		span = next;
	}
	return span.offset;
}

static bool scan_time(const struct weir_zone *zone, const char *at,
		      int64_t *time)
{
	int second = 0, offset = 0;
	struct weir_date date;
	s64 local;

	if (!scan_date(&at, &date) ||
	    (*at && (!strchr("Tt ", *at++) || !scan_clock(&at, &second))))
		return false;
	local = weir_days_of(date) * SECS_PER_DAY + second;
	if (!*at)
		offset = offset_of_local(zone, local);
	else if (!scan_offset(&at, &offset) || *at)
		return false;
	*time = local - offset;
	return true;
}

int weir_cron_parse_time(const struct weir_cron *cron, const char *text,
			 int64_t *time)
{
	if (!cron || !text || !time)
		return fail_null();
	if (scan_time(cron->zone, text, time))
		return 0;
	return weir_fail(
		-EINVAL,
		"'%.64s' is not an ISO 8601 time, such as 2021-03-28T09:00:00+02:00",
		text);
}
