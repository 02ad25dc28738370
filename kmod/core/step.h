/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the operations on messages have in common: one message at a time. */
#ifndef WEIR_STEP_H
#define WEIR_STEP_H

#include "core.h"

struct weir_step {
	struct weir_request *req;
	struct weir_iomsg msg;
	struct weir_iomsg __user *user; /* where @msg came from, in a batch */
	bool first;
};

int weir_step_join(struct weir_step *step, enum weir_side side, u32 room);
void weir_step_describe(struct weir_step *step, bool leased);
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

/* Hands step->msg back to the caller. Returns true for a fault. */
static inline bool weir_step_report(struct weir_step *step)
{
	return step->user &&
	       copy_to_user(step->user, &step->msg, sizeof(step->msg));
}

/* Returns how many messages @one dealt with, or why it could not do the first. */
static __always_inline long weir_step_each(struct weir_request *req,
					   int (*one)(struct weir_step *step))
{
	struct weir_iomsg __user *msgs = u64_to_user_ptr(req->io.addr);
	u32 count = req->io.len, done;
	struct weir_step step = { .req = req };
	int ret = 0;

	if (!count || count > WEIR_MAX_BATCH)
		return -EINVAL;
	for (done = 0; done < count; done++) {
		step.user = msgs + done;
		step.first = !done;
		ret = copy_from_user(&step.msg, step.user, sizeof(step.msg)) ?
			      -EFAULT :
			      one(&step);
		if (ret)
			break;
		cond_resched();
	}
	return done ? (long)done : ret;
}

#endif /* WEIR_STEP_H */
