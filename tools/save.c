// SPDX-License-Identifier: MIT
/* weir save */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "args.h"
#include "namespace.h"
#include "save.h"

enum {
	OPT_NAMESPACES = FIRST_LONG_KEY,
	OPT_KEEP,
};

static const struct option_spec options[] = {
	{ OPT_NAMESPACES, "namespaces", NULL,
	  "also every name space, with its objects" },
	{ OPT_KEEP, "keep", NULL,
	  "move a FILE that exists aside, instead of replacing it" },
	{},
};

void leave_out(struct saving *saving, const char *name, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	report_object(stderr, saving->space, name, format, values);
	va_end(values);
	saving->incomplete = true;
}

static int open_with_info(int device, const char *name,
			  struct weir_ioc_info *info)
{
	int fd = open_named(device, name, 0);
	int err = fd < 0 ? 0 : call_module(fd, WEIR_IOC_INFO, info);

	if (err)
		close(fd);
	return err ?: fd;
}

int reopen(const struct saving *saving, const char *name, uint64_t id)
{
	struct weir_ioc_info info = {};
	int fd = open_with_info(saving->device, name, &info);

	if (fd < 0 || info.id == id)
		return fd;
	close(fd);
	return -ENOENT;
}

static int compare_ids(const void *left, const void *right)
{
	uint64_t a = ((const struct subject *)left)->info.id;
	uint64_t b = ((const struct subject *)right)->info.id;

	return a < b ? -1 : a > b;
}

struct subject *find_subject(const struct saving *saving, uint64_t id)
{
	return bsearch(&(struct subject){ .info.id = id }, saving->subjects,
		       saving->count, sizeof(struct subject), compare_ids);
}

/* An object refers only to older ones, so this order can create them again. */
static void list_subjects(struct saving *saving, struct weir *weir)
{
	struct subject next = {};
	int found;

	while ((found = weir_next_name(weir, next.name)) > 0) {
		int fd = open_with_info(saving->device, next.name, &next.info);

		if (fd >= 0) {
			close(fd);
			saving->subjects = must_grow(saving->subjects,
						     saving->count,
						     sizeof(next));
			saving->subjects[saving->count++] = next;
		} else if (fd != -ENOENT) {
			leave_out(saving, next.name, "not saved: %s",
				  explain_error(fd));
		}
	}
	if (found < 0)
		saving->incomplete = report_weir_error();
	if (saving->count)
		qsort(saving->subjects, saving->count, sizeof(next),
		      compare_ids);
}

/*
 * The module moves messages from a topic to its subscriptions, and from a queue to
 * its dead-letter queue, which is older. Reading in that direction misses none.
 */
static void save_all_contents(struct saving *saving)
{
	for (int topics = 1; topics >= 0; topics--) {
		for (size_t i = saving->count; i--;) {
			struct subject *subject = &saving->subjects[i];
			uint16_t type = subject->info.config.type;
			bool is_topic = type == WEIR_TYPE_TOPIC;

			if (subject->saved && type != WEIR_TYPE_POOL &&
			    is_topic == topics)
				save_contents(saving, subject);
		}
	}
}

static void save_space(struct saving *whole, struct weir *weir,
		       const struct record *space)
{
	struct saving saving = { .writer = whole->writer,
				 .began = whole->began,
				 .space = space->texts[TEXT_NAME],
				 .device = weir_device_fd(weir) };
	uint64_t saved = 0;

	savefile_add(saving.writer, space);
	list_subjects(&saving, weir);
	for (size_t i = 0; i < saving.count; i++) {
		struct subject *subject = &saving.subjects[i];

		subject->number = saved;
		subject->saved = save_object(&saving, subject);
		saved += subject->saved;
	}
	save_all_contents(&saving);
	tdestroy(saving.written, free);
	free(saving.subjects);
	whole->incomplete |= saving.incomplete;
}

static void save_namespace(struct saving *whole, const char *name)
{
	struct record space = { .type = RECORD_SPACE, .texts = { name } };
	struct stat node = {};
	struct weir *weir;

	if (weir_open(node_of(name).path, &weir)) {
		report("the name space '%s' is not saved: %s", name,
		       weir_last_error());
		whole->incomplete = true;
		return;
	}
	fstat(weir_device_fd(weir), &node);
	space.space.uid = node.st_uid;
	space.space.gid = node.st_gid;
	space.space.mode = node.st_mode & DEFFILEMODE;
	save_space(whole, weir, &space);
	weir_close(weir);
}

static void save_namespaces(struct saving *whole, struct weir *weir)
{
	char name[WEIR_NAME_MAX + 1] = "";
	int found;

	while ((found = weir_namespace_next(weir, name)) > 0)
		save_namespace(whole, name);
	if (found < 0)
		whole->incomplete = report_weir_error();
}

static enum status run_save(struct args *args)
{
	struct record head = { .type = RECORD_SAVE };
	bool namespaces = false, keep = false;
	struct saving whole = {};
	struct weir *weir;
	const char *path;
	int key;

	while ((key = next_option(args))) {
		namespaces |= key == OPT_NAMESPACES;
		keep |= key == OPT_KEEP;
	}
	path = operands(args, 1, 1)[0];
	weir = must_open_device();
	if (getentropy(&head.save.id, sizeof(head.save.id))) {
		report("cannot get a random number: %s", strerror(errno));
		return STATUS_FAILED;
	}
	whole.writer = savefile_create(path, head.save.id);
	if (!whole.writer)
		return STATUS_FAILED;
	whole.began = now_ns();
	head.save.time_ns = time_on(CLOCK_REALTIME);
	savefile_add(whole.writer, &head);

	save_space(&whole, weir,
		   &(struct record){ .type = RECORD_SPACE, .texts = { "" } });
	if (namespaces)
		save_namespaces(&whole, weir);
	if (!savefile_finish(whole.writer, keep))
		return STATUS_FAILED;
	return whole.incomplete ? STATUS_INCOMPLETE : STATUS_OK;
}

const struct command save_command = {
	.name = "save",
	.operands = "FILE",
	.summary = "Write the named objects and their messages to a file",
	.details =
		"It changes no object, and FILE appears whole or not at all. The status is 3 if\n"
		"FILE was written without something, which is then named.\n",
	.options = options,
	.run = run_save,
};
