// SPDX-License-Identifier: GPL-2.0-only
/* A death, and a stop, at every instruction of the mapped door's operations. */
#include <kselftest_harness.h>
#include <sys/syscall.h>
#include <time.h>

#include "steps.h"

/* The vDSO starts again at each tick, so single steps might never get through. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	return syscall(SYS_clock_gettime, clock, now);
}

/* clang-format off */
FIXTURE(step) {};

FIXTURE_VARIANT(step) {
	const struct step_operation *operation;
};

FIXTURE_VARIANT_ADD(step, send) { &step_send };
FIXTURE_VARIANT_ADD(step, commit) { &step_commit };
FIXTURE_VARIANT_ADD(step, recv) { &step_recv };
FIXTURE_VARIANT_ADD(step, take) { &step_take };
FIXTURE_VARIANT_ADD(step, ack) { &step_ack };
FIXTURE_VARIANT_ADD(step, nack) { &step_nack };
FIXTURE_VARIANT_ADD(step, acquire) { &step_acquire };
FIXTURE_VARIANT_ADD(step, release) { &step_release };
FIXTURE_VARIANT_ADD(step, submit) { &step_submit };
FIXTURE_VARIANT_ADD(step, result) { &step_result };
/* clang-format on */

FIXTURE_SETUP(step)
{
	scene_begin(&mapped_door);
}

FIXTURE_TEARDOWN(step)
{
}

TEST_F_TIMEOUT(step, death_or_stop_harms_nobody, 3000)
{
	steps_sweep(variant->operation);
}

TEST_HARNESS_MAIN
