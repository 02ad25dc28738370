// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Deadlines, delays and lease times, all on one timer for each queue. */
#include "core.h"

/* So that a crowd of alarms does not keep the lock from everyone else. */
#define ALARMS_PER_TICK 1024

void weir_alarm_init(struct weir_alarm *alarm)
{
	timerqueue_init(&alarm->node);
}

void weir_alarm_clear(struct weir_core *core, struct weir_alarm *alarm)
{
	lockdep_assert_held(&core->lock);

	if (timerqueue_node_queued(&alarm->node))
		timerqueue_del(&core->alarms, &alarm->node);
}

static void set_timer(struct weir_core *core, ktime_t due)
{
	WRITE_ONCE(core->timer_due, due);
	weir_host_set_timer(core);
}

void weir_alarm_set(struct weir_core *core, struct weir_alarm *alarm,
		    ktime_t due,
		    void (*ring)(struct weir_core *, struct weir_alarm *))
{
	weir_alarm_clear(core, alarm);
	alarm->node.expires = due;
	alarm->ring = ring;
	timerqueue_add(&core->alarms, &alarm->node);
	/* A timer that is too early costs one tick; moving it costs more. */
	if (due < core->timer_due)
		set_timer(core, due);
}

void weir_core_tick(struct weir_core *core)
{
	struct timerqueue_node *node;
	ktime_t now = ktime_get();

	mutex_lock(&core->lock);
	for (int i = 0; i < ALARMS_PER_TICK; i++) {
		struct weir_alarm *alarm;

		node = timerqueue_getnext(&core->alarms);
		if (!node)
			break;
		alarm = container_of(node, struct weir_alarm, node);
		if (node->expires > now &&
		    !weir_retry_alarm_is_stale(core, alarm))
			break;
		timerqueue_del(&core->alarms, node);
		alarm->ring(core, alarm);
	}
	node = timerqueue_getnext(&core->alarms);
	set_timer(core, node ? node->expires : WEIR_DEADLINE_NEVER);
	weir_core_unlock(core);
}
