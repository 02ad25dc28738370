// SPDX-License-Identifier: MIT
/* Buffer pools: the free ring alone. */
#include <weir_uring.h>

#include "mapped.h"

int weir_pool_create(struct weir *w, const char *name,
		     const struct weir_pool_opts *opts, struct weir_pool **out)
{
	struct weir_pool_opts known;
	struct weir_queue_opts general;
	int ret = weir_opts_in(&known, opts);

	if (ret)
		return ret;
	if (known.reserved32)
		return weir_fail(-EINVAL, "a reserved field is not zero");
	general = (struct weir_queue_opts){
		.size = sizeof(general),
		.capacity = known.capacity,
		.msg_size = known.buf_size,
		.max_capacity = known.max_capacity,
		.flags = known.flags,
		.mode = known.mode,
		.gid = known.gid,
		.reserved = known.reserved,
	};
	return weir_create(w, name, WEIR_TYPE_POOL, &general, NULL, out);
}

int weir_pool_open(struct weir *w, const char *name, unsigned int flags,
		   struct weir_pool **out)
{
	return weir_handle_open(w, name, WEIR_TYPE_POOL, flags, out);
}

int weir_pool_from_fd(struct weir *w, int fd, unsigned int flags,
		      struct weir_pool **out)
{
	return weir_handle_from_fd(w, fd, WEIR_TYPE_POOL, flags, out);
}

int weir_pool_fd(struct weir_pool *p)
{
	return weir_queue_fd(&p->handle);
}

void weir_pool_close(struct weir_pool *p)
{
	if (p)
		weir_queue_close(&p->handle);
}

void *weir_pool_buffer(struct weir_pool *p, unsigned int index)
{
	if (index >= p->handle.map.max_cells || !p->handle.map.header)
		return NULL;
	return weir_handle_cell(&p->handle, index);
}

void weir_buf_from_iomsg(struct weir_pool *p, const struct weir_iomsg *msg,
			 struct weir_buf *buf)
{
	*buf = (struct weir_buf){
		.data = weir_pool_buffer(p, msg->cell),
		.size = p->handle.map.msg_size,
		.len = msg->len,
		/* A buffer that was acquired was never delivered, and has none. */
		.tag = msg->deliveries ? msg->data : 0,
		.priority = msg->priority,
		.index = msg->cell,
		.flags = msg->flags,
		.reserved = { msg->lease },
	};
}

void weir_buf_to_iomsg(const struct weir_buf *buf, struct weir_iomsg *msg)
{
	*msg = (struct weir_iomsg){
		.data = buf->tag,
		.len = weir_narrow(buf->len),
		.lease = buf->reserved[0],
		.cell = buf->index,
		.priority = buf->priority,
	};
}

/* One call of the core, for up to WEIR_CALL_MSGS buffers. Returns how many. */
static noinline int call_bufs(struct weir_pool *p, unsigned int op,
			      struct weir_buf *bufs, unsigned int count,
			      ktime_t deadline)
{
	struct weir_iomsg iomsgs[WEIR_CALL_MSGS];
	struct weir_io io = {
		.addr = (uintptr_t)iomsgs,
		.len = min(count, WEIR_CALL_MSGS),
		.deadline_ns = deadline,
	};
	int ret;

	for (u32 i = 0; i < io.len; i++) {
		if (op == WEIR_OP_ACK)
			weir_buf_to_iomsg(&bufs[i], &iomsgs[i]);
		else
			iomsgs[i] = (struct weir_iomsg){};
	}
	ret = weir_handle_op(&p->handle, op, &io);
	for (int i = 0; op == WEIR_OP_RESERVE && i < ret; i++)
		weir_buf_from_iomsg(p, &iomsgs[i], &bufs[i]);
	return ret;
}

/* Returns how many buffers it got: one, or up to @count from the core. */
static __always_inline int acquire(struct weir_pool *p, struct weir_buf *bufs,
				   unsigned int count, int64_t timeout_ns)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	struct weir_queue *q = &p->handle;
	struct weir_hold hold;
	struct weir_ring ring;
	bool torn;
	int ret;

	if (unlikely(!bufs))
		return weir_fail_errno(-EFAULT);
	ret = weir_mapped_get(q, WEIR_SENDERS, WEIR_HELD, 0, &wait, &hold);
	if (unlikely(ret)) {
		if (ret == WEIR_ASK)
			ret = call_bufs(p, WEIR_OP_RESERVE, bufs, count,
					weir_wait_deadline(&wait));
		return ret < 0 ? weir_fail_op(WEIR_OP_ACQUIRE, ret) : ret;
	}
	ring = weir_ring(&q->map, weir_mapped_newest(q), WEIR_FREE_RING);
	weir_ring_note_use(&ring);
	torn = weir_buffer_begin(&hold,
				 ktime_get_coarse() - q->info.clock_offset_ns);
	weir_lease_begin(&hold);
	*bufs = (struct weir_buf){
		.data = hold.data,
		.size = q->map.msg_size,
		.len = q->map.msg_size,
		.index = hold.index,
		.flags = torn ? WEIR_TORN : 0,
		.reserved = { weir_lease_of(&q->map, hold.word) },
	};
	return 1;
}

static __always_inline int release(struct weir_pool *p, struct weir_buf *bufs,
				   unsigned int count)
{
	struct weir_queue *q = &p->handle;
	struct weir_hold hold;

	if (unlikely(!bufs))
		return weir_fail_errno(-EFAULT);
	if (unlikely(weir_scrubs_inline(&q->info.config) ||
		     !weir_mapped_end_lease(q, bufs->index, bufs->reserved[0],
					    WEIR_FLAG_REMOVED, &hold)))
		return call_bufs(p, WEIR_OP_ACK, bufs, count, 0);
	return weir_mapped_put(q, q->map.release_ring, &hold) ?: 1;
}

int weir_pool_acquire(struct weir_pool *p, struct weir_buf *buf,
		      int64_t timeout_ns)
{
	return min(acquire(p, buf, 1, timeout_ns), 0);
}

int weir_pool_release(struct weir_pool *p, struct weir_buf *buf)
{
	return min(release(p, buf, 1), 0);
}

int weir_pool_acquire_batch(struct weir_pool *p, struct weir_buf *bufs,
			    unsigned int count, int64_t timeout_ns)
{
	unsigned int done = 0;
	int ret = 0;

	while (done < count && ret >= 0) {
		ret = acquire(p, bufs + done, count - done,
			      done ? 0 : timeout_ns);
		done += max(ret, 0);
	}
	return done ? (int)done : ret;
}

int weir_pool_release_batch(struct weir_pool *p, struct weir_buf *bufs,
			    unsigned int count)
{
	unsigned int done = 0;
	int ret = 0;

	while (done < count && ret >= 0) {
		ret = release(p, bufs + done, count - done);
		done += max(ret, 0);
	}
	return done ? (int)done : ret;
}

int weir_pool_set(struct weir_pool *p, const struct weir_settings *settings)
{
	return weir_queue_set(&p->handle, settings);
}

int weir_pool_stat(struct weir_pool *p, struct weir_pool_stat *stat)
{
	struct weir_pool_stat known;
	struct weir_ioc_stat in;
	int ret = weir_stat_check(stat) ?: weir_stat_fetch(&p->handle, &in);

	if (ret)
		return ret;
	known = (struct weir_pool_stat){
		.flags = weir_stat_flags(&p->handle, &in),
		.uid = in.uid,
		.gid = in.gid,
		.mode = in.mode,
		.capacity = in.config.capacity,
		.max_capacity = in.config.max_capacity,
		.buf_size = in.config.msg_size,
		.free = in.idle,
		.held = in.reserved,
		.carried = in.carried,
		.dirty = in.queued,
		.members = in.members,
		.waiting = in.waiting_senders,
		.memory = in.memory,
		.acquired = in.acquired,
		.reclaimed = in.reclaimed,
	};
	memcpy(known.name, in.name, sizeof(known.name));
	weir_stat_out(stat, &known);
	return 0;
}
