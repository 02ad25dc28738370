/* SPDX-License-Identifier: MIT */
/* The state of a route that comes in. */
#ifndef WEIR_BRIDGE_IN_H
#define WEIR_BRIDGE_IN_H

#include "worker.h"

enum progress {
	WAITING, /* for room in the local queue */
	QUEUED,
	SET_ASIDE, /* it may yet be requeued */
	TOO_LARGE,
	CONSUMED,
};

/* A message that the broker has delivered, and still answers for. */
struct delivery {
	uint64_t tag;
	enum progress progress;
	unsigned int priority;
	char *text; /* its id, a space, and its body */
	size_t id_len;
	size_t len; /* of @text, so far */
	struct weir_msg cell; /* these two once it is queued */
	uint64_t number;
};

struct deliveries {
	struct delivery *at;
	unsigned int count;
};

/* One sender's end of the stream. */
struct mark {
	char id[SHORT_SIZE];
	uint64_t tag; /* 0 after it was handed back for other receivers */
};

struct inbound {
	struct worker *worker;
	struct link *link;
	struct weir_queue *queue;
	unsigned int prefetch;

	struct deliveries held; /* in the order of their tags */
	struct deliveries orphans; /* queued here, from a link that then broke */
	struct delivery arriving;
	uint64_t missing; /* bytes of its body */
	bool redelivered;
	int64_t arrived_at;
	bool full; /* the last try found no room */

	/* For the calls that take arrays. */
	struct weir_msg *cells;
	uint64_t *numbers;

	struct mark *marks;
	unsigned int mark_count;
	int64_t marks_due; /* when to let other receivers see them; or 0 */
	bool ended; /* the local queue is terminated */
};

/* in_frames.c: puts deliveries together. It is a handler for link_read(). */
bool take_frame(void *in, const amqp_frame_t *frame);
/* Forgets what the broker will send again, other than what is queued here. */
void forget_link(struct inbound *in);
void clear_deliveries(struct deliveries *list);

/* in_end.c: the end of the stream, and of an old broker's messages */
bool take_mark(struct inbound *in, amqp_bytes_t id, uint64_t tag);
/* @idle: no message is on its way to a consumer. It may shorten *@timeout_ns. */
enum outcome consider_ending(struct inbound *in, bool idle,
			     int64_t *timeout_ns);

#endif /* WEIR_BRIDGE_IN_H */
