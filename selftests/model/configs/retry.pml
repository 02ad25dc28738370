/* SPDX-License-Identifier: GPL-2.0-only */
/* Receivers race the flag that says that a message has come back. */

#define QUEUED 2
#define NACKS (2 + 2 * LONG)
#define NO_WAITS
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, TAKES, FOREVER);
		start(2, TAKES | TRIES, 3 + 2 * LONG)
	}
}
