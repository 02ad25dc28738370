/* SPDX-License-Identifier: GPL-2.0-only */
/* A hint that is read may be any position up to the one that was written. */

#define CELLS (2 + 2 * LONG)
#define STALE_HINTS
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 7);
		start(2, RECVS, FOREVER)
	}
}
