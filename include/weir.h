/* SPDX-License-Identifier: MIT */
/*
 * libweir: bounded queues, pools and topics between processes that survive the
 * death of any of them.
 *
 * Calls return a negative errno on failure, and weir_last_error() then has a
 * sentence about it. Handles are thread-safe, except that nothing may use a
 * handle while it is being closed. Handles keep working in a forked child;
 * leases and futures stay with the parent.
 *
 * Timeouts are relative, in nanoseconds; a negative one is 0. A call that
 * would wait fails with -EAGAIN if its timeout is 0, with -ETIMEDOUT if it
 * waited in vain, and with -EINTR if a signal handler without SA_RESTART ran
 * while it slept. All three leave the queue as it was.
 */
#ifndef WEIR_H
#define WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEIR_FOREVER INT64_MAX
#define WEIR_UNLIMITED UINT32_MAX

/* Letters, digits, '.', '_' and '-', beginning with neither '.' nor '-'. */
#define WEIR_NAME_MAX 63

struct weir;
struct weir_queue;
struct weir_pool;
struct weir_topic;
struct weir_future;
struct weir_promise;

/* Contexts */

/* Makes a context on the module. A NULL @device means $WEIR_DEVICE, else /dev/weir. */
int weir_open(const char *device, struct weir **out);
/* A context without the module: anonymous objects, for this process's threads. */
int weir_open_local(struct weir **out);
/*
 * Queues and futures of @w stay usable until they are closed themselves. Their
 * callbacks then run here, or in the first later call that finds them due.
 */
void weir_close(struct weir *w);
/* The device's descriptor, for the calls of <linux/weir.h>. @w keeps it. */
int weir_device_fd(struct weir *w);
/* This thread's last failure. Valid until the thread's next call. */
const char *weir_last_error(void);

/* Names */

/* Objects of every kind share one set of names. */
enum weir_type {
	WEIR_QUEUE,
	WEIR_POOL,
	WEIR_TOPIC,
	WEIR_EXECUTOR
};

/* Returns an enum weir_type. Opening a name as another gives -EPROTOTYPE. */
int weir_type_of(struct weir *w, const char *name);

/* Remove it even though messages remain or buffers are out. */
#define WEIR_FORCE (1U << 0)

/* Open handles then fail with -EIDRM. -ENOTEMPTY while messages remain. */
int weir_unlink(struct weir *w, const char *name, unsigned int flags);
/*
 * Replace @name with the next name, in byte order, that the caller may open.
 * Start with "". Returns 1, or 0 after the last.
 */
int weir_next_name(struct weir *w, char name[WEIR_NAME_MAX + 1]);

/* Opening a queue */

/*
 * A handle with only one of WEIR_SEND and WEIR_RECV cannot map the queue, so
 * it cannot damage it, and each of its calls is a system call.
 */
#define WEIR_SEND (1U << 0)
#define WEIR_RECV (1U << 1)
#define WEIR_NO_MAP (1U << 2) /* use system calls even where it could map */

/* These, and WEIR_NO_MAP, are for weir_queue_opts.flags. */
#define WEIR_IF_MISSING (1U << 3) /* if the name exists, open that queue */
#define WEIR_ONE_SENDER (1U << 8) /* a second process gets -EBUSY */
#define WEIR_ONE_RECEIVER (1U << 9)
#define WEIR_FAIR (1U << 10) /* no newcomer passes a waiter */
#define WEIR_ELASTIC (1U << 11) /* grow when full, up to max_capacity */

/* What a send does when the queue is full. */
enum weir_overflow {
	WEIR_OVERFLOW_WAIT,
	WEIR_OVERFLOW_REJECT, /* fail with -ENOBUFS */
	WEIR_OVERFLOW_DISCARD, /* drop the new message: WEIR_DROPPED */
	/*
	 * Drop the oldest queued message of the lowest priority. Where all
	 * are held or set aside, drop the new one: WEIR_DROPPED.
	 */
	WEIR_OVERFLOW_DISCARD_OLDEST,
};

/* Zero in any field but @size asks for its default. */
struct weir_queue_opts {
	size_t size; /* sizeof(struct weir_queue_opts) */
	struct weir_queue *dead_letter; /* takes what would be set aside */
	uint64_t capacity; /* messages; 1,024 */
	uint64_t msg_size; /* bytes; 4,096 */
	/* @capacity; if elastic, as many messages as fit in 256 MiB */
	uint64_t max_capacity;
	int64_t lease_ns; /* take a message back after this long; never */
	uint32_t flags;
	uint32_t overflow; /* enum weir_overflow; wait */
	uint32_t priorities; /* up to 8; 1 */
	uint32_t max_deliveries; /* or WEIR_UNLIMITED; 5 */
	uint32_t mode; /* read permits receiving, write sending; 0600 */
	uint32_t gid; /* the caller's group */
	struct weir_pool *pool; /* carry its buffers instead of bytes */
	void *reserved;
};

/* A NULL @name makes an anonymous queue; NULL @opts asks for the defaults. */
int weir_queue_create(struct weir *w, const char *name,
		      const struct weir_queue_opts *opts,
		      struct weir_queue **out);
/* Without WEIR_SEND or WEIR_RECV: all the access that the mode gives. */
int weir_queue_open(struct weir *w, const char *name, unsigned int flags,
		    struct weir_queue **out);
/* Another handle on the same queue, with the same access or less. */
int weir_queue_dup(struct weir_queue *q, unsigned int flags,
		   struct weir_queue **out);
/* A handle from a passed or inherited descriptor. The caller keeps @fd. */
int weir_queue_from_fd(struct weir *w, int fd, unsigned int flags,
		       struct weir_queue **out);
/* The descriptor, to poll or to pass on. The handle keeps it. */
int weir_queue_fd(struct weir_queue *q);
/*
 * Cancels the handle's futures, though a terminate stays in force. Closing a
 * process's last handle on a queue returns the messages that it holds.
 */
void weir_queue_close(struct weir_queue *q);

/* Sending and receiving */

/* Returned by a send, and set in weir_msg.flags, when a policy dropped it. */
#define WEIR_DROPPED 1

struct weir_msg {
	void *data;
	size_t len;
	uint64_t size; /* the room at @data, for recv_batch and peek */
	uint32_t deliveries; /* from 1 */
	uint32_t priority; /* higher goes first; from 0 */
	uint32_t flags;
	uint32_t reserved32;
	uint64_t reserved[2];
	uint64_t tag; /* of a buffer that was taken */
};

/*
 * Copies @len bytes into the queue, at priority 0. Returns 0 or WEIR_DROPPED;
 * -EMSGSIZE past msg_size, -ENOBUFS if it is full and rejects, -EPIPE once it is
 * terminated. Async-signal-safe, except on a local queue.
 */
int weir_queue_send(struct weir_queue *q, const void *data, size_t len,
		    int64_t timeout_ns);
/* The same, with a @priority below the queue's number of them. */
int weir_queue_send_priority(struct weir_queue *q, const void *data, size_t len,
			     unsigned int priority, int64_t timeout_ns);
/*
 * Returns the length, and acknowledges the message. -EMSGSIZE leaves it queued.
 * -EPIPE means ended: terminated, drained, and no other process holds a message
 * that could come back.
 */
ssize_t weir_queue_recv(struct weir_queue *q, void *buf, size_t size,
			int64_t timeout_ns);

/*
 * Lease the next message. msg->data belongs to the library and is valid until
 * the lease ends: by ack, nack, expiry, or closing the handle. If the process
 * dies first, the message is delivered again.
 */
int weir_queue_take(struct weir_queue *q, struct weir_msg *msg,
		    int64_t timeout_ns);
/* Ends the lease, and frees the room. -ESTALE if it has ended already. */
int weir_queue_ack(struct weir_queue *q, struct weir_msg *msg);
/* Deliver it again after @delay_ns, unless that was its last delivery. */
int weir_queue_nack(struct weir_queue *q, struct weir_msg *msg,
		    int64_t delay_ns);
/* Put it back at the front of its priority, and do not count this delivery. */
int weir_queue_untake(struct weir_queue *q, struct weir_msg *msg);

/*
 * Lease room for a message: msg->len bytes at msg->data. Write it, set
 * msg->len and msg->priority, and commit or abort. A discard policy has no
 * message to drop yet, so it gives -ENOBUFS. A commit that fails with -EPIPE
 * ends the lease; one with a bad length or priority does not.
 */
int weir_queue_reserve(struct weir_queue *q, struct weir_msg *msg,
		       int64_t timeout_ns);
int weir_queue_commit(struct weir_queue *q, struct weir_msg *msg);
int weir_queue_abort(struct weir_queue *q, struct weir_msg *msg);

/*
 * Batches return how many messages they dealt with, from the first, and fail
 * only if that is none. send_batch reads data, len and priority, sets flags,
 * and waits until all are sent. recv_batch reads data and size. It and
 * take_batch wait for the first message only.
 */
int weir_queue_send_batch(struct weir_queue *q, struct weir_msg *msgs,
			  unsigned int count, int64_t timeout_ns);
int weir_queue_recv_batch(struct weir_queue *q, struct weir_msg *msgs,
			  unsigned int count, int64_t timeout_ns);
int weir_queue_take_batch(struct weir_queue *q, struct weir_msg *msgs,
			  unsigned int count, int64_t timeout_ns);
int weir_queue_ack_batch(struct weir_queue *q, struct weir_msg *msgs,
			 unsigned int count);

/*
 * Later sends, and threads that are blocked in one, fail with -EPIPE. Earlier
 * asynchronous sends keep their place. Receivers drain, then see the end.
 * Needs both kinds of access, or WEIR_SEND and to be the queue's owner.
 */
int weir_queue_terminate(struct weir_queue *q);

/* Messages that were set aside after max_deliveries; each occupies a cell. */

/*
 * Copy the set-aside message after the one in @msg to msg->data, which has room
 * for msg->size bytes. Start with the rest of @msg zeroed. Returns 1, or 0
 * after the last; -ESTALE if the one in @msg was requeued meanwhile.
 */
int weir_queue_peek(struct weir_queue *q, struct weir_msg *msg);
/*
 * Deliver up to @count of them again, oldest first and with deliveries back at
 * 1. Returns how many.
 */
int weir_queue_requeue(struct weir_queue *q, unsigned int count);

/* Settings and counters */

#define WEIR_SET_CAPACITY (1U << 0)
#define WEIR_SET_OVERFLOW (1U << 1)
#define WEIR_SET_MODE (1U << 2)
#define WEIR_SET_GID (1U << 3)
/* Needs CAP_CHOWN. The memory stays charged to the creator's user and cgroup. */
#define WEIR_SET_UID (1U << 7)

struct weir_settings {
	uint32_t size; /* sizeof(struct weir_settings) */
	uint32_t fields; /* WEIR_SET_* */
	uint64_t capacity; /* from 1 to max_capacity */
	uint32_t overflow;
	uint32_t mode;
	uint32_t gid;
	union {
		uint32_t uid;
		uint32_t reserved; /* 0 without WEIR_SET_UID */
	};
};

/* For the owner. Changes all of the fields or none; shrinking loses nothing. */
int weir_queue_set(struct weir_queue *q, const struct weir_settings *settings);

/* In weir_queue_stat.flags, beside the flags of the queue and the handle. */
#define WEIR_BOUND (1U << 14) /* to a pool */
#define WEIR_SUBSCRIBED (1U << 15) /* to a topic */
#define WEIR_TERMINATED (1U << 16)
#define WEIR_REMOVED (1U << 17)

/*
 * On a quiet queue, sent = acked + queued + delayed + held + set_aside +
 * dead_lettered + those dropped by discard-oldest after they were accepted.
 */
struct weir_queue_stat {
	uint32_t size; /* set it to sizeof(struct weir_queue_stat) */
	uint32_t flags;
	char name[WEIR_NAME_MAX + 1];
	char dead_letter[WEIR_NAME_MAX + 1];
	char pool[WEIR_NAME_MAX + 1];
	char topic[WEIR_NAME_MAX + 1];
	uint32_t uid;
	uint32_t gid;
	uint32_t mode;
	uint32_t capacity;
	uint32_t max_capacity;
	uint32_t msg_size;
	uint32_t priorities;
	uint32_t overflow;
	uint32_t max_deliveries;
	uint32_t queued; /* ready to be received */
	uint32_t delayed; /* nacked, and not due yet */
	uint32_t held; /* taken, and not acknowledged yet */
	uint32_t reserved; /* being written */
	uint32_t set_aside;
	uint32_t members; /* processes that have used an open handle */
	uint32_t senders; /* of those, the ones that have tried to send */
	uint32_t receivers;
	uint32_t waiting_senders;
	uint32_t waiting_receivers;
	uint32_t subscribers; /* of a topic */
	int64_t lease_ns;
	uint64_t memory; /* bytes */
	uint64_t sent; /* accepted */
	uint64_t acked;
	uint64_t redelivered; /* deliveries after a message's first */
	uint64_t reclaimed; /* cells taken back from a dead or closed holder */
	uint64_t expired; /* leases */
	uint64_t rejected;
	uint64_t dropped;
	uint64_t dead_lettered;
};

/* Fills in the settings and counters. */
int weir_queue_stat(struct weir_queue *q, struct weir_queue_stat *stat);

/* Buffer pools */

/* For weir_pool_opts.flags, with WEIR_IF_MISSING and WEIR_NO_MAP. */
#define WEIR_LAZY (1U << 12) /* commit each page on first use */
#define WEIR_SCRUBBED (1U << 13) /* zero buffers between holders */

/* Zero in any field but @size asks for its default. */
struct weir_pool_opts {
	size_t size; /* sizeof(struct weir_pool_opts) */
	void *reserved;
	uint64_t capacity; /* buffers; 16 */
	uint64_t buf_size; /* bytes; 4,096. From that size on, aligned to it. */
	uint64_t max_capacity; /* @capacity */
	uint32_t flags;
	uint32_t mode; /* read permits reading, both acquiring; 0600 */
	uint32_t gid;
	uint32_t reserved32;
};

/* In weir_buf.flags: its last holder died with it, maybe while writing. */
#define WEIR_TORN 2

struct weir_buf {
	void *data;
	size_t size;
	/* These three travel with it through a queue. They start as size, 0, 0. */
	uint64_t len;
	uint64_t tag;
	uint32_t priority;
	uint32_t index; /* from 0, in its pool */
	uint32_t flags;
	uint32_t reserved32;
	uint64_t reserved[2];
};

/*
 * As for queues. With WEIR_RECV alone, or only read permission, the buffers are
 * mapped read-only. With WEIR_NO_MAP they are mapped, but each call is a system
 * call. The descriptor polls as writable while a buffer is free.
 */
int weir_pool_create(struct weir *w, const char *name,
		     const struct weir_pool_opts *opts, struct weir_pool **out);
int weir_pool_open(struct weir *w, const char *name, unsigned int flags,
		   struct weir_pool **out);
int weir_pool_from_fd(struct weir *w, int fd, unsigned int flags,
		      struct weir_pool **out);
int weir_pool_fd(struct weir_pool *p);
/* Takes effect once no queue handle is attached to it any more. */
void weir_pool_close(struct weir_pool *p);

/* First come, first served. A process's buffers come back when it dies. */
int weir_pool_acquire(struct weir_pool *p, struct weir_buf *buf,
		      int64_t timeout_ns);
/* -ESTALE, and no harm, unless this process holds that lease. */
int weir_pool_release(struct weir_pool *p, struct weir_buf *buf);
/* Both return how many. It waits for the first buffer only. */
int weir_pool_acquire_batch(struct weir_pool *p, struct weir_buf *bufs,
			    unsigned int count, int64_t timeout_ns);
int weir_pool_release_batch(struct weir_pool *p, struct weir_buf *bufs,
			    unsigned int count);
/*
 * Where buffer @index lies, as for io_uring_register_buffers(); NULL past the
 * maximum. Those below the largest capacity that the pool has had exist.
 */
void *weir_pool_buffer(struct weir_pool *p, unsigned int index);

/* For the owner: the capacity, mode, group and owner. */
int weir_pool_set(struct weir_pool *p, const struct weir_settings *settings);

struct weir_pool_stat {
	uint32_t size; /* set it to sizeof(struct weir_pool_stat) */
	uint32_t flags;
	char name[WEIR_NAME_MAX + 1];
	uint32_t uid;
	uint32_t gid;
	uint32_t mode;
	uint32_t capacity;
	uint32_t max_capacity;
	uint32_t buf_size;
	uint32_t free;
	uint32_t held; /* by processes */
	uint32_t carried; /* by queues and topics */
	uint32_t dirty; /* waiting to be scrubbed */
	uint32_t members;
	uint32_t waiting;
	uint64_t memory; /* bytes, once all is committed */
	uint64_t acquired;
	uint64_t reclaimed; /* from dead or closed holders */
};

/* Fills in the settings and counters. */
int weir_pool_stat(struct weir_pool *p, struct weir_pool_stat *stat);

struct weir_holder {
	uint32_t index; /* of the buffer */
	int32_t pid; /* 0 if it is outside the caller's PID namespace */
	int64_t held_ns; /* to within about 10 ms */
};

/* Lists up to @count held buffers, from index @from on. Returns how many. */
int weir_pool_holders(struct weir_pool *p, unsigned int from,
		      struct weir_holder *holders, unsigned int count);

/* Queues that are bound to a pool */

/*
 * Passes the buffer to the queue, with no copy. After 0 or WEIR_DROPPED it is no
 * longer the caller's; after a failure it still is.
 */
int weir_queue_send_buf(struct weir_queue *q, struct weir_buf *buf,
			int64_t timeout_ns);
/*
 * Makes the next buffer the caller's, to release or to send on. Or else use
 * weir_queue_take() and its kin: the queue then keeps the buffer until the ack,
 * and delivers it again if the caller dies. Subscribers can only take.
 */
int weir_queue_recv_buf(struct weir_queue *q, struct weir_buf *buf,
			int64_t timeout_ns);
/*
 * Receiving needs a handle on the pool. A queue's handle has the one that it was
 * created with, or the one attached here before its first receive, or else opens
 * the pool by name.
 */
int weir_queue_attach(struct weir_queue *q, struct weir_pool *p);
/* That handle. @q keeps it. */
int weir_queue_pool(struct weir_queue *q, struct weir_pool **out);

/* Topics */

/*
 * Of @opts, the size, priorities and pool go for all subscribers. The capacity
 * (64; with a pool, 1) and policy are for messages that wait in the topic while
 * a subscriber holds it up. Write permission is to publish, read to subscribe.
 */
int weir_topic_create(struct weir *w, const char *name,
		      const struct weir_queue_opts *opts,
		      struct weir_topic **out);
/* These six are as for queues. Closing leaves subscriptions open. */
int weir_topic_open(struct weir *w, const char *name, unsigned int flags,
		    struct weir_topic **out);
int weir_topic_from_fd(struct weir *w, int fd, unsigned int flags,
		       struct weir_topic **out);
int weir_topic_fd(struct weir_topic *t);
int weir_topic_set(struct weir_topic *t, const struct weir_settings *settings);
int weir_topic_stat(struct weir_topic *t, struct weir_queue_stat *stat);
void weir_topic_close(struct weir_topic *t);

/* Every subscriber gets it, unless its own policy drops it; or none does. */
int weir_topic_publish(struct weir_topic *t, const void *data, size_t len,
		       int64_t timeout_ns);
/*
 * The topic as a queue that can only be sent to: for batches, buffers, futures,
 * io_uring and terminate. @t keeps it.
 */
struct weir_queue *weir_topic_queue(struct weir_topic *t);

/*
 * Creates a queue that gets what is published from now on. A named one lasts,
 * and collects messages, until it is removed; reopen it by weir_queue_open() or
 * WEIR_IF_MISSING. Its policy may not be to reject. On a topic with a pool, its
 * capacity (by default half the pool's) caps the buffers that it can keep.
 */
int weir_topic_subscribe(struct weir_topic *t, const char *name,
			 const struct weir_queue_opts *opts,
			 struct weir_queue **out);

/* Futures */

/*
 * A future ends exactly once, with what the blocking call would have returned,
 * or with -ECANCELED. The library has no thread: futures end inside
 * weir_dispatch(), weir_future_wait() and weir_future_poll(). Like poll(), the
 * first two may fail with -EINTR even after a handler with SA_RESTART.
 *
 * A call that starts an operation fails, and makes no future, only where the
 * request cannot be made: bad arguments, no access, or -EDQUOT at the limit on
 * waiting requests. The caller releases each future with weir_future_put().
 */

/* Copies the message. Sends are accepted in the order of their calls. */
int weir_queue_send_async(struct weir_queue *q, const void *data, size_t len,
			  int64_t timeout_ns, struct weir_future **out);
int weir_queue_send_priority_async(struct weir_queue *q, const void *data,
				   size_t len, unsigned int priority,
				   int64_t timeout_ns,
				   struct weir_future **out);
/* @buf and @msg must stay valid until the future ends. */
int weir_queue_recv_async(struct weir_queue *q, void *buf, size_t size,
			  int64_t timeout_ns, struct weir_future **out);
int weir_queue_take_async(struct weir_queue *q, struct weir_msg *msg,
			  int64_t timeout_ns, struct weir_future **out);
int weir_pool_acquire_async(struct weir_pool *p, struct weir_buf *buf,
			    int64_t timeout_ns, struct weir_future **out);
int weir_queue_recv_buf_async(struct weir_queue *q, struct weir_buf *buf,
			      int64_t timeout_ns, struct weir_future **out);
/* The buffer is the caller's until it goes in, and must be left alone. */
int weir_queue_send_buf_async(struct weir_queue *q, struct weir_buf *buf,
			      int64_t timeout_ns, struct weir_future **out);
/* Refuses new sends at once, and ends after every earlier asynchronous one. */
int weir_queue_terminate_async(struct weir_queue *q, struct weir_future **out);

/* Ends with 0 once @delay_ns have passed on the monotonic clock. */
int weir_future_delay(struct weir *w, int64_t delay_ns,
		      struct weir_future **out);
/* A future that the program ends itself, through @promise. */
int weir_promise_create(struct weir *w, struct weir_promise **promise,
			struct weir_future **out);
/*
 * Ends the future with @result and releases @promise, so call it exactly once,
 * from any thread. Returns 0, or -ECANCELED if the future was cancelled first.
 */
int weir_promise_end(struct weir_promise *promise, int64_t result);

/* Returns 0 once @f has ended, however it ended. A timeout leaves it pending. */
int weir_future_wait(struct weir_future *f, int64_t timeout_ns);
/* Has it ended? Never waits. */
bool weir_future_poll(struct weir_future *f);
/* -EINPROGRESS until it has ended. A failure sets weir_last_error(). */
int64_t weir_future_result(struct weir_future *f);
/*
 * Returns 0 if @f has now ended with -ECANCELED and left no trace, or -EALREADY
 * if it has ended or will end by itself. Cancelling a chain cancels the future
 * that it waits for; cancelling an "all" or "any" leaves its futures alone.
 */
int weir_future_cancel(struct weir_future *f);
/* Releases the caller's reference. The operation goes on. NULL is ignored. */
void weir_future_put(struct weir_future *f);

/*
 * Has weir_dispatch() call @fn once after @f has ended, even if it has ended
 * already. Callbacks are started in the order in which their futures ended.
 */
int weir_future_on_end(struct weir_future *f,
		       void (*fn)(struct weir_future *f, void *arg), void *arg);
/*
 * A chain. If @f fails, so does the chain. Otherwise @step runs, inside a
 * dispatch, wait or poll. The chain then ends with what @step returns; or, if
 * that is not negative and @step has set *next, as that future ends. The chain
 * takes over the reference in *next.
 */
int weir_future_then(struct weir_future *f,
		     int64_t (*step)(struct weir_future *f, void *arg,
				     struct weir_future **next),
		     void *arg, struct weir_future **out);
/* Ends when all have ended: with 0, or as the first of them that failed. */
int weir_future_all(struct weir *w, struct weir_future *const *futures,
		    unsigned int count, struct weir_future **out);
/* Ends with the index of the first to end. */
int weir_future_any(struct weir *w, struct weir_future *const *futures,
		    unsigned int count, struct weir_future **out);

/* A descriptor that is readable while weir_dispatch() has work. @w keeps it. */
int weir_fd(struct weir *w);
/*
 * Ends the futures of @w that can end, and runs their callbacks. Waits up to
 * @timeout_ns if there is no work. Returns how many callbacks ran, or -EINTR.
 */
int weir_dispatch(struct weir *w, int64_t timeout_ns);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_H */
