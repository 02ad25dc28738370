/* SPDX-License-Identifier: MIT */
/* JSON fields whose text may be any bytes, like a file's name or a message. */
#ifndef WEIR_TOOLS_FIELDS_H
#define WEIR_TOOLS_FIELDS_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

struct json_object *new_fields(void);
/* These add an empty object or array, and return it to be filled. */
struct json_object *field_group(struct json_object *object, const char *key);
struct json_object *field_list(struct json_object *object, const char *key);
/* Each byte that is not UTF-8 becomes '?'. */
void field_bytes(struct json_object *object, const char *key, const char *bytes,
		 size_t len);
/* The same, but empty text is null. */
void field_text(struct json_object *object, const char *key, const char *text);
/* What a negative errno means, or null for 0. */
void field_error(struct json_object *object, const char *key, int error);
void field_number(struct json_object *object, const char *key, uint64_t number);

/* These give 0, NULL and 0 for a key that is missing or null. */
uint64_t number_at(struct json_object *object, const char *key);
const char *text_at(struct json_object *object, const char *key);
size_t length_at(struct json_object *object, const char *key);
/*
 * Adds up the numbers at those of @keys that @object has, so that one list can
 * serve every type. Returns false if it has none. @keys ends with NULL.
 */
bool sum_at(struct json_object *object, const char *const *keys, uint64_t *sum);
#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The bytes of the control character that begins the UTF-8 @text, or 0. */
size_t control_length(const char *text);
/* Like 12ms or 3.5h: two or three digits, and a unit that options take. */
#define DURATION_SIZE 16
const char *format_duration(char text[DURATION_SIZE], uint64_t ns);
/* For a terminal: "-" for null, and '?' for each control character. */
void print_field(struct json_object *value);

#endif /* WEIR_TOOLS_FIELDS_H */
