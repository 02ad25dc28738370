// SPDX-License-Identifier: MIT
/* weir apply --watch */
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "apply.h"
#include "command.h"
#include "signals.h"

/* The newest snapshot that could be read of each file. */
struct shelf {
	struct weir_config *configs[WEIR_CONFIG_FILES_MAX];
	char *names[WEIR_CONFIG_FILES_MAX];
	size_t count;
	bool due; /* they have not been applied */
};

static size_t place_of(const struct shelf *shelf, const char *file)
{
	size_t place = 0;

	while (place < shelf->count && strcmp(shelf->names[place], file) != 0)
		place++;
	return place;
}

static void take_off(struct shelf *shelf, size_t place)
{
	weir_config_put(shelf->configs[place]);
	free(shelf->names[place]);
	shelf->count--;
	shelf->configs[place] = shelf->configs[shelf->count];
	shelf->names[place] = shelf->names[shelf->count];
}

static void on_change(void *arg, const char *name, struct weir_config *config)
{
	char file[NAME_MAX + 1];
	struct shelf *shelf = arg;
	size_t place;

	snprintf(file, sizeof(file), "%s" PROPERTIES_SUFFIX, name ?: "");
	place = place_of(shelf, file);
	if (place < shelf->count)
		take_off(shelf, place);
	if (config) {
		shelf->configs[shelf->count] = weir_config_hold(config);
		shelf->names[shelf->count++] = must_have_memory(strdup(file));
	}
	shelf->due = true;
}

/* What a file that could never be read declares is not known, so all must wait. */
static bool is_whole(const struct shelf *shelf, const char *folder)
{
	struct dirent **entries;
	int count = list_property_files(folder, &entries);
	bool whole = true;

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		whole &= place_of(shelf, entries[i]->d_name) < shelf->count;
		free(entries[i]);
	}
	free(entries);
	return whole;
}

static int open_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	if (!signal_is_ignored(SIGINT))
		sigaddset(&set, SIGINT);
	if (!signal_is_ignored(SIGHUP))
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Returns 0 for work for the watch, a signal's number, or -1. */
static int await_event(struct weir_watch *watch, int signals)
{
	struct pollfd fds[] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = weir_watch_fd(watch), .events = POLLIN },
	};
	struct signalfd_siginfo info;

	if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR) {
		report("cannot wait: %s", strerror(errno));
		return -1;
	}
	return read(signals, &info, sizeof(info)) > 0 ? (int)info.ssi_signo : 0;
}

/* Signals are taken between runs, so that none is left half done. */
bool apply_watching(struct weir *weir, const struct apply_options *options,
		    const char *path, bool is_folder)
{
	const struct weir_watch_opts opts = {
		.size = sizeof(opts),
		.flags = WEIR_WATCH_NO_THREAD | WEIR_WATCH_LENIENT |
			 (is_folder ? WEIR_WATCH_FOLDER : 0),
		/* Whatever is not whole yet comes as a change. */
		.wait_ns = 1,
	};
	struct shelf shelf = { .due = is_folder };
	const struct weir_listener_opts listener = {
		.size = sizeof(listener),
		.arg = &shelf,
		.on_change = on_change,
	};
	int event = 0, signals = open_signals();
	struct weir_watch *watch = NULL;

	if (signals < 0) {
		report("cannot take signals: %s", strerror(errno));
		return false;
	}
	if (weir_watch_create(path, &opts, &watch) ||
	    weir_watch_listen(watch, &listener, NULL)) {
		report_weir_error();
		event = -1;
	}
	for (; !event || event == SIGHUP; event = await_event(watch, signals)) {
		weir_watch_dispatch(watch, 0);
		shelf.due |= event == SIGHUP;
		if (!shelf.due ||
		    (is_folder ? !is_whole(&shelf, path) : !shelf.count))
			continue;
		shelf.due = false;
		apply_configs(weir, options, shelf.configs, shelf.count);
		fflush(stdout);
	}
	weir_watch_close(watch);
	while (shelf.count)
		take_off(&shelf, 0);
	close(signals);
	return event > 0;
}
