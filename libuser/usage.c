// SPDX-License-Identifier: MIT
/* A user's share of the module's limits. */
#include <weir_usage.h>

#include "internal.h"

static struct weir_allowance convert(struct weir_ioc_allowance in)
{
	return (struct weir_allowance){ in.used, in.limit };
}

int weir_user_usage(struct weir *w, struct weir_usage *usage)
{
	struct weir_ioc_usage in;
	struct weir_usage known;
	int ret = w->local ? weir_fail_local("a user's limits") :
			     weir_stat_check(usage);

	if (ret)
		return ret;
	ret = weir_ioctl(w->fd, WEIR_IOC_USAGE, (uintptr_t)&in);
	if (ret)
		return weir_fail_errno(ret);
	known = (struct weir_usage){
		.bytes = convert(in.bytes),
		.objects = convert(in.objects),
		.members = convert(in.members),
		.parked = convert(in.parked),
		.workqueues = convert(in.workqueues),
		.timers = convert(in.timers),
	};
	weir_stat_out(usage, &known);
	return 0;
}

static bool is_spent(struct weir_ioc_allowance allowance)
{
	return allowance.used >= allowance.limit;
}

/*
 * After -EDQUOT from a call that needed memory, and one each of the WEIR_NEEDS_*
 * in @needs: returns the parameter that refused it.
 */
const char *weir_limit_met(struct weir *w, unsigned int needs)
{
	struct weir_ioc_usage usage;

	if (weir_ioctl(w->fd, WEIR_IOC_USAGE, (uintptr_t)&usage))
		return "a limit";
	if (needs & WEIR_NEEDS_OBJECT && is_spent(usage.objects))
		return "max_user_objects";
	if (needs & WEIR_NEEDS_WORKQUEUE && is_spent(usage.workqueues))
		return "max_user_workqueues";
	return "max_user_bytes";
}
