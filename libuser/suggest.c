// SPDX-License-Identifier: MIT
/* Unknown keys, and the known ones that they may be slips for. */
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

int weir_fail_unknown_key(const struct weir_config *config, const char *key,
			  const char *suggestion)
{
	if (!suggestion)
		return weir_config_fail(config, key, "unknown key");
	return weir_config_fail(config, key, "unknown key; did you mean '%s'?",
				suggestion);
}

static bool is_known(const char *word, const char *const *known)
{
	while (*known && strcmp(*known, word) != 0)
		known++;
	return *known;
}

int weir_config_check_keys(const struct weir_config *config, const char *prefix,
			   const char *const *known)
{
	const struct weir_property *property = NULL;

	while ((property = weir_config_next(config, prefix, property))) {
		const char *word = property->key + strlen(prefix ?: "");

		if (!is_known(word, known))
			return weir_fail_unknown_key(
				config, property->key,
				weir_config_suggest(word, known));
	}
	return 0;
}
