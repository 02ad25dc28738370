// SPDX-License-Identifier: GPL-2.0-only
/* What is particular to local mode: who keeps the time, and what it refuses. */
#include <errno.h>
#include <kselftest_harness.h>
#include <signal.h>

#include "../libuser/timerqueue.h"
#include "future_util.h"

/* With no thread and no kernel, one of these has to notice that time is up. */
enum keeper {
	SLEEPER,
	POLLER,
	CALLER
};

FIXTURE(clock) {
	struct weir *w;
	struct weir_queue *q;
};

FIXTURE_VARIANT(clock) {
	enum keeper keeper;
	unsigned int flags;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(clock, sleeper) { SLEEPER, 0 };
FIXTURE_VARIANT_ADD(clock, poller) { POLLER, 0 };
FIXTURE_VARIANT_ADD(clock, caller) { CALLER, 0 };
FIXTURE_VARIANT_ADD(clock, sleeper_no_map) { SLEEPER, WEIR_NO_MAP };
FIXTURE_VARIANT_ADD(clock, caller_no_map) { CALLER, WEIR_NO_MAP };
/* clang-format on */

FIXTURE_SETUP(clock)
{
	CHECK_EQ(0, weir_open_local(&self->w));
	self->q = number_queue(self->w, 1, variant->flags);
}

FIXTURE_TEARDOWN(clock)
{
	weir_queue_close(self->q);
	weir_close(self->w);
}

/* Waits for @f the way @keeper would, and returns its result. */
static int64_t await(struct weir *w, struct weir_future *f, enum keeper keeper)
{
	if (keeper == CALLER)
		WAIT_UNTIL(weir_future_poll(f));
	while (keeper == POLLER && weir_future_result(f) == -EINPROGRESS) {
		CHECK(is_readable(weir_fd(w), PATIENCE));
		CHECK_EQ(0, weir_dispatch(w, 0));
	}
	return outcome(f);
}

/* Expects the second delivery of a message, a MOMENT or more after @start. */
static void expect_again(FIXTURE_DATA(clock) * self, enum keeper keeper,
			 int64_t start)
{
	struct weir_future *f;
	struct weir_msg msg;

	if (keeper == SLEEPER) {
		CHECK_EQ(0, weir_queue_take(self->q, &msg, WEIR_FOREVER));
	} else if (keeper == CALLER) {
		WAIT_UNTIL(!weir_queue_take(self->q, &msg, 0));
	} else {
		CHECK_EQ(0, weir_queue_take_async(self->q, &msg, WEIR_FOREVER,
						  &f));
		CHECK_EQ(0, await(self->w, f, keeper));
	}
	CHECK(now_ns() - start >= MOMENT);
	CHECK_EQ(2, msg.deliveries);
}

TEST_F(clock, a_delayed_message_comes_back)
{
	int threads = count_entries("/proc/self/task");
	struct weir_msg msg;
	int64_t start;

	put_number(self->q, 1);
	CHECK_EQ(0, weir_queue_take(self->q, &msg, 0));
	start = now_ns();
	CHECK_EQ(0, weir_queue_nack(self->q, &msg, MOMENT));
	expect_again(self, variant->keeper, start);
	CHECK_EQ(threads, count_entries("/proc/self/task"));
}

TEST_F(clock, a_lease_expires)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.lease_ns = MOMENT,
		.flags = variant->flags,
	};
	struct weir_msg msg;
	int64_t start;

	weir_queue_close(self->q);
	CHECK_EQ(0, weir_queue_create(self->w, NULL, &opts, &self->q));
	put_number(self->q, 1);
	start = now_ns();
	CHECK_EQ(0, weir_queue_take(self->q, &msg, 0));
	expect_again(self, variant->keeper, start);
	CHECK_EQ(-ESTALE, weir_queue_ack(self->q, &msg));
}

TEST_F(clock, deadlines_pass_on_every_queue)
{
	struct weir_queue *queues[8];
	struct weir_future *futures[8];
	int64_t start = now_ns();
	int number;

	for (int i = 0; i < 8; i++) {
		queues[i] = number_queue(self->w, 1, variant->flags);
		futures[i] =
			recv_later(queues[i], &number, (8 - i) * MOMENT / 4);
	}
	/* A queue that goes must take its time with it, and no other's. */
	weir_queue_close(queues[0]);
	CHECK(outcome(futures[0]) < 0);
	for (int i = 7; i > 0; i--) {
		CHECK_EQ(-ETIMEDOUT,
			 await(self->w, futures[i], variant->keeper));
		CHECK(now_ns() - start >= (8 - i) * MOMENT / 4);
		weir_queue_close(queues[i]);
	}
	CHECK(!is_readable(weir_fd(self->w), MOMENT));
}

TEST_F(clock, an_overdue_send_stays_out_though_nobody_looked)
{
	struct weir_future *f;

	put_number(self->q, 0);
	f = send_later(self->q, 1, MOMENT);
	sleep_ns(MOMENT);
	CHECK_EQ(0, get_number(self->q, 0));
	CHECK_EQ(-ETIMEDOUT, await(self->w, f, variant->keeper));
	CHECK_EQ(-EAGAIN, get_number(self->q, 0));
}

FIXTURE(local) {
	struct weir *w;
	struct weir_queue *q;
};

FIXTURE_SETUP(local)
{
	CHECK_EQ(0, weir_open_local(&self->w));
	self->q = number_queue(self->w, 1, 0);
}

FIXTURE_TEARDOWN(local)
{
	weir_queue_close(self->q);
	weir_close(self->w);
}

static long get_patiently(void *q)
{
	return get_number(q, PATIENCE);
}

TEST_F(local, a_sleeper_hears_of_a_timer_that_is_set_later)
{
	struct call receiver;
	struct weir_msg msg;

	put_number(self->q, 7);
	CHECK_EQ(0, weir_queue_take(self->q, &msg, 0));
	call_start(&receiver, get_patiently, self->q);
	wait_for_receivers(self->q, 1);
	CHECK_EQ(0, weir_queue_nack(self->q, &msg, MOMENT));
	CHECK_EQ(7, call_finish(&receiver));
}

static void ignore(int signal)
{
}

TEST_F(local, a_timed_wait_honours_sa_restart)
{
	struct sigaction action = { .sa_handler = ignore,
				    .sa_flags = SA_RESTART };
	struct call receiver;

	CHECK_EQ(0, sigaction(SIGUSR2, &action, NULL));
	call_start(&receiver, get_patiently, self->q);
	wait_for_receivers(self->q, 1);
	for (int i = 0; i < 20; i++) {
		pthread_kill(receiver.thread, SIGUSR2);
		sleep_ns(MILLISECOND);
	}
	put_number(self->q, 7);
	CHECK_EQ(7, call_finish(&receiver));
}

#define NEEDS_KERNEL(what, call)                            \
	do {                                                \
		CHECK_EQ(-EOPNOTSUPP, call);                \
		CHECK(error_mentions(what));                \
		CHECK(error_mentions("the kernel module")); \
	} while (0)

TEST_F(local, names_descriptors_and_modes_need_the_kernel)
{
	struct weir_queue_opts opts = { .size = sizeof(opts), .mode = 0660 };
	char name[WEIR_NAME_MAX + 1] = "";
	struct weir *w = self->w;
	struct weir_queue *q;

	NEEDS_KERNEL("names", weir_queue_create(w, "a", NULL, &q));
	NEEDS_KERNEL("descriptors", weir_queue_fd(self->q));
	NEEDS_KERNEL("names", weir_queue_open(w, "a", 0, &q));
	NEEDS_KERNEL("descriptors", weir_queue_from_fd(w, 0, 0, &q));
	NEEDS_KERNEL("names", weir_unlink(w, "a", 0));
	NEEDS_KERNEL("modes", weir_queue_create(w, NULL, &opts, &q));
	NEEDS_KERNEL("names", weir_next_name(w, name));
}

static int use_after_fork(void *arg)
{
	__auto_type self = (FIXTURE_DATA(local) *)arg;
	struct weir_queue *q;
	struct weir *w;

	NEEDS_KERNEL("fork", get_number(self->q, 0));
	NEEDS_KERNEL("fork", weir_queue_send(self->q, "", 0, 0));
	NEEDS_KERNEL("fork", weir_queue_dup(self->q, 0, &q));
	NEEDS_KERNEL("fork", weir_queue_create(self->w, NULL, NULL, &q));
	NEEDS_KERNEL("fork", weir_dispatch(self->w, 0));
	NEEDS_KERNEL("fork", weir_fd(self->w));
	weir_queue_close(self->q);
	weir_close(self->w);

	CHECK_EQ(0, weir_open_local(&w));
	q = number_queue(w, 1, 0);
	CHECK_EQ(0, outcome(send_later(q, 0, 0)));
	return get_number(q, 0);
}

TEST_F(local, a_child_needs_the_kernel_or_a_context_of_its_own)
{
	put_number(self->q, 7);
	CHECK_EQ(0, child_reap(child_start(use_after_fork, self)));
	CHECK_EQ(7, get_number(self->q, 0));
}

#define TIMERS 200

/* The reference is a search of all the nodes. */
static void check_heap(uint64_t seed, uint32_t times)
{
	struct timerqueue_node nodes[TIMERS], *node;
	bool queued[TIMERS] = {};
	struct timerqueue_head head;

	timerqueue_init_head(&head);
	for (int i = 0; i < TIMERS; i++)
		timerqueue_init(&nodes[i]);
	for (unsigned int steps = scaled(5000); steps; steps--) {
		int64_t earliest = INT64_MAX;

		node = timerqueue_getnext(&head);
		if (!node || random_below(&seed, 4))
			node = &nodes[random_below(&seed, TIMERS)];
		if (queued[node - nodes]) {
			timerqueue_del(&head, node);
		} else {
			node->expires = random_below(&seed, times);
			timerqueue_add(&head, node);
		}
		queued[node - nodes] ^= true;

		for (int i = 0; i < TIMERS; i++) {
			CHECK(queued[i] == timerqueue_node_queued(&nodes[i]));
			if (queued[i] && nodes[i].expires < earliest)
				earliest = nodes[i].expires;
		}
		node = timerqueue_getnext(&head);
		CHECK(!node || queued[node - nodes]);
		CHECK_EQ(earliest, node ? node->expires : INT64_MAX);
	}
}

TEST(the_timer_heap_agrees_with_a_search)
{
	/* From times that are all equal to times that all differ. */
	for (int seed = 0; seed < 8; seed++)
		check_heap(seed, 1U << 3 * seed);
}

TEST_HARNESS_MAIN
