/* SPDX-License-Identifier: GPL-2.0-only */
/* Two receivers race for the head, through both doors of a fair queue. */

#define FAIR
#define BOTH_DOORS
#define QUEUED 1
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS, 2 + LONG);
		start(2, RECVS, FOREVER);
		start(3, TAKES | IOCTL, 1 + LONG)
	}
}
