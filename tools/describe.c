// SPDX-License-Identifier: MIT
/* struct weir_queue_stat as JSON. */
#include <stdio.h>

#include "describe.h"
#include "values.h"

/* The other flags describe our own handle, not the queue. */
static const struct {
	uint32_t flag;
	const char *name;
} flag_names[] = {
	{ WEIR_ELASTIC, "elastic" },
	{ WEIR_FAIR, "fair" },
	{ WEIR_ONE_SENDER, "one-sender" },
	{ WEIR_ONE_RECEIVER, "one-receiver" },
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

static void add_settings(struct json_object *object,
			 const struct weir_queue_stat *stat)
{
	char mode[16];

	snprintf(mode, sizeof(mode), "%04o", stat->mode);
	add_string(object, "name", stat->name);
	json_object_object_add(object, "flags", describe_flags(stat->flags));
	add_number(object, "uid", stat->uid);
	add_number(object, "gid", stat->gid);
	add_string(object, "mode", mode);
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

struct json_object *describe_queue(const struct weir_queue_stat *stat)
{
	struct json_object *object = must_have_memory(json_object_new_object());

	add_settings(object, stat);
	add_counters(object, stat);
	return object;
}

void print_json(struct json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
}
