/* SPDX-License-Identifier: MIT */
/* A route, as the property file gives it. docs/bridge.md explains each key. */
#ifndef WEIR_BRIDGE_ROUTE_H
#define WEIR_BRIDGE_ROUTE_H

#include <limits.h>
#include <weir_config.h>

#define ROUTES_MAX 256
/* Leaves room for the "bridge." in front of its subscription's name. */
#define ROUTE_NAME_MAX (WEIR_NAME_MAX - 7)
/* AMQP's short strings, and a NUL. */
#define SHORT_SIZE 256

/* Unused bytes are zero, and nothing points elsewhere, so memcmp() compares two. */
struct route {
	char name[ROUTE_NAME_MAX + 1];
	char local[WEIR_NAME_MAX + 1];
	bool inbound;

	char host[SHORT_SIZE];
	char vhost[SHORT_SIZE];
	char user[SHORT_SIZE];
	int port;
	bool tls;
	char password_env[SHORT_SIZE];
	char password_file[PATH_MAX];
	char ca_file[PATH_MAX];
	char cert_file[PATH_MAX];
	char key_file[PATH_MAX];
	int heartbeat_s;

	char queue[SHORT_SIZE]; /* empty if it only publishes to an exchange */
	char exchange[SHORT_SIZE];
	char routing_key[SHORT_SIZE];
	bool declare;
	int64_t backlog;
	int64_t window;

	int64_t senders;
	int64_t drain_ns;
	bool shared;
	bool show_id;
	bool early_ack;
};

/* Returns how many there are, or fails as libweir does. The caller frees *@out. */
int read_routes(const struct weir_config *config, struct route **out);
bool same_broker_queue(const struct route *a, const struct route *b);

#endif /* WEIR_BRIDGE_ROUTE_H */
