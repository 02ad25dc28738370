/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * kmod/core/. One process runs every locked section on behalf of the lock's
 * holder, so the code appears once. The lock-free paths run between its steps.
 */

#define WAKE(side) (1 << (side))
#define LINE(side) (4 << (side))
#define ASK(side) (16 << (side))
#define CLOSED(side) (LINE(side) | ASK(side))

mtype = { KICK, JOIN, TRY, LEAVE, POLL, UNDO, PUT, NACK, TAKE_BACK, TERMINATE,
	  GROW, EXPIRE };

/* A member's waiter, which also carries the arguments of its other calls. */
typedef Waiter {
	mtype result;
	byte side, index, size;
	short held
};

Waiter waiter[MEMBERS];
byte locker;
mtype request;

byte core_flags, header_flags;
byte newest;
bool terminated, sealed, news;

byte line[2 * MEMBERS]; /* for each side, members in order and then 0 */
#define in_line(side, place) line[(side) * MEMBERS + (place)]
bool polled[2];
byte pollers, poll_woken; /* sets of members on the file's wait queue */

byte retry[MAX_CELLS], retry_count, serial;
byte holder_cursor[2], first_holder;
#define NONE 0
#define MANY MEMBERS

/* What a repair's search found, or 0: the words name a member. */
short orphan[MAX_CELLS];

/* Takes the lock, and returns once the core has released it. */
inline call(what)
{
	step_when(!locker);
	locker = me;
	request = what;
	locker != me
}

inline hold_to_waiter(m)
{
	waiter[m].index = cell;
	waiter[m].held = cell_word;
	waiter[m].size = cell_length;
	drop_hold()
}

inline hold_from_waiter(m)
{
	cell = waiter[m].index;
	cell_word = waiter[m].held;
	cell_length = waiter[m].size;
	waiter[m].index = 0; waiter[m].held = 0; waiter[m].size = 0
}

/* store.c */

inline store_put(r)
{
	ring = r;
	news = true;
	ring_put();
	forbid(ring_spoilt, ret != OK)
}

inline store_rename(m)
{
	serial++;
	cell_word = make_word(serial, READY) | RETURNED | HELD | m;
	step;
	word[cell] = cell_word
}

inline store_seal()
{
	do
	:: ring_find(TAIL);
		if
		:: ret == EPIPE -> break
		:: else
		fi;
		step;
		if
		:: slot(position) == entry -> slot(position) = entry | SEALED; break
		:: else -> drop_probe()
		fi
	od;
	drop_probe()
}

/*
 * Nobody sees the new ring yet, and the old one's entries no longer change, so
 * the copy needs no steps.
 */
inline start_ring(head, tail)
{
	d_step {
		for (i : tail - SIZE .. tail - 1) {
			slot(i) = (block && i >= head ->
				make_entry(i, slot_in(0, i) & (CELLS - 1)) :
				make_entry(i, 0) | VOID)
		}
#ifndef BUG_GROWTH_DROPS_SEAL
		slot(tail) = slot(tail) | (sealed && ring != FREE -> SEALED : 0);
#endif
		hint(HEAD) = head;
		hint(TAIL) = tail
	}
}

inline store_grow()
{
	for (ring : FREE .. READY) {
#ifndef BUG_GROWTH_WITHOUT_SEAL
		store_seal();
#endif
		ring_find(HEAD);
		cursor = position;
		drop_probe();
		ring_find(TAIL);
		block = 1;
		start_ring(cursor, position);
		block = 0; cursor = 0;
		drop_probe()
	}
	step;
	newest = 1;
	block = 1;
	for (cursor : CELLS .. MAX_CELLS - 1) {
		cell = cursor;
		cell_word = HELD | CORE;
		store_put(FREE)
	}
	cursor = 0
}

/* retry.c */

inline retry_return(goes_first)
{
	forbid(cell_doubled, on_ring[cell] || retry_count == MAX_CELLS);
	store_rename(CORE);
	d_step {
		i = retry_count;
		do
		:: goes_first && i -> retry[i] = retry[i - 1]; i--
		:: else -> break
		od;
		retry[i] = cell;
		retry_count++;
		delivered = delivered & ~only(length[cell]);
		overtaken = overtaken | only(length[cell])
	};
	news = true;
	drop_hold()
}

inline retry_get(m)
{
	d_step {
		cell = retry[0];
		cell_length = length[cell];
		retry_count--;
		for (i : 1 .. retry_count) {
			retry[i - 1] = retry[i]
		}
		retry[retry_count] = 0
	};
	store_rename(m);
#ifndef BUG_HOLDERS_NOT_FORGOTTEN
	holder_cursor[0] = 0;
	first_holder = NONE;
#endif
	ret = OK
}

/* state.c */

/* Leaves OK in ret if a call from side @which would return at once. */
inline state_ready(which)
{
	if
	:: which == SENDERS && terminated -> ret = OK
	:: else ->
		ring = which;
		ring_find(HEAD);
		drop_probe();
		ret = (which == RECEIVERS && retry_count -> OK : ret)
	fi
}

inline next_holder(at, except, result)
{
	do
	:: at == SIZE -> result = NONE; break
	:: else ->
		step;
		if
		:: is_taken(word[at]) && word_member(word[at]) != except ->
			result = word_member(word[at]);
			break
		:: else -> at++
		fi
	od
}

inline state_holder()
{
	if
	:: sealed -> state_ready(RECEIVERS)
	:: else -> ret = OK
	fi;
	if
	:: ret == OK -> holder = MANY
	:: else ->
#ifndef BUG_END_IGNORES_HOLDERS
		next_holder(holder_cursor[0], CORE, holder);
#endif
		if
		:: holder != NONE ->
			holder_cursor[1] = (holder == first_holder ->
				holder_cursor[1] : holder_cursor[0]);
			first_holder = holder;
			next_holder(holder_cursor[1], first_holder, holder);
			holder = (holder == NONE -> first_holder : MANY)
		:: else
		fi
	fi
}

/* line.c */

#define waits(side) (in_line(side, 0) || polled[side])
#ifdef FAIR
#define line_flag(side) (in_line(side, 0) -> LINE(side) : 0)
#else
#define line_flag(side) 0
#endif
#define side_flags(side) ((waits(side) -> WAKE(side) : 0) | line_flag(side))
#ifdef BUG_LAST_ACK_DOES_NOT_KICK
#define END_FLAGS ASK(SENDERS)
#else
#define END_FLAGS (ASK(SENDERS) | (waits(RECEIVERS) -> WAKE(SENDERS) : 0))
#endif
#ifdef BUG_NO_RETRY_FLAG
#define RETRY_FLAGS 0
#else
#define RETRY_FLAGS ASK(RECEIVERS)
#endif
#define WANTED_FLAGS (side_flags(SENDERS) | side_flags(RECEIVERS) | \
	(terminated -> END_FLAGS : 0) | (retry_count -> RETRY_FLAGS : 0))

#ifdef STORE_BUFFER
/* The store to the header may be delayed past later loads, until a drain. */
bool buffered;
byte buffered_flags;

active proctype store_buffer()
{
	do
	:: atomic {
		step_when(buffered);
		header_flags = buffered_flags;
		buffered = false; buffered_flags = 0
	}
	od
}
#define drain (!buffered)
#else
#define drain skip
#endif

/* Publishes the wanted flags, and keeps those in @old. */
inline line_publish(old)
{
	if
	:: core_flags != (old | WANTED_FLAGS) ->
#ifdef BOTH_DOORS
		step;
#endif
		core_flags = old | WANTED_FLAGS;
#ifdef STORE_BUFFER
		drain; /* the buffer has room for one store */
		buffered_flags = core_flags;
		buffered = true;
#ifndef BUG_NO_BARRIER_AFTER_FLAG
		drain
#endif
#else
		step;
		header_flags = core_flags
#endif
	:: else
	fi
}

#define UNFINISHED (accepted & ~finished)

inline line_finish(m, outcome)
{
	d_step {
		n = m;
		j = waiter[n].side;
		i = 0;
		do
		:: in_line(j, i) != n -> i++
		:: else -> break
		od;
		do
		:: in_line(j, i) -> in_line(j, i) = in_line(j, i + 1); i++
		:: else -> break
		od;
		waiter[n].result = outcome;
		if
		:: outcome == EPIPE && j == RECEIVERS && status[n] != DYING ->
			forbid(early_end, UNFINISHED & ~only(kept[n]));
			told_end = told_end | only(n)
		:: else
		fi
	}
}

inline serve_side()
{
	do
	:: !in_line(side, 0) -> break
	:: else ->
		if
#if DEATHS || NACKS || defined(EXPIRES)
		:: side == RECEIVERS && retry_count -> retry_get(in_line(side, 0))
#endif
		:: else -> ring = side; ring_get(HELD | in_line(side, 0))
		fi;
		forbid(ring_spoilt, ret == EPIPE && !(sealed && side == RECEIVERS));
		if
		:: ret != OK -> break
		:: else
		fi;
		hold_to_waiter(in_line(side, 0));
		line_finish(in_line(side, 0), OK)
	od
}

#ifdef BUG_END_ONLY_FOR_FIRST_WAITER
#define at_its_end(m) (m && !cursor && (holder == NONE || holder == m))
#else
#define at_its_end(m) (m && (holder == NONE || holder == m))
#endif

inline serve_ended()
{
	if
	:: in_line(RECEIVERS, 0) ->
		state_holder();
		do
		:: !in_line(RECEIVERS, cursor) -> break
		:: at_its_end(in_line(RECEIVERS, cursor)) ->
			line_finish(in_line(RECEIVERS, cursor), EPIPE)
		:: else -> cursor++
		od;
		cursor = 0; holder = 0
	:: else
	fi
}

inline serve_pollers()
{
	for (side : SENDERS .. RECEIVERS) {
		if
		:: news && polled[side] && !sealed -> state_ready(side)
		:: else -> ret = (news && polled[side] -> OK : 0)
		fi;
		polled[side] = polled[side] && ret != OK;
		wake = wake || ret == OK
	}
	poll_woken = poll_woken | (wake -> pollers : 0);
	wake = false
}

inline line_serve()
{
#ifndef BUG_NO_LOOK_AFTER_FLAG
	line_publish(core_flags);
#endif
	for (side : SENDERS .. RECEIVERS) {
		serve_side();
#ifdef TERMINATES
		if
		:: terminated && !sealed && !in_line(SENDERS, 0) ->
			ring = READY;
#ifndef BUG_END_WITHOUT_SEAL
			store_seal();
#endif
			sealed = true;
			news = true
		:: else
		fi
#endif
	}
#ifdef TERMINATES
	serve_ended();
#endif
#ifdef POLLERS
	serve_pollers();
#endif
	news = false; side = 0; ring = 0; ret = 0;
	line_publish(0)
}

inline line_join()
{
	d_step {
		i = 0;
		do
		:: in_line(waiter[locker].side, i) -> i++
		:: else -> break
		od;
		in_line(waiter[locker].side, i) = locker;
		waiter[locker].result = PARKED
	};
	if
	:: waiter[locker].side == SENDERS && terminated -> line_finish(locker, EPIPE)
	:: else
	fi
}

/* handle.c */
inline poll_events()
{
	state_ready(waiter[locker].side);
	if
	:: ret != OK && waiter[locker].side == RECEIVERS ->
		state_holder();
		ret = (holder == NONE || holder == locker -> OK : EAGAIN);
		holder = 0
	:: else
	fi;
	waiter[locker].result = (ret == OK -> OK : EAGAIN)
}

/* repair.c. The order in which messages go back is not checked, so any will do. */
inline take_back()
{
	for (cursor : 0 .. MAX_CELLS - 1) {
		if
		:: orphan[cursor] ->
			step;
			if
#ifndef BUG_TAKE_BACK_WITHOUT_SWAP
			:: word[cursor] != orphan[cursor]
#endif
			:: else ->
				forbid(cell_doubled, on_ring[cursor]);
				cell = cursor;
				cell_word = word_in(orphan[cell] & ~MEMBER_MASK, HELD);
				word[cell] = cell_word;
				if
#ifndef BUG_REPAIR_FREES_MESSAGES
				:: is_taken(orphan[cell]) ->
					forbid(early_end, told_end &
						~only(word_member(orphan[cell])));
					retry_return(false)
#endif
				:: else -> store_put(FREE)
				fi
			fi;
			orphan[cursor] = 0
		:: else
		fi
	}
	cursor = 0;
	news = true
}

/* The part of a locked section that comes before weir_line_serve(). */
inline begin_request()
{
	if
	:: request == KICK -> news = true
	:: request == JOIN || request == TRY -> line_join()
#if DEATHS || TIMEOUTS
	:: request == LEAVE ->
		if
		:: waiter[locker].result == PARKED -> line_finish(locker, ETIMEDOUT)
		:: else ->
#ifdef BUG_TIMEOUT_IGNORES_GRANT
			waiter[locker].result = ETIMEDOUT
#else
			skip
#endif
		fi
#endif
#if DEATHS || defined(TERMINATES) || defined(GROWS)
	:: request == UNDO || request == PUT ->
		hold_from_waiter(locker);
		if
#if DEATHS
		:: request == UNDO && word_ring(cell_word) != FREE -> retry_return(true)
#endif
		:: else ->
			ring = (request == PUT && !sealed -> waiter[locker].side : FREE);
			store_put(ring)
		fi
#endif
#if NACKS
	:: request == NACK ->
		hold_from_waiter(locker);
		lease_end();
		if
		:: ret == OK -> retry_return(false)
		:: else -> drop_hold()
		fi
#endif
#ifdef EXPIRES
	:: request == EXPIRE ->
		select (cell : 0 .. MAX_CELLS - 1);
		step;
		if
		:: is_taken(word[cell]) && (word[cell] & LEASED) ->
			cell_word = word_in(word[cell], HELD);
			word[cell] = cell_word;
			retry_return(false)
		:: else -> drop_hold()
		fi
#endif
#if DEATHS
	:: request == TAKE_BACK -> take_back()
#endif
#ifdef POLLERS
	:: request == POLL ->
#ifdef BUG_POLL_LOOKS_BEFORE_FLAG
		poll_events();
#endif
		polled[waiter[locker].side] = true
#endif
#ifdef TERMINATES
	:: request == TERMINATE ->
		terminated = true;
#ifdef POLLERS
		polled[SENDERS] = true;
#endif
		news = true;
		do
		:: in_line(SENDERS, 0) -> line_finish(in_line(SENDERS, 0), EPIPE)
		:: else -> break
		od
#endif
#ifdef GROWS
	:: request == GROW -> store_grow()
#endif
	fi
}

/* The part that comes after it. */
inline end_request()
{
	if
#ifdef NO_WAITS
	:: request == TRY && waiter[locker].result == PARKED ->
		line_finish(locker, EAGAIN);
		line_publish(0)
#endif
#if defined(POLLERS) && !defined(BUG_POLL_LOOKS_BEFORE_FLAG)
	:: request == POLL -> poll_events()
#endif
	:: else
	fi
}

active proctype core()
{
	RING_LOCALS;
	byte me = CORE, side, cursor, holder;
	bool wake;

	atomic {
		do
		:: locker ->
			block = newest;
			begin_request();
			if
#ifdef BUG_NO_RERUN_AFTER_REPAIR
			:: request == TAKE_BACK && !retry_count
#endif
			:: else -> line_serve()
			fi;
			end_request();
			/* The unlock is a release, so it follows the stores. */
			drain;
			block = 0; ring = 0; ret = 0; request = 0; locker = 0
		od
	}
}
