// SPDX-License-Identifier: MIT
/*
 * When a route that comes in is done: at the end of the stream, or of what an
 * old broker has. The marks stay unacknowledged until the local queue has been
 * terminated, so it is the broker that remembers which senders have ended.
 */
#include <string.h>
#include <sys/param.h>

#include "in.h"

/* How often to look, while a route is moving between brokers. */
#define HANDOVER_TICK_NS (100 * NSEC_PER_MSEC)
/* How long one of several receivers keeps marks from the others. */
#define MARK_TURN_NS NSEC_PER_SEC

static bool acknowledge(struct inbound *in, uint64_t tag)
{
	return link_status(in->link, amqp_basic_ack(in->link->state, CHANNEL,
						    tag, false));
}

bool take_mark(struct inbound *in, amqp_bytes_t id, uint64_t tag)
{
	const struct route *route = in->worker->route;
	struct mark *mark = in->marks, *end = in->marks + in->mark_count;
	char name[SHORT_SIZE];

	snprintf(name, sizeof(name), "%s", text_of(id));
	while (mark < end && strcmp(mark->id, name) != 0)
		mark++;
	/* A sender repeats its mark each time that it starts. */
	if (in->ended || !route->senders || (mark < end && mark->tag))
		return acknowledge(in, tag);
	if (mark == end && in->mark_count == route->senders) {
		complain(
			"more senders have ended than the %u that the route has",
			in->mark_count);
		return route->shared || acknowledge(in, tag);
	}
	in->mark_count += mark == end;
	memcpy(mark->id, name, sizeof(name));
	mark->tag = tag;
	if (route->shared && !in->marks_due)
		in->marks_due = now_ns() + MARK_TURN_NS;
	return true;
}

/* Shared marks go back to the broker's queue; others leave it. */
static bool release_marks(struct inbound *in)
{
	in->marks_due = 0;
	for (unsigned int i = 0; i < in->mark_count; i++) {
		uint64_t tag = in->marks[i].tag;

		in->marks[i].tag = 0;
		if (tag &&
		    !(in->worker->route->shared ?
			      link_status(in->link,
					  amqp_basic_reject(in->link->state,
							    CHANNEL, tag,
							    true)) :
			      acknowledge(in, tag)))
			return false;
	}
	return true;
}

/* How many messages wait at the broker, or -1. It has read all that we sent. */
static int64_t count_ready(struct inbound *in)
{
	const amqp_queue_declare_ok_t *ok =
		amqp_queue_declare(in->link->state, CHANNEL,
				   amqp_cstring_bytes(in->worker->route->queue),
				   true, false, false, false, amqp_empty_table);

	return link_reply(in->link, "look at the queue") ?
		       (int64_t)ok->message_count :
		       -1;
}

static enum outcome end_stream(struct inbound *in)
{
	struct worker *worker = in->worker;

	/* Were an acknowledgment lost, its message could never come in again. */
	if (count_ready(in) < 0)
		return LINK_FAILED;
	if (weir_queue_terminate(in->queue))
		return queue_failed(worker);
	in->ended = true;
	note("the stream has ended, and %s is terminated",
	     worker->route->local);
	if (!release_marks(in))
		return LINK_FAILED;
	in->mark_count = 0;
	return GO_ON;
}

static enum outcome finish_draining(struct inbound *in)
{
	const struct worker *worker = in->worker;
	int64_t quiet_ns =
		worker->handover->senders_ended ? 0 : worker->route->drain_ns;

	if (now_ns() - in->arrived_at < quiet_ns)
		return GO_ON;
	/* A delivery that the first answer does not count precedes the second. */
	for (int round = 0; round < 2; round++) {
		int64_t ready = count_ready(in);

		if (ready < 0)
			return LINK_FAILED;
		if (ready || link_has_frames(in->link))
			return GO_ON;
	}
	note("done with the old broker at %s", in->link->address);
	return FINISHED;
}

enum outcome consider_ending(struct inbound *in, bool idle, int64_t *timeout_ns)
{
	const struct worker *worker = in->worker;
	bool all_marks = in->mark_count &&
			 in->mark_count == worker->route->senders;

	if (in->marks_due && now_ns() >= in->marks_due && !release_marks(in))
		return LINK_FAILED;
	if (in->marks_due)
		*timeout_ns = MIN(*timeout_ns, in->marks_due - now_ns());

	if (all_marks && worker->handover->draining > worker->draining) {
		worker->handover->senders_ended = true;
		*timeout_ns = MIN(*timeout_ns, HANDOVER_TICK_NS);
	} else if (all_marks && idle) {
		*timeout_ns = 0;
		return end_stream(in);
	}
	if (!worker->draining)
		return GO_ON;
	*timeout_ns = MIN(*timeout_ns, HANDOVER_TICK_NS);
	return idle ? finish_draining(in) : GO_ON;
}
