// SPDX-License-Identifier: MIT
/* The jobs that WEIR_SCHEDULED declares. */
#include <stdio.h>
#include <stdlib.h>

#include "scheduler.h"

/* Another scheduler may have them after this. */
void weir_declared_release(struct weir_declared *list)
{
	while (list) {
		struct weir_declared *declared = list;

		list = declared->next;
		weir_schedule_put(declared->job);
		declared->job = NULL;
	}
}

static int fail_in(const struct weir_declared *declared, int error)
{
	char reason[256];

	snprintf(reason, sizeof(reason), "%s", weir_last_error());
	return weir_fail(error, "cannot schedule %s: %s", declared->name,
			 reason);
}

/* A trigger that has been read, for a job that is still paused. */
struct pending {
	struct weir_timing plan;
	ktime_t first;
};

static int prepare(struct weir_scheduler *s, struct weir_declared *declared,
		   void *arg, struct weir_declared **list,
		   struct pending *pending)
{
	static const struct weir_trigger paused = { WEIR_PAUSED };
	struct weir_task task = { .fn = declared->fn, .arg = arg };
	int ret;

	if (declared->job)
		return weir_fail(-EBUSY, "a scheduler has it already");
	ret = weir_schedule_add(s, &task, &paused, 0, &declared->job);
	if (ret)
		return ret;
	declared->job->name = declared->name;
	declared->next = *list;
	*list = declared;
	return weir_timing_make(declared->trigger, declared->job,
				&pending->plan, &pending->first);
}

int weir_schedule_table(struct weir_scheduler *s,
			struct weir_declared *const *first,
			struct weir_declared *const *end, void *arg)
{
	int count = end - first, ready, ret = weir_scheduler_check(s);
	struct weir_declared *list = NULL;
	struct pending *pending;

	if (ret || count <= 0)
		return ret;
	pending = calloc(count, sizeof(*pending));
	if (!pending)
		return weir_fail_errno(-ENOMEM);
	for (ready = 0; ready < count; ready++) {
		ret = prepare(s, first[ready], arg, &list, &pending[ready]);
		if (ret)
			break;
	}

	if (ret) {
		fail_in(first[ready], ret);
		weir_declared_release(list);
	} else {
		/* None starts before all are known to be good. */
		mutex_lock(&s->lock);
		first[0]->next = s->declared;
		s->declared = list;
		for (int i = 0; i < count; i++) {
			weir_schedule_replan(first[i]->job, &pending[i].plan,
					     pending[i].first);
			weir_schedule_settle(first[i]->job);
		}
		mutex_unlock(&s->lock);
	}
	while (ready--)
		weir_timing_free(&pending[ready].plan);
	free(pending);
	return ret ?: count;
}
