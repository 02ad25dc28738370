/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A trial single-steps a victim so far into one operation, and then kills it, or
 * leaves it stopped while others work. Each trial has a new object.
 */
#ifndef WEIR_SELFTESTS_STEPS_H
#define WEIR_SELFTESTS_STEPS_H

#include "scene.h"

#define STEP_CELLS 4
#define STEP_BYTES 32 /* of a message, each of which is its number */
/* So many operations take every ring round, past a stopped victim. */
#define STEP_LAPS (3 * STEP_CELLS)

/* Messages and tasks are numbered. The victim works on the first. */
enum step_number {
	NUMBER_VICTIMS = 1,
	NUMBER_PEERS = STEP_CELLS + 1,
	NUMBER_SPARE,
	NUMBER_PASSING,
	NUMBERS
};

/* In memory that the victim shares. */
struct trial {
	bool has_peer; /* asleep on the other side */
	bool kills;
	unsigned int steps;
	atomic_bool begun;
	atomic_bool finished;
	atomic_bool tidy; /* it holds nothing any more */
	/* How often each number was sent by others; and received, or run. */
	unsigned int sent[NUMBERS];
	atomic_uint got[NUMBERS];
	unsigned char inbox[STEP_BYTES];
};

extern struct trial *trial;

/* The parts of a trial, in their order. */
struct step_stage {
	void (*create)(void);
	void (*put_peer_to_sleep)(void);
	/* After a death or a whole operation: nobody sleeps beside a cell. */
	void (*expect_woken)(void);
	/* Others use the object, of which a stopped victim may have one cell. */
	void (*go_on)(void);
	/* With the victim dead or running again: checks every cell, and closes. */
	void (*settle)(void);
};

struct step_operation {
	const struct step_stage *stage;
	/* Warms up, and has the operation between steps_begin() and steps_end(). */
	void (*victim)(void);
	bool peer_comes_late; /* after the steps */
	/* How often others get the victim's number, if it dies before or after. */
	unsigned int before, after;
};

extern const struct step_operation step_send, step_commit, step_recv, step_take;
extern const struct step_operation step_ack, step_nack;
extern const struct step_operation step_acquire, step_release;
extern const struct step_operation step_submit, step_result;

/* Every count of steps, or in the short form a sample, in all four ways. */
void steps_sweep(const struct step_operation *operation);

/* The peer has no timeout, since the steps may take any time. */
void steps_start_peer(long (*sleeper)(void *unused));
/* It must wake, and return 0. */
void steps_finish_peer(void);
void steps_begin(void);
void steps_end(void);
/* It must be whole. */
void steps_count(const unsigned char *message, size_t len);
/* Waits for a victim that was only stopped to let go of everything. */
void steps_await_victim(void);
void steps_expect_no_idle_waiter(int fd);

#endif /* WEIR_SELFTESTS_STEPS_H */
