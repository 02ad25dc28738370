/* SPDX-License-Identifier: GPL-2.0-only */
/* Part of fuzz_test.c: well-formed arguments for all but the operations. */
#ifndef WEIR_SELFTESTS_FUZZ_CONTROL_H
#define WEIR_SELFTESTS_FUZZ_CONTROL_H

#include "aftermath.h"
#include "fuzz_state.h"

#define MSG_SIZE 96 /* so that a message can pass for a task */
#define MAX_CELLS 16
#define MAX_BUFFERS 128 /* many, since a spoilt call loses track of its own */

static inline uint32_t maybe(uint32_t flag, uint32_t odds)
{
	return one_in(odds) ? flag : 0;
}

static inline uintptr_t bytes(size_t len)
{
	me.bytes = memset(room_for(len), below(2), len);
	return (uintptr_t)me.bytes;
}

static inline int64_t deadline(void)
{
	if (!one_in(me.async ? 2 : 8))
		return WEIR_DEADLINE_NOW;
	if (one_in(me.async ? 2 : 16))
		return WEIR_DEADLINE_NEVER;
	return now_ns() + below(me.async ? 5000 : 300) * MICROSECOND;
}

static inline void name_object(char *name, enum role kind)
{
	if (one_in(32))
		sprintf(name, BYSTANDER_NAME);
	else
		sprintf(name, "%c%u", 'a' + kind, below(3));
}

static inline void name_task(char *name, unsigned int buffers)
{
	static const char *const names[][3] = {
		{ "nop", "nop", "unknown" },
		{ "fill", "crc32c", "sha256" },
		{ "copy", "copy", "fill" },
	};

	sprintf(name, "%s", names[buffers][below(3)]);
}

static inline void describe_queue(struct weir_ioc_create *args, enum role kind)
{
	struct weir_ioc_config *config = &args->config;

	config->flags |= maybe(WEIR_CONFIG_ELASTIC, 2) |
			 maybe(WEIR_CONFIG_ONE_RECEIVER, 12);
	config->max_deliveries = below(3);
	config->lease_ns = maybe(1 + below(20 * MILLISECOND), 3);
	if ((kind == QUEUE || kind == SUBSCRIPTION) && one_in(4)) {
		args->flags |= WEIR_CREATE_DEAD_LETTER;
		args->dead_letter_fd = any_fd_of(QUEUE);
	}
}

static inline void describe_carrier(struct weir_ioc_create *args,
				    enum role kind)
{
	struct weir_ioc_config *config = &args->config;

	config->flags = maybe(WEIR_CONFIG_FAIR, 3);
	config->overflow = maybe(below(4), 2);
	if (kind == TOPIC || kind == BOUND_TOPIC)
		config->type = WEIR_TYPE_TOPIC;
	else
		describe_queue(args, kind);
	if (kind == SUBSCRIPTION || kind == BOUND_SUBSCRIPTION) {
		config->flags |= WEIR_CONFIG_SUBSCRIBED;
		args->topic_fd =
			FD_OF(kind == SUBSCRIPTION ? TOPIC : BOUND_TOPIC);
		return;
	}
	config->flags |= maybe(WEIR_CONFIG_ONE_SENDER, 12);
	config->priorities = below(4);
	if (kind == QUEUE || kind == TOPIC) {
		config->msg_size = MSG_SIZE;
	} else {
		config->flags |= WEIR_CONFIG_BOUND;
		args->pool_fd = FD_OF(POOL);
	}
}

static inline void describe_crew(struct weir_ioc_create_executor *args,
				 enum role kind)
{
	args->crew = (struct weir_ioc_crew){
		.keep_alive_ns = below(5 * MILLISECOND),
		.flags = maybe(WEIR_CREW_GROW_FIRST, 3),
		.core_workers = below(3),
		.max_workers = 2 + below(2),
		.capacity = below(5),
		.policy = maybe(below(WEIR_FULL_HANDLER + 1), 2),
		.payload_size = MSG_SIZE,
		.reply_size = MSG_SIZE,
	};
	args->create.config.type = WEIR_TYPE_EXECUTOR;
	args->create.config.max_deliveries = below(3);
	if (kind == KERNEL) {
		args->crew.flags |= WEIR_CREW_KERNEL;
		args->create.config.flags = WEIR_CONFIG_BOUND;
		args->create.pool_fd = FD_OF(POOL);
	}
}

static inline uintptr_t make_kind(enum role kind)
{
	struct weir_ioc_create_executor *args =
		piece_of(kind >= SHARED ? sizeof(*args) : sizeof(args->create));
	struct weir_ioc_create *create = &args->create;

	if (me.role == DRAFT || !one_in(4))
		name_object(create->name, kind);
	create->flags = maybe(WEIR_CREATE_IF_MISSING, 4) |
			maybe(WEIR_CREATE_GID, 8);
	create->mode = one_in(4) ? below(0777) & 0666 : 0666;
	create->config.max_capacity = MAX_CELLS;
	if (kind >= SHARED) {
		describe_crew(args, kind);
	} else if (kind == POOL) {
		create->config.type = WEIR_TYPE_POOL;
		create->config.max_capacity = MAX_BUFFERS;
		create->config.capacity = 1 + below(MAX_BUFFERS);
		create->config.msg_size = one_in(2) ? MSG_SIZE : 5000;
		create->config.flags = maybe(WEIR_CONFIG_LAZY, 2) |
				       maybe(WEIR_CONFIG_SCRUBBED, 2);
	} else {
		create->config.capacity = 1 + below(6);
		describe_carrier(create, kind);
	}
	return (uintptr_t)args;
}

static inline uintptr_t make_create(void)
{
	return make_kind(below(SHARED));
}

static inline uintptr_t make_create_executor(void)
{
	return make_kind(SHARED + below(2));
}

static inline uintptr_t make_name(uint32_t flags)
{
	struct weir_ioc_name *args = PIECE(weir_ioc_name, .flags = flags);

	name_object(args->name, below(KINDS));
	return (uintptr_t)args;
}

static inline uintptr_t make_open(void)
{
	return make_name(below(WEIR_ACCESS_ALL + 1));
}

static inline uintptr_t make_unlink(void)
{
	return make_name(maybe(WEIR_UNLINK_FORCE, 3));
}

static inline uintptr_t make_cursor(void)
{
	return one_in(2) ? make_name(0) : (uintptr_t)PIECE(weir_ioc_name);
}

static inline uintptr_t make_space(uint32_t flags)
{
	struct weir_ioc_name *args =
		PIECE(weir_ioc_name, .name = "a", .flags = flags);

	args->name[0] += below(3);
	return (uintptr_t)args;
}

static inline uintptr_t make_space_add(void)
{
	return make_space(0);
}

static inline uintptr_t make_space_remove(void)
{
	return make_space(maybe(WEIR_UNLINK_FORCE, 2));
}

static inline uintptr_t make_nothing(void)
{
	return 0;
}

static inline uintptr_t make_access(void)
{
	return below(WEIR_ACCESS_ALL + 1);
}

static inline uintptr_t make_retire(void)
{
	return below(WEIR_RETIRE_NOW + 1);
}

/* For a command that only writes, or reads no more than the first word. */
static inline uintptr_t make_output(void)
{
	uint32_t *out = room_for(sizeof(struct weir_ioc_holders));

	*out = maybe(below(2 * MAX_CELLS), 4);
	return (uintptr_t)out;
}

static inline uintptr_t make_change(void)
{
	uint32_t most = me.role == POOL ? MAX_BUFFERS : MAX_CELLS;
	uint32_t uid = maybe(ACCOUNT_UID + below(2), 8);

	return (uintptr_t)PIECE(weir_ioc_change,
				.fields = below(WEIR_CHANGE_MODE) |
					  maybe(WEIR_CHANGE_MODE, 8) |
					  maybe(WEIR_CHANGE_GID, 8) |
					  (uid ? WEIR_CHANGE_UID : 0),
				.capacity =
					1 + below(me.role >= SHARED ? 8 : most),
				.overflow = maybe(below(4), 2),
				.mode = below(0777) & 0666, .gid = below(2),
				.uid = uid);
}

static inline uintptr_t make_crew_change(void)
{
	struct weir_ioc_change *change = (void *)make_change();

	change->fields |= below(8) * WEIR_CHANGE_CORE_WORKERS;
	return (uintptr_t)PIECE(weir_ioc_crew_change, .change = *change,
				.keep_alive_ns = below(5 * MILLISECOND),
				.core_workers = below(3),
				.max_workers = 1 + below(4));
}

static inline uintptr_t make_identify(void)
{
	uint64_t *cells = piece_of(MOST * sizeof(*cells));

	cells[0] = known[me.role].messages.kept[0].cell;
	return (uintptr_t)PIECE(weir_ioc_identify, .addr = (uintptr_t)cells,
				.count = 1 + below(MOST));
}

static inline uintptr_t make_drain(void)
{
	uint32_t flags = below(2 * WEIR_DRAINING_SYNC);

	return (uintptr_t)PIECE(weir_ioc_drain, .fd = any_fd_of(LOG),
				.flags = flags,
				.sync_ns = flags & WEIR_DRAINING_SYNC ?
						   0 :
						   maybe(MILLISECOND, 2));
}

static inline uintptr_t make_flush(void)
{
	int64_t *until = piece_of(sizeof(*until));

	*until = one_in(2) ? WEIR_DEADLINE_NEVER : deadline();
	return (uintptr_t)until;
}

static inline uintptr_t make_drain_stat(void)
{
	uint32_t size = maybe(below(64), 2);

	return (uintptr_t)PIECE(weir_ioc_drain_stat, .path = bytes(size),
				.path_size = size);
}

static inline uintptr_t make_log(void)
{
	return any_fd_of(LOG);
}

static inline uintptr_t make_timer(void)
{
	uint32_t len = below(MSG_SIZE);
	struct weir_ioc_timer_stat *args =
		PIECE(weir_ioc_timer_stat,
		      .timer = { .name = "a",
				 .data = bytes(len),
				 .len = len,
				 .due_ns = deadline(),
				 .period_ns = maybe(5 + below(20), 2) *
					      MILLISECOND });

	args->timer.name[0] += below(2);
	if (me.role == SHARED || me.role == KERNEL)
		name_task(args->timer.task, 0);
	return (uintptr_t)args;
}

static inline uintptr_t make_timer_add(void)
{
	struct weir_ioc_timer *args = (void *)make_timer();

	args->flags = maybe(WEIR_TIMING_REPLACE, 2);
	return (uintptr_t)args;
}

static inline uintptr_t make_list(void)
{
	uint32_t count = one_in(4) ? 0 : MAX_CELLS;

	return (uintptr_t)PIECE(weir_ioc_list, .count = count,
				.places = bytes(count *
						sizeof(struct weir_ioc_place)));
}

static inline uintptr_t make_fetch(void)
{
	size_t size = sizeof(known[0].places);

	return (uintptr_t)PIECE(
		weir_ioc_fetch,
		.places = (uintptr_t)memcpy(piece_of(size),
					    known[me.role].places, size),
		.data = bytes(640), .count = 1 + below(MOST), .size = 640);
}

static inline uintptr_t make_fetch_buffer(void)
{
	return (uintptr_t)PIECE(weir_ioc_buffer, .parcel = known_parcel,
				.data = bytes(MSG_SIZE));
}

static inline bool carries_buffers(enum role kind)
{
	return kind == BOUND || kind == BOUND_TOPIC ||
	       kind == BOUND_SUBSCRIPTION;
}

static inline void describe_message(struct weir_ioc_message *msg,
				    enum role kind)
{
	struct weir_ioc_buffer *buffer = (void *)(msg + 1);

	msg->deliveries = below(4);
	msg->delay_ns = below(5 * MILLISECOND);
	msg->state = kind == TOPIC || kind == BOUND_TOPIC ?
			     maybe(WEIR_MESSAGE_OUTGOING, 3) :
			     below(WEIR_MESSAGE_OUTGOING);
	msg->len = carries_buffers(kind) ? sizeof(*buffer) : 32 + below(9);
	if (kind >= SHARED)
		name_task((char *)(msg + 1), 0);
	if (!carries_buffers(kind))
		return;
	buffer->data = bytes(MSG_SIZE);
	buffer->parcel = known_parcel;
	buffer->parcel.key *= one_in(3);
}

static inline uintptr_t make_import(void)
{
	char *data = piece_of(MOST * WEIR_MESSAGE_SIZE(40));
	enum role kind = frozen_kind;
	bool subscribes = kind == SUBSCRIPTION || kind == BOUND_SUBSCRIPTION;
	uint32_t size = 0;

	for (int count = 1 + below(MOST); count--;) {
		struct weir_ioc_message *msg = (void *)(data + size);

		describe_message(msg, kind);
		size += WEIR_MESSAGE_SIZE(msg->len);
	}
	return (uintptr_t)
		PIECE(weir_ioc_import, .data = (uintptr_t)data, .size = size,
		      .flags = subscribes ? maybe(WEIR_IMPORT_AHEAD, 2) : 0,
		      .pool_fd = carries_buffers(kind) ? FD_OF(POOL) : 0);
}

#endif /* WEIR_SELFTESTS_FUZZ_CONTROL_H */
