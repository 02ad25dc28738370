/* SPDX-License-Identifier: MIT */
#ifndef WEIR_OWN_THREAD_H
#define WEIR_OWN_THREAD_H

#include <signal.h>

#include "internal.h"

void weir_thread_signals(sigset_t *blocked);
int weir_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
		      void *arg);

#endif /* WEIR_OWN_THREAD_H */
