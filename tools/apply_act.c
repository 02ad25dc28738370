// SPDX-License-Identifier: MIT
/* One item's step, as calls to the library. Each returns NULL, or what went wrong. */
#include <string.h>
#include <unistd.h>
#include <weir_drain.h>
#include <weir_timer.h>

#include "apply.h"
#include "command.h"

/* Closing a handle leaves the last error alone. */
static const char *outcome(int err)
{
	return err ? weir_last_error() : NULL;
}

static int set_fields(const struct object *object, const struct state *state,
		      uint32_t fields)
{
	const int64_t *number = state->number;
	const struct weir_executor_settings settings = {
		.size = sizeof(settings),
		.fields = fields,
		.keep_alive_ns = number[KEY_KEEP_ALIVE],
		.core_workers = number[KEY_CORE_WORKERS],
		.max_workers = number[KEY_MAX_WORKERS],
		.capacity = number[KEY_CAPACITY],
		.policy = number[KEY_POLICY],
		.mode = number[KEY_MODE],
		.gid = number[KEY_GROUP],
		.uid = fields & WEIR_SET_UID ? number[KEY_OWNER] : 0,
	};

	return set_object(object, &settings, number[KEY_OVERFLOW]);
}

const char *object_change(struct weir *weir, const struct item *item,
			  const struct state *state)
{
	struct object object = {};
	int err = open_object(weir, item->name, WEIR_NO_MAP, &object);
	uint32_t fields = 0;

	for (int i = 0; i < SETTINGS; i++) {
		if (setting_differs(item, i))
			fields |= setting_specs[i].field;
	}
	err = err ?: set_fields(&object, state, fields);
	close_object(&object);
	return outcome(err);
}

static int create_pool(struct weir *weir, const struct item *item,
		       struct object *object)
{
	const int64_t *number = item->want.number;
	const struct weir_pool_opts opts = {
		.size = sizeof(opts),
		.capacity = number[KEY_CAPACITY],
		.buf_size = number[KEY_BUF_SIZE],
		.max_capacity = number[KEY_MAX_CAPACITY],
		.flags = state_flags(&item->want) | WEIR_NO_MAP,
	};

	return weir_pool_create(weir, item->name, &opts, &object->pool);
}

static int create_queue(struct weir *weir, const struct item *item,
			const struct object *links, struct object *object)
{
	struct weir_topic *topic = links[KEY_TOPIC].topic;
	const int64_t *number = item->want.number;
	const struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.dead_letter = links[KEY_DEAD_LETTER].queue,
		.capacity = number[KEY_CAPACITY],
		.msg_size = topic ? 0 : number[KEY_MSG_SIZE],
		.max_capacity = number[KEY_MAX_CAPACITY],
		.lease_ns = number[KEY_LEASE],
		.flags = state_flags(&item->want) | WEIR_NO_MAP,
		.overflow = number[KEY_OVERFLOW],
		.priorities = topic ? 0 : number[KEY_PRIORITIES],
		.max_deliveries = number[KEY_MAX_DELIVERIES],
		.pool = links[KEY_POOL].pool,
	};
	int err;

	if (topic)
		return weir_topic_subscribe(topic, item->name, &opts,
					    &object->queue);
	if (item->want.kind == KIND_QUEUE)
		return weir_queue_create(weir, item->name, &opts,
					 &object->queue);
	err = weir_topic_create(weir, item->name, &opts, &object->topic);
	if (!err)
		object->queue = weir_topic_queue(object->topic);
	return err;
}

static int create_executor(struct weir *weir, const struct item *item,
			   struct weir_pool *pool, struct object *object)
{
	const int64_t *number = item->want.number;
	const struct weir_executor_opts opts = {
		.size = sizeof(opts),
		.pool = pool,
		.kind = number[KEY_KIND],
		.flags = state_flags(&item->want) | WEIR_NO_MAP |
			 WEIR_NO_SUBMIT,
		.core_workers = number[KEY_CORE_WORKERS] ?: WEIR_NONE,
		.max_workers = number[KEY_MAX_WORKERS],
		.capacity = number[KEY_CAPACITY] ?: WEIR_NONE,
		.max_tasks = number[KEY_MAX_TASKS],
		.policy = number[KEY_POLICY],
		.max_deliveries = number[KEY_MAX_DELIVERIES],
		.payload_size = number[KEY_PAYLOAD_SIZE] ?: WEIR_NONE,
		.reply_size = number[KEY_REPLY_SIZE] ?: WEIR_NONE,
	};

	return weir_executor_create(weir, item->name, &opts, &object->executor);
}

/* Options have no owner, and cannot say 0. Until this, the object is private. */
static int finish(const struct object *object, const struct state *want)
{
	uint32_t fields = WEIR_SET_MODE | WEIR_SET_GID;

	if (want->number[KEY_OWNER] != geteuid())
		fields |= WEIR_SET_UID;
	if (object->executor)
		fields |= WEIR_SET_KEEP_ALIVE;
	return set_fields(object, want, fields);
}

const char *object_create(struct weir *weir, const struct item *item)
{
	struct object links[LINKS] = {}, object = {};
	enum kind kind = item->want.kind;
	int err = 0;

	for (int i = 0; !err && i < LINKS; i++) {
		if (item->links[i])
			err = open_object(weir, item->links[i]->name,
					  WEIR_NO_MAP, &links[i]);
	}
	if (!err && kind == KIND_POOL)
		err = create_pool(weir, item, &object);
	else if (!err && kind == KIND_EXECUTOR)
		err = create_executor(weir, item, links[KEY_POOL].pool,
				      &object);
	else if (!err)
		err = create_queue(weir, item, links, &object);
	if (!err) {
		err = finish(&object, &item->want);
		if (err)
			weir_unlink(weir, item->name, 0);
	}
	close_object(&object);
	for (int i = 0; i < LINKS; i++)
		close_object(&links[i]);
	return outcome(err);
}

static const char *start_drain(const struct item *drain,
			       struct weir_queue *queue)
{
	int64_t sync = drain->want.number[KEY_SYNC];
	const struct weir_drain_opts opts = {
		.size = sizeof(opts),
		.flags = (drain->want.number[KEY_RAW] ? WEIR_DRAIN_RAW : 0) |
			 (sync == SYNC_ALWAYS ? WEIR_DRAIN_SYNC : 0),
		.sync_ns = sync == SYNC_ALWAYS ? 0 : sync,
	};
	int fd;
	const char *fault = drain_file_open(drain, &fd);

	if (fault)
		return fault;
	fault = outcome(weir_drain_start(queue, fd, &opts));
	close(fd);
	return fault;
}

static int start_timer(const struct item *timer, int fd)
{
	const struct state *want = &timer->want;
	const struct weir_timer_opts opts = {
		.size = sizeof(opts),
		.task = want->text[KEY_TASK],
		.data = want->text[KEY_MESSAGE],
		.len = want->number[KEY_MESSAGE],
		.delay_ns = want->number[KEY_AFTER],
		.period_ns = want->number[KEY_EVERY],
		.priority = want->number[KEY_PRIORITY],
		.flags = WEIR_TIMER_REPLACE,
	};

	return weir_timer_add(fd, item_timer_name(timer), &opts);
}

const char *item_attach(struct weir *weir, const struct item *item)
{
	struct object host;
	const char *fault =
		outcome(open_object(weir, item->object, WEIR_NO_MAP, &host));

	if (fault)
		return fault;
	if (item->want.kind == KIND_TIMER)
		fault = outcome(start_timer(item, object_fd(&host)));
	else if (host.queue)
		fault = start_drain(item, host.queue);
	else
		fault = "it is no longer a queue";
	close_object(&host);
	return fault;
}

/* Never by force: the module refuses if a message has come since the check. */
const char *item_remove(struct weir *weir, const struct item *item)
{
	struct object host;
	int err;

	if (is_object(item->want.kind))
		return outcome(weir_unlink(weir, item->name, 0));
	err = open_object(weir, item->object, WEIR_NO_MAP, &host);
	if (err)
		return outcome(err);
	if (item->want.kind == KIND_TIMER)
		err = weir_timer_remove(object_fd(&host),
					item_timer_name(item));
	else
		err = host.queue ? weir_drain_stop(host.queue) : 0;
	close_object(&host);
	return outcome(err);
}
