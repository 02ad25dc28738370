/* SPDX-License-Identifier: MIT */
/*
 * Schedules: tasks that run later, periodically, or on a cron expression.
 *
 * A job never overlaps itself unless it asks to, a failure does not end it, and
 * runs that were missed collapse into one that carries their count. Delays use
 * the monotonic clock; calendar times follow a change of the wall clock.
 *
 * Nothing here needs the module. A scheduler does not work in a forked child.
 */
#ifndef WEIR_SCHEDULE_H
#define WEIR_SCHEDULE_H

#include <weir_executor.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct weir_cron;
struct weir_scheduler;
struct weir_schedule;
struct weir_schedule_stat;

/* Cron expressions. Their times are seconds since 1970, in the years 1 to 9999. */

#define WEIR_CRON_MAX 1023 /* bytes in an expression */
#define WEIR_TIME_SIZE 32

/*
 * Five fields follow crontab, and six follow Spring. @zone is an IANA name; NULL
 * or "" means $TZ, else /etc/localtime. -EINVAL for a bad expression or one that
 * can never fire, -ENOENT for an unknown zone, -EBADMSG for a damaged one.
 */
int weir_cron_parse(const char *expression, const char *zone,
		    struct weir_cron **out);
/* Frees what weir_cron_parse() made. NULL is ignored. */
void weir_cron_free(struct weir_cron *cron);
/* The first time that is later than @after, or -ERANGE. */
int weir_cron_next(const struct weir_cron *cron, int64_t after, int64_t *next);
/* In the zone of @cron, like 2021-03-28T09:00:00+02:00. */
int weir_cron_format_time(const struct weir_cron *cron, int64_t time,
			  char text[WEIR_TIME_SIZE]);
/* Reads ISO 8601. A time with no offset is in the zone of @cron. */
int weir_cron_parse_time(const struct weir_cron *cron, const char *text,
			 int64_t *time);

/* Triggers */

enum weir_trigger_kind {
	WEIR_TRIGGER_PAUSED, /* not until it is rescheduled */
	WEIR_TRIGGER_AFTER, /* once, after @delay_ns */
	WEIR_TRIGGER_AT, /* once, at @time_ns */
	WEIR_TRIGGER_RATE, /* after @delay_ns, then every @period_ns */
	WEIR_TRIGGER_DELAY, /* after @delay_ns, then @period_ns after each run ends */
	WEIR_TRIGGER_CRON,
	WEIR_TRIGGER_DELAY_FROM, /* after the delay that @next returns */
	WEIR_TRIGGER_TIME_FROM, /* at the time that @next returns */
};

/* Fields that its kind does not use must be zero. Its strings are not kept. */
struct weir_trigger {
	uint32_t size; /* sizeof(struct weir_trigger) */
	uint32_t kind; /* enum weir_trigger_kind */
	int64_t delay_ns; /* a negative one is 0 */
	int64_t period_ns;
	int64_t time_ns; /* since 1970 */
	const char *cron;
	const char *zone; /* as for weir_cron_parse() */
	/*
	 * Asked when the trigger is set, and after each run, with no lock held.
	 * WEIR_FOREVER means no more runs; so does a negative errno, as a failure.
	 */
	int64_t (*next)(void *arg, const struct weir_schedule_stat *past);
	void *arg; /* must stay valid until the job's clean-up */
};

/* Presets, as initializers: { WEIR_CRON("0 3 * * *"), .zone = "Asia/Tokyo" } */
#define WEIR_TRIGGER(which) \
	.size = sizeof(struct weir_trigger), .kind = WEIR_TRIGGER_##which
#define WEIR_PAUSED WEIR_TRIGGER(PAUSED)
#define WEIR_AFTER(ns) WEIR_TRIGGER(AFTER), .delay_ns = (ns)
#define WEIR_AT(ns) WEIR_TRIGGER(AT), .time_ns = (ns)
#define WEIR_FIXED_RATE(ns) WEIR_TRIGGER(RATE), .period_ns = (ns)
#define WEIR_FIXED_DELAY(ns) WEIR_TRIGGER(DELAY), .period_ns = (ns)
#define WEIR_CRON(expression) WEIR_TRIGGER(CRON), .cron = (expression)
#define WEIR_DELAY_FROM(fn) WEIR_TRIGGER(DELAY_FROM), .next = (fn)
#define WEIR_TIME_FROM(fn) WEIR_TRIGGER(TIME_FROM), .next = (fn)

/* Says whether weir_schedule_add() would take it, and does not call @next. */
int weir_trigger_check(const struct weir_trigger *trigger);

/* Schedulers */

/* For tests: both clocks start at 0, and only weir_scheduler_advance() moves them. */
#define WEIR_MANUAL_CLOCK (1U << 0)

/* Zero in any field but @size asks for its default. */
struct weir_scheduler_opts {
	size_t size; /* sizeof(struct weir_scheduler_opts) */
	/* Runs the jobs, and must outlive the scheduler; a pool of its own. */
	struct weir_executor *executor;
	/* For each failure of a job. By default a line on standard error. */
	void (*on_error)(void *arg, struct weir_schedule *job, int error);
	void *arg;
	uint32_t threads; /* of its own pool; 1 */
	uint32_t max_jobs; /* or WEIR_UNLIMITED; 1,048,576 */
	uint32_t flags;
	uint32_t reserved;
};

/* NULL @opts asks for the defaults. */
int weir_scheduler_create(const struct weir_scheduler_opts *opts,
			  struct weir_scheduler **out);
/*
 * Cancels every job and waits for the runs that have started, so a job must not
 * call this. Handles on jobs stay valid until they are released.
 */
void weir_scheduler_close(struct weir_scheduler *s);
/*
 * Lets @elapsed_ns pass on a manual clock in one jump, and steps the wall clock
 * by @step_ns besides. Then waits until no job is due or running.
 */
int weir_scheduler_advance(struct weir_scheduler *s, int64_t elapsed_ns,
			   int64_t step_ns, int64_t timeout_ns);

/* Jobs */

/* For weir_schedule_add(). */
#define WEIR_OVERLAP (1U << 0) /* start a run even while the last goes on */
#define WEIR_APPEND_RUN (1U << 1) /* a struct weir_run follows the payload */

/*
 * Copies @task, with its name and payload; a name needs an executor. Its clean-up
 * runs once, after the last run: when the job is cancelled, or when it has no
 * more runs and its handle is released. @out may be NULL. After a failure, such
 * as -ENOSPC at max_jobs, the clean-up has not run.
 */
int weir_schedule_add(struct weir_scheduler *s, const struct weir_task *task,
		      const struct weir_trigger *trigger, unsigned int flags,
		      struct weir_schedule **out);
/*
 * Replaces the trigger with one of any kind, which counts from now, even if the
 * old one had no more runs. A run under way goes on. A failure, such as -EPIPE
 * once the job has ended, changes nothing.
 */
int weir_schedule_set(struct weir_schedule *job,
		      const struct weir_trigger *trigger);
/*
 * Ends the job, or gives -EALREADY. A run that has started goes on, so a job may
 * cancel itself.
 */
int weir_schedule_cancel(struct weir_schedule *job);
/*
 * Waits until no run is under way or planned, and for the clean-up of a job that
 * was cancelled. -EDEADLK in the job itself.
 */
int weir_schedule_wait(struct weir_schedule *job, int64_t timeout_ns);
/* Releases the handle. The job goes on. NULL is ignored. */
void weir_schedule_put(struct weir_schedule *job);

/* Times are nanoseconds since 1970, by the wall clock as it now stands. */
struct weir_schedule_stat {
	uint32_t size; /* set it to sizeof(struct weir_schedule_stat) */
	uint32_t flags; /* WEIR_TERMINATED once it has ended */
	uint32_t running; /* runs under way, or waiting for the executor */
	int32_t last_error; /* of the latest failure, or 0 */
	int64_t last_result; /* of the latest run */
	int64_t now_ns;
	int64_t next_ns; /* WEIR_FOREVER if none is planned yet */
	int64_t last_end_ns; /* 0 before the first */
	uint64_t runs; /* that have ended */
	uint64_t failures;
	uint64_t missed;
	uint64_t delayed; /* runs that found the executor full */
};

/* Fills in the job's times and counters. */
int weir_schedule_stat(struct weir_schedule *job,
		       struct weir_schedule_stat *stat);

struct weir_run {
	uint64_t number; /* from 1 */
	uint64_t missed; /* other runs that this one stands for */
};

/*
 * In a job's function: returns the job, which is valid until that returns, and
 * fills @run if there is one. Elsewhere it returns NULL.
 */
struct weir_schedule *weir_schedule_self(struct weir_run *run);

/* Declared jobs */

struct weir_declared {
	const char *name;
	int64_t (*fn)(void *arg);
	const struct weir_trigger *trigger;
	struct weir_schedule *job;
	struct weir_declared *next;
};

/*
 * Begins the definition of static int64_t NAME_job(void *arg), with its trigger:
 *
 *	WEIR_SCHEDULED(rotate_logs, WEIR_CRON("@daily"))
 *	{
 *		return rotate(arg);
 *	}
 */
#define WEIR_SCHEDULED(name, ...)                                              \
	static int64_t name##_job(void *arg);                                  \
	static const struct weir_trigger name##_trigger = { __VA_ARGS__ };     \
	static struct weir_declared name##_declared = { #name, name##_job,     \
							&name##_trigger, NULL, \
							NULL };                \
	static struct weir_declared *name##_entry                              \
		__attribute__((used, section("weir_scheduled"))) =             \
			&name##_declared;                                      \
	static int64_t name##_job(void *arg __attribute__((unused)))

/* Its handle, which the scheduler keeps until it is closed; else NULL. */
#define WEIR_SCHEDULE_OF(name) (name##_declared.job)

/* What weir_schedule_declared() calls, with the table that the linker made. */
int weir_schedule_table(struct weir_scheduler *s,
			struct weir_declared *const *first,
			struct weir_declared *const *end, void *arg);

#pragma GCC visibility pop

/* The linker defines these in each program or shared library that has any. */
extern struct weir_declared *__start_weir_scheduled[]
	__attribute__((weak, visibility("hidden")));
extern struct weir_declared *__stop_weir_scheduled[]
	__attribute__((weak, visibility("hidden")));

/*
 * Schedules all the declared functions of the calling program or shared library,
 * or none, and returns how many. -EBUSY if a scheduler has them already.
 */
static inline int weir_schedule_declared(struct weir_scheduler *s, void *arg)
{
	return weir_schedule_table(s, __start_weir_scheduled,
				   __stop_weir_scheduled, arg);
}

#ifdef __cplusplus
}
#endif

#endif /* WEIR_SCHEDULE_H */
