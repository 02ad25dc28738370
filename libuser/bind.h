/* SPDX-License-Identifier: MIT */
/* What binding an object to a prefix needs to know of the object's kind. */
#ifndef WEIR_BIND_H
#define WEIR_BIND_H

#include "tuning.h"

struct weir_tunable {
	u32 knobs;
	int (*get)(void *object, struct weir_tuning *tuning);
	/*
	 * Whether the object could take @knob as in @wanted, as far as is known
	 * without trying. Records only the reason.
	 */
	int (*check)(void *object, enum weir_knob knob,
		     const struct weir_tuning *wanted);
	int (*set)(void *object, const struct weir_tuning *tuning);
};

int weir_bind(struct weir_watch *watch, const char *name, const char *prefix,
	      const struct weir_tunable *kind, void *object,
	      struct weir_listener **out);

#endif /* WEIR_BIND_H */
