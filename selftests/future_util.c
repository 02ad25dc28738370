// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <poll.h>
#include <string.h>

#include "future_util.h"

struct weir_queue *number_queue(struct weir *w, unsigned int capacity,
				unsigned int flags)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = capacity,
		.msg_size = NUMBER_SIZE,
		.flags = flags,
	};
	struct weir_queue *q;

	CHECK_EQ(0, weir_queue_create(w, NULL, &opts, &q));
	return q;
}

void put_number(struct weir_queue *q, int number)
{
	CHECK_EQ(0, weir_queue_send(q, &number, NUMBER_SIZE, PATIENCE));
}

int get_number(struct weir_queue *q, int64_t timeout)
{
	int number;
	ssize_t len = weir_queue_recv(q, &number, NUMBER_SIZE, timeout);

	if (len < 0)
		return len;
	CHECK_EQ(NUMBER_SIZE, len);
	return number;
}

struct weir_future *send_later(struct weir_queue *q, int number,
			       int64_t timeout)
{
	struct weir_future *f;

	CHECK_EQ(0,
		 weir_queue_send_async(q, &number, NUMBER_SIZE, timeout, &f));
	return f;
}

struct weir_future *recv_later(struct weir_queue *q, int *number,
			       int64_t timeout)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_queue_recv_async(q, number, NUMBER_SIZE, timeout, &f));
	return f;
}

struct weir_future *terminate_later(struct weir_queue *q)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_queue_terminate_async(q, &f));
	return f;
}

struct weir_future *ended_future(struct weir *w)
{
	struct weir_future *f;

	CHECK_EQ(0, weir_future_all(w, NULL, 0, &f));
	return f;
}

struct weir_future *then(struct weir_future *f, step_fn *step, void *arg)
{
	struct weir_future *chain;

	CHECK_EQ(0, weir_future_then(f, step, arg, &chain));
	weir_future_put(f);
	return chain;
}

int64_t outcome(struct weir_future *f)
{
	int64_t result;

	CHECK_EQ(0, weir_future_wait(f, PATIENCE));
	result = weir_future_result(f);
	weir_future_put(f);
	return result;
}

static void add_one(struct weir_future *f, void *calls)
{
	CHECK(weir_future_poll(f));
	++*(atomic_int *)calls;
}

void count_end(struct weir_future *f, atomic_int *calls)
{
	CHECK_EQ(0, weir_future_on_end(f, add_one, calls));
}

bool is_readable(int fd, int64_t timeout)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };
	int ready = poll(&entry, 1, timeout / MILLISECOND);

	CHECK(ready >= 0);
	return ready;
}

int count_entries(const char *folder)
{
	DIR *dir = opendir(folder);
	int count = 0;

	CHECK(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

bool error_mentions(const char *text)
{
	return strstr(weir_last_error(), text);
}
