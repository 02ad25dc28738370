/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One set of queue operations through each way of reaching a queue, so that a
 * test is written once. Each does what its namesake in <weir.h> does.
 * door_variants.h runs a fixture over them.
 */
#ifndef WEIR_SELFTESTS_DOOR_H
#define WEIR_SELFTESTS_DOOR_H

#include "util.h"

/* What struct door_ops.one and .batch can do. */
enum door_op {
	DOOR_SEND,
	DOOR_RECV,
	DOOR_TAKE,
	DOOR_ACK,
	DOOR_NACK,
	DOOR_UNTAKE,
	DOOR_RESERVE,
	DOOR_COMMIT,
	DOOR_ABORT,
	DOOR_TERMINATE,
};

struct handle;

struct door_ops {
	/* @span is the operation's timeout or delay, if it has one. */
	long (*one)(struct handle *h, enum door_op op, struct weir_msg *msg,
		    int64_t span);
	int (*batch)(struct handle *h, enum door_op op, struct weir_msg *msgs,
		     unsigned int count, int64_t span);
	/*
	 * A waiting send keeps its place at a terminate, which waits for it.
	 * A signal makes the door cancel the call: -ECANCELED, not -EINTR.
	 */
	bool async;
	bool bare_errors; /* a failure does not set weir_last_error() */
};

struct door {
	const struct door_ops *ops;
	unsigned int flags; /* of its handles */
	bool local;
};

extern const struct door_ops uring_ops;
extern const struct door mapped_door, ioctl_door, uring_door, futures_door;
extern const struct door local_door, local_no_map_door, local_futures_door;

/* A queue, as reached through one door. Threads may share it. */
struct handle {
	const struct door *door;
	struct weir_queue *q;
	/* Where a door that only copies keeps what it has leased, by cell. */
	unsigned char *cells;
	size_t cells_size;
	size_t msg_size;
};

/* A new context, of the kind that @door needs. */
struct weir *door_context(const struct door *door);
/* Makes @h another handle on @q, which the caller keeps. */
void door_open(struct handle *h, const struct door *door, struct weir_queue *q);
/* Does nothing to a handle that is zeroed or closed. */
void door_close(struct handle *h);

int door_send(struct handle *h, const void *data, size_t len, int64_t timeout);
int door_send_priority(struct handle *h, const void *data, size_t len,
		       unsigned int priority, int64_t timeout);
ssize_t door_recv(struct handle *h, void *buf, size_t size, int64_t timeout);
int door_take(struct handle *h, struct weir_msg *msg, int64_t timeout);
int door_ack(struct handle *h, struct weir_msg *msg);
int door_nack(struct handle *h, struct weir_msg *msg, int64_t delay);
int door_untake(struct handle *h, struct weir_msg *msg);
int door_reserve(struct handle *h, struct weir_msg *msg, int64_t timeout);
int door_commit(struct handle *h, struct weir_msg *msg);
int door_abort(struct handle *h, struct weir_msg *msg);
int door_terminate(struct handle *h);
int door_send_batch(struct handle *h, struct weir_msg *msgs, unsigned int count,
		    int64_t timeout);
int door_recv_batch(struct handle *h, struct weir_msg *msgs, unsigned int count,
		    int64_t timeout);
int door_take_batch(struct handle *h, struct weir_msg *msgs, unsigned int count,
		    int64_t timeout);
int door_ack_batch(struct handle *h, struct weir_msg *msgs, unsigned int count);

/* For operations that the doors lack. A signal cancels, unless @q is NULL. */
long door_await(struct weir_future *future);
struct io_uring_sqe *door_next_sqe(void);
int door_run_sqe(struct weir_queue *q, struct io_uring_sqe *sqe);

#endif /* WEIR_SELFTESTS_DOOR_H */
