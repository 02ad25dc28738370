// SPDX-License-Identifier: GPL-2.0-only
/*
 * How an actor meets its fate. It sets a timer, which strikes at any instruction
 * or in any sleep, even while its parent has no processor.
 */
#include <sys/mman.h>
#include <time.h>

#include "caps.h"
#include "storm.h"

#define MOST_TEMPTATIONS 24
#define FUSE (300 * MICROSECOND)
/* A new process needs longer to get as far as its first call. */
#define CHILDS_FUSE (3 * MILLISECOND)
#define FEAST (64 << 20)

static struct life life;
static unsigned int temptations_left;

uint32_t life_random(uint32_t limit)
{
	return random_below(&life.seed, limit);
}

static void signal_within(int signal, int64_t span)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = signal };
	struct itimerspec when = { .it_value.tv_nsec = 1 + life_random(span) };
	timer_t timer;

	CHECK_ERRNO(0, timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK_ERRNO(0, timer_settime(timer, 0, &when, NULL));
}

static void become_another_program(int signal)
{
	execve("/bin/true", (char *[]){ "true", NULL }, (char *[]){ NULL });
	FAIL("cannot run /bin/true");
}

static void exhaust_cgroup(int signal)
{
	char *feast = mmap(NULL, FEAST, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(feast != MAP_FAILED);
	memset(feast, 1, FEAST);
	FAIL("the OOM killer did not come");
}

static void interrupt_with(void (*handler)(int signal))
{
	CHECK(signal(SIGUSR2, handler) != SIG_ERR);
	signal_within(SIGUSR2, FUSE);
}

static void __attribute__((noreturn)) act(void)
{
	if (!ledger_sit_down())
		raise(SIGKILL);
	role_play(life.role);
}

/* The child starts afresh, beside whatever its parent holds or waits for. */
static void fork_and_die(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	life.seed += !child;
	signal_within(SIGKILL, CHILDS_FUSE);
	if (!child)
		act();
}

static void await_fate(enum fate fate)
{
	life.fate = fate;
	temptations_left = life_random(MOST_TEMPTATIONS);
}

void life_tempt_fate(void)
{
	enum fate fate = life.fate;

	if (fate == FATE_NONE || ledger_books_are_closed() ||
	    temptations_left--)
		return;
	await_fate(fate == FATE_STOP ? FATE_KILL : FATE_NONE);
	if (fate == FATE_FORK)
		fork_and_die();
	else if (fate == FATE_EXEC)
		interrupt_with(become_another_program);
	else if (fate == FATE_OOM)
		interrupt_with(exhaust_cgroup);
	else
		signal_within(fate == FATE_STOP ? SIGSTOP : SIGKILL, FUSE);
}

void life_begin_sending(enum flow flow)
{
	/* In bursts, so that queues still fill. */
	if (life.pace_ns && !life_random(4))
		sleep_ns(life_random(8 * life.pace_ns));
	while (!ledger_begin_sending(flow)) {
		sleep_ns(5 * MILLISECOND);
		life_tempt_fate();
	}
}

int life_run(void *arg)
{
	life = *(struct life *)arg;
	/* From the start, so that what weir allocates for it is charged there. */
	if (life.fate == FATE_OOM)
		cgroup_join();
	await_fate(life.fate);
	act();
}
