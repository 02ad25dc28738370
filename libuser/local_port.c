// SPDX-License-Identifier: MIT
/* A local context: its parked requests, and the descriptor that they end on. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "local.h"

struct weir_local_request {
	struct weir_request req;
	struct list_head node;
	u64 tag;
	u32 bytes;
};

static struct weir_local *local_of(const struct weir_request *req)
{
	return weir_local_of(req->core)->local;
}

int weir_local_open(struct weir_local **out)
{
	struct weir_local *local = calloc(1, sizeof(*local));

	if (!local)
		return -ENOMEM;
	local->epoch = weir_epoch();
	mutex_init(&local->lock);
	timerqueue_init_head(&local->timers);
	INIT_LIST_HEAD(&local->woken);
	local->event_fd = -1;
	local->timer_fd = -1;
	*out = local;
	return 0;
}

void weir_local_close(struct weir_local *local)
{
	weir_close_fd(local->event_fd);
	weir_close_fd(local->timer_fd);
	free(local);
}

/* Setting a timerfd also makes it unreadable. */
static void arm_timer(struct weir_local *local)
{
	struct timerqueue_node *first = timerqueue_getnext(&local->timers);
	struct itimerspec when = {};

	lockdep_assert_held(&local->lock);

	if (first)
		when.it_value = ktime_to_timespec(first->expires);
	if (local->timer_fd >= 0)
		timerfd_settime(local->timer_fd, TFD_TIMER_ABSTIME, &when,
				NULL);
}

void weir_local_set_timer(struct weir_local_queue *queue, ktime_t due)
{
	struct weir_local *local = queue->local;

	mutex_lock(&local->lock);
	if (timerqueue_node_queued(&queue->timer))
		timerqueue_del(&local->timers, &queue->timer);
	queue->timer.expires = due;
	if (due != WEIR_DEADLINE_NEVER)
		timerqueue_add(&local->timers, &queue->timer);
	arm_timer(local);
	mutex_unlock(&local->lock);
}

/* Returns a new descriptor, readable while weir_local_reap() has work. */
int weir_local_port(struct weir_local *local)
{
	int ret;

	if (local->epoch != weir_epoch())
		return -EOPNOTSUPP;
	mutex_lock(&local->lock);
	if (local->event_fd < 0)
		local->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (local->event_fd >= 0 && local->timer_fd < 0)
		local->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	ret = local->timer_fd < 0 ?
		      -errno :
		      weir_epoll_of(local->event_fd, local->timer_fd);
	arm_timer(local);
	mutex_unlock(&local->lock);
	return ret;
}

static int charge(struct weir_local *local, size_t requests, size_t bytes)
{
	int ret = -EDQUOT;

	mutex_lock(&local->lock);
	if (local->parked + requests <= WEIR_LOCAL_MAX_PARKED &&
	    local->parked_bytes + bytes <= WEIR_LOCAL_MAX_PARKED_BYTES) {
		local->parked += requests;
		local->parked_bytes += bytes;
		ret = 0;
	}
	mutex_unlock(&local->lock);
	return ret;
}

int weir_host_alloc_payload(struct weir_request *req, u32 len)
{
	int ret = charge(local_of(req), 0, len);

	if (ret)
		return ret;
	container_of(req, struct weir_local_request, req)->bytes = len;
	req->waiter.payload = malloc(len ?: 1);
	return req->waiter.payload ? 0 : -ENOMEM;
}

void weir_local_request_free(struct weir_local_request *request)
{
	struct weir_local *local = local_of(&request->req);

	mutex_lock(&local->lock);
	local->parked--;
	local->parked_bytes -= request->bytes;
	mutex_unlock(&local->lock);
	weir_local_put(weir_local_of(request->req.core));
	free(request->req.waiter.payload);
	free(request);
}

static void wake_request(struct weir_waiter *waiter)
{
	struct weir_local_request *request =
		container_of(waiter, struct weir_local_request, req.waiter);
	struct weir_local *local = local_of(&request->req);

	mutex_lock(&local->lock);
	if (list_empty(&local->woken))
		eventfd_write(local->event_fd, 1);
	list_add_tail(&request->node, &local->woken);
	mutex_unlock(&local->lock);
}

/* Sets *out before the request can end. The caller frees it, if it is set. */
long weir_local_submit(struct weir_local_queue *queue, u32 access,
		       const struct weir_ioc_submit *args,
		       struct weir_local_request **out)
{
	struct weir_local_request *request = calloc(1, sizeof(*request));
	long ret = -ENOMEM;

	if (request)
		ret = weir_local_admit(queue, access, args->op) ?:
			      charge(queue->local, 1, 0);
	if (ret) {
		free(request);
		return ret;
	}
	weir_request_init(&request->req, &weir_local_get(queue)->core, args->op,
			  &args->io, WEIR_LOCAL_MEMBER,
			  access == WEIR_ACCESS_ALL);
	request->req.waiter.async = true;
	request->req.waiter.wake = wake_request;
	request->tag = args->tag;
	*out = request;
	return weir_request_run(&request->req);
}

int weir_local_cancel(struct weir_local_request *request)
{
	struct weir_core *core = request->req.core;
	int ret;

	mutex_lock(&core->lock);
	ret = weir_request_cancel(&request->req);
	weir_core_unlock(core);
	return ret;
}

/* Ends it as cancelled even if it is a terminate, which stays in force. */
void weir_local_abandon(struct weir_local_request *request)
{
	struct weir_core *core = request->req.core;

	mutex_lock(&core->lock);
	weir_request_abandon(&request->req);
	weir_core_unlock(core);
}

static struct weir_local_queue *pop_due(struct weir_local *local, ktime_t now)
{
	struct weir_local_queue *queue = NULL;
	struct timerqueue_node *first;

	mutex_lock(&local->lock);
	while (!queue && (first = timerqueue_getnext(&local->timers)) &&
	       first->expires <= now) {
		timerqueue_del(&local->timers, first);
		queue = container_of(first, struct weir_local_queue, timer);
		if (!refcount_inc_not_zero(&queue->refs))
			queue = NULL;
	}
	mutex_unlock(&local->lock);
	return queue;
}

static struct weir_local_request *pop_woken(struct weir_local *local)
{
	struct weir_local_request *request = NULL;
	eventfd_t count;

	mutex_lock(&local->lock);
	if (!list_empty(&local->woken)) {
		request = list_first_entry(&local->woken,
					   struct weir_local_request, node);
		list_del(&request->node);
		if (list_empty(&local->woken))
			eventfd_read(local->event_fd, &count);
	}
	mutex_unlock(&local->lock);
	return request;
}

/* Runs the timers that are due, and finishes up to @room woken requests. */
int weir_local_reap(struct weir_local *local,
		    struct weir_completion *completions, int room)
{
	struct weir_local_request *request;
	struct weir_local_queue *queue;
	ktime_t now = ktime_get();
	int count = 0;

	while ((queue = pop_due(local, now))) {
		weir_core_tick(&queue->core);
		weir_local_put(queue);
	}
	while (count < room && (request = pop_woken(local))) {
		/* Its submitter, or a canceller, may still be in the core. */
		mutex_lock(&request->req.core->lock);
		request->req.waiter.parked = false;
		mutex_unlock(&request->req.core->lock);
		completions[count].tag = request->tag;
		completions[count++].result =
			weir_request_resume(&request->req);
	}
	return count;
}
