// SPDX-License-Identifier: GPL-2.0-only
/*
 * The buffers of a kernel task. They are the task's, as parcels, from when it is
 * accepted until its result is read. Then the submitter has the very leases that
 * it gave; or, if it is gone, the pool has the buffers.
 */
#include "executor.h"

static struct weir_core *pool_of(struct weir_core *core)
{
	struct weir_object *pool = weir_executor_of(core)->pool;

	return pool ? &pool->core : NULL;
}

/* Only a kernel executor's cells have them, and those cannot be mapped. */
struct weir_task_buffers *weir_baggage_of(struct weir_core *core,
					  const struct weir_hold *hold)
{
	return (struct weir_task_buffers *)(hold->data + core->map.msg_size) -
	       1;
}

static int check_leases(struct weir_core *pool, u32 member,
			const struct weir_iotask *task,
			struct weir_task_buffers *buffers)
{
	for (u32 i = 0; i < buffers->count; i++) {
		const struct weir_iobuffer *given = &task->buffers[i];
		struct weir_parcel *parcel = &buffers->parcels[i];

		if (given->len > pool->map.msg_size)
			return -EMSGSIZE;
		if (weir_parcel_pack(pool, member, given->cell, given->lease,
				     parcel))
			return -ESTALE;
		parcel->tag = parcel->word;
		parcel->len = given->len;
	}
	return 0;
}

/* Changes nothing yet, so that no policy acts for a task that is to be refused. */
int weir_baggage_check(struct weir_core *core, const struct weir_iotask *task,
		       struct weir_task_buffers *buffers)
{
	const struct weir_iobuffer *given = task->buffers;
	struct weir_core *pool = pool_of(core);
	void *cookie;
	u32 member;
	int ret;

	buffers->count = given[1].lease ? 2 : !!given[0].lease;
	if (!buffers->count)
		return 0;
	if (!pool || task->flags & WEIR_IOTASK_NO_RESULT ||
	    (buffers->count == 2 && given[0].cell == given[1].cell))
		return -EINVAL;
	member = weir_host_enter_pool(pool, &cookie);
	if (!member)
		return -ESTALE;
	buffers->writable = weir_link_may_write(cookie);
	ret = check_leases(pool, member, task, buffers);
	weir_host_leave_pool(cookie);
	return ret;
}

/* Takes the buffers from the caller, all or none. */
int weir_baggage_load(struct weir_core *core, struct weir_task_buffers *buffers)
{
	for (u32 i = 0; i < buffers->count; i++) {
		if (weir_parcel_get(pool_of(core), &buffers->parcels[i])) {
			buffers->count = i;
			weir_baggage_return(core, buffers);
			return -ESTALE;
		}
	}
	return 0;
}

/* Moves them out of the task's cell. */
void weir_baggage_take(struct weir_core *core, const struct weir_hold *hold,
		       struct weir_task_buffers *buffers)
{
	buffers->count = 0;
	if (!pool_of(core))
		return;
	*buffers = *weir_baggage_of(core, hold);
	weir_baggage_of(core, hold)->count = 0;
}

/* Gives @member back its leases, and the pool any buffer that was another's. */
static void unload(struct weir_core *pool, struct weir_task_buffers *buffers,
		   u32 member)
{
	while (buffers->count) {
		struct weir_parcel *parcel =
			&buffers->parcels[--buffers->count];

		if (weir_word_member(parcel->tag) == member) {
			parcel->word = parcel->tag;
			weir_parcel_deliver(pool, parcel, member);
		} else {
			weir_parcel_put(pool, parcel);
		}
	}
}

/* To the caller. Leaving the pool can need its roster, so hold no core's lock. */
void weir_baggage_return(struct weir_core *core,
			 struct weir_task_buffers *buffers)
{
	void *cookie;
	u32 member;

	if (!buffers->count)
		return;
	member = weir_host_enter_pool(pool_of(core), &cookie);
	unload(pool_of(core), buffers, member);
	if (member)
		weir_host_leave_pool(cookie);
}

/* To the pool. */
void weir_baggage_drop(struct weir_core *core, const struct weir_hold *hold)
{
	if (pool_of(core))
		unload(pool_of(core), weir_baggage_of(core, hold),
		       WEIR_CORE_MEMBER);
}
