// SPDX-License-Identifier: MIT
/*
 * usage: listing ls|metrics OBJECTS
 *
 * The microseconds that the command takes for each of that many named queues,
 * beyond what it takes to start and find none.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "queues.h"

#define WEIR "../weir"
#define MAX_OBJECTS 8000
/* Each run lists this many in all, so that a short list is timed as well. */
#define LISTED 4000
#define IDLE_RUNS 5

static unsigned int objects;

static const char *name_of(long owner, unsigned int index)
{
	static char name[WEIR_NAME_MAX + 1];

	snprintf(name, sizeof(name), "bench.%ld.%u", owner, index);
	return name;
}

static void remove_queues(long owner)
{
	struct weir *weir = open_device();

	for (unsigned int i = 0; i < objects; i++)
		weir_unlink(weir, name_of(owner, i), WEIR_FORCE);
}

static void create_queues(void)
{
	const struct weir_queue_opts opts = { .size = sizeof(opts),
					      .capacity = 4,
					      .msg_size = 8 };
	struct weir *weir = open_device();
	struct weir_queue *queue;

	after_exit(remove_queues, getpid());
	for (unsigned int i = 0; i < objects; i++) {
		must_weir(weir_queue_create(weir, name_of(getpid(), i), &opts,
					    &queue));
		must_weir(weir_queue_send(queue, "x", 1, 0));
		weir_queue_close(queue);
	}
}

static double time_command(const char *command, unsigned int least_lines)
{
	const char *const argv[] = { WEIR, command, NULL };
	int fd = must(memfd_create("listing", MFD_CLOEXEC), "memfd_create");
	int64_t start = now_ns(), spent;
	unsigned int lines = 0;
	char buf[4096];
	long len;

	expect_success(spawn(argv, -1, fd), command);
	spent = now_ns() - start;

	must(lseek(fd, 0, SEEK_SET), "lseek");
	while (lines < least_lines &&
	       (len = must(read(fd, buf, sizeof(buf)), "read")))
		while (len--)
			lines += buf[len] == '\n';
	if (lines < least_lines)
		errx(1, "%s printed only %u lines", command, lines);
	close(fd);
	return spent;
}

static double median_time(const char *command, unsigned int runs,
			  unsigned int least_lines)
{
	double *times = alloc_private(runs * sizeof(*times));

	for (unsigned int i = 0; i < runs; i++)
		times[i] = time_command(command, least_lines);
	return median(times, runs);
}

int main(int argc, char **argv)
{
	double idle, busy;

	if (argc != 3)
		errx(2, "usage: listing ls|metrics OBJECTS");
	objects = parse_count(argv[2], MAX_OBJECTS);
	idle = median_time(argv[1], IDLE_RUNS, 0);
	create_queues();
	busy = median_time(argv[1], LISTED / objects ?: 1, objects);
	/* The next run must not find them still being removed. */
	remove_queues(getpid());
	finish((busy - idle) / objects / MICROSECOND, "");
}
