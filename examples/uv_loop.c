// SPDX-License-Identifier: MIT
/*
 * Futures in a libuv loop: one uv_poll_t on weir_fd(), which calls
 * weir_dispatch(). Here a timer sends bursts of readings that do not fit in the
 * queue, and callbacks on the same loop add them up.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <uv.h>
#include <weir.h>

#define READINGS 1000
#define BURST 50
#define CAPACITY 8

static struct weir *weir;
static struct weir_queue *queue;
static uv_poll_t watcher;
static uv_timer_t timer;
static int sent, received, reading;
static long sum;

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static void must_uv(int ret)
{
	if (ret < 0)
		errx(1, "%s", uv_strerror(ret));
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
	(void)handle;
	must_uv(status);
	if (events & UV_READABLE)
		must(weir_dispatch(weir, 0));
}

static void on_timer(uv_timer_t *handle)
{
	struct weir_future *send;

	for (int i = 0; i < BURST; i++) {
		sent++;
		must(weir_queue_send_async(queue, &sent, sizeof(sent),
					   WEIR_FOREVER, &send));
		/* The send goes on, though nobody asks how it ends. */
		weir_future_put(send);
	}
	if (sent == READINGS) {
		must(weir_queue_terminate(queue));
		uv_close((uv_handle_t *)handle, NULL);
	}
}

static void receive_next(void);

static void on_reading(struct weir_future *recv, void *unused)
{
	int64_t len = weir_future_result(recv);

	(void)unused;
	if (len == -EPIPE) {
		uv_close((uv_handle_t *)&watcher, NULL);
		return;
	}
	must(len);
	received++;
	sum += reading;
	receive_next();
}

static void receive_next(void)
{
	struct weir_future *recv;

	must(weir_queue_recv_async(queue, &reading, sizeof(reading),
				   WEIR_FOREVER, &recv));
	must(weir_future_on_end(recv, on_reading, NULL));
	weir_future_put(recv);
}

int main(void)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = CAPACITY,
		.msg_size = sizeof(reading),
	};
	uv_loop_t *loop = uv_default_loop();
	int fd;

	must(weir_open(NULL, &weir));
	must(weir_queue_create(weir, NULL, &opts, &queue));
	fd = weir_fd(weir);
	must(fd);

	must_uv(uv_poll_init(loop, &watcher, fd));
	must_uv(uv_poll_start(&watcher, UV_READABLE, on_readable));
	must_uv(uv_timer_init(loop, &timer));
	must_uv(uv_timer_start(&timer, on_timer, 0, 5));
	receive_next();
	uv_run(loop, UV_RUN_DEFAULT);
	must_uv(uv_loop_close(loop));

	printf("%d readings, with a sum of %ld\n", received, sum);
	weir_queue_close(queue);
	weir_close(weir);
	return sum != READINGS * (READINGS + 1L) / 2;
}
