// SPDX-License-Identifier: MIT
/* What items need of one another, and the order that follows from it. */
#include <stdlib.h>

#include "apply.h"
#include "command.h"

/* Each suggestion looks at every name, so only the first problems get one. */
#define SUGGESTIONS_MAX 20

static const enum kind link_kinds[LINKS] = {
	[KEY_POOL] = KIND_POOL,
	[KEY_TOPIC] = KIND_TOPIC,
	[KEY_DEAD_LETTER] = KIND_QUEUE,
};

static struct item *need(struct plan *plan, enum kind kind, const char *name)
{
	struct item *item = item_get(plan, kind, name);

	item->needed = true;
	return item;
}

/* An object that is needed but not declared gets an item too. */
void plan_link(struct plan *plan)
{
	for (size_t i = 0, declared = plan->count; i < declared; i++) {
		struct item *item = plan->items[i];

		if (item->absent)
			continue;
		if (!is_object(item->want.kind))
			item->host = need(plan, KIND_QUEUE, item->object);
		for (int link = 0; link < LINKS; link++) {
			if (item->keys[link] && item->want.text[link])
				item->links[link] = need(plan, link_kinds[link],
							 item->want.text[link]);
		}
	}
}

static struct item *next_in_chain(const struct item *item)
{
	struct item *next = item->links[KEY_DEAD_LETTER];

	return next && next->want.kind == KIND_QUEUE ? next : NULL;
}

/* Appends @item to @order, after the chain of its dead-letter queues. */
static struct item **order_chain(struct plan *plan, struct item *item,
				 struct item **order)
{
	struct item *last = NULL;

	for (; item && !item->walked; item = next_in_chain(item)) {
		item->walked = true;
		item->trail = last;
		last = item;
	}
	if (last && item && !item->ordered)
		item_problem(
			plan, last, KEY_DEAD_LETTER,
			"dead-letter queues must not form a cycle, and '%s' leads back to '%s'",
			item->name, last->name);
	for (; last; last = last->trail) {
		last->ordered = true;
		*order++ = last;
	}
	return order;
}

/* Puts each item after those that it needs. */
void plan_order(struct plan *plan)
{
	size_t size = sizeof(struct item *);
	struct item **order = must_calloc(plan->count + 1, size), **end = order;

	for (enum kind kind = 0; kind < KINDS; kind++) {
		for (size_t i = 0; i < plan->count; i++) {
			if (plan->items[i]->want.kind == kind)
				end = order_chain(plan, plan->items[i], end);
		}
	}
	for (size_t i = 0; i < plan->count; i++)
		plan->items[i] = order[i];
	free(order);
}

static const char *suggest_name(const struct plan *plan, const char *name)
{
	const char **known, *meant;
	size_t count = 0;

	if (plan->problem_count >= SUGGESTIONS_MAX)
		return NULL;
	known = must_calloc(plan->count + 1, sizeof(*known));
	for (size_t i = 0; i < plan->count; i++) {
		const struct item *item = plan->items[i];

		if (item->config && !item->absent && is_object(item->want.kind))
			known[count++] = item->name;
	}
	meant = weir_config_suggest(name, known);
	free(known);
	return meant;
}

/* Returns whether enough is known of @other to go on. */
static bool check_needed(struct plan *plan, struct item *item,
			 enum setting setting, const struct item *other)
{
	const char *meant;

	if (other->absent) {
		item_problem(plan, item, setting,
			     "it needs '%s', which is to be absent",
			     other->name);
		return false;
	}
	if (other->config || other->exists)
		return true;
	item->unsound = true;
	if (other->error)
		item_problem(plan, item, setting, "cannot open '%s': %s",
			     other->name, strerror(-other->error));
	if (!plan->weir || other->error)
		return false;
	meant = suggest_name(plan, other->name);
	item_problem(plan, item, setting,
		     "'%s' is not declared, and does not exist%s%s%s",
		     other->name, meant ? "; did you mean '" : "", meant ?: "",
		     meant ? "'?" : "");
	return false;
}

void item_check_links(struct plan *plan, struct item *item)
{
	if (item->host && check_needed(plan, item, KEY_STATE, item->host))
		item->unsound |= item->host->unsound;
	for (int link = 0; link < LINKS; link++) {
		const struct item *other = item->links[link];

		if (!other || !check_needed(plan, item, link, other))
			continue;
		if (other->want.kind != link_kinds[link])
			item_problem(plan, item, link,
				     "the %s '%s' is not a %s",
				     kind_names[other->want.kind], other->name,
				     kind_names[link_kinds[link]]);
		item->unsound |= other->unsound;
	}
}
