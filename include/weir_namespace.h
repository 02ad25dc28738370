/* SPDX-License-Identifier: MIT */
/*
 * Name spaces: more device nodes, each with names of its own, to give one to a
 * container. Pass a node's path to weir_open(), or set $WEIR_DEVICE to it.
 *
 * @w must be open on /dev/weir itself; any other node gives -EPERM. A name
 * space's name follows the rules for an object's.
 */
#ifndef WEIR_NAMESPACE_H
#define WEIR_NAMESPACE_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* A name space's node is this, followed by its name. */
#define WEIR_NAMESPACE_PATH "/dev/weir-"

/*
 * Needs CAP_SYS_ADMIN in the initial user namespace. The node is root's, with mode
 * 0600. It lasts until it is removed, and pins the module. -ENOSPC beyond 4,096.
 */
int weir_namespace_add(struct weir *w, const char *name);
/*
 * Needs the same. -ENOTEMPTY while it has a named object, unless @flags has
 * WEIR_FORCE, which removes them and their messages. Contexts that are open on it
 * then fail with -ENODEV; anonymous objects go on working.
 */
int weir_namespace_remove(struct weir *w, const char *name, unsigned int flags);
/* As weir_next_name(), for name spaces. */
int weir_namespace_next(struct weir *w, char name[WEIR_NAME_MAX + 1]);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_NAMESPACE_H */
