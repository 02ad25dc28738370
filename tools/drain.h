/* SPDX-License-Identifier: MIT */
/* A drain's settings and counters, for the commands that show them. */
#ifndef WEIR_TOOLS_DRAIN_H
#define WEIR_TOOLS_DRAIN_H

#include <json-c/json.h>
#include <weir_drain.h>

/* The caller puts the result. */
struct json_object *describe_drain(const struct weir_drain_stat *stat);

#endif /* WEIR_TOOLS_DRAIN_H */
