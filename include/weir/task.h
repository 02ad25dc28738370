/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An executor is a queue whose messages are tasks, and whose cells also take
 * each result back:
 *
 *	| struct weir_task_head | payload | reply |
 *
 * A worker writes the reply, and then swaps the cell's word from its lease to
 * "done". That one step gives the result and acknowledges the task. A submitter
 * that has the mapping can collect a done cell by another swap. Otherwise the
 * module files the cell at the submitter's desk, to be read by WEIR_OP_RESULTS.
 */
#ifndef WEIR_TASK_H
#define WEIR_TASK_H

#include <weir/cell.h>
#include <weir/config.h>

/* A task's ticket: the submitter's desk, or 0 if nobody wants the result. */
#define WEIR_TICKET_DESK 0xffffU
/* Whoever then finds or makes the cell done must have the module file it. */
#define WEIR_TICKET_WATCHED (1U << 16)
/* Whichever of these two is set first decides. */
#define WEIR_TICKET_STARTED (1U << 17)
#define WEIR_TICKET_CANCELLED (1U << 18)

/* No such ring exists. A done cell is "leased" from it, and a filed one "held". */
#define WEIR_DONE_RING 15

#define WEIR_TASK_ALIGN 16

/* So that a worker that may not retire just yet does not spin. */
#define WEIR_LEAST_PATIENCE_NS 1000000LL

struct weir_task_head {
	char name[WEIR_TASK_NAME_SIZE];
	u64 tag;
	s64 value;
	u32 reply_size;
	u32 reply_len;
	u32 ticket;
	u32 pad;
};

/* A kernel executor's cells end with this. */
struct weir_task_buffers {
	/* Each one's tag is the word of the lease that it is to go back to. */
	struct weir_parcel parcels[WEIR_TASK_BUFFERS];
	u32 count;
	u32 writable; /* the submitter may write to their pool */
};

/* Where the parts of a task lie, whatever its cell claims. */
struct weir_task_view {
	struct weir_task_head *head;
	u8 *payload;
	u8 *reply;
	u32 len;
	u32 reply_size;
};

static inline struct weir_task_view weir_task_view(
	const struct weir_ioc_crew *crew, u8 *data, u32 cell_len)
{
	struct weir_task_head *head = (struct weir_task_head *)data;
	u32 len = min(cell_len - (u32)sizeof(*head), crew->payload_size);

	return (struct weir_task_view){
		.head = head,
		.payload = data + sizeof(*head),
		.reply = data + sizeof(*head) + ALIGN(len, WEIR_TASK_ALIGN),
		.len = len,
		.reply_size =
			min(READ_ONCE(head->reply_size), crew->reply_size),
	};
}

static inline u64 weir_word_done(u64 word)
{
	word &= ~(WEIR_STATE_MASK | WEIR_MEMBER_MASK);
	return word | weir_word(0, WEIR_DONE_RING) | WEIR_LEASED;
}

static inline bool weir_word_is_done(u64 word)
{
	return word == weir_word_done(word);
}

/* Takes a cell whose word is done. A repair would free it from here. */
static inline bool weir_task_collect(struct weir_hold *hold, u32 member)
{
	u64 word = hold->word;

	hold->word = weir_word_in(weir_word_spent(word), WEIR_HELD) | member;
	return try_cmpxchg64(&hold->cell->word, &word, hold->word);
}

static inline u32 *weir_ticket_of(const struct weir_hold *hold)
{
	return &((struct weir_task_head *)hold->data)->ticket;
}

/* Returns the ticket as it was. It is a full barrier. */
static inline u32 weir_ticket_mark(const struct weir_hold *hold, u32 mark)
{
	return weir_fetch_or(weir_ticket_of(hold), mark);
}

/* The overflow policy that the core applies for an executor's. */
static inline u32 weir_crew_overflow(u32 policy)
{
	return policy > WEIR_FULL_DISCARD_OLDEST ? WEIR_FULL_REJECT : policy;
}

#define WEIR_CHANGE_WORKERS                                   \
	(WEIR_CHANGE_CORE_WORKERS | WEIR_CHANGE_MAX_WORKERS | \
	 WEIR_CHANGE_KEEP_ALIVE)

static inline void weir_crew_apply(struct weir_ioc_crew *crew,
				   const struct weir_ioc_crew_change *change)
{
	u32 fields = change->change.fields;

	if (fields & WEIR_CHANGE_CAPACITY)
		WRITE_ONCE(crew->capacity, change->change.capacity);
	if (fields & WEIR_CHANGE_OVERFLOW)
		crew->policy = change->change.overflow;
	if (fields & WEIR_CHANGE_CORE_WORKERS)
		crew->core_workers = change->core_workers;
	if (fields & WEIR_CHANGE_MAX_WORKERS)
		crew->max_workers = change->max_workers;
	if (fields & WEIR_CHANGE_KEEP_ALIVE)
		crew->keep_alive_ns = change->keep_alive_ns;
}

static inline const char *weir_check_crew(const struct weir_ioc_crew *crew,
					  u32 max_tasks)
{
	if (crew->flags & ~(WEIR_CREW_KERNEL | WEIR_CREW_GROW_FIRST) ||
	    crew->pad)
		return "unknown flags";
	if (!crew->max_workers || crew->max_workers > WEIR_MAX_WORKERS)
		return "the maximum of workers must be from 1 to 1024";
	if (crew->core_workers > crew->max_workers)
		return "there are more core workers than the maximum of workers";
	if (crew->keep_alive_ns < 0)
		return "the keep-alive time must not be negative";
	if (crew->policy > WEIR_FULL_HANDLER)
		return "unknown policy";
	if (crew->payload_size > WEIR_MAX_MSG_SIZE ||
	    crew->reply_size > WEIR_MAX_MSG_SIZE)
		return "a payload and a reply must each be at most 16 MiB";
	if ((u64)crew->capacity + crew->max_workers > max_tasks)
		return "the capacity and the workers add up to more than the maximum of tasks";
	return NULL;
}

static inline u32 weir_task_size(const struct weir_ioc_crew *crew)
{
	u32 size = sizeof(struct weir_task_head) +
		   ALIGN(crew->payload_size, WEIR_TASK_ALIGN) +
		   ALIGN(crew->reply_size, WEIR_TASK_ALIGN);

	if (crew->flags & WEIR_CREW_KERNEL)
		size += sizeof(struct weir_task_buffers);
	return size;
}

static inline u32 weir_tasks_that_fit(u32 task_size)
{
	return WEIR_DEFAULT_ELASTIC_BYTES / max(task_size, 256U);
}

/*
 * As weir_check_config(). An executor starts with few cells, and gets more as it
 * needs them.
 */
static inline const char *weir_check_executor(struct weir_ioc_config *config,
					      const struct weir_ioc_crew *crew,
					      u32 task_size)
{
	u64 room = (u64)crew->capacity + crew->max_workers;
	const char *reason;

	if (config->type != WEIR_TYPE_EXECUTOR || config->pad ||
	    config->flags & ~WEIR_CONFIG_BOUND || config->capacity ||
	    config->msg_size || config->priorities || config->overflow ||
	    config->lease_ns)
		return "unknown flags";
	if (config->flags && !(crew->flags & WEIR_CREW_KERNEL))
		return "only a kernel executor has a pool";
	if (!config->max_capacity)
		config->max_capacity =
			max(weir_tasks_that_fit(task_size),
			    (u32)min(room + room / 4, (u64)WEIR_MAX_CAPACITY));
	if (config->max_capacity > WEIR_MAX_CAPACITY)
		return "the maximum of tasks must be at most 16777216";
	reason = weir_check_crew(crew, config->max_capacity);
	if (reason)
		return reason;

	config->flags = crew->flags & WEIR_CREW_KERNEL ? WEIR_CONFIG_PRIVATE :
							 0;
	config->msg_size = task_size;
	config->capacity = min((u32)room, (1U << 18) / task_size ?: 1);
	config->priorities = 1;
	config->overflow = weir_crew_overflow(crew->policy);
	config->max_deliveries = config->max_deliveries ?:
							  WEIR_DEFAULT_DELIVERIES;
	return NULL;
}

#endif /* WEIR_TASK_H */
