// SPDX-License-Identifier: MIT
/* The calls that concern an executor as a whole. */
#include "executor.h"

SAME(WEIR_EXECUTOR, WEIR_TYPE_EXECUTOR);
SAME(WEIR_WORKERS_MAX, WEIR_MAX_WORKERS);
SAME(WEIR_HANDLER_NAME_MAX + 1, WEIR_TASK_NAME_SIZE);
SAME(WEIR_POLICY_ABORT, WEIR_FULL_REJECT);
SAME(WEIR_POLICY_DISCARD, WEIR_FULL_DISCARD);
SAME(WEIR_POLICY_DISCARD_OLDEST, WEIR_FULL_DISCARD_OLDEST);
SAME(WEIR_POLICY_CALLER_RUNS, WEIR_FULL_CALLER_RUNS);
SAME(WEIR_POLICY_HANDLER, WEIR_FULL_HANDLER);
SAME(WEIR_SET_CORE_WORKERS, WEIR_CHANGE_CORE_WORKERS);
SAME(WEIR_SET_MAX_WORKERS, WEIR_CHANGE_MAX_WORKERS);
SAME(WEIR_SET_KEEP_ALIVE, WEIR_CHANGE_KEEP_ALIVE);

/* Can this handle carry the policy out? */
int weir_executor_check_policy(const struct weir_executor *ex, u32 policy)
{
	const struct weir_executor_opts *opts = &ex->opts;

	if (opts->flags & WEIR_NO_SUBMIT)
		return 0;
	if (policy == WEIR_POLICY_CALLER_RUNS && weir_executor_is_remote(ex) &&
	    !(opts->handlers && opts->handlers->name))
		return weir_fail(
			-EINVAL,
			"the policy is caller-runs, so the caller needs the handlers too");
	if (policy == WEIR_POLICY_HANDLER && !opts->on_full)
		return weir_fail(
			-EINVAL,
			"the policy is to call on_full, and there is none");
	return 0;
}

int weir_executor_crew(struct weir_executor *ex,
		       struct weir_ioc_crew_stat *stat)
{
	int ret;

	*stat = (struct weir_ioc_crew_stat){ .crew = ex->crew };
	ret = ex->q ? weir_handle_call(ex->q, WEIR_IOC_CREW_STAT,
				       (uintptr_t)stat) :
		      0;
	return ret ? weir_fail_op(WEIR_OP_RUN, ret) : 0;
}

int weir_executor_fd(struct weir_executor *ex)
{
	if (!weir_executor_is_remote(ex))
		return weir_fail(
			-EOPNOTSUPP,
			"only shared and kernel executors have a descriptor");
	return ex->q->fd;
}

/* The shutdown of each kind that has a queue. */
int weir_executor_terminate(struct weir_executor *ex)
{
	int ret = weir_queue_terminate(ex->q);

	if (ret == -EPERM || ret == -EACCES)
		return weir_fail_later(
			ret,
			"only the executor's owner, or a handle that may also serve, may shut it down",
			0, 0);
	return ret ? weir_fail_op(WEIR_OP_RUN, ret) : 0;
}

int weir_executor_shutdown(struct weir_executor *ex)
{
	return ex->ops->shutdown(ex);
}

int weir_executor_shutdown_now(struct weir_executor *ex,
			       bool (*unstarted)(void *arg,
						 const struct weir_task *task),
			       void *arg)
{
	if (ex->q && ex->q->info.access != WEIR_ACCESS_ALL)
		return weir_fail(
			-EACCES,
			"taking tasks back needs permission both to read and to write the executor");
	return ex->ops->shutdown(ex) ?:
		       ex->ops->withdraw(ex, &(struct weir_handback){ unstarted,
								      arg });
}

int weir_executor_await(struct weir_executor *ex, int64_t timeout_ns)
{
	int ret = ex->ops->await(ex, weir_deadline(timeout_ns));

	if (ret != -ETIMEDOUT)
		return ret;
	return weir_fail_later(
		timeout_ns > 0 ? ret : -EAGAIN,
		"the executor has not been shut down, or still has tasks", 0,
		0);
}

void weir_executor_close(struct weir_executor *ex)
{
	if (ex)
		ex->ops->close(ex);
}

static int check_change(struct weir_executor *ex,
			const struct weir_ioc_crew_change *change)
{
	u32 fields = change->change.fields;
	struct weir_ioc_crew_stat now;
	const char *reason;
	int ret;

	if (fields & ~(WEIR_CHANGE_ALL | WEIR_CHANGE_UID | WEIR_CHANGE_WORKERS))
		return weir_fail(-EINVAL, "unknown fields");
	if (!ex->q)
		return weir_fail(
			-EOPNOTSUPP,
			"a wrapped executor's settings are the other library's");
	if (fields & (WEIR_CHANGE_MODE | WEIR_CHANGE_GID | WEIR_CHANGE_UID) &&
	    !weir_executor_is_remote(ex))
		return weir_fail(
			-EINVAL,
			"only shared and kernel executors have a mode and a group, and an owner");
	ret = weir_executor_crew(ex, &now);
	if (ret)
		return ret;
	weir_crew_apply(&now.crew, change);
	reason = weir_check_crew(&now.crew, ex->q->map.max_cells);
	if (!reason && fields & WEIR_CHANGE_MODE)
		reason = weir_check_mode(change->change.mode);
	if (reason)
		return weir_fail(-EINVAL, "%s", reason);
	return fields & WEIR_CHANGE_OVERFLOW ?
		       weir_executor_check_policy(ex, now.crew.policy) :
		       0;
}

int weir_executor_set(struct weir_executor *ex,
		      const struct weir_executor_settings *settings)
{
	struct weir_executor_settings known;
	struct weir_ioc_crew_change change;
	int ret = weir_sized_in(&known, settings, "the settings are");

	if (ret)
		return ret;
	if (known.reserved)
		return weir_fail(-EINVAL, "a reserved field is not zero");
	change = (struct weir_ioc_crew_change){
		.change = {
			.fields = known.fields,
			.capacity = known.capacity,
			.overflow = known.policy,
			.mode = known.mode,
			.gid = known.gid,
			.uid = known.uid,
		},
		.keep_alive_ns = known.keep_alive_ns,
		.core_workers = known.core_workers,
		.max_workers = known.max_workers,
	};
	return check_change(ex, &change) ?:
		       weir_handle_change(ex->q, WEIR_IOC_CREW_CHANGE, &change);
}

/* The counters of each kind that has a queue. */
int weir_executor_count(struct weir_executor *ex,
			struct weir_executor_stat *stat)
{
	struct weir_ioc_crew_stat crew;
	struct weir_ioc_stat in;
	int ret = weir_executor_crew(ex, &crew) ?: weir_stat_fetch(ex->q, &in);

	if (ret)
		return ret;
	memcpy(stat->name, in.name, sizeof(stat->name));
	memcpy(stat->pool, in.pool, sizeof(stat->pool));
	stat->flags |= weir_stat_flags(ex->q, &in);
	stat->uid = in.uid;
	stat->gid = in.gid;
	stat->mode = in.mode;
	stat->core_workers = crew.crew.core_workers;
	stat->max_workers = crew.crew.max_workers;
	stat->capacity = crew.crew.capacity;
	stat->max_tasks = in.config.max_capacity;
	stat->policy = crew.crew.policy;
	stat->max_deliveries = in.config.max_deliveries;
	stat->workers = crew.workers;
	stat->peak_workers = crew.peak_workers;
	stat->queued = in.queued;
	stat->running = in.held;
	stat->waiting = in.waiting_senders;
	stat->keep_alive_ns = crew.crew.keep_alive_ns;
	stat->memory = in.memory;
	stat->accepted = in.sent;
	stat->failed += crew.failed;
	stat->cancelled += crew.cancelled;
	stat->completed = in.acked - min(stat->cancelled, in.acked);
	stat->evicted = crew.evicted;
	stat->discarded = in.dropped - min(crew.evicted, in.dropped);
	stat->rejected = in.rejected;
	stat->redelivered = in.redelivered;
	return 0;
}

int weir_executor_stat(struct weir_executor *ex,
		       struct weir_executor_stat *stat)
{
	struct weir_executor_stat known = {
		.flags = ex->crew.flags & WEIR_CREW_GROW_FIRST ?
				 WEIR_GROW_FIRST :
				 0,
		.kind = ex->opts.kind,
		.policy = ex->crew.policy,
		.payload_size = ex->crew.payload_size,
		.reply_size = ex->crew.reply_size,
	};
	int ret = weir_stat_check(stat);

	if (ret)
		return ret;
	ret = ex->ops->stat(ex, &known);
	if (!ret)
		weir_stat_out(stat, &known);
	return ret;
}
