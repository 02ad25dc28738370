// SPDX-License-Identifier: MIT
/* What weir doctor has found, and what to do about each thing. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "doctor.h"
#include "fields.h"

#define RESULT_WIDTH 9
#define CHECK_WIDTH 11

static const char *const results[] = {
	[RESULT_OK] = "ok",
	[RESULT_WARNING] = "warning",
	[RESULT_FAILED] = "failed",
};

__attribute__((format(printf, 3, 0))) static void field_format(
	struct json_object *object, const char *key, const char *format,
	va_list values)
{
	char *text;

	if (vasprintf(&text, format, values) < 0)
		text = NULL;
	field_text(object, key, must_have_memory(text));
	free(text);
}

void add_finding(struct json_object *findings, const char *check,
		 enum result result, const char *format, ...)
{
	struct json_object *finding = new_fields();
	va_list values;

	field_text(finding, "check", check);
	field_text(finding, "result", results[result]);
	va_start(values, format);
	field_format(finding, "finding", format, values);
	va_end(values);
	field_text(finding, "next", "");
	json_object_array_add(findings, finding);
}

void advise(struct json_object *findings, const char *format, ...)
{
	size_t last = json_object_array_length(findings) - 1;
	va_list values;

	va_start(values, format);
	field_format(json_object_array_get_idx(findings, last), "next", format,
		     values);
	va_end(values);
}

struct json_object *first_failure(struct json_object *findings)
{
	for (size_t i = 0; i < json_object_array_length(findings); i++) {
		struct json_object *one =
			json_object_array_get_idx(findings, i);

		if (!strcmp(text_at(one, "result"), results[RESULT_FAILED]))
			return one;
	}
	return NULL;
}

void print_findings(struct json_object *findings)
{
	for (size_t i = 0; i < json_object_array_length(findings); i++) {
		struct json_object *one =
			json_object_array_get_idx(findings, i);

		printf("%-*s%-*s", RESULT_WIDTH, text_at(one, "result"),
		       CHECK_WIDTH, text_at(one, "check"));
		print_field(json_object_object_get(one, "finding"));
		if (text_at(one, "next")) {
			printf("\n%*snext: ", RESULT_WIDTH + CHECK_WIDTH, "");
			print_field(json_object_object_get(one, "next"));
		}
		putchar('\n');
	}
}
