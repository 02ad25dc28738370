/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Part of peer_test.c: each kind of object that can be mapped, and one random use
 * of it. Any answer will do that such an object could give.
 */
#ifndef WEIR_SELFTESTS_PEER_SUBJECTS_H
#define WEIR_SELFTESTS_PEER_SUBJECTS_H

#include <sys/mman.h>
#include <weir_gauges.h>
#include <weir_timer.h>

#include "buffers.h"
#include "crew.h"
#include "drains.h"

#define MSG_SIZE sizeof(uint64_t)
#define MAX_CELLS 16
#define LEASES 4

struct subject {
	/* Makes the object, as SCENE_NAME, and returns its descriptor. */
	int (*create)(void);
	long (*use)(void);
	/* It has been removed. Checks its neighbours, and closes them all. */
	void (*finish)(void);
};

static uint64_t seed;
static bool is_rival; /* this is the second process that uses the object */
static struct weir_msg leases[LEASES];
static struct weir_buf bufs[LEASES];

static inline uint32_t below(uint32_t limit)
{
	return random_below(&seed, limit);
}

static inline int64_t no_time_or_little(void)
{
	return below(2) * 50 * MICROSECOND;
}

/* Room that ends where a guard page begins. */
static inline void *guarded(size_t size)
{
	size_t page = getpagesize();
	static char *memory;

	if (!memory) {
		memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		CHECK_ERRNO(0, mprotect(memory + page, page, PROT_NONE));
	}
	return memory + page - size;
}

/* What a save does. */
static inline long list_and_fetch(int fd)
{
	struct weir_ioc_place places[MAX_CELLS];
	struct weir_ioc_list list = { (uintptr_t)places, .count = MAX_CELLS };
	struct weir_ioc_fetch fetch = { (uintptr_t)places,
					(uintptr_t)guarded(512), .size = 512 };
	long ret = scene_ioctl(fd, WEIR_IOC_LIST, &list);

	/* A cell cannot be listed twice, whatever the rings say. */
	CHECK(ret != -ENOSPC);
	fetch.count = list.count;
	return ret ?: scene_ioctl(fd, WEIR_IOC_FETCH, &fetch);
}

static inline struct weir_queue_opts random_shape(void)
{
	return OPTS(.capacity = 1 + below(8), .max_capacity = MAX_CELLS,
		    .overflow = below(4), .max_deliveries = 1 + below(3),
		    .lease_ns = below(2) * MILLISECOND,
		    .flags = below(2) * WEIR_ELASTIC | below(2) * WEIR_FAIR |
			     !below(8) * WEIR_ONE_RECEIVER);
}

static struct weir_queue *dead_letters;

static inline int create_queue(void)
{
	struct weir_timer_opts tick = { .size = sizeof(tick),
					.period_ns = 5 * MILLISECOND };
	struct weir_queue_opts opts = random_shape();

	CHECK_EQ(0, scene_try_create(NULL, OPTS(), &dead_letters));
	opts.dead_letter = below(2) ? dead_letters : NULL;
	opts.priorities = 1 + below(3);
	opts.flags |= !below(8) * WEIR_ONE_SENDER;
	scene_create(SCENE_NAME, opts);
	if (!(opts.flags & WEIR_ONE_SENDER) && !below(4))
		CHECK_EQ(0,
			 weir_timer_add(weir_queue_fd(scene.q), "tick", &tick));
	return weir_queue_fd(scene.q);
}

static inline long look_at_queue(void)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	struct weir_gauges gauges = { .size = sizeof(gauges) };
	struct weir_msg copy = { .data = guarded(MSG_SIZE), .size = MSG_SIZE };
	struct weir_holder *holder = guarded(sizeof(*holder));

	switch (below(5)) {
	case 0:
		return weir_queue_stat(scene.q, &stat);
	case 1:
		return weir_queue_gauges(scene.q, &gauges);
	case 2:
		return weir_queue_holders(scene.q, 0, holder, 1);
	case 3:
		return weir_queue_peek(scene.q, &copy);
	default:
		return list_and_fetch(weir_queue_fd(scene.q));
	}
}

/* Its bytes must be there, and be no more than a cell has. */
static inline long touch(long ret, const struct weir_msg *msg)
{
	if (ret < 0)
		return ret;
	CHECK(msg->len <= MSG_SIZE);
	memset(msg->data, 0, msg->len);
	return ret;
}

static inline long use_queue(void)
{
	struct weir_settings settings = { .size = sizeof(settings),
					  .fields = WEIR_SET_CAPACITY,
					  .capacity = 1 + below(MAX_CELLS) };
	struct weir_msg *lease = &leases[below(LEASES)];
	size_t size = below(4) ? MSG_SIZE : below(MSG_SIZE);
	struct weir_msg one = { guarded(size), size, .size = size };
	struct weir_msg batch[] = { one, one, one };
	int64_t span = no_time_or_little();
	long ret;

	switch (below(19)) {
	case 0 ... 3:
		return door_send_priority(&scene.h, one.data, size, !below(4),
					  span);
	case 4:
		return door_send_batch(&scene.h, batch, 3, span);
	case 5:
		ret = door_recv(&scene.h, one.data, size, span);
		CHECK(ret <= (long)size);
		return ret;
	case 6:
		return door_recv_batch(&scene.h, batch, 3, span);
	case 7 ... 9:
		return touch(door_take(&scene.h, lease, span), lease);
	case 10:
		return door_ack(&scene.h, lease);
	case 11:
		return door_nack(&scene.h, lease, span);
	case 12:
		return door_untake(&scene.h, lease);
	case 13:
		return touch(door_reserve(&scene.h, lease, span), lease);
	case 14:
		return door_commit(&scene.h, lease);
	case 15:
		return weir_queue_requeue(scene.q, 1);
	case 16:
		return weir_queue_set(scene.q, &settings);
	default:
		return below(64) ? look_at_queue() : door_terminate(&scene.h);
	}
}

static inline void close_queue(void)
{
	door_close(&scene.h);
	weir_queue_close(scene.q);
	scene.q = NULL;
}

/* It may have been sent nonsense, but it is a sound queue. */
static inline void finish_queue(void)
{
	uint64_t number;

	close_queue();
	scene.q = dead_letters;
	while (weir_queue_recv(scene.q, &number, sizeof(number), 0) >= 0)
		;
	scene_expect_room(4);
	close_queue();
}

static struct handle sibling;
static uint64_t published;

static inline int create_subscription(void)
{
	struct weir_queue_opts opts = random_shape();

	if (opts.overflow == WEIR_OVERFLOW_REJECT)
		opts.overflow = WEIR_OVERFLOW_WAIT;
	published = 0;
	topic_create(NULL, OPTS(.capacity = 4, .priorities = 1 + below(2)));
	opts.size = sizeof(opts);
	CHECK_EQ(0, weir_topic_subscribe(scene.topic, SCENE_NAME, &opts,
					 &scene.q));
	door_open(&scene.h, scene.door, scene.q);
	sibling = topic_subscribe(NULL, OPTS(.capacity = 1024));
	return weir_queue_fd(scene.q);
}

static inline long use_subscription(void)
{
	int ret;

	if (is_rival || below(3))
		return use_queue();
	ret = weir_topic_publish(scene.topic, &published, MSG_SIZE, 0);
	CHECK(!ret || ret == -EAGAIN);
	published += !ret;
	return ret;
}

static inline void finish_subscription(void)
{
	close_queue();
	scene.h = sibling;
	for (uint64_t number = 0; number < published; number++)
		CHECK_EQ(number, scene_recv(PATIENCE));
	CHECK_EQ(-EAGAIN, scene_recv(0));
	close_queue();
	weir_topic_close(scene.topic);
	scene.topic = NULL;
}

static int log_fd;

static inline int create_drained(void)
{
	struct weir_queue_opts opts = random_shape();

	opts.msg_size = MSG_SIZE;
	opts.priorities = 1 + below(3);
	log_fd = drain_create(SCENE_NAME, opts);
	return weir_queue_fd(scene.q);
}

static inline long use_drained(void)
{
	switch (below(16)) {
	case 0:
		return weir_drain_flush(scene.q, 200 * MICROSECOND);
	case 1:
		return below(4) ? weir_drain_start(scene.q, log_fd, NULL) :
				  weir_drain_stop(scene.q);
	default:
		return use_queue();
	}
}

static inline void finish_drained(void)
{
	close_queue();
	close(log_await_release(log_fd));
}

/* With everything that can hold its buffers. */
static inline int create_pool(void)
{
	struct weir_executor_opts opts;

	pool_create(SCENE_NAME, POOL(.max_capacity = MAX_CELLS,
				     .buf_size = below(2) ? MSG_SIZE : 5000,
				     .flags = below(2) * WEIR_SCRUBBED |
					      below(2) * WEIR_LAZY));
	bound_create(NULL, OPTS(.capacity = 2, .overflow = below(4)));
	topic_create(NULL, OPTS(.pool = scene.pool));
	sibling = topic_subscribe(NULL, OPTS());
	opts = CREW(WEIR_SINGLE, .kind = WEIR_KERNEL, .capacity = 4,
		    .pool = scene.pool);
	CHECK_EQ(0, weir_executor_create(scene.w, NULL, &opts, &crew.ex));
	return weir_pool_fd(scene.pool);
}

/* The executor is sound, so the task ends. */
static inline long copy_in_kernel(struct weir_buf *from, struct weir_buf *to)
{
	struct weir_task task = { .name = "copy", .bufs = { from, to } };
	struct weir_future *future;

	return weir_executor_submit(crew.ex, &task, 0, &future) ?:
		       result_of_task(future);
}

static inline long use_pool(void)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	struct weir_gauges gauges = { .size = sizeof(gauges) };
	struct weir_holder *holder = guarded(sizeof(*holder));
	struct weir_buf *buf = &bufs[below(LEASES)];
	struct weir_msg msg;
	int ret;

	switch (below(15)) {
	case 0 ... 3:
		ret = pool_acquire(buf, no_time_or_little());
		if (ret >= 0)
			memset(buf->data, 0, buf->size);
		return ret;
	case 4 ... 5:
		return pool_release(buf);
	case 6:
		return bound_send(scene.q, buf, 0);
	case 7:
		return bound_recv(scene.q, buf, 0);
	case 8:
		return bound_send(weir_topic_queue(scene.topic), buf, 0);
	case 9:
		return bound_take(&sibling, &msg, 0) ?:
						       door_ack(&sibling, &msg);
	case 10:
		return copy_in_kernel(buf, &bufs[below(LEASES)]);
	case 11:
		return pool_resize(1 + below(MAX_CELLS));
	case 12:
		return weir_pool_holders(scene.pool, 0, holder, 1);
	case 13:
		return weir_pool_gauges(scene.pool, &gauges);
	default:
		return weir_pool_stat(scene.pool, &stat);
	}
}

/* Those that carry its buffers cannot be mapped, and so are never corrupt. */
static inline void finish_pool(void)
{
	stat_of(scene.q);
	stat_of(sibling.q);
	crew_stat();
	weir_executor_close(crew.ex);
	door_close(&sibling);
	close_queue();
	weir_topic_close(scene.topic);
	scene.topic = NULL;
	weir_pool_close(scene.pool);
	scene.pool = NULL;
}

static pid_t worker;
static unsigned int unended;

static inline int serve_until_removed(void *arg)
{
	struct weir_executor_opts opts = crew_opts(CREW());
	struct weir_executor *ex;

	opts.flags = 0;
	CHECK_EQ(0, weir_executor_from_fd(crew.w, weir_executor_fd(crew.ex),
					  &opts, &ex));
	while (weir_executor_serve(ex) != -EIDRM)
		sleep_ns(5 * MILLISECOND);
	return 0;
}

static inline int create_executor(void)
{
	struct weir_executor_opts opts;

	crew_begin(WEIR_SHARED, false, scene.door->flags);
	opts = crew_opts(CREW(.core_workers = 1, .max_workers = 2,
			      .capacity = 1 + below(6), .max_tasks = MAX_CELLS,
			      .policy = below(4), .payload_size = MSG_SIZE,
			      .reply_size = 2 * MSG_SIZE,
			      .flags = below(2) * WEIR_GROW_FIRST));
	CHECK_EQ(0, weir_executor_create(crew.w, SCENE_NAME, &opts, &crew.ex));
	worker = child_start(serve_until_removed, NULL);
	return weir_executor_fd(crew.ex);
}

static inline void note_end(void *reply)
{
	CHECK(((struct weir_reply *)reply)->len <= MSG_SIZE);
	unended--;
}

/* It may never end before its handle is closed, or end with anything. */
static inline long submit_and_abandon(void)
{
	static struct weir_reply reply;
	struct weir_task task = { .name = below(8) ? "echo" : "fail",
				  .payload = &seed,
				  .len = below(MSG_SIZE + 1),
				  .reply = &reply,
				  .cleanup = note_end,
				  .arg = &reply };
	struct weir_future *future;
	int ret;

	reply = (struct weir_reply){ guarded(MSG_SIZE), MSG_SIZE, 0 };
	ret = weir_executor_submit(crew.ex, &task, no_time_or_little(),
				   &future);
	if (ret)
		return ret;
	unended++;
	if (below(4))
		weir_future_wait(future, below(2) * 200 * MICROSECOND);
	else
		weir_future_cancel(future);
	weir_future_put(future);
	return 0;
}

static inline long use_executor(void)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	struct weir_executor_settings settings = {
		.size = sizeof(settings),
		.fields = WEIR_SET_CAPACITY,
		.capacity = below(MAX_CELLS - 2),
	};

	switch (below(8)) {
	case 0:
		return weir_executor_stat(crew.ex, &stat);
	case 1:
		return weir_executor_set(crew.ex, &settings);
	case 2:
		return below(32) ?
			       list_and_fetch(weir_executor_fd(crew.ex)) :
			       weir_executor_shutdown_now(crew.ex, NULL, NULL);
	default:
		return submit_and_abandon();
	}
}

static inline void finish_executor(void)
{
	CHECK_EQ(0, child_reap(worker));
	crew_end();
	CHECK_EQ(0, unended);
}

#endif /* WEIR_SELFTESTS_PEER_SUBJECTS_H */
