/* SPDX-License-Identifier: GPL-2.0-only */
/* Positions wrap around again and again under a stalled getter. */

#define CELLS (1 + LONG)
#define WRAP (2 * CELLS)
#define LAPS
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 3 + 2 * LONG);
		start(2, RECVS, FOREVER);
		start(3, RECVS, 1)
	}
}
