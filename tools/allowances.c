// SPDX-License-Identifier: MIT
#include "allowances.h"

int read_allowances(struct weir *weir, struct allowance all[ALLOWANCES])
{
	struct weir_usage usage = { .size = sizeof(usage) };
	int err = weir_user_usage(weir, &usage);

	all[0] = (struct allowance){ "max_user_bytes", usage.bytes };
	all[1] = (struct allowance){ "max_user_objects", usage.objects };
	all[2] = (struct allowance){ "max_user_members", usage.members };
	all[3] = (struct allowance){ "max_user_parked", usage.parked };
	all[4] = (struct allowance){ "max_user_workqueues", usage.workqueues };
	all[5] = (struct allowance){ "max_user_timers", usage.timers };
	return err;
}

double share_used(const struct allowance *allowance)
{
	const struct weir_allowance *amount = &allowance->amount;

	return amount->limit ? (double)amount->used / (double)amount->limit : 1;
}
