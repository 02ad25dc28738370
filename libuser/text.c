// SPDX-License-Identifier: MIT
/* The text of property files: reading it, UTF-8, and escaping it for output. */
#include <unistd.h>

#include "properties.h"

#define ELLIPSIS "..."
#define QUOTED_BYTES 48
#define ESCAPE_SIZE sizeof("\\u0000")

/* A NUL follows the bytes. */
int weir_text_add(struct weir_text *text, const void *data, size_t len)
{
	if (len >= text->room - text->len) {
		size_t room = 2 * (text->len + len + 1);
		char *grown = realloc(text->data, room);

		if (!grown)
			return weir_fail_errno(-ENOMEM);
		text->data = grown;
		text->room = room;
	}
	memcpy(text->data + text->len, data, len);
	text->len += len;
	text->data[text->len] = '\0';
	return 0;
}

int weir_fail_file(int error, const char *verb, const char *file)
{
	const char *quoted = weir_quote_path(file);

	errno = -error;
	return weir_fail(error, "cannot %s %s: %m", verb, quoted);
}

/* Stops once it has more than the parser accepts. The caller frees @text. */
int weir_text_read(struct weir_text *text, int fd, const char *file)
{
	char block[4096];
	ssize_t len;
	int ret;

	do {
		len = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)));
		if (len < 0)
			return weir_fail_file(-errno, "read", file);
		ret = weir_text_add(text, block, len);
	} while (!ret && len && text->len <= WEIR_CONFIG_BYTES_MAX);
	return ret;
}

/*
 * Returns the length of the character, or 0 if it is not UTF-8. mbrtowc() would
 * depend on the program's locale.
 */
int weir_utf8_decode(const char *at, const char *end, u32 *code)
{
	static const u32 least[] = { [2] = 0x80, 0x800, 0x10000 };
	u8 lead = *at;
	int len = 2 + (lead >= 0xe0) + (lead >= 0xf0);

	*code = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead >= 0xf8 || end - at < len)
		return 0;
	*code &= 0x7f >> len;
	for (int i = 1; i < len; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (at[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff ||
	    (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return len;
}

/* Returns the end of what it wrote. */
char *weir_utf8_encode(char *to, u32 code)
{
	static const u8 leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*to++ = leads[more] | code >> 6 * more;
	while (more--)
		*to++ = 0x80 | (code >> 6 * more & 0x3f);
	return to;
}

/* Controls, and what is invisible, ends a line or reorders the text round it. */
static bool is_unsafe(u32 code)
{
	return code < ' ' || (code >= 0x7f && code <= 0xa0) || code == 0x61c ||
	       code == 0x200b || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x206f) || code == 0xfeff;
}

/* Spells the character at *@at safely, and moves past it. */
static const char *escape(char spelling[ESCAPE_SIZE], const char **at)
{
	static const char controls[] = "\t\n\f\r";
	const char *control = strchr(controls, **at);
	u32 code;
	int len = weir_utf8_decode(*at, *at + strnlen(*at, 4), &code);

	if (control)
		sprintf(spelling, "\\%c", "tnfr"[control - controls]);
	else if (!len)
		sprintf(spelling, "\\x%02X", (u8)(*at)[0]);
	else if (is_unsafe(code))
		sprintf(spelling, "\\u%04X", (uint16_t)code);
	else
		*(char *)mempcpy(spelling, *at, len) = '\0';
	*at += len ?: 1;
	return spelling;
}

static void quote_up_to(char *to, size_t room, const char *text)
{
	const char *end = to + room - ESCAPE_SIZE - strlen(ELLIPSIS);
	char spelling[ESCAPE_SIZE];

	while (*text && to < end)
		to = stpcpy(to, escape(spelling, &text));
	stpcpy(to, *text ? ELLIPSIS : "");
}

const char *weir_quote_into(struct weir_quote *quote, const char *text)
{
	quote_up_to(quote->text, QUOTED_BYTES + ESCAPE_SIZE, text);
	return quote->text;
}

/* The end of a long path says the most. */
const char *weir_quote_path_into(struct weir_quote *quote, const char *path)
{
	size_t most = sizeof(quote->text) - ESCAPE_SIZE - 2 * strlen(ELLIPSIS);
	size_t len = strlen(path);
	char *to = quote->text;

	if (len > most) {
		to = stpcpy(to, ELLIPSIS);
		for (path += len - most; (*path & 0xc0) == 0x80;)
			path++;
	}
	quote_up_to(to, quote->text + sizeof(quote->text) - to, path);
	return quote->text;
}

static void write_key(const char *at, FILE *out)
{
	char spelling[ESCAPE_SIZE];

	if (*at == '#' || *at == '!')
		putc('\\', out);
	while (*at) {
		if (strchr("\\ =:", *at))
			putc('\\', out);
		fputs(escape(spelling, &at), out);
	}
}

static void write_value(const char *at, FILE *out)
{
	char spelling[ESCAPE_SIZE];

	if (*at == ' ')
		putc('\\', out);
	while (*at) {
		if (*at == '\\' || (at[0] == '$' && at[1] == '{'))
			putc(*at, out);
		fputs(escape(spelling, &at), out);
	}
}

int weir_config_write(const struct weir_config *config, FILE *out)
{
	const struct weir_property *property = NULL;

	while ((property = weir_config_next(config, "", property))) {
		write_key(property->key, out);
		putc('=', out);
		write_value(property->value, out);
		putc('\n', out);
	}
	if (fflush(out) || ferror(out))
		return weir_fail_file(-(errno ?: EIO), "write", "the settings");
	return 0;
}
