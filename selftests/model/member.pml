/* SPDX-License-Identifier: GPL-2.0-only */
/* A member's calls: libuser/mapped.[ch], kmod/core/transfer.c and kmod/call.c. */

/* A role is one of the first three, and any of the rest. */
#define SENDS 1
#define RECVS 2
#define TAKES 4 /* and acks, or nacks while NACKS lasts */
#define KEEPS 8 /* acks its first message last */
#define MORTAL 16 /* may die while DEATHS lasts */
#define REBORN 32 /* after a repair, a new member gets its id and goes on */
#define TIMED 64 /* may time out while TIMEOUTS lasts, and then calls again */
#define TRIES 128 /* never waits; needs NO_WAITS */
#define POLLS 256 /* waits in an edge-triggered poll; needs POLLERS */
#define IOCTL 512 /* does not map the queue; needs BOTH_DOORS */

#define FOREVER 255 /* as a number of calls */

byte mortals, unrepaired;
byte nacks, timeouts;

#define MY_SIDE (role & SENDS -> SENDERS : RECEIVERS)
#define FLAGS (in_kernel -> core_flags : header_flags)
#define NEWEST (in_kernel -> newest : known)

/* After meeting a seal. */
inline catch_up()
{
	call(KICK);
	known = newest
}

inline sleep_in_line()
{
	status[me] = ASLEEP;
	if
	:: step_when(waiter[me].result != PARKED) -> status[me] = RUNNING
#if TIMEOUTS
	:: step_when((role & TIMED) && timeouts < TIMEOUTS) ->
		status[me] = RUNNING;
		timeouts++;
		call(LEAVE)
#endif
	fi
}

/*
 * The code tries the ring several times before it joins the line. A try that
 * fails writes nothing, so one stands for them all.
 */
inline acquire()
{
	do
	:: step;
#if NACKS && defined(NO_WAITS)
		owed = ((role & TRIES) && !locker && retry_count -> word[retry[0]] : 0);
#endif
		if
		:: FLAGS & CLOSED(MY_SIDE) -> ret = EPIPE; break
		:: else
		fi;
#ifdef GROWS
		if
		:: in_kernel -> step
		:: else
		fi;
		block = NEWEST;
#endif
		ring = MY_SIDE;
		ring_get(((role & TAKES) && !in_kernel -> LEASED : HELD) | me);
		block = 0; ring = 0;
		if
#ifdef GROWS
		:: ret == EPIPE && !in_kernel && !known ->
			catch_up();
			if
			:: !known -> break
			:: else
			fi
#endif
		:: else -> break
		fi
	od;
	if
	:: ret == OK || ret == EAGAIN && (role & (TRIES | POLLS))
	:: else ->
		ret = 0;
		waiter[me].side = MY_SIDE;
		call((role & (TRIES | POLLS) -> TRY : JOIN));
		if
		:: waiter[me].result == PARKED -> sleep_in_line()
		:: else
		fi;
		ret = waiter[me].result;
		waiter[me].result = 0;
		hold_from_waiter(me)
	fi;
	/* A message that had come back before the call must not be missed. */
	forbid(message_hidden, ret == EAGAIN && owed && word[retry[0]] == owed);
	owed = 0
}

#ifdef BUG_NO_BARRIER_AFTER_PUT
#define FLAGS_AFTER_PUT early_flags
#else
#define FLAGS_AFTER_PUT FLAGS
#endif

/*
 * weir_mapped_put_slowly(), up to the put in commit_one() or ack_one(). A break
 * leaves the loop in put().
 */
inline put_slowly()
{
	lease_begin();
	in_kernel = true;
	lease_end();
	if
	:: ret != OK -> drop_hold(); break
	:: ret == OK && ring == READY -> step
	:: else
	fi;
	if
	:: ring == READY && terminated ->
		hold_to_waiter(me);
		call(UNDO);
		break
	:: else
	fi
}

inline put()
{
	do
	::
#ifdef GROWS
		if
		:: in_kernel -> step
		:: else
		fi;
		block = NEWEST;
#endif
		ring_put();
		block = 0;
		if
		:: ret == OK ->
			step;
			if
			:: FLAGS_AFTER_PUT & WAKE(ring) -> ring = 0; call(KICK)
			:: else
			fi;
			break
#if defined(TERMINATES) || defined(GROWS)
		:: ret != OK && in_kernel ->
			waiter[me].side = ring;
			hold_to_waiter(me);
			call(PUT);
			break
		:: ret != OK && !in_kernel -> put_slowly()
#endif
		fi
	od;
	ring = 0; ret = 0;
#ifdef GROWS
	if
	:: in_kernel && !(role & IOCTL) && !known -> catch_up()
	:: else
	fi;
#endif
	in_kernel = (role & IOCTL) != 0
}

inline write_message()
{
	sent++;
	cell_length = message(me, sent);
#ifndef BUG_PUT_BEFORE_DATA
	step;
	data[cell] = cell_length;
#endif
	step;
	length[cell] = cell_length;
#ifdef BUG_PUT_BEFORE_DATA
	late_cell = cell
#endif
}

inline read_message()
{
	step;
	if
#ifdef EXPIRES
	/* What an expired lease shows is not promised to be whole. */
	:: word[cell] != cell_word
#endif
	:: else ->
		forbid(message_torn, data[cell] != cell_length);
		forbid(message_doubled, delivered & only(cell_length));
		forbid(message_doubled, !(accepted & only(cell_length)));
		forbid(out_of_order, seen & sent_after(cell_length) &&
			!(overtaken & only(cell_length)));
		delivered = delivered | only(cell_length);
		seen = seen | only(cell_length)
	fi
}

/* After the first time it polls only when woken, as epoll does with EPOLLET. */
inline wait_for_edge()
{
	do
	:: if
		:: pollers & only(me) ->
			status[me] = POLLING;
			step_when(poll_woken & only(me));
			status[me] = RUNNING;
			poll_woken = poll_woken & ~only(me)
		:: else -> pollers = pollers | only(me)
		fi;
		waiter[me].side = MY_SIDE;
		call(POLL);
		ret = waiter[me].result;
		waiter[me].result = 0;
		if
		:: ret == OK -> break
		:: else
		fi
	od
}

/* Gets a cell and uses it. Leaves OK in ret if it is then to be put on "ring". */
inline begin_call()
{
	acquire();
	calls = (ret == EPIPE -> 0 :
		calls - (calls != FOREVER && (ret == OK || (role & TRIES))));
	if
#ifdef POLLERS
	:: ret == EAGAIN && (role & POLLS) -> wait_for_edge(); ret = 0
#endif
	:: ret == OK && (role & SENDS) -> write_message(); ring = READY
	:: ret == OK && !(role & SENDS) ->
		if
		:: (role & TAKES) && !(cell_word & LEASED) -> lease_begin()
		:: else
		fi;
		read_message();
		if
		:: (role & KEEPS) && !kept[me] ->
			kept[me] = cell_length;
			kept_cell = cell; kept_word = cell_word;
			drop_hold();
			ret = 0
#if NACKS
		:: (role & TAKES) && !((role & KEEPS) && !kept[me]) && nacks < NACKS ->
			nacks++;
			hold_to_waiter(me);
			ret = 0;
			call(NACK)
#endif
		:: !((role & KEEPS) && !kept[me])
		fi
	:: else -> drop_hold(); ret = 0
	fi
}

inline work()
{
	do
	:: if
		:: calls -> begin_call()
		:: !calls && kept[me] ->
			cell = kept_cell; cell_word = kept_word; cell_length = kept[me];
			kept_cell = 0; kept_word = 0;
			ret = OK
		:: else -> break
		fi;
		if
		:: ret == OK && (role & TAKES) -> lease_end()
		:: else
		fi;
		kept[me] = (kept_word -> kept[me] : 0);
		if
		:: ret == OK ->
			finished = finished | (ring == FREE -> only(cell_length) : 0);
			put();
#ifdef BUG_PUT_BEFORE_DATA
			if
			:: role & SENDS -> step; data[late_cell] = message(me, sent)
			:: else
			fi
#endif
		:: else -> drop_hold(); ret = 0
		fi
	od
}

/* A thread that is killed in its sleep leaves the line and gives back its grant. */
inline die()
{
	watch(0);
	drop_probe();
	drop_hold();
	block = 0; ring = 0; stride = 0; galloping = false; ret = 0; owed = 0;
	seen = 0; known = 0; kept_cell = 0; kept_word = 0; kept[me] = 0;
	in_kernel = (role & IOCTL) != 0;
	calls = (role & REBORN -> calls : 0);
	told_end = told_end & ~only(me); /* what it kept may now go round again */
	pollers = pollers & ~only(me);
	poll_woken = poll_woken & ~only(me);
	if
#ifndef BUG_DEAD_WAITER_STAYS
	:: waiter[me].result ->
		call(LEAVE);
		if
		:: waiter[me].result == OK -> call(UNDO)
		:: else
		fi;
		waiter[me].result = 0
#endif
	:: else -> waiter[me].index = 0; waiter[me].held = 0; waiter[me].size = 0
	fi;
	unrepaired = unrepaired | only(me)
}

proctype member(byte me; short role; byte calls)
{
	RING_LOCALS;
	bool in_kernel = (role & IOCTL) != 0;
	byte known; /* the newest block that the library has heard of */
	byte sent, kept_cell;
	short kept_word, owed;
	int seen;
#ifdef BUG_PUT_BEFORE_DATA
	byte late_cell;
#endif

	atomic {
#if DEATHS
		do
		:: { work(); break } unless { status[me] == DYING };
			die();
#ifdef BUG_ID_REUSED_BEFORE_REPAIR
			step;
#else
			!(unrepaired & only(me));
#endif
			status[me] = RUNNING
		od;
#else
		work();
#endif
		status[me] = 0;
		seen = 0; known = 0;
		/* Or Spin would remove the process, in a move that adds states. */
		false
	}
}

inline start(id, role, calls)
{
	status[id] = RUNNING;
	mortals = mortals | ((role) & MORTAL -> only(id) : 0);
	run member(id, role, calls)
}

/* Makes one call, at any time: TERMINATE, GROW or EXPIRE. */
proctype manager(mtype what)
{
	atomic {
		step_when(!locker);
		locker = MANAGER;
		request = what;
		false
	}
}
