// SPDX-License-Identifier: GPL-2.0-only
/*
 * A topic is a queue, its inbox, and a pump that sends each message from there
 * to every subscription. So publishing is an ordinary send, which is accepted
 * for all subscribers or for none, whoever dies.
 *
 * The publisher runs the pump. Where a subscription is full and its policy is to
 * wait, the message stands in that queue's line, and a worker goes on later.
 */
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

/* A chunk of pumping copies so many bytes, and each send counts as some more. */
#define PUMP_AT_ONCE SZ_4M
#define SEND_COST 512

struct weir_topic {
	struct weir_object *object;
	struct weir_labour labour;
	atomic_t waiting; /* subscriptions that have yet to accept the message */

	/* Guards the rest. */
	struct mutex lock;
	struct list_head subscriptions;
	u32 count;
	struct weir_waiter inbox;
	bool holding; /* @inbox has the message that is going out */
	bool resumed; /* and that is a restored one, which is yet to start */
	bool ended;
	u64 turn; /* messages that have been in @inbox */
};

struct weir_subscription {
	struct list_head node;
	struct weir_topic *topic;
	struct weir_core *queue;
	struct weir_waiter sender;
	bool ahead; /* it had the resumed message before that was saved */
};

static void wake_subscription(struct weir_waiter *waiter)
{
	struct weir_topic *topic =
		container_of(waiter, struct weir_subscription, sender)->topic;

	if (atomic_dec_and_test(&topic->waiting))
		weir_labour_start(&topic->labour);
}

/* A subscription that has ended, or is spoilt, simply goes without. */
static void fan_out(struct weir_topic *topic)
{
	const struct weir_hold *hold = &topic->inbox.hold;
	struct weir_subscription *subscription;

	list_for_each_entry(subscription, &topic->subscriptions, node) {
		struct weir_waiter *sender = &subscription->sender;

		if (topic->resumed && subscription->ahead)
			continue;
		sender->payload = hold->data;
		sender->len = hold->len;
		sender->priority = weir_word_priority(hold->word);
		if (topic->object->core.pool)
			sender->parcel = *(struct weir_parcel *)hold->data;
		/*
		 * The wake may come first and take the count below zero. It is
		 * then not the last, as this caller is still here to look.
		 */
		if (weir_core_offer(subscription->queue, sender) == WEIR_PARKED)
			atomic_inc(&topic->waiting);
		cond_resched();
	}
}

static void end_subscription(struct weir_subscription *subscription)
{
	mutex_lock(&subscription->queue->lock);
	weir_state_terminate(subscription->queue);
	weir_core_unlock(subscription->queue);
}

static void end_topic(struct weir_topic *topic)
{
	struct weir_subscription *subscription;

	topic->ended = true;
	list_for_each_entry(subscription, &topic->subscriptions, node) {
		end_subscription(subscription);
		cond_resched();
	}
}

/*
 * Others who publish meanwhile then wait for the lock, so this comes to an end. A
 * kernel worker, or a process that is being killed, does only a chunk.
 */
void weir_host_pump(struct weir_core *core)
{
	struct weir_topic *topic = weir_object_of(core)->topic;
	u64 cost = 0;
	int ret;

	guard(mutex)(&topic->lock);

	if (READ_ONCE(core->frozen))
		return;
	if (topic->resumed) {
		fan_out(topic);
		topic->resumed = false;
	}
	/* Pairs with wake_subscription(): the lines are done with the message. */
	while (!atomic_read_acquire(&topic->waiting)) {
		if (topic->holding)
			weir_core_release(core, &topic->inbox.hold);
		topic->holding = false;
		if (cost > PUMP_AT_ONCE &&
		    (current_work() || fatal_signal_pending(current))) {
			weir_labour_start(&topic->labour);
			break;
		}
		ret = weir_core_consume(core, &topic->inbox, WEIR_DEADLINE_NOW);
		topic->holding = !ret;
		if (ret) {
			if (ret != -EAGAIN && !topic->ended)
				end_topic(topic);
			break;
		}
		topic->turn++;
		fan_out(topic);
		cost += (u64)(topic->count + 1) *
			(topic->inbox.hold.len + SEND_COST);
		cond_resched();
	}
}

/* Subscribers keep what they have, get what is on its way, and then the end. */
int weir_topic_remove(struct weir_object *object, bool force)
{
	struct weir_topic *topic = object->topic;
	int ret;

	guard(mutex)(&topic->lock);

	ret = weir_core_remove(&object->core, force);
	if (!ret && !topic->ended)
		end_topic(topic);
	return ret;
}

void weir_host_pump_later(struct weir_core *core)
{
	weir_labour_start(&weir_object_of(core)->topic->labour);
}

static bool pump_chunk(struct weir_labour *labour)
{
	weir_host_pump(
		&container_of(labour, struct weir_topic, labour)->object->core);
	return false;
}

int weir_topic_init(struct weir_object *object)
{
	struct weir_topic *topic = kzalloc(sizeof(*topic), GFP_KERNEL_ACCOUNT);

	if (!topic)
		return -ENOMEM;
	topic->object = object;
	weir_labour_init(&topic->labour, weir_work_wq, object->quota,
			 pump_chunk);
	mutex_init(&topic->lock);
	INIT_LIST_HEAD(&topic->subscriptions);
	object->topic = topic;
	return 0;
}

/* Each subscription held the topic, so none is left. */
void weir_topic_free(struct weir_object *object)
{
	weir_labour_stop(&object->topic->labour);
	mutex_destroy(&object->topic->lock);
	kfree(object->topic);
}

void weir_topic_stat(struct weir_object *object, struct weir_ioc_stat *stat)
{
	bool held_up = atomic_read(&object->topic->waiting) > 0;

	stat->subscribers = READ_ONCE(object->topic->count);
	/* The pump is not a member, but its message has not gone out yet. */
	stat->queued += held_up;
	stat->acked -= held_up && stat->acked;
}

/* @queue holds a reference to @source until weir_topic_unsubscribe(). */
int weir_topic_subscribe(struct weir_object *source, struct weir_object *queue)
{
	struct weir_topic *topic = source->topic;
	struct weir_subscription *subscription;

	if (READ_ONCE(source->core.flags) & WEIR_FLAG_REMOVED)
		return -EIDRM;
	subscription = kzalloc(sizeof(*subscription), GFP_KERNEL_ACCOUNT);
	if (!subscription)
		return -ENOMEM;
	subscription->topic = topic;
	subscription->queue = &queue->core;
	subscription->sender.wake = wake_subscription;
	queue->subscription = subscription;

	guard(mutex)(&topic->lock);

	list_add_tail(&subscription->node, &topic->subscriptions);
	WRITE_ONCE(topic->count, topic->count + 1);
	if (topic->ended)
		end_subscription(subscription);
	return 0;
}

void weir_topic_unsubscribe(struct weir_object *queue)
{
	struct weir_subscription *subscription = queue->subscription;
	struct weir_topic *topic = subscription->topic;

	mutex_lock(&topic->lock);
	list_del(&subscription->node);
	WRITE_ONCE(topic->count, topic->count - 1);
	weir_line_leave(subscription->queue, &subscription->sender, -EIDRM);
	mutex_unlock(&topic->lock);
	kfree(subscription);
}

/* The topic that @object is or subscribes to, or NULL. */
static struct weir_topic *topic_near(struct weir_object *object)
{
	return object->source ? object->source->topic : object->topic;
}

/* Holds that topic's pump until weir_topic_go_on(). Returns weir_ioc_list.turn. */
u64 weir_topic_pause(struct weir_object *object)
{
	struct weir_subscription *subscription = object->subscription;
	struct weir_topic *topic = topic_near(object);

	if (!topic)
		return 0;
	mutex_lock(&topic->lock);
	if (!subscription)
		return topic->turn;
	if (topic->resumed)
		return topic->turn - !subscription->ahead;

	guard(mutex)(&object->core.lock);

	return topic->turn - (subscription->sender.result == WEIR_PARKED);
}

void weir_topic_go_on(struct weir_object *object)
{
	if (topic_near(object))
		mutex_unlock(&topic_near(object)->lock);
}

/* Takes over a held cell of a frozen topic, as the first message to go out. */
int weir_topic_resume(struct weir_object *object, const struct weir_hold *hold,
		      u32 priority)
{
	struct weir_topic *topic = object->topic;
	struct weir_core *core = &object->core;

	guard(mutex)(&topic->lock);
	guard(mutex)(&core->lock);

	if (!core->frozen || topic->holding)
		return -EBUSY;
	topic->inbox.hold = *hold;
	weir_store_rename(core, &topic->inbox.hold, WEIR_READY_RING(priority),
			  WEIR_CORE_MEMBER);
	core->counters.adopted++;
	topic->holding = true;
	topic->resumed = true;
	topic->turn++;
	return 0;
}

void weir_topic_set_ahead(struct weir_object *queue)
{
	guard(mutex)(&queue->subscription->topic->lock);

	queue->subscription->ahead = true;
}
