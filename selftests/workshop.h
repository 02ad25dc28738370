/* SPDX-License-Identifier: GPL-2.0-only */
/* A factory for object pools that keeps books, and fails or stalls on demand. */
#ifndef WEIR_SELFTESTS_WORKSHOP_H
#define WEIR_SELFTESTS_WORKSHOP_H

#include <errno.h>
#include <limits.h>
#include <weir_objects.h>

#include "util.h"

#define WORKSHOP_ERROR (-ECONNREFUSED)
#define ALWAYS INT_MAX
#define TIMED_TRIES 7

/* Not atomic, so that ThreadSanitizer sees two holders at once. */
struct thing {
	int serial; /* from 1 */
	bool in_use;
	bool invalid;
	bool beyond_reset;
	int resets;
};

struct workshop {
	int limit; /* more things than this at once fail the test */
	void (*on_callback)(void *arg);
	void *arg;
	atomic_int failures_left;
	atomic_bool stalled;

	atomic_int alive; /* those being made too */
	atomic_int tries;
	atomic_int made;
	atomic_int destroyed;
	atomic_llong tried_at[TIMED_TRIES];
};

/* Callbacks, for which @arg is the workshop */
int thing_create(void *arg, void **object);
void thing_destroy(void *arg, void *object);
bool thing_validate(void *arg, void *object);
bool thing_reset(void *arg, void *object);

/* Waits for TIMED_TRIES failures, and checks that the pauses doubled from 1 ms. */
void expect_backoff(struct workshop *shop);
void expect_all_destroyed(struct workshop *shop);

#endif /* WEIR_SELFTESTS_WORKSHOP_H */
