// SPDX-License-Identifier: GPL-2.0-only
/* Property files: syntax, placeholders, typed values, limits and messages. */
#include <kselftest_harness.h>

#include "config_files.h"

static struct weir_config *parse(const char *text)
{
	struct weir_config *config;

	CHECK_EQ(0, weir_config_parse("f", text, strlen(text), &config));
	return config;
}

static char *show(const char *text)
{
	struct weir_config *config = parse(text);
	size_t len;
	char *shown;
	FILE *out = open_memstream(&shown, &len);

	CHECK_EQ(0, weir_config_write(config, out));
	fclose(out);
	weir_config_put(config);
	return shown;
}

static void shows(const char *text, const char *wanted)
{
	char *shown = show(text), *again = show(shown);

	CHECK_TEXT(wanted, shown);
	CHECK_TEXT(wanted, again);
	free(shown);
	free(again);
}

static void refuses(int error, const char *text, const char *message)
{
	struct weir_config *config;

	CHECK_EQ(error, weir_config_parse("f", text, strlen(text), &config));
	CHECK_HAS(message, weir_last_error());
}

TEST(syntax)
{
	shows("", "");
	shows("c 3\n b : 2\na=1\nd\na==4", "a==4\nb=2\nc=3\nd=\n");
	shows("\xef\xbb\xbf# x\\\r\na=1\\\r\n  2\r\r! y\rb=\\\\\r",
	      "a=12\nb=\\\\\n");
	shows("\\#a\\ \\=\\:=\\ \\t\\n\\q", "\\#a\\ \\=\\:=\\ \\t\\nq\n");
	shows("é=\\u00e9\\uD83D\\uDE00", "é=é😀\n");
	shows("a=\x1b[2J\x7f\\u009b\\u202e",
	      "a=\\u001B[2J\\u007F\\u009B\\u202E\n");
}

TEST(bad_bytes_and_escapes)
{
	static const char *const bad[] = { "\xe9",	   "\xc0\x80",
					   "\xed\xa0\x80", "\xf4\x90\x80\x80",
					   "\xe2\x82",	   "\x80" };
	struct weir_config *config;
	char text[32];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		snprintf(text, sizeof(text), "a=1\r\n\r# %s", bad[i]);
		refuses(-EILSEQ, text, "f:3: the byte 0x");
	}
	refuses(-EILSEQ, "\xff\xfez", "f:1: the file is in UTF-16");
	CHECK_EQ(-EILSEQ, weir_config_parse("f", "\na\0=", 4, &config));
	CHECK_HAS("f:2: there is a NUL", weir_last_error());
	refuses(-EINVAL, "a=\\\n C:\\users", "f:2: \\u needs four");
	refuses(-EINVAL, "a=\\u0000", "f:1: \\u0000");
	refuses(-EINVAL, "a=\\uD83Dx", "f:1: \\uD83D is half");
	refuses(-EINVAL, "a=\\uDE00\\uDE00", "f:1: \\uDE00 is half");
}

TEST(placeholders)
{
	shows("a=${b}${b}\nb=<${c}>\nc=1", "a=<1><1>\nb=<1>\nc=1\n");
	shows("a=${x:http://h:1}|${x:}|${x:{${y:2}}}", "a=http://h:1||{2}\n");
	shows("a=${p.${e}:${nowhere}}\ne=x\np.x=", "a=\ne=x\np.x=\n");
	shows("a=$${b} $$ $ {} $$${\nb=${a}",
	      "a=$${b} $$ $ {} $$${\nb=$${b} $$ $ {} $$${\n");
	refuses(-EINVAL, "\na=${b}\nb=${c}", "f:3: b: ${c} is not a key");
	refuses(-EINVAL, "a=${}", "f:1: a: ${} is not a key");
	refuses(-EINVAL, "a=${b:{}", "f:1: a: a ${ has no closing");
	refuses(-ELOOP, "a=${a:1}", "f:1: a: placeholders form a cycle");
	refuses(-ELOOP, "a=${b}\nb=${c}\nc=${b}",
		"f:2: b: placeholders form a cycle: b (line 2) -> c (line 3) -> b");
}

/* Each key has @copies of the next, or with a negative @step of the one before. */
static int parse_chain(int links, int step, int copies, const char *end)
{
	struct weir_config *config = NULL;
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);
	int key = 5000, ret;

	for (; links--; key += step) {
		fprintf(out, "\n%d=", key);
		for (int i = 0; i < copies; i++)
			fprintf(out, "${%d}", key + step);
	}
	fprintf(out, "\n%d=%s", key, end);
	fclose(out);
	ret = weir_config_parse("f", text, len, &config);
	weir_config_put(config);
	free(text);
	return ret;
}

TEST(limits)
{
	char *text = calloc(1, WEIR_CONFIG_BYTES_MAX + 1);
	struct weir_config *config;

	for (int step = -1; step <= 1; step += 2) {
		CHECK_EQ(0, parse_chain(WEIR_CONFIG_DEPTH_MAX, step, 1, "x"));
		CHECK_EQ(-ELOOP,
			 parse_chain(WEIR_CONFIG_DEPTH_MAX + 1, step, 1, "x"));
	}
	CHECK_EQ(0, parse_chain(60, 1, 10, ""));
	CHECK_EQ(-EFBIG, parse_chain(60, 1, 10, "x"));

	for (char *end = stpcpy(text, "a="); end < text + 100000;)
		end = stpcpy(end, "${x:");
	refuses(-ELOOP, text, "more than 64 deep");
	CHECK_EQ(-EFBIG, weir_config_parse("f", text, WEIR_CONFIG_BYTES_MAX + 1,
					   &config));
	free(text);
}

TEST(typed_values)
{
	struct weir_config *config = parse(
		"n = \u00a0-12 \t\nb=Yes\nd=1.5s \u00a0\ns=64 KiB\nm=0660\n"
		"bad=5 # five\nleast=-9223372036854775808\nover=9223372036854775808\nempty=");
	int64_t n = 7;
	uint64_t size;
	mode_t mode;
	bool on;

	CHECK(weir_config_integer(config, "none", 0, 1, &n) == 0 && n == 7);
	CHECK(weir_config_integer(NULL, "n", 0, 1, &n) == 0 && n == 7);
	CHECK(weir_config_integer(config, "n", 0, 1, &n) == -EINVAL && n == 7);
	CHECK_TEXT("f:1: n: it must be at least 0, not -12", weir_last_error());
	CHECK(weir_config_duration(config, "bad", &n) == -EINVAL && n == 7);
	CHECK_HAS("f:6: bad: '5 # five' is not a duration", weir_last_error());
	CHECK_HAS("a comment needs", weir_last_error());
	CHECK_EQ(-EINVAL,
		 weir_config_value(config, "over", WEIR_VALUE_INTEGER, &n));
	CHECK_EQ(-EINVAL, weir_config_size(config, "empty", &size));

	CHECK(weir_config_integer(config, "n", -12, 0, &n) == 1 && n == -12);
	CHECK(weir_config_value(config, "least", WEIR_VALUE_INTEGER, &n) == 1 &&
	      n == INT64_MIN);
	CHECK(weir_config_boolean(config, "b", &on) == 1 && on);
	CHECK(weir_config_duration(config, "d", &n) == 1 &&
	      n == 1500 * MILLISECOND);
	CHECK(weir_config_size(config, "s", &size) == 1 && size == 65536);
	CHECK(weir_config_mode(config, "m", &mode) == 1 && mode == 0660);
	weir_config_put(config);
}

TEST(keys_by_prefix)
{
	static const char *const known[] = { "capacity", "mode", "max-workers",
					     NULL };
	struct weir_config *config = parse(
		"q=0\nq.mode=1\n\nq.capacity=\\\n2\nr.capasity=3\ns.url=4");
	const struct weir_property *p = weir_config_next(config, "q.", NULL);

	CHECK(!strcmp(p->key, "q.capacity") && p->line == 4);
	p = weir_config_next(config, "q.", p);
	CHECK(!strcmp(p->value, "1") && !weir_config_next(config, "q.", p));
	CHECK(!weir_config_find(config, "q."));

	CHECK_EQ(0, weir_config_check_keys(config, "q.", known));
	CHECK_EQ(-EINVAL, weir_config_check_keys(config, "r.", known));
	CHECK_TEXT("f:6: r.capasity: unknown key; did you mean 'r.capacity'?",
		   weir_last_error());
	CHECK_EQ(-EINVAL, weir_config_check_keys(config, "s.", known));
	CHECK_TEXT("f:7: s.url: unknown key", weir_last_error());
	CHECK_TEXT("mode", weir_config_suggest("mdoe", known));
	CHECK_TEXT("max-workers", weir_config_suggest("MAX_WORKER", known));
	weir_config_put(config);
}

TEST(keys_become_settings)
{
	struct weir_config *config = parse(
		"q.capacity=9\nq.overflow=Reject\nq.group=root\n"
		"e.capacity=0\ne.keep-alive=2s\ne.policy=caller-runs\nx.core-workers=3\nx.max-workers=2");
	struct weir_executor_settings ex = { .size = sizeof(ex) };
	struct weir_settings q = { .size = sizeof(q) };

	CHECK_EQ(0, weir_config_settings(config, "q", WEIR_QUEUE, &q));
	CHECK_EQ(WEIR_SET_CAPACITY | WEIR_SET_OVERFLOW | WEIR_SET_GID,
		 q.fields);
	CHECK(q.capacity == 9 && q.overflow == WEIR_OVERFLOW_REJECT && !q.gid);
	CHECK_EQ(-EINVAL, weir_config_settings(config, "e.", WEIR_POOL, &q));
	CHECK_EQ(0, weir_config_executor_settings(config, "e", &ex));
	CHECK_EQ(WEIR_SET_CAPACITY | WEIR_SET_KEEP_ALIVE | WEIR_SET_POLICY,
		 ex.fields);
	CHECK(ex.keep_alive_ns == 2 * SECOND &&
	      ex.policy == WEIR_POLICY_CALLER_RUNS);
	CHECK_EQ(-EINVAL, weir_config_executor_settings(config, "x", &ex));
	CHECK_HAS("f:7: x.core-workers: ", weir_last_error());
	weir_config_put(config);
}

/* Whatever is accepted reads back the same; the sanitizers watch the rest. */
TEST(random_placeholders)
{
	static const char *const pieces[] = { "${",   "${", "}",   "}", "{",
					      "$",    ":",  "a",   "b", "\nb=",
					      "\na=", "\\", "\\u", "é", " " };
	uint64_t seed = 1;
	int accepted = 0;

	for (unsigned int i = 0; i < scaled(5000); i++) {
		struct weir_config *config;
		char text[64], *end = stpcpy(text, "a="), *shown;

		for (int n = random_below(&seed, 14); n; n--)
			end = stpcpy(
				end,
				pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		if (weir_config_parse("f", text, end - text, &config)) {
			CHECK_HAS("f:", weir_last_error());
			continue;
		}
		weir_config_put(config);
		shown = show(text);
		shows(text, shown);
		free(shown);
		accepted++;
	}
	CHECK(accepted > scaled(5000) / 10);
}

TEST_HARNESS_MAIN
