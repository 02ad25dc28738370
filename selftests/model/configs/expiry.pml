/* SPDX-License-Identifier: GPL-2.0-only */
/* A lease expires while its holder acks or nacks. */

#define CELLS (1 + LONG)
#define QUEUED CELLS
#define NACKS 1
#define EXPIRES
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, TAKES, FOREVER);
		start(2, TAKES, FOREVER);
		run manager(EXPIRE)
	}
}
