/* SPDX-License-Identifier: MIT */
/*
 * The scheduler's types. Its lock guards everything here that changes. It is
 * taken inside a future loop's lock, so no call on an executor or a future is
 * made with it held; nor is any call to the program.
 */
#ifndef WEIR_SCHEDULER_H
#define WEIR_SCHEDULER_H

#include <weir_schedule.h>

#include "future.h"

enum weir_clock_kind {
	WEIR_STEADY,
	WEIR_WALL,
	WEIR_CLOCKS
};

/* The jobs that wait for one clock. */
struct weir_timeline {
	struct timerqueue_head jobs;
	struct weir_schedule **distant; /* more of them; see timeline.c */
	u32 distant_count;
	u32 distant_room;
	ktime_t distant_from;

	int timer_fd;
	ktime_t armed; /* the timer fires by then, or has and nobody has looked */
	ktime_t manual_now;
};

struct weir_scheduler {
	refcount_t
		refs; /* the caller's, and one for each job until it is freed */
	u64 epoch;
	struct weir_scheduler_opts opts;
	enum weir_executor_kind kind;
	int epoll_fd;
	int kick_fd;

	struct mutex lock; /* for the rest, and for its jobs */
	pthread_cond_t changed;
	struct weir_timeline lines[WEIR_CLOCKS];
	struct list_head parked; /* the jobs that are on neither timeline */
	u32 jobs; /* that are not done */
	u32 runs; /* under way */
	u32 idle; /* threads */
	bool clock_was_set;
	bool closing;
	struct weir_declared *declared;

	/* With an executor, one thread hands the runs over. */
	struct weir_handoff *waiting; /* for room; later runs stay behind it */
	struct list_head returned; /* handoffs whose futures have ended */
	struct list_head unattended; /* handoffs of named tasks */
	pthread_cond_t attend; /* for a second thread, which waits for those */

	u32 started;
	pthread_t threads[];
};

/* A trigger, as a job keeps it. */
struct weir_timing {
	enum weir_trigger_kind kind;
	enum weir_clock_kind clock;
	union {
		s64 period_ns;
		struct {
			struct weir_cron *cron;
			ktime_t fired; /* when it last did */
		};
		struct {
			int64_t (*next)(void *arg,
					const struct weir_schedule_stat *past);
			void *arg;
		};
	};
};

/* Whoever makes it both @done and not @held frees it. */
struct weir_schedule {
	struct timerqueue_node timer; /* expires at the next run, or never */
	struct list_head node; /* while it is parked */
	struct weir_scheduler *s;
	struct weir_timing plan;
	u32 generation; /* of the plan */
	u32 users; /* runs, and others who have let go of the lock */
	u8 flags;
	bool held; /* the caller has its handle */
	bool ended;
	bool done; /* and cleaned up too */
	u32 running;
	u32 distant_nr; /* from 1, while it is among those */

	int64_t (*fn)(void *arg); /* or else there is a @named */
	void *arg;
	void (*cleanup)(void *arg);
	const char *name; /* or NULL */
	struct list_head handoffs; /* that the executor has accepted */

	u64 runs;
	u64 failures;
	u64 missed;
	u64 delayed;
	s64 last_result;
	ktime_t last_end;
	int last_error;

	struct weir_task named[]; /* and then its payload and its name */
};

struct weir_firing {
	struct weir_schedule *job;
	u32 generation;
	struct weir_run told;
};

static inline ktime_t weir_scheduler_now(const struct weir_scheduler *s,
					 enum weir_clock_kind clock)
{
	if (s->opts.flags & WEIR_MANUAL_CLOCK)
		return READ_ONCE(s->lines[clock].manual_now);
	return weir_clock(clock == WEIR_WALL ? CLOCK_REALTIME :
					       CLOCK_MONOTONIC);
}

static inline bool weir_scheduler_is_finished(const struct weir_scheduler *s)
{
	return s->closing && !s->jobs;
}

static inline ktime_t weir_time_after(ktime_t time, s64 delay_ns)
{
	return time + min(max(delay_ns, 0), WEIR_FOREVER - time);
}

/* Makes @to a list of all that was on @from. */
static inline void weir_list_take(struct list_head *to, struct list_head *from)
{
	list_add_tail(to, from);
	list_del(from);
	INIT_LIST_HEAD(from);
}

/* timeline.c */
void weir_timeline_add(struct weir_schedule *job);
bool weir_timeline_remove(struct weir_schedule *job);
ktime_t weir_timeline_next(const struct weir_timeline *line);
struct weir_schedule *weir_timeline_due(struct weir_timeline *line,
					ktime_t now);
void weir_timeline_empty(struct weir_timeline *line, struct list_head *to);

/* trigger.c */
int weir_timing_make(const struct weir_trigger *trigger,
		     struct weir_schedule *job, struct weir_timing *plan,
		     ktime_t *first);
void weir_timing_free(struct weir_timing *plan);
u64 weir_timing_pass(struct weir_schedule *job, ktime_t now);
int weir_timing_after_run(struct weir_schedule *job);
void weir_timing_follow_clock(struct weir_schedule *job, ktime_t now);

/* schedule.c */
void weir_schedule_describe(const struct weir_schedule *job,
			    struct weir_schedule_stat *stat);
void weir_schedule_replan(struct weir_schedule *job, struct weir_timing *plan,
			  ktime_t first);
void weir_schedule_settle(struct weir_schedule *job);
void weir_schedule_end(struct weir_schedule *job);

/* schedule_run.c */
void weir_firing_begin(struct weir_firing *run, struct weir_schedule *job);
void weir_firing_collapse(struct weir_firing *run);
int64_t weir_firing_call(const struct weir_firing *run);
void weir_firing_finish(const struct weir_firing *run, int64_t result);

/* schedule_handoff.c */
void weir_handoff_start(const struct weir_firing *run);
void weir_handoff_retry(struct weir_scheduler *s);
void *weir_handoff_attend(void *scheduler);
void weir_handoff_collect(struct weir_scheduler *s);
void weir_handoff_withdraw(struct weir_schedule *job);

/* schedule_loop.c */
int weir_scheduler_open_fds(struct weir_scheduler *s);
void weir_scheduler_kick(struct weir_scheduler *s);
void weir_scheduler_arm(struct weir_scheduler *s);
struct weir_schedule *weir_scheduler_due(struct weir_scheduler *s);
void weir_scheduler_follow_clock(struct weir_scheduler *s);
void *weir_scheduler_loop(void *scheduler);

/* scheduler.c */
int weir_scheduler_check(const struct weir_scheduler *s);
void weir_scheduler_put(struct weir_scheduler *s);

/* schedule_declared.c */
void weir_declared_release(struct weir_declared *list);

#endif /* WEIR_SCHEDULER_H */
