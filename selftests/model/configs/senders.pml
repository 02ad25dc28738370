/* SPDX-License-Identifier: GPL-2.0-only */
/* Two senders race for cells and for the tail. */

#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 2);
		start(2, SENDS, 1 + LONG);
		start(3, RECVS, FOREVER)
	}
}
