/* SPDX-License-Identifier: MIT */
/* The kernel's timers, for the commands that show them. */
#ifndef WEIR_TOOLS_SCHEDULE_H
#define WEIR_TOOLS_SCHEDULE_H

#include <json-c/json.h>

/*
 * Appends the timers that the caller may see on the object @name, which is open
 * as @fd. Returns 0 or the library's error.
 */
int describe_timers(struct json_object *timers, const char *name, int fd);

#endif /* WEIR_TOOLS_SCHEDULE_H */
