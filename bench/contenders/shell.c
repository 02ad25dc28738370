// SPDX-License-Identifier: MIT
/*
 * The weir command against what a shell script would use. Each is timed from
 * the start of its processes to their end, after a short pass to warm up.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "queues.h"

#define WEIR "../weir"
#define LINES 1000000
#define WARM_UP_JOBS 4
#define MIN_JOBS 32

/* The numbers from 1, a line each, in memory and in a file. */
struct text {
	unsigned int lines;
	char *bytes;
	size_t len;
	int fd;
};

static char queue_name[32];

static struct text make_text(unsigned int lines)
{
	struct text text = { .lines = lines };

	text.bytes = alloc_private(lines * sizeof("4294967295\n"));
	for (unsigned int i = 1; i <= lines; i++) {
		char line[16], *start = line + sizeof(line);

		/* sprintf() would take longer than the run. */
		*--start = '\n';
		for (unsigned int rest = i; rest; rest /= 10)
			*--start = '0' + rest % 10;
		while (start < line + sizeof(line))
			text.bytes[text.len++] = *start++;
	}
	text.fd = must(memfd_create("lines", MFD_CLOEXEC), "memfd_create");
	whole(pwrite(text.fd, text.bytes, text.len, 0), text.len);
	return text;
}

/* Reads the pipe @fds to its end, and closes it. */
static void expect_text(const int fds[2], const struct text *text)
{
	static char buf[1 << 16];
	size_t seen = 0, len;

	close(fds[1]);
	while ((len = must(read(fds[0], buf, sizeof(buf)), "read"))) {
		if (len > text->len - seen ||
		    memcmp(buf, text->bytes + seen, len))
			errx(1, "the output differs after byte %zu", seen);
		seen += len;
	}
	if (seen < text->len)
		errx(1, "the output ends after byte %zu", seen);
	close(fds[0]);
}

static void remove_queue(long unused)
{
	weir_unlink(open_device(), queue_name, WEIR_FORCE);
}

/* With the default settings, as a script would have it. */
static struct weir_queue *named_queue(void)
{
	static struct weir_queue *queue;

	if (!queue) {
		snprintf(queue_name, sizeof(queue_name), "bench.%d", getpid());
		after_exit(remove_queue, 0);
		must_weir(weir_queue_create(open_device(), queue_name, NULL,
					    &queue));
	}
	return queue;
}

static void expect_empty_queue(void)
{
	struct weir_queue_stat stat = queue_stat(named_queue());

	if (stat.acked != stat.sent || stat.redelivered)
		errx(1, "messages were left over or delivered twice");
}

static pid_t start_sending(const struct text *text)
{
	named_queue();
	return spawn((const char *[]){ WEIR, "send", queue_name, NULL },
		     text->fd, -1);
}

static void lines_by_weir(const struct text *text, const int output[2])
{
	char count[16];
	const char *const recv[] = { WEIR,	"recv", queue_name,
				     "--count", count,	NULL };
	pid_t sender = start_sending(text), receiver;

	snprintf(count, sizeof(count), "%u", text->lines);
	receiver = spawn(recv, -1, output[1]);
	expect_text(output, text);
	expect_success(sender, "weir send");
	expect_success(receiver, "weir recv");
	expect_empty_queue();
}

static void lines_by_write(const struct text *text, const int output[2])
{
	pid_t writer = fork_child();

	if (!writer) {
		for (const char *line = text->bytes; *line;) {
			size_t len = strchr(line, '\n') + 1 - line;

			whole(write(output[1], line, len), len);
			line += len;
		}
		_exit(0);
	}
	expect_text(output, text);
	expect_success(writer, "the writer");
}

static int64_t time_lines(bool weir, unsigned int lines)
{
	struct text text = make_text(lines);
	int output[2];
	int64_t start;

	must(pipe2(output, O_CLOEXEC), "pipe");
	start = now_ns();
	(weir ? lines_by_weir : lines_by_write)(&text, output);
	return now_ns() - start;
}

/* With @echo the jobs run in turn and print their arguments, to be checked. */
static int64_t time_jobs(bool weir, unsigned int jobs, bool echo)
{
	const char *program = echo ? "/bin/echo" : "/bin/true";
	const char *parallel = echo ? "-P1" : "-P2";
	const char *const xargs[] = { "xargs", parallel, "-n1", program, NULL };
	const char *const work[] = {
		WEIR, "work",  queue_name, parallel, "--until-empty",
		"--", program, "{}",	   NULL
	};
	struct text text = make_text(jobs), nothing = {};
	int64_t start, elapsed;
	int output[2];
	pid_t runner;

	if (weir)
		expect_success(start_sending(&text), "weir send");
	must(pipe2(output, O_CLOEXEC), "pipe");

	start = now_ns();
	runner = spawn(weir ? work : xargs, text.fd, output[1]);
	expect_text(output, echo ? &text : &nothing);
	expect_success(runner, weir ? "weir work" : "xargs");
	elapsed = now_ns() - start;

	if (weir)
		expect_empty_queue();
	return elapsed;
}

static double millions_of_lines_a_second(bool weir)
{
	time_lines(weir, SLOTS);
	return (double)LINES * MICROSECOND / time_lines(weir, LINES);
}

static double jobs_a_second(bool weir)
{
	time_jobs(weir, WARM_UP_JOBS, true);
	for (unsigned int jobs = MIN_JOBS;; jobs *= 4) {
		int64_t elapsed = time_jobs(weir, jobs, false);

		if (elapsed >= RUN_TIME)
			return (double)jobs * SECOND / elapsed;
	}
}

int main(int argc, char **argv)
{
	bool weir = argc == 2;

	if (argc > 1 && !strcmp(argv[1], "lines"))
		finish(millions_of_lines_a_second(weir), "");
	if (argc > 1 && !strcmp(argv[1], "jobs"))
		finish(jobs_a_second(weir), "");
	errx(2, "takes lines|jobs [peer]");
}
