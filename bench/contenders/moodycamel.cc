// SPDX-License-Identifier: MIT
// Only its receivers can block, so it grows where the others make senders wait.
#include <concurrentqueue/blockingconcurrentqueue.h>

#include "transport.h"

using moodycamel::ConsumerToken;
using moodycamel::ProducerToken;
using queue = moodycamel::BlockingConcurrentQueue<small_message>;

static bool create(const struct load *load, struct end *out, struct end *in)
{
	out->queue = new queue(load->slots, load->senders, 0);
	*in = *out;
	return load->size == SMALL;
}

static void attach(struct end *end)
{
	queue &shared = *static_cast<queue *>(end->queue);

	// A page each, since a consumer keeps writing to its token.
	end->state = alloc_private(NO_FALSE_SHARING);
	if (end->sending)
		new (end->state) ProducerToken(shared);
	else
		new (end->state) ConsumerToken(shared);
}

static __always_inline void put(const struct end *end, size_t)
{
	auto &token = *static_cast<ProducerToken *>(end->state);

	if (!static_cast<queue *>(end->queue)->enqueue(token, *small(end)))
		errx(1, "out of memory");
}

static __always_inline unsigned int get(const struct end *end, size_t)
{
	auto &token = *static_cast<ConsumerToken *>(end->state);

	static_cast<queue *>(end->queue)->wait_dequeue(token, *small(end));
	return 1;
}

static void work_singly(struct worker *worker)
{
	work(worker, put, get, 1);
}

static __always_inline void put_bulk(const struct end *end, size_t)
{
	auto &token = *static_cast<ProducerToken *>(end->state);

	if (!static_cast<queue *>(end->queue)
		     ->enqueue_bulk(token, small(end), BATCH))
		errx(1, "out of memory");
}

static __always_inline unsigned int get_bulk(const struct end *end, size_t)
{
	auto &token = *static_cast<ConsumerToken *>(end->state);

	return static_cast<queue *>(end->queue)
		->wait_dequeue_bulk(token, small(end), BATCH);
}

static void work_in_bulk(struct worker *worker)
{
	work(worker, put_bulk, get_bulk, BATCH);
}

const struct transport transports[] = {
	{ nullptr, true, create, attach, work_singly },
	{ "bulk", true, create, attach, work_in_bulk },
	{}
};
