// SPDX-License-Identifier: MIT
/* weir cron next */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cron.h"

enum {
	OPT_FROM = FIRST_LONG_KEY,
	OPT_ZONE,
	OPT_COUNT
};

static const struct option_spec options[] = {
	{ OPT_FROM, "from", "ISO-8601", "start after this time (now)" },
	{ OPT_ZONE, "zone", "ZONE", ZONE_HELP },
	{ OPT_COUNT, "count", "N", "print this many times (1)" },
	{},
};

struct weir_cron *must_parse_cron(const struct args *args,
				  const char *expression, const char *zone)
{
	struct weir_cron *cron;
	int ret = weir_cron_parse(expression, zone, &cron);

	if (ret == -EINVAL || ret == -ENOENT)
		usage_error(args, "%s", weir_last_error());
	if (ret)
		exit(report_weir_error());
	return cron;
}

static enum status run_cron_next(struct args *args)
{
	const char *from = NULL, *zone = NULL;
	char text[WEIR_TIME_SIZE];
	int64_t when = time(NULL);
	struct weir_cron *cron;
	uint64_t count = 1;
	int key, ret = 0;

	while ((key = next_option(args))) {
		if (key == OPT_FROM)
			from = option_text(args);
		else if (key == OPT_ZONE)
			zone = option_text(args);
		else
			count = option_number(args, 1, UINT32_MAX);
	}
	cron = must_parse_cron(args, operands(args, 1, 1)[0], zone);
	if (from && weir_cron_parse_time(cron, from, &when))
		usage_error(args, "--from: %s", weir_last_error());

	while (count-- && !ret && !ferror(stdout)) {
		ret = weir_cron_next(cron, when, &when) ?:
			      weir_cron_format_time(cron, when, text);
		if (!ret)
			puts(text);
	}
	weir_cron_free(cron);
	return ret ? report_weir_error() : STATUS_OK;
}

const struct command cron_next_command = {
	.name = "cron next",
	.operands = "EXPR",
	.summary = "Print when a cron expression fires",
	.details = CRON_HELP,
	.options = options,
	.run = run_cron_next,
};
