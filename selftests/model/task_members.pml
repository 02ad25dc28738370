/* SPDX-License-Identifier: GPL-2.0-only */
/* Submitters and workers: libuser/remote.c, client.c and serve.c. */

/* There are one or two cells. */
#define LAST (CELLS - 1)
#define has_cell(p) (phase(word[0]) == p || phase(word[LAST]) == p)
#define all_cells(p) (phase(word[0]) == p && phase(word[LAST]) == p)
#define has_results(m) (filed_at[0] == m || filed_at[LAST] == m)

/* Submitters are members 1 and 2. These are sets of tags, which count from 1. */
byte polled[MEMBERS], watched[MEMBERS];
byte delivered_by_port[MEMBERS]; /* read, but not yet handed out */
byte unsent[MEMBERS], tasks;
byte busy_submitters, busy_workers;

#define may_submit(m) (unsent[m] && has_cell(FREE))
#define sleeps(m) (!(busy_submitters & only(m)) && !polled[m] && \
	!delivered_by_port[m] && !has_results(m) && !may_submit(m))

/* A member's traits. A handler that fails ends its task in the core. */
#define MORTAL 1
#define CANCELS 2
#define FAILS 4
#define may_die (traits & MORTAL && deaths < DEATHS)

/* A step in user space, before which the process may die. */
inline user_step()
{
	step;
	if
	:: may_die -> deaths++; goto dead
	:: skip
	fi
}

inline find_cell(p)
{
	if
	:: phase(word[0]) == p -> cell = 0
	:: LAST && phase(word[LAST]) == p -> cell = LAST
	fi
}

/* A thread that sleeps already makes a task watched from the start. */
inline submit()
{
	find_cell(FREE);
	word[cell] = word_as(word[cell] + 32, FILLING, me);
	t = TASKS + 1 - unsent[me];
	unsent[me]--;
	tasks++;
	number[t] = tasks;
	cell_of[t] = cell;
	user_step();
	ticket[cell] = 0; tag[cell] = 0; value[cell] = 0;
	payload[cell] = number[t];
	user_step();
	tag[cell] = t;
	user_step();
	if
	:: ticket[cell] = me; polled[me] = polled[me] | only(t)
	:: ticket[cell] = me | WATCHED; watched[me] = watched[me] | only(t)
	fi;
	user_step();
	word[cell] = word_as(word[cell], QUEUED_UP, CORE)
}

#define is_pending(t) ((polled[me] | watched[me]) & only(t))

inline end_future()
{
	polled[me] = polled[me] & ~only(t);
	watched[me] = watched[me] & ~only(t);
	cell_of[t] = 0; number[t] = 0
}

inline settle(result)
{
	forbid(wrong_result, result != number[t] && result != OWNER_DEAD);
	end_future()
}

inline collect()
{
	user_step();
	seen = word[cell];
	mine = phase(seen) == DONE;
#ifndef BUG_COLLECT_IGNORES_DESK
	if
	:: mine -> user_step(); mine = (ticket[cell] & DESK) == me
	:: else
	fi;
#endif
#ifndef BUG_COLLECT_IGNORES_TAG
	if
	:: mine -> user_step(); mine = tag[cell] == t
	:: else
	fi;
#endif
	if
	:: mine ->
		user_step();
#ifndef BUG_COLLECT_WITHOUT_SWAP
		mine = word[cell] == seen
#endif
	:: else
	fi;
	if
	:: mine ->
		word[cell] = word_as(seen, FILLING, me);
		user_step();
		settle(value[cell]);
		put_free()
	:: else
	fi;
	seen = 0; mine = false
}

inline watch()
{
	user_step();
	ticket[cell] = ticket[cell] | WATCHED;
#ifndef BUG_WATCH_WITHOUT_LOOK
	collect();
#endif
	watched[me] = watched[me] | polled[me] & only(t);
	polled[me] = polled[me] & ~only(t)
}

inline cancel()
{
	lock();
	recall(t);
	if
	:: recalled ->
		cancelled = cancelled | only(number[t]);
		forbid(cancelled_ran, ran & cancelled);
		end_future()
	:: else
	fi;
	recalled = false;
	unlock()
}

/* A request for other tasks' results may read one that is still polled. */
inline read_result()
{
	lock();
	cell = (filed_at[0] == me -> 0 : LAST);
	filed_at[cell] = 0;
	delivered_by_port[me] = delivered_by_port[me] | only(tag[cell]);
	from_port[tag[cell]] = value[cell];
	put_free();
	unlock()
}

inline hand_out()
{
	for (t : 1 .. TASKS) {
		if
		:: delivered_by_port[me] & is_pending(t) -> settle(from_port[t])
		:: else
		fi;
		from_port[t] = 0
	}
	delivered_by_port[me] = 0
}

inline choose(tags)
{
	if
	:: tags & only(1) -> t = 1
	:: tags & only(2) -> t = 2
	:: tags & only(3) -> t = 3
	fi;
	cell = cell_of[t]
}

#define wake_when(condition) \
	step_when(condition); busy_submitters = busy_submitters | only(me)

/* After a death, the next process gets the same member id, desk and tags. */
proctype submitter(byte me, traits)
{
	KERNEL_LOCALS;
	byte t, cell_of[TASKS + 1], number[TASKS + 1], from_port[TASKS + 1];
	bool mine, recalled;

	atomic {
		skip;
born:
		open_desks = open_desks | only(me);
		unsent[me] = TASKS;
		do
		:: t = 0; cell = 0;
			busy_submitters = busy_submitters & ~only(me);
			if
			:: wake_when(may_submit(me)); submit()
			:: wake_when(polled[me]); choose(polled[me]); collect()
			:: wake_when(polled[me]); choose(polled[me]); watch()
			:: wake_when(traits & CANCELS && (polled[me] | watched[me]));
				choose((polled[me] | watched[me]));
				cancel()
			:: wake_when(has_results(me)); read_result()
			:: wake_when(delivered_by_port[me]); hand_out()
			:: wake_when(may_die); deaths++; goto dead
			fi
		od;
dead:
		for (t : 1 .. TASKS) {
			end_future();
			from_port[t] = 0
		}
		t = 0; seen = 0; mine = false;
		delivered_by_port[me] = 0;
		desk_close();
		repair();
		goto born
	}
}

inline finish_in_core()
{
	user_step();
	lock();
	desk_file();
	unlock()
}

inline hand_over()
{
	user_step();
	word[cell] = word_as(word[cell], DONE, CORE);
#ifdef BUG_DONE_BEFORE_REPLY
	user_step();
	value[cell] = payload[cell];
#endif
#ifndef BUG_WORKER_KEEPS_OLD_TICKET
	user_step();
	marks = ticket[cell];
#endif
#ifndef BUG_WORKER_IGNORES_FLAG
	if
	:: !(marks & WATCHED) -> user_step(); marks = (wants_room -> WATCHED : 0)
	:: else
	fi;
#endif
	if
	:: marks & WATCHED -> user_step(); lock(); file_if_done(); unlock()
	:: else
	fi
}

/* One that dies is replaced. */
proctype worker(byte me, traits)
{
	KERNEL_LOCALS;

	atomic {
		skip;
born:
		do
		:: cell = 0; marks = 0;
			busy_workers = busy_workers & ~only(me);
			step_when(has_cell(QUEUED_UP));
			busy_workers = busy_workers | only(me);
			find_cell(QUEUED_UP);
			word[cell] = word_as(word[cell], TAKEN, me);
			user_step();
			marks = ticket[cell];
			ticket[cell] = marks | STARTED;
			if
			:: marks & CANCELLED -> finish_in_core()
			:: else ->
				user_step();
				ran = ran | only(payload[cell]);
				forbid(cancelled_ran, ran & cancelled);
#ifndef BUG_DONE_BEFORE_REPLY
				value[cell] = payload[cell];
#endif
				if
				:: traits & FAILS -> finish_in_core()
				:: marks & DESK -> hand_over()
				:: !(marks & DESK) -> put_free()
				fi
			fi
		od;
dead:
		cell = 0; marks = 0;
		desk_close();
		repair();
		goto born
	}
}
