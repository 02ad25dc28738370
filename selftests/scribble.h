/* SPDX-License-Identifier: GPL-2.0-only */
/* A buggy peer's writes to its mapping of an object. */
#ifndef WEIR_SELFTESTS_SCRIBBLE_H
#define WEIR_SELFTESTS_SCRIBBLE_H

#include <stdint.h>

struct scribbler;

/* Returns NULL if @fd cannot be mapped for writing. The caller keeps @fd open. */
struct scribbler *scribbler_open(int fd);
void scribbler_close(struct scribbler *scribbler);

/* Writes a plausible wrong value into one field, or a few random bytes. */
void scribble(struct scribbler *scribbler, uint64_t *seed);
/* Fills all of the memory that the object has by now with random bytes. */
void scribble_all_over(struct scribbler *scribbler, uint64_t *seed);

#endif /* WEIR_SELFTESTS_SCRIBBLE_H */
