// SPDX-License-Identifier: MIT
/*
 * Refill-ahead pools. A producer reserves a cell of a local queue, and only then
 * makes an object for it, so the queue's capacity bounds both.
 *
 * A failure reaches a waiting taker as an empty message.
 */
#include <stdlib.h>

#include "factory.h"
#include "futex.h"
#include "own_thread.h"

#define MAX_PRODUCERS 1024
#define FAILURE_PRIORITY 1

struct weir_refill {
	refcount_t refs; /* until it is closed, and one for each take */
	struct weir_factory factory;
	struct weir_queue *queue;
	unsigned int started;
	pthread_t producers[];
};

/* Would anyone hear of a failure? Once it has ended, sending says so. */
static bool is_awaited(struct weir_queue *q)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	return weir_queue_stat(q, &stat) || stat.waiting_receivers ||
	       stat.flags & (WEIR_TERMINATED | WEIR_REMOVED);
}

static void report_failure(struct weir_refill *r, struct weir_msg *room)
{
	struct weir_factory *factory = &r->factory;

	if (!is_awaited(r->queue)) {
		weir_queue_abort(r->queue, room);
		return;
	}
	room->len = 0;
	room->priority = FAILURE_PRIORITY;
	weir_queue_commit(r->queue, room);
	/* If its taker has gone, free the cell. An object would not fit here. */
	weir_factory_sleep(factory, NULL, READ_ONCE(factory->retry_at));
	weir_queue_recv(r->queue, NULL, 0, 0);
}

static void *produce(void *arg)
{
	struct weir_refill *r = arg;
	struct weir_factory *factory = &r->factory;
	struct weir_msg room;
	void *object;

	while (!weir_queue_reserve(r->queue, &room, WEIR_FOREVER)) {
		if (!weir_factory_sleep(factory, NULL,
					READ_ONCE(factory->retry_at)))
			break;
		if (weir_factory_make(factory, &object)) {
			report_failure(r, &room);
			continue;
		}
		memcpy(room.data, &object, sizeof(object));
		if (weir_queue_commit(r->queue, &room))
			weir_factory_destroy(factory, object);
	}
	return NULL;
}

static void refill_put(struct weir_refill *r)
{
	if (!refcount_dec_and_test(&r->refs))
		return;
	weir_queue_close(r->queue);
	free(r);
}

void weir_refill_close(struct weir_refill *r)
{
	void *object;
	ssize_t len;

	if (!r || r->factory.epoch != weir_epoch())
		return;
	weir_factory_tell(&r->factory, true);
	weir_queue_terminate(r->queue);
	for (unsigned int i = 0; i < r->started; i++)
		pthread_join(r->producers[i], NULL);
	while ((len = weir_queue_recv(r->queue, &object, sizeof(object), 0)) >=
	       0) {
		if (len)
			weir_factory_destroy(&r->factory, object);
	}
	refill_put(r);
}

static int make_queue(u32 capacity, struct weir_queue **out)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = capacity ?: WEIR_DEFAULT_OBJECTS,
		.msg_size = sizeof(void *),
		.flags = WEIR_FAIR,
		.priorities = FAILURE_PRIORITY + 1,
	};
	struct weir *w;
	int ret = weir_open_local(&w);

	if (ret)
		return ret;
	ret = weir_queue_create(w, NULL, &opts, out);
	weir_close(w);
	return ret;
}

int weir_refill_create(const struct weir_refill_opts *opts,
		       struct weir_refill **out)
{
	struct weir_refill_opts known;
	struct weir_refill *r;
	int ret;

	if (!opts || !out)
		return weir_fail(-EINVAL,
				 "the options or the result pointer are null");
	ret = weir_opts_in(&known, opts);
	if (ret)
		return ret;
	if (known.producers > MAX_PRODUCERS)
		return weir_fail(-EINVAL, "there can be at most %d producers",
				 MAX_PRODUCERS);
	known.producers = known.producers ?: 1;

	r = calloc(1, sizeof(*r) + known.producers * sizeof(r->producers[0]));
	if (!r)
		return weir_fail_errno(-ENOMEM);
	refcount_set(&r->refs, 1);
	ret = make_queue(known.capacity, &r->queue) ?:
		      weir_factory_init(&r->factory, known.create,
					known.destroy, known.arg);
	if (ret) {
		refill_put(r);
		return ret;
	}
	for (; r->started < known.producers; r->started++) {
		ret = weir_thread_start(&r->producers[r->started],
					"weir-refill", produce, r);
		if (ret) {
			weir_refill_close(r);
			return ret;
		}
	}
	*out = r;
	return 0;
}

static int take(struct weir_refill *r, void **object, int64_t timeout_ns)
{
	struct weir_factory *factory = &r->factory;
	u64 failures = READ_ONCE(factory->failures);
	ktime_t deadline = weir_deadline(timeout_ns);
	ssize_t len;
	int error;

	/* A failure from before this call, or since made good, is no news. */
	do {
		len = weir_queue_recv(r->queue, object, sizeof(*object),
				      weir_time_left(deadline));
		error = READ_ONCE(factory->error);
	} while (!len && (!error || failures == READ_ONCE(factory->failures)));

	if (len > 0)
		return 0;
	if (len == -EAGAIN && timeout_ns > 0)
		len = -ETIMEDOUT;
	if (error && (!len || len == -EAGAIN || len == -ETIMEDOUT))
		return weir_fail_factory(error);
	return weir_factory_fail(factory, len);
}

int weir_refill_take(struct weir_refill *r, void **object, int64_t timeout_ns)
{
	int ret;

	if (!object)
		return weir_fail_errno(-EFAULT);
	refcount_inc(&r->refs);
	ret = take(r, object, timeout_ns);
	refill_put(r);
	return ret;
}

int weir_refill_stat(struct weir_refill *r, struct weir_objects_stat *stat)
{
	struct weir_objects_stat known = {};
	struct weir_ioc_stat in;
	int ret = weir_stat_check(stat) ?: weir_stat_fetch(r->queue, &in);

	if (ret)
		return ret;
	known.capacity = in.config.capacity;
	known.ready = in.queued;
	known.busy = in.reserved;
	known.waiting = in.waiting_receivers;
	return weir_factory_stat(&r->factory, &known, stat);
}

/* Across processes, a failure is an empty buffer with the error for a tag. */
static bool is_failure(const struct weir_buf *buf)
{
	return !buf->len && (int64_t)buf->tag < 0 && (int64_t)buf->tag >= -4095;
}

/* Not nanosleep(), which even a handler with SA_RESTART would cut short. */
static int sit_out(int64_t backoff_ns)
{
	u32 never = 0;
	int ret = weir_futex_wait(&never, 0, weir_deadline(backoff_ns));

	return ret == -EINTR ? weir_fail_errno(ret) : 0;
}

int weir_refill_serve(struct weir_queue *q,
		      int (*fill)(void *arg, struct weir_buf *buf), void *arg)
{
	int64_t backoff_ns = 0;
	struct weir_pool *pool;
	struct weir_buf buf;
	int ret;

	if (!fill)
		return weir_fail(-EINVAL, "the fill callback is null");
	ret = weir_queue_pool(q, &pool);
	while (!ret && !(ret = weir_pool_acquire(pool, &buf, WEIR_FOREVER))) {
		int error = min(fill(arg, &buf), 0);

		if (error) {
			buf.len = 0;
			buf.tag = (int64_t)max(error, -4095);
		}
		ret = !error || is_awaited(q) ?
			      weir_queue_send_buf(q, &buf, WEIR_FOREVER) :
			      -EAGAIN;
		if (ret < 0)
			weir_pool_release(pool, &buf);
		if (ret == -EAGAIN || ret == WEIR_DROPPED)
			ret = 0;

		backoff_ns = error ? weir_backoff(backoff_ns) : 0;
		if (!ret && error)
			ret = sit_out(backoff_ns);
	}
	return ret == -EPIPE ? 0 : ret;
}

int weir_refill_recv(struct weir_queue *q, struct weir_buf *buf,
		     int64_t timeout_ns)
{
	struct weir_pool *pool;
	int ret = weir_queue_pool(q, &pool);

	/* A failure that is there already was for a consumer that has gone. */
	while (!ret && !(ret = weir_queue_recv_buf(q, buf, 0)) &&
	       is_failure(buf))
		ret = weir_pool_release(pool, buf);
	if (ret == -EAGAIN && timeout_ns > 0)
		ret = weir_queue_recv_buf(q, buf, timeout_ns);
	if (ret || !is_failure(buf))
		return ret;
	ret = (int)buf->tag;
	weir_pool_release(pool, buf);
	return weir_fail_factory(ret);
}
