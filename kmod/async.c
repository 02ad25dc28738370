// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests that stay in line after the call that made them has returned.
 *
 * A request holds its object but not its link, so that it cannot put off the
 * repair of a dead member. Instead the link knows its requests, and revokes them
 * when it ends. However a parked request ends, its door is woken exactly once,
 * and then calls weir_async_finish() and weir_async_destroy().
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

static struct weir_async *async_of(const struct rb_node *node)
{
	return rb_entry(node, struct weir_async, link_node);
}

static int compare_tag(const void *key, const struct rb_node *node)
{
	u64 tag = *(const u64 *)key;

	return tag < async_of(node)->tag ? -1 : tag > async_of(node)->tag;
}

static bool tag_less(struct rb_node *a, const struct rb_node *b)
{
	return async_of(a)->tag < async_of(b)->tag;
}

static void detach(struct weir_async *async)
{
	lockdep_assert_held(&async->req.core->lock);

	rb_erase(&async->link_node, &async->link->requests);
	async->link = NULL;
}

int weir_host_alloc_payload(struct weir_request *req, u32 len)
{
	struct weir_async *async = container_of(req, struct weir_async, req);
	int ret = weir_quota_charge(async->quota, len);

	if (ret)
		return ret;
	async->charged = len;
	req->waiter.payload = kvmalloc(len, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return req->waiter.payload ? 0 : -ENOMEM;
}

/* After WEIR_PARKED the request may complete, and be freed, at any moment. */
static long start(struct weir_errand *errand, struct weir_link *link)
{
	const struct weir_handle *handle = errand->handle;
	struct weir_core *core = &handle->object->core;
	struct weir_async *async = errand->create(errand);
	struct weir_quota *quota;
	long ret;

	if (!async)
		return -ENOMEM;
	errand->async = async;
	quota = weir_quota_get(WEIR_REQUESTS);
	if (IS_ERR(quota))
		return PTR_ERR(quota);
	async->quota = quota;

	mutex_lock(&core->lock);
	weir_request_init(&async->req, core, errand->op, &errand->io,
			  link->member->id, weir_handle_may_map(handle));
	async->req.link = link;
	async->req.waiter.async = true;
	async->tag = errand->tag;
	async->link = link;
	rb_add(&async->link_node, &link->requests, tag_less);
	mutex_unlock(&core->lock);

	ret = weir_request_run(&async->req);
	if (ret != WEIR_PARKED) {
		mutex_lock(&core->lock);
		detach(async);
		mutex_unlock(&core->lock);
	}
	return ret;
}

/*
 * Returns the result, or WEIR_PARKED. Most errands need not wait, and then cost
 * no more than an ioctl. After a result, the door must destroy any errand->async.
 */
long weir_async_call(struct weir_errand *errand)
{
	const struct weir_op *info = weir_op_find(errand->op);
	bool terminates = errand->op == WEIR_OP_TERMINATE;
	struct weir_link *link;
	long ret = -EAGAIN;

	errand->async = NULL;
	weir_call_host_deadline(&errand->io);
	if (!terminates && (!info || !info->waits ||
			    errand->io.deadline_ns <= WEIR_DEADLINE_NOW))
		return weir_call(errand->handle, errand->op, &errand->io);

	link = weir_call_admit(errand->handle, errand->op);
	if (IS_ERR(link))
		return PTR_ERR(link);
	if (!terminates) {
		struct weir_io now = errand->io;

		now.deadline_ns = WEIR_DEADLINE_NOW;
		ret = weir_call_admitted(errand->handle, link, errand->op,
					 &now);
	}
	if (ret == -EAGAIN)
		ret = start(errand, link);
	weir_link_put(link);
	return ret;
}

/* @async is zeroed. From here on it can be revoked, and must be destroyed. */
void weir_async_init(struct weir_async *async, const struct weir_handle *handle,
		     void (*wake)(struct weir_waiter *waiter))
{
	async->req.core = &weir_object_get(handle->object)->core;
	async->req.waiter.wake = wake;
}

/* io_uring's own threads run task work after they have dequeued the signal. */
static bool is_dying(void)
{
	return fatal_signal_pending(current) || current->flags & PF_SIGNALED;
}

/*
 * Returns the result of a request that parked. Unless @caller_is_gone, it must
 * have been woken, and this must run in the context that is to see the result.
 */
long weir_async_finish(struct weir_async *async, bool caller_is_gone)
{
	struct weir_core *core = async->req.core;
	struct weir_link *link;
	long ret;

	mutex_lock(&core->lock);
	link = async->link;
	if (link)
		detach(async);
	if (!link || caller_is_gone || is_dying() || link->mm != current->mm ||
	    !refcount_inc_not_zero(&link->refs)) {
		ret = weir_request_abandon(&async->req);
		weir_core_unlock(core);
		return ret;
	}
	mutex_unlock(&core->lock);

	ret = weir_request_resume(&async->req);
	weir_link_put(link);
	return ret;
}

void weir_async_destroy(struct weir_async *async)
{
	kvfree(async->req.waiter.payload);
	if (async->quota) {
		weir_quota_uncharge(async->quota, async->charged);
		weir_quota_put(async->quota, WEIR_REQUESTS);
	}
	weir_object_put(weir_object_of(async->req.core));
}

/* Does nothing to a request that is being started or finished just now. */
void weir_async_revoke(struct weir_async *async)
{
	struct weir_core *core = async->req.core;

	mutex_lock(&core->lock);
	if (async->link && async->req.waiter.parked)
		weir_request_abandon(&async->req);
	weir_core_unlock(core);
}

/* The link has no references, so none of its requests is being started. */
void weir_async_revoke_all(struct weir_link *link)
{
	struct weir_core *core = &link->object->core;
	struct rb_node *node;

	mutex_lock(&core->lock);
	while ((node = rb_last(&link->requests))) {
		detach(async_of(node));
		weir_request_abandon(&async_of(node)->req);
		cond_resched();
	}
	weir_core_unlock(core);
}

int weir_async_cancel(const struct weir_handle *handle,
		      const struct weir_io *io)
{
	struct weir_core *core = &handle->object->core;
	struct weir_link *link;
	struct rb_node *node;
	int ret = -ENOENT;

	if (io->len || io->pad || io->flags || io->priority)
		return -EINVAL;
	link = weir_link_find(handle);
	if (!link)
		return ret;

	mutex_lock(&core->lock);
	rb_for_each(node, &io->addr, &link->requests, compare_tag) {
		ret = weir_request_cancel(&async_of(node)->req);
		if (!ret)
			break;
	}
	weir_core_unlock(core);
	weir_link_put(link);
	return ret;
}
