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

/* One try. Returns 0 with a cell in @state, and anything else without. */
static __always_inline int weir_mapped_try(struct weir_queue *q,
					   enum weir_side side, u64 state,
					   u32 room, struct weir_hold *hold)
{
	u32 member = weir_seat_member(&q->seats[side]);

	if (unlikely(!member || weir_mapped_flags(q) & WEIR_FLAG_CLOSED(side)))
		return WEIR_ASK;
	return weir_get(&q->map, weir_mapped_newest(q), side, state | member,
			room, hold);
}

/* Returns 0 with a cell, WEIR_ASK, or an error that is not recorded yet. */
static __always_inline int weir_mapped_get(struct weir_queue *q,
					   enum weir_side side, u64 state,
					   u32 room, struct weir_wait *wait,
					   struct weir_hold *hold)
{
	struct weir_hold waited; /* so that @hold can stay in registers */
	int ret;

	if (likely(!weir_mapped_try(q, side, state, room, hold)))
		return 0;
	ret = weir_mapped_wait(q, side, state, room, wait, &waited);
	if (!ret)
		*hold = waited;
	return ret;
}

/* Ends the hold, whatever the result. An error is recorded. */
static __always_inline int weir_mapped_put(struct weir_queue *q, u32 ring,
					   const struct weir_hold *hold)
{
	if (unlikely(weir_put(&q->map, weir_mapped_newest(q), ring, hold)))
		return weir_mapped_put_slowly(q, ring, *hold);
	if (unlikely(weir_mapped_flags(q) &
		     WEIR_FLAG_WAKE(weir_ring_side(ring))))
		weir_handle_call(q, WEIR_IOC_KICK, 0);
	return 0;
}

#endif /* WEIR_MAPPED_H */
