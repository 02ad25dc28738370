// SPDX-License-Identifier: MIT
/* weir doctor, and its checks of the device, the limits and the objects. */
#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "allowances.h"
#include "args.h"
#include "describe.h"
#include "doctor.h"
#include "fields.h"

#define NEARLY 0.8
#define GROUP_MAY_USE 0060

static const struct option_spec options[] = {
	{ FIRST_LONG_KEY, "json", NULL, "as a JSON array" },
	{},
};

/* Whether the next login of @user would be in @group. */
static bool is_listed(const struct passwd *user, const struct group *group)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user->pw_name))
			return true;
	return user->pw_gid == group->gr_gid;
}

static void explain_refusal(struct json_object *findings, const char *path,
			    const struct stat *node)
{
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrgid(node->st_gid);

	if (!group || !node->st_gid ||
	    (node->st_mode & GROUP_MAY_USE) != GROUP_MAY_USE) {
		add_finding(findings, "device", RESULT_FAILED,
			    "%s has mode %04o and group %s, which keep you out",
			    path, node->st_mode & ALLPERMS,
			    group ? group->gr_name : "unknown");
		advise(findings,
		       "run 'sudo chgrp weir %s' and 'sudo chmod 660 %s'; the udev rule 60-weir.rules does so at each load",
		       path, path);
	} else if (group_member(node->st_gid) || getegid() == node->st_gid) {
		add_finding(
			findings, "device", RESULT_FAILED,
			"%s is closed to you, though its mode and group permit it",
			path);
		advise(findings,
		       "look for a nodev mount, a device cgroup, or an AppArmor or SELinux rule");
	} else if (user && is_listed(user, group)) {
		add_finding(
			findings, "device", RESULT_FAILED,
			"you have joined the group %s, but this session began before that",
			group->gr_name);
		advise(findings, "log in again, or run 'newgrp %s'",
		       group->gr_name);
	} else {
		add_finding(findings, "device", RESULT_FAILED,
			    "%s is for the group %s, and you are not in it",
			    path, group->gr_name);
		advise(findings,
		       "run 'sudo usermod -aG %s %s', and log in again",
		       group->gr_name, user ? user->pw_name : "USER");
	}
}

static void explain_device(struct json_object *findings, const char *path,
			   int error, const struct machine *machine)
{
	struct stat node;

	if (error == -EACCES && !stat(path, &node) && S_ISCHR(node.st_mode)) {
		explain_refusal(findings, path, &node);
	} else if (error == -EPERM) {
		add_finding(findings, "device", RESULT_FAILED,
			    "a device cgroup or a security policy forbids %s",
			    path);
		advise(findings,
		       "allow it: 'DeviceAllow=%s rw' for a service, '--device %s' for a container",
		       path, path);
	} else if (error == -ENOENT) {
		add_finding(findings, "device", RESULT_FAILED,
			    "%s does not exist", path);
		advise(findings,
		       machine->is_loaded ?
			       "check $WEIR_DEVICE; give a container '--device /dev/weir'" :
			       "it appears when the module is loaded");
	} else {
		add_finding(findings, "device", RESULT_FAILED, "%s",
			    weir_last_error());
		advise(findings,
		       "check $WEIR_DEVICE, and that the node and the library belong to the loaded module");
	}
}

static void check_limits(struct json_object *findings, struct weir *weir)
{
	struct allowance all[ALLOWANCES];
	const struct allowance *highest = all;

	if (read_allowances(weir, all)) {
		add_finding(findings, "limits", RESULT_WARNING,
			    "they cannot be read: %s", weir_last_error());
		advise(findings, "load the module that came with this library");
		return;
	}
	for (const struct allowance *one = all; one < all + ALLOWANCES; one++) {
		if (share_used(one) > share_used(highest))
			highest = one;
		if (share_used(one) < NEARLY)
			continue;
		add_finding(findings, "limits", RESULT_WARNING,
			    "you have used %" PRIu64 " of the %" PRIu64
			    " that %s allows",
			    one->amount.used, one->amount.limit,
			    one->parameter);
		advise(findings,
		       "free some, or have root raise /sys/module/weir/parameters/%s",
		       one->parameter);
	}
	if (share_used(highest) < NEARLY)
		add_finding(findings, "limits", RESULT_OK,
			    "the nearest is %s, at %.0f%%", highest->parameter,
			    100 * share_used(highest));
}

static void check_object(struct json_object *description, void *findings)
{
	struct json_object *drain =
		json_object_object_get(description, "drain");
	const char *name = text_at(description, "name");

	if (text_at(description, "error")) {
		add_finding(findings, "objects", RESULT_WARNING,
			    "'%s' cannot be read: %s", name,
			    text_at(description, "error"));
		advise(findings,
		       "if it is corrupt, run 'weir rm --force %s' and create it again",
		       name);
	} else if (text_at(drain, "error")) {
		add_finding(findings, "objects", RESULT_WARNING,
			    "the drain of '%s' cannot write: %s", name,
			    text_at(drain, "error"));
		advise(findings,
		       "make room, or move it with 'weir drain %s FILE'", name);
	}
}

static void check_objects(struct json_object *findings, struct weir *weir)
{
	size_t before = json_object_array_length(findings);

	if (describe_each(weir, check_object, findings))
		add_finding(findings, "objects", RESULT_FAILED, "%s",
			    weir_last_error());
	else if (json_object_array_length(findings) == before)
		add_finding(findings, "objects", RESULT_OK,
			    "none is corrupt, and no drain is stalled");
}

static void examine(struct json_object *findings)
{
	const char *path = secure_getenv("WEIR_DEVICE");
	struct machine machine;
	struct weir *weir;
	int err;

	if (!path || !*path)
		path = "/dev/weir";
	survey_machine(&machine);
	err = weir_open(path, &weir);
	/* A container may have the device, and no /sys. */
	machine.is_loaded |= !err;

	check_module(findings, &machine);
	check_versions(findings, &machine);
	if (err) {
		explain_device(findings, path, err, &machine);
		return;
	}
	add_finding(findings, "device", RESULT_OK, "you may use %s", path);
	check_limits(findings, weir);
	check_objects(findings, weir);
	weir_close(weir);
}

static enum status run_doctor(struct args *args)
{
	struct json_object *findings;
	bool json = false, failed;

	while (next_option(args))
		json = true;
	operands(args, 0, 0);

	findings = must_have_memory(json_object_new_array());
	examine(findings);
	if (json)
		print_json(findings);
	else
		print_findings(findings);
	failed = first_failure(findings);
	json_object_put(findings);
	return failed ? STATUS_FAILED : STATUS_OK;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary =
		"Check the installation, and say what to do about each fault",
	.details =
		"The status is 1 if weir cannot be used, and 0 after warnings alone.\n",
	.options = options,
	.run = run_doctor,
};
