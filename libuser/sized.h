/* SPDX-License-Identifier: MIT */
/*
 * Structures that begin with their size, so that a program may be older or newer
 * than the library. Each call that can fail returns 0 or a recorded error.
 */
#ifndef WEIR_SIZED_H
#define WEIR_SIZED_H

#include "os.h"

int weir_sized_read(void *known, size_t size, const void *given,
		    size_t given_size, const char *what);
void weir_sized_write(u32 *size, const void *known, size_t known_size);

/* Copies the caller's structure to *@known. @what is like "the settings are". */
#define weir_sized_in(known, given, what)                         \
	({                                                        \
		__auto_type sized = (given);                      \
		weir_sized_read(known, sizeof((known)[0]), sized, \
				sized ? sized->size : 0, what);   \
	})

/* The same, where NULL stands for all zeros. */
#define weir_opts_in(known, given) weir_sized_in(known, given, NULL)

/* May the caller's @stat, whose size is a u32, be filled in? */
int weir_stat_check(const void *stat);

/* Fills in as much of it as both sides know, and sets its size to that. */
#define weir_stat_out(stat, known) \
	weir_sized_write(&(stat)->size, known, sizeof((known)[0]))

#endif /* WEIR_SIZED_H */
