// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "signals.h"

bool signal_is_ignored(int signo)
{
	struct sigaction action;

	return !sigaction(signo, NULL, &action) && action.sa_handler == SIG_IGN;
}

void die_of_signal(int signo)
{
	sigset_t set;

	signal(signo, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, signo);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(signo);
	/* Process 1 of a container survives that. */
	exit(128 + signo);
}
