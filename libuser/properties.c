// SPDX-License-Identifier: MIT
/* The syntax of java.util.Properties: from a file's bytes to sorted entries. */
#include "properties.h"

#define BOM "\xef\xbb\xbf"
#define END_OF_LINE (-1)

struct parser {
	const char *file;
	const char *at;
	const char *end;
	unsigned int line;
	char *to; /* in the snapshot's strings */
};

static bool is_blank(int c)
{
	return c == ' ' || c == '\t' || c == '\f';
}

static bool is_separator(int c)
{
	return c == '=' || c == ':';
}

static bool ends_line(const struct parser *p, const char *at)
{
	return at == p->end || *at == '\n' || *at == '\r';
}

static bool looks_at(const struct parser *p, const char *text)
{
	return (size_t)(p->end - p->at) >= strlen(text) &&
	       !memcmp(p->at, text, strlen(text));
}

/* Goes to the start of the next line. */
static void skip_line(struct parser *p)
{
	while (!ends_line(p, p->at))
		p->at++;
	p->at += looks_at(p, "\r\n") ? 2 : p->at < p->end;
	p->line++;
}

/* Works on a copy, to leave the parser at the start. */
static int check_encoding(struct parser p)
{
	u32 code;
	int len;

	if (looks_at(&p, "\xff\xfe") || looks_at(&p, "\xfe\xff"))
		return weir_fail_line(
			-EILSEQ, p.file, 1,
			"the file is in UTF-16 or UTF-32: save it as UTF-8");
	for (; p.at < p.end; skip_line(&p)) {
		for (; !ends_line(&p, p.at); p.at += len) {
			len = weir_utf8_decode(p.at, p.end, &code);
			if (!len)
				return weir_fail_line(
					-EILSEQ, p.file, p.line,
					"the byte 0x%02X is not UTF-8: if the file is in Latin-1 or the like, save it as UTF-8",
					(u8)*p.at);
			if (!code)
				return weir_fail_line(
					-EILSEQ, p.file, p.line,
					"there is a NUL byte: the file is not text, or is in UTF-16 and must be saved as UTF-8");
		}
	}
	return 0;
}

/* The next byte of the logical line, past any continuations. */
static int peek(struct parser *p)
{
	while (p->at < p->end && *p->at == '\\' && ends_line(p, p->at + 1)) {
		skip_line(p);
		while (p->at < p->end && is_blank(*p->at))
			p->at++;
	}
	return ends_line(p, p->at) ? END_OF_LINE : (u8)*p->at;
}

static bool accept(struct parser *p, int c)
{
	if (peek(p) != c)
		return false;
	p->at++;
	return true;
}

static int skip_blanks(struct parser *p)
{
	while (is_blank(peek(p)))
		p->at++;
	return peek(p);
}

/* Returns the value of four hexadecimal digits, or -1. */
static int read_code_unit(struct parser *p)
{
	int unit = 0;

	for (int i = 0; i < 4; i++, p->at++) {
		int c = peek(p), letter = c | ('a' - 'A');

		if (c >= '0' && c <= '9')
			unit = unit * 16 + c - '0';
		else if (letter >= 'a' && letter <= 'f')
			unit = unit * 16 + letter - 'a' + 10;
		else
			return -1;
	}
	return unit;
}

static int read_unicode_escape(struct parser *p)
{
	int code = read_code_unit(p), low = -1;

	if (code < 0)
		return weir_fail_line(
			-EINVAL, p->file, p->line,
			"\\u needs four hexadecimal digits; for a backslash, write \\\\");
	if (!code)
		return weir_fail_line(-EINVAL, p->file, p->line,
				      "\\u0000 cannot be in a key or a value");
	if (code >= 0xd800 && code < 0xe000) {
		if (code < 0xdc00 && accept(p, '\\') && accept(p, 'u'))
			low = read_code_unit(p);
		if (low < 0xdc00 || low >= 0xe000)
			return weir_fail_line(
				-EINVAL, p->file, p->line,
				"\\u%04X is half of a surrogate pair", code);
		code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
	}
	p->to = weir_utf8_encode(p->to, code);
	return 0;
}

static char unescape(char c)
{
	static const char letters[] = "tnfr";
	const char *letter = strchr(letters, c);

	return letter ? "\t\n\f\r"[letter - letters] : c;
}

static int read_string(struct parser *p, bool is_key, const char **out)
{
	int c, ret = 0;

	*out = p->to;
	while (!ret && (c = peek(p)) != END_OF_LINE) {
		if (is_key && (is_blank(c) || is_separator(c)))
			break;
		p->at++;
		if (c != '\\')
			*p->to++ = c;
		else if (*p->at++ == 'u')
			ret = read_unicode_escape(p);
		else
			*p->to++ = unescape(p->at[-1]);
	}
	*p->to++ = '\0';
	return ret;
}

static int read_entry(struct parser *p, struct weir_text *entries)
{
	struct weir_entry entry = { .property.line = p->line };
	int ret = read_string(p, true, &entry.property.key);

	if (ret)
		return ret;
	if (is_separator(skip_blanks(p))) {
		p->at++;
		skip_blanks(p);
	}
	return read_string(p, false, &entry.property.value) ?:
		       weir_text_add(entries, &entry, sizeof(entry));
}

static int compare_entries(const void *left, const void *right)
{
	const struct weir_property *a = left, *b = right;

	return strcmp(a->key, b->key) ?: (int)(b->line - a->line);
}

/* A key's last definition sorts first, and is the one that counts. */
static void sort_entries(struct weir_config *config, size_t count)
{
	struct weir_entry *entries = config->entries;

	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < count; i++) {
		if (!i || strcmp(entries[i].property.key,
				 entries[i - 1].property.key) != 0)
			entries[config->count++] = entries[i];
	}
}

int weir_properties_parse(struct weir_config *config, const char *text,
			  size_t len)
{
	struct parser p = { config->file, text, text + len, 1, NULL };
	struct weir_text entries = {};
	int c, ret = check_encoding(p);

	if (ret)
		return ret;
	/* At worst "k\n" takes three bytes, and so does a last "k". */
	config->strings = malloc(len + len / 2 + 2);
	if (!config->strings)
		return weir_fail_errno(-ENOMEM);

	for (p.to = config->strings; !ret && p.at < p.end; skip_line(&p)) {
		/* On any line, since files get joined. */
		if (looks_at(&p, BOM))
			p.at += strlen(BOM);
		c = skip_blanks(&p);
		if (c != END_OF_LINE && c != '#' && c != '!')
			ret = read_entry(&p, &entries);
	}
	config->entries = (struct weir_entry *)entries.data;
	if (!ret)
		sort_entries(config, entries.len / sizeof(struct weir_entry));
	return ret;
}
