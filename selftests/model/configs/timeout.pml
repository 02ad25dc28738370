/* SPDX-License-Identifier: GPL-2.0-only */
/* Waiters on both sides time out while the line serves them. */

#define CELLS 1
#define TIMEOUTS (2 + LONG)
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, SENDS | TIMED, 2 + 2 * LONG);
		start(2, RECVS | TIMED, FOREVER);
		start(3, RECVS | TIMED, 1)
	}
}
