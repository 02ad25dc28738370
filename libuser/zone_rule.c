// SPDX-License-Identifier: MIT
/* POSIX time-zone rules, with the wider hours that RFC 8536 allows. */
#include "calendar.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
/* For a rule that names a daylight-saving time and gives no dates. */
#define DEFAULT_DATES ",M3.2.0,M11.1.0"

static bool skip_abbreviation(const char **at)
{
	bool quoted = weir_skip_char(at, '<');
	size_t len = strspn(*at, quoted ? LETTERS "0123456789+-" : LETTERS);

	*at += len;
	return len >= 3 && (!quoted || weir_skip_char(at, '>'));
}

static bool scan_time(const char **at, int max_hours, int *time)
{
	bool negative = !weir_skip_char(at, '+') && weir_skip_char(at, '-');
	int part;

	if (!weir_scan_number(at, 0, max_hours, &part))
		return false;
	*time = part * SECS_PER_HOUR;
	for (int unit = 60; unit && weir_skip_char(at, ':'); unit /= 60) {
		if (!weir_scan_number(at, 0, 59, &part))
			return false;
		*time += part * unit;
	}
	if (negative)
		*time = -*time;
	return true;
}

/* POSIX counts westwards. */
static bool scan_offset(const char **at, int *offset)
{
	int west;

	if (!scan_time(at, 24, &west))
		return false;
	*offset = -west;
	return true;
}

static bool scan_day(const char **at, struct weir_rule_date *date)
{
	if (**at == 'M' || **at == 'J')
		date->form = *(*at)++;
	if (date->form != 'M')
		return weir_scan_number(at, date->form == 'J', 365, &date->day);
	return weir_scan_number(at, 1, 12, &date->month) &&
	       weir_skip_char(at, '.') &&
	       weir_scan_number(at, 1, 5, &date->week) &&
	       weir_skip_char(at, '.') &&
	       weir_scan_number(at, 0, 6, &date->day);
}

static bool scan_date(const char **at, struct weir_rule_date *date)
{
	date->time = 2 * SECS_PER_HOUR;
	return weir_skip_char(at, ',') && scan_day(at, date) &&
	       (!weir_skip_char(at, '/') || scan_time(at, 167, &date->time));
}

bool weir_rule_parse(const char *text, struct weir_rule *rule)
{
	*rule = (struct weir_rule){};
	if (!skip_abbreviation(&text) || !scan_offset(&text, &rule->offsets[0]))
		return false;
	if (!*text)
		return true;

	rule->has_summer = true;
	rule->offsets[1] = rule->offsets[0] + SECS_PER_HOUR;
	if (!skip_abbreviation(&text) ||
	    (*text && *text != ',' && !scan_offset(&text, &rule->offsets[1])))
		return false;
	if (!*text)
		text = DEFAULT_DATES;
	return scan_date(&text, &rule->ends[0]) &&
	       scan_date(&text, &rule->ends[1]) && !*text;
}

static s64 day_in(int year, const struct weir_rule_date *date)
{
	s64 first =
		weir_days_of((struct weir_date){ year, date->month ?: 1, 1 });
	int day;

	if (!date->form)
		return first + date->day;
	/* This form never counts February 29. */
	if (date->form == 'J')
		return first + date->day - 1 +
		       (date->day >= 60 && weir_month_length(year, 2) == 29);

	day = (date->day - weir_weekday_of(first) + 7) % 7 +
	      7 * (date->week - 1);
	return first +
	       (day < weir_month_length(year, date->month) ? day : day - 7);
}

struct weir_span weir_rule_span(const struct weir_rule *rule, s64 time)
{
	struct weir_span span = { INT64_MIN, INT64_MAX, rule->offsets[0] };
	int year = weir_date_of(weir_floor_div(time, SECS_PER_DAY)).year;

	/* A year's changes can lie up to a week outside it. */
	for (int y = year - 2; rule->has_summer && y <= year + 2; y++) {
		for (int summer = 0; summer < 2; summer++) {
			const struct weir_rule_date *end = &rule->ends[summer];
			s64 change = day_in(y, end) * SECS_PER_DAY + end->time -
				     rule->offsets[summer];

			/* A summer that lasts all year ends as the next begins. */
			if (change > time) {
				span.end = min(span.end, change);
			} else if (change >= span.start) {
				span.start = change;
				span.offset = rule->offsets[!summer];
			}
		}
	}
	return span;
}
