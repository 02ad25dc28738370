// SPDX-License-Identifier: MIT
/*
 * One run of one transport. A stream's figure is millions of messages a second;
 * a round trip's is microseconds.
 *
 * Senders work in phases, and the queue is empty between them. Receivers are
 * never told to stop: they die with the program. So no queue has to carry an
 * end mark in order, which those that keep order only per sender could not.
 */
#include <pthread.h>
#include <signal.h>

#include "transport.h"

#define MAX_SIZE (1 << 20)
#define WARM_UP_TIME (30 * MILLISECOND)
/* A queue that delivers nothing for this long has lost what it still owes. */
#define PATIENCE (5 * SECOND)

struct stage {
	bool stop; /* alone in its cache line, since workers are aligned */
	struct worker workers[2 * MAX_SENDERS];
	pthread_barrier_t attached; /* the conductor and every worker */
	pthread_barrier_t phase; /* the conductor and the senders */
};

static const struct transport *transport;
static struct stage *stage;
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
	uint64_t *buf = alloc_private(BATCH * load.size);

	if (worker->role != SENDER)
		attach(&worker->in, buf);
	/* Or the request would pass for a reply that was never written. */
	if (worker->role == CLIENT)
		buf = alloc_private(BATCH * load.size);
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

static void start_workers(bool round_trip)
{
	struct sigaction action = { .sa_handler = worker_died,
				    .sa_flags = SA_NOCLDSTOP };
	struct end out = {}, in = {}, reply_out = {}, reply_in = {};

	stage = alloc_shared(sizeof(*stage));
	init_barrier(&stage->attached, 2 * load.pairs);
	init_barrier(&stage->phase, load.pairs);
	create_queue(&out, &in);
	if (round_trip)
		create_queue(&reply_out, &reply_in);

	must(sigaction(SIGCHLD, &action, NULL), "sigaction");
	for (unsigned int i = 0; i < load.pairs; i++) {
		start_worker(&stage->workers[2 * i],
			     round_trip ? CLIENT : SENDER, i, reply_in, out);
		start_worker(&stage->workers[2 * i + 1],
			     round_trip ? ECHO : RECEIVER, i, in, reply_out);
	}
	pthread_barrier_wait(&stage->attached);
}

static void add_tally(struct tally *total, const struct tally *part)
{
	/* Pairs with the release in publish(). */
	total->count += __atomic_load_n(&part->count, __ATOMIC_ACQUIRE);
	total->digest += __atomic_load_n(&part->digest, __ATOMIC_RELAXED);
}

/* Waits for all that was sent, and returns how much that is since the start. */
static uint64_t drain(void)
{
	uint64_t arrived = 0;
	int64_t progress = now_ns();

	for (;;) {
		struct tally sent = {}, received = {};

		for (unsigned int i = 0; i < 2 * load.pairs; i++) {
			add_tally(&sent, &stage->workers[i].sent);
			add_tally(&received, &stage->workers[i].received);
		}
		if (!memcmp(&sent, &received, sizeof(sent)))
			return sent.count;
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

int main(int argc, char **argv)
{
	bool round_trip = argc > 1 && !strcmp(argv[1], "round-trip");
	double count, microseconds;
	char note[64] = "";
	uint64_t warm_up;
	int64_t start;

	if (argc < 4 || (!round_trip && strcmp(argv[1], "stream")))
		errx(2, "takes stream|round-trip PAIRS SIZE [VARIANT]");
	load.pairs = parse_count(argv[2], round_trip ? 1 : MAX_SENDERS);
	load.size = parse_count(argv[3], MAX_SIZE);
	load.slots = SLOTS;
	if (load.size != WORD && load.size % (LINE_WORDS * WORD))
		errx(2, "SIZE is one word or whole cache lines");
	transport = find_transport(argv[4] ?: "");

	start_workers(round_trip);
	do {
		warm_up = run_phase(WARM_UP_TIME);
	} while (warm_up < load.slots);

	start = now_ns();
	count = run_phase(RUN_TIME) - warm_up;
	microseconds = (double)(now_ns() - start) / MICROSECOND;

	if (load.slots < SLOTS)
		snprintf(note, sizeof(note), "limited to %u slots", load.slots);
	finish(round_trip ? microseconds / count : count / microseconds, note);
}
