// SPDX-License-Identifier: MIT
/*
 * Carrying out a plan that has no problems: removals, users first, and then the
 * rest, users last. The module can still refuse a step, as for lack of memory.
 * If all steps so far can be taken back, they are. If not, the run goes on, so
 * that what it has removed is made again.
 */
#include "apply.h"
#include "command.h"

static const char *const verbs[] = {
	[ACTION_CREATE] = "create",
	[ACTION_CHANGE] = "change",
	[ACTION_RECREATE] = "recreate",
	[ACTION_REMOVE] = "remove",
};

static bool succeeded(struct plan *plan, struct item *item, const char *verb,
		      const char *fault)
{
	if (!fault)
		return true;
	item->failed = true;
	item_problem(plan, item, KEY_STATE, "cannot %s '%s': %s", verb,
		     item->name, fault);
	return false;
}

/* Returns whether it removed anything. It stops at a failure. */
static bool remove_all(struct plan *plan)
{
	bool removed = false, stopped = false;

	for (size_t i = plan->count; i--;) {
		struct item *item = plan->items[i];

		if (!item_goes(item))
			continue;
		/* What a survivor is tied to comes later here, and must stay. */
		stopped = stopped ||
			  (!plan->options->dry_run &&
			   !succeeded(plan, item, "remove",
				      item_remove(plan->weir, item)));
		item->kept = stopped;
		removed |= !stopped;
		if (!stopped && item->action == ACTION_REMOVE)
			show_item(verbs[ACTION_REMOVE], item, ACTION_REMOVE);
	}
	return removed;
}

static const char *make(struct weir *weir, const struct item *item)
{
	if (!is_object(item->want.kind))
		return item_attach(weir, item);
	if (item->action == ACTION_CHANGE)
		return object_change(weir, item, &item->want);
	return object_create(weir, item);
}

static bool lacks_something(const struct item *item)
{
	bool lacks = item->host && item->host->failed;

	for (int i = 0; i < LINKS; i++)
		lacks |= item->links[i] && item->links[i]->failed;
	return lacks;
}

static void take_step(struct plan *plan, struct item *item)
{
	const char *verb = verbs[item->action], *fault = NULL;

	if (lacks_something(item))
		fault = "something that it needs has failed";
	else if (!plan->options->dry_run)
		fault = make(plan->weir, item);
	if (succeeded(plan, item, verb, fault))
		show_item(verb, item, item->action);
	else if (item->action == ACTION_RECREATE)
		show_item(verbs[ACTION_REMOVE], item, ACTION_REMOVE);
}

/* Takes back the steps before @end, the last first. */
static void undo(struct plan *plan, size_t end)
{
	while (end--) {
		struct item *item = plan->items[end];
		const char *fault;

		if (!item->action)
			continue;
		fault = item->action == ACTION_CHANGE ?
				object_change(plan->weir, item, &item->have) :
				item_remove(plan->weir, item);
		if (succeeded(plan, item, "take back", fault))
			show_item("undo", item, ACTION_NONE);
	}
}

bool plan_carry_out(struct plan *plan)
{
	bool committed = remove_all(plan);

	for (size_t i = 0; i < plan->count; i++) {
		struct item *item = plan->items[i];

		if (plan->problem_count && !committed)
			break;
		if (!item->action || item->action == ACTION_REMOVE ||
		    item->kept)
			continue;
		take_step(plan, item);
		if (item->failed && !committed)
			undo(plan, i);
		/* A drain's old file and a timer's old count are gone. */
		else if (item->action == ACTION_CHANGE && item->host)
			committed = true;
	}
	return !plan_report(plan);
}
