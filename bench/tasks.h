/* SPDX-License-Identifier: MIT */
/*
 * An executor under test. JavaExecutor.java does the same.
 *
 * One thread submits numbered tasks, each of which keeps a processor busy for a
 * while and gives a hash of its number. With futures, the submitter keeps a
 * window of tasks in flight and checks each result. Without, workers add their
 * results to tallies, which must come to the submitter's.
 */
#ifndef BENCH_TASKS_H
#define BENCH_TASKS_H

#include <errno.h>
#include <semaphore.h>

#include "payload.h"

#define MAX_WORKERS 64
#define MAX_WINDOW 1024
#define MAX_ROUND 65536

struct task_load {
	unsigned int workers;
	unsigned int window; /* 0 without futures */
	int64_t busy_ns;
	const char *variant; /* "" for a program's usual one */
};

static struct task_load task_load;

static inline void parse_task_load(int argc, char **argv)
{
	if (argc != 4 && argc != 5)
		errx(2, "takes WORKERS WINDOW|none MICROSECONDS [VARIANT]");
	task_load.workers = parse_count(argv[1], MAX_WORKERS);
	if (strcmp(argv[2], "none"))
		task_load.window = parse_count(argv[2], MAX_WINDOW);
	if (strcmp(argv[3], "0"))
		task_load.busy_ns = parse_count(argv[3], 1000) * MICROSECOND;
	task_load.variant = argv[4] ?: "";
}

/* The workers' side */

static __always_inline int64_t result_of(uint64_t number)
{
	struct tally unused = {};

	return tally_stamp(&unused, number) >> 1;
}

static __always_inline int64_t do_task(uint64_t number)
{
	if (task_load.busy_ns) {
		int64_t end = now_ns() + task_load.busy_ns;

		while (now_ns() < end)
			;
	}
	return result_of(number);
}

static struct __attribute__((aligned(NO_FALSE_SHARING))) {
	struct tally done;
} worker_tallies[MAX_WORKERS];

static __always_inline void do_and_tally(uint64_t number)
{
	static __thread struct tally *own;
	static unsigned int used;

	if (!own) {
		unsigned int i = __atomic_fetch_add(&used, 1, __ATOMIC_RELAXED);

		if (i >= task_load.workers)
			errx(1, "there are too many workers");
		own = &worker_tallies[i].done;
	}
	publish(own, (struct tally){ own->count + 1,
				     own->digest + do_task(number) });
}

/* A future, for executors that have none. */
struct __attribute__((aligned(NO_FALSE_SHARING))) promise {
	sem_t ended;
	int64_t result;
};

static struct promise promises[MAX_WINDOW];

static __always_inline unsigned int slot_of(uint64_t number)
{
	return number % MAX_WINDOW;
}

static inline void do_plain_task(uint64_t number)
{
	struct promise *promise = &promises[slot_of(number)];

	if (task_load.window) {
		promise->result = do_task(number);
		sem_post(&promise->ended);
	} else {
		do_and_tally(number);
	}
}

/* The submitter's side */

typedef void submit_fn(uint64_t number);
/* Waits for that task, and returns its result. */
typedef int64_t collect_fn(uint64_t number);

static inline int64_t collect_promise(uint64_t number)
{
	struct promise *promise = &promises[slot_of(number)];

	must(sem_wait(&promise->ended), "sem_wait");
	return promise->result;
}

static inline void await_tallies(struct tally sent)
{
	for (;;) {
		struct tally done = {};

		for (unsigned int i = 0; i < task_load.workers; i++)
			add_tally(&done, &worker_tallies[i].done);
		if (!memcmp(&sent, &done, sizeof(sent)))
			return;
		if (done.count >= sent.count)
			errx(1, "a task ran twice, or with the wrong number");
		sleep_ns(20 * MICROSECOND);
	}
}

/* Runs @count more tasks to their end. */
static __always_inline void run_round(struct tally *sent, unsigned int count,
				      submit_fn *submit, collect_fn *collect)
{
	const uint64_t first = sent->count + 1, end = first + count;
	const unsigned int window = task_load.window;
	uint64_t next = first;

	sent->count += count;
	if (!window) {
		for (; next < end; next++) {
			sent->digest += result_of(next);
			submit(next);
		}
		await_tallies(*sent);
		return;
	}
	for (uint64_t oldest = first; oldest < end; oldest++) {
		while (next < end && next < oldest + window)
			submit(next++);
		if (collect(oldest) != result_of(oldest))
			errx(1, "task %" PRIu64 " has the wrong result",
			     oldest);
	}
}

/*
 * Prints microseconds for a window of 1, and else thousands of tasks a second.
 * The warm-up makes rounds so long that waiting for their ends hardly counts.
 */
static __always_inline void measure_tasks(submit_fn *submit,
					  collect_fn *collect)
{
	struct tally sent = {};
	unsigned int round = 64;
	int64_t start, elapsed;
	uint64_t warm_up;
	double each;

	for (start = now_ns(); now_ns() - start < WARM_UP_TIME;) {
		run_round(&sent, round, submit, collect);
		if (round < MAX_ROUND)
			round *= 2;
	}
	warm_up = sent.count;
	start = now_ns();
	do {
		run_round(&sent, round, submit, collect);
		elapsed = now_ns() - start;
	} while (elapsed < RUN_TIME);
	each = (double)elapsed / MICROSECOND / (sent.count - warm_up);
	finish(task_load.window == 1 ? each : 1000 / each, "");
}

/* For an executor whose tasks call do_plain_task(). */
static __always_inline void measure_plain_tasks(submit_fn *submit)
{
	for (unsigned int i = 0; i < MAX_WINDOW; i++)
		must(sem_init(&promises[i].ended, 0, 0), "sem_init");
	measure_tasks(submit, collect_promise);
}

#endif /* BENCH_TASKS_H */
