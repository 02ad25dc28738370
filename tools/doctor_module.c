// SPDX-License-Identifier: MIT
/*
 * Why the module is not loaded, or would not be after a reboot. While it is
 * loaded weir works, so what would be a failure is then a warning.
 */
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "doctor.h"
#include "fields.h"

#define OLDEST_KERNEL "6.12"
#define RELOAD_STEPS \
	"stop its users, 'weir save FILE', reboot or reload the module, 'weir restore FILE'"

static enum result obstacle(const struct machine *machine)
{
	return machine->is_loaded ? RESULT_WARNING : RESULT_FAILED;
}

static bool check_kernel(struct json_object *findings,
			 const struct machine *machine)
{
	if (strverscmp(machine->release, OLDEST_KERNEL) >= 0) {
		add_finding(findings, "kernel", RESULT_OK, "Linux %s",
			    machine->release);
		return true;
	}
	add_finding(findings, "kernel", obstacle(machine),
		    "Linux %s is too old: the module needs " OLDEST_KERNEL
		    " or later",
		    machine->release);
	advise(findings, "install a newer kernel and its headers, and boot it");
	return false;
}

static void check_dkms(struct json_object *findings,
		       const struct machine *machine)
{
	const char *version = machine->dkms_version,
		   *release = machine->release;
	/* An older build may still be installed. */
	enum result result = *machine->installed_path ? RESULT_WARNING :
							obstacle(machine);

	if (!machine->in_dkms) {
		add_finding(findings, "dkms", RESULT_OK,
			    "DKMS does not manage the module");
		return;
	}
	if (machine->dkms_built && *machine->installed_path) {
		add_finding(findings, "dkms", RESULT_OK,
			    "weir %s is built for this kernel", version);
		return;
	}

	if (!machine->dkms_built && !machine->has_headers) {
		add_finding(
			findings, "dkms", result,
			"DKMS cannot build the module without the headers of Linux %s",
			release);
		advise(findings,
		       "install them (linux-headers-%s, or kernel-devel), then run 'sudo dkms install weir/%s'",
		       release, version);
	} else if (*machine->failed_log) {
		add_finding(
			findings, "dkms", result,
			"the DKMS build of weir %s for this kernel failed%s%s",
			version, *machine->failure ? ": " : "",
			machine->failure);
		advise(findings,
		       "read %s, mend the cause, then run 'sudo dkms install weir/%s'",
		       machine->failed_log, version);
	} else {
		add_finding(findings, "dkms", result,
			    "DKMS has not %s weir %s for this kernel",
			    machine->dkms_built ? "installed" : "built",
			    version);
		advise(findings, "run 'sudo dkms install weir/%s'", version);
	}
}

static const char *enforcer(const struct machine *machine)
{
	if (machine->secure_boot)
		return "Secure Boot";
	return machine->locked_down ? "kernel lockdown" : "module.sig_enforce";
}

static void check_signature(struct json_object *findings,
			    const struct machine *machine)
{
	const struct module_file *file = &machine->installed;
	const char *who = enforcer(machine);

	if (!machine->needs_signature && !machine->secure_boot) {
		add_finding(findings, "signature", RESULT_OK,
			    "Secure Boot and lockdown are off");
	} else if (*file->version && !*file->signer &&
		   machine->needs_signature) {
		add_finding(findings, "signature", obstacle(machine),
			    "%s refuses the module, which is not signed", who);
		advise(findings,
		       "have DKMS build and sign it again, run 'sudo mokutil --import %s', and reboot to enrol the key",
		       machine->key_path);
	} else if (machine->is_loaded || !*machine->installed_path) {
		add_finding(findings, "signature", RESULT_OK, "%s is on", who);
	} else if (machine->refused_key) {
		add_finding(findings, "signature", RESULT_FAILED,
			    "%s has refused a module's key; weir's is '%s'",
			    who, *file->signer ? file->signer : "not known");
		advise(findings,
		       "run 'sudo mokutil --import %s', and reboot to enrol the key",
		       machine->key_path);
	} else {
		add_finding(
			findings, "signature", RESULT_WARNING,
			"%s is on, and refuses the module unless its key is enrolled",
			who);
		advise(findings,
		       "if modprobe says 'Key was rejected', run 'sudo mokutil --import %s' and reboot",
		       machine->key_path);
	}
}

static void check_loaded(struct json_object *findings,
			 const struct machine *machine)
{
	const char *path = machine->installed_path;

	if (machine->is_loaded) {
		add_finding(findings, "module", RESULT_OK, "it is loaded");
	} else if (!*path) {
		add_finding(findings, "module", RESULT_FAILED,
			    "the module is not installed for Linux %s",
			    machine->release);
		advise(findings,
		       machine->in_dkms ?
			       "see to DKMS, then run 'sudo modprobe weir'" :
			       "install the weir-dkms package, or run 'sudo make install' in the source");
	} else if (machine->modules_disabled) {
		add_finding(
			findings, "module", RESULT_FAILED,
			"the module is not loaded, and kernel.modules_disabled forbids it");
		advise(findings,
		       "name weir in /etc/modules-load.d, and reboot");
	} else {
		add_finding(findings, "module", RESULT_FAILED,
			    "the module is installed, but not loaded");
		advise(findings, "run 'sudo modprobe weir'");
	}
}

void check_module(struct json_object *findings, const struct machine *machine)
{
	/* Nothing else is worth mending on a kernel that is too old. */
	if (!check_kernel(findings, machine) && !machine->is_loaded)
		return;
	check_dkms(findings, machine);
	check_signature(findings, machine);
	check_loaded(findings, machine);
}

static bool differ(const char *a, const char *b)
{
	return *a && *b && strcmp(a, b) != 0;
}

void check_versions(struct json_object *findings, const struct machine *machine)
{
	const struct module_file *loaded = &machine->loaded,
				 *installed = &machine->installed;
	bool stale = differ(loaded->version, installed->version);
	bool rebuilt = !stale && differ(loaded->build, installed->build);
	bool apart = differ(PACKAGE_VERSION, *installed->version ?
						     installed->version :
						     loaded->version);

	add_finding(findings, "versions",
		    stale || rebuilt || apart ? RESULT_WARNING : RESULT_OK,
		    "library " PACKAGE_VERSION
		    ", loaded module %s, installed module %s%s",
		    *loaded->version ? loaded->version : "-",
		    *installed->version ? installed->version : "-",
		    rebuilt ? " from other source" : "");
	if (apart)
		advise(findings,
		       "install the library and the module from the same release");
	else if (stale || rebuilt)
		advise(findings, "to run the installed module: " RELOAD_STEPS);
}

void report_missing_module(void)
{
	struct json_object *findings =
		must_have_memory(json_object_new_array());
	struct machine machine;

	survey_machine(&machine);
	check_module(findings, &machine);
	for (size_t i = 0;
	     !machine.is_loaded && i < json_object_array_length(findings);
	     i++) {
		struct json_object *one =
			json_object_array_get_idx(findings, i);

		if (text_at(one, "next"))
			report("%s; %s", text_at(one, "finding"),
			       text_at(one, "next"));
		if (one == first_failure(findings))
			break;
	}
	json_object_put(findings);
}
