// SPDX-License-Identifier: MIT
/*
 * Requests and replies of 64 bytes between two processes: through a shared
 * executor, through one that the client does not map ("ioctl"), or to a server
 * on a Unix stream socket ("socket").
 */
#include <sys/socket.h>
#include <weir_executor.h>

#include "queues.h"
#include "tasks.h"

#define WORDS (SMALL / WORD)

static struct call {
	struct weir_future *future;
	struct weir_reply reply;
	struct small_message answer;
} calls[MAX_WINDOW];

static struct weir_executor *executor;
static int connection;

static __always_inline struct small_message count_from(uint64_t first)
{
	struct small_message message;

	for (size_t i = 0; i < WORDS; i++)
		message.words[i] = first + i;
	return message;
}

static __always_inline uint64_t first_of(const void *data, size_t len)
{
	struct small_message message, expected;

	whole(len, SMALL);
	memcpy(&message, data, SMALL);
	expected = count_from(message.words[0]);
	if (memcmp(&message, &expected, SMALL))
		errx(1, "a message is damaged");
	return message.words[0];
}

static __always_inline void answer(const void *request, size_t len, void *reply)
{
	struct small_message message =
		count_from(do_task(first_of(request, len)));

	memcpy(reply, &message, SMALL);
}

static int64_t handle(void *arg, const void *payload, size_t len,
		      struct weir_reply *reply)
{
	answer(payload, len, reply->data);
	reply->len = SMALL;
	return 0;
}

static __always_inline void submit(uint64_t number)
{
	struct small_message request = count_from(number);
	struct call *call = &calls[slot_of(number)];
	struct weir_task task = { .name = "answer",
				  .payload = &request,
				  .len = SMALL,
				  .reply = &call->reply };

	call->reply = (struct weir_reply){ &call->answer, SMALL };
	must_weir(weir_executor_submit(executor, &task, WEIR_FOREVER,
				       &call->future));
}

static __always_inline int64_t collect(uint64_t number)
{
	struct call *call = &calls[slot_of(number)];

	await_result(call->future);
	return first_of(&call->answer, call->reply.len);
}

static void measure_executor(unsigned int flags)
{
	static const struct weir_handler handlers[] = { { "answer", handle },
							{} };
	struct weir_executor_opts opts = { WEIR_FIXED(1), .kind = WEIR_SHARED,
					   .handlers = handlers,
					   .payload_size = SMALL,
					   .reply_size = SMALL };
	struct weir_executor_opts client = { sizeof(client), .flags = flags };
	struct weir *weir = open_device();
	struct weir_executor *served;

	must_weir(weir_executor_create(weir, NULL, &opts, &served));
	if (!fork_child())
		_exit(must_weir(weir_executor_serve(served)));
	must_weir(weir_executor_from_fd(weir, weir_executor_fd(served), &client,
					&executor));
	measure_tasks(submit, collect);
}

/* Reads all the messages that have come, and returns how many; 0 at the end. */
static size_t read_messages(int fd, struct small_message messages[MAX_WINDOW])
{
	ssize_t len = recv(fd, messages, MAX_WINDOW * SMALL, 0);
	size_t rest = -(size_t)len % SMALL;

	if (len < 0 && errno == ECONNRESET)
		return 0;
	must(len, "recv");
	if (rest)
		whole(recv(fd, (char *)messages + len, rest, MSG_WAITALL),
		      rest);
	return (len + rest) / SMALL;
}

static void serve_socket(int fd)
{
	static struct small_message messages[MAX_WINDOW];
	size_t count;

	while ((count = read_messages(fd, messages))) {
		for (size_t i = 0; i < count; i++)
			answer(&messages[i], SMALL, &messages[i]);
		whole(send(fd, messages, count * SMALL, 0), count * SMALL);
	}
	_exit(0);
}

static __always_inline void send_request(uint64_t number)
{
	struct small_message request = count_from(number);

	whole(send(connection, &request, SMALL, 0), SMALL);
}

static __always_inline int64_t read_reply(uint64_t number)
{
	static struct small_message replies[MAX_WINDOW];
	static size_t next, count;

	if (next == count) {
		next = 0;
		count = read_messages(connection, replies);
		if (!count)
			errx(1, "the server has gone");
	}
	return first_of(&replies[next++], SMALL);
}

static void measure_socket(void)
{
	int fds[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), "socketpair");
	if (!fork_child())
		serve_socket(fds[1]);
	close(fds[1]);
	connection = fds[0];
	measure_tasks(send_request, read_reply);
}

int main(int argc, char **argv)
{
	parse_task_load(argc, argv);
	if (task_load.workers != 1 || !task_load.window)
		errx(2, "needs one worker, and a window");
	if (!strcmp(task_load.variant, "socket"))
		measure_socket();
	if (!strcmp(task_load.variant, "ioctl"))
		measure_executor(WEIR_NO_MAP);
	if (!*task_load.variant)
		measure_executor(0);
	errx(2, "no variant '%s'", task_load.variant);
}
