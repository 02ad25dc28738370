// SPDX-License-Identifier: MIT
/* Error reports, and the first steps that most subcommands take. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

void report(const char *format, ...)
{
	va_list values;

	fputs("weir: ", stderr);
	va_start(values, format);
	vfprintf(stderr, format, values);
	va_end(values);
	fputc('\n', stderr);
}

enum status report_weir_error(void)
{
	report("%s", weir_last_error());
	return STATUS_FAILED;
}

enum status report_exec_error(const char *program, int error)
{
	report("cannot run %s: %s", program, strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

void *must_have_memory(void *allocated)
{
	if (!allocated) {
		report("out of memory");
		exit(STATUS_FAILED);
	}
	return allocated;
}

void *must_calloc(size_t count, size_t size)
{
	return must_have_memory(calloc(count, size));
}

struct weir *must_open_device(void)
{
	struct weir *weir;

	if (weir_open(NULL, &weir))
		exit(report_weir_error());
	return weir;
}

struct weir_queue *must_open_queue(const char *name, unsigned int flags)
{
	struct weir *weir = must_open_device();
	struct weir_queue *queue;

	if (weir_queue_open(weir, name, flags, &queue))
		exit(report_weir_error());
	weir_close(weir);
	return queue;
}

struct weir_queue_stat must_stat_queue(struct weir_queue *queue)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	if (weir_queue_stat(queue, &stat))
		exit(report_weir_error());
	return stat;
}
