/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Include this after FIXTURE(door) to run that fixture's tests over every door,
 * and over some mixed pairs. LOCAL_ONLY leaves out those that need the module,
 * and MODULE_ONLY the others.
 */
#ifndef WEIR_SELFTESTS_DOOR_VARIANTS_H
#define WEIR_SELFTESTS_DOOR_VARIANTS_H

#include "door.h"

FIXTURE_VARIANT(door) {
	const struct door *sender;
	const struct door *receiver;
};

/* clang-format off */
#ifndef LOCAL_ONLY
FIXTURE_VARIANT_ADD(door, mapped) { &mapped_door, &mapped_door };
FIXTURE_VARIANT_ADD(door, ioctl) { &ioctl_door, &ioctl_door };
FIXTURE_VARIANT_ADD(door, uring) { &uring_door, &uring_door };
FIXTURE_VARIANT_ADD(door, futures) { &futures_door, &futures_door };
FIXTURE_VARIANT_ADD(door, mapped_to_uring) { &mapped_door, &uring_door };
FIXTURE_VARIANT_ADD(door, uring_to_ioctl) { &uring_door, &ioctl_door };
FIXTURE_VARIANT_ADD(door, ioctl_to_mapped) { &ioctl_door, &mapped_door };
#endif

#ifndef MODULE_ONLY
FIXTURE_VARIANT_ADD(door, local) { &local_door, &local_door };
FIXTURE_VARIANT_ADD(door, local_no_map) { &local_no_map_door, &local_no_map_door };
FIXTURE_VARIANT_ADD(door, local_futures) { &local_futures_door, &local_futures_door };
FIXTURE_VARIANT_ADD(door, local_mixed) { &local_futures_door, &local_door };
#endif
	/* clang-format on */

#endif /* WEIR_SELFTESTS_DOOR_VARIANTS_H */
