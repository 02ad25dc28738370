/* SPDX-License-Identifier: MIT */
/* The mapped door's fast path: no system call, no lock, and no allocation. */
#ifndef WEIR_MAPPED_H
#define WEIR_MAPPED_H

#include "internal.h"

static __always_inline const struct weir_block *weir_mapped_newest(
	struct weir_queue *q)
{
	/* Pairs with the store in mapped.c. */
	return smp_load_acquire(&q->newest);
}

static __always_inline u32 weir_mapped_flags(struct weir_queue *q)
{
	/* After a put, pairs with weir_line_publish(). */
	return smp_load_acquire(&q->map.header->flags);
}

static __always_inline u32 weir_mapped_now(struct weir_queue *q)
{
	return READ_ONCE(q->map.header->now);
}

static inline struct weir_ring weir_mapped_first_ring(struct weir_queue *q,
						      enum weir_side side)
{
	return weir_ring(&q->map, weir_mapped_newest(q),
			 weir_first_ring(&q->map, side));
}

/* The usual case: returns whether it got a cell, in @state. */
static __always_inline bool weir_mapped_try(struct weir_queue *q,
					    enum weir_side side, u64 state,
					    u32 room, struct weir_hold *hold)
{
	u64 seat;

	return likely(weir_seat_is_valid(&q->seats[side], &seat)) &&
	       likely(!(weir_mapped_flags(q) & WEIR_FLAG_CLOSED(side))) &&
	       weir_get_quickly(&q->map, weir_mapped_newest(q), side,
				state | weir_word_member(seat), room, hold);
}

/* Returns 0 with a cell, WEIR_ASK, or an error that is not recorded yet. */
static __always_inline int weir_mapped_get(struct weir_queue *q,
					   enum weir_side side, u64 state,
					   u32 room, struct weir_wait *wait,
					   struct weir_hold *hold)
{
	struct weir_hold waited; /* so that @hold can stay in registers */
	int ret;

	if (likely(weir_mapped_try(q, side, state, room, hold)))
		return 0;
	if (!weir_mapped_newest(q))
		return WEIR_ASK;
	ret = weir_mapped_wait(q, side, state, room, wait, &waited);
	if (!ret)
		*hold = waited;
	return ret;
}

/* On any doubt, and with any of @flags set, the core decides. */
static __always_inline bool weir_mapped_end_lease(struct weir_queue *q,
						  u32 cell, u64 lease,
						  u32 flags,
						  struct weir_hold *hold)
{
	const struct weir_block *newest = weir_mapped_newest(q);
	u32 member = weir_seat_member(&q->joined);

	hold->len = 0;
	return newest && member && !(weir_mapped_flags(q) & flags) &&
	       weir_lease_end(&q->map, newest, member, cell, lease, hold);
}

static __always_inline int weir_mapped_wake(struct weir_queue *q, u32 ring)
{
	if (unlikely(weir_mapped_flags(q) &
		     WEIR_FLAG_WAKE(weir_ring_side(ring))))
		return weir_mapped_kick(q);
	return 0;
}

/* Ends the hold, whatever the result. An error is recorded. */
static __always_inline int weir_mapped_put(struct weir_queue *q, u32 ring,
					   const struct weir_hold *hold)
{
	if (unlikely(!weir_put_quickly(&q->map, weir_mapped_newest(q), ring,
				       hold)))
		return weir_mapped_put_slowly(q, ring, hold->index, hold->word,
					      hold->len);
	return weir_mapped_wake(q, ring);
}

#endif /* WEIR_MAPPED_H */
