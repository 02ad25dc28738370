/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Numbered messages. A number decides its message's length and every byte, so
 * each receive also checks that the message is whole.
 */
#ifndef WEIR_SELFTESTS_NUMBERED_H
#define WEIR_SELFTESTS_NUMBERED_H

#include "door.h"

#define NUMBERED_SIZE 64 /* the longest */

size_t numbered_len(uint32_t number);
/* Writes the message at msg->data, and sets msg->len. */
void numbered_write(struct weir_msg *msg, uint32_t number);
uint32_t numbered_read(const struct weir_msg *msg);
/* @count messages from @first, each with NUMBERED_SIZE bytes. free() them. */
struct weir_msg *numbered_batch(uint32_t first, unsigned int count);

int numbered_send(struct handle *h, uint32_t number, int64_t timeout);
int numbered_send_priority(struct handle *h, uint32_t number,
			   unsigned int priority, int64_t timeout);
/* Both return the number, or the error. */
long numbered_recv(struct handle *h, int64_t timeout);
long numbered_take(struct handle *h, struct weir_msg *msg, int64_t timeout);
/* Writes the message into reserved room, and commits it. */
int numbered_commit(struct handle *h, struct weir_msg *msg, uint32_t number);

/* Both deal with @first up to @last, and must not have to wait. */
void numbered_fill(struct handle *h, uint32_t first, uint32_t last);
void numbered_drain(struct handle *h, uint32_t first, uint32_t last);

/* A numbered_send() or numbered_recv() in a thread of its own. */
struct waiter {
	struct call call;
	struct handle *h;
	uint32_t number;
};

/* Both return once the call, which has no timeout, stands last in line. */
void waiter_send(struct waiter *waiter, struct handle *h, uint32_t number);
void waiter_recv(struct waiter *waiter, struct handle *h);
long waiter_result(struct waiter *waiter);

#endif /* WEIR_SELFTESTS_NUMBERED_H */
