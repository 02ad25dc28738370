// SPDX-License-Identifier: MIT
/* The depot when a shelf is busy, empty, full or closed. */
#include <sched.h>
#include <stdlib.h>

#include "depot.h"

/* Keeps the context's count from zero while the shelves' are added to it. */
#define BIAS (1U << 30)

__thread u32 weir_own_shelf __attribute__((__tls_model__("initial-exec")));

/* A thread that meets another moves on, so they soon have a shelf each. */
struct weir_depot_shelf *weir_depot_lock_another(struct weir_depot *depot)
{
	do {
		weir_own_shelf = (weir_own_shelf + 1) % WEIR_SHELVES;
		if (!weir_own_shelf)
			sched_yield();
	} while (!weir_shelf_trylock(&depot->shelves[weir_own_shelf]));
	return &depot->shelves[weir_own_shelf];
}

/* Unlocks @shelf. Whole cache lines keep apart the futures that others end. */
void *weir_depot_allocate(struct weir_depot_shelf *shelf, struct weir *w,
			  size_t size)
{
	size_t lines = weir_depot_lines(size);
	void *memory = lines ? aligned_alloc(WEIR_CACHE_LINE,
					     lines * WEIR_CACHE_LINE) :
			       malloc(size);

	if (memory && shelf->closed)
		refcount_inc(&w->refs);
	else if (memory)
		shelf->refs++;
	weir_shelf_unlock(shelf);
	return memory;
}

/* Unlocks @shelf, which may then be gone. */
void weir_depot_free(struct weir_depot_shelf *shelf, struct weir *w,
		     void *memory)
{
	bool closed = shelf->closed;

	shelf->refs -= !closed;
	weir_shelf_unlock(shelf);
	free(memory);
	if (closed)
		weir_context_put(w);
}

static void close_shelf(struct weir_depot_shelf *shelf, struct weir *w)
{
	while (!weir_shelf_trylock(shelf))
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
	weir_shelf_unlock(shelf);
}

void weir_depot_close(struct weir_depot *depot, struct weir *w)
{
	refcount_add(BIAS, &w->refs);
	for (int i = 0; i < WEIR_SHELVES; i++)
		close_shelf(&depot->shelves[i], w);
	refcount_add(-BIAS, &w->refs);
}
