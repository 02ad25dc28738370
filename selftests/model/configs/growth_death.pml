/* SPDX-License-Identifier: GPL-2.0-only */
/* Growth, with a repair that may look at either ring. */

#define GROWS
#define DEATHS 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | MORTAL, 1);
		start(2, SENDS | IOCTL, 1 + LONG);
		run manager(GROW)
	}
}
