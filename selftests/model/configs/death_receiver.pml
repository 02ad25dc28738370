/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A receiver dies while it races another for the head, or stands before it in
 * the line.
 */

#define CELLS (1 + LONG)
#define DEATHS 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 2);
		start(2, TAKES | MORTAL, 1 + LONG);
		start(3, RECVS, FOREVER)
	}
}
