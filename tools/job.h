/* SPDX-License-Identifier: MIT */
/* A command run for one message, in a process group that dies with us. */
#ifndef WEIR_TOOLS_JOB_H
#define WEIR_TOOLS_JOB_H

#include <signal.h>
#include <weir.h>

/* What all the jobs of a worker have in common. */
struct job_template {
	char **argv; /* in the arguments, {} stands for the message */
	char delimiter; /* follows the message on standard input */
	sigset_t signal_mask;
};

struct job {
	struct weir_msg msg;
	pid_t pid; /* also its group; 0 while it is not running */
	int lifeline[2];
};

/*
 * Runs the command for job->msg. The caller must have no signal handlers.
 * Returns 0 or a negative errno: -EILSEQ and -E2BIG mean that the message
 * cannot be an argument, as it has a NUL or is too long.
 */
int job_start(struct job *job, const struct job_template *template);
void job_signal(const struct job *job, int signo);
/* For a job that has been reaped. What it left in the background lives on. */
void job_forget(struct job *job);

#endif /* WEIR_TOOLS_JOB_H */
