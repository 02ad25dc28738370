/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Defaults and limits. The module enforces them; the library checks first, so
 * that it can say what is wrong. Each check returns that reason, or NULL.
 */
#ifndef WEIR_CONFIG_H
#define WEIR_CONFIG_H

#include <weir/layout.h>

#define WEIR_DEFAULT_CAPACITY 1024U
#define WEIR_DEFAULT_MSG_SIZE 4096
#define WEIR_DEFAULT_DELIVERIES 5
#define WEIR_DEFAULT_ELASTIC_BYTES (256U << 20)
#define WEIR_DEFAULT_MODE 0600

#define WEIR_DEFAULT_BUFFERS 16U
#define WEIR_DEFAULT_INBOX 64U

#define WEIR_NAME_CHARS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

#define WEIR_QUEUE_FLAGS                                     \
	(WEIR_CONFIG_ONE_SENDER | WEIR_CONFIG_ONE_RECEIVER | \
	 WEIR_CONFIG_FAIR | WEIR_CONFIG_ELASTIC)
#define WEIR_POOL_FLAGS (WEIR_CONFIG_LAZY | WEIR_CONFIG_SCRUBBED)

/* Set by the module alone, on an executor whose cells are for the kernel. */
#define WEIR_CONFIG_PRIVATE (1U << 31)

/* What the cells of a queue that is bound to a pool hold. */
struct weir_parcel {
	u64 tag;
	u64 word; /* of the buffer's cell; 0 if there is no buffer */
	u32 buffer;
	u32 len;
};

#define WEIR_CHANGE_ALL                                                   \
	(WEIR_CHANGE_CAPACITY | WEIR_CHANGE_OVERFLOW | WEIR_CHANGE_MODE | \
	 WEIR_CHANGE_GID)

static inline const char *weir_check_name(const char *name)
{
	size_t len = strnlen(name, WEIR_NAME_SIZE);

	if (!len || len == WEIR_NAME_SIZE)
		return "a name must have 1 to 63 characters";
	if (name[0] == '.' || name[0] == '-')
		return "a name must not begin with '.' or '-'";
	if (len != strspn(name, WEIR_NAME_CHARS))
		return "a name may only have letters, digits, '.', '_' and '-'";
	return NULL;
}

static inline const char *weir_check_mode(u32 mode)
{
	return mode & ~0666 ? "a mode may only have read and write bits" : NULL;
}

static inline bool weir_is_mappable(const struct weir_ioc_config *config)
{
	return config->type != WEIR_TYPE_TOPIC &&
	       !(config->flags & (WEIR_CONFIG_BOUND | WEIR_CONFIG_PRIVATE));
}

/* Where the host has no scrubber, whoever releases a buffer zeroes it. */
static inline bool weir_scrubs_inline(const struct weir_ioc_config *config)
{
	return config->flags & WEIR_CONFIG_SCRUBBED && !config->priorities;
}

/* May an object of this kind have that policy? */
static inline const char *weir_check_policy(
	const struct weir_ioc_config *config, u32 overflow)
{
	if (overflow > WEIR_FULL_DISCARD_OLDEST)
		return "unknown overflow policy";
	if (overflow != WEIR_FULL_WAIT && config->type == WEIR_TYPE_POOL)
		return "a pool has no overflow policy";
	if (overflow == WEIR_FULL_REJECT &&
	    config->flags & WEIR_CONFIG_SUBSCRIBED)
		return "a subscription has no sender to reject: let it wait or discard";
	return NULL;
}

static inline const char *weir_check_pool(struct weir_ioc_config *config)
{
	if (config->flags & ~WEIR_POOL_FLAGS || config->priorities ||
	    config->max_deliveries || config->lease_ns)
		return "unknown flags";
	if (config->msg_size > WEIR_MAX_BUF_SIZE)
		return "the buffer size must be at most 1 GiB";
	config->flags |= WEIR_CONFIG_FAIR;
	config->priorities = !!(config->flags & WEIR_CONFIG_SCRUBBED);
	return NULL;
}

static inline const char *weir_check_queue(struct weir_ioc_config *config)
{
	u32 known = WEIR_QUEUE_FLAGS | WEIR_CONFIG_BOUND |
		    WEIR_CONFIG_SUBSCRIBED;

	if (config->type == WEIR_TYPE_TOPIC)
		known = WEIR_CONFIG_ONE_SENDER | WEIR_CONFIG_FAIR |
			WEIR_CONFIG_BOUND;
	if (config->flags & ~known)
		return "unknown flags";
	if (config->type == WEIR_TYPE_TOPIC &&
	    (config->max_deliveries || config->lease_ns))
		return "deliveries and leases are for a topic's subscriptions";
	if (config->msg_size > WEIR_MAX_MSG_SIZE)
		return "the message size must be at most 16 MiB";
	if (config->priorities > WEIR_MAX_PRIORITIES)
		return "there can be at most 8 priorities";
	if (config->lease_ns > WEIR_DEADLINE_NEVER)
		return "the lease time must not be negative";
	if (config->flags & WEIR_CONFIG_BOUND) {
		if (config->msg_size)
			return "where buffers are carried, the pool sets the size";
		config->msg_size = sizeof(struct weir_parcel);
	}
	config->priorities = config->priorities ?: 1;
	config->max_deliveries = config->max_deliveries ?:
							  WEIR_DEFAULT_DELIVERIES;
	return NULL;
}

static inline u32 weir_default_capacity(const struct weir_ioc_config *config)
{
	if (config->type == WEIR_TYPE_QUEUE)
		return WEIR_DEFAULT_CAPACITY;
	if (config->type == WEIR_TYPE_POOL)
		return WEIR_DEFAULT_BUFFERS;
	/* Every buffer that waits in a topic is one less in the pool. */
	return config->flags & WEIR_CONFIG_BOUND ? 1 : WEIR_DEFAULT_INBOX;
}

/* Also fills in the defaults. */
static inline const char *weir_check_config(struct weir_ioc_config *config)
{
	const char *reason;

	if (config->type > WEIR_TYPE_TOPIC || config->pad)
		return "unknown type";
	if (config->capacity > WEIR_MAX_CAPACITY ||
	    config->max_capacity > WEIR_MAX_CAPACITY)
		return "a capacity must be at most 16777216";
	reason = config->type == WEIR_TYPE_POOL ? weir_check_pool(config) :
						  weir_check_queue(config);
	if (reason)
		return reason;

	config->msg_size = config->msg_size ?: WEIR_DEFAULT_MSG_SIZE;
	if (!config->max_capacity && config->flags & WEIR_CONFIG_ELASTIC)
		config->max_capacity = max(config->capacity,
					   WEIR_DEFAULT_ELASTIC_BYTES /
						   max(config->msg_size, 256U));
	if (!config->capacity)
		config->capacity = min(config->max_capacity ?: U32_MAX,
				       weir_default_capacity(config));
	config->max_capacity = config->max_capacity ?: config->capacity;
	if (config->capacity > config->max_capacity)
		return "the capacity is above the maximum capacity";
	return weir_check_policy(config, config->overflow);
}

/*
 * Takes over the topic's shape; weir_check_config() comes next. @buffers is the
 * capacity of the topic's pool, of which one subscriber by default gets half.
 */
static inline const char *weir_check_subscription(
	struct weir_ioc_config *config, const struct weir_ioc_config *topic,
	u32 buffers)
{
	if (config->type != WEIR_TYPE_QUEUE || topic->type != WEIR_TYPE_TOPIC)
		return "a subscription is a queue that a topic feeds";
	if (config->msg_size || config->priorities ||
	    config->flags & (WEIR_CONFIG_BOUND | WEIR_CONFIG_ONE_SENDER))
		return "a subscription has its topic's sender, size, priorities and pool";
	config->priorities = topic->priorities;
	if (!(topic->flags & WEIR_CONFIG_BOUND)) {
		config->msg_size = topic->msg_size;
		return NULL;
	}
	config->flags |= WEIR_CONFIG_BOUND;
	if (!config->capacity)
		config->capacity = min(config->max_capacity ?: U32_MAX,
				       max(buffers / 2, 1U));
	return NULL;
}

static inline const char *weir_check_dead_letter(
	const struct weir_ioc_config *config,
	const struct weir_ioc_config *target)
{
	if (config->type != WEIR_TYPE_QUEUE ||
	    target->type != WEIR_TYPE_QUEUE ||
	    (config->flags | target->flags) & WEIR_CONFIG_BOUND)
		return "only queues that carry no buffers can have or be a dead-letter queue";
	if (target->msg_size < config->msg_size)
		return "the dead-letter queue's message size is too small";
	if (target->flags & WEIR_CONFIG_ONE_SENDER)
		return "a dead-letter queue cannot be for one sender";
	return NULL;
}

#endif /* WEIR_CONFIG_H */
