// SPDX-License-Identifier: GPL-2.0-only
/* Tables of named objects, and who may do what with one. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

/* Guards every table, and the owner of every object. */
static DEFINE_SPINLOCK(names_lock);

/* As with chown(2), one can only give an object to a group of one's own. */
int weir_owner_check_gid(u32 gid, kgid_t *kgid)
{
	*kgid = make_kgid(current_user_ns(), gid);
	if (!gid_valid(*kgid))
		return -EINVAL;
	return in_group_p(*kgid) || capable(CAP_CHOWN) ? 0 : -EPERM;
}

struct weir_owner weir_owner_of(struct weir_object *object)
{
	struct weir_owner owner;

	spin_lock(&names_lock);
	owner = object->owner;
	spin_unlock(&names_lock);
	return owner;
}

/* As with chown(2), an owner may only name itself. */
int weir_owner_check_uid(struct weir_object *object, u32 uid, kuid_t *kuid)
{
	*kuid = make_kuid(current_user_ns(), uid);
	if (!uid_valid(*kuid))
		return -EINVAL;
	if (uid_eq(*kuid, current_fsuid()) &&
	    uid_eq(*kuid, weir_owner_of(object).uid))
		return 0;
	return capable(CAP_CHOWN) ? 0 : -EPERM;
}

/* Takes from @owner what the WEIR_CHANGE_* in @fields choose. */
void weir_owner_change(struct weir_object *object, u32 fields,
		       const struct weir_owner *owner)
{
	spin_lock(&names_lock);
	if (fields & WEIR_CHANGE_UID)
		object->owner.uid = owner->uid;
	if (fields & WEIR_CHANGE_GID)
		object->owner.gid = owner->gid;
	if (fields & WEIR_CHANGE_MODE)
		object->owner.mode = owner->mode;
	spin_unlock(&names_lock);
}

bool weir_owner_is_caller(struct weir_object *object)
{
	return uid_eq(current_fsuid(), weir_owner_of(object).uid) ||
	       capable(CAP_FOWNER);
}

/* What a user has attached to an object is for that user, and for its owner. */
bool weir_owner_may_manage(struct weir_object *object, kuid_t maker)
{
	return uid_eq(current_fsuid(), maker) || weir_owner_is_caller(object);
}

/* The WEIR_ACCESS_* that the mode gives the caller, as it would for a file. */
u32 weir_owner_access(struct weir_object *object)
{
	struct weir_owner owner = weir_owner_of(object);
	u32 mode = owner.mode;

	if (uid_eq(current_fsuid(), owner.uid))
		mode >>= 6;
	else if (in_group_p(owner.gid))
		mode >>= 3;
	if (~mode & (MAY_READ | MAY_WRITE) &&
	    ns_capable_noaudit(&init_user_ns, CAP_DAC_OVERRIDE))
		return WEIR_ACCESS_ALL;
	return (mode & MAY_READ ? WEIR_ACCESS_RECV : 0) |
	       (mode & MAY_WRITE ? WEIR_ACCESS_SEND : 0);
}

/* Even with no @access the owner may, or it could never mend the mode. */
bool weir_owner_may_open(struct weir_object *object, u32 access)
{
	return access || uid_eq(current_fsuid(), weir_owner_of(object).uid);
}

static struct weir_object *named(const struct rb_node *node)
{
	return rb_entry(node, struct weir_object, name_node);
}

static int compare_name(const void *name, const struct rb_node *node)
{
	return strcmp(name, named(node)->name);
}

static int compare_nodes(struct rb_node *a, const struct rb_node *b)
{
	return compare_name(named(a)->name, b);
}

static void link_name(struct weir_names *names, struct weir_object *object)
{
	lockdep_assert_held(&names_lock);

	rb_find_add(&object->name_node, &names->root, compare_nodes);
	object->names = names;
}

static int check_vacant(struct weir_names *names, const char *name)
{
	if (names->closed)
		return -ENODEV;
	return rb_find(name, &names->root, compare_name) ? -EEXIST : 0;
}

/* A name holds its object and the module, so that no message is unloaded. */
int weir_name_add(struct weir_names *names, struct weir_object *object)
{
	int ret;

	spin_lock(&names_lock);
	ret = check_vacant(names, object->name);
	if (!ret) {
		link_name(names, weir_object_get(object));
		__module_get(THIS_MODULE);
	}
	spin_unlock(&names_lock);
	return ret;
}

static struct weir_object *get_named(const struct rb_node *node)
{
	return node ? weir_object_get(named(node)) : NULL;
}

/* Returns a reference, or NULL. */
struct weir_object *weir_name_find(struct weir_names *names, const char *name)
{
	struct weir_object *object;

	spin_lock(&names_lock);
	object = get_named(rb_find(name, &names->root, compare_name));
	spin_unlock(&names_lock);
	return object;
}

/* Are both in the same table? */
bool weir_name_is_beside(struct weir_object *object, struct weir_object *other)
{
	bool beside;

	spin_lock(&names_lock);
	beside = object->names && object->names == other->names;
	spin_unlock(&names_lock);
	return beside;
}

/* The caller has a reference of its own. */
static void unlink_name(struct weir_object *object)
{
	struct weir_names *names;

	spin_lock(&names_lock);
	names = object->names;
	if (names)
		rb_erase(&object->name_node, &names->root);
	object->names = NULL;
	spin_unlock(&names_lock);
	if (names) {
		weir_object_put(object);
		module_put(THIS_MODULE);
	}
}

/* Only one caller can succeed. */
static int end_object(struct weir_object *object, bool force)
{
	return object->topic ? weir_topic_remove(object, force) :
			       weir_core_remove(&object->core, force);
}

int weir_name_remove(struct weir_names *names, const char *name, bool force)
{
	struct weir_object *object = weir_name_find(names, name);
	int ret;

	if (!object)
		return -ENOENT;
	ret = weir_owner_is_caller(object) ? end_object(object, force) : -EPERM;
	if (!ret)
		unlink_name(object);
	weir_object_put(object);
	return ret;
}

static struct weir_object *find_after(struct weir_names *names,
				      const char *name)
{
	struct rb_node *node, *after = NULL;
	struct weir_object *object;

	spin_lock(&names_lock);
	for (node = names->root.rb_node; node;) {
		if (compare_name(name, node) < 0) {
			after = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	object = get_named(after);
	spin_unlock(&names_lock);
	return object;
}

/* Moves @name to the next one that the caller may open. */
int weir_name_next(struct weir_names *names, char *name)
{
	struct weir_object *object;
	bool visible;

	do {
		object = find_after(names, name);
		if (!object)
			return -ENOENT;
		memcpy(name, object->name, WEIR_NAME_SIZE);
		visible =
			weir_owner_may_open(object, weir_owner_access(object));
		weir_object_put(object);
		cond_resched();
	} while (!visible);
	return 0;
}

/* With a @target it is a draft. Returns NULL without the memory. */
struct weir_names *weir_names_create(struct weir_names *target)
{
	struct weir_names *names = kzalloc(sizeof(*names), GFP_KERNEL_ACCOUNT);

	if (!names)
		return NULL;
	refcount_set(&names->refs, 1);
	names->target = target ? weir_names_get(target) : NULL;
	return names;
}

/* The last reference goes only once the table is empty. */
void weir_names_put(struct weir_names *names)
{
	while (names && refcount_dec_and_test(&names->refs)) {
		struct weir_names *target = names->target;

		kfree(names);
		names = target;
	}
}

/* Refuses new names from now on. With @force, removes those that there are. */
int weir_names_close(struct weir_names *names, bool force)
{
	struct weir_object *object;
	bool closes;

	spin_lock(&names_lock);
	closes = force || RB_EMPTY_ROOT(&names->root);
	WRITE_ONCE(names->closed, closes);
	spin_unlock(&names_lock);
	if (!closes)
		return -ENOTEMPTY;

	while ((object = find_after(names, ""))) {
		end_object(object, true);
		unlink_name(object);
		weir_object_put(object);
		cond_resched();
	}
	return 0;
}

/* Moves all of a draft's names to its target, or none, and thaws the objects. */
int weir_names_commit(struct weir_names *draft, u64 origin)
{
	struct weir_object *object, *next;
	struct rb_node *node;
	LIST_HEAD(moved);
	int ret;

	spin_lock(&names_lock);
	ret = draft->target->closed ? -ENODEV : 0;
	for (node = rb_first(&draft->root); node && !ret; node = rb_next(node))
		ret = check_vacant(draft->target, named(node)->name);
	while (!ret && (node = rb_first(&draft->root))) {
		object = get_named(node);
		rb_erase(node, &draft->root);
		WRITE_ONCE(object->origin, origin);
		link_name(draft->target, object);
		list_add_tail(&object->thaw_node, &moved);
	}
	spin_unlock(&names_lock);

	list_for_each_entry_safe(object, next, &moved, thaw_node) {
		weir_import_thaw(object);
		weir_object_put(object);
		cond_resched();
	}
	return ret;
}
