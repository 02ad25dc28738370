// SPDX-License-Identifier: MIT
/*
 * From keys to items. A key is KIND.NAME.SETTING, and since neither a kind nor a
 * setting has a dot in it, a name may.
 */
#include <errno.h>
#include <string.h>

#include "../libuser/rehearse.h"
#include "apply.h"

/* Keys that are there only for placeholders to name. */
#define VARIABLES "var."

struct key {
	const struct weir_config *config;
	const char *text;
	enum kind kind;
	const char *word; /* after the last dot */
	enum setting setting;
	char name[2 * (WEIR_NAME_MAX + 1)];
};

static int read_kind(struct key *key, size_t len)
{
	const char *meant;
	char word[16];

	snprintf(word, sizeof(word), "%.*s", (int)len, key->text);
	for (key->kind = 0; key->kind < KINDS; key->kind++) {
		if (!strcmp(word, kind_names[key->kind]))
			return 0;
	}
	meant = weir_config_suggest(word, kind_names);
	if (meant)
		return weir_config_fail(key->config, key->text,
					"unknown kind; did you mean '%s'?",
					meant);
	if (!strcmp(word, "subscription"))
		return weir_config_fail(
			key->config, key->text,
			"a subscription is a queue: write queue.NAME.topic = TOPIC");
	return weir_config_fail(
		key->config, key->text,
		"a key begins with queue, pool, topic, executor, drain, timer or var, and a dot");
}

static int read_setting(struct key *key)
{
	const char *known[SETTINGS + 1] = {}, *meant;
	size_t count = 0;

	for (key->setting = 0; key->setting < SETTINGS; key->setting++) {
		if (!kind_has(key->kind, key->setting))
			continue;
		known[count] = setting_specs[key->setting].name;
		if (!strcmp(key->word, known[count++]))
			return 0;
	}
	meant = weir_config_suggest(key->word, known);
	if (meant)
		return weir_config_fail(key->config, key->text,
					"unknown key; did you mean '%s'?",
					meant);
	return weir_config_fail(key->config, key->text,
				"unknown key: no %s has such a setting",
				kind_names[key->kind]);
}

static const char *timer_name_fault(char *name)
{
	char *slash = strchr(name, '/');
	const char *fault;

	if (!slash)
		return "a timer's keys are like timer.OBJECT/TIMER.every";
	*slash = '\0';
	fault = weir_rehearse_name(name) ?: weir_rehearse_name(slash + 1);
	*slash = '/';
	return fault;
}

static int read_name(struct key *key, const char *name, size_t len)
{
	const char *fault;

	snprintf(key->name, sizeof(key->name), "%.*s", (int)len, name);
	if (len >= sizeof(key->name))
		fault = "the name is too long";
	else if (key->kind == KIND_TIMER)
		fault = timer_name_fault(key->name);
	else
		fault = weir_rehearse_name(key->name);
	return fault ? weir_config_fail(key->config, key->text, "%s", fault) :
		       0;
}

static int split_key(struct key *key)
{
	const char *first = strchrnul(key->text, '.');
	const char *last = strrchr(key->text, '.');

	if (read_kind(key, first - key->text))
		return -EINVAL;
	if (!last || last == first)
		return weir_config_fail(
			key->config, key->text,
			"a key has three parts, like %s.NAME.state",
			kind_names[key->kind]);
	key->word = last + 1;
	return read_name(key, first + 1, last - first - 1);
}

static int fail_second_declaration(const struct key *key,
				   const struct item *item)
{
	char place[256];

	weir_config_fail(item->config, item->first->key, "%s", "");
	snprintf(place, sizeof(place), "%s", weir_last_error());
	/* Without the colon that leads up to a reason. */
	*strrchr(place, ':') = '\0';
	return weir_config_fail(key->config, key->text,
				"the name is also declared at %s", place);
}

static int read_property(struct plan *plan, const struct weir_config *config,
			 const struct weir_property *property)
{
	struct key key = { .config = config,
			   .text = property->key,
			   .word = "" };
	struct item *item;
	int err = split_key(&key);

	if (err)
		return err;
	item = item_get(plan, key.kind, key.name);
	if (item->config &&
	    (item->config != config || item->want.kind != key.kind)) {
		item->unsound = true;
		return fail_second_declaration(&key, item);
	}
	item->config = config;
	if (!item->first || property->line < item->first->line)
		item->first = property;
	err = read_setting(&key) ?:
		      setting_read(config, key.text, key.setting, &item->want);
	if (err)
		item->unsound = true;
	else
		item->keys[key.setting] = property;
	item->absent = item->want.number[KEY_STATE];
	return err;
}

void plan_read(struct plan *plan, const struct weir_config *config)
{
	const struct weir_property *property = NULL;

	while (plan->count <= PLAN_ITEMS_MAX &&
	       (property = weir_config_next(config, "", property))) {
		if (!strncmp(property->key, VARIABLES, strlen(VARIABLES)))
			continue;
		if (read_property(plan, config, property))
			key_problem(plan, config, property);
	}
	if (property) {
		weir_config_fail(config, property->key,
				 "at most %d things can be declared",
				 PLAN_ITEMS_MAX);
		key_problem(plan, config, property);
	}
}
