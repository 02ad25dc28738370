/* SPDX-License-Identifier: MIT */
/*
 * Structures that begin with their size, so that a program may be older or newer
 * than the library. Each call that can fail returns 0 or a recorded error.
 */
#ifndef WEIR_SIZED_H
#define WEIR_SIZED_H

#include "os.h"

int weir_sized_read(void *known, size_t size, const void *given,
		    size_t given_size);
int weir_sized_check(const u32 *size);
void weir_sized_write(u32 *size, const void *known, size_t known_size);

/* Copies the caller's options to *@known. NULL is all zeros. */
#define weir_opts_in(known, given)                      \
	weir_sized_read(known, sizeof(*(known)), given, \
			(given) ? (given)->size : 0)

/* The same, where there must be some. @what is a literal like "the settings are". */
#define weir_sized_in(known, given, what)       \
	((given) ? weir_opts_in(known, given) : \
		   weir_fail(-EINVAL, what " null"))

/* May the caller's @stat be filled in? */
#define weir_stat_check(stat) weir_sized_check((stat) ? &(stat)->size : NULL)

/* Fills in as much of it as both sides know, and sets its size to that. */
#define weir_stat_out(stat, known) \
	weir_sized_write(&(stat)->size, known, sizeof(*(known)))

#endif /* WEIR_SIZED_H */
