// SPDX-License-Identifier: MIT
/* The settings that weir apply knows, and how their values are read. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <weir_timer.h>

#include "../libuser/rehearse.h"
#include "apply.h"
#include "values.h"

#define POOL (1U << KIND_POOL)
#define TOPIC (1U << KIND_TOPIC)
#define QUEUE (1U << KIND_QUEUE)
#define EXECUTOR (1U << KIND_EXECUTOR)
#define DRAIN (1U << KIND_DRAIN)
#define TIMER (1U << KIND_TIMER)
#define OBJECTS (POOL | TOPIC | QUEUE | EXECUTOR)

#define OWN_FORM (-1)
#define COUNT(least, most) WEIR_VALUE_INTEGER, .min = (least), .max = (most)
#define BYTES(least) WEIR_VALUE_SIZE, .min = (least), .max = INT32_MAX
#define FLAG(bit) WEIR_VALUE_BOOLEAN, .flag = (bit)

const char *const kind_names[KINDS + 1] = {
	"pool", "topic", "queue", "executor", "drain", "timer",
};

/* clang-format off */
const struct setting_spec setting_specs[SETTINGS] = {
	[KEY_POOL] = { "pool", TOPIC | QUEUE | EXECUTOR, .form = OWN_FORM },
	[KEY_TOPIC] = { "topic", QUEUE, .form = OWN_FORM },
	[KEY_DEAD_LETTER] = { "dead-letter", QUEUE, .form = OWN_FORM },
	[KEY_FILE] = { "file", DRAIN, .form = OWN_FORM },
	[KEY_TASK] = { "task", TIMER, .form = OWN_FORM },
	[KEY_MESSAGE] = { "message", TIMER, .form = OWN_FORM },
	[KEY_STATE] = { "state", OBJECTS | DRAIN | TIMER, .form = OWN_FORM },
	[KEY_KIND] = { "kind", EXECUTOR, .form = OWN_FORM },
	[KEY_CAPACITY] = { "capacity", OBJECTS, COUNT(0, INT32_MAX), .field = WEIR_SET_CAPACITY },
	[KEY_MAX_CAPACITY] = { "max-capacity", POOL | TOPIC | QUEUE, COUNT(1, INT32_MAX) },
	[KEY_MSG_SIZE] = { "msg-size", TOPIC | QUEUE, BYTES(1) },
	[KEY_BUF_SIZE] = { "buf-size", POOL, BYTES(1) },
	[KEY_OVERFLOW] = { "overflow", TOPIC | QUEUE, WEIR_VALUE_OVERFLOW,
			   .field = WEIR_SET_OVERFLOW },
	[KEY_PRIORITIES] = { "priorities", TOPIC | QUEUE, COUNT(1, INT32_MAX) },
	[KEY_LEASE] = { "lease", QUEUE, .form = WEIR_VALUE_DURATION },
	[KEY_MAX_DELIVERIES] = { "max-deliveries", QUEUE | EXECUTOR, COUNT(1, INT32_MAX) },
	[KEY_ELASTIC] = { "elastic", QUEUE, FLAG(WEIR_ELASTIC) },
	[KEY_FAIR] = { "fair", TOPIC | QUEUE, FLAG(WEIR_FAIR) },
	[KEY_ONE_SENDER] = { "one-sender", TOPIC | QUEUE, FLAG(WEIR_ONE_SENDER) },
	[KEY_ONE_RECEIVER] = { "one-receiver", QUEUE, FLAG(WEIR_ONE_RECEIVER) },
	[KEY_LAZY] = { "lazy", POOL, FLAG(WEIR_LAZY) },
	[KEY_SCRUBBED] = { "scrubbed", POOL, FLAG(WEIR_SCRUBBED) },
	[KEY_CORE_WORKERS] = { "core-workers", EXECUTOR, COUNT(0, WEIR_WORKERS_MAX),
			       .field = WEIR_SET_CORE_WORKERS },
	[KEY_MAX_WORKERS] = { "max-workers", EXECUTOR, COUNT(1, WEIR_WORKERS_MAX),
			      .field = WEIR_SET_MAX_WORKERS },
	[KEY_KEEP_ALIVE] = { "keep-alive", EXECUTOR, WEIR_VALUE_DURATION,
			     .field = WEIR_SET_KEEP_ALIVE },
	[KEY_POLICY] = { "policy", EXECUTOR, WEIR_VALUE_POLICY, .field = WEIR_SET_POLICY },
	[KEY_GROW_FIRST] = { "grow-first", EXECUTOR, FLAG(WEIR_GROW_FIRST) },
	[KEY_MAX_TASKS] = { "max-tasks", EXECUTOR, COUNT(1, INT32_MAX) },
	[KEY_PAYLOAD_SIZE] = { "payload-size", EXECUTOR, BYTES(0) },
	[KEY_REPLY_SIZE] = { "reply-size", EXECUTOR, BYTES(0) },
	[KEY_RAW] = { "raw", DRAIN, .form = WEIR_VALUE_BOOLEAN },
	[KEY_SYNC] = { "sync", DRAIN, .form = WEIR_VALUE_DURATION },
	[KEY_EVERY] = { "every", TIMER, .form = WEIR_VALUE_DURATION },
	[KEY_AFTER] = { "after", TIMER, .form = WEIR_VALUE_DURATION },
	[KEY_PRIORITY] = { "priority", TIMER, COUNT(0, INT32_MAX) },
	[KEY_OWNER] = { "owner", OBJECTS, WEIR_VALUE_USER, .field = WEIR_SET_UID },
	[KEY_GROUP] = { "group", OBJECTS, WEIR_VALUE_GROUP, .field = WEIR_SET_GID },
	[KEY_MODE] = { "mode", OBJECTS, WEIR_VALUE_MODE, .field = WEIR_SET_MODE },
};

/* clang-format on */

bool kind_has(enum kind kind, enum setting setting)
{
	return setting_specs[setting].kinds & 1U << kind;
}

static int read_number(const struct weir_config *config, const char *key,
		       const struct setting_spec *spec, int64_t *number)
{
	if (spec->form == WEIR_VALUE_INTEGER)
		return weir_config_integer(config, key, spec->min, spec->max,
					   number);
	if (weir_config_value(config, key, spec->form, number) < 0)
		return -EINVAL;
	if (spec->max && (*number < spec->min || *number > spec->max))
		return weir_config_fail(config, key, "the size is too %s",
					*number < spec->min ? "small" :
							      "large");
	return 0;
}

/* One of @words, which stands for the same place in @numbers. */
static int read_word(const struct weir_config *config, const char *key,
		     const char *const *words, const int64_t *numbers,
		     int64_t *number)
{
	unsigned int place;
	int ret = weir_config_choice(config, key, words, &place);

	if (ret > 0)
		*number = numbers[place];
	return ret;
}

static bool begins_with_letter(const char *value)
{
	return isalpha((unsigned char)value[strspn(value, " \t")]);
}

/* Leaves it as the kernel would show it, so that the two can be compared. */
static const char *tidy_path(char *path)
{
	char *to = path;

	if (*path != '/')
		return "the path must begin with '/'";
	if (strlen(path) >= PATH_MAX)
		return "the path is too long";
	if (strstr(path, " #"))
		return "a comment needs a line of its own";
	for (const char *at = path; *at; at++) {
		if (!strncmp(at, "/./", 3))
			at++;
		else if (strncmp(at, "//", 2) != 0)
			*to++ = *at;
	}
	*to = '\0';
	if (strstr(path, "/../"))
		return "the path must not have '..' in it";
	return to[-1] == '/' ? "the path must name a file" : NULL;
}

static int read_text(const struct weir_config *config, const char *key,
		     enum setting setting, char **text)
{
	const char *fault;

	if (weir_config_text(config, key, text) < 0)
		return -EINVAL;
	/* So that a placeholder can stand for none. */
	if (!**text) {
		free(*text);
		*text = NULL;
		return 0;
	}
	if (setting == KEY_FILE)
		fault = tidy_path(*text);
	else if (strchr(*text, '#'))
		fault = "a comment needs a line of its own";
	else if (setting != KEY_TASK)
		fault = weir_rehearse_name(*text);
	else if (strlen(*text) > WEIR_TIMER_TASK_MAX)
		fault = "a task's name has at most 31 bytes";
	else
		fault = NULL;
	return fault ? weir_config_fail(config, key, "%s", fault) : 0;
}

static int read_value(const struct weir_config *config, const char *key,
		      enum setting setting, struct state *state)
{
	static const char *const states[] = { "present", "absent", NULL };
	static const char *const kinds[] = { "shared", "kernel", NULL };
	static const char *const syncs[] = { "never", "always", NULL };
	static const char *const limits[] = { UNLIMITED_NAME, NULL };
	const char *value = weir_config_string(config, key, "");
	int64_t *number = &state->number[setting];
	int ret;

	if (setting == KEY_MESSAGE) {
		state->text[setting] = must_have_memory(strdup(value));
		*number = strlen(value);
		return 0;
	}
	if (setting < TEXTS)
		return read_text(config, key, setting, &state->text[setting]);
	if (setting == KEY_STATE)
		return read_word(config, key, states,
				 (int64_t[]){ false, true }, number);
	if (setting == KEY_KIND)
		return read_word(config, key, kinds,
				 (int64_t[]){ WEIR_SHARED, WEIR_KERNEL },
				 number);
	if (setting == KEY_SYNC && begins_with_letter(value))
		return read_word(config, key, syncs,
				 (int64_t[]){ 0, SYNC_ALWAYS }, number);
	if (setting == KEY_MAX_DELIVERIES && begins_with_letter(value))
		return read_word(config, key, limits,
				 (int64_t[]){ WEIR_UNLIMITED }, number);

	ret = read_number(config, key, &setting_specs[setting], number);
	if (setting == KEY_SYNC && !*number)
		*number = SYNC_ALWAYS;
	return ret;
}

int setting_read(const struct weir_config *config, const char *key,
		 enum setting setting, struct state *state)
{
	return read_value(config, key, setting, state) < 0 ? -EINVAL : 0;
}

/* Whether the item must change, or be made again, for this setting's sake. */
bool setting_differs(const struct item *item, enum setting setting)
{
	const struct state *want = &item->want, *have = &item->have;
	const int64_t *wanted = want->number, *had = have->number;

	if (!kind_has(want->kind, setting))
		return false;
	switch (setting) {
	case KEY_STATE:
	case KEY_AFTER: /* the module does not keep it */
		return false;
	case KEY_CAPACITY:
		/* An elastic queue that has grown is as it should be. */
		if (wanted[KEY_ELASTIC])
			return had[setting] < wanted[setting];
		break;
	case KEY_MAX_CAPACITY:
		/* Where nobody asked for a ceiling, any with enough room does. */
		if (!item->keys[setting] && !wanted[KEY_ELASTIC])
			return had[setting] < wanted[KEY_CAPACITY];
		break;
	case KEY_MAX_TASKS:
		if (!item->keys[setting])
			return had[setting] <
			       wanted[KEY_CAPACITY] + wanted[KEY_MAX_WORKERS];
		break;
	default:
		break;
	}
	return wanted[setting] != had[setting] ||
	       (setting < TEXTS && strcmp(want->text[setting] ?: "",
					  have->text[setting] ?: "") != 0);
}

uint32_t state_flags(const struct state *state)
{
	uint32_t flags = 0;

	for (int i = 0; i < SETTINGS; i++) {
		if (kind_has(state->kind, i) && state->number[i])
			flags |= setting_specs[i].flag;
	}
	return flags;
}
