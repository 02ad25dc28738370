// SPDX-License-Identifier: MIT
/*
 * A switchboard offers an executor and a topic, by name, to two other processes.
 * They call it to speak. It numbers each line and publishes it, so that both
 * hear the same conversation in the same order.
 *
 * Usage: switchboard
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir_executor.h>

#define GUESTS 2
#define LINES 3 /* from each */
#define TEXT_SIZE 56

struct line {
	int64_t number; /* 0 opens the conversation */
	char text[TEXT_SIZE];
};

static char calls_name[WEIR_NAME_MAX + 1], lines_name[WEIR_NAME_MAX + 1];

static int64_t must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
	return ret;
}

/* A guest knows only the two names. */

static int64_t call(struct weir_executor *calls, const char *handler,
		    const char *text)
{
	struct weir_task task = { .name = handler,
				  .payload = text,
				  .len = strlen(text) };
	struct weir_future *future;
	int64_t result;

	must(weir_executor_submit(calls, &task, WEIR_FOREVER, &future));
	must(weir_future_wait(future, WEIR_FOREVER));
	result = must(weir_future_result(future));
	weir_future_put(future);
	return result;
}

static void run_guest(const char *name)
{
	struct line said[LINES], heard[1 + GUESTS * LINES];
	struct weir_executor *calls;
	struct weir_topic *lines;
	struct weir_queue *ear;
	struct weir *weir;

	must(weir_open(NULL, &weir));
	must(weir_executor_open(weir, calls_name, NULL, &calls));
	must(weir_topic_open(weir, lines_name, 0, &lines));
	must(weir_topic_subscribe(lines, NULL, NULL, &ear));
	call(calls, "join", name);
	must(weir_queue_recv(ear, heard, sizeof(*heard), WEIR_FOREVER));

	for (int i = 0; i < LINES; i++) {
		snprintf(said[i].text, TEXT_SIZE, "%s makes point %d", name,
			 i + 1);
		said[i].number = call(calls, "say", said[i].text);
	}
	for (int i = 1; i <= GUESTS * LINES; i++) {
		must(weir_queue_recv(ear, &heard[i], sizeof(*heard),
				     WEIR_FOREVER));
		if (heard[i].number != i)
			errx(1, "%s missed line %d", name, i);
	}
	for (int i = 0; i < LINES; i++) {
		if (strcmp(heard[said[i].number].text, said[i].text) != 0)
			errx(1, "%s was misquoted", name);
	}
	dprintf(STDOUT_FILENO, "%s heard all %d lines in order\n", name,
		GUESTS * LINES);
}

/* The switchboard */

struct board {
	struct weir_executor *calls;
	struct weir_topic *lines;
	int guests, spoken;
};

static int64_t join(void *arg, const void *name, size_t len,
		    struct weir_reply *reply)
{
	struct board *board = arg;
	struct line opening = {};

	(void)reply;
	dprintf(STDOUT_FILENO, "%.*s joins\n", (int)len, (const char *)name);
	if (++board->guests < GUESTS)
		return 0;
	return weir_topic_publish(board->lines, &opening, sizeof(opening),
				  WEIR_FOREVER);
}

/* Returns the line's number. */
static int64_t say(void *arg, const void *text, size_t len,
		   struct weir_reply *reply)
{
	struct board *board = arg;
	struct line line = {};

	(void)reply;
	if (len >= TEXT_SIZE)
		return -EMSGSIZE;
	memcpy(line.text, text, len);
	line.number = ++board->spoken;
	dprintf(STDOUT_FILENO, "%d: %s\n", board->spoken, line.text);
	must(weir_topic_publish(board->lines, &line, sizeof(line),
				WEIR_FOREVER));
	if (board->spoken == GUESTS * LINES)
		must(weir_executor_shutdown(board->calls));
	return line.number;
}

static bool fork_child(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return !pid;
}

int main(void)
{
	static const char *const guests[GUESTS] = { "Ada", "Grace" };
	struct board board = {};
	const struct weir_handler handlers[] = { { "join", join, &board },
						 { "say", say, &board },
						 {} };
	struct weir_executor_opts calls = { WEIR_SINGLE, .kind = WEIR_SHARED,
					    .handlers = handlers };
	struct weir_queue_opts lines = { .size = sizeof(lines),
					 .msg_size = sizeof(struct line) };
	struct weir *weir;
	int status = 0;

	snprintf(calls_name, sizeof(calls_name), "board-%d.calls", getpid());
	snprintf(lines_name, sizeof(lines_name), "board-%d.lines", getpid());
	must(weir_open(NULL, &weir));
	must(weir_executor_create(weir, calls_name, &calls, &board.calls));
	must(weir_topic_create(weir, lines_name, &lines, &board.lines));

	if (fork_child())
		return (int)must(weir_executor_serve(board.calls));
	for (int i = 0; i < GUESTS; i++) {
		if (fork_child()) {
			run_guest(guests[i]);
			return 0;
		}
	}
	while (!status && wait(&status) > 0)
		;

	/* Names outlast every process, until they are removed. */
	must(weir_unlink(weir, calls_name, WEIR_FORCE));
	must(weir_unlink(weir, lines_name, WEIR_FORCE));
	weir_topic_close(board.lines);
	weir_executor_close(board.calls);
	weir_close(weir);
	return status != 0;
}
