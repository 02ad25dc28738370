/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of shared and kernel executors have in common. */
#ifndef WEIR_EXECUTOR_H
#define WEIR_EXECUTOR_H

#include <weir/operation.h>

#include "internal.h"

/* What is not constant is under the core's lock. */
struct weir_executor {
	struct weir_crew crew;
	struct xarray desks;
	u64 swept; /* the tasks before this position are watched, or gone */
	bool closed; /* and every desk has heard so */

	/* Of a kernel executor. */
	struct weir_object *pool; /* or NULL */
	struct weir_quota *quota;
	struct workqueue_struct *wq;
	struct list_head workers;
	atomic_t pollers; /* 1 while a worker polls; without the lock */
};

/* One link's place at an executor: where its results wait. */
struct weir_desk {
	u32 id;
	u32 workers; /* of its threads, those that serve */
	struct weir_cell_list results;
	struct weir_line line;
};

static inline struct weir_executor *weir_executor_of(struct weir_core *core)
{
	return container_of(core->crew, struct weir_executor, crew);
}

static inline bool weir_is_kernel_executor(const struct weir_core *core)
{
	return core->config.flags & WEIR_CONFIG_PRIVATE;
}

static inline struct weir_task_view weir_task_of(struct weir_core *core,
						 const struct weir_hold *hold)
{
	return weir_task_view(&core->crew->settings, hold->data, hold->len);
}

/* desk.c: results on their way back */
struct weir_desk *weir_desk_get(struct weir_link *link);
void weir_desk_file(struct weir_core *core, struct weir_hold *hold);
void weir_desk_file_if_done(struct weir_core *core, u32 index);
void weir_desk_sweep(struct weir_core *core);
void weir_desk_wake_all(struct weir_core *core);
long weir_op_results(struct weir_request *req);

/* task.c: a task's start and end */
void weir_task_finish(struct weir_core *core, struct weir_hold *hold);
void weir_task_fail(struct weir_core *core, struct weir_hold *hold, int error);

/* baggage.c: the buffers that a kernel task has */
struct weir_task_buffers *weir_baggage_of(struct weir_core *core,
					  const struct weir_hold *hold);
int weir_baggage_check(struct weir_core *core, const struct weir_iotask *task,
		       struct weir_task_buffers *buffers);
int weir_baggage_load(struct weir_core *core,
		      struct weir_task_buffers *buffers);
void weir_baggage_take(struct weir_core *core, const struct weir_hold *hold,
		       struct weir_task_buffers *buffers);
void weir_baggage_return(struct weir_core *core,
			 struct weir_task_buffers *buffers);
void weir_baggage_drop(struct weir_core *core, const struct weir_hold *hold);

/* worker.c: a kernel executor's workers */
int weir_worker_hire(struct weir_core *core);
u32 weir_worker_count_busy(struct weir_core *core);
void weir_worker_stop_all(struct weir_core *core);
void weir_worker_free_all(struct weir_executor *executor);

/* operation.c */
struct weir_operation *weir_operation_get(const char *name);
void weir_operation_put(struct weir_operation *op);

#endif /* WEIR_EXECUTOR_H */
