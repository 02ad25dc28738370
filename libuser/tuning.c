// SPDX-License-Identifier: MIT
/* From the keys under a prefix to the settings of a queue, pool or executor. */
#include "tuning.h"

static const struct {
	const char *name;
	u32 field;
	enum weir_value_type type;
	int64_t min; /* of an integer */
	int64_t max;
} table[] = {
	[WEIR_KNOB_CAPACITY] = { "capacity", WEIR_SET_CAPACITY,
				 WEIR_VALUE_INTEGER, 1, INT32_MAX },
	[WEIR_KNOB_OVERFLOW] = { "overflow", WEIR_SET_OVERFLOW,
				 WEIR_VALUE_OVERFLOW, 0, 0 },
	[WEIR_KNOB_MODE] = { "mode", WEIR_SET_MODE, WEIR_VALUE_MODE, 0, 0 },
	[WEIR_KNOB_GROUP] = { "group", WEIR_SET_GID, WEIR_VALUE_GROUP, 0, 0 },
	[WEIR_KNOB_CORE_WORKERS] = { "core-workers", WEIR_SET_CORE_WORKERS,
				     WEIR_VALUE_INTEGER, 0, WEIR_WORKERS_MAX },
	[WEIR_KNOB_MAX_WORKERS] = { "max-workers", WEIR_SET_MAX_WORKERS,
				    WEIR_VALUE_INTEGER, 1, WEIR_WORKERS_MAX },
	[WEIR_KNOB_KEEP_ALIVE] = { "keep-alive", WEIR_SET_KEEP_ALIVE,
				   WEIR_VALUE_DURATION, 0, 0 },
	[WEIR_KNOB_POLICY] = { "policy", WEIR_SET_POLICY, WEIR_VALUE_POLICY, 0,
			       0 },
};

const char *weir_knob_name(enum weir_knob knob)
{
	return table[knob].name;
}

/* Leaves the values of absent keys as they are. */
int weir_tuning_read(const struct weir_config *config, const char *prefix,
		     u32 knobs, struct weir_tuning *tuning)
{
	int ret = weir_check_prefix(prefix);

	tuning->knobs = 0;
	for (int i = 0; ret >= 0 && i < WEIR_KNOBS; i++) {
		const char *key = weir_key(prefix, table[i].name);
		/* An executor with no queue hands tasks over directly. */
		int64_t least = i == WEIR_KNOB_CAPACITY &&
						knobs & WEIR_WORKER_KNOBS ?
					0 :
					table[i].min;

		if (!(knobs & BIT(i)))
			continue;
		if (table[i].type == WEIR_VALUE_INTEGER)
			ret = weir_config_integer(config, key, least,
						  table[i].max,
						  &tuning->values[i]);
		else
			ret = weir_config_value(config, key, table[i].type,
						&tuning->values[i]);
		if (ret > 0)
			tuning->knobs |= BIT(i);
	}
	if (ret < 0)
		return ret;
	if ((tuning->knobs & WEIR_WORKER_KNOBS) == WEIR_WORKER_KNOBS &&
	    tuning->values[WEIR_KNOB_CORE_WORKERS] >
		    tuning->values[WEIR_KNOB_MAX_WORKERS])
		return weir_config_fail(
			config,
			weir_key(prefix, table[WEIR_KNOB_CORE_WORKERS].name),
			"it is more than max-workers");
	return 0;
}

static u32 fields_of(const struct weir_tuning *tuning)
{
	u32 fields = 0;

	for (int i = 0; i < WEIR_KNOBS; i++) {
		if (tuning->knobs & BIT(i))
			fields |= table[i].field;
	}
	return fields;
}

struct weir_settings weir_tuning_settings(const struct weir_tuning *tuning)
{
	return (struct weir_settings){
		.size = sizeof(struct weir_settings),
		.fields = fields_of(tuning),
		.capacity = tuning->values[WEIR_KNOB_CAPACITY],
		.overflow = tuning->values[WEIR_KNOB_OVERFLOW],
		.mode = tuning->values[WEIR_KNOB_MODE],
		.gid = tuning->values[WEIR_KNOB_GROUP],
	};
}

struct weir_executor_settings weir_tuning_executor_settings(
	const struct weir_tuning *tuning)
{
	return (struct weir_executor_settings){
		.size = sizeof(struct weir_executor_settings),
		.fields = fields_of(tuning),
		.keep_alive_ns = tuning->values[WEIR_KNOB_KEEP_ALIVE],
		.core_workers = tuning->values[WEIR_KNOB_CORE_WORKERS],
		.max_workers = tuning->values[WEIR_KNOB_MAX_WORKERS],
		.capacity = tuning->values[WEIR_KNOB_CAPACITY],
		.policy = tuning->values[WEIR_KNOB_POLICY],
		.mode = tuning->values[WEIR_KNOB_MODE],
		.gid = tuning->values[WEIR_KNOB_GROUP],
	};
}

/* Both structures begin with their size, which stays the caller's. */
static int copy_out(void *to, const void *from)
{
	const u32 *room = to, *size = from;
	int ret = weir_stat_check(to);

	if (!ret)
		memcpy((u32 *)to + 1, size + 1,
		       min(*room, *size) - sizeof(u32));
	return ret;
}

int weir_config_settings(const struct weir_config *config, const char *prefix,
			 enum weir_type type, struct weir_settings *settings)
{
	struct weir_tuning tuning = {};
	int ret = weir_tuning_read(config, prefix,
				   type == WEIR_POOL ? WEIR_POOL_KNOBS :
						       WEIR_QUEUE_KNOBS,
				   &tuning);
	struct weir_settings known = weir_tuning_settings(&tuning);

	return ret ?: copy_out(settings, &known);
}

int weir_config_executor_settings(const struct weir_config *config,
				  const char *prefix,
				  struct weir_executor_settings *settings)
{
	struct weir_tuning tuning = {};
	int ret =
		weir_tuning_read(config, prefix, WEIR_EXECUTOR_KNOBS, &tuning);
	struct weir_executor_settings known =
		weir_tuning_executor_settings(&tuning);

	return ret ?: copy_out(settings, &known);
}
