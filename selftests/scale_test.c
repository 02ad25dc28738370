// SPDX-License-Identifier: GPL-2.0-only
/*
 * Many objects, members, waiters and cells, and one user's effect on another.
 * Only the long form, which is ten times as large, judges times.
 */
#include <kselftest_harness.h>
#include <sys/resource.h>
#include <weir_usage.h>

#include "caps.h"

#define KIB 1024L
/* A cgroup counts in batches, and also pays for pages of this program. */
#define NOISE (2 * MIB)
#define MOST_MEMBERS 16383
#define CASE_SECONDS 900

FIXTURE(scale) {
	long saved[LIMITS];
};

FIXTURE_SETUP(scale)
{
	limits_save(self->saved);
	ASSERT_EQ(0,
		  setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 65536, 65536 }));
	scene_begin(&mapped_door);
	cgroup_enter();
}

FIXTURE_TEARDOWN_PARENT(scale)
{
	limits_set(self->saved);
	cgroup_remove();
}

static bool is_long_form(void)
{
	return usual_or_torture(false, true);
}

static unsigned int sized(unsigned int in_long_form)
{
	return usual_or_torture(scaled(in_long_form / 10), in_long_form);
}

static void *new_array(size_t count, size_t size)
{
	void *array = calloc(count, size);

	CHECK(array);
	return array;
}

/* Each use_*() makes @count of a thing and uses all. Returns the memory then. */

static long use_objects(unsigned int count)
{
	struct weir_queue **queues = new_array(count, sizeof(*queues));
	long bytes;

	for (unsigned int i = 0; i < count; i++) {
		CHECK_EQ(0, scene_try_create(NULL, OPTS(), &queues[i]));
		scene.q = queues[i];
		scene_fill(i, 1);
	}
	bytes = cgroup_bytes();
	for (unsigned int i = 0; i < count; i++) {
		scene.q = queues[i];
		scene_expect(i, 1);
		weir_queue_close(scene.q);
	}
	scene.q = NULL;
	free(queues);
	return bytes;
}

static void hold_next(void)
{
	struct weir_msg msg;

	CHECK_EQ(0, weir_queue_take(scene.q, &msg, 0));
	actor_pause();
}

static long use_members(unsigned int count)
{
	pid_t *members = new_array(count, sizeof(*members));
	long bytes;

	scene_create(NULL, OPTS(.capacity = count));
	scene_fill(0, count);
	for (unsigned int i = 0; i < count; i++)
		members[i] = actor_start_paused(hold_next);
	CHECK_EQ(count + 1, stat_of(scene.q).members);
	bytes = cgroup_bytes();
	for (unsigned int i = 0; i < count; i++) {
		child_kill(members[i]);
		scene_expect(i, 2);
	}
	CHECK_EQ(1, stat_of(scene.q).members);
	free(members);
	return bytes;
}

static long use_waiters(unsigned int count)
{
	struct {
		struct weir_future *future;
		uint64_t number;
	} *waiters = new_array(count, sizeof(*waiters));
	long bytes;

	scene_create(NULL, OPTS(.capacity = 1));
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(0, weir_queue_recv_async(scene.q, &waiters[i].number,
						  sizeof(uint64_t),
						  CASE_SECONDS * SECOND,
						  &waiters[i].future));
	CHECK_EQ(count, stat_of(scene.q).waiting_receivers);
	bytes = cgroup_bytes();
	for (unsigned int i = 0; i < count; i++) {
		scene_fill(i, 1);
		CHECK_EQ(sizeof(uint64_t), door_await(waiters[i].future));
		CHECK_EQ(i, waiters[i].number);
	}
	free(waiters);
	return bytes;
}

static long use_cells(unsigned int count)
{
	scene_create(NULL, OPTS(.capacity = count));
	scene_expect_room(count);
	return cgroup_bytes();
}

/* Returns the processor time that it took. */
static long measure(long (*use)(unsigned int count), unsigned int count,
		    long bytes_each)
{
	long bytes, us;

	door_close(&scene.h);
	weir_queue_close(scene.q);
	scene.q = NULL;

	bytes = cgroup_bytes();
	us = cgroup_cpu_us();
	bytes = use(count) - bytes;
	us = cgroup_cpu_us() - us;
	ksft_print_msg("%u: %ld bytes and %.2f us each\n", count, bytes / count,
		       (double)us / count);
	CHECK(bytes <= count * bytes_each + NOISE);
	return us;
}

static void check_growth(long (*use)(unsigned int count), unsigned int many,
			 long bytes_each)
{
	long few_us, many_us;

	/* The first use of any code is slow under emulation. */
	use(1);
	few_us = measure(use, sized(many) / 10, bytes_each);
	many_us = measure(use, sized(many), bytes_each);
	/* Work that grew as the square would take a hundred times as long. */
	if (is_long_form())
		CHECK(many_us < 30 * few_us);
}

TEST_F_TIMEOUT(scale, objects, CASE_SECONDS)
{
	check_growth(use_objects, 8000, 32 * KIB);
}

/* Nearly all of the memory is the process's own. */
TEST_F_TIMEOUT(scale, members, CASE_SECONDS)
{
	check_growth(use_members, 1000, 512 * KIB);
}

TEST_F_TIMEOUT(scale, waiters, CASE_SECONDS)
{
	check_growth(use_waiters, 50000, 2 * KIB);
}

TEST_F_TIMEOUT(scale, cells, CASE_SECONDS)
{
	check_growth(use_cells, 1 << 20, 256);
}

/*
 * Repair. What overtakes what depends on the guest's speed, so the short form
 * checks only that every call succeeds and every message comes back.
 */

#define HOLDERS 4
#define FRESH HOLDERS /* a number that no holder had */

/* With no descriptor its exit repairs nothing, and leaves that to a kernel worker. */
static void hold_without_descriptors(void)
{
	struct weir_msg msg;

	CHECK_EQ(0, weir_queue_take(scene.q, &msg, 0));
	CHECK_EQ(0, close_range(3, ~0U, 0));
	actor_pause();
}

static void start_holders(pid_t *holders, unsigned int count)
{
	scene_fill(0, count);
	for (unsigned int i = 0; i < count; i++)
		holders[i] = actor_start_paused(hold_without_descriptors);
}

static void kill_holders(const pid_t *holders, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(0, kill(holders[i], SIGKILL));
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(KILLED, child_reap(holders[i]));
}

/* The debug kernel takes longer still over a tenth of the cells. */
static void create_large_queue(void)
{
	scene_create(NULL, OPTS(.capacity = scaled(1000000)));
}

/* How many repairs had @enough round trips, each with the queue's lock, since the last. */
static unsigned int repairs_with_traffic(unsigned int enough)
{
	unsigned int returned = 0, trips = 0, repairs = 0;
	int64_t number, since = now_ns();
	pid_t holders[HOLDERS];

	start_holders(holders, HOLDERS);
	kill_holders(holders, HOLDERS);
	while (returned < HOLDERS) {
		CHECK(now_ns() - since < PATIENCE);
		CHECK_EQ(0, scene_send(FRESH, 0));
		CHECK_EQ(0, scene_ioctl(weir_queue_fd(scene.q), WEIR_IOC_KICK,
					NULL));
		while ((number = scene_recv(0)) != FRESH) {
			CHECK(number >= 0);
			if (returned++ && trips >= enough)
				repairs++;
			trips = 0;
		}
		trips++;
	}
	return repairs;
}

TEST_F_TIMEOUT(scale, large_queue_is_served_during_its_repair, CASE_SECONDS)
{
	create_large_queue();
	/* A few trips could also slip in between two repairs. */
	WAIT_UNTIL(repairs_with_traffic(2000) == HOLDERS - 1 ||
		   !is_long_form());
}

/* Is the repair of @small done while that of @large, which began first, goes on? */
static bool small_repair_overtakes(struct weir_queue *large,
				   struct weir_queue *small)
{
	pid_t holders[HOLDERS], other;
	unsigned int returned = 0;
	uint64_t number;

	become_user(1);
	scene.q = small;
	start_holders(&other, 1);
	become_user(0);
	scene.q = large;
	start_holders(holders, HOLDERS);

	kill_holders(holders, HOLDERS);
	kill_holders(&other, 1);
	CHECK_EQ(sizeof(number),
		 weir_queue_recv(small, &number, sizeof(number), PATIENCE));
	while (scene_recv(0) >= 0)
		returned++;
	for (unsigned int i = returned; i < HOLDERS; i++)
		CHECK(scene_recv(PATIENCE) >= 0);
	return returned < HOLDERS;
}

TEST_F_TIMEOUT(scale, repair_does_not_wait_for_another_users, CASE_SECONDS)
{
	struct weir_queue *small;

	become_user(1);
	ASSERT_EQ(0, scene_try_create(NULL, OPTS(), &small));
	become_user(0);
	create_large_queue();
	WAIT_UNTIL(small_repair_overtakes(scene.q, small) || !is_long_form());
}

/* Exhaustion */

static struct weir_usage usage_now(void)
{
	struct weir_usage usage = { .size = sizeof(usage) };

	CHECK_EQ(0, weir_user_usage(scene.w, &usage));
	return usage;
}

static void create_until_refused(struct weir_queue_opts opts, enum limit limit)
{
	struct weir_queue *q;
	int ret;

	while (!(ret = scene_try_create(NULL, opts, &q)))
		;
	limit_check_met(limit, ret);
}

static void park_until_refused(void)
{
	struct weir_future *future;
	int ret;

	while (!(ret = weir_queue_recv_async(scene.q, NULL, 0, WEIR_FOREVER,
					     &future)))
		;
	CHECK_EQ(-EDQUOT, ret);
}

/* The long form has the module's own limits. */
TEST_F_TIMEOUT(scale, user_at_every_limit_leaves_room_for_another, CASE_SECONDS)
{
	long bytes = sized(self->saved[LIMIT_BYTES]);
	long objects = sized(self->saved[LIMIT_OBJECTS]);
	long parked = sized(self->saved[LIMIT_PARKED]);
	struct weir_queue *spare;

	limit_set(LIMIT_BYTES, bytes);
	limit_set(LIMIT_OBJECTS, objects);
	limit_set(LIMIT_PARKED, parked);
	become_user(0);
	scene_create(NULL, OPTS());
	park_until_refused();
	/* Leaves just the memory for the most objects. */
	ASSERT_EQ(0, scene_try_create(NULL,
				      OPTS(.capacity = objects,
					   .msg_size =
						   2 * stat_of(scene.q).memory),
				      &spare));
	create_until_refused(OPTS(.capacity = 1, .msg_size = MIB), LIMIT_BYTES);
	weir_queue_close(spare);
	create_until_refused(OPTS(), LIMIT_OBJECTS);

	ASSERT_EQ(objects, usage_now().objects.used);
	ASSERT_EQ(parked, usage_now().parked.used);
	ASSERT_LE(usage_now().bytes.used, bytes);
	ksft_print_msg(
		"%ld MiB with %ld objects and %ld requests, where max_user_bytes is %ld MiB\n",
		cgroup_peak_bytes() / MIB, objects, parked, bytes / MIB);
	ASSERT_LE(cgroup_peak_bytes(), bytes + bytes / 4 + NOISE);

	become_user(1);
	scene.q = NULL;
	use_members(2);
	use_waiters(2);
}

static void join_and_pause(void)
{
	CHECK_EQ(-EAGAIN, scene_recv(0));
	actor_pause();
}

/* Only the long form has enough processes to meet the limit. */
TEST_F_TIMEOUT(scale, crowd_of_members, CASE_SECONDS)
{
	unsigned int count = usual_or_torture(scaled(20), MOST_MEMBERS);
	pid_t *members = new_array(count, sizeof(*members));

	if (is_long_form())
		scene_write_file("/proc/sys/kernel/threads-max", "%d",
				 2 * MOST_MEMBERS);
	scene_create(NULL, OPTS());
	for (unsigned int i = 0; i < count; i++)
		members[i] = actor_start_paused(join_and_pause);
	ASSERT_EQ(count, stat_of(scene.q).members);
	if (count == MOST_MEMBERS) {
		ASSERT_EQ(-EUSERS, scene_send(1, 0));
		CHECK_SAYS("16383 processes");
	}
	child_kill(members[--count]);
	scene_expect_room(4);
	while (count)
		child_kill(members[--count]);
	ASSERT_EQ(1, stat_of(scene.q).members);
}

TEST_HARNESS_MAIN
