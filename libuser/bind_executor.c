// SPDX-License-Identifier: MIT
/* Binding executors. */
#include "bind.h"
#include "executor.h"

static int get(void *ex, struct weir_tuning *tuning)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	int ret = weir_executor_stat(ex, &stat);

	tuning->values[WEIR_KNOB_CAPACITY] = stat.capacity;
	tuning->values[WEIR_KNOB_MODE] = stat.mode;
	tuning->values[WEIR_KNOB_GROUP] = stat.gid;
	tuning->values[WEIR_KNOB_CORE_WORKERS] = stat.core_workers;
	tuning->values[WEIR_KNOB_MAX_WORKERS] = stat.max_workers;
	tuning->values[WEIR_KNOB_KEEP_ALIVE] = stat.keep_alive_ns;
	tuning->values[WEIR_KNOB_POLICY] = stat.policy;
	return ret;
}

static int check(void *ex, enum weir_knob knob,
		 const struct weir_tuning *wanted)
{
	int64_t tasks = wanted->values[WEIR_KNOB_CAPACITY] +
			wanted->values[WEIR_KNOB_MAX_WORKERS];
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	int ret;

	if (knob == WEIR_KNOB_POLICY)
		return weir_executor_check_policy(ex, wanted->values[knob]);
	if (knob == WEIR_KNOB_MODE || knob == WEIR_KNOB_GROUP)
		return weir_executor_is_remote(ex) ?
			       0 :
			       weir_fail(
				       -EINVAL,
				       "an executor within one process has no mode or group");
	ret = weir_executor_stat(ex, &stat);
	if (!ret && knob != WEIR_KNOB_KEEP_ALIVE && tasks > stat.max_tasks)
		return weir_fail(
			-EINVAL,
			"capacity and max-workers must add up to at most %u, the executor's maximum of tasks",
			stat.max_tasks);
	return ret;
}

static int set(void *ex, const struct weir_tuning *tuning)
{
	struct weir_executor_settings settings =
		weir_tuning_executor_settings(tuning);

	return weir_executor_set(ex, &settings);
}

int weir_watch_bind_executor(struct weir_watch *watch, const char *name,
			     const char *prefix, struct weir_executor *ex,
			     struct weir_listener **out)
{
	static const struct weir_tunable executor = { WEIR_EXECUTOR_KNOBS, get,
						      check, set };

	return weir_bind(watch, name, prefix, &executor, ex, out);
}
