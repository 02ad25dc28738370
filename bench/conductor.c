// SPDX-License-Identifier: MIT
/*
 * One run of one transport. The figure of a round trip or a paced stream is
 * microseconds. The others' is thousands of frames, or millions of messages or
 * loans, a second.
 *
 * Senders work in phases, and the queue is empty between them. Receivers are
 * never told to stop: they die with the program. So no queue has to carry an
 * end mark in order, which those that keep order only per sender could not.
 */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "pace.h"

#define MAX_SIZE (8 << 20)
#define MAX_BATCHED_SIZE 65536
#define MAX_SLOTS (1 << 20)
#define FRAME_SLOTS 8
/* A queue that delivers nothing for this long has lost what it still owes. */
#define PATIENCE (5 * SECOND)

enum pattern {
	STREAM,
	ROUND_TRIP,
	FRAMES,
	FAN_OUT,
	BORROW
};

static const char *const pattern_names[] = {
	[STREAM] = "stream",   [ROUND_TRIP] = "round-trip", [FRAMES] = "frames",
	[FAN_OUT] = "fan-out", [BORROW] = "borrow",
};

struct stage {
	bool stop; /* alone in its cache line, since workers are aligned */
	struct worker workers[2 * MAX_SENDERS];
	pthread_barrier_t attached; /* the conductor and every worker */
	pthread_barrier_t phase; /* the conductor and the senders */
};

static const struct transport *transport;
static struct stage *stage;
static enum pattern pattern;
static struct load load = { .burst = 1 };
static int64_t run_time = RUN_TIME;
static clockid_t cpu_clocks[2 * MAX_SENDERS];
static unsigned int processes;

static bool is_sender(enum role role)
{
	return role == SENDER || role == PACED_SENDER;
}

static bool is_receiver(enum role role)
{
	return role == RECEIVER || role == PACED_RECEIVER;
}

static void attach(struct end *end, uint64_t *buf)
{
	end->buf = buf;
	if (transport->attach)
		transport->attach(end);
}

static void *run_worker(void *arg)
{
	struct worker *worker = arg;
	size_t room =
		(load.size > MAX_BATCHED_SIZE ? 1 : BATCH) * load.room + WORD;
	uint64_t *buf = alloc_private(room);

	if (!is_sender(worker->role))
		attach(&worker->in, buf);
	/* Or the request would pass for a reply that was never written. */
	if (worker->role == CLIENT)
		buf = alloc_private(room);
	if (!is_receiver(worker->role))
		attach(&worker->out, buf);

	pthread_barrier_wait(&stage->attached);
	if (is_receiver(worker->role) || worker->role == ECHO)
		transport->work(worker);
	for (;;) {
		pthread_barrier_wait(&stage->phase);
		transport->work(worker);
		pthread_barrier_wait(&stage->phase);
	}
	return NULL;
}

static void start_worker(struct worker *worker, enum role role,
			 unsigned int index, struct end in, struct end out)
{
	pthread_t thread;
	pid_t pid;

	in.index = index;
	in.load = &load;
	out.index = index;
	out.load = &load;
	out.sending = true;
	*worker = (struct worker){
		.role = role, .in = in, .out = out, .stop = &stage->stop
	};
	if (transport->threads) {
		if (pthread_create(&thread, NULL, run_worker, worker))
			errx(1, "cannot start a thread");
		return;
	}
	pid = fork_child();
	if (!pid)
		run_worker(worker);
	if (clock_getcpuclockid(pid, &cpu_clocks[processes++]))
		errx(1, "a worker has no clock");
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	must(clock_gettime(clock, &time), "clock_gettime");
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* Of every thread but the conductor's, so a library's own ones count too. */
static int64_t cpu_time(void)
{
	int64_t total = read_clock(CLOCK_PROCESS_CPUTIME_ID) -
			read_clock(CLOCK_THREAD_CPUTIME_ID);

	for (unsigned int i = 0; i < processes; i++)
		total += read_clock(cpu_clocks[i]);
	return total;
}

/* Where the system's limits are low, a smaller queue is better than none. */
static void create_queue(struct end *out, struct end *in)
{
	while (!transport->create(&load, out, in)) {
		load.slots /= 2;
		if (!load.slots)
			skip("the system's limits refuse this size");
	}
}

static void init_barrier(pthread_barrier_t *barrier, unsigned int workers)
{
	pthread_barrierattr_t attr;

	pthread_barrierattr_init(&attr);
	pthread_barrierattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(barrier, &attr, workers + 1);
}

static void worker_died(int signal)
{
	static const char message[] = "conductor: a worker died\n";

	(void)signal;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

static void start_workers(void)
{
	struct sigaction action = { .sa_handler = worker_died,
				    .sa_flags = SA_NOCLDSTOP };
	struct end out = {}, in = {}, reply_out = {}, reply_in = {};
	enum role sender = SENDER, receiver = RECEIVER;

	stage = alloc_shared(sizeof(*stage));
	init_barrier(&stage->attached, load.senders + load.receivers);
	init_barrier(&stage->phase, load.senders);
	create_queue(&out, &in);
	if (pattern == ROUND_TRIP) {
		create_queue(&reply_out, &reply_in);
		sender = CLIENT;
		receiver = ECHO;
	} else if (load.rate) {
		pace_init();
		sender = PACED_SENDER;
		receiver = PACED_RECEIVER;
	}

	must(sigaction(SIGCHLD, &action, NULL), "sigaction");
	for (unsigned int i = 0; i < MAX_SENDERS; i++) {
		if (i < load.senders)
			start_worker(&stage->workers[2 * i], sender, i,
				     reply_in, out);
		if (i < load.receivers)
			start_worker(&stage->workers[2 * i + 1], receiver, i,
				     in, reply_out);
	}
	pthread_barrier_wait(&stage->attached);
}

/* Waits for all that was sent, and returns how much that is since the start. */
static uint64_t drain(void)
{
	unsigned int copies = pattern == FAN_OUT ? load.receivers : 1;
	uint64_t arrived = 0;
	int64_t progress = now_ns();

	for (;;) {
		struct tally sent = {}, received = {};

		for (unsigned int i = 0; i < ARRAY_SIZE(stage->workers); i++) {
			add_tally(&sent, &stage->workers[i].sent);
			add_tally(&received, &stage->workers[i].received);
		}
		sent.count *= copies;
		sent.digest *= copies;
		if (!memcmp(&sent, &received, sizeof(sent)))
			return sent.count / copies;
		if (received.count >= sent.count)
			errx(1, "a message was doubled or invented");
		if (received.count > arrived)
			progress = now_ns();
		else if (now_ns() - progress > PATIENCE)
			errx(1,
			     "%" PRIu64 " of %" PRIu64
			     " messages never arrived",
			     sent.count - arrived, sent.count);
		arrived = received.count;
		sleep_ns(200 * MICROSECOND);
	}
}

static uint64_t run_phase(int64_t duration)
{
	__atomic_store_n(&stage->stop, false, __ATOMIC_RELAXED);
	pthread_barrier_wait(&stage->phase);
	sleep_ns(duration);
	__atomic_store_n(&stage->stop, true, __ATOMIC_RELAXED);
	pthread_barrier_wait(&stage->phase);
	return drain();
}

static const struct transport *find_transport(const char *variant)
{
	for (const struct transport *t = transports; t->create; t++)
		if (!strcmp(t->variant ?: "", variant))
			return t;
	errx(2, "no variant '%s'", variant);
}

static enum pattern find_pattern(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(pattern_names); i++)
		if (!strcmp(pattern_names[i], name))
			return i;
	errx(2, "no pattern '%s'", name);
}

static void parse_load(const char *workers, const char *size)
{
	unsigned int count =
		parse_count(workers, pattern == ROUND_TRIP ? 1 : MAX_SENDERS);

	load.senders = pattern == FAN_OUT ? 1 : count;
	if (pattern == BORROW) {
		load.size = SMALL;
		load.room = SMALL;
		load.slots = parse_count(size, SLOTS);
		return;
	}
	load.receivers = count;
	load.size = strcmp(size, "0") ? parse_count(size, MAX_SIZE) : 0;
	load.room = load.size ?: WORD;
	load.slots = pattern == FRAMES ? FRAME_SLOTS : SLOTS;
	if (load.size % SMALL && (load.size != WORD || pattern == FRAMES))
		errx(2, "SIZE is whole cache lines, or one word for a message");
}

/* Returns false for a word that is no option. */
static bool parse_option(char *word)
{
	const char *value = strchr(word, '=');

	if (!value++)
		return false;
	if (!strncmp(word, "slots=", value - word))
		load.slots = parse_count(value, MAX_SLOTS);
	else if (!strncmp(word, "receivers=", value - word))
		load.receivers = parse_count(value, MAX_SENDERS);
	else if (!strncmp(word, "rate=", value - word))
		load.rate = parse_count(value, 100000);
	else if (!strncmp(word, "burst=", value - word))
		load.burst = parse_count(value, SLOTS);
	else if (!strncmp(word, "ms=", value - word))
		run_time = parse_count(value, 10000) * MILLISECOND;
	else
		errx(2, "no option '%s'", word);
	return true;
}

static double figure(double count, double microseconds)
{
	if (pattern == ROUND_TRIP)
		return microseconds / count;
	return count / microseconds * (pattern == FRAMES ? 1000 : 1);
}

int main(int argc, char **argv)
{
	double figures[FIGURES] = { NAN, NAN, NAN, NAN };
	unsigned int wanted_slots;
	uint64_t warm_up, count;
	int64_t start, cpu;
	char note[64] = "";

	if (argc < 4)
		errx(2,
		     "takes stream|round-trip|frames PAIRS SIZE, fan-out RECEIVERS SIZE, or\n"
		     "borrow THREADS OBJECTS; then slots=, receivers=, rate=, burst= or ms=; then a variant");
	pattern = find_pattern(argv[1]);
	parse_load(argv[2], argv[3]);
	for (argv += 4; *argv && parse_option(*argv);)
		argv++;
	if (load.rate &&
	    (load.senders + load.receivers != 2 || load.size != SMALL))
		errx(2, "a rate is for one pair, and messages of %d bytes",
		     SMALL);
	wanted_slots = load.slots;
	transport = find_transport(*argv ?: "");

	start_workers();
	do {
		warm_up = run_phase(WARM_UP_TIME);
	} while (warm_up < load.slots);

	cpu = cpu_time();
	start = now_ns();
	count = run_phase(run_time) - warm_up;
	figures[MAIN_FIGURE] =
		figure((double)count, (double)(now_ns() - start) / MICROSECOND);
	figures[CPU_FIGURE] =
		(double)(cpu_time() - cpu) / MICROSECOND / (double)count;
	if (load.rate)
		pace_report(warm_up, count, figures);

	if (load.slots < wanted_slots)
		snprintf(note, sizeof(note), "limited to %u slots", load.slots);
	finish_all(figures, note);
}
