/* SPDX-License-Identifier: MIT */
/*
 * What streams are made of.
 *
 * A pull never waits. A stream with nothing to give notes the futures and the
 * time that could change that, and the end waits for any of those and pulls
 * again. So no stream has a lock or a callback, and a ready item is only a call
 * for each step.
 */
#ifndef WEIR_STREAM_INTERNAL_H
#define WEIR_STREAM_INTERNAL_H

#include <weir_stream.h>

#include "future.h"

/* What a pull returns, or else an error. That comes with an item, maybe empty. */
enum {
	WEIR_PULL_END,
	WEIR_PULL_ITEM,
	/* The end, unless a message that the chain still holds comes back. */
	WEIR_PULL_LULL,
	WEIR_PULL_WAIT,
	/* A wait that may last until the chain lets go of its messages. */
	WEIR_PULL_STALL,
};

static inline bool weir_pull_gave(int status)
{
	return status == WEIR_PULL_ITEM || status < 0;
}

static inline bool weir_pull_waits(int status)
{
	return status >= WEIR_PULL_WAIT;
}

static inline bool weir_pull_ended(int status)
{
	return status == WEIR_PULL_END || status == WEIR_PULL_LULL;
}

/* What an end and its chain tell each other. */
struct weir_pull {
	int budget; /* at 0 or less, the end pulls again without waiting */
	unsigned int depth; /* of the flattened streams that the pull is in */
	unsigned int op; /* explains the latest error, as a future's does */
	char *sentence; /* or NULL; explains an error that ends the chain */
	int error; /* why the wait cannot be had */
	ktime_t deadline;
	struct weir_loop *loop; /* of all the futures; NULL if any will do */
	struct weir_future **futures; /* a reference to each */
	unsigned int count;
	unsigned int room;
};

/* A loop that may never have to wait asks this, and if so returns a wait. */
static inline bool weir_pull_spent(struct weir_pull *pull)
{
	return unlikely(--pull->budget <= 0);
}

static inline void weir_pull_by(struct weir_pull *pull, ktime_t deadline)
{
	pull->deadline = min(pull->deadline, deadline);
}

struct weir_stream_ops {
	int (*pull)(struct weir_stream *s, struct weir_pull *pull,
		    struct weir_item *item);
	/*
	 * Optional. Cancels its work, and returns whether none is left. If some
	 * is, it has noted what to wait for, and will be called again.
	 */
	bool (*halt)(struct weir_stream *s, struct weir_pull *pull);
	/* Optional, and after that. Puts its items back, the newest first. */
	void (*clear)(struct weir_stream *s);
};

/* It begins the allocation of each kind of stream. */
struct weir_stream {
	const struct weir_stream_ops *ops;
	struct weir_stream *source; /* or NULL; halted and freed before this */
	struct weir_stock *stock; /* or NULL */
	unsigned int depth;
	struct list_head node; /* in a concatenation */
};

static inline int weir_stream_pull(struct weir_stream *s,
				   struct weir_pull *pull,
				   struct weir_item *item)
{
	return s->ops->pull(s, pull, item);
}

/* stream.c */

/*
 * These return a stream that may stand for an error, and take over the one that
 * they are given. @model begins a structure of @size bytes, which is copied.
 */
struct weir_stream *weir_stream_failed(struct weir_stream *source, int error);
struct weir_stream *weir_stream_create(const struct weir_stream *model,
				       size_t size);
struct weir_stream *weir_stream_extend(struct weir_stream *source,
				       const struct weir_stream *model,
				       size_t size, size_t extra);
struct weir_stream *weir_stream_add_stock(struct weir_stream *s, size_t size);
struct weir_stream *weir_stream_require(struct weir_stream *s, bool has,
					const char *what);
struct weir_stream *weir_stream_limit(struct weir_stream *s, size_t number,
				      size_t most, const char *what);

bool weir_stream_halt(struct weir_stream *s, struct weir_pull *pull);
void weir_stream_free(struct weir_stream *s);
bool weir_stream_drop(struct weir_stream **s, struct weir_pull *pull);

int weir_pull_await(struct weir_pull *pull, struct weir_future *f);
bool weir_pull_cancel(struct weir_pull *pull, struct weir_future *f);
void weir_pull_forget(struct weir_pull *pull);
int weir_pull_explain(struct weir_pull *pull, int error);
int weir_pull_result(struct weir_pull *pull, struct weir_future *f,
		     int64_t *value);

/* stream_item.c */

/* What became of an item. Or-ing those of its pieces gives the worst. */
enum weir_fate {
	WEIR_FATE_DONE = 0,
	WEIR_FATE_UNUSED = 1,
	WEIR_FATE_FAILED = 3,
};

struct weir_claim_ops {
	void (*release)(struct weir_claim *claim, enum weir_fate fate);
	const struct weir_msg *(*msg)(const struct weir_claim *claim);
};

/* Something that is attached to an item. It begins its allocation. */
struct weir_claim {
	struct weir_claim *next;
	const struct weir_claim_ops *ops;
	struct weir_stock *stock; /* that it goes back to, or NULL */
};

/*
 * A stream's used claims, so that a steady flow allocates nothing. Items may
 * outlive their stream, and end in any thread.
 */
struct weir_stock {
	size_t size;
	struct weir_queue *q; /* or NULL; kept open for the claims */

	struct mutex lock; /* guards the rest */
	struct weir_claim *spare;
	u64 lent;
	u64 returned; /* may be read without the lock */
	bool closed;
};

/* The claim of a batch or a pair. */
struct weir_bundle {
	struct weir_claim claim;
	size_t count;
	struct weir_item parts[];
};

struct weir_stock *weir_stock_create(size_t size);
void weir_stock_close(struct weir_stock *stock);
void *weir_claim_get(struct weir_stock *stock,
		     const struct weir_claim_ops *ops);
void weir_claim_put(struct weir_claim *claim);
void weir_claims_release(struct weir_claim *claims, enum weir_fate fate);
void *weir_item_reserve(struct weir_item *item, size_t len);
struct weir_bundle *weir_bundle_get(struct weir_stock *stock);
struct weir_item weir_bundle_item(struct weir_bundle *bundle);

static inline size_t weir_bundle_size(size_t count)
{
	return sizeof(struct weir_bundle) + count * sizeof(struct weir_item);
}

static inline void weir_item_claim(struct weir_item *item,
				   struct weir_claim *claim)
{
	claim->next = item->claims;
	item->claims = claim;
}

static inline void weir_item_end(struct weir_item *item, enum weir_fate fate)
{
	if (item->claims)
		weir_claims_release(item->claims, fate);
}

/* The item without what is attached to it. */
static inline struct weir_item weir_item_view(const struct weir_item *item)
{
	struct weir_item view = *item;

	view.claims = NULL;
	return view;
}

/* Returns @status, for a pull that has no item to go with it. */
static inline int weir_item_none(struct weir_item *item, int status)
{
	*item = (struct weir_item){};
	return status;
}

/* stream_ahead.c */

struct weir_stream *weir_stream_sending(struct weir_stream *s,
					struct weir_queue *q);

/* stream_run.c */

/* An end of a chain. */
struct weir_outlet {
	struct weir_stream *s;
	/*
	 * Returns 0 if the item is dealt with, or 1 if it has kept the item and
	 * wants no more. After an error the item is nacked. If this is NULL, the
	 * stream is only closed.
	 */
	int (*deal)(struct weir_outlet *end, struct weir_item *item);
	bool leave_open;
	struct weir_queue *terminate; /* or NULL */

	/* For @deal. */
	weir_look_fn *look;
	weir_fold_fn *fold;
	void *arg;
	void *out;
	size_t max;

	int64_t result; /* counts items until it is known */
	bool finished; /* it is known */
	bool cancelled; /* set by any thread, under the loop's lock */
	struct weir_pull pull;
};

int64_t weir_outlet_run(struct weir_outlet end, int64_t timeout_ns);
int weir_outlet_start(struct weir *w, struct weir_outlet end,
		      struct weir_future **out);

#endif /* WEIR_STREAM_INTERNAL_H */
