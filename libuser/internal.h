/* SPDX-License-Identifier: MIT */
/* The library's types and the calls between its files. */
#ifndef WEIR_INTERNAL_H
#define WEIR_INTERNAL_H

#include <assert.h>
#include <sys/ioctl.h>
#include <weir.h>
#include <weir/config.h>
#include <weir/ring.h>

#include "sized.h"

/* For values that pass between the caller and the core with no translation. */
#define SAME(ours, theirs) static_assert(!((ours) - (theirs)), #ours)

/* error.c */

void weir_record(const char *format, ...) __printf(1, 2);

/* Each returns @error, a negative errno, after recording the sentence. */
#define weir_fail(error, ...) (weir_record(__VA_ARGS__), (error))
/* Async-signal-safe: a literal, formatted with the numbers only when read. */
int weir_fail_later(int error, const char *format, u64 a, u64 b);
/* For the errors that mean the same after any call. Async-signal-safe. */
void weir_record_errno(int error);

static inline int weir_fail_errno(int error)
{
	weir_record_errno(error);
	return error;
}

/* The same, for the result of one of the core's operations. */
int weir_fail_op(unsigned int op, int error);
/* For that call only: WEIR_OP_RESERVE on a pool. */
#define WEIR_OP_ACQUIRE (~0U)

/* context.c */

struct weir {
	refcount_t refs;
	int fd; /* of the device, or -1 */
	struct weir_local *local; /* or NULL */
	bool closed;
	struct weir_loop *loop; /* made when a process first needs one */
};

/*
 * A forked child sees the word that this points to as 0, and then takes a new
 * number, so whatever was cached under its parent's no longer counts.
 */
extern u64 *weir_epoch_word __attribute__((__visibility__("hidden")));
bool weir_epoch_prepare(void);
u64 weir_epoch_begin(void);

static inline u64 weir_epoch(void)
{
	return READ_ONCE(*weir_epoch_word) ?: weir_epoch_begin();
}

void weir_context_put(struct weir *w);
int weir_fail_local(const char *what);
int weir_name_arg(char to[WEIR_NAME_SIZE], const char *name);
int weir_fail_name(int error, const char *noun, const char *name);
const char *weir_noun(u32 type);
int weir_open_name(struct weir *w, const char *name, const char *noun,
		   u32 access);

/* Leaves errno alone, for the sake of signal handlers. */
static inline long weir_ioctl(int fd, unsigned int cmd, uintptr_t arg)
{
	int saved = errno;
	long ret = ioctl(fd, cmd, arg);

	if (ret < 0) {
		ret = -errno;
		errno = saved;
	}
	return ret;
}

static inline ktime_t weir_deadline(int64_t timeout_ns)
{
	ktime_t now;

	if (timeout_ns <= 0)
		return WEIR_DEADLINE_NOW;
	if (timeout_ns == WEIR_FOREVER)
		return WEIR_DEADLINE_NEVER;
	now = ktime_get();
	return now + min(timeout_ns, WEIR_DEADLINE_NEVER - now);
}

static inline int64_t weir_time_left(ktime_t deadline)
{
	if (deadline == WEIR_DEADLINE_NOW || deadline == WEIR_DEADLINE_NEVER)
		return deadline;
	return deadline - ktime_get();
}

/* Returns 0 or -ETIMEDOUT. */
static inline int weir_cond_wait(pthread_cond_t *cond, struct mutex *lock,
				 ktime_t deadline)
{
	struct timespec until = ktime_to_timespec(deadline);

	if (deadline == WEIR_DEADLINE_NOW)
		return -ETIMEDOUT;
	if (deadline == WEIR_DEADLINE_NEVER)
		return -pthread_cond_wait(cond, &lock->posix);
	return -pthread_cond_clockwait(cond, &lock->posix, CLOCK_MONOTONIC,
				       &until);
}

/* handle.c */

/* A member's id below the epoch in which it is valid. */
#define WEIR_SEAT_SHIFT 16
#define WEIR_NO_SEAT U64_MAX

/*
 * Whether a way of waiting is worth a try. Each failure doubles the number of
 * waits that go without it. Threads share this with no lock: a lost update only
 * costs a try.
 */
struct weir_habit {
	u32 skip;
	u32 backoff;
};

struct weir_lingering {
	struct weir_habit stay; /* awake, for more than a moment */
	struct weir_habit spin; /* a while longer before the first yield */
};

struct weir_spin {
	struct weir_habit gather;
	struct weir_lingering linger;
	struct weir_habit nap;
	u32 gather_cells; /* 0 for as many as may be */
	u32 nap_ns; /* 0 until receivers have been seen to make room */
} __aligned(WEIR_APART);

/* A handle on any kind of object. */
struct weir_queue {
	/* Set once a side may use the mapping, and @joined once any can. */
	u64 seats[WEIR_SIDES];
	u64 joined;
	const struct weir_block *newest; /* that it knows of; NULL if unmapped */
	struct weir_map map;

	refcount_t refs; /* the caller's, and those of attached queues */
	struct weir *w;
	struct weir_queue *pool; /* set once, on a bound queue */
	struct weir_queue *next_sibling;
	int fd; /* or -1 */
	struct weir_local_queue *local; /* or NULL */
	struct weir_ioc_info info;
	u8 *shadow; /* if unmapped: stands in for the cells that it leases */
	bool had_futures;

	struct weir_spin spin[WEIR_SIDES];
};

struct weir_pool {
	struct weir_queue handle;
};

struct weir_topic {
	struct weir_queue handle;
};

static inline struct weir_pool *weir_pool_of(struct weir_queue *handle)
{
	return container_of(handle, struct weir_pool, handle);
}

/* Where a call that makes a handle puts it, for the kind that it makes. */
union weir_out {
	struct weir_queue **queue;
	struct weir_pool **pool;
	struct weir_topic **topic;
} __attribute__((__transparent_union__));

void weir_hand_out(struct weir_queue *q, union weir_out out);

/* What a new handle is to be on, and how. */
struct weir_target {
	int fd; /* or -1 */
	struct weir_local_queue *local; /* or NULL */
	u32 access; /* for a local object */
	u32 type;
	unsigned int flags;
};

/* Reads @seat, and returns whether it is of this process. */
static __always_inline bool weir_seat_is_valid(const u64 *seat, u64 *value)
{
	/* Pairs with weir_handle_join(). */
	*value = smp_load_acquire(seat);
	return *value >> WEIR_SEAT_SHIFT == READ_ONCE(*weir_epoch_word);
}

/* Returns the member's id, or 0. */
static __always_inline u32 weir_seat_member(const u64 *seat)
{
	u64 value;

	return weir_seat_is_valid(seat, &value) ? weir_word_member(value) : 0;
}

int weir_handle_join(struct weir_queue *q);
int weir_handle_create(struct weir *w, const struct weir_target *target,
		       struct weir_queue **out);
int weir_handle_open(struct weir *w, const char *name, u32 type,
		     unsigned int flags, union weir_out out);
int weir_handle_from_fd(struct weir *w, int fd, u32 type, unsigned int flags,
			union weir_out out);
int weir_handle_cells(struct weir_queue *q);

/* For a mapped handle. @index may be of a block that is news to it. */
static inline void weir_handle_locate(struct weir_queue *q, u32 index,
				      struct weir_hold *hold)
{
	weir_cell_locate(&q->map, &q->map.blocks[weir_block_of(&q->map, index)],
			 index, hold);
}

void *weir_handle_cell(struct weir_queue *q, u32 index);

/* siblings.c: for handles on the module's objects */

void weir_siblings_add(struct weir_queue *q);
void weir_siblings_remove(struct weir_queue *q);

/* create.c */

/* The public flags of an object are the core's, moved up. */
#define WEIR_CONFIG_SHIFT 8

/* Too large stays too large. */
static inline u32 weir_narrow(u64 value)
{
	return min(value, U32_MAX);
}

#define WEIR_PARAMETERS "/sys/module/weir/parameters"
#define WEIR_NEEDS_OBJECT 1
#define WEIR_NEEDS_WORKQUEUE 2
const char *weir_limit_met(struct weir *w, unsigned int needs);
int weir_fail_create(int error, const struct weir_ioc_create *args);
int weir_create(struct weir *w, const char *name, u32 type,
		const struct weir_queue_opts *opts, struct weir_queue *topic,
		union weir_out out);

/* queue.c */

int weir_handle_change(struct weir_queue *q, unsigned int cmd,
		       const void *change);
int weir_stat_fetch(struct weir_queue *q, struct weir_ioc_stat *stat);
u32 weir_stat_flags(struct weir_queue *q, const struct weir_ioc_stat *stat);

/* bound.c */

void weir_bound_share(struct weir_queue *q, struct weir_queue *other);
int weir_bound_prepare(struct weir_queue *q);
int weir_bound_outgoing(struct weir_queue *q, const struct weir_buf *buf,
			struct weir_iomsg *iomsg);
long weir_bound_receive(struct weir_queue *q, unsigned int op,
			const struct weir_io *io);

/* mapped.c: the slow parts of the mapped door */

/* The mapping cannot answer: call the core, with the deadline in the wait. */
#define WEIR_ASK 1

struct weir_wait {
	int64_t timeout_ns;
	ktime_t deadline; /* 0 until a call has needed it */
};

int weir_mapped_wait(struct weir_queue *q, enum weir_side side, u64 state,
		     u32 room, struct weir_wait *wait, struct weir_hold *hold);
int weir_mapped_put_slowly(struct weir_queue *q, u32 ring, u32 index, u64 word,
			   u32 len);
int weir_mapped_kick(struct weir_queue *q);

static inline ktime_t weir_wait_deadline(struct weir_wait *wait)
{
	if (!wait->deadline)
		wait->deadline = weir_deadline(wait->timeout_ns);
	return wait->deadline;
}

/* gather.c */

int weir_gather(struct weir_queue *q, enum weir_side side,
		struct weir_wait *wait);
void weir_gather_expect_room(struct weir_queue *q);
void weir_give_way(void);

/* message.c: struct weir_msg to and from the core's form */

#define WEIR_CALL_MSGS 64U

int weir_fail_priority(struct weir_queue *q, u32 priority);
int weir_fail_outgoing(struct weir_queue *q, size_t len, u32 priority);

static __always_inline int weir_check_outgoing(struct weir_queue *q,
					       const void *data, size_t len,
					       u32 priority)
{
	if (likely(len <= q->map.msg_size && (data || !len) &&
		   (!priority || priority < q->info.config.priorities)))
		return 0;
	return min(weir_fail_outgoing(q, len, priority), -1);
}

static __always_inline void weir_msg_describe(struct weir_msg *msg, u32 len,
					      u32 deliveries, u32 priority,
					      u32 cell, u64 lease)
{
	msg->len = len;
	msg->deliveries = deliveries;
	msg->priority = priority;
	msg->flags = 0;
	msg->reserved32 = cell;
	msg->reserved[0] = lease;
	msg->tag = 0;
}

/* On a bound queue the core has a different operation for the same call. */
static inline unsigned int weir_msg_op(struct weir_queue *q, unsigned int op)
{
	return op == WEIR_OP_TAKE && q->info.pool_id ? WEIR_OP_TAKE_BUF : op;
}

int weir_msg_request(struct weir_queue *q, unsigned int op,
		     const struct weir_msg *msg, struct weir_iomsg *iomsg);
void weir_msg_result(struct weir_queue *q, unsigned int op,
		     const struct weir_iomsg *iomsg, struct weir_msg *msg);
int weir_call_msgs(struct weir_queue *q, unsigned int op, struct weir_msg *msgs,
		   unsigned int count, ktime_t deadline, u32 flags);

/* local.c: the core's host when there is no module */

int weir_local_open(struct weir_local **out);
void weir_local_close(struct weir_local *local);
int weir_local_create(struct weir_local *local,
		      const struct weir_ioc_config *config,
		      struct weir_local_queue *dead_letter,
		      struct weir_local_queue *pool,
		      struct weir_local_queue **out);
struct weir_local_queue *weir_local_get(struct weir_local_queue *queue);
void weir_local_put(struct weir_local_queue *queue);
void *weir_local_memory(struct weir_local_queue *queue);
long weir_local_call(struct weir_local_queue *queue, u32 access,
		     unsigned int cmd, uintptr_t arg);

/* The one way from a handle to its core. */
static inline long weir_handle_call(struct weir_queue *q, unsigned int cmd,
				    uintptr_t arg)
{
	if (q->local)
		return weir_local_call(q->local, q->info.access, cmd, arg);
	return weir_ioctl(q->fd, cmd, arg);
}

/* Runs one operation in the core, and records its failure. */
static inline long weir_handle_op(struct weir_queue *q, unsigned int op,
				  const struct weir_io *io)
{
	long ret = weir_seat_member(&q->joined) ?: (long)weir_handle_join(q);

	if (ret > 0)
		ret = weir_handle_call(q, op, (uintptr_t)io);
	return ret < 0 ? weir_fail_op(op, ret) : ret;
}

/* local_port.c: what WEIR_IOC_SUBMIT and a port are to the module */

struct weir_local_request;

int weir_local_port(struct weir_local *local);
long weir_local_submit(struct weir_local_queue *queue, u32 access,
		       const struct weir_ioc_submit *args,
		       struct weir_local_request **out);
int weir_local_cancel(struct weir_local_request *request);
int weir_local_reap(struct weir_local *local,
		    struct weir_completion *completions, int room);
void weir_local_request_free(struct weir_local_request *request);

/* async.c */

void weir_async_close(struct weir_queue *q);

/* loop.c */

void weir_close_fd(int fd);
int weir_epoll_of(int a, int b);
void weir_loop_close(struct weir *w);
void weir_loop_free(struct weir *w);

#endif /* WEIR_INTERNAL_H */
