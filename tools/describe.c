// SPDX-License-Identifier: MIT
/* The settings and counters of any object, as JSON. */
#include <stdio.h>
#include <string.h>
#include <weir_config.h>
#include <weir_executor.h>

#include "activity.h"
#include "describe.h"
#include "fields.h"
#include "values.h"

static const char *const type_names[] = {
	[WEIR_QUEUE] = "queue",
	[WEIR_POOL] = "pool",
	[WEIR_TOPIC] = "topic",
	[WEIR_EXECUTOR] = "executor",
};

/* The other flags describe our own handle, not the object. */
static const struct {
	uint32_t flag;
	const char *name;
} flag_names[] = {
	{ WEIR_ELASTIC, "elastic" },
	{ WEIR_FAIR, "fair" },
	{ WEIR_ONE_SENDER, "one-sender" },
	{ WEIR_ONE_RECEIVER, "one-receiver" },
	{ WEIR_LAZY, "lazy" },
	{ WEIR_SCRUBBED, "scrubbed" },
	{ WEIR_BOUND, "bound" },
	{ WEIR_SUBSCRIBED, "subscribed" },
	{ WEIR_GROW_FIRST, "grow-first" },
	{ WEIR_TERMINATED, "terminated" },
	{ WEIR_REMOVED, "removed" },
};

static void add_flags(struct json_object *object, uint32_t flags)
{
	struct json_object *names = field_list(object, "flags");

	for (size_t i = 0; i < ARRAY_SIZE(flag_names); i++)
		if (flags & flag_names[i].flag)
			json_object_array_add(
				names, must_have_memory(json_object_new_string(
					       flag_names[i].name)));
}

static void add_access(struct json_object *object, uid_t uid, gid_t gid,
		       mode_t mode)
{
	char octal[16];

	snprintf(octal, sizeof(octal), "%04o", mode);
	field_number(object, "uid", uid);
	field_number(object, "gid", gid);
	field_text(object, "mode", octal);
}

static void add_max_deliveries(struct json_object *object, uint32_t limit)
{
	if (limit == WEIR_UNLIMITED)
		field_text(object, "max_deliveries", UNLIMITED_NAME);
	else
		field_number(object, "max_deliveries", limit);
}

static void add_settings(struct json_object *object,
			 const struct weir_queue_stat *stat)
{
	add_flags(object, stat->flags);
	add_access(object, stat->uid, stat->gid, stat->mode);
	field_text(object, "pool", stat->pool);
	field_number(object, "capacity", stat->capacity);
	field_number(object, "max_capacity", stat->max_capacity);
	field_number(object, "msg_size", stat->msg_size);
	field_number(object, "priorities", stat->priorities);
	field_text(object, "overflow", overflow_name(stat->overflow));
	add_max_deliveries(object, stat->max_deliveries);
	field_text(object, "dead_letter", stat->dead_letter);
	field_number(object, "lease_ns", stat->lease_ns);
}

static void add_counters(struct json_object *object,
			 const struct weir_queue_stat *stat)
{
	field_number(object, "memory", stat->memory);
	field_number(object, "queued", stat->queued);
	field_number(object, "delayed", stat->delayed);
	field_number(object, "held", stat->held);
	field_number(object, "reserved", stat->reserved);
	field_number(object, "set_aside", stat->set_aside);
	field_number(object, "members", stat->members);
	field_number(object, "senders", stat->senders);
	field_number(object, "receivers", stat->receivers);
	field_number(object, "waiting_senders", stat->waiting_senders);
	field_number(object, "waiting_receivers", stat->waiting_receivers);
	field_number(object, "sent", stat->sent);
	field_number(object, "acked", stat->acked);
	field_number(object, "redelivered", stat->redelivered);
	field_number(object, "reclaimed", stat->reclaimed);
	field_number(object, "expired", stat->expired);
	field_number(object, "rejected", stat->rejected);
	field_number(object, "dropped", stat->dropped);
	field_number(object, "dead_lettered", stat->dead_lettered);
}

static int add_queue(struct json_object *object, const struct object *source)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	int err = weir_queue_stat(source->queue, &stat);

	if (err)
		return err;
	add_settings(object, &stat);
	if (source->topic)
		field_number(object, "subscribers", stat.subscribers);
	else
		field_text(object, "topic", stat.topic);
	add_counters(object, &stat);
	return 0;
}

static int add_pool(struct json_object *object, struct weir_pool *pool)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	int err = weir_pool_stat(pool, &stat);

	if (err)
		return err;
	add_flags(object, stat.flags);
	add_access(object, stat.uid, stat.gid, stat.mode);
	field_number(object, "capacity", stat.capacity);
	field_number(object, "max_capacity", stat.max_capacity);
	field_number(object, "buf_size", stat.buf_size);
	field_number(object, "memory", stat.memory);
	field_number(object, "free", stat.free);
	field_number(object, "held", stat.held);
	field_number(object, "carried", stat.carried);
	field_number(object, "dirty", stat.dirty);
	field_number(object, "members", stat.members);
	field_number(object, "waiting", stat.waiting);
	field_number(object, "acquired", stat.acquired);
	field_number(object, "reclaimed", stat.reclaimed);
	return 0;
}

static int add_executor(struct json_object *object,
			struct weir_executor *executor)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	int err = weir_executor_stat(executor, &stat);

	if (err)
		return err;
	field_text(object, "kind",
		   stat.kind == WEIR_KERNEL ? "kernel" : "shared");
	add_flags(object, stat.flags);
	add_access(object, stat.uid, stat.gid, stat.mode);
	field_text(object, "pool", stat.pool);
	field_number(object, "core_workers", stat.core_workers);
	field_number(object, "max_workers", stat.max_workers);
	field_number(object, "keep_alive_ns", stat.keep_alive_ns);
	field_number(object, "capacity", stat.capacity);
	field_number(object, "max_tasks", stat.max_tasks);
	field_text(object, "policy",
		   weir_value_name(WEIR_VALUE_POLICY, stat.policy) ?:
								     "unknown");
	add_max_deliveries(object, stat.max_deliveries);
	field_number(object, "payload_size", stat.payload_size);
	field_number(object, "reply_size", stat.reply_size);
	field_number(object, "memory", stat.memory);
	field_number(object, "workers", stat.workers);
	field_number(object, "peak_workers", stat.peak_workers);
	field_number(object, "queued", stat.queued);
	field_number(object, "running", stat.running);
	field_number(object, "waiting", stat.waiting);
	field_number(object, "accepted", stat.accepted);
	field_number(object, "completed", stat.completed);
	field_number(object, "failed", stat.failed);
	field_number(object, "cancelled", stat.cancelled);
	field_number(object, "evicted", stat.evicted);
	field_number(object, "discarded", stat.discarded);
	field_number(object, "rejected", stat.rejected);
	field_number(object, "redelivered", stat.redelivered);
	return 0;
}

static int add_stat(struct json_object *object, const struct object *source)
{
	if (source->executor)
		return add_executor(object, source->executor);
	return source->pool ? add_pool(object, source->pool) :
			      add_queue(object, source);
}

int describe(struct weir *weir, const char *name, struct json_object **out)
{
	struct object source;
	int err = open_object(weir, name, WEIR_NO_MAP, &source);

	if (err)
		return err;
	*out = new_fields();
	field_text(*out, "name", name);
	field_text(*out, "type", type_names[source.type]);
	err = add_stat(*out, &source) ?: describe_activity(*out, name, &source);
	if (err)
		json_object_put(*out);
	close_object(&source);
	return err;
}

int describe_each(struct weir *weir,
		  void (*visit)(struct json_object *description, void *arg),
		  void *arg)
{
	char name[WEIR_NAME_MAX + 1] = "";
	struct json_object *description;
	int ret;

	while ((ret = weir_next_name(weir, name)) > 0) {
		ret = describe(weir, name, &description);
		if (has_gone(ret))
			continue;
		if (ret) {
			description = new_fields();
			field_text(description, "name", name);
			field_text(description, "error", weir_last_error());
		}
		visit(description, arg);
		json_object_put(description);
	}
	return ret;
}

void put_json(struct json_object *value)
{
	const char *text = must_have_memory(
		(char *)json_object_to_json_string_ext(value,
						       JSON_C_TO_STRING_PLAIN));

	/* JSON lets DEL and U+0080 to U+009F stand, but a terminal obeys them. */
	while (*text) {
		size_t plain = strcspn(text, "\x7f\xc2"), control;

		fwrite(text, 1, plain, stdout);
		text += plain;
		if (!*text)
			break;
		control = control_length(text);
		if (control)
			printf("\\u%04x", (unsigned char)text[control - 1]);
		else
			putchar(*text);
		text += control ?: 1;
	}
}

void print_json(struct json_object *value)
{
	put_json(value);
	putchar('\n');
}
