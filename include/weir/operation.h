/* SPDX-License-Identifier: GPL-2.0-only */
/* For other modules: operations that the tasks of kernel executors can name. */
#ifndef WEIR_OPERATION_H
#define WEIR_OPERATION_H

#include <linux/completion.h>
#include <linux/list.h>
#include <linux/refcount.h>
#include <linux/types.h>

#define WEIR_RUN_STATE_SIZE 512

/* One task. Its payload is from an unprivileged user, but cannot change. */
struct weir_run {
	const void *payload;
	void *reply;
	u32 len;
	u32 reply_size;
	u32 reply_len; /* for end() to set */
	u32 bytes; /* how many it is to work on, in each buffer */
	/* Not cleared. It must own nothing: a task can stop after any step. */
	u8 state[WEIR_RUN_STATE_SIZE] __aligned(16);
};

/*
 * Each function runs on a workqueue, may be NULL, and must be brief:
 * the executor reschedules between them, and lets other work have its turn.
 */
struct weir_operation {
	const char *name; /* up to 31 characters */
	u32 buffers; /* that a task must have: 0, 1 or 2 */
	bool writes; /* to a buffer, so the submitter must be allowed to */
	bool may_sleep; /* so no earlier task's result is kept waiting for it */
	/* Returns 0, or an errno that ends the task. */
	int (*begin)(struct weir_run *run);
	/*
	 * Gets the next @len bytes of each buffer, a page at most. User space can
	 * write to them at any time.
	 */
	void (*step)(struct weir_run *run, void *const *data, size_t len);
	/* Returns the task's result, which otherwise is run->bytes. */
	s64 (*end)(struct weir_run *run);

	/* private: */
	struct list_head node;
	refcount_t users;
	struct completion unused;
	bool leaving;
};

/* Fails with -EINVAL or -EEXIST. */
int weir_operation_register(struct weir_operation *op);
/* Returns once none of its functions runs. Its tasks end with -ENOEXEC. */
void weir_operation_unregister(struct weir_operation *op);

#endif /* WEIR_OPERATION_H */
