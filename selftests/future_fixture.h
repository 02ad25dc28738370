/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fixture of the tests of futures: a queue with room for one number.
 * LOCAL_ONLY leaves out the variants that need the module.
 */
#ifndef WEIR_SELFTESTS_FUTURE_FIXTURE_H
#define WEIR_SELFTESTS_FUTURE_FIXTURE_H

#include <kselftest_harness.h>

#include "door.h"
#include "future_util.h"

FIXTURE(future) {
	struct weir *w;
	struct weir_queue *q;
	int descriptors;
};

FIXTURE_VARIANT(future) {
	const struct door *door;
};

/* clang-format off */
#ifndef LOCAL_ONLY
FIXTURE_VARIANT_ADD(future, mapped) { &mapped_door };
FIXTURE_VARIANT_ADD(future, ioctl) { &ioctl_door };
#endif
FIXTURE_VARIANT_ADD(future, local) { &local_door };
FIXTURE_VARIANT_ADD(future, local_no_map) { &local_no_map_door };
/* clang-format on */

FIXTURE_SETUP(future)
{
	self->descriptors = count_entries("/proc/self/fd");
	self->w = door_context(variant->door);
	self->q = number_queue(self->w, 1, variant->door->flags);
}

/* A future holds its context, so one that leaks leaves descriptors open. */
FIXTURE_TEARDOWN(future)
{
	weir_queue_close(self->q);
	weir_close(self->w);
	CHECK_EQ(self->descriptors, count_entries("/proc/self/fd"));
}

#endif /* WEIR_SELFTESTS_FUTURE_FIXTURE_H */
