// SPDX-License-Identifier: MIT
/* When a cron expression fires next. */
#include <stdlib.h>

#include "cron.h"

/* The rarest date, February 29 on a given weekday, can take 40 years. */
#define HORIZON (41 * 366 * SECS_PER_DAY)
#define NO_MATCH INT64_MAX

struct day {
	int number; /* in its month */
	int month_length;
	int weekday;
};

static bool has(u64 set, int value)
{
	return set >> value & 1;
}

/* As in Spring, it never leaves the month, and a last Sunday has no Monday. */
static bool is_nearest_workday(u32 set, struct day day)
{
	if (has(set, day.number))
		return true;
	if (day.weekday == WEIR_FRIDAY)
		return day.number < day.month_length &&
		       has(set, day.number + 1);
	return day.weekday == WEIR_MONDAY &&
	       (has(set, day.number - 1) || (day.number == 3 && has(set, 1)));
}

static bool matches_day_of_month(const struct weir_cron *cron, struct day day)
{
	int left = day.month_length - day.number;

	if (has(cron->sets[WEIR_CRON_DAY], day.number) ||
	    has(cron->before_last, left))
		return true;
	if (day.weekday == WEIR_SATURDAY || day.weekday == WEIR_SUNDAY)
		return false;
	return is_nearest_workday(cron->nearest_workday, day) ||
	       (cron->last_workday &&
		left <= (day.weekday == WEIR_FRIDAY ? 2 : 0));
}

static bool matches_day(const struct weir_cron *cron, struct day day)
{
	u64 weekdays = cron->sets[WEIR_CRON_WEEKDAY] |
		       cron->nth_weekdays[(day.number - 1) / 7];

	if (day.number + 7 > day.month_length)
		weekdays |= cron->last_weekdays;
	if (cron->either_day)
		return has(weekdays, day.weekday) ||
		       matches_day_of_month(cron, day);
	return has(weekdays, day.weekday) && matches_day_of_month(cron, day);
}

/* The first match in a day from its second @time on, or SECS_PER_DAY. */
static int match_time(const struct weir_cron *cron, int time)
{
	while (time < SECS_PER_DAY) {
		u64 seconds = cron->sets[WEIR_CRON_SECOND] >> time % 60;

		if (!has(cron->sets[WEIR_CRON_HOUR], time / SECS_PER_HOUR))
			time += SECS_PER_HOUR - time % SECS_PER_HOUR;
		else if (!has(cron->sets[WEIR_CRON_MINUTE], time / 60 % 60) ||
			 !seconds)
			time += SECS_PER_MINUTE - time % SECS_PER_MINUTE;
		else
			return time + __builtin_ctzll(seconds);
	}
	return time;
}

/* The first match from @from on and before @end, all in local time. */
static s64 match_local(const struct weir_cron *cron, s64 from, s64 end)
{
	for (s64 days = weir_floor_div(from, SECS_PER_DAY);
	     days * SECS_PER_DAY < end; days++) {
		struct weir_date date = weir_date_of(days);
		struct day day = {
			.number = date.day,
			.month_length =
				weir_month_length(date.year, date.month),
			.weekday = weir_weekday_of(days),
		};
		s64 midnight = days * SECS_PER_DAY;
		int time;

		if (!has(cron->sets[WEIR_CRON_MONTH], date.month)) {
			days += day.month_length - day.number;
			continue;
		}
		if (!matches_day(cron, day))
			continue;
		time = match_time(cron, max(from - midnight, 0));
		if (time < SECS_PER_DAY)
			return midnight + time < end ? midnight + time :
						       NO_MATCH;
	}
	return NO_MATCH;
}

/*
 * The local time at which to search from @time on. A fixed-time job goes on from
 * where the clocks stood before they changed: so it catches up on a gap, and
 * passes over an hour that is repeated.
 */
static s64 local_start(const struct weir_cron *cron,
		       const struct weir_span *span, s64 time)
{
	s64 local = time + span->offset, before;

	if (!cron->fixed_time || span->start < time - 3 * SECS_PER_DAY)
		return local;
	before = span->start +
		 weir_zone_span(cron->zone, span->start - 1).offset;
	return time == span->start ? before : max(local, before);
}

static s64 match(const struct weir_cron *cron, s64 time)
{
	s64 horizon = time + HORIZON;

	while (time < horizon) {
		struct weir_span span = weir_zone_span(cron->zone, time);
		s64 end = min(span.end, horizon);
		s64 local = match_local(cron, local_start(cron, &span, time),
					min(end + span.offset,
					    WEIR_LAST_SECOND + 1));

		if (local != NO_MATCH)
			return max(local - span.offset, time);
		time = end;
	}
	return NO_MATCH;
}

int weir_cron_next(const struct weir_cron *cron, int64_t after, int64_t *next)
{
	s64 time;

	if (!cron || !next)
		return weir_fail(-EINVAL,
				 "the expression or the result pointer is null");
	if (after < WEIR_FIRST_SECOND || after > WEIR_LAST_SECOND)
		return weir_fail(-ERANGE,
				 "the time is outside the years 1 to 9999");
	time = match(cron, after + 1);
	if (time == NO_MATCH)
		return weir_fail(
			-ERANGE,
			"the expression does not fire again within 41 years, or before the year 10000");
	*next = time;
	return 0;
}

static int check_that_it_fires(const struct weir_cron *cron)
{
	if (match_local(cron, 0, HORIZON) == NO_MATCH)
		return weir_fail(
			-EINVAL,
			"the expression can never fire: no date fits its day-of-month, month and day-of-week fields");
	if (match(cron, time(NULL)) == NO_MATCH)
		return weir_fail(
			-EINVAL,
			"the expression can never fire: its hour field names only times that daylight saving skips");
	return 0;
}

int weir_cron_parse(const char *expression, const char *zone,
		    struct weir_cron **out)
{
	struct weir_cron *cron;
	int ret;

	if (!expression || !out)
		return weir_fail(-EINVAL,
				 "the expression or the result pointer is null");
	cron = calloc(1, sizeof(*cron));
	if (!cron)
		return weir_fail_errno(-ENOMEM);
	ret = weir_cron_read(expression, cron)		?:
		      weir_zone_load(zone, &cron->zone) ?:
		      check_that_it_fires(cron);
	if (ret)
		weir_cron_free(cron);
	else
		*out = cron;
	return ret;
}

void weir_cron_free(struct weir_cron *cron)
{
	if (cron)
		free(cron->zone);
	free(cron);
}
