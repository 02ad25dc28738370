// SPDX-License-Identifier: MIT
/*
 * What the module would refuse this caller, for lack of a right or past a limit.
 * It decides all of this again; these checks let a run stop before it has begun.
 */
#include <inttypes.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "apply.h"

#define PARAMETERS "/sys/module/weir/parameters/"

static bool capable(unsigned int capability)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3,
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective &
		       CAP_TO_MASK(capability);
}

static bool in_group(gid_t gid)
{
	return gid == getegid() || group_member(gid);
}

bool caller_manages(const struct state *state)
{
	return state->number[KEY_OWNER] == geteuid() || capable(CAP_FOWNER);
}

/* Whether the caller will have any of @access: R_OK or W_OK. */
static bool caller_may(const struct state *state, mode_t access)
{
	mode_t mode = state->number[KEY_MODE];

	if (state->number[KEY_OWNER] == geteuid())
		mode >>= 6;
	else if (in_group(state->number[KEY_GROUP]))
		mode >>= 3;
	return mode & access || capable(CAP_DAC_OVERRIDE);
}

/* A container may not show them. Then the module has the only word. */
static int64_t read_parameter(const char *path, int64_t fallback)
{
	FILE *file = fopen(path, "re");
	char text[32];

	if (!file)
		return fallback;
	if (fgets(text, sizeof(text), file))
		fallback = strtoll(text, NULL, 10);
	fclose(file);
	return fallback;
}

static void check_access(struct plan *plan, struct item *item,
			 enum setting setting, const struct item *other,
			 mode_t access)
{
	if (other && !caller_may(&other->want, access))
		item_problem(plan, item, setting,
			     "the mode of '%s' does not let you %s it",
			     other->name, access & R_OK ? "read" : "write to");
}

static void check_size(struct plan *plan, struct item *item)
{
	const int64_t *number = item->want.number;
	int64_t bytes = number[KEY_MAX_CAPACITY] *
			(number[KEY_MSG_SIZE] + number[KEY_BUF_SIZE]);
	static const int64_t trifle = 1 << 20;

	if (bytes > trifle &&
	    bytes > read_parameter(PARAMETERS "max_user_bytes", INT64_MAX))
		item_problem(plan, item,
			     item->keys[KEY_MAX_CAPACITY] ? KEY_MAX_CAPACITY :
							    KEY_CAPACITY,
			     "it could take %" PRId64
			     " MiB, which is more than " PARAMETERS
			     "max_user_bytes",
			     bytes >> 20);
}

static void check_object(struct plan *plan, struct item *item)
{
	const int64_t *wanted = item->want.number;
	bool fresh = item->action != ACTION_CHANGE;

	if (item->exists && !caller_manages(&item->have)) {
		item_problem(plan, item, KEY_STATE,
			     "'%s' would have to change, and is another user's",
			     item->name);
		return;
	}
	if (item->action == ACTION_REMOVE)
		return;
	if ((fresh ? wanted[KEY_OWNER] != geteuid() :
		     setting_differs(item, KEY_OWNER)) &&
	    !capable(CAP_CHOWN))
		item_problem(plan, item, KEY_OWNER,
			     "only root can give an object to another user");
	else if ((fresh || setting_differs(item, KEY_GROUP)) &&
		 !in_group(wanted[KEY_GROUP]) && !capable(CAP_CHOWN))
		item_problem(plan, item, KEY_GROUP,
			     "you are not in the group %" PRId64,
			     wanted[KEY_GROUP]);
	if (!fresh)
		return;
	check_access(plan, item, KEY_POOL, item->links[KEY_POOL], R_OK);
	check_access(plan, item, KEY_TOPIC, item->links[KEY_TOPIC], R_OK);
	check_access(plan, item, KEY_DEAD_LETTER, item->links[KEY_DEAD_LETTER],
		     W_OK);
	check_size(plan, item);
}

static void check_drain(struct plan *plan, struct item *drain)
{
	const char *fault;

	/* The module shows the path to those who may move or stop the drain. */
	if (drain->exists && !drain->have.text[KEY_FILE])
		item_problem(plan, drain, KEY_FILE,
			     "the drain is another user's, and so is the queue");
	if (drain->action == ACTION_REMOVE)
		return;
	check_access(plan, drain, KEY_FILE, drain->host, R_OK);
	fault = drain_file_check(drain);
	if (fault)
		item_problem(plan, drain, KEY_FILE, "cannot use the file: %s",
			     fault);
}

static void check_timer(struct plan *plan, struct item *timer)
{
	int64_t period_ns = timer->want.number[KEY_EVERY];

	if (timer->action == ACTION_REMOVE)
		return;
	check_access(plan, timer, KEY_STATE, timer->host, W_OK);
	if (timer->host->terminated && !item_goes(timer->host))
		item_problem(plan, timer, KEY_STATE,
			     "'%s' was terminated, and takes nothing more",
			     timer->object);
	if (period_ns &&
	    period_ns / 1000 <
		    read_parameter(PARAMETERS "min_timer_period_us", 0))
		item_problem(plan, timer, KEY_EVERY,
			     "it is shorter than " PARAMETERS
			     "min_timer_period_us");
}

void item_check_rights(struct plan *plan, struct item *item)
{
	if (item->want.kind == KIND_DRAIN)
		check_drain(plan, item);
	else if (item->want.kind == KIND_TIMER)
		check_timer(plan, item);
	else
		check_object(plan, item);
}
