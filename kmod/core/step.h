/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the operations on messages have in common: one message at a time. */
#ifndef WEIR_STEP_H
#define WEIR_STEP_H

#include "core.h"

#define WEIR_STEPS_AHEAD 8U

struct weir_step {
	struct weir_request *req;
	struct weir_iomsg msg;
	struct weir_iomsg __user *user; /* where @msg came from, in a batch */
	bool first;
};

int weir_step_join(struct weir_step *step, enum weir_side side, u32 room);
void weir_step_lease(struct weir_step *step);

/* On success the cell is in the request's waiter. */
static __always_inline int weir_step_acquire(struct weir_step *step,
					     enum weir_side side, u32 room)
{
	struct weir_request *req = step->req;
	struct weir_waiter *waiter = &req->waiter;
	int ret;

	if (unlikely(req->resumed)) {
		/* The caller's buffer may have shrunk since it parked. */
		if (side == WEIR_RECEIVERS && !waiter->result &&
		    waiter->hold.len > room)
			return -EMSGSIZE;
		req->resumed = false;
		return waiter->result;
	}
	ret = weir_core_try(req->core, waiter, side, room,
			    step->first && req->io.deadline_ns > 0);
	return unlikely(ret == WEIR_JOIN) ? weir_step_join(step, side, room) :
					    ret;
}

/* Fills in step->msg for the cell that the request has got. */
static __always_inline void weir_step_describe(struct weir_step *step,
					       bool leased)
{
	const struct weir_waiter *waiter = &step->req->waiter;
	const struct weir_map *map = &step->req->core->map;
	const struct weir_hold *hold = &waiter->hold;
	struct weir_iomsg *msg = &step->msg;
	bool is_message = weir_word_ring(hold->word) != WEIR_FREE_RING;

	msg->len = is_message ? hold->len : map->msg_size;
	msg->lease = leased ? weir_lease_of(map, hold->word) : 0;
	msg->cell = hold->index;
	msg->deliveries = is_message ? waiter->deliveries : 0;
	msg->priority = is_message ? weir_word_priority(hold->word) : 0;
	msg->flags = 0;
}

/* Hands step->msg back to the caller. Returns true for a fault. */
static __always_inline bool weir_step_report(struct weir_step *step)
{
	return step->user &&
	       weir_copy_out(step->user, &step->msg, sizeof(step->msg));
}

/* Returns how many of the caller's descriptions it could read. */
static __always_inline u32 weir_step_read(struct weir_iomsg *to,
					  const struct weir_iomsg __user *from,
					  u32 count)
{
	while (count && weir_copy_words_in(to, from, count * sizeof(*to)))
		count /= 2;
	return count;
}

/* Returns how many messages @one dealt with, or why it could not do the first. */
static __always_inline long weir_step_each(struct weir_request *req,
					   int (*one)(struct weir_step *step))
{
	struct weir_iomsg __user *msgs = u64_to_user_ptr(req->io.addr);
	struct weir_iomsg ahead[WEIR_STEPS_AHEAD] __uninitialized;
	u32 count = req->io.len, done = 0, next = 0, read = 0;
	struct weir_step step = { .req = req };
	int ret = 0;

	if (!count || count > WEIR_MAX_BATCH)
		return -EINVAL;
	for (; done < count; done++) {
		if (done && (next == read || step.msg.len > WEIR_BUF_ALIGN))
			cond_resched();
		if (next == read) {
			read = weir_step_read(ahead, msgs + done,
					      min(count - done,
						  WEIR_STEPS_AHEAD));
			next = 0;
		}
		if (!read) {
			ret = -EFAULT;
			break;
		}
		step.msg = ahead[next++];
		step.user = msgs + done;
		step.first = !done;
		ret = one(&step);
		if (ret)
			break;
	}
	return done ? (long)done : ret;
}

#endif /* WEIR_STEP_H */
