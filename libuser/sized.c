// SPDX-License-Identifier: MIT
/* Structures that begin with their size. */
#include "internal.h"

#define SIZE_LIMIT 4096

int weir_sized_read(void *known, size_t size, const void *given,
		    size_t given_size, const char *what)
{
	if (!given && what)
		return weir_fail(-EINVAL, "%s null", what);
	if (given && (given_size < sizeof(u64) || given_size > SIZE_LIMIT))
		return weir_fail(
			-EINVAL,
			"the size field is %zu: set it to the size of its structure",
			given_size);
	for (size_t i = size; given && i < given_size; i++) {
		if (((const u8 *)given)[i])
			return weir_fail(
				-E2BIG,
				"the structure sets fields that this library is too old to know");
	}
	memset(known, 0, size);
	if (given)
		memcpy(known, given, min(size, given_size));
	return 0;
}

int weir_stat_check(const void *stat)
{
	const u32 *size = stat;

	if (size && *size >= sizeof(u64))
		return 0;
	return weir_fail(-EINVAL,
			 "set the size field to the size of its structure");
}

void weir_sized_write(u32 *size, const void *known, size_t known_size)
{
	u32 common = min(*size, known_size);

	memcpy(size, known, common);
	*size = common;
}
