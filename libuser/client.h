/* SPDX-License-Identifier: MIT */
/* One process's tasks at a shared or kernel executor, until their results are in. */
#ifndef WEIR_CLIENT_H
#define WEIR_CLIENT_H

#include "executor.h"

#define WEIR_RESULTS_AT_ONCE 64U

struct weir_pending {
	struct weir_future future;
	struct weir_client *client; /* NULL unless it is listed there */
	struct list_head node;
	u64 tag; /* a serial number above its slot */
	struct weir_hold hold; /* if it is polled; else only the index */
	/* The module may yet refuse it, so it must not end, whatever comes. */
	bool offered;
	bool has_value;

	struct weir_reply *reply;
	void (*cleanup)(void *arg);
	void *arg;
	char name[WEIR_TASK_NAME_SIZE];

	/* For what has to happen without the lock, before it ends. */
	struct weir_future_listener step;
	int64_t value;
	void (*on_error)(void *arg, const char *name, int error);
	void *error_arg;
};

struct weir_tag_slot {
	struct weir_pending *pending; /* or NULL */
	u32 next_free;
};

/* Under its loop's lock. */
struct weir_client {
	struct weir_loop *loop;
	struct weir_queue *q;
	struct weir_executor_opts opts;
	struct weir_ioc_crew crew;
	u32 desk; /* 0 without a mapping */
	bool closed;

	/* A tag is read from shared memory, so it must not be a pointer. */
	struct weir_tag_slot *slots;
	u32 slot_count;
	u32 first_free;
	u32 serial;
	u32 pending; /* also read without the lock */

	struct weir_loop_source source; /* on the loop while any task is polled */
	struct list_head polled; /* in the order of the ring */
	struct list_head watched;

	/* While it is listening, the listener is due, running or waiting. */
	bool listening;
	struct weir_future_listener listener;
	struct weir_future *request;
	u32 room;
	struct weir_ioresult results[WEIR_RESULTS_AT_ONCE];
	u8 replies[];
};

int weir_client_create(struct weir_executor *ex, struct weir_loop *loop,
		       struct weir_client **out);
void weir_client_close(struct weir_client *client);

struct weir_pending *weir_pending_create(struct weir_client *client,
					 const struct weir_task *task);
void weir_pending_free(struct weir_pending *pending);
/* These are for under the lock. */
int weir_client_add(struct weir_client *client, struct weir_pending *pending,
		    bool polled);
void weir_pending_accept(struct weir_pending *pending, u32 cell);
void weir_client_remove(struct weir_pending *pending);

#endif /* WEIR_CLIENT_H */
