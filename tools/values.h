/* SPDX-License-Identifier: MIT */
/* The current option's value, parsed strictly. A bad one is a usage error. */
#ifndef WEIR_TOOLS_VALUES_H
#define WEIR_TOOLS_VALUES_H

#include "args.h"

#define OVERFLOW_NAMES "wait, reject, discard or discard-oldest"
#define UNLIMITED_NAME "unlimited"

uint64_t option_number(const struct args *args, uint64_t min, uint64_t max);
/* A number from 1, or WEIR_UNLIMITED. */
uint32_t option_limit(const struct args *args);
/* Bytes, from 1. */
uint64_t option_size(const struct args *args);
/* Nanoseconds. */
int64_t option_duration(const struct args *args);
mode_t option_mode(const struct args *args);
uid_t option_user(const struct args *args);
gid_t option_group(const struct args *args);
enum weir_overflow option_overflow(const struct args *args);

const char *overflow_name(enum weir_overflow overflow);

#endif /* WEIR_TOOLS_VALUES_H */
