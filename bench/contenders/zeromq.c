// SPDX-License-Identifier: MIT
/* PUSH and PULL: each receiver binds, and each sender connects to them all. */
#include <zmq.h>

#include "transport.h"

#define NAME_SIZE 64

/* A context does not survive fork(), so the queue is only a name so far. */
static bool create(const struct load *load, struct end *out, struct end *in)
{
	static unsigned int queues;

	out->queue = alloc_private(NAME_SIZE);
	snprintf(out->queue, NAME_SIZE, "ipc://@weir-bench.%d.%u", getpid(),
		 queues++);
	*in = *out;
	return true;
}

static void set_option(void *socket, int option, int value)
{
	must(zmq_setsockopt(socket, option, &value, sizeof(value)),
	     "zmq_setsockopt");
}

static const char *address(const struct end *end, unsigned int receiver)
{
	static char text[2 * NAME_SIZE];

	snprintf(text, sizeof(text), "%s.%u", (char *)end->queue, receiver);
	return text;
}

static void attach(struct end *end)
{
	static void *context;

	context = context ?: zmq_ctx_new();
	end->state = zmq_socket(context, end->sending ? ZMQ_PUSH : ZMQ_PULL);
	set_option(end->state, ZMQ_SNDHWM, end->load->slots);
	set_option(end->state, ZMQ_RCVHWM, end->load->slots);
	/* The receiver may not have bound yet. */
	set_option(end->state, ZMQ_RECONNECT_IVL, 5);

	if (!end->sending) {
		must(zmq_bind(end->state, address(end, end->index)),
		     "zmq_bind");
		return;
	}
	for (unsigned int i = 0; i < end->load->pairs; i++)
		must(zmq_connect(end->state, address(end, i)), "zmq_connect");
}

static __always_inline void put(const struct end *end, size_t size)
{
	whole(zmq_send(end->state, end->buf, size, 0), size);
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	return whole(zmq_recv(end->state, end->buf, size, 0), size);
}

ONLY_TRANSPORT(put, get, .create = create, .attach = attach);
