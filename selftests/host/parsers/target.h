/* SPDX-License-Identifier: GPL-2.0-only */
/* A parser, as libFuzzer's target. What must hold for any input is asserted. */
#ifndef WEIR_SELFTESTS_TARGET_H
#define WEIR_SELFTESTS_TARGET_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Each returns whether the parser accepted the input. */
bool try_cron(const uint8_t *data, size_t len);
bool try_properties(const uint8_t *data, size_t len);
bool try_savefile(const uint8_t *data, size_t len);
bool try_zone(const uint8_t *data, size_t len);

/* Tries every cut, flipped bit and small byte in a good file. */
void damage_savefile(const char *path);

/* A number that any change to the input changes, for choices of times and places. */
uint64_t digest(const uint8_t *data, size_t len);
/* A second in the years 2 to 9957; more often than not, from 1902 to 2106. */
int64_t time_from(uint64_t number);

struct weir_cron;

/* Checks the first time after @after, and returns it; or INT64_MAX. */
int64_t check_next(const struct weir_cron *cron, int64_t after);

#endif /* WEIR_SELFTESTS_TARGET_H */
