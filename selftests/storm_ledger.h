/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The storm's own record of every message, which owes nothing to weir. It lies
 * in shared memory, and each entry is one atomic store, so no death spoils it.
 */
#ifndef WEIR_SELFTESTS_STORM_LEDGER_H
#define WEIR_SELFTESTS_STORM_LEDGER_H

#include "util.h"

/* Where letters go in. Each flow numbers its letters with tickets, from 1. */
enum flow {
	FLOW_QUEUE,
	FLOW_BUFFERS,
	FLOW_TOPIC,
	FLOW_TASKS,
	FLOW_DRAIN,
	FLOWS
};

/* A topic's letter comes out twice; the others have only reader 0. */
#define LEDGER_READERS 2
#define LEDGER_DESKS 64

struct letter {
	uint32_t flow;
	uint32_t ticket;
	uint32_t desk; /* of its sender */
	pid_t sender;
	uint32_t text[20]; /* follows from the above, to show a torn letter */
};

extern const char *const flow_names[FLOWS];

void ledger_open(void);
bool letter_is_whole(const struct letter *letter);

/* For each process that sends or receives */

/* Comes first. Returns false if every desk is taken. */
bool ledger_sit_down(void);
/*
 * A sender works between these two. The first returns false while the books are
 * closed or full.
 */
bool ledger_begin_sending(enum flow flow);
void ledger_end_sending(void);
void ledger_write(enum flow flow, struct letter *letter);
void ledger_accepted(const struct letter *letter);
/* It must never arrive. */
void ledger_refused(const struct letter *letter);

/* While the letter is held. @deliveries is 0 where weir does not tell. */
void ledger_delivered(const struct letter *letter, unsigned int reader,
		      unsigned int deliveries);
/* Before an untake, after which the same number of deliveries comes again. */
void ledger_undelivered(const struct letter *letter, unsigned int reader);
/* After the ack or the result. It must never arrive again. */
void ledger_finished(const struct letter *letter, unsigned int reader);
/*
 * A recv acknowledges before its caller can note anything. So it receives into
 * the inbox, where a letter counts as delivered even if the caller then dies.
 */
struct letter *ledger_inbox(unsigned int reader);
void ledger_file_inbox(void);

/* For their parent */

void ledger_clear_desk(pid_t dead);
void ledger_close_books(bool closed);
bool ledger_books_are_closed(void);
bool ledger_has_senders(void);
/*
 * With the books closed and nothing in flight, checks the letters since the last
 * audit. Returns how many have ever arrived.
 */
uint64_t ledger_audit(enum flow flow);

#endif /* WEIR_SELFTESTS_STORM_LEDGER_H */
