// SPDX-License-Identifier: MIT
/*
 * A game server whose levels are slow to generate and are played once. Two
 * background threads keep a few ready, so that a match starts at once.
 */
#include <err.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir_objects.h>

#define MATCHES 12
#define READY_LEVELS 4
#define SIDE 24
#define WALL_PERCENT 25
#define PATIENCE_NS 30000000000LL

struct level {
	unsigned int number;
	bool wall[SIDE][SIDE];
};

/* Can a player get from one corner to the other, going only right and down? */
static bool can_be_won(const struct level *level)
{
	bool reached[SIDE] = { true };

	for (int y = 0; y < SIDE; y++) {
		for (int x = 0; x < SIDE; x++)
			reached[x] = !level->wall[y][x] &&
				     (reached[x] || (x && reached[x - 1]));
	}
	return reached[SIDE - 1];
}

/* Runs in the pool's threads, in several at once. */
static int generate(void *arg, void **object)
{
	struct level *level = malloc(sizeof(*level));
	atomic_uint *generated = arg;
	unsigned int seed;

	if (!level)
		return -ENOMEM;
	level->number = (*generated)++;
	seed = level->number;
	do {
		for (int i = 0; i < SIDE * SIDE; i++)
			level->wall[i / SIDE][i % SIDE] = rand_r(&seed) % 100 <
							  WALL_PERCENT;
	} while (!can_be_won(level));
	*object = level;
	return 0;
}

static void scrap(void *arg, void *level)
{
	(void)arg;
	free(level);
}

int main(void)
{
	bool played[MATCHES + READY_LEVELS] = { false };
	atomic_uint generated = 0;
	struct weir_refill_opts opts = {
		.size = sizeof(opts),
		.arg = &generated,
		.create = generate,
		.destroy = scrap,
		.capacity = READY_LEVELS,
		.producers = 2,
	};
	struct weir_refill *levels;

	if (weir_refill_create(&opts, &levels))
		errx(1, "%s", weir_last_error());

	for (int match = 0; match < MATCHES; match++) {
		struct level *level;
		void *object;

		/* Taking a level orders the next. */
		if (weir_refill_take(levels, &object, PATIENCE_NS))
			errx(1, "%s", weir_last_error());
		level = object;
		if (level->number >= MATCHES + READY_LEVELS)
			errx(1, "more levels were made than were ordered");
		if (played[level->number] || !can_be_won(level))
			errx(1, "match %d got a bad level", match);
		played[level->number] = true;
		free(level);
	}

	weir_refill_close(levels);
	printf("%d matches, each on a new level that can be won\n", MATCHES);
	return 0;
}
