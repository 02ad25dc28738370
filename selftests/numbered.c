// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "numbered.h"

size_t numbered_len(uint32_t number)
{
	return sizeof(number) +
	       number * 7 % (NUMBERED_SIZE - sizeof(number) + 1);
}

void numbered_write(struct weir_msg *msg, uint32_t number)
{
	unsigned char *bytes = msg->data;

	msg->len = numbered_len(number);
	memcpy(bytes, &number, sizeof(number));
	for (size_t i = sizeof(number); i < msg->len; i++)
		bytes[i] = number * 31 + i;
}

uint32_t numbered_read(const struct weir_msg *msg)
{
	char bytes[NUMBERED_SIZE];
	struct weir_msg whole = { .data = bytes };
	uint32_t number;

	CHECK(msg->len >= sizeof(number));
	memcpy(&number, msg->data, sizeof(number));
	numbered_write(&whole, number);
	CHECK_EQ(whole.len, msg->len);
	CHECK(!memcmp(whole.data, msg->data, whole.len));
	return number;
}

struct weir_msg *numbered_batch(uint32_t first, unsigned int count)
{
	struct weir_msg *msgs = calloc(count, sizeof(*msgs) + NUMBERED_SIZE);

	CHECK(msgs);
	for (unsigned int i = 0; i < count; i++) {
		msgs[i].data = (char *)(msgs + count) + i * NUMBERED_SIZE;
		msgs[i].size = NUMBERED_SIZE;
		numbered_write(&msgs[i], first + i);
	}
	return msgs;
}

int numbered_send(struct handle *h, uint32_t number, int64_t timeout)
{
	return numbered_send_priority(h, number, 0, timeout);
}

int numbered_send_priority(struct handle *h, uint32_t number,
			   unsigned int priority, int64_t timeout)
{
	char bytes[NUMBERED_SIZE];
	struct weir_msg msg = { .data = bytes };

	numbered_write(&msg, number);
	return door_send_priority(h, bytes, msg.len, priority, timeout);
}

long numbered_recv(struct handle *h, int64_t timeout)
{
	char bytes[NUMBERED_SIZE];
	ssize_t len = door_recv(h, bytes, sizeof(bytes), timeout);

	if (len < 0)
		return len;
	return numbered_read(&(struct weir_msg){ .data = bytes, .len = len });
}

long numbered_take(struct handle *h, struct weir_msg *msg, int64_t timeout)
{
	return door_take(h, msg, timeout) ?: (long)numbered_read(msg);
}

int numbered_commit(struct handle *h, struct weir_msg *msg, uint32_t number)
{
	numbered_write(msg, number);
	return door_commit(h, msg);
}

void numbered_fill(struct handle *h, uint32_t first, uint32_t last)
{
	for (uint32_t number = first; number <= last; number++)
		CHECK_EQ(0, numbered_send(h, number, 0));
}

void numbered_drain(struct handle *h, uint32_t first, uint32_t last)
{
	for (uint32_t number = first; number <= last; number++)
		CHECK_EQ(number, numbered_recv(h, 0));
}

static long wait_to_send(void *arg)
{
	struct waiter *waiter = arg;

	return numbered_send(waiter->h, waiter->number, WEIR_FOREVER);
}

static long wait_to_recv(void *arg)
{
	return numbered_recv(arg, WEIR_FOREVER);
}

void waiter_send(struct waiter *waiter, struct handle *h, uint32_t number)
{
	unsigned int ahead = stat_of(h->q).waiting_senders;

	*waiter = (struct waiter){ .h = h, .number = number };
	call_start(&waiter->call, wait_to_send, waiter);
	wait_for_senders(h->q, ahead + 1);
}

void waiter_recv(struct waiter *waiter, struct handle *h)
{
	unsigned int ahead = stat_of(h->q).waiting_receivers;

	call_start(&waiter->call, wait_to_recv, h);
	wait_for_receivers(h->q, ahead + 1);
}

long waiter_result(struct waiter *waiter)
{
	return call_finish(&waiter->call);
}
