/* SPDX-License-Identifier: GPL-2.0-only */
/* A drain: a receiver in the kernel that appends messages to a file. */
#ifndef WEIR_KMOD_DRAIN_H
#define WEIR_KMOD_DRAIN_H

#include "internal.h"

/* sink.c: a user's file, written with that user's rights and limits */

struct weir_sink {
	struct file *file;
	const struct cred *cred;
	struct mem_cgroup *memcg;
	u64 size_limit;
	loff_t end; /* of the last write */
};

int weir_sink_open(struct weir_sink *sink, int fd);
void weir_sink_close(struct weir_sink *sink);
u64 weir_sink_room(const struct weir_sink *sink);
bool weir_sink_is_as_left(const struct weir_sink *sink);
ssize_t weir_sink_append(struct weir_sink *sink, void *data, size_t len);
void weir_sink_retract(struct weir_sink *sink, u32 len);
int weir_sink_sync(struct weir_sink *sink);

/* drain_work.c: from the queue to the sink */

/* Messages that are held, and their framed copies, which nobody can change. */
struct weir_batch {
	struct weir_hold *holds; /* each len includes the frame */
	u8 *text;
	u32 max_count;
	u32 max_len; /* the last message may begin just short of this */

	u32 count;
	u32 len;
	u32 done; /* messages that are in the file, and freed */
	u32 done_len;
	u32 torn; /* bytes of the next one that are in the file */
};

struct weir_drain {
	struct weir_object *object;
	refcount_t refs; /* the object's, and each flush's */
	struct weir_quota *quota;
	size_t charged;
	struct weir_member *member;
	struct workqueue_struct *wq;
	struct weir_labour labour;
	struct hrtimer timer;
	struct work_struct orphan_work;
	bool napping; /* @timer will end a pause that a full queue may cut short */
	bool orphaned; /* nobody is left but the drain */

	/* Changed under both locks: the object's drain_lock, and @lock. */
	struct weir_sink sink;
	u32 flags;
	ktime_t sync_ns;

	/* Held during each chunk. Guards the rest, which others may peek at. */
	struct mutex lock;
	struct weir_waiter receiver;
	bool in_line; /* @receiver has parked, and may have been served since */
	struct weir_batch batch;
	ktime_t sync_due; /* 0 while there is nothing to sync */
	ktime_t backoff;
	ktime_t failing_since; /* as an orphan */
	u64 orphan_taken;

	bool ended;
	int error;
	int last_error;
	int sync_error; /* until a flush has reported it */
	u64 messages;
	u64 bytes;
	u64 syncs;
	u64 errors;

	/* A flush takes a ticket, which the next chunk answers or fails. */
	wait_queue_head_t flushers;
	atomic64_t tickets;
	s64 answered;
	s64 failed;
	u64 written_to[WEIR_MAX_PRIORITIES]; /* positions on the ready rings */
};

static inline struct weir_core *weir_drain_core(const struct weir_drain *drain)
{
	return &drain->object->core;
}

static inline bool weir_drain_syncs(const struct weir_drain *drain)
{
	return READ_ONCE(drain->sync_ns) ||
	       READ_ONCE(drain->flags) & WEIR_DRAINING_SYNC;
}

void weir_drain_init_work(struct weir_drain *drain);
void weir_drain_on_full(struct weir_core *core);
void weir_drain_sync(struct weir_drain *drain);
void weir_drain_let_go(struct weir_drain *drain);
void weir_drain_end(struct weir_drain *drain, int error);

/* drain_flush.c */

void weir_flush_answer(struct weir_drain *drain, s64 ticket);
int weir_flush_wait(struct weir_drain *drain, ktime_t deadline);

#endif /* WEIR_KMOD_DRAIN_H */
