// SPDX-License-Identifier: MIT
/* The lines that weir apply prints, with values spelled as a file would. */
#include <inttypes.h>
#include <stdio.h>

#include "apply.h"
#include "fields.h"
#include "values.h"

struct unit {
	const char *name;
	int64_t scale;
};

static const struct unit size_units[] = {
	{ "GiB", 1 << 30 },
	{ "MiB", 1 << 20 },
	{ "KiB", 1 << 10 },
	{ "", 1 },
};

static const struct unit time_units[] = {
	{ "h", 3600 * NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "s", NSEC_PER_SEC },
	{ "ms", NSEC_PER_MSEC },
	{ "us", 1000 },
	{ "ns", 1 },
};

static const char *word_for(enum setting setting, int64_t number)
{
	if (setting == KEY_KIND)
		return number == WEIR_KERNEL ? "kernel" : "shared";
	if (setting == KEY_SYNC && number <= 0)
		return number ? "always" : "never";
	if (setting == KEY_MAX_DELIVERIES && number == WEIR_UNLIMITED)
		return UNLIMITED_NAME;
	return weir_value_name(setting_specs[setting].form, number);
}

const char *setting_text(const struct state *state, enum setting setting,
			 struct shown *room)
{
	int64_t number = state->number[setting];
	int form = setting_specs[setting].form;
	const struct unit *unit = &(struct unit){ "", 1 };

	if (setting < TEXTS)
		return state->text[setting] ?: "none";
	if (word_for(setting, number))
		return word_for(setting, number);
	if (number && form == WEIR_VALUE_SIZE)
		unit = size_units;
	if (number && form == WEIR_VALUE_DURATION)
		unit = time_units;
	while (number % unit->scale)
		unit++;
	snprintf(room->text, sizeof(room->text),
		 form == WEIR_VALUE_MODE ? "%04" PRIo64 "%s" : "%" PRId64 "%s",
		 number / unit->scale, unit->name);
	return room->text;
}

/* A path or a message may have anything in it. */
static void show_value(const struct state *state, enum setting setting)
{
	const char *quote = setting == KEY_MESSAGE ? "'" : "";
	struct json_object *holder;
	struct shown room;

	if (setting >= TEXTS || !state->text[setting]) {
		fputs(setting_text(state, setting, &room), stdout);
		return;
	}
	holder = must_have_memory(json_object_new_object());
	field_text(holder, "", state->text[setting]);
	fputs(quote, stdout);
	if (*state->text[setting])
		print_field(json_object_object_get(holder, ""));
	fputs(quote, stdout);
	json_object_put(holder);
}

void show_item(const char *verb, const struct item *item, enum action action)
{
	const struct state *state = action == ACTION_REMOVE ? &item->have :
							      &item->want;
	bool compares = action != ACTION_CREATE &&
			item->have.kind == item->want.kind;
	const char *separator = ":";

	printf("%s%s%s %s", verb, *verb ? " " : "", kind_names[state->kind],
	       item->name);
	for (int i = 0; action && action != ACTION_REMOVE && i < SETTINGS;
	     i++) {
		if (compares ? !setting_differs(item, i) :
			       !item->keys[i] || i == KEY_STATE)
			continue;
		printf("%s %s ", separator, setting_specs[i].name);
		separator = ",";
		if (compares) {
			show_value(&item->have, i);
			fputs(" -> ", stdout);
		}
		show_value(&item->want, i);
	}
	putchar('\n');
}
