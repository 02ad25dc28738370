/* SPDX-License-Identifier: MIT */
/* An object's settings and counters, as weir stat and weir ls show them. */
#ifndef WEIR_TOOLS_DESCRIBE_H
#define WEIR_TOOLS_DESCRIBE_H

#include <json-c/json.h>
#include <weir.h>

/*
 * The keys are "type" and the fields of the object's stat structure. Returns 0
 * or the library's error. The caller puts *@out.
 */
int describe(struct weir *weir, const char *name, struct json_object **out);
void print_json(struct json_object *value);

#endif /* WEIR_TOOLS_DESCRIBE_H */
