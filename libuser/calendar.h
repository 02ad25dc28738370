/* SPDX-License-Identifier: MIT */
/*
 * Dates and time zones. The C library's conversions, even gmtime_r(), load the
 * one zone that the whole process shares, so none of them is used.
 */
#ifndef WEIR_CALENDAR_H
#define WEIR_CALENDAR_H

#include "internal.h"

#define SECS_PER_MINUTE 60
#define SECS_PER_HOUR 3600
#define SECS_PER_DAY 86400LL

/* 0001-01-01T00:00:00 and 9999-12-31T23:59:59 */
#define WEIR_FIRST_SECOND (-62135596800LL)
#define WEIR_LAST_SECOND 253402300799LL

enum weir_weekday {
	WEIR_SUNDAY,
	WEIR_MONDAY,
	WEIR_FRIDAY = 5,
	WEIR_SATURDAY
};

struct weir_date {
	int year;
	int month; /* from 1 */
	int day; /* from 1 */
};

/* calendar.c. Days count from 1970-01-01. */

static inline s64 weir_floor_div(s64 value, s64 by)
{
	return value / by - (value % by < 0);
}

int weir_month_length(int year, int month);
s64 weir_days_of(struct weir_date date);
struct weir_date weir_date_of(s64 days);
int weir_weekday_of(s64 days);
bool weir_skip_char(const char **at, char wanted);
bool weir_scan_number(const char **at, int least, int most, int *value);

/* zone_rule.c: a POSIX rule, such as CET-1CEST,M3.5.0,M10.5.0/3 */

/* Offsets are seconds east of Greenwich. */
struct weir_span {
	s64 start;
	s64 end; /* the first second that is not in it */
	int offset;
};

struct weir_rule_date {
	char form; /* 'M', 'J', or 0 for a day of the year from 0 */
	int month;
	int week; /* 5 is the last */
	int day;
	int time;
};

struct weir_rule {
	bool has_summer;
	int offsets[2]; /* standard, then daylight-saving */
	struct weir_rule_date ends[2]; /* of each of the two */
};

bool weir_rule_parse(const char *text, struct weir_rule *rule);
struct weir_span weir_rule_span(const struct weir_rule *rule, s64 time);

/* zone.c */

struct weir_zone;

/* The caller frees it with free(). */
int weir_zone_load(const char *name, struct weir_zone **out);
/* The stretch around @time in which the offset stays the same. */
struct weir_span weir_zone_span(const struct weir_zone *zone, s64 time);

#endif /* WEIR_CALENDAR_H */
