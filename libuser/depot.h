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
#define WEIR_DEPOT_LINES 5

#ifdef __SANITIZE_ADDRESS__
#define WEIR_SHELF_ROOM 0U /* or a use after the last put would not show */
#else
#define WEIR_SHELF_ROOM 256U
#endif

struct weir_spare {
	struct weir_spare *next;
};

struct weir_depot_shelf {
	bool busy; /* guards the rest */
	bool closed;
	u32 kept;
	u32 refs; /* may be below zero: memory comes back to any shelf */
	struct weir_spare *spares[WEIR_DEPOT_LINES];
} __aligned(WEIR_APART);

struct weir_depot {
	struct weir_depot_shelf shelves[WEIR_SHELVES];
};

extern __thread u32 weir_own_shelf
	__attribute__((__visibility__("hidden"),
		       __tls_model__("initial-exec")));

struct weir_depot_shelf *weir_depot_lock_another(struct weir_depot *depot);
void *weir_depot_allocate(struct weir_depot_shelf *shelf, struct weir *w,
			  size_t size);
void weir_depot_free(struct weir_depot_shelf *shelf, struct weir *w,
		     void *memory);
/* May be called again. The caller has a reference of another kind. */
void weir_depot_close(struct weir_depot *depot, struct weir *w);

/* Returns 0 for a size that is not kept. */
static __always_inline u32 weir_depot_lines(size_t size)
{
	size_t lines = (size + WEIR_CACHE_LINE - 1) / WEIR_CACHE_LINE;

	return lines <= WEIR_DEPOT_LINES ? lines : 0;
}

static __always_inline bool weir_shelf_trylock(struct weir_depot_shelf *shelf)
{
	return !__atomic_exchange_n(&shelf->busy, true, __ATOMIC_ACQUIRE);
}

static __always_inline void weir_shelf_unlock(struct weir_depot_shelf *shelf)
{
	/* Pairs with weir_shelf_trylock(). */
	smp_store_release(&shelf->busy, false);
}

static __always_inline struct weir_depot_shelf *weir_depot_lock(
	struct weir_depot *depot)
{
	struct weir_depot_shelf *shelf = &depot->shelves[weir_own_shelf];

	return likely(weir_shelf_trylock(shelf)) ?
		       shelf :
		       weir_depot_lock_another(depot);
}

/* Returns memory that free() can take, and a reference to @w; or NULL, and none. */
static __always_inline void *weir_depot_take(struct weir_depot *depot,
					     struct weir *w, size_t size)
{
	struct weir_depot_shelf *shelf = weir_depot_lock(depot);
	u32 lines = weir_depot_lines(size);
	struct weir_spare *spare = lines ? shelf->spares[lines - 1] : NULL;

	if (unlikely(!spare))
		return weir_depot_allocate(shelf, w, size);
	shelf->spares[lines - 1] = spare->next;
	shelf->kept--;
	shelf->refs++;
	weir_shelf_unlock(shelf);
	return spare;
}

static __always_inline void weir_depot_give(struct weir_depot *depot,
					    struct weir *w, void *memory,
					    u32 lines)
{
	struct weir_depot_shelf *shelf = weir_depot_lock(depot);
	struct weir_spare *spare = memory;

	if (unlikely(!lines || shelf->closed ||
		     shelf->kept == WEIR_SHELF_ROOM)) {
		weir_depot_free(shelf, w, memory);
		return;
	}
	spare->next = shelf->spares[lines - 1];
	shelf->spares[lines - 1] = spare;
	shelf->kept++;
	shelf->refs--;
	weir_shelf_unlock(shelf);
}

#endif /* WEIR_DEPOT_H */
