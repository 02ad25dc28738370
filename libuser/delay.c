// SPDX-License-Identifier: MIT
/*
 * Futures that end after a delay. Each is a timed receive from a queue that
 * nobody can send to, so the wait line keeps the time and no thread has to.
 */
#include <stdlib.h>

#include "future.h"

/* The queue that a loop's delays share. It holds the context, so it ends with them. */
struct silence {
	struct list_head node;
	struct weir_loop *loop;
	struct weir_queue *q;
	size_t users;
};

struct delay {
	struct weir_future future;
	struct weir_future_listener listener;
	struct silence *silence;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
/* Guards the list, and the users of each entry. */
static pthread_mutex_t silences_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list_head silences = { &silences, &silences };

static void lock_silences(void)
{
	pthread_mutex_lock(&silences_lock);
}

static void unlock_silences(void)
{
	pthread_mutex_unlock(&silences_lock);
}

static void prepare_for_fork(void)
{
	pthread_atfork(lock_silences, unlock_silences, unlock_silences);
}

static struct silence *silence_find(struct weir_loop *loop)
{
	struct silence *silence, *after, *found = NULL;

	pthread_once(&once, prepare_for_fork);
	lock_silences();
	list_for_each_entry_safe(silence, after, &silences, node) {
		if (silence->loop == loop) {
			silence->users++;
			found = silence;
			break;
		}
	}
	unlock_silences();
	return found;
}

/* Threads that race here each make one, which does no harm. */
static int silence_get(struct weir_loop *loop, struct silence **out)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = 1,
		.msg_size = 1,
		.flags = WEIR_NO_MAP,
	};
	struct silence *silence = silence_find(loop);
	int ret;

	if (!silence) {
		silence = malloc(sizeof(*silence));
		if (!silence)
			return weir_fail_errno(-ENOMEM);
		*silence = (struct silence){ .loop = loop, .users = 1 };
		ret = weir_queue_create(loop->w, NULL, &opts, &silence->q);
		if (ret) {
			free(silence);
			return ret;
		}
		lock_silences();
		list_add_tail(&silence->node, &silences);
		unlock_silences();
	}
	*out = silence;
	return 0;
}

static void silence_put(struct silence *silence)
{
	bool last;

	lock_silences();
	last = !--silence->users;
	if (last)
		list_del(&silence->node);
	unlock_silences();
	if (last) {
		weir_queue_close(silence->q);
		free(silence);
	}
}

static void delay_release(struct weir_future_listener *listener)
{
	struct delay *delay = container_of(listener, struct delay, listener);

	weir_future_put(listener->future);
	silence_put(delay->silence);
	weir_future_put(&delay->future);
}

static void delay_notify(struct weir_future_listener *listener,
			 struct list_head *due)
{
	struct delay *delay = container_of(listener, struct delay, listener);
	struct weir_loop *loop = delay->future.loop;
	int64_t result = listener->future->result;

	/* Closing a queue takes the lock, so that part has to wait. */
	refcount_inc(&delay->future.refs);
	weir_loop_defer(loop, listener, &loop->steps);
	weir_future_settle(&delay->future,
			   result == -ETIMEDOUT || result == -EAGAIN ? 0 :
								       result,
			   due);
}

static int delay_start(struct delay *delay, struct weir_loop *loop,
		       int64_t delay_ns)
{
	struct weir_future *recv;
	struct list_head due;
	int ret = silence_get(loop, &delay->silence);

	if (ret)
		return ret;
	ret = weir_queue_recv_async(delay->silence->q, NULL, 0, delay_ns,
				    &recv);
	if (ret) {
		silence_put(delay->silence);
		return ret;
	}
	delay->future.awaited = recv;
	delay->listener.notify = delay_notify;
	delay->listener.run = delay_release;

	INIT_LIST_HEAD(&due);
	mutex_lock(&loop->lock);
	weir_future_listen(recv, &delay->listener, &due);
	weir_future_notify(loop, &due);
	weir_loop_unlock(loop);
	weir_future_put(recv);
	return 0;
}

int weir_future_delay(struct weir *w, int64_t delay_ns,
		      struct weir_future **out)
{
	struct weir_loop *loop;
	struct delay *delay;
	int ret;

	if (!out)
		return weir_fail(-EINVAL, "the result pointer is null");
	ret = weir_loop_get(w, &loop);
	if (ret)
		return ret;
	delay = weir_future_create(loop, sizeof(*delay), NULL);
	if (!delay)
		return -ENOMEM;
	if (delay_ns > 0)
		ret = delay_start(delay, loop, delay_ns);
	else
		weir_future_born_ended(&delay->future, 0);
	if (ret)
		weir_future_discard(&delay->future);
	else
		*out = &delay->future;
	return ret;
}
