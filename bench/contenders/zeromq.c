// SPDX-License-Identifier: MIT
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

static void open_socket(struct end *end, int type)
{
	static void *context;

	context = context ?: zmq_ctx_new();
	end->state = zmq_socket(context, type);
	set_option(end->state, ZMQ_SNDHWM, end->load->slots);
	set_option(end->state, ZMQ_RCVHWM, end->load->slots);
	/* The other side may not have bound yet. */
	set_option(end->state, ZMQ_RECONNECT_IVL, 5);
}

/* Each receiver binds, and each sender connects to them all. */
static void attach_pipeline(struct end *end)
{
	open_socket(end, end->sending ? ZMQ_PUSH : ZMQ_PULL);
	if (!end->sending) {
		must(zmq_bind(end->state, address(end, end->index)),
		     "zmq_bind");
		return;
	}
	for (unsigned int i = 0; i < end->load->receivers; i++)
		must(zmq_connect(end->state, address(end, i)), "zmq_connect");
}

/* XPUB is PUB that can tell when its subscribers are there. */
static void attach_publisher(struct end *end)
{
	char subscription;

	open_socket(end, ZMQ_XPUB);
	set_option(end->state, ZMQ_XPUB_NODROP, 1);
	set_option(end->state, ZMQ_XPUB_VERBOSE, 1);
	must(zmq_bind(end->state, address(end, 0)), "zmq_bind");
	for (unsigned int i = 0; i < end->load->receivers; i++)
		whole(zmq_recv(end->state, &subscription, 1, 0), 1);
}

static void attach_topic(struct end *end)
{
	if (end->sending) {
		attach_publisher(end);
		return;
	}
	open_socket(end, ZMQ_SUB);
	must(zmq_setsockopt(end->state, ZMQ_SUBSCRIBE, "", 0), "subscribing");
	must(zmq_connect(end->state, address(end, 0)), "zmq_connect");
}

static __always_inline void put(const struct end *end, size_t size)
{
	whole(zmq_send(end->state, end->buf, size, 0), size);
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	return whole(zmq_recv(end->state, end->buf, size, 0), size);
}

static void work_singly(struct worker *worker)
{
	work(worker, put, get, 1);
}

const struct transport transports[] = {
	{ .create = create, .attach = attach_pipeline, .work = work_singly },
	{ "topic", .create = create, .attach = attach_topic,
	  .work = work_singly },
	{}
};
