/* SPDX-License-Identifier: GPL-2.0-only */
/* Names that the linker gives. */
#ifndef WEIR_SELFTESTS_COUNTERS_H
#define WEIR_SELFTESTS_COUNTERS_H

/* By counters.ld. */
extern char counters_start[] __attribute__((visibility("hidden")));
extern char counters_end[] __attribute__((visibility("hidden")));

/* By --wrap: the function that writes the counts, and its stand-in. */
void __real___gcov_exit(void);
void __wrap___gcov_exit(void);

#endif /* WEIR_SELFTESTS_COUNTERS_H */
