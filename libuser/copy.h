/* SPDX-License-Identifier: MIT */
/* Copying what is usually short. */
#ifndef WEIR_COPY_H
#define WEIR_COPY_H

#include "os.h"

/*
 * A call of memcpy() costs more than a short message does, so those go as two
 * overlapping moves of a fixed size.
 */
static __always_inline void weir_copy_ends(u8 *to, const u8 *from, size_t len,
					   size_t half)
{
	memcpy(to, from, half);
	memcpy(to + len - half, from + len - half, half);
}

#define WEIR_SHORT_MAX 64

static __always_inline bool weir_is_short(size_t len)
{
	return len - 8 <= WEIR_SHORT_MAX - 8;
}

static __always_inline void weir_copy_short(void *to, const void *from,
					    size_t len)
{
	if (len >= 32)
		weir_copy_ends(to, from, len, 32);
	else if (len >= 16)
		weir_copy_ends(to, from, len, 16);
	else
		weir_copy_ends(to, from, len, 8);
}

static __always_inline void weir_copy(void *to, const void *from, size_t len)
{
	if (weir_is_short(len))
		weir_copy_short(to, from, len);
	else if (len - 4 < 4)
		weir_copy_ends(to, from, len, 4);
	else if (len)
		memcpy(to, from, len);
}

/* Up to @limit. A name is over before strnlen() would have got going. */
static __always_inline size_t weir_short_len(const char *name, size_t limit)
{
	size_t len = 0;

	while (len < limit && name[len])
		len++;
	return len;
}

#endif /* WEIR_COPY_H */
