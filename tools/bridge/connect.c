// SPDX-License-Identifier: MIT
/* Opening a link: the socket, TLS, the login, and the broker's queue. */
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "../command.h"
#include "link.h"
#include "log.h"

#define PASSWORD_MAX 1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct timeval connect_timeout = { .tv_sec = 10 };
static const struct timeval request_timeout = { .tv_sec = 30 };
static const struct timeval close_timeout = { .tv_sec = 1 };

/*
 * The first line of the file, in @buffer. Whoever mistakes one of the two keys
 * for the place of the password must not find it in the log, so neither value
 * is shown.
 */
static const char *password_from_file(const char *path,
				      char buffer[PASSWORD_MAX + 2])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, buffer, PASSWORD_MAX + 1);

	if (len < 0)
		complain("cannot read the password-file: %s", strerror(errno));
	if (fd >= 0)
		close(fd);
	if (len < 0)
		return NULL;
	buffer[len] = '\0';
	buffer[strcspn(buffer, "\r\n")] = '\0';
	if (strlen(buffer) > PASSWORD_MAX) {
		complain("the password is longer than %d bytes", PASSWORD_MAX);
		return NULL;
	}
	if (!strncmp(buffer, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		return buffer + strlen(BYTE_ORDER_MARK);
	return buffer;
}

static const char *find_password(const struct route *route,
				 char buffer[PASSWORD_MAX + 2])
{
	const char *password;

	if (*route->password_file)
		return password_from_file(route->password_file, buffer);
	if (!*route->password_env)
		return "guest";
	password = getenv(route->password_env);
	if (!password)
		complain("the variable that password-env names is not set");
	return password;
}

static amqp_socket_t *make_tls_socket(struct link *link)
{
	amqp_socket_t *socket =
		must_have_memory(amqp_ssl_socket_new(link->state));
	const struct route *route = link->route;

	amqp_ssl_socket_set_verify_peer(socket, true);
	amqp_ssl_socket_set_verify_hostname(socket, true);
	amqp_ssl_socket_set_ssl_versions(socket, AMQP_TLSv1_2, AMQP_TLSvLATEST);
	/* Or OpenSSL would ask the terminal about a locked key. */
	amqp_ssl_socket_set_key_passwd(socket, "");
	if (amqp_ssl_socket_set_cacert(socket, route->ca_file)) {
		complain("cannot read certificates from %s", route->ca_file);
		return NULL;
	}
	if (*route->cert_file &&
	    amqp_ssl_socket_set_key(socket, route->cert_file,
				    route->key_file)) {
		complain("cannot use the certificate in %s with the key in %s",
			 route->cert_file, route->key_file);
		return NULL;
	}
	return socket;
}

static const char *explain_connect(int status)
{
	switch (status) {
	case AMQP_STATUS_SOCKET_ERROR:
		return "the connection was refused, or there is no way there";
	case AMQP_STATUS_SSL_PEER_VERIFY_FAILED:
		return "its certificate has expired, or no authority in the ca-file signed it";
	case AMQP_STATUS_SSL_HOSTNAME_VERIFY_FAILED:
		return "its certificate is for another host name";
	default:
		return amqp_error_string2(status);
	}
}

static bool connect_socket(struct link *link)
{
	const struct route *route = link->route;
	amqp_socket_t *socket =
		route->tls ? make_tls_socket(link) :
			     must_have_memory(amqp_tcp_socket_new(link->state));
	int status;

	if (!socket)
		return false;
	status = amqp_socket_open_noblock(socket, route->host, route->port,
					  &connect_timeout);
	if (status)
		complain("cannot connect to %s: %s", link->address,
			 explain_connect(status));
	return !status;
}

static amqp_table_entry_t text_entry(const char *key, const char *text)
{
	return (amqp_table_entry_t){
		.key = amqp_cstring_bytes(key),
		.value = { AMQP_FIELD_KIND_UTF8,
			   { .bytes = amqp_cstring_bytes(text) } },
	};
}

static amqp_table_entry_t number_entry(const char *key, int32_t number)
{
	return (amqp_table_entry_t){
		.key = amqp_cstring_bytes(key),
		.value = { AMQP_FIELD_KIND_I32, { .i32 = number } },
	};
}

static amqp_table_entry_t capability(const char *key)
{
	return (amqp_table_entry_t){
		.key = amqp_cstring_bytes(key),
		.value = { AMQP_FIELD_KIND_BOOLEAN, { .boolean = true } },
	};
}

static bool log_in(struct link *link, const char *password)
{
	const struct route *route = link->route;
	amqp_table_entry_t wishes[] = {
		capability("connection.blocked"),
		capability("consumer_cancel_notify"),
	};
	amqp_table_entry_t about[] = {
		text_entry("product", "weir bridge"),
		text_entry("version", PACKAGE_VERSION),
		text_entry("connection_name", route->name),
		{
			.key = amqp_cstring_bytes("capabilities"),
			.value.kind = AMQP_FIELD_KIND_TABLE,
			.value.value.table = { ARRAY_SIZE(wishes), wishes },
		},
	};
	amqp_rpc_reply_t reply = amqp_login_with_properties(
		link->state, route->vhost, CHANNEL, AMQP_DEFAULT_FRAME_SIZE,
		route->heartbeat_s, &(amqp_table_t){ ARRAY_SIZE(about), about },
		AMQP_SASL_METHOD_PLAIN, route->user, password);
	char doing[SHORT_SIZE + 16];

	snprintf(doing, sizeof(doing), "log in as %s", route->user);
	link->sound = link_check(link, reply, doing);
	return link->sound;
}

static bool open_channel(struct link *link)
{
	amqp_channel_open(link->state, CHANNEL);
	return link_reply(link, "open a channel");
}

/* Did the broker answer the last request by closing the channel with @code? */
static bool was_refused(struct link *link, int code)
{
	amqp_rpc_reply_t reply = amqp_get_rpc_reply(link->state);
	const amqp_channel_close_t *close = reply.reply.decoded;

	return reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION &&
	       reply.reply.id == AMQP_CHANNEL_CLOSE_METHOD &&
	       close->reply_code == code;
}

static bool reopen_channel(struct link *link)
{
	int status = amqp_send_method(link->state, CHANNEL,
				      AMQP_CHANNEL_CLOSE_OK_METHOD,
				      &(amqp_channel_close_ok_t){});

	return link_status(link, status) && open_channel(link);
}

/* Declaring one that exists fails unless every setting agrees, so ask first. */
static bool declare_queue(struct link *link, unsigned int priorities)
{
	const struct route *route = link->route;
	amqp_bytes_t name = amqp_cstring_bytes(route->queue);
	amqp_table_entry_t entries[3];
	amqp_table_t settings = { 0, entries };

	amqp_queue_declare(link->state, CHANNEL, name, true, false, false,
			   false, amqp_empty_table);
	if (!was_refused(link, AMQP_NOT_FOUND))
		return link_reply(link, "look for the queue");
	if (!reopen_channel(link))
		return false;

	if (priorities > 1)
		entries[settings.num_entries++] =
			number_entry("x-max-priority", (int32_t)priorities - 1);
	if (route->backlog) {
		entries[settings.num_entries++] =
			number_entry("x-max-length", (int32_t)route->backlog);
		/* By default a full queue would drop its oldest message. */
		entries[settings.num_entries++] =
			text_entry("x-overflow", "reject-publish");
	}
	amqp_queue_declare(link->state, CHANNEL, name, false, true, false,
			   false, settings);
	return link_reply(link, "declare the queue");
}

static bool bind_queue(struct link *link)
{
	const struct route *route = link->route;

	amqp_queue_bind(link->state, CHANNEL, amqp_cstring_bytes(route->queue),
			amqp_cstring_bytes(route->exchange),
			amqp_cstring_bytes(route->routing_key),
			amqp_empty_table);
	return link_reply(link, "bind the queue");
}

/*
 * RabbitMQ answers a declaration before the record that commits it is on disk.
 * If it crashes then, it forgets the queue and the messages that it confirmed.
 * Any later change to its routes writes that record out, so this makes one and
 * undoes it. The queue may be another bridge's work, so every link does this.
 */
static bool flush_declarations(struct link *link)
{
	amqp_bytes_t queue = amqp_cstring_bytes(link->route->queue);
	amqp_bytes_t exchange = amqp_cstring_bytes("amq.direct");
	amqp_bytes_t key = amqp_cstring_bytes("weir.flush");

	if (amqp_queue_bind(link->state, CHANNEL, queue, exchange, key,
			    amqp_empty_table))
		amqp_queue_unbind(link->state, CHANNEL, queue, exchange, key,
				  amqp_empty_table);
	if (was_refused(link, AMQP_ACCESS_REFUSED))
		return reopen_channel(link);
	return link_reply(link, "flush the declarations");
}

bool link_open(struct link *link, const struct route *route,
	       unsigned int priorities)
{
	char buffer[PASSWORD_MAX + 2];
	const char *password = find_password(route, buffer);
	bool in;

	*link = (struct link){
		.route = route,
		.state = must_have_memory(amqp_new_connection()),
	};
	snprintf(link->address, sizeof(link->address),
		 strchr(route->host, ':') ? "[%s]:%d" : "%s:%d", route->host,
		 route->port);
	amqp_set_rpc_timeout(link->state, &request_timeout);

	in = password && connect_socket(link) && log_in(link, password);
	explicit_bzero(buffer, sizeof(buffer));
	if (!in || !open_channel(link))
		return false;
	if (!route->declare || !*route->queue)
		return true;
	return declare_queue(link, priorities) &&
	       (!*route->exchange || bind_queue(link)) &&
	       flush_declarations(link);
}

void link_close(struct link *link)
{
	/* The answer shows that our last acknowledgments have got there. */
	if (link->sound && !link->blocked) {
		link_cork(link, false);
		amqp_set_rpc_timeout(link->state, &close_timeout);
		amqp_connection_close(link->state, AMQP_REPLY_SUCCESS);
	}
	amqp_destroy_connection(link->state);
	link->state = NULL;
	link->sound = false;
}
