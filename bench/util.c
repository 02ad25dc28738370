// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "util.h"

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_ns(int64_t duration)
{
	struct timespec time = { duration / SECOND, duration % SECOND };

	must(nanosleep(&time, NULL), "nanosleep");
}

unsigned int parse_count(const char *text, unsigned int max)
{
	char *rest;
	unsigned long count = strtoul(text, &rest, 10);

	if (*rest || count < 1 || count > max)
		errx(2, "'%s' is not a number from 1 to %u", text, max);
	return count;
}

static int compare(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double repeat_for(void (*fn)(void), int64_t duration)
{
	int64_t start = now_ns(), elapsed, calls = 0;

	do {
		fn();
		calls++;
		elapsed = now_ns() - start;
	} while (elapsed < duration);
	return (double)calls * SECOND / elapsed;
}

double calls_a_second(void (*fn)(void))
{
	repeat_for(fn, WARM_UP_TIME);
	return repeat_for(fn, RUN_TIME);
}

static void *alloc(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    flags | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

void *alloc_private(size_t size)
{
	return alloc(size, MAP_PRIVATE);
}

void *alloc_shared(size_t size)
{
	return alloc(size, MAP_SHARED);
}

pid_t fork_child(void)
{
	pid_t parent = getpid();
	pid_t pid = must(fork(), "fork");

	if (!pid) {
		must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
		if (getppid() != parent)
			_exit(1);
	}
	return pid;
}

pid_t spawn(const char *const argv[], int in, int out)
{
	pid_t pid = fork_child();

	if (pid)
		return pid;
	if (in >= 0)
		must(dup2(in, STDIN_FILENO), "dup2");
	if (out >= 0)
		must(dup2(out, STDOUT_FILENO), "dup2");
	execvp(argv[0], (char *const *)argv);
	err(127, "%s", argv[0]);
}

void expect_success(pid_t pid, const char *what)
{
	int status;

	must(waitpid(pid, &status, 0), "waitpid");
	if (WIFSIGNALED(status))
		errx(1, "%s: %s", what, strsignal(WTERMSIG(status)));
	if (status)
		errx(1, "%s failed with status %d", what, WEXITSTATUS(status));
}

void after_exit(void (*cleanup)(long arg), long arg)
{
	int lifeline[2];
	char byte;

	must(pipe2(lifeline, O_CLOEXEC), "pipe");
	if (must(fork(), "fork")) {
		close(lifeline[0]);
		return;
	}
	/* Out of reach of the terminal's Ctrl-C. */
	setsid();
	/* Keep no pipe of the caller's from ending. */
	must(dup2(lifeline[0], STDIN_FILENO), "dup2");
	closefrom(STDERR_FILENO + 1);
	must(read(STDIN_FILENO, &byte, 1), "read");
	cleanup(arg);
	_exit(0);
}

bool set_send_buffer(int socket, int room)
{
	int granted = room / 2; /* the kernel doubles it */
	socklen_t len = sizeof(granted);

	must(setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &granted, len),
	     "SO_SNDBUF");
	must(getsockopt(socket, SOL_SOCKET, SO_SNDBUF, &granted, &len),
	     "SO_SNDBUF");
	return granted >= room;
}

/* Returns what follows @key in the process's status, until the next call. */
static const char *status_field(pid_t pid, const char *key)
{
	static char status[16384];
	const char *field;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	fd = must(open(path, O_RDONLY), path);
	status[must(read(fd, status, sizeof(status) - 1), path)] = '\0';
	close(fd);
	field = strstr(status, key);
	if (!field)
		errx(1, "%s lacks %s", path, key);
	return field + strlen(key);
}

bool is_asleep(pid_t pid)
{
	return *status_field(pid, "\nState:\t") == 'S';
}

void wait_until_asleep(pid_t pid)
{
	do {
		sleep_ns(MILLISECOND);
	} while (!is_asleep(pid));
}

long context_switches(pid_t pid)
{
	long voluntary = atol(status_field(pid, "\nvoluntary_ctxt_switches:"));

	return voluntary +
	       atol(status_field(pid, "nonvoluntary_ctxt_switches:"));
}

void finish_all(const double figures[FIGURES], const char *note)
{
	for (int i = 0; i < FIGURES; i++)
		dprintf(STDOUT_FILENO, "%g ", figures[i]);
	dprintf(STDOUT_FILENO, "%s\n", note);
	/* Threads may still be blocked on what exit() would destroy. */
	_exit(0);
}

void finish(double figure, const char *note)
{
	const double figures[FIGURES] = { figure, NAN, NAN, NAN };

	finish_all(figures, note);
}

void skip(const char *reason)
{
	finish(NAN, reason);
}
