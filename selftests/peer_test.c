// SPDX-License-Identifier: GPL-2.0-only
/* Writing over an object's mapping spoils that object, and nothing else. */
#include <kselftest_harness.h>

#include "aftermath.h"
#include "peer_subjects.h"
#include "scribble.h"

#define USES 100
#define ROUND_SECONDS 60

static const struct subject *subject;
static struct scribbler *scribbler;

struct tally {
	atomic_ulong uses;
	atomic_ulong rivals_uses;
	atomic_ulong corrupt;
	atomic_ulong scribbles;
};

static struct tally *tally;

static void use_once(void)
{
	static const unsigned char errors[] = {
		EUCLEAN,  EAGAIN, ETIMEDOUT, ESTALE, ENOBUFS,	EPIPE,
		EMSGSIZE, EINVAL, EBUSY,     ENXIO,  ECANCELED,
	};
	long ret = subject->use();

	if (ret < 0 && !memchr(errors, -ret, sizeof(errors)))
		FAIL("a call gave %ld", ret);
	tally->uses++;
	tally->corrupt += ret == -EUCLEAN;
}

static void scribble_once(void)
{
	scribble(scribbler, &seed);
	tally->scribbles++;
}

static void use(unsigned int uses, unsigned int scribbles)
{
	for (unsigned int i = 0; i < uses; i++) {
		use_once();
		if (below(uses) < scribbles)
			scribble_once();
	}
}

static void forget_leases(void)
{
	memset(leases, 0, sizeof(leases));
	memset(bufs, 0, sizeof(bufs));
}

static void use_for_ever(void)
{
	is_rival = true;
	seed = ~seed;
	forget_leases();
	for (;; tally->rivals_uses++)
		use_once();
}

static void scribble_for_ever(void)
{
	int64_t pause = MICROSECOND << below(13);

	for (seed = -seed;; sleep_ns(below(pause)))
		scribble_once();
}

/* Its calls must return too. Its death has the module repair the garbage. */
static void kill_rival(pid_t rival)
{
	unsigned long before = tally->rivals_uses;

	WAIT_UNTIL(tally->rivals_uses > before + 2);
	child_kill(rival);
}

static int run_save(void *arg)
{
	account_use(0);
	CHECK(freopen("/dev/null", "w", stdout) &&
	      freopen("/dev/null", "w", stderr));
	return execlp("weir", "weir", "save", "/tmp/selftest.spoilt", NULL);
}

/* It may leave the object out, but must carry the others. */
static void save(void)
{
	int status = child_reap(child_start(run_save, NULL));

	if (status && status != 3)
		FAIL("the command ended with %d", status);
}

static void play(unsigned int round, bool is_last)
{
	pid_t rival, peer = 0;
	int fd;

	scene.door = scene_doors[below(SCENE_DOORS)];
	forget_leases();
	fd = subject->create();
	use(USES / 4, 0);
	scribbler = scribbler_open(fd);
	rival = actor_start(use_for_ever);
	if (round % 2)
		peer = actor_start(scribble_for_ever);
	use(USES, peer ? 0 : 1 + below(16));
	kill_rival(rival);
	use(USES / 2, 2);
	if (round % 8 == 7)
		save();
	if (peer)
		child_kill(peer);

	/* None of the module's workers may go round in circles. */
	weir_timer_remove(fd, "tick");
	if (is_last || round % 32 == 31)
		wait_for_idle_kernel();
	CHECK_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	scribbler_close(scribbler);
	subject->finish();
}

/* clang-format off */
FIXTURE(peer) {
	uint64_t seed; /* of the round that has begun and not passed */
};

FIXTURE_VARIANT(peer) {
	struct subject subject;
};

FIXTURE_VARIANT_ADD(peer, queue) {
	{ create_queue, use_queue, finish_queue }
};

FIXTURE_VARIANT_ADD(peer, subscription) {
	{ create_subscription, use_subscription, finish_subscription }
};

FIXTURE_VARIANT_ADD(peer, drained) {
	{ create_drained, use_drained, finish_drained }
};

FIXTURE_VARIANT_ADD(peer, pool) {
	{ create_pool, use_pool, finish_pool }
};

FIXTURE_VARIANT_ADD(peer, executor) {
	{ create_executor, use_executor, finish_executor }
};

/* clang-format on */

FIXTURE_SETUP(peer)
{
	subject = &variant->subject;
	tally = shared_memory(sizeof(*tally));
	bystander_place();
	account_use(ACCOUNT_UID);
	scene_begin(&mapped_door);
}

FIXTURE_TEARDOWN_PARENT(peer)
{
	if (self->seed)
		TH_LOG("failed with WEIR_SEED=%ju", (uintmax_t)self->seed);
	remove_everything();
}

TEST_F_TIMEOUT(peer, scribbles_harm_nothing_else, 3600)
{
	int64_t end = now_ns() + usual_or_torture(0, 40) * SECOND;
	unsigned int rounds = 0;

	for (bool is_last = false; !is_last; rounds++) {
		self->seed = first_seed() + rounds;
		seed = self->seed;
		is_last = rounds + 1 >= scaled(10) && now_ns() >= end;
		/* For a call that never returns. */
		alarm(ROUND_SECONDS);
		play(self->seed, is_last);
		ASSERT_TRUE(kernel_is_quiet());
	}
	weir_close(scene.w);
	account_expect_empty(ACCOUNT_UID);
	bystander_check();
	self->seed = 0;
	TH_LOG("%u objects, %lu scribbles, %lu calls, of which %lu found corruption",
	       rounds, tally->scribbles, tally->uses, tally->corrupt);
}

static void expect_corruption(void)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	struct weir_msg msg;

	scene_create(NULL, OPTS());
	scene_fill(1, 2);
	msg = scene_take(1);
	scribbler = scribbler_open(weir_queue_fd(scene.q));
	scribble_all_over(scribbler, &seed);
	scribbler_close(scribbler);

	CHECK_EQ(-ESTALE, door_ack(&scene.h, &msg));
	CHECK_EQ(-EUCLEAN, scene_send(3, PATIENCE));
	CHECK_EQ(-EUCLEAN, scene_recv(PATIENCE));
	CHECK_EQ(-EUCLEAN, door_take(&scene.h, &msg, PATIENCE));
	CHECK_EQ(-EUCLEAN, door_reserve(&scene.h, &msg, PATIENCE));
	CHECK_EQ(-EUCLEAN, weir_queue_stat(scene.q, &stat));
	CHECK_SAYS("corrupt");
}

TEST(overwritten_queue_gives_errors)
{
	scene_begin(&mapped_door);
	for (unsigned int round = 1; round <= scaled(10); round++) {
		for (int door = 0; door < SCENE_DOORS; door++) {
			seed = round;
			scene.door = scene_doors[door];
			expect_corruption();
		}
	}
}

TEST_HARNESS_MAIN
