/* SPDX-License-Identifier: MIT */
/* Spinning before a sleep, for as long as that has lately been of use. */
#ifndef WEIR_LINGER_H
#define WEIR_LINGER_H

#include <sched.h>

#include "internal.h"

#define WEIR_LINGER_NS 100000
#define WEIR_SHORT_SPIN_TRIES 16
#define WEIR_LONG_SPIN_TRIES 80
#define WEIR_MAX_BACKOFF 1023U

static inline bool weir_habit_is_due(struct weir_habit *habit)
{
	u32 skip = READ_ONCE(habit->skip);

	if (skip)
		WRITE_ONCE(habit->skip, skip - 1);
	return !skip;
}

static inline void weir_habit_learn(struct weir_habit *habit, bool worked)
{
	u32 old = READ_ONCE(habit->backoff);
	u32 backoff = worked ? 0 : min(2 * old + 1, WEIR_MAX_BACKOFF);

	if (backoff != old)
		WRITE_ONCE(habit->backoff, backoff);
	if (!worked)
		WRITE_ONCE(habit->skip, old);
}

/* What a thread that lingers is after. */
struct weir_chase {
	/* Gives -EAGAIN until there is an answer. */
	int (*attempt)(void *arg);
	/* Optional: shows that a long yield went to the peer, not a stranger. */
	bool (*has_backlog)(void *arg);
	void *arg;
	bool calls; /* an attempt is a system call, which is pause enough */
};

/*
 * Returns the attempt's answer, or -EAGAIN when it is time to sleep.
 *
 * Lingering must outlast the wake-up of a sleeping peer, or two processes that
 * answer each other would never get out of sleeping in turn. It yields, since the
 * peer may be waiting for this very processor.
 */
static __always_inline int weir_linger(struct weir_lingering *habits,
				       struct weir_wait *wait,
				       const struct weir_chase chase)
{
	u32 tries = chase.calls ? WEIR_SHORT_SPIN_TRIES : 0;
	bool in_time = true, spins = true;
	ktime_t until = 0;
	int ret = -EAGAIN;

	for (; ret == -EAGAIN && in_time; tries++) {
		if (tries == WEIR_SHORT_SPIN_TRIES) {
			if (!weir_habit_is_due(&habits->stay))
				break;
			spins = !chase.calls &&
				weir_habit_is_due(&habits->spin);
			until = min(ktime_get() + WEIR_LINGER_NS,
				    weir_wait_deadline(wait));
		} else if (tries == WEIR_LONG_SPIN_TRIES && spins) {
			weir_habit_learn(&habits->spin, false);
			spins = false;
		}
		if (spins) {
			cpu_relax();
		} else {
			sched_yield();
			in_time = ktime_get() < until;
		}
		ret = chase.attempt(chase.arg);
	}
	if (until && spins)
		weir_habit_learn(&habits->spin, true);
	if (until)
		weir_habit_learn(&habits->stay,
				 ret >= 0 && (in_time ||
					      (chase.has_backlog &&
					       chase.has_backlog(chase.arg))));
	return ret;
}

#endif /* WEIR_LINGER_H */
