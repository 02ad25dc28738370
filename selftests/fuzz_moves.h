/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Part of fuzz_test.c: well-formed operations, how often each command is tried
 * and on what, and what its result teaches the fuzzer.
 */
#ifndef WEIR_SELFTESTS_FUZZ_MOVES_H
#define WEIR_SELFTESTS_FUZZ_MOVES_H

#include "fuzz_control.h"

static inline uintptr_t make_io(const void *addr, uint32_t len, uint32_t flags)
{
	return (uintptr_t)PIECE(weir_io, .addr = (uintptr_t)addr, .len = len,
				.deadline_ns = deadline(), .flags = flags);
}

static inline uint32_t some(void)
{
	return one_in(3) ? 1 + below(MOST) : 1;
}

static inline uintptr_t make_send(void)
{
	uint32_t len = below(MSG_SIZE + 1);
	struct weir_io *io = (void *)make_io((void *)bytes(len), len, 0);

	io->priority = maybe(below(3), 4);
	return (uintptr_t)io;
}

static inline uintptr_t make_recv(void)
{
	uint32_t size = one_in(8) ? below(MSG_SIZE) : 3 * MSG_SIZE;

	return make_io((void *)bytes(size), size, 0);
}

/* With @leases, each element names one. */
static inline uintptr_t make_array(struct leases *leases, uint32_t count,
				   uint32_t flags)
{
	struct weir_iomsg *msgs = piece_of(count * sizeof(*msgs));

	for (uint32_t i = 0; i < count; i++) {
		if (leases)
			msgs[i] = newest(leases);
		msgs[i].size = me.role == SHARED ? 3 * MSG_SIZE : MSG_SIZE;
		msgs[i].data = bytes(msgs[i].size);
		msgs[i].len = below(MSG_SIZE + 1);
		msgs[i].priority = maybe(below(3), 4);
		msgs[i].flags = 0;
	}
	return make_io(msgs, count, flags);
}

static inline uintptr_t make_batch(void)
{
	return make_array(NULL, some(), 0);
}

static inline uintptr_t make_send_batch(void)
{
	return make_array(NULL, some(), maybe(WEIR_IO_CONTINUED, 4));
}

static inline uintptr_t make_take(void)
{
	return make_array(NULL, some(), maybe(below(3), 2));
}

static inline uintptr_t make_commit(void)
{
	return make_array(&known[me.role].room, some(),
			  maybe(WEIR_IO_IN_PLACE, 3));
}

static inline uintptr_t make_ack(void)
{
	bool of_room = me.role == POOL || one_in(4);

	return make_array(of_room ? &known[me.role].room :
				    &known[me.role].messages,
			  some(), 0);
}

static inline uintptr_t make_nack(void)
{
	return make_array(&known[me.role].messages, some(),
			  maybe(WEIR_IO_UNCHARGED, 3));
}

static inline uintptr_t make_finish(void)
{
	struct weir_io *io = (void *)make_array(&known[SHARED].messages, 1, 0);

	((struct weir_iomsg *)(uintptr_t)io->addr)->lease *= !one_in(4);
	return (uintptr_t)io;
}

static inline uintptr_t make_send_buf(void)
{
	return make_array(&known[POOL].room, 1, 0);
}

static inline uintptr_t make_peek(void)
{
	return make_io(PIECE(weir_iomsg, .data = bytes(MSG_SIZE),
			     .size = MSG_SIZE,
			     .lease = known[me.role].aside.lease * below(2),
			     .cell = known[me.role].aside.cell),
		       1, 0);
}

static inline uintptr_t make_count(void)
{
	return make_io(NULL, below(MOST), 0);
}

static inline uintptr_t make_cancel(void)
{
	return (uintptr_t)PIECE(weir_io, .addr = known[me.role].parked_tag);
}

static inline uintptr_t make_run(void)
{
	uint32_t count = some();
	struct weir_iotask *tasks = piece_of(count * sizeof(*tasks));

	for (struct weir_iotask *task = tasks; task < tasks + count; task++) {
		unsigned int buffers = me.role == KERNEL ? below(3) : 0;

		name_task(task->name, buffers);
		task->tag = below(1000);
		task->len = maybe(below(5), 3);
		task->payload = bytes(task->len);
		task->reply_size = below(MSG_SIZE);
		task->flags = buffers ? 0 : maybe(WEIR_IOTASK_NO_RESULT, 4);
		for (unsigned int i = 0; i < buffers; i++) {
			struct weir_iomsg buffer = newest(&known[POOL].room);

			task->buffers[i] = (struct weir_iobuffer){ buffer.lease,
								   buffer.cell,
								   buffer.len };
		}
	}
	return make_io(tasks, count, maybe(WEIR_IO_CONTINUED, 8));
}

static inline uintptr_t make_results(void)
{
	uint32_t count = some();
	struct weir_ioresult *results = piece_of(count * sizeof(*results));

	for (uint32_t i = 0; i < count; i++) {
		results[i].size = one_in(8) ? 0 : MSG_SIZE;
		results[i].reply = bytes(results[i].size);
	}
	return make_io(results, count, 0);
}

static inline uintptr_t make_one_task(void)
{
	return make_io(PIECE(weir_iotask, .tag = known[me.role].task.tag,
			     .cell = known[me.role].task.cell,
			     .payload = bytes(MSG_SIZE), .len = MSG_SIZE),
		       1, 0);
}

#define ON(role) (1U << (role))
#define OBJECTS (ON(FROZEN + 1) - 1)
#define DEVICES (ON(DEVICE) | ON(DRAFT))
#define EXECUTORS (ON(SHARED) | ON(KERNEL))
#define DRAINABLE (ON(QUEUE) | ON(SUBSCRIPTION))
#define RECEIVABLE (DRAINABLE | ON(SHARED))
#define SENDABLE (ON(QUEUE) | ON(TOPIC) | ON(SHARED))
#define BOUND_QUEUES (ON(BOUND) | ON(BOUND_SUBSCRIPTION))
#define LEASABLE (RECEIVABLE | BOUND_QUEUES)
#define TIMEABLE (SENDABLE | ON(KERNEL))
#define CARRIERS (OBJECTS & ~ON(POOL))

/* What ends an object is rare, or little else would get far. */
static const struct move {
	unsigned int number;
	unsigned int weight;
	unsigned int roles; /* that it makes sense on */
	uintptr_t (*make)(void);
} moves[] = {
	{ WEIR_IOC_CREATE, 16, DEVICES, make_create },
	{ WEIR_IOC_CREATE_EXECUTOR, 4, DEVICES, make_create_executor },
	{ WEIR_IOC_OPEN, 8, DEVICES, make_open },
	{ WEIR_IOC_UNLINK, 10, DEVICES, make_unlink },
	{ WEIR_IOC_NEXT_NAME, 4, DEVICES, make_cursor },
	{ WEIR_IOC_CREATE_PORT, 2, DEVICES, make_nothing },
	{ WEIR_IOC_VERSION, 1, DEVICES, make_nothing },
	{ WEIR_IOC_USAGE, 2, DEVICES, make_output },
	{ WEIR_IOC_NAMESPACE_ADD, 2, ON(DEVICE), make_space_add },
	{ WEIR_IOC_NAMESPACE_REMOVE, 2, ON(DEVICE), make_space_remove },
	{ WEIR_IOC_NAMESPACE_NEXT, 2, ON(DEVICE), make_cursor },
	{ WEIR_IOC_DRAFT, 2, ON(DEVICE), make_nothing },
	{ WEIR_IOC_COMMIT, 4, ON(DRAFT), make_output },

	{ WEIR_IOC_INFO, 3, OBJECTS, make_output },
	{ WEIR_IOC_STAT, 10, OBJECTS, make_output },
	{ WEIR_IOC_CHANGE, 20, OBJECTS & ~EXECUTORS, make_change },
	{ WEIR_IOC_DUP, 8, OBJECTS, make_access },
	{ WEIR_IOC_JOIN, 6, OBJECTS, make_access },
	{ WEIR_IOC_LEAVE, 24, OBJECTS, make_nothing },
	{ WEIR_IOC_KICK, 6, OBJECTS, make_nothing },
	{ WEIR_IOC_SUBMIT, 2, OBJECTS, make_output }, /* besides, as a door */
	{ WEIR_IOC_HOLDERS, 6, OBJECTS, make_output },
	{ WEIR_IOC_GAUGES, 6, OBJECTS, make_output },
	{ WEIR_IOC_COURIER, 3, DRAINABLE | BOUND_QUEUES, make_nothing },
	{ WEIR_IOC_IDENTIFY, 6, CARRIERS & ~EXECUTORS, make_identify },

	{ WEIR_IOC_CREW_STAT, 3, EXECUTORS, make_output },
	{ WEIR_IOC_CREW_CHANGE, 10, EXECUTORS, make_crew_change },
	{ WEIR_IOC_ENLIST, 6, ON(SHARED), make_nothing },
	{ WEIR_IOC_RETIRE, 8, ON(SHARED), make_retire },
	{ WEIR_IOC_DESK, 2, ON(SHARED), make_nothing },

	{ WEIR_IOC_DRAIN, 4, DRAINABLE | ON(FROZEN), make_drain },
	{ WEIR_IOC_DRAIN_STOP, 6, DRAINABLE, make_nothing },
	{ WEIR_IOC_DRAIN_FLUSH, 8, DRAINABLE, make_flush },
	{ WEIR_IOC_DRAIN_STAT, 6, DRAINABLE, make_drain_stat },
	{ WEIR_IOC_DRAINS_TO, 4, DRAINABLE, make_log },

	{ WEIR_IOC_TIMER_ADD, 8, TIMEABLE | ON(FROZEN), make_timer_add },
	{ WEIR_IOC_TIMER_MOVE, 6, TIMEABLE, make_timer },
	{ WEIR_IOC_TIMER_REMOVE, 10, TIMEABLE, make_timer },
	{ WEIR_IOC_TIMER_STAT, 4, TIMEABLE, make_timer },
	{ WEIR_IOC_TIMER_NEXT, 4, TIMEABLE, make_timer },

	{ WEIR_IOC_LINEAGE, 3, OBJECTS, make_output },
	{ WEIR_IOC_LIST, 20, CARRIERS, make_list },
	{ WEIR_IOC_FETCH, 20, CARRIERS, make_fetch },
	{ WEIR_IOC_FETCH_BUFFER, 6, ON(POOL), make_fetch_buffer },
	{ WEIR_IOC_IMPORT, 24, ON(FROZEN), make_import },

	{ WEIR_OP_SEND, 60, SENDABLE | ON(FROZEN), make_send },
	{ WEIR_OP_RECV, 30, RECEIVABLE | ON(FROZEN), make_recv },
	{ WEIR_OP_SEND_BATCH, 40, SENDABLE, make_send_batch },
	{ WEIR_OP_RECV_BATCH, 20, RECEIVABLE, make_batch },
	{ WEIR_OP_RESERVE, 120, ON(POOL), make_batch },
	{ WEIR_OP_RESERVE, 25, SENDABLE, make_batch },
	{ WEIR_OP_COMMIT, 30, SENDABLE, make_commit },
	{ WEIR_OP_TAKE, 70, RECEIVABLE, make_take },
	{ WEIR_OP_ACK, 20, ON(POOL), make_ack },
	{ WEIR_OP_ACK, 60, LEASABLE | ON(TOPIC), make_ack },
	{ WEIR_OP_NACK, 50, LEASABLE, make_nack },
	{ WEIR_OP_TERMINATE, 2, CARRIERS, make_count },
	{ WEIR_OP_PEEK, 12, DRAINABLE, make_peek },
	{ WEIR_OP_REQUEUE, 16, DRAINABLE | BOUND_QUEUES, make_count },
	{ WEIR_OP_CANCEL, 40, OBJECTS, make_cancel },
	{ WEIR_OP_SEND_BUF, 60, ON(BOUND) | ON(BOUND_TOPIC), make_send_buf },
	{ WEIR_OP_RECV_BUF, 16, ON(BOUND), make_batch },
	{ WEIR_OP_TAKE_BUF, 40, BOUND_QUEUES, make_batch },
	{ WEIR_OP_RUN, 70, EXECUTORS, make_run },
	{ WEIR_OP_RESULTS, 50, EXECUTORS, make_results },
	{ WEIR_OP_FINISH, 25, ON(SHARED), make_finish },
	{ WEIR_OP_RECALL, 16, EXECUTORS, make_one_task },
	{ WEIR_OP_WITHDRAW, 12, EXECUTORS, make_one_task },

	{ COMMAND_READ, 10, RECEIVABLE, make_recv },
	{ COMMAND_WRITE, 16, SENDABLE, make_send },
	{ COMMAND_POLL, 25, OBJECTS | ON(PORT), make_nothing },
	{ COMMAND_MMAP, 12, RECEIVABLE | ON(POOL), make_nothing },
	{ COMMAND_READ_PORT, 100, ON(PORT), make_nothing },
};

/* @array is the one that was made for the operation, wherever that then looked. */
static inline void learn_from_operation(unsigned int op, enum role role,
					void *array, long count)
{
	const struct weir_iotask *task = array;

	if (count <= 0)
		return;
	if (op == WEIR_OP_RESERVE || op == WEIR_OP_RECV_BUF)
		keep(&known[op == WEIR_OP_RESERVE ? role : POOL].room, array,
		     count);
	else if (op == WEIR_OP_TAKE || op == WEIR_OP_TAKE_BUF)
		keep(&known[role].messages, array, count);
	else if (op == WEIR_OP_PEEK)
		known[role].aside = *(struct weir_iomsg *)array;
	else if (op == WEIR_OP_RUN)
		known[role].task = *task;
}

static inline enum role kind_of(int fd)
{
	struct weir_ioc_info info = {};
	bool bound;

	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_INFO, &info));
	bound = info.pool_id;
	if (info.config.type == WEIR_TYPE_POOL)
		return POOL;
	if (info.config.type == WEIR_TYPE_EXECUTOR)
		return info.layout ? SHARED : KERNEL;
	if (info.config.type == WEIR_TYPE_TOPIC)
		return bound ? BOUND_TOPIC : TOPIC;
	if (info.topic_id)
		return bound ? BOUND_SUBSCRIPTION : SUBSCRIPTION;
	return bound ? BOUND : QUEUE;
}

static inline void replace(int place, int fd)
{
	CHECK_EQ(place, dup2(fd, place));
	close(fd);
}

/* The others need their pool or topic, so it is mostly the spare that goes. */
static inline void adopt(unsigned int number, int fd)
{
	enum role role;

	if (number == WEIR_IOC_CREATE_PORT || number == WEIR_IOC_DRAFT) {
		replace(FD_OF(number == WEIR_IOC_DRAFT ? DRAFT : PORT), fd);
		return;
	}
	role = kind_of(fd);
	if (me.role == DRAFT) {
		frozen_kind = role;
		replace(any_fd_of(FROZEN), fd);
	} else {
		replace(one_in(3) ? FD_OF(role) : SPARE_FD_OF(role), fd);
	}
}

/* From any other command that succeeded. */
static inline void learn(unsigned int number)
{
	if (number == WEIR_IOC_LIST)
		memcpy(known[me.role].places, me.bytes,
		       sizeof(known[0].places));
	else if (number == WEIR_IOC_FETCH && carries_buffers(me.role))
		memcpy(&known_parcel,
		       me.bytes + sizeof(struct weir_ioc_message),
		       sizeof(known_parcel));
}

#endif /* WEIR_SELFTESTS_FUZZ_MOVES_H */
