/* SPDX-License-Identifier: MIT */
/* Local mode's types. Locks: a core's, then its context's. */
#ifndef WEIR_LOCAL_H
#define WEIR_LOCAL_H

#include "../kmod/core/core.h"
#include "internal.h"

/* The process is the only member that a local queue has. */
#define WEIR_LOCAL_MEMBER 1

/* For each context, what the module allows each user by default. */
#define WEIR_LOCAL_MAX_PARKED 65536
#define WEIR_LOCAL_MAX_PARKED_BYTES (1U << 30)

struct weir_local {
	u64 epoch;

	/* Guards the rest. */
	struct mutex lock;
	struct timerqueue_head timers; /* of its queues */
	struct list_head woken; /* requests */
	size_t parked;
	size_t parked_bytes;
	/* Each -1 until there is a port, which is an epoll of the two. */
	int event_fd;
	int timer_fd;
};

struct weir_local_queue {
	struct weir_core core;
	refcount_t refs;
	struct weir_local *local;
	void *memory;
	struct timerqueue_node timer;
	u32 roles;
};

static inline struct weir_local_queue *weir_local_of(struct weir_core *core)
{
	return container_of(core, struct weir_local_queue, core);
}

void weir_local_abandon(struct weir_local_request *request);
int weir_local_admit(struct weir_local_queue *queue, u32 access, u32 op);
void weir_local_set_timer(struct weir_local_queue *queue, ktime_t due);

#endif /* WEIR_LOCAL_H */
