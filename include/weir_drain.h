/* SPDX-License-Identifier: MIT */
/*
 * Drains: the kernel receives a queue's messages and appends them to a file.
 *
 * No thread or process has to stay alive. A named queue keeps its drain until
 * that is stopped or the queue is removed. An anonymous queue outlives its last
 * user, however that ends, until its messages are in the file.
 *
 * Each call fails with -ENXIO if it needs a drain and the queue has none.
 */
#ifndef WEIR_DRAIN_H
#define WEIR_DRAIN_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEIR_DRAIN_RAW (1U << 0) /* add no newline to each message */
#define WEIR_DRAIN_SYNC (1U << 1) /* fdatasync() each batch before freeing it */

/* Zero in any field but @size asks for its default. */
struct weir_drain_opts {
	uint32_t size; /* sizeof(struct weir_drain_opts) */
	uint32_t flags;
	int64_t sync_ns; /* fdatasync() this long after a write; never */
};

/*
 * Drain @q, which needs WEIR_RECV, into @fd: a regular file on a local file
 * system (else -EMEDIUMTYPE), open for writing. The caller keeps @fd, and may
 * close it. The writes have the credentials, memory cgroup and RLIMIT_FSIZE that
 * the caller has now. NULL @opts asks for the defaults.
 *
 * If @q has a drain, this moves it: each message is in one of the files, whole,
 * and the old one gets nothing more once the call returns. Only the user who
 * gave the drain its file, or the queue's owner, may move or stop it.
 */
int weir_drain_start(struct weir_queue *q, int fd,
		     const struct weir_drain_opts *opts);
/*
 * Wait until what @q accepted before the call is in the file, and synced if the
 * drain syncs at all. If a write fails, so does this, with that error; the drain
 * keeps the messages and tries again. -ECANCELED if it is stopped meanwhile. It
 * always waits for the kernel's worker, so a timeout of 0 is of no use.
 */
int weir_drain_flush(struct weir_queue *q, int64_t timeout_ns);
/* What is not written yet stays in the queue, in order. */
int weir_drain_stop(struct weir_queue *q);

enum weir_drain_state {
	WEIR_DRAIN_RUNNING,
	WEIR_DRAIN_STALLED, /* a write failed; it keeps trying */
	WEIR_DRAIN_ENDED, /* the queue has ended, was removed or is corrupt */
};

#define WEIR_DRAIN_PATH_SIZE 4096

/* The counters go on when the drain moves to another file. */
struct weir_drain_stat {
	uint32_t size; /* set it to sizeof(struct weir_drain_stat) */
	uint32_t flags;
	int64_t sync_ns;
	uint32_t state; /* enum weir_drain_state */
	uint32_t uid; /* whose rights it writes with */
	int32_t error; /* a negative errno that stalls or ended it, or 0 */
	int32_t last_error; /* of a write or a sync, even if that is over */
	uint64_t messages;
	uint64_t bytes;
	uint64_t syncs;
	uint64_t errors;
	/* As in /proc/PID/fd. Empty for a caller who may not stop the drain. */
	char path[WEIR_DRAIN_PATH_SIZE];
};

/* Fills in the settings and counters of @q's drain. */
int weir_drain_stat(struct weir_queue *q, struct weir_drain_stat *stat);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_DRAIN_H */
