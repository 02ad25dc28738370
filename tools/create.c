// SPDX-License-Identifier: MIT
/* weir create queue, pool and topic */
#include <unistd.h>

#include "create.h"

enum {
	OPT_CAPACITY = FIRST_LONG_KEY,
	OPT_MAX_CAPACITY,
	OPT_ELASTIC,
	OPT_MSG_SIZE,
	OPT_OVERFLOW,
	OPT_PRIORITIES,
	OPT_FAIR,
	OPT_ONE_SENDER,
	OPT_ONE_RECEIVER,
	OPT_LEASE,
	OPT_MAX_DELIVERIES,
	OPT_DEAD_LETTER,
	OPT_POOL,
	OPT_TOPIC,
	OPT_LAZY,
	OPT_SCRUBBED,
	OPT_MODE,
	OPT_GROUP,
	OPT_IF_MISSING,
};

/* clang-format off */

#define MAX_CAPACITY_OPTION \
	{ OPT_MAX_CAPACITY, "max-capacity", "N", "the most that the capacity can become" }
#define MSG_SIZE_OPTION \
	{ OPT_MSG_SIZE, "msg-size", "SIZE", "the longest message (4KiB)" }
#define POOL_OPTION \
	{ OPT_POOL, "pool", "NAME", "carry this pool's buffers, with no copy" }
#define OVERFLOW_OPTION \
	{ OPT_OVERFLOW, "overflow", "POLICY", "when full: " OVERFLOW_NAMES }
#define PRIORITIES_OPTION \
	{ OPT_PRIORITIES, "priorities", "N", "have N priorities, up to 8 (1)" }
#define FAIR_OPTION \
	{ OPT_FAIR, "fair", NULL, "let no newcomer pass a waiter" }
#define ONE_SENDER_OPTION \
	{ OPT_ONE_SENDER, "one-sender", NULL, "refuse a second sending process" }
#define GROUP_OPTION \
	{ OPT_GROUP, "group", "GROUP", "its group (yours)" }
#define IF_MISSING_OPTION \
	{ OPT_IF_MISSING, "if-missing", NULL, "succeed, and change nothing, if NAME exists" }

/* clang-format on */

static const struct option_spec queue_options[] = {
	{ OPT_CAPACITY, "capacity", "N", "room for N messages (1024)" },
	MAX_CAPACITY_OPTION,
	{ OPT_ELASTIC, "elastic", NULL, "grow when full, up to that maximum" },
	MSG_SIZE_OPTION,
	POOL_OPTION,
	OVERFLOW_OPTION,
	PRIORITIES_OPTION,
	{ OPT_TOPIC, "topic", "NAME",
	  "collect what is published to this topic" },
	FAIR_OPTION,
	ONE_SENDER_OPTION,
	{ OPT_ONE_RECEIVER, "one-receiver", NULL,
	  "refuse a second receiving process" },
	{ OPT_LEASE, "lease", "TIME",
	  "take back a message held for this long (never)" },
	{ OPT_MAX_DELIVERIES, "max-deliveries", "N",
	  "set a message aside after N, or " UNLIMITED_NAME " (5)" },
	{ OPT_DEAD_LETTER, "dead-letter", "NAME",
	  "move such messages to this queue" },
	{ OPT_MODE, "mode", "MODE",
	  "read permits receiving, write sending (0600)" },
	GROUP_OPTION,
	IF_MISSING_OPTION,
	{},
};

static const struct option_spec pool_options[] = {
	{ OPT_CAPACITY, "capacity", "N", "have N buffers (16)" },
	MAX_CAPACITY_OPTION,
	{ OPT_MSG_SIZE, "buf-size", "SIZE", "the size of each (4KiB)" },
	{ OPT_LAZY, "lazy", NULL, "commit each page on first use" },
	{ OPT_SCRUBBED, "scrubbed", NULL, "zero buffers between holders" },
	{ OPT_MODE, "mode", "MODE",
	  "read permits reading, both acquiring (0600)" },
	GROUP_OPTION,
	IF_MISSING_OPTION,
	{},
};

static const struct option_spec topic_options[] = {
	{ OPT_CAPACITY, "capacity", "N",
	  "N messages can wait for a full subscriber (64)" },
	MAX_CAPACITY_OPTION,
	MSG_SIZE_OPTION,
	POOL_OPTION,
	OVERFLOW_OPTION,
	PRIORITIES_OPTION,
	FAIR_OPTION,
	ONE_SENDER_OPTION,
	{ OPT_MODE, "mode", "MODE",
	  "read permits subscribing, write publishing (0600)" },
	GROUP_OPTION,
	IF_MISSING_OPTION,
	{},
};

/* What was asked for. A pool's options are among those of a queue. */
struct request {
	const char *name;
	struct weir_queue_opts opts;
	struct weir_topic *topic;
};

/* To the library zero means the default, which is not what was asked for. */
static void refuse_zero(const struct args *args, const char *option)
{
	usage_error(args, "only 'weir set' can give it %s 0", option);
}

mode_t option_first_mode(const struct args *args)
{
	mode_t mode = option_mode(args);

	if (!mode)
		refuse_zero(args, "mode");
	return mode;
}

gid_t option_first_group(const struct args *args)
{
	gid_t gid = option_group(args);

	if (!gid && getegid())
		refuse_zero(args, "group");
	return gid;
}

static void apply_option(struct args *args, int key,
			 struct weir_queue_opts *opts)
{
	switch (key) {
	case OPT_CAPACITY:
		opts->capacity = option_number(args, 1, UINT64_MAX);
		break;
	case OPT_MAX_CAPACITY:
		opts->max_capacity = option_number(args, 1, UINT64_MAX);
		break;
	case OPT_ELASTIC:
		opts->flags |= WEIR_ELASTIC;
		break;
	case OPT_MSG_SIZE:
		opts->msg_size = option_size(args);
		break;
	case OPT_OVERFLOW:
		opts->overflow = option_overflow(args);
		break;
	case OPT_PRIORITIES:
		opts->priorities = option_number(args, 1, UINT32_MAX);
		break;
	case OPT_FAIR:
		opts->flags |= WEIR_FAIR;
		break;
	case OPT_ONE_SENDER:
		opts->flags |= WEIR_ONE_SENDER;
		break;
	case OPT_ONE_RECEIVER:
		opts->flags |= WEIR_ONE_RECEIVER;
		break;
	case OPT_LEASE:
		opts->lease_ns = option_duration(args);
		break;
	case OPT_MAX_DELIVERIES:
		opts->max_deliveries = option_limit(args);
		break;
	case OPT_LAZY:
		opts->flags |= WEIR_LAZY;
		break;
	case OPT_SCRUBBED:
		opts->flags |= WEIR_SCRUBBED;
		break;
	case OPT_MODE:
		opts->mode = option_first_mode(args);
		break;
	case OPT_GROUP:
		opts->gid = option_first_group(args);
		break;
	case OPT_IF_MISSING:
		opts->flags |= WEIR_IF_MISSING;
		break;
	}
}

static struct request read_request(struct args *args)
{
	struct request request = { .opts.size = sizeof(request.opts) };
	const char *dead_letter = NULL, *pool = NULL, *topic = NULL;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_DEAD_LETTER)
			dead_letter = option_text(args);
		else if (key == OPT_POOL)
			pool = option_text(args);
		else if (key == OPT_TOPIC)
			topic = option_text(args);
		else
			apply_option(args, key, &request.opts);
	}
	request.name = operands(args, 1, 1)[0];
	if (pool && topic)
		usage_error(
			args,
			"a subscription has its topic's pool, so choose --pool or --topic");

	if (dead_letter)
		request.opts.dead_letter =
			must_open_queue(dead_letter, WEIR_SEND);
	if (pool)
		request.opts.pool = must_open_as(WEIR_POOL, pool, 0).pool;
	if (topic)
		request.topic = must_open_as(WEIR_TOPIC, topic, 0).topic;
	return request;
}

static enum status run_create_queue(struct args *args)
{
	struct request request = read_request(args);
	struct weir_queue *queue;
	int err;

	if (request.topic)
		err = weir_topic_subscribe(request.topic, request.name,
					   &request.opts, &queue);
	else
		err = weir_queue_create(must_open_device(), request.name,
					&request.opts, &queue);
	return err ? report_weir_error() : STATUS_OK;
}

static enum status run_create_pool(struct args *args)
{
	struct request request = read_request(args);
	const struct weir_pool_opts opts = {
		.size = sizeof(opts),
		.capacity = request.opts.capacity,
		.buf_size = request.opts.msg_size,
		.max_capacity = request.opts.max_capacity,
		.flags = request.opts.flags,
		.mode = request.opts.mode,
		.gid = request.opts.gid,
	};
	struct weir_pool *pool;

	if (weir_pool_create(must_open_device(), request.name, &opts, &pool))
		return report_weir_error();
	return STATUS_OK;
}

static enum status run_create_topic(struct args *args)
{
	struct request request = read_request(args);
	struct weir_topic *topic;

	if (weir_topic_create(must_open_device(), request.name, &request.opts,
			      &topic))
		return report_weir_error();
	return STATUS_OK;
}

const struct command create_queue_command = {
	.name = "create queue",
	.operands = "NAME",
	.summary = "Make a queue that lasts until it is removed",
	.options = queue_options,
	.run = run_create_queue,
};

const struct command create_pool_command = {
	.name = "create pool",
	.operands = "NAME",
	.summary = "Make a pool of shared buffers",
	.options = pool_options,
	.run = run_create_pool,
};

const struct command create_topic_command = {
	.name = "create topic",
	.operands = "NAME",
	.summary = "Make a topic, which gives each message to every subscriber",
	.options = topic_options,
	.run = run_create_topic,
};
