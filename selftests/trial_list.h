/* SPDX-License-Identifier: GPL-2.0-only */
/* The trials: at least one for each command, and one for each way to allocate. */
#ifndef WEIR_SELFTESTS_TRIAL_LIST_H
#define WEIR_SELFTESTS_TRIAL_LIST_H

#include "trial_stages.h"

static inline uintptr_t bytes_in(void)
{
	return buffer_of(IN, "message", MSG_SIZE);
}

static inline uintptr_t room_out(void)
{
	return buffer_of(OUT, "", 0);
}

static inline void output(void)
{
	shot.arg = room_out();
}

static inline void new_object(struct weir_ioc_create args)
{
	sprintf(args.name, "new");
	args.config.capacity = 2;
	shot.fd = device;
	shot.arg = buffer_of(IN, &args, sizeof(args));
}

#define NEW(...) new_object((struct weir_ioc_create){ __VA_ARGS__ })

static inline void new_queue(void)
{
	NEW(.config = { .msg_size = MSG_SIZE, .lease_ns = NEVER },
	    .flags = shot.objects ? WEIR_CREATE_DEAD_LETTER : 0,
	    .dead_letter_fd = shot.objects ? shot.fd : 0);
}

static inline void new_pool(void)
{
	NEW(.config = { WEIR_CONFIG_SCRUBBED, .type = WEIR_TYPE_POOL });
}

static inline void new_topic(void)
{
	NEW(.config = { WEIR_CONFIG_BOUND, .type = WEIR_TYPE_TOPIC },
	    .pool_fd = props.pool);
}

static inline void new_subscription(void)
{
	NEW(.config.flags = WEIR_CONFIG_SUBSCRIBED, .topic_fd = props.topic);
}

/* With a pool, it is a kernel executor. */
static inline void new_executor(void)
{
	struct weir_ioc_create_executor args =
		executor(shot.objects ? WEIR_CREW_KERNEL : 0, WEIR_FULL_WAIT);

	sprintf(args.create.name, "new");
	shot.fd = device;
	shot.arg = buffer_of(IN, &args, sizeof(args));
}

static inline void its_name(void)
{
	shot.fd = device;
	shot.arg = BUFFER(IN, weir_ioc_name, .name = "o0");
}

static inline void first_name(void)
{
	shot.fd = device;
	output();
}

static inline void space_name(void)
{
	shot.arg = BUFFER(IN, weir_ioc_name, .name = TRIAL_SPACE);
}

static inline void the_draft(void)
{
	shot.fd = props.draft;
	shot.arg = bytes_in();
}

#define GROWTH                                                            \
	.fields = WEIR_CHANGE_CAPACITY | WEIR_CHANGE_MODE, .capacity = 5, \
	.mode = 0660

static inline void growth(void)
{
	shot.arg = BUFFER(IN, weir_ioc_change, GROWTH);
}

static inline void crew_growth(void)
{
	shot.arg = BUFFER(IN, weir_ioc_crew_change, .change = { GROWTH });
}

static inline void at_once(void)
{
	shot.arg = WEIR_RETIRE_NOW;
}

static inline void a_cell(void)
{
	shot.arg = BUFFER(IN, weir_ioc_identify, room_out(), .count = 1);
}

static inline void to_log(void)
{
	shot.arg = BUFFER(IN, weir_ioc_drain, props.log,
			  .flags = WEIR_DRAINING_RAW);
}

static inline void the_log(void)
{
	shot.arg = props.log;
}

static inline void no_deadline(void)
{
	shot.arg = buffer_of(IN, &(int64_t){ NEVER }, sizeof(int64_t));
}

static inline void with_path(void)
{
	shot.arg = BUFFER(OUT, weir_ioc_drain_stat, room_out(),
			  .path_size = BUFFER_SIZE);
}

static inline void new_timer(void)
{
	shot.arg = BUFFER(IN, weir_ioc_timer, "t", .data = bytes_in(),
			  .len = MSG_SIZE, .due_ns = NEVER, .period_ns = SECOND,
			  .flags = WEIR_TIMING_REPLACE);
}

static inline void the_timer(void)
{
	shot.arg = BUFFER(IN, weir_ioc_timer, "t", .due_ns = NEVER,
			  .period_ns = SECOND);
}

static inline void timer_stat(void)
{
	bool next = shot.trial->number == WEIR_IOC_TIMER_NEXT;

	shot.arg = BUFFER(OUT, weir_ioc_timer_stat,
			  .timer = { { next ? 0 : 't' },
				     .data = room_out(),
				     .len = MSG_SIZE });
}

static inline void places(void)
{
	shot.arg = BUFFER(OUT, weir_ioc_list, room_out(), .count = 8);
}

static inline void first_place(void)
{
	struct weir_ioc_place listed[8];

	CALL(shot.fd, WEIR_IOC_LIST, weir_ioc_list, (uintptr_t)listed,
	     .count = 8);
	shot.arg = BUFFER(OUT, weir_ioc_fetch,
			  buffer_of(IN, listed, sizeof(*listed)), room_out(), 1,
			  BUFFER_SIZE);
}

static inline void the_parcel(void)
{
	struct {
		struct weir_ioc_message head;
		struct weir_ioc_parcel parcel;
	} fetched;
	struct weir_ioc_place place;

	CALL(shot.fd, WEIR_IOC_LIST, weir_ioc_list, (uintptr_t)&place,
	     .count = 1);
	CALL(shot.fd, WEIR_IOC_FETCH, weir_ioc_fetch, (uintptr_t)&place,
	     (uintptr_t)&fetched, 1, sizeof(fetched));
	shot.fd = props.pool;
	shot.arg = BUFFER(IN, weir_ioc_buffer, fetched.parcel, room_out());
}

static inline void import(enum direction direction, const void *data,
			  uint32_t len, int pool)
{
	struct {
		struct weir_ioc_message head;
		char data[64];
	} saved = { .head = { NEVER, len, .state = WEIR_MESSAGE_DELAYED } };

	memcpy(saved.data, data, len);
	shot.arg = BUFFER(IN, weir_ioc_import,
			  buffer_of(direction, &saved, sizeof(saved)),
			  WEIR_MESSAGE_SIZE(len), .pool_fd = pool);
}

static inline void saved_message(void)
{
	import(IN, "message", MSG_SIZE, 0);
}

static inline void saved_task(void)
{
	char task[WEIR_TASK_NAME_SIZE + MSG_SIZE] = "task";

	import(IN, task, sizeof(task), 0);
}

static inline void saved_buffer(void)
{
	struct weir_ioc_buffer buffer = { { .len = MSG_SIZE }, bytes_in() };

	import(OUT, &buffer, sizeof(buffer), props.pool);
}

static inline void io_of(uintptr_t addr, uint32_t len)
{
	shot.io = (struct weir_io){ .addr = addr, .len = len };
}

static inline void a_message(void)
{
	io_of(bytes_in(), MSG_SIZE);
}

static inline void some_room(void)
{
	io_of(room_out(), BUFFER_SIZE);
}

static inline void one_message(void)
{
	io_of(BUFFER(IN, weir_iomsg, bytes_in(), .len = MSG_SIZE), 1);
}

static inline void one_with_room(void)
{
	io_of(BUFFER(OUT, weir_iomsg, room_out(), .size = BUFFER_SIZE), 1);
}

static inline void one_empty(void)
{
	io_of(room_out(), 1);
}

/* For a call that waits, and so does not touch it. */
static inline void unused_room(void)
{
	static uint64_t room[16];

	io_of((uintptr_t)room, 1);
}

static inline void the_reserved(void)
{
	props.reserved.data = bytes_in();
	io_of(buffer_of(IN, &props.reserved, sizeof(props.reserved)), 1);
}

static inline void the_taken(void)
{
	io_of(buffer_of(IN, &props.taken, sizeof(props.taken)), 1);
}

static inline void with_delay(void)
{
	the_taken();
	shot.io.deadline_ns = NEVER;
}

static inline void the_buffer(void)
{
	io_of(buffer_of(IN, &props.buffer, sizeof(props.buffer)), 1);
}

static inline void just_one(void)
{
	io_of(0, 1);
}

/* One that waits has only read its task. */
static inline void new_task(void)
{
	bool waits = shot.trial->flags & WAITS;

	io_of(BUFFER(waits ? IN : OUT, weir_iotask, "task",
		     .payload = waits ? 0 : bytes_in(),
		     .len = waits ? 0 : MSG_SIZE),
	      1);
}

static inline void the_task(void)
{
	io_of(buffer_of(shot.trial->number == WEIR_OP_RUN ? OUT : IN,
			&props.task, sizeof(props.task)),
	      1);
}

static inline void task_room(void)
{
	io_of(BUFFER(OUT, weir_iotask, .payload = room_out(), .len = MSG_SIZE),
	      1);
}

static inline void result_room(void)
{
	io_of(BUFFER(OUT, weir_ioresult, room_out(), .size = BUFFER_SIZE), 1);
}

static inline void both_events(void)
{
	shot.arg = BUFFER(OUT, pollfd, shot.fd, POLLIN | POLLOUT, 0);
}

/* The control block, and the first buffer. */
static inline void to_first_buffer(void)
{
	shot.arg = 65536 + getpagesize();
}

/* clang-format off */
#define TRIAL(nr, set_up, ...) \
	{ .name = #nr " on " #set_up, nr, set_up, __VA_ARGS__ }
/* clang-format on */

static const struct trial trials[] = {
	TRIAL(WEIR_IOC_CREATE, nothing, new_queue),
	TRIAL(WEIR_IOC_CREATE, empty_queue, new_queue),
	TRIAL(WEIR_IOC_CREATE, nothing, new_pool),
	TRIAL(WEIR_IOC_CREATE, lazy_pool, new_topic),
	TRIAL(WEIR_IOC_CREATE, a_topic, new_subscription),
	TRIAL(WEIR_IOC_CREATE_EXECUTOR, nothing, new_executor),
	TRIAL(WEIR_IOC_CREATE_EXECUTOR, lazy_pool, new_executor),
	TRIAL(WEIR_IOC_OPEN, empty_queue, its_name),
	TRIAL(WEIR_IOC_UNLINK, empty_queue, its_name),
	TRIAL(WEIR_IOC_NEXT_NAME, empty_queue, first_name),
	TRIAL(WEIR_IOC_CREATE_PORT, nothing, nothing),
	TRIAL(WEIR_IOC_VERSION, nothing, nothing),
	TRIAL(WEIR_IOC_USAGE, nothing, output),
	TRIAL(WEIR_IOC_NAMESPACE_ADD, nothing, space_name),
	TRIAL(WEIR_IOC_NAMESPACE_REMOVE, a_space, space_name),
	TRIAL(WEIR_IOC_NAMESPACE_NEXT, a_space, first_name),
	TRIAL(WEIR_IOC_DRAFT, nothing, nothing),
	TRIAL(WEIR_IOC_COMMIT, frozen_queue, the_draft),

	TRIAL(WEIR_IOC_INFO, empty_queue, output),
	TRIAL(WEIR_IOC_STAT, empty_queue, output),
	TRIAL(WEIR_IOC_CHANGE, full_queue, growth),
	TRIAL(WEIR_IOC_CHANGE, a_pool, growth),
	TRIAL(WEIR_IOC_DUP, empty_queue, nothing),
	TRIAL(WEIR_IOC_JOIN, empty_queue, nothing),
	TRIAL(WEIR_IOC_LEAVE, many_leases, nothing),
	TRIAL(WEIR_IOC_KICK, empty_queue, nothing),
	TRIAL(WEIR_IOC_HOLDERS, a_pool, output),
	TRIAL(WEIR_IOC_GAUGES, full_queue, output),
	TRIAL(WEIR_IOC_COURIER, empty_queue, nothing),
	TRIAL(WEIR_IOC_IDENTIFY, full_queue, a_cell),

	TRIAL(WEIR_IOC_CREW_STAT, idle_executor, output),
	TRIAL(WEIR_IOC_CREW_CHANGE, a_task, crew_growth),
	TRIAL(WEIR_IOC_ENLIST, idle_executor, nothing),
	TRIAL(WEIR_IOC_RETIRE, a_worker, at_once),
	TRIAL(WEIR_IOC_DESK, idle_executor, nothing),

	TRIAL(WEIR_IOC_DRAIN, a_log, to_log),
	TRIAL(WEIR_IOC_DRAIN, a_drain, to_log),
	TRIAL(WEIR_IOC_DRAIN_STOP, a_drain, nothing),
	TRIAL(WEIR_IOC_DRAIN_FLUSH, a_drain, no_deadline),
	TRIAL(WEIR_IOC_DRAIN_STAT, a_drain, with_path),
	TRIAL(WEIR_IOC_DRAINS_TO, a_drain, the_log),

	TRIAL(WEIR_IOC_TIMER_ADD, a_timer, new_timer),
	TRIAL(WEIR_IOC_TIMER_MOVE, a_timer, the_timer),
	TRIAL(WEIR_IOC_TIMER_REMOVE, a_timer, the_timer),
	TRIAL(WEIR_IOC_TIMER_STAT, a_timer, timer_stat),
	TRIAL(WEIR_IOC_TIMER_NEXT, a_timer, timer_stat),

	TRIAL(WEIR_IOC_LINEAGE, empty_queue, output),
	TRIAL(WEIR_IOC_LIST, busy_queue, places),
	TRIAL(WEIR_IOC_FETCH, busy_queue, first_place),
	TRIAL(WEIR_IOC_FETCH_BUFFER, full_bound, the_parcel),
	TRIAL(WEIR_IOC_IMPORT, frozen_queue, saved_message),
	TRIAL(WEIR_IOC_IMPORT, frozen_executor, saved_task),
	TRIAL(WEIR_IOC_IMPORT, frozen_bound, saved_buffer),

	TRIAL(WEIR_OP_SEND, busy_queue, a_message),
	TRIAL(WEIR_OP_SEND, elastic_queue, a_message, GROWS),
	TRIAL(WEIR_OP_SEND, evicting_queue, a_message, EVICTS),
	TRIAL(WEIR_OP_SEND, full_queue, a_message, WAITS),
	TRIAL(WEIR_OP_SEND, a_topic, a_message),
	TRIAL(WEIR_OP_SEND, full_topic, a_message, WAITS),
	TRIAL(WEIR_OP_RECV, busy_queue, some_room),
	TRIAL(WEIR_OP_RECV, empty_queue, unused_room, WAITS),
	TRIAL(WEIR_OP_RECV, frozen_queue, unused_room, WAITS),
	TRIAL(WEIR_OP_SEND_BATCH, busy_queue, one_message),
	TRIAL(WEIR_OP_SEND_BATCH, full_queue, one_message, WAITS),
	TRIAL(WEIR_OP_RECV_BATCH, busy_queue, one_with_room),
	TRIAL(WEIR_OP_RESERVE, busy_queue, one_empty),
	TRIAL(WEIR_OP_RESERVE, evicting_queue, one_empty, EVICTS),
	TRIAL(WEIR_OP_RESERVE, a_pool, one_empty),
	TRIAL(WEIR_OP_RESERVE, empty_pool, unused_room, WAITS),
	TRIAL(WEIR_OP_COMMIT, busy_queue, the_reserved),
	TRIAL(WEIR_OP_TAKE, full_queue, one_with_room),
	TRIAL(WEIR_OP_TAKE, idle_executor, unused_room, WAITS),
	TRIAL(WEIR_OP_ACK, busy_queue, the_taken),
	TRIAL(WEIR_OP_NACK, busy_queue, with_delay),
	TRIAL(WEIR_OP_TERMINATE, full_queue, nothing),
	TRIAL(WEIR_OP_PEEK, busy_queue, one_with_room),
	TRIAL(WEIR_OP_REQUEUE, busy_queue, just_one),
	TRIAL(WEIR_OP_CANCEL, parked_request, nothing),
	TRIAL(WEIR_OP_SEND_BUF, empty_bound, the_buffer),
	TRIAL(WEIR_OP_SEND_BUF, full_bound, the_buffer, WAITS),
	TRIAL(WEIR_OP_RECV_BUF, full_bound, one_empty),
	TRIAL(WEIR_OP_RECV_BUF, empty_bound, unused_room, WAITS),
	TRIAL(WEIR_OP_TAKE_BUF, full_bound, one_empty),
	TRIAL(WEIR_OP_RUN, idle_executor, new_task),
	TRIAL(WEIR_OP_RUN, evicting_executor, new_task, EVICTS),
	TRIAL(WEIR_OP_RUN, full_executor, new_task, WAITS),
	TRIAL(WEIR_OP_RUN, kernel_executor, the_task),
	TRIAL(WEIR_OP_RESULTS, a_result, result_room),
	TRIAL(WEIR_OP_RESULTS, idle_executor, unused_room, WAITS),
	TRIAL(WEIR_OP_FINISH, taken_task, the_taken),
	TRIAL(WEIR_OP_RECALL, a_task, the_task),
	TRIAL(WEIR_OP_WITHDRAW, returned_task, task_room),

	TRIAL(COMMAND_READ, busy_queue, some_room),
	TRIAL(COMMAND_WRITE, busy_queue, a_message),
	TRIAL(COMMAND_POLL, full_queue, both_events),
	TRIAL(COMMAND_MMAP, a_pool, to_first_buffer),
	TRIAL(COMMAND_MMAP, lazy_pool, to_first_buffer),
	TRIAL(COMMAND_READ_PORT, a_completion, some_room),
};

#define TRIALS (sizeof(trials) / sizeof(*trials))

#endif /* WEIR_SELFTESTS_TRIAL_LIST_H */
