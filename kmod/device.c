// SPDX-License-Identifier: GPL-2.0-only
/*
 * The device: creating, opening, listing and removing objects. An open file is on
 * one table of names: that of /dev/weir, of another name space, or of a draft.
 */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "internal.h"

static struct weir_names main_names = { .refs = REFCOUNT_INIT(1) };
static const struct file_operations device_fops;

static int open_name(struct weir_names *names, const char *name, u32 wanted)
{
	struct weir_object *object = weir_name_find(names, name);
	u32 access;
	int ret = -EACCES;

	if (!object)
		return -ENOENT;
	access = weir_owner_access(object);
	if (weir_owner_may_open(object, access) && !(wanted & ~access))
		ret = weir_install_fd(
			weir_handle_file(object, wanted ?: access));
	weir_object_put(object);
	return ret;
}

/* Sets *out to a reference if the object is @wanted. */
static int get_related(bool wanted, int fd, u32 access,
		       struct weir_object **out)
{
	struct weir_handle *handle;

	if (!wanted)
		return fd ? -EINVAL : 0;

	CLASS(fd, target)(fd);
	handle = weir_handle_of(fd_file(target));
	if (!handle)
		return -EBADF;
	if (access & ~handle->access)
		return -EACCES;
	*out = weir_object_get(handle->object);
	return 0;
}

/* Completes args->config too. The caller puts @related, whatever the result. */
static int get_relations(struct weir_ioc_create *args,
			 struct weir_relations *related)
{
	struct weir_ioc_config *config = &args->config;
	struct weir_core *topic;
	int ret;

	ret = get_related(args->flags & WEIR_CREATE_DEAD_LETTER,
			  args->dead_letter_fd, WEIR_ACCESS_SEND,
			  &related->dead_letter);
	if (!ret)
		ret = get_related(config->flags & WEIR_CONFIG_BOUND,
				  args->pool_fd, 0, &related->pool);
	if (!ret)
		ret = get_related(config->flags & WEIR_CONFIG_SUBSCRIBED,
				  args->topic_fd, WEIR_ACCESS_RECV,
				  &related->topic);
	if (ret)
		return ret;

	if (related->topic) {
		topic = &related->topic->core;
		if (weir_check_subscription(
			    config, &topic->config,
			    topic->pool ?
				    READ_ONCE(topic->pool->config.capacity) :
				    0))
			return -EINVAL;
		if (topic->pool)
			related->pool =
				weir_object_get(weir_object_of(topic->pool));
	}
	if ((related->crew ?
		     weir_check_executor(config, related->crew,
					 weir_task_size(related->crew)) :
		     weir_check_config(config)) ||
	    (related->pool && !related->pool->pool) ||
	    (related->dead_letter &&
	     weir_check_dead_letter(config,
				    &related->dead_letter->core.config)))
		return -EINVAL;
	return 0;
}

/* The name comes last, so that others see the object whole or not at all. */
static int publish(struct weir_names *names, struct weir_object *object)
{
	struct file *file;
	int fd = get_unused_fd_flags(O_CLOEXEC);
	int ret;

	if (fd < 0)
		return fd;
	file = weir_handle_file(object, WEIR_ACCESS_ALL);
	ret = PTR_ERR_OR_ZERO(file);
	if (!ret && object->name[0]) {
		ret = weir_name_add(names, object);
		if (ret)
			fput(file);
	}
	if (ret) {
		put_unused_fd(fd);
		return ret;
	}
	fd_install(fd, file);
	return fd;
}

static int create(struct weir_names *names, const struct weir_ioc_create *args,
		  const struct weir_relations *related,
		  const struct weir_owner *owner)
{
	struct weir_object *object;
	int ret;

	/* Say so before allocating what may be a lot of memory. */
	object = weir_name_find(names, args->name);
	if (object) {
		weir_object_put(object);
		return -EEXIST;
	}

	object = weir_object_create(args->name, &args->config, related);
	if (IS_ERR(object))
		return PTR_ERR(object);

	object->owner = *owner;
	ret = publish(names, object);
	weir_object_put(object);
	return ret;
}

static int create_or_open(struct weir_names *names,
			  const struct weir_ioc_create *args,
			  const struct weir_relations *related,
			  const struct weir_owner *owner)
{
	int ret;

	/* Goes round again only if others create and remove it meanwhile. */
	do {
		ret = create(names, args, related, owner);
		if (ret == -EEXIST && args->flags & WEIR_CREATE_IF_MISSING)
			ret = open_name(names, args->name, 0);
	} while (ret == -ENOENT && !fatal_signal_pending(current));
	return ret;
}

static long create_ioctl(struct weir_names *names,
			 const struct weir_ioc_create __user *user,
			 const struct weir_ioc_crew *crew)
{
	struct weir_owner owner = { current_fsuid(), current_fsgid() };
	struct weir_relations related = { .crew = crew,
					  .in_draft = names->target };
	struct weir_ioc_create args;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.flags & ~(WEIR_CREATE_IF_MISSING | WEIR_CREATE_GID |
			   WEIR_CREATE_DEAD_LETTER) ||
	    (args.gid && !(args.flags & WEIR_CREATE_GID)) ||
	    ((args.name[0] || related.in_draft) &&
	     weir_check_name(args.name)) ||
	    weir_check_mode(args.mode))
		return -EINVAL;

	owner.mode = args.mode ?: WEIR_DEFAULT_MODE;
	if (args.flags & WEIR_CREATE_GID) {
		ret = weir_owner_check_gid(args.gid, &owner.gid);
		if (ret)
			return ret;
	}

	ret = get_relations(&args, &related) ?:
		      create_or_open(names, &args, &related, &owner);
	weir_object_put(related.dead_letter);
	weir_object_put(related.pool);
	weir_object_put(related.topic);
	return ret;
}

static long create_executor_ioctl(
	struct weir_names *names,
	const struct weir_ioc_create_executor __user *user)
{
	struct weir_ioc_crew crew;

	if (copy_from_user(&crew, &user->crew, sizeof(crew)))
		return -EFAULT;
	/* Before the sizes in it are added up. */
	if (weir_check_crew(&crew, WEIR_MAX_CAPACITY))
		return -EINVAL;
	return create_ioctl(names, &user->create, &crew);
}

static int name_command(struct weir_names *names, unsigned int cmd,
			struct weir_ioc_name *args)
{
	switch (cmd) {
	case WEIR_IOC_OPEN:
		return open_name(names, args->name, args->flags);
	case WEIR_IOC_UNLINK:
		return weir_name_remove(names, args->name, args->flags);
	case WEIR_IOC_NEXT_NAME:
		return weir_name_next(names, args->name);
	default:
		if (names != &main_names)
			return -EPERM;
		return weir_namespace_command(cmd, args);
	}
}

/* The commands that return a name may start from none. */
static long name_ioctl(struct weir_names *names, unsigned int cmd, u32 flags,
		       struct weir_ioc_name __user *user)
{
	bool lists = _IOC_DIR(cmd) & _IOC_READ;
	struct weir_ioc_name args;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.pad || args.flags & ~flags ||
	    (weir_check_name(args.name) && (!lists || args.name[0])))
		return -EINVAL;
	ret = name_command(names, cmd, &args);
	if (!ret && lists && copy_to_user(user, &args, sizeof(args)))
		return -EFAULT;
	return ret;
}

static long draft_ioctl(struct weir_names *names)
{
	struct weir_names *draft = weir_names_create(names);
	struct file *file;

	if (!draft)
		return -ENOMEM;
	file = anon_inode_getfile("[weir-draft]", &device_fops, draft, O_RDWR);
	if (IS_ERR(file))
		weir_names_put(draft);
	return weir_install_fd(file);
}

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct weir_names *names = file->private_data;
	void __user *user = (void __user *)arg;
	u64 origin;

	/* Futures on objects that are still open need these two. */
	if (cmd == WEIR_IOC_CREATE_PORT)
		return arg ? -EINVAL : weir_port_create();
	if (cmd == WEIR_IOC_VERSION)
		return arg ? -EINVAL : WEIR_ABI_VERSION;
	if (READ_ONCE(names->closed))
		return -ENODEV;

	switch (cmd) {
	case WEIR_IOC_CREATE:
		return create_ioctl(names, user, NULL);
	case WEIR_IOC_CREATE_EXECUTOR:
		return create_executor_ioctl(names, user);
	case WEIR_IOC_OPEN:
		return name_ioctl(names, cmd, WEIR_ACCESS_ALL, user);
	case WEIR_IOC_UNLINK:
	case WEIR_IOC_NAMESPACE_REMOVE:
		return name_ioctl(names, cmd, WEIR_UNLINK_FORCE, user);
	case WEIR_IOC_NEXT_NAME:
	case WEIR_IOC_NAMESPACE_ADD:
	case WEIR_IOC_NAMESPACE_NEXT:
		return name_ioctl(names, cmd, 0, user);
	case WEIR_IOC_DRAFT:
		if (names->target)
			return -ENOTTY;
		return arg ? -EINVAL : draft_ioctl(names);
	case WEIR_IOC_COMMIT:
		if (!names->target)
			return -ENOTTY;
		if (get_user(origin, (u64 __user *)user))
			return -EFAULT;
		return weir_names_commit(names, origin);
	case WEIR_IOC_USAGE:
		return weir_quota_usage(user);
	default:
		return -ENOTTY;
	}
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = imajor(inode) == MISC_MAJOR ?
				     weir_names_get(&main_names) :
				     weir_namespace_names(inode);
	return file->private_data ? nonseekable_open(inode, file) : -ENODEV;
}

static int device_release(struct inode *inode, struct file *file)
{
	struct weir_names *names = file->private_data;

	if (names->target)
		weir_names_close(names, true);
	weir_names_put(names);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "weir",
	.fops = &device_fops,
	.mode = 0660,
};

int weir_device_register(void)
{
	int ret = weir_namespace_init(&device_fops);

	if (ret)
		return ret;
	ret = misc_register(&device);
	if (ret)
		weir_namespace_exit();
	return ret;
}

void weir_device_unregister(void)
{
	misc_deregister(&device);
	weir_namespace_exit();
}
