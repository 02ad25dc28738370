// SPDX-License-Identifier: GPL-2.0-only
/*
 * An object's timers, by name. They have no reference to it: they end when its
 * name and its last user have gone.
 */
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "timer.h"

static unsigned int min_timer_period_us = 1000;
module_param(min_timer_period_us, uint, 0644);
MODULE_PARM_DESC(min_timer_period_us, "The shortest period of a new timer");

static struct weir_timer *timer_of(const struct rb_node *node)
{
	return node ? rb_entry(node, struct weir_timer, node) : NULL;
}

static int compare_name(const void *name, const struct rb_node *node)
{
	return strcmp(name, timer_of(node)->name);
}

static bool goes_before(struct rb_node *a, const struct rb_node *b)
{
	return compare_name(timer_of(a)->name, b) < 0;
}

/* For rb_find_first(): every later name matches. */
static int compare_later(const void *name, const struct rb_node *node)
{
	return compare_name(name, node) >= 0;
}

static bool is_callers(const struct weir_timer *timer)
{
	return weir_owner_may_manage(timer->object, timer->uid);
}

static struct weir_timer *find(struct weir_object *object, const char *name)
{
	struct weir_timer *timer =
		timer_of(rb_find(name, &object->timers, compare_name));

	lockdep_assert_held(&object->timers_lock);

	if (!timer)
		return ERR_PTR(-ENOENT);
	return is_callers(timer) ? timer : ERR_PTR(-EPERM);
}

static struct weir_timer *find_next(struct weir_object *object,
				    const char *name)
{
	struct rb_node *node =
		rb_find_first(name, &object->timers, compare_later);

	lockdep_assert_held(&object->timers_lock);

	for (; node; node = rb_next(node)) {
		if (is_callers(timer_of(node)))
			return timer_of(node);
		cond_resched();
	}
	return ERR_PTR(-ENOENT);
}

static void timer_put(struct weir_timer *timer)
{
	if (!refcount_dec_and_test(&timer->refs))
		return;
	weir_quota_uncharge(timer->quota, timer->len);
	weir_quota_put(timer->quota, WEIR_TIMERS);
	mutex_destroy(&timer->lock);
	kvfree(timer);
}

static struct weir_timer *timer_create(struct weir_object *object,
				       const struct weir_ioc_timer *args)
{
	struct weir_quota *quota = weir_quota_get(WEIR_TIMERS);
	struct weir_timer *timer;
	int ret;

	if (IS_ERR(quota))
		return ERR_CAST(quota);
	ret = weir_quota_charge(quota, args->len);
	if (ret)
		goto err_quota;
	timer = weir_memory_alloc(struct_size(timer, payload, args->len),
				  false);
	if (!timer) {
		weir_quota_uncharge(quota, args->len);
		ret = -ENOMEM;
		goto err_quota;
	}
	timer->object = object;
	refcount_set(&timer->refs, 1);
	timer->quota = quota;
	timer->uid = current_fsuid();
	mutex_init(&timer->lock);
	strscpy(timer->name, args->name);
	strscpy(timer->task, args->task);
	timer->priority = args->priority;
	timer->len = args->len;
	if (copy_from_user(timer->payload, u64_to_user_ptr(args->data),
			   args->len)) {
		timer_put(timer);
		return ERR_PTR(-EFAULT);
	}
	return timer;

err_quota:
	weir_quota_put(quota, WEIR_TIMERS);
	return ERR_PTR(ret);
}

static void timer_remove(struct weir_timer *timer)
{
	rb_erase(&timer->node, &timer->object->timers);
	weir_tick_stop(timer);
	timer_put(timer);
}

/* The last reference to @object has gone. */
void weir_timer_remove_all(struct weir_object *object)
{
	while (object->timers.rb_node) {
		timer_remove(timer_of(object->timers.rb_node));
		cond_resched();
	}
}

/* For an object that has thawed. A tick that is not due does nothing. */
void weir_timer_start_all(struct weir_object *object)
{
	guard(mutex)(&object->timers_lock);

	for (struct rb_node *node = rb_first(&object->timers); node;
	     node = rb_next(node)) {
		weir_labour_start(&timer_of(node)->labour);
		cond_resched();
	}
}

static bool has_ended(struct weir_timer *timer)
{
	guard(mutex)(&timer->lock);

	return !timer->due;
}

static int insert(struct weir_timer *timer, const struct weir_ioc_timer *args)
{
	struct weir_object *object = timer->object;
	struct weir_timer *old;

	guard(mutex)(&object->timers_lock);

	old = find(object, timer->name);
	if (old == ERR_PTR(-EPERM))
		return -EPERM;
	if (!IS_ERR(old)) {
		if (!(args->flags & WEIR_TIMING_REPLACE) && !has_ended(old))
			return -EEXIST;
		timer_remove(old);
	}
	rb_add(&timer->node, &object->timers, goes_before);
	weir_tick_init(timer);
	weir_tick_set(timer, args->due_ns, args->period_ns);
	return 0;
}

static int timer_add(struct weir_object *object,
		     const struct weir_ioc_timer *args)
{
	struct weir_timer *timer;
	int ret = weir_tick_check(object, args);

	if (ret)
		return ret;
	timer = timer_create(object, args);
	if (IS_ERR(timer))
		return PTR_ERR(timer);
	ret = insert(timer, args);
	if (ret)
		timer_put(timer);
	return ret;
}

static int timer_change(struct weir_object *object, unsigned int cmd,
			const struct weir_ioc_timer *args)
{
	struct weir_timer *timer;

	guard(mutex)(&object->timers_lock);

	timer = find(object, args->name);
	if (IS_ERR(timer))
		return PTR_ERR(timer);
	if (cmd == WEIR_IOC_TIMER_REMOVE)
		timer_remove(timer);
	else
		weir_tick_set(timer, args->due_ns, args->period_ns);
	return 0;
}

static int timer_command(const struct weir_handle *handle, unsigned int cmd,
			 const void __user *user)
{
	u32 flags = cmd == WEIR_IOC_TIMER_ADD ? WEIR_TIMING_REPLACE : 0;
	struct weir_ioc_timer args;
	struct weir_io io;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.pad || args.flags & ~flags || weir_check_name(args.name) ||
	    !memchr(args.task, 0, sizeof(args.task)) || args.period_ns < 0)
		return -EINVAL;
	/* Whoever has lost the right to send can still stop sending. */
	if (cmd == WEIR_IOC_TIMER_REMOVE)
		return timer_change(handle->object, cmd, &args);

	if (!(handle->access & WEIR_ACCESS_SEND))
		return -EACCES;
	if (args.period_ns &&
	    args.period_ns / NSEC_PER_USEC < READ_ONCE(min_timer_period_us))
		return -ERANGE;
	io.deadline_ns = args.due_ns;
	weir_call_host_deadline(&io);
	args.due_ns = io.deadline_ns;
	if (cmd == WEIR_IOC_TIMER_ADD)
		return timer_add(handle->object, &args);
	return timer_change(handle->object, cmd, &args);
}

static void describe(struct weir_timer *timer, struct weir_ioc_timer_stat *stat)
{
	struct weir_ioc_timer *out = &stat->timer;

	guard(mutex)(&timer->lock);

	strscpy_pad(out->name, timer->name);
	strscpy_pad(out->task, timer->task);
	out->len = timer->len;
	out->priority = timer->priority;
	out->due_ns = timer->due;
	if (timer->due &&
	    check_add_overflow(timer->due, weir_call_clock_offset(),
			       &out->due_ns))
		out->due_ns = WEIR_DEADLINE_NEVER;
	out->period_ns = timer->period;
	stat->runs = timer->runs;
	stat->missed = timer->missed;
	stat->last_error = timer->last_error;
	stat->uid = from_kuid_munged(current_user_ns(), timer->uid);
}

static int timer_stat(struct weir_object *object, bool next, void __user *user)
{
	struct weir_ioc_timer_stat stat;
	const char *name = stat.timer.name;
	struct weir_timer *timer;
	bool faulted;
	u32 len;

	if (copy_from_user(&stat, user, sizeof(stat)))
		return -EFAULT;
	if (stat.timer.pad || stat.timer.flags ||
	    (weir_check_name(name) && (!next || name[0])))
		return -EINVAL;

	mutex_lock(&object->timers_lock);
	timer = next ? find_next(object, name) : find(object, name);
	if (!IS_ERR(timer))
		refcount_inc(&timer->refs);
	mutex_unlock(&object->timers_lock);
	if (IS_ERR(timer))
		return PTR_ERR(timer);

	len = min(stat.timer.len, timer->len);
	describe(timer, &stat);
	faulted = copy_to_user(u64_to_user_ptr(stat.timer.data), timer->payload,
			       len) ||
		  copy_to_user(user, &stat, sizeof(stat));
	timer_put(timer);
	return faulted ? -EFAULT : 0;
}

long weir_timer_ioctl(const struct weir_handle *handle, unsigned int cmd,
		      void __user *user)
{
	if (cmd == WEIR_IOC_TIMER_STAT || cmd == WEIR_IOC_TIMER_NEXT)
		return timer_stat(handle->object, cmd == WEIR_IOC_TIMER_NEXT,
				  user);
	return timer_command(handle, cmd, user);
}
