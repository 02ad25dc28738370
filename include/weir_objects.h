/* SPDX-License-Identifier: MIT */
/*
 * Pools of objects that the program makes: connections, codecs, game levels.
 *
 * They need no context and no module, and are refused in a forked child.
 * Borrowers are served in the order in which they began to wait. No callback
 * runs under a lock, and any may run in several threads at once. A callback may
 * use its pool, but not close it.
 *
 * A factory's failure costs no capacity. Its error goes to the borrower, and the
 * next try waits 1 ms, then twice as long each time, up to 1 s.
 */
#ifndef WEIR_OBJECTS_H
#define WEIR_OBJECTS_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Recycling: for what is costly to make, and for one thread at a time. */

struct weir_recycler;

/* Zero in any field but @size and @create asks for its default, or for none. */
struct weir_recycler_opts {
	size_t size; /* sizeof(struct weir_recycler_opts) */
	void *arg; /* for every callback */
	int (*create)(void *arg, void **object); /* 0, or a negative errno */
	void (*destroy)(void *arg, void *object);
	/* On borrow and on return. An object that gets false is destroyed. */
	bool (*validate)(void *arg, void *object);
	bool (*reset)(void *arg, void *object);
	/*
	 * Once for each loan that outlasts @held_ns; by default a line on
	 * standard error. @object is still in use, and only names the loan.
	 */
	void (*report)(void *arg, const void *object, pid_t thread,
		       int64_t held_ns);
	void *reserved;
	uint32_t capacity; /* up to 65,536; 8 */
	uint32_t flags; /* WEIR_LAZY: make objects when they are first needed */

	/* Any of these starts a thread, "weir-keeper", to see to them. */
	uint32_t min_idle; /* keep so many ready, as the capacity allows */
	uint32_t reserved32;
	int64_t idle_ns; /* destroy one that has been idle so long */
	int64_t max_age_ns; /* never lend one that is older */
	int64_t held_ns;
};

struct weir_loan {
	void *object;
	void *reserved_ptr;
	uint64_t reserved[3];
};

/* Unless it is lazy, it makes all the objects, and fails if the factory does. */
int weir_recycler_create(const struct weir_recycler_opts *opts,
			 struct weir_recycler **out);
/*
 * Borrowers that wait fail with -EPIPE; no new borrow may begin. Idle objects
 * are destroyed now, and those that are out when they come back.
 */
void weir_recycler_close(struct weir_recycler *r);

/* Lends an object, as loan->object. The timeout does not cut a callback short. */
int weir_recycler_borrow(struct weir_recycler *r, struct weir_loan *loan,
			 int64_t timeout_ns);
/* Both clear @loan, and give -ESTALE for one that has ended. */
int weir_loan_return(struct weir_loan *loan);
/* Destroys the object. Its place is free for a new one. */
int weir_loan_discard(struct weir_loan *loan);

/* Returns @loan if it is open. WEIR_SCOPED_LOAN() calls it. */
static inline void weir_loan_cleanup(struct weir_loan *loan)
{
	if (loan->reserved_ptr)
		weir_loan_return(loan);
}

/* Declares a loan that is returned, if it is open, when it goes out of scope. */
#define WEIR_SCOPED_LOAN(name)                \
	struct weir_loan name __attribute__(( \
		__cleanup__(weir_loan_cleanup))) = { NULL, NULL, { 0 } }

/* Refill-ahead: for what is costly to make, and is used up. */

struct weir_refill;

/* Zero in any field but @size and @create asks for its default, or for none. */
struct weir_refill_opts {
	size_t size; /* sizeof(struct weir_refill_opts) */
	void *arg;
	int (*create)(void *arg, void **object);
	void (*destroy)(void *arg, void *object); /* for those never taken */
	uint32_t capacity; /* ready or being made; 8 */
	uint32_t producers; /* threads, named "weir-refill"; 1 */
};

/* Starts the producers, and does not wait for their first objects. */
int weir_refill_create(const struct weir_refill_opts *opts,
		       struct weir_refill **out);
/* Takers that wait fail with -EPIPE. Waits for the objects being made. */
void weir_refill_close(struct weir_refill *r);
/*
 * The object is the caller's, and one more is made in its place. While the
 * factory fails, a take that gets no object gives the factory's error.
 */
int weir_refill_take(struct weir_refill *r, void **object, int64_t timeout_ns);

/* Counters, of either kind */

struct weir_objects_stat {
	uint32_t size; /* set it to sizeof(struct weir_objects_stat) */
	uint32_t capacity;
	uint32_t ready;
	uint32_t busy; /* lent, or being made */
	uint32_t waiting;
	int32_t error; /* of the factory's last try, or 0 */
	uint64_t created;
	uint64_t destroyed;
	uint64_t failures;
};

/* Each fills in @stat. */
int weir_recycler_stat(struct weir_recycler *r, struct weir_objects_stat *stat);
int weir_refill_stat(struct weir_refill *r, struct weir_objects_stat *stat);

/* Refill-ahead across processes, through a queue that is bound to a pool */

/*
 * Keeps @q full: acquires a buffer, has @fill write it and set its len, and sends
 * it. Any number of processes may do so. Returns 0 at the first send after @q is
 * terminated, or an error of the pool's or the queue's, such as -EIDRM.
 */
int weir_refill_serve(struct weir_queue *q,
		      int (*fill)(void *arg, struct weir_buf *buf), void *arg);
/*
 * As weir_queue_recv_buf(), or gives an error of @fill's that came while it
 * waited. Releasing the buffer orders its replacement.
 */
int weir_refill_recv(struct weir_queue *q, struct weir_buf *buf,
		     int64_t timeout_ns);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_OBJECTS_H */
