// SPDX-License-Identifier: MIT
/* Putting saved messages into an object of a draft. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "restore.h"

#define BATCH_BYTES (256 << 10)

static void import(struct filling *filling, uint32_t flags)
{
	struct weir_ioc_import args = {
		.data = (uintptr_t)filling->batch,
		.size = filling->len,
		.flags = flags,
		.pool_fd = filling->pool_fd,
	};

	if (!filling->error)
		filling->error =
			call_module(filling->fd, WEIR_IOC_IMPORT, &args);
	filling->len = 0;
}

static bool is_drafted(const struct filling *filling)
{
	return filling->item && filling->item->fate == FATE_DRAFTED;
}

/* Descriptor 0 is standard input, so it can stand for none. */
void begin_filling(struct restoring *restoring, struct filling *filling,
		   const struct record *record)
{
	struct item *item = restoring->items[record->contents.object];

	*filling = (struct filling){ .item = item };
	if (!is_drafted(filling))
		return;
	filling->fd = open_drafted(restoring, item);
	if (item->record.object.flags & WEIR_CONFIG_BOUND)
		filling->pool_fd =
			open_related(restoring, item->record.texts[TEXT_POOL]);
	if (filling->fd < 0)
		filling->error = filling->fd;
	if (record->contents.ahead && item->subscribed)
		import(filling, WEIR_IMPORT_AHEAD);
}

bool end_filling(struct filling *filling)
{
	if (!is_drafted(filling))
		return true;
	import(filling, 0);
	if (filling->fd > 0)
		close(filling->fd);
	if (filling->pool_fd > 0)
		close(filling->pool_fd);
	free(filling->batch);
	if (filling->error)
		filling->item->error = filling->error;
	return !filling->error;
}

void add_buffer(struct restoring *restoring, const struct record *record)
{
	restoring->buffers = must_grow(restoring->buffers,
				       restoring->buffer_count,
				       sizeof(*restoring->buffers));
	restoring->buffers[restoring->buffer_count++] =
		(struct weir_ioc_buffer){
			.parcel.len = record->len,
			.data = (uintptr_t)record->data,
		};
}

static void append(struct filling *filling, const struct weir_ioc_message *msg,
		   const void *data)
{
	size_t size = WEIR_MESSAGE_SIZE(msg->len);

	if (filling->len && filling->len + size > filling->room)
		import(filling, 0);
	if (size > filling->room) {
		free(filling->batch);
		filling->room = size + BATCH_BYTES;
		filling->batch = must_have_memory(malloc(filling->room));
	}
	memcpy(filling->batch + filling->len, msg, sizeof(*msg));
	memcpy(filling->batch + filling->len + sizeof(*msg), data, msg->len);
	filling->len += size;
}

/* The module says where it has put a buffer, for the next subscriber to share. */
static void add_parcel(struct filling *filling, struct weir_ioc_message *msg,
		       struct weir_ioc_buffer *known, uint64_t tag)
{
	const struct item *item = filling->item;
	bool shares = item->subscribed ||
		      item->record.object.type == WEIR_TYPE_TOPIC;
	struct weir_ioc_buffer buffer = *known;

	buffer.parcel.tag = tag;
	if (!shares)
		buffer.parcel.key = 0;
	msg->len = sizeof(buffer);
	append(filling, msg, &buffer);
	import(filling, 0);
	if (shares && !filling->error)
		memcpy(known, filling->batch + sizeof(*msg), sizeof(*known));
}

void add_message(struct restoring *restoring, struct filling *filling,
		 const struct record *record)
{
	struct weir_ioc_message msg = {
		.delay_ns = delay_left(restoring, record->message.delay_ns),
		.len = record->len,
		.deliveries = record->message.deliveries,
		.priority = record->message.priority,
		.state = record->message.state,
	};

	filling->item->parts++;
	if (!is_drafted(filling) || filling->error)
		return;
	/* A bound object has only buffers, and any other has none. */
	if (!record->message.buffer != !filling->pool_fd)
		filling->error = -EINVAL;
	else if (record->message.buffer)
		add_parcel(filling, &msg,
			   &restoring->buffers[record->message.buffer - 1],
			   record->message.tag);
	else
		append(filling, &msg, record->data);
}
