/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A receiver meets the free ring's seal at the end of the stream, and may die.
 */

#define CELLS 1
#define QUEUED 1
#define GROWS
#define TERMINATES
#define DEATHS 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, RECVS | MORTAL, 1);
		start(2, RECVS, FOREVER);
		run manager(GROW);
		run manager(TERMINATE)
	}
}
