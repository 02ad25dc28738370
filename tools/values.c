// SPDX-License-Identifier: MIT
/* Options' values, read by the parser that property files use. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <weir_config.h>

#include "values.h"

static int64_t option_value(const struct args *args, enum weir_value_type type,
			    int64_t min, int64_t max, const char *wanted)
{
	int64_t value;

	if (weir_value_parse(type, option_text(args), &value) || value < min ||
	    value > max)
		bad_value(args, wanted);
	return value;
}

uint64_t option_number(const struct args *args, uint64_t min, uint64_t max)
{
	const char *text = option_text(args);
	int64_t parsed = 0;
	bool valid = *text != '-' &&
		     !weir_value_parse(WEIR_VALUE_INTEGER, text, &parsed);
	uint64_t number = parsed;
	char wanted[80];

	if (valid && number >= min && number <= max)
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
	if (!strcmp(option_text(args), UNLIMITED_NAME))
		return WEIR_UNLIMITED;
	return option_value(args, WEIR_VALUE_INTEGER, 1, WEIR_UNLIMITED - 1,
			    "a whole number from 1, or " UNLIMITED_NAME);
}

uint64_t option_size(const struct args *args)
{
	return option_value(args, WEIR_VALUE_SIZE, 1, INT64_MAX,
			    "a size above 0, like 512 or 64KiB");
}

int64_t option_duration(const struct args *args)
{
	return option_value(args, WEIR_VALUE_DURATION, 0, INT64_MAX,
			    "a duration like 2s, 500ms or 0");
}

mode_t option_mode(const struct args *args)
{
	return option_value(args, WEIR_VALUE_MODE, 0, INT64_MAX,
			    "an octal mode like 0660");
}

uid_t option_user(const struct args *args)
{
	return option_value(args, WEIR_VALUE_USER, 0, INT64_MAX,
			    "the name or number of a user");
}

gid_t option_group(const struct args *args)
{
	return option_value(args, WEIR_VALUE_GROUP, 0, INT64_MAX,
			    "the name or number of a group");
}

enum weir_overflow option_overflow(const struct args *args)
{
	return option_value(args, WEIR_VALUE_OVERFLOW, 0, INT64_MAX,
			    OVERFLOW_NAMES);
}

const char *overflow_name(enum weir_overflow overflow)
{
	return weir_value_name(WEIR_VALUE_OVERFLOW, overflow) ?: "unknown";
}
