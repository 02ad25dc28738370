// SPDX-License-Identifier: MIT
/* An executor of threads. Its queue is always a local one, whatever its context. */
#include <stdio.h>
#include <stdlib.h>

#include "executor.h"
#include "local.h"
#include "mapped.h"
#include "own_thread.h"

#define THREAD_NAME_SIZE 16

struct threads {
	struct weir_executor ex;
	pthread_attr_t attr;
	char prefix[THREAD_NAME_SIZE];

	struct weir_crew crew __aligned(WEIR_APART);
	u64 failed;
	u64 cancelled;

	/* Guards the rest. It nests in the core's. */
	struct mutex lock;
	pthread_cond_t changed;
	u32 alive;
	u32 started;
	bool shut_down;
	/* Each thread that ends joins the one that ended before it. */
	bool has_ended;
	pthread_t ended;
};

struct worker {
	struct threads *pool;
	bool serving;
	bool has_job;
	struct weir_hold hold;
	struct weir_job job;
	struct weir_outcome outcome;
};

static __thread struct threads *own_pool;

static struct threads *threads_of(struct weir_executor *ex)
{
	return container_of(ex, struct threads, ex);
}

static void count(u64 *counter)
{
	__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

/* The cell is free before the future ends, so whoever waited finds the room. */
static __always_inline void finish_job(struct worker *worker)
{
	struct weir_executor *ex = &worker->pool->ex;

	if (unlikely(worker->outcome.result < 0))
		count(&worker->pool->failed);
	weir_mapped_put(ex->q, WEIR_FREE_RING, &worker->hold);
	worker->has_job = false;
	if (worker->job.future || unlikely(worker->outcome.result < 0))
		weir_job_end(ex, &worker->job, &worker->outcome);
}

static __always_inline void run_job(struct worker *worker)
{
	worker->job = *(struct weir_job *)worker->hold.data;
	if (worker->job.future && !weir_job_claim(&worker->job)) {
		count(&worker->pool->cancelled);
		weir_mapped_put(worker->pool->ex.q, WEIR_FREE_RING,
				&worker->hold);
		return;
	}
	worker->has_job = true;
	weir_job_run(&worker->job, &worker->outcome);
	finish_job(worker);
}

/* Runs that job, and those behind it. Nothing here can end a lease, so it needs none. */
static void run_jobs(void *arg, struct weir_msg *msg)
{
	struct worker *worker = arg;
	struct weir_queue *q = worker->pool->ex.q;

	weir_handle_locate(q, msg->reserved32, &worker->hold);
	worker->hold.word = msg->reserved[0] ^ q->map.lease_key;
	do {
		run_job(worker);
	} while (weir_mapped_try(q, WEIR_RECEIVERS, WEIR_HELD, U32_MAX,
				 &worker->hold));
}

static void count_out(void *arg)
{
	struct threads *pool = arg;
	bool joins;
	pthread_t other;

	mutex_lock(&pool->lock);
	joins = pool->has_ended;
	other = pool->ended;
	pool->has_ended = true;
	pool->ended = pthread_self();
	pool->alive--;
	pthread_cond_broadcast(&pool->changed);
	mutex_unlock(&pool->lock);
	if (joins)
		pthread_join(other, NULL);
}

/* Also after pthread_exit() or a cancellation, in a task or a hook. */
static void worker_ends(void *arg)
{
	struct worker *worker = arg;
	struct weir_executor *ex = &worker->pool->ex;
	struct weir_core *core = &ex->q->local->core;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	if (worker->has_job) {
		weir_job_clean_up(&worker->job);
		finish_job(worker);
	}
	/* Its place is vacant, so the core hires another. */
	if (worker->serving) {
		mutex_lock(&core->lock);
		core->crew->serving--;
		weir_core_unlock(core);
	}
	if (ex->opts.on_stop)
		ex->opts.on_stop(ex->opts.arg);
}

/* The counter stays whole, where the prefix does not fit. */
static void name_thread(struct threads *pool)
{
	char name[THREAD_NAME_SIZE], number[THREAD_NAME_SIZE];
	int digits = snprintf(number, sizeof(number), "%u",
			      __atomic_add_fetch(&pool->started, 1,
						 __ATOMIC_RELAXED));
	size_t len = strnlen(pool->prefix, sizeof(name) - 1 - digits);

	memcpy(name, pool->prefix, len);
	memcpy(name + len, number, digits + 1);
	pthread_setname_np(pthread_self(), name);
}

static void *worker_main(void *arg)
{
	struct worker worker = { .pool = arg, .serving = true };
	struct weir_executor *ex = &worker.pool->ex;

	own_pool = worker.pool;
	name_thread(worker.pool);
	/* Apart, since on_stop may be where the thread exits. */
	pthread_cleanup_push(count_out, worker.pool);
	pthread_cleanup_push(worker_ends, &worker);
	if (ex->opts.on_start)
		ex->opts.on_start(ex->opts.arg);
	weir_worker_loop(ex, true, run_jobs, &worker);
	worker.serving = false;
	pthread_cleanup_pop(true);
	pthread_cleanup_pop(true);
	return NULL;
}

static int hire(struct weir_core *core)
{
	struct threads *pool = container_of(core->crew, struct threads, crew);
	pthread_t thread;
	int error;

	mutex_lock(&pool->lock);
	error = pthread_create(&thread, &pool->attr, worker_main, pool);
	pool->alive += !error;
	mutex_unlock(&pool->lock);
	/* -EAGAIN would say that the executor is full. */
	return error == EAGAIN ? -ENOMEM : -error;
}

static const struct weir_crew_ops crew_ops = { .hire = hire };

static int fail_submit(int error)
{
	if (error == -ENOMEM)
		return weir_fail(
			error,
			"cannot start a thread: there is too little memory, or a limit on threads is reached");
	if (error == -EINVAL)
		return weir_fail(
			error,
			"cannot start a thread: it may use none of the executor's CPUs");
	return weir_fail_op(WEIR_OP_RUN, error);
}

/* Under discard-oldest the room may come with a job in it. */
static noinline int queue_by_core(struct weir_executor *ex, struct weir_job job,
				  struct weir_wait *wait)
{
	struct weir_msg room = {};
	struct weir_job oldest;
	bool evicted;
	int ret = weir_call_msgs(ex->q, WEIR_OP_RESERVE, &room, 1,
				 weir_wait_deadline(wait), 0);

	if (ret < 0)
		return ret;
	evicted = (room.reserved[0] ^ ex->q->map.lease_key) & WEIR_RETURNED;
	oldest = *(struct weir_job *)room.data;
	*(struct weir_job *)room.data = job;
	ret = weir_queue_commit(ex->q, &room);
	if (evicted)
		weir_job_drop(ex, &oldest, -ENOBUFS, NULL);
	return ret;
}

static int submit(struct weir_executor *ex, const struct weir_task *task,
		  unsigned int count __maybe_unused, struct weir_wait *wait,
		  struct weir_future **out)
{
	struct weir_hold hold;
	struct weir_job job;
	int ret = weir_job_prepare(ex, task, &job, out);

	if (unlikely(ret))
		return ret;
	ret = weir_mapped_get(ex->q, WEIR_SENDERS, WEIR_HELD, 0, wait, &hold);
	if (likely(!ret)) {
		*(struct weir_job *)hold.data = job;
		ret = weir_mapped_put(ex->q, WEIR_READY_RING(0), &hold);
	} else if (ret == WEIR_ASK) {
		ret = queue_by_core(ex, job, wait);
	}
	if (likely(!ret))
		return 1;
	weir_job_unmake(&job);
	return fail_submit(ret);
}

static int shutdown(struct weir_executor *ex)
{
	struct threads *pool = threads_of(ex);
	int ret = weir_executor_terminate(ex);

	if (ret)
		return ret;
	mutex_lock(&pool->lock);
	pool->shut_down = true;
	pthread_cond_broadcast(&pool->changed);
	mutex_unlock(&pool->lock);
	return 0;
}

static int withdraw(struct weir_executor *ex,
		    const struct weir_handback *handback)
{
	struct weir_core *core = &ex->q->local->core;
	struct weir_job *jobs;
	struct weir_hold hold;
	u32 held = 0;
	int dropped = 0;

	/* All at once, or workers would start tasks while the callback is slow. */
	mutex_lock(&core->lock);
	jobs = calloc(weir_count_in_use(core) + 1, sizeof(*jobs));
	while (jobs && !weir_grant_oldest(core, &hold)) {
		jobs[held++] = *(struct weir_job *)hold.data;
		count(&threads_of(ex)->cancelled);
		weir_store_put(core, WEIR_FREE_RING, &hold);
	}
	weir_core_unlock(core);
	if (!jobs)
		return weir_fail_errno(-ENOMEM);

	for (u32 i = 0; i < held; i++)
		dropped += weir_job_drop(ex, &jobs[i], -ECANCELED, handback);
	free(jobs);
	return dropped;
}

static int await(struct weir_executor *ex, ktime_t deadline)
{
	struct threads *pool = threads_of(ex);
	int ret = 0;

	if (ex->epoch != weir_epoch())
		return weir_fail_op(WEIR_OP_RUN, -EOPNOTSUPP);
	if (own_pool == pool)
		return weir_fail(
			-EDEADLK,
			"a task cannot wait for the end of its own executor");
	mutex_lock(&pool->lock);
	while ((!pool->shut_down || pool->alive) && !ret)
		ret = weir_cond_wait(&pool->changed, &pool->lock, deadline);
	mutex_unlock(&pool->lock);
	return ret;
}

static int stat(struct weir_executor *ex, struct weir_executor_stat *stat)
{
	stat->failed = READ_ONCE(threads_of(ex)->failed);
	stat->cancelled = READ_ONCE(threads_of(ex)->cancelled);
	return weir_executor_count(ex, stat);
}

static void threads_free(struct threads *pool)
{
	weir_queue_close(pool->ex.q);
	pthread_attr_destroy(&pool->attr);
	weir_context_put(pool->ex.w);
	free(pool);
}

static void close_threads(struct weir_executor *ex)
{
	struct threads *pool = threads_of(ex);

	if (!shutdown(ex)) {
		/* From its own task, freeing it would pull the stack's floor away. */
		if (await(ex, WEIR_DEADLINE_NEVER))
			return;
		/* Tasks are left only if no thread could be started for them. */
		withdraw(ex, NULL);
		if (pool->has_ended)
			pthread_join(pool->ended, NULL);
	}
	threads_free(pool);
}

static const struct weir_executor_ops threads_ops = {
	.submit = submit,
	.shutdown = shutdown,
	.withdraw = withdraw,
	.await = await,
	.stat = stat,
	.close = close_threads,
};

static int set_attributes(pthread_attr_t *attr,
			  const struct weir_executor_opts *opts)
{
	sigset_t blocked;

	weir_thread_signals(&blocked);
	if (opts->stack_size &&
	    pthread_attr_setstacksize(attr, opts->stack_size))
		return weir_fail(-EINVAL, "a stack of %zu bytes is too small",
				 opts->stack_size);
	if (pthread_attr_setsigmask_np(attr, &blocked) ||
	    (opts->cpus &&
	     pthread_attr_setaffinity_np(attr, opts->cpus_size, opts->cpus)))
		return weir_fail_errno(-ENOMEM);
	return 0;
}

static int make_queue(struct threads *pool,
		      const struct weir_ioc_config *config)
{
	struct weir_target target = { .fd = -1,
				      .access = WEIR_ACCESS_ALL,
				      .type = WEIR_TYPE_EXECUTOR };
	struct weir *own;
	int ret = weir_open_local(&own);

	if (ret)
		return ret;
	ret = weir_local_create(own->local, config, NULL, NULL, &target.local);
	if (ret) {
		weir_fail_errno(ret);
	} else {
		struct weir_core *core = &target.local->core;

		mutex_lock(&core->lock);
		weir_crew_init(core, &pool->crew, &pool->ex.crew, &crew_ops);
		weir_core_unlock(core);
		ret = weir_handle_create(own, &target, &pool->ex.q);
	}
	weir_close(own);
	return ret;
}

int weir_threads_create(const struct weir_executor *base,
			const struct weir_ioc_config *config,
			struct weir_executor **out)
{
	struct threads *pool = aligned_alloc(WEIR_APART, sizeof(*pool));
	int ret;

	if (!pool)
		return weir_fail_errno(-ENOMEM);
	*pool = (struct threads){ .ex = *base,
				  .changed = PTHREAD_COND_INITIALIZER };
	pool->ex.ops = &threads_ops;
	refcount_inc(&base->w->refs);
	mutex_init(&pool->lock);
	snprintf(pool->prefix, sizeof(pool->prefix), "%s",
		 base->opts.thread_prefix ?: "weir-");
	pthread_attr_init(&pool->attr);

	ret = set_attributes(&pool->attr, &base->opts) ?:
							 make_queue(pool, config);
	if (ret)
		threads_free(pool);
	else
		*out = &pool->ex;
	return ret;
}
