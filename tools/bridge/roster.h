/* SPDX-License-Identifier: MIT */
/* Keeps a worker running for each route, as the routes change. */
#ifndef WEIR_BRIDGE_ROSTER_H
#define WEIR_BRIDGE_ROSTER_H

#include "route.h"

struct post;

struct roster {
	struct post *posts;
	bool until_end;
};

/* From now on these are the routes. It copies them. */
void roster_assign(struct roster *roster, const struct route *routes,
		   int count);
/* Buries, starts and kills workers. Returns when to call it again, as for poll(). */
int roster_tend(struct roster *roster);
/* Is no worker running, or yet to be started? */
bool roster_is_done(const struct roster *roster);

#endif /* WEIR_BRIDGE_ROSTER_H */
