// SPDX-License-Identifier: GPL-2.0-only
/* Cron expressions and time zones. host/cron_peers.py adds random cases. */
#include <errno.h>
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <time.h>
#include <weir_schedule.h>

#include "util.h"

#define BERLIN "Europe/Berlin"

/* @times are the first few after @from. Each may leave out its end. */
static void expect(const char *expression, const char *zone, const char *from,
		   const char *times)
{
	char text[WEIR_TIME_SIZE];
	struct weir_cron *cron;
	int64_t time;

	CHECK_EQ(0, weir_cron_parse(expression, zone, &cron));
	CHECK_EQ(0, weir_cron_parse_time(cron, from, &time));
	for (size_t len; (len = strcspn(times, " "));
	     times += len + !!times[len]) {
		CHECK_EQ(0, weir_cron_next(cron, time, &time));
		CHECK_EQ(0, weir_cron_format_time(cron, time, text));
		if (strncmp(text, times, len))
			FAIL("'%s' gave %s, not %.*s", expression, text,
			     (int)len, times);
	}
	weir_cron_free(cron);
}

/* January 1 was a Thursday. */
static void in_2026(const char *expression, const char *times)
{
	expect(expression, "UTC", "2026-01-01", times);
}

static void refused(const char *expression, const char *zone, int error,
		    const char *words)
{
	struct weir_cron *cron = NULL;
	int ret = weir_cron_parse(expression, zone, &cron);

	if (ret != error || cron || !strstr(weir_last_error(), words))
		FAIL("'%s' gave %d: %s", expression, ret, weir_last_error());
}

TEST(five_fields_take_either_day_and_six_take_both)
{
	in_2026("0 0 13 * 5", "2026-01-02 2026-01-09 2026-01-13 2026-01-16");
	in_2026("0 0 0 13 * 5", "2026-02-13 2026-03-13 2026-11-13");
	in_2026("0 0 */2 * 5", "2026-01-09 2026-01-23 2026-02-13");
	in_2026("0 0 1-31/2 * 5", "2026-01-02 2026-01-03 2026-01-05");
	in_2026("0 0 30 2 1", "2026-02-02");
}

TEST(names_ranges_and_steps)
{
	in_2026(" 5,50-52\t4 * Mar,dec * ",
		"2026-03-01T04:05 2026-03-01T04:50");
	in_2026("20/25 * * * * *",
		"2026-01-01T00:00:20 2026-01-01T00:00:45 2026-01-01T00:01:20");
	in_2026("0 0 * * sat-sun", "2026-01-03 2026-01-04 2026-01-10");
	in_2026("0 0 * * 7-1", "2026-01-04 2026-01-05 2026-01-11");
	in_2026("0 0 * * sun-sun", "2026-01-04 2026-01-11");
	in_2026("0 0 * * */2", "2026-01-03 2026-01-04 2026-01-06");
	in_2026("0 0 0 * * */2", "2026-01-02 2026-01-04 2026-01-05");
}

TEST(macros)
{
	in_2026("@hourly", "2026-01-01T01:00:00 2026-01-01T02:00:00");
	in_2026("@daily", "2026-01-02T00:00:00 2026-01-03T00:00:00");
	in_2026("@MIDNIGHT", "2026-01-02T00:00:00");
	in_2026("@weekly", "2026-01-04T00:00:00 2026-01-11");
	in_2026("@monthly", "2026-02-01T00:00:00 2026-03-01");
	in_2026("@yearly", "2027-01-01T00:00:00 2028-01-01");
	in_2026("@annually", "2027-01-01T00:00:00");
}

TEST(last_and_nearest_days)
{
	in_2026("0 0 0 L * ?", "2026-01-31 2026-02-28 2026-03-31");
	in_2026("0 0 0 L-29 * ?", "2026-01-02 2026-03-02 2026-04-01");
	in_2026("0 0 0 lw * ?", "2026-01-30 2026-02-27 2026-03-31");
	in_2026("0 0 0 LW 5 ?", "2026-05-29");
	in_2026("0 0 0 10W * ?", "2026-01-09 2026-02-10");
	in_2026("0 0 0 1W 2,8 ?", "2026-02-02 2026-08-03");
	in_2026("0 0 0 31W * ?", "2026-01-30 2026-03-31 2026-07-31");
	in_2026("0 0 0 5,L-1,18W * ?", "2026-01-05 2026-01-19 2026-01-30");
	in_2026("0 0 0 ? * TUE#2,7L,sat#5", "2026-01-13 2026-01-25 2026-01-31");
}

TEST(rare_dates_and_the_ends_of_time)
{
	struct weir_cron *cron;
	int64_t time;

	expect("0 0 0 29 2 SUN", "UTC", "2088-03-01", "2128-02-29");
	expect("@daily", "UTC", "0001-01-01", "0001-01-02");
	expect("59 23 * * *", "UTC", "1969-12-31",
	       "1969-12-31T23:59 1970-01-01");

	CHECK_EQ(0, weir_cron_parse("@yearly", BERLIN, &cron));
	CHECK_EQ(0, weir_cron_parse_time(cron, "9999-06-01", &time));
	CHECK_EQ(-ERANGE, weir_cron_next(cron, time, &time));
	CHECK_EQ(-ERANGE, weir_cron_next(cron, INT64_MAX, &time));
	CHECK_EQ(-ERANGE, weir_cron_next(cron, INT64_MIN, &time));
	weir_cron_free(cron);
}

TEST(a_fixed_time_runs_after_a_gap)
{
	expect("30 2 * * *", BERLIN, "2026-03-28T12:00",
	       "2026-03-29T03:00:00+02:00 2026-03-30T02:30:00+02:00");
	expect("0,30 2,3 * * *", BERLIN, "2026-03-29",
	       "2026-03-29T03:00 2026-03-29T03:30 2026-03-30T02:00");
	expect("15 2 * * *", "Australia/Lord_Howe", "2126-10-06",
	       "2126-10-06T02:30:00+11:00");
	/* Samoa left out December 30. */
	expect("0 9 * * *", "Pacific/Apia", "2011-12-29T10:00",
	       "2011-12-31T00:00:00+14:00 2011-12-31T09:00");
}

TEST(a_fixed_time_runs_once_in_a_repeated_hour)
{
	expect("30 2 * * *", BERLIN, "2026-10-25",
	       "2026-10-25T02:30:00+02:00 2026-10-26T02:30:00+01:00");
	expect("30 2 * * *", BERLIN, "2026-10-25T02:10+01:00", "2026-10-26");
}

TEST(wildcards_follow_real_time)
{
	expect("30 * * * *", BERLIN, "2026-03-29T01:00",
	       "2026-03-29T01:30:00+01:00 2026-03-29T03:30:00+02:00");
	expect("30 0-23 * * *", BERLIN, "2026-10-25T02:00",
	       "2026-10-25T02:30:00+02:00 2026-10-25T02:30:00+01:00");
	expect("*/30 2 * * *", BERLIN, "2026-03-29", "2026-03-30T02:00");
}

TEST(a_bad_expression_names_its_field)
{
	static const char *const cases[][2] = {
		{ "60 * * * * *", "second field '60'" },
		{ "60 * * * *", "minute field '60'" },
		{ "-1 * * * *", "minute" },
		{ "1,,2 * * * *", "minute" },
		{ "1, * * * *", "minute" },
		{ "*/0 * * * *", "step" },
		{ "*-5 * * * *", "minute" },
		{ "4294967297 * * * *", "minute" },
		{ "* 24 * * *", "hour" },
		{ "* 22-2 * * *", "backwards" },
		{ "* * ? * * *", "hour" },
		{ "* * 0 * *", "day-of-month" },
		{ "* * L * *", "six fields" },
		{ "* * * * 5#2", "six fields" },
		{ "* * * L-31 * *", "day-of-month" },
		{ "* * * 1-5W * *", "day-of-month" },
		{ "* * * January *", "month field 'January'" },
		{ "* * * * 8", "day-of-week" },
		{ "* * * * * L", "day-of-week" },
		{ "* * * * * 1#6", "day-of-week" },
		{ "* * * * \033[m", "'?[m'" },
		{ "", "has 0" },
		{ "* * * *", "has 4" },
		{ "* * * * * * 2030", "has 7" },
		{ "@reboot", "'@reboot'" },
		{ "0 0 30 2 *", "never fire" },
		{ "0 0 0 31 4,6 ?", "never fire" },
		{ "0 0 0 1 * MON#2", "never fire" },
		{ "0 0 0 LW * SUN", "never fire" },
	};
	char long_one[WEIR_CRON_MAX + 2];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		refused(cases[i][0], "UTC", -EINVAL, cases[i][1]);
	snprintf(long_one, sizeof(long_one), "%*s", WEIR_CRON_MAX, "@daily");
	in_2026(long_one, "2026-01-02");
	snprintf(long_one, sizeof(long_one), "%*s", WEIR_CRON_MAX + 1,
		 "@daily");
	refused(long_one, "UTC", -EINVAL, "at most");
}

TEST(times_as_text)
{
	static const char *const good[] = {
		"2026-07-01T10:00:00Z",	 "2026-07-01T12:00",
		"2026-07-01 12:00:00.9", "20260701T0630-0330",
		"2026-07-01t11+01",
	};
	static const char *const bad[] = {
		"",
		"now",
		"2026-02-29",
		"2026-7-1",
		"2026-07-01T",
		"2026-07-01T24:00",
		"2026-07-01T10:",
		"2026-07-01T10:00+",
		"2026-07-01T10:00Zx",
	};
	struct weir_cron *cron;
	int64_t time;

	CHECK_EQ(0, weir_cron_parse("@daily", BERLIN, &cron));
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		CHECK_EQ(0, weir_cron_parse_time(cron, good[i], &time));
		CHECK_EQ(1782900000, time);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_EQ(-EINVAL, weir_cron_parse_time(cron, bad[i], &time));
	weir_cron_free(cron);
}

TEST(odd_zone_names)
{
	refused("@daily", "Mars/Olympus", -ENOENT,
		"no time zone 'Mars/Olympus'");
	refused("@daily", "Europe/Berlin/x", -ENOENT, "no time zone");
	refused("@daily", "Europe", -EBADMSG, "not a regular file");
	refused("@daily", "Europe/../UTC", -EINVAL, "not the name");
	refused("@daily", "/usr/share/zoneinfo/UTC", -EINVAL, "not the name");
	refused("@daily", "New York", -EINVAL, "not the name");
}

static void noon_under(const char *tz, const char *day, const char *offset)
{
	char wanted[WEIR_TIME_SIZE];

	setenv("TZ", tz, 1);
	snprintf(wanted, sizeof(wanted), "%sT12:00:00%s", day, offset);
	expect("0 12 * * *", NULL, day, wanted);
}

TEST(the_default_zone_is_the_process_s)
{
	noon_under("Asia/Kathmandu", "2026-01-01", "+05:45");
	noon_under(":/usr/share/zoneinfo/Asia/Tokyo", "2026-01-01", "+09:00");
	noon_under("", "2026-01-01", "+00:00");
	noon_under("<-0330>3:30", "2026-01-01", "-03:30");
	noon_under("AAA5BBB", "2026-07-01", "-04:00");
	noon_under("AAA0BBB-2,J60,300", "2028-02-29", "+00:00");
	noon_under("AAA0BBB-2,59,300", "2028-02-29", "+02:00");
	noon_under("AAA5BBB,0/0,J365/25", "2026-01-01", "-04:00");

	setenv("TZ", "Nowhere", 1);
	refused("@daily", NULL, -ENOENT, "$TZ is 'Nowhere'");
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	refused("0 * 2 ? 3 SUNL", NULL, -EINVAL, "daylight saving");
}

TEST(the_process_keeps_its_zone)
{
	setenv("TZ", "AAA3", 1);
	tzset();
	setenv("TZ", "BBB4", 1);
	expect("@daily", "Asia/Tokyo", "2026-01-01",
	       "2026-01-02T00:00:00+09:00");
	expect("@daily", NULL, "2026-01-01", "2026-01-02T00:00:00-04:00");
	EXPECT_STREQ("BBB4", getenv("TZ"));
	EXPECT_STREQ("AAA", tzname[0]);
}

FIXTURE(zone_file) {
	unsigned char bytes[8192];
	size_t len;
	int fd; /* $TZ names it */
};

FIXTURE_SETUP(zone_file)
{
	FILE *real = fopen("/usr/share/zoneinfo/" BERLIN, "r");
	char path[32];

	CHECK(real);
	self->len = fread(self->bytes, 1, sizeof(self->bytes), real);
	fclose(real);
	self->fd = memfd_create("zone", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", self->fd);
	setenv("TZ", path, 1);
}

FIXTURE_TEARDOWN(zone_file)
{
	close(self->fd);
}

TEST_F(zone_file, one_that_is_cut_short_is_refused)
{
	CHECK_EQ(self->len, write(self->fd, self->bytes, self->len));
	expect("@daily", NULL, "2026-07-01", "2026-07-02T00:00:00+02:00");
	for (int len = self->len - 1; len >= 0; len -= len > 50 ? 7 : 1) {
		CHECK_EQ(0, ftruncate(self->fd, len));
		refused("@daily", NULL, -EBADMSG, "as a time zone");
	}
	CHECK_EQ(0, ftruncate(self->fd, 1 << 30));
	refused("@daily", NULL, -EBADMSG, "larger");
}

TEST_F(zone_file, the_first_version_has_no_closing_rule)
{
	/* One change, at the second 65,536, from -01:00 to +02:00. */
	static const unsigned char file[] = {
		'T',	  'Z',	'i',  'f',  [35] = 1, [39] = 2, [45] = 1,
		[48] = 1, 0xff, 0xff, 0xf1, 0xf0,     0,	0,
		0,	  0,	0x1c, 0x20, 0,	      0,
	};

	CHECK_EQ(sizeof(file), write(self->fd, file, sizeof(file)));
	expect("0 12 * * *", NULL, "1970-01-01",
	       "1970-01-01T12:00:00-01:00 1970-01-02T12:00:00+02:00");
}

TEST_F(zone_file, damage_is_refused_or_harmless)
{
	unsigned int refusals = 0;
	uint64_t seed = 1;

	for (unsigned int round = scaled(600); round; round--) {
		unsigned char byte = random_below(&seed, 256);
		int64_t from = random_below(&seed, UINT32_MAX), next;
		struct weir_cron *cron;
		int ret;

		CHECK_EQ(self->len,
			 pwrite(self->fd, self->bytes, self->len, 0));
		CHECK_EQ(1, pwrite(self->fd, &byte, 1,
				   random_below(&seed, self->len)));
		ret = weir_cron_parse("30 2 * * *", NULL, &cron);
		if (ret) {
			CHECK_EQ(-EBADMSG, ret);
			refusals++;
			continue;
		}
		CHECK_EQ(0, weir_cron_next(cron, from, &next));
		CHECK(next > from && next < from + 4 * 86400);
		weir_cron_free(cron);
	}
	CHECK(refusals);
}

TEST_HARNESS_MAIN
