/* SPDX-License-Identifier: MIT */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "util.h"

/*
 * A run is the command "PROGRAM ARGUMENTS VARIANT", in the driver's folder and
 * with the row's arguments. It prints its figures, from the first of enum figure
 * on, or "nan" if it cannot run here; and perhaps a note after them.
 */
struct contender {
	const char *name;
	const char *program;
	const char *variant; /* optional */
	bool unranked; /* shown, but left out of the ratio */
};

#define USUAL_TARGET 2

struct unit {
	const char *name;
	bool less_is_better;
};

enum setting {
	IDLE_MACHINE,
	ONE_CORE,
	BUSY_NEIGHBOUR /* another process spins meanwhile */
};

struct row {
	const char *name;
	const char *arguments;
	const struct unit *unit;
	struct contender weir;
	const struct contender *peers; /* ends with an empty entry */
	/*
	 * How many times better than the best peer weir should be, or 0 for
	 * USUAL_TARGET. In a row without peers, the most that its figure may be.
	 */
	double target;
	double enough; /* a rate that meets the target at any ratio, or 0 */
	unsigned int max_runs; /* for a row that takes long; 0 for no limit */
	enum setting setting;
	/* Any but the main one comes from the row before, if that ran the same. */
	enum figure figure;
};

static inline unsigned int runs_of(const struct row *row, unsigned int wanted)
{
	return row->max_runs && row->max_runs < wanted ? row->max_runs : wanted;
}

/* weir comes first. */
static inline const struct contender *contender_at(const struct row *row,
						   unsigned int index)
{
	return index ? &row->peers[index - 1] : &row->weir;
}

/* Both end with an empty row. Only the first needs the module. */
extern const struct row guest_rows[];
extern const struct row native_rows[];

#endif /* BENCH_ROWS_H */
