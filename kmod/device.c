// SPDX-License-Identifier: GPL-2.0-only
/* /dev/weir: creating, opening, listing and removing objects. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "internal.h"

static int open_name(const char *name, u32 wanted)
{
	struct weir_object *object = weir_name_find(name);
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
static int publish(struct weir_object *object)
{
	struct file *file;
	int fd = get_unused_fd_flags(O_CLOEXEC);
	int ret;

	if (fd < 0)
		return fd;
	file = weir_handle_file(object, WEIR_ACCESS_ALL);
	ret = PTR_ERR_OR_ZERO(file);
	if (!ret && object->name[0]) {
		ret = weir_name_add(object);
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

static int create(const struct weir_ioc_create *args,
		  const struct weir_relations *related,
		  const struct weir_owner *owner)
{
	struct weir_object *object;
	int ret;

	/* Say so before allocating what may be a lot of memory. */
	object = weir_name_find(args->name);
	if (object) {
		weir_object_put(object);
		return -EEXIST;
	}

	object = weir_object_create(args->name, &args->config, related);
	if (IS_ERR(object))
		return PTR_ERR(object);

	object->owner = *owner;
	ret = publish(object);
	weir_object_put(object);
	return ret;
}

static int create_or_open(const struct weir_ioc_create *args,
			  const struct weir_relations *related,
			  const struct weir_owner *owner)
{
	int ret;

	/* Goes round again only if others create and remove it meanwhile. */
	do {
		ret = create(args, related, owner);
		if (ret == -EEXIST && args->flags & WEIR_CREATE_IF_MISSING)
			ret = open_name(args->name, 0);
	} while (ret == -ENOENT && !fatal_signal_pending(current));
	return ret;
}

static long create_ioctl(const struct weir_ioc_create __user *user,
			 const struct weir_ioc_crew *crew)
{
	struct weir_owner owner = { current_fsuid(), current_fsgid() };
	struct weir_relations related = { .crew = crew };
	struct weir_ioc_create args;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.flags & ~(WEIR_CREATE_IF_MISSING | WEIR_CREATE_GID |
			   WEIR_CREATE_DEAD_LETTER) ||
	    (args.gid && !(args.flags & WEIR_CREATE_GID)) ||
	    (args.name[0] && weir_check_name(args.name)) ||
	    weir_check_mode(args.mode))
		return -EINVAL;

	owner.mode = args.mode ?: WEIR_DEFAULT_MODE;
	if (args.flags & WEIR_CREATE_GID) {
		ret = weir_owner_check_gid(args.gid, &owner.gid);
		if (ret)
			return ret;
	}

	ret = get_relations(&args, &related) ?:
		      create_or_open(&args, &related, &owner);
	weir_object_put(related.dead_letter);
	weir_object_put(related.pool);
	weir_object_put(related.topic);
	return ret;
}

static long create_executor_ioctl(
	const struct weir_ioc_create_executor __user *user)
{
	struct weir_ioc_crew crew;

	if (copy_from_user(&crew, &user->crew, sizeof(crew)))
		return -EFAULT;
	/* Before the sizes in it are added up. */
	if (weir_check_crew(&crew, WEIR_MAX_CAPACITY))
		return -EINVAL;
	return create_ioctl(&user->create, &crew);
}

static long name_ioctl(unsigned int cmd, struct weir_ioc_name __user *user)
{
	struct weir_ioc_name args;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.pad || (weir_check_name(args.name) &&
			 (cmd != WEIR_IOC_NEXT_NAME || args.name[0])))
		return -EINVAL;

	switch (cmd) {
	case WEIR_IOC_OPEN:
		if (args.flags & ~WEIR_ACCESS_ALL)
			return -EINVAL;
		return open_name(args.name, args.flags);
	case WEIR_IOC_UNLINK:
		if (args.flags & ~WEIR_UNLINK_FORCE)
			return -EINVAL;
		return weir_name_remove(args.name, args.flags);
	default:
		ret = args.flags ? -EINVAL : weir_name_next(args.name);
		if (!ret && copy_to_user(user, &args, sizeof(args)))
			return -EFAULT;
		return ret;
	}
}

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case WEIR_IOC_CREATE:
		return create_ioctl((void __user *)arg, NULL);
	case WEIR_IOC_CREATE_EXECUTOR:
		return create_executor_ioctl((void __user *)arg);
	case WEIR_IOC_OPEN:
	case WEIR_IOC_UNLINK:
	case WEIR_IOC_NEXT_NAME:
		return name_ioctl(cmd, (void __user *)arg);
	case WEIR_IOC_CREATE_PORT:
		return arg ? -EINVAL : weir_port_create();
	case WEIR_IOC_USAGE:
		return weir_quota_usage((void __user *)arg);
	case WEIR_IOC_VERSION:
		return arg ? -EINVAL : WEIR_ABI_VERSION;
	default:
		return -ENOTTY;
	}
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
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
	return misc_register(&device);
}

void weir_device_unregister(void)
{
	misc_deregister(&device);
}
