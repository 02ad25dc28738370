// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Messages that come back: by nack, expiry, repair, or a call that could not
 * finish. They wait on a private list, and while any do, receivers ask the core.
 */
#include "core.h"

static void deliver_again(struct weir_core *core, u32 index, bool first)
{
	u32 priority = weir_word_priority(weir_core_word(core, index));
	struct weir_hold hold;

	priority = min(priority, core->config.priorities - 1);
	weir_clock_wind(core);
	weir_store_look(core, index, &hold);
	WRITE_ONCE(hold.cell->since, core->clock.now);
	weir_list_add(core, &core->retry[priority], index, first);
	WRITE_ONCE(core->retries, core->retries + 1);
	core->news = true;
}

static void delay_passed(struct weir_core *core, struct weir_alarm *alarm)
{
	core->delayed--;
	deliver_again(core,
		      container_of(alarm, struct weir_cell_alarm, alarm)->index,
		      false);
}

/*
 * A dead-letter queue is older than the queues that use it, which orders their
 * locks; and a send there never sets anything aside, so the nesting ends.
 */
static bool dead_letter(struct weir_core *core, u32 index)
{
	struct weir_core *target = core->dead_letter;
	struct weir_hold hold;
	int ret;

	if (!target || weir_store_look(core, index, &hold))
		return false;
	mutex_lock_nested(&target->lock, SINGLE_DEPTH_NESTING);
	ret = weir_grant_send(target, hold.data, hold.len,
			      weir_word_priority(hold.word));
	weir_core_unlock(target);
	if (ret)
		return false;
	core->counters.dead_lettered++;
	weir_store_put(core, WEIR_FREE_RING, &hold);
	return true;
}

static void delay(struct weir_core *core, struct weir_cell_alarm *alarm,
		  ktime_t due)
{
	weir_store_note(core, alarm->index)->next = WEIR_NOTE_DELAYED;
	core->delayed++;
	weir_alarm_set(core, &alarm->alarm, due, delay_passed);
}

/*
 * Takes over a held message, to deliver it again at @due, or at once if that is
 * 0. One that is not @charged goes first, as if it had never left. On failure
 * the caller still holds it.
 */
int weir_retry_return(struct weir_core *core, struct weir_hold *hold,
		      bool charged, ktime_t due)
{
	struct weir_note *note = weir_store_note(core, hold->index);
	struct weir_cell_alarm *alarm = NULL;
	int ret;

	lockdep_assert_held(&core->lock);

	/* Only a scribbled word makes a cell come back twice. */
	if (note->next != WEIR_NOTE_ABROAD)
		return -EUCLEAN;
	if (due || core->config.lease_ns) {
		ret = weir_store_alarm(core, hold->index, &alarm);
		if (ret)
			return ret;
		weir_alarm_clear(core, &alarm->alarm);
	}

	/* Nobody can receive it any more, but the pool is still in use. */
	if (core->removed && core->pool)
		weir_parcel_put(core->pool, (void *)hold->data);

	if (!(hold->word & WEIR_RETURNED)) {
		note->deliveries = 0;
		note->first_word = hold->word;
	}
	if (!charged) {
		core->counters.redelivered -= note->deliveries > 0;
		core->counters.retried--;
	} else if (note->deliveries < U32_MAX - 1) {
		note->deliveries++;
	}
	weir_store_rename(core, hold, weir_word_ring(hold->word),
			  WEIR_CORE_MEMBER);

	core->news = true;
	if (note->deliveries >= core->config.max_deliveries) {
		if (core->crew && core->crew->ops->fail)
			core->crew->ops->fail(core, hold, -EOWNERDEAD);
		else if (!dead_letter(core, hold->index))
			weir_list_add(core, &core->aside, hold->index, false);
	} else if (due) {
		delay(core, alarm, due);
	} else {
		deliver_again(core, hold->index, !charged);
	}
	return 0;
}

/* The same for a restored message, which goes last and to no dead-letter queue. */
int weir_retry_adopt(struct weir_core *core, struct weir_hold *hold, u32 ring,
		     u32 deliveries, ktime_t due)
{
	struct weir_note *note = weir_store_note(core, hold->index);
	struct weir_cell_alarm *alarm = NULL;
	int ret = due ? weir_store_alarm(core, hold->index, &alarm) : 0;

	if (ret || note->next != WEIR_NOTE_ABROAD)
		return ret ?: -EUCLEAN;
	note->deliveries = min(deliveries, U32_MAX - 1);
	weir_store_rename(core, hold, ring, WEIR_CORE_MEMBER);
	/* It was never on a ring, so it is numbered in one that no queue has. */
	note->first_word = hold->word | weir_word(0, 0xf);
	core->counters.adopted++;
	if (note->deliveries >= core->config.max_deliveries)
		weir_list_add(core, &core->aside, hold->index, false);
	else if (due)
		delay(core, alarm, due);
	else
		deliver_again(core, hold->index, false);
	return 0;
}

/* Gives back a cell, of either kind, that its holder has made no use of. */
void weir_retry_undo(struct weir_core *core, struct weir_hold *hold)
{
	if (weir_word_ring(hold->word) != WEIR_FREE_RING) {
		weir_retry_return(core, hold, false, 0);
		return;
	}
	core->counters.withdrawn++;
	weir_store_put(core, WEIR_FREE_RING, hold);
}

/* As weir_ring_get(), for the messages of @priority that came back. */
int weir_retry_get(struct weir_core *core, u32 priority, u32 member, u32 room,
		   struct weir_hold *hold)
{
	struct weir_cell_list *list = &core->retry[priority];
	int ret = list->count ? weir_store_look(core, list->head, hold) :
				-EAGAIN;

	if (ret)
		return ret;
	if (hold->len > room)
		return -EMSGSIZE;

	weir_list_pop(core, list);
	WRITE_ONCE(core->retries, core->retries - 1);
	core->counters.retried++;
	weir_store_rename(core, hold, WEIR_READY_RING(priority), member);
	/* The search for holders may have gone past this cell. */
	weir_state_forget_holders(core);
	return 0;
}

/* Counts the delivery of a held message, and returns its number. */
u32 weir_retry_deliver(struct weir_core *core, const struct weir_hold *hold)
{
	u32 before = hold->word & WEIR_RETURNED ?
			     weir_store_note(core, hold->index)->deliveries :
			     0;

	core->counters.redelivered += before > 0;
	return before + 1;
}

static void lease_passed(struct weir_core *core, struct weir_alarm *alarm)
{
	struct weir_cell_alarm *lease =
		container_of(alarm, struct weir_cell_alarm, alarm);
	struct weir_hold hold;

	if (weir_lease_end(&core->map, core->newest,
			   weir_word_member(lease->word), lease->index,
			   weir_lease_of(&core->map, lease->word), &hold) &&
	    !weir_retry_return(core, &hold, true, 0))
		core->counters.expired++;
}

/* An ack through the mapping leaves its alarm behind. */
bool weir_retry_alarm_is_stale(struct weir_core *core, struct weir_alarm *alarm)
{
	struct weir_cell_alarm *lease;
	struct weir_hold hold;

	if (alarm->ring != lease_passed)
		return false;
	lease = container_of(alarm, struct weir_cell_alarm, alarm);
	weir_store_look(core, lease->index, &hold);
	return hold.word != lease->word;
}

/* Begins the lease on a held message, on a queue whose leases expire. */
void weir_retry_lease(struct weir_core *core, struct weir_hold *hold)
{
	ktime_t now = ktime_get(), span = core->config.lease_ns;
	struct weir_cell_alarm *alarm;

	mutex_lock(&core->lock);
	weir_lease_begin(hold);
	/* A scribbled ring may name a cell whose alarm is ending a delay. */
	if (weir_store_note(core, hold->index)->next == WEIR_NOTE_ABROAD &&
	    !weir_is_courier(core, weir_word_member(hold->word)) &&
	    !weir_store_alarm(core, hold->index, &alarm)) {
		alarm->word = hold->word;
		weir_alarm_set(core, &alarm->alarm,
			       now + min(span, WEIR_DEADLINE_NEVER - now),
			       lease_passed);
	}
	mutex_unlock(&core->lock);
}

/* Of the cells on the core's lists, only those set aside are out of tries. */
bool weir_retry_is_aside(struct weir_core *core, u32 index)
{
	const struct weir_note *note = weir_store_note(core, index);

	return note->next != WEIR_NOTE_ABROAD &&
	       note->next != WEIR_NOTE_DELAYED &&
	       note->deliveries >= core->config.max_deliveries;
}

u32 weir_retry_requeue(struct weir_core *core, u32 count)
{
	lockdep_assert_held(&core->lock);

	count = min(count, core->aside.count);
	for (u32 i = 0; i < count; i++) {
		u32 index = weir_list_pop(core, &core->aside);

		weir_store_note(core, index)->deliveries = 0;
		deliver_again(core, index, false);
		cond_resched();
	}
	return count;
}
