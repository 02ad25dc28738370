/* SPDX-License-Identifier: GPL-2.0-only */
/* The queue grows under a getter and a putter that know only the old rings. */

#define CELLS (1 + LONG)
#define GROWS
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 3);
		start(2, RECVS, FOREVER);
		run manager(GROW)
	}
}
