// SPDX-License-Identifier: MIT
/*
 * The jobs that wait for one clock.
 *
 * Most distant jobs are timeouts, and are cancelled. Taking one out of a heap
 * touches its cold neighbours, so they wait in an array, unsorted, until the
 * earliest that was ever put there is due.
 */
#include <stdlib.h>

#include "scheduler.h"

#define DISTANT_NS NSEC_PER_SEC

static struct weir_timeline *line_of(const struct weir_schedule *job)
{
	return &job->s->lines[job->plan.clock];
}

static bool is_distant(const struct weir_schedule *job)
{
	const struct weir_scheduler *s = job->s;
	ktime_t now;

	if (job->plan.clock != WEIR_STEADY)
		return false;
	now = s->opts.flags & WEIR_MANUAL_CLOCK ?
		      weir_scheduler_now(s, WEIR_STEADY) :
		      ktime_get_coarse();
	return job->timer.expires - now > DISTANT_NS;
}

static bool make_room(struct weir_timeline *line)
{
	u32 room = 2 * line->distant_room + 16;
	struct weir_schedule **distant;

	if (line->distant_count < line->distant_room)
		return true;
	distant = reallocarray(line->distant, room, sizeof(*distant));
	if (!distant)
		return false;
	line->distant = distant;
	line->distant_room = room;
	return true;
}

void weir_timeline_add(struct weir_schedule *job)
{
	struct weir_timeline *line = line_of(job);

	if (!is_distant(job) || !make_room(line)) {
		timerqueue_add(&line->jobs, &job->timer);
		return;
	}
	if (!line->distant_count || job->timer.expires < line->distant_from)
		line->distant_from = job->timer.expires;
	line->distant[line->distant_count++] = job;
	job->distant_nr = line->distant_count;
}

/* Returns false if the job was on no timeline. */
bool weir_timeline_remove(struct weir_schedule *job)
{
	struct weir_timeline *line = line_of(job);
	struct weir_schedule *last;

	if (timerqueue_node_queued(&job->timer)) {
		timerqueue_del(&line->jobs, &job->timer);
		return true;
	}
	if (!job->distant_nr)
		return false;
	last = line->distant[--line->distant_count];
	line->distant[job->distant_nr - 1] = last;
	last->distant_nr = job->distant_nr;
	job->distant_nr = 0;
	return true;
}

static void sort_distant(struct weir_timeline *line)
{
	while (line->distant_count) {
		struct weir_schedule *job =
			line->distant[--line->distant_count];

		job->distant_nr = 0;
		timerqueue_add(&line->jobs, &job->timer);
	}
}

/* No job is due before this. */
ktime_t weir_timeline_next(const struct weir_timeline *line)
{
	struct timerqueue_node *first = timerqueue_getnext(&line->jobs);

	return min(first ? first->expires : WEIR_FOREVER,
		   line->distant_count ? line->distant_from : WEIR_FOREVER);
}

/* The earliest job that is due at @now, or NULL. */
struct weir_schedule *weir_timeline_due(struct weir_timeline *line, ktime_t now)
{
	struct timerqueue_node *first;

	if (line->distant_from <= now)
		sort_distant(line);
	first = timerqueue_getnext(&line->jobs);
	return first && first->expires <= now ?
		       container_of(first, struct weir_schedule, timer) :
		       NULL;
}

void weir_timeline_empty(struct weir_timeline *line, struct list_head *to)
{
	struct weir_schedule *job;

	while ((job = weir_timeline_due(line, WEIR_FOREVER))) {
		timerqueue_del(&line->jobs, &job->timer);
		list_add_tail(&job->node, to);
	}
}
