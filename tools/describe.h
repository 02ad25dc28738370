/* SPDX-License-Identifier: MIT */
/* A queue's settings and counters, as weir stat and weir ls show them. */
#ifndef WEIR_TOOLS_DESCRIBE_H
#define WEIR_TOOLS_DESCRIBE_H

#include <json-c/json.h>
#include <weir.h>

/* The keys are the fields of @stat. The caller puts the result. */
struct json_object *describe_queue(const struct weir_queue_stat *stat);
void print_json(struct json_object *value);

#endif /* WEIR_TOOLS_DESCRIBE_H */
