// SPDX-License-Identifier: MIT
/* Numbers, sizes, durations, modes, groups and policies, read from text. */
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/stat.h>

#include "properties.h"

#define NBSP "\xc2\xa0"
#define ACCOUNT_BYTES_MAX (16 << 20)
#define WORDS_MAX 8

struct word {
	const char *text;
	int64_t value;
};

static const struct word size_units[] = {
	{ "", 1 },	    { "B", 1 },		{ "K", 1 << 10 },
	{ "KiB", 1 << 10 }, { "M", 1 << 20 },	{ "MiB", 1 << 20 },
	{ "G", 1 << 30 },   { "GiB", 1 << 30 }, {},
};

static const struct word time_units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "ms", 1000000 },
	{ "s", NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC },
	{ "d", 86400 * NSEC_PER_SEC },
	{},
};

static const struct word booleans[] = {
	{ "true", 1 }, { "false", 0 }, { "yes", 1 }, { "no", 0 },
	{ "on", 1 },   { "off", 0 },   {},
};

static const struct word overflows[] = {
	{ "wait", WEIR_OVERFLOW_WAIT },
	{ "reject", WEIR_OVERFLOW_REJECT },
	{ "discard", WEIR_OVERFLOW_DISCARD },
	{ "discard-oldest", WEIR_OVERFLOW_DISCARD_OLDEST },
	{},
};

static const struct word policies[] = {
	{ "wait", WEIR_POLICY_WAIT },
	{ "abort", WEIR_POLICY_ABORT },
	{ "discard", WEIR_POLICY_DISCARD },
	{ "discard-oldest", WEIR_POLICY_DISCARD_OLDEST },
	{ "caller-runs", WEIR_POLICY_CALLER_RUNS },
	{ "handler", WEIR_POLICY_HANDLER },
	{},
};

/*
 * Returns the end of the digits, or NULL if there are none or too many.
 * strtoll() would also take spaces and signs.
 */
static const char *scan_digits(const char *text, int base, int sign,
			       int64_t *value)
{
	const char *at;

	*value = 0;
	for (at = text; *at >= '0' && *at < '0' + base; at++)
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, sign * (*at - '0'), value))
			return NULL;
	return at == text ? NULL : at;
}

static bool parse_number(const char *text, int base, int sign, int64_t *value)
{
	const char *end = scan_digits(text, base, sign, value);

	return end && !*end;
}

static bool parse_word(const char *text, const struct word *word,
		       int (*compare)(const char *, const char *),
		       int64_t *value)
{
	while (word->text && compare(word->text, text) != 0)
		word++;
	*value = word->value;
	return word->text;
}

/* Like 2s or 1.5 KiB. It must come to a whole number of the smallest unit. */
static bool parse_quantity(const char *text, const struct word *units,
			   int64_t *value)
{
	const char *end = scan_digits(text, 10, 1, value);
	int64_t fraction = 0, divisor = 1, scale;

	if (end && *end == '.') {
		const char *digit = end + 1;

		end = scan_digits(digit, 10, 1, &fraction);
		for (; end && digit < end; digit++)
			if (__builtin_mul_overflow(divisor, 10, &divisor))
				return false;
	}
	return end &&
	       parse_word(end + (end[0] == ' ' && end[1]), units, strcmp,
			  &scale) &&
	       !__builtin_mul_overflow(*value, scale, value) &&
	       !__builtin_mul_overflow(fraction, scale, &fraction) &&
	       fraction % divisor == 0 &&
	       !__builtin_add_overflow(*value, fraction / divisor, value);
}

/* These return 0, ENOENT, or ERANGE for too little @room. */
static int find_group(const char *name, char *room, size_t size, int64_t *id)
{
	struct group group, *found = NULL;
	int error = getgrnam_r(name, &group, room, size, &found);

	if (!found)
		return error ?: ENOENT;
	*id = group.gr_gid;
	return 0;
}

static int find_user(const char *name, char *room, size_t size, int64_t *id)
{
	struct passwd user, *found = NULL;
	int error = getpwnam_r(name, &user, room, size, &found);

	if (!found)
		return error ?: ENOENT;
	*id = user.pw_uid;
	return 0;
}

static bool parse_account(const char *text, typeof(find_user) *find,
			  int64_t *id)
{
	int error = ERANGE;

	for (size_t size = 1024; error == ERANGE && size <= ACCOUNT_BYTES_MAX;
	     size *= 4) {
		char *room = malloc(size);

		error = room ? find(text, room, size, id) : ENOMEM;
		free(room);
	}
	return !error || (parse_number(text, 10, 1, id) && *id < (id_t)-1);
}

static const struct {
	const char *wanted;
	const struct word *words;
} types[] = {
	[WEIR_VALUE_INTEGER] = { "a whole number", NULL },
	[WEIR_VALUE_BOOLEAN] = { "true or false", booleans },
	[WEIR_VALUE_DURATION] = { "a duration like 2s, 500ms or 0", NULL },
	[WEIR_VALUE_SIZE] = { "a size like 512, 64KiB or 2MiB", NULL },
	[WEIR_VALUE_MODE] = { "an octal mode like 0660", NULL },
	[WEIR_VALUE_GROUP] = { "the name or number of a group", NULL },
	[WEIR_VALUE_OVERFLOW] = { "wait, reject, discard or discard-oldest",
				  overflows },
	[WEIR_VALUE_POLICY] = { "wait, abort, discard, discard-oldest, caller-runs or handler",
				policies },
	[WEIR_VALUE_USER] = { "the name or number of a user", NULL },
};

static bool parse(enum weir_value_type type, const char *text, int64_t *value)
{
	switch (type) {
	case WEIR_VALUE_INTEGER:
		if (*text == '-')
			return parse_number(text + 1, 10, -1, value);
		return parse_number(text, 10, 1, value);
	case WEIR_VALUE_DURATION:
		*value = 0;
		return !strcmp(text, "0") ||
		       parse_quantity(text, time_units, value);
	case WEIR_VALUE_SIZE:
		return parse_quantity(text, size_units, value);
	case WEIR_VALUE_MODE:
		return parse_number(text, 8, 1, value) && *value <= ACCESSPERMS;
	case WEIR_VALUE_GROUP:
		return parse_account(text, find_group, value);
	case WEIR_VALUE_USER:
		return parse_account(text, find_user, value);
	default:
		return parse_word(text, types[type].words, strcasecmp, value);
	}
}

static int fail_value(const char *text, const char *wanted,
		      const char *const *words)
{
	const char *meant = weir_config_suggest(text, words);

	return weir_fail(-EINVAL, "'%s' is not %s%s%s%s", weir_quote(text),
			 wanted, meant ? "; did you mean '" : "", meant ?: "",
			 meant ? "'?" : "");
}

static int fail_type(enum weir_value_type type, const char *text)
{
	const struct word *word = types[type].words;
	const char *words[WORDS_MAX + 1] = {};

	/* "on" is too short to be told from a slip for "no". */
	for (int i = 0; word && word->text && i < WORDS_MAX; word++) {
		if (strlen(word->text) > 2)
			words[i++] = word->text;
	}
	return fail_value(text, types[type].wanted, words);
}

int weir_value_parse(enum weir_value_type type, const char *text,
		     int64_t *value)
{
	int64_t parsed;

	if (type >= ARRAY_SIZE(types) || !text || !value)
		return weir_fail(-EINVAL,
				 "the type is unknown, or a pointer is null");
	if (!parse(type, text, &parsed))
		return fail_type(type, text);
	*value = parsed;
	return 0;
}

const char *weir_value_name(enum weir_value_type type, int64_t value)
{
	const struct word *word;

	if (type >= ARRAY_SIZE(types) || !types[type].words)
		return NULL;
	for (word = types[type].words; word->text && word->value != value;)
		word++;
	return word->text;
}

/* A no-break space counts: it comes with text that is pasted from a page. */
static size_t space_at(const char *at)
{
	return *at && strchr(" \t\f\r\n", *at) ? 1 :
	       strncmp(at, NBSP, 2)	       ? 0 :
						 2;
}

/* A copy without the spaces round it, for the caller to free; or NULL. */
char *weir_trimmed(const char *text)
{
	const char *end;

	while (space_at(text))
		text += space_at(text);
	end = text;
	for (const char *at = text; *at; at += space_at(at) ?: 1) {
		if (!space_at(at))
			end = at + 1;
	}
	return strndup(text, end - text);
}

int weir_config_text(const struct weir_config *config, const char *key,
		     char **text)
{
	const char *written = weir_config_string(config, key, NULL);
	char *trimmed;

	if (!written)
		return 0;
	trimmed = weir_trimmed(written);
	if (!trimmed)
		return weir_fail_errno(-ENOMEM);
	*text = trimmed;
	return 1;
}

/* Frees @text, and puts the place before the last error if there was an @error. */
static int conclude(const struct weir_config *config, const char *key,
		    char *text, int error)
{
	if (error)
		weir_config_fail(config, key, "%s%s", weir_last_error(),
				 strchr(text, '#') ?
					 "; a comment needs a line of its own" :
					 "");
	free(text);
	return error ?: 1;
}

int weir_config_value(const struct weir_config *config, const char *key,
		      enum weir_value_type type, int64_t *value)
{
	char *text;
	int ret = weir_config_text(config, key, &text);

	if (ret <= 0)
		return ret;
	return conclude(config, key, text, weir_value_parse(type, text, value));
}

static int choose(const char *text, const char *const *words,
		  unsigned int *place)
{
	char wanted[128] = "";

	for (unsigned int i = 0; words[i]; i++) {
		size_t len = strlen(wanted);

		if (!strcasecmp(words[i], text)) {
			*place = i;
			return 0;
		}
		snprintf(wanted + len, sizeof(wanted) - len, "%s%s",
			 !i	      ? "" :
			 words[i + 1] ? ", " :
					" or ",
			 words[i]);
	}
	return fail_value(text, wanted, words);
}

int weir_config_choice(const struct weir_config *config, const char *key,
		       const char *const *words, unsigned int *place)
{
	char *text;
	int ret = weir_config_text(config, key, &text);

	if (ret <= 0)
		return ret;
	return conclude(config, key, text, choose(text, words, place));
}

int weir_config_integer(const struct weir_config *config, const char *key,
			int64_t min, int64_t max, int64_t *value)
{
	int64_t number = 0;
	int ret = weir_config_value(config, key, WEIR_VALUE_INTEGER, &number);

	if (ret <= 0)
		return ret;
	if (number < min || number > max)
		return weir_config_fail(config, key,
					"it must be at %s %" PRId64
					", not %" PRId64,
					number < min ? "least" : "most",
					number < min ? min : max, number);
	*value = number;
	return 1;
}

int weir_config_boolean(const struct weir_config *config, const char *key,
			bool *value)
{
	int64_t parsed = 0;
	int ret = weir_config_value(config, key, WEIR_VALUE_BOOLEAN, &parsed);

	if (ret > 0)
		*value = parsed;
	return ret;
}

int weir_config_duration(const struct weir_config *config, const char *key,
			 int64_t *ns)
{
	return weir_config_value(config, key, WEIR_VALUE_DURATION, ns);
}

int weir_config_size(const struct weir_config *config, const char *key,
		     uint64_t *bytes)
{
	return weir_config_value(config, key, WEIR_VALUE_SIZE,
				 (int64_t *)bytes);
}

int weir_config_mode(const struct weir_config *config, const char *key,
		     mode_t *mode)
{
	int64_t parsed = 0;
	int ret = weir_config_value(config, key, WEIR_VALUE_MODE, &parsed);

	if (ret > 0)
		*mode = parsed;
	return ret;
}
