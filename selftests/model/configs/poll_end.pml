/* SPDX-License-Identifier: GPL-2.0-only */
/* A poller must hear that another receiver's ack has ended the stream. */

#define QUEUED 2
#define POLLERS
#define NO_WAITS
#define TERMINATES
#define NACKS (1 + LONG)
#include "../weir.pml"

init
{
	atomic {
		SETUP;
		start(1, TAKES, 1 + LONG);
		start(2, TAKES | POLLS, FOREVER);
		run manager(TERMINATE)
	}
}
