// SPDX-License-Identifier: GPL-2.0-only
/* Queues and pools that are bound to keys. */
#include <kselftest_harness.h>

#include "config_files.h"

FIXTURE(bind) {
	struct desk desk;
	struct weir *w;
	struct weir_queue *q;
	struct weir_pool *pool;
};

typedef FIXTURE_DATA(bind) fixture_t;

#define DESK (&self->desk)

FIXTURE_SETUP(bind)
{
	struct weir_queue_opts queue = { .size = sizeof(queue),
					 .capacity = 8,
					 .max_capacity = 256,
					 .msg_size = 8 };
	struct weir_pool_opts pool = { .size = sizeof(pool),
				       .capacity = 2,
				       .max_capacity = 16 };

#ifdef LOCAL_ONLY
	CHECK_EQ(0, weir_open_local(&self->w));
#else
	CHECK_EQ(0, weir_open(NULL, &self->w));
#endif
	CHECK_EQ(0, weir_queue_create(self->w, NULL, &queue, &self->q));
	CHECK_EQ(0, weir_pool_create(self->w, NULL, &pool, &self->pool));
	desk_enter(DESK);
	write_file(APP, "q.capacity=4\np.capacity=3\n");
	desk_watch(DESK, APP, 0);
	CHECK_EQ(0,
		 weir_watch_bind_queue(DESK->watch, NULL, "q", self->q, NULL));
	CHECK_EQ(0, weir_watch_bind_pool(DESK->watch, NULL, "p", self->pool,
					 NULL));
}

FIXTURE_TEARDOWN(bind)
{
	desk_leave(DESK);
	weir_queue_close(self->q);
	weir_pool_close(self->pool);
	weir_close(self->w);
}

static void has(fixture_t *self, int capacity, int overflow, int buffers)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(capacity, stat_of(self->q).capacity);
	CHECK_EQ(overflow, stat_of(self->q).overflow);
	CHECK_EQ(0, weir_pool_stat(self->pool, &stat));
	CHECK_EQ(buffers, stat.capacity);
}

TEST_F(bind, follows_keys_and_goes_back_without_them)
{
	has(self, 4, WEIR_OVERFLOW_WAIT, 3);
	take_up(DESK,
		"q.capacity = 20 \r\nq.overflow=reject\nq.url=own\np.capacity=9");
	has(self, 20, WEIR_OVERFLOW_REJECT, 9);
	take_up(DESK, "");
	has(self, 8, WEIR_OVERFLOW_WAIT, 2);
}

TEST_F(bind, leaves_alone_what_the_file_does_not_change)
{
	struct weir_settings settings = { .size = sizeof(settings),
					  .fields = WEIR_SET_CAPACITY,
					  .capacity = 99 };

	CHECK_EQ(0, weir_queue_set(self->q, &settings));
	take_up(DESK, "q.capacity=4\nq.overflow=discard\np.capacity=3");
	has(self, 99, WEIR_OVERFLOW_DISCARD, 3);
}

static void refuses(fixture_t *self, const char *line, const char *message)
{
	char text[128];

	snprintf(text, sizeof(text), "q.capacity=50\nown=1\n%s", line);
	replace_file(APP, text);
	CHECK_HAS(message, next_complaint(DESK));
	has(self, 4, WEIR_OVERFLOW_WAIT, 3);
	CHECK_EQ(-1, live_value(DESK->watch, NULL, "own"));
}

TEST_F(bind, one_bad_value_changes_nothing)
{
	HEARS(DESK, "p.capacity=3 q.capacity=4 | ");
	refuses(self, "p.capacity=17", ":3: p.capacity: it must be at most 16");
	refuses(self, "p.capacity=0", ":3: p.capacity: it must be at least 1");
	refuses(self, "q.overflow=drop", ":3: q.overflow: 'drop' is not wait");
	refuses(self, "p.capcity=5", "did you mean 'p.capacity'?");
	HEARS(DESK, "");
}

#ifndef LOCAL_ONLY
TEST_F(bind, late_refusal_is_undone)
{
	struct weir_listener *listener;
	struct weir_queue *gone;

	CHECK_EQ(0, weir_queue_create(self->w, "config-bind", NULL, &gone));
	CHECK_EQ(0, weir_watch_bind_queue(DESK->watch, NULL, "gone", gone,
					  &listener));
	take_up(DESK,
		"q.capacity=4\np.capacity=3\ngone.mode=0640\ngone.group=7");
	CHECK(stat_of(gone).mode == 0640 && stat_of(gone).gid == 7);
	CHECK_EQ(0, weir_unlink(self->w, "config-bind", 0));
	refuses(self, "gone.capacity=5", ":3: gone.capacity: ");

	weir_listener_remove(listener);
	weir_queue_close(gone);
	take_up(DESK, "q.capacity=50");
	has(self, 50, WEIR_OVERFLOW_WAIT, 2);
}
#endif

static long send_until_terminated(void *q)
{
	long sent = 0;

	while (!weir_queue_send(q, &sent, sizeof(sent), PATIENCE))
		sent++;
	return sent;
}

static long receive_in_order(void *q)
{
	long received = 0, number;

	while (weir_queue_recv(q, &number, sizeof(number), PATIENCE) > 0)
		CHECK_EQ(received++, number);
	return received;
}

TEST_F(bind, retuned_under_load)
{
	struct call sender, receiver;
	uint64_t seed = 1;
	char text[64];

	call_start(&sender, send_until_terminated, self->q);
	call_start(&receiver, receive_in_order, self->q);
	for (int i = 0; i < 30; i++) {
		int capacity = 1 + random_below(&seed, i % 2 ? 256 : 4);
		uint64_t sent = stat_of(self->q).sent;

		snprintf(text, sizeof(text), "q.capacity=%d\nround=%d",
			 capacity, i);
		take_up(DESK, text);
		CHECK_EQ(capacity, stat_of(self->q).capacity);
		WAIT_UNTIL(stat_of(self->q).sent > sent);
	}
	CHECK_EQ(0, weir_queue_terminate(self->q));
	CHECK_EQ(call_finish(&sender), call_finish(&receiver));
}

TEST_HARNESS_MAIN
