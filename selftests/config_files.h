/* SPDX-License-Identifier: GPL-2.0-only */
/* For the tests of watches: a scratch folder, and a record of the callbacks. */
#ifndef WEIR_SELFTESTS_CONFIG_FILES_H
#define WEIR_SELFTESTS_CONFIG_FILES_H

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <weir_config.h>

#include "util.h"

#define APP "app.properties"

#define CHECK_TEXT(wanted, got) \
	check_text(__FILE__, __LINE__, wanted, got, true)
#define CHECK_HAS(part, got) check_text(__FILE__, __LINE__, part, got, false)

static inline void check_text(const char *file, int line, const char *wanted,
			      const char *got, bool whole)
{
	if (whole ? strcmp(got, wanted) : !strstr(got, wanted))
		fail_at(file, line, "wanted '%s', got '%s'", wanted, got);
}

struct desk {
	char folder[32];
	struct weir_watch *watch;
	char heard[1024]; /* "NAME:key=value " for each key, and "| " for each change */
	char complaint[256];
	int complaints;
};

static inline void desk_enter(struct desk *desk)
{
	stpcpy(desk->folder, "/tmp/weir-config-XXXXXX");
	CHECK(mkdtemp(desk->folder) && !chmod(desk->folder, 0755) &&
	      !chdir(desk->folder));
	umask(022);
}

static inline int remove_one(const char *path, const struct stat *st, int type,
			     struct FTW *ftw)
{
	return remove(path);
}

static inline void remove_tree(const char *path)
{
	CHECK_EQ(0, nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS));
}

static inline void desk_leave(struct desk *desk)
{
	weir_watch_close(desk->watch);
	remove_tree(desk->folder);
}

static inline void write_more(int fd, const char *text)
{
	CHECK_EQ(strlen(text), write(fd, text, strlen(text)));
}

static inline int write_start(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	CHECK(fd >= 0);
	write_more(fd, text);
	return fd;
}

static inline void write_file(const char *path, const char *text)
{
	close(write_start(path, text));
}

static inline void replace_file(const char *path, const char *text)
{
	write_file(".new", text);
	CHECK_EQ(0, rename(".new", path));
}

/* From now on it goes for this process as for one that does not own the file. */
static inline void refuse_leases(void)
{
	filter_call(SYS_fcntl, F_SETLEASE, SECCOMP_RET_ERRNO | EACCES);
}

static inline void hear_key(void *arg, const char *name, const char *key,
			    const char *value)
{
	struct desk *desk = arg;
	size_t len = strlen(desk->heard);

	snprintf(desk->heard + len, sizeof(desk->heard) - len, "%s%s%s=%s ",
		 name ?: "", name ? ":" : "", key, value ?: "(none)");
}

static inline void hear_change(void *arg, const char *name,
			       struct weir_config *config)
{
	struct desk *desk = arg;
	size_t len = strlen(desk->heard);

	snprintf(desk->heard + len, sizeof(desk->heard) - len,
		 config ? "| " : "gone ");
}

static inline void hear_error(void *arg, int error, const char *message)
{
	struct desk *desk = arg;

	CHECK(error < 0);
	snprintf(desk->complaint, sizeof(desk->complaint), "%s", message);
	desk->complaints++;
}

static inline void desk_watch(struct desk *desk, const char *path,
			      unsigned int flags)
{
	struct weir_watch_opts opts = { .size = sizeof(opts),
					.arg = desk,
					.on_error = hear_error,
					.flags = flags | WEIR_WATCH_NO_THREAD };
	struct weir_listener_opts listener = { .size = sizeof(listener),
					       .arg = desk,
					       .on_key = hear_key,
					       .on_change = hear_change };

	CHECK_EQ(0, weir_watch_create(path, &opts, &desk->watch));
	CHECK_EQ(0, weir_watch_listen(desk->watch, &listener, NULL));
}

/* Works only when the descriptor asks, as a program's loop would. */
static inline bool desk_turn(struct desk *desk, int timeout_ms)
{
	struct pollfd work = { .fd = weir_watch_fd(desk->watch),
			       .events = POLLIN };

	if (poll(&work, 1, timeout_ms) != 1)
		return false;
	CHECK(weir_watch_dispatch(desk->watch, 0) >= 0);
	return true;
}

#define TURN_UNTIL(desk, condition) \
	WAIT_UNTIL((condition) || (desk_turn(desk, 100), false))

/* The callbacks since the last time are to be exactly these. */
#define HEARS(desk, text) hears_at(__FILE__, __LINE__, desk, text)

static inline void hears_at(const char *file, int line, struct desk *desk,
			    const char *text)
{
	int64_t since = now_ns();

	while (strlen(desk->heard) < strlen(text) && keep_waiting(since))
		desk_turn(desk, 100);
	check_text(file, line, text, desk->heard, true);
	desk->heard[0] = '\0';
}

/* Gives the watch time to do something wrong. */
static inline void let_it_work(struct desk *desk)
{
	CHECK(weir_watch_dispatch(desk->watch, 40 * MILLISECOND) >= 0);
}

static inline const char *next_complaint(struct desk *desk)
{
	TURN_UNTIL(desk, desk->complaints);
	CHECK_EQ(1, desk->complaints);
	desk->complaints = 0;
	return desk->complaint;
}

static inline void take_up(struct desk *desk, const char *text)
{
	replace_file(APP, text);
	CHECK_EQ(1, weir_watch_dispatch(desk->watch, PATIENCE));
}

/* -1 if there is none. */
static inline int64_t live_value(struct weir_watch *watch, const char *name,
				 const char *key)
{
	struct weir_config *config = weir_watch_get(watch, name);
	int64_t value = -1;

	CHECK(weir_config_value(config, key, WEIR_VALUE_INTEGER, &value) >= 0);
	weir_config_put(config);
	return value;
}

#endif /* WEIR_SELFTESTS_CONFIG_FILES_H */
