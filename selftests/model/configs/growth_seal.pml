/* SPDX-License-Identifier: GPL-2.0-only */
/* Growth and the end of the stream use the same seal. */

#define CELLS 1
#define GROWS
#define TERMINATES
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		if
		:: start(1, SENDS, 1 + LONG)
		:: start(1, SENDS | IOCTL, 1 + LONG)
		fi;
		start(2, RECVS, FOREVER);
		run manager(GROW);
		run manager(TERMINATE)
	}
}
