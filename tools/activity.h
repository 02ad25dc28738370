/* SPDX-License-Identifier: MIT */
/* The part of a description that every type of object has in the same form. */
#ifndef WEIR_TOOLS_ACTIVITY_H
#define WEIR_TOOLS_ACTIVITY_H

#include <json-c/json.h>

#include "command.h"

/* Adds gauges, waits, holders, drain and timers. Returns 0 or the library's error. */
int describe_activity(struct json_object *object, const char *name,
		      const struct object *source);

#endif /* WEIR_TOOLS_ACTIVITY_H */
