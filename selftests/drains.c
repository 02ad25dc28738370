// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "drains.h"

#define SMALL_DISK "/var/tmp"

static int create_in(const char *folder)
{
	int fd = open(folder, O_TMPFILE | O_RDWR, 0600);

	CHECK(fd >= 0);
	return fd;
}

int log_create(void)
{
	return create_in("/tmp");
}

int small_disk_log(void)
{
	CHECK_ERRNO(0, unshare(CLONE_NEWNS));
	CHECK_ERRNO(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK_ERRNO(0, mount("small", SMALL_DISK, "tmpfs", 0, "size=8k"));
	return create_in(SMALL_DISK);
}

void small_disk_grow(void)
{
	CHECK_ERRNO(0, mount(NULL, SMALL_DISK, NULL, MS_REMOUNT, "size=1m"));
}

size_t log_size(int fd)
{
	struct stat status;

	CHECK_ERRNO(0, fstat(fd, &status));
	return status.st_size;
}

const char *log_text(int fd)
{
	size_t size = log_size(fd);
	static char *text;

	free(text);
	text = malloc(size + 1);
	CHECK(text);
	CHECK_EQ(size, pread(fd, text, size, 0));
	text[size] = '\0';
	return text;
}

/* A lock lasts as long as the open file, which the drain shares with @fd. */
int log_await_release(int fd)
{
	char path[32];
	int again;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	again = open(path, O_RDONLY);
	CHECK_ERRNO(0, flock(fd, LOCK_EX));
	close(fd);
	WAIT_UNTIL(!flock(again, LOCK_EX | LOCK_NB));
	return again;
}

static void make_line(char line[LINE_SIZE], unsigned int number)
{
	memset(line, 'a' + number % 26, LINE_SIZE - 1);
	line[LINE_SIZE - 1] = '\n';
	for (int digit = 8; digit >= 0; digit--, number /= 10)
		line[digit] = '0' + number % 10;
}

void lines_send(unsigned int first, unsigned int count)
{
	char line[LINE_SIZE];

	while (count--) {
		make_line(line, first++);
		CHECK_EQ(0, weir_queue_send(scene.q, line, LINE_SIZE - 1,
					    PATIENCE));
	}
}

unsigned int lines_in(int fd, unsigned int first)
{
	const char *text = log_text(fd);
	size_t size = log_size(fd);
	char line[LINE_SIZE];

	CHECK_EQ(0, size % LINE_SIZE);
	for (size_t at = 0; at < size; at += LINE_SIZE, first++) {
		make_line(line, first);
		if (memcmp(line, text + at, LINE_SIZE))
			FAIL("line %u is %.99s", first, text + at);
	}
	return size / LINE_SIZE;
}

int drain_create(const char *name, struct weir_queue_opts opts)
{
	int fd = log_create();

	opts.msg_size = opts.msg_size ?: LINE_SIZE;
	scene_create(name, opts);
	CHECK_EQ(0, weir_drain_start(scene.q, fd, NULL));
	return fd;
}

void drain_flush(void)
{
	CHECK_EQ(0, weir_drain_flush(scene.q, PATIENCE));
}

struct weir_drain_stat drain_stat(void)
{
	struct weir_drain_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_drain_stat(scene.q, &stat));
	return stat;
}
