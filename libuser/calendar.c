// SPDX-License-Identifier: MIT
/* The Gregorian calendar, and the scanning that its parsers share. */
#include "calendar.h"

#define DAYS_BEFORE_1970 719162
#define DAYS_IN_400_YEARS 146097

int weir_month_length(int year, int month)
{
	if (month == 2)
		return 28 + (!(year % 4) && (year % 100 || !(year % 400)));
	return 30 + (month + (month > 7)) % 2;
}

s64 weir_days_of(struct weir_date date)
{
	s64 years = date.year - 1;
	s64 days = 365 * years + weir_floor_div(years, 4) -
		   weir_floor_div(years, 100) + weir_floor_div(years, 400);

	for (int month = 1; month < date.month; month++)
		days += weir_month_length(date.year, month);
	return days + date.day - 1 - DAYS_BEFORE_1970;
}

struct weir_date weir_date_of(s64 days)
{
	/* The mean year gives an estimate that is at most two too late. */
	struct weir_date date = {
		1971 + weir_floor_div(days * 400, DAYS_IN_400_YEARS), 1, 1
	};

	while (weir_days_of(date) > days)
		date.year--;
	date.day += days - weir_days_of(date);
	while (date.day > weir_month_length(date.year, date.month))
		date.day -= weir_month_length(date.year, date.month++);
	return date;
}

/* Day 0 was a Thursday. */
int weir_weekday_of(s64 days)
{
	return (days % 7 + 11) % 7;
}

bool weir_skip_char(const char **at, char wanted)
{
	if (**at != wanted)
		return false;
	++*at;
	return true;
}

/* Digits alone, where strtol() would take blanks and a sign too. */
bool weir_scan_number(const char **at, int least, int most, int *value)
{
	const char *first = *at;
	s64 number = 0;

	for (; **at >= '0' && **at <= '9'; ++*at)
		number = min(10 * number + (**at - '0'), (s64)INT32_MAX);
	*value = number;
	return *at != first && number >= least && number <= most;
}
