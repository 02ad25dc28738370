// SPDX-License-Identifier: GPL-2.0-only
/* Calls that few programs make, and refusals that few meet. */
#include <liburing.h>
#include <sys/resource.h>
#include <weir_config.h>
#include <weir_courier.h>
#include <weir_gauges.h>
#include <weir_schedule.h>
#include <weir_stream.h>
#include <weir_timer.h>
#include <weir_uring.h>

#include "buffers.h"
#include "crew.h"
#include "drains.h"
#include "scene_fixtures.h"

#define REFUSED(error, words, call) (CHECK_EQ(error, call), CHECK_SAYS(words))
#define SIZED(type, ...) \
	(&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

TEST_F(once, commit_of_a_message_that_lies_elsewhere)
{
	uint64_t number = 7;
	struct weir_msg msg;

	scene_create(NULL, OPTS());
	ASSERT_EQ(0, weir_queue_reserve(scene.q, &msg, 0));
	msg.data = &number;
	ASSERT_EQ(0, weir_queue_commit(scene.q, &msg));
	scene_expect(7, 1);
}

TEST_F(once, identity_is_the_queues_and_not_the_names)
{
	uint64_t first;

	scene_create(SCENE_NAME, OPTS());
	first = weir_queue_identity(scene.q);
	ASSERT_EQ(first, weir_queue_identity(scene_dup(WEIR_SEND)));
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	scene_create(SCENE_NAME, OPTS());
	ASSERT_NE(first, weir_queue_identity(scene.q));
}

TEST_F(once, no_descriptor_left)
{
	struct rlimit files, none;
	struct weir_future *f;
	struct weir_queue *q;
	struct weir *w;

	scene_create(NULL, OPTS());
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &files));
	none = (struct rlimit){ 0, files.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	REFUSED(-EMFILE, "open files", weir_open(NULL, &w));
	REFUSED(-EMFILE, "open files",
		scene_try_create(SCENE_NAME, OPTS(), &q));
	REFUSED(-EMFILE, "open files", weir_queue_dup(scene.q, 0, &q));
	REFUSED(-EMFILE, "open files",
		weir_queue_recv_async(scene.q, NULL, 0, PATIENCE, &f));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	ASSERT_EQ(-ENOENT, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	ASSERT_EQ(0, weir_queue_recv_async(scene.q, NULL, 0, MILLISECOND, &f));
	ASSERT_EQ(-ETIMEDOUT, door_await(f));
}

TEST_F(once, another_pool_of_the_same_name_is_not_the_queues)
{
	struct weir_queue *q;
	struct weir_pool *again;
	struct weir_buf buf;

	pool_create(POOL_NAME, POOL());
	bound_create(SCENE_NAME, OPTS());
	ASSERT_EQ(0, weir_pool_open(scene.w, POOL_NAME, 0, &again));
	REFUSED(-EALREADY, "another handle", weir_queue_attach(scene.q, again));

	ASSERT_EQ(0, weir_unlink(scene.w, POOL_NAME, WEIR_FORCE));
	pool_create(POOL_NAME, POOL());
	REFUSED(-EEXIST, "not bound to this pool",
		weir_queue_create(scene.w, SCENE_NAME,
				  SIZED(weir_queue_opts, .pool = scene.pool,
					.flags = WEIR_IF_MISSING),
				  &q));
	ASSERT_EQ(0, weir_queue_open(scene.w, SCENE_NAME, 0, &q));
	REFUSED(-EIDRM, "was removed", weir_queue_recv_buf(q, &buf, 0));
}

TEST_F(once, streams_item_can_be_nacked)
{
	struct weir_stream *s;
	struct weir_item item;

	scene_create(NULL, OPTS());
	scene_fill(1, 1);
	s = weir_stream_queue(scene.q);
	ASSERT_EQ(1, weir_stream_next(s, &item, 0));
	weir_item_nack(&item);
	weir_stream_close(s);
	scene_expect(1, 2);
}

TEST_F(once, stream_of_a_removed_queue_fails_once_and_ends)
{
	struct weir_stream *s;
	struct weir_item item;

	scene_create(SCENE_NAME, OPTS());
	s = weir_stream_queue(scene.q);
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
	REFUSED(-EIDRM, "removed", weir_stream_next(s, &item, PATIENCE));
	ASSERT_EQ(0, weir_stream_next(s, &item, PATIENCE));
	weir_stream_close(s);
}

TEST_F(once, wait_for_results_can_be_cancelled_on_a_ring)
{
	struct weir_ioresult result = {};
	struct io_uring_sqe *sqe;
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	crew_begin(WEIR_SHARED, false, 0);
	crew_create(NULL, CREW(.max_workers = 1));
	ASSERT_EQ(0, io_uring_queue_init(2, &ring, 0));
	sqe = io_uring_get_sqe(&ring);
	weir_prep_results(sqe, crew.ex, &result, 1, WEIR_FOREVER);
	io_uring_sqe_set_data64(sqe, 5);
	ASSERT_EQ(1, io_uring_submit(&ring));

	sqe = door_next_sqe();
	weir_prep_cancel_executor(sqe, crew.ex, 5);
	ASSERT_EQ(0, door_run_sqe(NULL, sqe));
	ASSERT_EQ(0, io_uring_wait_cqe(&ring, &cqe));
	ASSERT_EQ(-ECANCELED, cqe->res);
	crew_end();
}

TEST_F(once, executor_shows_which_process_runs_a_task)
{
	struct weir_holder holders[2];
	struct weir_future *f;

	crew_begin(WEIR_SHARED, false, 0);
	crew_create(NULL, CREW(.max_workers = 1));
	f = gate_submit(1);
	WAIT_UNTIL(crew.board->worker);
	ASSERT_EQ(1, weir_executor_holders(crew.ex, 0, holders, 2));
	ASSERT_EQ(crew.board->worker, holders[0].pid);
	gate_open_to(1);
	ASSERT_EQ(1, result_of_task(f));
	crew_end();
}

TEST_F(once, caller_runs_only_what_it_has_a_handler_for)
{
	char text[4] = "";
	struct weir_reply reply = { .data = text, .size = sizeof(text) };
	struct weir_task echo = {
		.name = "echo", .payload = "hi", .len = 2, .reply = &reply
	};
	struct weir_future *f;

	crew_begin(WEIR_SHARED, false, 0);
	crew_create(NULL, CREW(.max_workers = 1, .capacity = 1,
			       .policy = WEIR_POLICY_CALLER_RUNS));
	weir_future_put(gate_submit(1));
	crew_wait_for(1, 0);
	weir_future_put(gate_submit(2));
	ASSERT_EQ(0, weir_executor_submit(crew.ex, &echo, 0, &f));
	ASSERT_EQ(2, result_of_task(f));
	ASSERT_STREQ("hi", text);
	REFUSED(-ENOBUFS, "cannot run 'unknown'",
		weir_executor_submit(crew.ex,
				     &(struct weir_task){ .name = "unknown" },
				     0, &f));
	crew_end();
}

static int refuse_job(void *arg, void (*run)(void *job), void *job)
{
	return -ENOBUFS;
}

static int try_executor(const struct weir_executor_opts *opts)
{
	return weir_executor_create(scene.w, NULL, opts, &crew.ex);
}

#define TRY_EXECUTOR(...) try_executor(SIZED(weir_executor_opts, __VA_ARGS__))
#define TRY_SET(...) \
	weir_executor_set(crew.ex, SIZED(weir_executor_settings, __VA_ARGS__))

TEST_F(once, executors_refuse_what_their_kind_lacks)
{
	static const struct weir_handler no_function[] = { { .name = "a" },
							   {} };
	struct weir_holder holder;
	struct io_uring_sqe *sqe;

	REFUSED(-EINVAL, "unknown kind",
		TRY_EXECUTOR(.kind = WEIR_WRAPPED + 1));
	REFUSED(-EINVAL, "and no other", TRY_EXECUTOR(.kind = WEIR_WRAPPED));
	REFUSED(-EINVAL, "and no other", TRY_EXECUTOR(.execute = refuse_job));
	REFUSED(-EINVAL, "needs a function",
		TRY_EXECUTOR(.handlers = no_function));

	ASSERT_EQ(0, TRY_EXECUTOR());
	REFUSED(-EINVAL, "have a mode",
		TRY_SET(.fields = WEIR_SET_MODE, .mode = 0600));
	REFUSED(-EINVAL, "unknown fields", TRY_SET(.fields = 1U << 31));
	REFUSED(-EINVAL, "null", weir_executor_set(crew.ex, NULL));

	ASSERT_EQ(0, TRY_EXECUTOR(.kind = WEIR_WRAPPED, .execute = refuse_job));
	REFUSED(-EOPNOTSUPP, "other library", TRY_SET());
	REFUSED(-EOPNOTSUPP, "other library",
		weir_executor_gauges(crew.ex, SIZED(weir_gauges)));
	REFUSED(-EOPNOTSUPP, "other library",
		weir_executor_holders(crew.ex, 0, &holder, 1));
	sqe = door_next_sqe();
	weir_prep_cancel_executor(sqe, crew.ex, 0);
	ASSERT_EQ(-EBADF, door_run_sqe(NULL, sqe));
}

#define TRY_TIMER(fd, ...) \
	weir_timer_add(fd, "t", SIZED(weir_timer_opts, __VA_ARGS__))

TEST_F(once, timers_and_drains_refuse_bad_options)
{
	int fd, log = log_create();

	scene_create(NULL, OPTS());
	fd = weir_queue_fd(scene.q);
	REFUSED(-EINVAL, "null", weir_timer_add(fd, "t", NULL));
	REFUSED(-EINVAL, "negative", TRY_TIMER(fd, .period_ns = -1));
	REFUSED(-EINVAL, "flags", TRY_TIMER(fd, .flags = 1U << 31));
	REFUSED(-ENOTTY, "not a queue's", TRY_TIMER(log));
	REFUSED(-EINVAL, "flags",
		weir_drain_start(scene.q, log,
				 SIZED(weir_drain_opts, .flags = 1U << 31)));
	REFUSED(-EINVAL, "negative",
		weir_drain_start(scene.q, log,
				 SIZED(weir_drain_opts, .sync_ns = -1)));
	scene_expect_room(4);
}

TEST(settings_give_a_trigger)
{
	static const char text[] =
		"a.every = 2s\na.after = 1s\nb.cron = 0 3 * * *\nb.after = 1s\n";
	struct weir_trigger *trigger;
	struct weir_config *config;

	ASSERT_EQ(0, weir_config_parse("f", text, strlen(text), &config));
	ASSERT_EQ(0, weir_config_trigger(config, "a", &trigger));
	ASSERT_EQ(WEIR_TRIGGER_RATE, trigger->kind);
	ASSERT_EQ(2 * SECOND, trigger->period_ns);
	ASSERT_EQ(SECOND, trigger->delay_ns);
	REFUSED(-EINVAL, "needs every",
		weir_config_trigger(config, "b", &trigger));
	ASSERT_EQ(0, weir_config_trigger(config, "c", &trigger));
	ASSERT_EQ(NULL, trigger);
}

TEST_HARNESS_MAIN
