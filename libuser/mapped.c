// SPDX-License-Identifier: MIT
/* The mapped door when its first try fails: joining, spinning and growth. */
#include "linger.h"
#include "mapped.h"

#define BACKLOG_CELLS 16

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

/*
 * One full try. Only after -EAGAIN, or -EBUSY while waiters may not be passed,
 * could another help.
 */
static int attempt(struct weir_queue *q, enum weir_side side, u64 state,
		   u32 room, struct weir_hold *hold)
{
	const struct weir_block *known;
	u32 flags;
	int ret;

	do {
		flags = weir_mapped_flags(q);
		if (flags & WEIR_FLAG_CLOSED(side))
			return flags & WEIR_FLAG_ASK(side) ? WEIR_ASK : -EBUSY;
		known = weir_mapped_newest(q);
		ret = weir_get(&q->map, known, side,
			       state | weir_seat_member(&q->seats[side]), room,
			       hold);
	} while (ret == -EPIPE && catch_up(q, known));

	if (ret == -EPIPE || (ret == -EAGAIN && side == WEIR_SENDERS &&
			      flags & WEIR_FLAG_POLICY))
		return WEIR_ASK;
	return ret;
}

/* The arguments of attempt(), while it lingers. */
struct quest {
	struct weir_queue *q;
	enum weir_side side;
	u64 state;
	u32 room;
	struct weir_hold *hold;
};

static bool has_backlog(void *arg)
{
	const struct quest *quest = arg;
	struct weir_ring ring = weir_mapped_first_ring(quest->q, quest->side);

	return weir_ring_is_filled(&ring, weir_ring_hint(&ring, WEIR_HEAD) +
						  BACKLOG_CELLS);
}

static bool may_help(int ret)
{
	return ret == -EAGAIN || ret == -EBUSY;
}

static int pursue(void *arg)
{
	const struct quest *quest = arg;
	int ret = attempt(quest->q, quest->side, quest->state, quest->room,
			  quest->hold);

	return may_help(ret) ? -EAGAIN : ret;
}

int weir_mapped_wait(struct weir_queue *q, enum weir_side side, u64 state,
		     u32 room, struct weir_wait *wait, struct weir_hold *hold)
{
	struct quest quest = { q, side, state, room, hold };
	int ret;

	if (!weir_seat_member(&q->seats[side])) {
		ret = take_seat(q, side);
		if (ret)
			return ret;
	}
	ret = attempt(q, side, state, room, hold);
	if (!may_help(ret))
		return ret;
	if (wait->timeout_ns <= 0)
		return ret == -EBUSY ? WEIR_ASK : ret;
	if (ret == -EAGAIN && weir_gather(q, side, wait))
		return -EINTR;
	ret = weir_linger(&q->spin[side].linger, wait,
			  (struct weir_chase){ .attempt = pursue,
					       .has_backlog = has_backlog,
					       .arg = &quest });
	if (!ret && side == WEIR_SENDERS)
		weir_gather_expect_room(q);
	return ret == -EAGAIN ? WEIR_ASK : ret;
}

/* The ring is sealed. The core knows why, and takes the cell as a lease. */
static int put_in_core(struct weir_queue *q, u32 ring, struct weir_hold hold)
{
	const struct weir_block *known = weir_mapped_newest(q);
	bool commits = ring != q->map.release_ring;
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

int weir_mapped_put_slowly(struct weir_queue *q, u32 ring, u32 index, u64 word,
			   u32 len)
{
	const struct weir_block *newest = weir_mapped_newest(q);
	struct weir_hold hold = { .word = word, .len = len };

	weir_handle_locate(q, index, &hold);
	if (weir_put(&q->map, newest, ring, &hold))
		return put_in_core(q, ring, hold);
	weir_mapped_wake(q, ring);
	weir_give_way();
	return 0;
}

int weir_mapped_kick(struct weir_queue *q)
{
	weir_handle_call(q, WEIR_IOC_KICK, 0);
	return 0;
}
