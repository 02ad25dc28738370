// SPDX-License-Identifier: MIT
/*
 * From keys to a trigger, and binding a job to them. Setting a trigger restarts
 * its count, which cannot be undone. So it is checked with the rest of the file,
 * and set only after the file has been accepted.
 */
#include "watch.h"

enum {
	CRON,
	EVERY,
	FIXED_DELAY,
	ZONE,
	AFTER,
	PAUSED
};

static const char *const words[] = {
	[CRON] = "cron",
	[EVERY] = "every",
	[FIXED_DELAY] = "fixed-delay",
	[ZONE] = "zone",
	[AFTER] = "after",
	[PAUSED] = "paused",
	NULL,
};

struct binding {
	struct weir_watch *watch;
	struct weir_schedule *job;
	char prefix[WEIR_PREFIX_MAX + 1];
	struct weir_trigger *fallback;
	struct weir_trigger *current; /* NULL while the fallback counts */
	bool started;
};

/* In one allocation with its strings. */
static int copy_trigger(const struct weir_trigger *from,
			struct weir_trigger **out)
{
	const char *cron = from->cron ?: "", *zone = from->zone ?: "";
	struct weir_trigger *to =
		malloc(sizeof(*to) + strlen(cron) + strlen(zone) + 2);
	char *strings, *second;

	if (!to)
		return weir_fail_errno(-ENOMEM);
	strings = (char *)(to + 1);
	second = stpcpy(strings, cron) + 1;
	stpcpy(second, zone);
	*to = *from;
	to->size = sizeof(*to);
	to->cron = from->cron ? strings : NULL;
	to->zone = from->zone ? second : NULL;
	*out = to;
	return 0;
}

static const char *find(const struct weir_config *config, const char *prefix,
			int word)
{
	return weir_config_string(config, weir_key(prefix, words[word]), NULL);
}

/* Returns which key gives the kind of trigger, PAUSED if none does, or an error. */
static int choose(const struct weir_config *config, const char *prefix)
{
	int chosen = PAUSED;

	for (int word = CRON; word <= FIXED_DELAY; word++) {
		if (!find(config, prefix, word))
			continue;
		if (chosen != PAUSED)
			return weir_config_fail(
				config, weir_key(prefix, words[word]),
				"a job has one trigger, and this one has %s too",
				words[chosen]);
		chosen = word;
	}
	if (find(config, prefix, ZONE) && chosen != CRON)
		return weir_config_fail(config, weir_key(prefix, words[ZONE]),
					"it needs cron");
	if (find(config, prefix, AFTER) && chosen != EVERY &&
	    chosen != FIXED_DELAY)
		return weir_config_fail(config, weir_key(prefix, words[AFTER]),
					"it needs every or fixed-delay");
	return chosen;
}

static int check_trigger(const struct weir_config *config, const char *prefix,
			 int word, const struct weir_trigger *trigger)
{
	int ret = weir_trigger_check(trigger);

	if (ret && word == CRON && ret != -EINVAL && trigger->zone)
		word = ZONE;
	if (ret)
		return weir_config_fail(config, weir_key(prefix, words[word]),
					"%s", weir_last_error());
	return 0;
}

static int read_cron(const struct weir_config *config, const char *prefix,
		     struct weir_trigger **out)
{
	char *cron = weir_trimmed(find(config, prefix, CRON));
	char *zone = weir_trimmed(find(config, prefix, ZONE) ?: "");
	struct weir_trigger trigger = { WEIR_CRON(cron),
					.zone = zone && *zone ? zone : NULL };
	int ret = cron && zone ? check_trigger(config, prefix, CRON, &trigger) :
				 weir_fail_errno(-ENOMEM);

	ret = ret ?: copy_trigger(&trigger, out);
	free(cron);
	free(zone);
	return ret;
}

static int read_period(const struct weir_config *config, const char *prefix,
		       int word, struct weir_trigger **out)
{
	struct weir_trigger trigger = {
		.size = sizeof(trigger),
		.kind = word == EVERY ? WEIR_TRIGGER_RATE : WEIR_TRIGGER_DELAY,
	};
	int ret = weir_config_duration(config, weir_key(prefix, words[word]),
				       &trigger.period_ns);

	/* Otherwise each edit of the period would cause a run. */
	trigger.delay_ns = trigger.period_ns;
	if (ret >= 0)
		ret = weir_config_duration(config,
					   weir_key(prefix, words[AFTER]),
					   &trigger.delay_ns);
	if (ret < 0)
		return ret;
	return check_trigger(config, prefix, word, &trigger) ?:
		       copy_trigger(&trigger, out);
}

int weir_config_trigger(const struct weir_config *config, const char *prefix,
			struct weir_trigger **out)
{
	int ret = weir_check_prefix(prefix), word;
	struct weir_trigger *trigger = NULL;
	bool paused = false;

	if (!ret)
		ret = weir_config_boolean(config,
					  weir_key(prefix, words[PAUSED]),
					  &paused);
	word = ret < 0 ? ret : choose(config, prefix);
	if (word < 0)
		return word;
	ret = word == PAUSED ? 0 :
	      word == CRON   ? read_cron(config, prefix, &trigger) :
			       read_period(config, prefix, word, &trigger);
	if (!ret && paused) {
		free(trigger);
		ret = copy_trigger(&(struct weir_trigger){ WEIR_PAUSED },
				   &trigger);
	}
	if (!ret)
		*out = trigger;
	return ret;
}

static int check(void *binding, const char *name __maybe_unused,
		 struct weir_config *config)
{
	const struct binding *b = binding;
	struct weir_trigger *trigger = NULL;
	int ret = weir_check_slips(config, b->prefix, words) ?:
			  weir_config_trigger(config, b->prefix, &trigger);

	free(trigger);
	return ret;
}

static bool same(const struct weir_trigger *a, const struct weir_trigger *b)
{
	if (!a || !b)
		return a == b;
	return a->kind == b->kind && a->delay_ns == b->delay_ns &&
	       a->period_ns == b->period_ns &&
	       !strcmp(a->cron ?: "", b->cron ?: "") &&
	       !strcmp(a->zone ?: "", b->zone ?: "");
}

static void retrigger(void *binding, const char *name __maybe_unused,
		      struct weir_config *config)
{
	struct binding *b = binding;
	struct weir_trigger *trigger = NULL;
	int ret = weir_config_trigger(config, b->prefix, &trigger);

	if (!ret && !(b->started && same(trigger, b->current)))
		ret = weir_schedule_set(b->job, trigger ?: b->fallback);
	if (ret) {
		free(trigger);
		weir_config_fail(config, b->prefix, "%s", weir_last_error());
		weir_watch_report(b->watch, NULL, ret);
		return;
	}
	free(b->current);
	b->current = trigger;
	b->started = true;
}

static void release(void *binding)
{
	struct binding *b = binding;

	free(b->fallback);
	free(b->current);
	free(b);
}

int weir_watch_bind_schedule(struct weir_watch *watch, const char *name,
			     const char *prefix, struct weir_schedule *job,
			     const struct weir_trigger *fallback,
			     struct weir_listener **out)
{
	static const struct weir_binding_ops ops = { .release = release };
	struct weir_listener_opts opts = { .name = name,
					   .check = check,
					   .on_change = retrigger };
	struct weir_trigger known = { WEIR_PAUSED };
	int ret = weir_check_prefix(prefix);
	struct binding *b;

	if (!job)
		return weir_fail(-EINVAL, "the job to bind is null");
	if (!ret && fallback)
		ret = weir_trigger_check(fallback) ?:
			      weir_opts_in(&known, fallback);
	if (ret)
		return ret;
	b = calloc(1, sizeof(*b));
	if (!b || copy_trigger(&known, &b->fallback)) {
		free(b);
		return weir_fail_errno(-ENOMEM);
	}
	b->watch = watch;
	b->job = job;
	stpcpy(b->prefix, prefix);
	opts.arg = b;
	return weir_binding_add(watch, &opts, &ops, out);
}
