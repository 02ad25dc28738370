/* SPDX-License-Identifier: MIT */
/* The one description of an object that weir ls, stat, top and metrics show. */
#ifndef WEIR_TOOLS_DESCRIBE_H
#define WEIR_TOOLS_DESCRIBE_H

#include <json-c/json.h>
#include <weir.h>

/*
 * The keys are listed in docs/operations.md. Returns 0 or the library's error.
 * The caller puts *@out.
 */
int describe(struct weir *weir, const char *name, struct json_object **out);
/*
 * Lends @visit the description of each object that the caller may open, in the
 * order of their names. One that cannot be read has only "name" and "error".
 * Returns 0, or the library's error if the names cannot be listed.
 */
int describe_each(struct weir *weir,
		  void (*visit)(struct json_object *description, void *arg),
		  void *arg);

/* With every control character escaped, and no newline. */
void put_json(struct json_object *value);
void print_json(struct json_object *value);

#endif /* WEIR_TOOLS_DESCRIBE_H */
