/* SPDX-License-Identifier: GPL-2.0-only */
/* Two submitters, whose tags are the same, use one cell in turn. */

#define CELLS 1
#define TASKS (1 + LONG)
#define CROWDED
#include "../task.pml"

init
{
	atomic {
		run submitter(1, CANCELS);
		run submitter(2, CANCELS);
		run worker(3, 0)
	}
}
