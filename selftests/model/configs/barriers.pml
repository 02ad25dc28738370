/* SPDX-License-Identifier: GPL-2.0-only */
/* The core's store of the flags waits in a store buffer. */

#define CELLS (1 + LONG)
#define STORE_BUFFER
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 4 + 3 * LONG);
		start(2, RECVS, FOREVER)
	}
}
