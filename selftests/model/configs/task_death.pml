/* SPDX-License-Identifier: GPL-2.0-only */
/* The submitter or the worker dies at any step, or both do, or one does twice. */

#define CELLS (1 + LONG)
#define TASKS 1
#define DEATHS (2 + LONG)
#include "../task.pml"

init
{
	atomic {
		run submitter(1, MORTAL | CANCELS);
		run worker(3, MORTAL | FAILS)
	}
}
