// SPDX-License-Identifier: MIT
/*
 * A queue as a source.
 *
 * A batch holds messages while it waits for more, and those may be why no more
 * can come: they fill the queue or its pool, or the queue is terminated and
 * another process's batch waits for this one as this one does for it. Nothing
 * wakes a receiver for either. So while the chain holds messages, takes have a
 * timeout, and each time that passes the source looks for a stall.
 */
#include "stream.h"

#define FIRST_LOOK_NS NSEC_PER_MSEC
#define LAST_LOOK_NS NSEC_PER_SEC

struct lease {
	struct weir_claim claim;
	struct weir_msg msg;
};

struct reader {
	struct weir_stream stream;
	struct lease *lease; /* for the next message, or NULL */
	struct weir_future *take; /* or NULL */
	int64_t look_ns;
	bool broken;
	bool stalled;
	u64 stalled_at; /* how many leases had ended by then */
};

static struct reader *reader_of(struct weir_stream *s)
{
	return container_of(s, struct reader, stream);
}

/* If any of these fails, the lease has expired or the queue is gone. */
static void lease_release(struct weir_claim *claim, enum weir_fate fate)
{
	struct weir_msg *msg = &((struct lease *)claim)->msg;

	if (fate == WEIR_FATE_DONE)
		weir_queue_ack(claim->stock->q, msg);
	else if (fate == WEIR_FATE_FAILED)
		weir_queue_nack(claim->stock->q, msg, 0);
	else
		weir_queue_untake(claim->stock->q, msg);
}

static const struct weir_msg *lease_msg(const struct weir_claim *claim)
{
	return &((const struct lease *)claim)->msg;
}

static const struct weir_claim_ops lease_ops = {
	.release = lease_release,
	.msg = lease_msg,
};

/* Only this thread lends, and one lease is the reader's own. */
static u64 held(const struct weir_stock *stock)
{
	return stock->lent - READ_ONCE(stock->returned) - 1;
}

static bool is_stuck(struct weir_queue *q)
{
	struct weir_pool_stat pool = { .size = sizeof(pool) };
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	struct weir_queue *buffers = READ_ONCE(q->pool);

	if (weir_queue_stat(q, &stat) || stat.queued)
		return false;
	if (stat.flags & WEIR_TERMINATED || stat.waiting_senders)
		return true;
	if (stat.held + stat.set_aside >=
	    (stat.flags & WEIR_ELASTIC ? stat.max_capacity : stat.capacity))
		return true;
	return buffers && !weir_pool_stat(weir_pool_of(buffers), &pool) &&
	       !pool.free && !pool.dirty;
}

/* Returns 0, or why there can be no take. */
static int start_take(struct reader *reader, bool timed_out)
{
	struct weir_stock *stock = reader->stream.stock;
	struct weir_queue *q = stock->q;
	u64 holding = held(stock);

	reader->look_ns = timed_out ? min(2 * reader->look_ns, LAST_LOOK_NS) :
				      FIRST_LOOK_NS;
	reader->stalled_at = READ_ONCE(stock->returned);
	reader->stalled = holding &&
			  (timed_out || holding >= q->info.config.capacity) &&
			  is_stuck(q);
	return weir_queue_take_async(q, &reader->lease->msg,
				     holding ? reader->look_ns : WEIR_FOREVER,
				     &reader->take);
}

/* Returns 0 with a message in the lease, -EINPROGRESS, or an error. */
static int take(struct reader *reader)
{
	int ret;

	if (reader->take && !weir_future_has_ended(reader->take))
		return -EINPROGRESS;
	if (reader->take)
		ret = reader->take->result;
	else
		ret = weir_queue_take(reader->stream.stock->q,
				      &reader->lease->msg, 0);
	weir_future_put(reader->take);
	reader->take = NULL;
	if (ret != -EAGAIN && ret != -ETIMEDOUT)
		return ret;
	return start_take(reader, ret == -ETIMEDOUT) ?: -EINPROGRESS;
}

static int reader_pull(struct weir_stream *s, struct weir_pull *pull,
		       struct weir_item *item)
{
	struct reader *reader = reader_of(s);
	bool waited = reader->take;
	int ret;

	if (reader->broken)
		return WEIR_PULL_END;
	if (!reader->lease)
		reader->lease = weir_claim_get(s->stock, &lease_ops);
	ret = reader->lease ? take(reader) : -ENOMEM;
	/* That answer may be older than a nack. */
	if (ret == -EPIPE && waited)
		ret = take(reader);

	switch (ret) {
	case 0:
		*item = (struct weir_item){
			.data = reader->lease->msg.data,
			.len = reader->lease->msg.len,
			.tag = reader->lease->msg.tag,
			.claims = &reader->lease->claim,
		};
		reader->lease = NULL;
		return WEIR_PULL_ITEM;
	case -EINPROGRESS:
		ret = weir_pull_await(pull, reader->take);
		if (reader->stalled &&
		    reader->stalled_at == READ_ONCE(s->stock->returned))
			return WEIR_PULL_STALL;
		return ret;
	case -EPIPE:
		return held(s->stock) ? WEIR_PULL_LULL : WEIR_PULL_END;
	default:
		/* It would fail again, so a "recover" would never get past it. */
		reader->broken = true;
		pull->op = WEIR_OP_TAKE;
		return weir_item_none(item, ret);
	}
}

static bool reader_halt(struct weir_stream *s, struct weir_pull *pull)
{
	return weir_pull_cancel(pull, reader_of(s)->take);
}

static void reader_clear(struct weir_stream *s)
{
	struct reader *reader = reader_of(s);

	if (reader->take && !reader->take->result)
		lease_release(&reader->lease->claim, WEIR_FATE_UNUSED);
	weir_future_put(reader->take);
	if (reader->lease)
		weir_claim_put(&reader->lease->claim);
}

struct weir_stream *weir_stream_queue(struct weir_queue *q)
{
	static const struct weir_stream_ops ops = {
		.pull = reader_pull,
		.halt = reader_halt,
		.clear = reader_clear,
	};
	struct reader reader = { .stream.ops = &ops };
	struct weir_stream *s;

	if (!q)
		return weir_stream_require(NULL, false, "queue");
	s = weir_stream_create(&reader.stream, sizeof(reader));
	s = weir_stream_add_stock(s, sizeof(struct lease));
	if (!weir_stream_check(s)) {
		refcount_inc(&q->refs);
		s->stock->q = q;
	}
	return s;
}
