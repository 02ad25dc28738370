/* SPDX-License-Identifier: GPL-2.0-only */
/* The scene's pool, bound queue and topic, all reached through scene.door. */
#ifndef WEIR_SELFTESTS_BUFFERS_H
#define WEIR_SELFTESTS_BUFFERS_H

#include "scene.h"

#define POOL_NAME SCENE_NAME ".pool"
#define TOPIC_NAME SCENE_NAME ".topic"
#define POOL_MOST 128 /* buffers that these helpers can deal with */
#define A_MOMENT (2 * MILLISECOND)

#define POOL(...) ((struct weir_pool_opts){ __VA_ARGS__ })

/* Unless @opts say otherwise, it has four buffers. */
int pool_try_create(const char *name, struct weir_pool_opts opts,
		    struct weir_pool **out);
/* Both replace scene.pool. */
void pool_create(const char *name, struct weir_pool_opts opts);
void pool_reopen(unsigned int flags);
int pool_resize(unsigned int capacity);
struct weir_pool_stat pool_stat(void);

int pool_acquire(struct weir_buf *buf, int64_t timeout);
int pool_release(struct weir_buf *buf);
int pool_acquire_batch(struct weir_buf *bufs, unsigned int count,
		       int64_t timeout);
int pool_release_batch(struct weir_buf *bufs, unsigned int count);
/* An acquire that must succeed. */
struct weir_buf pool_get(void);
/* For call_start(): waits to acquire the struct weir_buf at @buf. */
long pool_wait(void *buf);
/* Exactly @count different buffers must come free, and none may be carried. */
void pool_expect_free(unsigned int count);
bool is_filled(const void *data, size_t size, unsigned char byte);

/* For @q itself, where door_open() would insist on being able to map it. */
static inline struct handle handle_on(struct weir_queue *q)
{
	return (struct handle){ .door = scene.door, .q = q };
}

/* Replaces scene.q and scene.h with a queue that is bound to scene.pool. */
void bound_create(const char *name, struct weir_queue_opts opts);
int bound_send(struct weir_queue *q, struct weir_buf *buf, int64_t timeout);
int bound_recv(struct weir_queue *q, struct weir_buf *buf, int64_t timeout);
int bound_take(struct handle *h, struct weir_msg *msg, int64_t timeout);
/* Sends a new buffer, with @number as its tag and in each of its bytes. */
int bound_send_number(struct weir_queue *q, unsigned char number);
/* The next buffer must be that one. */
struct weir_msg bound_take_number(struct handle *h, unsigned char number);
void bound_ack_number(struct handle *h, unsigned char number);

/* Replaces scene.topic. Without a pool, its messages are numbers. */
void topic_create(const char *name, struct weir_queue_opts opts);
struct handle topic_subscribe(const char *name, struct weir_queue_opts opts);

/* Returns once no processor has been busy for a while. */
void wait_for_idle_kernel(void);

#endif /* WEIR_SELFTESTS_BUFFERS_H */
