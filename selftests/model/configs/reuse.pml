/* SPDX-License-Identifier: GPL-2.0-only */
/* A member dies, and so may the next one to get its id. */

#define DEATHS (2 + LONG)
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | MORTAL | REBORN, 2 + LONG);
		start(2, TAKES | MORTAL | REBORN, FOREVER)
	}
}
