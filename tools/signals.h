/* SPDX-License-Identifier: MIT */
/* Manners for commands that tidy up when they are told to stop. */
#ifndef WEIR_TOOLS_SIGNALS_H
#define WEIR_TOOLS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* A signal that nohup or a shell's & has made us ignore must stay ignored. */
bool signal_is_ignored(int signo);
/* A shell stops its script only if it sees that we died of the signal. */
__attribute__((noreturn)) void die_of_signal(int signo);

#endif /* WEIR_TOOLS_SIGNALS_H */
