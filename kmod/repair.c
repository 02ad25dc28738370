// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking back the cells of a member that has ended.
 *
 * The search runs without the core's lock and the fast paths never wait for it,
 * so everyone else carries on meanwhile.
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "internal.h"

/* Messages go back in the order in which they were sent, so many at a time. */
#define SORT_AT_MOST 16384

struct orphan {
	u64 word;
	u32 index;
};

/* Did the member get as far as putting the cell on the ring of its stamp? */
static bool was_handed_on(struct weir_core *core, const struct orphan *orphan)
{
	u64 position = orphan->word >> WEIR_POSITION_SHIFT, entry, index;
	u32 id = weir_word_ring(orphan->word);
	struct weir_ring ring;

	if ((orphan->word & WEIR_STATE_MASK) != WEIR_STAMPED ||
	    id >= core->map.rings)
		return false;
	ring = weir_core_ring(core, id);
	/* Pairs with the put that overwrites the entry once it is consumed. */
	entry = smp_load_acquire(weir_ring_slot(&ring, position));
	index = weir_ring_index(&ring, position, entry);
	/* The word has only the low bits of the position. */
	return !(index & WEIR_ENTRY_VOID) &&
	       (index << WEIR_POSITION_SHIFT >> WEIR_POSITION_SHIFT) ==
		       orphan->index;
}

static void take_back(struct weir_core *core, const struct orphan *orphan,
		      bool charged)
{
	u64 word = orphan->word;
	struct weir_hold hold;

	weir_cell_locate(&core->map, core->newest, orphan->index, &hold);
	hold.word = weir_word_in(word & ~WEIR_MEMBER_MASK, WEIR_HELD);
	/* It fails if the cell was handed on after all, or its lease expired. */
	if (!try_cmpxchg64(&hold.cell->word, &word, hold.word))
		return;

	core->counters.reclaimed++;
	if (weir_word_is_taken(word) && core->config.type != WEIR_TYPE_POOL) {
		weir_retry_return(core, &hold, charged, 0);
		return;
	}
	/* A stamp shows that its holder had finished writing. */
	WRITE_ONCE(hold.cell->len, (word & WEIR_STATE_MASK) != WEIR_STAMPED);
	weir_store_put(core, core->map.release_ring, &hold);
}

/* What had come back before goes first; positions may have wrapped around. */
static int compare_age(const void *left, const void *right)
{
	u64 a = ((const struct orphan *)left)->word;
	u64 b = ((const struct orphan *)right)->word;

	if ((a ^ b) & WEIR_RETURNED)
		return a & WEIR_RETURNED ? -1 : 1;
	if (weir_word_ring(a) != weir_word_ring(b))
		return weir_word_ring(b) - weir_word_ring(a);
	return (s64)(a - b) < 0 ? -1 : a != b;
}

static void take_all_back(struct weir_core *core, struct orphan *orphans,
			  u32 count, bool charged)
{
	sort(orphans, count, sizeof(*orphans), compare_age, NULL);

	mutex_lock(&core->lock);
	for (u32 i = 0; i < count; i++) {
		/* Each that is not charged goes in front of the one before. */
		take_back(core, &orphans[charged ? i : count - 1 - i], charged);
		cond_resched();
	}
	/* The member may have died between a put and its kick. */
	core->news = true;
	weir_core_unlock(core);
}

/* Nothing may be acting for @member any more. */
void weir_repair(struct weir_core *core, u32 member)
{
	const struct weir_block *newest = weir_core_newest(core);
	struct orphan few[16], *many = NULL, *orphans = few;
	u32 count = 0, total = 0, room = ARRAY_SIZE(few);
	bool charged = !weir_courier_dismiss(core, member);

	for (u32 index = 0; index < newest->end; index++) {
		struct orphan orphan = { .index = index };
		struct weir_hold hold;

		if (!(index % 1024))
			cond_resched();
		weir_cell_locate(&core->map, newest, index, &hold);
		/* Pairs with the stamp in weir_ring_fill(). */
		orphan.word = smp_load_acquire(&hold.cell->word);
		if (weir_word_member(orphan.word) != member ||
		    was_handed_on(core, &orphan))
			continue;

		/* Without the memory, the repair is as whole but less sorted. */
		if (count == room && !many) {
			many = kvmalloc_array(SORT_AT_MOST, sizeof(*many),
					      GFP_KERNEL | __GFP_NOWARN);
			if (many) {
				orphans = memcpy(many, few, sizeof(few));
				room = SORT_AT_MOST;
			}
		}
		if (count == room) {
			take_all_back(core, orphans, count, charged);
			count = 0;
		}
		orphans[count++] = orphan;
		total++;
	}
	take_all_back(core, orphans, count, charged);
	trace_weir_repair(core, member, total);
	kvfree(many);
}
