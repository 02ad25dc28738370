/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A case of "each_door" runs with every door of the module as scene.door; a case
 * of "once" only with the mapped one. The parent tears down, since a case that
 * fails may abort. With LOCAL_ONLY, "each_door" has the local doors instead.
 */
#ifndef WEIR_SELFTESTS_SCENE_FIXTURES_H
#define WEIR_SELFTESTS_SCENE_FIXTURES_H

#include <kselftest_harness.h>

#include "scene.h"

/* clang-format off */
FIXTURE(each_door) {};
FIXTURE(once) {};

FIXTURE_VARIANT(each_door) {
	const struct door *door;
};

#ifdef LOCAL_ONLY
FIXTURE_VARIANT_ADD(each_door, local) { &local_door };
FIXTURE_VARIANT_ADD(each_door, local_no_map) { &local_no_map_door };
FIXTURE_VARIANT_ADD(each_door, local_futures) { &local_futures_door };
#else
FIXTURE_VARIANT_ADD(each_door, mapped) { &mapped_door };
FIXTURE_VARIANT_ADD(each_door, ioctl) { &ioctl_door };
FIXTURE_VARIANT_ADD(each_door, uring) { &uring_door };
FIXTURE_VARIANT_ADD(each_door, futures) { &futures_door };
#endif
/* clang-format on */

FIXTURE_SETUP(each_door)
{
	scene_begin(variant->door);
}

FIXTURE_TEARDOWN_PARENT(each_door)
{
	if (!variant->door->local)
		scene_remove_names();
}

FIXTURE_SETUP(once)
{
	scene_begin(&mapped_door);
}

FIXTURE_TEARDOWN_PARENT(once)
{
	scene_remove_names();
}

#endif /* WEIR_SELFTESTS_SCENE_FIXTURES_H */
