// SPDX-License-Identifier: GPL-2.0-only
/* /dev/weir: creating, opening, listing and removing objects. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <weir/config.h>

#include "internal.h"

static int open_name(const char *name, u32 wanted)
{
	struct weir_object *object = weir_name_find(name);
	u32 access;
	int ret = -EACCES;

	if (!object)
		return -ENOENT;
	access = weir_owner_access(object);
	if (access && !(wanted & ~access))
		ret = weir_install_fd(
			weir_handle_file(object, wanted ?: access));
	weir_object_put(object);
	return ret;
}

static struct weir_object *get_dead_letter(const struct weir_ioc_create *args)
{
	const struct weir_ioc_config *config;
	struct weir_handle *handle;

	if (!(args->flags & WEIR_CREATE_DEAD_LETTER))
		return args->dead_letter_fd ? ERR_PTR(-EINVAL) : NULL;

	CLASS(fd, target)(args->dead_letter_fd);
	handle = weir_handle_of(fd_file(target));
	if (!handle)
		return ERR_PTR(-EBADF);
	if (!(handle->access & WEIR_ACCESS_SEND))
		return ERR_PTR(-EACCES);
	config = &handle->object->core.config;
	if (weir_check_dead_letter(&args->config, config))
		return ERR_PTR(-EINVAL);
	return weir_object_get(handle->object);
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
		  const struct weir_owner *owner)
{
	struct weir_object *object, *dead_letter;
	int ret;

	/* Say so before allocating what may be a lot of memory. */
	object = weir_name_find(args->name);
	if (object) {
		weir_object_put(object);
		return -EEXIST;
	}

	dead_letter = get_dead_letter(args);
	if (IS_ERR(dead_letter))
		return PTR_ERR(dead_letter);
	object = weir_object_create(&args->config, dead_letter);
	weir_object_put(dead_letter);
	if (IS_ERR(object))
		return PTR_ERR(object);

	strscpy(object->name, args->name);
	object->owner = *owner;
	ret = publish(object);
	weir_object_put(object);
	return ret;
}

static long create_queue(const struct weir_ioc_create __user *user)
{
	struct weir_owner owner = { current_fsuid(), current_fsgid() };
	struct weir_ioc_create args;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.flags & ~(WEIR_CREATE_IF_MISSING | WEIR_CREATE_GID |
			   WEIR_CREATE_DEAD_LETTER) ||
	    (args.gid && !(args.flags & WEIR_CREATE_GID)) ||
	    (args.name[0] && weir_check_name(args.name)) ||
	    weir_check_mode(args.mode) || weir_check_config(&args.config))
		return -EINVAL;

	owner.mode = args.mode ?: WEIR_DEFAULT_MODE;
	if (args.flags & WEIR_CREATE_GID) {
		ret = weir_owner_check_gid(args.gid, &owner.gid);
		if (ret)
			return ret;
	}

	/* Goes round again only if others create and remove it meanwhile. */
	do {
		ret = create(&args, &owner);
		if (ret == -EEXIST && args.flags & WEIR_CREATE_IF_MISSING)
			ret = open_name(args.name, 0);
	} while (ret == -ENOENT && !fatal_signal_pending(current));
	return ret;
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
	case WEIR_IOC_CREATE_QUEUE:
		return create_queue((void __user *)arg);
	case WEIR_IOC_OPEN:
	case WEIR_IOC_UNLINK:
	case WEIR_IOC_NEXT_NAME:
		return name_ioctl(cmd, (void __user *)arg);
	case WEIR_IOC_CREATE_PORT:
		return arg ? -EINVAL : weir_port_create();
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
