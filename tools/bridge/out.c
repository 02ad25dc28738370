// SPDX-License-Identifier: MIT
/*
 * From a queue to the broker. A message stays leased until the broker has
 * confirmed it, and else goes back to the front of the queue.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <weir_courier.h>

#include "worker.h"

/* Small enough to fit in any socket that polls as writable. */
#define BURST_BYTES 16384
#define FRAME_OVERHEAD 8
#define PUBLISH_OVERHEAD 128
#define PAUSE_MIN_NS (10 * NSEC_PER_MSEC)
#define PAUSE_MAX_NS NSEC_PER_SEC
#define OVERSIZE_DELAY_NS NSEC_PER_SEC
#define ID_SIZE 40

enum verdict {
	UNCONFIRMED,
	CONFIRMED,
	REFUSED,
};

struct outbound {
	struct worker *worker;
	struct link *link;
	struct weir_queue *queue;

	/* The messages in hand, in the order of their delivery tags. */
	struct weir_msg *msgs;
	uint64_t *numbers;
	unsigned char *verdicts;
	unsigned int count;
	uint64_t first_tag;
	bool ending; /* the only one is the end mark, which has no lease */

	unsigned int allowed; /* starts again at 1 after a refusal */
	bool refused;
	int64_t pause_ns;
	int64_t resume_at;
	size_t size_limit; /* the broker's, if it is known */
	ssize_t burst; /* bytes to write before looking for room again */
};

static void record(struct outbound *out, uint64_t tag, bool multiple,
		   enum verdict verdict)
{
	uint64_t last = tag - out->first_tag;

	if (last >= out->count)
		return;
	for (uint64_t i = multiple ? 0 : last; i <= last; i++)
		if (out->verdicts[i] == UNCONFIRMED)
			out->verdicts[i] = verdict;
	out->refused |= verdict == REFUSED;
}

static bool handle_frame(void *arg, const amqp_frame_t *frame)
{
	const amqp_basic_return_t *returned = frame->payload.method.decoded;
	const amqp_basic_nack_t *nack = frame->payload.method.decoded;
	const amqp_basic_ack_t *ack = frame->payload.method.decoded;
	struct outbound *out = arg;

	if (frame->frame_type != AMQP_FRAME_METHOD)
		return true;
	switch (frame->payload.method.id) {
	case AMQP_BASIC_ACK_METHOD:
		record(out, ack->delivery_tag, ack->multiple, CONFIRMED);
		return true;
	case AMQP_BASIC_NACK_METHOD:
		record(out, nack->delivery_tag, nack->multiple, REFUSED);
		return true;
	case AMQP_BASIC_RETURN_METHOD:
		/* A confirm follows even for this message, so read no further. */
		complain(
			"the broker at %s has no queue for exchange '%s' and routing key '%s' (%s); messages wait here",
			out->link->address, text_of(returned->exchange),
			text_of(returned->routing_key),
			text_of(returned->reply_text));
		return false;
	default:
		return true;
	}
}

static bool is_out_of_time(const struct outbound *out)
{
	return out->worker->stop_by && now_ns() >= out->worker->stop_by;
}

/*
 * On a full socket librabbitmq waits without passing on what it reads, and so
 * would hide that the broker has blocked us. This waits in its place.
 */
static bool make_room(struct outbound *out, size_t bytes)
{
	int64_t timeout_ns = 0;

	out->burst -= (ssize_t)bytes;
	if (out->burst >= 0)
		return true;
	while (!worker_wait(out->worker, FOR_SOCKET_ROOM, timeout_ns)) {
		link_cork(out->link, false);
		if (!link_read(out->link, handle_frame, out) ||
		    is_out_of_time(out))
			return false;
		timeout_ns = WEIR_FOREVER;
	}
	out->burst = BURST_BYTES - (ssize_t)bytes;
	return true;
}

static bool send_frame(struct outbound *out, amqp_frame_t *frame, size_t bytes)
{
	frame->channel = CHANNEL;
	if (!make_room(out, bytes))
		return false;
	link_cork(out->link, true);
	return link_status(out->link, amqp_send_frame(out->link->state, frame));
}

/* As amqp_basic_publish(), which could block for the whole of a large body. */
static bool publish(struct outbound *out, amqp_basic_properties_t *properties,
		    char *body, size_t len)
{
	const struct route *route = out->worker->route;
	size_t most = MIN(amqp_get_frame_max(out->link->state) - FRAME_OVERHEAD,
			  BURST_BYTES);
	amqp_basic_publish_t method = {
		.exchange = amqp_cstring_bytes(route->exchange),
		.routing_key = amqp_cstring_bytes(route->routing_key),
		.mandatory = true,
	};
	amqp_frame_t frame = {
		.frame_type = AMQP_FRAME_METHOD,
		.payload.method = { AMQP_BASIC_PUBLISH_METHOD, &method },
	};

	if (!send_frame(out, &frame, PUBLISH_OVERHEAD))
		return false;
	properties->_flags |= AMQP_BASIC_DELIVERY_MODE_FLAG |
			      AMQP_BASIC_MESSAGE_ID_FLAG;
	properties->delivery_mode = AMQP_DELIVERY_PERSISTENT;
	frame.frame_type = AMQP_FRAME_HEADER;
	frame.payload.properties.class_id = AMQP_BASIC_CLASS;
	frame.payload.properties.body_size = len;
	frame.payload.properties.decoded = properties;
	if (!send_frame(out, &frame, 0))
		return false;

	frame.frame_type = AMQP_FRAME_BODY;
	for (size_t done = 0; done < len; done += most) {
		frame.payload.body_fragment.bytes = body + done;
		frame.payload.body_fragment.len = MIN(len - done, most);
		if (!send_frame(out, &frame, frame.payload.body_fragment.len))
			return false;
	}
	return true;
}

static bool publish_message(struct outbound *out, unsigned int index)
{
	const struct weir_msg *msg = &out->msgs[index];
	amqp_basic_properties_t properties = {
		._flags = msg->priority ? AMQP_BASIC_PRIORITY_FLAG : 0,
		.priority = msg->priority,
	};
	char id[ID_SIZE];

	snprintf(id, sizeof(id), "%016" PRIx64 "-%" PRIx64,
		 weir_queue_identity(out->queue), out->numbers[index]);
	properties.message_id = amqp_cstring_bytes(id);
	return publish(out, &properties, msg->data, msg->len);
}

/* It has the lowest priority, so it overtakes nothing. */
static bool publish_end(struct outbound *out)
{
	amqp_basic_properties_t properties = {
		._flags = AMQP_BASIC_TYPE_FLAG,
		.type = amqp_cstring_bytes(END_TYPE),
	};
	char id[ID_SIZE];

	snprintf(id, sizeof(id), "%016" PRIx64 "-end",
		 weir_queue_identity(out->queue));
	properties.message_id = amqp_cstring_bytes(id);
	out->ending = true;
	out->verdicts[out->count++] = UNCONFIRMED;
	return publish(out, &properties, NULL, 0);
}

/*
 * A message that the broker can never take must not hold up the rest. It uses
 * up its deliveries, and the queue sets it aside. Returns how many are left.
 */
static unsigned int weed_oversize(struct outbound *out, struct weir_msg *msgs,
				  unsigned int count)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (!out->size_limit || msgs[i].len <= out->size_limit) {
			msgs[kept++] = msgs[i];
			continue;
		}
		complain(
			"a message of %zu bytes is over the broker's limit of %zu; it stays in %s as a failed one",
			msgs[i].len, out->size_limit, out->worker->shape.name);
		weir_queue_nack(out->queue, &msgs[i], OVERSIZE_DELAY_NS);
	}
	return kept;
}

/* Publishes what the queue has, and sets @wanted if that left room for more. */
static enum outcome take_more(struct outbound *out, unsigned int *wanted)
{
	unsigned int first = out->count, count;
	int ret = weir_queue_take_batch(out->queue, &out->msgs[first],
					out->allowed - first, 0);

	if (ret == -EPIPE)
		return first || publish_end(out) ? GO_ON : LINK_FAILED;
	if (ret < 0 && ret != -EAGAIN)
		return queue_failed(out->worker);

	count = weed_oversize(out, &out->msgs[first], MAX(ret, 0));
	memset(&out->verdicts[first], UNCONFIRMED, count);
	out->count += count;
	if (weir_queue_identify(out->queue, &out->msgs[first],
				&out->numbers[first], count))
		return queue_failed(out->worker);
	for (unsigned int i = first; i < out->count; i++)
		if (!publish_message(out, i))
			return LINK_FAILED;
	*wanted = out->count < out->allowed ? FOR_MESSAGE : 0;
	return GO_ON;
}

/* From the last, since each goes to the front. */
static void let_go(struct outbound *out)
{
	for (unsigned int i = out->ending ? 0 : out->count; i--;) {
		if (out->verdicts[i] == CONFIRMED)
			weir_queue_ack(out->queue, &out->msgs[i]);
		else
			weir_queue_untake(out->queue, &out->msgs[i]);
	}
	out->first_tag += out->count;
	out->count = 0;
	out->ending = false;
	out->refused = false;
}

/* AMQP has no word for when a full queue has room again, so this must probe. */
static void pause_after_refusal(struct outbound *out)
{
	complain(
		"the broker at %s refuses messages, as it does when its queue is full; they wait here",
		out->link->address);
	let_go(out);
	out->allowed = 1;
	out->pause_ns = MIN(MAX(2 * out->pause_ns, PAUSE_MIN_NS), PAUSE_MAX_NS);
	out->resume_at = now_ns() + out->pause_ns;
}

static enum outcome settle(struct outbound *out)
{
	unsigned int done = 0;

	while (done < out->count && out->verdicts[done] == CONFIRMED)
		done++;
	if (done && out->ending) {
		note("the stream has ended, and the broker has all of it");
		return STREAM_ENDED;
	}
	if (done) {
		if (weir_queue_ack_batch(out->queue, out->msgs, done) < 0)
			return queue_failed(out->worker);
		out->count -= done;
		out->first_tag += done;
		memmove(out->msgs, out->msgs + done,
			out->count * sizeof(*out->msgs));
		memmove(out->verdicts, out->verdicts + done, out->count);
		out->allowed =
			MIN(out->allowed + done, out->worker->route->window);
		out->pause_ns = 0;
		out->worker->back_off_ns = 0;
	}
	if (out->refused && !memchr(out->verdicts, UNCONFIRMED, out->count))
		pause_after_refusal(out);
	return GO_ON;
}

static enum outcome step(struct outbound *out)
{
	int64_t timeout_ns = WEIR_FOREVER;
	unsigned int wanted = 0;
	enum outcome outcome;

	if (!link_read(out->link, handle_frame, out))
		return LINK_FAILED;
	outcome = settle(out);
	if (outcome)
		return outcome;

	if (out->worker->stop_by) {
		if (!out->count || out->link->blocked || is_out_of_time(out))
			return FINISHED;
	} else if (out->pause_ns && now_ns() < out->resume_at) {
		timeout_ns = out->resume_at - now_ns();
	} else if (out->count < out->allowed && !out->link->blocked &&
		   !out->refused && !out->ending) {
		outcome = take_more(out, &wanted);
		link_cork(out->link, false);
		/* Confirms may have been read while it waited for the socket. */
		if (out->count && out->verdicts[0] == CONFIRMED)
			timeout_ns = 0;
	}
	if (!outcome)
		worker_wait(out->worker, wanted,
			    out->refused ? PAUSE_MIN_NS : timeout_ns);
	return outcome;
}

static enum outcome session(void *arg)
{
	struct outbound *out = arg;
	enum outcome outcome;

	amqp_confirm_select(out->link->state, CHANNEL);
	if (!link_reply(out->link, "ask for confirms"))
		return LINK_FAILED;
	reassure("sending %s to %s", out->worker->shape.name,
		 out->link->address);
	out->first_tag = 1;
	out->allowed = out->worker->route->window;
	out->burst = 0;

	do
		outcome = step(out);
	while (!outcome);
	let_go(out);
	/* After any other failure, the broker may be back with another limit. */
	out->size_limit = out->link->size_limit;
	return outcome;
}

enum outcome carry_out(struct worker *worker)
{
	const struct route *route = worker->route;
	struct outbound out = {
		.worker = worker,
		.link = &worker->link,
		.queue = worker->local.queue,
	};
	enum outcome outcome;

	if (strcmp(worker->shape.name, route->local) != 0 &&
	    strcmp(worker->shape.topic, route->local) != 0) {
		complain("%s does not subscribe to %s; empty it and remove it",
			 worker->shape.name, route->local);
		return QUEUE_FAILED;
	}
	if (weir_queue_become_courier(out.queue))
		return queue_failed(worker);

	out.msgs = must_calloc(route->window, sizeof(*out.msgs));
	out.numbers = must_calloc(route->window, sizeof(*out.numbers));
	out.verdicts = must_calloc(route->window, sizeof(*out.verdicts));
	outcome = keep_linked(worker, session, &out);
	free(out.msgs);
	free(out.numbers);
	free(out.verdicts);
	return outcome;
}
