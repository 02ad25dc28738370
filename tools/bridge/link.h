/* SPDX-License-Identifier: MIT */
/*
 * A connection to a broker, with one channel. A call that returns false has
 * said why, and leaves the link fit only for link_close().
 */
#ifndef WEIR_BRIDGE_LINK_H
#define WEIR_BRIDGE_LINK_H

#include <amqp.h>

#include "route.h"

#define CHANNEL 1
/* The "type" property of the message that ends a sender's stream. */
#define END_TYPE "weir.end"

struct link {
	const struct route *route;
	amqp_connection_state_t state;
	char address[SHORT_SIZE + 8];
	bool sound; /* logged in, and not broken since */
	bool blocked;
	bool corked;
	size_t size_limit; /* if a larger message made the broker close the channel */
};

/* connect.c. A queue that it declares has @priorities. */
bool link_open(struct link *link, const struct route *route,
	       unsigned int priorities);
void link_close(struct link *link);

/* link.c */

/* Checks what a call of librabbitmq's returned. */
bool link_status(struct link *link, int status);
/* Checks the last request; @doing goes after "cannot". */
bool link_reply(struct link *link, const char *doing);
bool link_check(struct link *link, amqp_rpc_reply_t reply, const char *doing);

/*
 * Gives @handle each frame that has come, other than those about the link
 * itself, and keeps the heartbeats going. It never waits for a frame.
 */
bool link_read(struct link *link,
	       bool (*handle)(void *arg, const amqp_frame_t *frame), void *arg);
/* Has it read frames that the socket no longer shows? */
bool link_has_frames(const struct link *link);
/* How long it can go without link_read(). */
int64_t link_patience_ns(const struct link *link);
/* While corked, small writes share packets. */
void link_cork(struct link *link, bool corked);

/* One of AMQP's short strings as a C string. It outlasts the next three calls. */
const char *text_of(amqp_bytes_t bytes);

#endif /* WEIR_BRIDGE_LINK_H */
