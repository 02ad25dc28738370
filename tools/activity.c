// SPDX-License-Identifier: MIT
/* Who waits for an object, who holds its contents, and what the kernel does with it. */
#include <errno.h>
#include <weir_gauges.h>

#include "activity.h"
#include "drain.h"
#include "fields.h"
#include "schedule.h"

#define HOLDERS_AT_ONCE 256

/* What the two lines of each type are called, where it has them. */
static const struct {
	const char *senders;
	const char *receivers;
} lines[] = {
	[WEIR_QUEUE] = { "send", "receive" },
	[WEIR_POOL] = { "acquire", NULL },
	[WEIR_TOPIC] = { "send", NULL },
	[WEIR_EXECUTOR] = { "submit", "idle" },
};

static void add_waits(struct json_object *all, const char *line,
		      const struct weir_waits *waits)
{
	struct json_object *object;

	if (!line)
		return;
	object = field_group(all, line);
	field_number(object, "count", waits->count);
	field_number(object, "total_ns", waits->total_ns);
	field_number(object, "p50_ns", waits->p50_ns);
	field_number(object, "p90_ns", waits->p90_ns);
	field_number(object, "p99_ns", waits->p99_ns);
	field_number(object, "max_ns", waits->max_ns);
}

static int read_gauges(const struct object *source, struct weir_gauges *gauges)
{
	if (source->executor)
		return weir_executor_gauges(source->executor, gauges);
	return source->pool ? weir_pool_gauges(source->pool, gauges) :
			      weir_queue_gauges(source->queue, gauges);
}

static int add_gauges(struct json_object *object, const struct object *source)
{
	struct weir_gauges gauges = { .size = sizeof(gauges) };
	int err = read_gauges(source, &gauges);
	struct json_object *waits;

	if (err)
		return err;
	if (!source->pool) {
		field_number(object, "received", gauges.received);
		field_number(object, "oldest_ns", gauges.oldest_ns);
	}
	field_number(object, "peak", gauges.peak);
	waits = field_group(object, "waits");
	add_waits(waits, lines[source->type].senders, &gauges.senders);
	add_waits(waits, lines[source->type].receivers, &gauges.receivers);
	return 0;
}

static int read_holders(const struct object *source, unsigned int from,
			struct weir_holder holders[HOLDERS_AT_ONCE])
{
	if (source->executor)
		return weir_executor_holders(source->executor, from, holders,
					     HOLDERS_AT_ONCE);
	if (source->pool)
		return weir_pool_holders(source->pool, from, holders,
					 HOLDERS_AT_ONCE);
	return weir_queue_holders(source->queue, from, holders,
				  HOLDERS_AT_ONCE);
}

static int add_holders(struct json_object *object, const struct object *source)
{
	struct json_object *list = field_list(object, "holders");
	struct weir_holder holders[HOLDERS_AT_ONCE];
	unsigned int from = 0;
	int count;

	do {
		count = read_holders(source, from, holders);
		for (int i = 0; i < count; i++) {
			struct json_object *one = new_fields();

			field_number(one, "index", holders[i].index);
			field_number(one, "pid", holders[i].pid);
			field_number(one, "held_ns", holders[i].held_ns);
			json_object_array_add(list, one);
			from = holders[i].index + 1;
		}
	} while (count == HOLDERS_AT_ONCE);
	return count < 0 ? count : 0;
}

static int add_drain(struct json_object *object, struct weir_queue *queue)
{
	struct weir_drain_stat stat = { .size = sizeof(stat) };
	int err = weir_drain_stat(queue, &stat);

	json_object_object_add(object, "drain",
			       err ? NULL : describe_drain(&stat));
	/* It has none, or is bound to a pool and so can have none. */
	return err == -ENXIO || err == -EPROTOTYPE ? 0 : err;
}

int describe_activity(struct json_object *object, const char *name,
		      const struct object *source)
{
	int err = add_gauges(object, source) ?: add_holders(object, source);

	if (!err && source->type == WEIR_QUEUE)
		err = add_drain(object, source->queue);
	if (!err && source->type != WEIR_POOL)
		err = describe_timers(field_list(object, "timers"), name,
				      object_fd(source));
	return err;
}
