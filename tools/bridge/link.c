// SPDX-License-Identifier: MIT
/* An open link: its frames, and the ways in which it fails. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "../command.h"
#include "link.h"
#include "log.h"

const char *text_of(amqp_bytes_t bytes)
{
	static char texts[4][SHORT_SIZE];
	static unsigned int turn;
	char *text = texts[turn++ % ARRAY_SIZE(texts)];

	snprintf(text, SHORT_SIZE, "%.*s", (int)bytes.len,
		 bytes.len ? (const char *)bytes.bytes : "");
	return text;
}

static const char *explain(const struct link *link, int status)
{
	if (status == AMQP_STATUS_HEARTBEAT_TIMEOUT)
		return "its heartbeats have stopped";
	if (status == AMQP_STATUS_SSL_ERROR && link->sound)
		return "the TLS connection broke";
	return amqp_error_string2(status);
}

bool link_status(struct link *link, int status)
{
	if (!status)
		return true;
	complain("lost the broker at %s: %s", link->address,
		 explain(link, status));
	link->sound = false;
	return false;
}

/* RabbitMQ tells its limit only as "... larger than [configured] max size N". */
static size_t size_limit_in(amqp_bytes_t text)
{
	const char *limit = strstr(text_of(text), "max size ");

	return limit ? strtoul(limit + strlen("max size "), NULL, 10) : 0;
}

/* Answers a channel.close or a connection.close, and returns its reason. */
static amqp_bytes_t accept_close(struct link *link, const amqp_method_t *method)
{
	const amqp_connection_close_t *connection = method->decoded;
	const amqp_channel_close_t *channel = method->decoded;

	if (method->id == AMQP_CONNECTION_CLOSE_METHOD) {
		amqp_send_method(link->state, 0,
				 AMQP_CONNECTION_CLOSE_OK_METHOD,
				 &(amqp_connection_close_ok_t){});
		link->sound = false;
		return connection->reply_text;
	}
	amqp_send_method(link->state, CHANNEL, AMQP_CHANNEL_CLOSE_OK_METHOD,
			 &(amqp_channel_close_ok_t){});
	if (channel->reply_code == AMQP_PRECONDITION_FAILED)
		link->size_limit = size_limit_in(channel->reply_text);
	return channel->reply_text;
}

bool link_check(struct link *link, amqp_rpc_reply_t reply, const char *doing)
{
	amqp_bytes_t reason;

	if (reply.reply_type == AMQP_RESPONSE_NORMAL)
		return true;
	if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION) {
		reason = accept_close(link, &reply.reply);
	} else {
		reason = amqp_cstring_bytes(explain(link, reply.library_error));
		link->sound = false;
	}
	complain("cannot %s at %s: %s", doing, link->address, text_of(reason));
	return false;
}

bool link_reply(struct link *link, const char *doing)
{
	return link_check(link, amqp_get_rpc_reply(link->state), doing);
}

/* Returns false for a method that ends the link. */
static bool survive(struct link *link, const amqp_method_t *method)
{
	const amqp_connection_blocked_t *blocked = method->decoded;
	amqp_bytes_t reason;

	switch (method->id) {
	case AMQP_CONNECTION_BLOCKED_METHOD:
		link->blocked = true;
		note("the broker at %s has blocked publishing (%s); messages wait here",
		     link->address, text_of(blocked->reason));
		return true;
	case AMQP_CONNECTION_UNBLOCKED_METHOD:
		link->blocked = false;
		note("the broker at %s takes messages again", link->address);
		return true;
	case AMQP_CONNECTION_CLOSE_METHOD:
	case AMQP_CHANNEL_CLOSE_METHOD:
		reason = accept_close(link, method);
		complain("the broker at %s hung up: %s", link->address,
			 text_of(reason));
		return false;
	default:
		return true;
	}
}

bool link_read(struct link *link,
	       bool (*handle)(void *arg, const amqp_frame_t *frame), void *arg)
{
	/* With no timeout at all, librabbitmq overlooks missed heartbeats. */
	const struct timeval instant = { .tv_usec = 1 };
	amqp_frame_t frame;
	int status;

	while (!(status = amqp_simple_wait_frame_noblock(link->state, &frame,
							 &instant))) {
		if (frame.frame_type == AMQP_FRAME_METHOD &&
		    !survive(link, &frame.payload.method))
			return false;
		if (frame.channel == CHANNEL && !handle(arg, &frame))
			return false;
		amqp_maybe_release_buffers(link->state);
	}
	return status == AMQP_STATUS_TIMEOUT || link_status(link, status);
}

bool link_has_frames(const struct link *link)
{
	return amqp_frames_enqueued(link->state) ||
	       amqp_data_in_buffer(link->state);
}

int64_t link_patience_ns(const struct link *link)
{
	return amqp_get_heartbeat(link->state) * NSEC_PER_SEC / 2;
}

void link_cork(struct link *link, bool corked)
{
	int value = corked;

	if (link->corked != corked)
		setsockopt(amqp_get_sockfd(link->state), IPPROTO_TCP, TCP_CORK,
			   &value, sizeof(value));
	link->corked = corked;
}
