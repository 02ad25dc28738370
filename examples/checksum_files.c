// SPDX-License-Identifier: MIT
/*
 * Prints the CRC32C of each file. One io_uring loop reads several files at once
 * into pooled buffers, and a kernel executor sums those: the program has no
 * thread, and never touches the data. Without files, it checks some of its own.
 *
 * Usage: checksum_files [FILE...]
 */
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weir_uring.h>

#define LANES 4 /* files at once */
#define CHUNK_SIZE (64 << 10)
#define SAMPLES 6

/* A completion's user_data is its event, and below that its lane. */
enum event {
	READ,
	ACCEPTED,
	SUMMED
};

/* A lane takes a file, and then reads and sums a chunk of it in turn. */
static struct lane {
	int file, fd;
	struct weir_buf buf;
	struct weir_iotask iotask;
} lanes[LANES];

static struct weir_ioresult results[LANES];
static struct weir_executor *executor;
static struct io_uring ring;
static char **paths;
static uint32_t *sums;
static int files, opened, finished;

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

/* Starts the operation that ends in @event. */
static void start(enum event event, struct lane *lane)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	if (event == READ)
		io_uring_prep_read(sqe, lane->fd, lane->buf.data, CHUNK_SIZE,
				   -1);
	else if (event == ACCEPTED)
		weir_prep_run(sqe, executor, &lane->iotask, 1, WEIR_FOREVER);
	else
		weir_prep_results(sqe, executor, results, LANES, WEIR_FOREVER);
	sqe->user_data = event * LANES + (lane - lanes);
}

static void take_file(struct lane *lane)
{
	if (opened == files)
		return;
	lane->file = opened++;
	lane->fd = open(paths[lane->file], O_RDONLY);
	if (lane->fd < 0)
		err(1, "%s", paths[lane->file]);
	start(READ, lane);
}

static void sum_chunk(struct lane *lane, int len)
{
	/* The payload is the checksum of what came before. */
	struct weir_task task = { .name = "crc32c",
				  .payload = &sums[lane->file],
				  .len = sizeof(*sums),
				  .bufs = { &lane->buf } };

	lane->buf.len = len;
	must(weir_task_to_iotask(executor, &task, lane - lanes, &lane->iotask));
	start(ACCEPTED, lane);
}

static void take_results(int count)
{
	for (int i = 0; i < count; i++) {
		struct lane *lane = &lanes[results[i].tag];

		if (results[i].value < 0)
			errx(1, "crc32c: %s", strerror((int)-results[i].value));
		sums[lane->file] = results[i].value;
		start(READ, lane);
	}
	start(SUMMED, lanes);
}

static void handle(enum event event, struct lane *lane, int result)
{
	if (result < 0)
		errx(1, "%s: %s",
		     event == READ ? paths[lane->file] : "executor",
		     strerror(-result));
	if (event == SUMMED) {
		take_results(result);
	} else if (event == READ && result) {
		sum_chunk(lane, result);
	} else if (event == READ) {
		close(lane->fd);
		finished++;
		take_file(lane);
	}
}

static void run_loop(void)
{
	int ret = io_uring_queue_init(2 * LANES + 1, &ring, 0);
	struct io_uring_cqe *cqe;

	if (ret)
		errx(1, "io_uring: %s", strerror(-ret));
	for (int i = 0; i < LANES; i++)
		take_file(&lanes[i]);
	start(SUMMED, lanes);
	while (finished < files) {
		ret = io_uring_submit_and_wait(&ring, 1);
		if (ret < 0 && ret != -EINTR)
			errx(1, "io_uring: %s", strerror(-ret));
		if (io_uring_peek_cqe(&ring, &cqe))
			continue;
		handle(cqe->user_data / LANES, &lanes[cqe->user_data % LANES],
		       cqe->res);
		io_uring_cqe_seen(&ring, cqe);
	}
	io_uring_queue_exit(&ring);
}

/* Makes a file of @size random bytes, and sums them the slow way. */
static uint32_t make_sample(char **path, int size)
{
	int fd = memfd_create("sample", 0);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	uint32_t crc = UINT32_MAX;

	if (!file || asprintf(path, "/proc/self/fd/%d", fd) < 0)
		err(1, "cannot make a sample");
	while (size--) {
		crc ^= putc((uint8_t)random(), file);
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
	if (fflush(file))
		err(1, "cannot write a sample");
	return ~crc;
}

static int check_samples(void)
{
	static char *sample_paths[SAMPLES];
	uint32_t expected[SAMPLES];
	int right = 0;

	paths = sample_paths;
	for (int i = 0; i < SAMPLES; i++)
		expected[i] = make_sample(&paths[i], i * (CHUNK_SIZE / 2 + 1));
	run_loop();
	for (int i = 0; i < SAMPLES; i++)
		right += sums[i] == expected[i];
	printf("%d of %d checksums right\n", right, SAMPLES);
	return right != SAMPLES;
}

int main(int argc, char **argv)
{
	struct weir_pool_opts pool_opts = { .size = sizeof(pool_opts),
					    .capacity = LANES,
					    .buf_size = CHUNK_SIZE };
	struct weir_executor_opts opts = { .size = sizeof(opts),
					   .kind = WEIR_KERNEL };
	struct weir *weir;
	int status = 0;

	paths = argv + 1;
	files = argc > 1 ? argc - 1 : SAMPLES;
	sums = calloc(files, sizeof(*sums));
	if (!sums)
		err(1, "calloc");
	must(weir_open(NULL, &weir));
	must(weir_pool_create(weir, NULL, &pool_opts, &opts.pool));
	must(weir_executor_create(weir, NULL, &opts, &executor));
	for (int i = 0; i < LANES; i++)
		must(weir_pool_acquire(opts.pool, &lanes[i].buf, 0));

	if (argc > 1) {
		run_loop();
		for (int i = 0; i < files; i++)
			printf("%08x  %s\n", sums[i], paths[i]);
	} else {
		status = check_samples();
	}

	weir_executor_close(executor);
	weir_pool_close(opts.pool);
	weir_close(weir);
	free(sums);
	return status;
}
