// SPDX-License-Identifier: GPL-2.0-only
/* The parent of a storm's actors. */
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "caps.h"
#include "storm.h"

#define MOST_SEATS (3 * STORM_ROLES)
/* So few that some flow always goes on. */
#define MOST_STOPPED 2
#define LONGEST_STOP 16 /* deaths and stops of others */
#define OOM_LIMIT (2 << 20)

/* Mortals have the first seats. */
struct seat {
	pid_t pid;
	enum fate fate;
	unsigned int stopped_for; /* counts down from LONGEST_STOP at most */
};

struct storm_tally storm_tally;

static struct storm_plan plan;
static struct seat seats[MOST_SEATS];
static unsigned int mortal_seats, all_seats, sigkills;
static struct weir_usage usage_before;
static uint64_t seed;

static unsigned int count_seats(bool (*is_so)(const struct seat *seat))
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < mortal_seats; i++)
		count += is_so(&seats[i]);
	return count;
}

static bool is_stopped(const struct seat *seat)
{
	return seat->stopped_for;
}

static bool is_in_cgroup(const struct seat *seat)
{
	return seat->fate == FATE_OOM;
}

/*
 * The costly fates are rare, but the first comes soon. With two actors in the
 * cgroup, one's hunger could make the other's calls fail.
 */
static enum fate draw_fate(void)
{
	unsigned int lot = random_below(&seed, 256);

	if (lot < (storm_tally.oom_kills ? 1 : 8) && !count_seats(is_in_cgroup))
		return FATE_OOM;
	if (lot >= (storm_tally.execs ? 252 : 244))
		return FATE_EXEC;
	if (lot >= 236)
		return FATE_FORK;
	return lot >= 204 ? FATE_STOP : FATE_KILL;
}

static void fill_seat(struct seat *seat)
{
	unsigned int number = seat - seats;
	struct life life = { .role = number % STORM_ROLES,
			     .pace_ns = plan.pace_ns };

	*seat = (struct seat){};
	if (number < mortal_seats)
		life.fate = draw_fate();
	life.seed = random_below(&seed, UINT32_MAX);
	seat->fate = life.fate;
	seat->pid = child_start(life_run, &life);
}

/* NULL for an actor's child. */
static struct seat *seat_of(pid_t pid)
{
	for (unsigned int i = 0; i < all_seats; i++) {
		if (seats[i].pid == pid)
			return &seats[i];
	}
	return NULL;
}

static void end_stop(struct seat *seat, int signal)
{
	seat->stopped_for = 0;
	CHECK_ERRNO(0, kill(seat->pid, signal));
}

static void note_stop(struct seat *seat)
{
	storm_tally.stops++;
	if (ledger_books_are_closed() ||
	    count_seats(is_stopped) == MOST_STOPPED)
		end_stop(seat, SIGCONT);
	else
		seat->stopped_for = 1 + random_below(&seed, LONGEST_STOP);
}

static void note_death(pid_t pid, int status)
{
	struct seat *seat = seat_of(pid);

	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		sigkills++;
	else if (!status && seat && seat->fate == FATE_EXEC)
		storm_tally.execs++;
	else
		FAIL("an actor ended with status %#x, under seed %ju", status,
		     (uintmax_t)first_seed());
	ledger_clear_desk(pid);
	if (!seat) {
		storm_tally.forks++;
	} else {
		CHECK(seat < seats + mortal_seats);
		if (is_in_cgroup(seat))
			storm_tally.oom_kills = cgroup_oom_kills();
		fill_seat(seat);
	}
	storm_tally.kills = sigkills - storm_tally.oom_kills;
}

/* Returns whether there was any news. */
static bool attend(int options)
{
	int status;
	pid_t pid = waitpid(-1, &status, WUNTRACED | options);

	CHECK(pid >= 0);
	if (!pid)
		return false;
	if (WIFSTOPPED(status))
		note_stop(seat_of(pid));
	else
		note_death(pid, status);
	return true;
}

/* These kills also reach the newborn, and those who have slept for long. */
static void meddle(void)
{
	for (struct seat *seat = seats; seat < seats + mortal_seats; seat++) {
		if (is_stopped(seat) && !--seat->stopped_for)
			end_stop(seat,
				 random_below(&seed, 4) ? SIGCONT : SIGKILL);
	}
	if (!random_below(&seed, 8))
		CHECK_ERRNO(0,
			    kill(seats[random_below(&seed, mortal_seats)].pid,
				 SIGKILL));
}

static void give_up(int signal)
{
	stage_describe();
	FAIL("wedged under seed %ju, with %s sender at work",
	     (uintmax_t)first_seed(), ledger_has_senders() ? "a" : "no");
}

/* No fate begins in a calm, so no repair comes to wake a forgotten waiter. */
static void calm(void)
{
	int64_t since = now_ns();

	ledger_close_books(true);
	for (struct seat *seat = seats; seat < seats + mortal_seats; seat++) {
		if (is_stopped(seat))
			end_stop(seat, SIGCONT);
	}
	for (;;) {
		/* Replacing the dead is slow, and no sign of a wedge. */
		if (attend(WNOHANG))
			since = now_ns();
		else if (!ledger_has_senders() && stage_is_empty())
			break;
		else if (!keep_waiting(since))
			give_up(0);
	}
	stage_audit(&storm_tally);
	storm_tally.calms++;
}

void storm_rage(unsigned int kills)
{
	unsigned int goal = storm_tally.kills + kills;

	ledger_close_books(false);
	while (storm_tally.kills < goal) {
		alarm(PATIENCE / SECOND);
		attend(0);
		meddle();
	}
	alarm(0);
	calm();
}

struct weir_usage storm_usage(void)
{
	struct weir_usage usage = { .size = sizeof(usage) };

	CHECK_EQ(0, weir_user_usage(scene.w, &usage));
	return usage;
}

/* Less is possible where the kernel was still clearing up after an earlier test. */
void storm_await_usage(const struct weir_usage *before)
{
	WAIT_UNTIL(storm_usage().objects.used <= before->objects.used);
	WAIT_UNTIL(storm_usage().bytes.used <= before->bytes.used);
	WAIT_UNTIL(storm_usage().members.used <= before->members.used);
	WAIT_UNTIL(storm_usage().parked.used <= before->parked.used);
	WAIT_UNTIL(storm_usage().workqueues.used <= before->workqueues.used);
	WAIT_UNTIL(storm_usage().timers.used <= before->timers.used);
}

void storm_begin(struct storm_plan wanted)
{
	plan = wanted;
	mortal_seats = plan.mortals * STORM_ROLES;
	all_seats = mortal_seats + plan.residents * STORM_ROLES;
	CHECK(mortal_seats && all_seats <= MOST_SEATS);
	seed = first_seed();
	printf("# seed %ju\n", (uintmax_t)seed);
	fflush(stdout);

	cgroup_create();
	cgroup_cap(OOM_LIMIT);
	CHECK_ERRNO(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	CHECK(signal(SIGALRM, give_up) != SIG_ERR);
	usage_before = storm_usage();
	ledger_open();
	stage_build();
	for (unsigned int i = 0; i < all_seats; i++)
		fill_seat(&seats[i]);
}

bool storm_has_had_everything(void)
{
	const struct storm_tally *tally = &storm_tally;
	uint64_t reclaimed = 0;

	for (int flow = 0; flow < FLOWS; flow++) {
		if (!tally->arrived[flow])
			return false;
		reclaimed += tally->reclaimed[flow];
	}
	return reclaimed && tally->oom_kills && tally->stops && tally->forks &&
	       tally->execs;
}

pid_t storm_resident(unsigned int index)
{
	index += mortal_seats;
	return index < all_seats ? seats[index].pid : 0;
}

void storm_end(void)
{
	int status;

	for (unsigned int i = 0; i < all_seats; i++)
		CHECK_ERRNO(0, kill(seats[i].pid, SIGKILL));
	while (wait(&status) > 0)
		CHECK(!status || WTERMSIG(status) == SIGKILL);
	WAIT_UNTIL(stage_is_empty());
	stage_strike();
	storm_await_usage(&usage_before);
}

void storm_report(void)
{
	const struct storm_tally *tally = &storm_tally;

	printf("# %u kills, %u OOM kills, %u stops, %u forks, %u execs, %u audits\n",
	       tally->kills, tally->oom_kills, tally->stops, tally->forks,
	       tally->execs, tally->calms);
	for (int flow = 0; flow < FLOWS; flow++)
		printf("# %s: %ju messages arrived, %ju cells were reclaimed\n",
		       flow_names[flow], (uintmax_t)tally->arrived[flow],
		       (uintmax_t)tally->reclaimed[flow]);
	fflush(stdout);
}

void storm_clean_up(void)
{
	scene_remove_names();
	cgroup_remove();
}
