// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kill storm over a pipeline: from a pool through a bound queue to a topic and
 * its subscribers. A buffer with two owners would show as one that changes.
 */
#include "buffers.h"
#include "scene_fixtures.h"

#define BUFFERS 12
#define ACTORS 8

static atomic_uint *viewed;
static struct handle lasting;

static void produce(void)
{
	for (unsigned int number = getpid();; number++)
		CHECK_EQ(0, bound_send_number(scene.q, number));
}

static void relay(void)
{
	struct weir_buf buf;

	for (;;) {
		CHECK_EQ(0, bound_recv(scene.q, &buf, PATIENCE));
		CHECK(is_filled(buf.data, buf.size, buf.tag));
		CHECK_EQ(0, bound_send(weir_topic_queue(scene.topic), &buf,
				       PATIENCE));
	}
}

static int view_one(struct handle *h, int64_t timeout)
{
	struct weir_msg msg;
	int ret = bound_take(h, &msg, timeout);

	if (ret)
		return ret;
	CHECK(is_filled(msg.data, msg.len, msg.tag));
	++*viewed;
	return door_ack(h, &msg);
}

static void view_lasting(void)
{
	lasting.door = scene.door;
	for (;;)
		CHECK_EQ(0, view_one(&lasting, PATIENCE));
}

static void view_own(void)
{
	int policy = getpid() % 2 * WEIR_OVERFLOW_DISCARD_OLDEST;

	lasting =
		topic_subscribe(NULL, OPTS(.capacity = 2, .overflow = policy));
	view_lasting();
}

static pid_t start(unsigned int place, uint64_t *seed)
{
	static void (*const acts[])(void) = { produce, relay, view_lasting,
					      view_own };

	scene.door = scene_doors[random_below(seed, SCENE_DOORS)];
	return actor_start(acts[place % ARRAY_SIZE(acts)]);
}

static void storm(unsigned int flags)
{
	pid_t actors[ACTORS];
	uint64_t seed = flags;
	struct weir_buf buf;

	viewed = shared_memory(sizeof(*viewed));
	pool_create(NULL, POOL(.capacity = BUFFERS, .flags = flags));
	bound_create(NULL, OPTS(.max_deliveries = WEIR_UNLIMITED));
	topic_create(NULL, OPTS(.pool = scene.pool));
	lasting = topic_subscribe(NULL, OPTS(.max_deliveries = WEIR_UNLIMITED));
	for (int i = 0; i < ACTORS; i++)
		actors[i] = start(i, &seed);

	for (unsigned int round = 0; round < scaled(150); round++) {
		unsigned int victim = random_below(&seed, ACTORS);
		unsigned int before = *viewed;

		WAIT_UNTIL(*viewed > before + 4);
		child_kill(actors[victim]);
		actors[victim] = start(victim, &seed);
	}
	for (int i = 0; i < ACTORS; i++)
		child_kill(actors[i]);

	scene.door = &mapped_door;
	while (!bound_recv(scene.q, &buf, 0))
		CHECK_EQ(0, pool_release(&buf));
	WAIT_UNTIL((view_one(&lasting, 0), !pool_stat().carried));
	pool_expect_free(BUFFERS);
	CHECK(pool_stat().reclaimed);
}

TEST_F_TIMEOUT(once, storm_ends_with_every_buffer_free, 120)
{
	storm(0);
}

TEST_F_TIMEOUT(once, storm_over_a_scrubbed_pool, 120)
{
	storm(WEIR_SCRUBBED | WEIR_LAZY);
}

TEST_HARNESS_MAIN
