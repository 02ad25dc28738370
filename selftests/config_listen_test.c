// SPDX-License-Identifier: GPL-2.0-only
/* Listeners, and readers of snapshots, in several threads and processes. */
#include <kselftest_harness.h>

#include "config_files.h"

#define READERS 2

FIXTURE(listen) {
	struct desk desk;
	struct desk other; /* only as a second record */
	struct weir_listener *listener;
	atomic_long newest;
	atomic_bool stop;
};

typedef FIXTURE_DATA(listen) fixture_t;

FIXTURE_SETUP(listen)
{
	desk_enter(&self->desk);
	write_file(APP, "a=0\nb=0\n");
}

FIXTURE_TEARDOWN(listen)
{
	desk_leave(&self->desk);
}

#define DESK (&self->desk)

TEST_F(listen, to_one_name_and_prefix)
{
	struct weir_listener_opts opts = { .size = sizeof(opts),
					   .arg = &self->other,
					   .name = "app",
					   .prefix = "b",
					   .on_key = hear_key,
					   .on_change = hear_change };

	desk_watch(DESK, ".", WEIR_WATCH_FOLDER);
	CHECK_EQ(0, weir_watch_listen(DESK->watch, &opts, &self->listener));
	write_file(APP, "a=1\nb=0\n");
	write_file("x.properties", "b=5");
	HEARS(DESK, "app:a=0 app:b=0 | app:a=1 | x:b=5 | ");
	write_file(APP, "a=2\nb.c=1\n");
	HEARS(DESK, "app:a=2 app:b=(none) app:b.c=1 | ");
	weir_listener_remove(self->listener);
	write_file(APP, "a=2\nb.c=2\n");
	HEARS(DESK, "app:b.c=2 | ");
	CHECK_TEXT("app:b=0 | app:b=(none) app:b.c=1 | ", self->other.heard);
}

static int at_most_five(void *arg, const char *name, struct weir_config *config)
{
	return weir_config_integer(config, "a", 0, 5, &(int64_t){ 0 });
}

TEST_F(listen, check_refuses_a_file_for_all)
{
	struct weir_listener_opts opts = { .size = sizeof(opts),
					   .check = at_most_five };

	desk_watch(DESK, APP, 0);
	CHECK_EQ(0, weir_watch_listen(DESK->watch, &opts, &self->listener));
	write_file(APP, "b=1\na=6\n");
	CHECK_HAS(":2: a: it must be at most 5, not 6", next_complaint(DESK));
	CHECK_EQ(0, live_value(DESK->watch, NULL, "b"));

	weir_listener_remove(self->listener);
	write_file(APP, "b=0\na=7\n");
	HEARS(DESK, "a=0 b=0 | a=7 | ");
	CHECK_EQ(-EINVAL, weir_watch_listen(DESK->watch, &opts, NULL));
}

static void leave_at_once(void *arg, const char *name, const char *key,
			  const char *value)
{
	struct weir_listener_opts opts = { .size = sizeof(opts) };
	fixture_t *self = arg;

	hear_key(&self->other, name, key, value);
	CHECK_EQ(0, live_value(DESK->watch, NULL, key));
	CHECK_EQ(-EDEADLK, weir_watch_dispatch(DESK->watch, 0));
	CHECK_EQ(-EDEADLK, weir_watch_listen(DESK->watch, &opts, NULL));
	weir_listener_remove(self->listener);
}

TEST_F(listen, callback_uses_its_watch)
{
	struct weir_listener_opts opts = { .size = sizeof(opts),
					   .arg = self,
					   .on_key = leave_at_once };

	desk_watch(DESK, APP, 0);
	CHECK_EQ(0, weir_watch_listen(DESK->watch, &opts, &self->listener));
	write_file(APP, "a=1\nb=0\n");
	HEARS(DESK, "a=0 b=0 | a=1 | ");
	CHECK_TEXT("a=0 ", self->other.heard);
}

/* Returns the version, once it has made sure that the snapshot is whole. */
static long version_of(const struct weir_config *config)
{
	const char *a = weir_config_string(config, "a", "no a");

	CHECK_TEXT(a, weir_config_string(config, "b", "no b"));
	return atol(a);
}

static long keep_reading(void *arg)
{
	fixture_t *self = arg;
	long last = 0;

	for (unsigned int i = 0; !self->stop; i++) {
		struct weir_config *config = weir_watch_get(DESK->watch, NULL);

		CHECK(version_of(config) >= last);
		last = version_of(config);
		weir_config_put(config);
		if (i % 256 == 0)
			sched_yield();
	}
	return 0;
}

static void note_version(void *arg, const char *name,
			 struct weir_config *config)
{
	fixture_t *self = arg;

	CHECK(version_of(config) > self->newest || !self->newest);
	self->newest = version_of(config);
}

static void write_under_readers(fixture_t *self)
{
	struct weir_listener_opts opts = { .size = sizeof(opts),
					   .arg = self,
					   .on_change = note_version };
	long versions = scaled(usual_or_torture(200, 5000));
	struct call readers[READERS];
	struct weir_config *first;

	CHECK_EQ(0, weir_watch_create(APP, NULL, &DESK->watch));
	CHECK_EQ(-EINVAL, weir_watch_dispatch(DESK->watch, 0));
	CHECK_EQ(0, weir_watch_listen(DESK->watch, &opts, NULL));
	first = weir_watch_get(DESK->watch, NULL);
	for (int i = 0; i < READERS; i++)
		call_start(&readers[i], keep_reading, self);
	for (long version = 1; version <= versions; version++) {
		const char *path = version % 3 ? APP : ".new";
		int fd = write_start(path, "");

		dprintf(fd, "a=%ld\n", version);
		dprintf(fd, "b=%ld\n", version);
		close(fd);
		CHECK_EQ(0, rename(path, APP));
		if (version % 10 == 0)
			WAIT_UNTIL(self->newest == version);
	}
	self->stop = true;
	for (int i = 0; i < READERS; i++)
		call_finish(&readers[i]);

	weir_watch_close(DESK->watch);
	DESK->watch = NULL;
	CHECK_EQ(0, version_of(first));
	weir_config_put(first);
}

TEST_F(listen, readers_see_only_whole_versions)
{
	write_under_readers(self);
}

TEST_F(listen, readers_see_only_whole_versions_with_no_lease)
{
	refuse_leases();
	write_under_readers(self);
}

static atomic_bool *child_is_ready;

static int watch_in_child(void *arg)
{
	struct desk *desk = arg;

	CHECK_EQ(0, live_value(desk->watch, NULL, "a"));
	CHECK_EQ(-EOPNOTSUPP, weir_watch_dispatch(desk->watch, 0));
	weir_watch_close(desk->watch);
	desk_watch(desk, APP, 0);
	*child_is_ready = true;
	HEARS(desk, "a=0 b=0 | a=1 | ");
	weir_watch_close(desk->watch);
	return 0;
}

TEST_F(listen, in_two_processes)
{
	pid_t child;

	desk_watch(DESK, APP, 0);
	HEARS(DESK, "a=0 b=0 | ");
	child_is_ready = shared_memory(sizeof(*child_is_ready));
	child = child_start(watch_in_child, DESK);
	WAIT_UNTIL(*child_is_ready);
	write_file(APP, "a=1\nb=0\n");
	CHECK_EQ(0, child_reap(child));
	HEARS(DESK, "a=1 | ");
}

TEST_HARNESS_MAIN
