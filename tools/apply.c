// SPDX-License-Identifier: MIT
/* weir apply */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "apply.h"
#include "args.h"

enum {
	OPT_WATCH = FIRST_LONG_KEY,
	OPT_DRY_RUN,
	OPT_CHECK,
	OPT_RECREATE,
	OPT_PRUNE,
};

static const struct option_spec option_specs[] = {
	{ OPT_WATCH, "watch", NULL,
	  "stay, and apply each change of FILE; SIGHUP applies it again" },
	{ OPT_DRY_RUN, "dry-run", NULL,
	  "print what would change, and change nothing" },
	{ OPT_CHECK, "check", NULL,
	  "list what FILE declares, with no need of the module" },
	{ OPT_RECREATE, "recreate", NULL,
	  "replace an empty object whose fixed settings differ" },
	{ OPT_PRUNE, "prune", "PATTERN",
	  "remove what FILE does not mention, among names like 'app.*'" },
	{},
};

static void check_items(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		struct item *item = plan->items[i];

		if (item->config && !item->absent) {
			if (!item->unsound)
				item_check_complete(plan, item);
			item_check_links(plan, item);
			if (!item->unsound)
				item_shape(plan, item);
		}
		if (plan->weir && !item->unsound)
			item_decide(plan, item);
	}
}

static void make_plan(struct plan *plan)
{
	plan_link(plan);
	for (size_t i = 0; plan->weir && i < plan->count; i++)
		item_observe(plan, plan->items[i]);
	/* A misspelt key may have been all that mentioned an object. */
	if (plan->options->prune && !plan->problem_count)
		plan_prune(plan);
	plan_order(plan);
	check_items(plan);
	plan_check_removals(plan);
}

static void list_declared(const struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct item *item = plan->items[i];

		if (item->absent)
			show_item("no", item, ACTION_NONE);
		else if (item->config)
			show_item("", item, ACTION_CREATE);
		else
			printf("existing %s\n", item->name);
	}
}

bool apply_configs(struct weir *weir, const struct apply_options *options,
		   struct weir_config *const *configs, size_t count)
{
	struct plan plan = { .weir = weir, .options = options };
	bool done;

	for (size_t i = 0; i < count; i++)
		plan_read(&plan, configs[i]);
	if (plan.count <= PLAN_ITEMS_MAX)
		make_plan(&plan);
	done = !plan_report(&plan);
	if (done && weir)
		done = plan_carry_out(&plan);
	else if (done)
		list_declared(&plan);
	else if (weir)
		report("nothing was changed");
	plan_free(&plan);
	return done;
}

static int is_property_file(const struct dirent *entry)
{
	return !fnmatch("*" PROPERTIES_SUFFIX, entry->d_name, FNM_PERIOD);
}

int list_property_files(const char *folder, struct dirent ***entries)
{
	int count = scandir(folder, entries, is_property_file, alphasort);

	if (count < 0)
		report("cannot list %s: %s", folder, strerror(errno));
	return count;
}

static bool load(const char *path, struct weir_config **config)
{
	if (!weir_config_load(path, config))
		return true;
	report_weir_error();
	return false;
}

static bool apply_file(struct weir *weir, const struct apply_options *options,
		       const char *path)
{
	struct weir_config *config = NULL;
	bool done = load(path, &config) &&
		    apply_configs(weir, options, &config, 1);

	weir_config_put(config);
	return done;
}

static bool apply_folder(struct weir *weir, const struct apply_options *options,
			 const char *folder)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	struct weir_config **configs;
	struct dirent **entries;
	int count = list_property_files(folder, &entries);
	char path[PATH_MAX + NAME_MAX + 1];
	bool done = true;

	if (count < 0)
		return false;
	configs = must_calloc(count + 1, sizeof(struct weir_config *));
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s%s%s", folder, slash,
			 entries[i]->d_name);
		done &= load(path, &configs[i]);
		free(entries[i]);
	}
	done = done && apply_configs(weir, options, configs, count);
	for (int i = 0; i < count; i++)
		weir_config_put(configs[i]);
	free(configs);
	free(entries);
	return done;
}

static enum status run_apply(struct args *args)
{
	bool watches = false, checks = false, done;
	struct apply_options options = {};
	struct weir *weir;
	const char *path;
	struct stat st;
	int key;

	while ((key = next_option(args))) {
		watches |= key == OPT_WATCH;
		checks |= key == OPT_CHECK;
		options.dry_run |= key == OPT_DRY_RUN;
		options.recreate |= key == OPT_RECREATE;
		if (key == OPT_PRUNE && options.prune)
			usage_error(args, "--prune takes one pattern");
		if (key == OPT_PRUNE)
			options.prune = option_text(args);
	}
	path = operands(args, 1, 1)[0];
	if (checks && (options.prune || options.recreate || options.dry_run))
		usage_error(args, "--check does not look at what exists");
	if (stat(path, &st)) {
		report("cannot open %s: %s", path, strerror(errno));
		return STATUS_FAILED;
	}

	weir = checks ? NULL : must_open_device();
	/* A reader that leaves must not stop a run halfway. */
	signal(SIGPIPE, SIG_IGN);
	if (watches)
		done = apply_watching(weir, &options, path,
				      S_ISDIR(st.st_mode));
	else if (S_ISDIR(st.st_mode))
		done = apply_folder(weir, &options, path);
	else
		done = apply_file(weir, &options, path);
	if (weir)
		weir_close(weir);
	return done ? STATUS_OK : STATUS_FAILED;
}

const struct command apply_command = {
	.name = "apply",
	.operands = "FILE",
	.summary = "Make the named objects match a property file",
	.details =
		"FILE may be a folder of *.properties. All of it is checked before anything\n"
		"changes, and each change is printed. A key is KIND.NAME.SETTING, with the\n"
		"settings named like the options of 'weir create':\n"
		"\n"
		"  queue.jobs.capacity = 4096\n"
		"  drain.jobs.file = /var/log/jobs.log\n"
		"  timer.jobs/sweep.every = 10m\n"
		"  pool.old.state = absent\n"
		"\n"
		"An object that holds messages is never removed.\n",
	.options = option_specs,
	.run = run_apply,
};
