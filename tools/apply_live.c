// SPDX-License-Identifier: MIT
/* What exists now. No handle is kept, so there may be any number of items. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <weir_drain.h>
#include <weir_timer.h>

#include "apply.h"
#include "command.h"

static const enum kind kinds_of_types[] = {
	[WEIR_QUEUE] = KIND_QUEUE,
	[WEIR_POOL] = KIND_POOL,
	[WEIR_TOPIC] = KIND_TOPIC,
	[WEIR_EXECUTOR] = KIND_EXECUTOR,
};

static void note_text(struct state *state, enum setting setting,
		      const char *text)
{
	if (*text)
		state->text[setting] = must_have_memory(strdup(text));
}

static void note_common(struct item *item, uint32_t flags, uid_t uid, gid_t gid,
			mode_t mode)
{
	int64_t *number = item->have.number;

	for (int i = 0; i < SETTINGS; i++) {
		if (flags & setting_specs[i].flag)
			number[i] = true;
	}
	item->terminated = flags & WEIR_TERMINATED;
	number[KEY_OWNER] = uid;
	number[KEY_GROUP] = gid;
	number[KEY_MODE] = mode;
}

static int observe_queue(struct item *item, struct weir_queue *queue)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	struct state *have = &item->have;
	int err = weir_queue_stat(queue, &stat);

	if (err)
		return err;
	note_common(item, stat.flags, stat.uid, stat.gid, stat.mode);
	/* A subscription's pool is its topic's business. */
	if (!(stat.flags & WEIR_SUBSCRIBED))
		note_text(have, KEY_POOL, stat.pool);
	note_text(have, KEY_TOPIC, stat.topic);
	note_text(have, KEY_DEAD_LETTER, stat.dead_letter);
	have->bound = stat.flags & WEIR_BOUND;
	have->number[KEY_CAPACITY] = stat.capacity;
	have->number[KEY_MAX_CAPACITY] = stat.max_capacity;
	have->number[KEY_MSG_SIZE] = have->bound ? 0 : stat.msg_size;
	have->number[KEY_OVERFLOW] = stat.overflow;
	have->number[KEY_PRIORITIES] = stat.priorities;
	have->number[KEY_LEASE] = stat.lease_ns;
	have->number[KEY_MAX_DELIVERIES] = stat.max_deliveries;
	item->contents = (uint64_t)stat.queued + stat.delayed + stat.held +
			 stat.reserved + stat.set_aside;
	return 0;
}

static int observe_pool(struct item *item, struct weir_pool *pool)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	int err = weir_pool_stat(pool, &stat);

	if (err)
		return err;
	note_common(item, stat.flags, stat.uid, stat.gid, stat.mode);
	item->have.number[KEY_CAPACITY] = stat.capacity;
	item->have.number[KEY_MAX_CAPACITY] = stat.max_capacity;
	item->have.number[KEY_BUF_SIZE] = stat.buf_size;
	item->contents = (uint64_t)stat.held + stat.carried;
	return 0;
}

static int observe_executor(struct item *item, struct weir_executor *executor)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	int err = weir_executor_stat(executor, &stat);
	int64_t *number = item->have.number;

	if (err)
		return err;
	note_common(item, stat.flags, stat.uid, stat.gid, stat.mode);
	note_text(&item->have, KEY_POOL, stat.pool);
	number[KEY_KIND] = stat.kind;
	number[KEY_CAPACITY] = stat.capacity;
	number[KEY_MAX_DELIVERIES] = stat.max_deliveries;
	number[KEY_CORE_WORKERS] = stat.core_workers;
	number[KEY_MAX_WORKERS] = stat.max_workers;
	number[KEY_KEEP_ALIVE] = stat.keep_alive_ns;
	number[KEY_POLICY] = stat.policy;
	number[KEY_MAX_TASKS] = stat.max_tasks;
	number[KEY_PAYLOAD_SIZE] = stat.payload_size;
	number[KEY_REPLY_SIZE] = stat.reply_size;
	item->contents = (uint64_t)stat.queued + stat.running;
	return 0;
}

static int observe_drain(struct item *item, struct weir_queue *queue)
{
	struct weir_drain_stat stat = { .size = sizeof(stat) };
	int err = queue ? weir_drain_stat(queue, &stat) : -ENOENT;
	int64_t *number = item->have.number;

	if (err)
		return err == -ENXIO || err == -EPROTOTYPE ? -ENOENT : err;
	note_text(&item->have, KEY_FILE, stat.path);
	number[KEY_RAW] = !!(stat.flags & WEIR_DRAIN_RAW);
	number[KEY_SYNC] = stat.flags & WEIR_DRAIN_SYNC ? SYNC_ALWAYS :
							  stat.sync_ns;
	return 0;
}

static int observe_timer(struct item *item, int fd)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) };
	const char *name = item_timer_name(item);
	int err = weir_timer_stat(fd, name, &stat, NULL, 0);
	struct state *have = &item->have;

	if (!err && stat.len) {
		have->text[KEY_MESSAGE] = must_calloc(stat.len + 1, 1);
		err = weir_timer_stat(fd, name, &stat, have->text[KEY_MESSAGE],
				      stat.len);
	}
	if (err)
		return err;
	note_text(have, KEY_TASK, stat.task);
	have->number[KEY_MESSAGE] = stat.len;
	have->number[KEY_EVERY] = stat.period_ns;
	have->number[KEY_PRIORITY] = stat.priority;
	return 0;
}

static int observe(struct weir *weir, struct item *item)
{
	struct object object;
	int err = open_object(weir, item->object, WEIR_NO_MAP, &object);

	if (err)
		return err;
	if (is_object(item->want.kind))
		item->have.kind = kinds_of_types[object.type];
	if (item->have.kind == KIND_DRAIN)
		err = observe_drain(item, object.queue);
	else if (item->have.kind == KIND_TIMER)
		err = observe_timer(item, object_fd(&object));
	else if (object.executor)
		err = observe_executor(item, object.executor);
	else if (object.pool)
		err = observe_pool(item, object.pool);
	else
		err = observe_queue(item, object.queue);
	close_object(&object);
	return err;
}

/* What no file declares is wanted as it is, and needs what it has. */
static void adopt(struct plan *plan, struct item *item)
{
	const char *pool = item->have.text[KEY_POOL];

	item->want = item->have;
	memset(item->want.text, 0, sizeof(item->want.text));
	note_text(&item->want, KEY_TOPIC, item->have.text[KEY_TOPIC] ?: "");
	if (pool && item->needed && item->have.kind == KIND_TOPIC)
		item->links[KEY_POOL] = item_get(plan, KIND_POOL, pool);
}

void item_observe(struct plan *plan, struct item *item)
{
	int err = observe(plan->weir, item);

	item->exists = !err;
	if (!err && !item->config)
		adopt(plan, item);
	item->error = err == -ENOENT ? 0 : err;
	if (item->error && item->config)
		item_problem(plan, item, KEY_STATE, "%s", weir_last_error());
}

static struct item *discover(struct plan *plan, enum kind kind,
			     const char *name)
{
	struct item *item = item_find(plan, kind, name);

	if (!item) {
		item = item_get(plan, kind, name);
		item_observe(plan, item);
	}
	return item;
}

void plan_survey(struct plan *plan)
{
	char name[WEIR_NAME_MAX + 1] = "";
	int ret;

	if (plan->surveyed)
		return;
	plan->surveyed = true;
	while ((ret = weir_next_name(plan->weir, name)) > 0)
		discover(plan, KIND_QUEUE, name);
	if (ret)
		key_problem(plan, NULL, NULL);
}

void item_survey(struct plan *plan, struct item *item)
{
	struct weir_timer_stat stat = { .size = sizeof(stat) };
	char name[sizeof(item->name)];
	struct object object = {};
	int ret = open_object(plan->weir, item->name, WEIR_NO_MAP, &object);

	if (item->have.kind == KIND_QUEUE)
		discover(plan, KIND_DRAIN, item->name);
	while (ret >= 0 && (ret = weir_timer_next(object_fd(&object), &stat,
						  NULL, 0)) > 0) {
		snprintf(name, sizeof(name), "%s/%s", item->object, stat.name);
		discover(plan, KIND_TIMER, name);
	}
	if (ret)
		item_problem(plan, item, KEY_STATE, "%s", weir_last_error());
	close_object(&object);
}
