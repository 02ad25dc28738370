/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Many senders and receivers on one queue, using every way to send and receive,
 * and a ledger of what became of each message.
 */
#ifndef WEIR_SELFTESTS_TRAFFIC_H
#define WEIR_SELFTESTS_TRAFFIC_H

#include "numbered.h"

#define TRAFFIC_MAX_WORKERS 8

struct traffic_worker {
	struct traffic *traffic;
	unsigned int index;
	uint64_t seed;
	long newest[TRAFFIC_MAX_WORKERS]; /* that it has had from each sender */
	struct call call;
	pid_t child;
};

struct traffic {
	struct handle *tx;
	struct handle *rx;
	unsigned int senders;
	unsigned int receivers;
	unsigned int messages; /* from each sender */
	bool apart; /* workers are processes, where the door allows that */
	bool nacks; /* some messages come back, and so may overtake */
	bool cut_short; /* the test terminates the queue under the senders */

	/* The rest is private. */
	unsigned int priorities;
	struct ledger *ledger;
	struct traffic_worker workers[TRAFFIC_MAX_WORKERS];
};

void traffic_start(struct traffic *traffic);
bool traffic_is_sending(struct traffic *traffic);
/*
 * Waits for the senders, terminates the queue, and waits for the receivers.
 * Each accepted message must have come once and in its sender's order, or be
 * counted as dropped. Returns how many came.
 */
unsigned int traffic_finish(struct traffic *traffic);

#endif /* WEIR_SELFTESTS_TRAFFIC_H */
