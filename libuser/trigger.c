// SPDX-License-Identifier: MIT
/* What each kind of trigger means for the time of a job's next run. */
#include "cron.h"
#include "scheduler.h"

/* Counting costs a search each, and the clock can be stepped by decades. */
#define CRON_MISSES_MAX 10000
/* As in cron(8): setting the clock back by less repeats no fixed-time run. */
#define CORRECTION_NS (3 * SECS_PER_HOUR * NSEC_PER_SEC)

enum {
	DELAY = BIT(0),
	PERIOD = BIT(1),
	TIME = BIT(2),
	CRON = BIT(3),
	FUNCTION = BIT(4),
};

static const struct {
	unsigned int fields;
	enum weir_clock_kind clock;
} kinds[] = {
	[WEIR_TRIGGER_PAUSED] = { 0, WEIR_STEADY },
	[WEIR_TRIGGER_AFTER] = { DELAY, WEIR_STEADY },
	[WEIR_TRIGGER_AT] = { TIME, WEIR_WALL },
	[WEIR_TRIGGER_RATE] = { DELAY | PERIOD, WEIR_STEADY },
	[WEIR_TRIGGER_DELAY] = { DELAY | PERIOD, WEIR_STEADY },
	[WEIR_TRIGGER_CRON] = { CRON, WEIR_WALL },
	[WEIR_TRIGGER_DELAY_FROM] = { FUNCTION, WEIR_STEADY },
	[WEIR_TRIGGER_TIME_FROM] = { FUNCTION, WEIR_WALL },
};

static unsigned int fields_in(const struct weir_trigger *t)
{
	return (t->delay_ns ? DELAY : 0) | (t->period_ns ? PERIOD : 0) |
	       (t->time_ns ? TIME : 0) |
	       (t->cron || (t->zone && *t->zone) ? CRON : 0) |
	       (t->next || t->arg ? FUNCTION : 0);
}

static int plan_read(const struct weir_trigger *given, struct weir_trigger *t,
		     struct weir_timing *plan)
{
	unsigned int fields;
	int ret = weir_sized_in(t, given, "the trigger is");

	if (ret)
		return ret;
	if (t->kind >= ARRAY_SIZE(kinds))
		return weir_fail(-EINVAL, "unknown kind of trigger %u",
				 t->kind);
	fields = kinds[t->kind].fields;
	if (fields_in(t) & ~fields)
		return weir_fail(
			-EINVAL,
			"the trigger sets a field that its kind does not use");

	*plan = (struct weir_timing){ .kind = t->kind,
				      .clock = kinds[t->kind].clock };
	if (fields & CRON)
		return weir_cron_parse(t->cron, t->zone, &plan->cron);
	if (fields & PERIOD) {
		if (t->period_ns <= 0)
			return weir_fail(-EINVAL,
					 "the trigger's period must be above 0");
		plan->period_ns = t->period_ns;
	} else if (fields & FUNCTION) {
		if (!t->next)
			return weir_fail(-EINVAL,
					 "the trigger's function is null");
		plan->next = t->next;
		plan->arg = t->arg;
	}
	return 0;
}

void weir_timing_free(struct weir_timing *plan)
{
	if (plan->kind == WEIR_TRIGGER_CRON)
		weir_cron_free(plan->cron);
	plan->kind = WEIR_TRIGGER_PAUSED;
}

int weir_trigger_check(const struct weir_trigger *trigger)
{
	struct weir_trigger copy;
	struct weir_timing plan;
	int ret = plan_read(trigger, &copy, &plan);

	if (!ret)
		weir_timing_free(&plan);
	return ret;
}

static ktime_t cron_after(const struct weir_cron *cron, ktime_t time)
{
	int64_t next;

	if (weir_cron_next(cron, time / NSEC_PER_SEC, &next) ||
	    next > WEIR_FOREVER / NSEC_PER_SEC)
		return WEIR_FOREVER;
	return next * NSEC_PER_SEC;
}

/* Returns a time or an errno. It drops the lock meanwhile. */
static ktime_t ask(struct weir_schedule *job, struct weir_timing plan)
{
	struct weir_schedule_stat past;
	int64_t answer;

	weir_schedule_describe(job, &past);
	mutex_unlock(&job->s->lock);
	answer = plan.next(plan.arg, &past);
	mutex_lock(&job->s->lock);
	if (answer < 0 || plan.clock == WEIR_WALL)
		return answer;
	return weir_time_after(weir_scheduler_now(job->s, WEIR_STEADY), answer);
}

/* Without the lock. It leaves @job as it is. */
int weir_timing_make(const struct weir_trigger *trigger,
		     struct weir_schedule *job, struct weir_timing *plan,
		     ktime_t *first)
{
	struct weir_scheduler *s = job->s;
	struct weir_trigger t;
	int ret = plan_read(trigger, &t, plan);

	if (ret)
		return ret;
	if (kinds[t.kind].fields & DELAY) {
		*first = weir_time_after(weir_scheduler_now(s, WEIR_STEADY),
					 t.delay_ns);
	} else if (t.kind == WEIR_TRIGGER_CRON) {
		*first = cron_after(plan->cron,
				    weir_scheduler_now(s, WEIR_WALL));
	} else if (t.next) {
		mutex_lock(&s->lock);
		*first = job->ended ? WEIR_FOREVER : ask(job, *plan);
		mutex_unlock(&s->lock);
	} else {
		*first = t.kind == WEIR_TRIGGER_AT ? max(t.time_ns, 0) :
						     WEIR_FOREVER;
	}
	if (*first >= 0)
		return 0;
	return weir_fail_later(max(*first, INT32_MIN + 1),
			       "the trigger's function failed: %m", 0, 0);
}

static u64 pass_cron(struct weir_timing *plan, ktime_t *due, ktime_t now)
{
	u64 count = 0;

	for (; *due <= now; count++)
		*due = cron_after(plan->cron,
				  count < CRON_MISSES_MAX ? *due : now);
	plan->fired = now;
	return count;
}

/* Moves the next run beyond @now. Returns how many times that passes. */
u64 weir_timing_pass(struct weir_schedule *job, ktime_t now)
{
	struct weir_timing *plan = &job->plan;
	ktime_t *due = &job->timer.expires;
	s64 missed;

	if (*due > now)
		return 0;
	if (plan->kind == WEIR_TRIGGER_CRON)
		return pass_cron(plan, due, now);
	if (plan->kind != WEIR_TRIGGER_RATE) {
		*due = WEIR_FOREVER;
		return 1;
	}
	/* From when it was due and not from now, so that it never drifts. */
	missed = (now - *due) / plan->period_ns;
	*due = weir_time_after(*due + missed * plan->period_ns,
			       plan->period_ns);
	return missed + 1;
}

/* Returns the failure of a trigger's function, for which it drops the lock. */
int weir_timing_after_run(struct weir_schedule *job)
{
	u32 generation = job->generation;
	ktime_t due;

	if (job->plan.kind == WEIR_TRIGGER_DELAY)
		due = weir_time_after(weir_scheduler_now(job->s, WEIR_STEADY),
				      job->plan.period_ns);
	else if (kinds[job->plan.kind].fields & FUNCTION)
		due = ask(job, job->plan);
	else
		return 0;
	if (due < 0)
		return max(due, INT32_MIN + 1);
	if (job->generation == generation)
		job->timer.expires = due;
	return 0;
}

/* A step forwards needs nothing: the job is due, with runs that it missed. */
void weir_timing_follow_clock(struct weir_schedule *job, ktime_t now)
{
	struct weir_timing *plan = &job->plan;

	if (plan->kind != WEIR_TRIGGER_CRON)
		return;
	if (plan->cron->fixed_time && plan->fired - now < CORRECTION_NS)
		now = max(now, plan->fired);
	job->timer.expires =
		min(job->timer.expires, cron_after(plan->cron, now));
}
