// SPDX-License-Identifier: MIT
/* A task that runs in this process: on a thread, another's executor, or its caller. */
#include <stdlib.h>

#include "executor.h"

/* Until it is claimed, the job has the future's own reference. */
struct weir_job_future {
	struct weir_future future;
	void (*cleanup)(void *arg);
	void *arg;
};

/* Makes a function of a task that has a name. */
struct named_call {
	const struct weir_handler *handler; /* or NULL */
	struct weir_task task;
	size_t reply_size;
	char name[WEIR_TASK_NAME_SIZE];
	u8 payload[] __aligned(WEIR_TASK_ALIGN);
};

static int64_t run_named(void *arg)
{
	struct named_call *call = arg;
	struct weir_reply *given = call->task.reply, reply = {};
	int64_t result;

	if (given)
		reply = (struct weir_reply){ given->data, call->reply_size, 0 };
	result = weir_handler_call(call->handler, call->payload, call->task.len,
				   &reply);
	if (given)
		given->len = reply.len;
	return result;
}

static void clean_up_named(void *arg)
{
	struct named_call *call = arg;
	struct weir_task task = call->task;

	free(call);
	if (task.cleanup)
		task.cleanup(task.arg);
}

static int make_named(struct weir_executor *ex, const struct weir_task *task,
		      struct weir_job *job)
{
	struct named_call *call = malloc(sizeof(*call) + task->len);

	if (!call)
		return weir_fail_errno(-ENOMEM);
	call->handler = weir_handler_find(ex, task->name);
	call->task = *task;
	call->task.name =
		memcpy(call->name, task->name, strlen(task->name) + 1);
	call->task.payload = call->payload;
	if (task->len)
		memcpy(call->payload, task->payload, task->len);
	if (task->reply) {
		call->reply_size = min(task->reply->size, ex->crew.reply_size);
		task->reply->len = 0;
	}
	*job = (struct weir_job){ run_named, call, clean_up_named, NULL };
	return 0;
}

static bool claim(struct weir_job_future *future)
{
	return !__atomic_exchange_n(&future->future.claimed, true,
				    __ATOMIC_ACQ_REL);
}

/* The job stays queued, and keeps a reference to learn that it is not to run. */
static int cancel_job(struct weir_future *f)
{
	struct weir_job_future *future =
		container_of(f, struct weir_job_future, future);

	refcount_inc(&f->refs);
	if (!claim(future)) {
		refcount_dec(&f->refs);
		return -EALREADY;
	}
	weir_future_end_after(f, future->cleanup, future->arg, -ECANCELED);
	return 0;
}

static int make_future(struct weir_executor *ex, struct weir_job *job,
		       struct weir_future **out)
{
	struct weir_job_future *future;
	struct weir_loop *loop;
	int ret = weir_loop_get(ex->w, &loop);

	if (ret)
		return ret;
	future = weir_future_create(loop, sizeof(*future), cancel_job);
	if (!future)
		return -ENOMEM;
	if (!READ_ONCE(loop->has_tasks))
		WRITE_ONCE(loop->has_tasks, true);
	future->future.op = WEIR_OP_RESULTS;
	future->cleanup = job->cleanup;
	future->arg = job->arg;
	job->future = future;
	*out = &future->future;
	return 0;
}

/* The rest of weir_job_prepare(). */
int weir_job_make(struct weir_executor *ex, const struct weir_task *task,
		  struct weir_job *job, struct weir_future **out)
{
	int ret = weir_task_check(ex, task);

	if (!ret && task->name)
		ret = make_named(ex, task, job);
	if (!ret && out) {
		ret = make_future(ex, job, out);
		if (ret)
			weir_job_unmake(job);
	}
	return ret;
}

/* For a job that was not accepted, and that nobody has seen. */
void weir_job_unmake(struct weir_job *job)
{
	if (job->fn == run_named)
		free(job->arg);
	if (job->future)
		weir_future_discard(&job->future->future);
}

/* Returns false for one that was cancelled, and is then done with. */
bool weir_job_claim(struct weir_job *job)
{
	if (!job->future || claim(job->future))
		return true;
	weir_future_put(&job->future->future);
	return false;
}

/* Once, even if the thread exits inside it and comes here again. */
void weir_job_clean_up(struct weir_job *job)
{
	void (*cleanup)(void *arg) = job->cleanup;

	job->cleanup = NULL;
	if (cleanup)
		cleanup(job->arg);
}

/* If the thread exits meanwhile, @outcome says so. */
void weir_job_run(struct weir_job *job, struct weir_outcome *outcome)
{
	outcome->result = -EOWNERDEAD;
	outcome->ran = true;
	outcome->name[0] = '\0';
	if (job->fn == run_named)
		memcpy(outcome->name, ((struct named_call *)job->arg)->name,
		       sizeof(outcome->name));
	outcome->result = job->fn(job->arg);
	weir_job_clean_up(job);
}

void weir_job_end(struct weir_executor *ex, struct weir_job *job,
		  const struct weir_outcome *outcome)
{
	bool unheard = true;

	if (job->future) {
		struct weir_future *f = &job->future->future;

		unheard = weir_future_is_orphan(f);
		weir_future_end_unlocked(f, outcome->result);
	}
	if (unheard && outcome->ran && outcome->result < 0)
		weir_task_report(&ex->opts,
				 outcome->name[0] ? outcome->name : NULL,
				 outcome->result);
}

static void hand_back(struct weir_job *job,
		      const struct weir_handback *handback)
{
	struct weir_task plain = { .fn = job->fn,
				   .arg = job->arg,
				   .cleanup = job->cleanup };
	struct named_call *call = job->fn == run_named ? job->arg : NULL;

	if (!handback->unstarted(handback->arg, call ? &call->task : &plain))
		return;
	if (call)
		call->task.cleanup = NULL;
	else
		job->cleanup = NULL;
}

/* Ends a job without running it. Returns false if a cancel had done so. */
bool weir_job_drop(struct weir_executor *ex, struct weir_job *job, int error,
		   const struct weir_handback *handback)
{
	if (!weir_job_claim(job))
		return false;
	if (handback && handback->unstarted)
		hand_back(job, handback);
	weir_job_clean_up(job);
	weir_job_end(ex, job, &(struct weir_outcome){ .result = error });
	return true;
}
