// SPDX-License-Identifier: MIT
/*
 * Starting a job.
 *
 * A dead worker's messages go to other workers, so its jobs must not carry on.
 * PR_SET_PDEATHSIG kills a job but not its children. For those there is the
 * lifeline: a pipe whose two ends only the worker holds, each set to send
 * SIGKILL to the job's process group in place of SIGIO. Whichever end the
 * kernel closes first when the worker dies, the other one fires.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "job.h"

#define PLACEHOLDER "{}"
#define CHILD_STACK_SIZE (64 << 10)
#define STACK_ALIGN 16

/* Shared with the child, which runs in our memory until it calls exec. */
struct launch {
	const struct job_template *template;
	struct job *job;
	char **argv;
	size_t argc;
	int input;
	pid_t worker;
	int error; /* from the child */
};

/* Replaces each placeholder in *@arg, which the caller then frees. */
static int expand_argument(char **arg, const struct weir_msg *msg)
{
	const char *rest = *arg, *mark;
	char *expanded, *end;
	size_t marks = 0;

	for (mark = rest; (mark = strstr(mark, PLACEHOLDER)); mark++)
		marks++;
	if (!marks)
		return 0;
	if (memchr(msg->data, '\0', msg->len))
		return -EILSEQ;
	expanded = malloc(strlen(rest) + marks * msg->len + 1);
	if (!expanded)
		return -ENOMEM;

	for (end = expanded; (mark = strstr(rest, PLACEHOLDER));
	     rest = mark + strlen(PLACEHOLDER)) {
		end = mempcpy(end, rest, mark - rest);
		end = mempcpy(end, msg->data, msg->len);
	}
	memcpy(end, rest, strlen(rest) + 1);
	*arg = expanded;
	return 0;
}

/* The command's own name is left alone: a sender may not choose the program. */
static int build_argv(struct launch *launch)
{
	char **words = launch->template->argv;
	size_t count = 0;
	int err = 0;

	while (words[count])
		count++;
	launch->argv = calloc(count + 1, sizeof(*words));
	if (!launch->argv)
		return -ENOMEM;
	memcpy(launch->argv, words, count * sizeof(*words));
	launch->argc = count;

	for (size_t i = 1; i < count && !err; i++)
		err = expand_argument(&launch->argv[i], &launch->job->msg);
	return err;
}

static void free_argv(struct launch *launch)
{
	for (size_t i = 0; i < launch->argc; i++)
		if (launch->argv[i] != launch->template->argv[i])
			free(launch->argv[i]);
	free(launch->argv);
}

/* Unlike a pipe, a file takes a message of any size with nobody reading. */
static int build_input(struct launch *launch)
{
	const struct weir_msg *msg = &launch->job->msg;
	char delimiter = launch->template->delimiter;
	const struct iovec line[] = { { msg->data, msg->len },
				      { &delimiter, 1 } };
	ssize_t written;

	launch->input = memfd_create("weir-message", MFD_CLOEXEC);
	if (launch->input < 0)
		return -errno;
	written = pwritev(launch->input, line, ARRAY_SIZE(line), 0);
	if (written < 0)
		return -errno;
	return (size_t)written == msg->len + 1 ? 0 : -EFBIG;
}

static bool arm_lifeline(int end)
{
	return !fcntl(end, F_SETOWN, -getpid()) &&
	       !fcntl(end, F_SETSIG, SIGKILL) && !fcntl(end, F_SETFL, O_ASYNC);
}

static int child_main(void *arg)
{
	struct launch *launch = arg;
	const int *lifeline = launch->job->lifeline;

	/* The worker may have died before we asked to die with it. */
	if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == launch->worker &&
	    !setpgid(0, 0) && arm_lifeline(lifeline[0]) &&
	    arm_lifeline(lifeline[1]) &&
	    dup2(launch->input, STDIN_FILENO) >= 0 &&
	    !sigprocmask(SIG_SETMASK, &launch->template->signal_mask, NULL))
		execvp(launch->argv[0], launch->argv);
	launch->error = errno;
	_exit(STATUS_CANNOT_RUN);
}

/* posix_spawn() is as fast, but cannot tie the child's life to ours. */
static int spawn(struct launch *launch)
{
	/* For a script without #!, execvp() copies argv to the stack. */
	size_t size = CHILD_STACK_SIZE +
		      roundup(launch->argc * sizeof(char *), STACK_ALIGN);
	struct job *job = launch->job;
	char *stack = malloc(size);
	int err;

	if (!stack || pipe2(job->lifeline, O_CLOEXEC)) {
		err = -errno;
		goto out;
	}
	job->pid = clone(child_main, stack + size,
			 CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
	err = job->pid < 0 ? -errno : -launch->error;
	if (err && job->pid > 0)
		waitpid(job->pid, NULL, 0);
	if (err)
		job_forget(job);
out:
	free(stack);
	return err;
}

int job_start(struct job *job, const struct job_template *template)
{
	struct launch launch = {
		.template = template,
		.job = job,
		.input = -1,
		.worker = getpid(),
	};
	int err = build_argv(&launch);

	if (!err)
		err = build_input(&launch);
	if (!err)
		err = spawn(&launch);
	if (launch.input >= 0)
		close(launch.input);
	free_argv(&launch);
	return err;
}

void job_signal(const struct job *job, int signo)
{
	killpg(job->pid, signo);
	/* It may have been stopped for reading the terminal. */
	killpg(job->pid, SIGCONT);
}

void job_forget(struct job *job)
{
	fcntl(job->lifeline[0], F_SETOWN, 0);
	fcntl(job->lifeline[1], F_SETOWN, 0);
	close(job->lifeline[0]);
	close(job->lifeline[1]);
	job->pid = 0;
}
