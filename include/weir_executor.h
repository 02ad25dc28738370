/* SPDX-License-Identifier: MIT */
/*
 * Executors: threads, worker processes and kernel workqueues behind one call.
 *
 * A new task starts a worker while there are fewer than core_workers. Otherwise
 * it is queued. If the queue is full it starts a worker, up to max_workers.
 * Otherwise the policy decides.
 *
 * A task's future ends with what the task returned, or with:
 *
 *	-ECANCELED	it was cancelled, or handed back at shutdown
 *	-ENOBUFS	a policy discarded it
 *	-ENOEXEC	there is no handler or operation of its name
 *	-EOWNERDEAD	its thread exited, or max_deliveries workers died with it
 */
#ifndef WEIR_EXECUTOR_H
#define WEIR_EXECUTOR_H

#include <sched.h>
#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEIR_HANDLER_NAME_MAX 31
#define WEIR_WORKERS_MAX 1024

/* For a size that is to be zero, since 0 asks for the default. */
#define WEIR_NONE (UINT32_MAX - 1)

struct weir_executor;

/* Tasks */

/* Room for the bytes of a result. Whoever writes them sets @len. */
struct weir_reply {
	void *data;
	size_t size;
	size_t len;
};

/* It has @fn, which only threads can run, or else @name. */
struct weir_task {
	int64_t (*fn)(void *arg); /* a negative result is an errno */
	void *arg;
	/*
	 * Runs once if the submit succeeds, however the task ends, and before its
	 * future does. For a task that leaves the process, that is inside a
	 * dispatch, a wait or a later submit.
	 */
	void (*cleanup)(void *arg);

	const char *name; /* of a handler, or of a kernel operation */
	const void *payload; /* it is copied */
	size_t len;
	struct weir_reply *reply; /* must stay valid until the task ends */
	/* A kernel task has these until it ends, and works on their @len bytes. */
	struct weir_buf *bufs[2];
	void *reserved[3];
};

/* A table of these ends with a NULL name, and must outlive the handle. */
struct weir_handler {
	const char *name;
	int64_t (*fn)(void *arg, const void *payload, size_t len,
		      struct weir_reply *reply);
	void *arg;
};

/* Creating */

enum weir_executor_kind {
	WEIR_THREADS, /* of the library's; also in local mode */
	WEIR_SHARED, /* processes that call weir_executor_serve() */
	WEIR_KERNEL, /* a workqueue of its own */
	WEIR_WRAPPED, /* another library's executor, through @execute */
};

/* What a submit does when the queue is full and no worker may be added. */
enum weir_policy {
	WEIR_POLICY_WAIT,
	WEIR_POLICY_ABORT, /* fail with -ENOBUFS */
	WEIR_POLICY_DISCARD,
	WEIR_POLICY_DISCARD_OLDEST, /* or this one, if none is queued */
	WEIR_POLICY_CALLER_RUNS,
	WEIR_POLICY_HANDLER, /* return what @on_full does */
};

/* For weir_executor_opts.flags, with WEIR_IF_MISSING, WEIR_NO_MAP, WEIR_ELASTIC. */
#define WEIR_GROW_FIRST (1U << 18) /* start workers before queueing */
/* This handle need not be able to carry out caller-runs, or @on_full. */
#define WEIR_NO_SUBMIT (1U << 19)

/* Zero in any field but @size asks for its default, or for none. */
struct weir_executor_opts {
	size_t size; /* sizeof(struct weir_executor_opts) */

	/* These belong to the handle. */
	void *arg; /* for the callbacks here */
	const struct weir_handler *handlers; /* for workers, and caller-runs */
	/*
	 * Has the task and @out as weir_executor_submit() has, so that it can pass
	 * them on to another executor.
	 */
	int (*on_full)(void *arg, const struct weir_task *task,
		       struct weir_future **out);
	/*
	 * For a task that fails with no future, or with one that was released. By
	 * default a line on standard error. @name is NULL for a function.
	 */
	void (*on_error)(void *arg, const char *name, int error);
	void (*on_start)(void *arg); /* in each worker */
	void (*on_stop)(void *arg);
	const char *thread_prefix; /* "weir-", before a counter */
	size_t stack_size;
	const cpu_set_t *cpus;
	size_t cpus_size; /* sizeof(cpu_set_t) */
	/* Has run(@job) called once, or returns a negative errno. */
	int (*execute)(void *arg, void (*run)(void *job), void *job);

	/* These belong to the executor. */
	struct weir_pool *pool; /* whose buffers kernel tasks work on */
	void *reserved;
	int64_t keep_alive_ns; /* of an idle worker beyond the core; 60 s */
	uint32_t kind; /* enum weir_executor_kind; threads */
	uint32_t flags;
	uint32_t core_workers; /* or WEIR_NONE; the CPUs, up to max_workers */
	uint32_t max_workers; /* @core_workers */
	/* Or WEIR_NONE for direct hand-off; 1,024; if elastic, all that fit. */
	uint32_t capacity;
	/* Tasks that are queued, running or not collected: what fits in 256 MiB. */
	uint32_t max_tasks;
	uint32_t policy; /* enum weir_policy; wait */
	uint32_t max_deliveries; /* or WEIR_UNLIMITED; 5 */
	uint32_t payload_size; /* bytes; 4,096, or 64 for a kernel executor */
	uint32_t reply_size; /* the same */
	uint32_t mode; /* write permits submitting, both serving; 0600 */
	uint32_t gid;
};

/* Presets, as initializers: { WEIR_FIXED(4), .policy = WEIR_POLICY_ABORT } */
#define WEIR_FIXED(workers) \
	.size = sizeof(struct weir_executor_opts), .core_workers = (workers)
/* Runs its tasks one at a time, in the order in which they were accepted. */
#define WEIR_SINGLE WEIR_FIXED(1)
#define WEIR_CACHED                                             \
	WEIR_FIXED(WEIR_NONE), .max_workers = WEIR_WORKERS_MAX, \
			       .capacity = WEIR_NONE

/* Only shared and kernel executors have a @name, or work in a forked child. */
int weir_executor_create(struct weir *w, const char *name,
			 const struct weir_executor_opts *opts,
			 struct weir_executor **out);
/* Of @opts: the fields that belong to the handle, WEIR_NO_MAP and WEIR_NO_SUBMIT. */
int weir_executor_open(struct weir *w, const char *name,
		       const struct weir_executor_opts *opts,
		       struct weir_executor **out);
/* The same, from a passed or inherited descriptor. The caller keeps @fd. */
int weir_executor_from_fd(struct weir *w, int fd,
			  const struct weir_executor_opts *opts,
			  struct weir_executor **out);
/* To pass on. The handle keeps it. */
int weir_executor_fd(struct weir_executor *ex);
/*
 * Threads and wrapped executors finish their tasks first, so a task must not
 * call this. Tasks that have left the process go on while their executor lasts,
 * and their futures end with -ECANCELED.
 */
void weir_executor_close(struct weir_executor *ex);

/* Submitting */

/*
 * The timeout is for room. @out may be NULL. After a failure, such as -EPIPE
 * once shutdown has begun, there is no future, and the clean-up has not run.
 * weir_future_cancel() succeeds until the task starts. On a shared or kernel
 * executor it waits as weir_future_wait() does.
 */
int weir_executor_submit(struct weir_executor *ex, const struct weir_task *task,
			 int64_t timeout_ns, struct weir_future **out);
/* Returns how many it accepted, from the first, and fails only if that is none. */
int weir_executor_submit_batch(struct weir_executor *ex,
			       const struct weir_task *tasks,
			       unsigned int count, int64_t timeout_ns,
			       struct weir_future **futures);
/* For a task that is only a function. It waits for room. */
int weir_executor_run(struct weir_executor *ex, int64_t (*fn)(void *arg),
		      void *arg, struct weir_future **out);
/* The same, but fn gets a copy of the @size bytes at @args. */
int weir_executor_run_copy(struct weir_executor *ex, int64_t (*fn)(void *args),
			   const void *args, size_t size,
			   struct weir_future **out);

/* Shutting down */

/* Refuses new tasks, and lets the accepted ones run. Does not wait. */
int weir_executor_shutdown(struct weir_executor *ex);
/*
 * The same, but cancels every task that has not started, oldest first, and
 * returns how many. @unstarted, if there is one, sees each before that. Where it
 * returns true it has taken the task over, with any clean-up that it shows.
 */
int weir_executor_shutdown_now(struct weir_executor *ex,
			       bool (*unstarted)(void *arg,
						 const struct weir_task *task),
			       void *arg);
/* Waits until it has been shut down and its last worker has finished. */
int weir_executor_await(struct weir_executor *ex, int64_t timeout_ns);

/* The workers of a shared executor */

/*
 * Runs tasks in this thread, with the handle's handlers. Returns 0 after
 * shutdown, or when max_workers is lowered; -EUSERS if there are that many.
 */
int weir_executor_serve(struct weir_executor *ex);
/*
 * Forks a process that serves whenever the executor wants one more, and so
 * replaces those that die. They die with the calling thread. Returns 0 after
 * shutdown, when all have exited. Like fork(), it is best called with no other
 * thread running.
 */
int weir_executor_supervise(struct weir_executor *ex);

/* Settings and counters */

/* With WEIR_SET_CAPACITY, WEIR_SET_MODE, WEIR_SET_GID and WEIR_SET_UID. */
#define WEIR_SET_POLICY WEIR_SET_OVERFLOW
#define WEIR_SET_CORE_WORKERS (1U << 4)
#define WEIR_SET_MAX_WORKERS (1U << 5)
#define WEIR_SET_KEEP_ALIVE (1U << 6)

/* Here zero means zero. */
struct weir_executor_settings {
	uint32_t size; /* sizeof(struct weir_executor_settings) */
	uint32_t fields; /* WEIR_SET_* */
	int64_t keep_alive_ns;
	uint32_t core_workers;
	uint32_t max_workers;
	uint32_t capacity;
	uint32_t policy;
	uint32_t mode;
	uint32_t gid;
	uint32_t uid; /* 0 without WEIR_SET_UID */
	uint32_t reserved;
};

/* For the owner. Changes all of the fields or none; shrinking loses nothing. */
int weir_executor_set(struct weir_executor *ex,
		      const struct weir_executor_settings *settings);

/* When it is quiet, accepted = queued + running + completed + cancelled + evicted. */
struct weir_executor_stat {
	uint32_t size; /* set it to sizeof(struct weir_executor_stat) */
	uint32_t flags; /* WEIR_TERMINATED once shutdown has begun */
	char name[WEIR_NAME_MAX + 1];
	char pool[WEIR_NAME_MAX + 1];
	uint32_t kind;
	uint32_t uid;
	uint32_t gid;
	uint32_t mode;
	uint32_t core_workers;
	uint32_t max_workers;
	uint32_t capacity;
	uint32_t max_tasks;
	uint32_t policy;
	uint32_t max_deliveries;
	uint32_t payload_size;
	uint32_t reply_size;
	uint32_t workers;
	uint32_t peak_workers;
	uint32_t queued; /* with cancelled ones, until their turn comes */
	uint32_t running;
	uint32_t waiting; /* submitters */
	uint32_t reserved;
	int64_t keep_alive_ns;
	uint64_t memory; /* bytes */
	uint64_t accepted;
	uint64_t completed;
	uint64_t failed; /* of the completed */
	uint64_t cancelled;
	uint64_t evicted; /* by discard-oldest, after they were accepted */
	uint64_t discarded; /* instead of being accepted */
	uint64_t rejected; /* aborted, run by their callers, or given to on_full */
	uint64_t redelivered;
};

/* Fills in the settings and counters. */
int weir_executor_stat(struct weir_executor *ex,
		       struct weir_executor_stat *stat);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#include <weir_async.h>

#endif /* WEIR_EXECUTOR_H */
