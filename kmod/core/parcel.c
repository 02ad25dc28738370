// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Who owns a buffer that a queue carries.
 *
 * A parcel names a buffer. Those in the cells of queues and topics are counted
 * in the pool, whose core holds the buffer until the last is gone. Such cells
 * cannot be mapped, so parcels can be trusted; the pool's words cannot. A parcel
 * that is yet to be sent has its sender's lease for a word instead.
 */
#include "core.h"

static bool is_leased(const struct weir_parcel *parcel)
{
	return (parcel->word & WEIR_STATE_MASK) == WEIR_LEASED;
}

static void locate(struct weir_core *pool, const struct weir_parcel *parcel,
		   struct weir_hold *hold)
{
	weir_cell_locate(&pool->map, weir_core_newest(pool), parcel->buffer,
			 hold);
	hold->word = parcel->word;
}

bool weir_parcel_is_valid(struct weir_core *pool,
			  const struct weir_parcel *parcel)
{
	return !is_leased(parcel) ||
	       (parcel->buffer < weir_core_newest(pool)->end &&
		weir_core_word(pool, parcel->buffer) == parcel->word);
}

/* The lease must be @member's now. Later its word alone can prove that. */
int weir_parcel_pack(struct weir_core *pool, u32 member, u32 buffer, u64 lease,
		     struct weir_parcel *parcel)
{
	parcel->word = lease ^ pool->map.lease_key;
	parcel->buffer = buffer;
	if (!is_leased(parcel) || weir_word_member(parcel->word) != member)
		return -ESTALE;
	return weir_parcel_is_valid(pool, parcel) ? 0 : -ESTALE;
}

/* Counts a valid parcel, and ends its sender's lease if it has one. */
int weir_parcel_get(struct weir_core *pool, struct weir_parcel *parcel)
{
	u64 word = parcel->word;
	struct weir_hold hold;

	locate(pool, parcel, &hold);
	if (is_leased(parcel) && !try_cmpxchg64(&hold.cell->word, &word,
						WEIR_HELD | WEIR_CORE_MEMBER))
		return -ESTALE;

	mutex_lock(&pool->lock);
	if (is_leased(parcel))
		weir_store_rename(pool, &hold, WEIR_FREE_RING,
				  WEIR_CORE_MEMBER);
	parcel->word = hold.word;
	if (!weir_store_note(pool, hold.index)->parcels++)
		pool->carried++;
	mutex_unlock(&pool->lock);
	return 0;
}

/* Returns whether that was the buffer's last parcel. */
static bool uncount(struct weir_core *pool, struct weir_parcel *parcel)
{
	lockdep_assert_held(&pool->lock);

	parcel->word = 0;
	if (--weir_store_note(pool, parcel->buffer)->parcels)
		return false;
	pool->carried--;
	return true;
}

/* Empties @parcel, unless it is empty. The last one frees the buffer. */
void weir_parcel_put(struct weir_core *pool, struct weir_parcel *parcel)
{
	struct weir_hold hold;
	bool last = false;

	mutex_lock(&pool->lock);
	if (parcel->word) {
		locate(pool, parcel, &hold);
		last = uncount(pool, parcel);
	}
	mutex_unlock(&pool->lock);
	if (last)
		weir_core_release(pool, &hold);
}

/* Empties the buffer's only parcel, and leases the buffer to @member. */
void weir_parcel_deliver(struct weir_core *pool, struct weir_parcel *parcel,
			 u32 member)
{
	struct weir_hold hold;

	locate(pool, parcel, &hold);
	hold.word |= member;
	mutex_lock(&pool->lock);
	if (uncount(pool, parcel)) {
		weir_buffer_begin(&hold, ktime_get_coarse());
		weir_lease_begin(&hold);
	}
	mutex_unlock(&pool->lock);
}

/*
 * For a queue that nobody can receive from any more. Its rings are sealed, but
 * can still be got from, so take each message as a receiver would.
 */
void weir_parcel_put_queued(struct weir_core *core)
{
	struct weir_hold hold;

	lockdep_assert_held(&core->lock);

	for (u32 id = WEIR_READY_RING(0); id < core->map.rings; id++) {
		struct weir_ring ring = weir_core_ring(core, id);

		while (!weir_ring_get(&ring, WEIR_HELD | WEIR_CORE_MEMBER,
				      U32_MAX, &hold)) {
			weir_parcel_put(core->pool, (void *)hold.data);
			cond_resched();
		}
	}
	for (u32 index = 0; index < core->newest->end; index++) {
		weir_store_look(core, index, &hold);
		if (weir_store_note(core, index)->next != WEIR_NOTE_ABROAD)
			weir_parcel_put(core->pool, (void *)hold.data);
		cond_resched();
	}
}

/* For a queue that is being freed. */
void weir_parcel_put_all(struct weir_core *core)
{
	struct weir_hold hold;

	for (u32 index = 0; index < core->newest->end; index++) {
		weir_store_look(core, index, &hold);
		weir_parcel_put(core->pool, (void *)hold.data);
		cond_resched();
	}
}
