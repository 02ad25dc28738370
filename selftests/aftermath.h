/* SPDX-License-Identifier: GPL-2.0-only */
/* What must be true after any misuse: no leak, and no harm to a bystander. */
#ifndef WEIR_SELFTESTS_AFTERMATH_H
#define WEIR_SELFTESTS_AFTERMATH_H

#include "scene.h"

#define BYSTANDER_NAME "selftest.bystander"

/* The first of a few users who have nothing but what these tests charge them. */
#define ACCOUNT_UID 61000

/* From now on the process is charged as @uid. It keeps its capabilities. */
void account_use(uid_t uid);
/* The module frees some things in the background, so this waits. */
void account_expect_empty(uid_t uid);

/* Leaves a queue with messages, for root alone, and keeps no descriptor of it. */
void bystander_place(void);
/* Has the kernel kept from warning since then? */
bool kernel_is_quiet(void);
/* It must have, and the queue must be as it was left. */
void bystander_check(void);
/* Removes every name and name space, the bystander's too. */
void remove_everything(void);

#endif /* WEIR_SELFTESTS_AFTERMATH_H */
