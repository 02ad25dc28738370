// SPDX-License-Identifier: MIT
/*
 * The core's host when there is no module: memory, sleeping, and the calls that
 * would be ioctls. There is one member, so there is nothing to repair.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "futex.h"
#include "local.h"

/* Bits of a sleeper's futex. */
#define WOKEN 1 /* it has its result */
#define TIMER_MOVED 2
#define ASLEEP 4

struct sleeper {
	struct weir_request req;
	u32 futex;
};

int weir_host_alloc_block(struct weir_core *core, u32 nr, void **memory)
{
	size_t size = weir_block_plan(&core->map, nr).size;
	size_t page = sysconf(_SC_PAGESIZE);
	u8 *block =
		weir_local_of(core)->memory + weir_block_offset(&core->map, nr);

	if (core->config.type == WEIR_TYPE_POOL &&
	    !(core->config.flags & WEIR_CONFIG_LAZY)) {
		for (size_t at = 0; at < size; at += page)
			WRITE_ONCE(block[at], 0);
	}
	*memory = block;
	core->memory += size;
	return 0;
}

int weir_host_alloc(struct weir_core *core, size_t size, void **memory)
{
	*memory = calloc(1, size);
	if (!*memory)
		return -ENOMEM;
	core->memory += size;
	return 0;
}

void weir_host_free(void *memory)
{
	free(memory);
}

/* A local queue has no descriptor to poll. */
void weir_host_wake_pollers(struct weir_core *core __maybe_unused)
{
}

/* There are no local topics. */
void weir_host_pump(struct weir_core *core __maybe_unused)
{
}

void weir_host_pump_later(struct weir_core *core __maybe_unused)
{
}

/* Threads take their tasks as messages. */
long weir_host_task_op(struct weir_request *req __maybe_unused)
{
	return -EPROTOTYPE;
}

u32 weir_host_enter_pool(struct weir_core *pool __maybe_unused, void **cookie)
{
	*cookie = NULL;
	return WEIR_LOCAL_MEMBER;
}

void weir_host_leave_pool(void *cookie __maybe_unused)
{
}

/* The sleeper may be gone before the system call, which then wakes nobody. */
static void signal_sleeper(struct weir_waiter *waiter, u32 event)
{
	u32 *futex = &container_of(waiter, struct sleeper, req.waiter)->futex;

	if (__atomic_fetch_or(futex, event, __ATOMIC_RELEASE) & ASLEEP)
		weir_futex_wake(futex);
}

static void wake_sleeper(struct weir_waiter *waiter)
{
	signal_sleeper(waiter, WOKEN);
}

/* Sleeping threads keep the time, and so does the port if there is one. */
void weir_host_set_timer(struct weir_core *core)
{
	struct weir_waiter *waiter, *next;

	weir_local_set_timer(weir_local_of(core), core->timer_due);
	if (core->timer_due == WEIR_DEADLINE_NEVER)
		return;
	for (int side = 0; side < WEIR_SIDES; side++) {
		struct weir_line *line = &core->lines[side];

		if (line->count == line->async)
			continue;
		list_for_each_entry_safe(waiter, next, &line->waiters, link) {
			if (!waiter->async)
				signal_sleeper(waiter, TIMER_MOVED);
		}
	}
}

static void tick_if_due(struct weir_core *core)
{
	ktime_t due = READ_ONCE(core->timer_due);

	if (due != WEIR_DEADLINE_NEVER && due <= ktime_get())
		weir_core_tick(core);
}

static long sleep_in_line(struct sleeper *sleeper)
{
	struct weir_request *req = &sleeper->req;
	ktime_t deadline = req->io.deadline_ns;
	int error = 0;

	while (!error) {
		u32 events = READ_ONCE(sleeper->futex);
		ktime_t until;

		/* Pairs with signal_sleeper(). */
		if (smp_load_acquire(&sleeper->futex) & WOKEN)
			break;
		if (events & WOKEN ||
		    !try_cmpxchg(&sleeper->futex, &events, ASLEEP))
			continue;
		until = min(deadline, READ_ONCE(req->core->timer_due));
		error = weir_futex_wait(&sleeper->futex, ASLEEP, until);
		if (error == -ETIMEDOUT && until != deadline) {
			tick_if_due(req->core);
			error = 0;
		}
	}
	if (error)
		weir_line_leave(req->core, &req->waiter, error);
	return weir_request_resume(req);
}

static void take_roles(struct weir_local_queue *queue, u32 roles)
{
	if (roles & ~READ_ONCE(queue->roles))
		__atomic_or_fetch(&queue->roles, roles, __ATOMIC_RELAXED);
}

int weir_local_admit(struct weir_local_queue *queue, u32 access, u32 op)
{
	const struct weir_op *info = weir_op_find(op);

	if (info->access & ~access)
		return -EACCES;
	if (info->waits)
		take_roles(queue, info->access);
	tick_if_due(&queue->core);
	return 0;
}

static long call_op(struct weir_local_queue *queue, u32 access, u32 op,
		    const struct weir_io *io)
{
	struct sleeper sleeper;
	long ret = weir_local_admit(queue, access, op);

	if (ret)
		return ret;
	weir_request_init(&sleeper.req, &queue->core, op, io, WEIR_LOCAL_MEMBER,
			  access == WEIR_ACCESS_ALL);
	sleeper.req.waiter.wake = wake_sleeper;
	sleeper.futex = 0;
	ret = weir_request_run(&sleeper.req);
	return ret == WEIR_PARKED ? sleep_in_line(&sleeper) : ret;
}

static int call_stat(struct weir_local_queue *queue, struct weir_ioc_stat *stat)
{
	u32 roles = READ_ONCE(queue->roles);

	*stat = (struct weir_ioc_stat){
		.uid = geteuid(),
		.gid = getegid(),
		.members = !!roles,
		.senders = !!(roles & WEIR_ACCESS_SEND),
		.receivers = !!(roles & WEIR_ACCESS_RECV),
	};
	tick_if_due(&queue->core);
	return weir_core_stat(&queue->core, stat);
}

static int call_holders(struct weir_core *core, struct weir_ioc_holders *list)
{
	weir_core_holders(core, list);
	for (u32 i = 0; i < list->count; i++)
		list->holders[i].pid = getpid();
	return 0;
}

static bool call_retire(struct weir_core *core, u32 when)
{
	bool retired;

	mutex_lock(&core->lock);
	retired = weir_crew_retire(core, when);
	weir_core_unlock(core);
	return retired;
}

/* What the ioctl @cmd would do. The library has checked @arg. */
long weir_local_call(struct weir_local_queue *queue, u32 access,
		     unsigned int cmd, uintptr_t arg)
{
	/* A child has a copy of the queue, and of its locks in any state. */
	if (queue->local->epoch != weir_epoch())
		return -EOPNOTSUPP;

	switch (cmd) {
	case WEIR_IOC_KICK:
		/* Or a request that is past its deadline would get the cell. */
		tick_if_due(&queue->core);
		return weir_core_kick(&queue->core);
	case WEIR_IOC_JOIN:
		take_roles(queue, arg);
		return WEIR_LOCAL_MEMBER;
	case WEIR_IOC_LEAVE:
		return 0;
	case WEIR_IOC_INFO:
		weir_core_info(&queue->core, access, (void *)arg);
		return 0;
	case WEIR_IOC_STAT:
		return call_stat(queue, (void *)arg);
	case WEIR_IOC_GAUGES:
		return weir_core_gauges(&queue->core, (void *)arg);
	case WEIR_IOC_HOLDERS:
		return call_holders(&queue->core, (void *)arg);
	case WEIR_IOC_CHANGE:
		tick_if_due(&queue->core);
		return weir_core_change(&queue->core, (void *)arg);
	case WEIR_IOC_CREW_STAT:
		weir_crew_stat(&queue->core, (void *)arg);
		return 0;
	case WEIR_IOC_CREW_CHANGE:
		return weir_crew_change(&queue->core, (void *)arg);
	case WEIR_IOC_RETIRE:
		return call_retire(&queue->core, arg);
	default:
		return call_op(queue, access, cmd, (void *)arg);
	}
}

void *weir_local_memory(struct weir_local_queue *queue)
{
	return queue->memory;
}

struct weir_local_queue *weir_local_get(struct weir_local_queue *queue)
{
	refcount_inc(&queue->refs);
	return queue;
}

/* A forked child leaves its copy alone: it may be in the middle of a change. */
void weir_local_put(struct weir_local_queue *queue)
{
	if (queue->local->epoch != weir_epoch())
		return;
	while (queue && refcount_dec_and_test(&queue->refs)) {
		/* It cannot have both. */
		struct weir_core *next = queue->core.dead_letter ?:
						 queue->core.pool;

		weir_local_set_timer(queue, WEIR_DEADLINE_NEVER);
		weir_core_destroy(&queue->core);
		if (queue->memory != MAP_FAILED)
			munmap(queue->memory, weir_map_size(&queue->core.map));
		free(queue);
		queue = next ? weir_local_of(next) : NULL;
	}
}

int weir_local_create(struct weir_local *local,
		      const struct weir_ioc_config *config,
		      struct weir_local_queue *dead_letter,
		      struct weir_local_queue *pool,
		      struct weir_local_queue **out)
{
	static u64 last_id;
	struct weir_ioc_config local_config = *config;
	struct weir_local_queue *queue;
	int ret = -ENOMEM;
	u64 key, size;

	if (local->epoch != weir_epoch())
		return -EOPNOTSUPP;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return ret;
	arc4random_buf(&key, sizeof(key));
	/* There is no scrubber, so no ring to lead to it. */
	if (config->type == WEIR_TYPE_POOL)
		local_config.priorities = 0;
	weir_core_init(&queue->core, &local_config,
		       __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED), key);
	if (pool)
		queue->core.pool = &weir_local_get(pool)->core;
	if (dead_letter)
		queue->core.dead_letter = &weir_local_get(dead_letter)->core;
	refcount_set(&queue->refs, 1);
	queue->local = local;

	/* The system refuses a size that it could never provide. */
	size = weir_map_size(&queue->core.map);
	queue->memory = size > SIZE_MAX ?
				MAP_FAILED :
				mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (queue->memory != MAP_FAILED)
		ret = weir_core_populate(&queue->core);
	if (ret)
		weir_local_put(queue);
	else
		*out = queue;
	return ret;
}
