// SPDX-License-Identifier: MIT
/*
 * The scheduler's threads. All that are idle wait on one edge-triggered epoll, so
 * a timer wakes just one of them, and that one runs the job: there is no second
 * wake-up to be late by. While any is idle, the timers are armed.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "scheduler.h"

/* Nothing tells that a full executor has room again. */
#define RETRY_MS_MAX 32
#define BUSY_STEPS 64

void weir_scheduler_kick(struct weir_scheduler *s)
{
	eventfd_write(s->kick_fd, 1);
}

static void set_timer(struct weir_scheduler *s, enum weir_clock_kind clock,
		      ktime_t time)
{
	/* A time of 0 would disarm it. */
	struct itimerspec spec = { .it_value =
					   ktime_to_timespec(max(time, 1)) };
	int flags = TFD_TIMER_ABSTIME |
		    (clock == WEIR_WALL ? TFD_TIMER_CANCEL_ON_SET : 0);

	s->lines[clock].armed = time;
	/* The timer is set even then, but the news will not come again. */
	if (timerfd_settime(s->lines[clock].timer_fd, flags, &spec, NULL) &&
	    errno == ECANCELED) {
		s->clock_was_set = true;
		weir_scheduler_kick(s);
	}
}

/* Nobody needs to read @fd to get its next edge. */
static bool watch_fd(struct weir_scheduler *s, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET,
				     .data.fd = fd };

	return fd >= 0 && !epoll_ctl(s->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* The caller closes them, even after a failure. */
int weir_scheduler_open_fds(struct weir_scheduler *s)
{
	struct weir_timeline *steady = &s->lines[WEIR_STEADY];
	struct weir_timeline *wall = &s->lines[WEIR_WALL];
	int flags = TFD_CLOEXEC | TFD_NONBLOCK;

	s->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	s->kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	steady->timer_fd = timerfd_create(CLOCK_MONOTONIC, flags);
	wall->timer_fd = timerfd_create(CLOCK_REALTIME, flags);
	if (s->epoll_fd < 0 || !watch_fd(s, s->kick_fd) ||
	    !watch_fd(s, steady->timer_fd) || !watch_fd(s, wall->timer_fd))
		return weir_fail_errno(min(-errno, -1));
	steady->armed = WEIR_FOREVER;
	/* From now on it reports every step of the clock. */
	set_timer(s, WEIR_WALL, WEIR_FOREVER);
	return 0;
}

/* The job that is longest overdue, or NULL. */
struct weir_schedule *weir_scheduler_due(struct weir_scheduler *s)
{
	struct weir_schedule *due = NULL;
	s64 longest = -1;

	for (int clock = 0; clock < WEIR_CLOCKS; clock++) {
		struct weir_timeline *line = &s->lines[clock];
		struct weir_schedule *job;
		ktime_t now;

		if (weir_timeline_next(line) == WEIR_FOREVER)
			continue;
		now = weir_scheduler_now(s, clock);
		job = weir_timeline_due(line, now);
		if (job && now - job->timer.expires > longest) {
			longest = now - job->timer.expires;
			due = job;
		}
	}
	return due;
}

/* A timer is only ever brought forward, so that a cancel makes no system call. */
void weir_scheduler_arm(struct weir_scheduler *s)
{
	if (!s->idle || s->waiting)
		return;
	if (s->opts.flags & WEIR_MANUAL_CLOCK) {
		if (weir_scheduler_due(s))
			weir_scheduler_kick(s);
		return;
	}
	for (int clock = 0; clock < WEIR_CLOCKS; clock++) {
		ktime_t next = weir_timeline_next(&s->lines[clock]);

		if (next < s->lines[clock].armed)
			set_timer(s, clock, next);
	}
}

void weir_scheduler_follow_clock(struct weir_scheduler *s)
{
	ktime_t now = weir_scheduler_now(s, WEIR_WALL);
	struct weir_schedule *job, *after;
	struct list_head moved;

	s->clock_was_set = false;
	INIT_LIST_HEAD(&moved);
	weir_timeline_empty(&s->lines[WEIR_WALL], &moved);
	list_for_each_entry_safe(job, after, &s->parked, node)
		weir_timing_follow_clock(job, now);
	list_for_each_entry_safe(job, after, &moved, node) {
		INIT_LIST_HEAD(&job->node);
		weir_timing_follow_clock(job, now);
		weir_timeline_add(job);
	}
}

static void take_event(struct weir_scheduler *s, int fd)
{
	u64 ticks;

	if (fd == s->lines[WEIR_STEADY].timer_fd) {
		s->lines[WEIR_STEADY].armed = WEIR_FOREVER;
	} else if (fd == s->lines[WEIR_WALL].timer_fd) {
		s->lines[WEIR_WALL].armed = WEIR_FOREVER;
		if (read(fd, &ticks, sizeof(ticks)) < 0 && errno == ECANCELED)
			s->clock_was_set = true;
	}
}

static void sleep_idle(struct weir_scheduler *s, int timeout_ms)
{
	struct epoll_event events[WEIR_CLOCKS + 1];
	int count;

	s->idle++;
	if (timeout_ms)
		weir_scheduler_arm(s);
	mutex_unlock(&s->lock);
	count = epoll_wait(s->epoll_fd, events, ARRAY_SIZE(events), timeout_ms);
	mutex_lock(&s->lock);
	s->idle--;
	for (int i = 0; i < count; i++)
		take_event(s, events[i].data.fd);
}

static void start_run(struct weir_scheduler *s, struct weir_schedule *job)
{
	struct weir_firing run;
	int64_t result;

	weir_firing_begin(&run, job);
	if (s->opts.executor) {
		weir_handoff_start(&run);
		return;
	}
	weir_scheduler_arm(s);
	mutex_unlock(&s->lock);
	result = weir_firing_call(&run);
	mutex_lock(&s->lock);
	weir_firing_finish(&run, result);
}

/* Returns how long to sleep, in milliseconds; -1 is until something happens. */
static int step(struct weir_scheduler *s, int retry_ms)
{
	struct weir_schedule *job;

	if (s->clock_was_set)
		weir_scheduler_follow_clock(s);
	weir_handoff_collect(s);
	if (!s->waiting) {
		job = s->closing ? NULL : weir_scheduler_due(s);
		if (!job)
			return -1;
		start_run(s, job);
		retry_ms = 0;
	}
	if (s->waiting)
		weir_handoff_retry(s);
	return s->waiting ? min(max(2 * retry_ms, 1), RETRY_MS_MAX) : 0;
}

void *weir_scheduler_loop(void *scheduler)
{
	struct weir_scheduler *s = scheduler;
	unsigned int busy = 0;
	int timeout_ms = 0;

	mutex_lock(&s->lock);
	while (!weir_scheduler_is_finished(s)) {
		timeout_ms = step(s, timeout_ms);
		/* Jobs that are always due must not hide a step of the clock. */
		if (timeout_ms || !(++busy % BUSY_STEPS)) {
			if (!weir_scheduler_is_finished(s))
				sleep_idle(s, timeout_ms);
			busy = 0;
		}
	}
	/* For the next thread. */
	weir_scheduler_kick(s);
	mutex_unlock(&s->lock);
	return NULL;
}
