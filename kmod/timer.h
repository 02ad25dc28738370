/* SPDX-License-Identifier: GPL-2.0-only */
/* A timer: it sends a message to its object, or submits a task, at set times. */
#ifndef WEIR_KMOD_TIMER_H
#define WEIR_KMOD_TIMER_H

#include "internal.h"

struct weir_timer {
	struct rb_node node; /* under the object's timers_lock */
	struct weir_object *object;
	refcount_t refs; /* the object's, and each reader's of the payload */
	struct weir_quota *quota;
	kuid_t uid;
	struct hrtimer clock;
	struct weir_labour labour;

	/* Held during a tick. Guards the next five. */
	struct mutex lock;
	ktime_t due; /* 0 once it has ended */
	ktime_t period;
	u64 runs;
	u64 missed;
	int last_error;

	char name[WEIR_NAME_SIZE];
	char task[WEIR_TIMER_TASK_SIZE];
	u32 priority;
	u32 len;
	u8 payload[];
};

/* timer_tick.c */

int weir_tick_check(struct weir_object *object,
		    const struct weir_ioc_timer *args);
void weir_tick_init(struct weir_timer *timer);
void weir_tick_set(struct weir_timer *timer, ktime_t due, ktime_t period);
void weir_tick_stop(struct weir_timer *timer);

#endif /* WEIR_KMOD_TIMER_H */
