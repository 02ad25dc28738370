/* SPDX-License-Identifier: MIT */
/* A parsed cron expression. It never changes, so threads may share it. */
#ifndef WEIR_CRON_H
#define WEIR_CRON_H

#include <weir_schedule.h>

#include "calendar.h"

enum weir_cron_field {
	WEIR_CRON_SECOND,
	WEIR_CRON_MINUTE,
	WEIR_CRON_HOUR,
	WEIR_CRON_DAY,
	WEIR_CRON_MONTH,
	WEIR_CRON_WEEKDAY,
	WEIR_CRON_FIELDS
};

/* Each set has a bit for each of its values. */
struct weir_cron {
	u64 sets[WEIR_CRON_FIELDS];
	u32 before_last; /* n of L-n, and 0 for L */
	u32 nearest_workday; /* n of nW */
	bool last_workday; /* LW */
	u8 last_weekdays; /* d of dL */
	u8 nth_weekdays[5]; /* d of d#1 to d#5 */
	bool either_day; /* one of the two day fields is enough */
	bool fixed_time; /* no wildcard in the minute or the hour */
	struct weir_zone *zone;
};

/* cron_parse.c. Fills all but the zone. */
int weir_cron_read(const char *expression, struct weir_cron *cron);

#endif /* WEIR_CRON_H */
