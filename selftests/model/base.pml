/* SPDX-License-Identifier: GPL-2.0-only */
/* Settings, scheduling, and the record that the checks keep. */

/* A configuration may set these before it includes weir.pml. */
#ifndef CELLS
#define CELLS 2 /* a power of two */
#endif
#ifndef QUEUED
#define QUEUED 0 /* messages that are there from the start */
#endif
#ifndef DEATHS
#define DEATHS 0
#endif
#ifndef NACKS
#define NACKS 0
#endif
#ifndef TIMEOUTS
#define TIMEOUTS 0
#endif
#ifndef WRAP
#define WRAP 16 /* stands for the 2^43 positions that a word tells apart */
#endif
/*
 * The rest are on if they are defined: TERMINATES, GROWS, EXPIRES, POLLERS,
 * NO_WAITS, FAIR, BOTH_DOORS, STALE_HINTS, STORE_BUFFER and LAPS.
 */

#ifndef LONG
#define LONG 0 /* 1 in a long run */
#endif

#ifdef GROWS
#define BLOCKS 2
#define BOTH_DOORS
#else
#define BLOCKS 1
#endif
#define MAX_CELLS (CELLS * BLOCKS)

/* Members are 1 to 3. The others only ever take the lock. */
#define CORE 0
#define MEMBERS 4
#define REPAIRER 4
#define MANAGER 5

mtype = { OK, PASSED, PARKED, EAGAIN, EPIPE, ESTALE, ETIMEDOUT, EUCLEAN };

mtype = { RUNNING, ASLEEP, POLLING, DYING };
mtype status[MEMBERS]; /* 0 if it has finished, or never was */

/*
 * Each process is one atomic sequence, with a "step" before every access to
 * shared memory. Promela's timeout blocks until nothing else can run, which ends
 * the atomic run; then any process that stands at a step may go. So Spin tries
 * every order of the accesses, and stores no states for the code between them.
 */
#define step timeout
#define step_when(condition) (timeout && (condition))

/* These stay 0. They put the name of a broken rule into Spin's message. */
hidden byte cell_lost, cell_doubled, message_lost, message_doubled;
hidden byte message_torn, message_hidden, out_of_order, left_asleep;
hidden byte early_end, ring_spoilt;
#define forbid(fault, condition) assert(fault || !(condition))

/* A message is its sender and a serial number; a set of them is a bit mask. */
#define message(sender, serial) (8 * (sender) + (serial))
#define only(m) (1 << (m))
#define sent_after(m) ((255 << ((m) & ~7)) & ~(2 * only(m) - 1))

int accepted; /* has been put on the ready ring */
int delivered; /* has been read since it last came back */
int finished; /* has been read by recv, or its ack has begun */
int overtaken; /* has come back, so may be out of order */
byte kept[MEMBERS]; /* the message that a member sits on, or 0 */
byte told_end; /* the members that have been told that the stream is over */
bool on_ring[MAX_CELLS];

/* Scratch, never live across a step or a choice. */
hidden byte i, j, n;
hidden int set;
