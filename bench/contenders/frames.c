// SPDX-License-Identifier: MIT
/* weir's frames: buffers of a pool, through a queue that is bound to it. */
#include "frames.h"
#include "queues.h"

static bool create(const struct load *load, struct end *out, struct end *in)
{
	struct weir *weir = open_device();
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = load->slots,
		.pool = new_pool(weir, load->slots + SPARE_FRAMES, load->size,
				 0),
	};
	struct weir_queue *queue;

	must_weir(weir_queue_create(weir, NULL, &opts, &queue));
	out->queue = queue;
	out->state = opts.pool;
	*in = *out;
	return true;
}

static __always_inline void put(const struct end *end, size_t size)
{
	struct weir_buf buf;

	must_weir(weir_pool_acquire(end->state, &buf, WEIR_FOREVER));
	mark_frame(end, buf.data);
	must_weir(weir_queue_send_buf(end->queue, &buf, WEIR_FOREVER));
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	struct weir_buf buf;

	must_weir(weir_queue_recv_buf(end->queue, &buf, WEIR_FOREVER));
	read_frame(end, buf.data, buf.len);
	must_weir(weir_pool_release(end->state, &buf));
	return 1;
}

static void work_on_buffers(struct worker *worker)
{
	work_on_frames(worker, put, get);
}

const struct transport transports[] = { { .create = create,
					  .work = work_on_buffers },
					{} };
