// SPDX-License-Identifier: MIT
/* See depot.h. */
#include <sched.h>
#include <stdlib.h>

#include "depot.h"

/* Keeps the context's count from zero while the shelves' are added to it. */
#define BIAS (1U << 30)

#ifdef __SANITIZE_ADDRESS__
#define KEEP_AT_MOST 0U /* or a use after the last put would not show */
#else
#define KEEP_AT_MOST 256U
#endif

static __thread __attribute__((tls_model("initial-exec"))) u32 own_shelf;

static bool shelf_trylock(struct weir_shelf *shelf)
{
	return !__atomic_exchange_n(&shelf->busy, true, __ATOMIC_ACQUIRE);
}

static void shelf_unlock(struct weir_shelf *shelf)
{
	/* Pairs with shelf_trylock(). */
	smp_store_release(&shelf->busy, false);
}

/* A thread that meets another moves on, so they soon have a shelf each. */
static __always_inline struct weir_shelf *lock_any(struct weir_depot *depot)
{
	u32 nr = own_shelf;

	while (unlikely(!shelf_trylock(&depot->shelves[nr]))) {
		nr = (nr + 1) % WEIR_SHELVES;
		own_shelf = nr;
		if (!nr)
			sched_yield();
	}
	return &depot->shelves[nr];
}

/* Whole cache lines, so that neighbours that other threads end stay apart. */
static void *allocate(size_t size)
{
	size_t lines = weir_depot_lines(size);

	return lines ? aligned_alloc(WEIR_CACHE_LINE, lines * WEIR_CACHE_LINE) :
		       malloc(size);
}

void *weir_depot_take(struct weir_depot *depot, struct weir *w, size_t size)
{
	struct weir_shelf *shelf = lock_any(depot);
	u32 lines = weir_depot_lines(size);
	struct weir_spare *spare = lines ? shelf->spares[lines - 1] : NULL;

	if (likely(spare)) {
		shelf->spares[lines - 1] = spare->next;
		shelf->kept--;
	}
	if (likely(!shelf->closed))
		shelf->refs++;
	else
		refcount_inc(&w->refs);
	shelf_unlock(shelf);

	spare = spare ?: allocate(size);
	if (unlikely(!spare))
		weir_depot_give(depot, w, NULL, 0);
	return spare;
}

void weir_depot_give(struct weir_depot *depot, struct weir *w, void *memory,
		     u32 lines)
{
	struct weir_shelf *shelf = lock_any(depot);
	struct weir_spare *spare = memory;
	bool closed = shelf->closed;
	bool keeps = lines && !closed && shelf->kept != KEEP_AT_MOST;

	if (likely(keeps)) {
		spare->next = shelf->spares[lines - 1];
		shelf->spares[lines - 1] = spare;
		shelf->kept++;
	}
	shelf->refs -= !closed;
	shelf_unlock(shelf);

	if (unlikely(!keeps))
		free(memory);
	if (unlikely(closed))
		weir_context_put(w);
}

static void close_shelf(struct weir_shelf *shelf, struct weir *w)
{
	while (!shelf_trylock(shelf))
		sched_yield();
	for (int i = 0; i < WEIR_DEPOT_LINES; i++) {
		while (shelf->spares[i]) {
			struct weir_spare *spare = shelf->spares[i];

			shelf->spares[i] = spare->next;
			free(spare);
		}
	}
	refcount_add(shelf->refs, &w->refs);
	shelf->refs = 0;
	shelf->closed = true;
	shelf_unlock(shelf);
}

void weir_depot_close(struct weir_depot *depot, struct weir *w)
{
	refcount_add(BIAS, &w->refs);
	for (int i = 0; i < WEIR_SHELVES; i++)
		close_shelf(&depot->shelves[i], w);
	refcount_add(-BIAS, &w->refs);
}
