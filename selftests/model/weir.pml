/* SPDX-License-Identifier: GPL-2.0-only */
/* The whole model. A configuration defines its settings, then includes this. */

#include "base.pml"
#include "ring.pml"
#include "core.pml"
#include "member.pml"
#if DEATHS
#include "repair.pml"
#endif

inline populate()
{
	for (ring : FREE .. READY) {
		start_ring(ORIGIN, ORIGIN)
	}
	for (i : 0 .. CELLS - 1) {
		ring = (i < QUEUED -> READY : FREE);
		word[i] = make_word(hint(TAIL), ring);
		slot(hint(TAIL)) = make_entry(hint(TAIL), i);
		hint(TAIL)++;
		on_ring[i] = true;
		data[i] = (ring == READY -> message(CORE, i + 1) : 0);
		length[i] = data[i];
		accepted = accepted | (ring == READY -> only(data[i]) : 0)
	}
	ring = 0
}

#define sleeps(m) (status[m] == ASLEEP && waiter[m].result == PARKED || \
	status[m] == POLLING && !(poll_woken & only(m)))
#define rests(m) (!status[m] || sleeps(m))
#define AT_REST (!locker && !unrepaired && rests(1) && rests(2) && rests(3))

hidden byte places[MAX_CELLS], stock[2], holders;

/* Counts the cells that a getter would find, from the head's hint on. */
inline audit_ring()
{
	stock[ring] = 0;
	j = hint(HEAD);
	do
	:: entry_lap(slot(j)) < (j & ~MASK) -> break
	:: else ->
		n = entry_index(j, slot(j));
		if
		:: n < SIZE && (word[n] & ~MEMBER_MASK) == make_word(j, ring) ->
			places[n]++;
			stock[ring]++;
			set = set | (ring == READY -> only(data[n]) : 0)
		:: else
		fi;
		j++
	od;
	skip
}

/* Whenever nobody has anything left to do, everything must be accounted for. */
inline audit()
{
	block = newest;
	set = finished;
	holders = 0;
	for (i : 0 .. SIZE - 1) {
		n = word_member(word[i]);
		places[i] = is_taken(word[i]) && kept[n] == data[i];
		set = set | (places[i] -> only(data[i]) : 0);
		holders = holders | (places[i] -> only(n) : 0)
	}
	for (ring : FREE .. READY) {
		audit_ring()
	}
	for (i : 1 .. retry_count) {
		places[retry[i - 1]]++;
		stock[READY]++;
		set = set | only(data[retry[i - 1]])
	}
	for (i : 0 .. SIZE - 1) {
		forbid(cell_lost, places[i] == 0);
		forbid(cell_doubled, places[i] > 1)
	}
	forbid(message_lost, accepted & ~set);
	for (i : 1 .. MEMBERS - 1) {
		forbid(left_asleep, sleeps(i) && stock[waiter[i].side]);
		forbid(left_asleep, sleeps(i) && terminated &&
			(waiter[i].side == SENDERS || !(holders & ~only(i))))
	}
	block = 0; ring = 0
}

active proctype auditor()
{
	byte block, ring;

	do
	:: atomic { step_when(AT_REST); d_step { audit() } }
	od
}

/* Begins a configuration's init. */
#define SETUP byte block, ring; populate()
