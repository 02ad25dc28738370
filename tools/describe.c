// SPDX-License-Identifier: MIT
/* The counters of a queue, pool or topic as JSON. */
#include <stdio.h>

#include "describe.h"
#include "values.h"

#define HOLDERS_AT_ONCE 256

static const char *const type_names[] = {
	[WEIR_QUEUE] = "queue",
	[WEIR_POOL] = "pool",
	[WEIR_TOPIC] = "topic",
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
	{ WEIR_TERMINATED, "terminated" },
	{ WEIR_REMOVED, "removed" },
};

static struct json_object *new_string(const char *text)
{
	return must_have_memory(json_object_new_string(text));
}

static void add_string(struct json_object *object, const char *key,
		       const char *text)
{
	json_object_object_add(object, key, *text ? new_string(text) : NULL);
}

static void add_number(struct json_object *object, const char *key,
		       uint64_t number)
{
	json_object_object_add(object, key,
			       must_have_memory(
				       json_object_new_uint64(number)));
}

static struct json_object *describe_flags(uint32_t flags)
{
	struct json_object *names = must_have_memory(json_object_new_array());

	for (size_t i = 0; i < ARRAY_SIZE(flag_names); i++)
		if (flags & flag_names[i].flag)
			json_object_array_add(names,
					      new_string(flag_names[i].name));
	return names;
}

static void add_access(struct json_object *object, uid_t uid, gid_t gid,
		       mode_t mode)
{
	char octal[16];

	snprintf(octal, sizeof(octal), "%04o", mode);
	add_number(object, "uid", uid);
	add_number(object, "gid", gid);
	add_string(object, "mode", octal);
}

static void add_settings(struct json_object *object,
			 const struct weir_queue_stat *stat)
{
	json_object_object_add(object, "flags", describe_flags(stat->flags));
	add_access(object, stat->uid, stat->gid, stat->mode);
	add_string(object, "pool", stat->pool);
	add_number(object, "capacity", stat->capacity);
	add_number(object, "max_capacity", stat->max_capacity);
	add_number(object, "msg_size", stat->msg_size);
	add_number(object, "priorities", stat->priorities);
	add_string(object, "overflow", overflow_name(stat->overflow));
	if (stat->max_deliveries == WEIR_UNLIMITED)
		add_string(object, "max_deliveries", UNLIMITED_NAME);
	else
		add_number(object, "max_deliveries", stat->max_deliveries);
	add_string(object, "dead_letter", stat->dead_letter);
	add_number(object, "lease_ns", stat->lease_ns);
}

static void add_counters(struct json_object *object,
			 const struct weir_queue_stat *stat)
{
	add_number(object, "memory", stat->memory);
	add_number(object, "queued", stat->queued);
	add_number(object, "delayed", stat->delayed);
	add_number(object, "held", stat->held);
	add_number(object, "reserved", stat->reserved);
	add_number(object, "set_aside", stat->set_aside);
	add_number(object, "members", stat->members);
	add_number(object, "senders", stat->senders);
	add_number(object, "receivers", stat->receivers);
	add_number(object, "waiting_senders", stat->waiting_senders);
	add_number(object, "waiting_receivers", stat->waiting_receivers);
	add_number(object, "sent", stat->sent);
	add_number(object, "acked", stat->acked);
	add_number(object, "redelivered", stat->redelivered);
	add_number(object, "reclaimed", stat->reclaimed);
	add_number(object, "expired", stat->expired);
	add_number(object, "rejected", stat->rejected);
	add_number(object, "dropped", stat->dropped);
	add_number(object, "dead_lettered", stat->dead_lettered);
}

static int add_queue(struct json_object *object, const struct object *source)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	int err = weir_queue_stat(source->queue, &stat);

	if (err)
		return err;
	add_settings(object, &stat);
	if (source->topic)
		add_number(object, "subscribers", stat.subscribers);
	else
		add_string(object, "topic", stat.topic);
	add_counters(object, &stat);
	return 0;
}

static struct json_object *describe_holder(const struct weir_holder *holder)
{
	struct json_object *object = must_have_memory(json_object_new_object());

	add_number(object, "index", holder->index);
	add_number(object, "pid", holder->pid);
	add_number(object, "held_ns", holder->held_ns);
	return object;
}

static int add_holders(struct json_object *object, struct weir_pool *pool)
{
	struct json_object *list = must_have_memory(json_object_new_array());
	struct weir_holder holders[HOLDERS_AT_ONCE];
	unsigned int from = 0;
	int count;

	json_object_object_add(object, "holders", list);
	while ((count = weir_pool_holders(pool, from, holders,
					  HOLDERS_AT_ONCE)) > 0) {
		for (int i = 0; i < count; i++)
			json_object_array_add(list,
					      describe_holder(&holders[i]));
		from = holders[count - 1].index + 1;
	}
	return count;
}

static int add_pool(struct json_object *object, struct weir_pool *pool)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	int err = weir_pool_stat(pool, &stat);

	if (err)
		return err;
	json_object_object_add(object, "flags", describe_flags(stat.flags));
	add_access(object, stat.uid, stat.gid, stat.mode);
	add_number(object, "capacity", stat.capacity);
	add_number(object, "max_capacity", stat.max_capacity);
	add_number(object, "buf_size", stat.buf_size);
	add_number(object, "memory", stat.memory);
	add_number(object, "free", stat.free);
	add_number(object, "held", stat.held);
	add_number(object, "carried", stat.carried);
	add_number(object, "dirty", stat.dirty);
	add_number(object, "members", stat.members);
	add_number(object, "waiting", stat.waiting);
	add_number(object, "acquired", stat.acquired);
	add_number(object, "reclaimed", stat.reclaimed);
	return add_holders(object, pool);
}

int describe(struct weir *weir, const char *name, struct json_object **out)
{
	struct object source;
	int err = open_object(weir, name, WEIR_NO_MAP, &source);

	if (err)
		return err;
	*out = must_have_memory(json_object_new_object());
	add_string(*out, "name", name);
	add_string(*out, "type", type_names[source.type]);
	err = source.pool ? add_pool(*out, source.pool) :
			    add_queue(*out, &source);
	if (err)
		json_object_put(*out);
	close_object(&source);
	return err;
}

void print_json(struct json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
}
