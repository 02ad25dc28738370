// SPDX-License-Identifier: MIT
/* Starting a thread of the library's. */
#include "own_thread.h"

/* It takes only the signals that it causes, so a crash reaches the program's handler. */
void weir_thread_signals(sigset_t *blocked)
{
	static const int own[] = { SIGSEGV, SIGBUS, SIGFPE,  SIGILL,
				   SIGTRAP, SIGSYS, SIGABRT, SIGPROF };

	sigfillset(blocked);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		sigdelset(blocked, own[i]);
}

int weir_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
		      void *arg)
{
	sigset_t blocked, old;
	int error;

	weir_thread_signals(&blocked);
	pthread_sigmask(SIG_SETMASK, &blocked, &old);
	error = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error)
		return weir_fail_later(-error, "cannot start a thread: %m", 0,
				       0);
	pthread_setname_np(*thread, name);
	return 0;
}
