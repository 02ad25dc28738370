// SPDX-License-Identifier: MIT
/*
 * Restoring one name space. Its objects are made in a draft, which nobody else can
 * see and which ends with this process, and then get their names in one step.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "restore.h"

/* How often others may take one of the names just before the draft does. */
#define RACES 3

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct item *)left)->record.texts[TEXT_NAME],
		      ((const struct item *)right)->record.texts[TEXT_NAME]);
}

struct item *find_item(const struct restoring *restoring, const char *name)
{
	struct item **found = tfind(&(struct item){ .record.texts = { name } },
				    &restoring->by_name, compare_names);

	return found ? *found : NULL;
}

void go_without(struct restoring *restoring, const struct item *item,
		const char *format, ...)
{
	va_list values;

	va_start(values, format);
	report_object(restoring->reports, restoring->space,
		      item->record.texts[TEXT_NAME], format, values);
	va_end(values);
	restoring->incomplete = true;
}

int64_t delay_left(const struct restoring *restoring, uint64_t delay_ns)
{
	if (delay_ns <= restoring->age_ns)
		return 0;
	delay_ns -= restoring->age_ns;
	return delay_ns < INT64_MAX / 2 ? (int64_t)delay_ns : INT64_MAX / 2;
}

static struct item *item_at(struct restoring *restoring, size_t number,
			    const struct record *record)
{
	if (number == restoring->count) {
		struct item *item = must_calloc(1, sizeof(*item));

		item->record = *record;
		restoring->items = must_grow(restoring->items, number,
					     sizeof(struct item *));
		restoring->items[restoring->count++] = item;
		must_have_memory(
			tsearch(item, &restoring->by_name, compare_names));
	}
	return restoring->items[number];
}

static void attach(struct restoring *restoring, struct item *item,
		   const struct record *record)
{
	item->parts++;
	if (item->fate != FATE_DRAFTED)
		return;
	if (record->type == RECORD_TIMER)
		restore_timer(restoring, item, record);
	else
		restore_drain(restoring, item, record);
}

/* These two return false if an object of the draft has turned out to fail. */
static bool read_records(struct restoring *restoring,
			 struct savefile_reader reader)
{
	struct filling filling = {};
	struct item *item;
	struct record record;
	bool whole = true;

	while (!savefile_next(&reader, &record) && record.type != RECORD_END &&
	       record.type != RECORD_SPACE) {
		if (record.type == RECORD_MESSAGE) {
			add_message(restoring, &filling, &record);
		} else if (record.type == RECORD_BUFFER) {
			add_buffer(restoring, &record);
		} else if (record.type == RECORD_CONTENTS) {
			whole &= end_filling(&filling);
			begin_filling(restoring, &filling, &record);
		} else {
			item = item_at(restoring, reader.objects - 1, &record);
			if (record.type == RECORD_OBJECT)
				draft_object(restoring, item);
			else
				attach(restoring, item, &record);
		}
	}
	return end_filling(&filling) && whole;
}

static bool finish_objects(struct restoring *restoring)
{
	size_t present = 0;
	bool whole = true;

	for (size_t i = 0; i < restoring->count; i++) {
		struct item *item = restoring->items[i];

		present += item->fate == FATE_PRESENT ||
			   (item->fate == FATE_TAKEN && !item->parts);
		if (item->fate == FATE_TAKEN && item->parts)
			go_without(
				restoring, item,
				"not restored, as another object has its name; messages, timers and drains left in the file: %zu",
				item->parts);
		if (item->fate != FATE_DRAFTED)
			continue;
		item->error = finish_object(restoring, item);
		whole &= !item->error;
	}
	if (present)
		fprintf(restoring->reports,
			"weir: objects that exist already%s%s, and are left alone: %zu\n",
			*restoring->space ? " in " : "", restoring->space,
			present);
	return whole;
}

/* -EAGAIN asks for another draft, without what failed: others may refer to that. */
static int try_draft(struct restoring *restoring,
		     const struct savefile_reader *reader)
{
	char *reports = NULL;
	int err = -EAGAIN;
	size_t len;

	restoring->draft = call_module(restoring->device, WEIR_IOC_DRAFT, NULL);
	if (restoring->draft < 0)
		return restoring->draft;
	restoring->reports = must_have_memory(open_memstream(&reports, &len));
	restoring->incomplete = false;
	restoring->buffer_count = 0;

	if (read_records(restoring, *reader) && finish_objects(restoring))
		err = call_module(restoring->draft, WEIR_IOC_COMMIT,
				  &restoring->id);
	close(restoring->draft);
	if (!fclose(restoring->reports) && !err)
		fputs(reports, stderr);
	free(reports);
	return err;
}

static void keep_item(void *item)
{
	(void)item;
}

enum status restore_space(struct restoring *restoring,
			  struct savefile_reader *reader)
{
	int err, races = 0;

	do {
		err = try_draft(restoring, reader);
	} while (err == -EAGAIN || (err == -EEXIST && races++ < RACES));

	tdestroy(restoring->by_name, keep_item);
	for (size_t i = 0; i < restoring->count; i++)
		free(restoring->items[i]);
	free(restoring->items);
	free(restoring->buffers);
	if (!err)
		return restoring->incomplete ? STATUS_INCOMPLETE : STATUS_OK;
	report("nothing is restored%s%s: %s", *restoring->space ? " in " : "",
	       restoring->space, explain_error(err));
	return STATUS_FAILED;
}
