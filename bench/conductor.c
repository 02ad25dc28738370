// SPDX-License-Identifier: MIT
/*
 * One run of one transport. A round trip's figure is microseconds. The others'
 * is thousands of frames, or millions of messages or loans, a second.
 *
 * Senders work in phases, and the queue is empty between them. Receivers are
 * never told to stop: they die with the program. So no queue has to carry an
 * end mark in order, which those that keep order only per sender could not.
 */
#include <pthread.h>
#include <signal.h>

#include "transport.h"

#define MAX_SIZE (8 << 20)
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
static struct load load;

static void attach(struct end *end, uint64_t *buf)
{
	end->buf = buf;
	if (transport->attach)
		transport->attach(end);
}

static void *run_worker(void *arg)
{
	struct worker *worker = arg;
	size_t room = (pattern == FRAMES ? 1 : BATCH) * load.size;
	uint64_t *buf = alloc_private(room);

	if (worker->role != SENDER)
		attach(&worker->in, buf);
	/* Or the request would pass for a reply that was never written. */
	if (worker->role == CLIENT)
		buf = alloc_private(room);
	if (worker->role != RECEIVER)
		attach(&worker->out, buf);

	pthread_barrier_wait(&stage->attached);
	if (worker->role == RECEIVER || worker->role == ECHO)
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
	} else if (!fork_child()) {
		run_worker(worker);
	}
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
	bool round_trip = pattern == ROUND_TRIP;

	stage = alloc_shared(sizeof(*stage));
	init_barrier(&stage->attached, load.senders + load.receivers);
	init_barrier(&stage->phase, load.senders);
	create_queue(&out, &in);
	if (round_trip)
		create_queue(&reply_out, &reply_in);

	must(sigaction(SIGCHLD, &action, NULL), "sigaction");
	for (unsigned int i = 0; i < MAX_SENDERS; i++) {
		if (i < load.senders)
			start_worker(&stage->workers[2 * i],
				     round_trip ? CLIENT : SENDER, i, reply_in,
				     out);
		if (i < load.receivers)
			start_worker(&stage->workers[2 * i + 1],
				     round_trip ? ECHO : RECEIVER, i, in,
				     reply_out);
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
		load.slots = parse_count(size, SLOTS);
		return;
	}
	load.receivers = count;
	load.size = parse_count(size, MAX_SIZE);
	load.slots = pattern == FRAMES ? FRAME_SLOTS : SLOTS;
	if (load.size % SMALL && (load.size != WORD || pattern == FRAMES))
		errx(2, "SIZE is whole cache lines, or one word for a message");
}

static double figure(double count, double microseconds)
{
	if (pattern == ROUND_TRIP)
		return microseconds / count;
	return count / microseconds * (pattern == FRAMES ? 1000 : 1);
}

int main(int argc, char **argv)
{
	double count, microseconds;
	unsigned int wanted_slots;
	char note[64] = "";
	uint64_t warm_up;
	int64_t start;

	if (argc < 4)
		errx(2,
		     "takes stream|round-trip|frames PAIRS SIZE [VARIANT],\n"
		     "fan-out RECEIVERS SIZE [VARIANT], or borrow THREADS OBJECTS [VARIANT]");
	pattern = find_pattern(argv[1]);
	parse_load(argv[2], argv[3]);
	wanted_slots = load.slots;
	transport = find_transport(argv[4] ?: "");

	start_workers();
	do {
		warm_up = run_phase(WARM_UP_TIME);
	} while (warm_up < load.slots);

	start = now_ns();
	count = run_phase(RUN_TIME) - warm_up;
	microseconds = (double)(now_ns() - start) / MICROSECOND;

	if (load.slots < wanted_slots)
		snprintf(note, sizeof(note), "limited to %u slots", load.slots);
	finish(figure(count, microseconds), note);
}
