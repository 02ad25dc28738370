// SPDX-License-Identifier: MIT
/* Error reports, and the first steps that most subcommands take. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir_executor.h>

#include "command.h"
#include "doctor.h"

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

static int open_as(enum weir_type type, struct weir *weir, const char *name,
		   unsigned int flags, struct object *object)
{
	const struct weir_executor_opts onlooker = {
		.size = sizeof(onlooker),
		.flags = WEIR_NO_SUBMIT | (flags & WEIR_NO_MAP),
	};
	int err;

	*object = (struct object){ .type = type };
	if (type == WEIR_EXECUTOR)
		return weir_executor_open(weir, name, &onlooker,
					  &object->executor);
	if (type == WEIR_POOL)
		return weir_pool_open(weir, name, flags, &object->pool);
	if (type != WEIR_TOPIC)
		return weir_queue_open(weir, name, flags, &object->queue);
	err = weir_topic_open(weir, name, flags, &object->topic);
	if (!err)
		object->queue = weir_topic_queue(object->topic);
	return err;
}

int open_object(struct weir *weir, const char *name, unsigned int flags,
		struct object *object)
{
	int type = weir_type_of(weir, name);

	return type < 0 ? type : open_as(type, weir, name, flags, object);
}

bool has_gone(int error)
{
	return error == -ENOENT || error == -EIDRM || error == -EPROTOTYPE ||
	       error == -EACCES;
}

int object_fd(const struct object *object)
{
	if (object->executor)
		return weir_executor_fd(object->executor);
	return object->pool ? weir_pool_fd(object->pool) :
			      weir_queue_fd(object->queue);
}

int set_object(const struct object *object,
	       const struct weir_executor_settings *settings,
	       enum weir_overflow overflow)
{
	const struct weir_settings common = {
		.size = sizeof(common),
		.fields = settings->fields,
		.capacity = settings->capacity,
		.overflow = overflow,
		.mode = settings->mode,
		.gid = settings->gid,
		.uid = settings->uid,
	};

	if (object->executor)
		return weir_executor_set(object->executor, settings);
	return object->pool ? weir_pool_set(object->pool, &common) :
			      weir_queue_set(object->queue, &common);
}

void close_object(const struct object *object)
{
	if (object->executor)
		weir_executor_close(object->executor);
	else if (object->pool)
		weir_pool_close(object->pool);
	else if (object->topic)
		weir_topic_close(object->topic);
	else
		weir_queue_close(object->queue);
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

void *must_grow(void *array, size_t count, size_t size)
{
	/* It doubles, so it is full only at a power of two. */
	if (count & (count - 1))
		return array;
	return must_have_memory(
		reallocarray(array, count ? 2 * count : 1, size));
}

struct weir *must_open_device(void)
{
	struct weir *weir;
	int err = weir_open(NULL, &weir);

	if (!err)
		return weir;
	report_weir_error();
	if (err == -ENOENT || err == -ENODEV || err == -ENXIO)
		report_missing_module();
	exit(STATUS_FAILED);
}

struct object must_open_as(enum weir_type type, const char *name,
			   unsigned int flags)
{
	struct weir *weir = must_open_device();
	struct object object;

	if (open_as(type, weir, name, flags, &object))
		exit(report_weir_error());
	weir_close(weir);
	return object;
}

struct object must_open_object(const char *name, unsigned int flags)
{
	struct weir *weir = must_open_device();
	int type = weir_type_of(weir, name);

	if (type < 0)
		exit(report_weir_error());
	weir_close(weir);
	return must_open_as(type, name, flags);
}

struct weir_queue *must_open_queue(const char *name, unsigned int flags)
{
	return must_open_as(WEIR_QUEUE, name, flags).queue;
}

struct weir_queue_stat must_stat_queue(struct weir_queue *queue)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	if (weir_queue_stat(queue, &stat))
		exit(report_weir_error());
	return stat;
}
