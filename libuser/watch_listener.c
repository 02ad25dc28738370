// SPDX-License-Identifier: MIT
/*
 * Listeners, and the way of a new snapshot past them: all check it, the bindings
 * apply it, readers get it, and then all hear of it.
 */
#include "watch.h"

struct weir_listener {
	struct list_head node;
	struct weir_watch *watch;
	struct weir_listener_opts opts; /* with its own copies of the strings */
	const struct weir_binding_ops *binding; /* or NULL */
	bool removed; /* it is freed when the watch is unlocked */
	char strings[];
};

static bool hears(const struct weir_listener *listener,
		  const struct weir_source *source)
{
	return !listener->removed &&
	       (!listener->opts.name ||
		!strcmp(listener->opts.name, source->name));
}

static bool is_applied(const struct weir_listener *listener,
		       const struct weir_source *source)
{
	return listener->binding && listener->binding->apply &&
	       hears(listener, source);
}

static int check(const struct weir_listener *listener,
		 const struct weir_source *source, struct weir_config *config)
{
	int ret;

	if (!config || !listener->opts.check || !hears(listener, source))
		return 0;
	/* In case the callback gives no reason. */
	weir_config_fail(config, NULL, "the program refused the file");
	ret = listener->opts.check(listener->opts.arg, source->name, config);
	return min(ret, 0);
}

static int apply(const struct weir_listener *listener,
		 const struct weir_source *source,
		 const struct weir_config *config)
{
	if (!is_applied(listener, source))
		return 0;
	return listener->binding->apply(listener->opts.arg, config);
}

static void tell(const struct weir_listener *listener,
		 const struct weir_source *source,
		 const struct weir_config *before)
{
	const struct weir_listener_opts *opts = &listener->opts;
	struct weir_diff diff = { .before = before,
				  .after = source->config,
				  .prefix = opts->prefix };
	bool changed = !before != !source->config;

	while (hears(listener, source) && weir_diff_next(&diff)) {
		changed = true;
		if (!opts->on_key)
			break;
		opts->on_key(opts->arg, source->name, diff.key, diff.value);
	}
	if (changed && opts->on_change && hears(listener, source))
		opts->on_change(opts->arg, source->name, source->config);
}

/* Undoes the bindings before @failed, the last first. */
static void undo(struct weir_listener *failed, const struct weir_source *source)
{
	for (struct list_head *node = failed->node.prev;
	     node != &failed->watch->listeners; node = node->prev) {
		struct weir_listener *listener =
			container_of(node, struct weir_listener, node);

		if (is_applied(listener, source))
			listener->binding->undo(listener->opts.arg);
	}
}

static bool all_accept(struct weir_watch *watch,
		       const struct weir_source *source,
		       struct weir_config *config)
{
	struct weir_listener *listener, *next;
	int ret;

	list_for_each_entry_safe(listener, next, &watch->listeners, node) {
		ret = check(listener, source, config);
		if (ret) {
			weir_watch_report(watch, source, ret);
			return false;
		}
	}
	list_for_each_entry_safe(listener, next, &watch->listeners, node) {
		ret = apply(listener, source, config);
		if (!ret)
			continue;
		/* That a file is gone cannot be refused. */
		if (config)
			undo(listener, source);
		weir_watch_report(watch, source, ret);
		if (config)
			return false;
	}
	return true;
}

/*
 * Takes over @config, which is NULL if the file is gone. Returns whether the
 * settings changed. If they are the same, their lines may still have moved.
 */
bool weir_listeners_offer(struct weir_watch *watch, struct weir_source *source,
			  struct weir_config *config)
{
	struct weir_config *before = source->config;
	bool changed = !before || !config ||
		       weir_config_differs(before, config, NULL);
	struct weir_listener *listener, *next;

	if (changed && !all_accept(watch, source, config)) {
		weir_config_put(config);
		return false;
	}
	source->config = config;
	weir_shelf_publish(&watch->shelf, watch->sources, watch->count);
	if (changed) {
		list_for_each_entry_safe(listener, next, &watch->listeners,
					 node)
			tell(listener, source, before);
	}
	weir_config_put(before);
	return changed;
}

void weir_listeners_sweep(struct weir_watch *watch, bool all)
{
	struct weir_listener *listener, *next;

	list_for_each_entry_safe(listener, next, &watch->listeners, node) {
		if (!all && !listener->removed)
			continue;
		list_del(&listener->node);
		if (listener->binding)
			listener->binding->release(listener->opts.arg);
		free(listener);
	}
}

static struct weir_listener *listener_create(
	const struct weir_listener_opts *opts)
{
	const char *name = opts->name ?: "", *prefix = opts->prefix ?: "";
	struct weir_listener *listener =
		calloc(1,
		       sizeof(*listener) + strlen(name) + strlen(prefix) + 2);
	char *second;

	if (!listener)
		return NULL;
	second = stpcpy(listener->strings, name) + 1;
	stpcpy(second, prefix);
	listener->opts = *opts;
	listener->opts.name = opts->name ? listener->strings : NULL;
	listener->opts.prefix = second;
	return listener;
}

/* A binding hears of one source, so there is never an earlier one to undo. */
static int introduce(struct weir_listener *listener, struct weir_listener **out)
{
	struct weir_watch *watch = listener->watch;
	bool unheard = true;

	for (size_t i = 0; i < watch->count; i++) {
		const struct weir_source *source = watch->sources[i];
		int ret = check(listener, source, source->config) ?:
				  apply(listener, source, source->config);

		if (ret)
			return ret;
	}
	list_add_tail(&listener->node, &watch->listeners);
	if (out)
		*out = listener;
	for (size_t i = 0; i < watch->count; i++) {
		const struct weir_source *source = watch->sources[i];

		unheard &= !source->config || !hears(listener, source);
		tell(listener, source, NULL);
	}
	/* A binding has something to do even while there is no file. */
	if (unheard && listener->binding && listener->opts.on_change)
		listener->opts.on_change(listener->opts.arg, NULL, NULL);
	return 0;
}

static int add(struct weir_watch *watch, const struct weir_listener_opts *opts,
	       const struct weir_binding_ops *binding,
	       struct weir_listener **out)
{
	struct weir_listener *listener;
	int ret;

	if (opts->name && !weir_watch_is_folder(watch))
		return weir_fail(-EINVAL,
				 "a lone file's configuration has no name");
	if (!opts->name && binding && weir_watch_is_folder(watch))
		return weir_fail(
			-EINVAL,
			"a binding needs the name of one of the folder's configurations");
	listener = listener_create(opts);
	if (!listener)
		return weir_fail_errno(-ENOMEM);
	listener->watch = watch;
	listener->binding = binding;

	ret = weir_watch_lock(watch);
	if (!ret) {
		ret = introduce(listener, out);
		weir_watch_unlock(watch);
	}
	if (ret)
		free(listener);
	return ret;
}

int weir_watch_listen(struct weir_watch *watch,
		      const struct weir_listener_opts *opts,
		      struct weir_listener **out)
{
	struct weir_listener_opts known;
	int ret = weir_sized_in(&known, opts, "the options are");

	if (ret)
		return ret;
	if (known.reserved)
		return weir_fail(-EINVAL, "a reserved field is set");
	return add(watch, &known, NULL, out);
}

/* It takes over the argument in @opts, even if it fails. */
int weir_binding_add(struct weir_watch *watch,
		     const struct weir_listener_opts *opts,
		     const struct weir_binding_ops *binding,
		     struct weir_listener **out)
{
	int ret = add(watch, opts, binding, out);

	if (ret)
		binding->release(opts->arg);
	return ret;
}

void weir_listener_remove(struct weir_listener *listener)
{
	int ret;

	if (!listener)
		return;
	/* This fails only in a callback, or in a child, which runs none. */
	ret = weir_watch_lock(listener->watch);
	listener->removed = true;
	if (!ret)
		weir_watch_unlock(listener->watch);
}
