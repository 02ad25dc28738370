// SPDX-License-Identifier: GPL-2.0-only
/* Giving an object to another owner. */
#include "scene_fixtures.h"

#define GIVER 61001
#define TAKER 61002

static int give(struct weir_queue *q, uint32_t fields, uint32_t uid)
{
	return weir_queue_set(q, &(struct weir_settings){
					 .size = sizeof(struct weir_settings),
					 .fields = fields,
					 .capacity = 1,
					 .uid = uid,
				 });
}

TEST_F(once, only_root_gives_an_object_away)
{
	struct weir_queue *q;

	scene_become(GIVER, GIVER);
	scene_create(SCENE_NAME, OPTS());
	ASSERT_EQ(0, give(scene.q, WEIR_SET_UID, GIVER));
	ASSERT_EQ(-EPERM,
		  give(scene.q, WEIR_SET_UID | WEIR_SET_CAPACITY, TAKER));
	CHECK_SAYS("only root");
	ASSERT_EQ(4, stat_of(scene.q).capacity);

	scene_become(0, 0);
	ASSERT_EQ(-EINVAL, give(scene.q, WEIR_SET_CAPACITY, TAKER));
	ASSERT_EQ(-EINVAL, give(scene.q, WEIR_SET_UID, -1));
	ASSERT_EQ(0, give(scene.q, WEIR_SET_UID, TAKER));
	ASSERT_EQ(TAKER, stat_of(scene.q).uid);

	scene_become(GIVER, GIVER);
	ASSERT_EQ(-EACCES, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	ASSERT_EQ(-EPERM, weir_unlink(scene.w, SCENE_NAME, 0));
	scene_become(TAKER, TAKER);
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
}

TEST_HARNESS_MAIN
