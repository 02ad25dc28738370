// SPDX-License-Identifier: MIT
/* JSON fields whose text may be any bytes. */
#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "fields.h"

static void make_utf8(char *text, size_t len)
{
	iconv_t decoder;

	for (; len && isascii(*text); len--)
		text++;
	if (!len)
		return;
	decoder = iconv_open("WCHAR_T", "UTF-8");
	while (len) {
		wchar_t code = 0;
		size_t room = sizeof(code);
		char *out = (char *)&code, *start = text;

		iconv(decoder, &text, &len, &out, &room);
		if (text == start) {
			*text++ = '?';
			len--;
		} else if (code > 0x10ffff) {
			memset(start, '?', text - start);
		}
	}
	iconv_close(decoder);
}

struct json_object *new_fields(void)
{
	return must_have_memory(json_object_new_object());
}

static struct json_object *add(struct json_object *object, const char *key,
			       struct json_object *value)
{
	json_object_object_add(object, key, must_have_memory(value));
	return value;
}

struct json_object *field_group(struct json_object *object, const char *key)
{
	return add(object, key, json_object_new_object());
}

struct json_object *field_list(struct json_object *object, const char *key)
{
	return add(object, key, json_object_new_array());
}

void field_bytes(struct json_object *object, const char *key, const char *bytes,
		 size_t len)
{
	char *text = memcpy(must_calloc(len + 1, 1), bytes, len);

	make_utf8(text, len);
	add(object, key, json_object_new_string_len(text, len));
	free(text);
}

void field_text(struct json_object *object, const char *key, const char *text)
{
	if (*text)
		field_bytes(object, key, text, strlen(text));
	else
		json_object_object_add(object, key, NULL);
}

void field_error(struct json_object *object, const char *key, int error)
{
	field_text(object, key, error ? strerror(-error) : "");
}

void field_number(struct json_object *object, const char *key, uint64_t number)
{
	add(object, key, json_object_new_uint64(number));
}

uint64_t number_at(struct json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

const char *text_at(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

size_t length_at(struct json_object *object, const char *key)
{
	struct json_object *list = json_object_object_get(object, key);

	return list ? json_object_array_length(list) : 0;
}

bool sum_at(struct json_object *object, const char *const *keys, uint64_t *sum)
{
	bool found = false;

	for (*sum = 0; *keys; keys++) {
		struct json_object *value =
			json_object_object_get(object, *keys);

		found |= !!value;
		*sum += json_object_get_uint64(value);
	}
	return found;
}

size_t control_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;

	/* U+0080 to U+009F are controls too. */
	if (bytes[0] == 0xc2 && bytes[1] < 0xa0)
		return 2;
	return bytes[0] < ' ' || bytes[0] == 0x7f;
}

const char *format_duration(char text[DURATION_SIZE], uint64_t ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "d", 86400e9 }, { "h", 3600e9 }, { "m", 60e9 }, { "s", 1e9 },
		{ "ms", 1e6 },	  { "us", 1e3 },   { "ns", 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double count = (double)ns / units[i].ns;

		if (count >= 1) {
			snprintf(text, DURATION_SIZE, "%.*f%s", count < 9.95,
				 count, units[i].name);
			return text;
		}
	}
	return "0";
}

void print_field(struct json_object *value)
{
	const char *text = value ? json_object_get_string(value) : "-";
	size_t len = (size_t)json_object_get_string_len(value) ?: strlen(text);

	for (size_t i = 0; i < len; i++) {
		size_t control = control_length(text + i);

		putchar(control ? '?' : text[i]);
		i += control > 1;
	}
}
