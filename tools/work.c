// SPDX-License-Identifier: MIT
/*
 * weir work
 *
 * One thread takes a message whenever a slot is free, and otherwise sleeps in
 * poll() on the queue and on its signals.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"
#include "signals.h"
#include "values.h"

#define MAX_JOBS 4096
#define FIRST_BACKOFF_MS 100
#define MAX_BACKOFF_MS 60000
/* No event tells --until-empty that another worker got the retry it awaits. */
#define RETRY_CHECK_MS 500

enum {
	OPT_UNTIL_EMPTY = FIRST_LONG_KEY
};

static const struct option_spec options[] = {
	{ 'P', "parallel", "N", "run up to N jobs at a time (1)" },
	{ OPT_UNTIL_EMPTY, "until-empty", NULL,
	  "stop when no job is running, queued or to be retried" },
	{ '0', "null", NULL, "end the job's input with NUL, not a newline" },
	{},
};

struct worker {
	struct weir_queue *queue;
	uint32_t max_deliveries;
	bool until_empty;
	struct job_template template;
	struct job *jobs; /* the first @running of them run */
	unsigned int slots;
	unsigned int running;
	int signal_fd;
	bool stopping; /* takes no more messages */
	bool interrupted;
	bool gave_up;
	bool told_of_shortage;
	enum status status;
};

/* What has to happen before there is any point in taking a message. */
enum awaited {
	AWAIT_NOTHING,
	AWAIT_MESSAGE,
	AWAIT_RETRY,
	AWAIT_JOB, /* without one running, the worker is done */
};

static void stop_with(struct worker *worker, enum status status)
{
	worker->stopping = true;
	if (!worker->status)
		worker->status = status;
}

/* Whether an ack, nack or untake that returned @err ended the lease. */
static bool settled(struct worker *worker, int err)
{
	if (err == -ESTALE)
		report("%s outlasted its lease; the queue has taken the message back",
		       worker->template.argv[0]);
	else if (err)
		stop_with(worker, report_weir_error());
	return !err;
}

static unsigned int backoff_ms(uint32_t deliveries)
{
	unsigned int delay = FIRST_BACKOFF_MS;

	for (; deliveries > 1 && delay < MAX_BACKOFF_MS; deliveries--)
		delay *= 2;
	return MIN(delay, MAX_BACKOFF_MS);
}

static void fail_job(struct worker *worker, struct job *job, const char *how)
{
	const char *program = worker->template.argv[0];
	uint32_t deliveries = job->msg.deliveries;
	unsigned int delay = backoff_ms(deliveries);

	if (!settled(worker, weir_queue_nack(worker->queue, &job->msg,
					     delay * NSEC_PER_MSEC)))
		return;
	if (deliveries < worker->max_deliveries) {
		report("%s %s on delivery %u; retrying in %ums", program, how,
		       deliveries, delay);
	} else {
		report("%s %s on delivery %u; giving up", program, how,
		       deliveries);
		worker->gave_up = true;
	}
}

static void finish_job(struct worker *worker, struct job *job, int wait_status)
{
	char how[48];

	job_forget(job);
	if (!wait_status) {
		settled(worker, weir_queue_ack(worker->queue, &job->msg));
	} else if (worker->interrupted) {
		settled(worker, weir_queue_untake(worker->queue, &job->msg));
	} else {
		if (WIFEXITED(wait_status))
			snprintf(how, sizeof(how), "exited with status %d",
				 WEXITSTATUS(wait_status));
		else
			snprintf(how, sizeof(how), "was killed by signal %d",
				 WTERMSIG(wait_status));
		fail_job(worker, job, how);
	}
	*job = worker->jobs[--worker->running];
}

static void reap_jobs(struct worker *worker)
{
	int wait_status;
	pid_t pid;

	/* Not every child is a job: some may date from before our exec. */
	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0)
		for (unsigned int i = 0; i < worker->running; i++)
			if (worker->jobs[i].pid == pid)
				finish_job(worker, &worker->jobs[i],
					   wait_status);
}

static bool is_shortage(int err)
{
	return err == -EAGAIN || err == -ENOMEM || err == -EMFILE ||
	       err == -ENFILE;
}

static enum awaited start_job(struct worker *worker, struct job *job)
{
	int err = job_start(job, &worker->template);

	if (!err) {
		worker->running++;
		return AWAIT_NOTHING;
	}
	/* The message's fault: given back uncharged, it would stop everyone. */
	if (err == -EILSEQ || err == -E2BIG) {
		fail_job(worker, job,
			 err == -EILSEQ ? "cannot take a NUL in an argument" :
					  "cannot take so long an argument");
		return AWAIT_NOTHING;
	}

	settled(worker, weir_queue_untake(worker->queue, &job->msg));
	if (!is_shortage(err) || !worker->running) {
		stop_with(worker,
			  report_exec_error(worker->template.argv[0], -err));
	} else if (!worker->told_of_shortage) {
		report("only %u jobs can run at a time: %s", worker->running,
		       strerror(-err));
		worker->told_of_shortage = true;
	}
	return AWAIT_JOB;
}

static enum awaited await_when_empty(struct worker *worker)
{
	struct weir_queue_stat stat;

	if (!worker->until_empty || worker->running)
		return AWAIT_MESSAGE;
	/* A retry may have come due since we found the queue empty. */
	stat = must_stat_queue(worker->queue);
	return stat.delayed || stat.queued ? AWAIT_RETRY : AWAIT_JOB;
}

static enum awaited take_message(struct worker *worker)
{
	struct job *job = &worker->jobs[worker->running];
	int err;

	if (worker->stopping || worker->running == worker->slots)
		return AWAIT_JOB;

	err = weir_queue_take(worker->queue, &job->msg, 0);
	if (!err)
		return start_job(worker, job);
	if (err == -EAGAIN)
		return await_when_empty(worker);
	/* The end is not final while one of our own jobs can still fail. */
	if (err != -EPIPE)
		stop_with(worker, report_weir_error());
	return AWAIT_JOB;
}

static void handle_signals(struct worker *worker)
{
	struct signalfd_siginfo info;

	while (read(worker->signal_fd, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGTERM)
			worker->stopping = true;
		if (info.ssi_signo != SIGINT)
			continue;
		/* The terminal does not reach the jobs' process groups. */
		worker->stopping = true;
		worker->interrupted = true;
		for (unsigned int i = 0; i < worker->running; i++)
			job_signal(&worker->jobs[i], SIGINT);
	}
	reap_jobs(worker);
}

static void await(struct worker *worker, enum awaited awaited)
{
	struct pollfd fds[] = {
		{ .fd = worker->signal_fd, .events = POLLIN },
		{ .fd = -1, .events = POLLIN },
	};
	int timeout_ms = -1;

	if (awaited == AWAIT_MESSAGE || awaited == AWAIT_RETRY)
		fds[1].fd = weir_queue_fd(worker->queue);
	if (awaited == AWAIT_RETRY)
		timeout_ms = RETRY_CHECK_MS;
	if (awaited == AWAIT_NOTHING)
		timeout_ms = 0;

	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) > 0 && fds[0].revents)
		handle_signals(worker);
}

static int open_signal_fd(sigset_t *old_mask)
{
	sigset_t set;

	/* If it stayed ignored, the kernel would discard the jobs' statuses. */
	signal(SIGCHLD, SIG_DFL);

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGTERM);
	if (!signal_is_ignored(SIGINT))
		sigaddset(&set, SIGINT);
	/* A write that fails is no reason to die, and take the jobs along. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, old_mask);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static enum status run_work(struct args *args)
{
	struct worker worker = { .slots = 1, .template.delimiter = '\n' };
	enum awaited awaited;
	const char *name;
	int key;

	while ((key = next_option(args))) {
		if (key == 'P')
			worker.slots = option_number(args, 1, MAX_JOBS);
		else if (key == OPT_UNTIL_EMPTY)
			worker.until_empty = true;
		else
			worker.template.delimiter = '\0';
	}
	name = name_and_program(args, &worker.template.argv);

	worker.queue = must_open_queue(name, 0);
	worker.max_deliveries = must_stat_queue(worker.queue).max_deliveries;
	worker.signal_fd = open_signal_fd(&worker.template.signal_mask);
	if (worker.signal_fd < 0) {
		report("cannot watch for signals: %s", strerror(errno));
		return STATUS_FAILED;
	}

	worker.jobs = must_calloc(worker.slots, sizeof(*worker.jobs));
	while ((awaited = take_message(&worker)) != AWAIT_JOB || worker.running)
		await(&worker, awaited);
	free(worker.jobs);
	weir_queue_close(worker.queue);

	if (worker.interrupted)
		die_of_signal(SIGINT);
	return !worker.status && worker.gave_up ? STATUS_GAVE_UP :
						  worker.status;
}

const struct command work_command = {
	.name = "work",
	.operands = "NAME -- COMMAND...",
	.summary = "Run a command for each message, until the stream ends",
	.details =
		"COMMAND gets the message as a line on its input, and in place of each {} in its\n"
		"arguments. Status 0 acknowledges the message. Otherwise it is retried, up to\n"
		"the queue's limit; if one is given up, the final status is 123. SIGTERM\n"
		"finishes the running jobs and takes no more.\n",
	.options = options,
	.run = run_work,
};
