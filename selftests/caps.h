/* SPDX-License-Identifier: GPL-2.0-only */
/* What holds a case in: the module's limits on each user, and a memory cgroup. */
#ifndef WEIR_SELFTESTS_CAPS_H
#define WEIR_SELFTESTS_CAPS_H

#include "scene.h"

#define CGROUPS "/sys/fs/cgroup/"
#define CGROUP CGROUPS "weir-selftest/"
#define MIB (1L << 20)

enum limit {
	LIMIT_BYTES,
	LIMIT_OBJECTS,
	LIMIT_MEMBERS,
	LIMIT_PARKED,
	LIMIT_WORKQUEUES,
	LIMIT_WORKERS,
	LIMIT_TIMERS,
	LIMIT_ORPHAN_SECS,
	LIMITS
};

void limits_save(long saved[LIMITS]);
void limits_set(const long values[LIMITS]);
void limit_set(enum limit limit, long value);
/* The call must have been refused, in words that name @limit and no other. */
void limit_check_met(enum limit limit, int ret);
/* Each case has users of its own, who have nothing left from an earlier one. */
void become_user(int nr);

void cgroup_create(void);
void cgroup_join(void);
/* Both of those. */
void cgroup_enter(void);
void cgroup_leave(void);
/* Waits until it has no processes. There may be none. */
void cgroup_remove(void);
void cgroup_cap(long bytes);
long cgroup_bytes(void);
long cgroup_peak_bytes(void);
/* How often the OOM killer was called for it. */
long cgroup_ooms(void);
long cgroup_oom_kills(void);
long cgroup_cpu_us(void);

#endif /* WEIR_SELFTESTS_CAPS_H */
