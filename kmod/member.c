// SPDX-License-Identifier: GPL-2.0-only
/*
 * Members: the address spaces that use an object.
 *
 * A member has a link for each handle that it has used. A link ends when its
 * process leaves the handle, when the handle is released, or when the address
 * space dies. The member ends with its last link, and is then repaired.
 */
#include <linux/hashtable.h>
#include <linux/pid.h>
#include <linux/slab.h>

#include "internal.h"

/* Links that have not ended, by object and address space. Read under RCU. */
static DEFINE_HASHTABLE(live_links, 12);
static DEFINE_SPINLOCK(live_links_lock);

static unsigned long link_key(const struct weir_object *object,
			      const struct mm_struct *mm)
{
	return (unsigned long)object + ((unsigned long)mm << 16);
}

/* A NULL @handle means any of the object's. */
static __always_inline struct weir_link *link_find(
	const struct weir_object *object, const struct weir_handle *handle)
{
	const struct mm_struct *mm = current->mm;
	struct weir_link *link;

	guard(rcu)();

	hash_for_each_possible_rcu(live_links, link, hash_node,
				   link_key(object, mm)) {
		if ((handle ? link->handle == handle :
			      link->object == object) &&
		    link->mm == mm && refcount_inc_not_zero(&link->refs))
			return link;
	}
	return NULL;
}

/* Returns a reference to the caller's link, or NULL. */
struct weir_link *weir_link_find(const struct weir_handle *handle)
{
	return link_find(handle->object, handle);
}

u32 weir_host_enter_pool(struct weir_core *pool, void **cookie)
{
	struct weir_link *link = link_find(weir_object_of(pool), NULL);

	/* A kernel task's checksums would tell it what a buffer holds. */
	if (link && !READ_ONCE(link->member->view)) {
		weir_link_put(link);
		link = NULL;
	}
	*cookie = link;
	return link ? link->member->id : 0;
}

void weir_host_leave_pool(void *cookie)
{
	weir_link_put(cookie);
}

static struct weir_member *member_create(struct weir_object *object,
					 struct pid *tgid)
{
	struct weir_member *member;
	int ret;

	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return ERR_PTR(-ENOMEM);
	ret = xa_alloc(&object->member_ids, &member->id, member,
		       XA_LIMIT(WEIR_CORE_MEMBER + 1, WEIR_MEMBER_MASK),
		       GFP_KERNEL_ACCOUNT);
	if (ret) {
		kfree(member);
		return ERR_PTR(ret == -EBUSY ? -EUSERS : ret);
	}
	member->tgid = get_pid(tgid);
	member->links = 1;
	object->members++;
	return member;
}

static struct weir_member *member_get(struct weir_object *object)
{
	struct weir_link *link;

	list_for_each_entry(link, &object->links, object_node) {
		if (link->mm == current->mm) {
			link->member->links++;
			return link->member;
		}
	}
	return member_create(object, task_tgid(current));
}

static void member_put(struct weir_object *object, struct weir_member *member)
{
	if (--member->links)
		return;
	weir_repair(&object->core, member->id);
	for (int side = 0; side < WEIR_SIDES; side++)
		object->role_count[side] -= !!(member->roles & BIT(side));
	object->members--;
	xa_erase(&object->member_ids, member->id);
	put_pid(member->tgid);
	kfree(member);
}

/* The caller has a reference to the object besides the link's. */
static void link_free(struct weir_link *link)
{
	weir_space_detach(link);
	weir_quota_put(link->quota, WEIR_LINKS);
	refcount_dec(&link->object->refs);
	kfree_rcu(link, rcu);
}

static void link_destroy(struct weir_link *link)
{
	lockdep_assert_held(&link->object->roster_lock);

	list_del(&link->object_node);
	weir_async_revoke_all(link);
	if (link->desk)
		weir_desk_close(link);
	member_put(link->object, link->member);
	link_free(link);
}

void weir_link_put_last(struct weir_link *link)
{
	struct weir_object *object = link->object;

	if (refcount_dec_and_mutex_lock(&link->refs, &object->roster_lock)) {
		link_destroy(link);
		mutex_unlock(&object->roster_lock);
	}
}

static void link_end(struct weir_link *link)
{
	lockdep_assert_held(&link->object->roster_lock);

	if (link->ended)
		return;
	link->ended = true;
	spin_lock(&live_links_lock);
	hash_del_rcu(&link->hash_node);
	spin_unlock(&live_links_lock);
	if (refcount_dec_and_test(&link->refs))
		link_destroy(link);
}

static void end_dead_links(struct weir_object *object)
{
	struct weir_link *link, *next;

	list_for_each_entry_safe(link, next, &object->links, object_node) {
		if (weir_space_is_dead(link->space))
			link_end(link);
		cond_resched();
	}
}

static struct weir_link *link_alloc(const struct weir_handle *handle)
{
	struct weir_link *link = kzalloc(sizeof(*link), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!link)
		return ERR_PTR(-ENOMEM);
	link->handle = handle;
	link->mm = current->mm;
	link->object = handle->object;
	link->quota = weir_quota_get(WEIR_LINKS);
	if (IS_ERR(link->quota)) {
		ret = PTR_ERR(link->quota);
		goto err_free;
	}
	ret = weir_space_attach(link);
	if (ret)
		goto err_quota;

	weir_object_get(link->object);
	refcount_set(&link->refs, 2); /* until it ends, and the caller's */
	return link;

err_quota:
	weir_quota_put(link->quota, WEIR_LINKS);
err_free:
	kfree(link);
	return ERR_PTR(ret);
}

static noinline struct weir_link *link_create(const struct weir_handle *handle)
{
	struct weir_object *object = handle->object;
	struct weir_link *fresh, *link;

	if (!current->mm)
		return ERR_PTR(-EINVAL);
	fresh = link_alloc(handle);
	if (IS_ERR(fresh))
		return fresh;

	guard(mutex)(&object->roster_lock);

	/* Another thread may have been quicker. */
	link = weir_link_find(handle);
	if (!link) {
		fresh->member = member_get(object);
		link = IS_ERR(fresh->member) ? ERR_CAST(fresh->member) : fresh;
	}
	if (link != fresh) {
		link_free(fresh);
		return link;
	}
	if (handle->access & WEIR_ACCESS_RECV)
		WRITE_ONCE(link->member->view,
			   link->member->view | handle->access);
	list_add(&link->object_node, &object->links);
	spin_lock(&live_links_lock);
	hash_add_rcu(live_links, &link->hash_node, link_key(object, link->mm));
	spin_unlock(&live_links_lock);
	return link;
}

static noinline int take_roles(struct weir_object *object,
			       struct weir_member *member, u32 roles)
{
	/* Access, roles and the flags for one of each: a bit for each side. */
	static_assert(BIT(WEIR_SENDERS) == WEIR_ACCESS_SEND);
	static_assert(BIT(WEIR_RECEIVERS) == WEIR_ACCESS_RECV);
	static_assert(BIT(WEIR_SENDERS) == WEIR_CONFIG_ONE_SENDER);
	static_assert(BIT(WEIR_RECEIVERS) == WEIR_CONFIG_ONE_RECEIVER);

	guard(mutex)(&object->roster_lock);

	roles &= ~member->roles;
	for (int side = 0; side < WEIR_SIDES; side++) {
		if (roles & object->core.config.flags & BIT(side) &&
		    object->role_count[side])
			return -EBUSY;
	}
	for (int side = 0; side < WEIR_SIDES; side++)
		object->role_count[side] += !!(roles & BIT(side));
	WRITE_ONCE(member->roles, member->roles | roles);
	return 0;
}

/* Returns a reference to the caller's link, as a sender, a receiver or neither. */
struct weir_link *weir_link_get(const struct weir_handle *handle, u32 roles)
{
	struct weir_link *link = link_find(handle->object, handle) ?:
					 link_create(handle);
	int ret;

	if (IS_ERR(link) || likely(!(roles & ~READ_ONCE(link->member->roles))))
		return link;
	ret = take_roles(link->object, link->member, roles);
	if (ret) {
		weir_link_put(link);
		return ERR_PTR(ret);
	}
	return link;
}

/*
 * Returns the caller's id. Joins without a role are counted against leaves,
 * since parts of one program may each have a duplicate of the descriptor.
 */
long weir_member_join(const struct weir_handle *handle, u32 roles)
{
	struct weir_link *link = weir_link_get(handle, roles);
	long id;

	if (IS_ERR(link))
		return PTR_ERR(link);
	id = link->member->id;
	if (!roles) {
		mutex_lock(&link->object->roster_lock);
		link->joins++;
		mutex_unlock(&link->object->roster_lock);
	}
	weir_link_put(link);
	return id;
}

void weir_member_leave(const struct weir_handle *handle)
{
	struct weir_link *link = weir_link_find(handle);

	if (!link)
		return;
	mutex_lock(&link->object->roster_lock);
	if (link->joins > 1)
		link->joins--;
	else
		link_end(link);
	mutex_unlock(&link->object->roster_lock);
	weir_link_put(link);
}

void weir_member_release(const struct weir_handle *handle)
{
	struct weir_object *object = handle->object;
	struct weir_link *link, *next;

	guard(mutex)(&object->roster_lock);

	list_for_each_entry_safe(link, next, &object->links, object_node) {
		if (link->handle == handle)
			link_end(link);
	}
}

/*
 * An exiting task closes its descriptors. Doing any repair that is due here
 * means that it is complete by the time that wait() reports the death.
 */
void weir_member_exit(struct weir_object *object)
{
	const struct weir_space *checked = NULL;
	struct weir_link *link;

	guard(mutex)(&object->roster_lock);

	list_for_each_entry(link, &object->links, object_node) {
		if (link->member->tgid != task_tgid(current) ||
		    link->space == checked)
			continue;
		checked = link->space;
		weir_space_check(link->space);
		cond_resched();
	}
	end_dead_links(object);
}

/* Turns the members' ids in @list into PIDs. */
void weir_member_name(struct weir_object *object, struct weir_ioc_holders *list)
{
	guard(mutex)(&object->roster_lock);

	for (u32 i = 0; i < list->count; i++) {
		struct weir_member *member =
			xa_load(&object->member_ids, list->holders[i].pid);

		list->holders[i].pid = member ? pid_vnr(member->tgid) : 0;
	}
}

void weir_member_work(struct work_struct *work)
{
	struct weir_object *object =
		container_of(work, struct weir_object, repair_work);

	mutex_lock(&object->roster_lock);
	end_dead_links(object);
	mutex_unlock(&object->roster_lock);
	weir_object_put(object);
}

/* A member that is the kernel itself, and counts as a process would. */
struct weir_member *weir_member_enlist(struct weir_object *object, u32 roles)
{
	struct weir_member *member;
	int ret;

	mutex_lock(&object->roster_lock);
	member = member_create(object, NULL);
	mutex_unlock(&object->roster_lock);
	if (IS_ERR(member))
		return member;
	ret = take_roles(object, member, roles);
	if (ret) {
		weir_member_dismiss(object, member);
		return ERR_PTR(ret);
	}
	return member;
}

void weir_member_dismiss(struct weir_object *object, struct weir_member *member)
{
	guard(mutex)(&object->roster_lock);

	member_put(object, member);
}
