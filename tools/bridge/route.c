// SPDX-License-Identifier: MIT
/* Reads and checks the routes. No message here repeats a broker's URL. */
#include <amqp.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "route.h"

#define PREFIX "route."
#define NAME_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define WINDOW_MAX 4096
#define SENDERS_MAX 1024
#define HEARTBEAT_MAX_S 3600

#define INBOUND_KEYS "senders", "shared", "drain", "show-id", "early-ack"
#define TLS_KEYS "ca-file", "cert-file", "key-file"

static const char *const known_keys[] = {
	"in",	     "out",    "broker",   "password-file", "password-env",
	"heartbeat", "queue",  "exchange", "routing-key",   "declare",
	"backlog",   "window", TLS_KEYS,   INBOUND_KEYS,    NULL,
};

struct reader {
	const struct weir_config *config;
	struct route *route;
	char key[sizeof(PREFIX) + ROUTE_NAME_MAX + 32];
};

/* The whole key for @word, until the next call. */
static const char *key(struct reader *reader, const char *word)
{
	snprintf(reader->key, sizeof(reader->key), PREFIX "%s.%s",
		 reader->route->name, word);
	return reader->key;
}

static bool has(struct reader *reader, const char *word)
{
	return weir_config_find(reader->config, key(reader, word));
}

static int refuse(struct reader *reader, const char *word, const char *why)
{
	return weir_config_fail(reader->config, key(reader, word), "%s", why);
}

static int refuse_any(struct reader *reader, const char *const *words,
		      const char *why)
{
	for (; *words; words++)
		if (has(reader, *words))
			return refuse(reader, *words, why);
	return 0;
}

static int read_text(struct reader *reader, const char *word,
		     const char *fallback, char *text, size_t size)
{
	char *given = NULL;
	int ret = weir_config_text(reader->config, key(reader, word), &given);

	if (ret < 0)
		return ret;
	ret = 0;
	if ((size_t)snprintf(text, size, "%s", given ?: fallback) >= size)
		ret = weir_config_fail(reader->config, reader->key,
				       "longer than %zu bytes", size - 1);
	else if (given && !*given && strcmp(word, "routing-key") != 0)
		ret = refuse(reader, word, "it is empty");
	free(given);
	return ret;
}

#define READ_TEXT(word, fallback, field) \
	read_text(reader, word, fallback, field, sizeof(field))

static int read_flag(struct reader *reader, const char *word, bool *value)
{
	int ret = weir_config_boolean(reader->config, key(reader, word), value);

	return ret < 0 ? ret : 0;
}

static int read_number(struct reader *reader, const char *word, int64_t min,
		       int64_t max, int64_t *value)
{
	int ret = weir_config_integer(reader->config, key(reader, word), min,
				      max, value);

	return ret < 0 ? ret : 0;
}

static int read_time(struct reader *reader, const char *word, int64_t *ns)
{
	int ret = weir_config_duration(reader->config, key(reader, word), ns);

	return ret < 0 ? ret : 0;
}

static bool copy_part(char to[SHORT_SIZE], const char *part)
{
	return snprintf(to, SHORT_SIZE, "%s", part) < SHORT_SIZE;
}

static int read_url(struct reader *reader)
{
	struct route *route = reader->route;
	struct amqp_connection_info parts;
	const char *at, *start;
	char url[PATH_MAX];
	int ret = READ_TEXT("broker", "amqp://localhost", url);

	if (ret)
		return ret;
	at = strrchr(url, '@');
	start = strstr(url, "://");
	start = start ? start + strlen("://") : url;
	if (at && start < at && memchr(start, ':', at - start))
		return refuse(
			reader, "broker",
			"a URL may not hold a password; use password-file or password-env");
	if (amqp_parse_url(url, &parts) || !parts.port ||
	    !copy_part(route->host, parts.host) ||
	    !copy_part(route->user, parts.user) ||
	    !copy_part(route->vhost, *parts.vhost ? parts.vhost : "/"))
		return refuse(
			reader, "broker",
			"expected amqp://[USER@]HOST[:PORT][/VHOST], or amqps://...");
	route->port = parts.port;
	route->tls = parts.ssl;
	return 0;
}

static int read_password_source(struct reader *reader)
{
	struct route *route = reader->route;
	int ret = READ_TEXT("password-file", "", route->password_file);

	ret = ret ?: READ_TEXT("password-env", "", route->password_env);
	if (ret)
		return ret;
	if (*route->password_file && *route->password_env)
		return refuse(reader, "password-env",
			      "the route has a password-file too");
	if (!*route->password_file && !*route->password_env &&
	    strcmp(route->user, "guest") != 0)
		return refuse(reader, "broker",
			      "its user needs a password-file or password-env");
	return 0;
}

static int read_tls(struct reader *reader)
{
	struct route *route = reader->route;
	int ret;

	if (!route->tls)
		return refuse_any(
			reader, (const char *const[]){ TLS_KEYS, NULL },
			"this needs a broker that begins with amqps://");
	ret = READ_TEXT("ca-file", "/etc/ssl/certs/ca-certificates.crt",
			route->ca_file);
	ret = ret ?: READ_TEXT("cert-file", "", route->cert_file);
	ret = ret ?: READ_TEXT("key-file", route->cert_file, route->key_file);
	if (!ret && *route->key_file && !*route->cert_file)
		return refuse(reader, "key-file", "this needs a cert-file");
	return ret;
}

static int read_heartbeat(struct reader *reader)
{
	int64_t ns = 10 * NSEC_PER_SEC;
	int ret = read_time(reader, "heartbeat", &ns);

	if (ret)
		return ret;
	if (ns < NSEC_PER_SEC || ns > HEARTBEAT_MAX_S * NSEC_PER_SEC ||
	    ns % NSEC_PER_SEC)
		return refuse(reader, "heartbeat",
			      "expected whole seconds, from 1s to 1h");
	reader->route->heartbeat_s = (int)(ns / NSEC_PER_SEC);
	return 0;
}

static int read_ends(struct reader *reader)
{
	struct route *route = reader->route;
	int ret;

	route->inbound = has(reader, "in");
	if (route->inbound == has(reader, "out"))
		return refuse(reader, "out",
			      "a route needs either this key or 'in'");
	ret = READ_TEXT(route->inbound ? "in" : "out", "", route->local);
	ret = ret ?: READ_TEXT("exchange", "", route->exchange);
	ret = ret   ?:
		      READ_TEXT("queue",
				route->inbound || !*route->exchange ?
					route->name :
					"",
				route->queue);
	if (!ret && !*route->exchange && has(reader, "routing-key"))
		return refuse(reader, "routing-key", "this needs an exchange");
	return ret   ?:
		       READ_TEXT("routing-key",
				 *route->queue ? route->queue : route->name,
				 route->routing_key);
}

static int read_flow(struct reader *reader)
{
	struct route *route = reader->route;
	int ret;

	route->declare = true;
	route->backlog = 100000;
	route->window = 256;
	ret = read_flag(reader, "declare", &route->declare);
	ret = ret   ?:
		      read_number(reader, "backlog", 0, INT32_MAX,
				  &route->backlog);
	return ret   ?:
		       read_number(reader, "window", 1, WINDOW_MAX,
				   &route->window);
}

static int read_inbound(struct reader *reader)
{
	struct route *route = reader->route;
	int ret;

	if (!route->inbound)
		return refuse_any(reader,
				  (const char *const[]){ INBOUND_KEYS, NULL },
				  "this is for a route that comes in");
	route->senders = 1;
	route->drain_ns = 30 * NSEC_PER_SEC;
	ret = read_flag(reader, "shared", &route->shared);
	ret = ret   ?:
		      read_number(reader, "senders", route->shared, SENDERS_MAX,
				  &route->senders);
	ret = ret ?: read_time(reader, "drain", &route->drain_ns);
	ret = ret ?: read_flag(reader, "show-id", &route->show_id);
	return ret ?: read_flag(reader, "early-ack", &route->early_ack);
}

static int check_keys(struct reader *reader)
{
	if (has(reader, "password"))
		return refuse(reader, "password",
			      "use password-file or password-env");
	return weir_config_check_keys(reader->config, key(reader, ""),
				      known_keys);
}

static int read_route(const struct weir_config *config, struct route *route)
{
	static int (*const steps[])(struct reader *) = {
		check_keys, read_ends,	    read_url,  read_password_source,
		read_tls,   read_heartbeat, read_flow, read_inbound,
	};
	struct reader reader = { .config = config, .route = route };
	int ret = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !ret; i++)
		ret = steps[i](&reader);
	return ret;
}

/* Keys come in order, so those of one route come together. */
static int name_routes(const struct weir_config *config, struct route *routes)
{
	const struct weir_property *property = NULL;
	int count = 0;

	while ((property = weir_config_next(config, PREFIX, property))) {
		const char *name = property->key + strlen(PREFIX);
		size_t len = strspn(name, NAME_LETTERS);

		if (!len || len > ROUTE_NAME_MAX || name[len] != '.')
			return weir_config_fail(
				config, property->key,
				"expected route.NAME.KEY, where NAME has up to %d letters, digits, '_' and '-'",
				ROUTE_NAME_MAX);
		if (count && strlen(routes[count - 1].name) == len &&
		    !memcmp(routes[count - 1].name, name, len))
			continue;
		if (count == ROUTES_MAX)
			return weir_config_fail(config, property->key,
						"more than %d routes",
						ROUTES_MAX);
		memcpy(routes[count++].name, name, len);
	}
	return count ?:
		       weir_config_fail(config, "route.NAME.out",
					"there is no route, in or out");
}

int read_routes(const struct weir_config *config, struct route **out)
{
	struct route *routes = must_calloc(ROUTES_MAX, sizeof(*routes));
	int count = name_routes(config, routes), ret = count < 0 ? count : 0;

	for (int i = 0; i < count && !ret; i++)
		ret = read_route(config, &routes[i]);
	if (ret) {
		free(routes);
		return ret;
	}
	*out = routes;
	return count;
}

bool same_broker_queue(const struct route *a, const struct route *b)
{
	return !strcmp(a->host, b->host) && a->port == b->port &&
	       !strcmp(a->vhost, b->vhost) && !strcmp(a->queue, b->queue);
}
