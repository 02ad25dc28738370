// SPDX-License-Identifier: MIT
/* What both directions do: open the local queue, wait, and try again. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "worker.h"

#define BACK_OFF_MIN_NS (100 * NSEC_PER_MSEC)
#define BACK_OFF_MAX_NS (10 * NSEC_PER_SEC)

enum outcome queue_failed(const struct worker *worker)
{
	complain("%s: %s", worker->route->local, weir_last_error());
	return QUEUE_FAILED;
}

enum outcome check_queue(struct worker *worker)
{
	worker->shape.size = sizeof(worker->shape);
	if (weir_queue_stat(worker->local.queue, &worker->shape))
		return queue_failed(worker);
	if (!(worker->shape.flags & WEIR_REMOVED))
		return GO_ON;
	complain("%s has been removed", worker->route->local);
	return QUEUE_FAILED;
}

static void read_signal(struct worker *worker)
{
	struct signalfd_siginfo info;

	if (read(worker->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == DRAIN_SIGNAL)
		worker->draining = true;
	else if (!worker->stop_by)
		worker->stop_by = now_ns() + GRACE_NS;
}

bool worker_wait(struct worker *worker, unsigned int what, int64_t timeout_ns)
{
	enum {
		SIGNALS,
		SOCKET,
		MESSAGES,
		CHANGES,
		COUNT
	};
	struct pollfd fds[COUNT] = {
		[SIGNALS] = { worker->signal_fd, POLLIN },
		[SOCKET] = { -1, what & FOR_SOCKET_ROOM ? POLLIN | POLLOUT :
							  POLLIN },
		[MESSAGES] = { -1, POLLIN },
		[CHANGES] = { what & FOR_CHANGE ? worker->change_fd : -1,
			      POLLIN },
	};
	struct link *link = &worker->link;
	struct epoll_event event;

	if (what & FOR_MESSAGE)
		fds[MESSAGES].fd = weir_queue_fd(worker->local.queue);
	if (link->state) {
		fds[SOCKET].fd = amqp_get_sockfd(link->state);
		timeout_ns = link_has_frames(link) ?
				     0 :
				     MIN(timeout_ns, link_patience_ns(link));
	}
	if (worker->stop_by)
		timeout_ns = MIN(timeout_ns, worker->stop_by - now_ns());

	poll(fds, COUNT,
	     timeout_ns == WEIR_FOREVER ?
		     -1 :
		     (int)howmany(MAX(timeout_ns, 0), NSEC_PER_MSEC));
	if (fds[SIGNALS].revents)
		read_signal(worker);
	if (fds[CHANGES].revents)
		epoll_wait(worker->change_fd, &event, 1, 0);
	return fds[SOCKET].revents & POLLOUT;
}

/* At random, so that the bridges of a broker do not all come back at once. */
static void back_off(struct worker *worker, int64_t tried_at)
{
	int64_t half;

	if (now_ns() - tried_at > 2 * BACK_OFF_MAX_NS)
		worker->back_off_ns = 0;
	worker->back_off_ns = MIN(MAX(2 * worker->back_off_ns, BACK_OFF_MIN_NS),
				  BACK_OFF_MAX_NS);
	half = worker->back_off_ns / 2;
	if (!worker->stop_by)
		worker_wait(worker, 0,
			    half + arc4random_uniform(half / NSEC_PER_MSEC) *
					    NSEC_PER_MSEC);
}

/* Nothing is in hand yet, so SIGTERM may simply end a call that hangs. */
static bool connect_or_die(struct worker *worker)
{
	sigset_t term;
	bool open;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &term, NULL);
	open = link_open(&worker->link, worker->route,
			 worker->shape.priorities);
	sigprocmask(SIG_BLOCK, &term, NULL);
	return open;
}

enum outcome keep_linked(struct worker *worker,
			 enum outcome (*session)(void *arg), void *arg)
{
	while (!worker->stop_by) {
		int64_t tried_at = now_ns();
		enum outcome outcome = connect_or_die(worker) ? session(arg) :
								LINK_FAILED;

		link_close(&worker->link);
		if (outcome != LINK_FAILED)
			return outcome;
		back_off(worker, tried_at);
	}
	return FINISHED;
}

/* The subscription lasts, so it collects messages while the bridge is down. */
static int subscribe(struct worker *worker)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.flags = WEIR_IF_MISSING,
	};
	struct weir_topic *topic = worker->local.topic;
	char name[WEIR_NAME_MAX + 1];
	int ret;

	snprintf(name, sizeof(name), "bridge.%s", worker->route->name);
	worker->local = (struct object){ .type = WEIR_QUEUE };
	ret = weir_topic_subscribe(topic, name, &opts, &worker->local.queue);
	weir_topic_close(topic);
	return ret;
}

static enum outcome open_queue(struct worker *worker)
{
	const struct route *route = worker->route;
	struct weir *weir;
	int ret = weir_open(NULL, &weir);

	if (ret)
		return queue_failed(worker);
	ret = open_object(weir, route->local, 0, &worker->local);
	if (!ret && worker->local.topic && !route->inbound)
		ret = subscribe(worker);
	if (ret) {
		complain("%s", weir_last_error());
	} else if (worker->local.pool) {
		complain("%s is a pool, not a queue or a topic", route->local);
		close_object(&worker->local);
	}
	weir_close(weir);
	return ret || worker->local.pool ? QUEUE_FAILED : GO_ON;
}

/* A new queue of the same name is a new stream. */
static enum outcome await_removal(struct worker *worker)
{
	while (!worker->stop_by) {
		if (check_queue(worker))
			return QUEUE_FAILED;
		worker_wait(worker, FOR_CHANGE, WEIR_FOREVER);
		if (worker->draining)
			break;
	}
	return FINISHED;
}

static enum outcome serve_queue(struct worker *worker)
{
	struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
	enum outcome outcome = check_queue(worker);

	if (outcome)
		return outcome;
	if (epoll_ctl(worker->change_fd, EPOLL_CTL_ADD,
		      weir_queue_fd(worker->local.queue), &event)) {
		complain("cannot watch the queue: %s", strerror(errno));
		return QUEUE_FAILED;
	}
	outcome = worker->route->inbound ? carry_in(worker) : carry_out(worker);
	if (outcome == STREAM_ENDED && !worker->until_end && !worker->draining)
		return await_removal(worker);
	return outcome;
}

int run_worker(struct worker *worker)
{
	sigset_t signals;

	log_as(worker->route->name);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, DRAIN_SIGNAL);
	worker->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	worker->change_fd = epoll_create1(EPOLL_CLOEXEC);
	if (worker->signal_fd < 0 || worker->change_fd < 0) {
		note("cannot start: %s", strerror(errno));
		return STATUS_FAILED;
	}

	while (!worker->stop_by) {
		int64_t tried_at = now_ns();
		enum outcome outcome = open_queue(worker);

		if (!outcome) {
			outcome = serve_queue(worker);
			close_object(&worker->local);
		}
		if (outcome != QUEUE_FAILED)
			return outcome == STREAM_ENDED ? STATUS_ENDED :
							 STATUS_OK;
		back_off(worker, tried_at);
	}
	return STATUS_OK;
}
