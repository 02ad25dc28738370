/* SPDX-License-Identifier: MIT */
/* The conductor's side of pace.c. */
#ifndef BENCH_PACE_H
#define BENCH_PACE_H

#include "transport.h"

/* Comes before the workers start. */
void pace_init(void);
/* Fills in the delays of @count messages, which have all arrived. */
void pace_report(uint64_t first, size_t count, double figures[FIGURES]);

#endif /* BENCH_PACE_H */
