// SPDX-License-Identifier: MIT
#include <boost/interprocess/ipc/message_queue.hpp>
#include <string>

#include "transport.h"

using boost::interprocess::create_only;
using queue = boost::interprocess::message_queue;

static bool create(const struct load *load, struct end *out, struct end *in)
{
	std::string name = "weir-bench." + std::to_string(getpid());

	out->queue =
		new queue(create_only, name.c_str(), load->slots, load->size);
	// The workers inherit the mapping.
	queue::remove(name.c_str());
	*in = *out;
	return true;
}

static __always_inline void put(const struct end *end, size_t size)
{
	static_cast<queue *>(end->queue)->send(end->buf, size, 0);
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	queue *shared = static_cast<queue *>(end->queue);
	queue::size_type len;
	unsigned int priority;

	shared->receive(end->buf, size, len, priority);
	return whole(len, size);
}

ONLY_TRANSPORT(put, get, .create = create);
