/* SPDX-License-Identifier: GPL-2.0-only */
/* A sender and a receiver wait for each other in turn, for several laps. */

#define CELLS (2 + 2 * LONG)
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 7);
		start(2, RECVS, FOREVER)
	}
}
