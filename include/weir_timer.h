/* SPDX-License-Identifier: MIT */
/*
 * Kernel timers: the module sends a message to a queue or a topic, or submits a
 * task to an executor, once or periodically. On a named object a timer goes on
 * with no process alive. On an anonymous one it ends with the last user.
 *
 * @fd is the object's descriptor, from weir_queue_fd() or weir_executor_fd(). If
 * that call failed, these return its error. A timer's name follows the rules for
 * an object's, and is unique within its object. Only the user who added a timer,
 * and the object's owner, can see or change it; others get -EPERM.
 */
#ifndef WEIR_TIMER_H
#define WEIR_TIMER_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEIR_TIMER_TASK_MAX 31

/* Take the place of a timer of that name, instead of failing with -EEXIST. */
#define WEIR_TIMER_REPLACE (1U << 0)

/* Zero in any field but @size asks for its default. */
struct weir_timer_opts {
	size_t size; /* sizeof(struct weir_timer_opts) */
	const char *task; /* for an executor: a handler or a kernel operation */
	const void *data; /* the message or payload, which is copied */
	size_t len;
	int64_t delay_ns; /* until the first tick; none */
	int64_t period_ns; /* between ticks, with no drift; it ticks once */
	uint32_t priority; /* of a message */
	uint32_t flags;
};

/*
 * Needs the right to send. A tick never waits and displaces nothing: if the
 * object is full, it counts as missed. A timer that has ended can still be seen,
 * until it is removed or its name is added again. -ERANGE for a period below the
 * module's min_timer_period_us; -EDQUOT beyond its max_user_timers.
 */
int weir_timer_add(int fd, const char *name,
		   const struct weir_timer_opts *opts);
/* Keeps the payload and the counters. A timer that has ended starts again. */
int weir_timer_reschedule(int fd, const char *name, int64_t delay_ns,
			  int64_t period_ns);
/* It sends nothing after this returns. */
int weir_timer_remove(int fd, const char *name);

struct weir_timer_stat {
	uint32_t size; /* set it to sizeof(struct weir_timer_stat) */
	uint32_t uid;
	char name[WEIR_NAME_MAX + 1];
	char task[WEIR_TIMER_TASK_MAX + 1];
	uint64_t len; /* of the whole payload */
	int64_t next_ns; /* on CLOCK_MONOTONIC; 0 once it has ended */
	int64_t period_ns;
	uint64_t runs;
	uint64_t missed; /* ticks that failed, or passed while one was late */
	int32_t last_error; /* a negative errno, or 0; -EAGAIN if it was full */
	uint32_t priority;
};

/* Also copies the payload to @data, or as much of it as fits in @size bytes. */
int weir_timer_stat(int fd, const char *name, struct weir_timer_stat *stat,
		    void *data, size_t size);
/*
 * The same, for the timer after stat->name in byte order that the caller may
 * see. Start with "". Returns 1, or 0 after the last.
 */
int weir_timer_next(int fd, struct weir_timer_stat *stat, void *data,
		    size_t size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_TIMER_H */
