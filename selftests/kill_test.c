// SPDX-License-Identifier: GPL-2.0-only
/* Processes that are killed at random instructions, over and over. */
#include <time.h>

#include "scene_fixtures.h"

#define PRODUCERS 2
#define MAX_TICKETS (1U << 26)

struct parcel {
	uint64_t producer;
	uint64_t ticket;
	uint64_t copies[6]; /* of the ticket, to show a torn message */
};

/* What became of every message, in memory that outlives the killed. */
struct ledger {
	atomic_uint tickets;
	atomic_bool closing;
	uint64_t newest[PRODUCERS];
	bool accepted[MAX_TICKETS];
	bool seen[MAX_TICKETS];
};

static struct ledger *ledger;

/* The parent changes these before each fork. */
static uint64_t seed = 1;
static unsigned int producer;

static void open_ledger(void)
{
	ledger = shared_memory(sizeof(*ledger));
}

/* A timer strikes anywhere, even while the parent has no processor. */
static void die_within(int64_t span)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGKILL };
	struct itimerspec when = {
		.it_value.tv_nsec = 1 + random_below(&seed, span),
	};
	timer_t timer;

	CHECK_EQ(0, timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK_EQ(0, timer_settime(timer, 0, &when, NULL));
}

static pid_t start_victim(void (*act)(void))
{
	seed++;
	return actor_start(act);
}

static void produce_one(void)
{
	struct parcel parcel = { producer, ++ledger->tickets, {} };

	CHECK(parcel.ticket < MAX_TICKETS);
	for (size_t i = 0; i < ARRAY_SIZE(parcel.copies); i++)
		parcel.copies[i] = parcel.ticket;
	CHECK_EQ(0, door_send(&scene.h, &parcel, sizeof(parcel), PATIENCE));
	ledger->accepted[parcel.ticket] = true;
}

static void produce(void)
{
	while (!ledger->closing)
		produce_one();
}

static int consume_one(int64_t timeout)
{
	struct weir_msg msg = {};
	const struct parcel *parcel;
	int ret = door_take(&scene.h, &msg, timeout);

	if (ret)
		return ret;
	parcel = msg.data;
	CHECK_EQ(sizeof(*parcel), msg.len);
	CHECK(parcel->producer < PRODUCERS && parcel->ticket < MAX_TICKETS);
	for (size_t i = 0; i < ARRAY_SIZE(parcel->copies); i++)
		CHECK_EQ(parcel->ticket, parcel->copies[i]);
	/* Only a message that says so may come twice, or late. */
	if (msg.deliveries == 1) {
		CHECK(parcel->ticket > ledger->newest[parcel->producer]);
		ledger->newest[parcel->producer] = parcel->ticket;
	}
	ledger->seen[parcel->ticket] = true;
	return door_ack(&scene.h, &msg);
}

static void consume(void)
{
	while (!ledger->closing) {
		int ret = consume_one(10 * MILLISECOND);

		CHECK(!ret || ret == -ETIMEDOUT);
	}
}

/* Once all others have ended: nothing accepted is lost, and no cell either. */
static void settle(unsigned int first_ticket, unsigned int cells)
{
	struct weir_queue_stat stat = stat_of(scene.q);

	CHECK_EQ(0, stat.held + stat.reserved);
	CHECK_EQ(0, stat.waiting_senders + stat.waiting_receivers);
	for (unsigned int i = 0; i < stat.queued; i++)
		CHECK_EQ(0, consume_one(0));
	for (unsigned int i = first_ticket; i <= ledger->tickets; i++) {
		if (ledger->accepted[i] && !ledger->seen[i])
			FAIL("message %u was lost", i);
	}
	scene_expect_room(cells);
}

/* One in four may die before it has even opened the queue. */
static void reopen_and_consume(void)
{
	bool dies_young = !(seed % 4);
	struct weir_queue *q;

	if (dies_young)
		die_within(3 * MILLISECOND);
	CHECK_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	scene_use(q);
	CHECK_EQ(0, consume_one(PATIENCE));
	if (!dies_young)
		die_within(500 * MICROSECOND);
	consume();
}

TEST_F_TIMEOUT(each_door, consumer_is_killed_1000_times, 300)
{
	pid_t producers[PRODUCERS];

	open_ledger();
	scene_create(SCENE_NAME,
		     OPTS(.capacity = 16, .msg_size = sizeof(struct parcel),
			  .max_deliveries = WEIR_UNLIMITED));
	for (producer = 0; producer < PRODUCERS; producer++)
		producers[producer] = actor_start(produce);
	/* Where system calls are slow, few of the kills find a message held. */
	for (int left = scaled(1000); left > 0 || !stat_of(scene.q).redelivered;
	     left--)
		ASSERT_EQ(KILLED, child_reap(start_victim(reopen_and_consume)));

	wait_for_senders(scene.q, PRODUCERS);
	ledger->closing = true;
	for (int i = 0; i < PRODUCERS; i++)
		ASSERT_EQ(0, consume_one(0));
	for (int i = 0; i < PRODUCERS; i++)
		ASSERT_EQ(0, child_reap(producers[i]));
	ASSERT_EQ(ledger->tickets, stat_of(scene.q).sent);
	settle(1, 16);
}

/* It gets ready first, or it would mostly die of its first page faults. */
static void produce_and_die(void)
{
	struct weir_msg msg = {};

	if (!door_reserve(&scene.h, &msg, 0))
		CHECK_EQ(0, door_abort(&scene.h, &msg));
	die_within(MILLISECOND);
	produce();
}

static void kill_producers(void)
{
	pid_t producers[PRODUCERS];

	for (producer = 0; producer < PRODUCERS; producer++)
		producers[producer] = start_victim(produce_and_die);
	for (int i = 0; i < PRODUCERS; i++)
		CHECK_EQ(KILLED, child_reap(producers[i]));
}

TEST_F_TIMEOUT(each_door, producers_are_killed, 120)
{
	pid_t consumer;

	open_ledger();
	scene_create(NULL,
		     OPTS(.capacity = 16, .msg_size = sizeof(struct parcel)));
	consumer = actor_start(consume);
	for (unsigned int round = scaled(100); round; round--)
		kill_producers();
	ledger->closing = true;
	ASSERT_EQ(0, child_reap(consumer));
	ASSERT_EQ(0, stat_of(scene.q).redelivered);
	settle(1, 16);
}

TEST_F_TIMEOUT(each_door, producers_are_killed_while_the_queue_grows, 120)
{
	const unsigned int cells = 1000;

	open_ledger();
	for (unsigned int round = scaled(40); round; round--) {
		unsigned int first_ticket = ledger->tickets + 1;

		scene_create(NULL, OPTS(.capacity = 1, .max_capacity = cells,
					.msg_size = sizeof(struct parcel),
					.flags = WEIR_ELASTIC));
		kill_producers();
		settle(first_ticket, cells);
	}
}

#define CREATED_CELLS 64

static void create_and_die(void)
{
	die_within(10 * MILLISECOND);
	for (;;) {
		scene_create(SCENE_NAME, OPTS(.capacity = CREATED_CELLS,
					      .msg_size = 4096, .mode = 0640));
		CHECK_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	}
}

TEST_F_TIMEOUT(once, killed_creators_queue_is_whole_or_absent, 120)
{
	for (unsigned int round = scaled(200); round; round--) {
		int ret;

		ASSERT_EQ(KILLED, child_reap(start_victim(create_and_die)));
		ret = weir_queue_open(scene.w, SCENE_NAME, 0, &scene.q);
		if (ret == -ENOENT)
			continue;
		ASSERT_EQ(0, ret);
		ASSERT_EQ(0640, stat_of(scene.q).mode);
		scene_expect_room(CREATED_CELLS);
		ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
		weir_queue_close(scene.q);
		scene.q = NULL;
	}
}

TEST_HARNESS_MAIN
