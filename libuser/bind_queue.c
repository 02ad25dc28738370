// SPDX-License-Identifier: MIT
/* Binding queues, topics and pools, which have one kind of handle. */
#include "bind.h"

static int get(void *q, struct weir_tuning *tuning)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	int ret = weir_queue_stat(q, &stat);

	tuning->values[WEIR_KNOB_CAPACITY] = stat.capacity;
	tuning->values[WEIR_KNOB_OVERFLOW] = stat.overflow;
	tuning->values[WEIR_KNOB_MODE] = stat.mode;
	tuning->values[WEIR_KNOB_GROUP] = stat.gid;
	return ret;
}

static int check(void *object, enum weir_knob knob,
		 const struct weir_tuning *wanted)
{
	int64_t value = wanted->values[knob];
	const struct weir_queue *q = object;
	const char *reason = NULL;

	if (knob == WEIR_KNOB_CAPACITY && value > q->map.max_cells)
		return weir_fail(
			-EINVAL,
			"it must be at most %u, the maximum that the %s was created with",
			q->map.max_cells, weir_noun(q->info.config.type));
	if (q->local && (knob == WEIR_KNOB_MODE || knob == WEIR_KNOB_GROUP))
		return weir_fail_local("modes and groups");
	if (knob == WEIR_KNOB_OVERFLOW)
		reason = weir_check_policy(&q->info.config, value);
	return reason ? weir_fail(-EINVAL, "%s", reason) : 0;
}

static int set(void *q, const struct weir_tuning *tuning)
{
	struct weir_settings settings = weir_tuning_settings(tuning);

	return weir_queue_set(q, &settings);
}

int weir_watch_bind_queue(struct weir_watch *watch, const char *name,
			  const char *prefix, struct weir_queue *q,
			  struct weir_listener **out)
{
	static const struct weir_tunable queue = { WEIR_QUEUE_KNOBS, get, check,
						   set };

	return weir_bind(watch, name, prefix, &queue, q, out);
}

int weir_watch_bind_pool(struct weir_watch *watch, const char *name,
			 const char *prefix, struct weir_pool *p,
			 struct weir_listener **out)
{
	static const struct weir_tunable pool = { WEIR_POOL_KNOBS, get, check,
						  set };

	return weir_bind(watch, name, prefix, &pool, p ? &p->handle : NULL,
			 out);
}
