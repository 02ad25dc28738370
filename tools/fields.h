/* SPDX-License-Identifier: MIT */
/* JSON fields whose text may be any bytes, like a file's name or a message. */
#ifndef WEIR_TOOLS_FIELDS_H
#define WEIR_TOOLS_FIELDS_H

#include <json-c/json.h>
#include <stdint.h>

/* Each byte that is not UTF-8 becomes '?'. */
void field_bytes(struct json_object *object, const char *key, const char *bytes,
		 size_t len);
/* The same, but empty text is null. */
void field_text(struct json_object *object, const char *key, const char *text);
/* What a negative errno means, or null for 0. */
void field_error(struct json_object *object, const char *key, int error);
void field_number(struct json_object *object, const char *key, uint64_t number);
/* For a terminal: "-" for null, and '?' for each control character. */
void print_field(struct json_object *value);

#endif /* WEIR_TOOLS_FIELDS_H */
