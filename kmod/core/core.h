/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The core: all of an object that is more than getting and putting cells. A
 * pool is the core with no messages; a topic is one that only its host reads.
 *
 * The module compiles this folder, and so does the library for its local mode.
 * Each is a "host": it supplies os.h and the weir_host_*() functions.
 */
#ifndef WEIR_CORE_H
#define WEIR_CORE_H

#include <weir/ring.h>
#include <weir/task.h>

/* A waiter's result while it is in line, and a request's while it is parked. */
#define WEIR_PARKED (-EINPROGRESS)

#define WEIR_NO_CELL U32_MAX

/* Which operations make sense on an object. */
#define WEIR_CAN_SEND BIT(0)
#define WEIR_CAN_RECV BIT(1)
#define WEIR_CAN_RESERVE BIT(2)
#define WEIR_CAN_END BIT(3)
#define WEIR_CAN_SEND_BUF BIT(4)
#define WEIR_CAN_RECV_BUF BIT(5)
#define WEIR_CAN_TAKE_BUF BIT(6)
#define WEIR_CAN_RUN BIT(7)

struct weir_core;
struct weir_link;

/* Something to do at a time. Both functions run under the core's lock. */
struct weir_alarm {
	struct timerqueue_node node;
	void (*ring)(struct weir_core *core, struct weir_alarm *alarm);
};

/* Ends a message's delay, or its lease. */
struct weir_cell_alarm {
	struct weir_alarm alarm;
	u64 word;
	u32 index;
};

/* What the core knows about a cell, out of reach of those who map it. */
struct weir_note {
	u32 next; /* in a weir_cell_list, or WEIR_NOTE_* */
	union {
		u32 deliveries; /* that have ended, if the word has WEIR_RETURNED */
		u32 parcels; /* in a pool: how many name the buffer */
	};
	u64 first_word; /* before it first came back, if it has WEIR_RETURNED */
};

#define WEIR_NOTE_ABROAD (U32_MAX - 1) /* on a ring, or with a member */
#define WEIR_NOTE_DELAYED (U32_MAX - 2)

struct weir_cell_list {
	u32 head;
	u32 tail;
	u32 count;
};

struct weir_block_notes {
	struct weir_note *notes;
	struct weir_cell_alarm *alarms; /* made when first needed */
};

enum weir_want {
	WEIR_WANT_CELL, /* a hold on room or on a message, by its side */
	WEIR_WANT_SEND, /* @payload or @parcel sent on its behalf */
	WEIR_WANT_SEAL, /* to know when the last message has gone in */
	WEIR_WANT_EVENT, /* in a line of the host's, which wakes it */
};

struct weir_waiter {
	struct list_head link;
	struct weir_line *line;
	ktime_t parked_at; /* or 0, if its wait is not to be counted */
	struct weir_alarm deadline; /* sleeping threads keep their own */
	/* Runs under the core's lock, once, after @result is set. */
	void (*wake)(struct weir_waiter *waiter);
	enum weir_side side;
	enum weir_want want;
	u32 member;
	u32 room; /* the longest message that a receiver can take */
	bool async;
	bool has_message; /* a sender has one that a policy could drop */
	bool optional; /* a rejection will only end a batch, so is not counted */
	bool parked;

	void *payload;
	struct weir_parcel parcel;
	u32 len;
	u32 priority;

	int result;
	u32 deliveries;
	struct weir_hold hold;
};

struct weir_line {
	struct list_head waiters;
	u32 count;
	u32 async;
	bool polled; /* somebody polled, and has not been woken since */
};

struct weir_counters {
	u64 redelivered;
	u64 reclaimed;
	u64 expired;
	u64 rejected;
	u64 discarded; /* dropped instead of being accepted */
	u64 evicted; /* dropped after being accepted */
	u64 dead_lettered;
	u64 retried; /* gets from the retry lists, less messages given back unused */
	u64 adopted; /* restored without passing through a ring */
	u64 withdrawn; /* free cells that were got, but not handed out */
};

/* The time for the fast path to label cells with. See gauge.c. */
struct weir_clock {
	u32 now; /* the true copy of the header's; also read without the lock */
	u32 stopped; /* WEIR_FLAG_ASK() of the sides that must wind it */
	u64 traffic; /* as it was at the last tick */
	struct weir_alarm tick;
};

/* Two buckets for each doubling, from a microsecond to an hour. */
#define WEIR_WAIT_BUCKETS 64

struct weir_wait_times {
	u64 buckets[WEIR_WAIT_BUCKETS];
	u64 count;
	u64 total_ns;
	u64 max_ns;
};

/* What each kind of executor does for itself. Any may be NULL. Under the lock. */
struct weir_crew_ops {
	/* Starts a worker, which then counts as serving. */
	int (*hire)(struct weir_core *core);
	/* Takes over a held task that is to end with @error. */
	void (*fail)(struct weir_core *core, struct weir_hold *hold, int error);
	/* Files the results that lie in cells where the core has not seen them. */
	void (*sweep)(struct weir_core *core);
	/* How many tasks the host itself is running. */
	u32 (*busy)(struct weir_core *core);
	/* The executor has been removed. May be called again. */
	void (*close)(struct weir_core *core);
};

/* An executor's workers. Under the core's lock. */
struct weir_crew {
	const struct weir_crew_ops *ops;
	struct weir_ioc_crew settings;
	u32 places; /* the workers that there should be */
	u32 serving; /* and that there are */
	u32 peak;
	u32 filed; /* cells that keep a result for its submitter */
	u32 shown; /* WEIR_CREW_SHOWS_*, as pollers last heard */
	bool uninformed; /* a worker may have missed a change of patience */
	u64 failed;
	u64 cancelled;
};

struct weir_core {
	/* Written under @lock, read anywhere. */
	const struct weir_block *newest;
	u32 flags; /* the true copy of the header's */
	ktime_t timer_due;
	struct weir_clock clock;

	/* Constant, except for the capacity and overflow, under @lock. */
	struct weir_ioc_config config;
	u64 id;
	u32 can; /* WEIR_CAN_* */
	struct weir_core *dead_letter;
	struct weir_core *pool; /* whose buffers it carries */
	struct weir_crew *crew; /* of an executor */

	/* Guards all that follows. Never held across a user access. */
	struct mutex lock;
	struct weir_line lines[WEIR_SIDES];
	struct timerqueue_head alarms;
	bool news; /* pollers may have something to see */
	/* Tells a receiver of the host's that a sender has found no room. */
	void (*on_full)(struct weir_core *core);

	/* Messages to deliver again, by priority, and how many in all. */
	struct weir_cell_list retry[WEIR_MAX_PRIORITIES];
	u32 retries;
	struct weir_cell_list aside; /* messages out of deliveries */
	struct weir_cell_list spare; /* cells beyond the capacity */
	u32 delayed;
	u32 carried; /* in a pool: buffers that parcels name */
	bool stunted; /* elastic, but the last try at growing failed */
	u64 serial;
	u8 *couriers; /* a bit for each member; made when needed */

	bool terminated; /* refuses new sends */
	bool sealed; /* and the parked ones have gone in */
	bool removed;
	bool frozen; /* it is being restored, and serves nobody yet */

	/* Where the search for holders of messages goes on; see state.c. */
	u32 holder_cursor[2];
	u32 first_holder;

	struct weir_counters counters;
	struct weir_wait_times wait_times[WEIR_SIDES];
	u32 peak; /* as far as the core has seen */
	u64 memory;

	struct weir_map map; /* a block never changes once it is placed */
	struct weir_block_notes notes[WEIR_MAX_BLOCKS];
};

/* One operation, from any door. */
struct weir_request {
	struct weir_core *core;
	struct weir_link *link; /* the caller's, in the module */
	struct weir_io io;
	u32 op;
	bool may_map;
	bool resumed; /* @waiter has a result that is yet to be used */
	struct weir_waiter waiter;
};

/* The host's side. Memory comes zeroed; the host frees the blocks at the end. */
int weir_host_alloc_block(struct weir_core *core, u32 nr, void **memory);
int weir_host_alloc(struct weir_core *core, size_t size, void **memory);
void weir_host_free(void *memory);
/* Sets req->waiter.payload to @len bytes, which last as long as @req. */
int weir_host_alloc_payload(struct weir_request *req, u32 len);
/* Asks for weir_core_tick() at core->timer_due. */
void weir_host_set_timer(struct weir_core *core);
void weir_host_wake_pollers(struct weir_core *core);
/* A topic may have a message for its subscribers. No lock is held. */
void weir_host_pump(struct weir_core *core);
/* The same, from under the lock. */
void weir_host_pump_later(struct weir_core *core);
/* Returns the caller's id in @pool, or 0. It is the caller's until the leave. */
u32 weir_host_enter_pool(struct weir_core *pool, void **cookie);
void weir_host_leave_pool(void *cookie);
/* Runs one of the operations that need WEIR_CAN_RUN. */
long weir_host_task_op(struct weir_request *req);

static inline const struct weir_block *weir_core_newest(struct weir_core *core)
{
	/* Pairs with weir_store_grow(). */
	return smp_load_acquire(&core->newest);
}

static inline struct weir_ring weir_core_ring(struct weir_core *core, u32 id)
{
	return weir_ring(&core->map, weir_core_newest(core), id);
}

static inline u64 weir_core_word(struct weir_core *core, u32 index)
{
	struct weir_hold hold;

	weir_cell_locate(&core->map, weir_core_newest(core), index, &hold);
	/* Pairs with the stamp in weir_ring_fill(), and the barrier after it. */
	return smp_load_acquire(&hold.cell->word);
}

/* A courier's leases do not expire, and its end does not count as a delivery. */
static inline bool weir_is_courier(struct weir_core *core, u32 member)
{
	lockdep_assert_held(&core->lock);

	return core->couriers && core->couriers[member / 8] & BIT(member % 8);
}

#include "note.h"

/* store.c: memory and capacity */
void weir_core_init(struct weir_core *core,
		    const struct weir_ioc_config *config, u64 id,
		    u64 lease_key);
int weir_core_populate(struct weir_core *core);
void weir_core_destroy(struct weir_core *core);
int weir_store_resize(struct weir_core *core, u32 capacity);
bool weir_store_is_oversized(struct weir_core *core);
void weir_store_trim(struct weir_core *core);
int weir_store_put(struct weir_core *core, u32 id, struct weir_hold *hold);
int weir_store_seal(struct weir_core *core, u32 id, bool sealed);
int weir_store_alarm(struct weir_core *core, u32 index,
		     struct weir_cell_alarm **alarm);

/* alarm.c */
void weir_alarm_init(struct weir_alarm *alarm);
void weir_alarm_set(struct weir_core *core, struct weir_alarm *alarm,
		    ktime_t due,
		    void (*ring)(struct weir_core *, struct weir_alarm *));
void weir_alarm_clear(struct weir_core *core, struct weir_alarm *alarm);
void weir_core_tick(struct weir_core *core);

/* line.c: the wait line */
void weir_line_serve(struct weir_core *core);
void weir_core_unlock(struct weir_core *core);
u32 weir_core_kick(struct weir_core *core);
int weir_line_join(struct weir_core *core, struct weir_waiter *waiter,
		   ktime_t deadline);
int weir_line_watch(struct weir_core *core, struct weir_line *line,
		    struct weir_waiter *waiter, ktime_t deadline);
void weir_line_finish_all(struct weir_core *core, struct weir_line *line,
			  int result);
void weir_line_finish(struct weir_core *core, struct weir_waiter *waiter,
		      int result);
void weir_line_leave(struct weir_core *core, struct weir_waiter *waiter,
		     int error);

/* The answer is the line's to give. */
#define WEIR_JOIN 1

/* Gets a cell for @waiter without the lock, where the flags allow that. */
static __always_inline int weir_core_try(struct weir_core *core,
					 struct weir_waiter *waiter,
					 enum weir_side side, u32 room,
					 bool may_wait)
{
	u32 flags = READ_ONCE(core->flags);
	int ret;

	if (unlikely(flags & WEIR_FLAG_CLOSED(side)))
		return WEIR_JOIN;
	waiter->deliveries = 1;
	if (likely(weir_get_quickly(&core->map, weir_core_newest(core), side,
				    WEIR_HELD | waiter->member, room,
				    &waiter->hold)))
		return 0;
	ret = weir_get(&core->map, weir_core_newest(core), side,
		       WEIR_HELD | waiter->member, room, &waiter->hold);
	if (likely(ret != -EAGAIN))
		return ret == -EPIPE ? WEIR_JOIN : ret;
	if (may_wait || (side == WEIR_SENDERS && flags & WEIR_FLAG_POLICY))
		return WEIR_JOIN;
	return ret;
}

/* hold.c: getting and putting, for callers that do not have the lock */
int weir_core_put_slowly(struct weir_core *core, u32 id,
			 struct weir_hold *hold);
int weir_core_release(struct weir_core *core, struct weir_hold *hold);
void weir_core_undo(struct weir_core *core, struct weir_hold *hold);
int weir_core_offer(struct weir_core *core, struct weir_waiter *waiter);
int weir_core_consume_slowly(struct weir_core *core, struct weir_waiter *waiter,
			     ktime_t deadline);

/*
 * Receives for the host, into waiter->hold. The host has set the waiter's member,
 * unless the hold is not to count as a message taken; and wake, if it may wait.
 */
static __always_inline int weir_core_consume(struct weir_core *core,
					     struct weir_waiter *waiter,
					     ktime_t deadline)
{
	int ret =
		weir_core_try(core, waiter, WEIR_RECEIVERS, U32_MAX, deadline);

	return ret == WEIR_JOIN ?
		       weir_core_consume_slowly(core, waiter, deadline) :
		       ret;
}

static __always_inline void weir_core_wake(struct weir_core *core, u32 id)
{
	/* Pairs with weir_line_publish(). */
	if (smp_load_acquire(&core->flags) & WEIR_FLAG_WAKE(weir_ring_side(id)))
		weir_core_kick(core);
}

/* The hold ends, whatever the result. */
static __always_inline int weir_core_put(struct weir_core *core, u32 id,
					 struct weir_hold *hold)
{
	if (unlikely(!weir_put_quickly(&core->map, weir_core_newest(core), id,
				       hold)))
		return weir_core_put_slowly(core, id, hold);
	weir_core_wake(core, id);
	return 0;
}

/* parcel.c: who owns a buffer that a queue carries */
int weir_parcel_pack(struct weir_core *pool, u32 member, u32 buffer, u64 lease,
		     struct weir_parcel *parcel);
bool weir_parcel_is_valid(struct weir_core *pool,
			  const struct weir_parcel *parcel);
int weir_parcel_get(struct weir_core *pool, struct weir_parcel *parcel);
void weir_parcel_put(struct weir_core *pool, struct weir_parcel *parcel);
void weir_parcel_deliver(struct weir_core *pool, struct weir_parcel *parcel,
			 u32 member);
void weir_parcel_put_queued(struct weir_core *core);
void weir_parcel_put_all(struct weir_core *core);

/* grant.c: what the first waiter gets */
int weir_grant(struct weir_core *core, struct weir_waiter *waiter);
int weir_grant_send(struct weir_core *core, const void *data, u32 len,
		    u32 priority);

int weir_grant_room(struct weir_core *core, u32 limit, u32 member,
		    struct weir_hold *hold);
int weir_grant_oldest(struct weir_core *core, struct weir_hold *hold);

/* crew.c: an executor's admission rule, and the count of its workers */
#define WEIR_CREW_SHOWS_VACANCY BIT(0)
#define WEIR_CREW_SHOWS_END BIT(1)
void weir_crew_init(struct weir_core *core, struct weir_crew *crew,
		    const struct weir_ioc_crew *settings,
		    const struct weir_crew_ops *ops);
u32 weir_crew_flags(struct weir_core *core);
void weir_crew_serve(struct weir_core *core);
void weir_crew_show(struct weir_core *core);
u32 weir_crew_busy(struct weir_core *core);
bool weir_crew_can_file(struct weir_core *core);
int weir_crew_admit(struct weir_core *core, u32 member, struct weir_hold *hold);
int weir_crew_enlist(struct weir_core *core);
bool weir_crew_retire(struct weir_core *core, u32 when);
int weir_crew_change(struct weir_core *core,
		     const struct weir_ioc_crew_change *change);
void weir_crew_stat(struct weir_core *core, struct weir_ioc_crew_stat *stat);

/* retry.c: messages that come back */
int weir_retry_return(struct weir_core *core, struct weir_hold *hold,
		      bool charged, ktime_t due);
int weir_retry_adopt(struct weir_core *core, struct weir_hold *hold, u32 ring,
		     u32 deliveries, ktime_t due);
void weir_retry_undo(struct weir_core *core, struct weir_hold *hold);
int weir_retry_get(struct weir_core *core, u32 priority, u32 member, u32 room,
		   struct weir_hold *hold);
u32 weir_retry_deliver(struct weir_core *core, const struct weir_hold *hold);
void weir_retry_lease(struct weir_core *core, struct weir_hold *hold);
bool weir_retry_alarm_is_stale(struct weir_core *core,
			       struct weir_alarm *alarm);
bool weir_retry_is_aside(struct weir_core *core, u32 index);
u32 weir_retry_requeue(struct weir_core *core, u32 count);

/* state.c: the end of the stream, readiness, and settings */
#define WEIR_HOLDERS_NONE 0
#define WEIR_HOLDERS_MANY U32_MAX
u32 weir_state_holder(struct weir_core *core);
void weir_state_forget_holders(struct weir_core *core);
bool weir_state_has_messages(struct weir_core *core);
bool weir_state_ended(struct weir_core *core, u32 member);
bool weir_state_ready(struct weir_core *core, enum weir_side side);
void weir_state_terminate(struct weir_core *core);
int weir_state_seal(struct weir_core *core, bool sealed);
int weir_core_remove(struct weir_core *core, bool force);
int weir_core_change(struct weir_core *core,
		     const struct weir_ioc_change *change);
void weir_core_info(struct weir_core *core, u32 access,
		    struct weir_ioc_info *info);

/* stat.c */
int weir_measure_ring(struct weir_core *core, u32 id, u64 *total, u32 *depth);
u32 weir_count_in_use(struct weir_core *core);
void weir_count_holds(struct weir_core *core, struct weir_ioc_stat *stat);
void weir_core_holders(struct weir_core *core, struct weir_ioc_holders *list);
int weir_core_stat(struct weir_core *core, struct weir_ioc_stat *stat);

/* gauge.c: ages, peaks and waiting times */
void weir_clock_init(struct weir_core *core);
void weir_clock_wind(struct weir_core *core);
u64 weir_clock_age(struct weir_core *core, u32 since);
void weir_wait_count(struct weir_wait_times *times, u64 waited_ns);
int weir_core_gauges(struct weir_core *core, struct weir_ioc_gauges *gauges);

/* request.c: the dispatcher */
struct weir_op {
	long (*run)(struct weir_request *req);
	u32 needs; /* WEIR_CAN_* */
	u32 access; /* WEIR_ACCESS_* that the handle needs */
	u32 flags; /* WEIR_IO_* that it takes */
	bool waits; /* and so makes the caller a sender or a receiver */
	bool manages; /* it affects every user of the queue */
};

#define WEIR_OPS 21
extern const struct weir_op weir_ops[WEIR_OPS];

/* Returns NULL for a number that is not one of the core's operations. */
static __always_inline const struct weir_op *weir_op_find(u32 op)
{
	u32 nr = op - WEIR_OP(0);
	const struct weir_op *found;

	if (nr >= WEIR_OPS)
		return NULL;
	found = &weir_ops[array_index_nospec(nr, WEIR_OPS)];
	return found->run ? found : NULL;
}

long weir_request_run(struct weir_request *req);
long weir_request_resume(struct weir_request *req);
int weir_request_cancel(struct weir_request *req);
long weir_request_abandon(struct weir_request *req);

/* Fills in only what every request needs: this is on each call's path. */
static inline void weir_request_init(struct weir_request *req,
				     struct weir_core *core, u32 op,
				     const struct weir_io *io, u32 member,
				     bool may_map)
{
	req->core = core;
	req->io = *io;
	req->op = op;
	req->may_map = may_map;
	req->resumed = false;
	req->waiter.member = member;
	req->waiter.async = false;
	req->waiter.payload = NULL;
}

/* transfer.c: the operations that move messages */
long weir_op_send(struct weir_request *req);
long weir_op_recv(struct weir_request *req);
long weir_op_send_batch(struct weir_request *req);
long weir_op_recv_batch(struct weir_request *req);
long weir_op_reserve(struct weir_request *req);
long weir_op_commit(struct weir_request *req);
long weir_op_take(struct weir_request *req);
long weir_op_ack(struct weir_request *req);
long weir_op_nack(struct weir_request *req);

/* buffer.c: the operations that move a pool's buffers */
long weir_op_send_buf(struct weir_request *req);
long weir_op_recv_buf(struct weir_request *req);
long weir_op_take_buf(struct weir_request *req);

#endif /* WEIR_CORE_H */
