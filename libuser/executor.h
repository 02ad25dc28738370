/* SPDX-License-Identifier: MIT */
/* What the kinds of executor have in common. */
#ifndef WEIR_LIBUSER_EXECUTOR_H
#define WEIR_LIBUSER_EXECUTOR_H

#include <weir/task.h>
#include <weir_executor.h>

#include "copy.h"
#include "future.h"

struct weir_handback {
	bool (*unstarted)(void *arg, const struct weir_task *task);
	void *arg;
};

/* Each records its failure. */
struct weir_executor_ops {
	/*
	 * Returns how many it accepted, if that is any. -ENOBUFS leaves the first
	 * to the policy.
	 */
	int (*submit)(struct weir_executor *ex, const struct weir_task *tasks,
		      unsigned int count, struct weir_wait *wait,
		      struct weir_future **futures);
	int (*shutdown)(struct weir_executor *ex);
	/* After shutdown: cancels the queued tasks, and returns how many. */
	int (*withdraw)(struct weir_executor *ex,
			const struct weir_handback *handback);
	/* Returns 0, -ETIMEDOUT, or a recorded error. */
	int (*await)(struct weir_executor *ex, ktime_t deadline);
	int (*stat)(struct weir_executor *ex, struct weir_executor_stat *stat);
	/* Also frees it. */
	void (*close)(struct weir_executor *ex);
};

/* It begins the structure of each kind. */
struct weir_executor {
	const struct weir_executor_ops *ops;
	struct weir *w;
	struct weir_queue *q; /* NULL if wrapped */
	struct weir_executor_opts opts; /* with its true kind */
	struct weir_ioc_crew crew; /* as it was when the handle was made */
	u64 epoch;
};

static inline bool weir_executor_is_remote(const struct weir_executor *ex)
{
	return ex->opts.kind == WEIR_SHARED || ex->opts.kind == WEIR_KERNEL;
}

/* @name has passed weir_task_check(). */
static __always_inline void weir_task_name_copy(char *to, const char *name)
{
	weir_copy(to, name, weir_short_len(name, WEIR_HANDLER_NAME_MAX) + 1);
}

/* executor_open.c */
#define WEIR_DEFAULT_KEEP_ALIVE_NS (60 * NSEC_PER_SEC)
void weir_crew_defaults(struct weir_ioc_crew *crew,
			const struct weir_executor_opts *opts);

/* executor.c */
int weir_executor_check_policy(const struct weir_executor *ex, u32 policy);
int weir_executor_crew(struct weir_executor *ex,
		       struct weir_ioc_crew_stat *stat);
int weir_executor_terminate(struct weir_executor *ex);
int weir_executor_count(struct weir_executor *ex,
			struct weir_executor_stat *stat);

/* submit.c */
int weir_task_check(const struct weir_executor *ex,
		    const struct weir_task *task);
const struct weir_handler *weir_handler_find(const struct weir_executor *ex,
					     const char *name);
int64_t weir_handler_call(const struct weir_handler *handler,
			  const void *payload, size_t len,
			  struct weir_reply *reply);
void weir_task_report(const struct weir_executor_opts *opts, const char *name,
		      int64_t error);

/* job.c: a task that runs in this process */

struct weir_job {
	int64_t (*fn)(void *arg);
	void *arg;
	void (*cleanup)(void *arg);
	struct weir_job_future *future; /* or NULL */
};

/* How a job ended. */
struct weir_outcome {
	int64_t result;
	bool ran;
	char name[WEIR_TASK_NAME_SIZE]; /* empty for a function */
};

int weir_job_make(struct weir_executor *ex, const struct weir_task *task,
		  struct weir_job *job, struct weir_future **out);
void weir_job_unmake(struct weir_job *job);
bool weir_job_claim(struct weir_job *job);
void weir_job_run(struct weir_job *job, struct weir_outcome *outcome);
void weir_job_clean_up(struct weir_job *job);
void weir_job_end(struct weir_executor *ex, struct weir_job *job,
		  const struct weir_outcome *outcome);
bool weir_job_drop(struct weir_executor *ex, struct weir_job *job, int error,
		   const struct weir_handback *handback);

static __always_inline int weir_job_prepare(struct weir_executor *ex,
					    const struct weir_task *task,
					    struct weir_job *job,
					    struct weir_future **out)
{
	*job = (struct weir_job){ task->fn, task->arg, task->cleanup, NULL };
	if (likely(task->fn && !task->name && !out))
		return 0;
	return weir_job_make(ex, task, job, out);
}

/* serve.c */
int weir_worker_loop(struct weir_executor *ex, bool hired,
		     void (*run)(void *arg, struct weir_msg *msg), void *arg);
int weir_worker_check(struct weir_executor *ex);
int weir_worker_serve(struct weir_executor *ex, int ready_fd);

/* Each makes an executor of its kind from @base, and takes over base->q. */
int weir_threads_create(const struct weir_executor *base,
			const struct weir_ioc_config *config,
			struct weir_executor **out);
int weir_wrapped_create(const struct weir_executor *base,
			struct weir_executor **out);
int weir_remote_create(const struct weir_executor *base,
		       struct weir_executor **out);

#endif /* WEIR_LIBUSER_EXECUTOR_H */
