// SPDX-License-Identifier: GPL-2.0-only
/*
 * A drain's worker: it takes a batch, writes it, and only then frees the cells.
 *
 * While it stands in the wait line, the next send costs a system call. So when a
 * stream runs dry it naps first, and joins the line only if that brought nothing.
 */
#include <linux/module.h>
#include <linux/unaligned.h>

#include "compat.h"
#include "drain.h"

#define BATCHES_AT_ONCE 8

/* About the time in which a fast sender fills the queue. */
#define NAP_NS_PER_CELL 250
#define MIN_NAP_NS (16 * NSEC_PER_USEC)
#define MAX_NAP_NS NSEC_PER_MSEC

#define MIN_BACKOFF_NS (10 * NSEC_PER_MSEC)
#define MAX_BACKOFF_NS NSEC_PER_SEC

static unsigned int orphan_drain_secs = 600;
module_param(orphan_drain_secs, uint, 0644);
MODULE_PARM_DESC(
	orphan_drain_secs,
	"How long a drain retries a write after its last user has gone");

static void note_error(struct weir_drain *drain, int error)
{
	WRITE_ONCE(drain->last_error, error);
	WRITE_ONCE(drain->errors, drain->errors + 1);
}

/* What a failed sync has lost is unknown, so nothing is written again. */
void weir_drain_sync(struct weir_drain *drain)
{
	int ret;

	lockdep_assert_held(&drain->lock);

	if (!drain->sync_due)
		return;
	drain->sync_due = 0;
	ret = weir_sink_sync(&drain->sink);
	WRITE_ONCE(drain->syncs, drain->syncs + 1);
	if (ret) {
		drain->sync_error = ret;
		note_error(drain, ret);
	}
}

static void sync_if_due(struct weir_drain *drain)
{
	if (drain->sync_due && drain->sync_due <= ktime_get())
		weir_drain_sync(drain);
}

/* Returns the receiver's result, or -EAGAIN if it had none. */
static int leave_line(struct weir_drain *drain)
{
	drain->in_line = false;
	weir_line_leave(weir_drain_core(drain), &drain->receiver, -EAGAIN);
	return drain->receiver.result;
}

/* Both a cell and the text have room for a whole last word. */
static __always_inline void copy_message(u8 *to, const u8 *from, u32 len)
{
	if (len > WEIR_COPY_BY_WORDS) {
		memcpy(to, from, len);
		return;
	}
	for (u32 at = 0; at < len; at += sizeof(u64))
		put_unaligned(READ_ONCE(*(u64 *)(from + at)), (u64 *)(to + at));
}

static __always_inline void add_to_batch(struct weir_drain *drain)
{
	struct weir_batch *batch = &drain->batch;
	struct weir_hold *hold = &batch->holds[batch->count++];

	*hold = drain->receiver.hold;
	copy_message(batch->text + batch->len, hold->data, hold->len);
	if (!(drain->flags & WEIR_DRAINING_RAW))
		batch->text[batch->len + hold->len++] = '\n';
	batch->len += hold->len;
}

/* Returns 0 if the batch is full, or else why there is no more to take. */
static int fill_batch(struct weir_drain *drain)
{
	struct weir_batch *batch = &drain->batch;
	int ret;

	while (batch->count < batch->max_count && batch->len < batch->max_len) {
		ret = drain->in_line ? leave_line(drain) : -EAGAIN;
		if (ret == -EAGAIN)
			ret = weir_core_consume(weir_drain_core(drain),
						&drain->receiver,
						WEIR_DEADLINE_NOW);
		if (ret)
			return ret;
		add_to_batch(drain);
	}
	return 0;
}

static void clear_batch(struct weir_batch *batch)
{
	batch->count = 0;
	batch->len = 0;
	batch->done = 0;
	batch->done_len = 0;
	batch->torn = 0;
}

/* How much of the rest to write, so that the size limit cuts no message. */
static u32 fitting_len(const struct weir_batch *batch, u64 room)
{
	u32 len = batch->len - batch->done_len - batch->torn;

	for (u32 last = batch->count; len > room;)
		len -= min(len, batch->holds[--last].len);
	return len;
}

/* Accounts for @len more bytes in the file, and frees the messages now whole. */
static void retire(struct weir_drain *drain, u32 len)
{
	struct weir_batch *batch = &drain->batch;
	u32 count = batch->done, bytes = batch->done_len;

	if (len && !drain->sync_due && weir_drain_syncs(drain))
		drain->sync_due = ktime_add_safe(ktime_get(), drain->sync_ns);
	sync_if_due(drain);

	for (batch->torn += len; batch->done < batch->count; batch->done++) {
		struct weir_hold *hold = &batch->holds[batch->done];

		if (hold->len > batch->torn)
			break;
		batch->torn -= hold->len;
		batch->done_len += hold->len;
		weir_core_put(weir_drain_core(drain), WEIR_FREE_RING, hold);
	}
	WRITE_ONCE(drain->messages, drain->messages + batch->done - count);
	WRITE_ONCE(drain->bytes, drain->bytes + batch->done_len - bytes);
}

static int write_batch(struct weir_drain *drain)
{
	struct weir_batch *batch = &drain->batch;
	struct weir_sink *sink = &drain->sink;

	/* Empty raw messages need no write. */
	retire(drain, 0);
	while (batch->done < batch->count) {
		ssize_t ret;
		u32 len;

		/* The message's first part is gone, or no longer comes last. */
		if (batch->torn && !weir_sink_is_as_left(sink))
			batch->torn = 0;
		len = fitting_len(batch, weir_sink_room(sink));
		if (!len)
			return -EFBIG;
		ret = weir_sink_append(
			sink, batch->text + batch->done_len + batch->torn, len);
		if (ret < 0)
			return ret;
		retire(drain, ret);
	}
	clear_batch(batch);
	return 0;
}

/* Leaves only whole messages in the file, and the others first in the queue. */
void weir_drain_let_go(struct weir_drain *drain)
{
	struct weir_batch *batch = &drain->batch;
	struct weir_core *core = weir_drain_core(drain);
	bool served = drain->in_line && !leave_line(drain);

	lockdep_assert_held(&drain->lock);

	if (batch->torn)
		weir_sink_retract(&drain->sink, batch->torn);
	weir_drain_sync(drain);

	mutex_lock(&core->lock);
	if (served)
		weir_retry_undo(core, &drain->receiver.hold);
	while (batch->count > batch->done)
		weir_retry_undo(core, &batch->holds[--batch->count]);
	weir_core_unlock(core);
	clear_batch(batch);
}

void weir_drain_end(struct weir_drain *drain, int error)
{
	weir_drain_let_go(drain);
	WRITE_ONCE(drain->error, error);
	/* Pairs with flush_result(). */
	smp_store_release(&drain->ended, true);
	wake_up_all(&drain->flushers);
}

static void wake_at(struct weir_drain *drain, ktime_t time)
{
	hrtimer_start(&drain->timer, time, HRTIMER_MODE_ABS);
}

/* Nobody could move an orphan to another file, or stop it, so it must give up. */
static bool has_waited_enough(struct weir_drain *drain, int error)
{
	ktime_t now = ktime_get();

	drain->failing_since = drain->failing_since ?: now;
	if (now - drain->failing_since <
	    ktime_set(READ_ONCE(orphan_drain_secs), 0))
		return false;
	pr_notice_ratelimited(
		"weir: dropped an abandoned queue that could not be drained: error %d\n",
		error);
	return true;
}

static void stall(struct weir_drain *drain, int error, s64 ticket, bool orphan)
{
	note_error(drain, error);
	if (READ_ONCE(weir_drain_core(drain)->flags) & WEIR_FLAG_REMOVED ||
	    (orphan && has_waited_enough(drain, error))) {
		weir_drain_end(drain, error);
		return;
	}
	WRITE_ONCE(drain->error, error);
	/* Pairs with flush_result(). */
	smp_store_release(&drain->failed, ticket);
	wake_up_all(&drain->flushers);
	drain->backoff = clamp_t(ktime_t, 2 * drain->backoff, MIN_BACKOFF_NS,
				 MAX_BACKOFF_NS);
	wake_at(drain, ktime_get() + drain->backoff);
}

/* Returns whether there is a message after all. */
static bool rest(struct weir_drain *drain, bool streaming)
{
	u64 nap = (u64)READ_ONCE(weir_drain_core(drain)->config.capacity) *
		  NAP_NS_PER_CELL;
	int ret;

	if (streaming && nap >= MIN_NAP_NS) {
		WRITE_ONCE(drain->napping, true);
		wake_at(drain, ktime_get() + min_t(u64, nap, MAX_NAP_NS));
		return false;
	}
	ret = weir_core_consume(weir_drain_core(drain), &drain->receiver,
				WEIR_DEADLINE_NEVER);
	drain->in_line = ret == WEIR_PARKED;
	if (!ret)
		add_to_batch(drain);
	if (drain->sync_due)
		wake_at(drain, drain->sync_due);
	return !drain->in_line;
}

/*
 * Only a topic can still send to an orphan, which takes what may have been waiting
 * there for it. The topic may go on for ever, so that has a bound.
 */
static bool orphan_is_done(struct weir_drain *drain, u32 count)
{
	struct weir_object *topic = drain->object->source;

	drain->orphan_taken += count;
	return !count ||
	       (topic && drain->orphan_taken >
				 weir_drain_core(drain)->config.max_capacity +
					 topic->core.config.max_capacity);
}

static bool drain_some(struct weir_drain *drain, bool orphan)
{
	s64 ticket = atomic64_read_acquire(&drain->tickets);
	struct weir_batch *batch = &drain->batch;

	for (int i = 0; i < BATCHES_AT_ONCE; i++) {
		int dry, ret;
		u32 count;

		if (orphan && drain->object->source)
			weir_host_pump(&drain->object->source->core);
		dry = fill_batch(drain);
		count = batch->count;
		ret = write_batch(drain);
		if (ret) {
			stall(drain, ret, ticket, orphan);
			return false;
		}
		WRITE_ONCE(drain->error, 0);
		drain->backoff = 0;
		drain->failing_since = 0;
		weir_flush_answer(drain, ticket);

		if ((dry && dry != -EAGAIN) ||
		    (orphan && orphan_is_done(drain, count))) {
			weir_drain_end(drain, dry == -EPIPE || dry == -EAGAIN ?
						      0 :
						      dry);
			return false;
		}
		if (dry && !orphan && count <= batch->max_count / 4)
			return rest(drain, count || i);
		cond_resched();
	}
	return true;
}

static bool drain_chunk(struct weir_labour *labour)
{
	struct weir_drain *drain =
		container_of(labour, struct weir_drain, labour);
	/* Pairs with orphan_work(): the last user's messages are there to see. */
	bool orphan = smp_load_acquire(&drain->orphaned), more;

	guard(mutex)(&drain->lock);

	WRITE_ONCE(drain->napping, false);
	more = !drain->ended && drain_some(drain, orphan);
	if (orphan && drain->ended)
		queue_work(weir_work_wq, &drain->orphan_work);
	return more;
}

static enum hrtimer_restart drain_timer(struct hrtimer *timer)
{
	weir_labour_start(
		&container_of(timer, struct weir_drain, timer)->labour);
	return HRTIMER_NORESTART;
}

static void wake_drain(struct weir_waiter *waiter)
{
	/* With that result, the drain has left the line itself. */
	if (waiter->result != -EAGAIN)
		weir_labour_start(
			&container_of(waiter, struct weir_drain, receiver)
				 ->labour);
}

void weir_drain_on_full(struct weir_core *core)
{
	struct weir_drain *drain = weir_object_of(core)->drain;

	if (READ_ONCE(drain->napping))
		weir_labour_start(&drain->labour);
}

void weir_drain_init_work(struct weir_drain *drain)
{
	drain->receiver.wake = wake_drain;
	drain->receiver.member = drain->member->id;
	weir_labour_init(&drain->labour, drain->wq, drain->quota, drain_chunk);
	weir_hrtimer_setup(&drain->timer, drain_timer, CLOCK_MONOTONIC,
			   HRTIMER_MODE_ABS);
}
