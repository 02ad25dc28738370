// SPDX-License-Identifier: MIT
/* weir through the calls of <weir.h>. */
#include "queues.h"

static bool create_mapped(const struct load *load, struct end *out,
			  struct end *in)
{
	return create_ends(open_device(), 0, load, out, in);
}

static bool create_local(const struct load *load, struct end *out,
			 struct end *in)
{
	return create_ends(open_local(), 0, load, out, in);
}

static bool create_fair(const struct load *load, struct end *out,
			struct end *in)
{
	return create_ends(open_local(), WEIR_FAIR, load, out, in);
}

/* Acknowledging out of order leaves the cells in that order for good. */
static bool shuffle(const struct load *load, struct weir_queue *queue)
{
	struct weir_msg *msgs = alloc_private(load->slots * sizeof(*msgs));

	for (unsigned int i = 0; i < load->slots; i++) {
		must_weir(weir_queue_send(queue, NULL, 0, 0));
		must_weir(weir_queue_take(queue, &msgs[i], 0));
	}
	for (unsigned int left = load->slots; left; left--) {
		struct weir_msg *msg = &msgs[random() % left];

		must_weir(weir_queue_ack(queue, msg));
		*msg = msgs[left - 1];
	}
	return true;
}

static bool create_shuffled(const struct load *load, struct end *out,
			    struct end *in)
{
	return create_mapped(load, out, in) && shuffle(load, out->queue);
}

static bool create_local_shuffled(const struct load *load, struct end *out,
				  struct end *in)
{
	return create_local(load, out, in) && shuffle(load, out->queue);
}

static bool create_topic(const struct load *load, struct end *out,
			 struct end *in)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = load->slots,
		.msg_size = load->size,
	};
	struct weir_topic *topic;

	must_weir(weir_topic_create(open_device(), NULL, &opts, &topic));
	out->queue = weir_topic_queue(topic);
	in->state = topic;
	return true;
}

static void attach_topic(struct end *end)
{
	struct weir_queue_opts opts = { .size = sizeof(opts),
					.capacity = end->load->slots };
	struct weir_queue *subscription;

	if (end->sending)
		return;
	must_weir(weir_topic_subscribe(end->state, NULL, &opts, &subscription));
	end->queue = subscription;
}

static __always_inline void send_one(const struct end *end, size_t size)
{
	must_weir(weir_queue_send(end->queue, end->buf, size, WEIR_FOREVER));
}

static __always_inline unsigned int recv_one(const struct end *end, size_t size)
{
	ssize_t len = weir_queue_recv(end->queue, end->buf, size, WEIR_FOREVER);

	return whole(must_weir(len), size);
}

static void work_singly(struct worker *worker)
{
	work(worker, send_one, recv_one, 1);
}

static __always_inline unsigned int take_one(const struct end *end, size_t size)
{
	struct weir_msg msg;

	must_weir(weir_queue_take(end->queue, &msg, WEIR_FOREVER));
	whole(msg.len, size);
	memcpy(end->buf, msg.data, size);
	must_weir(weir_queue_ack(end->queue, &msg));
	return 1;
}

static void work_on_leases(struct worker *worker)
{
	work(worker, send_one, take_one, 1);
}

static void attach_batch(struct end *end)
{
	struct weir_msg *msgs = alloc_private(BATCH * sizeof(*msgs));
	size_t size = end->load->size;

	for (unsigned int i = 0; i < BATCH; i++) {
		msgs[i].data = message_at(end, size, i);
		msgs[i].len = size;
		msgs[i].size = size;
	}
	end->state = msgs;
}

static __always_inline void send_batch(const struct end *end, size_t size)
{
	must_weir(weir_queue_send_batch(end->queue, end->state, BATCH,
					WEIR_FOREVER));
}

static __always_inline unsigned int recv_batch(const struct end *end,
					       size_t size)
{
	struct weir_msg *msgs = end->state;
	int count =
		weir_queue_recv_batch(end->queue, msgs, BATCH, WEIR_FOREVER);

	for (int i = 0; i < must_weir(count); i++)
		whole(msgs[i].len, size);
	return count;
}

static void work_in_batches(struct worker *worker)
{
	work(worker, send_batch, recv_batch, BATCH);
}

static __always_inline void send_async(const struct end *end, size_t size)
{
	struct weir_future *futures[BATCH];

	for (unsigned int i = 0; i < BATCH; i++)
		must_weir(weir_queue_send_async(end->queue,
						message_at(end, size, i), size,
						WEIR_FOREVER, &futures[i]));
	for (unsigned int i = 0; i < BATCH; i++)
		await_result(futures[i]);
}

static __always_inline unsigned int recv_async(const struct end *end,
					       size_t size)
{
	struct weir_future *future;

	must_weir(weir_queue_recv_async(end->queue, end->buf, size,
					WEIR_FOREVER, &future));
	return whole(await_result(future), size);
}

static void work_on_futures(struct worker *worker)
{
	work(worker, send_async, recv_async, BATCH);
}

static void attach_descriptor(struct end *end)
{
	end->fd = must_weir(weir_queue_fd(end->queue));
}

static __always_inline void write_one(const struct end *end, size_t size)
{
	whole(write(end->fd, end->buf, size), size);
}

static __always_inline unsigned int read_one(const struct end *end, size_t size)
{
	return whole(read(end->fd, end->buf, size), size);
}

static void work_on_descriptor(struct worker *worker)
{
	work(worker, write_one, read_one, 1);
}

const struct transport transports[] = {
	{ .create = create_mapped, .work = work_singly },
	{ "take", .create = create_mapped, .work = work_on_leases },
	{ "batch", .create = create_mapped, .attach = attach_batch,
	  .work = work_in_batches },
	{ "futures", .create = create_mapped, .work = work_on_futures },
	{ "ioctl", .create = create_unmapped, .work = work_singly },
	{ "ioctl-batch", .create = create_unmapped, .attach = attach_batch,
	  .work = work_in_batches },
	{ "descriptor", .create = create_unmapped, .attach = attach_descriptor,
	  .work = work_on_descriptor },
	{ "topic", .create = create_topic, .attach = attach_topic,
	  .work = work_singly },
	{ "local", .threads = true, .create = create_local,
	  .work = work_singly },
	{ "local-take", .threads = true, .create = create_local,
	  .work = work_on_leases },
	{ "local-batch", .threads = true, .create = create_local,
	  .attach = attach_batch, .work = work_in_batches },
	{ "local-futures", .threads = true, .create = create_local,
	  .work = work_on_futures },
	{ "local-shuffled", .threads = true, .create = create_local_shuffled,
	  .work = work_singly },
	{ "shuffled", .create = create_shuffled, .work = work_singly },
	{ "fair", .threads = true, .create = create_fair, .work = work_singly },
	{}
};
