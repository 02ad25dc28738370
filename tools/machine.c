// SPDX-License-Identifier: MIT
/* What /proc, /sys, the module tree and DKMS say of the module. None needs root. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "doctor.h"

#define SECURE_BOOT \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
/* An EFI variable's value follows its attributes. */
#define EFI_ATTRIBUTES 4
#define DKMS_KEY "/var/lib/dkms/mok.pub"
#define UBUNTU_KEY "/var/lib/shim-signed/mok/MOK.der"

/* Valid until the next call. */
__attribute__((format(printf, 1, 2))) static const char *path_of(
	const char *format, ...)
{
	static char path[PATH_MAX];
	size_t len = snprintf(path, sizeof(path), "%s",
			      secure_getenv("WEIR_SYSROOT") ?: "");
	va_list values;

	if (len >= sizeof(path))
		return "";
	va_start(values, format);
	vsnprintf(path + len, sizeof(path) - len, format, values);
	va_end(values);
	return path;
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

/* Copies the first line of @file that has @part, as printable ASCII. Closes @file. */
static bool find_in(FILE *file, const char *part, char found[LINE_SIZE])
{
	char *line = NULL;
	size_t room = 0;

	*found = '\0';
	if (!file)
		return false;
	while (!*found && getline(&line, &room, file) > 0)
		if (strstr(line, part))
			snprintf(found, LINE_SIZE, "%.*s",
				 (int)strcspn(line, "\n"), line);
	for (char *at = found; *at; at++)
		if (!isascii(*at) || !isprint((unsigned char)*at))
			*at = '?';
	free(line);
	fclose(file);
	return *found;
}

/* The kernel's log has no end, so nothing is waited for. */
static bool find_line(const char *path, const char *part, char found[LINE_SIZE])
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return find_in(fd < 0 ? NULL : must_have_memory(fdopen(fd, "r")), part,
		       found);
}

static bool file_has(const char *path, const char *part)
{
	char line[LINE_SIZE];

	return find_line(path, part, line);
}

/* The file may be compressed in any of several ways, which modinfo knows. */
static void ask_modinfo(const char *path, const char *field,
			char value[LINE_SIZE])
{
	char *const argv[] = { "modinfo", "-F",		(char *)field,
			       "--",	  (char *)path, NULL };
	posix_spawn_file_actions_t actions;
	int fds[2], err;
	pid_t pid;

	if (pipe2(fds, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fds[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
					 O_WRONLY, 0);
	err = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	/* Only root's PATH is likely to have it. */
	if (err == ENOENT)
		err = posix_spawn(&pid, "/sbin/modinfo", &actions, NULL, argv,
				  environ);
	posix_spawn_file_actions_destroy(&actions);
	close(fds[1]);
	find_in(must_have_memory(fdopen(fds[0], "r")), "", value);
	if (!err)
		waitpid(pid, NULL, 0);
}

/* modprobe loads only what modules.dep lists: "PATH: DEPENDENCY...". */
static void survey_installed(struct machine *machine)
{
	FILE *list =
		fopen(path_of("/lib/modules/%s/modules.dep", machine->release),
		      "re");
	char *path = machine->installed_path, *line = NULL;
	size_t room = 0;

	if (!list)
		return;
	while (!*path && getline(&line, &room, list) > 0) {
		line[strcspn(line, ":")] = '\0';
		if (!strncmp(basename(line), "weir.ko", strlen("weir.ko")))
			snprintf(path, PATH_MAX, "%s",
				 path_of("/lib/modules/%s/%s", machine->release,
					 line));
	}
	free(line);
	fclose(list);
	if (!*path)
		return;
	ask_modinfo(path, "version", machine->installed.version);
	ask_modinfo(path, "srcversion", machine->installed.build);
	ask_modinfo(path, "signer", machine->installed.signer);
}

/* A build that succeeds takes its log along; one that fails leaves it in build/. */
static void survey_dkms_version(struct machine *machine, const char *version)
{
	char heading[2 * LINE_SIZE];
	const char *log;
	glob_t built;

	machine->in_dkms = true;
	snprintf(machine->dkms_version, LINE_SIZE, "%s", version);
	machine->dkms_built =
		!glob(path_of("/var/lib/dkms/weir/%s/%s/*/module/weir.ko*",
			      version, machine->release),
		      0, NULL, &built);
	globfree(&built);

	snprintf(heading, sizeof(heading), "for kernel %s ", machine->release);
	log = path_of("/var/lib/dkms/weir/%s/build/make.log", version);
	if (machine->dkms_built || !file_has(log, heading))
		return;
	snprintf(machine->failed_log, PATH_MAX, "%s", log);
	if (!find_line(log, "error:", machine->failure))
		find_line(log, "***", machine->failure);
}

/* Of several versions, the newest counts. */
static void survey_dkms(struct machine *machine)
{
	const char *newest = NULL;
	glob_t sources;

	if (glob(path_of("/var/lib/dkms/weir/*/source"), 0, NULL, &sources))
		return;
	for (size_t i = 0; i < sources.gl_pathc; i++) {
		const char *version;

		*strrchr(sources.gl_pathv[i], '/') = '\0';
		version = basename(sources.gl_pathv[i]);
		if (!newest || strverscmp(version, newest) > 0)
			newest = version;
	}
	if (newest)
		survey_dkms_version(machine, newest);
	globfree(&sources);
}

static bool has_secure_boot(void)
{
	int fd = open(path_of(SECURE_BOOT), O_RDONLY | O_CLOEXEC);
	char variable[EFI_ATTRIBUTES + 1];
	bool on;

	if (fd < 0)
		return false;
	on = read(fd, variable, sizeof(variable)) == sizeof(variable) &&
	     variable[EFI_ATTRIBUTES];
	close(fd);
	return on;
}

static void survey_signing(struct machine *machine)
{
	char modes[LINE_SIZE];

	machine->secure_boot = has_secure_boot();
	machine->locked_down =
		find_line(path_of("/sys/kernel/security/lockdown"), "[",
			  modes) &&
		!strstr(modes, "[none]");
	machine->needs_signature =
		machine->locked_down ||
		file_has(path_of("/sys/module/module/parameters/sig_enforce"),
			 "Y");
	machine->key_path = exists(path_of(UBUNTU_KEY)) ? UBUNTU_KEY : DKMS_KEY;
	/* From module_sig_check(): the first if sig_enforce is set, else the second. */
	if (machine->needs_signature && !machine->is_loaded)
		machine->refused_key =
			file_has(path_of("/dev/kmsg"),
				 "with unavailable key is rejected") ||
			file_has(path_of("/dev/kmsg"),
				 "unsigned module loading is restricted");
}

void survey_machine(struct machine *machine)
{
	struct utsname system;

	*machine = (struct machine){};
	if (!find_line(path_of("/proc/sys/kernel/osrelease"), "",
		       machine->release) &&
	    !uname(&system))
		snprintf(machine->release, LINE_SIZE, "%s", system.release);
	machine->has_headers =
		exists(path_of("/lib/modules/%s/build", machine->release));
	machine->modules_disabled =
		file_has(path_of("/proc/sys/kernel/modules_disabled"), "1");
	machine->is_loaded = find_line(path_of("/sys/module/weir/version"), "",
				       machine->loaded.version);
	find_line(path_of("/sys/module/weir/srcversion"), "",
		  machine->loaded.build);
	survey_installed(machine);
	survey_dkms(machine);
	survey_signing(machine);
}
