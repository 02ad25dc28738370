/* SPDX-License-Identifier: MIT */
/*
 * A queue under test. Its file defines transports[] and links with conductor.c.
 *
 * The loops are here, and not behind the table, so that each transport's calls
 * and the check compile into one function: under emulation an indirect call is
 * a large part of a fast queue's time.
 */
#ifndef BENCH_TRANSPORT_H
#define BENCH_TRANSPORT_H

#include "payload.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SLOTS 1024
#define BATCH 32
/* The usual message. Queues of a fixed type carry only this. */
#define SMALL 64

struct small_message {
	uint64_t words[SMALL / WORD];
};

struct load {
	size_t size; /* of a message */
	size_t room; /* the same, but never 0 */
	unsigned int slots;
	unsigned int senders;
	unsigned int receivers;
	unsigned int rate; /* bursts a second; 0 for as many as will go */
	unsigned int burst;
};

/* One worker's end of a queue. */
struct end {
	void *queue; /* from create() */
	int fd; /* from create() */
	void *state; /* from attach() */
	const struct load *load;
	uint64_t *buf; /* room for BATCH messages, back to back */
	unsigned int index; /* among the ends of its side */
	bool sending;
};

enum role {
	SENDER,
	RECEIVER,
	CLIENT,
	ECHO,
	PACED_SENDER,
	PACED_RECEIVER
};

/* For the paced roles, from pace.c. Messages are known by their count. */
void pace_begin(const struct load *load);
/* Sleeps until the message is due, and notes the time. */
void pace_send(uint64_t count);
void pace_arrive(uint64_t count);

struct __attribute__((aligned(NO_FALSE_SHARING))) worker {
	enum role role;
	struct end in, out;
	const bool *stop;
	struct tally sent, received;
};

struct transport {
	const char *variant; /* NULL for a program's usual one */
	bool threads; /* rather than processes */
	/* Returns false if a limit of the system's refuses @load. */
	bool (*create)(const struct load *load, struct end *out,
		       struct end *in);
	/* Optional. Runs in the worker, on its own copy of an end. */
	void (*attach)(struct end *end);
	/* Calls work(). */
	void (*work)(struct worker *worker);
};

/* Ends with an empty entry. */
extern const struct transport transports[];

/* Sends the whole batch that is in end->buf. */
typedef void send_fn(const struct end *end, size_t size);
/* Waits for a message, and returns how many it put in end->buf. */
typedef unsigned int recv_fn(const struct end *end, size_t size);

/* Checks what a call like read() returned. Counts as one message. */
static __always_inline unsigned int whole(ssize_t len, size_t size)
{
	if ((size_t)must(len, "moving a message") != size)
		errx(1, "a message has %zd bytes instead of %zu", len, size);
	return 1;
}

static __always_inline uint64_t *message_at(const struct end *end, size_t size,
					    unsigned int index)
{
	return end->buf + index * (size / WORD);
}

static __always_inline struct small_message *small(const struct end *end)
{
	return (struct small_message *)end->buf;
}

static __always_inline void work_at_size(struct worker *worker, send_fn *send,
					 recv_fn *recv, unsigned int batch,
					 size_t size)
{
	struct tally sent = worker->sent, received = worker->received;
	const struct end in = worker->in, out = worker->out;
	const enum role role = worker->role;
	uint64_t latest[MAX_SENDERS] = {};
	const bool *stop = worker->stop;

	while (role == RECEIVER) {
		unsigned int count = recv(&in, size);

		for (unsigned int i = 0; i < count; i++)
			check_payload(message_at(&in, size, i), size, latest,
				      &received);
		publish(&worker->received, received);
	}
	while (role == ECHO) {
		recv(&in, size);
		send(&out, size);
	}
	while (!__atomic_load_n(stop, __ATOMIC_RELAXED)) {
		for (unsigned int i = 0; i < batch; i++)
			fill_payload(message_at(&out, size, i), size, out.index,
				     &sent);
		send(&out, size);
		if (role == CLIENT) {
			recv(&in, size);
			check_payload(in.buf, size, latest, &received);
		}
	}
	publish(&worker->sent, sent);
	publish(&worker->received, received);
}

static __always_inline void work_paced(struct worker *worker, send_fn *send,
				       recv_fn *recv)
{
	struct tally sent = worker->sent, received = {};
	uint64_t latest[MAX_SENDERS] = {};

	while (worker->role == PACED_RECEIVER) {
		recv(&worker->in, SMALL);
		pace_arrive(received.count);
		check_payload(worker->in.buf, SMALL, latest, &received);
		publish(&worker->received, received);
	}
	pace_begin(worker->out.load);
	while (!__atomic_load_n(worker->stop, __ATOMIC_RELAXED)) {
		fill_payload(worker->out.buf, SMALL, 0, &sent);
		pace_send(sent.count - 1);
		send(&worker->out, SMALL);
	}
	publish(&worker->sent, sent);
}

/* Senders and clients return when told to stop; the others never do. */
static __always_inline void work(struct worker *worker, send_fn *send,
				 recv_fn *recv, unsigned int batch)
{
	size_t size = worker->in.load->size;

	if (worker->role >= PACED_SENDER)
		work_paced(worker, send, recv);
	else if (size == SMALL)
		work_at_size(worker, send, recv, batch, SMALL);
	else
		work_at_size(worker, send, recv, batch, size);
}

/* Defines transports[] for a queue that has no variants and no batches. */
#define ONLY_TRANSPORT(send, recv, ...)                         \
	static void work_singly(struct worker *worker)          \
	{                                                       \
		work(worker, send, recv, 1);                    \
	}                                                       \
	const struct transport transports[2] = { { __VA_ARGS__, \
						   .work = work_singly } }

#ifdef __cplusplus
}
#endif

#endif /* BENCH_TRANSPORT_H */
