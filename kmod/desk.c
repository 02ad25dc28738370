// SPDX-License-Identifier: GPL-2.0-only
/*
 * Results on their way back. Each link that uses an executor has a desk, whose
 * number its tasks bear. When the link ends that number is struck from them, so
 * their results are dropped and the number can be used again.
 */
#include <linux/slab.h>

#include "executor.h"

#define RESULTS_AT_ONCE 32U

static struct weir_desk *desk_create(struct weir_executor *executor)
{
	struct weir_desk *desk = kzalloc(sizeof(*desk), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!desk)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&desk->line.waiters);
	ret = xa_alloc(&executor->desks, &desk->id, desk,
		       XA_LIMIT(1, WEIR_TICKET_DESK), GFP_KERNEL_ACCOUNT);
	if (ret) {
		kfree(desk);
		return ERR_PTR(ret == -EBUSY ? -EUSERS : ret);
	}
	return desk;
}

/* The desk lasts as long as the caller's reference to @link. */
struct weir_desk *weir_desk_get(struct weir_link *link)
{
	struct weir_core *core = &link->object->core;
	/* Pairs with the store below. */
	struct weir_desk *desk = smp_load_acquire(&link->desk);

	if (likely(desk))
		return desk;

	guard(mutex)(&core->lock);

	desk = link->desk ?: desk_create(weir_executor_of(core));
	if (!IS_ERR(desk)) {
		/* Pairs with the load above. */
		smp_store_release(&link->desk, desk);
	}
	return desk;
}

static void drop_result(struct weir_core *core, struct weir_hold *hold)
{
	weir_baggage_drop(core, hold);
	weir_store_put(core, WEIR_FREE_RING, hold);
}

/* Only a scribbled word makes a cell that is on a list turn up again. */
static bool is_listed(struct weir_core *core, u32 index)
{
	return weir_store_note(core, index)->next != WEIR_NOTE_ABROAD;
}

/* Takes over a held task that has its result. */
void weir_desk_file(struct weir_core *core, struct weir_hold *hold)
{
	struct weir_desk *desk =
		xa_load(&weir_executor_of(core)->desks,
			READ_ONCE(*weir_ticket_of(hold)) & WEIR_TICKET_DESK);

	lockdep_assert_held(&core->lock);

	if (is_listed(core, hold->index))
		return;
	if (!desk) {
		drop_result(core, hold);
		return;
	}
	weir_store_rename(core, hold, WEIR_DONE_RING, WEIR_CORE_MEMBER);
	weir_list_add(core, &desk->results, hold->index, false);
	core->crew->filed++;
	core->news = true;
	if (desk->line.count)
		weir_line_finish_all(core, &desk->line, 0);
}

void weir_desk_file_if_done(struct weir_core *core, u32 index)
{
	struct weir_hold hold;

	weir_store_look(core, index, &hold);
	if (weir_word_is_done(hold.word) &&
	    weir_task_collect(&hold, WEIR_CORE_MEMBER))
		weir_desk_file(core, &hold);
}

/* Either this sees the task done, or its worker sees the mark. */
static void watch(struct weir_core *core, u32 index)
{
	struct weir_hold hold;

	weir_store_look(core, index, &hold);
	if (weir_word_ring(hold.word) == WEIR_FREE_RING)
		return;
	weir_ticket_mark(&hold, WEIR_TICKET_WATCHED);
	weir_desk_file_if_done(core, index);
}

/*
 * Gets the results that nobody has collected out of a new task's way. It looks
 * only at the tasks that were taken since last time, while the ring names them.
 */
void weir_desk_sweep(struct weir_core *core)
{
	struct weir_ring ring = weir_core_ring(core, WEIR_READY_RING(0));
	struct weir_executor *executor = weir_executor_of(core);
	u32 cells = core->newest->end;
	struct weir_probe head;
	u64 position = executor->swept;

	if (weir_ring_find(&ring, WEIR_HEAD, &head) == -EUCLEAN)
		return;
	executor->swept = head.position;
	for (; head.position - position - 1 < cells; position++) {
		u64 entry = READ_ONCE(*weir_ring_slot(&ring, position));
		u64 index = weir_ring_index(&ring, position, entry);

		if (index >= cells)
			break;
		watch(core, index);
		cond_resched();
	}
	for (u32 index = 0; position != head.position && index < cells;
	     index++) {
		watch(core, index);
		cond_resched();
	}
}

/* A ticket gains a mark or two, or becomes another desk's: no more tries are due. */
static void strike(const struct weir_hold *hold, u32 id)
{
	u32 ticket = READ_ONCE(*weir_ticket_of(hold));

	for (int tries = 0; tries < 4 && (ticket & WEIR_TICKET_DESK) == id;
	     tries++) {
		if (try_cmpxchg(weir_ticket_of(hold), &ticket,
				(ticket & ~WEIR_TICKET_DESK) |
					WEIR_TICKET_WATCHED))
			break;
	}
}

/* Nothing may be acting for @link any more. */
void weir_desk_close(struct weir_link *link)
{
	struct weir_core *core = &link->object->core;
	struct weir_desk *desk = link->desk;
	struct weir_hold hold;

	mutex_lock(&core->lock);
	xa_erase(&weir_executor_of(core)->desks, desk->id);
	core->crew->serving -= desk->workers;
	while (desk->results.count) {
		weir_store_look(core, weir_list_pop(core, &desk->results),
				&hold);
		core->crew->filed--;
		drop_result(core, &hold);
		cond_resched();
	}
	/* Also, a worker may have died between giving a result and saying so. */
	for (u32 index = 0; index < core->newest->end; index++) {
		weir_store_look(core, index, &hold);
		if (weir_word_ring(hold.word) != WEIR_FREE_RING)
			strike(&hold, desk->id);
		weir_desk_file_if_done(core, index);
		cond_resched();
	}
	weir_core_unlock(core);
	kfree(desk);
}

/* The kernel's workers still file the tasks that they have, buffers and all. */
static bool no_more_can_come(struct weir_core *core)
{
	return core->removed &&
	       !(weir_is_kernel_executor(core) && core->crew->serving);
}

void weir_desk_wake_all(struct weir_core *core)
{
	struct weir_executor *executor = weir_executor_of(core);
	struct weir_desk *desk;
	unsigned long id;

	if (executor->closed || !no_more_can_come(core))
		return;
	executor->closed = true;
	xa_for_each(&executor->desks, id, desk) {
		weir_line_finish_all(core, &desk->line, 0);
		cond_resched();
	}
}

static int report(struct weir_core *core, u32 index,
		  struct weir_ioresult __user *user)
{
	struct weir_ioresult result __uninitialized;
	struct weir_task_buffers buffers;
	struct weir_task_view task;
	struct weir_hold hold;

	if (weir_copy_words_in(&result, user, sizeof(result)))
		return -EFAULT;
	weir_cell_locate(&core->map, weir_core_newest(core), index, &hold);
	hold.len = READ_ONCE(hold.cell->len);
	task = weir_task_of(core, &hold);
	result.tag = READ_ONCE(task.head->tag);
	result.value = READ_ONCE(task.head->value);
	result.len = min(READ_ONCE(task.head->reply_len), task.reply_size);
	if (result.len > result.size)
		return -EMSGSIZE;
	if ((result.len && weir_copy_out(u64_to_user_ptr(result.reply),
					 task.reply, result.len)) ||
	    weir_copy_out(user, &result, sizeof(result)))
		return -EFAULT;
	if (weir_executor_of(core)->pool) {
		weir_baggage_take(core, &hold, &buffers);
		weir_baggage_return(core, &buffers);
	}
	if (result.len)
		cond_resched();
	return 0;
}

/* Frees the first @done of @count cells, and puts the others back as they were. */
static void clear_away(struct weir_core *core, struct weir_desk *desk,
		       const u32 *cells, u32 done, u32 count)
{
	struct weir_hold hold;

	mutex_lock(&core->lock);
	core->crew->filed -= done;
	for (u32 i = 0; i < done; i++) {
		weir_store_look(core, cells[i], &hold);
		weir_store_put(core, WEIR_FREE_RING, &hold);
	}
	for (u32 i = count; i-- > done;) {
		if (is_listed(core, cells[i]))
			core->crew->filed--;
		else
			weir_list_add(core, &desk->results, cells[i], true);
	}
	if (done < count)
		weir_line_finish_all(core, &desk->line, 0);
	weir_core_unlock(core);
}

static bool looks_bare(struct weir_core *core, struct weir_desk *desk)
{
	/* A result that is being filed just now is for the next look. */
	return !data_race(desk->results.count) &&
	       !(READ_ONCE(core->flags) & WEIR_FLAG_REMOVED);
}

/* Returns how many results it took off the desk, or why there are none. */
static long pick_up(struct weir_request *req, struct weir_desk *desk,
		    u32 *cells, u32 room, bool may_wait)
{
	struct weir_core *core = req->core;
	u32 count = 0;

	/* One who polls must not keep the lock from the workers. */
	if (may_wait && req->io.deadline_ns <= WEIR_DEADLINE_NOW &&
	    looks_bare(core, desk))
		return -EAGAIN;

	guard(mutex)(&core->lock);

	while (count < room && desk->results.count)
		cells[count++] = weir_list_pop(core, &desk->results);
	if (count)
		return count;
	if (no_more_can_come(core))
		return -EIDRM;
	/* Another request of this desk's was quicker. */
	if (!may_wait)
		return 0;
	return weir_line_watch(core, &desk->line, &req->waiter,
			       req->io.deadline_ns);
}

__flatten long weir_op_results(struct weir_request *req)
{
	struct weir_ioresult __user *user = u64_to_user_ptr(req->io.addr);
	struct weir_desk *desk = weir_desk_get(req->link);
	u32 cells[RESULTS_AT_ONCE], total = 0, done;
	long count, ret = 0;

	if (req->resumed && req->waiter.result)
		return req->waiter.result;
	if (IS_ERR(desk))
		return PTR_ERR(desk);
	if (!req->io.len || req->io.len > WEIR_MAX_BATCH)
		return -EINVAL;

	do {
		count = pick_up(req, desk, cells,
				min(req->io.len - total, RESULTS_AT_ONCE),
				!total && !req->resumed);
		if (count <= 0)
			return total ?: count;
		for (done = 0; done < count; done++) {
			ret = report(req->core, cells[done],
				     user + total + done);
			if (ret)
				break;
		}
		clear_away(req->core, desk, cells, done, count);
		total += done;
	} while (done == RESULTS_AT_ONCE && total < req->io.len);
	return total ?: ret;
}
