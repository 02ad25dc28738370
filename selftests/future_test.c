// SPDX-License-Identifier: GPL-2.0-only
/* Futures as such: waiting, callbacks, combining, the descriptor, and closing. */
#include <errno.h>
#include <sys/epoll.h>

#include "future_fixture.h"

/* Far too little for a frame for each link of a long chain. */
#define SMALL_STACK (256 * 1024)
#define LINKS 20000

TEST_F(future, waiting_in_vain_leaves_it_pending)
{
	int number = 0;
	struct weir_future *f = recv_later(self->q, &number, WEIR_FOREVER);
	int64_t start = now_ns();

	CHECK(!weir_future_poll(f));
	CHECK_EQ(-EAGAIN, weir_future_wait(f, 0));
	CHECK_EQ(-EAGAIN, weir_future_wait(f, -1));
	CHECK_EQ(-ETIMEDOUT, weir_future_wait(f, MOMENT));
	CHECK(now_ns() - start >= MOMENT);
	CHECK_EQ(-EINPROGRESS, weir_future_result(f));

	put_number(self->q, 7);
	CHECK(weir_future_poll(f));
	CHECK_EQ(7, number);
	CHECK_EQ(-EALREADY, weir_future_cancel(f));
	CHECK_EQ(NUMBER_SIZE, outcome(f));
}

TEST_F(future, bad_arguments_make_no_future)
{
	struct weir_future *f = NULL, *ended = ended_future(self->w);

	CHECK_EQ(-EINVAL, weir_future_wait(NULL, 0));
	CHECK_EQ(-EINVAL, weir_future_result(NULL));
	CHECK_EQ(-EINVAL, weir_future_cancel(NULL));
	CHECK_EQ(-EINVAL, weir_future_on_end(ended, NULL, NULL));
	CHECK_EQ(-EINVAL, weir_future_then(ended, NULL, NULL, &f));
	CHECK_EQ(-EINVAL, weir_future_all(self->w, NULL, 1, &f));
	CHECK_EQ(-EINVAL, weir_future_all(self->w, &f, 1, &f));
	CHECK_EQ(-EINVAL, weir_future_any(self->w, &ended, 0, &f));
	CHECK(!f);
	weir_future_put(NULL);
	weir_future_put(ended);
}

static long wait_forever(void *f)
{
	return weir_future_wait(f, WEIR_FOREVER);
}

static long dispatch_forever(void *w)
{
	return weir_dispatch(w, WEIR_FOREVER);
}

static void interrupt(struct call *call)
{
	WAIT_UNTIL((call_interrupt(call), call->returned));
	CHECK_EQ(-EINTR, call_finish(call));
}

/* Only one of them watches the port, and the others sleep differently. */
TEST_F(future, a_signal_interrupts_any_waiter)
{
	int number;
	struct weir_future *f = recv_later(self->q, &number, WEIR_FOREVER);
	struct call calls[4];

	for (int i = 0; i < 3; i++)
		call_start(&calls[i], wait_forever, f);
	call_start(&calls[3], dispatch_forever, self->w);
	CHECK_EQ(-ETIMEDOUT, weir_future_wait(f, MOMENT));
	for (int i = 3; i > 0; i--)
		interrupt(&calls[i]);

	put_number(self->q, 1);
	CHECK_EQ(0, call_finish(&calls[0]));
	CHECK_EQ(NUMBER_SIZE, outcome(f));
}

TEST_F(future, callbacks_run_once_and_only_in_dispatch)
{
	int number;
	struct weir_future *f = recv_later(self->q, &number, WEIR_FOREVER);
	atomic_int calls = 0;

	count_end(f, &calls);
	CHECK_EQ(0, weir_dispatch(self->w, MOMENT));
	put_number(self->q, 1);
	CHECK_EQ(0, weir_future_wait(f, PATIENCE));
	count_end(f, &calls);
	weir_future_put(f);

	CHECK_EQ(0, calls);
	CHECK_EQ(2, weir_dispatch(self->w, WEIR_FOREVER));
	CHECK_EQ(0, weir_dispatch(self->w, 0));
	CHECK_EQ(2, calls);
}

static void note_future(struct weir_future *f, void *cursor)
{
	*(*(struct weir_future ***)cursor)++ = f;
}

TEST_F(future, callbacks_start_in_the_order_of_ending)
{
	struct weir_future *futures[3], *seen[3], **cursor = seen;
	int numbers[3];

	for (int i = 0; i < 3; i++) {
		futures[i] = recv_later(self->q, &numbers[i], WEIR_FOREVER);
		CHECK_EQ(0,
			 weir_future_on_end(futures[i], note_future, &cursor));
	}
	CHECK_EQ(0, weir_future_cancel(futures[1]));
	put_number(self->q, 1);
	CHECK_EQ(0, weir_future_cancel(futures[2]));

	CHECK_EQ(3, weir_dispatch(self->w, 0));
	CHECK(seen[0] == futures[1] && seen[1] == futures[0] &&
	      seen[2] == futures[2]);
	for (int i = 0; i < 3; i++)
		weir_future_put(futures[i]);
}

static void call_again(struct weir_future *f, void *left)
{
	if (--*(int *)left)
		CHECK_EQ(0, weir_future_on_end(f, call_again, left));
}

static void repeat_callback(struct weir *w, int *left)
{
	struct weir_future *f = ended_future(w);

	CHECK_EQ(0, weir_future_on_end(f, call_again, left));
	weir_future_put(f);
}

TEST_F(future, callbacks_that_add_callbacks_let_dispatch_return)
{
	int left = 3;

	repeat_callback(self->w, &left);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(1, weir_dispatch(self->w, 0));
	CHECK_EQ(0, left);
}

/* Chains */

static int64_t increment(struct weir_future *f, void *arg,
			 struct weir_future **next)
{
	return weir_future_result(f) + 1;
}

static int64_t go_on_with(struct weir_future *f, void *other,
			  struct weir_future **next)
{
	*next = other;
	return 0;
}

static int64_t fail_with(struct weir_future *f, void *other,
			 struct weir_future **next)
{
	*next = other;
	return -EDOM;
}

static int64_t must_not_run(struct weir_future *f, void *arg,
			    struct weir_future **next)
{
	FAIL("a step ran after a failure");
}

TEST_F(future, a_chain_ends_as_its_step_says)
{
	struct weir_future *inner, *chain;
	int number;

	CHECK_EQ(1, outcome(then(ended_future(self->w), increment, NULL)));
	CHECK_EQ(-EDOM, outcome(then(ended_future(self->w), fail_with,
				     ended_future(self->w))));

	inner = recv_later(self->q, &number, WEIR_FOREVER);
	chain = then(ended_future(self->w), go_on_with, inner);
	CHECK(!weir_future_poll(chain));
	put_number(self->q, 1);
	CHECK_EQ(NUMBER_SIZE, outcome(chain));
}

TEST_F(future, a_failure_skips_the_steps)
{
	int number;
	struct weir_future *f = recv_later(self->q, &number, MOMENT);

	f = then(then(f, must_not_run, NULL), must_not_run, NULL);
	CHECK_EQ(-ETIMEDOUT, outcome(f));
	CHECK(error_mentions("stayed empty"));
}

TEST_F(future, cancelling_a_chain_cancels_what_it_waits_for)
{
	int number;
	struct weir_future *f = recv_later(self->q, &number, WEIR_FOREVER);

	f = then(f, must_not_run, NULL);
	CHECK_EQ(0, weir_future_cancel(f));
	CHECK_EQ(-ECANCELED, outcome(f));

	f = then(ended_future(self->w), go_on_with,
		 recv_later(self->q, &number, WEIR_FOREVER));
	/* Its step is due, and must see what has happened. */
	CHECK_EQ(-EALREADY, weir_future_cancel(f));
	CHECK_EQ(0, weir_dispatch(self->w, 0));
	CHECK_EQ(0, weir_future_cancel(f));
	CHECK_EQ(-ECANCELED, outcome(f));
	CHECK_EQ(0, stat_of(self->q).waiting_receivers);
}

struct countdown {
	struct weir *w;
	int left;
};

static int64_t count_down(struct weir_future *f, void *arg,
			  struct weir_future **next)
{
	struct countdown *countdown = arg;

	if (--countdown->left <= 0)
		return 42;
	*next = then(ended_future(countdown->w), count_down, countdown);
	return 0;
}

TEST_F(future, endless_steps_starve_no_waiter)
{
	struct countdown countdown = { self->w, INT32_MAX };
	struct weir_future *endless, *f;
	int number;

	endless = then(ended_future(self->w), count_down, &countdown);
	f = recv_later(self->q, &number, WEIR_FOREVER);
	CHECK_EQ(-ETIMEDOUT, weir_future_wait(f, MOMENT));
	put_number(self->q, 1);
	CHECK_EQ(0, weir_future_wait(f, WEIR_FOREVER));
	weir_future_put(f);
	countdown.left = 0;
	CHECK_EQ(42, outcome(endless));
}

static struct weir_future *long_chain(struct weir_future *f, step_fn *step)
{
	for (int i = 0; i < LINKS; i++)
		f = then(f, step, NULL);
	return f;
}

static void *run_long_chains(void *arg)
{
	__auto_type self = (FIXTURE_DATA(future) *)arg;
	struct countdown countdown = { self->w, LINKS };
	struct weir_future *f, *outer;
	int number, left = LINKS;

	CHECK_EQ(LINKS, outcome(long_chain(ended_future(self->w), increment)));
	CHECK_EQ(42,
		 outcome(then(ended_future(self->w), count_down, &countdown)));

	f = long_chain(recv_later(self->q, &number, WEIR_FOREVER),
		       must_not_run);
	CHECK_EQ(0, weir_future_cancel(f));
	CHECK_EQ(-ECANCELED, outcome(f));

	f = recv_later(self->q, &number, WEIR_FOREVER);
	for (int i = 0; i < LINKS; i++, f = outer) {
		CHECK_EQ(0, weir_future_all(self->w, &f, 1, &outer));
		weir_future_put(f);
	}
	put_number(self->q, 1);
	CHECK_EQ(0, outcome(f));

	repeat_callback(self->w, &left);
	weir_close(self->w);
	self->w = NULL;
	CHECK_EQ(0, left);
	return NULL;
}

TEST_F(future, long_chains_do_not_grow_the_stack)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	CHECK_EQ(0, pthread_attr_setstacksize(&attr, SMALL_STACK));
	CHECK_EQ(0, pthread_create(&thread, &attr, run_long_chains, self));
	pthread_join(thread, NULL);
	pthread_attr_destroy(&attr);
}

/* All and any */

TEST_F(future, all_waits_for_all_and_ends_as_the_first_that_failed)
{
	struct weir_future *parts[3], *all;
	int numbers[3];

	for (int i = 0; i < 3; i++)
		parts[i] = recv_later(self->q, &numbers[i],
				      i == 2 ? 0 : WEIR_FOREVER);
	CHECK_EQ(0, weir_future_all(self->w, parts, 3, &all));
	CHECK_EQ(0, weir_future_cancel(parts[1]));
	CHECK(!weir_future_poll(all));
	put_number(self->q, 1);
	CHECK_EQ(-ECANCELED, outcome(all));
	CHECK_EQ(-EAGAIN, outcome(parts[2]));
	weir_future_put(parts[1]);

	parts[1] = parts[0];
	CHECK_EQ(0, weir_future_all(self->w, parts, 2, &all));
	CHECK_EQ(0, outcome(all));
	weir_future_put(parts[0]);
}

TEST_F(future, any_ends_with_the_index_of_the_first)
{
	struct weir_future *parts[3], *any;
	int numbers[3];

	for (int i = 2; i >= 0; i--)
		parts[i] = recv_later(self->q, &numbers[i], WEIR_FOREVER);
	CHECK_EQ(0, weir_future_any(self->w, parts, 3, &any));
	CHECK(!weir_future_poll(any));
	put_number(self->q, 1);
	CHECK_EQ(2, outcome(any));

	/* A failure is an end too. */
	CHECK_EQ(0, weir_future_any(self->w, parts, 2, &any));
	CHECK_EQ(0, weir_future_cancel(parts[1]));
	CHECK_EQ(1, outcome(any));

	CHECK_EQ(0, weir_future_any(self->w, parts, 3, &any));
	CHECK_EQ(1, outcome(any));
	CHECK(!weir_future_poll(parts[0]));
	weir_queue_close(self->q);
	self->q = NULL;
	for (int i = 0; i < 3; i++)
		weir_future_put(parts[i]);
}

TEST_F(future, cancelling_a_group_leaves_its_futures_alone)
{
	int number;
	struct weir_future *part = recv_later(self->q, &number, WEIR_FOREVER);
	struct weir_future *groups[2];

	CHECK_EQ(0, weir_future_all(self->w, &part, 1, &groups[0]));
	CHECK_EQ(0, weir_future_any(self->w, &part, 1, &groups[1]));
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(0, weir_future_cancel(groups[i]));
		CHECK_EQ(-EALREADY, weir_future_cancel(groups[i]));
		CHECK_EQ(-ECANCELED, outcome(groups[i]));
	}
	put_number(self->q, 1);
	CHECK_EQ(NUMBER_SIZE, outcome(part));
}

TEST_F(future, contexts_do_not_mix)
{
	struct weir *other = door_context(variant->door);
	struct weir_future *foreign = ended_future(other), *f;

	CHECK_EQ(-EXDEV, weir_future_all(self->w, &foreign, 1, &f));
	CHECK(error_mentions("different contexts"));
	CHECK_EQ(-EXDEV,
		 outcome(then(ended_future(self->w), go_on_with, foreign)));
	weir_close(other);
}

/* The descriptor */

TEST_F(future, the_descriptor_is_readable_only_while_there_is_work)
{
	int threads = count_entries("/proc/self/task"), number;
	struct weir_future *f = ended_future(self->w);
	atomic_int calls = 0;
	int fd;

	/* Work from before there was a descriptor counts too. */
	count_end(f, &calls);
	fd = weir_fd(self->w);
	CHECK_EQ(fd, weir_fd(self->w));
	CHECK(is_readable(fd, 0));
	CHECK_EQ(1, weir_dispatch(self->w, 0));
	CHECK(!is_readable(fd, 0));

	f = then(f, go_on_with, recv_later(self->q, &number, WEIR_FOREVER));
	count_end(f, &calls);
	CHECK(is_readable(fd, 0));
	CHECK_EQ(0, weir_dispatch(self->w, 0));
	CHECK(!is_readable(fd, MOMENT));
	CHECK_EQ(threads, count_entries("/proc/self/task"));

	put_number(self->q, 1);
	CHECK(is_readable(fd, 0));
	CHECK_EQ(NUMBER_SIZE, outcome(f));
	CHECK(is_readable(fd, 0));
	CHECK_EQ(1, weir_dispatch(self->w, 0));
	CHECK(!is_readable(fd, 0));
}

static void add_work_and_look(struct weir_future *f, void *w)
{
	static atomic_int calls;

	CHECK(!is_readable(weir_fd(w), 0));
	count_end(f, &calls);
	CHECK(is_readable(weir_fd(w), 0));
}

/* Or a slow callback would keep work from the threads that poll. */
TEST_F(future, the_descriptor_stays_true_during_a_callback)
{
	struct weir_future *f = ended_future(self->w);

	CHECK(weir_fd(self->w) >= 0);
	CHECK_EQ(0, weir_future_on_end(f, add_work_and_look, self->w));
	CHECK_EQ(1, weir_dispatch(self->w, 0));
	weir_future_put(f);
}

struct stream {
	struct weir_queue *q;
	int length, received, number;
};

static long send_stream(void *arg)
{
	struct stream *stream = arg;

	for (int i = 0; i < stream->length; i++)
		put_number(stream->q, i);
	return 0;
}

static void receive_stream(struct weir_future *f, void *arg)
{
	struct stream *stream = arg;

	if (f) {
		CHECK_EQ(NUMBER_SIZE, outcome(f));
		CHECK_EQ(stream->received++, stream->number);
	}
	if (stream->received == stream->length)
		return;
	f = recv_later(stream->q, &stream->number, WEIR_FOREVER);
	CHECK_EQ(0, weir_future_on_end(f, receive_stream, stream));
}

/* One dispatch for each event, so a missing edge hangs it. */
static void run_under_epoll(FIXTURE_DATA(future) * self, uint32_t mode)
{
	struct stream stream = { .q = self->q, .length = scaled(1000) };
	struct epoll_event event = { .events = EPOLLIN | mode };
	int epoll = epoll_create1(0), left = 100;
	struct call sender;

	CHECK_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, weir_fd(self->w), &event));
	for (int i = 0; i < 2; i++) {
		if (i) {
			receive_stream(NULL, &stream);
			call_start(&sender, send_stream, &stream);
		} else {
			repeat_callback(self->w, &left);
		}
		while (left || stream.received < i * stream.length) {
			CHECK_EQ(1, epoll_wait(epoll, &event, 1,
					       PATIENCE / MILLISECOND));
			CHECK(weir_dispatch(self->w, 0) >= 0);
		}
	}
	call_finish(&sender);
	CHECK_EQ(0, epoll_wait(epoll, &event, 1, 0));
	close(epoll);
}

TEST_F(future, level_triggered_epoll)
{
	run_under_epoll(self, 0);
}

TEST_F(future, edge_triggered_epoll)
{
	run_under_epoll(self, EPOLLET);
}

/* Closing */

static void close_both(FIXTURE_DATA(future) * self)
{
	weir_queue_close(self->q);
	weir_close(self->w);
	self->q = NULL;
	self->w = NULL;
}

TEST_F(future, closing_runs_the_callbacks_that_are_left)
{
	struct weir_future *f[4];
	atomic_int calls = 0;

	f[0] = send_later(self->q, 0, WEIR_FOREVER);
	f[1] = then(send_later(self->q, 1, WEIR_FOREVER), must_not_run, NULL);
	f[2] = terminate_later(self->q);
	CHECK_EQ(0, weir_future_all(self->w, f, 3, &f[3]));
	for (int i = 0; i < 4; i++) {
		count_end(f[i], &calls);
		weir_future_put(f[i]);
	}
	close_both(self);
	CHECK_EQ(4, calls);
}

TEST_F(future, queues_and_futures_outlive_their_context)
{
	struct weir_future *first, *second;
	atomic_int calls = 0;
	int number;

	first = recv_later(self->q, &number, WEIR_FOREVER);
	count_end(first, &calls);
	weir_close(self->w);
	self->w = NULL;

	second = recv_later(self->q, &number, WEIR_FOREVER);
	count_end(second, &calls);
	put_number(self->q, 1);
	CHECK_EQ(NUMBER_SIZE, outcome(first));
	CHECK_EQ(1, calls);
	close_both(self);
	CHECK_EQ(2, calls);

	/* No later call would run this one. */
	count_end(second, &calls);
	CHECK_EQ(3, calls);
	CHECK_EQ(-ECANCELED, outcome(second));
}

#define CHURNERS 12

struct churn {
	struct weir_queue *q;
	struct weir_future *_Atomic passed;
	atomic_int rounds;
};

/* Most of the futures that it releases are another thread's. */
static long churn_futures(void *arg)
{
	struct churn *churn = arg;
	int number;

	for (; churn->rounds < CHURNERS * 200; churn->rounds++)
		weir_future_put(
			atomic_exchange(&churn->passed,
					recv_later(churn->q, &number, 0)));
	return 0;
}

/* The teardown finds a context that was not freed; a sanitizer, one freed early. */
TEST_F(future, a_context_may_close_while_threads_pass_its_futures_round)
{
	struct churn churn = { .q = self->q };
	struct call threads[CHURNERS];

	for (int i = 0; i < CHURNERS; i++)
		call_start(&threads[i], churn_futures, &churn);
	WAIT_UNTIL(churn.rounds >= CHURNERS * 100);
	weir_close(self->w);
	self->w = NULL;
	for (int i = 0; i < CHURNERS; i++)
		call_finish(&threads[i]);
	close_both(self);
	CHECK(count_entries("/proc/self/fd") > self->descriptors);
	CHECK_EQ(-EAGAIN, outcome(churn.passed));
}

static void release_everything(struct weir_future *f, void *self)
{
	weir_future_put(f);
	close_both(self);
}

TEST_F(future, a_callback_may_close_everything)
{
	CHECK_EQ(0, weir_future_on_end(ended_future(self->w),
				       release_everything, self));
	CHECK_EQ(1, weir_dispatch(self->w, 0));
	CHECK(!self->w);
}

TEST_F(future, a_late_callback_may_release_the_last_reference)
{
	struct weir_future *f = ended_future(self->w);

	close_both(self);
	CHECK_EQ(0, weir_future_on_end(f, release_everything, self));
}

TEST_HARNESS_MAIN
