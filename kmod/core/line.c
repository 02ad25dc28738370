// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The wait line. Threads, futures and io_uring commands stand in it together.
 *
 * A waiter is never woken to try again. The line gets the cell for it and takes
 * it off, in one step under the lock, where a timeout or cancel is decided too.
 */
#include "core.h"

/* Must a newcomer stand behind those who wait? */
static bool keeps_order(struct weir_core *core, enum weir_side side)
{
	const struct weir_line *line = &core->lines[side];

	/* A worker that is awake should not wait for one that is asleep. */
	if (core->crew && side == WEIR_RECEIVERS)
		return false;
	/* A thread must not pass its own asynchronous requests. */
	return line->async ||
	       (line->count && core->config.flags & WEIR_CONFIG_FAIR);
}

/* What the fast paths must know, given who waits and what the core keeps. */
static u32 wanted_flags(struct weir_core *core)
{
	const struct weir_ioc_config *config = &core->config;
	u32 flags = core->clock.stopped;

	for (int side = 0; side < WEIR_SIDES; side++) {
		struct weir_line *line = &core->lines[side];

		if (line->count || line->polled)
			flags |= WEIR_FLAG_WAKE(side);
		if (keeps_order(core, side))
			flags |= WEIR_FLAG_LINE(side);
	}
	if (core->terminated) {
		flags |= WEIR_FLAG_ASK(WEIR_SENDERS);
		/* The last ack ends the stream. */
		if (flags & WEIR_FLAG_WAKE(WEIR_RECEIVERS))
			flags |= WEIR_FLAG_WAKE(WEIR_SENDERS);
	}
	if (weir_store_is_oversized(core))
		flags |= WEIR_FLAG_ASK(WEIR_SENDERS);
	if (core->retries ||
	    (WEIR_OS_TICKS_IN_CALLS && (core->delayed || config->lease_ns)))
		flags |= WEIR_FLAG_ASK(WEIR_RECEIVERS);
	if (core->crew)
		flags |= weir_crew_flags(core);
	if (config->overflow != WEIR_FULL_WAIT ||
	    (config->flags & WEIR_CONFIG_ELASTIC &&
	     config->capacity < config->max_capacity))
		flags |= WEIR_FLAG_POLICY;
	if (core->frozen)
		flags |= WEIR_FLAG_ASK(WEIR_SENDERS) |
			 WEIR_FLAG_ASK(WEIR_RECEIVERS);
	if (core->removed)
		flags |= WEIR_FLAG_REMOVED | WEIR_FLAG_ASK(WEIR_SENDERS) |
			 WEIR_FLAG_ASK(WEIR_RECEIVERS);
	return flags;
}

static void weir_line_publish(struct weir_core *core, u32 flags)
{
	if (flags == core->flags)
		return;
	/* Each pairs with the compare-and-swap in weir_ring_fill(). */
	smp_store_mb(core->flags, flags);
	/* The same, for those who map the queue. */
	smp_store_mb(core->map.header->flags, flags);
}

/* The waiter may be gone as soon as this returns. */
void weir_line_finish(struct weir_core *core, struct weir_waiter *waiter,
		      int result)
{
	struct weir_line *line = waiter->line;

	lockdep_assert_held(&core->lock);

	list_del(&waiter->link);
	line->count--;
	line->async -= waiter->async;
	weir_alarm_clear(core, &waiter->deadline);
	waiter->result = result;
	if (!waiter->parked)
		return;
	if (waiter->parked_at) {
		u64 waited_ns = ktime_get() - waiter->parked_at;

		weir_wait_count(&core->wait_times[waiter->side], waited_ns);
		trace_weir_wake(core, waiter, waited_ns);
	}
	/* Its caller, who would run the pump, may be busy or gone. */
	if (core->config.type == WEIR_TYPE_TOPIC &&
	    waiter->want != WEIR_WANT_CELL)
		weir_host_pump_later(core);
	waiter->wake(waiter);
}

void weir_line_finish_all(struct weir_core *core, struct weir_line *line,
			  int result)
{
	while (line->count) {
		weir_line_finish(core,
				 list_first_entry(&line->waiters,
						  struct weir_waiter, link),
				 result);
		cond_resched();
	}
}

static void serve_side(struct weir_core *core, enum weir_side side)
{
	struct list_head *waiters = &core->lines[side].waiters;

	while (!list_empty(waiters)) {
		struct weir_waiter *first =
			list_first_entry(waiters, struct weir_waiter, link);
		int result = weir_grant(core, first);

		if (result == -EAGAIN)
			break;
		weir_line_finish(core, first, result);
		cond_resched();
	}
}

/* The end may come for a later waiter first: its process is the last holder. */
static void serve_ended(struct weir_core *core)
{
	struct list_head *waiters = &core->lines[WEIR_RECEIVERS].waiters;
	struct weir_waiter *waiter, *next;
	u32 holder;

	if (list_empty(waiters))
		return;
	holder = weir_state_holder(core);
	if (holder == WEIR_HOLDERS_MANY)
		return;
	list_for_each_entry_safe(waiter, next, waiters, link) {
		if (holder == WEIR_HOLDERS_NONE || holder == waiter->member)
			weir_line_finish(core, waiter, -EPIPE);
		cond_resched();
	}
}

/*
 * A poller that is woken polls again before it reports anything, and that asks
 * for the next wake-up. So even an edge-triggered one misses nothing, although
 * a stream of puts costs only one kick for each time that it looks.
 */
static void serve_pollers(struct weir_core *core)
{
	struct weir_line *lines = core->lines;
	bool wake = false;

	for (int side = 0; side < WEIR_SIDES; side++) {
		if (lines[side].polled &&
		    (core->sealed || weir_state_ready(core, side))) {
			lines[side].polled = false;
			wake = true;
		}
	}
	if (wake)
		weir_host_wake_pollers(core);
}

/* Brings waiters, pollers and flags up to date with the rings and lists. */
void weir_line_serve(struct weir_core *core)
{
	lockdep_assert_held(&core->lock);

	/* Raise the flags, then look: a put after the look will kick. */
	weir_line_publish(core, core->flags | wanted_flags(core));

	if (core->crew && (!core->frozen || core->removed))
		weir_crew_serve(core);
	weir_store_trim(core);
	serve_side(core, WEIR_SENDERS);
	if (core->terminated && !core->sealed &&
	    !core->lines[WEIR_SENDERS].count)
		weir_state_seal(core, true);
	serve_side(core, WEIR_RECEIVERS);
	serve_ended(core);
	if (core->news)
		serve_pollers(core);
	core->news = false;
	if (core->crew)
		weir_crew_show(core);

	weir_line_publish(core, wanted_flags(core));
}

/* Ends every locked section that may have changed something. */
void weir_core_unlock(struct weir_core *core)
{
	weir_line_serve(core);
	mutex_unlock(&core->lock);
}

/*
 * For whoever put a cell and then saw WEIR_FLAG_WAKE, or may have outgrown a
 * block. Returns the number of the newest.
 */
u32 weir_core_kick(struct weir_core *core)
{
	mutex_lock(&core->lock);
	core->news = true;
	weir_core_unlock(core);
	return weir_core_newest(core) - core->map.blocks;
}

static void deadline_passed(struct weir_core *core, struct weir_alarm *alarm)
{
	weir_line_finish(core,
			 container_of(alarm, struct weir_waiter, deadline),
			 -ETIMEDOUT);
}

static void stand_in(struct weir_line *line, struct weir_waiter *waiter)
{
	weir_alarm_init(&waiter->deadline);
	waiter->result = WEIR_PARKED;
	waiter->line = line;
	waiter->parked_at = 0;
	list_add_tail(&waiter->link, &line->waiters);
	line->count++;
	line->async += waiter->async;
}

static void keep_time(struct weir_core *core, struct weir_waiter *waiter,
		      ktime_t deadline)
{
	if (waiter->async && deadline != WEIR_DEADLINE_NEVER)
		weir_alarm_set(core, &waiter->deadline, deadline,
			       deadline_passed);
}

/* Parks @waiter in a line that the host serves. Returns as weir_line_join(). */
int weir_line_watch(struct weir_core *core, struct weir_line *line,
		    struct weir_waiter *waiter, ktime_t deadline)
{
	lockdep_assert_held(&core->lock);

	if (deadline <= WEIR_DEADLINE_NOW)
		return -EAGAIN;
	waiter->want = WEIR_WANT_EVENT;
	waiter->parked = true;
	stand_in(line, waiter);
	keep_time(core, waiter, deadline);
	return WEIR_PARKED;
}

/* With nobody ahead and no need to wait, no flag has to go up and come down. */
static int serve_at_once(struct weir_core *core, struct weir_waiter *waiter)
{
	if (core->lines[waiter->side].count || core->terminated)
		return -EAGAIN;
	waiter->parked = false;
	waiter->result = weir_grant(core, waiter);
	return waiter->result;
}

/*
 * Returns the waiter's result if it can be served at once. Otherwise that is
 * WEIR_PARKED, or -EAGAIN if @deadline says not to wait.
 */
int weir_line_join(struct weir_core *core, struct weir_waiter *waiter,
		   ktime_t deadline)
{
	int result;

	mutex_lock(&core->lock);
	result = serve_at_once(core, waiter);
	if (result != -EAGAIN) {
		weir_core_unlock(core);
		return result;
	}
	stand_in(&core->lines[waiter->side], waiter);

	/* It must complete after the sends before it, so by the same route. */
	waiter->parked = waiter->want == WEIR_WANT_SEAL;
	if (waiter->parked) {
		weir_core_unlock(core);
		return WEIR_PARKED;
	}
	if (waiter->side == WEIR_SENDERS && core->terminated && !core->removed)
		weir_line_finish(core, waiter, -EPIPE);
	weir_line_serve(core);

	if (waiter->result == WEIR_PARKED) {
		if (deadline <= WEIR_DEADLINE_NOW) {
			weir_line_finish(core, waiter, -EAGAIN);
			weir_line_publish(core, wanted_flags(core));
		} else {
			keep_time(core, waiter, deadline);
		}
	}
	result = waiter->result;
	waiter->parked = result == WEIR_PARKED;
	if (waiter->parked && waiter->member != WEIR_CORE_MEMBER) {
		waiter->parked_at = ktime_get();
		trace_weir_park(core, waiter);
	}
	mutex_unlock(&core->lock);
	return result;
}

/* Ends a parked waiter with @error, unless it has been served already. */
void weir_line_leave(struct weir_core *core, struct weir_waiter *waiter,
		     int error)
{
	mutex_lock(&core->lock);
	if (waiter->result == WEIR_PARKED)
		weir_line_finish(core, waiter, error);
	weir_core_unlock(core);
}
