/* SPDX-License-Identifier: GPL-2.0-only */
/* The queue is terminated at any step of a send, through either door. */

#define TERMINATES
#define BOTH_DOORS
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 1 + LONG);
		start(2, SENDS | IOCTL, 1);
		start(3, RECVS, FOREVER);
		run manager(TERMINATE)
	}
}
