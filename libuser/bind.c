// SPDX-License-Identifier: MIT
/*
 * Keeping an object's settings as a configuration says. Only what the file
 * changes is set, so that an edit elsewhere in it does not take back a `weir set`
 * or an elastic queue's growth.
 */
#include "bind.h"
#include "watch.h"

struct binding {
	const struct weir_tunable *kind;
	void *object;
	char prefix[WEIR_PREFIX_MAX + 1];
	struct weir_tuning original;
	struct weir_tuning wanted; /* its knobs are those that have keys */
	/* For undoing the last change. */
	struct weir_tuning last_wanted;
	struct weir_tuning replaced;
};

/* What @config wants: its keys, over the original settings. */
static int plan(const struct binding *b, const struct weir_config *config,
		struct weir_tuning *wanted)
{
	int64_t *core = &wanted->values[WEIR_KNOB_CORE_WORKERS];
	int64_t *most = &wanted->values[WEIR_KNOB_MAX_WORKERS];
	int ret;

	*wanted = b->original;
	ret = weir_tuning_read(config, b->prefix, b->kind->knobs, wanted);
	/* The one that has no key makes way for the other. */
	if (wanted->knobs & WEIR_KNOB(MAX_WORKERS))
		*core = min(*core, *most);
	else
		*most = max(*core, *most);
	return ret;
}

static int blame(const struct binding *b, const struct weir_config *config,
		 enum weir_knob knob, int error)
{
	weir_config_fail(config, weir_key(b->prefix, weir_knob_name(knob)),
			 "%s", weir_last_error());
	return error;
}

static int check(void *binding, const char *name __maybe_unused,
		 struct weir_config *config)
{
	const struct binding *b = binding;
	const char *known[WEIR_KNOBS + 1] = {}, **end = known;
	struct weir_tuning wanted;
	int ret = plan(b, config, &wanted);

	for (int i = 0; !ret && i < WEIR_KNOBS; i++) {
		if (b->kind->knobs & BIT(i))
			*end++ = weir_knob_name(i);
		if (wanted.knobs & BIT(i))
			ret = b->kind->check(b->object, i, &wanted);
		if (ret)
			return blame(b, config, i, ret);
	}
	return ret ?: weir_check_slips(config, b->prefix, known);
}

static u32 changed_knobs(const struct weir_tuning *from,
			 const struct weir_tuning *to)
{
	u32 knobs = to->knobs & ~from->knobs;

	for (int i = 0; i < WEIR_KNOBS; i++) {
		if (from->values[i] != to->values[i])
			knobs |= BIT(i);
	}
	return knobs & WEIR_WORKER_KNOBS ? knobs | WEIR_WORKER_KNOBS : knobs;
}

/* Asks nothing of an object that is right already: it may be another user's. */
static int change(struct binding *b, struct weir_tuning to)
{
	int ret = b->kind->get(b->object, &b->replaced);

	for (int i = 0; i < WEIR_KNOBS; i++) {
		if (to.values[i] == b->replaced.values[i])
			to.knobs &= ~BIT(i);
	}
	b->replaced.knobs = to.knobs;
	return ret || !to.knobs ? ret : b->kind->set(b->object, &to);
}

static int apply(void *binding, const struct weir_config *config)
{
	struct binding *b = binding;
	struct weir_tuning wanted, to;
	int ret = plan(b, config, &wanted);

	if (ret)
		return ret;
	to = wanted;
	to.knobs = changed_knobs(&b->wanted, &wanted);
	b->replaced.knobs = 0;
	ret = to.knobs ? change(b, to) : 0;
	if (ret)
		return blame(b, config,
			     __builtin_ctz(b->replaced.knobs ?: to.knobs), ret);
	b->last_wanted = b->wanted;
	b->wanted = wanted;
	return 0;
}

/* If even this fails, the next file starts from what the object has. */
static void undo(void *binding)
{
	struct binding *b = binding;

	if (!b->replaced.knobs || !b->kind->set(b->object, &b->replaced))
		b->wanted = b->last_wanted;
}

static const struct weir_binding_ops ops = { apply, undo, free };

int weir_bind(struct weir_watch *watch, const char *name, const char *prefix,
	      const struct weir_tunable *kind, void *object,
	      struct weir_listener **out)
{
	struct weir_listener_opts opts = { .name = name, .check = check };
	struct binding b = { .kind = kind, .object = object };
	int ret = weir_check_prefix(prefix);

	if (!object)
		return weir_fail(-EINVAL, "the object to bind is null");
	ret = ret ?: kind->get(object, &b.original);
	if (ret)
		return ret;
	stpcpy(b.prefix, prefix);
	b.wanted = b.original;
	opts.arg = malloc(sizeof(b));
	if (!opts.arg)
		return weir_fail_errno(-ENOMEM);
	memcpy(opts.arg, &b, sizeof(b));
	return weir_binding_add(watch, &opts, &ops, out);
}
