// SPDX-License-Identifier: MIT
/* Forking the workers that a shared executor lacks, and reaping those that end. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "executor.h"

#define MAX_PAUSE_MS 1000
/* A worker's status if it could not serve, as when the executor is corrupt. */
#define CANNOT_SERVE EX_UNAVAILABLE
/* Those that have retired or died count until they are reaped. */
#define MAX_CHILDREN (2 * WEIR_WORKERS_MAX)

struct supervisor {
	struct weir_executor *ex;
	int pause_ms; /* before the next try, while workers cannot serve */
	ktime_t pause_until;
	u32 count;
	/* The executor, and then a pidfd for each child. */
	struct pollfd fds[1 + MAX_CHILDREN];
};

static __attribute__((__noreturn__)) void be_worker(
	struct supervisor *supervisor, pid_t parent, int ready_fd)
{
	const struct weir_executor_opts *opts = &supervisor->ex->opts;
	int ret;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	for (u32 i = 1; i <= supervisor->count; i++)
		close(supervisor->fds[i].fd);
	if (opts->cpus)
		sched_setaffinity(0, opts->cpus_size, opts->cpus);
	ret = weir_worker_serve(supervisor->ex, ready_fd);
	fflush(NULL);
	_exit(ret ? CANNOT_SERVE : EXIT_SUCCESS);
}

/* Waits until the child counts as a worker, or the same vacancy would show again. */
static bool start_worker(struct supervisor *supervisor)
{
	pid_t parent = getpid(), child;
	int ready[2], pidfd;
	bool started;
	char byte;

	if (supervisor->count == MAX_CHILDREN || pipe2(ready, O_CLOEXEC))
		return false;
	fflush(NULL);
	child = fork();
	if (!child) {
		close(ready[0]);
		be_worker(supervisor, parent, ready[1]);
	}
	close(ready[1]);

	pidfd = child < 0 ? -1 : syscall(SYS_pidfd_open, child, 0);
	if (pidfd >= 0) {
		supervisor->fds[++supervisor->count] =
			(struct pollfd){ .fd = pidfd, .events = POLLIN };
	} else if (child > 0 && errno != ESRCH) {
		kill(child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	}
	started = TEMP_FAILURE_RETRY(read(ready[0], &byte, 1)) == 1;
	close(ready[0]);
	return started && pidfd >= 0;
}

/* The next worker is likely to fare no better. */
static void back_off(struct supervisor *supervisor)
{
	supervisor->pause_ms = min(2 * supervisor->pause_ms + 1, MAX_PAUSE_MS);
	supervisor->pause_until = ktime_get() + 2 * NSEC_PER_SEC;
}

static void reap(struct supervisor *supervisor, bool all)
{
	for (u32 i = supervisor->count; i; i--) {
		struct pollfd *child = &supervisor->fds[i];
		siginfo_t info = {};

		if (!all && !child->revents)
			continue;
		TEMP_FAILURE_RETRY(waitid(P_PIDFD, child->fd, &info, WEXITED));
		if (info.si_code == CLD_EXITED &&
		    info.si_status == CANNOT_SERVE)
			back_off(supervisor);
		close(child->fd);
		*child = supervisor->fds[supervisor->count--];
	}
}

static void fill_vacancy(struct supervisor *supervisor)
{
	if (ktime_get() < supervisor->pause_until)
		poll(NULL, 0, supervisor->pause_ms);
	else
		supervisor->pause_ms = 0;
	if (!start_worker(supervisor))
		back_off(supervisor);
}

int weir_executor_supervise(struct weir_executor *ex)
{
	struct supervisor *supervisor;
	struct pollfd *executor;
	int ret = weir_worker_check(ex);

	if (ret)
		return ret;
	supervisor = calloc(1, sizeof(*supervisor));
	if (!supervisor)
		return weir_fail_errno(-ENOMEM);
	supervisor->ex = ex;
	executor = supervisor->fds;
	*executor = (struct pollfd){ .fd = ex->q->fd, .events = POLLPRI };

	while (!(executor->revents & ~POLLPRI)) {
		/* It can lack only memory, and the workers must not be left alone. */
		if (poll(supervisor->fds, 1 + supervisor->count, -1) < 0)
			continue;
		reap(supervisor, false);
		if (executor->revents == POLLPRI)
			fill_vacancy(supervisor);
	}
	reap(supervisor, true);
	free(supervisor);
	return 0;
}
