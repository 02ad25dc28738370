// SPDX-License-Identifier: MIT
/*
 * Millions of 100-byte lines a second, until all of them are in a file: through
 * a drain, or with a write() for each. Neither syncs.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <weir_drain.h>

#include "queues.h"

#define LINE_SIZE 100
#define WARM_UP 20000
#define LINES 200000

static struct weir_queue *queue; /* NULL for write() */
static int fd;

static void log_lines(uint64_t first, uint64_t count)
{
	char line[LINE_SIZE];

	memset(line, 'x', sizeof(line));
	line[LINE_SIZE - 1] = '\n';
	for (uint64_t number = first; number < first + count; number++) {
		memcpy(line, &number, sizeof(number));
		if (queue)
			must_weir(weir_queue_send(queue, line, LINE_SIZE - 1,
						  WEIR_FOREVER));
		else
			must(write(fd, line, LINE_SIZE), "write");
	}
	if (queue)
		must_weir(weir_drain_flush(queue, WEIR_FOREVER));
}

static void check_file(uint64_t lines)
{
	const char *line;

	if ((uint64_t)lseek(fd, 0, SEEK_END) != lines * LINE_SIZE)
		errx(1, "the file has the wrong size");
	line = mmap(NULL, lines * LINE_SIZE, PROT_READ,
		    MAP_SHARED | MAP_POPULATE, fd, 0);
	if (line == MAP_FAILED)
		err(1, "mmap");
	for (uint64_t number = 0; number < lines; number++, line += LINE_SIZE) {
		if (memcmp(line, &number, sizeof(number)) ||
		    line[LINE_SIZE - 1] != '\n')
			errx(1, "a line is wrong");
	}
}

int main(int argc, char **argv)
{
	struct weir_queue_opts opts = { .size = sizeof(opts),
					.msg_size = LINE_SIZE };
	int64_t start, elapsed;

	if (argc != 2 && (argc != 3 || strcmp(argv[2], "write")))
		errx(2, "takes CAPACITY [write]");
	opts.capacity = parse_count(argv[1], 1 << 20);
	fd = must(open("/tmp", O_TMPFILE | O_RDWR | O_APPEND, 0600), "/tmp");
	if (argc == 2) {
		must_weir(
			weir_queue_create(open_device(), NULL, &opts, &queue));
		must_weir(weir_drain_start(queue, fd, NULL));
	}

	log_lines(0, WARM_UP);
	start = now_ns();
	log_lines(WARM_UP, LINES);
	elapsed = now_ns() - start;
	check_file(WARM_UP + LINES);
	finish((double)LINES * MICROSECOND / elapsed, "");
}
