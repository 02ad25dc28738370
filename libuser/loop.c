// SPDX-License-Identifier: MIT
/*
 * Ending futures with no thread of the library's own.
 *
 * Of the threads that wait, one at a time watches the port and ends whatever
 * completes there. The others wait to hear from it.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "futex.h"
#include "future.h"

void weir_close_fd(int fd)
{
	if (fd >= 0)
		close(fd);
}

/* Returns a descriptor that is readable while either of the two is. */
int weir_epoll_of(int a, int b)
{
	struct epoll_event event = { .events = EPOLLIN };
	int fd = epoll_create1(EPOLL_CLOEXEC), ret;

	if (fd >= 0 && !epoll_ctl(fd, EPOLL_CTL_ADD, a, &event) &&
	    !epoll_ctl(fd, EPOLL_CTL_ADD, b, &event))
		return fd;
	ret = -errno;
	weir_close_fd(fd);
	return ret;
}

static void loop_free(struct weir_loop *loop)
{
	weir_close_fd(loop->port_fd);
	weir_close_fd(loop->nudge_fd);
	weir_close_fd(loop->public_fd);
	weir_close_fd(loop->work_fd);
	free(loop);
}

static int loop_create(struct weir *w, struct weir_loop **out)
{
	struct weir_loop *loop = aligned_alloc(WEIR_APART, sizeof(*loop));
	int ret;

	if (!loop)
		return -ENOMEM;
	*loop = (struct weir_loop){
		.w = w,
		.epoch = weir_epoch(),
		.port_fd = -1,
		.nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.public_fd = -1,
		.work_fd = -1,
	};
	if (loop->nudge_fd < 0)
		ret = -errno;
	else if (w->local)
		ret = weir_local_port(w->local);
	else
		ret = weir_ioctl(w->fd, WEIR_IOC_CREATE_PORT, 0);
	if (ret < 0) {
		loop_free(loop);
		return ret;
	}
	loop->port_fd = ret;
	mutex_init(&loop->lock);
	INIT_LIST_HEAD(&loop->requests);
	INIT_LIST_HEAD(&loop->sources);
	INIT_LIST_HEAD(&loop->steps);
	INIT_LIST_HEAD(&loop->callbacks);
	*out = loop;
	return 0;
}

/* A forked child leaves its parent's loop as it found it, and makes its own. */
int weir_loop_begin(struct weir *w, struct weir_loop **out)
{
	struct weir_loop *old = READ_ONCE(w->loop), *loop;
	int ret;

	*out = weir_loop_find(w);
	if (*out)
		return 0;
	ret = loop_create(w, &loop);
	if (ret)
		return weir_fail_errno(ret);
	if (!try_cmpxchg(&w->loop, &old, loop)) {
		loop_free(loop);
		loop = old;
	}
	/* Pairs with weir_close(): it sees the loop, or this sees it. */
	if (smp_load_acquire(&w->closed))
		weir_depot_close(&loop->depot, w);
	*out = loop;
	return 0;
}

void weir_loop_free(struct weir *w)
{
	struct weir_loop *loop = weir_loop_find(w);

	if (loop)
		loop_free(loop);
}

static bool has_work(struct weir_loop *loop)
{
	return !list_empty(&loop->steps) || !list_empty(&loop->callbacks);
}

/* Keeps the public descriptor readable exactly while listeners are due. */
static void show_work(struct weir_loop *loop)
{
	bool work = has_work(loop);
	eventfd_t count;

	if (loop->work_fd < 0 || work == loop->work_shown)
		return;
	loop->work_shown = work;
	if (work)
		eventfd_write(loop->work_fd, 1);
	else
		eventfd_read(loop->work_fd, &count);
}

static void wake_followers(struct weir_loop *loop)
{
	if (!loop->followed)
		return;
	loop->followed = false;
	loop->changes++;
	weir_futex_wake(&loop->changes);
}

/* Tells every waiting thread that a future has ended or a listener is due. */
void weir_loop_changed(struct weir_loop *loop)
{
	lockdep_assert_held(&loop->lock);

	wake_followers(loop);
	if (loop->asleep) {
		loop->asleep = false;
		eventfd_write(loop->nudge_fd, 1);
	}
	show_work(loop);
}

/* Runs the listeners that are on @list now, each without the lock. */
int weir_loop_run(struct weir_loop *loop, struct list_head *list)
{
	u64 last = loop->deferred;
	int count = 0;

	for (; !list_empty(list); count++) {
		struct weir_future_listener *listener =
			list_first_entry(list, struct weir_future_listener,
					 node);

		/* Or listeners that add listeners would starve the caller. */
		if (listener->turn > last)
			break;
		list_del(&listener->node);
		show_work(loop);
		mutex_unlock(&loop->lock);
		listener->run(listener);
		mutex_lock(&loop->lock);
	}
	return count;
}

void weir_loop_defer(struct weir_loop *loop,
		     struct weir_future_listener *listener,
		     struct list_head *list)
{
	listener->turn = loop->deferred + 1;
	WRITE_ONCE(loop->deferred, listener->turn);
	list_add_tail(&listener->node, list);
}

static int sleep_on_port(struct weir_loop *loop, ktime_t deadline)
{
	struct pollfd fds[] = {
		{ .fd = loop->port_fd, .events = POLLIN },
		{ .fd = loop->nudge_fd, .events = POLLIN },
	};
	struct timespec timeout = {};
	eventfd_t count;
	int ret;

	if (deadline != WEIR_DEADLINE_NEVER)
		timeout = ktime_to_timespec(max(deadline - ktime_get(), 0));
	loop->asleep = true;
	mutex_unlock(&loop->lock);
	ret = ppoll(fds, ARRAY_SIZE(fds),
		    deadline == WEIR_DEADLINE_NEVER ? NULL : &timeout, NULL);
	ret = ret < 0 ? -errno : ret ? 0 : -ETIMEDOUT;
	mutex_lock(&loop->lock);
	if (!loop->asleep)
		eventfd_read(loop->nudge_fd, &count);
	loop->asleep = false;
	return ret;
}

/* One thread at a time, so that futures end in the order of the port. */
static void reap(struct weir_loop *loop)
{
	struct weir_completion completions[64];
	ssize_t count;

	loop->reaping = true;
	do {
		mutex_unlock(&loop->lock);
		if (loop->w->local)
			count = weir_local_reap(loop->w->local, completions,
						ARRAY_SIZE(completions));
		else
			count = read(loop->port_fd, completions,
				     sizeof(completions)) /
				(ssize_t)sizeof(*completions);
		mutex_lock(&loop->lock);
		for (ssize_t i = 0; i < count; i++)
			weir_async_complete(&completions[i]);
	} while (count == ARRAY_SIZE(completions));
	loop->reaping = false;
}

static int follow(struct weir_loop *loop, ktime_t deadline)
{
	u32 changes = loop->changes;
	int ret;

	loop->followed = true;
	mutex_unlock(&loop->lock);
	ret = weir_futex_wait(&loop->changes, changes, deadline);
	mutex_lock(&loop->lock);
	return ret;
}

/* Returns whether that ended a future, or made a listener due. */
bool weir_loop_look(struct weir_loop *loop, bool last)
{
	u64 before = loop->ended + loop->deferred;
	struct weir_loop_source *source, *next;

	list_for_each_entry_safe(source, next, &loop->sources, node)
		source->look(source, last);
	return loop->ended + loop->deferred != before;
}

/*
 * Waits for something to change, and ends the futures that the port has. It
 * drops the lock meanwhile. Returns 0, -ETIMEDOUT or -EINTR.
 */
int weir_loop_turn(struct weir_loop *loop, ktime_t deadline)
{
	int ret = -ETIMEDOUT;

	lockdep_assert_held(&loop->lock);

	if (weir_loop_look(loop, false) ||
	    (!weir_deadline_passed(deadline) && weir_loop_look(loop, true))) {
		ret = weir_deadline_passed(deadline) ? -ETIMEDOUT : 0;
	} else if (!weir_deadline_passed(deadline)) {
		if (loop->watching)
			return follow(loop, deadline);
		loop->watching = true;
		ret = sleep_on_port(loop, deadline);
		loop->watching = false;
	}
	while (loop->reaping)
		follow(loop, WEIR_DEADLINE_NEVER);
	reap(loop);
	wake_followers(loop);
	return ret;
}

static int dispatch(struct weir_loop *loop, ktime_t deadline)
{
	u64 ended;
	int ret;

	mutex_lock(&loop->lock);
	ended = loop->ended;
	do {
		ret = weir_loop_turn(loop, has_work(loop) ? WEIR_DEADLINE_NOW :
							    deadline);
	} while (!ret && !has_work(loop) && loop->ended == ended);

	if (has_work(loop) || ret != -EINTR) {
		weir_loop_run(loop, &loop->steps);
		ret = weir_loop_run(loop, &loop->callbacks);
	}
	/* An edge-triggered caller needs a new edge for what is left. */
	if (loop->work_shown && has_work(loop))
		eventfd_write(loop->work_fd, 1);
	weir_loop_unlock(loop);
	return ret;
}

int weir_dispatch(struct weir *w, int64_t timeout_ns)
{
	struct weir_loop *loop;
	int ret = weir_loop_get(w, &loop);

	if (ret)
		return ret;
	/* A callback may close the context. */
	refcount_inc(&w->refs);
	ret = dispatch(loop, weir_deadline(timeout_ns));
	weir_context_put(w);
	return ret < 0 ? weir_fail_errno(ret) : ret;
}

/*
 * Ends a call that may have made listeners due. Nobody can dispatch a closed
 * context, so they run here: in the outermost such call, or the stack would grow.
 */
void weir_loop_unlock(struct weir_loop *loop)
{
	struct weir *w = loop->w;

	if (!READ_ONCE(w->closed) || loop->draining) {
		mutex_unlock(&loop->lock);
		return;
	}
	/* A listener may release whatever the caller had. */
	refcount_inc(&w->refs);
	loop->draining = true;
	while (has_work(loop)) {
		weir_loop_run(loop, &loop->steps);
		weir_loop_run(loop, &loop->callbacks);
		weir_loop_turn(loop, WEIR_DEADLINE_NOW);
	}
	loop->draining = false;
	mutex_unlock(&loop->lock);
	weir_context_put(w);
}

void weir_loop_close(struct weir *w)
{
	struct weir_loop *loop = weir_loop_find(w);

	if (!loop)
		return;
	weir_depot_close(&loop->depot, w);
	mutex_lock(&loop->lock);
	weir_loop_turn(loop, WEIR_DEADLINE_NOW);
	weir_loop_unlock(loop);
}

int weir_fd(struct weir *w)
{
	struct weir_loop *loop;
	int ret = weir_loop_get(w, &loop);

	if (ret)
		return ret;
	mutex_lock(&loop->lock);
	if (loop->work_fd < 0)
		loop->work_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (loop->work_fd < 0)
		loop->public_fd = -errno;
	else if (loop->public_fd < 0)
		loop->public_fd = weir_epoll_of(loop->port_fd, loop->work_fd);
	weir_loop_look(loop, true);
	show_work(loop);
	ret = loop->public_fd;
	mutex_unlock(&loop->lock);
	return ret < 0 ? weir_fail_errno(ret) : ret;
}
