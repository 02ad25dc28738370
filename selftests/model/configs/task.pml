/* SPDX-License-Identifier: GPL-2.0-only */
/* A submitter polls, watches and cancels, while a sweep files its results. */

#define CELLS (1 + LONG)
#define TASKS (2 + LONG)
#define CROWDED
#include "../task.pml"

init
{
	atomic {
		run submitter(1, CANCELS);
		run worker(3, FAILS)
	}
}
