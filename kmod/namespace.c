// SPDX-License-Identifier: GPL-2.0-only
/*
 * The device nodes that root adds, each with a table of names of its own.
 *
 * Their minor numbers go round the whole range before one is used again. So a
 * node that a container has kept leads nowhere, and not to the next tenant.
 */
#include <linux/capability.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"

#define MAX_NAMESPACES 4096

struct weir_namespace {
	char name[WEIR_NAME_SIZE];
	struct rb_node node;
	struct weir_names *names;
	u32 minor;
};

static const struct class node_class = { .name = "weir" };
static int major;

/* Guards the next four. */
static DEFINE_MUTEX(namespaces_lock);
static DEFINE_XARRAY_ALLOC(by_minor);
static struct rb_root by_name = RB_ROOT;
static u32 next_minor;
static u32 count;

static struct weir_namespace *namespace_of(const struct rb_node *node)
{
	return node ? rb_entry(node, struct weir_namespace, node) : NULL;
}

static int compare_name(const void *name, const struct rb_node *node)
{
	return strcmp(name, namespace_of(node)->name);
}

static bool goes_before(struct rb_node *a, const struct rb_node *b)
{
	return compare_name(namespace_of(a)->name, b) < 0;
}

/* For rb_find_first(): every later name matches. */
static int compare_later(const void *name, const struct rb_node *node)
{
	return compare_name(name, node) >= 0;
}

/* Returns a reference to the names behind a node, or NULL. */
struct weir_names *weir_namespace_names(const struct inode *inode)
{
	struct weir_namespace *ns;

	guard(mutex)(&namespaces_lock);

	ns = xa_load(&by_minor, iminor(inode));
	return ns ? weir_names_get(ns->names) : NULL;
}

static int add_node(struct weir_namespace *ns)
{
	struct device *device;
	int ret = xa_alloc_cyclic(&by_minor, &ns->minor, ns,
				  XA_LIMIT(0, MINORMASK), &next_minor,
				  GFP_KERNEL);

	if (ret < 0)
		return ret;
	device = device_create(&node_class, NULL, MKDEV(major, ns->minor), NULL,
			       WEIR_NAMESPACE_PREFIX "%s", ns->name);
	if (IS_ERR(device))
		xa_erase(&by_minor, ns->minor);
	return PTR_ERR_OR_ZERO(device);
}

static int namespace_add(const char *name)
{
	struct weir_namespace *ns;
	int ret;

	if (rb_find(name, &by_name, compare_name))
		return -EEXIST;
	if (count == MAX_NAMESPACES)
		return -ENOSPC;
	ns = kzalloc(sizeof(*ns), GFP_KERNEL);
	if (!ns)
		return -ENOMEM;
	strscpy(ns->name, name);
	ns->names = weir_names_create(NULL);
	ret = ns->names ? add_node(ns) : -ENOMEM;
	if (ret) {
		weir_names_put(ns->names);
		kfree(ns);
		return ret;
	}
	rb_add(&ns->node, &by_name, goes_before);
	count++;
	__module_get(THIS_MODULE);
	return 0;
}

static int namespace_remove(const char *name, bool force)
{
	struct weir_namespace *ns =
		namespace_of(rb_find(name, &by_name, compare_name));
	int ret = ns ? weir_names_close(ns->names, force) : -ENOENT;

	if (ret)
		return ret;
	device_destroy(&node_class, MKDEV(major, ns->minor));
	xa_erase(&by_minor, ns->minor);
	rb_erase(&ns->node, &by_name);
	count--;
	weir_names_put(ns->names);
	kfree(ns);
	module_put(THIS_MODULE);
	return 0;
}

static int namespace_next(char *name)
{
	struct weir_namespace *ns =
		namespace_of(rb_find_first(name, &by_name, compare_later));

	if (!ns)
		return -ENOENT;
	memcpy(name, ns->name, WEIR_NAME_SIZE);
	return 0;
}

/* For the main node alone: whoever has another must not reach its siblings. */
int weir_namespace_command(unsigned int cmd, struct weir_ioc_name *args)
{
	if (cmd != WEIR_IOC_NAMESPACE_NEXT && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	guard(mutex)(&namespaces_lock);

	if (cmd == WEIR_IOC_NAMESPACE_ADD)
		return namespace_add(args->name);
	if (cmd == WEIR_IOC_NAMESPACE_REMOVE)
		return namespace_remove(args->name, args->flags);
	return namespace_next(args->name);
}

int weir_namespace_init(const struct file_operations *fops)
{
	int ret = class_register(&node_class);

	if (ret)
		return ret;
	major = __register_chrdev(0, 0, MINORMASK + 1, "weir", fops);
	if (major < 0)
		class_unregister(&node_class);
	return min(major, 0);
}

/* Each name space pins the module, so none is left. */
void weir_namespace_exit(void)
{
	__unregister_chrdev(major, 0, MINORMASK + 1, "weir");
	class_unregister(&node_class);
}
