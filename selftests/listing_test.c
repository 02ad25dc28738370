// SPDX-License-Identifier: GPL-2.0-only
/* A user's usage, and listings of objects that are corrupt, crowded or going. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <weir_timer.h>
#include <weir_usage.h>

#include "scene_fixtures.h"

#define SOMEONE 61077
#define HOLDS 600

static char output[1 << 18];

/* Returns its status, and leaves what it wrote in @output. */
static int run(const char *command)
{
	FILE *pipe = popen(command, "re");

	CHECK(pipe);
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	return WEXITSTATUS(pclose(pipe));
}

static int count_in_output(const char *part)
{
	int count = 0;

	for (const char *at = output; (at = strstr(at, part)); at++)
		count++;
	return count;
}

static struct weir_usage usage_now(void)
{
	struct weir_usage usage = { .size = sizeof(usage) };

	CHECK_EQ(0, weir_user_usage(scene.w, &usage));
	return usage;
}

TEST_F(once, usage_is_each_users_own)
{
	struct weir_timer_opts timer = { .size = sizeof(timer),
					 .delay_ns = 3600 * SECOND };
	struct weir_usage usage;
	struct weir *local;

	scene_become(SOMEONE, SOMEONE);
	ASSERT_EQ(0, usage_now().objects.used);
	scene_create(NULL, OPTS());
	ASSERT_EQ(0, weir_timer_add(weir_queue_fd(scene.q), "a", &timer));
	ASSERT_EQ(0, weir_timer_add(weir_queue_fd(scene.q), "b", &timer));
	usage = usage_now();
	ASSERT_EQ(1, usage.objects.used);
	ASSERT_EQ(2, usage.timers.used);
	ASSERT_EQ(0, usage.workqueues.used);
	ASSERT_GE(usage.bytes.used, stat_of(scene.q).memory);
	ASSERT_EQ(scene_read_file("/sys/module/weir/parameters/max_user_bytes",
				  ""),
		  usage.bytes.limit);

	scene_become(0, 0);
	scene_become(SOMEONE + 1, SOMEONE);
	ASSERT_EQ(0, usage_now().bytes.used);
	scene_become(0, 0);
	ASSERT_EQ(-EINVAL, weir_user_usage(scene.w, NULL));
	ASSERT_EQ(0, weir_open_local(&local));
	ASSERT_EQ(-EOPNOTSUPP, weir_user_usage(local, &usage));
	weir_close(local);
}

/* Writes over each page of the queue that can be mapped. */
static void corrupt(struct weir_queue *q)
{
	size_t page = getpagesize();
	uint64_t seed = 1;

	for (size_t size = page;; size += page) {
		char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
				    MAP_SHARED, weir_queue_fd(q), 0);

		if (memory == MAP_FAILED)
			return;
		if (!madvise(memory + size - page, page, MADV_POPULATE_WRITE))
			for (size_t i = size - page; i < size; i++)
				memory[i] = random_below(&seed, 256);
		munmap(memory, size);
	}
}

TEST_F(once, a_corrupt_queue_spoils_only_its_own_row)
{
	struct weir_queue *bad;
	struct weir_msg msg;

	ASSERT_EQ(0, scene_try_create(SCENE_NAME ".a", OPTS(), &bad));
	corrupt(bad);
	scene_create(SCENE_NAME ".b", OPTS(.capacity = HOLDS));
	scene_fill(1, HOLDS);
	for (int i = 0; i < HOLDS; i++)
		ASSERT_EQ(0, weir_queue_take(scene.q, &msg, 0));

	ASSERT_EQ(1, run("weir ls 2>&1"));
	ASSERT_EQ(1, count_in_output("cannot read '" SCENE_NAME ".a'"));
	ASSERT_EQ(1, count_in_output(" unreadable\n" SCENE_NAME ".b "));
	ASSERT_EQ(1, run("weir ls --json 2>/dev/null"));
	ASSERT_EQ(1, count_in_output(SCENE_NAME ".a\",\"error\":"));
	ASSERT_EQ(HOLDS, count_in_output("\"held_ns\""));
	ASSERT_EQ(0, run("weir metrics"));
	ASSERT_EQ(1, count_in_output(SCENE_NAME ".a"));
	ASSERT_EQ(1, count_in_output("weir_readable{name=\"" SCENE_NAME
				     ".a\"} 0\n"));
	ASSERT_EQ(1, count_in_output("weir_held{name=\"" SCENE_NAME
				     ".b\",type=\"queue\"} 600\n"));
	ASSERT_EQ(0, run("weir doctor"));
	ASSERT_EQ(1, count_in_output("'weir rm --force " SCENE_NAME ".a'"));
}

/* Each name keeps going, and coming back as a queue or as a pool. */
static void churn(void)
{
	char name[WEIR_NAME_MAX + 1];
	struct weir_pool_opts small = { .size = sizeof(small), .capacity = 1 };
	struct weir_queue *q;
	struct weir_pool *pool;

	for (uint64_t seed = 1;;) {
		snprintf(name, sizeof(name), SCENE_NAME ".%u",
			 random_below(&seed, 3));
		weir_unlink(scene.w, name, 0);
		if (random_below(&seed, 2)) {
			CHECK_EQ(0, scene_try_create(name, OPTS(), &q));
			weir_queue_close(q);
		} else {
			CHECK_EQ(0, weir_pool_create(scene.w, name, &small,
						     &pool));
			weir_pool_close(pool);
		}
	}
}

TEST_F(once, objects_may_go_in_mid_listing)
{
	pid_t churner;

	scene_create(SCENE_NAME ".stays", OPTS());
	churner = actor_start(churn);
	for (unsigned int round = 0; round < 4; round++) {
		ASSERT_EQ(0, run("weir ls"));
		ASSERT_EQ(1, count_in_output(SCENE_NAME ".stays "));
	}
	child_kill(churner);
}

TEST_HARNESS_MAIN
