// SPDX-License-Identifier: MIT
/*
 * Fills in an item's defaults and checks it, with the code that the module
 * itself runs. That needs no device, and creates nothing.
 */
#include <pwd.h>
#include <unistd.h>

#include "../libuser/rehearse.h"
#include "apply.h"
#include "command.h"

#define DEFAULT_MODE 0600
/* Where the flags of the options lie above those of the module. */
#define FLAG_SHIFT __builtin_ctz(WEIR_FAIR / WEIR_CONFIG_FAIR)

static void fall_back(struct item *item, enum setting setting, int64_t number)
{
	if (!item->keys[setting])
		item->want.number[setting] = number;
}

static void shape_access(struct plan *plan, struct item *item)
{
	int64_t *number = item->want.number;
	const struct passwd *owner = NULL;
	const char *fault;

	if (item->keys[KEY_OWNER] && !item->keys[KEY_GROUP])
		owner = getpwuid(number[KEY_OWNER]);
	fall_back(item, KEY_OWNER, geteuid());
	fall_back(item, KEY_GROUP, owner ? owner->pw_gid : getegid());
	fall_back(item, KEY_MODE, DEFAULT_MODE);
	fault = weir_rehearse_mode(number[KEY_MODE]);
	if (fault)
		item_problem(plan, item, KEY_MODE, "%s", fault);
}

static enum setting size_setting(const struct state *state)
{
	return state->kind == KIND_POOL ? KEY_BUF_SIZE : KEY_MSG_SIZE;
}

static struct weir_ioc_config config_of(const struct state *state)
{
	static const uint32_t types[] = {
		[KIND_POOL] = WEIR_TYPE_POOL,
		[KIND_TOPIC] = WEIR_TYPE_TOPIC,
		[KIND_QUEUE] = WEIR_TYPE_QUEUE,
	};
	const int64_t *number = state->number;

	return (struct weir_ioc_config){
		.type = types[state->kind],
		.flags = state_flags(state) >> FLAG_SHIFT |
			 (state->bound ? WEIR_CONFIG_BOUND : 0),
		.capacity = number[KEY_CAPACITY],
		.max_capacity = number[KEY_MAX_CAPACITY],
		.msg_size = number[size_setting(state)],
		.priorities = number[KEY_PRIORITIES],
		.overflow = number[KEY_OVERFLOW],
		.max_deliveries = number[KEY_MAX_DELIVERIES],
		.lease_ns = number[KEY_LEASE],
	};
}

/* The module's checks name no key, so this finds the likeliest. */
static enum setting culprit(const struct item *item, const char *fault)
{
	static const struct {
		const char *words;
		enum setting setting;
	} clues[] = {
		{ "dead-letter", KEY_DEAD_LETTER },
		{ "reject", KEY_OVERFLOW },
		{ "subscription", KEY_TOPIC },
		{ "size", KEY_MSG_SIZE },
		{ "size", KEY_BUF_SIZE },
		{ "payload", KEY_PAYLOAD_SIZE },
		{ "reply", KEY_REPLY_SIZE },
		{ "priorities", KEY_PRIORITIES },
		{ "pool", KEY_POOL },
		{ "core workers", KEY_CORE_WORKERS },
		{ "tasks", KEY_MAX_TASKS },
		{ "capacity", KEY_MAX_CAPACITY },
		{ "capacity", KEY_CAPACITY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(clues); i++) {
		if (item->keys[clues[i].setting] &&
		    strstr(fault, clues[i].words))
			return clues[i].setting;
	}
	return KEY_STATE;
}

static const char *shape_cells(struct item *item)
{
	const struct item *dead_letter = item->links[KEY_DEAD_LETTER];
	const struct item *topic = item->links[KEY_TOPIC];
	const struct item *pool = topic ? topic->links[KEY_POOL] : NULL;
	struct weir_ioc_config config, target, source;
	struct state *want = &item->want;
	const char *fault;

	if (item->keys[KEY_CAPACITY] && !want->number[KEY_CAPACITY])
		return "the capacity must be at least 1";
	want->bound = item->links[KEY_POOL];
	config = config_of(want);
	if (dead_letter)
		target = config_of(&dead_letter->want);
	if (topic)
		source = config_of(&topic->want);
	fault = weir_rehearse_config(&config, dead_letter ? &target : NULL,
				     topic ? &source : NULL,
				     pool ? pool->want.number[KEY_CAPACITY] :
					    0);

	want->bound = config.flags & WEIR_CONFIG_BOUND;
	want->number[KEY_CAPACITY] = config.capacity;
	want->number[KEY_MAX_CAPACITY] = config.max_capacity;
	want->number[size_setting(want)] = want->bound ? 0 : config.msg_size;
	want->number[KEY_PRIORITIES] = config.priorities;
	if (want->kind == KIND_QUEUE)
		want->number[KEY_MAX_DELIVERIES] = config.max_deliveries;
	return fault;
}

static uint32_t said(const struct item *item, enum setting setting)
{
	return item->keys[setting] ? item->want.number[setting] : WEIR_UNSAID;
}

static const char *shape_executor(struct item *item)
{
	int64_t *number = item->want.number;
	struct weir_ioc_config config = {
		.type = WEIR_TYPE_EXECUTOR,
		.flags = item->links[KEY_POOL] ? WEIR_CONFIG_BOUND : 0,
		.max_capacity = number[KEY_MAX_TASKS],
		.max_deliveries = number[KEY_MAX_DELIVERIES],
	};
	struct weir_ioc_crew crew = {
		.keep_alive_ns = item->keys[KEY_KEEP_ALIVE] ?
					 number[KEY_KEEP_ALIVE] :
					 -1,
		.flags = number[KEY_KIND] == WEIR_KERNEL ? WEIR_CREW_KERNEL : 0,
		.core_workers = said(item, KEY_CORE_WORKERS),
		.max_workers = said(item, KEY_MAX_WORKERS),
		.capacity = said(item, KEY_CAPACITY),
		.payload_size = said(item, KEY_PAYLOAD_SIZE),
		.reply_size = said(item, KEY_REPLY_SIZE),
	};
	const char *fault = weir_rehearse_executor(&config, &crew);

	fall_back(item, KEY_KIND, WEIR_SHARED);
	number[KEY_KEEP_ALIVE] = crew.keep_alive_ns;
	number[KEY_CORE_WORKERS] = crew.core_workers;
	number[KEY_MAX_WORKERS] = crew.max_workers;
	number[KEY_CAPACITY] = crew.capacity;
	number[KEY_PAYLOAD_SIZE] = crew.payload_size;
	number[KEY_REPLY_SIZE] = crew.reply_size;
	number[KEY_MAX_TASKS] = config.max_capacity;
	number[KEY_MAX_DELIVERIES] = config.max_deliveries;
	return fault;
}

static void shape_drain(struct plan *plan, struct item *drain)
{
	const struct state *host = &drain->host->want;

	if (host->kind != KIND_QUEUE || host->bound)
		item_problem(plan, drain, KEY_FILE,
			     "only a queue of bytes can be drained");
}

static void shape_timer(struct plan *plan, struct item *timer)
{
	const struct state *host = &timer->host->want;
	bool submits = host->kind == KIND_EXECUTOR;
	int64_t room = host->number[submits ? KEY_PAYLOAD_SIZE : KEY_MSG_SIZE];
	const int64_t *number = timer->want.number;

	fall_back(timer, KEY_AFTER, number[KEY_EVERY]);

	if (host->kind == KIND_POOL || host->bound || host->text[KEY_TOPIC] ||
	    host->number[KEY_ONE_SENDER]) {
		item_problem(
			plan, timer, KEY_STATE,
			"pools, subscriptions, and objects that carry buffers or are for one sender take no timers");
		return;
	}
	if (submits != !!timer->want.text[KEY_TASK])
		item_problem(plan, timer, KEY_TASK,
			     "a timer on an executor, and no other, has a task");
	if (number[KEY_MESSAGE] > room)
		item_problem(plan, timer, KEY_MESSAGE,
			     "it has %lld bytes, and '%s' takes at most %lld",
			     (long long)number[KEY_MESSAGE], timer->object,
			     (long long)room);
	if (number[KEY_PRIORITY] >=
	    (submits ? 1 : host->number[KEY_PRIORITIES]))
		item_problem(plan, timer, KEY_PRIORITY,
			     "'%s' has no such priority; they count from 0",
			     timer->object);
}

void item_check_complete(struct plan *plan, struct item *item)
{
	if (item->want.kind == KIND_DRAIN && !item->want.text[KEY_FILE])
		item_problem(plan, item, KEY_FILE, "a drain needs a file");
	if (item->want.kind == KIND_TIMER &&
	    (item->keys[KEY_EVERY] ? !item->want.number[KEY_EVERY] :
				     !item->keys[KEY_AFTER]))
		item_problem(
			plan, item, KEY_EVERY,
			"a timer needs 'every', with a time above 0, or 'after'");
}

void item_shape(struct plan *plan, struct item *item)
{
	const char *fault;

	if (item->want.kind == KIND_DRAIN) {
		shape_drain(plan, item);
	} else if (item->want.kind == KIND_TIMER) {
		shape_timer(plan, item);
	} else {
		shape_access(plan, item);
		fault = item->want.kind == KIND_EXECUTOR ?
				shape_executor(item) :
				shape_cells(item);
		if (fault)
			item_problem(plan, item, culprit(item, fault), "%s",
				     fault);
	}
}
