/* SPDX-License-Identifier: MIT */
/* The parts of weir doctor. */
#ifndef WEIR_TOOLS_DOCTOR_H
#define WEIR_TOOLS_DOCTOR_H

#include <json-c/json.h>
#include <limits.h>
#include <stdbool.h>

#define LINE_SIZE 256

/* machine.c: what the system's files say, beneath $WEIR_SYSROOT if that is set */

/* Text is empty where it is not known. */
struct module_file {
	char version[LINE_SIZE];
	char build[LINE_SIZE]; /* a hash of its source */
	char signer[LINE_SIZE];
};

struct machine {
	char release[LINE_SIZE];
	bool has_headers;
	bool modules_disabled;

	bool is_loaded;
	struct module_file loaded;
	char installed_path[PATH_MAX];
	struct module_file installed;

	bool in_dkms;
	bool dkms_built; /* for this kernel */
	char dkms_version[LINE_SIZE];
	char failed_log[PATH_MAX]; /* of a build for this kernel */
	char failure[LINE_SIZE]; /* its first error */

	bool secure_boot;
	bool locked_down;
	bool needs_signature; /* whatever the reason */
	bool refused_key; /* says the kernel's log, of some module */
	const char *key_path; /* where DKMS keeps its certificate */
};

void survey_machine(struct machine *machine);

/* findings.c: an array of objects with check, result, finding and next */

enum result {
	RESULT_OK,
	RESULT_WARNING,
	RESULT_FAILED
};

__attribute__((format(printf, 4, 5))) void add_finding(
	struct json_object *findings, const char *check, enum result result,
	const char *format, ...);
/* The next step, for the finding that was added last. */
__attribute__((format(printf, 2, 3))) void advise(struct json_object *findings,
						  const char *format, ...);
/* NULL if nothing failed. */
struct json_object *first_failure(struct json_object *findings);
void print_findings(struct json_object *findings);

/* doctor_module.c */

/* Adds the findings on the kernel, DKMS, signatures and the module, causes first. */
void check_module(struct json_object *findings, const struct machine *machine);
void check_versions(struct json_object *findings,
		    const struct machine *machine);
/* For a command that found no device: reports why the module is not loaded. */
void report_missing_module(void);

#endif /* WEIR_TOOLS_DOCTOR_H */
