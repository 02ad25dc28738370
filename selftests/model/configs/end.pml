/* SPDX-License-Identifier: GPL-2.0-only */
/* The stream ends only for a receiver to whom nothing can come back. */

#define QUEUED 2
#define TERMINATES
#define NACKS (1 + LONG)
#define DEATHS (1 + LONG)
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, TAKES | KEEPS | (LONG * MORTAL), FOREVER);
		start(2, TAKES | MORTAL, FOREVER);
		run manager(TERMINATE)
	}
}
