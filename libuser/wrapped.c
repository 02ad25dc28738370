// SPDX-License-Identifier: MIT
/* Another library's executor. It does the admitting; this adds the rest. */
#include <stdlib.h>

#include "executor.h"

struct wrapped {
	struct weir_executor ex;
	refcount_t refs; /* the handle's, and one for each errand */

	/* Guards the rest. */
	struct mutex lock;
	pthread_cond_t changed;
	struct list_head unstarted;
	bool shut_down;
	u32 unfinished;
	struct weir_executor_stat counters;
};

/* The other library has it, and must run it, even after it was withdrawn. */
struct errand {
	struct wrapped *wrapped;
	struct list_head node;
	bool queued;
	struct weir_job job;
};

static struct wrapped *wrapped_of(struct weir_executor *ex)
{
	return container_of(ex, struct wrapped, ex);
}

static void wrapped_put(struct wrapped *wrapped)
{
	if (!refcount_dec_and_test(&wrapped->refs))
		return;
	weir_context_put(wrapped->ex.w);
	free(wrapped);
}

/* Returns whether it was still queued. The caller then has to count_out(). */
static bool dequeue(struct errand *errand)
{
	if (!errand->queued)
		return false;
	errand->queued = false;
	list_del(&errand->node);
	errand->wrapped->counters.queued--;
	return true;
}

static void count_out(struct wrapped *wrapped)
{
	mutex_lock(&wrapped->lock);
	if (!--wrapped->unfinished)
		pthread_cond_broadcast(&wrapped->changed);
	mutex_unlock(&wrapped->lock);
}

static void run_job(struct wrapped *wrapped, struct weir_job *job)
{
	struct weir_executor_stat *counters = &wrapped->counters;
	struct weir_outcome outcome = {};

	if (weir_job_claim(job))
		weir_job_run(job, &outcome);
	mutex_lock(&wrapped->lock);
	counters->running--;
	counters->cancelled += !outcome.ran;
	counters->completed += outcome.ran;
	counters->failed += outcome.result < 0;
	mutex_unlock(&wrapped->lock);
	if (outcome.ran)
		weir_job_end(&wrapped->ex, job, &outcome);
	count_out(wrapped);
}

static void run_errand(void *arg)
{
	struct errand *errand = arg;
	struct wrapped *wrapped = errand->wrapped;
	bool runs;

	mutex_lock(&wrapped->lock);
	runs = dequeue(errand);
	wrapped->counters.running += runs;
	mutex_unlock(&wrapped->lock);
	if (runs)
		run_job(wrapped, &errand->job);
	free(errand);
	wrapped_put(wrapped);
}

static int enqueue(struct wrapped *wrapped, struct errand *errand)
{
	int ret = -EPIPE;

	mutex_lock(&wrapped->lock);
	if (!wrapped->shut_down) {
		ret = 0;
		errand->wrapped = wrapped;
		errand->queued = true;
		list_add_tail(&errand->node, &wrapped->unstarted);
		wrapped->counters.queued++;
		wrapped->counters.accepted++;
		wrapped->unfinished++;
		refcount_inc(&wrapped->refs);
	}
	mutex_unlock(&wrapped->lock);
	return ret;
}

/* Returns 0 if a shutdown withdrew it meanwhile, since it then counts as accepted. */
static int take_back(struct wrapped *wrapped, struct errand *errand, int error)
{
	u32 policy = wrapped->ex.crew.policy;
	bool discards = policy == WEIR_POLICY_DISCARD ||
			policy == WEIR_POLICY_DISCARD_OLDEST;
	bool full = error == -EAGAIN || error == -ENOBUFS, refused;

	mutex_lock(&wrapped->lock);
	refused = dequeue(errand);
	wrapped->counters.accepted -= refused;
	wrapped->counters.discarded += refused && full && discards;
	wrapped->counters.rejected += refused && full && !discards;
	mutex_unlock(&wrapped->lock);
	refcount_dec(&wrapped->refs);
	if (!refused)
		return 0;
	count_out(wrapped);
	return full ? -ENOBUFS : error;
}

static int submit(struct weir_executor *ex, const struct weir_task *task,
		  unsigned int count __maybe_unused,
		  struct weir_wait *wait __maybe_unused,
		  struct weir_future **out)
{
	struct wrapped *wrapped = wrapped_of(ex);
	struct errand *errand;
	int ret;

	if (ex->epoch != weir_epoch())
		return weir_fail_op(WEIR_OP_RUN, -EOPNOTSUPP);
	errand = malloc(sizeof(*errand));
	if (!errand)
		return weir_fail_errno(-ENOMEM);
	ret = weir_job_prepare(ex, task, &errand->job, out);
	if (ret) {
		free(errand);
		return ret;
	}
	ret = enqueue(wrapped, errand);
	if (!ret) {
		ret = ex->opts.execute(ex->opts.arg, run_errand, errand);
		if (ret >= 0)
			return 1;
		ret = take_back(wrapped, errand, ret);
	}
	if (ret)
		weir_job_unmake(&errand->job);
	free(errand);
	return ret ? weir_fail_op(WEIR_OP_RUN, ret) : 1;
}

static int shutdown(struct weir_executor *ex)
{
	struct wrapped *wrapped = wrapped_of(ex);

	if (ex->epoch != weir_epoch())
		return weir_fail_op(WEIR_OP_RUN, -EOPNOTSUPP);
	mutex_lock(&wrapped->lock);
	wrapped->shut_down = true;
	pthread_cond_broadcast(&wrapped->changed);
	mutex_unlock(&wrapped->lock);
	return 0;
}

static bool next_unstarted(struct wrapped *wrapped, struct weir_job *job)
{
	struct errand *errand = NULL;

	mutex_lock(&wrapped->lock);
	if (!list_empty(&wrapped->unstarted)) {
		errand = list_first_entry(&wrapped->unstarted, struct errand,
					  node);
		dequeue(errand);
		wrapped->counters.cancelled++;
		*job = errand->job;
	}
	mutex_unlock(&wrapped->lock);
	return errand;
}

static int withdraw(struct weir_executor *ex,
		    const struct weir_handback *handback)
{
	struct weir_job job;
	int dropped = 0;

	while (next_unstarted(wrapped_of(ex), &job)) {
		dropped += weir_job_drop(ex, &job, -ECANCELED, handback);
		count_out(wrapped_of(ex));
	}
	return dropped;
}

static int await(struct weir_executor *ex, ktime_t deadline)
{
	struct wrapped *wrapped = wrapped_of(ex);
	int ret = 0;

	if (ex->epoch != weir_epoch())
		return weir_fail_op(WEIR_OP_RUN, -EOPNOTSUPP);
	mutex_lock(&wrapped->lock);
	while ((!wrapped->shut_down || wrapped->unfinished) && !ret)
		ret = weir_cond_wait(&wrapped->changed, &wrapped->lock,
				     deadline);
	mutex_unlock(&wrapped->lock);
	return ret;
}

static int stat(struct weir_executor *ex, struct weir_executor_stat *stat)
{
	struct wrapped *wrapped = wrapped_of(ex);
	const struct weir_executor_stat *counters = &wrapped->counters;

	if (ex->epoch != weir_epoch())
		return weir_fail_op(WEIR_OP_RUN, -EOPNOTSUPP);
	mutex_lock(&wrapped->lock);
	stat->flags |= wrapped->shut_down ? WEIR_TERMINATED : 0;
	stat->queued = counters->queued;
	stat->running = counters->running;
	stat->accepted = counters->accepted;
	stat->completed = counters->completed;
	stat->failed = counters->failed;
	stat->cancelled = counters->cancelled;
	stat->discarded = counters->discarded;
	stat->rejected = counters->rejected;
	mutex_unlock(&wrapped->lock);
	return 0;
}

static void close_wrapped(struct weir_executor *ex)
{
	if (!shutdown(ex))
		await(ex, WEIR_DEADLINE_NEVER);
	wrapped_put(wrapped_of(ex));
}

static const struct weir_executor_ops wrapped_ops = {
	.submit = submit,
	.shutdown = shutdown,
	.withdraw = withdraw,
	.await = await,
	.stat = stat,
	.close = close_wrapped,
};

int weir_wrapped_create(const struct weir_executor *base,
			struct weir_executor **out)
{
	struct wrapped *wrapped = malloc(sizeof(*wrapped));

	if (!wrapped)
		return weir_fail_errno(-ENOMEM);
	*wrapped = (struct wrapped){ .ex = *base,
				     .changed = PTHREAD_COND_INITIALIZER };
	wrapped->ex.ops = &wrapped_ops;
	refcount_set(&wrapped->refs, 1);
	refcount_inc(&base->w->refs);
	mutex_init(&wrapped->lock);
	INIT_LIST_HEAD(&wrapped->unstarted);
	*out = &wrapped->ex;
	return 0;
}
