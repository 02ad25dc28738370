// SPDX-License-Identifier: MIT
/* Queues that are bound to a pool, and the handle on it that they need. */
#include <weir_uring.h>

#include "linger.h"

static struct weir_queue *attached(struct weir_queue *q)
{
	/* Pairs with the exchange in attach(). */
	return smp_load_acquire(&q->pool);
}

/* Returns whether @pool is now the one that @q has. */
static bool attach(struct weir_queue *q, struct weir_queue *pool)
{
	struct weir_queue *old = NULL;

	if (!try_cmpxchg(&q->pool, &old, pool))
		return old == pool;
	refcount_inc(&pool->refs);
	return true;
}

void weir_bound_share(struct weir_queue *q, struct weir_queue *other)
{
	struct weir_queue *pool = attached(other);

	if (pool)
		attach(q, pool);
}

int weir_queue_attach(struct weir_queue *q, struct weir_pool *p)
{
	if (!p || p->handle.info.id != q->info.pool_id ||
	    p->handle.w->local != q->w->local)
		return weir_fail(-EINVAL,
				 "the queue is not bound to that pool");
	if (!attach(q, &p->handle))
		return weir_fail(
			-EALREADY,
			"the queue has another handle on its pool already");
	return 0;
}

static int open_pool(struct weir_queue *q)
{
	struct weir_ioc_stat stat;
	struct weir_pool *pool;
	int ret = weir_stat_fetch(q, &stat);

	if (ret)
		return ret;
	if (!stat.pool[0])
		return weir_fail(
			-ENOLINK,
			"the queue's pool has no name: pass a handle on it to weir_queue_attach()");
	ret = weir_pool_open(q->w, stat.pool, 0, &pool);
	if (ret)
		return ret;
	/* If another thread was quicker, its handle will do. */
	if (pool->handle.info.id == q->info.pool_id)
		attach(q, &pool->handle);
	else
		ret = weir_fail(-EIDRM, "the queue's pool '%s' was removed",
				stat.pool);
	weir_pool_close(pool);
	return ret;
}

/* Makes sure that this process has the pool mapped, and is a member of it. */
int weir_bound_prepare(struct weir_queue *q)
{
	int ret;

	if (!q->info.pool_id)
		return weir_fail(-EPROTOTYPE,
				 "the queue is not bound to a pool");
	ret = attached(q) ? 0 : open_pool(q);
	if (ret)
		return ret;
	if (!attached(q)->map.header)
		return weir_fail(
			-EACCES,
			"receiving buffers needs permission to read their pool");
	ret = weir_handle_join(attached(q));
	return ret < 0 ? weir_fail_errno(ret) : 0;
}

int weir_queue_pool(struct weir_queue *q, struct weir_pool **out)
{
	int ret = out ? weir_bound_prepare(q) :
			weir_fail(-EINVAL, "the result pointer is null");

	if (!ret)
		*out = weir_pool_of(attached(q));
	return ret;
}

int weir_bound_outgoing(struct weir_queue *q, const struct weir_buf *buf,
			struct weir_iomsg *iomsg)
{
	if (!q->info.pool_id)
		return weir_fail(-EPROTOTYPE,
				 "the queue is not bound to a pool");
	if (!buf)
		return weir_fail_errno(-EFAULT);
	if (buf->len > buf->size)
		return weir_fail_later(
			-EMSGSIZE,
			"the length is %llu bytes, and the buffer has %llu",
			buf->len, buf->size);
	if (buf->priority >= q->info.config.priorities)
		return weir_fail_priority(q, buf->priority);
	weir_buf_to_iomsg(buf, iomsg);
	return 0;
}

struct trial {
	struct weir_queue *q;
	unsigned int op;
	struct weir_io io;
};

static int try_once(void *arg)
{
	const struct trial *trial = arg;

	return weir_handle_op(trial->q, trial->op, &trial->io);
}

/* Such a queue has no mapping to watch, so a receiver lingers by asking. */
long weir_bound_receive(struct weir_queue *q, unsigned int op,
			const struct weir_io *io)
{
	struct weir_wait wait = { .deadline = io->deadline_ns };
	struct trial trial = { q, op, *io };
	int ret;

	trial.io.deadline_ns = WEIR_DEADLINE_NOW;
	ret = try_once(&trial);
	if (ret != -EAGAIN || io->deadline_ns <= WEIR_DEADLINE_NOW)
		return ret;
	ret = weir_linger(&q->spin[WEIR_RECEIVERS].linger, &wait,
			  (struct weir_chase){ .attempt = try_once,
					       .arg = &trial,
					       .calls = true });
	return ret == -EAGAIN ? weir_handle_op(q, op, io) : ret;
}

static long call_one(struct weir_queue *q, unsigned int op,
		     struct weir_iomsg *iomsg, int64_t timeout_ns)
{
	struct weir_io io = {
		.addr = (uintptr_t)iomsg,
		.len = 1,
		.deadline_ns = weir_deadline(timeout_ns),
	};

	if (op == WEIR_OP_RECV_BUF)
		return weir_bound_receive(q, op, &io);
	return weir_handle_op(q, op, &io);
}

int weir_queue_send_buf(struct weir_queue *q, struct weir_buf *buf,
			int64_t timeout_ns)
{
	struct weir_iomsg iomsg;

	return weir_bound_outgoing(q, buf, &iomsg) ?:
		       call_one(q, WEIR_OP_SEND_BUF, &iomsg, timeout_ns);
}

int weir_queue_recv_buf(struct weir_queue *q, struct weir_buf *buf,
			int64_t timeout_ns)
{
	struct weir_iomsg iomsg = {};
	int ret = buf ? weir_bound_prepare(q) : weir_fail_errno(-EFAULT);

	if (!ret)
		ret = call_one(q, WEIR_OP_RECV_BUF, &iomsg, timeout_ns);
	if (ret < 0)
		return ret;
	weir_buf_from_iomsg(weir_pool_of(attached(q)), &iomsg, buf);
	return 0;
}
