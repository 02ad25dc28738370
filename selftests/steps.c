// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "buffers.h"
#include "steps.h"

struct trial *trial;

static const struct step_operation *operation;
static unsigned int trials;
static pid_t conductor;
static struct call peer;

void steps_start_peer(long (*sleeper)(void *unused))
{
	call_start(&peer, sleeper, NULL);
}

void steps_finish_peer(void)
{
	WAIT_UNTIL(peer.returned);
	CHECK_EQ(0, call_finish(&peer));
}

void steps_begin(void)
{
	CHECK_ERRNO(0, ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	kill(getpid(), SIGSTOP);
	trial->begun = true;
}

void steps_end(void)
{
	trial->finished = true;
}

/* It stays, since the repair after an exit would mend what it left undone. */
static void be_victim(void)
{
	operation->victim();
	trial->tidy = true;
	pause();
}

void steps_await_victim(void)
{
	if (!trial->kills)
		WAIT_UNTIL(trial->tidy);
}

void steps_count(const unsigned char *message, size_t len)
{
	CHECK_EQ(STEP_BYTES, len);
	CHECK(message[0] && message[0] < NUMBERS);
	CHECK(is_filled(message, len, message[0]));
	trial->got[message[0]]++;
}

static void step(pid_t victim)
{
	int status;

	CHECK_ERRNO(0, ptrace(PTRACE_SINGLESTEP, victim, NULL, NULL));
	CHECK_EQ(victim, waitpid(victim, &status, 0));
	CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
}

/* Returns how many steps it made, which is fewer if the operation ended. */
static unsigned int advance(pid_t victim)
{
	unsigned int steps;

	while (!trial->begun)
		step(victim);
	for (steps = 0; steps < trial->steps && !trial->finished; steps++)
		step(victim);
	return steps;
}

/* At once: the module's clock would soon wake a forgotten waiter by chance. */
void steps_expect_no_idle_waiter(int fd)
{
	struct weir_ioc_stat stat = {};

	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_STAT, &stat));
	CHECK(!stat.waiting_senders || !stat.idle);
	CHECK(!stat.waiting_receivers || !stat.queued);
}

static void expect_each_number_once(void)
{
	unsigned int got = trial->got[NUMBER_VICTIMS];

	for (int number = NUMBER_VICTIMS + 1; number < NUMBERS; number++)
		CHECK_EQ(trial->sent[number], trial->got[number]);
	if (!trial->kills)
		CHECK_EQ(operation->before || operation->after, got);
	else if (trial->finished)
		CHECK_EQ(operation->after, got);
	else if (!trial->steps)
		CHECK_EQ(operation->before, got);
	else
		CHECK(got == operation->before || got == operation->after);
}

/* Returns as advance() does. */
static unsigned int run_trial(unsigned int steps, bool has_peer, bool kills)
{
	const struct step_stage *stage = operation->stage;
	pid_t victim;

	*trial = (struct trial){ .has_peer = has_peer,
				 .kills = kills,
				 .steps = steps };
	stage->create();
	victim = actor_start_paused(be_victim);
	if (has_peer && !operation->peer_comes_late)
		stage->put_peer_to_sleep();
	steps = advance(victim);
	if (has_peer && operation->peer_comes_late)
		stage->put_peer_to_sleep();
	if (trial->finished)
		stage->expect_woken();
	if (kills) {
		child_kill(victim);
		stage->expect_woken();
	}
	stage->go_on();
	if (!kills)
		CHECK_ERRNO(0, ptrace(PTRACE_DETACH, victim, NULL, NULL));
	stage->settle();
	expect_each_number_once();
	if (!kills)
		child_kill(victim);
	trials++;
	return steps;
}

static void name_the_trial(int signal)
{
	if (getpid() == conductor)
		dprintf(STDERR_FILENO,
			"# seed %ju: %s after %u steps, %s a peer\n",
			(uintmax_t)first_seed(),
			trial->kills ? "killed" : "stopped", trial->steps,
			trial->has_peer ? "with" : "without");
}

/* Tracer and victim take turns, which is far quicker on one processor. */
static void stay_on_this_processor(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	CHECK_ERRNO(0, sched_setaffinity(0, sizeof(cpus), &cpus));
}

/*
 * A call takes another path if the queue's clock has stopped meanwhile. So one
 * that ends early does not end the sweep, and one that runs long prolongs it.
 */
static unsigned int sweep_all(bool has_peer)
{
	unsigned int length = run_trial(UINT32_MAX, has_peer, true);

	for (unsigned int steps = 0; steps <= length; steps++) {
		run_trial(steps, has_peer, false);
		run_trial(steps, has_peer, true);
		if (!trial->finished)
			length = MAX(length, steps + 1);
		if (!(steps % 250))
			dprintf(STDOUT_FILENO, "# %u of %u\n", steps, length);
	}
	return length;
}

/* Steps are dear on the debug kernel, so there it tries only early ones. */
static void sweep_sample(void)
{
	unsigned int length = run_trial(scaled(1000), true, true);
	uint64_t seed = first_seed() + length;
	unsigned int way = random_below(&seed, 4);

	for (unsigned int left = scaled(8); left; left--, way++)
		run_trial(random_below(&seed, length), way & 1, way & 2);
}

void steps_sweep(const struct step_operation *wanted)
{
	unsigned int alone, with_peer;

	operation = wanted;
	trial = shared_memory(sizeof(*trial));
	conductor = getpid();
	CHECK(signal(SIGABRT, name_the_trial) != SIG_ERR);
	stay_on_this_processor();
	if (!usual_or_torture(false, true)) {
		sweep_sample();
		return;
	}
	alone = sweep_all(false);
	with_peer = sweep_all(true);
	printf("# %u instructions alone, %u with a peer; %u trials\n", alone,
	       with_peer, trials);
	fflush(stdout);
}
