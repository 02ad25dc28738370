/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sender dies with the stamp of a position that another filled. The queue
 * grows only once that position is consumed, so its entry becomes void.
 */

#define GROWS
#define DEATHS 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | MORTAL, 1);
		start(2, SENDS, 1);
		start(3, RECVS, 1);
		step_when(unrepaired && !status[2] && !status[3]);
		run manager(GROW)
	}
}
