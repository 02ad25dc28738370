// SPDX-License-Identifier: MIT
/* Restoring timers and drains, each with the rights of the user who added it. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "restore.h"

#define NO_GROUP 65534

static uid_t self;

/* For the module's accounts of who has what. The groups stay as they are. */
bool act_as(uid_t uid)
{
	self = geteuid();
	return uid == self || (uid != (uid_t)-1 && !seteuid(uid));
}

void act_as_self(void)
{
	if (seteuid(self))
		abort();
}

/* A periodic timer keeps its phase, and does not make up for lost ticks. */
static int64_t first_tick(const struct restoring *restoring,
			  const struct record *record)
{
	uint64_t delay = record->timer.delay_ns,
		 period = record->timer.period_ns;

	if (period && delay < restoring->age_ns)
		delay = restoring->age_ns + period -
			(restoring->age_ns - delay) % period;
	return now_ns() + delay_left(restoring, delay);
}

void restore_timer(struct restoring *restoring, const struct item *item,
		   const struct record *record)
{
	struct weir_ioc_timer args = {
		.data = (uintptr_t)record->data,
		.len = record->len,
		.priority = record->timer.priority,
		.due_ns = first_tick(restoring, record),
		.period_ns = (int64_t)record->timer.period_ns,
	};
	int fd = open_drafted(restoring, item), err = fd < 0 ? fd : -EPERM;

	snprintf(args.name, sizeof(args.name), "%s", record->texts[0]);
	snprintf(args.task, sizeof(args.task), "%s", record->texts[1]);
	if (fd >= 0 && act_as(record->timer.uid)) {
		err = call_module(fd, WEIR_IOC_TIMER_ADD, &args);
		act_as_self();
	}
	if (fd >= 0)
		close(fd);
	if (err)
		go_without(restoring, item,
			   "its timer '%s' is not restored: %s", args.name,
			   explain_error(err));
}

/* For good, with the groups that a login would have. */
static int become(uid_t uid)
{
	const struct passwd *user;
	gid_t gid;

	if (uid == geteuid())
		return 0;
	user = getpwuid(uid);
	gid = user ? user->pw_gid : NO_GROUP;
	if ((user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) ||
	    setgid(gid) || setuid(uid))
		return -errno;
	return 0;
}

/* The path was saved with no link in it, so one that is there now is a swap. */
static int start_drain(int queue, const struct record *record)
{
	struct open_how how = {
		.flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY,
		.resolve = RESOLVE_NO_SYMLINKS,
	};
	struct weir_ioc_drain args = {
		.flags = record->drain.flags,
		.sync_ns = (int64_t)record->drain.sync_ns,
	};
	int err = become(record->drain.uid);

	if (err)
		return err;
	args.fd = (int)syscall(SYS_openat2, AT_FDCWD, record->texts[0], &how,
			       sizeof(how));
	if (args.fd < 0 || fcntl(args.fd, F_SETFL, O_APPEND))
		return -errno;
	return call_module(queue, WEIR_IOC_DRAIN, &args);
}

/* The module keeps the credentials, so they are a child's and nothing more. */
static int start_drain_in_child(const struct restoring *restoring, int queue,
				const struct record *record)
{
	pid_t child;
	int status;

	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child) {
		close(restoring->draft);
		_exit(-start_drain(queue, record));
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return -errno;
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

void restore_drain(struct restoring *restoring, const struct item *item,
		   const struct record *record)
{
	const char *reason = "another user could have written the saved file";
	int fd, err;

	if (restoring->trusted) {
		fd = open_drafted(restoring, item);
		err = fd < 0 ? fd : start_drain_in_child(restoring, fd, record);
		if (fd >= 0)
			close(fd);
		reason = err ? explain_error(err) : NULL;
	}
	if (reason)
		go_without(restoring, item,
			   "its drain to %s is not restored: %s",
			   record->texts[0], reason);
}
