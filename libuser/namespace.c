// SPDX-License-Identifier: MIT
/* Name spaces. The module does the work; this words its refusals. */
#include <weir_namespace.h>

#include "internal.h"

static int explain(int error, const char *name)
{
	switch (-error) {
	case EPERM:
		return weir_fail(
			error,
			"name spaces are managed through /dev/weir alone, and only the host's root may add or remove one");
	case EEXIST:
		return weir_fail(error, "the name space '%s' exists already",
				 name);
	case ENOTEMPTY:
		return weir_fail(error,
				 "the name space '%s' still has named objects",
				 name);
	case ENOSPC:
		return weir_fail(error, "there are 4096 name spaces already");
	default:
		return weir_fail_name(error, "name space", name);
	}
}

static int command(struct weir *w, unsigned int cmd, const char *name,
		   struct weir_ioc_name *args)
{
	int ret = w->local ? weir_fail_local("name spaces") : 0;

	if (!ret && (cmd != WEIR_IOC_NAMESPACE_NEXT || !name || *name))
		ret = weir_name_arg(args->name, name);
	if (ret)
		return ret;
	ret = weir_ioctl(w->fd, cmd, (uintptr_t)args);
	return ret ? explain(ret, name) : 0;
}

int weir_namespace_add(struct weir *w, const char *name)
{
	return command(w, WEIR_IOC_NAMESPACE_ADD, name,
		       &(struct weir_ioc_name){});
}

int weir_namespace_remove(struct weir *w, const char *name, unsigned int flags)
{
	if (flags & ~WEIR_FORCE)
		return weir_fail(-EINVAL, "unknown flags %#x", flags);
	return command(w, WEIR_IOC_NAMESPACE_REMOVE, name,
		       &(struct weir_ioc_name){
			       .flags = flags ? WEIR_UNLINK_FORCE : 0,
		       });
}

int weir_namespace_next(struct weir *w, char name[WEIR_NAME_MAX + 1])
{
	struct weir_ioc_name args = {};
	int ret = command(w, WEIR_IOC_NAMESPACE_NEXT, name, &args);

	if (ret)
		return ret == -ENOENT ? 0 : ret;
	memcpy(name, args.name, WEIR_NAME_SIZE);
	return 1;
}
