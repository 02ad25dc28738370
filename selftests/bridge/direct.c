// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: direct publish|consume PORT QUEUE COUNT SIZE WINDOW
 *
 * The bridge's yardstick: a program that talks to the broker itself, with the
 * same guarantees. Messages are persistent and mandatory, have an id, and are
 * confirmed; or they are acknowledged after they have been read. It batches
 * wherever that helps. The password is in $PASSWORD.
 */
#include <amqp.h>
#include <amqp_tcp_socket.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHANNEL 1

static amqp_connection_state_t broker;
static amqp_bytes_t queue;
static unsigned long count, size, window;

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "direct: cannot %s\n", what);
	exit(EXIT_FAILURE);
}

static void require_reply(const char *what)
{
	require(amqp_get_rpc_reply(broker).reply_type == AMQP_RESPONSE_NORMAL,
		what);
}

static void cork(int on)
{
	setsockopt(amqp_get_sockfd(broker), IPPROTO_TCP, TCP_CORK, &on,
		   sizeof(on));
}

static void publish_one(unsigned long number, amqp_bytes_t body)
{
	amqp_basic_properties_t properties = {
		._flags = AMQP_BASIC_DELIVERY_MODE_FLAG |
			  AMQP_BASIC_MESSAGE_ID_FLAG,
		.delivery_mode = AMQP_DELIVERY_PERSISTENT,
	};
	char id[40];

	snprintf(id, sizeof(id), "%016lx-%lx", count, number);
	properties.message_id = amqp_cstring_bytes(id);
	require(!amqp_basic_publish(broker, CHANNEL, amqp_empty_bytes, queue,
				    true, false, &properties, body),
		"publish");
}

/* One queue confirms in order, so the last tag tells all. */
static unsigned long await_confirms(void)
{
	const amqp_basic_ack_t *ack;
	amqp_frame_t frame;

	do {
		amqp_maybe_release_buffers(broker);
		require(!amqp_simple_wait_frame(broker, &frame) &&
				frame.payload.method.id ==
					AMQP_BASIC_ACK_METHOD,
			"get a confirm");
		ack = frame.payload.method.decoded;
	} while (amqp_data_in_buffer(broker));
	return ack->delivery_tag;
}

static void publish(void)
{
	amqp_bytes_t body = { size, calloc(1, size) };
	unsigned long sent = 0, confirmed = 0;

	amqp_confirm_select(broker, CHANNEL);
	require_reply("ask for confirms");
	while (confirmed < count) {
		cork(1);
		while (sent < count && sent - confirmed < window)
			publish_one(sent++, body);
		cork(0);
		confirmed = await_confirms();
	}
	free(body.bytes);
}

static void consume(void)
{
	amqp_envelope_t envelope;

	amqp_basic_qos(broker, CHANNEL, 0, window, false);
	require_reply("set the prefetch");
	amqp_basic_consume(broker, CHANNEL, queue, amqp_empty_bytes, false,
			   false, false, amqp_empty_table);
	require_reply("consume");
	for (unsigned long got = 1; got <= count; got++) {
		amqp_maybe_release_buffers(broker);
		require(amqp_consume_message(broker, &envelope, NULL, 0)
						.reply_type ==
					AMQP_RESPONSE_NORMAL &&
				envelope.message.body.len == size,
			"get a message");
		if (got == count || !amqp_data_in_buffer(broker))
			require(!amqp_basic_ack(broker, CHANNEL,
						envelope.delivery_tag, true),
				"acknowledge");
		amqp_destroy_envelope(&envelope);
	}
}

int main(int argc, char **argv)
{
	require(argc == 7 && getenv("PASSWORD"),
		"run without all its arguments");
	queue = amqp_cstring_bytes(argv[3]);
	count = atol(argv[4]);
	size = atol(argv[5]);
	window = atol(argv[6]);

	broker = amqp_new_connection();
	require(!amqp_socket_open(amqp_tcp_socket_new(broker), "127.0.0.1",
				  atoi(argv[2])),
		"connect");
	require(amqp_login(broker, "/", CHANNEL, AMQP_DEFAULT_FRAME_SIZE, 10,
			   AMQP_SASL_METHOD_PLAIN, "weir", getenv("PASSWORD"))
				.reply_type == AMQP_RESPONSE_NORMAL,
		"log in");
	amqp_channel_open(broker, CHANNEL);
	require_reply("open a channel");
	if (!strcmp(argv[1], "publish"))
		publish();
	else
		consume();
	amqp_connection_close(broker, AMQP_REPLY_SUCCESS);
	return EXIT_SUCCESS;
}
