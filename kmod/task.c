// SPDX-License-Identifier: GPL-2.0-only
/* The operations by which a task enters an executor, and ends. */
#include "core/step.h"
#include "executor.h"

/* For a held task that has run, or was found cancelled. */
void weir_task_finish(struct weir_core *core, struct weir_hold *hold)
{
	const struct weir_task_head *head = (void *)hold->data;

	if (READ_ONCE(*weir_ticket_of(hold)) & WEIR_TICKET_CANCELLED)
		core->crew->cancelled++;
	else if (READ_ONCE(head->value) < 0)
		core->crew->failed++;
	weir_desk_file(core, hold);
}

/* For a held task that will not run, or not again. */
void weir_task_fail(struct weir_core *core, struct weir_hold *hold, int error)
{
	struct weir_task_head *head = (void *)hold->data;

	weir_ticket_mark(hold, WEIR_TICKET_STARTED);
	WRITE_ONCE(head->value, error);
	WRITE_ONCE(head->reply_len, 0);
	core->crew->cancelled += error == -ECANCELED || error == -EIDRM;
	core->crew->failed += error == -EOWNERDEAD;
	weir_desk_file(core, hold);
}

/* @name has WEIR_TASK_NAME_SIZE bytes. */
int weir_executor_check(struct weir_object *object, const char *name, u32 len)
{
	if (!name[0] || (name[WEIR_TASK_NAME_SIZE - 1] &&
			 !memchr(name, 0, WEIR_TASK_NAME_SIZE)))
		return -EINVAL;
	return len > object->core.crew->settings.payload_size ? -EMSGSIZE : 0;
}

/* Writes all but the payload. The ticket goes last: see recall(). */
static void write_task(struct weir_core *core, struct weir_hold *hold,
		       const struct weir_iotask *task,
		       const struct weir_task_buffers *buffers, u32 desk)
{
	struct weir_task_head *head = (void *)hold->data;

	/* A late recall or sweep may still touch these two. */
	WRITE_ONCE(head->ticket, 0);
	WRITE_ONCE(head->tag, task->tag);
	head->value = 0;
	head->reply_size = task->reply_size;
	head->reply_len = 0;
	head->pad = 0;
	memcpy(head->name, task->name, sizeof(head->name));
	weir_cell_label(hold, sizeof(*head) + task->len,
			READ_ONCE(core->clock.now));
	if (weir_is_kernel_executor(core))
		*weir_baggage_of(core, hold) = *buffers;
	/* Pairs with recall(). */
	smp_store_release(weir_ticket_of(hold), desk);
}

/* Submits a task that nobody waits for. It has passed weir_executor_check(). */
int weir_executor_offer(struct weir_object *object, const char *name,
			const void *payload, u32 len)
{
	struct weir_iotask task = { .len = len, .reply_size = U32_MAX };
	struct weir_task_buffers none = {};
	struct weir_core *core = &object->core;
	struct weir_hold hold;
	int ret = -EAGAIN;

	strscpy(task.name, name);
	mutex_lock(&core->lock);
	if (core->removed)
		ret = -EIDRM;
	else if (core->terminated)
		ret = -EPIPE;
	else if (!core->lines[WEIR_SENDERS].count)
		ret = weir_crew_admit(core, WEIR_CORE_MEMBER, &hold);
	if (!ret) {
		weir_clock_wind(core);
		memcpy(hold.data + sizeof(struct weir_task_head), payload, len);
		write_task(core, &hold, &task, &none, 0);
		ret = weir_store_put(core, WEIR_READY_RING(0), &hold);
	}
	weir_core_unlock(core);
	return ret;
}

/* Wakes nobody yet. A task that is refused leaves its buffers with the caller. */
static int publish(struct weir_core *core, struct weir_hold *hold)
{
	struct weir_task_buffers buffers = {};
	int ret;

	if (likely(weir_put_quickly(&core->map, weir_core_newest(core),
				    WEIR_READY_RING(0), hold)))
		return 0;
	mutex_lock(&core->lock);
	ret = weir_store_put(core, WEIR_READY_RING(0), hold);
	if (ret) {
		weir_ticket_mark(hold, WEIR_TICKET_STARTED);
		weir_baggage_take(core, hold, &buffers);
		weir_store_put(core, WEIR_FREE_RING, hold);
	}
	weir_core_unlock(core);
	weir_baggage_return(core, &buffers);
	return ret;
}

static int run_one(struct weir_step *step, struct weir_iotask __user *user,
		   u32 desk)
{
	struct weir_hold *hold = &step->req->waiter.hold;
	struct weir_core *core = step->req->core;
	struct weir_task_buffers buffers = {};
	struct weir_iotask task __uninitialized;
	int ret;

	if (weir_copy_words_in(&task, user, sizeof(task)))
		return -EFAULT;
	if (task.flags & ~WEIR_IOTASK_NO_RESULT)
		return -EINVAL;
	step->msg.data = task.payload;
	step->msg.len = task.len;
	ret = weir_executor_check(weir_object_of(core), task.name, task.len);
	if (!ret && (task.buffers[0].lease || task.buffers[1].lease))
		ret = weir_baggage_check(core, &task, &buffers);
	/* A policy must not drop a task to make room for a read-only array. */
	if (!ret &&
	    READ_ONCE(core->config.overflow) == WEIR_FULL_DISCARD_OLDEST)
		ret = put_user(task.cell, &user->cell);
	ret = ret ?: weir_step_acquire(step, WEIR_SENDERS, 0);
	if (ret)
		return ret;

	if ((task.len &&
	     weir_copy_in(hold->data + sizeof(struct weir_task_head),
			  u64_to_user_ptr(task.payload), task.len)) ||
	    put_user(hold->index, &user->cell))
		ret = -EFAULT;
	else if (buffers.count)
		ret = weir_baggage_load(core, &buffers);
	if (ret) {
		weir_core_undo(core, hold);
		return ret;
	}
	write_task(core, hold, &task, &buffers,
		   task.flags & WEIR_IOTASK_NO_RESULT ?
			   0 :
			   desk | WEIR_TICKET_WATCHED);
	return publish(core, hold);
}

static __flatten long op_run(struct weir_request *req)
{
	struct weir_iotask __user *tasks = u64_to_user_ptr(req->io.addr);
	struct weir_desk *desk = weir_desk_get(req->link);
	u32 count = req->io.len, done = 0;
	struct weir_step step = { .req = req };
	int ret = 0;

	if (IS_ERR(desk))
		return PTR_ERR(desk);
	if (!count || count > WEIR_MAX_BATCH)
		return -EINVAL;
	for (; done < count; done++) {
		step.first = !done;
		ret = run_one(&step, tasks + done, desk->id);
		if (ret)
			break;
		cond_resched();
	}
	/* Once, or a worker would overtake the caller and go back to sleep. */
	if (done)
		weir_core_wake(req->core, WEIR_READY_RING(0));
	return done ? (long)done : ret;
}

/* Ends a worker's lease on a task. With no lease, files one that is done. */
static long op_finish(struct weir_request *req)
{
	struct weir_core *core = req->core;
	struct weir_iomsg msg;
	struct weir_hold hold;
	int ret = 0;

	if (copy_from_user(&msg, u64_to_user_ptr(req->io.addr), sizeof(msg)))
		return -EFAULT;

	mutex_lock(&core->lock);
	if (!msg.lease && msg.cell < core->newest->end)
		weir_desk_file_if_done(core,
				       array_index_nospec(msg.cell,
							  core->newest->end));
	else if (!weir_lease_is_room(&core->map, msg.lease) &&
		 weir_lease_end(&core->map, core->newest, req->waiter.member,
				msg.cell, msg.lease, &hold))
		weir_task_finish(core, &hold);
	else
		ret = -ESTALE;
	core->news = true;
	weir_core_unlock(core);
	return ret;
}

/* The cell stays on the ring until its turn, since only the head can leave one. */
static int recall(struct weir_core *core, const struct weir_desk *desk,
		  const struct weir_iotask *task,
		  struct weir_task_buffers *buffers)
{
	struct weir_hold hold;
	u32 ticket;

	guard(mutex)(&core->lock);

	if (task->cell >= core->newest->end)
		return -EALREADY;
	weir_store_look(core, task->cell, &hold);
	/* Pairs with write_task(): if the ticket is a later task's, so is the tag. */
	ticket = smp_load_acquire(weir_ticket_of(&hold));
	if ((ticket & ~WEIR_TICKET_WATCHED) != desk->id ||
	    READ_ONCE(((struct weir_task_head *)hold.data)->tag) != task->tag)
		return -EALREADY;
	/* Its submitter may mark it as watched just now. */
	if (!try_cmpxchg(weir_ticket_of(&hold), &ticket,
			 WEIR_TICKET_CANCELLED) &&
	    (ticket != (desk->id | WEIR_TICKET_WATCHED) ||
	     !try_cmpxchg(weir_ticket_of(&hold), &ticket,
			  WEIR_TICKET_CANCELLED)))
		return -EALREADY;
	weir_baggage_take(core, &hold, buffers);
	return 0;
}

static long op_recall(struct weir_request *req)
{
	struct weir_desk *desk = weir_desk_get(req->link);
	struct weir_task_buffers buffers;
	struct weir_iotask task;
	int ret;

	if (IS_ERR(desk))
		return PTR_ERR(desk);
	if (copy_from_user(&task, u64_to_user_ptr(req->io.addr), sizeof(task)))
		return -EFAULT;
	ret = recall(req->core, desk, &task, &buffers);
	if (!ret)
		weir_baggage_return(req->core, &buffers);
	return ret;
}

/* Holds the oldest task that has not been cancelled. @ticket is as that was. */
static int next_unstarted(struct weir_core *core, struct weir_hold *hold,
			  u32 *ticket)
{
	int ret = -EAGAIN;

	mutex_lock(&core->lock);
	/* No more than there are cells: a peer may refill those that this frees. */
	for (u32 left = core->newest->end; left; left--) {
		ret = weir_grant_oldest(core, hold);
		if (ret)
			break;
		*ticket = weir_ticket_mark(hold, WEIR_TICKET_STARTED);
		if (!(*ticket & WEIR_TICKET_CANCELLED))
			break;
		weir_task_finish(core, hold);
		ret = -EAGAIN;
		cond_resched();
	}
	weir_core_unlock(core);
	return ret;
}

/* Undoes next_unstarted(), so that the task can still be recalled. */
static void put_back(struct weir_core *core, struct weir_hold *hold, u32 ticket)
{
	atomic_andnot(WEIR_TICKET_STARTED & ~ticket,
		      (atomic_t *)weir_ticket_of(hold));
	/* The undo takes back a delivery, which has to have been counted. */
	weir_retry_deliver(core, hold);
	weir_retry_undo(core, hold);
}

/* Cancels the oldest queued task, and says what it was. */
static long op_withdraw(struct weir_request *req)
{
	struct weir_iotask __user *user = u64_to_user_ptr(req->io.addr);
	struct weir_core *core = req->core;
	struct weir_task_view task;
	struct weir_iotask out;
	struct weir_hold hold;
	u32 ticket;
	int ret;

	if (copy_from_user(&out, user, sizeof(out)))
		return -EFAULT;
	if (out.len < core->crew->settings.payload_size)
		return -EMSGSIZE;
	ret = next_unstarted(core, &hold, &ticket);
	if (ret)
		return ret;

	task = weir_task_of(core, &hold);
	out = (struct weir_iotask){ .payload = out.payload, .len = task.len };
	strscpy(out.name, task.head->name, sizeof(out.name));
	if (copy_to_user(u64_to_user_ptr(out.payload), task.payload,
			 task.len) ||
	    copy_to_user(user, &out, sizeof(out)))
		ret = -EFAULT;

	mutex_lock(&core->lock);
	if (ret)
		put_back(core, &hold, ticket);
	else
		weir_task_fail(core, &hold, -ECANCELED);
	weir_core_unlock(core);
	return ret;
}

long weir_host_task_op(struct weir_request *req)
{
	if (req->op == WEIR_OP_RUN)
		return op_run(req);
	if (req->op == WEIR_OP_RESULTS)
		return weir_op_results(req);
	if (req->io.len != 1)
		return -EINVAL;
	if (req->op == WEIR_OP_FINISH)
		return op_finish(req);
	return req->op == WEIR_OP_RECALL ? op_recall(req) : op_withdraw(req);
}
