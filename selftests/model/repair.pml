/* SPDX-License-Identifier: GPL-2.0-only */
/* Deaths, and the part of kmod/repair.c that runs without the lock. */

/* A locked section always runs to its end. */
#define may_die(m) (deaths < DEATHS && (mortals & only(m)) && locker != m && \
	(status[m] == RUNNING || status[m] == ASLEEP || status[m] == POLLING))

active proctype killer()
{
	byte deaths;

	do
	:: atomic { step_when(may_die(1)); deaths++; status[1] = DYING }
	:: atomic { step_when(may_die(2)); deaths++; status[2] = DYING }
	:: atomic { step_when(may_die(3)); deaths++; status[3] = DYING }
	od
}

#if defined(BUG_REPAIR_IGNORES_HANDED_ON)
#define names_cell(index) false
#elif defined(BUG_REPAIR_TRUSTS_STAMP)
#define names_cell(index) true
#elif defined(BUG_REPAIR_IGNORES_LAP)
#define names_cell(index) (!((index) & VOID) && ((index) & MASK) == cell)
#elif defined(BUG_REPAIR_IGNORES_WRAP)
#define names_cell(index) ((index) == cell)
#elif defined(BUG_REPAIR_IGNORES_VOID)
#define names_cell(index) ((index) % WRAP == cell)
#else
#define names_cell(index) (!((index) & VOID) && (index) % WRAP == cell)
#endif

inline find_orphan()
{
	step;
	orphan[cell] = (word_member(word[cell]) == dead -> word[cell] : 0);
	if
	:: orphan[cell] && (orphan[cell] & STATE_MASK) == STAMPED ->
#ifdef GROWS
		step;
		block = newest;
#endif
		ring = word_ring(orphan[cell]);
		position = word_position(orphan[cell]);
		step;
		orphan[cell] = (names_cell(entry_index(position, slot(position))) ->
			0 : orphan[cell]);
		block = 0; ring = 0; position = 0
	:: else
	fi
}

/* The roster's lock lets one repair run at a time. */
active proctype repairer()
{
	byte me = REPAIRER, dead, block, ring, position, cell, cells;

	atomic {
		do
		:: if
			:: step_when(unrepaired & only(1)) -> dead = 1
			:: step_when(unrepaired & only(2)) -> dead = 2
			:: step_when(unrepaired & only(3)) -> dead = 3
			fi;
			cells = CELLS << newest;
			for (cell : 0 .. cells - 1) {
				find_orphan()
			}
			cell = 0; cells = 0;
			call(TAKE_BACK);
			unrepaired = unrepaired & ~only(dead);
			dead = 0
		od
	}
}
