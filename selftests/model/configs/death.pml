/* SPDX-License-Identifier: GPL-2.0-only */
/* Either end dies at any step, or both do. */

#define DEATHS 2
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | MORTAL, 3 + 3 * LONG);
		start(2, TAKES | MORTAL, FOREVER)
	}
}
