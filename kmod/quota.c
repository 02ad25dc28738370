// SPDX-License-Identifier: GPL-2.0-only
/* Limits for each user. They hold for root too, who can raise them. */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "internal.h"

static unsigned long limits[WEIR_RESOURCES] = {
	[WEIR_BYTES] = SZ_1G,	 [WEIR_OBJECTS] = 8192,	  [WEIR_LINKS] = 65536,
	[WEIR_REQUESTS] = 65536, [WEIR_WORKQUEUES] = 256, [WEIR_TIMERS] = 1024,
};

module_param_named(max_user_bytes, limits[WEIR_BYTES], ulong, 0644);
MODULE_PARM_DESC(max_user_bytes,
		 "Memory for a user's objects and parked sends");
module_param_named(max_user_objects, limits[WEIR_OBJECTS], ulong, 0644);
MODULE_PARM_DESC(max_user_objects, "Objects that a user may have created");
module_param_named(max_user_members, limits[WEIR_LINKS], ulong, 0644);
MODULE_PARM_DESC(max_user_members, "Handles in use by a user's processes");
module_param_named(max_user_parked, limits[WEIR_REQUESTS], ulong, 0644);
MODULE_PARM_DESC(max_user_parked, "A user's waiting asynchronous requests");
module_param_named(max_user_workqueues, limits[WEIR_WORKQUEUES], ulong, 0644);
MODULE_PARM_DESC(max_user_workqueues, "A user's kernel executors and drains");
module_param_named(max_user_timers, limits[WEIR_TIMERS], ulong, 0644);
MODULE_PARM_DESC(max_user_timers, "Timers that a user may have added");

struct weir_quota {
	struct hlist_node node;
	kuid_t uid;
	unsigned long refs;
	unsigned long used[WEIR_RESOURCES];
	struct weir_shift shift;
};

/* Guards the table and all that is in it. */
static DEFINE_SPINLOCK(quota_lock);
static DEFINE_HASHTABLE(quotas, 6);

/*
 * A user may have 65,536 subordinate ids, so those are charged to whoever made
 * their namespace. Root's namespaces are containers, whose users stay apart.
 */
static kuid_t payer(void)
{
	kuid_t uid = current_euid();

	for (struct user_namespace *ns = current_user_ns(); ns;
	     ns = ns->parent) {
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	}
	return uid;
}

static struct weir_quota *find(kuid_t uid)
{
	struct weir_quota *quota;

	lockdep_assert_held(&quota_lock);

	hash_for_each_possible(quotas, quota, node, __kuid_val(uid)) {
		if (uid_eq(quota->uid, uid))
			return quota;
	}
	return NULL;
}

static bool charge(struct weir_quota *quota, enum weir_resource resource,
		   unsigned long amount)
{
	lockdep_assert_held(&quota_lock);

	if (quota->used[resource] + amount > READ_ONCE(limits[resource]))
		return false;
	quota->used[resource] += amount;
	return true;
}

/* Charges the caller for one @resource. weir_quota_put() gives it back. */
struct weir_quota *weir_quota_get(enum weir_resource resource)
{
	struct weir_quota *quota, *fresh = NULL;
	kuid_t uid = payer();

	spin_lock(&quota_lock);
	quota = find(uid);
	if (!quota) {
		spin_unlock(&quota_lock);
		fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);
		if (!fresh)
			return ERR_PTR(-ENOMEM);
		fresh->uid = uid;
		weir_shift_init(&fresh->shift);
		spin_lock(&quota_lock);
		quota = find(uid) ?: fresh;
	}
	if (!charge(quota, resource, 1))
		quota = ERR_PTR(-EDQUOT);
	else if (!quota->refs++)
		hash_add(quotas, &quota->node, __kuid_val(uid));
	spin_unlock(&quota_lock);

	if (fresh != quota)
		kfree(fresh);
	return quota;
}

void weir_quota_put(struct weir_quota *quota, enum weir_resource resource)
{
	bool last;

	spin_lock(&quota_lock);
	quota->used[resource]--;
	last = !--quota->refs;
	if (last)
		hash_del(&quota->node);
	spin_unlock(&quota_lock);

	if (last) {
		WARN_ON_ONCE(quota->used[WEIR_BYTES]);
		kfree(quota);
	}
}

/* Could a user who has nothing else have this much? */
bool weir_quota_could_fit(u64 bytes)
{
	return bytes <= READ_ONCE(limits[WEIR_BYTES]);
}

int weir_quota_charge(struct weir_quota *quota, size_t bytes)
{
	bool fits;

	spin_lock(&quota_lock);
	fits = charge(quota, WEIR_BYTES, bytes);
	spin_unlock(&quota_lock);
	return fits ? 0 : -EDQUOT;
}

void weir_quota_uncharge(struct weir_quota *quota, size_t bytes)
{
	spin_lock(&quota_lock);
	quota->used[WEIR_BYTES] -= bytes;
	spin_unlock(&quota_lock);
}

static struct weir_ioc_allowance allowance(const struct weir_quota *quota,
					   enum weir_resource resource)
{
	lockdep_assert_held(&quota_lock);

	return (struct weir_ioc_allowance){
		.used = quota ? quota->used[resource] : 0,
		.limit = READ_ONCE(limits[resource]),
	};
}

int weir_quota_usage(struct weir_ioc_usage __user *user)
{
	struct weir_ioc_usage usage;
	struct weir_quota *quota;

	spin_lock(&quota_lock);
	quota = find(payer());
	usage = (struct weir_ioc_usage){
		.bytes = allowance(quota, WEIR_BYTES),
		.objects = allowance(quota, WEIR_OBJECTS),
		.members = allowance(quota, WEIR_LINKS),
		.parked = allowance(quota, WEIR_REQUESTS),
		.workqueues = allowance(quota, WEIR_WORKQUEUES),
		.timers = allowance(quota, WEIR_TIMERS),
	};
	spin_unlock(&quota_lock);
	return copy_to_user(user, &usage, sizeof(usage)) ? -EFAULT : 0;
}

struct weir_shift *weir_quota_shift(struct weir_quota *quota)
{
	return &quota->shift;
}
