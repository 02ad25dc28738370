/* SPDX-License-Identifier: GPL-2.0-only */
/* What holds a case in: the module's limits on each user, and a memory cgroup. */
#ifndef WEIR_SELFTESTS_CAPS_H
#define WEIR_SELFTESTS_CAPS_H

#include "scene.h"

#define MIB (1L << 20)

enum limit {
	LIMIT_BYTES,
	LIMIT_OBJECTS,
	LIMIT_MEMBERS,
	LIMIT_PARKED,
	LIMIT_WORKQUEUES,
	LIMITS
};

void limits_save(long saved[LIMITS]);
void limits_restore(const long saved[LIMITS]);
void limit_set(enum limit limit, long value);
/* The call must have been refused, in words that name @limit and no other. */
void limit_check_met(enum limit limit, int ret);
/* Each case has users of its own, who have nothing left from an earlier one. */
void become_user(int nr);

/* Makes the cgroup, and moves the caller into it. */
void cgroup_enter(void);
void cgroup_leave(void);
/* Waits until it has no processes. */
void cgroup_remove(void);
void cgroup_cap(long bytes);
long cgroup_bytes(void);
long cgroup_peak_bytes(void);
/* How often the OOM killer was called for it. */
long cgroup_ooms(void);
long cgroup_cpu_us(void);

#endif /* WEIR_SELFTESTS_CAPS_H */
