// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The parts of a step that need not be inline. */
#include "step.h"

/*
 * An asynchronous send parks with a copy of its message, and the line sends it.
 * So it goes in, and in order, even if its process is busy or stopped.
 */
static int copy_payload(struct weir_step *step)
{
	struct weir_waiter *waiter = &step->req->waiter;
	int ret = weir_host_alloc_payload(step->req, step->msg.len);

	if (ret)
		return ret;
	waiter->want = WEIR_WANT_SEND;
	waiter->len = step->msg.len;
	waiter->priority = step->msg.priority;
	if (copy_from_user(waiter->payload, u64_to_user_ptr(step->msg.data),
			   waiter->len))
		return -EFAULT;
	return 0;
}

/* Writing back what was read tests the array, and changes nothing. */
static bool would_fault(struct weir_step *step)
{
	if (step->req->op == WEIR_OP_RESERVE)
		return weir_step_report(step);
	return fault_in_readable(u64_to_user_ptr(step->msg.data),
				 step->msg.len);
}

int weir_step_join(struct weir_step *step, enum weir_side side, u32 room)
{
	struct weir_request *req = step->req;
	struct weir_waiter *waiter = &req->waiter;
	ktime_t deadline = step->first ? req->io.deadline_ns : 0;
	int ret;

	/* A policy must not drop a message to make room for a bad pointer. */
	if (side == WEIR_SENDERS &&
	    READ_ONCE(req->core->flags) & WEIR_FLAG_POLICY && would_fault(step))
		return -EFAULT;

	waiter->side = side;
	waiter->want = WEIR_WANT_CELL;
	waiter->room = room;
	waiter->has_message = req->op != WEIR_OP_RESERVE && !req->core->crew;
	waiter->optional = !step->first || req->io.flags & WEIR_IO_CONTINUED;
	if (waiter->async && deadline > 0 && side == WEIR_SENDERS &&
	    waiter->has_message) {
		ret = copy_payload(step);
		if (ret)
			return ret;
	}
	return weir_line_join(req->core, waiter, deadline);
}

/* Leaves the message that the request holds with its caller. */
void weir_step_lease(struct weir_step *step)
{
	struct weir_request *req = step->req;

	WRITE_ONCE(req->waiter.hold.cell->since,
		   READ_ONCE(req->core->clock.now));
	if (req->core->config.lease_ns)
		weir_retry_lease(req->core, &req->waiter.hold);
	else
		weir_lease_begin(&req->waiter.hold);
}
