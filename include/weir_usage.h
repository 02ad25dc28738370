/* SPDX-License-Identifier: MIT */
/* How much of what the module allows a user is in use. */
#ifndef WEIR_USAGE_H
#define WEIR_USAGE_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* @used is above @limit if root has lowered that since. */
struct weir_allowance {
	uint64_t used;
	uint64_t limit;
};

/* Each limit is the module's parameter max_user_FIELD. */
struct weir_usage {
	uint32_t size; /* set it to sizeof(struct weir_usage) */
	uint32_t reserved;
	struct weir_allowance bytes;
	struct weir_allowance objects;
	struct weir_allowance members;
	struct weir_allowance parked;
	struct weir_allowance workqueues;
	struct weir_allowance timers;
};

/*
 * What is charged to the caller's effective user, in all processes and name
 * spaces. Inside a user namespace that a user other than root made, it is that
 * user.
 * -EOPNOTSUPP for a local context, which has no such limits.
 */
int weir_user_usage(struct weir *w, struct weir_usage *usage);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_USAGE_H */
