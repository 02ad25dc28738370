/* SPDX-License-Identifier: MIT */
/* The device nodes of name spaces. */
#ifndef WEIR_TOOLS_NAMESPACE_H
#define WEIR_TOOLS_NAMESPACE_H

#include <weir_namespace.h>

struct node {
	char path[sizeof(WEIR_NAMESPACE_PATH) + WEIR_NAME_MAX];
};

struct node node_of(const char *name);
/* Adds a name space, and gives its node these. Returns false after a report. */
bool add_namespace(struct weir *weir, const char *name, uid_t uid, gid_t gid,
		   mode_t mode);

#endif /* WEIR_TOOLS_NAMESPACE_H */
