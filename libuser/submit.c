// SPDX-License-Identifier: MIT
/* Submitting to any kind of executor, and the policies that the caller carries out. */
#include <stdio.h>
#include <stdlib.h>

#include "executor.h"

static int check_named(const struct weir_executor *ex,
		       const struct weir_task *task)
{
	const struct weir_reply *reply = task->reply;

	if (!task->name[0] || weir_short_len(task->name, WEIR_TASK_NAME_SIZE) ==
				      WEIR_TASK_NAME_SIZE)
		return weir_fail(-EINVAL,
				 "a task's name must have 1 to %d characters",
				 WEIR_HANDLER_NAME_MAX);
	if (task->len > ex->crew.payload_size)
		return weir_fail(
			-EMSGSIZE,
			"the payload has %zu bytes, and the executor takes at most %u",
			task->len, ex->crew.payload_size);
	if ((task->len && !task->payload) ||
	    (reply && reply->size && !reply->data))
		return weir_fail_errno(-EFAULT);
	if (!task->bufs[0] && task->bufs[1])
		return weir_fail(-EINVAL,
				 "the task has a second buffer, but no first");
	if (task->bufs[0] && ex->opts.kind != WEIR_KERNEL)
		return weir_fail(
			-EINVAL,
			"only the tasks of a kernel executor have buffers");
	return 0;
}

int weir_task_check(const struct weir_executor *ex,
		    const struct weir_task *task)
{
	if (!task->fn == !task->name)
		return weir_fail(-EINVAL,
				 "a task has either a function or a name");
	if (task->name)
		return check_named(ex, task);
	if (weir_executor_is_remote(ex))
		return weir_fail(
			-EINVAL,
			"a function cannot leave its process: give the task a name instead");
	return 0;
}

/* @name need not end within WEIR_TASK_NAME_SIZE. */
const struct weir_handler *weir_handler_find(const struct weir_executor *ex,
					     const char *name)
{
	for (const struct weir_handler *handler = ex->opts.handlers;
	     handler && handler->name; handler++) {
		if (!strncmp(handler->name, name, WEIR_TASK_NAME_SIZE))
			return handler;
	}
	return NULL;
}

/* A failure has no reply. */
int64_t weir_handler_call(const struct weir_handler *handler,
			  const void *payload, size_t len,
			  struct weir_reply *reply)
{
	struct weir_reply given = *reply;
	int64_t result =
		handler ? handler->fn(handler->arg, payload, len, &given) :
			  -ENOEXEC;

	if (result >= 0 && given.len > reply->size)
		result = -EMSGSIZE;
	reply->len = result < 0 ? 0 : given.len;
	return result;
}

/* For a failure that no future will show. */
void weir_task_report(const struct weir_executor_opts *opts, const char *name,
		      int64_t error)
{
	char reason[128];

	weir_fail_op(WEIR_OP_RESULTS, max(error, -INT32_MAX));
	if (opts->on_error) {
		opts->on_error(opts->arg, name, max(error, -INT32_MAX));
		return;
	}
	/* Another process may have chosen the name, so have it made harmless. */
	snprintf(reason, sizeof(reason), "%s", weir_last_error());
	weir_record("%s%s%s", name ?: "", name ? ": " : "", reason);
	fprintf(stderr, "weir: %s\n", weir_last_error());
}

/* Runs it here, or discards it. */
static int dispose(struct weir_executor *ex, const struct weir_task *task,
		   bool runs, struct weir_future **out)
{
	struct weir_outcome outcome;
	struct weir_job job;
	int ret = weir_job_prepare(ex, task, &job, out);

	if (ret)
		return ret;
	if (runs) {
		weir_job_claim(&job);
		weir_job_run(&job, &outcome);
		weir_job_end(ex, &job, &outcome);
	} else {
		weir_job_drop(ex, &job, -ENOBUFS, NULL);
	}
	return 0;
}

static noinline int apply_policy(struct weir_executor *ex,
				 const struct weir_task *task,
				 struct weir_future **out)
{
	struct weir_ioc_crew_stat stat;
	int ret = weir_executor_crew(ex, &stat);

	if (ret)
		return ret;
	switch (stat.crew.policy) {
	case WEIR_POLICY_DISCARD:
	case WEIR_POLICY_DISCARD_OLDEST:
		return dispose(ex, task, false, out);
	case WEIR_POLICY_CALLER_RUNS:
		if (task->fn ||
		    (!task->bufs[0] && weir_handler_find(ex, task->name)))
			return dispose(ex, task, true, out);
		return weir_fail(
			-ENOBUFS,
			"the executor is full, and this process cannot run '%s' itself",
			task->name);
	case WEIR_POLICY_HANDLER:
		if (!ex->opts.on_full)
			break;
		if (out)
			*out = NULL;
		return min(ex->opts.on_full(ex->opts.arg, task, out), 0);
	default:
		break;
	}
	return weir_fail_op(WEIR_OP_RUN, -ENOBUFS);
}

static __always_inline int submit(struct weir_executor *ex,
				  const struct weir_task *tasks,
				  unsigned int count, struct weir_wait *wait,
				  struct weir_future **futures)
{
	int ret = tasks ? ex->ops->submit(ex, tasks, count, wait, futures) :
			  weir_fail_errno(-EFAULT);

	if (unlikely(ret == -ENOBUFS))
		ret = apply_policy(ex, tasks, futures) ?: 1;
	if (unlikely(ret < 0) && futures)
		*futures = NULL;
	return ret;
}

int weir_executor_submit(struct weir_executor *ex, const struct weir_task *task,
			 int64_t timeout_ns, struct weir_future **out)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };

	return min(submit(ex, task, 1, &wait, out), 0);
}

int weir_executor_submit_batch(struct weir_executor *ex,
			       const struct weir_task *tasks,
			       unsigned int count, int64_t timeout_ns,
			       struct weir_future **futures)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	unsigned int done = 0;
	int ret = 0;

	count = min(count, (unsigned int)INT32_MAX);
	while (done < count && ret >= 0) {
		ret = submit(ex, done ? tasks + done : tasks, count - done,
			     &wait, futures ? futures + done : NULL);
		done += max(ret, 0);
	}
	return done ? (int)done : ret;
}

int weir_executor_run(struct weir_executor *ex, int64_t (*fn)(void *arg),
		      void *arg, struct weir_future **out)
{
	return weir_executor_submit(ex,
				    &(struct weir_task){ .fn = fn, .arg = arg },
				    WEIR_FOREVER, out);
}

int weir_executor_run_copy(struct weir_executor *ex, int64_t (*fn)(void *args),
			   const void *args, size_t size,
			   struct weir_future **out)
{
	struct weir_task task = { .fn = fn, .cleanup = free };
	int ret;

	if (!args && size)
		return weir_fail_errno(-EFAULT);
	task.arg = malloc(size ?: 1);
	if (!task.arg)
		return weir_fail_errno(-ENOMEM);
	if (size)
		memcpy(task.arg, args, size);
	ret = weir_executor_submit(ex, &task, WEIR_FOREVER, out);
	if (ret)
		free(task.arg);
	return ret;
}
