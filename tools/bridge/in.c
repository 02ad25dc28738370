// SPDX-License-Identifier: MIT
/*
 * From the broker to a queue. The broker answers for a message until it has left
 * the local queue again, so losing this machine loses nothing.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <weir_courier.h>

#include "in.h"

/* The window shrinks so that its messages fit in this. */
#define WINDOW_BYTES (64 << 20)
/* The longest that a full queue keeps it from its signals. */
#define ROOM_WAIT_NS (500 * NSEC_PER_MSEC)

static int fill_cell(struct inbound *in, struct delivery *delivery,
		     struct weir_msg *cell)
{
	size_t skip = in->worker->route->show_id ? 0 : delivery->id_len + 1;

	cell->len = delivery->len - skip;
	cell->priority = delivery->priority;
	memcpy(cell->data, delivery->text + skip, cell->len);
	return weir_queue_commit(in->queue, cell);
}

/*
 * Reserving never drops a message, whatever the queue's policy. It reserves all
 * before it commits any, so that none of them can have the cell of another.
 */
static int reserve_cells(struct inbound *in, unsigned int wanted)
{
	/* Only a place in the line gets a turn among other waiting senders. */
	int64_t timeout_ns = in->full ? ROOM_WAIT_NS : 0;
	unsigned int count = 0;
	int ret = 0;

	while (count < wanted && !ret) {
		ret = weir_queue_reserve(in->queue, &in->cells[count],
					 count ? 0 : timeout_ns);
		count += !ret;
	}
	in->full = ret == -EAGAIN || ret == -ETIMEDOUT || ret == -EINTR;
	return !ret || in->full || ret == -ENOBUFS ? (int)count : ret;
}

static enum outcome queue_waiting(struct inbound *in)
{
	struct delivery *end = in->held.at + in->held.count, *delivery;
	unsigned int waiting = 0;
	int count, i = 0;

	for (delivery = in->held.at; delivery < end; delivery++)
		waiting += delivery->progress == WAITING;
	count = reserve_cells(in, waiting);
	if (count < 0)
		return queue_failed(in->worker);

	for (delivery = in->held.at; i < count; delivery++) {
		if (delivery->progress != WAITING)
			continue;
		if (fill_cell(in, delivery, &in->cells[i]))
			return queue_failed(in->worker);
		delivery->cell = in->cells[i++];
		delivery->progress = QUEUED;
	}
	return GO_ON;
}

static bool is_local(const struct delivery *delivery)
{
	return delivery->progress == QUEUED || delivery->progress == SET_ASIDE;
}

/*
 * @found is what its cell has now. If the first look finds another sender's
 * message there, this one is gone and merely waits for that one to go too.
 */
static void follow(struct inbound *in, struct delivery *delivery,
		   uint64_t found)
{
	uint64_t number = found & ~WEIR_SET_ASIDE;

	delivery->number = delivery->number ?: number;
	if (!number || number != delivery->number) {
		delivery->progress = CONSUMED;
		return;
	}
	if (found != number && delivery->progress != SET_ASIDE)
		complain(
			"%s has set a message aside; the broker keeps it until it is requeued and acknowledged",
			in->worker->route->local);
	delivery->progress = found == number ? QUEUED : SET_ASIDE;
}

static enum outcome survey(struct inbound *in)
{
	struct delivery *end = in->held.at + in->held.count, *delivery;
	unsigned int count = 0;

	for (delivery = in->held.at; delivery < end; delivery++)
		if (is_local(delivery))
			in->cells[count++] = delivery->cell;
	if (weir_queue_identify(in->queue, in->cells, in->numbers, count))
		return queue_failed(in->worker);
	count = 0;
	for (delivery = in->held.at; delivery < end; delivery++)
		if (is_local(delivery))
			follow(in, delivery, in->numbers[count++]);
	return GO_ON;
}

/* One frame does for a run at the front, unless a mark lies in it. */
static bool acknowledge_consumed(struct inbound *in)
{
	struct deliveries *held = &in->held;
	unsigned int kept = 0;
	int status = 0;

	for (unsigned int i = 0; i < held->count; i++) {
		struct delivery *delivery = &held->at[i];
		bool in_run = !kept && !in->mark_count;
		bool has_next = i + 1 < held->count &&
				delivery[1].progress == CONSUMED;

		if (delivery->progress != CONSUMED) {
			held->at[kept++] = *delivery;
			continue;
		}
		free(delivery->text);
		in->worker->back_off_ns = 0;
		if (status || (in_run && has_next))
			continue;
		if (has_next)
			link_cork(in->link, true);
		status = amqp_basic_ack(in->link->state, CHANNEL, delivery->tag,
					in_run);
	}
	held->count = kept;
	link_cork(in->link, false);
	return link_status(in->link, status);
}

static bool has_any(const struct inbound *in, enum progress progress)
{
	for (unsigned int i = 0; i < in->held.count; i++)
		if (in->held.at[i].progress == progress)
			return true;
	return false;
}

/*
 * With no more to do, it stays to take the repeats of marks off the broker's
 * queue, where they would cut the next stream short.
 */
static bool is_over(const struct inbound *in)
{
	const struct worker *worker = in->worker;

	return in->ended &&
	       (worker->until_end || worker->draining || worker->route->shared);
}

static enum outcome step(struct inbound *in)
{
	struct worker *worker = in->worker;
	int64_t timeout_ns = WEIR_FOREVER;
	enum outcome outcome;
	bool queued;

	if (in->ended && check_queue(worker))
		return QUEUE_FAILED;
	if (!link_read(in->link, take_frame, in))
		return LINK_FAILED;
	outcome = worker->stop_by ? GO_ON : queue_waiting(in);
	outcome = outcome ?: survey(in);
	if (outcome)
		return outcome;
	if (!acknowledge_consumed(in))
		return LINK_FAILED;

	queued = has_any(in, QUEUED);
	if (worker->stop_by) {
		if (!queued || now_ns() >= worker->stop_by)
			return FINISHED;
	} else {
		if (in->full)
			timeout_ns = 0;
		outcome = consider_ending(in,
					  !queued && !in->arriving.tag &&
						  !has_any(in, WAITING),
					  &timeout_ns);
	}
	if (outcome || is_over(in))
		return outcome ?: STREAM_ENDED;
	worker_wait(worker, in->held.count || in->ended ? FOR_CHANGE : 0,
		    timeout_ns);
	return GO_ON;
}

static enum outcome session(void *arg)
{
	struct inbound *in = arg;
	const struct route *route = in->worker->route;
	enum outcome outcome;

	amqp_basic_qos(in->link->state, CHANNEL, 0, in->prefetch, false);
	if (!link_reply(in->link, "set the prefetch"))
		return LINK_FAILED;
	amqp_basic_consume(in->link->state, CHANNEL,
			   amqp_cstring_bytes(route->queue), amqp_empty_bytes,
			   false, false, false, amqp_empty_table);
	if (!link_reply(in->link, "consume"))
		return LINK_FAILED;
	reassure("receiving %s from %s", route->local, in->link->address);
	in->arrived_at = now_ns();

	do
		outcome = step(in);
	while (!outcome);
	forget_link(in);
	return outcome;
}

static bool can_serve(const struct worker *worker)
{
	const struct route *route = worker->route;

	if (worker->shape.flags & WEIR_BOUND)
		complain(
			"%s carries a pool's buffers, which cannot come from a broker",
			route->local);
	else if (worker->local.topic && !route->early_ack)
		complain(
			"%s is a topic, which cannot tell when its subscribers have acknowledged; give each a route, or set early-ack",
			route->local);
	else
		return true;
	return false;
}

enum outcome carry_in(struct worker *worker)
{
	const struct route *route = worker->route;
	unsigned int window =
		MIN(route->window, WINDOW_BYTES / worker->shape.msg_size);
	struct inbound in = {
		.worker = worker,
		.link = &worker->link,
		.queue = worker->local.queue,
		/* The marks of all senders but the last may be waiting too. */
		.prefetch = window + MAX(route->senders - 1, 0),
		.ended = worker->shape.flags & WEIR_TERMINATED,
	};
	enum outcome outcome;

	if (!can_serve(worker))
		return QUEUE_FAILED;
	if (is_over(&in)) {
		note("%s is terminated already", route->local);
		return STREAM_ENDED;
	}
	in.held.at = must_calloc(in.prefetch, sizeof(*in.held.at));
	in.orphans.at = must_calloc(in.prefetch, sizeof(*in.orphans.at));
	in.cells = must_calloc(in.prefetch, sizeof(*in.cells));
	in.numbers = must_calloc(in.prefetch, sizeof(*in.numbers));
	in.marks = must_calloc(route->senders + 1, sizeof(*in.marks));

	outcome = keep_linked(worker, session, &in);
	clear_deliveries(&in.orphans);
	free(in.held.at);
	free(in.orphans.at);
	free(in.cells);
	free(in.numbers);
	free(in.marks);
	return outcome;
}
