// SPDX-License-Identifier: MIT
/*
 * Sending and receiving. Each call tries the mapped door, and has the core do
 * the whole operation where that door cannot.
 */
#include "copy.h"
#include "mapped.h"

#define RUN_MAX 16U
#define RUN_MAX_LEN 256U

static __always_inline int publish(struct weir_queue *q, struct weir_hold *hold,
				   size_t len, u32 priority)
{
	hold->len = len;
	weir_cell_label(hold, len, weir_mapped_now(q));
	return weir_mapped_put(q, WEIR_READY_RING(priority), hold);
}

static __always_inline void consume(struct weir_queue *q, void *buf,
				    const struct weir_hold *hold)
{
	weir_copy(buf, hold->data, hold->len);
	/* It is delivered: whatever is wrong is for the next call to report. */
	weir_mapped_put(q, WEIR_FREE_RING, hold);
}

/* Each *_mapped() returns WEIR_ASK, 0, or a recorded error. */
static __always_inline int get_mapped(struct weir_queue *q, unsigned int op,
				      u64 state, u32 room,
				      struct weir_wait *wait,
				      struct weir_hold *hold)
{
	enum weir_side side = op == WEIR_OP_SEND ? WEIR_SENDERS :
						   WEIR_RECEIVERS;
	int ret = weir_mapped_get(q, side, state, room, wait, hold);

	if (unlikely(ret < 0))
		weir_fail_op(op, ret);
	return ret;
}

static __always_inline int send_mapped(struct weir_queue *q, const void *data,
				       size_t len, u32 priority,
				       struct weir_wait *wait)
{
	struct weir_hold hold;
	int ret =
		weir_check_outgoing(q, data, len, priority) ?:
			get_mapped(q, WEIR_OP_SEND, WEIR_HELD, 0, wait, &hold);

	if (unlikely(ret))
		return ret;
	weir_copy(hold.data, data, len);
	return publish(q, &hold, len, priority);
}

static __always_inline int recv_mapped(struct weir_queue *q, void *buf,
				       u32 room, struct weir_wait *wait,
				       struct weir_hold *hold)
{
	int ret;

	if (unlikely(!buf && room))
		return weir_fail_errno(-EFAULT);
	ret = get_mapped(q, WEIR_OP_RECV, WEIR_HELD, room, wait, hold);
	if (unlikely(ret))
		return ret;
	consume(q, buf, hold);
	return 0;
}

static __always_inline long call_bytes(struct weir_queue *q, unsigned int op,
				       const void *bytes, u32 len, u32 priority,
				       struct weir_wait *wait)
{
	struct weir_io io = {
		.addr = (uintptr_t)bytes,
		.len = len,
		.deadline_ns = weir_wait_deadline(wait),
		.priority = priority,
	};

	return weir_handle_op(q, op, &io);
}

noinline int weir_queue_send_priority(struct weir_queue *q, const void *data,
				      size_t len, unsigned int priority,
				      int64_t timeout_ns)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	int ret = send_mapped(q, data, len, priority, &wait);

	if (likely(ret != WEIR_ASK))
		return ret;
	return call_bytes(q, WEIR_OP_SEND, data, len, priority, &wait);
}

/*
 * For a short message the call itself counts, so the usual case makes none. A
 * receiver that is polling has the tail's cache line: looking at that first lets
 * it come while the cell's does.
 */
int weir_queue_send(struct weir_queue *q, const void *data, size_t len,
		    int64_t timeout_ns)
{
	const struct weir_block *newest = weir_mapped_newest(q);
	struct weir_probe tail;
	struct weir_hold hold;
	struct weir_ring ready;

	if (unlikely(!weir_is_short(len) || len > q->map.msg_size || !data ||
		     !newest))
		goto any;
	ready = weir_ring(&q->map, newest, WEIR_READY_RING(0));
	tail.position = weir_ring_hint(&ready, WEIR_TAIL);
	if (unlikely(!weir_ring_dwarfs(&ready, WEIR_CELLS_AHEAD) ||
		     weir_ring_probe(&ready, WEIR_TAIL, &tail, NULL) !=
			     -EAGAIN ||
		     !weir_mapped_try(q, WEIR_SENDERS, WEIR_HELD, 0, &hold)))
		goto any;

	weir_copy_short(hold.data, data, len);
	weir_cell_label(&hold, len, weir_mapped_now(q));
	if (unlikely(!weir_ring_fill(&ready, tail, &hold)))
		return weir_mapped_put_slowly(q, ready.id, hold.index,
					      hold.word, len);
	return weir_mapped_wake(q, ready.id);
any:
	return weir_queue_send_priority(q, data, len, 0, timeout_ns);
}

static noinline ssize_t recv_any(struct weir_queue *q, void *buf, size_t size,
				 int64_t timeout_ns)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	u32 room = min(size, q->map.msg_size);
	struct weir_hold hold;
	int ret = recv_mapped(q, buf, room, &wait, &hold);

	if (likely(!ret))
		return hold.len;
	if (ret != WEIR_ASK)
		return ret;
	return call_bytes(q, WEIR_OP_RECV, buf, room, 0, &wait);
}

ssize_t weir_queue_recv(struct weir_queue *q, void *buf, size_t size,
			int64_t timeout_ns)
{
	struct weir_hold hold;

	if (unlikely(!buf ||
		     !weir_mapped_try(q, WEIR_RECEIVERS, WEIR_HELD,
				      min(size, q->map.msg_size), &hold)))
		return recv_any(q, buf, size, timeout_ns);
	consume(q, buf, &hold);
	return hold.len;
}

static __always_inline int send_msg(struct weir_queue *q, struct weir_msg *msg,
				    struct weir_wait *wait)
{
	msg->flags = 0;
	return send_mapped(q, msg->data, msg->len, msg->priority, wait);
}

/*
 * A put waits for the stores before it, so one message at a time means one cache
 * miss at a time. This writes a run of them before it puts any. Returns how many
 * it sent, which may be none.
 */
static unsigned int send_run(struct weir_queue *q, struct weir_msg *msgs,
			     unsigned int count)
{
	struct weir_hold holds[RUN_MAX];
	unsigned int held = 0, sent = 0;

	while (held < min(count, RUN_MAX) && msgs[held].data &&
	       !msgs[held].priority &&
	       msgs[held].len <= min(q->map.msg_size, RUN_MAX_LEN) &&
	       weir_mapped_try(q, WEIR_SENDERS, WEIR_HELD, 0, &holds[held]))
		held++;
	for (unsigned int i = 0; i < held; i++) {
		msgs[i].flags = 0;
		weir_copy(holds[i].data, msgs[i].data, msgs[i].len);
	}
	while (sent < held && !publish(q, &holds[sent], msgs[sent].len, 0))
		sent++;
	for (unsigned int i = sent + 1; i < held; i++)
		weir_mapped_put(q, WEIR_FREE_RING, &holds[i]);
	return sent;
}

static __always_inline int recv_msg(struct weir_queue *q, struct weir_msg *msg,
				    struct weir_wait *wait)
{
	struct weir_hold hold;
	int ret = recv_mapped(q, msg->data, min(msg->size, q->map.msg_size),
			      wait, &hold);

	if (!ret)
		weir_msg_describe(msg, hold.len, 1,
				  weir_word_priority(hold.word), 0, 0);
	return ret;
}

static __always_inline int take_msg(struct weir_queue *q, struct weir_msg *msg,
				    struct weir_wait *wait)
{
	struct weir_hold hold;
	int ret;

	/* The core must see the lease begin, if it is to end it. */
	if (unlikely(q->info.config.lease_ns))
		return WEIR_ASK;
	ret = get_mapped(q, WEIR_OP_TAKE, WEIR_LEASED, U32_MAX, wait, &hold);
	if (unlikely(ret))
		return ret;
	WRITE_ONCE(hold.cell->since, weir_mapped_now(q));
	msg->data = hold.data;
	msg->size = q->map.msg_size;
	weir_msg_describe(msg, hold.len, 1, weir_word_priority(hold.word),
			  hold.index, weir_lease_of(&q->map, hold.word));
	return 0;
}

static __always_inline int reserve_msg(struct weir_queue *q,
				       struct weir_msg *msg,
				       struct weir_wait *wait)
{
	struct weir_hold hold;
	int ret = get_mapped(q, WEIR_OP_SEND, WEIR_LEASED, 0, wait, &hold);

	if (unlikely(ret))
		return ret;
	WRITE_ONCE(hold.cell->since, weir_mapped_now(q));
	msg->data = hold.data;
	msg->size = q->map.msg_size;
	weir_msg_describe(msg, q->map.msg_size, 0, 0, hold.index,
			  weir_lease_of(&q->map, hold.word));
	return 0;
}

static __always_inline int ack_msg(struct weir_queue *q, struct weir_msg *msg,
				   struct weir_wait *wait __maybe_unused)
{
	struct weir_hold hold;

	if (unlikely(!weir_mapped_end_lease(q, msg->reserved32,
					    msg->reserved[0], WEIR_FLAG_REMOVED,
					    &hold)))
		return WEIR_ASK;
	return weir_mapped_put(q, WEIR_FREE_RING, &hold);
}

static __always_inline int commit_msg(struct weir_queue *q,
				      struct weir_msg *msg,
				      struct weir_wait *wait __maybe_unused)
{
	int ret = weir_check_outgoing(q, msg->data, msg->len, msg->priority);
	struct weir_hold hold;

	if (ret)
		return ret;
	if (!weir_lease_is_room(&q->map, msg->reserved[0]) ||
	    !weir_mapped_end_lease(q, msg->reserved32, msg->reserved[0],
				   WEIR_FLAG_ASK(WEIR_SENDERS), &hold))
		return WEIR_ASK;
	/* The room may have been reserved through another handle. */
	if (unlikely(msg->data != hold.data) && msg->len)
		memmove(hold.data, msg->data, msg->len);
	return publish(q, &hold, msg->len, msg->priority);
}

/* Deals with @msgs by @mapped where it can, and else by the core's @op. */
static __always_inline int batch(struct weir_queue *q, unsigned int op,
				 int (*mapped)(struct weir_queue *,
					       struct weir_msg *,
					       struct weir_wait *),
				 struct weir_msg *msgs, unsigned int count,
				 int64_t timeout_ns)
{
	bool receives = op == WEIR_OP_RECV_BATCH || op == WEIR_OP_TAKE;
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	unsigned int done = 0;
	int ret;

	if (unlikely(!count))
		return 0;
	if (unlikely(!msgs))
		return weir_fail_errno(-EFAULT);
	count = min(count, (unsigned int)INT32_MAX);
	do {
		ret = op == WEIR_OP_SEND_BATCH ?
			      send_run(q, &msgs[done], count - done) :
			      0;
		done += ret;
		if (ret)
			continue;
		ret = mapped(q, &msgs[done], &wait);
		if (likely(!ret)) {
			done++;
		} else if (ret == WEIR_ASK) {
			ret = weir_call_msgs(q, op, &msgs[done], count - done,
					     weir_wait_deadline(&wait),
					     done && op == WEIR_OP_SEND_BATCH ?
						     WEIR_IO_CONTINUED :
						     0);
			done += max(ret, 0);
			/* The core stopped short because there was no more. */
			if (receives && ret < (int)WEIR_CALL_MSGS)
				break;
		}
		if (receives)
			wait = (struct weir_wait){};
	} while (ret >= 0 && done < count);
	return done ? (int)done : ret;
}

int weir_queue_send_batch(struct weir_queue *q, struct weir_msg *msgs,
			  unsigned int count, int64_t timeout_ns)
{
	return batch(q, WEIR_OP_SEND_BATCH, send_msg, msgs, count, timeout_ns);
}

int weir_queue_recv_batch(struct weir_queue *q, struct weir_msg *msgs,
			  unsigned int count, int64_t timeout_ns)
{
	return batch(q, WEIR_OP_RECV_BATCH, recv_msg, msgs, count, timeout_ns);
}

int weir_queue_take_batch(struct weir_queue *q, struct weir_msg *msgs,
			  unsigned int count, int64_t timeout_ns)
{
	return batch(q, WEIR_OP_TAKE, take_msg, msgs, count, timeout_ns);
}

int weir_queue_ack_batch(struct weir_queue *q, struct weir_msg *msgs,
			 unsigned int count)
{
	return batch(q, WEIR_OP_ACK, ack_msg, msgs, count, 0);
}

int weir_queue_take(struct weir_queue *q, struct weir_msg *msg,
		    int64_t timeout_ns)
{
	return min(batch(q, WEIR_OP_TAKE, take_msg, msg, 1, timeout_ns), 0);
}

int weir_queue_ack(struct weir_queue *q, struct weir_msg *msg)
{
	return min(batch(q, WEIR_OP_ACK, ack_msg, msg, 1, 0), 0);
}

int weir_queue_reserve(struct weir_queue *q, struct weir_msg *msg,
		       int64_t timeout_ns)
{
	return min(batch(q, WEIR_OP_RESERVE, reserve_msg, msg, 1, timeout_ns),
		   0);
}

int weir_queue_commit(struct weir_queue *q, struct weir_msg *msg)
{
	return min(batch(q, WEIR_OP_COMMIT, commit_msg, msg, 1, 0), 0);
}

int weir_queue_abort(struct weir_queue *q, struct weir_msg *msg)
{
	/* Or a mistaken abort would acknowledge a message. */
	if (msg && !weir_lease_is_room(&q->map, msg->reserved[0]))
		return weir_fail_errno(-ESTALE);
	return weir_queue_ack(q, msg);
}
