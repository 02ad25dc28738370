/* SPDX-License-Identifier: MIT */
/* A snapshot of a property file, and the steps that make one. */
#ifndef WEIR_PROPERTIES_H
#define WEIR_PROPERTIES_H

#include <stdlib.h>
#include <weir_config.h>

#include "internal.h"

struct weir_entry {
	struct weir_property property;
	char *expansion; /* the value, if it had placeholders */
	u8 depth; /* of those */
	bool expanded;
};

struct weir_config {
	refcount_t refs;
	char *file;
	char *strings; /* the keys, and the values as they were written */
	struct weir_entry *entries; /* by key */
	size_t count;
};

/* Bytes that grow. */
struct weir_text {
	char *data;
	size_t len;
	size_t room;
};

/* text.c */

int weir_text_add(struct weir_text *text, const void *data, size_t len);
int weir_text_read(struct weir_text *text, int fd, const char *file);
int weir_utf8_decode(const char *at, const char *end, u32 *code);
char *weir_utf8_encode(char *to, u32 code);

/* Short enough to leave room for the rest of a sentence, and safe to print. */
struct weir_quote {
	char text[88];
};

const char *weir_quote_into(struct weir_quote *quote, const char *text);
const char *weir_quote_path_into(struct weir_quote *quote, const char *path);
/* These last until the end of the enclosing block. */
#define weir_quote(text) weir_quote_into(&(struct weir_quote){}, text)
#define weir_quote_path(path) weir_quote_path_into(&(struct weir_quote){}, path)

#define weir_fail_line(error, file, line, format, ...)                  \
	weir_fail(error, "%s:%u: " format, weir_quote_path(file), line, \
		  ##__VA_ARGS__)
int weir_fail_file(int error, const char *verb, const char *file);

/* properties.c */

int weir_properties_parse(struct weir_config *config, const char *text,
			  size_t len);

/* placeholder.c */

int weir_placeholders_expand(struct weir_config *config);

/* snapshot.c */

struct weir_entry *weir_config_entry(const struct weir_config *config,
				     const char *key);

/* Start with the rest zeroed. */
struct weir_diff {
	const struct weir_config *before;
	const struct weir_config *after;
	const char *prefix;
	const struct weir_property *done_before;
	const struct weir_property *done_after;
	const char *key;
	const char *value; /* NULL if it was removed */
};

bool weir_diff_next(struct weir_diff *diff);
bool weir_config_differs(const struct weir_config *before,
			 const struct weir_config *after, const char *prefix);

/* value.c */

char *weir_trimmed(const char *text);

/* keys.c */

/* Of an object's keys, up to their last dot. */
#define WEIR_PREFIX_MAX 255

struct weir_key {
	char text[WEIR_PREFIX_MAX + 32];
};

int weir_check_prefix(const char *prefix);
const char *weir_key_into(struct weir_key *key, const char *prefix,
			  const char *word);
/* PREFIX.WORD, until the end of the enclosing block. */
#define weir_key(prefix, word) weir_key_into(&(struct weir_key){}, prefix, word)
int weir_check_slips(const struct weir_config *config, const char *prefix,
		     const char *const *known);

#endif /* WEIR_PROPERTIES_H */
