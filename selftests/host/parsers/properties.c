// SPDX-License-Identifier: GPL-2.0-only
/* Property files, with their placeholders and typed values. */
#include <ctype.h>
#include <math.h>

#include "properties.h"
#include "target.h"

#define DIGITS "0123456789"
#define PLAIN DIGITS "abcdefghijklmnopqrstuvwxyz.-"
/* It sorts early, and so is expanded before what it names. */
#define PROBE "\1probe"

static int parse(const void *text, size_t len, struct weir_config **config)
{
	int ret = weir_config_parse("file", text, len, config);
	unsigned int line = 0;

	if (ret) {
		assert(ret == -EINVAL || ret == -EILSEQ || ret == -ELOOP ||
		       ret == -EFBIG);
		assert(len > WEIR_CONFIG_BYTES_MAX ||
		       sscanf(weir_last_error(), "file:%u: ", &line) == 1);
		assert(line <= len);
	}
	return ret;
}

static void check_round_trip(const struct weir_config *config)
{
	struct weir_config *again;
	size_t len, lines = 0;
	char *text;
	FILE *out = open_memstream(&text, &len);

	assert(!weir_config_write(config, out) && !fclose(out));
	for (size_t i = 0; i < len; i++) {
		assert(text[i] == '\n' || !iscntrl((uint8_t)text[i]));
		lines += text[i] == '\n';
	}
	assert(lines == config->count);
	if (len <= WEIR_CONFIG_BYTES_MAX) {
		assert(!parse(text, len, &again));
		assert(!weir_config_differs(config, again, ""));
		weir_config_put(again);
	}
	free(text);
}

/* A value is the same when a placeholder asks for it first. */
static void check_placeholder(const uint8_t *data, size_t len,
			      const struct weir_property *property)
{
	struct weir_config *config;
	char *text;
	int ret;

	if (property->key[strspn(property->key, PLAIN)] ||
	    memmem(data, len, "probe", strlen("probe")))
		return;
	assert(asprintf(&text, PROBE "=${no" PROBE ":${%s}}\n%.*s",
			property->key, (int)len, data) > 0);
	ret = parse(text, strlen(text), &config);
	free(text);
	/* The probe takes some of each limit. */
	if (ret == -ELOOP || ret == -EFBIG)
		return;
	assert(!ret);
	assert(!strcmp(weir_config_string(config, PROBE, NULL),
		       property->value));
	weir_config_put(config);
}

/* The C library must agree, on the value and on whether there is one. */
static void check_number(enum weir_value_type type, const char *text, int base,
			 int64_t most)
{
	bool is_negative = *text == '-' && type == WEIR_VALUE_INTEGER;
	int64_t value, wanted;
	bool is_good;
	char *end;

	errno = 0;
	wanted = strtoll(text, &end, base);
	is_good = isdigit(text[is_negative]) && !*end && !errno &&
		  wanted <= most;
	assert(weir_value_parse(type, text, &value) == (is_good ? 0 : -EINVAL));
	assert(!is_good || value == wanted);
}

/* It is its number times one of its unit. */
static void check_quantity(enum weir_value_type type, const char *text)
{
	size_t digits = strspn(text, DIGITS ".");
	int64_t value, unit;
	char one[16];
	char *number;

	if (weir_value_parse(type, text, &value) || !strcmp(text, "0"))
		return;
	snprintf(one, sizeof(one), "1%s", text + digits);
	assert(!weir_value_parse(type, one, &unit));
	number = strndup(text, digits);
	assert(value >= 0);
	assert(fabsl(strtold(number, NULL) * unit - value) <= value / 1e18L);
	free(number);
}

static void check_word(enum weir_value_type type, const char *text)
{
	int64_t value, again;

	if (weir_value_parse(type, text, &value))
		return;
	assert(!weir_value_parse(type, weir_value_name(type, value), &again));
	assert(again == value);
}

/* Users and groups are left out: they are the C library's to look up. */
static void check_values(const struct weir_config *config, const char *key)
{
	int64_t value = -1;
	char *text;
	int ret = weir_config_duration(config, key, &value);

	assert(ret == 1 ? value >= 0 : ret == -EINVAL && value == -1);
	assert(weir_config_text(config, key, &text) == 1);
	check_number(WEIR_VALUE_INTEGER, text, 10, INT64_MAX);
	check_number(WEIR_VALUE_MODE, text, 8, 0777);
	check_quantity(WEIR_VALUE_DURATION, text);
	check_quantity(WEIR_VALUE_SIZE, text);
	check_word(WEIR_VALUE_BOOLEAN, text);
	check_word(WEIR_VALUE_OVERFLOW, text);
	check_word(WEIR_VALUE_POLICY, text);
	free(text);
}

bool try_properties(const uint8_t *data, size_t len)
{
	const struct weir_property *property = NULL, *last = NULL;
	struct weir_config *config;

	if (parse(data, len, &config))
		return false;
	for (; (property = weir_config_next(config, "", last));
	     last = property) {
		assert(!last || strcmp(last->key, property->key) < 0);
		assert(weir_config_find(config, property->key) == property);
	}
	check_round_trip(config);
	if (config->count) {
		property = &config->entries[digest(data, len) % config->count]
				    .property;
		check_values(config, property->key);
		check_placeholder(data, len, property);
	}
	weir_config_put(config);
	return true;
}
