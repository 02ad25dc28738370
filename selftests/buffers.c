// SPDX-License-Identifier: GPL-2.0-only
#include <sys/param.h>
#include <weir_uring.h>

#include "buffers.h"

static bool by_uring(void)
{
	return scene.door->ops == &uring_ops;
}

static bool by_future(void)
{
	return scene.door->ops->async && !by_uring();
}

int pool_try_create(const char *name, struct weir_pool_opts opts,
		    struct weir_pool **out)
{
	opts.size = sizeof(opts);
	opts.capacity = opts.capacity ?: 4;
	opts.flags |= scene.door->flags;
	return weir_pool_create(scene.w, name, &opts, out);
}

void pool_create(const char *name, struct weir_pool_opts opts)
{
	weir_pool_close(scene.pool);
	CHECK_EQ(0, pool_try_create(name, opts, &scene.pool));
	CHECK_EQ(scene.door->flags, pool_stat().flags & WEIR_NO_MAP);
}

void pool_reopen(unsigned int flags)
{
	weir_pool_close(scene.pool);
	CHECK_EQ(0, weir_pool_open(scene.w, POOL_NAME,
				   flags | scene.door->flags, &scene.pool));
}

int pool_resize(unsigned int capacity)
{
	struct weir_settings settings = {
		.size = sizeof(settings),
		.fields = WEIR_SET_CAPACITY,
		.capacity = capacity,
	};

	return weir_pool_set(scene.pool, &settings);
}

struct weir_pool_stat pool_stat(void)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_pool_stat(scene.pool, &stat));
	return stat;
}

int pool_acquire_batch(struct weir_buf *bufs, unsigned int count,
		       int64_t timeout)
{
	struct weir_iomsg msgs[POOL_MOST] = {};
	struct io_uring_sqe *sqe;
	int done;

	if (!by_uring())
		return weir_pool_acquire_batch(scene.pool, bufs, count,
					       timeout);
	sqe = door_next_sqe();
	weir_prep_acquire(sqe, scene.pool, msgs, count, timeout);
	done = door_run_sqe(NULL, sqe);
	for (int i = 0; i < done; i++)
		weir_buf_from_iomsg(scene.pool, &msgs[i], &bufs[i]);
	return done;
}

int pool_release_batch(struct weir_buf *bufs, unsigned int count)
{
	struct weir_iomsg msgs[POOL_MOST];
	struct io_uring_sqe *sqe;

	if (!by_uring())
		return weir_pool_release_batch(scene.pool, bufs, count);
	for (unsigned int i = 0; i < count; i++)
		weir_buf_to_iomsg(&bufs[i], &msgs[i]);
	sqe = door_next_sqe();
	weir_prep_release(sqe, scene.pool, msgs, count);
	return door_run_sqe(NULL, sqe);
}

static int of_one(int count)
{
	CHECK(count < 0 || count == 1);
	return MIN(count, 0);
}

int pool_acquire(struct weir_buf *buf, int64_t timeout)
{
	struct weir_future *future;

	if (by_uring())
		return of_one(pool_acquire_batch(buf, 1, timeout));
	if (!by_future())
		return weir_pool_acquire(scene.pool, buf, timeout);
	return weir_pool_acquire_async(scene.pool, buf, timeout, &future) ?:
		       door_await(future);
}

int pool_release(struct weir_buf *buf)
{
	return by_uring() ? of_one(pool_release_batch(buf, 1)) :
			    weir_pool_release(scene.pool, buf);
}

struct weir_buf pool_get(void)
{
	struct weir_buf buf;

	CHECK_EQ(0, pool_acquire(&buf, PATIENCE));
	return buf;
}

long pool_wait(void *buf)
{
	return pool_acquire(buf, PATIENCE);
}

void pool_expect_free(unsigned int count)
{
	struct weir_buf bufs[POOL_MOST];
	bool seen[POOL_MOST] = {};

	WAIT_UNTIL(pool_stat().free == count);
	CHECK_EQ(0, pool_stat().carried);
	CHECK_EQ(count, pool_acquire_batch(bufs, POOL_MOST, 0));
	for (unsigned int i = 0; i < count; i++) {
		CHECK(!seen[bufs[i].index]);
		seen[bufs[i].index] = true;
	}
	CHECK_EQ(count, pool_release_batch(bufs, count));
}

bool is_filled(const void *data, size_t size, unsigned char byte)
{
	const unsigned char *bytes = data;

	return bytes[0] == byte && !memcmp(bytes, bytes + 1, size - 1);
}

void bound_create(const char *name, struct weir_queue_opts opts)
{
	opts.size = sizeof(opts);
	opts.capacity = opts.capacity ?: 4;
	opts.pool = scene.pool;
	door_close(&scene.h);
	weir_queue_close(scene.q);
	CHECK_EQ(0, weir_queue_create(scene.w, name, &opts, &scene.q));
	scene.h = handle_on(scene_dup(0));
}

int bound_send(struct weir_queue *q, struct weir_buf *buf, int64_t timeout)
{
	struct weir_future *future;
	struct io_uring_sqe *sqe;
	struct weir_iomsg msg;

	if (by_future())
		return weir_queue_send_buf_async(q, buf, timeout, &future) ?:
			       door_await(future);
	if (!by_uring())
		return weir_queue_send_buf(q, buf, timeout);
	weir_buf_to_iomsg(buf, &msg);
	sqe = door_next_sqe();
	weir_prep_send_buf(sqe, q, &msg, timeout);
	return door_run_sqe(q, sqe);
}

static struct weir_pool *pool_of(struct weir_queue *q)
{
	struct weir_pool *pool;

	CHECK_EQ(0, weir_queue_pool(q, &pool));
	return pool;
}

int bound_recv(struct weir_queue *q, struct weir_buf *buf, int64_t timeout)
{
	struct weir_iomsg msg = {};
	struct weir_future *future;
	struct io_uring_sqe *sqe;
	int ret;

	if (by_future())
		return weir_queue_recv_buf_async(q, buf, timeout, &future) ?:
			       door_await(future);
	if (!by_uring())
		return weir_queue_recv_buf(q, buf, timeout);
	sqe = door_next_sqe();
	weir_prep_recv_buf(sqe, q, &msg, 1, timeout);
	ret = of_one(door_run_sqe(q, sqe));
	if (!ret)
		weir_buf_from_iomsg(pool_of(q), &msg, buf);
	return ret;
}

int bound_take(struct handle *h, struct weir_msg *msg, int64_t timeout)
{
	struct weir_iomsg got = {};
	struct io_uring_sqe *sqe;
	int ret;

	if (!by_uring())
		return door_take(h, msg, timeout);
	sqe = door_next_sqe();
	weir_prep_take_buf(sqe, h->q, &got, 1, timeout);
	ret = of_one(door_run_sqe(h->q, sqe));
	if (!ret)
		*msg = (struct weir_msg){
			.data = weir_pool_buffer(pool_of(h->q), got.size),
			.len = got.len,
			.deliveries = got.deliveries,
			.reserved32 = got.cell,
			.reserved = { got.lease },
			.tag = got.data,
		};
	return ret;
}

int bound_send_number(struct weir_queue *q, unsigned char number)
{
	struct weir_buf buf = pool_get();

	memset(buf.data, number, buf.size);
	buf.tag = number;
	return bound_send(q, &buf, PATIENCE);
}

struct weir_msg bound_take_number(struct handle *h, unsigned char number)
{
	struct weir_msg msg;

	CHECK_EQ(0, bound_take(h, &msg, PATIENCE));
	CHECK_EQ(number, msg.tag);
	CHECK(is_filled(msg.data, msg.len, number));
	return msg;
}

void bound_ack_number(struct handle *h, unsigned char number)
{
	struct weir_msg msg = bound_take_number(h, number);

	CHECK_EQ(0, door_ack(h, &msg));
}

void topic_create(const char *name, struct weir_queue_opts opts)
{
	opts.size = sizeof(opts);
	opts.msg_size = opts.pool ? 0 : sizeof(uint64_t);
	weir_topic_close(scene.topic);
	CHECK_EQ(0, weir_topic_create(scene.w, name, &opts, &scene.topic));
}

struct handle topic_subscribe(const char *name, struct weir_queue_opts opts)
{
	struct handle h = handle_on(NULL);

	opts.size = sizeof(opts);
	opts.flags |= scene.door->flags;
	CHECK_EQ(0, weir_topic_subscribe(scene.topic, name, &opts, &h.q));
	return h;
}

/* In hundredths of a second, for all processors together. */
static long time_in_kernel(void)
{
	FILE *file = fopen("/proc/stat", "r");
	long ticks;

	CHECK(file && fscanf(file, "cpu %*d %*d %ld", &ticks) == 1);
	fclose(file);
	return ticks;
}

static bool kernel_is_idle(void)
{
	long before = time_in_kernel();

	sleep_ns(100 * MILLISECOND);
	return time_in_kernel() - before <= 2;
}

void wait_for_idle_kernel(void)
{
	WAIT_UNTIL(kernel_is_idle());
}
