// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starting, moving and stopping a drain.
 *
 * A drain is a member of its queue, so what it holds counts as taken. It has no
 * reference to the queue until the last other one goes. Then it adopts the queue,
 * writes what is left, and lets it be freed.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "drain.h"

#define BATCH_MESSAGES 1024U
#define BATCH_BYTES SZ_128K

/* Half of the queue at most, so that senders fill the other half meanwhile. */
static int alloc_batch(struct weir_drain *drain)
{
	struct weir_core *core = weir_drain_core(drain);
	struct weir_batch *batch = &drain->batch;
	u64 longest = core->map.msg_size + 1;
	size_t size;
	int ret;

	batch->max_count = clamp(core->map.max_cells / 2, 1U, BATCH_MESSAGES);
	batch->max_len =
		min_t(u64, (batch->max_count - 1) * longest + 1, BATCH_BYTES);
	size = batch->max_count * sizeof(*batch->holds) + batch->max_len +
	       round_up(longest, sizeof(u64));
	ret = weir_quota_charge(drain->quota, size);
	if (ret)
		return ret;
	drain->charged = size;
	batch->holds = weir_memory_alloc(size, false);
	if (!batch->holds)
		return -ENOMEM;
	batch->text = (u8 *)(batch->holds + batch->max_count);
	return 0;
}

static void drain_put(struct weir_drain *drain)
{
	if (!refcount_dec_and_test(&drain->refs))
		return;
	mutex_destroy(&drain->lock);
	kfree(drain);
}

static void drain_free(struct weir_drain *drain)
{
	if (drain->wq)
		destroy_workqueue(drain->wq);
	if (drain->member)
		weir_member_dismiss(drain->object, drain->member);
	weir_sink_close(&drain->sink);
	kvfree(drain->batch.holds);
	weir_quota_uncharge(drain->quota, drain->charged);
	weir_quota_put(drain->quota, WEIR_WORKQUEUES);
	drain_put(drain);
}

static void set_on_full(struct weir_core *core,
			void (*on_full)(struct weir_core *core))
{
	guard(mutex)(&core->lock);

	core->on_full = on_full;
}

/* The drain has ended. A descriptor or weir_work_wq keeps the code loaded. */
static void detach(struct weir_drain *drain)
{
	set_on_full(weir_drain_core(drain), NULL);
	/* The work first: it could start the timer again. */
	weir_labour_stop(&drain->labour);
	hrtimer_cancel(&drain->timer);
	drain->object->drain = NULL;
	drain_free(drain);
	module_put(THIS_MODULE);
}

/*
 * Runs on adoption, and again when the drain has ended, since its own workqueue
 * cannot free it. A work item never runs beside itself, which orders the two.
 */
static void orphan_work(struct work_struct *work)
{
	struct weir_drain *drain =
		container_of(work, struct weir_drain, orphan_work);
	struct weir_object *object = drain->object;

	if (!drain->orphaned) {
		/* Pairs with drain_chunk(). */
		smp_store_release(&drain->orphaned, true);
		weir_labour_start(&drain->labour);
		return;
	}
	/* A chunk that was still due may have queued this once more. */
	weir_labour_stop(&drain->labour);
	cancel_work(work);
	detach(drain);
	weir_object_put(object);
}

/* The last reference to @object has gone, and nothing can find it any more. */
void weir_drain_adopt(struct weir_object *object)
{
	refcount_set(&object->refs, 1);
	queue_work(weir_work_wq, &object->drain->orphan_work);
}

static int equip(struct weir_drain *drain)
{
	struct weir_object *object = drain->object;
	struct weir_member *member;
	int ret = alloc_batch(drain);

	if (ret)
		return ret;
	member = weir_member_enlist(object, WEIR_ACCESS_RECV);
	if (IS_ERR(member))
		return PTR_ERR(member);
	drain->member = member;
	drain->wq = weir_labour_queue(object->name, object->core.id, 1);
	return drain->wq ? 0 : -ENOMEM;
}

/* Gives @object a drain that has no file yet. */
static int attach(struct weir_object *object)
{
	struct weir_quota *quota = weir_quota_get(WEIR_WORKQUEUES);
	struct weir_drain *drain;
	int ret;

	if (IS_ERR(quota))
		return PTR_ERR(quota);
	drain = kzalloc(sizeof(*drain), GFP_KERNEL_ACCOUNT);
	if (!drain) {
		weir_quota_put(quota, WEIR_WORKQUEUES);
		return -ENOMEM;
	}
	drain->object = object;
	drain->quota = quota;
	refcount_set(&drain->refs, 1);
	mutex_init(&drain->lock);
	init_waitqueue_head(&drain->flushers);
	INIT_WORK(&drain->orphan_work, orphan_work);
	ret = equip(drain);
	if (ret) {
		drain_free(drain);
		return ret;
	}
	weir_drain_init_work(drain);
	object->drain = drain;
	set_on_full(&object->core, weir_drain_on_full);
	/* An orphan has neither a name nor a descriptor to pin the module. */
	__module_get(THIS_MODULE);
	return 0;
}

static bool is_callers(const struct weir_drain *drain)
{
	return weir_owner_may_manage(drain->object, drain->sink.cred->fsuid);
}

/* Waits for the chunk that is being written, if the caller may interfere. */
static int seize(struct weir_drain *drain)
{
	if (!is_callers(drain))
		return -EPERM;
	return mutex_lock_killable(&drain->lock);
}

/* Leaves the drain's old file, if it had one, in @sink. */
static int redirect(struct weir_object *object, struct weir_sink *sink,
		    const struct weir_ioc_drain *args)
{
	bool fresh = !object->drain;
	int ret = fresh ? attach(object) : seize(object->drain);
	struct weir_drain *drain = object->drain;

	if (ret)
		return ret;
	if (fresh)
		mutex_lock(&drain->lock);
	weir_drain_let_go(drain);
	swap(drain->sink, *sink);
	WRITE_ONCE(drain->flags, args->flags);
	WRITE_ONCE(drain->sync_ns, args->sync_ns);
	WRITE_ONCE(drain->ended, false);
	WRITE_ONCE(drain->error, 0);
	mutex_unlock(&drain->lock);
	weir_labour_start(&drain->labour);
	return 0;
}

static int drain_start(struct weir_object *object, const void __user *user)
{
	struct weir_ioc_drain args;
	struct weir_sink sink;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.flags & ~(WEIR_DRAINING_RAW | WEIR_DRAINING_SYNC) ||
	    args.sync_ns < 0 ||
	    (args.sync_ns && args.flags & WEIR_DRAINING_SYNC))
		return -EINVAL;
	if (READ_ONCE(object->core.flags) & WEIR_FLAG_REMOVED)
		return -EIDRM;
	ret = weir_sink_open(&sink, args.fd);
	if (ret)
		return ret;
	ret = mutex_lock_killable(&object->drain_lock);
	if (!ret) {
		ret = redirect(object, &sink, &args);
		mutex_unlock(&object->drain_lock);
	}
	weir_sink_close(&sink);
	return ret;
}

/* Returns the drain with the object's drain_lock held, or an error without. */
static struct weir_drain *lock_drain(struct weir_object *object)
{
	if (mutex_lock_killable(&object->drain_lock))
		return ERR_PTR(-EINTR);
	if (object->drain)
		return object->drain;
	mutex_unlock(&object->drain_lock);
	return ERR_PTR(-ENXIO);
}

static int drain_stop(struct weir_object *object)
{
	struct weir_drain *drain = lock_drain(object);
	int ret;

	if (IS_ERR(drain))
		return PTR_ERR(drain);
	ret = seize(drain);
	if (!ret) {
		weir_drain_end(drain, -ECANCELED);
		mutex_unlock(&drain->lock);
		detach(drain);
	}
	mutex_unlock(&object->drain_lock);
	return ret;
}

static int drain_flush(struct weir_object *object, const s64 __user *user)
{
	struct weir_drain *drain;
	struct weir_io io;
	int ret;

	if (get_user(io.deadline_ns, user))
		return -EFAULT;
	weir_call_host_deadline(&io);
	drain = lock_drain(object);
	if (IS_ERR(drain))
		return PTR_ERR(drain);
	refcount_inc(&drain->refs);
	mutex_unlock(&object->drain_lock);

	ret = weir_flush_wait(drain, max(io.deadline_ns, 0LL));
	drain_put(drain);
	return ret;
}

/* Others get an empty path: it may lead through folders that they cannot list. */
static const char *path_of(const struct weir_drain *drain, char *buffer)
{
	return is_callers(drain) ?
		       file_path(drain->sink.file, buffer, PATH_MAX) :
		       "";
}

static int copy_path(char __user *user, u32 size, const char *path)
{
	if (IS_ERR(path))
		return PTR_ERR(path);
	if (strlen(path) >= size)
		return -ENAMETOOLONG;
	return copy_to_user(user, path, strlen(path) + 1) ? -EFAULT : 0;
}

/* It does without the drain's lock, which a slow disk may keep for long. */
static int drain_stat(struct weir_object *object, void __user *user)
{
	char *buffer __free(kfree) = NULL;
	struct weir_ioc_drain_stat stat;
	struct weir_drain *drain;
	const char *path;
	int ret = 0;

	if (copy_from_user(&stat, user, sizeof(stat)))
		return -EFAULT;
	if (stat.path_size) {
		buffer = kmalloc(PATH_MAX, GFP_KERNEL_ACCOUNT);
		if (!buffer)
			return -ENOMEM;
	}
	drain = lock_drain(object);
	if (IS_ERR(drain))
		return PTR_ERR(drain);
	stat.flags = drain->flags;
	stat.sync_ns = drain->sync_ns;
	stat.uid = from_kuid_munged(current_user_ns(), drain->sink.cred->fsuid);
	/* Pairs with weir_drain_end(). */
	stat.ended = smp_load_acquire(&drain->ended);
	stat.error = READ_ONCE(drain->error);
	stat.last_error = READ_ONCE(drain->last_error);
	stat.messages = READ_ONCE(drain->messages);
	stat.bytes = READ_ONCE(drain->bytes);
	stat.syncs = READ_ONCE(drain->syncs);
	stat.errors = READ_ONCE(drain->errors);
	path = buffer ? path_of(drain, buffer) : NULL;
	mutex_unlock(&object->drain_lock);

	if (buffer)
		ret = copy_path(u64_to_user_ptr(stat.path), stat.path_size,
				path);
	if (!ret && copy_to_user(user, &stat, sizeof(stat)))
		return -EFAULT;
	return ret;
}

/* Its path may be of another mount namespace, or lead to another file by now. */
static int drains_to(struct weir_object *object, unsigned long fd)
{
	struct file *file __free(fput) = fd > INT_MAX ? NULL : fget_raw(fd);
	struct weir_drain *drain = file ? lock_drain(object) : ERR_PTR(-EBADF);
	int ret = -EPERM;

	if (IS_ERR(drain))
		return PTR_ERR(drain);
	if (is_callers(drain))
		ret = file_inode(file) == file_inode(drain->sink.file);
	mutex_unlock(&object->drain_lock);
	return ret;
}

long weir_drain_ioctl(const struct weir_handle *handle, unsigned int cmd,
		      void __user *user)
{
	struct weir_object *object = handle->object;

	if (object->core.config.type != WEIR_TYPE_QUEUE || object->core.pool)
		return -EPROTOTYPE;
	if (cmd == WEIR_IOC_DRAIN_FLUSH)
		return drain_flush(object, user);
	if (cmd == WEIR_IOC_DRAIN_STAT)
		return drain_stat(object, user);
	if (cmd == WEIR_IOC_DRAINS_TO)
		return drains_to(object, (unsigned long)user);
	if (!(handle->access & WEIR_ACCESS_RECV))
		return -EACCES;
	if (cmd == WEIR_IOC_DRAIN)
		return drain_start(object, user);
	return user ? -EINVAL : drain_stop(object);
}
