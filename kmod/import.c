// SPDX-License-Identifier: GPL-2.0-only
/*
 * Filling an object of a draft with messages that were saved.
 *
 * Such an object is frozen: its lines serve nobody, and its timers, workers, drain
 * and pump wait. So nothing comes of a draft that is never committed.
 */
#include <linux/file.h>

#include "executor.h"

struct arrival {
	struct weir_object *object;
	bool may_use_pool;
	struct weir_ioc_message msg;
	void __user *data;
	struct weir_hold hold;
};

static int check_message(struct weir_core *core,
			 const struct weir_ioc_message *msg)
{
	bool is_topic = core->config.type == WEIR_TYPE_TOPIC;
	bool outgoing = msg->state == WEIR_MESSAGE_OUTGOING;
	u32 shortest = 0, longest = core->map.msg_size;

	if (msg->flags || msg->state > WEIR_MESSAGE_OUTGOING ||
	    msg->priority >= core->config.priorities || msg->delay_ns < 0 ||
	    (msg->state && is_topic != outgoing))
		return -EINVAL;
	if (core->pool) {
		shortest = sizeof(struct weir_ioc_buffer);
		longest = shortest;
	} else if (core->crew) {
		shortest = WEIR_TASK_NAME_SIZE;
		longest = shortest + core->crew->settings.payload_size;
	}
	return msg->len < shortest || msg->len > longest ? -EMSGSIZE : 0;
}

/* A draft may have been saved with more than its capacity, so it can grow. */
static int get_room(struct weir_core *core, struct weir_hold *hold)
{
	int ret = -EIDRM;

	mutex_lock(&core->lock);
	if (!core->removed)
		ret = weir_grant_room(core,
				      core->frozen ? core->config.max_capacity :
						     0,
				      WEIR_CORE_MEMBER, hold);
	mutex_unlock(&core->lock);
	return ret == -EAGAIN ? -ENOBUFS : ret;
}

static int new_buffer(struct weir_core *pool,
		      const struct weir_ioc_buffer *buffer,
		      struct weir_parcel *parcel)
{
	struct weir_hold hold;
	int ret = get_room(pool, &hold);

	if (ret)
		return ret;
	ret = weir_pool_copy(weir_object_of(pool), hold.index,
			     u64_to_user_ptr(buffer->data), parcel->len, true);
	weir_buffer_begin(&hold, ktime_get_coarse());
	if (ret) {
		weir_core_release(pool, &hold);
		return ret;
	}
	mutex_lock(&pool->lock);
	weir_store_rename(pool, &hold, WEIR_FREE_RING, WEIR_CORE_MEMBER);
	mutex_unlock(&pool->lock);
	parcel->word = hold.word;
	parcel->buffer = hold.index;
	return weir_parcel_get(pool, parcel);
}

/* Only subscribers share buffers, since they can never have one to themselves. */
static int share_buffer(struct weir_core *core, struct weir_parcel *parcel)
{
	struct weir_core *pool = core->pool;
	struct weir_note *note;

	guard(mutex)(&pool->lock);

	if (core->can & WEIR_CAN_RECV_BUF ||
	    parcel->buffer >= pool->newest->end)
		return -EINVAL;
	parcel->buffer = array_index_nospec(parcel->buffer, pool->newest->end);
	note = weir_store_note(pool, parcel->buffer);
	if (!note->parcels || (parcel->word & WEIR_STATE_MASK) != WEIR_HELD ||
	    weir_core_word(pool, parcel->buffer) != parcel->word)
		return -ESTALE;
	note->parcels++;
	return 0;
}

static int read_parcel(struct arrival *in)
{
	struct weir_ioc_buffer __user *user = in->data;
	struct weir_core *core = &in->object->core;
	struct weir_ioc_buffer buffer;
	struct weir_parcel parcel;
	int ret;

	if (!in->may_use_pool)
		return -EACCES;
	if (copy_from_user(&buffer, user, sizeof(buffer)))
		return -EFAULT;
	if (buffer.parcel.len > core->pool->map.msg_size)
		return -EMSGSIZE;
	parcel = (struct weir_parcel){ .tag = buffer.parcel.tag,
				       .word = buffer.parcel.key,
				       .buffer = buffer.parcel.cell,
				       .len = buffer.parcel.len };
	ret = parcel.word ? share_buffer(core, &parcel) :
			    new_buffer(core->pool, &buffer, &parcel);
	if (ret)
		return ret;
	memcpy(in->hold.data, &parcel, sizeof(parcel));
	in->hold.len = sizeof(parcel);
	if (put_user(parcel.word, &user->parcel.key) ||
	    put_user(parcel.buffer, &user->parcel.cell))
		return -EFAULT;
	return 0;
}

/* Its submitter has gone, so nobody waits for the result. */
static int read_task(struct arrival *in)
{
	struct weir_task_head head = { .reply_size = U32_MAX };
	struct weir_core *core = &in->object->core;
	u32 len = in->msg.len - sizeof(head.name);

	if (copy_from_user(head.name, in->data, sizeof(head.name)) ||
	    weir_copy_in(in->hold.data + sizeof(head),
			 in->data + sizeof(head.name), len))
		return -EFAULT;
	memcpy(in->hold.data, &head, sizeof(head));
	if (weir_is_kernel_executor(core))
		weir_baggage_of(core, &in->hold)->count = 0;
	in->hold.len = sizeof(head) + len;
	return weir_executor_check(in->object, head.name, len);
}

static int read_payload(struct arrival *in)
{
	if (in->object->core.pool)
		return read_parcel(in);
	if (in->object->core.crew)
		return read_task(in);
	in->hold.len = in->msg.len;
	return weir_copy_in(in->hold.data, in->data, in->msg.len) ? -EFAULT : 0;
}

static int settle(struct weir_core *core, struct weir_hold *hold,
		  const struct weir_ioc_message *msg)
{
	u32 ring = WEIR_READY_RING(msg->priority), deliveries = msg->deliveries;
	ktime_t due = 0;

	guard(mutex)(&core->lock);

	if (!core->frozen || core->removed)
		return core->removed ? -EIDRM : -EBUSY;
	/* A subscription to a topic that has ended is born sealed. */
	if (msg->state == WEIR_MESSAGE_QUEUED && !core->sealed)
		return weir_store_put(core, ring, hold);
	if (core->config.type == WEIR_TYPE_TOPIC)
		return -EPIPE;

	if (msg->state == WEIR_MESSAGE_ASIDE)
		deliveries = max(deliveries, core->config.max_deliveries);
	/* An executor sets nothing aside, and has nobody to tell of a failure. */
	if (core->crew)
		deliveries = min(deliveries, core->config.max_deliveries - 1);
	if (msg->state == WEIR_MESSAGE_DELAYED)
		due = ktime_add_safe(ktime_get(), msg->delay_ns);
	return weir_retry_adopt(core, hold, ring, deliveries, due);
}

static int import_one(struct arrival *in)
{
	struct weir_core *core = &in->object->core;
	int ret = check_message(core, &in->msg) ?: get_room(core, &in->hold);

	if (ret)
		return ret;
	ret = read_payload(in);
	if (!ret) {
		weir_cell_label(&in->hold, in->hold.len,
				weir_stamp(ktime_get_coarse()));
		if (in->msg.state == WEIR_MESSAGE_OUTGOING)
			ret = weir_topic_resume(in->object, &in->hold,
						in->msg.priority);
		else
			ret = settle(core, &in->hold, &in->msg);
	}
	if (ret)
		weir_core_release(core, &in->hold);
	return ret;
}

/* Filling a buffer takes the right to acquire one. */
static bool may_use_pool(const struct weir_core *core, int fd)
{
	struct weir_handle *pool;

	CLASS(fd, file)(fd);
	pool = weir_handle_of(fd_file(file));
	return pool && &pool->object->core == core->pool &&
	       pool->access == WEIR_ACCESS_ALL;
}

long weir_import_ioctl(const struct weir_handle *handle,
		       const void __user *user)
{
	struct arrival in = { .object = handle->object };
	struct weir_core *core = &handle->object->core;
	struct weir_ioc_import args;
	int ret = 0;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.flags & ~WEIR_IMPORT_AHEAD || args.pad ||
	    (args.pool_fd && !core->pool))
		return -EINVAL;
	if (in.object->pool || (args.flags && !in.object->subscription))
		return -EPROTOTYPE;
	if (handle->access != WEIR_ACCESS_ALL)
		return -EACCES;
	if (!READ_ONCE(core->frozen))
		return -EBUSY;
	if (args.flags)
		weir_topic_set_ahead(in.object);
	in.may_use_pool = core->pool && may_use_pool(core, args.pool_fd);

	for (u64 at = 0; at < args.size && !ret;
	     at += WEIR_MESSAGE_SIZE((u64)in.msg.len)) {
		void __user *next = u64_to_user_ptr(args.data + at);

		if (copy_from_user(&in.msg, next, sizeof(in.msg)))
			return -EFAULT;
		if (WEIR_MESSAGE_SIZE((u64)in.msg.len) > args.size - at)
			return -EINVAL;
		in.data = next + sizeof(in.msg);
		ret = fatal_signal_pending(current) ? -EINTR : import_one(&in);
		cond_resched();
	}
	return ret;
}

/* Its draft has been committed. */
void weir_import_thaw(struct weir_object *object)
{
	struct weir_core *core = &object->core;

	mutex_lock(&core->lock);
	WRITE_ONCE(core->frozen, false);
	core->news = true;
	weir_core_unlock(core);
	if (object->topic)
		weir_host_pump_later(core);
	weir_timer_start_all(object);
}
