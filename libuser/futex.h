/* SPDX-License-Identifier: MIT */
/* Sleeping that a signal can end, unlike that on a condition variable. */
#ifndef WEIR_FUTEX_H
#define WEIR_FUTEX_H

#include "internal.h"

int weir_futex_wait(u32 *word, u32 value, ktime_t deadline);
void weir_futex_wake(u32 *word);

#endif /* WEIR_FUTEX_H */
