/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A cell's word says who answers for the cell:
 *
 *	63        21   20       19   16 15    14 13     0
 *	| position | returned |  ring  | state | member |
 *
 * One compare-and-swap on it moves the cell from a ring to a member, so after a
 * death the words alone tell what the member had. The position makes each word
 * new, which also makes it the generation of a lease.
 */
#ifndef WEIR_CELL_H
#define WEIR_CELL_H

#include <weir/layout.h>

#define WEIR_MEMBER_MASK 0x3fffULL
#define WEIR_CORE_MEMBER 0 /* the core itself, under its lock */

#define WEIR_STATE_MASK (3ULL << 14)
/* Its member is putting it on the ring at this position, or has done so. */
#define WEIR_STAMPED (0ULL << 14)
/* Inside one call of its member. Nothing but a repair takes it away. */
#define WEIR_HELD (1ULL << 14)
/* Between calls of its member. Whoever swaps it to WEIR_HELD ends the lease. */
#define WEIR_LEASED (2ULL << 14)

#define WEIR_RING_SHIFT 16
#define WEIR_FREE_RING 0
#define WEIR_READY_RING(priority) (1 + (priority))

/* It came from one of the core's lists, and the position is a serial number. */
#define WEIR_RETURNED (1ULL << 20)

#define WEIR_POSITION_SHIFT 21

/* A cell that the caller has, or is looking at. */
struct weir_hold {
	struct weir_cell *cell;
	u8 *data;
	u64 word;
	u32 index;
	u32 len;
};

static __always_inline u64 weir_word(u64 position, u32 ring)
{
	return position << WEIR_POSITION_SHIFT | (u64)ring << WEIR_RING_SHIFT;
}

static __always_inline u32 weir_word_ring(u64 word)
{
	return word >> WEIR_RING_SHIFT & 0xf;
}

static __always_inline u32 weir_word_priority(u64 word)
{
	return (weir_word_ring(word) - 1) % WEIR_MAX_PRIORITIES;
}

static __always_inline u32 weir_word_member(u64 word)
{
	return word & WEIR_MEMBER_MASK;
}

static __always_inline u64 weir_word_in(u64 word, u64 state)
{
	return (word & ~WEIR_STATE_MASK) | state;
}

/* Is it a message that a member has received, and not let go of? */
static inline bool weir_word_is_taken(u64 word)
{
	return word & WEIR_STATE_MASK && weir_word_member(word) &&
	       weir_word_ring(word) != WEIR_FREE_RING;
}

/*
 * The word of a cell that is on its way to the free ring. It is no longer taken,
 * and WEIR_RETURNED keeps it from matching an old lease on the same position.
 */
static inline u64 weir_word_spent(u64 word)
{
	return (word & ~(0xfULL << WEIR_RING_SHIFT)) | WEIR_RETURNED;
}

/* @index must be below @newest->end. */
static __always_inline void weir_cell_locate(const struct weir_map *map,
					     const struct weir_block *newest,
					     u32 index, struct weir_hold *hold)
{
	const struct weir_block *block = newest;

	index = array_index_nospec(index, newest->end);
	if (unlikely(newest->first))
		block = &map->blocks[weir_block_of(map, index)];
	hold->index = index;
	hold->cell = block->cells + (index - block->first);
	hold->data = block->data + (size_t)(index - block->first) * map->stride;
}

/* The key keeps a lease on one object from passing for a lease on another. */
static __always_inline u64 weir_lease_of(const struct weir_map *map, u64 word)
{
	return weir_word_in(word, WEIR_LEASED) ^ map->lease_key;
}

/* Lets a held cell outlive the call. */
static __always_inline void weir_lease_begin(struct weir_hold *hold)
{
	hold->word = weir_word_in(hold->word, WEIR_LEASED);
	/* Pairs with the compare-and-swap in weir_lease_end(). */
	smp_store_release(&hold->cell->word, hold->word);
}

/* Turns @member's lease back into a hold. Only one caller can succeed. */
static __always_inline bool weir_lease_end(const struct weir_map *map,
					   const struct weir_block *newest,
					   u32 member, u32 index, u64 lease,
					   struct weir_hold *hold)
{
	u64 word = lease ^ map->lease_key;

	if (index >= newest->end ||
	    (word & (WEIR_STATE_MASK | WEIR_MEMBER_MASK)) !=
		    (WEIR_LEASED | member))
		return false;
	weir_cell_locate(map, newest, index, hold);
	hold->word = weir_word_in(word, WEIR_HELD);
	return try_cmpxchg64(&hold->cell->word, &word, hold->word);
}

/* Is @lease on room for a message, rather than on a message? */
static __always_inline bool weir_lease_is_room(const struct weir_map *map,
					       u64 lease)
{
	return weir_word_ring(lease ^ map->lease_key) == WEIR_FREE_RING;
}

/* Units of 8 ms. They wrap around after more than a year. */
#define WEIR_STAMP_SHIFT 23

static __always_inline u32 weir_stamp(ktime_t time)
{
	return time >> WEIR_STAMP_SHIFT;
}

/* For a message that is about to be put. */
static __always_inline void weir_cell_label(const struct weir_hold *hold,
					    u32 len, u32 now)
{
	WRITE_ONCE(hold->cell->since, now);
	/* Pairs with weir_ring_sight(): a new length shows a new word. */
	smp_store_release(&hold->cell->len, len);
}

/* For whoever has just got a pool's cell. Returns whether it may be torn. */
static __always_inline bool weir_buffer_begin(const struct weir_hold *hold,
					      ktime_t now)
{
	bool torn = READ_ONCE(hold->cell->len);

	WRITE_ONCE(hold->cell->len, 0);
	WRITE_ONCE(hold->cell->since, weir_stamp(now));
	return torn;
}

#endif /* WEIR_CELL_H */
