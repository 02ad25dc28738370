/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Rings of cell indexes, with no lock and no state in which a death hurts.
 *
 * The entry for position P lies in slot P & mask. It holds P's upper bits, the
 * lap, above the index of a cell. Two things are true of a ring at all times:
 *
 *  - The filled positions come first, and the tail is the first unfilled one.
 *  - The consumed positions come first, and the head is the first other one. A
 *    position is consumed once its cell no longer bears its stamp.
 *
 * A ring has a slot for every cell, so whoever holds a cell finds that the slot
 * at the tail was consumed a lap ago. Nobody ever holds a position.
 *
 * selftests/model/ checks this file's protocol; keep the two in step.
 */
#ifndef WEIR_RING_H
#define WEIR_RING_H

#include <weir/cell.h>

/* Nothing more can be put in this slot. What is in it can still be got. */
#define WEIR_ENTRY_SEALED (1ULL << 63)
/* Filled and consumed without a cell: the lap before a new ring's first. */
#define WEIR_ENTRY_VOID (1ULL << 62)
#define WEIR_ENTRY_FLAGS (WEIR_ENTRY_SEALED | WEIR_ENTRY_VOID)

/* Rings start here, so that every test sees a cell's position wrap around. */
#define WEIR_ORIGIN ((1ULL << (64 - WEIR_POSITION_SHIFT)) - 3000)

#define WEIR_CELLS_AHEAD 8
#define WEIR_ENTRIES_AHEAD 24

struct weir_ring {
	const struct weir_map *map;
	const struct weir_block *block;
	struct weir_hint *hints;
	u64 *entries;
	u64 mask;
	u32 id;
};

/* What a look at one position found. */
struct weir_probe {
	u64 position;
	u64 entry;
};

static __always_inline struct weir_ring weir_ring(
	const struct weir_map *map, const struct weir_block *block, u32 id)
{
	/* A caller's priority chooses the ring, and its hint then an entry. */
	size_t nr = __builtin_constant_p(id) ?
			    id :
			    array_index_nospec(id, map->rings);

	return (struct weir_ring){
		.map = map,
		.block = block,
		.hints = block->hints + nr * WEIR_ENDS,
		.entries = block->entries + nr * (block->mask + 1),
		.mask = block->mask,
		.id = id,
	};
}

static __always_inline u64 *weir_ring_slot(const struct weir_ring *ring,
					   u64 position)
{
	return &ring->entries[position & ring->mask];
}

static __always_inline u64 weir_ring_entry(const struct weir_ring *ring,
					   u64 position, u32 index)
{
	return (position & ~ring->mask) | index;
}

/* The cell that @entry names for @position; a huge number if there is none. */
static __always_inline u64 weir_ring_index(const struct weir_ring *ring,
					   u64 position, u64 entry)
{
	return (entry & ~WEIR_ENTRY_SEALED) ^ (position & ~ring->mask);
}

#define WEIR_PASSED 1 /* the end of the ring lies beyond this position */
#define WEIR_RACED 2 /* another was quicker: look here again */
#define WEIR_DEEPER 3 /* the ring has never been so deep: note that first */

/*
 * Looks at probe->position. Returns WEIR_PASSED if @end lies beyond it; else
 * 0 for a cell that can be got, which is then in @hold; -EAGAIN if the position
 * is unfilled; -EPIPE if it is sealed too; or -EUCLEAN.
 */
static __always_inline int weir_ring_probe(const struct weir_ring *ring,
					   enum weir_end end,
					   struct weir_probe *probe,
					   struct weir_hold *hold)
{
	u64 position = probe->position, lap, index;

	/* Pairs with the compare-and-swap in weir_ring_fill(). */
	probe->entry = smp_load_acquire(weir_ring_slot(ring, position));

	index = weir_ring_index(ring, position, probe->entry);
	if (end == WEIR_HEAD && likely(index < ring->block->end)) {
		weir_cell_locate(ring->map, ring->block, index, hold);
		/* Pairs with the stamp in weir_ring_fill(). */
		hold->word = smp_load_acquire(&hold->cell->word);
		if (likely((hold->word & ~WEIR_MEMBER_MASK) ==
			   weir_word(position, ring->id)))
			return 0;
		return WEIR_PASSED;
	}

	lap = probe->entry & ~(WEIR_ENTRY_FLAGS | ring->mask);
	position &= ~ring->mask;
	if (likely(lap + ring->mask + 1 == position))
		return probe->entry & WEIR_ENTRY_SEALED ? -EPIPE : -EAGAIN;
	return lap >= position ? WEIR_PASSED : -EUCLEAN;
}

static __always_inline bool weir_ring_is_filled(const struct weir_ring *ring,
						u64 position)
{
	struct weir_probe probe = { position, 0 };

	return weir_ring_probe(ring, WEIR_TAIL, &probe, NULL) == WEIR_PASSED;
}

/*
 * Returns a position beyond @passed that is not beyond @end. It gallops and
 * bisects, so a stale or hostile hint costs at most 128 probes; and unless the
 * ring changes meanwhile, the result is not passed.
 */
static inline u64 weir_ring_search(const struct weir_ring *ring,
				   enum weir_end end, u64 passed)
{
	struct weir_probe probe;
	struct weir_hold hold;
	bool galloping = true;
	u64 step = 1;

	/* Only a racing or hostile peer brings a caller here again and again. */
	cond_resched();
	while (step) {
		probe.position = passed + step;
		if (weir_ring_probe(ring, end, &probe, &hold) == WEIR_PASSED)
			passed += step;
		else
			galloping = false;
		step = galloping ? step * 2 : step / 2;
	}
	return passed + 1;
}

static __always_inline u64 weir_ring_hint(const struct weir_ring *ring,
					  enum weir_end end)
{
	/* Pairs with weir_ring_passed(): the hint is no newer than the ring. */
	return smp_load_acquire(&ring->hints[end].position);
}

static __always_inline void weir_ring_passed(const struct weir_ring *ring,
					     enum weir_end end, u64 position)
{
	/* Pairs with weir_ring_hint(). */
	smp_store_release(&ring->hints[end].position, position + 1);
}

/* Looks at @end, and changes nothing. Returns what weir_ring_probe() says. */
static inline int weir_ring_find(const struct weir_ring *ring,
				 enum weir_end end, struct weir_probe *probe)
{
	struct weir_hold hold;
	int ret;

	probe->position = weir_ring_hint(ring, end);
	while ((ret = weir_ring_probe(ring, end, probe, &hold)) == WEIR_PASSED)
		probe->position = weir_ring_search(ring, end, probe->position);
	return ret;
}

/*
 * A queue is deepest just before a get, so its receivers keep the peak. Where
 * that is small, the entry that tells is in the cache line that they have anyway.
 */
static __always_inline bool weir_ring_is_deeper(const struct weir_ring *ring,
						u64 position)
{
	u32 peak;

	if (ring->id == WEIR_FREE_RING)
		return false;
	peak = READ_ONCE(ring->hints[WEIR_HEAD].peak);
	return peak <= ring->mask && weir_ring_is_filled(ring, position + peak);
}

static inline void weir_ring_note_depth(const struct weir_ring *ring,
					u64 position)
{
	u32 *mark = &ring->hints[WEIR_HEAD].peak, peak = READ_ONCE(*mark);
	struct weir_probe head = { position, 0 };
	struct weir_hold hold;
	u64 depth;

	if (!weir_ring_is_filled(ring, position + peak))
		return;
	depth = weir_ring_search(ring, WEIR_TAIL, position + peak) - position;
	depth = min(max(depth, (u64)peak + 1), ring->mask + 1);
	/* They were all there at once if the first is there still. */
	if (!weir_ring_probe(ring, WEIR_HEAD, &head, &hold))
		try_cmpxchg(mark, &peak, (u32)depth);
}

/* For whoever has just got a cell from the free ring of a pool. */
static __always_inline void weir_ring_note_use(const struct weir_ring *ring)
{
	u32 *mark = &ring->hints[WEIR_HEAD].peak, peak = READ_ONCE(*mark);
	u32 cells =
		min(READ_ONCE(ring->map->header->capacity), ring->block->end);
	u64 last = weir_ring_hint(ring, WEIR_HEAD) + cells - 1;

	while (unlikely(peak < cells &&
			!weir_ring_is_filled(ring, last - peak))) {
		if (try_cmpxchg(mark, &peak, peak + 1))
			peak++;
		cond_resched();
	}
}

/* In a short ring, what lies ahead is what the other side is using now. */
static __always_inline bool weir_ring_dwarfs(const struct weir_ring *ring,
					     u32 ahead)
{
	return ring->mask >= 6 * ahead;
}

/* Another processor wrote the coming cells last, so start moving them here. */
static __always_inline void weir_ring_prefetch(const struct weir_ring *ring,
					       u64 position)
{
	u64 entry = READ_ONCE(*weir_ring_slot(ring, position));
	u64 index = weir_ring_index(ring, position, entry);
	struct weir_hold hold;

	if (index >= ring->block->end)
		return;
	weir_cell_locate(ring->map, ring->block, index, &hold);
	prefetchw(hold.cell);
	if (ring->id == WEIR_FREE_RING)
		prefetchw(hold.data);
	else
		prefetch(hold.data);
}

/* A get and a put are each a look and then a swap, with any time between. */

/* Looks for a cell at @position. One with more than @room bytes is -EMSGSIZE. */
static __always_inline int weir_ring_sight(const struct weir_ring *ring,
					   u64 position, u32 room,
					   struct weir_hold *hold)
{
	struct weir_probe probe = { position, 0 };
	int ret = weir_ring_probe(ring, WEIR_HEAD, &probe, hold);

	hold->len = 0;
	if (unlikely(ret) || ring->id == WEIR_FREE_RING)
		return ret;
	/* Before the word is read again, which then vouches for it. */
	hold->len = smp_load_acquire(&hold->cell->len);
	if (likely(hold->len <= min(room, ring->map->msg_size)))
		return 0;
	if (READ_ONCE(hold->cell->word) != hold->word)
		return WEIR_RACED;
	return hold->len > ring->map->msg_size ? -EUCLEAN : -EMSGSIZE;
}

/* Takes the cell that was sighted at the head for @owner, a state and a member. */
static __always_inline bool weir_ring_claim(const struct weir_ring *ring,
					    u64 position, u64 owner,
					    struct weir_hold *hold)
{
	u64 stamp = hold->word;

	hold->word = weir_word(position, ring->id) | owner;
	if (unlikely(!try_cmpxchg64(&hold->cell->word, &stamp, hold->word)))
		return false;
	weir_ring_passed(ring, WEIR_HEAD, position);
	return true;
}

/* One try at taking the cell at the head, which may be at @position. */
static __always_inline int weir_ring_get_at(const struct weir_ring *ring,
					    u64 position, u64 owner, u32 room,
					    struct weir_hold *hold)
{
	int ret = weir_ring_sight(ring, position, room, hold);

	if (unlikely(ret))
		return ret;
	if (unlikely(weir_ring_is_deeper(ring, position)))
		return WEIR_DEEPER;
	if (weir_ring_dwarfs(ring, WEIR_CELLS_AHEAD))
		weir_ring_prefetch(ring, position + WEIR_CELLS_AHEAD);
	return likely(weir_ring_claim(ring, position, owner, hold)) ?
		       0 :
		       WEIR_RACED;
}

/*
 * Appends a held cell where @probe found the tail. Success is a full barrier,
 * which pairs with the one in weir_line_publish(): either the line sees the cell,
 * or the caller then sees WEIR_FLAG_WAKE. Failure leaves a stamp.
 */
static __always_inline bool weir_ring_fill(const struct weir_ring *ring,
					   struct weir_probe probe,
					   const struct weir_hold *hold)
{
	u64 position = probe.position;

	/* The getters still share the coming entries, from the lap before. */
	if (weir_ring_dwarfs(ring, WEIR_ENTRIES_AHEAD))
		prefetchw(weir_ring_slot(ring, position + WEIR_ENTRIES_AHEAD));
	/* Pairs with the load of the word in weir_ring_probe(). */
	smp_store_release(&hold->cell->word,
			  weir_word(position, ring->id) |
				  weir_word_member(hold->word));
	if (unlikely(!try_cmpxchg64(
		    weir_ring_slot(ring, position), &probe.entry,
		    weir_ring_entry(ring, position, hold->index))))
		return false;
	weir_ring_passed(ring, WEIR_TAIL, position);
	return true;
}

/* One try at appending a held cell at the tail, which may be at @position. */
static __always_inline int weir_ring_put_at(const struct weir_ring *ring,
					    u64 position,
					    const struct weir_hold *hold)
{
	struct weir_probe probe = { position, 0 };
	int ret = weir_ring_probe(ring, WEIR_TAIL, &probe, NULL);

	if (unlikely(ret != -EAGAIN))
		return ret;
	return likely(weir_ring_fill(ring, probe, hold)) ? 0 : WEIR_RACED;
}

/* Where to try next, after WEIR_PASSED, WEIR_RACED or WEIR_DEEPER. */
static inline u64 weir_ring_next(const struct weir_ring *ring,
				 enum weir_end end, u64 position, int result)
{
	if (result == WEIR_PASSED)
		return weir_ring_search(ring, end, position);
	if (result == WEIR_DEEPER)
		weir_ring_note_depth(ring, position);
	cond_resched();
	return position;
}

/* Takes the cell at the head. Fails as weir_ring_get_at() does. */
static inline int weir_ring_get(const struct weir_ring *ring, u64 owner,
				u32 room, struct weir_hold *hold)
{
	u64 position = weir_ring_hint(ring, WEIR_HEAD);
	int ret;

	while ((ret = weir_ring_get_at(ring, position, owner, room, hold)) > 0)
		position = weir_ring_next(ring, WEIR_HEAD, position, ret);
	return ret;
}

/* Appends a held cell. After -EPIPE or -EUCLEAN it is still held. */
static inline int weir_ring_put(const struct weir_ring *ring,
				const struct weir_hold *hold)
{
	u64 position = weir_ring_hint(ring, WEIR_TAIL);
	int ret;

	while ((ret = weir_ring_put_at(ring, position, hold)) > 0)
		position = weir_ring_next(ring, WEIR_TAIL, position, ret);
	/* A stamp may have let the stream end, so take no message back. */
	if (ret)
		WRITE_ONCE(hold->cell->word,
			   ring->id == WEIR_FREE_RING ?
				   weir_word_spent(hold->word) :
				   hold->word);
	return ret;
}

/* The ring that @side looks at first. */
static __always_inline u32 weir_first_ring(const struct weir_map *map,
					   enum weir_side side)
{
	return side == WEIR_SENDERS ? WEIR_FREE_RING : map->rings - 1;
}

/*
 * Gets a free cell for a sender, or the most urgent message for a receiver. It
 * stops at a sealed ring, whose successor may have something more urgent.
 */
static inline int weir_get(const struct weir_map *map,
			   const struct weir_block *block, enum weir_side side,
			   u64 owner, u32 room, struct weir_hold *hold)
{
	for (u32 id = weir_first_ring(map, side);; id--) {
		struct weir_ring ring = weir_ring(map, block, id);
		int ret = weir_ring_get(&ring, owner, room, hold);

		if (ret != -EAGAIN || id <= WEIR_READY_RING(0))
			return ret;
	}
}

static inline int weir_put(const struct weir_map *map,
			   const struct weir_block *block, u32 id,
			   const struct weir_hold *hold)
{
	struct weir_ring ring = weir_ring(map, block, id);

	return weir_ring_put(&ring, hold);
}

/*
 * The usual case of each, with no loop and no call: the hint is right and nobody
 * races. After false, use the function above.
 */
static __always_inline bool weir_get_quickly(const struct weir_map *map,
					     const struct weir_block *block,
					     enum weir_side side, u64 owner,
					     u32 room, struct weir_hold *hold)
{
	struct weir_ring ring =
		weir_ring(map, block, weir_first_ring(map, side));

	return !weir_ring_get_at(&ring, weir_ring_hint(&ring, WEIR_HEAD), owner,
				 room, hold);
}

static __always_inline bool weir_put_quickly(const struct weir_map *map,
					     const struct weir_block *block,
					     u32 id,
					     const struct weir_hold *hold)
{
	struct weir_ring ring = weir_ring(map, block, id);

	return !weir_ring_put_at(&ring, weir_ring_hint(&ring, WEIR_TAIL), hold);
}

/* The side that a cell on this ring supplies. */
static __always_inline enum weir_side weir_ring_side(u32 id)
{
	return id == WEIR_FREE_RING ? WEIR_SENDERS : WEIR_RECEIVERS;
}

#endif /* WEIR_RING_H */
