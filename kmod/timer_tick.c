// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a timer does when it is due.
 *
 * The tick sets the clock again, not the interrupt. So timers that cannot keep up
 * miss ticks, and cost no more than their user's share of the workers.
 */
#include "compat.h"
#include "timer.h"

static bool is_executor(const struct weir_object *object)
{
	return object->core.config.type == WEIR_TYPE_EXECUTOR;
}

/* Could a tick ever deliver this? */
int weir_tick_check(struct weir_object *object,
		    const struct weir_ioc_timer *args)
{
	struct weir_core *core = &object->core;

	if (READ_ONCE(core->flags) & WEIR_FLAG_REMOVED)
		return -EIDRM;
	if (READ_ONCE(core->terminated))
		return -EPIPE;
	if (is_executor(object) && args->task[0])
		return args->priority ? -EINVAL :
					weir_executor_check(object, args->task,
							    args->len);
	if (is_executor(object) || !(core->can & WEIR_CAN_SEND) ||
	    args->task[0])
		return -EPROTOTYPE;
	if (core->config.flags & WEIR_CONFIG_ONE_SENDER)
		return -EBUSY;
	if (args->len > core->map.msg_size)
		return -EMSGSIZE;
	return args->priority < core->config.priorities ? 0 : -EINVAL;
}

/* It takes only room that is free: no policy drops a message for a tick. */
static int send_message(struct weir_timer *timer)
{
	struct weir_core *core = &timer->object->core;
	int ret;

	mutex_lock(&core->lock);
	if (core->removed)
		ret = -EIDRM;
	else if (core->terminated)
		ret = -EPIPE;
	else
		ret = weir_grant_send(core, timer->payload, timer->len,
				      timer->priority);
	weir_core_unlock(core);
	if (!ret && timer->object->topic)
		weir_host_pump(core);
	return ret;
}

static int deliver(struct weir_timer *timer)
{
	if (is_executor(timer->object))
		return weir_executor_offer(timer->object, timer->task,
					   timer->payload, timer->len);
	return send_message(timer);
}

static void set_clock(struct weir_timer *timer, ktime_t due)
{
	timer->due = due;
	if (due)
		hrtimer_start(&timer->clock, due, HRTIMER_MODE_ABS);
}

/* The next time counts from when this one was due, so lateness never adds up. */
static bool tick(struct weir_labour *labour)
{
	struct weir_timer *timer =
		container_of(labour, struct weir_timer, labour);
	ktime_t late;
	u64 passed;
	int ret;

	guard(mutex)(&timer->lock);

	/* It may have been moved since its clock rang. */
	late = ktime_get() - timer->due;
	if (!timer->due || late < 0 || READ_ONCE(timer->object->core.frozen))
		return false;

	ret = deliver(timer);
	if (ret) {
		timer->missed++;
		timer->last_error = ret;
	} else {
		timer->runs++;
	}
	if (!timer->period || ret == -EPIPE || ret == -EIDRM) {
		set_clock(timer, 0);
		return false;
	}
	passed = late / timer->period;
	timer->missed += passed;
	set_clock(timer, ktime_add_safe(timer->due + passed * timer->period,
					timer->period));
	return false;
}

static enum hrtimer_restart ring(struct hrtimer *clock)
{
	weir_labour_start(
		&container_of(clock, struct weir_timer, clock)->labour);
	return HRTIMER_NORESTART;
}

void weir_tick_init(struct weir_timer *timer)
{
	weir_hrtimer_setup(&timer->clock, ring, CLOCK_MONOTONIC,
			   HRTIMER_MODE_ABS);
	weir_labour_init(&timer->labour, weir_work_wq, timer->quota, tick);
}

/* A time that has passed means now, and is no missed tick. */
void weir_tick_set(struct weir_timer *timer, ktime_t due, ktime_t period)
{
	guard(mutex)(&timer->lock);

	timer->period = period;
	set_clock(timer, max(due, ktime_get()));
}

/* No tick begins or goes on after this. */
void weir_tick_stop(struct weir_timer *timer)
{
	/* The work first: it could start the clock again. */
	weir_labour_stop(&timer->labour);
	hrtimer_cancel(&timer->clock);
}
