// SPDX-License-Identifier: MIT
/*
 * Logging that survives a crash. A child logs as fast as it can and then
 * segfaults, once through stdio and once through a drain. stdio loses what it
 * had buffered; the kernel writes every line that the queue accepted.
 *
 * Usage: crash_log [FOLDER]
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir_drain.h>

#define LINES 10000
#define LINE_SIZE 128

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static void log_with_stdio(int fd)
{
	FILE *log = fdopen(fd, "a");

	for (int i = 1; log && i <= LINES; i++)
		fprintf(log, "request %d done\n", i);
}

static void log_with_drain(int fd)
{
	struct weir_queue_opts opts = { .size = sizeof(opts),
					.msg_size = LINE_SIZE };
	struct weir_queue *log;
	char line[LINE_SIZE];
	struct weir *weir;

	must(weir_open(NULL, &weir));
	must(weir_queue_create(weir, NULL, &opts, &log));
	must(weir_drain_start(log, fd, NULL));

	for (int i = 1; i <= LINES; i++) {
		int len = snprintf(line, sizeof(line), "request %d done", i);

		must(weir_queue_send(log, line, len, WEIR_FOREVER));
	}
}

static void log_and_crash(const char *path, void (*log)(int fd))
{
	int fd = open(path, O_WRONLY);

	/* The lock lasts while anyone has this open file, a drain included. */
	if (fd < 0 || flock(fd, LOCK_EX))
		err(1, "%s", path);
	log(fd);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	raise(SIGSEGV);
	_exit(1);
}

static int lines_after_crash(const char *folder, void (*log)(int fd))
{
	int fd = open(folder, O_TMPFILE | O_RDWR, 0600), lines = 0, status, c;
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char path[32];
	pid_t child;

	if (!file)
		err(1, "%s", folder);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	child = fork();
	if (!child)
		log_and_crash(path, log);
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFSIGNALED(status))
		errx(1, "the child did not get as far as its crash");

	if (flock(fd, LOCK_SH))
		err(1, "flock");
	while ((c = getc(file)) != EOF)
		lines += c == '\n';
	fclose(file);
	return lines;
}

int main(int argc, char **argv)
{
	const char *folder = argc > 1 ? argv[1] : "/tmp";
	int buffered = lines_after_crash(folder, log_with_stdio);
	int drained = lines_after_crash(folder, log_with_drain);

	printf("stdio kept %d of %d lines\n", buffered, LINES);
	printf("drain kept %d of %d lines\n", drained, LINES);
	return drained != LINES;
}
