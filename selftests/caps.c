// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/stat.h>

#include "caps.h"

#define PARAMETERS "/sys/module/weir/parameters/"

static const char *const parameters[LIMITS] = {
	[LIMIT_BYTES] = PARAMETERS "max_user_bytes",
	[LIMIT_OBJECTS] = PARAMETERS "max_user_objects",
	[LIMIT_MEMBERS] = PARAMETERS "max_user_members",
	[LIMIT_PARKED] = PARAMETERS "max_user_parked",
	[LIMIT_WORKQUEUES] = PARAMETERS "max_user_workqueues",
	[LIMIT_WORKERS] = PARAMETERS "max_user_workers",
	[LIMIT_TIMERS] = PARAMETERS "max_user_timers",
	[LIMIT_ORPHAN_SECS] = PARAMETERS "orphan_drain_secs",
};

void limits_save(long saved[LIMITS])
{
	for (int i = 0; i < LIMITS; i++)
		saved[i] = scene_read_file(parameters[i], "");
}

void limits_set(const long values[LIMITS])
{
	for (int i = 0; i < LIMITS; i++)
		limit_set(i, values[i]);
}

void limit_set(enum limit limit, long value)
{
	scene_write_file(parameters[limit], "%ld", value);
}

void limit_check_met(enum limit limit, int ret)
{
	CHECK_EQ(-EDQUOT, ret);
	for (int i = 0; i < LIMITS; i++) {
		const char *name = parameters[i] + strlen(PARAMETERS);

		CHECK_EQ(i == limit, !!strstr(weir_last_error(), name));
	}
}

void become_user(int nr)
{
	scene_become(100000 + 2 * getpid() + nr, 100000);
}

void cgroup_create(void)
{
	scene_write_file(CGROUPS "cgroup.subtree_control", "+memory");
	CHECK_EQ(0, mkdir(CGROUP, 0755));
}

void cgroup_join(void)
{
	scene_write_file(CGROUP "cgroup.procs", "0");
}

void cgroup_enter(void)
{
	cgroup_create();
	cgroup_join();
}

void cgroup_leave(void)
{
	scene_write_file(CGROUPS "cgroup.procs", "0");
}

void cgroup_remove(void)
{
	WAIT_UNTIL(!rmdir(CGROUP) || errno == ENOENT);
}

void cgroup_cap(long bytes)
{
	scene_write_file(CGROUP "memory.max", "%ld", bytes);
}

long cgroup_bytes(void)
{
	return scene_read_file(CGROUP "memory.current", "");
}

long cgroup_peak_bytes(void)
{
	return scene_read_file(CGROUP "memory.peak", "");
}

long cgroup_ooms(void)
{
	return scene_read_file(CGROUP "memory.events", "oom ");
}

long cgroup_oom_kills(void)
{
	return scene_read_file(CGROUP "memory.events", "oom_kill ");
}

long cgroup_cpu_us(void)
{
	return scene_read_file(CGROUP "cpu.stat", "usage_usec ");
}
