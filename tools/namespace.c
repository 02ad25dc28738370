// SPDX-License-Identifier: MIT
/* weir namespace add, ls and rm */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "namespace.h"
#include "values.h"

enum {
	OPT_OWNER = FIRST_LONG_KEY,
	OPT_GROUP,
	OPT_MODE,
};

static const struct option_spec add_options[] = {
	{ OPT_OWNER, "owner", "USER", "of the node; root" },
	{ OPT_GROUP, "group", "GROUP", "of the node; root" },
	{ OPT_MODE, "mode", "MODE", "of the node; 0660" },
	{},
};

static const struct option_spec rm_options[] = {
	{ 'f', "force", NULL, "with its objects and all of their messages" },
	{},
};

struct node node_of(const char *name)
{
	struct node node;

	snprintf(node.path, sizeof(node.path), WEIR_NAMESPACE_PATH "%s", name);
	return node;
}

bool add_namespace(struct weir *weir, const char *name, uid_t uid, gid_t gid,
		   mode_t mode)
{
	struct node node = node_of(name);

	if (weir_namespace_add(weir, name))
		return !report_weir_error();
	if (!chown(node.path, uid, gid) && !chmod(node.path, mode))
		return true;
	report("cannot set the owner and mode of %s: %s", node.path,
	       strerror(errno));
	weir_namespace_remove(weir, name, 0);
	return false;
}

static enum status run_add(struct args *args)
{
	mode_t mode = 0660;
	const char *name;
	uid_t uid = 0;
	gid_t gid = 0;
	int key;

	while ((key = next_option(args))) {
		if (key == OPT_OWNER)
			uid = option_user(args);
		else if (key == OPT_GROUP)
			gid = option_group(args);
		else
			mode = option_mode(args);
	}
	name = operands(args, 1, 1)[0];
	if (!add_namespace(must_open_device(), name, uid, gid, mode))
		return STATUS_FAILED;
	puts(node_of(name).path);
	return STATUS_OK;
}

static enum status run_ls(struct args *args)
{
	char name[WEIR_NAME_MAX + 1] = "";
	struct weir *weir;
	int found;

	while (next_option(args))
		;
	operands(args, 0, 0);
	weir = must_open_device();
	while ((found = weir_namespace_next(weir, name)) > 0)
		puts(name);
	return found ? report_weir_error() : STATUS_OK;
}

static enum status run_rm(struct args *args)
{
	enum status status = STATUS_OK;
	unsigned int flags = 0;
	struct weir *weir;
	char **names;

	while (next_option(args))
		flags = WEIR_FORCE;
	names = operands(args, 1, INT_MAX);
	weir = must_open_device();
	for (; *names; names++) {
		int err = weir_namespace_remove(weir, *names, flags);

		if (err)
			status = STATUS_FAILED;
		if (err == -ENOTEMPTY)
			report("%s; --force discards them", weir_last_error());
		else if (err)
			report_weir_error();
	}
	return status;
}

const struct command namespace_add_command = {
	.name = "namespace add",
	.operands = "NAME",
	.summary = "Add a device node with names of its own, for a container",
	.details =
		"Prints the node's path. $WEIR_DEVICE selects a node for any command.\n",
	.options = add_options,
	.run = run_add,
};

const struct command namespace_ls_command = {
	.name = "namespace ls",
	.operands = "",
	.summary = "List the name spaces",
	.run = run_ls,
};

const struct command namespace_rm_command = {
	.name = "namespace rm",
	.operands = "NAME...",
	.summary = "Remove name spaces that have no named object",
	.options = rm_options,
	.run = run_rm,
};
