// SPDX-License-Identifier: MIT
/* The mapped door when its first try fails: joining, spinning and growth. */
#include "mapped.h"

/*
 * A long spin must outlast the wake-up of a sleeping peer, or two processes that
 * answer each other would never get out of sleeping in turn. Each one that fails
 * doubles the number of waits that then go without it.
 */
#define LONG_SPIN_NS 100000
#define MAX_BACKOFF 256
#define SHORT_SPIN_TRIES 16
#define TRIES_PER_CLOCK 32

ktime_t weir_wait_deadline(struct weir_wait *wait)
{
	if (!wait->deadline)
		wait->deadline = weir_deadline(wait->timeout_ns);
	return wait->deadline;
}

/* The core checks the access and the role, once for each process and side. */
static int take_seat(struct weir_queue *q, enum weir_side side)
{
	long id = weir_handle_join(q);

	if (id > 0)
		id = weir_handle_call(q, WEIR_IOC_JOIN, 1U << side);
	if (id < 0)
		return id;
	/* Pairs with weir_seat_member(). */
	smp_store_release(&q->seats[side],
			  weir_epoch() << WEIR_SEAT_SHIFT | id);
	return 0;
}

/* After meeting a seal: returns whether the queue has grown, rather than ended. */
static bool catch_up(struct weir_queue *q, const struct weir_block *known)
{
	long nr;

	if (known->end == q->map.max_cells)
		return false;
	nr = weir_handle_call(q, WEIR_IOC_KICK, 0);
	if (nr < 0 || &q->map.blocks[nr] == known)
		return false;
	/* Pairs with weir_mapped_newest(). */
	smp_store_release(&q->newest, &q->map.blocks[nr]);
	return true;
}

/* As weir_mapped_try(), but only -EAGAIN means that trying again could help. */
static int attempt(struct weir_queue *q, enum weir_side side, u64 state,
		   u32 room, struct weir_hold *hold)
{
	const struct weir_block *known;
	u32 flags;
	int ret;

	do {
		known = weir_mapped_newest(q);
		ret = weir_mapped_try(q, side, state, room, hold);
	} while (ret == -EPIPE && catch_up(q, known));

	if (ret == -EPIPE)
		return WEIR_ASK;
	if (ret != WEIR_ASK && ret != -EAGAIN)
		return ret;
	flags = weir_mapped_flags(q);
	if (flags & WEIR_FLAG_ASK(side) ||
	    (side == WEIR_SENDERS && flags & WEIR_FLAG_POLICY))
		return WEIR_ASK;
	return ret == WEIR_ASK ? -EBUSY : ret;
}

int weir_mapped_wait(struct weir_queue *q, enum weir_side side, u64 state,
		     u32 room, struct weir_wait *wait, struct weir_hold *hold)
{
	struct weir_spin *spin = &q->spin[side];
	ktime_t until = 0;
	u32 skip, backoff;
	int ret;

	if (!weir_mapped_newest(q))
		return WEIR_ASK;
	if (!weir_seat_member(&q->seats[side])) {
		ret = take_seat(q, side);
		if (ret)
			return ret;
	}

	for (u32 tries = 1;; tries++) {
		ret = attempt(q, side, state, room, hold);
		if (ret != -EAGAIN && ret != -EBUSY) {
			if (!ret && until && READ_ONCE(spin->backoff))
				WRITE_ONCE(spin->backoff, 0);
			return ret;
		}
		if (wait->timeout_ns <= 0)
			return ret == -EAGAIN ? ret : WEIR_ASK;
		if (tries == SHORT_SPIN_TRIES) {
			skip = READ_ONCE(spin->skip);
			if (skip) {
				WRITE_ONCE(spin->skip, skip - 1);
				return WEIR_ASK;
			}
			until = min(ktime_get() + LONG_SPIN_NS,
				    weir_wait_deadline(wait));
		} else if (!(tries % TRIES_PER_CLOCK) && ktime_get() >= until) {
			break;
		}
		cpu_relax();
	}
	backoff = min(READ_ONCE(spin->backoff) * 2 + 1, MAX_BACKOFF - 1U);
	WRITE_ONCE(spin->backoff, backoff);
	WRITE_ONCE(spin->skip, backoff);
	return WEIR_ASK;
}

/* The ring is sealed. The core knows why, and takes the cell as a lease. */
int weir_mapped_put_slowly(struct weir_queue *q, u32 ring,
			   struct weir_hold hold)
{
	const struct weir_block *known = weir_mapped_newest(q);
	bool commits = ring != WEIR_FREE_RING;
	struct weir_iomsg iomsg = {
		.len = hold.len,
		.cell = hold.index,
		.priority = commits ? ring - WEIR_READY_RING(0) : 0,
	};
	struct weir_io io = {
		.addr = (uintptr_t)&iomsg,
		.len = 1,
		.flags = commits ? WEIR_IO_IN_PLACE : 0,
	};
	long ret;

	if (!commits)
		hold.word = weir_word_spent(hold.word);
	iomsg.lease = weir_lease_of(&q->map, hold.word);
	weir_lease_begin(&hold);
	ret = weir_handle_op(q, commits ? WEIR_OP_COMMIT : WEIR_OP_ACK, &io);
	catch_up(q, known);
	return min(ret, 0L);
}
