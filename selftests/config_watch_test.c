// SPDX-License-Identifier: GPL-2.0-only
/* Watches: what happens to files and paths, and what is heard of it. */
#include <dirent.h>
#include <kselftest_harness.h>

#include "config_files.h"

FIXTURE(watch) {
	struct desk desk;
};

FIXTURE_SETUP(watch)
{
	desk_enter(&self->desk);
}

FIXTURE_TEARDOWN(watch)
{
	desk_leave(&self->desk);
}

#define DESK (&self->desk)

static void replace_link(const char *path, const char *target)
{
	CHECK(!symlink(target, ".link") && !rename(".link", path));
}

static void make_folder(const char *folder, const char *text)
{
	char path[64];

	CHECK_EQ(0, mkdir(folder, 0755));
	snprintf(path, sizeof(path), "%s/" APP, folder);
	write_file(path, text);
}

TEST_F(watch, renamed_over_twice_then_deleted_and_made_again)
{
	write_file(APP, "a=1\nb=1\n");
	desk_watch(DESK, APP, 0);
	HEARS(DESK, "a=1 b=1 | ");
	replace_file(APP, "a=2\nb=1\n");
	HEARS(DESK, "a=2 | ");
	replace_file(APP, "c=3\nb=1\n");
	HEARS(DESK, "a=(none) c=3 | ");

	unlink(APP);
	CHECK_HAS("No such file", next_complaint(DESK));
	CHECK_EQ(3, live_value(DESK->watch, NULL, "c"));
	write_file(APP, "c=4\nb=1\n");
	HEARS(DESK, "c=4 | ");
}

TEST_F(watch, bad_and_equal_files_change_nothing)
{
	write_file(APP, "a=1\n");
	desk_watch(DESK, APP, 0);
	HEARS(DESK, "a=1 | ");
	write_file(APP, "a=2\nb=${c}\n");
	CHECK_HAS(APP ":2: b: ${c}", next_complaint(DESK));
	CHECK_EQ(1, live_value(DESK->watch, NULL, "a"));
	write_file(APP, "# the same\r\na : 1");
	let_it_work(DESK);
	write_file(APP, "a=3\n");
	HEARS(DESK, "a=3 | ");
}

TEST_F(watch, kubernetes_swaps)
{
	make_folder("..1", "a=1");
	replace_link("..data", "..1");
	replace_link(APP, "..data/" APP);
	desk_watch(DESK, APP, 0);
	HEARS(DESK, "a=1 | ");

	make_folder("..2", "a=2");
	replace_link("..data", "..2");
	HEARS(DESK, "a=2 | ");
	remove_tree("..1");
	make_folder("..3", "a=2");
	replace_link("..data", "..3");
	remove_tree("..2");
	let_it_work(DESK);
	write_file("..3/" APP, "a=3");
	HEARS(DESK, "a=3 | ");
	CHECK_EQ(0, DESK->complaints);
}

TEST_F(watch, any_step_of_the_path_may_change)
{
	char absolute[64];

	mkdir("top", 0755);
	make_folder("top/v1", "a=1");
	make_folder("top/v2", "a=2");
	make_folder("other", "a=4");
	replace_link("top/now", "v1");
	snprintf(absolute, sizeof(absolute), "%s/other/../top/now",
		 DESK->folder);
	replace_link("outer", absolute);
	desk_watch(DESK, "outer//./" APP, 0);
	HEARS(DESK, "a=1 | ");

	replace_link("top/now", "v2");
	HEARS(DESK, "a=2 | ");
	mkdir("next", 0755);
	make_folder("next/now", "a=3");
	CHECK_EQ(0,
		 renameat2(AT_FDCWD, "next", AT_FDCWD, "top", RENAME_EXCHANGE));
	HEARS(DESK, "a=3 | ");
	replace_link("outer", "outer");
	CHECK_HAS("symbolic links", next_complaint(DESK));
	replace_link("outer", "other");
	HEARS(DESK, "a=4 | ");
}

TEST_F(watch, folder_that_is_held_open_is_made_again)
{
	int held;

	make_folder("etc", "a=1");
	held = open("etc", O_RDONLY);
	desk_watch(DESK, "etc/" APP, 0);
	unlink("etc/" APP);
	let_it_work(DESK);
	rmdir("etc");
	make_folder("etc", "a=2");
	HEARS(DESK, "a=1 | a=2 | ");
	close(held);
}

static void write_in_halves(struct desk *desk)
{
	int fd = write_start(APP, "a=2\n");

	let_it_work(desk);
	/* Other events come while it is half done. */
	chmod(APP, 0640);
	chmod(".", 0750);
	let_it_work(desk);
	write_more(fd, "b=2\n");
	close(fd);
	HEARS(desk, "a=2 b=2 | ");

	unlink(APP);
	fd = write_start(APP, "a=3\n");
	let_it_work(desk);
	write_more(fd, "b=3\n");
	close(fd);
	HEARS(desk, "a=3 b=3 | ");
}

TEST_F(watch, half_written_file_is_never_seen)
{
	write_file(APP, "a=1\nb=1\n");
	desk_watch(DESK, APP, 0);
	HEARS(DESK, "a=1 b=1 | ");
	write_in_halves(DESK);
	refuse_leases();
	replace_file(APP, "a=1\nb=1\n");
	HEARS(DESK, "a=1 b=1 | ");
	write_in_halves(DESK);
}

TEST_F(watch, one_of_two_writers_closes)
{
	int fd;

	write_file(APP, "a=1\nb=1\n");
	desk_watch(DESK, APP, 0);
	fd = write_start(APP, "a=2\n");
	close(open(APP, O_WRONLY));
	let_it_work(DESK);
	write_more(fd, "b=2\n");
	close(fd);
	HEARS(DESK, "a=1 b=1 | a=2 b=2 | ");
}

static long finish_later(void *fd)
{
	sleep_ns(50 * MILLISECOND);
	write_more((intptr_t)fd, "b=1\n");
	return close((intptr_t)fd);
}

static void start_while_half_written(struct desk *desk)
{
	struct weir_watch_opts opts = { .size = sizeof(opts),
					.wait_ns = 10 * MILLISECOND };
	intptr_t fd = write_start(APP, "a=1\n");
	struct call writer;

	CHECK_EQ(-EBUSY, weir_watch_create(APP, &opts, &desk->watch));
	CHECK_HAS("still being written", weir_last_error());
	call_start(&writer, finish_later, (void *)fd);
	desk_watch(desk, APP, 0);
	call_finish(&writer);
	HEARS(desk, "a=1 b=1 | ");
}

TEST_F(watch, starts_while_half_written)
{
	start_while_half_written(DESK);
}

TEST_F(watch, starts_while_half_written_by_another_user)
{
	refuse_leases();
	start_while_half_written(DESK);
}

TEST_F(watch, cannot_start)
{
	struct weir_watch_opts opts = { .size = sizeof(opts),
					.flags = WEIR_WATCH_FOLDER };

	CHECK_EQ(-ENOENT, weir_watch_create(APP, NULL, &DESK->watch));
	CHECK_EQ(-ENOENT, weir_watch_create(APP, &opts, &DESK->watch));
	write_file(APP, "\n\\u12");
	CHECK_EQ(-EINVAL, weir_watch_create(APP, NULL, &DESK->watch));
	CHECK_HAS(APP ":2: ", weir_last_error());
	CHECK_EQ(-ENOTDIR, weir_watch_create(APP, &opts, &DESK->watch));
	mkfifo("fifo", 0600);
	CHECK_EQ(-EINVAL, weir_watch_create("fifo", NULL, &DESK->watch));
	CHECK_HAS("not a regular file", weir_last_error());
	CHECK_EQ(-EINVAL, weir_watch_create("/", NULL, &DESK->watch));
	opts.flags = 1U << 30;
	CHECK_EQ(-EINVAL, weir_watch_create(".", &opts, &DESK->watch));
}

TEST_F(watch, optional_file_comes_later)
{
	desk_watch(DESK, "x/y/" APP, WEIR_WATCH_OPTIONAL);
	CHECK(!weir_watch_get(DESK->watch, NULL));
	mkdir("x", 0755);
	let_it_work(DESK);
	make_folder("x/y", "a=1");
	HEARS(DESK, "a=1 | ");
	CHECK_EQ(0, DESK->complaints);
}

TEST_F(watch, files_come_and_go_in_a_folder)
{
	int fd;

	make_folder("d", "a=1");
	write_file("d/bad.properties", "\xe9");
	write_file("d/.hidden.properties", "x=1");
	write_file("d/app.properties~", "x=1");
	desk_watch(DESK, "d", WEIR_WATCH_FOLDER);
	HEARS(DESK, "app:a=1 | ");
	CHECK_HAS("bad.properties:1: ", next_complaint(DESK));

	fd = write_start("d/app-2.properties", "b=1\n");
	write_file("d/bad.properties", "c=1");
	HEARS(DESK, "bad:c=1 | ");
	write_more(fd, "c=2\n");
	close(fd);
	HEARS(DESK, "app-2:b=1 app-2:c=2 | ");
	CHECK_EQ(2, live_value(DESK->watch, "app-2", "c"));
	CHECK_EQ(1, live_value(DESK->watch, "app", "a"));

	/* As an editor saves. */
	rename("d/" APP, "d/old");
	desk_turn(DESK, 100);
	write_file("d/" APP, "a=2");
	HEARS(DESK, "app:a=2 | ");
	unlink("d/" APP);
	HEARS(DESK, "app:a=(none) gone ");
	CHECK(!weir_watch_get(DESK->watch, "app"));
	CHECK_EQ(0, DESK->complaints);
}

TEST_F(watch, folder_is_replaced)
{
	make_folder("d", "a=1");
	write_file("d/old.properties", "b=1");
	desk_watch(DESK, "d", WEIR_WATCH_FOLDER);
	HEARS(DESK, "app:a=1 | old:b=1 | ");
	rename("d", "d.old");
	CHECK_HAS("No such file", next_complaint(DESK));
	CHECK_EQ(1, live_value(DESK->watch, "old", "b"));

	make_folder("d.new", "a=2");
	rename("d.new", "d");
	HEARS(DESK, "app:a=2 | old:b=(none) gone ");
	write_file("d.old/" APP, "a=9");
	remove_tree("d");
	make_folder("d", "a=3");
	HEARS(DESK, "app:a=3 | ");
}

TEST_F(watch, events_overflow)
{
	FILE *file = fopen("/proc/sys/fs/inotify/max_queued_events", "r");
	int limit, fd;

	CHECK(file && fscanf(file, "%d", &limit) == 1 && !fclose(file));
	if (limit > 100000)
		SKIP(return, "the queue of events is too long to fill");
	make_folder("d", "a=1\nb=1\n");
	write_file("d/x", "");
	desk_watch(DESK, "d", WEIR_WATCH_FOLDER);
	HEARS(DESK, "app:a=1 app:b=1 | ");
	write_file("d/y.properties", "y=1");
	HEARS(DESK, "y:y=1 | ");
	for (int i = 0; i <= limit / 4; i++)
		CHECK(!rename("d/x", "d/z") && !rename("d/z", "d/x"));

	/* None of this leaves an event. */
	fd = write_start("d/" APP, "a=2\n");
	write_file("d/new.properties", "n=1");
	write_file("d/y.properties", "y=2");
	HEARS(DESK, "new:n=1 | y:y=2 | ");
	write_more(fd, "b=2\n");
	close(fd);
	HEARS(DESK, "app:a=2 app:b=2 | ");
}

TEST_F(watch, folder_has_a_limit)
{
	char path[32];

	mkdir("d", 0755);
	write_file("one", "a=1");
	for (int i = 0; i < WEIR_CONFIG_FILES_MAX; i++) {
		snprintf(path, sizeof(path), "d/%d.properties", i);
		CHECK_EQ(0, link("one", path));
	}
	desk_watch(DESK, "d", WEIR_WATCH_FOLDER);
	CHECK_EQ(1, live_value(DESK->watch, "1023", "a"));
	replace_file("d/extra.properties", "a=2");
	CHECK_HAS("more than 1024", next_complaint(DESK));
	rename("d/7.properties", "seven");
	TURN_UNTIL(DESK, live_value(DESK->watch, "extra", "a") == 2);
}

#ifndef LOCAL_ONLY
#define NOBODY 65534

/* Root writes, and a user watches who may search the folder but not read it. */
TEST_F(watch, by_a_user_with_few_rights)
{
	make_folder("d", "a=1");
	chmod("d", 0711);
	CHECK_EQ(0, seteuid(NOBODY));
	desk_watch(DESK, "d/" APP, 0);
	HEARS(DESK, "a=1 | ");

	CHECK_EQ(0, seteuid(0));
	write_file("d/" APP, "a=2");
	chmod("d/" APP, 0600);
	CHECK_EQ(0, seteuid(NOBODY));
	CHECK_HAS("Permission denied", next_complaint(DESK));

	CHECK_EQ(0, seteuid(0));
	chmod("d/" APP, 0644);
	CHECK_EQ(0, seteuid(NOBODY));
	HEARS(DESK, "a=2 | ");
	CHECK_EQ(0, seteuid(0));
}
#endif

static int count_inotify_watches(void)
{
	DIR *dir = opendir("/proc/self/fdinfo");
	struct dirent *entry;
	char line[512];
	int count = 0;

	while ((entry = readdir(dir))) {
		FILE *info = fdopen(openat(dirfd(dir), entry->d_name, O_RDONLY),
				    "r");

		while (fgets(line, sizeof(line), info))
			count += !strncmp(line, "inotify wd", 10);
		fclose(info);
	}
	closedir(dir);
	return count;
}

TEST_F(watch, idle_watch_has_no_work_and_keeps_no_old_watches)
{
	int watches;

	make_folder("v1", "a=1");
	make_folder("v2", "a=2");
	replace_link("now", "v1");
	desk_watch(DESK, "now/" APP, 0);
	watches = count_inotify_watches();
	replace_link("now", "v2");
	HEARS(DESK, "a=1 | a=2 | ");
	CHECK_EQ(watches, count_inotify_watches());

	while (desk_turn(DESK, 0))
		;
	write_file("v1/" APP, "a=3");
	write_file("unrelated", "");
	close(open("now/" APP, O_RDONLY));
	CHECK(!desk_turn(DESK, 100));
}

TEST_HARNESS_MAIN
