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

#define WEIR_CONFIG_ALL                                      \
	(WEIR_CONFIG_ONE_SENDER | WEIR_CONFIG_ONE_RECEIVER | \
	 WEIR_CONFIG_FAIR | WEIR_CONFIG_ELASTIC)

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
	if (len != strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789"
				"ABCDEFGHIJKLMNOPQRSTUVWXYZ._-"))
		return "a name may only have letters, digits, '.', '_' and '-'";
	return NULL;
}

static inline const char *weir_check_mode(u32 mode)
{
	return mode & ~0666 ? "a mode may only have read and write bits" : NULL;
}

static inline const char *weir_check_overflow(u32 overflow)
{
	return overflow > WEIR_FULL_DISCARD_OLDEST ? "unknown overflow policy" :
						     NULL;
}

/* Also fills in the defaults. */
static inline const char *weir_check_config(struct weir_ioc_config *config)
{
	if (config->flags & ~WEIR_CONFIG_ALL || config->pad)
		return "unknown flags";
	if (config->capacity > WEIR_MAX_CAPACITY ||
	    config->max_capacity > WEIR_MAX_CAPACITY)
		return "a capacity must be at most 16777216";
	if (config->msg_size > WEIR_MAX_MSG_SIZE)
		return "the message size must be at most 16 MiB";
	if (config->priorities > WEIR_MAX_PRIORITIES)
		return "there can be at most 8 priorities";
	if (config->lease_ns > WEIR_DEADLINE_NEVER)
		return "the lease time must not be negative";

	config->msg_size = config->msg_size ?: WEIR_DEFAULT_MSG_SIZE;
	config->priorities = config->priorities ?: 1;
	config->max_deliveries = config->max_deliveries ?:
							  WEIR_DEFAULT_DELIVERIES;
	if (!config->max_capacity && config->flags & WEIR_CONFIG_ELASTIC)
		config->max_capacity = max(config->capacity,
					   WEIR_DEFAULT_ELASTIC_BYTES /
						   max(config->msg_size, 256U));
	if (!config->capacity)
		config->capacity = min(config->max_capacity ?: U32_MAX,
				       WEIR_DEFAULT_CAPACITY);
	config->max_capacity = config->max_capacity ?: config->capacity;

	if (config->capacity > config->max_capacity)
		return "the capacity is above the maximum capacity";
	return weir_check_overflow(config->overflow);
}

static inline const char *weir_check_dead_letter(
	const struct weir_ioc_config *config,
	const struct weir_ioc_config *target)
{
	if (target->msg_size < config->msg_size)
		return "the dead-letter queue's message size is too small";
	if (target->flags & WEIR_CONFIG_ONE_SENDER)
		return "a dead-letter queue cannot be for one sender";
	return NULL;
}

#endif /* WEIR_CONFIG_H */
