// SPDX-License-Identifier: MIT
/* A handle on a shared or kernel executor. */
#include <poll.h>
#include <stdlib.h>
#include <weir_uring.h>

#include "client.h"
#include "linger.h"
#include "mapped.h"

#define TASKS_AT_ONCE 32U

struct remote {
	struct weir_executor ex;
	struct weir_client *client; /* made when a process first submits */
	u32 collect_at; /* so many uncollected tasks may be in others' way */
};

static struct remote *remote_of(struct weir_executor *ex)
{
	return container_of(ex, struct remote, ex);
}

/* A forked child leaves its parent's as it found it. */
static struct weir_client *find_client(struct weir_executor *ex)
{
	/* Pairs with the exchange in get_client(). */
	struct weir_client *client = smp_load_acquire(&remote_of(ex)->client);

	return client && client->loop->epoch == weir_epoch() ? client : NULL;
}

/* Or the reference of a parent's client would keep the child's handle open. */
static void disown(struct weir_client *inherited)
{
	if (inherited)
		weir_queue_close(inherited->q);
}

static int get_client(struct weir_executor *ex, struct weir_client **out)
{
	struct weir_client *old = READ_ONCE(remote_of(ex)->client);
	struct weir_loop *loop;
	int ret;

	*out = find_client(ex);
	if (likely(*out))
		return 0;
	ret = weir_loop_get(ex->w, &loop) ?: weir_client_create(ex, loop, out);
	if (ret)
		return ret;
	if (try_cmpxchg(&remote_of(ex)->client, &old, *out)) {
		disown(old);
	} else {
		weir_client_close(*out);
		*out = old;
	}
	return 0;
}

static bool needs_result(const struct weir_task *task, struct weir_future **out)
{
	return out || task->cleanup || task->reply || task->bufs[0];
}

static u32 reply_size(const struct weir_task *task)
{
	return task->reply ? weir_narrow(task->reply->size) : 0;
}

/* Passes on or drops the submitter's reference. */
static void hand_out(struct weir_pending *pending, struct weir_future **out)
{
	if (out)
		*out = &pending->future;
	else if (pending)
		weir_future_put(&pending->future);
}

/* Under the lock. A thread that sleeps already, or in epoll, would never look. */
static bool will_look(struct weir_loop *loop)
{
	return !loop->watching && loop->public_fd < 0;
}

static int publish(struct weir_client *client, struct weir_pending *pending,
		   struct weir_hold *hold)
{
	struct weir_loop *loop = client->loop;
	struct weir_task_head *head = (void *)hold->data;
	bool polled;
	int ret;

	if (!pending)
		return weir_mapped_put(client->q, WEIR_READY_RING(0), hold);
	pending->hold = *hold;

	mutex_lock(&loop->lock);
	polled = will_look(loop);
	ret = weir_client_add(client, pending, polled);
	if (ret) {
		weir_mapped_put(client->q, WEIR_FREE_RING, hold);
	} else {
		WRITE_ONCE(head->tag, pending->tag);
		/* Pairs with the module's recall(). */
		smp_store_release(weir_ticket_of(hold),
				  client->desk |
					  (polled ? 0 : WEIR_TICKET_WATCHED));
		ret = weir_mapped_put(client->q, WEIR_READY_RING(0), hold);
		if (ret)
			weir_client_remove(pending);
	}
	mutex_unlock(&loop->lock);
	return ret;
}

/* What a submitter knows as it looks for a free cell. */
struct search {
	struct weir_client *client;
	struct weir_hold hold;
};

static int get_cell(struct search *search)
{
	return weir_mapped_get(search->client->q, WEIR_SENDERS, WEIR_HELD, 0,
			       &(struct weir_wait){}, &search->hold);
}

/* The room may be taken up by this process's own results. */
static int collect_and_get_cell(void *arg)
{
	struct search *search = arg;
	struct weir_loop *loop = search->client->loop;

	if (READ_ONCE(search->client->pending)) {
		mutex_lock(&loop->lock);
		weir_loop_look(loop, false);
		weir_loop_run(loop, &loop->steps);
		mutex_unlock(&loop->lock);
	}
	return get_cell(search);
}

/* Returns 0, a recorded error, or WEIR_ASK. */
static int submit_mapped(struct weir_client *client,
			 const struct weir_task *task, struct weir_wait *wait,
			 struct weir_future **out)
{
	struct search search = { .client = client };
	struct weir_hold *hold = &search.hold;
	struct weir_pending *pending = NULL;
	struct weir_task_head *head;
	int ret = get_cell(&search);

	if (ret)
		ret = collect_and_get_cell(&search);
	if (ret == -EAGAIN && wait->timeout_ns > 0)
		ret = weir_linger(&client->q->spin[WEIR_SENDERS].linger, wait,
				  (struct weir_chase){
					  .attempt = collect_and_get_cell,
					  .arg = &search });
	if (ret)
		return WEIR_ASK;

	if (needs_result(task, out)) {
		pending = weir_pending_create(client, task);
		if (!pending) {
			weir_mapped_put(client->q, WEIR_FREE_RING, hold);
			return weir_fail_errno(-ENOMEM);
		}
	}
	head = (struct weir_task_head *)hold->data;
	*head = (struct weir_task_head){ .reply_size = reply_size(task) };
	weir_task_name_copy(head->name, task->name);
	weir_copy(head + 1, task->payload, task->len);
	hold->len = sizeof(*head) + task->len;
	weir_cell_label(hold, hold->len, weir_mapped_now(client->q));

	ret = publish(client, pending, hold);
	if (ret) {
		weir_pending_free(pending);
		return weir_fail_op(WEIR_OP_RUN, ret);
	}
	hand_out(pending, out);
	return 0;
}

int weir_task_to_iotask(struct weir_executor *ex, const struct weir_task *task,
			uint64_t tag, struct weir_iotask *iotask)
{
	int ret;

	if (!task || !iotask)
		return weir_fail_errno(-EFAULT);
	ret = min(weir_executor_fd(ex), 0) ?: weir_task_check(ex, task);
	if (ret)
		return ret;
	*iotask = (struct weir_iotask){
		.tag = tag,
		.payload = (uintptr_t)task->payload,
		.len = task->len,
		.reply_size = reply_size(task),
	};
	weir_task_name_copy(iotask->name, task->name);
	for (int i = 0; i < WEIR_TASK_BUFFERS && task->bufs[i]; i++) {
		const struct weir_buf *buf = task->bufs[i];

		if (buf->len > buf->size)
			return weir_fail(
				-EMSGSIZE,
				"the length is %llu bytes, and the buffer has %zu",
				(u64)buf->len, buf->size);
		iotask->buffers[i] = (struct weir_iobuffer){ buf->reserved[0],
							     buf->index,
							     buf->len };
	}
	return 0;
}

/* Tasks on their way through the ioctl door. */
struct batch {
	u32 count;
	struct weir_iotask iotasks[TASKS_AT_ONCE];
	struct weir_pending *pendings[TASKS_AT_ONCE];
};

/* Stops at a task that it cannot prepare, and fails if that is the first. */
static int prepare(struct weir_executor *ex, struct weir_client *client,
		   const struct weir_task *tasks, unsigned int count,
		   struct weir_future **futures, struct batch *batch)
{
	bool polled;
	int ret = 0;

	mutex_lock(&client->loop->lock);
	/* The module files what comes this way, so no mapping will show it. */
	polled = !client->desk && will_look(client->loop);
	for (batch->count = 0; batch->count < count; batch->count++) {
		const struct weir_task *task = &tasks[batch->count];
		struct weir_iotask *iotask = &batch->iotasks[batch->count];
		struct weir_pending *pending = NULL;

		ret = weir_task_to_iotask(ex, task, 0, iotask);
		if (!ret && needs_result(task, futures)) {
			pending = weir_pending_create(client, task);
			ret = pending ?
				      weir_client_add(client, pending, polled) :
				      weir_fail_errno(-ENOMEM);
		}
		if (ret) {
			weir_pending_free(pending);
			break;
		}
		batch->pendings[batch->count] = pending;
		if (pending) {
			pending->offered = true;
			iotask->tag = pending->tag;
		} else {
			iotask->flags = WEIR_IOTASK_NO_RESULT;
		}
	}
	mutex_unlock(&client->loop->lock);
	return batch->count ? 0 : ret;
}

/* On the port, so that this process goes on collecting its results meanwhile. */
static long run_later(struct weir_queue *q, struct batch *batch,
		      struct weir_wait *wait)
{
	int64_t timeout_ns = max(weir_time_left(weir_wait_deadline(wait)), 1);
	struct weir_future *f;
	bool interrupted = false;
	long ret = weir_async_start(q, WEIR_OP_RUN, batch->iotasks,
				    batch->count, timeout_ns, &f);

	if (ret)
		return ret;
	while (weir_future_wait(f, WEIR_FOREVER))
		interrupted |= !weir_future_cancel(f);
	ret = interrupted ? -EINTR : f->result;
	weir_future_put(f);
	return ret;
}

static int fail_run(const struct weir_task *task, int error)
{
	if (error == -EINVAL && task->bufs[0])
		return weir_fail(
			error,
			"a task's buffers must differ, and its executor must have been created with their pool");
	return weir_fail_op(WEIR_OP_RUN, error);
}

static noinline __flatten int submit_by_call(struct weir_executor *ex,
					     struct weir_client *client,
					     const struct weir_task *tasks,
					     unsigned int count,
					     struct weir_wait *wait,
					     struct weir_future **futures)
{
	struct weir_loop *loop = client->loop;
	struct batch batch;
	struct weir_io io = { .addr = (uintptr_t)batch.iotasks };
	long ret;

	if (READ_ONCE(client->pending) > remote_of(ex)->collect_at) {
		mutex_lock(&loop->lock);
		weir_loop_turn(loop, WEIR_DEADLINE_NOW);
		weir_loop_run(loop, &loop->steps);
		mutex_unlock(&loop->lock);
	}
	ret = prepare(ex, client, tasks, min(count, TASKS_AT_ONCE), futures,
		      &batch);
	if (ret)
		return ret;
	io.len = batch.count;
	ret = weir_handle_op(ex->q, WEIR_OP_RUN, &io);
	if (ret == -EAGAIN && wait->timeout_ns > 0)
		ret = run_later(ex->q, &batch, wait);

	mutex_lock(&loop->lock);
	for (long i = 0; i < batch.count; i++) {
		struct weir_pending *pending = batch.pendings[i];

		if (!pending)
			continue;
		if (i < ret) {
			hand_out(pending, futures ? &futures[i] : NULL);
			weir_pending_accept(pending, batch.iotasks[i].cell);
		} else {
			weir_client_remove(pending);
			weir_pending_free(pending);
		}
	}
	weir_loop_unlock(loop);
	return ret < 0 ? fail_run(tasks, ret) : ret;
}

static __flatten int submit(struct weir_executor *ex,
			    const struct weir_task *tasks, unsigned int count,
			    struct weir_wait *wait,
			    struct weir_future **futures)
{
	struct weir_client *client;
	int ret = weir_task_check(ex, tasks) ?: get_client(ex, &client);

	if (ret)
		return ret;
	ret = client->desk ? submit_mapped(client, tasks, wait, futures) :
			     WEIR_ASK;
	if (ret != WEIR_ASK)
		return ret ?: 1;
	return submit_by_call(ex, client, tasks, client->desk ? 1 : count, wait,
			      futures);
}

static int withdraw(struct weir_executor *ex,
		    const struct weir_handback *handback)
{
	void *payload = malloc(ex->crew.payload_size + 1);
	struct weir_iotask iotask;
	struct weir_io io = { .addr = (uintptr_t)&iotask, .len = 1 };
	int count = 0, ret;

	if (!payload)
		return weir_fail_errno(-ENOMEM);
	for (;; count++) {
		iotask = (struct weir_iotask){ .payload = (uintptr_t)payload,
					       .len = ex->crew.payload_size };
		ret = weir_handle_op(ex->q, WEIR_OP_WITHDRAW, &io);
		if (ret)
			break;
		if (handback->unstarted)
			handback->unstarted(handback->arg,
					    &(struct weir_task){
						    .name = iotask.name,
						    .payload = payload,
						    .len = iotask.len });
	}
	free(payload);
	return ret == -EAGAIN ? count : ret;
}

static int await(struct weir_executor *ex, ktime_t deadline)
{
	struct timespec timeout =
		ktime_to_timespec(max(weir_time_left(deadline), 0));
	int ret = ppoll(&(struct pollfd){ .fd = ex->q->fd }, 1,
			deadline == WEIR_DEADLINE_NEVER ? NULL : &timeout,
			NULL);

	if (ret < 0)
		return weir_fail_errno(-errno);
	return ret ? 0 : -ETIMEDOUT;
}

static void close_remote(struct weir_executor *ex)
{
	struct weir_client *client = find_client(ex);

	if (client)
		weir_client_close(client);
	else
		disown(remote_of(ex)->client);
	weir_queue_close(ex->q);
	free(remote_of(ex));
}

static const struct weir_executor_ops remote_ops = {
	.submit = submit,
	.shutdown = weir_executor_terminate,
	.withdraw = withdraw,
	.await = await,
	.stat = weir_executor_count,
	.close = close_remote,
};

int weir_remote_create(const struct weir_executor *base,
		       struct weir_executor **out)
{
	u32 slack = base->q->map.max_cells - base->crew.capacity -
		    base->crew.max_workers;
	struct remote *remote = malloc(sizeof(*remote));

	if (!remote)
		return weir_fail_errno(-ENOMEM);
	*remote = (struct remote){ .ex = *base,
				   .collect_at = min(slack / 2, 256U) };
	remote->ex.ops = &remote_ops;
	*out = &remote->ex;
	return 0;
}
