// SPDX-License-Identifier: MIT
/*
 * Microseconds from the SIGKILL of a sleeping holder until a blocked receiver
 * knows: it has the holder's message, or the end of the holder's pipe.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

#include "queues.h"

#define WARM_UP_KILLS 3
#define KILLS 25

struct channel {
	void (*create)(void);
	void (*hold)(struct tally *sent);
	/* Returns the time at which it woke. */
	int64_t (*await)(void);
};

struct stage {
	sem_t held, receiving, received;
	struct tally sent;
	int64_t woke;
};

static struct weir_queue *queue;
static int pipe_fd;

static void create_queue(void)
{
	queue = new_queue(open_device(), SLOTS, SMALL, 0);
}

static void hold_message(struct tally *sent)
{
	struct small_message message;
	struct weir_msg msg;

	fill_payload(message.words, SMALL, 0, sent);
	must_weir(weir_queue_send(queue, &message, SMALL, 0));
	must_weir(weir_queue_take(queue, &msg, 0));
}

static int64_t await_message(void)
{
	static uint64_t latest[MAX_SENDERS];
	struct tally received = {};
	struct weir_msg msg;
	int64_t woke;

	must_weir(weir_queue_take(queue, &msg, WEIR_FOREVER));
	woke = now_ns();
	whole(msg.len, SMALL);
	check_payload(msg.data, SMALL, latest, &received);
	if (msg.deliveries != 2)
		errx(1, "delivery %u instead of 2", msg.deliveries);
	must_weir(weir_queue_ack(queue, &msg));
	return woke;
}

static void create_pipe(void)
{
	int fds[2];

	must(pipe(fds), "pipe");
	close(fds[1]);
	pipe_fd = fds[0];
}

/* Each holder opens a writing end anew, so one receiver serves them all. */
static void hold_pipe(struct tally *sent)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", pipe_fd);
	must(open(path, O_WRONLY), path);
}

static int64_t await_end(void)
{
	char byte;

	whole(read(pipe_fd, &byte, 1), 0);
	return now_ns();
}

static void receive(const struct channel *channel, struct stage *stage)
{
	for (;;) {
		sem_wait(&stage->held);
		sem_post(&stage->receiving);
		stage->woke = channel->await();
		sem_post(&stage->received);
	}
}

static double time_kill(const struct channel *channel, struct stage *stage,
			pid_t receiver)
{
	pid_t holder = fork_child();
	int64_t killed;

	if (!holder) {
		channel->hold(&stage->sent);
		sem_post(&stage->held);
		for (;;)
			pause();
	}
	sem_wait(&stage->receiving);
	wait_until_asleep(holder);
	wait_until_asleep(receiver);

	killed = now_ns();
	must(kill(holder, SIGKILL), "kill");
	sem_wait(&stage->received);
	must(waitpid(holder, NULL, 0), "waitpid");
	if (stage->woke < killed)
		errx(1, "the receiver woke while the holder lived");
	return (double)(stage->woke - killed) / MICROSECOND;
}

int main(int argc, char **argv)
{
	static const struct channel channels[] = {
		{ create_queue, hold_message, await_message },
		{ create_pipe, hold_pipe, await_end },
	};
	bool use_pipe = argc > 1 && !strcmp(argv[1], "pipe");
	const struct channel *channel = &channels[use_pipe];
	struct stage *stage = alloc_shared(sizeof(*stage));
	double times[WARM_UP_KILLS + KILLS];
	pid_t receiver;

	sem_init(&stage->held, true, 0);
	sem_init(&stage->receiving, true, 0);
	sem_init(&stage->received, true, 0);
	channel->create();
	receiver = fork_child();
	if (!receiver)
		receive(channel, stage);

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		times[i] = time_kill(channel, stage, receiver);
	finish(median(times + WARM_UP_KILLS, KILLS), "");
}
