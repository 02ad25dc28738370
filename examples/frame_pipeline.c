// SPDX-License-Identifier: MIT
/*
 * A camera, a filter and a viewer, each a process, pass 8 MiB frames along with
 * no copy. The filter gets every frame. The viewer is slow, so its queue drops
 * old frames instead of holding up the camera.
 *
 * Usage: frame_pipeline [FRAMES]
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir.h>

#define FRAME_SIZE (8 << 20)
#define ROW_SIZE 8192
#define BUFFERS 6 /* one for each process and each queue, and a spare */
#define VIEWER_PAUSE_US 100000

static uint64_t frames = 200;
static struct weir_pool *pool;
static struct weir_queue *raw, *filtered;

static int check(int ret)
{
	if (ret < 0 && ret != -EPIPE)
		errx(1, "%s", weir_last_error());
	return ret;
}

static void camera(void)
{
	for (uint64_t number = 1; number <= frames; number++) {
		struct weir_buf frame;

		check(weir_pool_acquire(pool, &frame, WEIR_FOREVER));
		memset(frame.data, (uint8_t)number, frame.size);
		frame.tag = number;
		check(weir_queue_send_buf(raw, &frame, WEIR_FOREVER));
	}
	check(weir_queue_terminate(raw));
}

/* Draws a line down the left edge, in place. */
static void filter(void)
{
	struct weir_buf frame;

	while (!check(weir_queue_recv_buf(raw, &frame, WEIR_FOREVER))) {
		uint8_t *pixels = frame.data;

		for (size_t row = 0; row < frame.len; row += ROW_SIZE)
			pixels[row] ^= 0xff;
		check(weir_queue_send_buf(filtered, &frame, WEIR_FOREVER));
	}
	check(weir_queue_terminate(filtered));
}

static bool is_whole(const struct weir_buf *frame)
{
	const uint8_t *pixels = frame->data;
	uint8_t shade = frame->tag;

	for (size_t row = 0; row < FRAME_SIZE; row += ROW_SIZE) {
		if ((pixels[row] ^ shade) != 0xff ||
		    pixels[row + ROW_SIZE - 1] != shade)
			return false;
	}
	return true;
}

struct viewing {
	uint64_t shown;
	uint64_t damaged;
	uint64_t last;
};

static struct viewing viewer(void)
{
	struct viewing seen = { 0 };
	struct weir_buf frame;

	while (!check(weir_queue_recv_buf(filtered, &frame, WEIR_FOREVER))) {
		usleep(VIEWER_PAUSE_US);
		seen.shown++;
		seen.damaged += !is_whole(&frame) || frame.tag <= seen.last;
		seen.last = frame.tag;
		check(weir_pool_release(pool, &frame));
	}
	return seen;
}

static struct weir_queue *link_stages(struct weir *weir,
				      enum weir_overflow overflow)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = 1,
		.overflow = overflow,
		.pool = pool,
	};
	struct weir_queue *queue;

	check(weir_queue_create(weir, NULL, &opts, &queue));
	return queue;
}

static void start_stage(void (*stage)(void))
{
	switch (fork()) {
	case -1:
		err(1, "fork");
	case 0:
		stage();
		_exit(0);
	}
}

int main(int argc, char **argv)
{
	struct weir_pool_opts opts = {
		.size = sizeof(opts),
		.capacity = BUFFERS,
		.buf_size = FRAME_SIZE,
	};
	struct weir_queue_stat sent = { .size = sizeof(sent) };
	struct weir_pool_stat buffers = { .size = sizeof(buffers) };
	struct viewing seen;
	struct weir *weir;
	int status;

	if (argc > 1)
		frames = strtoull(argv[1], NULL, 10);
	check(weir_open(NULL, &weir));
	check(weir_pool_create(weir, NULL, &opts, &pool));
	raw = link_stages(weir, WEIR_OVERFLOW_WAIT);
	filtered = link_stages(weir, WEIR_OVERFLOW_DISCARD_OLDEST);

	start_stage(camera);
	start_stage(filter);
	seen = viewer();
	while (wait(&status) > 0) {
		if (status)
			errx(1, "a stage failed");
	}

	check(weir_queue_stat(filtered, &sent));
	check(weir_pool_stat(pool, &buffers));
	printf("captured     %5" PRIu64 "\n", frames);
	printf("shown        %5" PRIu64 "\n", seen.shown);
	printf("dropped      %5" PRIu64 "\n", sent.dropped);
	printf("damaged      %5" PRIu64 "\n", seen.damaged);
	printf("last shown   %5" PRIu64 "\n", seen.last);
	printf("buffers free %5u\n", buffers.free);

	weir_queue_close(filtered);
	weir_queue_close(raw);
	weir_pool_close(pool);
	weir_close(weir);
	return seen.damaged || seen.last != frames ||
	       seen.shown + sent.dropped != frames || buffers.free != BUFFERS;
}
