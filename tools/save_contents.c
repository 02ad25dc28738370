// SPDX-License-Identifier: MIT
/* Saving an object's messages, and the buffers that they carry. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "save.h"

#define FETCH_BYTES (256 << 10)

struct reading {
	struct saving *saving;
	struct subject *subject;
	int fd;
	int pool_fd; /* or -1 */
	struct weir_ioc_list list;
	struct weir_ioc_place *places;
	uint32_t uncarried; /* tasks */
};

struct written_buffer {
	uint64_t pool;
	uint32_t cell;
	uint64_t key;
	uint64_t number;
};

static int compare_buffers(const void *left, const void *right)
{
	const struct written_buffer *a = left, *b = right;

	if (a->pool != b->pool)
		return a->pool < b->pool ? -1 : 1;
	return a->cell < b->cell ? -1 : a->cell > b->cell;
}

static int write_buffer(struct reading *reading,
			const struct weir_ioc_parcel *parcel)
{
	void *data = must_have_memory(malloc(parcel->len + 1));
	int err = call_module(reading->pool_fd, WEIR_IOC_FETCH_BUFFER,
			      &(struct weir_ioc_buffer){ *parcel,
							 (uintptr_t)data });

	if (!err)
		savefile_add(reading->saving->writer,
			     &(struct record){ .type = RECORD_BUFFER,
					       .data = data,
					       .len = parcel->len });
	free(data);
	return err;
}

/*
 * Writes a buffer once, however many subscribers share it. -ESTALE is for one that
 * has been released, or filled again, since the save began. Leaving out the latter
 * keeps the file from having more buffers than their pool.
 */
static int save_buffer(struct reading *reading,
		       const struct weir_ioc_parcel *parcel, uint64_t *number)
{
	struct saving *saving = reading->saving;
	struct written_buffer wanted = { reading->subject->info.pool_id,
					 parcel->cell, parcel->key,
					 saving->buffers + 1 };
	struct written_buffer **found =
		tfind(&wanted, &saving->written, compare_buffers);
	struct written_buffer *added;
	int err;

	if (found) {
		*number = (*found)->number;
		return (*found)->key == parcel->key ? 0 : -ESTALE;
	}
	err = write_buffer(reading, parcel);
	if (err)
		return err;
	*number = ++saving->buffers;
	added = must_calloc(1, sizeof(*added));
	*added = wanted;
	must_have_memory(tsearch(added, &saving->written, compare_buffers));
	return 0;
}

/* Returns 1 once the file can take no more, which is for its writer to report. */
static int save_message(struct reading *reading,
			const struct weir_ioc_message *msg)
{
	const struct weir_ioc_parcel *parcel = (const void *)(msg + 1);
	struct record record = {
		.type = RECORD_MESSAGE,
		.message = { .priority = msg->priority,
			     .state = msg->state,
			     .deliveries = msg->deliveries },
		.data = msg + 1,
		.len = msg->len,
	};
	int err;

	if (msg->flags & WEIR_MESSAGE_HAS_BUFFERS) {
		reading->uncarried++;
		return 0;
	}
	if (reading->pool_fd >= 0) {
		err = save_buffer(reading, parcel, &record.message.buffer);
		if (err)
			return err == -ESTALE ? 0 : err;
		record.message.tag = parcel->tag;
		record.len = 0;
	}
	if (msg->state == WEIR_MESSAGE_DELAYED)
		record.message.delay_ns = (uint64_t)msg->delay_ns + now_ns() -
					  reading->saving->began;
	if (msg->state == WEIR_MESSAGE_OUTGOING)
		reading->subject->outgoing = reading->list.turn;
	return !savefile_add(reading->saving->writer, &record);
}

static int fetch_messages(struct reading *reading)
{
	uint32_t size =
		FETCH_BYTES +
		WEIR_MESSAGE_SIZE(reading->subject->info.config.msg_size);
	void *data = must_have_memory(malloc(size));
	int err = 0;

	for (uint32_t done = 0; done < reading->list.count && !err;) {
		struct weir_ioc_fetch args = {
			.places = (uintptr_t)(reading->places + done),
			.data = (uintptr_t)data,
			.count = reading->list.count - done,
			.size = size,
		};

		err = call_module(reading->fd, WEIR_IOC_FETCH, &args);
		done += args.count;
		for (uint32_t at = 0; at < args.size && !err;) {
			const struct weir_ioc_message *msg = data + at;

			err = save_message(reading, msg);
			at += WEIR_MESSAGE_SIZE(msg->len);
		}
	}
	free(data);
	return err;
}

/* No object has more messages than this, and pages that stay untouched are free. */
static int list_messages(struct reading *reading)
{
	reading->list.count = reading->subject->info.config.max_capacity;
	reading->places = must_have_memory(
		malloc(reading->list.count * sizeof(*reading->places)));
	reading->list.places = (uintptr_t)reading->places;
	return call_module(reading->fd, WEIR_IOC_LIST, &reading->list);
}

static int read_contents(struct reading *reading)
{
	struct subject *subject = reading->subject;
	const struct subject *topic =
		find_subject(reading->saving, subject->info.topic_id);
	struct record record = { .type = RECORD_CONTENTS };
	int err;

	if (subject->info.pool_id) {
		reading->pool_fd = reopen(reading->saving, subject->pool,
					  subject->info.pool_id);
		if (reading->pool_fd < 0)
			return reading->pool_fd;
	}
	err = list_messages(reading);
	if (err)
		return err;
	record.contents.object = subject->number;
	record.contents.ahead = topic && topic->outgoing &&
				reading->list.turn >= topic->outgoing;
	savefile_add(reading->saving->writer, &record);
	return fetch_messages(reading);
}

void save_contents(struct saving *saving, struct subject *subject)
{
	struct reading reading = {
		.saving = saving,
		.subject = subject,
		.fd = reopen(saving, subject->name, subject->info.id),
		.pool_fd = -1,
	};
	int err = reading.fd;

	/* Whoever has removed it meanwhile has discarded its messages. */
	if (err == -ENOENT)
		return;
	if (err >= 0) {
		err = read_contents(&reading);
		close(reading.fd);
	}
	if (err < 0 && err != -EIDRM)
		leave_out(saving, subject->name,
			  "its messages are not all saved: %s",
			  explain_error(err));
	if (reading.uncarried)
		leave_out(
			saving, subject->name,
			"tasks with their submitters' buffers are not saved: %u",
			reading.uncarried);
	if (reading.pool_fd >= 0)
		close(reading.pool_fd);
	free(reading.places);
}
