/* SPDX-License-Identifier: GPL-2.0-only */
/* The fixture for cases that run trials. It names one that fails or hangs. */
#ifndef WEIR_SELFTESTS_TRIAL_FIXTURE_H
#define WEIR_SELFTESTS_TRIAL_FIXTURE_H

#include <kselftest_harness.h>

#include "trial_list.h"

/* clang-format off */
FIXTURE(each_command) {
	const char *current;
};

/* clang-format on */

FIXTURE_SETUP(each_command)
{
	trials_begin();
}

FIXTURE_TEARDOWN_PARENT(each_command)
{
	if (self->current)
		TH_LOG("failed in %s", self->current);
	trial_remove();
}

/*
 * Calls @test for each trial that has all of @flags, by each way that it can go.
 * Of those it picks one in @step, by the seed. Returns how many that was.
 */
static inline unsigned int run_trials(void (*test)(const struct trial *trial,
						   enum way way),
				      unsigned int flags, unsigned int step,
				      const char **current)
{
	unsigned int count = 0;
	uint64_t turn = first_seed();

	for (const struct trial *t = trials; t < trials + TRIALS; t++) {
		int ways = command_is_operation(t->number) ? WAYS : 1;

		for (enum way way = 0; way < ways; way++) {
			/* Unless asked for, no call blocks. */
			if (flags & ~t->flags ||
			    (t->flags & ~flags & WAITS && way == DIRECT) ||
			    turn++ % step)
				continue;
			*current = t->name;
			test(t, way);
			if (++count % 50 == 0 && usual_or_torture(false, true))
				fprintf(stderr, "# %u calls\n", count);
		}
	}
	*current = NULL;
	return count;
}

#endif /* WEIR_SELFTESTS_TRIAL_FIXTURE_H */
