// SPDX-License-Identifier: MIT
/* What is to happen to each item, and whether a removal would harm anything. */
#include <fnmatch.h>
#include <inttypes.h>

#include "apply.h"

#define RECREATE_HINT "--recreate would remove the object and make it again"

static bool is_prunable(const struct plan *plan, const struct item *object)
{
	return object && object->exists && caller_manages(&object->have) &&
	       !fnmatch(plan->options->prune, object->name, 0);
}

/* Marks as absent what the pattern covers and the files do not mention. */
void plan_prune(struct plan *plan)
{
	plan_survey(plan);
	/* The drains and timers that this finds come later in the same loop. */
	for (size_t i = 0; i < plan->count; i++) {
		struct item *item = plan->items[i];

		if (!is_prunable(plan,
				 item_find(plan, KIND_QUEUE, item->object)))
			continue;
		if (!item->config && !item->needed)
			item->absent = true;
		else if (item->config && !item->absent &&
			 is_object(item->want.kind))
			item_survey(plan, item);
	}
}

static bool is_new(const struct item *item)
{
	return item && (item->action == ACTION_CREATE ||
			item->action == ACTION_RECREATE);
}

static void refuse_fixed(struct plan *plan, struct item *item,
			 enum setting setting)
{
	const char *name = setting_specs[setting].name;
	struct shown had, wanted;

	if (!item->keys[setting] && item->keys[KEY_CAPACITY] &&
	    (setting == KEY_MAX_CAPACITY || setting == KEY_MAX_TASKS) &&
	    !item->want.number[KEY_ELASTIC])
		item_problem(
			plan, item, KEY_CAPACITY,
			"it does not fit the %s of %s, which is fixed at creation; " RECREATE_HINT,
			name, setting_text(&item->have, setting, &had));
	else
		item_problem(
			plan, item, setting,
			"%s is fixed at creation, and is %s, not %s%s; " RECREATE_HINT,
			name, setting_text(&item->have, setting, &had),
			item->keys[setting] ? "" : "the default of ",
			setting_text(&item->want, setting, &wanted));
}

/* Without --recreate, each reason for that is a problem. */
static bool must_recreate(struct plan *plan, struct item *item)
{
	bool refuses = !plan->options->recreate, must = false;

	if (item->have.kind != item->want.kind) {
		if (refuses)
			item_problem(plan, item, KEY_STATE,
				     "the %s '%s' has that name; " RECREATE_HINT,
				     kind_names[item->have.kind], item->name);
		return true;
	}
	for (int i = 0; i < SETTINGS; i++) {
		if (!setting_specs[i].field && setting_differs(item, i)) {
			must = true;
			if (refuses)
				refuse_fixed(plan, item, i);
		} else if (i < LINKS && is_new(item->links[i])) {
			must = true;
			if (refuses)
				item_problem(
					plan, item, i,
					"it is tied to a '%s' that was removed; " RECREATE_HINT,
					item->links[i]->name);
		}
	}
	return must;
}

static enum action choose(struct plan *plan, struct item *item)
{
	if (item->absent && item->have.kind != item->want.kind)
		item_problem(plan, item, KEY_STATE,
			     "the %s '%s' has that name, and is left alone",
			     kind_names[item->have.kind], item->name);
	if (item->absent)
		return item->exists ? ACTION_REMOVE : ACTION_NONE;
	if (!item->config)
		return ACTION_NONE;
	if (!item->exists || is_new(item->host))
		return ACTION_CREATE;
	if (is_object(item->want.kind) && must_recreate(plan, item))
		return ACTION_RECREATE;
	for (int i = 0; i < SETTINGS; i++) {
		if (setting_differs(item, i))
			return ACTION_CHANGE;
	}
	return ACTION_NONE;
}

void item_decide(struct plan *plan, struct item *item)
{
	static const char *const nouns[] = {
		[KIND_POOL] = "buffers out",
		[KIND_TOPIC] = "messages",
		[KIND_QUEUE] = "messages",
		[KIND_EXECUTOR] = "tasks",
	};
	enum action action = choose(plan, item);

	if (item->unsound || !action)
		return;
	item->action = action;
	item_check_rights(plan, item);
	if (item_goes(item) && item->contents)
		item_problem(plan, item, KEY_STATE,
			     "'%s' would be removed, but it has %s (%" PRIu64
			     ")",
			     item->name, nouns[item->have.kind],
			     item->contents);
}

/* @user stays as it is, so nothing that it is tied to may go. */
static void check_user(struct plan *plan, const struct item *user)
{
	struct item *used;

	if (!is_object(user->have.kind)) {
		used = item_find(plan, KIND_QUEUE, user->object);
		if (!user->config && used->action == ACTION_RECREATE)
			item_problem(
				plan, used, KEY_STATE,
				"recreating '%s' would end the %s %s, which is not declared",
				used->name, kind_names[user->have.kind],
				user->name);
		return;
	}
	for (int link = 0; link < LINKS; link++) {
		const char *name = user->have.text[link];

		used = name ? item_find(plan, KIND_QUEUE, name) : NULL;
		if (used && item_goes(used))
			item_problem(
				plan, used, KEY_STATE,
				"'%s' would be removed, but the %s '%s' uses it",
				name, kind_names[user->have.kind], user->name);
	}
}

void plan_check_removals(struct plan *plan)
{
	for (size_t i = 0, known = plan->count; i < known; i++) {
		struct item *item = plan->items[i];

		if (!item_goes(item) || !is_object(item->have.kind))
			continue;
		plan_survey(plan);
		if (item->action == ACTION_RECREATE)
			item_survey(plan, item);
	}
	for (size_t i = 0; plan->surveyed && i < plan->count; i++) {
		const struct item *item = plan->items[i];

		if (item->exists && !item_goes(item) && !item->unsound)
			check_user(plan, item);
	}
}
