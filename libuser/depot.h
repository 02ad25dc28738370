/* SPDX-License-Identifier: MIT */
/*
 * The memory of a loop's futures, and their references to its context.
 *
 * A future may last for less time than malloc() and a shared counter take. So
 * each thread keeps to one shelf, where it finds memory that was used before and
 * counts for itself. Closing adds the shelves' counts to the context's.
 */
#ifndef WEIR_DEPOT_H
#define WEIR_DEPOT_H

#include "internal.h"

#define WEIR_SHELVES 8
/* What it keeps has from one cache line to so many. */
#define WEIR_DEPOT_LINES 4

struct weir_spare {
	struct weir_spare *next;
};

struct weir_shelf {
	bool busy; /* guards the rest */
	bool closed;
	u32 kept;
	u32 refs; /* may be below zero: memory comes back to any shelf */
	struct weir_spare *spares[WEIR_DEPOT_LINES];
} __aligned(WEIR_APART);

struct weir_depot {
	struct weir_shelf shelves[WEIR_SHELVES];
};

/* Returns 0 for a size that is not kept. */
static inline u32 weir_depot_lines(size_t size)
{
	size_t lines = (size + WEIR_CACHE_LINE - 1) / WEIR_CACHE_LINE;

	return lines <= WEIR_DEPOT_LINES ? lines : 0;
}

/* Returns memory for free(), and a reference to @w; or NULL, and none. */
void *weir_depot_take(struct weir_depot *depot, struct weir *w, size_t size);
void weir_depot_give(struct weir_depot *depot, struct weir *w, void *memory,
		     u32 lines);
/* May be called again. The caller has a reference of another kind. */
void weir_depot_close(struct weir_depot *depot, struct weir *w);

#endif /* WEIR_DEPOT_H */
