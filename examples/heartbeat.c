// SPDX-License-Identifier: MIT
/*
 * A kernel timer publishes a heartbeat to a topic. The process that added it is
 * killed at once, and two subscribers hear the beats all the same.
 *
 * Usage: heartbeat
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir_timer.h>

#define LISTENERS 2
#define BEATS 5
#define PERIOD_NS 20000000

static int must(int ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
	return ret;
}

static void start_heart_and_die(int topic_fd)
{
	struct weir_timer_opts opts = {
		.size = sizeof(opts),
		.data = "beat",
		.len = 4,
		.period_ns = PERIOD_NS,
	};

	must(weir_timer_add(topic_fd, "heart", &opts));
	raise(SIGKILL);
	_exit(1);
}

int main(void)
{
	/* A listener that falls behind loses old beats, and holds up no other. */
	struct weir_queue_opts latest = {
		.size = sizeof(latest),
		.capacity = BEATS,
		.overflow = WEIR_OVERFLOW_DISCARD_OLDEST,
	};
	struct weir_queue *listeners[LISTENERS];
	struct weir_topic *topic;
	struct weir *weir;
	int fd, status;
	pid_t child;

	must(weir_open(NULL, &weir));
	must(weir_topic_create(weir, NULL, NULL, &topic));
	fd = weir_topic_fd(topic);
	for (int i = 0; i < LISTENERS; i++)
		must(weir_topic_subscribe(topic, NULL, &latest, &listeners[i]));

	child = fork();
	if (!child)
		start_heart_and_die(fd);
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFSIGNALED(status))
		errx(1, "the child did not start the timer");

	for (int beat = 1; beat <= BEATS; beat++) {
		for (int i = 0; i < LISTENERS; i++) {
			char text[16];
			int len = must(weir_queue_recv(listeners[i], text,
						       sizeof(text),
						       WEIR_FOREVER));

			printf("listener %d: %.*s %d\n", i + 1, len, text,
			       beat);
		}
	}

	must(weir_timer_remove(fd, "heart"));
	for (int i = 0; i < LISTENERS; i++)
		weir_queue_close(listeners[i]);
	weir_topic_close(topic);
	weir_close(weir);
	return 0;
}
