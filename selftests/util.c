// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <linux/filter.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

void fail_at(const char *file, int line, const char *format, ...)
{
	char reason[512];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	fprintf(stderr, "# %s:%d: %s (errno: %m; weir: %s)\n", file, line,
		reason, weir_last_error());
	abort();
}

void check_equal(const char *file, int line, const char *text, int64_t wanted,
		 int64_t got)
{
	if (got != wanted)
		fail_at(file, line, "%s is %jd, not %jd", text, (intmax_t)got,
			(intmax_t)wanted);
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_ns(int64_t span)
{
	struct timespec left = { span / SECOND, span % SECOND };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

void spin_ns(int64_t span)
{
	int64_t until = now_ns() + span;

	while (now_ns() < until)
		;
}

bool keep_waiting(int64_t since)
{
	int64_t waited = now_ns() - since;

	/* Not sched_yield(), which on a busy machine costs a whole time slice. */
	sleep_ns(MIN(20 * MICROSECOND + waited / 4, MILLISECOND));
	return waited < PATIENCE;
}

unsigned int scaled(unsigned int rounds)
{
	bool is_slow = !access("/proc/lockdep", F_OK) ||
		       !access("/sys/module/kcsan", F_OK);

	return is_slow ? (rounds + 9) / 10 : rounds;
}

unsigned int usual_or_torture(unsigned int usual, unsigned int torture)
{
	return getenv("WEIR_TORTURE") ? torture : usual;
}

uint64_t first_seed(void)
{
	return strtoull(getenv("WEIR_SEED") ?: "1", NULL, 0);
}

/* A linear congruential generator, of which only the high bits are good. */
uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 32) * limit >> 32;
}

struct weir_queue_stat stat_of(struct weir_queue *q)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_queue_stat(q, &stat));
	return stat;
}

void wait_for_senders(struct weir_queue *q, unsigned int waiting)
{
	WAIT_UNTIL(stat_of(q).waiting_senders == waiting);
}

void wait_for_receivers(struct weir_queue *q, unsigned int waiting)
{
	WAIT_UNTIL(stat_of(q).waiting_receivers == waiting);
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

pid_t child_start(int (*fn)(void *arg), void *arg)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	/* An orphan would keep the runner waiting for the end of its output. */
	CHECK_EQ(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
	/* Not _exit(), where the sanitizer would call what it inherited a leak. */
	_Exit(fn(arg));
}

int child_reap(pid_t child)
{
	int status;

	CHECK_EQ(child, TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void child_kill(pid_t child)
{
	CHECK_EQ(0, kill(child, SIGKILL));
	CHECK_EQ(128 + SIGKILL, child_reap(child));
}

void filter_call(int nr, int command, uint32_t verdict)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, nr, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, command, 0,
			 command != ANY_COMMAND),
		BPF_STMT(BPF_RET | BPF_K, verdict),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	CHECK_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

long sleeps_so_far(void)
{
	struct rusage usage;

	CHECK_EQ(0, getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

static void *call_run(void *arg)
{
	struct call *call = arg;

	call->result = call->fn(call->arg);
	call->returned = true;
	return NULL;
}

void call_start(struct call *call, long (*fn)(void *arg), void *arg)
{
	*call = (struct call){ .fn = fn, .arg = arg };
	CHECK_EQ(0, pthread_create(&call->thread, NULL, call_run, call));
}

long call_finish(struct call *call)
{
	CHECK_EQ(0, pthread_join(call->thread, NULL));
	return call->result;
}

static void do_nothing(int signal)
{
}

static void catch_interrupts(void)
{
	struct sigaction action = { .sa_handler = do_nothing };

	CHECK_EQ(0, sigaction(SIGUSR1, &action, NULL));
}

void call_interrupt(struct call *call)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, catch_interrupts);
	pthread_kill(call->thread, SIGUSR1);
}
