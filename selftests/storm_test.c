// SPDX-License-Identifier: GPL-2.0-only
/* Kills, stops, forks and execs, over every kind of object and every door. */
#include <kselftest_harness.h>

#include "storm.h"

#define KILLS_BETWEEN_REPORTS 5000

FIXTURE(storm) {
};

FIXTURE_SETUP(storm)
{
	scene_begin(&mapped_door);
}

FIXTURE_TEARDOWN_PARENT(storm)
{
	storm_clean_up();
}

TEST_F_TIMEOUT(storm, nothing_is_lost_torn_leaked_or_wedged, 7000)
{
	unsigned int kills = usual_or_torture(scaled(400), 100000);
	unsigned int report_at = KILLS_BETWEEN_REPORTS;
	int64_t start = now_ns();

	storm_begin((struct storm_plan){ .mortals = 2 });
	while (storm_tally.kills < kills || !storm_has_had_everything()) {
		storm_rage(scaled(100));
		if (storm_tally.kills < report_at)
			continue;
		printf("# %u kills in %lld s\n", storm_tally.kills,
		       (now_ns() - start) / SECOND);
		fflush(stdout);
		report_at += KILLS_BETWEEN_REPORTS;
	}
	storm_end();
	storm_report();
}

TEST_HARNESS_MAIN
