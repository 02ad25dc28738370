// SPDX-License-Identifier: MIT
/*
 * The thread that tends a recycling pool. To touch an object it claims the slot
 * like any borrower, so there are never more objects than the capacity.
 */
#include <stdio.h>

#include "recycler.h"

#define SHORTEST_ROUND_NS 1000000LL

static void report(struct weir_recycler *r, struct weir_slot *slot)
{
	/* Pairs with lend(). */
	ktime_t lent_at = smp_load_acquire(&slot->lent_at);
	const void *object = READ_ONCE(slot->object);
	pid_t thread = READ_ONCE(slot->thread);
	int64_t held_ns = ktime_get() - lent_at;

	if (!lent_at || lent_at == slot->reported ||
	    held_ns < r->opts.held_ns || READ_ONCE(slot->lent_at) != lent_at)
		return;
	slot->reported = lent_at;
	if (r->opts.report)
		r->opts.report(r->opts.arg, object, thread, held_ns);
	else
		fprintf(stderr,
			"weir: thread %d has held the object %p for %.3f s\n",
			thread, object, held_ns / 1e9);
}

static bool has_expired(struct weir_recycler *r, struct weir_slot *slot,
			u32 other_idle)
{
	return weir_slot_is_too_old(r, slot) ||
	       (r->opts.idle_ns && other_idle >= r->opts.min_idle &&
		ktime_get() - READ_ONCE(slot->idle_since) >= r->opts.idle_ns);
}

static void retire(struct weir_recycler *r, struct weir_slot *slot)
{
	if (!has_expired(r, slot, READ_ONCE(r->idle) - 1) ||
	    !weir_slot_claim(r, slot, WEIR_SLOT_IDLE))
		return;
	/* It may have been out and back since the first look. */
	if (has_expired(r, slot, READ_ONCE(r->idle)))
		weir_slot_empty(r, slot);
	weir_slot_give_back(r, slot);
}

static void inspect(struct weir_recycler *r)
{
	for (u32 i = 0; i < r->opts.capacity; i++) {
		if (weir_slot_state(&r->slots[i]) == WEIR_SLOT_IDLE)
			retire(r, &r->slots[i]);
		else
			report(r, &r->slots[i]);
	}
}

/* Makes at most one object. Returns when to come back for the next. */
static ktime_t top_up(struct weir_recycler *r)
{
	ktime_t retry_at = READ_ONCE(r->factory.retry_at), now = ktime_get();
	struct weir_slot *slot;

	if (READ_ONCE(r->idle) >= r->opts.min_idle ||
	    READ_ONCE(r->live) == r->opts.capacity)
		return WEIR_DEADLINE_NEVER;
	if (retry_at > now)
		return retry_at;
	/* A borrower may have the last empty one, and yet not fill it. */
	slot = weir_slot_find(r, WEIR_SLOT_EMPTY);
	if (!slot)
		return now + 10 * SHORTEST_ROUND_NS;
	weir_slot_fill(r, slot);
	weir_slot_give_back(r, slot);
	return now;
}

/* Borrowers tell the keeper nothing, so it looks round while there is cause. */
static int64_t round_ns(const struct weir_recycler *r)
{
	const struct weir_recycler_opts *opts = &r->opts;
	u32 live = READ_ONCE(r->live);
	int64_t times[] = {
		live > opts->min_idle ? opts->idle_ns : 0,
		live ? opts->max_age_ns : 0,
		live ? opts->held_ns : 0,
	};
	int64_t round = WEIR_FOREVER;

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		if (times[i])
			round = min(round,
				    max(times[i] / 4, SHORTEST_ROUND_NS));
	}
	return round;
}

void *weir_keeper_run(void *recycler)
{
	struct weir_recycler *r = recycler;
	ktime_t next_round = 0, until;
	u64 news;

	do {
		/* Pairs with weir_factory_tell(): what follows sees its cause. */
		news = smp_load_acquire(&r->factory.news);
		if (ktime_get() >= next_round) {
			inspect(r);
			next_round = WEIR_DEADLINE_NEVER;
		}
		until = top_up(r);
		next_round = min(next_round, weir_deadline(round_ns(r)));
	} while (
		weir_factory_sleep(&r->factory, &news, min(until, next_round)));
	return NULL;
}
