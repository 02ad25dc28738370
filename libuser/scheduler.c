// SPDX-License-Identifier: MIT
/* Creating and closing a scheduler, and its manual clock. */
#include <stdlib.h>

#include "scheduler.h"
#include "own_thread.h"

#define DEFAULT_MAX_JOBS (1U << 20)
/* A task goes back to its queue if its worker dies, and can be cancelled then. */
#define RECANCEL_NS (NSEC_PER_SEC / 10)

int weir_scheduler_check(const struct weir_scheduler *s)
{
	if (!s)
		return weir_fail(-EINVAL, "the scheduler is null");
	if (s->epoch != weir_epoch())
		return weir_fail(-EOPNOTSUPP,
				 "a scheduler cannot be used after fork");
	return 0;
}

void weir_scheduler_put(struct weir_scheduler *s)
{
	if (refcount_dec_and_test(&s->refs))
		free(s);
}

static int read_opts(const struct weir_scheduler_opts *given,
		     struct weir_scheduler_opts *opts)
{
	int ret = weir_opts_in(opts, given);

	if (ret)
		return ret;
	if (opts->flags & ~WEIR_MANUAL_CLOCK || opts->reserved)
		return weir_fail(-EINVAL,
				 "unknown flags, or a reserved field is set");
	if (opts->threads && opts->executor)
		return weir_fail(
			-EINVAL,
			"a scheduler has either an executor or threads of its own");
	if (opts->threads > WEIR_WORKERS_MAX)
		return weir_fail(-EINVAL, "a scheduler has at most %d threads",
				 WEIR_WORKERS_MAX);
	opts->threads = opts->threads ?: 1;
	opts->max_jobs = opts->max_jobs ?: DEFAULT_MAX_JOBS;
	return 0;
}

static int meet_executor(struct weir_scheduler *s)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	int ret = weir_executor_stat(s->opts.executor, &stat);

	s->kind = stat.kind;
	return ret;
}

static int start_thread(struct weir_scheduler *s, void *(*run)(void *))
{
	int ret = weir_thread_start(&s->threads[s->started], "weir-schedule",
				    run, s);

	s->started += !ret;
	return ret;
}

static int start(struct weir_scheduler *s)
{
	int ret = weir_scheduler_open_fds(s);

	if (!ret && s->opts.executor)
		ret = meet_executor(s) ?: start_thread(s, weir_handoff_attend);
	for (u32 i = 0; !ret && i < s->opts.threads; i++)
		ret = start_thread(s, weir_scheduler_loop);
	return ret;
}

int weir_scheduler_create(const struct weir_scheduler_opts *opts,
			  struct weir_scheduler **out)
{
	struct weir_scheduler_opts known;
	int ret = read_opts(opts, &known);
	struct weir_scheduler *s;

	if (ret)
		return ret;
	if (!out)
		return weir_fail(-EINVAL, "the result pointer is null");
	s = weir_epoch_prepare() ?
		    malloc(sizeof(*s) +
			   (known.threads + 1) * sizeof(*s->threads)) :
		    NULL;
	if (!s)
		return weir_fail_errno(-ENOMEM);
	*s = (struct weir_scheduler){
		.epoch = weir_epoch(),
		.opts = known,
		.changed = PTHREAD_COND_INITIALIZER,
		.attend = PTHREAD_COND_INITIALIZER,
	};
	refcount_set(&s->refs, 1);
	mutex_init(&s->lock);
	INIT_LIST_HEAD(&s->parked);
	INIT_LIST_HEAD(&s->returned);
	INIT_LIST_HEAD(&s->unattended);

	ret = start(s);
	if (ret)
		weir_scheduler_close(s);
	else
		*out = s;
	return ret;
}

/* Others may move jobs off the list whenever this drops the lock. */
static void end_jobs(struct weir_scheduler *s)
{
	struct list_head jobs;

	for (int clock = 0; clock < WEIR_CLOCKS; clock++)
		weir_timeline_empty(&s->lines[clock], &s->parked);
	weir_list_take(&jobs, &s->parked);
	while (!list_empty(&jobs))
		weir_schedule_end(
			list_first_entry(&jobs, struct weir_schedule, node));
}

void weir_scheduler_close(struct weir_scheduler *s)
{
	if (!s || s->epoch != weir_epoch())
		return;
	mutex_lock(&s->lock);
	s->closing = true;
	while (s->jobs) {
		ktime_t again = weir_deadline(RECANCEL_NS);

		end_jobs(s);
		while (s->jobs && !weir_cond_wait(&s->changed, &s->lock, again))
			;
	}
	weir_scheduler_kick(s);
	pthread_cond_signal(&s->attend);
	mutex_unlock(&s->lock);

	while (s->started)
		pthread_join(s->threads[--s->started], NULL);
	weir_declared_release(s->declared);
	for (int clock = 0; clock < WEIR_CLOCKS; clock++) {
		weir_close_fd(s->lines[clock].timer_fd);
		free(s->lines[clock].distant);
	}
	weir_close_fd(s->kick_fd);
	weir_close_fd(s->epoll_fd);
	weir_scheduler_put(s);
}

static int move_clocks(struct weir_scheduler *s, s64 elapsed_ns, s64 step_ns)
{
	ktime_t steady =
		weir_time_after(s->lines[WEIR_STEADY].manual_now, elapsed_ns);
	ktime_t wall =
		weir_time_after(s->lines[WEIR_WALL].manual_now, elapsed_ns);

	if (elapsed_ns < 0 || max(steady, wall) == WEIR_FOREVER ||
	    step_ns < -wall || step_ns >= WEIR_FOREVER - wall)
		return weir_fail(
			-ERANGE,
			"time cannot pass backwards, and the clock must stay between 1970 and 2262");
	WRITE_ONCE(s->lines[WEIR_STEADY].manual_now, steady);
	WRITE_ONCE(s->lines[WEIR_WALL].manual_now, wall + step_ns);
	if (step_ns)
		weir_scheduler_follow_clock(s);
	weir_scheduler_arm(s);
	return 0;
}

int weir_scheduler_advance(struct weir_scheduler *s, int64_t elapsed_ns,
			   int64_t step_ns, int64_t timeout_ns)
{
	ktime_t deadline = weir_deadline(timeout_ns);
	int ret = weir_scheduler_check(s);

	if (ret)
		return ret;
	if (!(s->opts.flags & WEIR_MANUAL_CLOCK))
		return weir_fail(
			-EINVAL,
			"the scheduler does not have WEIR_MANUAL_CLOCK");
	mutex_lock(&s->lock);
	ret = move_clocks(s, elapsed_ns, step_ns);
	while (!ret && (s->runs || weir_scheduler_due(s))) {
		if (weir_cond_wait(&s->changed, &s->lock, deadline))
			ret = weir_fail(
				timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN,
				"the clock has moved, and jobs are still due or running");
	}
	mutex_unlock(&s->lock);
	return ret;
}
