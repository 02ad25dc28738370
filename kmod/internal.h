/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module's types and the calls between its files.
 *
 * Locks, outermost first:
 *
 *	io_uring's uring_lock, epoll's mtx
 *	the lock in namespace.c
 *	weir_object.drain_lock, then weir_drain.lock
 *	weir_object.timers_lock, then weir_timer.lock
 *	mmap_lock
 *	weir_object.roster_lock, or a topic's lock
 *	weir_core.lock, then that of its dead-letter queue or its pool
 *	the spinlocks, none of which nests in another
 *
 * None of the module's is held across an access to user memory, which a caller
 * can stall for as long as it likes.
 */
#ifndef WEIR_INTERNAL_H
#define WEIR_INTERNAL_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/poll.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "core/core.h"

/* quota.c: what each user may have */

enum weir_resource {
	WEIR_BYTES,
	WEIR_OBJECTS,
	WEIR_LINKS,
	WEIR_REQUESTS,
	WEIR_WORKQUEUES,
	WEIR_TIMERS,
	WEIR_RESOURCES
};

struct weir_quota;

struct weir_quota *weir_quota_get(enum weir_resource resource);
void weir_quota_put(struct weir_quota *quota, enum weir_resource resource);
bool weir_quota_could_fit(u64 bytes);
int weir_quota_usage(struct weir_ioc_usage __user *user);
int weir_quota_charge(struct weir_quota *quota, size_t bytes);
void weir_quota_uncharge(struct weir_quota *quota, size_t bytes);
struct weir_shift *weir_quota_shift(struct weir_quota *quota);

/* labour.c: work for users, in chunks that take turns */

/* One user's. */
struct weir_shift {
	spinlock_t lock; /* guards the rest, and each labour's node and slot */
	u32 busy;
	struct list_head waiting;
};

struct weir_labour {
	struct work_struct work;
	struct workqueue_struct *wq;
	struct weir_shift *shift;
	/* Does a few milliseconds' work at most. Returns whether there is more. */
	bool (*chunk)(struct weir_labour *labour);
	struct list_head node;
	bool has_slot;
};

void weir_shift_init(struct weir_shift *shift);
void weir_labour_init(struct weir_labour *labour, struct workqueue_struct *wq,
		      struct weir_quota *quota,
		      bool (*chunk)(struct weir_labour *labour));
void weir_labour_start(struct weir_labour *labour);
void weir_labour_stop(struct weir_labour *labour);
struct workqueue_struct *weir_labour_queue(const char *name, u64 id,
					   u32 concurrency);

/* object.c: the core's host */

struct weir_owner {
	kuid_t uid;
	kgid_t gid;
	u32 mode;
};

struct weir_object {
	struct weir_core core;
	refcount_t refs;
	struct weir_quota *quota;
	struct mem_cgroup *memcg;

	char name[WEIR_NAME_SIZE];
	/* These three are under the lock in names.c. */
	struct weir_names *names; /* the table that it is in, or NULL */
	struct rb_node name_node;
	struct weir_owner owner;
	struct list_head thaw_node; /* while its draft is being committed */
	u64 origin;

	/* Guards the next four, and is held throughout a repair. */
	struct mutex roster_lock;
	struct list_head links;
	struct xarray member_ids;
	u32 members;
	u32 role_count[WEIR_SIDES];
	struct work_struct repair_work;

	wait_queue_head_t pollers;
	struct hrtimer timer;
	struct work_struct tick_work;

	void *blocks[WEIR_MAX_BLOCKS];

	struct mutex drain_lock; /* guards the next */
	struct weir_drain *drain;
	struct mutex timers_lock; /* guards the next */
	struct rb_root timers;

	/* At most one of these, by what it is. */
	struct weir_pool *pool;
	struct weir_topic *topic;
	struct weir_subscription *subscription;
	struct weir_object *source; /* a subscription's topic */
};

/* What a new object refers to. They are older objects, so no cycle can form. */
struct weir_relations {
	const struct weir_ioc_crew *crew; /* an executor's settings */
	struct weir_object *dead_letter;
	struct weir_object *pool;
	struct weir_object *topic;
	bool in_draft;
};

/* An object that does not fit its cgroup is refused; nobody is killed for it. */
#define WEIR_GFP \
	(GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

extern struct workqueue_struct *weir_repair_wq;
extern struct workqueue_struct *weir_work_wq;

static inline struct weir_object *weir_object_of(struct weir_core *core)
{
	return container_of(core, struct weir_object, core);
}

static inline struct weir_object *weir_object_get(struct weir_object *object)
{
	refcount_inc(&object->refs);
	return object;
}

struct weir_object *weir_object_create(const char *name,
				       const struct weir_ioc_config *config,
				       const struct weir_relations *relations);
void weir_object_put(struct weir_object *object);

/* memory.c */

struct page **weir_pages_alloc(unsigned long count, bool lazy);
void weir_pages_free(struct page **pages, unsigned long count);
void *weir_memory_alloc(size_t size, bool mappable);

/* mapping.c */

int weir_mapping_create(struct weir_object *object, u32 access,
			struct vm_area_struct *vma);

/* pool.c */

int weir_pool_init(struct weir_object *object);
void weir_pool_start(struct weir_object *object);
void weir_pool_free(struct weir_object *object);
int weir_pool_add_block(struct weir_object *object, u32 nr);
struct page *weir_pool_page(struct weir_object *object, u32 nr, u64 offset);
struct page *weir_pool_buffer_page(struct weir_object *object, u32 index,
				   u32 at, u32 *offset);
int weir_pool_copy(struct weir_object *object, u32 index, void __user *user,
		   u32 len, bool inwards);
int weir_pool_populate(struct weir_object *object, struct vm_area_struct *vma);

/* topic.c */

int weir_topic_init(struct weir_object *object);
void weir_topic_free(struct weir_object *object);
void weir_topic_stat(struct weir_object *object, struct weir_ioc_stat *stat);
int weir_topic_remove(struct weir_object *object, bool force);
int weir_topic_subscribe(struct weir_object *source, struct weir_object *queue);
void weir_topic_unsubscribe(struct weir_object *queue);
u64 weir_topic_pause(struct weir_object *object);
void weir_topic_go_on(struct weir_object *object);
int weir_topic_resume(struct weir_object *object, const struct weir_hold *hold,
		      u32 priority);
void weir_topic_set_ahead(struct weir_object *queue);

/* names.c: names, owners and modes */

int weir_owner_check_uid(struct weir_object *object, u32 uid, kuid_t *kuid);
int weir_owner_check_gid(u32 gid, kgid_t *kgid);
struct weir_owner weir_owner_of(struct weir_object *object);
void weir_owner_change(struct weir_object *object, u32 fields,
		       const struct weir_owner *owner);
bool weir_owner_is_caller(struct weir_object *object);
bool weir_owner_may_manage(struct weir_object *object, kuid_t maker);
u32 weir_owner_access(struct weir_object *object);
bool weir_owner_may_open(struct weir_object *object, u32 access);

/* A name space's names, or a draft of some more. */
struct weir_names {
	refcount_t refs;
	struct weir_names *target; /* of a draft */
	/* Under the lock in names.c. */
	struct rb_root root;
	bool closed;
};

static inline struct weir_names *weir_names_get(struct weir_names *names)
{
	refcount_inc(&names->refs);
	return names;
}

struct weir_names *weir_names_create(struct weir_names *target);
void weir_names_put(struct weir_names *names);
int weir_names_close(struct weir_names *names, bool force);
int weir_names_commit(struct weir_names *draft, u64 origin);

int weir_name_add(struct weir_names *names, struct weir_object *object);
struct weir_object *weir_name_find(struct weir_names *names, const char *name);
bool weir_name_is_beside(struct weir_object *object, struct weir_object *other);
int weir_name_remove(struct weir_names *names, const char *name, bool force);
int weir_name_next(struct weir_names *names, char *name);

/* namespace.c */

struct weir_names *weir_namespace_names(const struct inode *inode);
int weir_namespace_command(unsigned int cmd, struct weir_ioc_name *args);
int weir_namespace_init(const struct file_operations *fops);
void weir_namespace_exit(void);

/* handle.c: an object's descriptor */

struct weir_handle {
	struct weir_object *object;
	u32 access;
};

static inline bool weir_handle_may_map(const struct weir_handle *handle)
{
	return handle->access == WEIR_ACCESS_ALL &&
	       weir_is_mappable(&handle->object->core.config);
}

struct file *weir_handle_file(struct weir_object *object, u32 access);
struct weir_handle *weir_handle_of(struct file *file);
int weir_install_fd(struct file *file);

/* export.c and import.c: saving and restoring */

long weir_export_ioctl(const struct weir_handle *handle, unsigned int cmd,
		       void __user *user);
long weir_import_ioctl(const struct weir_handle *handle,
		       const void __user *user);
void weir_import_thaw(struct weir_object *object);

/* drain.c */

long weir_drain_ioctl(const struct weir_handle *handle, unsigned int cmd,
		      void __user *user);
void weir_drain_adopt(struct weir_object *object);

/* timer.c */

long weir_timer_ioctl(const struct weir_handle *handle, unsigned int cmd,
		      void __user *user);
void weir_timer_start_all(struct weir_object *object);
void weir_timer_remove_all(struct weir_object *object);

/* fdinfo.c */

void weir_show_fdinfo(struct seq_file *seq, struct file *file);

/* member.c: which address spaces use which objects */

/* An address space's identity in one object. Under the roster lock. */
struct weir_member {
	u32 id;
	struct pid *tgid;
	u32 links;
	u32 roles; /* WEIR_ACCESS_*; also read without the lock */
	u32 view; /* the most access of a handle of its that can map a pool */
};

/*
 * An address space's use of one handle. Every call that acts for the member
 * holds a reference, so once the last is gone nothing in the kernel can still
 * be using the member's id, and its cells can be taken back.
 */
struct weir_link {
	struct hlist_node hash_node;
	const struct weir_handle *handle; /* keys only: never followed */
	const struct mm_struct *mm;
	refcount_t refs;
	struct weir_object *object;
	struct weir_member *member;
	struct weir_space *space;
	struct weir_quota *quota;
	struct list_head space_node;

	/* Under the roster lock. */
	struct list_head object_node;
	unsigned int joins;
	bool ended;

	struct rb_root requests; /* by tag, under the core's lock */
	struct weir_desk *desk; /* at an executor, once it has needed one */
	struct rcu_head rcu;
};

static inline bool weir_link_may_write(const struct weir_link *link)
{
	return READ_ONCE(link->member->view) == WEIR_ACCESS_ALL;
}

struct weir_link *weir_link_find(const struct weir_handle *handle);
struct weir_link *weir_link_get(const struct weir_handle *handle, u32 roles);
void weir_link_put_last(struct weir_link *link);
long weir_member_join(const struct weir_handle *handle, u32 roles);
void weir_member_leave(const struct weir_handle *handle);
void weir_member_release(const struct weir_handle *handle);
void weir_member_exit(struct weir_object *object);
void weir_member_name(struct weir_object *object,
		      struct weir_ioc_holders *list);
void weir_member_work(struct work_struct *work);
struct weir_member *weir_member_enlist(struct weir_object *object, u32 roles);
void weir_member_dismiss(struct weir_object *object,
			 struct weir_member *member);

/* The caller has a reference to the object besides the link's. */
static inline void weir_link_put(struct weir_link *link)
{
	if (unlikely(!refcount_dec_not_one(&link->refs)))
		weir_link_put_last(link);
}

/* executor.c, and the files that executor.h names */

int weir_executor_init(struct weir_object *object,
		       const struct weir_relations *relations);
void weir_executor_stop(struct weir_object *object);
void weir_executor_free(struct weir_object *object);
struct weir_object *weir_executor_pool(struct weir_object *object);
int weir_executor_change(struct weir_object *object,
			 const struct weir_ioc_crew_change *change);
__poll_t weir_executor_poll(struct weir_core *core);
long weir_executor_ioctl(const struct weir_handle *handle, unsigned int cmd,
			 unsigned long arg);
int weir_executor_check(struct weir_object *object, const char *name, u32 len);
int weir_executor_offer(struct weir_object *object, const char *name,
			const void *payload, u32 len);
void weir_desk_close(struct weir_link *link);
int weir_builtin_init(void);
void weir_builtin_exit(void);

/* space.c: noticing that an address space has ended */

int weir_space_attach(struct weir_link *link);
void weir_space_detach(struct weir_link *link);
bool weir_space_is_dead(const struct weir_space *space);
void weir_space_check(struct weir_space *space);

/* courier.c */
long weir_courier_ioctl(struct weir_handle *handle, unsigned int cmd,
			void __user *user);
bool weir_courier_dismiss(struct weir_core *core, u32 member);

/* repair.c */

void weir_repair(struct weir_core *core, u32 member);

/* call.c: from a door to the dispatcher */

struct weir_link *weir_call_admit(const struct weir_handle *handle, u32 op);
long weir_call_admitted(const struct weir_handle *handle,
			struct weir_link *link, u32 op,
			const struct weir_io *io);
long weir_call(const struct weir_handle *handle, u32 op,
	       const struct weir_io *io);
long weir_call_ioctl(const struct weir_handle *handle, u32 op,
		     const struct weir_io __user *user);
s64 weir_call_clock_offset(void);
void weir_call_host_deadline(struct weir_io *io);

/* async.c: requests that outlive the call that made them */

struct weir_async {
	struct weir_request req;
	/* Under the core's lock. NULL once the request can no longer run. */
	struct weir_link *link;
	struct rb_node link_node;
	u64 tag;
	struct weir_quota *quota;
	size_t charged;
};

/* What an asynchronous door has been asked to do. */
struct weir_errand {
	const struct weir_handle *handle;
	struct weir_io io; /* with a deadline on the caller's clock */
	u64 tag;
	u32 op;
	/* Once it may have to wait: allocates, and calls weir_async_init(). */
	struct weir_async *(*create)(struct weir_errand *errand);
	struct weir_async *async; /* what that made, or NULL */
};

long weir_async_call(struct weir_errand *errand);
void weir_async_init(struct weir_async *async, const struct weir_handle *handle,
		     void (*wake)(struct weir_waiter *waiter));
long weir_async_finish(struct weir_async *async, bool caller_is_gone);
void weir_async_destroy(struct weir_async *async);
void weir_async_revoke(struct weir_async *async);
void weir_async_revoke_all(struct weir_link *link);
int weir_async_cancel(const struct weir_handle *handle,
		      const struct weir_io *io);

/* uring.c and port.c: the asynchronous doors */

struct io_uring_cmd;

int weir_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags);
int weir_port_create(void);
long weir_port_submit(const struct weir_handle *handle,
		      const struct weir_ioc_submit __user *user);

/* device.c */

int weir_device_register(void);
void weir_device_unregister(void);

#endif /* WEIR_INTERNAL_H */
