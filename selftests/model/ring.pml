/* SPDX-License-Identifier: GPL-2.0-only */
/* include/weir/cell.h and ring.h. */

#define MEMBER_MASK 3
#define STATE_MASK 12
#define STAMPED 0
#define HELD 4
#define LEASED 8
#define RETURNED 32

/* With one priority, a side has the number of the ring that it waits for. */
#define FREE 0
#define READY 1
#define SENDERS FREE
#define RECEIVERS READY

#define make_word(position, r) (((position) % WRAP) << 6 | (r) << 4)
#define word_position(w) ((w) >> 6)
#define word_ring(w) ((w) >> 4 & 1)
#define word_member(w) ((w) & MEMBER_MASK)
#define word_in(w, state) ((w) & ~STATE_MASK | (state))
#define word_spent(w) ((w) & ~16 | RETURNED)
#define is_taken(w) (((w) & STATE_MASK) && word_member(w) && word_ring(w) != FREE)

#define SEALED 128
#define VOID 64
#define ORIGIN 15 /* so that every search sees a cell's position wrap around */
#define HEAD 0
#define TAIL 1

short word[MAX_CELLS];
/* A sender writes the message to both, so they differ in a torn one. */
byte data[MAX_CELLS], length[MAX_CELLS];
byte entries[BLOCKS * 2 * MAX_CELLS];
byte hints[BLOCKS * 2 * 2];

/* These mean the ring that the caller's "block" and "ring" name. */
#define SIZE (CELLS << block)
#define MASK (SIZE - 1)
#define slot_in(b, position) \
	entries[((b) * 2 + ring) * MAX_CELLS + ((position) & ((CELLS << (b)) - 1))]
#define slot(position) slot_in(block, position)
#define hint(end) hints[(block * 2 + ring) * 2 + (end)]
#define make_entry(position, index) ((position) & ~MASK | (index))
#define entry_index(position, e) (((e) & ~SEALED) ^ ((position) & ~MASK))
#define entry_lap(e) ((e) & ~(SEALED | VOID | MASK))

#ifdef BUG_STAMP_IGNORES_POSITION
#define bears_stamp(w, position) (((w) & 63 & ~MEMBER_MASK) == ring << 4)
#else
#define bears_stamp(w, position) (((w) & ~MEMBER_MASK) == make_word(position, ring))
#endif

/* Locals are zeroed once dead, or equal states would look different. */
#define RING_LOCALS \
	byte block, ring, position, stride, entry, found, early_flags; \
	bool galloping; \
	short stamp; \
	mtype ret; \
	byte cell, cell_length; /* with cell_word, a struct weir_hold */ \
	short cell_word

/*
 * The assumption that makes wrap-around safe: a ring does not go WRAP positions
 * on while a getter is between its load of an entry and its swap of the word.
 */
#if defined(LAPS) && !defined(BUG_STALL_FOR_A_WHOLE_WRAP)
byte watched[MEMBERS * 2];
#define watch(position) watched[me * 2 + ring] = position
#define laps(m) (watched[m * 2 + ring] && position >= watched[m * 2 + ring] + WRAP)
#define may_stamp (!laps(0) && !laps(1) && !laps(2) && !laps(3))
#else
#define watch(position) skip
#define may_stamp true
#endif

inline drop_probe()
{
	watch(0);
	position = 0; entry = 0; found = 0; stamp = 0
}

inline drop_hold()
{
	cell = 0; cell_word = 0; cell_length = 0
}

inline ring_probe(end, at)
{
	step;
	entry = slot(at);
	if
	:: end == HEAD && entry_index(at, entry) < SIZE ->
		found = entry_index(at, entry);
		entry = 0;
		watch(at);
		step;
		stamp = word[found];
		ret = (bears_stamp(stamp, at) -> OK : PASSED)
	:: else ->
		ret = (entry_lap(entry) + SIZE == (at & ~MASK) ->
			(entry & SEALED -> EPIPE : EAGAIN) :
			(entry_lap(entry) >= (at & ~MASK) -> PASSED : EUCLEAN))
	fi
}

/* While the stride is not 0, this is weir_ring_search(). */
inline ring_seek(end)
{
	do
	:: ring_probe(end, (position + stride));
		if
		:: !stride && ret != PASSED -> break
		:: else ->
			galloping = ret == PASSED && (galloping || !stride);
			position = position + (ret == PASSED -> stride : 0);
			stride = (!stride -> 1 : (galloping -> stride * 2 : stride / 2));
			position = position + !stride;
			watch(0);
			ret = 0; entry = 0; found = 0; stamp = 0
		fi
	od;
	forbid(ring_spoilt, ret == EUCLEAN)
}

inline ring_hint(end)
{
	step;
	position = hint(end);
#ifdef STALE_HINTS
	do
	:: position > ORIGIN -> position--
	:: break
	od
#endif
}

inline ring_passed(end)
{
	entry = 0; found = 0; stamp = 0;
	step;
#ifdef BUG_HINT_RUNS_AHEAD
	hint(end) = position + 2
#else
	hint(end) = position + 1
#endif
}

inline ring_find(end)
{
	ring_hint(end);
	ring_seek(end)
}

inline ring_get(owner)
{
	ring_hint(HEAD);
	do
	:: ring_seek(HEAD);
		if
		:: ret != OK -> break
		:: ret == OK && ring != FREE -> step; cell_length = length[found]
		:: else
		fi;
		step;
		watch(0);
		if
#ifndef BUG_GET_WITHOUT_SWAP
		:: word[found] != stamp ->
			cell_length = 0; found = 0; stamp = 0; ret = 0
#endif
		:: else ->
			forbid(cell_doubled, !on_ring[found]);
			cell = found;
			cell_word = stamp & ~MEMBER_MASK | owner;
			word[cell] = cell_word;
			on_ring[cell] = false;
			ring_passed(HEAD);
			break
		fi
	od;
	drop_probe()
}

#define stamp_cell word[cell] = make_word(position, ring) | word_member(cell_word)

inline ring_put()
{
	ring_hint(TAIL);
	do
	:: ring_seek(TAIL);
		if
		:: ret != EAGAIN ->
#ifndef BUG_FAILED_PUT_RETAKES
			cell_word = (ring == FREE -> word_spent(cell_word) : cell_word);
#endif
			step;
			word[cell] = cell_word;
			break
		:: else
		fi;
#ifndef BUG_STAMP_AFTER_ENTRY
		step_when(may_stamp);
		stamp_cell;
#endif
#ifdef BUG_NO_BARRIER_AFTER_PUT
		/* The caller's next load passes the store to the entry. */
		step;
		early_flags = header_flags;
#endif
		step;
		if
		:: slot(position) != entry -> entry = 0; ret = 0
		:: else ->
			forbid(cell_doubled, on_ring[cell]);
			forbid(early_end, ring == READY && told_end);
			slot(position) = make_entry(position, cell);
			on_ring[cell] = true;
			accepted = accepted | (ring == READY -> only(cell_length) : 0);
#ifdef BUG_STAMP_AFTER_ENTRY
			step;
			stamp_cell;
#endif
			drop_hold();
			ret = OK;
			ring_passed(TAIL);
			break
		fi
	od;
	drop_probe()
}

inline lease_begin()
{
	cell_word = word_in(cell_word, LEASED);
	step;
	word[cell] = cell_word
}

inline lease_end()
{
	step;
	if
#ifndef BUG_STALE_ACK_ACCEPTED
	:: word[cell] != cell_word -> ret = ESTALE
#endif
	:: else ->
		cell_word = word_in(cell_word, HELD);
		word[cell] = cell_word;
		ret = OK
	fi
}
