// SPDX-License-Identifier: GPL-2.0-only
/* An object's descriptor, and what its holder may do with it. */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"

static long handle_info(struct weir_handle *handle, void __user *user)
{
	struct weir_ioc_info info;

	weir_core_info(&handle->object->core, handle->access, &info);
	if (handle->object->source)
		info.topic_id = handle->object->source->core.id;
	info.clock_offset_ns = weir_call_clock_offset();
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static long handle_stat(struct weir_object *object, void __user *user)
{
	struct weir_owner owner = weir_owner_of(object);
	struct weir_core *core = &object->core;
	struct weir_ioc_stat stat = {};
	int ret;

	/* A repair that has begun shows whole. */
	if (mutex_lock_killable(&object->roster_lock))
		return -EINTR;
	stat.members = object->members;
	stat.senders = object->role_count[WEIR_SENDERS];
	stat.receivers = object->role_count[WEIR_RECEIVERS];
	ret = weir_core_stat(core, &stat);
	mutex_unlock(&object->roster_lock);
	if (ret)
		return ret;

	strscpy(stat.name, object->name);
	if (core->dead_letter)
		strscpy(stat.dead_letter,
			weir_object_of(core->dead_letter)->name);
	if (core->pool)
		strscpy(stat.pool, weir_object_of(core->pool)->name);
	if (core->crew && weir_executor_pool(object))
		strscpy(stat.pool, weir_executor_pool(object)->name);
	if (object->source)
		strscpy(stat.topic, object->source->name);
	if (object->topic)
		weir_topic_stat(object, &stat);
	stat.uid = from_kuid_munged(current_user_ns(), owner.uid);
	stat.gid = from_kgid_munged(current_user_ns(), owner.gid);
	stat.mode = owner.mode;
	return copy_to_user(user, &stat, sizeof(stat)) ? -EFAULT : 0;
}

static long handle_gauges(struct weir_core *core, void __user *user)
{
	struct weir_ioc_gauges gauges;
	int ret = weir_core_gauges(core, &gauges);

	if (!ret && copy_to_user(user, &gauges, sizeof(gauges)))
		return -EFAULT;
	return ret;
}

static long handle_holders(struct weir_object *object,
			   struct weir_ioc_holders __user *user)
{
	struct weir_ioc_holders list = {};

	if (get_user(list.from, &user->from))
		return -EFAULT;
	weir_core_holders(&object->core, &list);
	weir_member_name(object, &list);
	return copy_to_user(user, &list, sizeof(list)) ? -EFAULT : 0;
}

/* Only an executor's change has more than its first field. */
static long handle_change(struct weir_object *object, unsigned int cmd,
			  const void __user *user)
{
	bool of_crew = cmd == WEIR_IOC_CREW_CHANGE, sets_uid;
	u32 known = WEIR_CHANGE_ALL | WEIR_CHANGE_UID |
		    (of_crew ? WEIR_CHANGE_WORKERS : 0);
	struct weir_ioc_crew_change args;
	struct weir_ioc_change *change = &args.change;
	struct weir_owner owner;
	int ret;

	if (of_crew != !!object->core.crew)
		return -EPROTOTYPE;
	if (copy_from_user(&args, user,
			   of_crew ? sizeof(args) : sizeof(*change)))
		return -EFAULT;
	sets_uid = change->fields & WEIR_CHANGE_UID;
	if ((change->pad && !sets_uid) || change->fields & ~known ||
	    (change->fields & WEIR_CHANGE_MODE &&
	     weir_check_mode(change->mode)))
		return -EINVAL;
	if (!weir_owner_is_caller(object))
		return -EPERM;

	owner.mode = change->mode;
	ret = sets_uid ? weir_owner_check_uid(object, change->uid, &owner.uid) :
			 0;
	if (!ret && change->fields & WEIR_CHANGE_GID)
		ret = weir_owner_check_gid(change->gid, &owner.gid);
	if (!ret)
		ret = of_crew ? weir_executor_change(object, &args) :
				weir_core_change(&object->core, change);
	if (!ret)
		weir_owner_change(object, change->fields, &owner);
	return ret;
}

static int check_access(const struct weir_handle *handle, unsigned long access)
{
	if (access & ~WEIR_ACCESS_ALL)
		return -EINVAL;
	return access & ~handle->access ? -EACCES : 0;
}

static noinline long handle_control(struct weir_handle *handle,
				    unsigned int cmd, unsigned long arg)
{
	struct weir_object *object = handle->object;
	void __user *user = (void __user *)arg;

	switch (cmd) {
	case WEIR_IOC_KICK:
		return arg ? -EINVAL : (long)weir_core_kick(&object->core);
	case WEIR_IOC_SUBMIT:
		return weir_port_submit(handle, user);
	case WEIR_IOC_INFO:
		return handle_info(handle, user);
	case WEIR_IOC_STAT:
		return handle_stat(object, user);
	case WEIR_IOC_GAUGES:
		return handle_gauges(&object->core, user);
	case WEIR_IOC_HOLDERS:
		return handle_holders(object, user);
	case WEIR_IOC_CHANGE:
	case WEIR_IOC_CREW_CHANGE:
		return handle_change(object, cmd, user);
	case WEIR_IOC_CREW_STAT:
	case WEIR_IOC_ENLIST:
	case WEIR_IOC_RETIRE:
	case WEIR_IOC_DESK:
		return weir_executor_ioctl(handle, cmd, arg);
	case WEIR_IOC_DUP:
		return check_access(handle, arg) ?:
						   weir_install_fd(
							   weir_handle_file(object,
							    arg ?: handle->access));
	case WEIR_IOC_JOIN:
		return check_access(handle, arg) ?:
						   weir_member_join(handle, arg);
	case WEIR_IOC_DRAIN:
	case WEIR_IOC_DRAIN_STOP:
	case WEIR_IOC_DRAIN_FLUSH:
	case WEIR_IOC_DRAIN_STAT:
	case WEIR_IOC_DRAINS_TO:
		return weir_drain_ioctl(handle, cmd, user);
	case WEIR_IOC_TIMER_ADD:
	case WEIR_IOC_TIMER_MOVE:
	case WEIR_IOC_TIMER_REMOVE:
	case WEIR_IOC_TIMER_STAT:
	case WEIR_IOC_TIMER_NEXT:
		return weir_timer_ioctl(handle, cmd, user);
	case WEIR_IOC_LINEAGE:
	case WEIR_IOC_LIST:
	case WEIR_IOC_FETCH:
	case WEIR_IOC_FETCH_BUFFER:
		return weir_export_ioctl(handle, cmd, user);
	case WEIR_IOC_IMPORT:
		return weir_import_ioctl(handle, user);
	case WEIR_IOC_COURIER:
	case WEIR_IOC_IDENTIFY:
		return weir_courier_ioctl(handle, cmd, user);
	case WEIR_IOC_LEAVE:
		if (arg)
			return -EINVAL;
		weir_member_leave(handle);
		return 0;
	default:
		return -ENOTTY;
	}
}

/* The operations go first, and spare themselves the others' stack frames. */
static long handle_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd - WEIR_OP(0) < WEIR_OPS)
		return weir_call_ioctl(file->private_data, cmd,
				       (void __user *)arg);
	return handle_control(file->private_data, cmd, arg);
}

static ssize_t handle_transfer(struct file *file, u32 op,
			       const void __user *buf, size_t len)
{
	struct weir_io io = {
		.addr = (uintptr_t)buf,
		.len = min_t(size_t, len, U32_MAX),
		.deadline_ns = file->f_flags & O_NONBLOCK ? WEIR_DEADLINE_NOW :
							    WEIR_DEADLINE_NEVER,
	};

	return weir_call(file->private_data, op, &io);
}

/* One message; or 0 at the end, as programs expect of any descriptor. */
static ssize_t handle_read(struct file *file, char __user *buf, size_t size,
			   loff_t *pos)
{
	ssize_t ret = handle_transfer(file, WEIR_OP_RECV, buf, size);

	return ret == -EPIPE ? 0 : ret;
}

static ssize_t handle_write(struct file *file, const char __user *buf,
			    size_t len, loff_t *pos)
{
	ssize_t ret = handle_transfer(file, WEIR_OP_SEND, buf, len);

	return ret < 0 ? ret : (ssize_t)len;
}

static __poll_t poll_events(struct weir_core *core, u32 access, u32 member)
{
	__poll_t events = 0;

	if (access & WEIR_ACCESS_SEND && weir_state_ready(core, WEIR_SENDERS))
		events |= EPOLLOUT | EPOLLWRNORM;
	if (core->crew)
		return events | weir_executor_poll(core);
	if (access & WEIR_ACCESS_RECV && core->config.type == WEIR_TYPE_QUEUE) {
		if (weir_state_ready(core, WEIR_RECEIVERS))
			events |= EPOLLIN | EPOLLRDNORM;
		else if (weir_state_ended(core, member))
			events |= EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	}
	/* An error cannot be masked, and a receiver has yet to drain. */
	if (access == WEIR_ACCESS_SEND && core->terminated)
		events |= EPOLLERR;
	if (core->removed)
		events |= EPOLLERR | EPOLLHUP;
	return events;
}

static __poll_t handle_poll(struct file *file, poll_table *table)
{
	struct weir_handle *handle = file->private_data;
	struct weir_core *core = &handle->object->core;
	__poll_t wanted = poll_requested_events(table), events;
	struct weir_link *link = weir_link_find(handle);

	poll_wait(file, &handle->object->pollers, table);

	mutex_lock(&core->lock);
	if (wanted & (EPOLLOUT | EPOLLWRNORM))
		core->lines[WEIR_SENDERS].polled = true;
	if (wanted & (EPOLLIN | EPOLLRDNORM) || core->terminated)
		core->lines[WEIR_RECEIVERS].polled = true;
	/* Raises WEIR_FLAG_WAKE, which must come before the look. */
	weir_line_serve(core);
	events = poll_events(core, handle->access,
			     link ? link->member->id : WEIR_CORE_MEMBER);
	mutex_unlock(&core->lock);

	if (link)
		weir_link_put(link);
	return events;
}

static int handle_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct weir_handle *handle = file->private_data;

	return weir_mapping_create(handle->object, handle->access, vma);
}

/* A close() says nothing, since the descriptor may have a duplicate. */
static int handle_flush(struct file *file, fl_owner_t id)
{
	struct weir_handle *handle = file->private_data;

	if (current->flags & PF_EXITING)
		weir_member_exit(handle->object);
	return 0;
}

static int handle_release(struct inode *inode, struct file *file)
{
	struct weir_handle *handle = file->private_data;

	weir_member_release(handle);
	weir_object_put(handle->object);
	kfree(handle);
	return 0;
}

static const struct file_operations handle_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = handle_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.uring_cmd = weir_uring_cmd,
	.read = handle_read,
	.write = handle_write,
	.poll = handle_poll,
	.mmap = handle_mmap,
	.flush = handle_flush,
	.release = handle_release,
	.show_fdinfo = weir_show_fdinfo,
};

/* Returns NULL for any other file, and for none. */
struct weir_handle *weir_handle_of(struct file *file)
{
	return file && file->f_op == &handle_fops ? file->private_data : NULL;
}

/* Open for both, whatever @access: a refusal then has the same errno always. */
struct file *weir_handle_file(struct weir_object *object, u32 access)
{
	struct weir_handle *handle =
		kmalloc(sizeof(*handle), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!handle)
		return ERR_PTR(-ENOMEM);
	handle->object = object;
	handle->access = access;
	file = anon_inode_getfile("[weir]", &handle_fops, handle, O_RDWR);
	if (IS_ERR(file))
		kfree(handle);
	else
		weir_object_get(object);
	return file;
}

/* Consumes @file, which may be an error. */
int weir_install_fd(struct file *file)
{
	int fd;

	if (IS_ERR(file))
		return PTR_ERR(file);
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}
