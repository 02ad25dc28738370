/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Small helpers for every test program. One that cannot do its job aborts,
 * which fails the running case, so none of them returns an error.
 */
#ifndef WEIR_SELFTESTS_UTIL_H
#define WEIR_SELFTESTS_UTIL_H

#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <weir.h>

#define MICROSECOND 1000LL
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* For what must happen. Within the harness's limit, so that we say what hung. */
#define PATIENCE (20 * SECOND)

void fail_at(const char *file, int line, const char *format, ...)
	__attribute__((noreturn, format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *text, int64_t wanted,
		 int64_t got);

/* Unlike the harness's assertions, these work in helpers, threads and children. */
#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) \
	((condition) ? (void)0 : FAIL("not so: %s", #condition))
#define CHECK_EQ(wanted, got) check_equal(__FILE__, __LINE__, #got, wanted, got)

/* Time, on CLOCK_MONOTONIC */

int64_t now_ns(void);
/* Both are for provoking a race or letting time pass, never for avoiding one. */
void sleep_ns(int64_t span);
void spin_ns(int64_t span);

/* Gives other threads a turn. Returns false once PATIENCE has run out. */
bool keep_waiting(int64_t since);

#define WAIT_UNTIL(condition)                                           \
	do {                                                            \
		int64_t waiting_since = now_ns();                       \
		while (!(condition)) {                                  \
			if (!keep_waiting(waiting_since))               \
				FAIL("waited in vain: %s", #condition); \
		}                                                       \
	} while (0)

/* @rounds, or a tenth of them on the debug and KCSAN kernels. */
unsigned int scaled(unsigned int rounds);

/* @usual; but under make torture, which sets WEIR_TORTURE, @torture. */
unsigned int usual_or_torture(unsigned int usual, unsigned int torture);

/* WEIR_SEED, or 1. */
uint64_t first_seed(void);
/* The next of a sequence that depends only on the first value of @seed. */
uint32_t random_below(uint64_t *seed, uint32_t limit);

/* Queues */

struct weir_queue_stat stat_of(struct weir_queue *q);
void wait_for_senders(struct weir_queue *q, unsigned int waiting);
void wait_for_receivers(struct weir_queue *q, unsigned int waiting);

/* Processes */

/* Zeroed memory that children share. It lasts until the case ends. */
void *shared_memory(size_t size);
/* The child exits with what @fn returns, and dies with the calling thread. */
pid_t child_start(int (*fn)(void *arg), void *arg);
/* Returns the exit status, or 128 plus the signal that ended the child. */
int child_reap(pid_t child);
/* Kills and reaps a child, which must not have ended by itself. */
void child_kill(pid_t child);

#define ANY_COMMAND (-1)
/*
 * From now on, in children too, the system call @nr meets @verdict, which is a
 * SECCOMP_RET_*, when its second argument is @command.
 */
void filter_call(int nr, int command, uint32_t verdict);

/* Threads */

/* How often this thread has gone to sleep. */
long sleeps_so_far(void);

/* A call that runs in a thread of its own. */
struct call {
	pthread_t thread;
	long (*fn)(void *arg);
	void *arg;
	long result;
	atomic_bool returned;
};

void call_start(struct call *call, long (*fn)(void *arg), void *arg);
/* Waits for the call, and returns its result. */
long call_finish(struct call *call);
/* Sends its thread a signal that has a handler without SA_RESTART. */
void call_interrupt(struct call *call);

#endif /* WEIR_SELFTESTS_UTIL_H */
