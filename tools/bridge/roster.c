// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "roster.h"
#include "worker.h"

#define RESTART_NS NSEC_PER_SEC
#define KILL_NS (GRACE_NS + 2 * NSEC_PER_SEC)

enum duty {
	SERVING,
	DRAINING, /* the route has moved on, but its old broker may have messages */
	RETIRING,
	AT_END,
};

/* One version of one route. */
struct post {
	struct post *next;
	struct route route;
	struct handover *handover;
	enum duty duty;
	pid_t pid; /* or 0 */
	int64_t due; /* when to start its worker, or to kill one that retires */
};

static bool is_named(const struct post *post, const char *name)
{
	return !strcmp(post->route.name, name);
}

static struct post *find_post(const struct roster *roster, const char *name,
			      enum duty duty)
{
	for (struct post *post = roster->posts; post; post = post->next) {
		if (post->duty == duty && is_named(post, name))
			return post;
	}
	return NULL;
}

static void set_duty(struct post *post, enum duty duty)
{
	post->handover->draining +=
		(duty == DRAINING) - (post->duty == DRAINING);
	post->duty = duty;
}

static void retire(struct post *post)
{
	set_duty(post, RETIRING);
	post->due = now_ns() + KILL_NS;
	if (post->pid)
		kill(post->pid, SIGTERM);
}

static void drain(struct post *post)
{
	report("route %s: draining the old broker", post->route.name);
	post->handover->senders_ended = false;
	set_duty(post, DRAINING);
	if (post->pid)
		kill(post->pid, DRAIN_SIGNAL);
}

/* Would messages be left behind, if @old simply gave way to @next? */
static bool leaves_messages(const struct route *old, const struct route *next)
{
	return next && old->inbound && next->inbound &&
	       !strcmp(old->local, next->local) &&
	       !same_broker_queue(old, next);
}

static bool same_route(const struct route *a, const struct route *b)
{
	return b && !memcmp((const char *)a, (const char *)b, sizeof(*a));
}

static void reassign(struct post *post, const struct route *route)
{
	if (post->duty == RETIRING ||
	    (post->duty != DRAINING && same_route(&post->route, route)))
		return;
	if (post->duty == AT_END || !leaves_messages(&post->route, route))
		retire(post);
	else if (post->duty == SERVING)
		drain(post);
}

static struct handover *handover_of(const struct roster *roster,
				    const char *name)
{
	for (struct post *post = roster->posts; post; post = post->next) {
		if (is_named(post, name))
			return post->handover;
	}
	return NULL;
}

static void add_post(struct roster *roster, const struct route *route)
{
	struct post *post = must_calloc(1, sizeof(*post));
	void *page = handover_of(roster, route->name) ?:
			     mmap(NULL, sizeof(struct handover),
				  PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	memcpy(&post->route, route, sizeof(*route));
	post->handover = must_have_memory(page == MAP_FAILED ? NULL : page);
	post->next = roster->posts;
	roster->posts = post;
}

void roster_assign(struct roster *roster, const struct route *routes, int count)
{
	for (struct post *post = roster->posts; post; post = post->next) {
		const struct route *route = NULL;

		for (int i = 0; i < count && !route; i++)
			if (is_named(post, routes[i].name))
				route = &routes[i];
		reassign(post, route);
	}
	for (int i = 0; i < count; i++)
		if (!find_post(roster, routes[i].name, SERVING) &&
		    !find_post(roster, routes[i].name, AT_END))
			add_post(roster, &routes[i]);
}

static void start_worker(const struct roster *roster, struct post *post)
{
	struct worker worker = {
		.route = &post->route,
		.handover = post->handover,
		.until_end = roster->until_end,
		.draining = post->duty == DRAINING,
	};
	pid_t parent = getpid(), pid = fork();

	if (pid < 0) {
		report("route %s: cannot start: %s", post->route.name,
		       strerror(errno));
		post->due = now_ns() + RESTART_NS;
		return;
	}
	post->pid = pid;
	if (pid)
		return;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(STATUS_FAILED);
	signal(SIGTERM, SIG_DFL);
	closefrom(STDERR_FILENO + 1);
	_exit(run_worker(&worker));
}

static void bury(struct roster *roster, struct post *post, int status)
{
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	struct post *successor = find_post(roster, post->route.name, SERVING);

	post->pid = 0;
	if (post->duty == RETIRING)
		return;
	if (post->duty == DRAINING &&
	    (code == STATUS_OK || code == STATUS_ENDED)) {
		retire(post);
		/* Its successor finds the queue terminated when it starts again. */
		if (code == STATUS_ENDED && successor) {
			retire(successor);
			add_post(roster, &successor->route);
		}
	} else if (code == STATUS_ENDED) {
		set_duty(post, AT_END);
	} else {
		report("route %s: its process ended (%s); starting another",
		       post->route.name,
		       code < 0 ? strsignal(WTERMSIG(status)) : "it exited");
		post->due = now_ns() + RESTART_NS;
	}
}

static void remove_retired(struct roster *roster)
{
	for (struct post **at = &roster->posts, *post; (post = *at);) {
		if (post->duty != RETIRING || post->pid) {
			at = &post->next;
			continue;
		}
		*at = post->next;
		if (!handover_of(roster, post->route.name))
			munmap(post->handover, sizeof(*post->handover));
		free(post);
	}
}

/* A successor waits for what the one before it gives back, to keep the order. */
static bool has_date(const struct roster *roster, const struct post *post)
{
	if (post->duty == RETIRING)
		return post->due;
	return !post->pid && post->duty != AT_END &&
	       !find_post(roster, post->route.name, RETIRING);
}

int roster_tend(struct roster *roster)
{
	int64_t next = INT64_MAX, now = now_ns();
	int status;

	for (struct post *post = roster->posts; post; post = post->next) {
		if (post->pid && waitpid(post->pid, &status, WNOHANG) > 0)
			bury(roster, post, status);
	}
	remove_retired(roster);

	for (struct post *post = roster->posts; post; post = post->next) {
		if (has_date(roster, post) && post->due <= now) {
			post->due = 0;
			if (post->pid)
				kill(post->pid, SIGKILL);
			else
				start_worker(roster, post);
		}
		if (has_date(roster, post))
			next = MIN(next, post->due);
	}
	return next == INT64_MAX ? -1 : (int)howmany(next - now, NSEC_PER_MSEC);
}

bool roster_is_done(const struct roster *roster)
{
	for (struct post *post = roster->posts; post; post = post->next) {
		if (post->duty != AT_END)
			return false;
	}
	return true;
}
