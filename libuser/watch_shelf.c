// SPDX-License-Identifier: MIT
/*
 * Where readers get snapshots, wait-free. One atomic addition counts a reader in
 * and tells it which of two sides to use. The writer fills the other side, turns
 * the readers to it, and waits for those on the old side to count themselves out.
 * They stay only to take a reference, so a kept snapshot holds nobody up.
 */
#include "watch.h"

#define SIDE 1
#define ARRIVAL 2

int weir_shelf_init(struct weir_shelf *shelf, size_t room)
{
	struct weir_shelf_item *items = calloc(2 * room, sizeof(*items));

	if (!items)
		return weir_fail_errno(-ENOMEM);
	shelf->sides[0].items = items;
	shelf->sides[1].items = items + room;
	return 0;
}

void weir_shelf_free(struct weir_shelf *shelf)
{
	free(shelf->sides[0].items);
}

/* Afterwards no reader can reach a name or snapshot that @sources lack. */
void weir_shelf_publish(struct weir_shelf *shelf,
			struct weir_source *const *sources, size_t count)
{
	u64 side = READ_ONCE(shelf->arrivals) & SIDE, arrivals;
	struct weir_shelf_side *old = &shelf->sides[side];
	struct weir_shelf_side *new = &shelf->sides[side ^ SIDE];

	new->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (sources[i]->config)
			new->items[new->count++] = (struct weir_shelf_item){
				sources[i]->name ?: "", sources[i]->config
			};
	}
	WRITE_ONCE(new->departures, 0);
	/* Pairs with the arrival in weir_watch_get(). */
	arrivals = __atomic_exchange_n(&shelf->arrivals, side ^ SIDE,
				       __ATOMIC_RELEASE);
	/* Pairs with the departure. Sleeping lets a reader of any priority run. */
	while (smp_load_acquire(&old->departures) != arrivals / ARRIVAL)
		nanosleep(&(struct timespec){ .tv_nsec = 10000 }, NULL);
}

static int compare_name(const void *name, const void *item)
{
	return strcmp(name, ((const struct weir_shelf_item *)item)->name);
}

struct weir_config *weir_watch_get(struct weir_watch *watch, const char *name)
{
	u64 arrivals = __atomic_fetch_add(&watch->shelf.arrivals, ARRIVAL,
					  __ATOMIC_ACQUIRE);
	struct weir_shelf_side *side = &watch->shelf.sides[arrivals & SIDE];
	const struct weir_shelf_item *item = bsearch(name ?: "", side->items,
						     side->count, sizeof(*item),
						     compare_name);
	struct weir_config *config =
		weir_config_hold(item ? item->config : NULL);

	__atomic_fetch_add(&side->departures, 1, __ATOMIC_RELEASE);
	return config;
}
