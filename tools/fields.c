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
	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");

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

void field_bytes(struct json_object *object, const char *key, const char *bytes,
		 size_t len)
{
	char *text = memcpy(must_calloc(len + 1, 1), bytes, len);

	make_utf8(text, len);
	json_object_object_add(object, key,
			       must_have_memory(
				       json_object_new_string_len(text, len)));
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
	struct json_object *value = json_object_new_uint64(number);

	json_object_object_add(object, key, must_have_memory(value));
}

void print_field(struct json_object *value)
{
	const char *text = value ? json_object_get_string(value) : "-";
	size_t len = (size_t)json_object_get_string_len(value) ?: strlen(text);

	for (size_t i = 0; i < len; i++) {
		unsigned char byte = text[i];
		/* U+0080 to U+009F are controls too. */
		bool wide = byte == 0xc2 && (unsigned char)text[i + 1] < 0xa0;

		putchar(wide || iscntrl(byte) ? '?' : byte);
		i += wide;
	}
}
