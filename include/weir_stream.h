/* SPDX-License-Identifier: MIT */
/*
 * Streams: lazy chains of a source, steps and an end. The end pulls, so nothing
 * is read or made before there is room for it.
 *
 * Streams. A step or an end takes over the streams that it is given, even if it
 * fails; only "next" leaves its stream with the caller. A source or step that
 * cannot be made returns a stream that stands for the error. Later steps pass
 * that on and the end returns it, so only the end needs checking. A stream is
 * for one thread at a time, and stays with the parent after a fork.
 *
 * Items. The chain owns its items, and lends them to callbacks. Whatever is
 * attached to an item, such as the message that it came from, stays valid until
 * the item and all that was made of it have left the chain. Then it is released,
 * once. Only "next", "find" and "collect" hand an item to the caller.
 *
 * Errors. A callback fails by returning a negative errno. The error travels on
 * in its item's place, past the other steps, to a "recover" or to the end.
 */
#ifndef WEIR_STREAM_H
#define WEIR_STREAM_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEIR_STREAM_DEPTH_MAX 256 /* steps, with those of flattened streams */
#define WEIR_STREAM_AHEAD_MAX 65536
#define WEIR_STREAM_BATCH_MAX 1048576

struct weir_executor;
struct weir_stream;

/* Items */

/* A step may change any of the fields above @claims. */
struct weir_item {
	int64_t value;
	void *data;
	size_t len;
	uint64_t tag;
	const struct weir_item *parts; /* of a batch or a pair */
	size_t count;

	struct weir_claim *claims; /* what is attached */
	void *reserved;
};

/* Attaches @len new bytes, and points data and len at them. NULL without memory. */
void *weir_item_alloc(struct weir_item *item, size_t len);
/* Attaches @object. If that fails, it is released at once. */
int weir_item_attach(struct weir_item *item, void *object,
		     void (*release)(void *object));
/* The message that it came from, or NULL. For a batch or pair, ask its parts. */
const struct weir_msg *weir_item_msg(const struct weir_item *item);

/*
 * Each releases an item that the caller was handed, and does to its messages
 * what the queue's call of that name does. Any thread may call them, even after
 * the stream is closed. They leave the item empty, and ignore an empty one.
 */
void weir_item_ack(struct weir_item *item);
void weir_item_nack(struct weir_item *item);
void weir_item_untake(struct weir_item *item);

/* Callbacks */

/* Fills or changes the item. */
typedef int weir_item_fn(void *arg, struct weir_item *item);
/* Only looks. As a predicate, it returns 1 or 0. */
typedef int weir_look_fn(void *arg, const struct weir_item *item);
/*
 * Starts work on the item, which stays in place until the future in *out ends.
 * The chain takes that future over, and makes its result the item's value or
 * error. With *out left NULL, the item is ready as it is.
 */
typedef int weir_start_fn(void *arg, struct weir_item *item,
			  struct weir_future **out);
/* Returns a stream, which may point into the item and what is attached to it. */
typedef struct weir_stream *weir_expand_fn(void *arg, struct weir_item *item);
/* Moves *state on. */
typedef int weir_unfold_fn(void *arg, int64_t *state, struct weir_item *item);
typedef int weir_fold_fn(void *arg, int64_t *state,
			 const struct weir_item *item);

/* Sources. They copy no bytes: what their items point to must outlive those. */

/* Ends at once. */
struct weir_stream *weir_stream_empty(void);
/* Gives a copy of @item, and then ends. */
struct weir_stream *weir_stream_once(const struct weir_item *item);
/* Endless: gives copies of @item. */
struct weir_stream *weir_stream_repeat(const struct weir_item *item);
/* Gives @error, which is negative, and then ends. */
struct weir_stream *weir_stream_error(int error);
/* Each item has an element as its data and len, and the index as its value. */
struct weir_stream *weir_stream_array(const void *base, size_t count,
				      size_t size);
/* An array of items, such as the parts of a batch. */
struct weir_stream *weir_stream_items(const struct weir_item *items,
				      size_t count);
/* The values from @from up to but not @to. With WEIR_FOREVER it has no end. */
struct weir_stream *weir_stream_range(int64_t from, int64_t to);
/* Endless: @fn fills each item. */
struct weir_stream *weir_stream_generate(weir_item_fn *fn, void *arg);
/* @fn fills an item and returns 1, or returns 0 for the end. */
struct weir_stream *weir_stream_unfold(int64_t state, weir_unfold_fn *fn,
				       void *arg);
/* @fn starts each item. -EPIPE, from it or its future, is the end. */
struct weir_stream *weir_stream_supply(weir_start_fn *fn, void *arg);
/*
 * Takes the futures over, and gives their results in the order in which they end
 * from now on. An item's tag is its future's index.
 */
struct weir_stream *weir_stream_futures(struct weir_future *const *futures,
					size_t count);
/*
 * The messages of a queue or subscription, as data, len and tag, until it ends.
 * Each is acknowledged when the end of the chain has dealt with it or a filter
 * has dropped it, nacked if it ends in an error, and otherwise put back. The
 * stream keeps @q open for as long as it needs it.
 */
struct weir_stream *weir_stream_queue(struct weir_queue *q);

/* Steps */

/* @fn changes each item in place. */
struct weir_stream *weir_stream_map(struct weir_stream *s, weir_item_fn *fn,
				    void *arg);
/*
 * These two work on up to @ahead items at once, and keep their order. The first
 * runs @fn on the threads of @ex, which must outlive the stream.
 */
struct weir_stream *weir_stream_map_on(struct weir_stream *s,
				       struct weir_executor *ex, size_t ahead,
				       weir_item_fn *fn, void *arg);
struct weir_stream *weir_stream_map_future(struct weir_stream *s, size_t ahead,
					   weir_start_fn *fn, void *arg);
/* Gives the items of the stream that @fn makes of each item, in order. */
struct weir_stream *weir_stream_flatten(struct weir_stream *s,
					weir_expand_fn *fn, void *arg);
/* The same, with up to @ahead streams open and working on their first items. */
struct weir_stream *weir_stream_flatten_ahead(struct weir_stream *s,
					      size_t ahead, weir_expand_fn *fn,
					      void *arg);
/* Drops the items for which @fn returns 0. */
struct weir_stream *weir_stream_filter(struct weir_stream *s, weir_look_fn *fn,
				       void *arg);
/* @fn changes the item and returns 1, or returns 0 to drop it. */
struct weir_stream *weir_stream_filter_map(struct weir_stream *s,
					   weir_item_fn *fn, void *arg);
/* Ends after @count items, and closes @s. */
struct weir_stream *weir_stream_take(struct weir_stream *s, uint64_t count);
/* Ends at the first item for which @fn returns 0, and puts that one back. */
struct weir_stream *weir_stream_take_while(struct weir_stream *s,
					   weir_look_fn *fn, void *arg);
/*
 * Each gives items that have from 1 to @count parts. A batch is cut short by the
 * end, by an error, and by a queue that cannot go on until it is dealt with.
 */
struct weir_stream *weir_stream_batch(struct weir_stream *s, size_t count);
/* Also cut @span_ns after its first part came. */
struct weir_stream *weir_stream_batch_within(struct weir_stream *s,
					     size_t count, int64_t span_ns);
/* Also cut before an item for which @fits returns 0. @batch is never empty. */
struct weir_stream *weir_stream_batch_while(
	struct weir_stream *s, size_t count,
	int (*fits)(void *arg, const struct weir_item *batch,
		    const struct weir_item *item),
	void *arg);
/* Closes @a at its end, and goes on with @b. Joining many adds no depth. */
struct weir_stream *weir_stream_concat(struct weir_stream *a,
				       struct weir_stream *b);
/* Gives items that have a part from each, until either ends. */
struct weir_stream *weir_stream_zip(struct weir_stream *a,
				    struct weir_stream *b);
/*
 * @fn gets each error, with its item as the failure left it. It returns 1 to pass
 * the item on after all, 0 to nack it and go on, or an error.
 */
struct weir_stream *weir_stream_recover(struct weir_stream *s,
					int (*fn)(void *arg, int error,
						  struct weir_item *item),
					void *arg);
/* Closes @s at its first end or error, and from then on gives only the end. */
struct weir_stream *weir_stream_fuse(struct weir_stream *s);

/* Returns 0, or the error that @s stands for. */
int weir_stream_check(const struct weir_stream *s);

/* Ends */

/*
 * Returns 1 and an item, 0 at the end, or an error. After an error, a timeout or
 * a signal the stream can be asked again; what it has started goes on.
 */
int weir_stream_next(struct weir_stream *s, struct weir_item *item,
		     int64_t timeout_ns);

/*
 * The others run the chain to its end or first error, whatever signals come, and
 * close it. Except for "find", they return how many items they dealt with.
 */

/* Calls @fn for each item. */
int64_t weir_stream_for_each(struct weir_stream *stream, weir_look_fn *fn,
			     void *arg);
/* Only pulls the items, for what the steps do with them. */
int64_t weir_stream_consume(struct weir_stream *s);
/* *state is the first state, and then the result. */
int64_t weir_stream_fold(struct weir_stream *s, int64_t *state,
			 weir_fold_fn *fn, void *arg);
/*
 * Copies the items, with their len bytes and their parts, to the parts of @all.
 * Fails with -E2BIG if there are more than @max. Release @all after a failure
 * too: it has the items that were dealt with until then.
 */
int64_t weir_stream_collect(struct weir_stream *s, size_t max,
			    struct weir_item *all);
/* Returns 1 and the first item for which @fn does, or 0. It drops those before. */
int weir_stream_find(struct weir_stream *s, weir_look_fn *fn, void *arg,
		     struct weir_item *item);

/* Terminate the queue at the stream's end, but not after an error. */
#define WEIR_THEN_TERMINATE (1U << 0)

/* Sends each item's bytes, or its value if it has neither data nor parts. */
int64_t weir_stream_send(struct weir_stream *s, struct weir_queue *q,
			 unsigned int flags);
/*
 * Cancels the chain's futures and tasks, waits for those that cannot be, and
 * releases its items. NULL is ignored.
 */
void weir_stream_close(struct weir_stream *s);

/*
 * The same ends as futures. The chain runs inside weir_dispatch() and the waits
 * and polls of @w, so its callbacks should not wait. What the arguments point to
 * must stay valid, and the stream be left alone, until the future ends.
 *
 * Cancelling a "next" loses no item. The others have to close the chain first,
 * so weir_future_cancel() returns -EALREADY, and then they end with -ECANCELED.
 */
int weir_stream_next_async(struct weir *w, struct weir_stream *s,
			   struct weir_item *item, struct weir_future **out);
int weir_stream_for_each_async(struct weir *w, struct weir_stream *s,
			       weir_look_fn *fn, void *arg,
			       struct weir_future **out);
int weir_stream_consume_async(struct weir *w, struct weir_stream *s,
			      struct weir_future **out);
int weir_stream_fold_async(struct weir *w, struct weir_stream *s,
			   int64_t *state, weir_fold_fn *fn, void *arg,
			   struct weir_future **out);
int weir_stream_collect_async(struct weir *w, struct weir_stream *s, size_t max,
			      struct weir_item *all, struct weir_future **out);
int weir_stream_find_async(struct weir *w, struct weir_stream *s,
			   weir_look_fn *fn, void *arg, struct weir_item *item,
			   struct weir_future **out);
int weir_stream_send_async(struct weir *w, struct weir_stream *s,
			   struct weir_queue *q, unsigned int flags,
			   struct weir_future **out);
int weir_stream_close_async(struct weir *w, struct weir_stream *s,
			    struct weir_future **out);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_STREAM_H */
