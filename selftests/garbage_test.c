// SPDX-License-Identifier: GPL-2.0-only
/* Writing over a queue's mapping spoils that queue, and nothing else. */
#include <sys/mman.h>

#include "buffers.h"
#include "scene_fixtures.h"

#define BLOCK_ALIGN 65536
#define MSG_SIZE 16
#define LEASES 4
#define TAINTED "/proc/sys/kernel/tainted"

static uint64_t seed;
static uint64_t *words[1 << 15];
static unsigned int word_count;

/* Lists the words of all the memory that an object has by now. */
static void find_words(int fd, bool only_in_use)
{
	static char *memory;
	static size_t size;
	size_t page = getpagesize();

	if (memory)
		munmap(memory, size);
	for (size = 8 * BLOCK_ALIGN; size; size -= BLOCK_ALIGN) {
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			      fd, 0);
		if (memory != MAP_FAILED)
			break;
	}
	word_count = 0;
	for (char *at = memory; at < memory + size; at += page) {
		uint64_t *word = (uint64_t *)at;

		if (madvise(at, page, MADV_POPULATE_WRITE))
			continue;
		for (; (char *)word < at + page; word++) {
			CHECK(word_count < ARRAY_SIZE(words));
			if (*word || !only_in_use || (char *)word == memory)
				words[word_count++] = word;
		}
	}
	CHECK(word_count);
}

static uint64_t random_word(void)
{
	uint64_t high = random_below(&seed, UINT32_MAX);

	return high << 32 | random_below(&seed, UINT32_MAX);
}

/* Nearly right values get much further into the code than random ones. */
static void scribble(void)
{
	volatile uint64_t *word = words[random_below(&seed, word_count)];

	switch (random_below(&seed, 5)) {
	case 0:
		*word ^= 1ULL << random_below(&seed, 64);
		break;
	case 1:
		*word += (int)random_below(&seed, 9) - 4;
		break;
	case 2:
		*word = *words[random_below(&seed, word_count)];
		break;
	case 3:
		*word = -(uint64_t)random_below(&seed, 2);
		break;
	default:
		*word = random_word();
	}
}

/* Another queue of the same process, and the kernel, must come out as they were. */
struct bystander {
	struct weir_queue *q;
	long taint;
};

static struct bystander place_bystander(void)
{
	scene_create(NULL, OPTS());
	scene_fill(1, 2);
	return (struct bystander){ scene_dup(0), scene_read_file(TAINTED, "") };
}

static void check_bystander(const struct bystander *bystander)
{
	door_close(&scene.h);
	weir_queue_close(scene.q);
	scene.q = bystander->q;
	scene_expect(1, 1);
	scene_expect(2, 1);
	scene_expect_room(4);
	CHECK_EQ(bystander->taint, scene_read_file(TAINTED, ""));
}

TEST_F(each_door, overwritten_queue_gives_errors)
{
	struct bystander bystander = place_bystander();

	for (unsigned int round = 1; round <= scaled(30); round++) {
		struct weir_queue_stat stat = { .size = sizeof(stat) };
		struct weir_msg msg;

		seed = round;
		scene_create(SCENE_NAME, OPTS());
		scene_fill(1, 2);
		msg = scene_take(1);
		find_words(weir_queue_fd(scene.q), false);
		for (unsigned int i = 0; i < word_count; i++)
			*words[i] = random_word();

		ASSERT_EQ(-ESTALE, door_ack(&scene.h, &msg));
		ASSERT_EQ(-EUCLEAN, scene_send(3, PATIENCE));
		ASSERT_EQ(-EUCLEAN, scene_recv(PATIENCE));
		ASSERT_EQ(-EUCLEAN, door_take(&scene.h, &msg, PATIENCE));
		ASSERT_EQ(-EUCLEAN, door_reserve(&scene.h, &msg, PATIENCE));
		ASSERT_EQ(-EUCLEAN, weir_queue_stat(scene.q, &stat));
		CHECK_SAYS("corrupt");
		ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	}
	check_bystander(&bystander);
}

static void create_random_queue(void)
{
	struct weir_queue_opts opts = { .max_capacity = 16,
					.msg_size = MSG_SIZE };

	opts.capacity = 1 + random_below(&seed, 8);
	opts.priorities = 1 + random_below(&seed, 2);
	opts.overflow = random_below(&seed, 4);
	opts.max_deliveries = 1 + random_below(&seed, 3);
	opts.lease_ns = random_below(&seed, 2) * MILLISECOND;
	opts.flags = random_below(&seed, 2) * WEIR_ELASTIC;
	if (!random_below(&seed, 4))
		CHECK_EQ(0, scene_try_create(NULL, opts, &opts.dead_letter));
	scene_create(NULL, opts);
	weir_queue_close(opts.dead_letter);
}

static long do_random_operation(struct weir_msg *lease)
{
	int64_t span = random_below(&seed, 2) * 50 * MICROSECOND;
	struct weir_settings settings = {
		.size = sizeof(settings),
		.fields = WEIR_SET_CAPACITY,
		.capacity = 1 + random_below(&seed, 16),
	};
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	char bytes[4 * MSG_SIZE] = "a message";
	struct weir_msg copy = { .data = bytes, .size = sizeof(bytes) };

	switch (random_below(&seed, 14)) {
	case 0 ... 2:
		return door_send(&scene.h, bytes, MSG_SIZE, span);
	case 3:
		return door_recv(&scene.h, bytes, sizeof(bytes), span);
	case 4 ... 5:
		return door_take(&scene.h, lease, span);
	case 6:
		return door_ack(&scene.h, lease);
	case 7:
		return door_nack(&scene.h, lease, span);
	case 8:
		return door_reserve(&scene.h, lease, span);
	case 9:
		lease->priority = 0;
		return door_commit(&scene.h, lease);
	case 10:
		return weir_queue_peek(scene.q, &copy);
	case 11:
		return weir_queue_requeue(scene.q, 1);
	case 12:
		return weir_queue_set(scene.q, &settings);
	default:
		return weir_queue_stat(scene.q, &stat);
	}
}

static void check_answer(long ret)
{
	CHECK(ret >= 0 || ret == -EUCLEAN || ret == -EAGAIN ||
	      ret == -ETIMEDOUT || ret == -ESTALE || ret == -ENOBUFS ||
	      ret == -EPIPE);
}

/* Any answer will do that a queue could give, but no length beyond a cell's. */
static void use_at_random(unsigned int operations, unsigned int scribbles)
{
	struct weir_msg leases[LEASES] = {};

	for (unsigned int i = 0; i < operations; i++) {
		struct weir_msg *lease = &leases[random_below(&seed, LEASES)];
		long ret = do_random_operation(lease);

		CHECK(ret <= MSG_SIZE && lease->len <= MSG_SIZE);
		check_answer(ret);
		if (random_below(&seed, operations) < scribbles)
			scribble();
	}
}

/* Replacing the queue closes it, which has the module repair the garbage too. */
TEST_F_TIMEOUT(each_door, scribbles_between_calls, 120)
{
	struct bystander bystander = place_bystander();

	for (unsigned int round = 1; round <= scaled(100); round++) {
		seed = round;
		create_random_queue();
		use_at_random(20, 0);
		find_words(weir_queue_fd(scene.q), true);
		use_at_random(80, 1 + round % 16);
		weir_queue_terminate(scene.q);
		use_at_random(10, 2);
	}
	check_bystander(&bystander);
}

static void scribble_for_ever(void)
{
	seed = ~seed;
	for (;;) {
		scribble();
		spin_ns(random_below(&seed, 200) * MICROSECOND);
	}
}

TEST_F_TIMEOUT(each_door, scribbles_during_calls, 120)
{
	struct bystander bystander = place_bystander();

	for (unsigned int round = 1; round <= scaled(20); round++) {
		pid_t scribbler;

		seed = round;
		create_random_queue();
		use_at_random(20, 0);
		find_words(weir_queue_fd(scene.q), true);
		scribbler = actor_start(scribble_for_ever);
		use_at_random(500, 0);
		child_kill(scribbler);
	}
	check_bystander(&bystander);
}

static long use_pool_at_random(struct weir_buf *buf, struct handle *subscriber)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	struct weir_holder holders[16];
	struct weir_msg msg;

	switch (random_below(&seed, 11)) {
	case 0 ... 2:
		return pool_acquire(buf, 50 * MICROSECOND);
	case 3:
		return pool_release(buf);
	case 4:
		return bound_send(scene.q, buf, 0);
	case 5:
		return bound_recv(scene.q, buf, 0);
	case 6:
		return bound_send(weir_topic_queue(scene.topic), buf, 0);
	case 7:
		return bound_take(subscriber, &msg, 0) ?:
			       door_ack(subscriber, &msg);
	case 8:
		return pool_resize(1 + random_below(&seed, 16));
	case 9:
		return weir_pool_holders(scene.pool, 0, holders, 16);
	default:
		return weir_pool_stat(scene.pool, &stat);
	}
}

TEST_F_TIMEOUT(each_door, scribbles_on_a_pool, 120)
{
	struct bystander bystander = place_bystander();

	for (unsigned int round = 1; round <= scaled(30); round++) {
		struct weir_buf bufs[LEASES] = {};
		struct handle subscriber;

		seed = round;
		pool_create(NULL, POOL(.max_capacity = 16, .buf_size = MSG_SIZE,
				       .flags = round % 2 * WEIR_SCRUBBED));
		bound_create(NULL, OPTS(.capacity = 2, .overflow = round % 4));
		topic_create(NULL, OPTS(.pool = scene.pool));
		subscriber = topic_subscribe(NULL, OPTS());
		find_words(weir_pool_fd(scene.pool), true);
		for (int i = 0; i < 120; i++) {
			check_answer(use_pool_at_random(&bufs[i % LEASES],
							&subscriber));
			if (i > 30 && !random_below(&seed, 6))
				scribble();
		}
		/* Nor may the scrubber or the pump go round in circles. */
		if (round <= 2)
			wait_for_idle_kernel();
		door_close(&subscriber);
	}
	check_bystander(&bystander);
}

TEST_HARNESS_MAIN
