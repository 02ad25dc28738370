// SPDX-License-Identifier: MIT
/* Numbers, sizes, durations, modes, groups and policies, read from text. */
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "values.h"

struct unit {
	const char *suffix;
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "", 1 },	    { "B", 1 },		{ "K", 1 << 10 },
	{ "KiB", 1 << 10 }, { "M", 1 << 20 },	{ "MiB", 1 << 20 },
	{ "G", 1 << 30 },   { "GiB", 1 << 30 }, {},
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "ms", NSEC_PER_MSEC },
	{ "s", NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC },
	{},
};

static const char *const overflow_names[] = {
	[WEIR_OVERFLOW_WAIT] = "wait",
	[WEIR_OVERFLOW_REJECT] = "reject",
	[WEIR_OVERFLOW_DISCARD] = "discard",
	[WEIR_OVERFLOW_DISCARD_OLDEST] = "discard-oldest",
};

/*
 * Returns the end of the digits, or NULL if there are none or too many.
 * strtoull() would also take spaces and signs, and turn -1 into a huge number.
 */
static const char *scan_digits(const char *text, int base, uint64_t *value)
{
	const char *at;

	*value = 0;
	for (at = text; *at >= '0' && *at < '0' + base; at++)
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, *at - '0', value))
			return NULL;
	return at == text ? NULL : at;
}

static bool parse_number(const char *text, int base, uint64_t max,
			 uint64_t *value)
{
	const char *end = scan_digits(text, base, value);

	return end && !*end && *value <= max;
}

/* Like 2s or 1.5KiB. It must come to a whole number of the smallest unit. */
static bool parse_quantity(const char *text, const struct unit *unit,
			   uint64_t *value)
{
	const char *end = scan_digits(text, 10, value);
	uint64_t fraction = 0, divisor = 1;

	if (end && *end == '.') {
		const char *digit = end + 1;

		end = scan_digits(digit, 10, &fraction);
		for (; end && digit < end; digit++)
			if (__builtin_mul_overflow(divisor, 10, &divisor))
				return false;
	}
	if (!end)
		return false;

	while (unit->suffix && strcmp(unit->suffix, end) != 0)
		unit++;
	return unit->suffix &&
	       !__builtin_mul_overflow(*value, unit->scale, value) &&
	       !__builtin_mul_overflow(fraction, unit->scale, &fraction) &&
	       fraction % divisor == 0 &&
	       !__builtin_add_overflow(*value, fraction / divisor, value);
}

uint64_t option_number(const struct args *args, uint64_t min, uint64_t max)
{
	char wanted[80];
	uint64_t number;

	if (parse_number(option_text(args), 10, max, &number) && number >= min)
		return number;
	/* Naming the limit of the type would promise too much. */
	if (max >= INT32_MAX && number <= max)
		snprintf(wanted, sizeof(wanted), "a whole number from %" PRIu64,
			 min);
	else
		snprintf(wanted, sizeof(wanted),
			 "a whole number from %" PRIu64 " to %" PRIu64, min,
			 max);
	bad_value(args, wanted);
}

uint32_t option_limit(const struct args *args)
{
	const char *text = option_text(args);
	uint64_t limit;

	if (!strcmp(text, UNLIMITED_NAME))
		return WEIR_UNLIMITED;
	if (!parse_number(text, 10, WEIR_UNLIMITED - 1, &limit) || !limit)
		bad_value(args, "a whole number from 1, or " UNLIMITED_NAME);
	return limit;
}

uint64_t option_size(const struct args *args)
{
	uint64_t bytes;

	if (!parse_quantity(option_text(args), size_units, &bytes) || !bytes)
		bad_value(args, "a size above 0, like 512 or 64KiB");
	return bytes;
}

int64_t option_duration(const struct args *args)
{
	const char *text = option_text(args);
	uint64_t ns;

	if (!strcmp(text, "0"))
		return 0;
	if (!parse_quantity(text, time_units, &ns) || ns > INT64_MAX)
		bad_value(args, "a duration like 2s, 500ms or 0");
	return ns;
}

mode_t option_mode(const struct args *args)
{
	uint64_t mode;

	if (!parse_number(option_text(args), 8, ACCESSPERMS, &mode))
		bad_value(args, "an octal mode like 0660");
	return mode;
}

gid_t option_group(const struct args *args)
{
	const struct group *group = getgrnam(option_text(args));
	uint64_t gid;

	if (group)
		return group->gr_gid;
	if (!parse_number(option_text(args), 10, (gid_t)-1 - 1, &gid))
		bad_value(args, "the name or number of a group");
	return gid;
}

enum weir_overflow option_overflow(const struct args *args)
{
	for (size_t i = 0; i < ARRAY_SIZE(overflow_names); i++)
		if (!strcmp(option_text(args), overflow_names[i]))
			return i;
	bad_value(args, OVERFLOW_NAMES);
}

const char *overflow_name(enum weir_overflow overflow)
{
	if (overflow >= ARRAY_SIZE(overflow_names))
		return "unknown";
	return overflow_names[overflow];
}
