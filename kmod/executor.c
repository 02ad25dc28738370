// SPDX-License-Identifier: GPL-2.0-only
/* An executor's life, and the ioctls that manage its workers. */
#include <linux/slab.h>

#include "executor.h"

/* Submitters are to hear of it, and to have their buffers back. */
static void close_executor(struct weir_core *core)
{
	struct weir_hold hold;

	if (!weir_is_kernel_executor(core))
		weir_desk_sweep(core);
	/* No more than there are cells, whatever a mapping says. */
	for (u32 left = core->newest->end;
	     left && !weir_grant_oldest(core, &hold); left--) {
		weir_task_fail(core, &hold, -EIDRM);
		cond_resched();
	}
	weir_desk_wake_all(core);
}

static const struct weir_crew_ops shared_ops = {
	.fail = weir_task_fail,
	.sweep = weir_desk_sweep,
	.close = close_executor,
};

static const struct weir_crew_ops kernel_ops = {
	.hire = weir_worker_hire,
	.fail = weir_task_fail,
	.busy = weir_worker_count_busy,
	.close = close_executor,
};

static int make_workqueue(struct weir_object *object,
			  struct weir_executor *executor)
{
	struct weir_quota *quota = weir_quota_get(WEIR_WORKQUEUES);

	if (IS_ERR(quota))
		return PTR_ERR(quota);
	executor->quota = quota;
	executor->wq = weir_labour_queue(object->name, object->core.id,
					 executor->crew.settings.max_workers);
	return executor->wq ? 0 : -ENOMEM;
}

int weir_executor_init(struct weir_object *object,
		       const struct weir_relations *relations)
{
	struct weir_executor *executor =
		kzalloc(sizeof(*executor), GFP_KERNEL_ACCOUNT);
	bool kernel = weir_is_kernel_executor(&object->core);

	if (!executor)
		return -ENOMEM;
	xa_init_flags(&executor->desks, XA_FLAGS_ALLOC1);
	INIT_LIST_HEAD(&executor->workers);
	executor->swept = WEIR_ORIGIN;
	if (relations->pool)
		executor->pool = weir_object_get(relations->pool);
	weir_crew_init(&object->core, &executor->crew, relations->crew,
		       kernel ? &kernel_ops : &shared_ops);
	return kernel ? make_workqueue(object, executor) : 0;
}

/* Comes before the object's timer is stopped, since workers set it. */
void weir_executor_stop(struct weir_object *object)
{
	struct weir_core *core = &object->core;

	if (!core->newest)
		return;
	weir_core_remove(core, true);
	weir_worker_stop_all(core);
}

void weir_executor_free(struct weir_object *object)
{
	struct weir_executor *executor = weir_executor_of(&object->core);

	weir_worker_free_all(executor);
	if (executor->wq)
		destroy_workqueue(executor->wq);
	if (executor->quota)
		weir_quota_put(executor->quota, WEIR_WORKQUEUES);
	weir_object_put(executor->pool);
	xa_destroy(&executor->desks);
	kfree(executor);
}

struct weir_object *weir_executor_pool(struct weir_object *object)
{
	return weir_executor_of(&object->core)->pool;
}

int weir_executor_change(struct weir_object *object,
			 const struct weir_ioc_crew_change *change)
{
	struct weir_core *core = &object->core;
	struct workqueue_struct *wq = weir_executor_of(core)->wq;
	int ret;

	/* So that the last change is also the last to reach the workqueue. */
	guard(mutex)(&object->roster_lock);

	ret = weir_crew_change(core, change);
	if (!ret && wq && change->change.fields & WEIR_CHANGE_MAX_WORKERS)
		workqueue_set_max_active(wq, min_t(u32, change->max_workers,
						   WQ_DFL_ACTIVE));
	return ret;
}

__poll_t weir_executor_poll(struct weir_core *core)
{
	if (core->crew->shown & WEIR_CREW_SHOWS_END)
		return EPOLLHUP;
	return core->crew->shown & WEIR_CREW_SHOWS_VACANCY ? EPOLLPRI : 0;
}

/* The desk counts its workers, so that a death counts them out. */
static long staff(struct weir_core *core, struct weir_desk *desk,
		  unsigned int cmd, u32 when)
{
	long ret = -EINVAL;

	mutex_lock(&core->lock);
	if (cmd == WEIR_IOC_ENLIST) {
		ret = weir_crew_enlist(core);
		desk->workers += !ret;
	} else if (desk->workers) {
		ret = weir_crew_retire(core, when);
		desk->workers -= ret;
	}
	weir_core_unlock(core);
	return ret;
}

static long desk_ioctl(const struct weir_handle *handle, unsigned int cmd,
		       unsigned long arg)
{
	struct weir_link *link;
	struct weir_desk *desk;
	long ret;

	if (arg > (cmd == WEIR_IOC_RETIRE ? WEIR_RETIRE_NOW : 0))
		return -EINVAL;
	if (!weir_handle_may_map(handle))
		return -EACCES;
	link = weir_link_get(handle, 0);
	if (IS_ERR(link))
		return PTR_ERR(link);
	desk = weir_desk_get(link);
	if (IS_ERR(desk))
		ret = PTR_ERR(desk);
	else if (cmd == WEIR_IOC_DESK)
		ret = desk->id;
	else
		ret = staff(&handle->object->core, desk, cmd, arg);
	weir_link_put(link);
	return ret;
}

long weir_executor_ioctl(const struct weir_handle *handle, unsigned int cmd,
			 unsigned long arg)
{
	struct weir_ioc_crew_stat stat;

	if (!handle->object->core.crew)
		return -EPROTOTYPE;
	if (cmd != WEIR_IOC_CREW_STAT)
		return desk_ioctl(handle, cmd, arg);
	weir_crew_stat(&handle->object->core, &stat);
	return copy_to_user((void __user *)arg, &stat, sizeof(stat)) ? -EFAULT :
								       0;
}
