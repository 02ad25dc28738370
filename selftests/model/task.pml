/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A shared executor's results: include/weir/task.h, kmod/task.c and desk.c. The
 * library's side is in task_members.pml. A get or a put is one step here, since
 * weir.pml checks the rings.
 *
 * A configuration sets CELLS, DEATHS and TASKS, the number that a submitter has.
 * With CROWDED, somebody else comes to wait for room.
 */

#include "base.pml"

#define MAX_DELIVERIES 2

hidden byte future_lost, wrong_result, cancelled_ran, room_blocked;

/* A word is a phase, a member, and a generation that stands for the position. */
#define FREE 0
#define FILLING 1 /* or collected: held from the free ring */
#define QUEUED_UP 2 /* on the ready ring, or the retry list */
#define TAKEN 3
#define DONE 4
#define FILED 5
#define phase(w) ((w) & 7)
#define holder(w) ((w) >> 3 & 3)
#define word_as(w, new_phase, member) ((w) & ~31 | (member) << 3 | (new_phase))

#define DESK 3 /* a member's desk has its number */
#define WATCHED 4
#define STARTED 8
#define CANCELLED 16

/* Every task has a number of its own, which its handler gives as the result. */
#define OWNER_DEAD 255

byte word[CELLS], ticket[CELLS], tag[CELLS], payload[CELLS], value[CELLS];
byte deliveries[CELLS];
byte filed_at[CELLS]; /* the desk whose list has it */
byte open_desks, deaths;
bool locked, wants_room;
short ran, cancelled; /* sets of tasks */

#define KERNEL_LOCALS byte cell, seen, marks

inline lock()
{
	step_when(!locked);
	locked = true
}

inline unlock()
{
	cell = 0; seen = 0; marks = 0;
	locked = false
}

inline put_free()
{
	step;
	forbid(cell_doubled, phase(word[cell]) == FREE || filed_at[cell]);
	word[cell] = word_as(word[cell], FREE, CORE);
	deliveries[cell] = 0
}

inline desk_file()
{
	step;
	if
	:: open_desks & only(ticket[cell] & DESK) ->
		forbid(cell_doubled, phase(word[cell]) == FREE || filed_at[cell]);
		word[cell] = word_as(word[cell], FILED, CORE);
		filed_at[cell] = ticket[cell] & DESK
	:: else -> put_free()
	fi
}

inline file_if_done()
{
	step;
	seen = word[cell];
	if
	:: phase(seen) == DONE ->
		step;
		if
		:: word[cell] == seen ->
			word[cell] = word_as(seen, FILLING, CORE);
			desk_file()
		:: else
		fi
	:: else
	fi;
	seen = 0
}

/* WEIR_OP_RECALL. It leaves "recalled" true if the task will not run. */
inline recall(wanted)
{
	step;
	marks = ticket[cell];
	step;
#ifdef BUG_RECALL_IGNORES_TAG
	recalled = (marks & ~WATCHED) == me;
#else
	recalled = (marks & ~WATCHED) == me && tag[cell] == wanted;
#endif
#ifndef BUG_RECALL_WITHOUT_SWAP
	do
	:: !recalled -> break
	:: recalled ->
		step;
		if
		:: ticket[cell] == marks -> break
		:: else ->
			recalled = marks == me && ticket[cell] == (me | WATCHED);
			marks = ticket[cell]
		fi
	od;
#endif
	ticket[cell] = (recalled -> CANCELLED : ticket[cell])
}

#ifdef BUG_STRIKE_WITHOUT_MARK
#define STRUCK 0
#else
#define STRUCK WATCHED
#endif

inline strike()
{
	step;
	marks = ticket[cell];
	do
	:: (marks & DESK) != me -> break
	:: else ->
		step;
		if
		:: ticket[cell] == marks -> ticket[cell] = marks & ~DESK | STRUCK; break
		:: else -> marks = ticket[cell]
		fi
	od;
	marks = 0
}

inline desk_close()
{
	lock();
	open_desks = open_desks & ~only(me);
	for (cell : 0 .. CELLS - 1) {
		if
		:: filed_at[cell] == me -> filed_at[cell] = 0; put_free()
		:: else
		fi
	}
	for (cell : 0 .. CELLS - 1) {
#ifndef BUG_DESK_NOT_STRUCK
		step;
		if
		:: phase(word[cell]) > FILLING -> strike()
		:: else
		fi;
#endif
#ifndef BUG_CLOSE_LEAVES_DONE
		file_if_done()
#else
		skip
#endif
	}
	unlock()
}

inline repair()
{
	lock();
	for (cell : 0 .. CELLS - 1) {
		step;
		if
		:: holder(word[cell]) != me
		:: holder(word[cell]) == me && phase(word[cell]) == FILLING -> put_free()
		:: holder(word[cell]) == me && phase(word[cell]) == TAKEN ->
			deliveries[cell]++;
			if
			:: deliveries[cell] < MAX_DELIVERIES ->
				word[cell] = word_as(word[cell] + 32, QUEUED_UP, CORE)
			:: else ->
				ticket[cell] = ticket[cell] | STARTED;
				value[cell] = OWNER_DEAD;
				desk_file()
			fi
		fi
	}
	unlock()
}

#ifdef CROWDED
bool swept;

/* The line raises the flag and sweeps. The mark may go on any cell that is in use. */
active proctype crowd()
{
	KERNEL_LOCALS;

	atomic {
		lock();
		wants_room = true;
		for (cell : 0 .. CELLS - 1) {
			step;
			if
			:: phase(word[cell]) <= QUEUED_UP
			:: phase(word[cell]) >= QUEUED_UP ->
				step;
				ticket[cell] = ticket[cell] | WATCHED;
				file_if_done()
			fi
		}
		swept = true;
		unlock()
	}
}
#else
#define swept false
#endif

#include "task_members.pml"

#define WORKERS_REST (!locked && !busy_workers && !has_cell(QUEUED_UP))
#define AT_REST (WORKERS_REST && sleeps(1) && sleeps(2))

active proctype auditor()
{
	do
	:: atomic {
		step_when(WORKERS_REST);
		/* However slow its submitter, a result is in nobody's way. */
		forbid(room_blocked, swept && has_cell(DONE));
		forbid(future_lost, AT_REST && (watched[1] || watched[2]));
		forbid(cell_lost, AT_REST && !all_cells(FREE))
	}
	od
}
