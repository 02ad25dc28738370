/* SPDX-License-Identifier: MIT */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <stdio.h>

#include "rows.h"

struct result {
	double median, min, max; /* NAN if the contender could not run */
	double cpu; /* the median CPU_FIGURE, or NAN */
	const char *note;
};

/* A table on standard output, and the same lines in a file. */
struct report {
	const char *section;
	const char *machine;
	unsigned int runs;
	FILE *tsv;
	unsigned int targets, met;
};

/* Appends to @tsv_path. */
void report_begin(struct report *report, const char *tsv_path);
/* @results has one entry for each of the row's @count contenders. */
void report_row(struct report *report, const struct row *row,
		const struct result *results, unsigned int count);
void report_end(struct report *report);

#endif /* BENCH_REPORT_H */
