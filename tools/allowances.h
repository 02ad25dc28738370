/* SPDX-License-Identifier: MIT */
/* The caller's share of each of the module's limits, by the parameter's name. */
#ifndef WEIR_TOOLS_ALLOWANCES_H
#define WEIR_TOOLS_ALLOWANCES_H

#include <weir_usage.h>

#define ALLOWANCES 6

struct allowance {
	const char *parameter;
	struct weir_allowance amount;
};

/* Returns 0 or the library's error. */
int read_allowances(struct weir *weir, struct allowance all[ALLOWANCES]);
/* From 0 for none; 1 or more once nothing more is allowed. */
double share_used(const struct allowance *allowance);

#endif /* WEIR_TOOLS_ALLOWANCES_H */
