// SPDX-License-Identifier: MIT
/* The keys under a prefix, and what an unknown one may be a slip for. */
#include <ctype.h>

#include "properties.h"

#define LONGEST_WORD 64

static bool alike(unsigned char a, unsigned char b)
{
	return tolower(a == '_' ? '-' : a) == tolower(b == '_' ? '-' : b);
}

/* How many letters must be added, dropped, changed or swapped with the next. */
static size_t distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	u8 edits[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			int best;

			if (!i || !j) {
				edits[i][j] = i + j;
				continue;
			}
			best = min(edits[i - 1][j], edits[i][j - 1]) + 1;
			best = min(best, edits[i - 1][j - 1] +
						 !alike(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				best = min(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	}
	return edits[a_len][b_len];
}

const char *weir_config_suggest(const char *word, const char *const *known)
{
	size_t len = strlen(word), fewest = SIZE_MAX;
	const char *nearest = NULL;

	for (; len <= LONGEST_WORD && *known; known++) {
		size_t known_len = strlen(*known), edits;

		if (known_len > LONGEST_WORD)
			continue;
		edits = distance(word, len, *known, known_len);
		if (edits < fewest && edits <= max(known_len / 4, (size_t)1)) {
			fewest = edits;
			nearest = *known;
		}
	}
	return nearest;
}

static bool is_known(const char *word, const char *const *known)
{
	while (*known && strcmp(*known, word) != 0)
		known++;
	return *known;
}

static int check_keys(const struct weir_config *config, const char *prefix,
		      const char *const *known, bool only_slips)
{
	const struct weir_property *property = NULL;

	while ((property = weir_config_next(config, prefix, property))) {
		const char *word = property->key + strlen(prefix), *meant;

		if (is_known(word, known))
			continue;
		meant = weir_config_suggest(word, known);
		if (meant)
			return weir_config_fail(
				config, property->key,
				"unknown key; did you mean '%s%s'?",
				weir_quote(prefix), meant);
		if (!only_slips)
			return weir_config_fail(config, property->key,
						"unknown key");
	}
	return 0;
}

int weir_config_check_keys(const struct weir_config *config, const char *prefix,
			   const char *const *known)
{
	return check_keys(config, prefix ?: "", known, false);
}

/* The program may keep keys of its own beside those of a bound object. */
int weir_check_slips(const struct weir_config *config, const char *prefix,
		     const char *const *known)
{
	return check_keys(config, weir_key(prefix, ""), known, true);
}

int weir_check_prefix(const char *prefix)
{
	if (prefix && strlen(prefix) <= WEIR_PREFIX_MAX)
		return 0;
	return weir_fail(-EINVAL, "the prefix is null, or longer than %d bytes",
			 WEIR_PREFIX_MAX);
}

/* The prefix may be empty, or have its dot already. */
const char *weir_key_into(struct weir_key *key, const char *prefix,
			  const char *word)
{
	size_t len = strlen(prefix);

	snprintf(key->text, sizeof(key->text), "%s%s%s", prefix,
		 len && prefix[len - 1] != '.' ? "." : "", word);
	return key->text;
}
