// SPDX-License-Identifier: MIT
/* weir bridge: follows the route file, and leaves the routes to workers. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "../args.h"
#include "../signals.h"
#include "roster.h"
#include "worker.h"

enum {
	OPTION_CHECK = FIRST_LONG_KEY,
	OPTION_UNTIL_END,
};

static const struct option_spec options[] = {
	{ OPTION_CHECK, "check", NULL, "only check the file" },
	{ OPTION_UNTIL_END, "until-end", NULL,
	  "stop when every route has passed on the end of its stream" },
	{},
};

static int check_routes(void *arg, const char *name, struct weir_config *config)
{
	struct route *routes;
	int count = read_routes(config, &routes);

	(void)arg;
	(void)name;
	if (count < 0)
		return count;
	free(routes);
	return 0;
}

static void follow_routes(void *roster, const char *name,
			  struct weir_config *config)
{
	struct route *routes;
	int count = read_routes(config, &routes);

	(void)name;
	if (count < 0)
		return;
	roster_assign(roster, routes, count);
	free(routes);
}

static void keep_routes(void *arg, int error, const char *message)
{
	(void)arg;
	(void)error;
	report("%s; the routes stay as they were", message);
}

static enum status check_file(const char *path)
{
	struct weir_config *config;
	int ret = weir_config_load(path, &config);

	if (!ret) {
		ret = check_routes(NULL, NULL, config);
		weir_config_put(config);
	}
	return ret ? report_weir_error() : STATUS_OK;
}

/* Workers inherit the mask, and so leave a terminal's signals to this process. */
static int catch_signals(void)
{
	static const int stops[] = { SIGHUP, SIGINT, SIGTERM };
	sigset_t caught, blocked;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		if (!signal_is_ignored(stops[i]))
			sigaddset(&caught, stops[i]);
	blocked = caught;
	sigaddset(&blocked, SIGTERM);
	sigaddset(&blocked, DRAIN_SIGNAL);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	return signalfd(-1, &caught, SFD_CLOEXEC);
}

/* Returns the signal that stopped it, or 0. */
static int supervise(struct roster *roster, struct weir_watch *watch,
		     int signal_fd)
{
	struct pollfd fds[] = { { signal_fd, POLLIN, 0 },
				{ weir_watch_fd(watch), POLLIN, 0 } };
	struct signalfd_siginfo info;
	int signo = 0;

	for (;;) {
		int timeout_ms = roster_tend(roster);

		if (roster_is_done(roster))
			return signo;
		if (poll(fds, signo ? 1 : 2, timeout_ms) <= 0)
			continue;
		if (!signo && fds[1].revents)
			weir_watch_dispatch(watch, 0);
		if (fds[0].revents &&
		    read(signal_fd, &info, sizeof(info)) == sizeof(info) &&
		    info.ssi_signo != SIGCHLD) {
			signo = (int)info.ssi_signo;
			roster_assign(roster, NULL, 0);
		}
	}
}

static enum status run_routes(const char *path, struct roster *roster)
{
	struct weir_watch_opts opts = {
		.size = sizeof(opts),
		.on_error = keep_routes,
		.flags = WEIR_WATCH_NO_THREAD,
	};
	struct weir_listener_opts listener = {
		.size = sizeof(listener),
		.arg = roster,
		.check = check_routes,
		.on_change = follow_routes,
	};
	struct weir_watch *watch;
	int signal_fd, signo;

	if (weir_watch_create(path, &opts, &watch))
		return report_weir_error();
	if (weir_watch_listen(watch, &listener, NULL)) {
		report_weir_error();
		weir_watch_close(watch);
		return STATUS_FAILED;
	}
	weir_close(must_open_device());
	signal_fd = catch_signals();
	if (signal_fd < 0) {
		report("cannot catch signals: %s", strerror(errno));
		weir_watch_close(watch);
		return STATUS_FAILED;
	}

	signo = supervise(roster, watch, signal_fd);
	weir_watch_close(watch);
	if (signo)
		die_of_signal(signo);
	return STATUS_OK;
}

static enum status run_bridge(struct args *args)
{
	struct roster roster = {};
	bool only_check = false;
	const char *path;
	int key;

	while ((key = next_option(args))) {
		only_check |= key == OPTION_CHECK;
		roster.until_end |= key == OPTION_UNTIL_END;
	}
	path = operands(args, 1, 1)[0];
	return only_check ? check_file(path) : run_routes(path, &roster);
}

const struct command bridge_command = {
	.name = "bridge",
	.operands = "FILE",
	.summary = "Carry queues and topics to and from RabbitMQ",
	.details =
		"FILE gives the routes, and changes to it take effect at once. For example:\n"
		"  route.jobs.out = jobs          (on the other machine: route.jobs.in = jobs)\n"
		"  route.jobs.broker = amqps://weir@mq.example.org\n"
		"  route.jobs.password-file = /etc/weir/bridge/password\n"
		"Delivery is at least once: a repeat has the same message id.\n",
	.options = options,
	.run = run_bridge,
};
