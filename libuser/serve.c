// SPDX-License-Identifier: MIT
/* A worker's loop, and what the worker of a shared executor does with a task. */
#include <unistd.h>

#include "executor.h"
#include "mapped.h"

/*
 * Gives each task to @run, until the worker has retired. One that was
 * @hired does so when it is spare, and any other when a signal comes.
 */
int weir_worker_loop(struct weir_executor *ex, bool hired,
		     void (*run)(void *arg, struct weir_msg *msg), void *arg)
{
	struct weir_queue *q = ex->q;
	s64 least = hired ? 0 : WEIR_FOREVER;
	struct weir_msg msg;
	u32 when;
	int ret;

	for (;;) {
		ret = weir_queue_take(q, &msg,
				      max(READ_ONCE(q->map.header->patience_ns),
					  least));
		if (likely(!ret)) {
			run(arg, &msg);
			continue;
		}
		if (ret == -ETIMEDOUT || ret == -EAGAIN)
			when = WEIR_RETIRE_IF_SPARE;
		else if (ret == -EUSERS || (ret == -EINTR && hired))
			when = WEIR_RETIRE_IF_SURPLUS;
		else
			when = WEIR_RETIRE_NOW;
		if (weir_handle_call(q, WEIR_IOC_RETIRE, when))
			return when == WEIR_RETIRE_NOW && ret != -EPIPE ? ret :
									  0;
		least = max(least, WEIR_LEAST_PATIENCE_NS);
	}
}

static void finish_in_core(struct weir_queue *q, u32 cell, u64 lease)
{
	struct weir_iomsg iomsg = { .cell = cell, .lease = lease };

	weir_handle_op(q, WEIR_OP_FINISH,
		       &(struct weir_io){ .addr = (uintptr_t)&iomsg,
					  .len = 1 });
}

/* The one step that gives the result and acknowledges the task. */
static void hand_over(struct weir_queue *q, const struct weir_msg *msg,
		      const struct weir_hold *hold)
{
	u64 word = msg->reserved[0] ^ q->map.lease_key;

	if (!try_cmpxchg64(&hold->cell->word, &word, weir_word_done(word)))
		return;
	/* Pairs with weir_ticket_mark(): its watcher sees it done, or this the mark. */
	if (smp_load_acquire(weir_ticket_of(hold)) & WEIR_TICKET_WATCHED ||
	    weir_mapped_flags(q) & WEIR_FLAG_WAKE(WEIR_SENDERS))
		finish_in_core(q, msg->reserved32, 0);
}

static int64_t call_handler(struct weir_executor *ex,
			    const struct weir_msg *msg,
			    const struct weir_hold *hold)
{
	struct weir_task_view task =
		weir_task_view(&ex->crew, msg->data, msg->len);
	struct weir_reply reply = { task.reply, task.reply_size, 0 };
	int64_t value =
		weir_handler_call(weir_handler_find(ex, task.head->name),
				  task.payload, task.len, &reply);
	char name[WEIR_TASK_NAME_SIZE] = {};

	WRITE_ONCE(task.head->value, value);
	WRITE_ONCE(task.head->reply_len, reply.len);
	if (unlikely(value < 0) &&
	    !(READ_ONCE(*weir_ticket_of(hold)) & WEIR_TICKET_DESK))
		weir_task_report(&ex->opts,
				 memcpy(name, task.head->name,
					sizeof(name) - 1),
				 value);
	return value;
}

/* The module counts the tasks that fail or were cancelled, so it ends those. */
static __flatten void run_task(void *arg, struct weir_msg *msg)
{
	struct weir_executor *ex = arg;
	struct weir_queue *q = ex->q;
	struct weir_hold hold;
	u32 ticket;

	weir_handle_locate(q, msg->reserved32, &hold);
	ticket = weir_ticket_mark(&hold, WEIR_TICKET_STARTED);
	if (ticket & WEIR_TICKET_CANCELLED || call_handler(ex, msg, &hold) < 0)
		finish_in_core(q, msg->reserved32, msg->reserved[0]);
	else if (ticket & WEIR_TICKET_DESK)
		hand_over(q, msg, &hold);
	else
		weir_queue_ack(q, msg);
}

int weir_worker_check(struct weir_executor *ex)
{
	if (ex->opts.kind != WEIR_SHARED)
		return weir_fail(
			-EPROTOTYPE,
			"only a shared executor has processes for workers");
	if (ex->q->info.access != WEIR_ACCESS_ALL)
		return weir_fail(
			-EACCES,
			"serving needs permission both to read and to write the executor");
	if (!weir_mapped_newest(ex->q))
		return weir_fail(
			-EINVAL,
			"serving needs a handle that has mapped the executor");
	if (!ex->opts.handlers || !ex->opts.handlers->name)
		return weir_fail(-EINVAL,
				 "the handle has no handlers to serve with");
	return 0;
}

static int enlist(struct weir_queue *q)
{
	int ret = weir_handle_join(q);

	if (ret < 0)
		return weir_fail_errno(ret);
	ret = weir_handle_call(q, WEIR_IOC_ENLIST, 0);
	if (ret == -EUSERS)
		return weir_fail(
			ret, "the executor has its maximum of workers already");
	return ret ? weir_fail_errno(ret) : 0;
}

/* A supervisor's worker says on @ready_fd that it counts as one. Else that is -1. */
int weir_worker_serve(struct weir_executor *ex, int ready_fd)
{
	int ret;

	if (ex->opts.on_start)
		ex->opts.on_start(ex->opts.arg);
	ret = enlist(ex->q);
	if (ready_fd >= 0) {
		ret = ret ?: min(write(ready_fd, "", 1), 0L);
		close(ready_fd);
	}
	if (!ret)
		ret = weir_worker_loop(ex, ready_fd >= 0, run_task, ex);
	if (ex->opts.on_stop)
		ex->opts.on_stop(ex->opts.arg);
	return ret;
}

int weir_executor_serve(struct weir_executor *ex)
{
	return weir_worker_check(ex) ?: weir_worker_serve(ex, -1);
}
