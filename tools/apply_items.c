// SPDX-License-Identifier: MIT
/* A plan's items, and its problems. */
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "apply.h"
#include "command.h"

struct problem {
	const char *file;
	unsigned int line;
	size_t number; /* keeps the sort stable */
	char *text;
};

/* Objects share their names. A drain has that of its queue. */
static int name_space(const struct item *item)
{
	return is_object(item->want.kind) ? 0 : (int)item->want.kind;
}

static int compare_items(const void *a, const void *b)
{
	const struct item *first = a, *second = b;

	return name_space(first) - name_space(second) ?:
		       strcmp(first->name, second->name);
}

struct item *item_find(struct plan *plan, enum kind kind, const char *name)
{
	struct item sought, **found;

	sought.want.kind = kind;
	snprintf(sought.name, sizeof(sought.name), "%s", name);
	found = tfind(&sought, &plan->index, compare_items);
	return found ? *found : NULL;
}

struct item *item_get(struct plan *plan, enum kind kind, const char *name)
{
	struct item *item = item_find(plan, kind, name);

	if (item)
		return item;
	item = must_calloc(1, sizeof(*item));
	item->want.kind = kind;
	item->have.kind = kind;
	snprintf(item->name, sizeof(item->name), "%s", name);
	snprintf(item->object, sizeof(item->object), "%.*s",
		 (int)strcspn(name, "/"), name);
	must_have_memory(tsearch(item, &plan->index, compare_items));
	plan->items =
		must_grow(plan->items, plan->count, sizeof(struct item *));
	plan->items[plan->count++] = item;
	return item;
}

static void add_problem(struct plan *plan, const struct weir_config *config,
			const struct weir_property *property, const char *place,
			const char *reason)
{
	struct problem problem = {
		.file = weir_config_file(config),
		.line = property ? property->line : 0,
		.number = plan->problem_count,
	};

	problem.text = must_calloc(strlen(place) + strlen(reason) + 1, 1);
	stpcpy(stpcpy(problem.text, place), reason);
	plan->problems =
		must_grow(plan->problems, plan->problem_count, sizeof(problem));
	plan->problems[plan->problem_count++] = problem;
}

void key_problem(struct plan *plan, const struct weir_config *config,
		 const struct weir_property *property)
{
	add_problem(plan, config, property, "", weir_last_error());
}

void item_problem(struct plan *plan, struct item *item, enum setting setting,
		  const char *format, ...)
{
	const struct weir_property *property = item->keys[setting] ?:
								     item->first;
	char reason[512], place[sizeof(item->name) + 16];
	va_list values;

	va_start(values, format);
	vsnprintf(reason, sizeof(reason), format, values);
	va_end(values);
	item->unsound = true;
	if (property) {
		/* The library words the place, and has too little room for more. */
		weir_config_fail(item->config, property->key, "%s", "");
		add_problem(plan, item->config, property, weir_last_error(),
			    reason);
		return;
	}
	snprintf(place, sizeof(place), "%s %s: ", kind_names[item->have.kind],
		 item->name);
	add_problem(plan, NULL, NULL, place, reason);
}

static int compare_problems(const void *a, const void *b)
{
	const struct problem *first = a, *second = b;

	return strcmp(first->file, second->file)	 ?:
		       (int)(first->line - second->line) ?:
		       (int)(first->number - second->number);
}

bool plan_report(struct plan *plan)
{
	size_t count = plan->problem_count;

	if (!count)
		return false;
	/* After the lines about what was done. */
	fflush(stdout);
	qsort(plan->problems, count, sizeof(*plan->problems), compare_problems);
	for (size_t i = 0; i < count; i++) {
		report("%s", plan->problems[i].text);
		free(plan->problems[i].text);
	}
	plan->problem_count = 0;
	return true;
}

static void item_free(void *node)
{
	struct item *item = node;

	for (int i = 0; i < TEXTS; i++) {
		free(item->want.text[i]);
		free(item->have.text[i]);
	}
	free(item);
}

void plan_free(struct plan *plan)
{
	tdestroy(plan->index, item_free);
	free(plan->items);
	free(plan->problems);
}
