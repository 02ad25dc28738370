/* SPDX-License-Identifier: GPL-2.0-only */
/* A sender dies while it races another for the tail. */

#define DEATHS 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | MORTAL, 1);
		start(2, SENDS, 1 + LONG);
		start(3, RECVS, 1 + LONG)
	}
}
