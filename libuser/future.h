/* SPDX-License-Identifier: MIT */
/* Futures, and the loop in which those of one context and process end. */
#ifndef WEIR_FUTURE_H
#define WEIR_FUTURE_H

#include "depot.h"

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
	struct list_head sources; /* and those that must be asked */
	struct list_head steps; /* listeners that any waiter may run */
	struct list_head callbacks; /* listeners for weir_dispatch() alone */

	/* Each -1 until weir_fd(). It is an epoll of the port and @work_fd. */
	int public_fd;
	int work_fd;
	bool work_shown;

	/* All without the lock. A task's future may well end in a moment. */
	bool has_tasks;
	bool has_sources;
	bool has_calls; /* a look at some source is a system call */
	struct weir_lingering linger;

	struct weir_depot depot;
};

/* Futures whose results have to be looked for, since nothing announces them. */
struct weir_loop_source {
	struct list_head node;
	/* Under the lock. After a @last look, the port must tell of the rest. */
	void (*look)(struct weir_loop_source *source, bool last);
};

/* Until it has ended, a future has a reference of its own. */
struct weir_future {
	/* A worker that ends it needs only these, which share a cache line. */
	refcount_t refs;
	bool ended;
	bool observed; /* by a listener or a sleeper, who must be told */
	bool claimed; /* of a job: by a worker, or by a cancel */
	u8 lines; /* of its memory, as the depot counts them */
	int64_t result;

	struct weir_loop *loop;
	/* Under the lock. Returns 0 if the future is sure to end as cancelled. */
	int (*cancel)(struct weir_future *f);
	unsigned int op; /* of the core's, to explain a failure; or 0 */
	struct list_head listeners;
	struct weir_future *awaited; /* by a chain: what cancelling it cancels */
};

/* Something that is to happen once a future, which it holds, has ended. */
struct weir_future_listener {
	struct list_head node;
	struct weir_future *future;
	u64 turn; /* among those that were deferred */
	/*
	 * Under the lock. May end more futures with weir_future_settle(), or
	 * pass the listener to weir_loop_defer().
	 */
	void (*notify)(struct weir_future_listener *listener,
		       struct list_head *due);
	/* Without the lock, once deferred. */
	void (*run)(struct weir_future_listener *listener);
};

static inline bool weir_deadline_passed(ktime_t deadline)
{
	return deadline == WEIR_DEADLINE_NOW ||
	       (deadline != WEIR_DEADLINE_NEVER && deadline <= ktime_get());
}

/* future.c. @due collects the listeners that weir_future_notify() must call. */
void *weir_future_create(struct weir_loop *loop, size_t size,
			 int (*cancel)(struct weir_future *f));
void weir_future_discard(struct weir_future *f);
int weir_future_check(const struct weir_future *f);
void weir_future_listen(struct weir_future *f,
			struct weir_future_listener *listener,
			struct list_head *due);
void weir_future_settle(struct weir_future *f, int64_t result,
			struct list_head *due);
void weir_future_notify(struct weir_loop *loop, struct list_head *due);
void weir_future_end(struct weir_future *f, int64_t result);
void weir_future_end_unlocked(struct weir_future *f, int64_t result);
void weir_future_end_after(struct weir_future *f, void (*cleanup)(void *arg),
			   void *arg, int64_t result);

/* For a future that nobody else has seen, which needs no lock. */
static inline void weir_future_born_ended(struct weir_future *f, int64_t result)
{
	f->result = result;
	f->ended = true;
	refcount_set(&f->refs, 1);
}

static inline bool weir_future_has_ended(const struct weir_future *f)
{
	/* Pairs with weir_future_settle() and weir_future_end_unlocked(). */
	return smp_load_acquire(&f->ended);
}

/* Before it ends: can nobody learn of its result any more? */
static inline bool weir_future_is_orphan(struct weir_future *f)
{
	return READ_ONCE(f->refs.count) == 1;
}

/* loop.c */
int weir_loop_begin(struct weir *w, struct weir_loop **out);
void weir_loop_defer(struct weir_loop *loop,
		     struct weir_future_listener *listener,
		     struct list_head *list);
void weir_loop_changed(struct weir_loop *loop);
void weir_loop_unlock(struct weir_loop *loop);
bool weir_loop_look(struct weir_loop *loop, bool last);
int weir_loop_turn(struct weir_loop *loop, ktime_t deadline);
int weir_loop_run(struct weir_loop *loop, struct list_head *list);

/* Returns NULL until this process has needed one. */
static inline struct weir_loop *weir_loop_find(struct weir *w)
{
	/* Pairs with the exchange in weir_loop_begin(). */
	struct weir_loop *loop = smp_load_acquire(&w->loop);

	return loop && loop->epoch == weir_epoch() ? loop : NULL;
}

static inline int weir_loop_get(struct weir *w, struct weir_loop **out)
{
	*out = weir_loop_find(w);
	return likely(*out) ? 0 : weir_loop_begin(w, out);
}

/* async.c */
int weir_async_start(struct weir_queue *q, unsigned int op, void *array,
		     u32 count, int64_t timeout_ns, struct weir_future **out);
void weir_async_complete(const struct weir_completion *completion);

#endif /* WEIR_FUTURE_H */
