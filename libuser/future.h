/* SPDX-License-Identifier: MIT */
/* Futures, and the loop in which those of one context and process end. */
#ifndef WEIR_FUTURE_H
#define WEIR_FUTURE_H

#include "internal.h"

struct weir_loop {
	struct weir *w;
	u64 epoch;
	int port_fd;
	int nudge_fd; /* interrupts the thread that watches the port */

	/* Guards the rest, and every future of the loop. */
	struct mutex lock;
	u32 changes; /* a futex */
	bool followed; /* a thread waits for @changes to move */
	bool watching; /* a thread waits for the port */
	bool asleep; /* and it sleeps, and has not been nudged */
	bool reaping;
	bool draining; /* a thread runs the listeners of a closed context */
	u64 ended; /* counts futures */
	u64 deferred; /* counts listeners */

	struct list_head requests; /* futures that the port will end */
	struct list_head steps; /* listeners that any waiter may run */
	struct list_head callbacks; /* listeners for weir_dispatch() alone */

	/* Each -1 until weir_fd(). It is an epoll of the port and @work_fd. */
	int public_fd;
	int work_fd;
	bool work_shown;
};

/* Until it has ended, a future has a reference of its own. */
struct weir_future {
	refcount_t refs;
	struct weir_loop *loop;
	/* Under the lock. Returns 0 if the future is sure to end as cancelled. */
	int (*cancel)(struct weir_future *f);
	unsigned int op; /* of the core's, to explain a failure; or 0 */
	bool ended;
	int64_t result;
	struct list_head listeners;
	struct weir_future *awaited; /* by a chain: what cancelling it cancels */
};

/* Something that is to happen once a future, which it holds, has ended. */
struct weir_listener {
	struct list_head node;
	struct weir_future *future;
	u64 turn; /* among those that were deferred */
	/*
	 * Under the lock. May end more futures with weir_future_settle(), or
	 * pass the listener to weir_loop_defer().
	 */
	void (*notify)(struct weir_listener *listener, struct list_head *due);
	/* Without the lock, once deferred. */
	void (*run)(struct weir_listener *listener);
};

static inline bool weir_deadline_passed(ktime_t deadline)
{
	return deadline == WEIR_DEADLINE_NOW ||
	       (deadline != WEIR_DEADLINE_NEVER && deadline <= ktime_get());
}

/* future.c. @due collects the listeners that weir_future_notify() must call. */
void weir_future_init(struct weir_future *f, struct weir_loop *loop,
		      int (*cancel)(struct weir_future *f));
void weir_future_born_ended(struct weir_future *f, int64_t result);
int weir_future_check(const struct weir_future *f);
void weir_future_listen(struct weir_future *f, struct weir_listener *listener,
			struct list_head *due);
void weir_future_settle(struct weir_future *f, int64_t result,
			struct list_head *due);
void weir_future_notify(struct weir_loop *loop, struct list_head *due);
void weir_future_end(struct weir_future *f, int64_t result);

/* loop.c */
struct weir_loop *weir_loop_find(struct weir *w);
int weir_loop_get(struct weir *w, struct weir_loop **out);
void weir_loop_defer(struct weir_loop *loop, struct weir_listener *listener,
		     struct list_head *list);
void weir_loop_changed(struct weir_loop *loop);
void weir_loop_unlock(struct weir_loop *loop);
int weir_loop_turn(struct weir_loop *loop, ktime_t deadline);
int weir_loop_run(struct weir_loop *loop, struct list_head *list);

/* async.c */
void weir_async_complete(const struct weir_completion *completion);

#endif /* WEIR_FUTURE_H */
