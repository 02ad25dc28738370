/* SPDX-License-Identifier: MIT */
/* The settings of queues, pools and executors in one form, and their keys. */
#ifndef WEIR_TUNING_H
#define WEIR_TUNING_H

#include "properties.h"

enum weir_knob {
	WEIR_KNOB_CAPACITY,
	WEIR_KNOB_OVERFLOW,
	WEIR_KNOB_MODE,
	WEIR_KNOB_GROUP,
	WEIR_KNOB_CORE_WORKERS,
	WEIR_KNOB_MAX_WORKERS,
	WEIR_KNOB_KEEP_ALIVE,
	WEIR_KNOB_POLICY,
	WEIR_KNOBS
};

#define WEIR_KNOB(name) ((u32)BIT(WEIR_KNOB_##name))
#define WEIR_POOL_KNOBS \
	(WEIR_KNOB(CAPACITY) | WEIR_KNOB(MODE) | WEIR_KNOB(GROUP))
#define WEIR_QUEUE_KNOBS (WEIR_POOL_KNOBS | WEIR_KNOB(OVERFLOW))
#define WEIR_WORKER_KNOBS (WEIR_KNOB(CORE_WORKERS) | WEIR_KNOB(MAX_WORKERS))
#define WEIR_EXECUTOR_KNOBS                                            \
	(WEIR_POOL_KNOBS | WEIR_WORKER_KNOBS | WEIR_KNOB(KEEP_ALIVE) | \
	 WEIR_KNOB(POLICY))

struct weir_tuning {
	u32 knobs; /* those that are set */
	int64_t values[WEIR_KNOBS];
};

const char *weir_knob_name(enum weir_knob knob);
int weir_tuning_read(const struct weir_config *config, const char *prefix,
		     u32 knobs, struct weir_tuning *tuning);
struct weir_settings weir_tuning_settings(const struct weir_tuning *tuning);
struct weir_executor_settings weir_tuning_executor_settings(
	const struct weir_tuning *tuning);

#endif /* WEIR_TUNING_H */
