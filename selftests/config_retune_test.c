// SPDX-License-Identifier: GPL-2.0-only
/* Executors and schedules that are bound to keys. */
#include <kselftest_harness.h>

#include "config_files.h"

#define HOUR (3600 * SECOND)

FIXTURE(retune) {
	struct desk desk;
	struct weir *w;
	struct weir_executor *ex;
	struct weir_scheduler *scheduler;
	struct weir_schedule *job;
	atomic_long done;
};

typedef FIXTURE_DATA(retune) fixture_t;

#define DESK (&self->desk)

static int64_t count(void *done)
{
	++*(atomic_long *)done;
	return 0;
}

FIXTURE_SETUP(retune)
{
	struct weir_scheduler_opts manual = { .size = sizeof(manual),
					      .flags = WEIR_MANUAL_CLOCK };
	struct weir_executor_opts opts = { WEIR_FIXED(2), .capacity = 16 };
	struct weir_trigger paused = { WEIR_PAUSED },
			    daily = { WEIR_CRON("0 0 * * *"), .zone = "UTC" };
	struct weir_task task = { .fn = count, .arg = &self->done };

	CHECK_EQ(0, weir_open_local(&self->w));
	CHECK_EQ(0, weir_executor_create(self->w, NULL, &opts, &self->ex));
	CHECK_EQ(0, weir_scheduler_create(&manual, &self->scheduler));
	CHECK_EQ(0, weir_schedule_add(self->scheduler, &task, &paused, 0,
				      &self->job));
	desk_enter(DESK);
	desk_watch(DESK, ".", WEIR_WATCH_FOLDER);
	CHECK_EQ(-EINVAL, weir_watch_bind_executor(DESK->watch, NULL, "e",
						   self->ex, NULL));
	CHECK_EQ(0, weir_watch_bind_schedule(DESK->watch, "app", "s", self->job,
					     &daily, NULL));
	CHECK_EQ(0, weir_watch_bind_executor(DESK->watch, "app", "e", self->ex,
					     NULL));
}

FIXTURE_TEARDOWN(retune)
{
	desk_leave(DESK);
	weir_schedule_put(self->job);
	weir_scheduler_close(self->scheduler);
	weir_executor_close(self->ex);
	weir_close(self->w);
}

static struct weir_executor_stat executor_stat(fixture_t *self)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_executor_stat(self->ex, &stat));
	return stat;
}

static void has_workers(fixture_t *self, int core, int most)
{
	CHECK_EQ(core, executor_stat(self).core_workers);
	CHECK_EQ(most, executor_stat(self).max_workers);
}

static int64_t next_run(fixture_t *self)
{
	struct weir_schedule_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_schedule_stat(self->job, &stat));
	return stat.next_ns;
}

TEST_F(retune, executor_follows_keys)
{
	take_up(DESK,
		"e.core-workers=5\ne.keep-alive=3s\ne.policy=abort\ne.capacity=0");
	has_workers(self, 5, 5);
	CHECK_EQ(3 * SECOND, executor_stat(self).keep_alive_ns);
	CHECK_EQ(WEIR_POLICY_ABORT, executor_stat(self).policy);
	CHECK_EQ(0, executor_stat(self).capacity);
	take_up(DESK, "e.max-workers=1");
	has_workers(self, 1, 1);
	CHECK_EQ(16, executor_stat(self).capacity);
	take_up(DESK, "e.core-workers=0\ne.max-workers=9");
	has_workers(self, 0, 9);
	take_up(DESK, "");
	has_workers(self, 2, 2);
}

static long submit_until_shutdown(void *arg)
{
	fixture_t *self = arg;
	long accepted = 0;

	while (!weir_executor_run(self->ex, count, &self->done, NULL))
		accepted++;
	return accepted;
}

TEST_F(retune, executor_under_load)
{
	struct call submitter;
	uint64_t seed = 1;
	long accepted;
	char text[96];

	call_start(&submitter, submit_until_shutdown, self);
	for (int i = 0; i < 20; i++) {
		int core = random_below(&seed, 4);
		long done = self->done;

		snprintf(text, sizeof(text),
			 "e.core-workers=%d\ne.max-workers=%d\ne.capacity=%d",
			 core, core + 1, i % 2 ? i * 10 : 0);
		take_up(DESK, text);
		has_workers(self, core, core + 1);
		WAIT_UNTIL(self->done > done);
	}
	CHECK_EQ(0, weir_executor_shutdown(self->ex));
	accepted = call_finish(&submitter);
	CHECK_EQ(0, weir_executor_await(self->ex, PATIENCE));
	CHECK_EQ(accepted, self->done);
}

TEST_F(retune, schedule_follows_keys)
{
	CHECK_EQ(24 * HOUR, next_run(self));
	take_up(DESK, "s.cron = 0 5 * * *\t\ns.zone = UTC ");
	CHECK_EQ(5 * HOUR, next_run(self));
	take_up(DESK, "s.every=10s");
	CHECK_EQ(0, weir_scheduler_advance(self->scheduler, 13 * SECOND, 0,
					   PATIENCE));
	CHECK_EQ(1, self->done);

	/* The same trigger keeps its count. */
	take_up(DESK, "s.every=10000ms\nother=1");
	CHECK_EQ(20 * SECOND, next_run(self));
	take_up(DESK, "s.fixed-delay=1h\ns.after=2s");
	CHECK_EQ(15 * SECOND, next_run(self));
	take_up(DESK, "s.fixed-delay=1h\ns.paused=yes");
	CHECK_EQ(WEIR_FOREVER, next_run(self));
	unlink(APP);
	TURN_UNTIL(DESK, next_run(self) == 24 * HOUR);
}

static void refuses(fixture_t *self, const char *text, const char *message)
{
	replace_file(APP, text);
	CHECK_HAS(message, next_complaint(DESK));
	has_workers(self, 2, 2);
	CHECK_EQ(24 * HOUR, next_run(self));
}

TEST_F(retune, one_bad_value_changes_nothing)
{
	refuses(self, "e.core-workers=3\ns.cron=61 * * * *", ":2: s.cron: ");
	refuses(self, "s.cron=* * * * *\ns.zone=Mars/Olympus", ":2: s.zone: ");
	refuses(self, "s.cron=* * * * *\ns.every=1s",
		":2: s.every: a job has one trigger");
	refuses(self, "s.every=0", ":1: s.every: ");
	refuses(self, "s.zone=UTC", ":1: s.zone: it needs cron");
	refuses(self, "s.crom=@daily", "did you mean 's.cron'?");
	refuses(self, "s.every=1s\ne.max-workers=0", ":2: e.max-workers: ");
	refuses(self, "e.capacity=99999999", ":1: e.capacity: capacity and");
	refuses(self, "e.capacity=3\ne.mode=0660", ":2: e.mode: ");
	refuses(self, "s.every=1s\ne.policy=handler", ":2: e.policy: ");
}

TEST_HARNESS_MAIN
