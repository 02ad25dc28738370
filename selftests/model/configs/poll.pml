/* SPDX-License-Identifier: GPL-2.0-only */
/* Edge-triggered pollers on both sides, one of which may die. */

#define CELLS (1 + LONG)
#define POLLERS
#define NO_WAITS
#define TERMINATES
#define DEATHS 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | POLLS | MORTAL, 2 + LONG);
		start(2, TAKES | POLLS, FOREVER);
		run manager(TERMINATE)
	}
}
