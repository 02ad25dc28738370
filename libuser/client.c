// SPDX-License-Identifier: MIT
/*
 * Collecting results. A task is polled, in the mapping or else by a call, for as
 * long as no thread has to sleep for it. After that it is watched: the module
 * files its result, and one request on the port reads them all.
 */
#include <stdlib.h>

#include "client.h"
#include "mapped.h"

#define REPLY_BYTES_AT_ONCE (1U << 18)

static int cancel_pending(struct weir_future *f)
{
	struct weir_pending *pending =
		container_of(f, struct weir_pending, future);
	struct weir_iotask task = { .tag = pending->tag,
				    .cell = pending->hold.index };
	struct weir_io io = { .addr = (uintptr_t)&task, .len = 1 };

	if (!pending->client ||
	    weir_handle_call(pending->client->q, WEIR_OP_RECALL,
			     (uintptr_t)&io))
		return -EALREADY;
	weir_client_remove(pending);
	weir_future_end_after(f, pending->cleanup, pending->arg, -ECANCELED);
	return 0;
}

/* Its future has a reference for the submitter. Returns NULL without memory. */
struct weir_pending *weir_pending_create(struct weir_client *client,
					 const struct weir_task *task)
{
	struct weir_pending *pending = weir_future_create(client->loop,
							  sizeof(*pending),
							  cancel_pending);

	if (!pending)
		return NULL;
	pending->future.op = WEIR_OP_RESULTS;
	pending->client = NULL;
	pending->offered = false;
	pending->has_value = false;
	pending->reply = task->reply;
	pending->cleanup = task->cleanup;
	pending->arg = task->arg;
	weir_task_name_copy(pending->name, task->name);
	if (task->reply)
		task->reply->len = 0;
	return pending;
}

/* For one that was not accepted. */
void weir_pending_free(struct weir_pending *pending)
{
	if (pending)
		weir_future_discard(&pending->future);
}

static int grow_slots(struct weir_client *client)
{
	u32 count = 2 * client->slot_count + WEIR_RESULTS_AT_ONCE;
	struct weir_tag_slot *slots =
		reallocarray(client->slots, count, sizeof(*slots));

	if (!slots)
		return weir_fail_errno(-ENOMEM);
	for (u32 i = client->slot_count; i < count; i++)
		slots[i] = (struct weir_tag_slot){ .next_free = i + 1 };
	client->slots = slots;
	client->slot_count = count;
	return 0;
}

static void start_listening(struct weir_client *client)
{
	if (client->listening)
		return;
	client->listening = true;
	weir_loop_defer(client->loop, &client->listener, &client->loop->steps);
	weir_loop_changed(client->loop);
}

/* Gives @pending its tag. */
int weir_client_add(struct weir_client *client, struct weir_pending *pending,
		    bool polled)
{
	u32 slot = client->first_free;
	int ret = slot == client->slot_count ? grow_slots(client) : 0;

	if (ret)
		return ret;
	client->first_free = client->slots[slot].next_free;
	client->slots[slot].pending = pending;
	WRITE_ONCE(client->pending, client->pending + 1);
	client->serial++;
	pending->tag = (u64)client->serial << 32 | slot;
	pending->client = client;

	if (polled && list_empty(&client->source.node))
		list_add_tail(&client->source.node, &client->loop->sources);
	list_add_tail(&pending->node,
		      polled ? &client->polled : &client->watched);
	if (!polled)
		start_listening(client);
	return 0;
}

void weir_client_remove(struct weir_pending *pending)
{
	struct weir_client *client = pending->client;
	u32 slot = pending->tag;

	client->slots[slot] =
		(struct weir_tag_slot){ .next_free = client->first_free };
	client->first_free = slot;
	WRITE_ONCE(client->pending, client->pending - 1);
	list_del(&pending->node);
	pending->client = NULL;
}

static bool is_unheard_failure(struct weir_pending *pending)
{
	return pending->value < 0 && pending->value != -ECANCELED &&
	       pending->value != -ENOBUFS &&
	       weir_future_is_orphan(&pending->future);
}

static void finish_pending(struct weir_future_listener *step)
{
	struct weir_pending *pending =
		container_of(step, struct weir_pending, step);
	struct weir_executor_opts opts = { .on_error = pending->on_error,
					   .arg = pending->error_arg };
	struct weir_loop *loop = pending->future.loop;

	if (is_unheard_failure(pending))
		weir_task_report(&opts, pending->name, pending->value);
	mutex_lock(&loop->lock);
	weir_future_end_after(&pending->future, pending->cleanup, pending->arg,
			      pending->value);
	mutex_unlock(&loop->lock);
}

static void conclude(struct weir_pending *pending)
{
	struct weir_client *client = pending->client;

	weir_client_remove(pending);
	if (!pending->cleanup && !is_unheard_failure(pending)) {
		weir_future_end(&pending->future, pending->value);
		return;
	}
	pending->on_error = client->opts.on_error;
	pending->error_arg = client->opts.arg;
	pending->step.run = finish_pending;
	weir_loop_defer(client->loop, &pending->step, &client->loop->steps);
	weir_loop_changed(client->loop);
}

static void settle(struct weir_pending *pending, int64_t value,
		   const void *bytes, size_t len)
{
	struct weir_reply *reply = pending->reply;

	if (reply && len) {
		reply->len = min(len, reply->size);
		weir_copy(reply->data, bytes, reply->len);
	}
	pending->value = value;
	pending->has_value = true;
	if (pending->offered) {
		list_del(&pending->node);
		INIT_LIST_HEAD(&pending->node);
	} else {
		conclude(pending);
	}
}

/* The submitter has passed its reference on, or dropped it. */
void weir_pending_accept(struct weir_pending *pending, u32 cell)
{
	pending->hold.index = cell;
	pending->offered = false;
	if (pending->has_value)
		conclude(pending);
}

static void settle_all(struct list_head *list, int error)
{
	while (!list_empty(list))
		settle(list_first_entry(list, struct weir_pending, node), error,
		       NULL, 0);
}

/*
 * Ends @pending if its cell is done, and else says in @word how that stands. The
 * cell may be another task's by now, if the result is on its way by the port.
 */
static bool collect(struct weir_client *client, struct weir_pending *pending,
		    u64 *word)
{
	struct weir_hold hold = pending->hold;
	struct weir_task_view task;

	/* Pairs with the worker's swap. */
	hold.word = smp_load_acquire(&hold.cell->word);
	*word = hold.word;
	if (!weir_word_is_done(hold.word))
		return false;
	task = weir_task_view(&client->crew, hold.data, hold.len);
	if ((READ_ONCE(*weir_ticket_of(&hold)) & WEIR_TICKET_DESK) !=
		    client->desk ||
	    READ_ONCE(task.head->tag) != pending->tag ||
	    !weir_task_collect(&hold, weir_seat_member(&client->q->joined)))
		return false;
	settle(pending, READ_ONCE(task.head->value), task.reply,
	       min(READ_ONCE(task.head->reply_len), task.reply_size));
	weir_mapped_put(client->q, WEIR_FREE_RING, &hold);
	return true;
}

/* Either this sees the task done, or its worker sees the mark. */
static void watch(struct weir_client *client, struct weir_pending *pending)
{
	u64 word;

	weir_ticket_mark(&pending->hold, WEIR_TICKET_WATCHED);
	if (collect(client, pending, &word))
		return;
	list_move_tail(&pending->node, &client->watched);
	start_listening(client);
}

/* Tasks start in order, so there is nothing to see past one that is still queued. */
static void look_in_mapping(struct weir_client *client, bool last)
{
	struct weir_pending *pending, *next;
	u64 word;

	last |= weir_mapped_flags(client->q) & WEIR_FLAG_REMOVED;
	list_for_each_entry_safe(pending, next, &client->polled, node) {
		if (collect(client, pending, &word))
			continue;
		if (last || weir_word_ring(word) != WEIR_READY_RING(0))
			watch(client, pending);
		else if ((word & WEIR_STATE_MASK) == WEIR_STAMPED)
			break;
	}
}

/* One that is not known was given up, or is a buggy peer's invention. */
static void hand_out(struct weir_client *client, int64_t count)
{
	if (count < 0)
		settle_all(&client->watched, count);
	for (int i = 0; i < count; i++) {
		const struct weir_ioresult *result = &client->results[i];
		u32 slot = result->tag;
		struct weir_pending *pending =
			slot < client->slot_count ?
				client->slots[slot].pending :
				NULL;

		if (pending && pending->tag == result->tag)
			settle(pending, result->value,
			       u64_to_user_ptr(result->reply), result->len);
	}
}

/* A failure is for the listener to meet, and the array is its while it listens. */
static void look_by_call(struct weir_client *client, bool last)
{
	struct weir_io io = { .addr = (uintptr_t)client->results,
			      .len = client->room };
	long count = client->room;

	last |= client->listening;
	while (!last && count == client->room && !list_empty(&client->polled)) {
		count = weir_handle_call(client->q, WEIR_OP_RESULTS,
					 (uintptr_t)&io);
		last = count < 0 && count != -EAGAIN;
		hand_out(client, max(count, 0L));
	}
	while (last && !list_empty(&client->polled)) {
		list_move_tail(client->polled.next, &client->watched);
		start_listening(client);
	}
}

static __flatten void look(struct weir_loop_source *source, bool last)
{
	struct weir_client *client =
		container_of(source, struct weir_client, source);

	if (client->desk)
		look_in_mapping(client, last);
	else
		look_by_call(client, last);
	if (list_empty(&client->polled)) {
		list_del(&source->node);
		INIT_LIST_HEAD(&source->node);
	}
}

static void client_free(struct weir_client *client)
{
	weir_queue_close(client->q);
	free(client->slots);
	free(client);
}

static void results_are_in(struct weir_future_listener *listener,
			   struct list_head *due __maybe_unused)
{
	struct weir_client *client =
		container_of(listener, struct weir_client, listener);
	struct weir_loop *loop = client->loop;

	weir_future_put(listener->future);
	weir_loop_defer(loop, listener, &loop->steps);
}

/* Under the lock, which it drops meanwhile. Returns whether a request waits. */
static bool ask_for_results(struct weir_client *client)
{
	struct weir_future *request;
	struct list_head due;
	int ret;

	mutex_unlock(&client->loop->lock);
	ret = weir_async_start(client->q, WEIR_OP_RESULTS, client->results,
			       client->room, WEIR_FOREVER, &request);
	mutex_lock(&client->loop->lock);
	if (ret) {
		hand_out(client, ret);
		return false;
	}
	client->request = request;
	if (request->ended)
		return false;
	INIT_LIST_HEAD(&due);
	weir_future_listen(request, &client->listener, &due);
	if (client->closed && !request->cancel(request))
		weir_loop_turn(client->loop, WEIR_DEADLINE_NOW);
	return true;
}

static void listen(struct weir_future_listener *listener)
{
	struct weir_client *client =
		container_of(listener, struct weir_client, listener);
	struct weir_loop *loop = client->loop;
	bool finished;

	mutex_lock(&loop->lock);
	if (!client->request && !list_empty(&client->watched) &&
	    ask_for_results(client)) {
		mutex_unlock(&loop->lock);
		return;
	}
	if (client->request) {
		hand_out(client, client->request->result);
		weir_future_put(client->request);
		client->request = NULL;
	}
	client->listening = false;
	if (!list_empty(&client->watched))
		start_listening(client);
	finished = client->closed;
	mutex_unlock(&loop->lock);
	if (finished)
		client_free(client);
}

int weir_client_create(struct weir_executor *ex, struct weir_loop *loop,
		       struct weir_client **out)
{
	u32 size = ex->crew.reply_size;
	u32 room =
		min(REPLY_BYTES_AT_ONCE / (size + 1) + 1, WEIR_RESULTS_AT_ONCE);
	struct weir_client *client;
	long desk = min(weir_handle_join(ex->q), 0);

	if (!desk && weir_mapped_newest(ex->q))
		desk = weir_handle_call(ex->q, WEIR_IOC_DESK, 0);
	if (desk < 0)
		return weir_fail_errno(desk);
	client = malloc(sizeof(*client) + (size_t)room * size);
	if (!client)
		return weir_fail_errno(-ENOMEM);
	*client = (struct weir_client){
		.loop = loop,
		.q = ex->q,
		.opts = ex->opts,
		.crew = ex->crew,
		.desk = desk,
		.source.look = look,
		.listener = { .notify = results_are_in, .run = listen },
		.room = room,
	};
	INIT_LIST_HEAD(&client->source.node);
	INIT_LIST_HEAD(&client->polled);
	INIT_LIST_HEAD(&client->watched);
	for (u32 i = 0; i < room; i++) {
		client->results[i].reply =
			(uintptr_t)(client->replies + (size_t)i * size);
		client->results[i].size = size;
	}
	refcount_inc(&ex->q->refs);
	WRITE_ONCE(loop->has_tasks, true);
	WRITE_ONCE(loop->has_sources, true);
	if (!desk)
		WRITE_ONCE(loop->has_calls, true);
	*out = client;
	return 0;
}

/* Results that are in still count. A listener that is about frees the client. */
void weir_client_close(struct weir_client *client)
{
	struct weir_loop *loop = client->loop;
	bool listening;
	u32 before;

	mutex_lock(&loop->lock);
	do {
		before = client->pending;
		weir_loop_turn(loop, WEIR_DEADLINE_NOW);
		weir_loop_run(loop, &loop->steps);
	} while (client->pending && client->pending < before);

	settle_all(&client->polled, -ECANCELED);
	settle_all(&client->watched, -ECANCELED);
	list_del(&client->source.node);
	client->closed = true;
	listening = client->listening;
	if (client->request && !client->request->ended)
		client->request->cancel(client->request);
	weir_loop_turn(loop, WEIR_DEADLINE_NOW);
	weir_loop_run(loop, &loop->steps);
	weir_loop_unlock(loop);
	if (!listening)
		client_free(client);
}
