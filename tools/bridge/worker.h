/* SPDX-License-Identifier: MIT */
/*
 * The process that runs one route. librabbitmq's calls may block, so no two
 * routes share one; and a route that is stuck can be killed, which loses nothing.
 */
#ifndef WEIR_BRIDGE_WORKER_H
#define WEIR_BRIDGE_WORKER_H

#include <signal.h>

#include "../command.h"
#include "link.h"
#include "log.h"

/* SIGTERM stops a worker, which may take this long over what it has in hand. */
#define GRACE_NS (2 * NSEC_PER_SEC)
/* This tells an inbound worker that its broker is now the old one. */
#define DRAIN_SIGNAL SIGUSR1
/* The exit status of a worker that has passed on the end of its stream. */
#define STATUS_ENDED 3

/* Shared by the workers of one route, while it moves between brokers. */
struct handover {
	/* How many of them have an old broker. */
	_Atomic int draining;
	/* If so, nothing more will come to an old broker. */
	_Atomic bool senders_ended;
};

struct worker {
	const struct route *route;
	struct handover *handover;
	bool until_end;
	bool draining;

	struct object local;
	struct weir_queue_stat shape; /* as it was when it was opened */
	struct link link;
	int64_t stop_by; /* or 0 */
	int64_t back_off_ns;
	int signal_fd;
	int change_fd;
};

/* What a step comes to. Each failure has been reported. */
enum outcome {
	GO_ON,
	LINK_FAILED,
	QUEUE_FAILED,
	FINISHED, /* stopped, or drained */
	STREAM_ENDED,
};

/* Takes the first four fields, with its signals blocked. Returns an exit status. */
int run_worker(struct worker *worker);

/*
 * Runs @session on one link after another, with pauses between them, until it
 * ends with something other than LINK_FAILED.
 */
enum outcome keep_linked(struct worker *worker,
			 enum outcome (*session)(void *arg), void *arg);
/* Reports weir_last_error(). */
enum outcome queue_failed(const struct worker *worker);
/* Reads the state of the queue again. It fails once that has been removed. */
enum outcome check_queue(struct worker *worker);

/* A signal, or a frame from the broker, ends any wait. */
#define FOR_MESSAGE (1U << 0)
#define FOR_CHANGE \
	(1U << 1) /* a message has left the queue, or it was removed */
#define FOR_SOCKET_ROOM (1U << 2)

/* Returns whether the socket has room, if that was asked. */
bool worker_wait(struct worker *worker, unsigned int what, int64_t timeout_ns);

/* The two directions. Each returns when the local queue is to be closed. */
enum outcome carry_in(struct worker *worker);
enum outcome carry_out(struct worker *worker);

#endif /* WEIR_BRIDGE_WORKER_H */
