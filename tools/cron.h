/* SPDX-License-Identifier: MIT */
/* For the commands that take a cron expression. */
#ifndef WEIR_TOOLS_CRON_H
#define WEIR_TOOLS_CRON_H

#include <weir_schedule.h>

#include "values.h"

#define ZONE_HELP "an IANA time zone ($TZ, else the system's)"
#define CRON_HELP                                                              \
	"EXPR is 'MINUTE HOUR DAY MONTH WEEKDAY', as in crontab; or has the\n" \
	"second before those, as in Spring; or is a macro such as @daily.\n"

/* A bad expression or an unknown zone is a usage error. */
struct weir_cron *must_parse_cron(const struct args *args,
				  const char *expression, const char *zone);

#endif /* WEIR_TOOLS_CRON_H */
