// SPDX-License-Identifier: GPL-2.0-only
/* Admitting a caller to an operation, and putting its thread to sleep. */
#include <linux/sched/signal.h>
#include <linux/time_namespace.h>

#include "internal.h"

struct sleeper {
	struct weir_request req;
	struct task_struct *task;
	bool woken;
};

s64 weir_call_clock_offset(void)
{
	struct timespec64 offset = {};

	timens_add_monotonic(&offset);
	return timespec64_to_ns(&offset);
}

/* A deadline is on the caller's clock, which its time namespace may offset. */
void weir_call_host_deadline(struct weir_io *io)
{
	s64 deadline;

	if (io->deadline_ns <= WEIR_DEADLINE_NOW ||
	    io->deadline_ns == WEIR_DEADLINE_NEVER)
		return;
	if (check_sub_overflow(io->deadline_ns, weir_call_clock_offset(),
			       &deadline))
		deadline = WEIR_DEADLINE_NEVER;
	io->deadline_ns = max(deadline, WEIR_DEADLINE_NOW + 1LL);
}

/* Returns a reference to the caller's link, if the caller may do @op. */
static __always_inline struct weir_link *admit(const struct weir_handle *handle,
					       u32 op)
{
	const struct weir_op *info = weir_op_find(op);

	if (!info)
		return ERR_PTR(-ENOTTY);
	if (info->access & ~handle->access ||
	    (handle->object->pool && info->waits &&
	     !weir_handle_may_map(handle)))
		return ERR_PTR(-EACCES);
	/* As messages, tasks could be forged, or taken and never answered. */
	if (handle->object->core.crew &&
	    info->needs & (WEIR_CAN_SEND | WEIR_CAN_RECV | WEIR_CAN_RESERVE) &&
	    handle->access != WEIR_ACCESS_ALL)
		return ERR_PTR(-EACCES);
	/* One who may only send must not be able to end it for the others. */
	if (info->manages && handle->access != WEIR_ACCESS_ALL &&
	    !weir_owner_is_caller(handle->object))
		return ERR_PTR(-EPERM);
	return weir_link_get(handle, info->waits ? info->access : 0);
}

struct weir_link *weir_call_admit(const struct weir_handle *handle, u32 op)
{
	return admit(handle, op);
}

static void wake_sleeper(struct weir_waiter *waiter)
{
	struct sleeper *sleeper =
		container_of(waiter, struct sleeper, req.waiter);
	struct task_struct *task = sleeper->task;

	/* The task may return and exit at once, but is freed through RCU. */
	guard(rcu)();

	/* Pairs with sleep_in_line(). */
	smp_store_release(&sleeper->woken, true);
	wake_up_process(task);
}

static noinline long sleep_in_line(struct sleeper *sleeper)
{
	struct weir_request *req = &sleeper->req;
	ktime_t deadline = req->io.deadline_ns;
	int error = 0;

	while (!error) {
		set_current_state(TASK_INTERRUPTIBLE);
		/* Pairs with wake_sleeper(). */
		if (smp_load_acquire(&sleeper->woken))
			break;
		/* The deadline is absolute, so the call can be restarted. */
		if (signal_pending(current))
			error = -ERESTARTSYS;
		else if (deadline == WEIR_DEADLINE_NEVER)
			schedule();
		else if (!schedule_hrtimeout_range(&deadline,
						   current->timer_slack_ns,
						   HRTIMER_MODE_ABS))
			error = -ETIMEDOUT;
	}
	__set_current_state(TASK_RUNNING);
	if (error)
		weir_line_leave(req->core, &req->waiter, error);

	if (!fatal_signal_pending(current))
		return weir_request_resume(req);

	/* It will never see the result, so it must not consume anything. */
	mutex_lock(&req->core->lock);
	weir_request_abandon(req);
	weir_core_unlock(req->core);
	return -EINTR;
}

static __always_inline long run(const struct weir_handle *handle,
				struct weir_link *link, u32 op,
				const struct weir_io *io)
{
	struct sleeper sleeper __uninitialized;
	long ret;

	weir_request_init(&sleeper.req, &handle->object->core, op, io,
			  link->member->id, weir_handle_may_map(handle));
	sleeper.req.link = link;
	sleeper.req.waiter.wake = wake_sleeper;
	sleeper.task = current;
	sleeper.woken = false;

	ret = weir_request_run(&sleeper.req);
	return ret == WEIR_PARKED ? sleep_in_line(&sleeper) : ret;
}

/* For a caller that has @link from weir_call_admit(). */
long weir_call_admitted(const struct weir_handle *handle,
			struct weir_link *link, u32 op,
			const struct weir_io *io)
{
	return run(handle, link, op, io);
}

static __always_inline long call(const struct weir_handle *handle, u32 op,
				 const struct weir_io *io)
{
	struct weir_link *link;
	long ret;

	if (unlikely(op == WEIR_OP_CANCEL))
		return weir_async_cancel(handle, io);
	link = admit(handle, op);
	if (IS_ERR(link))
		return PTR_ERR(link);
	ret = run(handle, link, op, io);
	weir_link_put(link);
	return ret;
}

/* Runs @op to its end. io->deadline_ns is on the host's clock. */
long weir_call(const struct weir_handle *handle, u32 op,
	       const struct weir_io *io)
{
	return call(handle, op, io);
}

long weir_call_ioctl(const struct weir_handle *handle, u32 op,
		     const struct weir_io __user *user)
{
	struct weir_io io __uninitialized;

	if (weir_copy_in(&io, user, sizeof(io)))
		return -EFAULT;
	weir_call_host_deadline(&io);
	return call(handle, op, &io);
}
