// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "workshop.h"

static void note_callback(struct workshop *shop)
{
	if (shop->on_callback)
		shop->on_callback(shop->arg);
}

int thing_create(void *arg, void **object)
{
	struct workshop *shop = arg;
	int try = shop->tries++;
	struct thing *thing;

	if (try < TIMED_TRIES)
		shop->tried_at[try] = now_ns();
	note_callback(shop);
	CHECK(++shop->alive <= shop->limit);
	WAIT_UNTIL(!shop->stalled);
	if (shop->failures_left > 0) {
		shop->failures_left--;
		shop->alive--;
		return WORKSHOP_ERROR;
	}
	thing = calloc(1, sizeof(*thing));
	CHECK(thing);
	thing->serial = ++shop->made;
	*object = thing;
	return 0;
}

void thing_destroy(void *arg, void *object)
{
	struct workshop *shop = arg;
	struct thing *thing = object;

	note_callback(shop);
	CHECK(!thing->in_use);
	free(thing);
	CHECK(--shop->alive >= 0);
	shop->destroyed++;
}

bool thing_validate(void *arg, void *object)
{
	struct thing *thing = object;

	note_callback(arg);
	return !thing->invalid;
}

bool thing_reset(void *arg, void *object)
{
	struct thing *thing = object;

	note_callback(arg);
	thing->resets++;
	return !thing->beyond_reset;
}

void expect_backoff(struct workshop *shop)
{
	WAIT_UNTIL(shop->tried_at[TIMED_TRIES - 1]);
	for (int i = 0; i < TIMED_TRIES - 1; i++)
		CHECK(shop->tried_at[i + 1] - shop->tried_at[i] >=
		      MILLISECOND << i);
}

void expect_all_destroyed(struct workshop *shop)
{
	CHECK_EQ(shop->made, shop->destroyed);
	CHECK_EQ(0, shop->alive);
}
