// SPDX-License-Identifier: MIT
/* Puts a delivery together from its frames: a method, a header, and a body. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "in.h"

void clear_deliveries(struct deliveries *list)
{
	while (list->count)
		free(list->at[--list->count].text);
}

void forget_link(struct inbound *in)
{
	if (in->held.count)
		clear_deliveries(&in->orphans);
	for (unsigned int i = 0; i < in->held.count; i++) {
		struct delivery *delivery = &in->held.at[i];

		if (delivery->number && delivery->id_len) {
			in->orphans.at[in->orphans.count++] = *delivery;
			delivery->text = NULL;
		}
	}
	clear_deliveries(&in->held);
	free(in->arriving.text);
	in->arriving = (struct delivery){};
	in->missing = 0;
	in->mark_count = 0;
	in->marks_due = 0;
}

/* A broken link need not give the consumer a second copy of what it has. */
static void adopt_orphan(struct inbound *in, struct delivery *delivery)
{
	for (unsigned int i = 0; i < in->orphans.count; i++) {
		struct delivery *orphan = &in->orphans.at[i];

		if (orphan->len != delivery->len ||
		    orphan->id_len != delivery->id_len ||
		    memcmp(orphan->text, delivery->text, orphan->len) != 0)
			continue;
		delivery->progress = QUEUED;
		delivery->cell = orphan->cell;
		delivery->number = orphan->number;
		free(orphan->text);
		*orphan = in->orphans.at[--in->orphans.count];
		return;
	}
}

static void finish_delivery(struct inbound *in)
{
	if (!in->redelivered)
		clear_deliveries(&in->orphans);
	else if (in->arriving.text)
		adopt_orphan(in, &in->arriving);
	in->held.at[in->held.count++] = in->arriving;
	in->arriving = (struct delivery){};
	in->arrived_at = now_ns();
}

static bool out_of_step(struct inbound *in)
{
	return link_status(in->link, AMQP_STATUS_UNEXPECTED_STATE);
}

static bool take_method(struct inbound *in, const amqp_method_t *method)
{
	const amqp_basic_deliver_t *deliver = method->decoded;

	if (method->id == AMQP_BASIC_CANCEL_METHOD) {
		complain("the broker at %s has deleted or moved the queue %s",
			 in->link->address, in->worker->route->queue);
		return false;
	}
	if (method->id != AMQP_BASIC_DELIVER_METHOD)
		return true;
	if (in->arriving.tag || in->held.count == in->prefetch)
		return out_of_step(in);
	in->arriving.tag = deliver->delivery_tag;
	in->redelivered = deliver->redelivered;
	return true;
}

static bool is_mark(const amqp_basic_properties_t *properties, uint64_t size)
{
	return !size && properties->_flags & AMQP_BASIC_TYPE_FLAG &&
	       properties->type.len == strlen(END_TYPE) &&
	       !memcmp(properties->type.bytes, END_TYPE, strlen(END_TYPE));
}

/* With show-id, the first space must be the one that ends the id. */
static void start_text(struct delivery *delivery, amqp_bytes_t id, size_t size)
{
	const unsigned char *letters = id.bytes;

	delivery->text = must_have_memory(malloc(id.len + 1 + size));
	for (size_t i = 0; i < id.len; i++)
		delivery->text[i] = (char)(letters[i] > ' ' ? letters[i] : '_');
	delivery->text[id.len] = ' ';
	delivery->id_len = id.len;
	delivery->len = id.len + 1;
}

static bool take_header(struct inbound *in,
			const amqp_basic_properties_t *properties,
			uint64_t size)
{
	const struct worker *worker = in->worker;
	struct delivery *delivery = &in->arriving;
	amqp_bytes_t id = properties->_flags & AMQP_BASIC_MESSAGE_ID_FLAG ?
				  properties->message_id :
				  amqp_cstring_bytes("");
	uint64_t tag = delivery->tag, room = worker->shape.msg_size;

	if (!tag || in->missing)
		return out_of_step(in);
	if (is_mark(properties, size)) {
		delivery->tag = 0;
		return take_mark(in, id, tag);
	}
	if (in->ended) {
		complain("%s is terminated, so messages wait at the broker",
			 worker->route->local);
		return false;
	}

	if (properties->_flags & AMQP_BASIC_PRIORITY_FLAG)
		delivery->priority =
			MIN(properties->priority, worker->shape.priorities - 1);
	if (size > room || (worker->route->show_id && size + id.len >= room)) {
		delivery->progress = TOO_LARGE;
		complain("a message of %" PRIu64
			 " bytes%s is over %s's limit of %" PRIu64
			 "; it stays with the broker",
			 size, worker->route->show_id ? " and its id" : "",
			 worker->route->local, room);
	} else {
		start_text(delivery, id, size);
	}
	in->missing = size;
	if (!size)
		finish_delivery(in);
	return true;
}

static bool take_body(struct inbound *in, amqp_bytes_t part)
{
	struct delivery *delivery = &in->arriving;

	if (!in->missing || part.len > in->missing)
		return out_of_step(in);
	if (delivery->text) {
		memcpy(delivery->text + delivery->len, part.bytes, part.len);
		delivery->len += part.len;
	}
	in->missing -= part.len;
	if (!in->missing)
		finish_delivery(in);
	return true;
}

bool take_frame(void *in, const amqp_frame_t *frame)
{
	switch (frame->frame_type) {
	case AMQP_FRAME_METHOD:
		return take_method(in, &frame->payload.method);
	case AMQP_FRAME_HEADER:
		return take_header(in, frame->payload.properties.decoded,
				   frame->payload.properties.body_size);
	case AMQP_FRAME_BODY:
		return take_body(in, frame->payload.body_fragment);
	default:
		return true;
	}
}
