/* SPDX-License-Identifier: MIT */
/*
 * A recycling pool is a slot for each object, claimed and given back with one
 * compare-and-swap each. Before a borrower waits it marks every slot as wanted,
 * which sends its holder to the lock to hand it over. So while anyone waits no
 * slot is free, and no newcomer can pass.
 */
#ifndef WEIR_RECYCLER_H
#define WEIR_RECYCLER_H

#include "factory.h"

/* The low bits of a slot's word. The rest count its claims. */
enum weir_slot_state {
	WEIR_SLOT_EMPTY,
	WEIR_SLOT_IDLE,
	WEIR_SLOT_CLAIMED,
	WEIR_SLOT_CLOSED,
};

#define WEIR_SLOT_STATE 3ULL
#define WEIR_SLOT_WANTED 4ULL
#define WEIR_SLOT_CLAIM 8ULL

/* All but the word belongs to whoever has claimed it; the keeper only peeks. */
struct weir_slot {
	u64 word;
	void *object;
	bool full;
	pid_t thread;
	ktime_t born;
	ktime_t idle_since;
	ktime_t lent_at; /* 0 unless it is lent, and loans are timed */
	ktime_t reported; /* the keeper's: @lent_at of the last that was */
} __aligned(WEIR_CACHE_LINE);

struct weir_recycler {
	struct weir_recycler_opts opts;
	struct weir_slot *slots;
	struct weir_slot *last_returned;
	bool has_keeper;
	bool is_plain; /* it has no keeper, and checks no object */
	pthread_t keeper;

	/* Its own; each waiter's; and once it is closed, each claimed slot's. */
	refcount_t refs;
	u32 idle; /* counted only if there is a minimum */
	u32 live;

	struct weir_factory factory; /* its lock guards the next two as well */
	struct list_head waiters;
	u32 waiting;
};

static __always_inline u64 weir_slot_word(u64 word, enum weir_slot_state state)
{
	return (word & ~(WEIR_SLOT_STATE | WEIR_SLOT_WANTED)) | state;
}

static __always_inline enum weir_slot_state weir_slot_state(
	struct weir_slot *slot)
{
	return READ_ONCE(slot->word) & WEIR_SLOT_STATE;
}

/* slot.c */
void weir_slot_count_idle(struct weir_recycler *r, int change);
void weir_slot_hand_over(struct weir_recycler *r, struct weir_slot *slot);
struct weir_slot *weir_slot_find(struct weir_recycler *r,
				 enum weir_slot_state state);
int weir_slot_wait(struct weir_recycler *r, struct weir_wait *wait,
		   struct weir_slot **out);
bool weir_slot_await_idle(struct weir_recycler *r, ktime_t until);
int weir_slot_fill(struct weir_recycler *r, struct weir_slot *slot);
void weir_slot_empty(struct weir_recycler *r, struct weir_slot *slot);
void weir_slots_close(struct weir_recycler *r);
void weir_recycler_put(struct weir_recycler *r);

/* Claims a slot that is in @state. Returns its new word, or else 0. */
static __always_inline u64 weir_slot_swap(struct weir_slot *slot,
					  enum weir_slot_state state)
{
	u64 old = READ_ONCE(slot->word);
	u64 word = weir_slot_word(old + WEIR_SLOT_CLAIM, WEIR_SLOT_CLAIMED);

	if ((old & WEIR_SLOT_STATE) != state ||
	    !try_cmpxchg64(&slot->word, &old, word))
		return 0;
	return word;
}

static __always_inline bool weir_slot_claim(struct weir_recycler *r,
					    struct weir_slot *slot,
					    enum weir_slot_state state)
{
	if (!weir_slot_swap(slot, state))
		return false;
	if (unlikely(r->opts.min_idle) && state == WEIR_SLOT_IDLE)
		weir_slot_count_idle(r, -1);
	return true;
}

/* Unless the caller has a reference, @r may be gone after this. */
static __always_inline void weir_slot_give_back(struct weir_recycler *r,
						struct weir_slot *slot)
{
	u64 word = READ_ONCE(slot->word) & ~WEIR_SLOT_WANTED;

	if (likely(slot->full)) {
		if (unlikely(r->has_keeper)) {
			WRITE_ONCE(slot->idle_since, ktime_get());
			weir_slot_count_idle(r, 1);
		}
		if (READ_ONCE(r->last_returned) != slot)
			WRITE_ONCE(r->last_returned, slot);
	}
	if (unlikely(!try_cmpxchg64(
		    &slot->word, &word,
		    weir_slot_word(word, slot->full ? WEIR_SLOT_IDLE :
						      WEIR_SLOT_EMPTY))))
		weir_slot_hand_over(r, slot);
}

static inline bool weir_slot_is_too_old(struct weir_recycler *r,
					struct weir_slot *slot)
{
	return unlikely(r->opts.max_age_ns) &&
	       ktime_get() - READ_ONCE(slot->born) >= r->opts.max_age_ns;
}

/* keeper.c */
void *weir_keeper_run(void *recycler);

#endif /* WEIR_RECYCLER_H */
