// SPDX-License-Identifier: MIT
/* A stream's life, and the notes that it leaves for its end to wait on. */
#include <stdlib.h>

#include "stream.h"

#define MAX_ERRNO 4095
/* A chain of futures cannot be cancelled between two of its links, but later. */
#define CANCEL_AGAIN_NS (20 * NSEC_PER_MSEC)

/* As in the kernel, the highest addresses stand for errors. */
static bool is_error(const struct weir_stream *s)
{
	return (uintptr_t)s >= (uintptr_t)-MAX_ERRNO;
}

/* The sentence of an error is still the one from when the stream was made. */
int weir_stream_check(const struct weir_stream *s)
{
	if (!s)
		return weir_fail(-EINVAL, "the stream is null");
	return is_error(s) ? (int)(intptr_t)s : 0;
}

struct weir_stream *weir_stream_failed(struct weir_stream *source, int error)
{
	char sentence[256];

	if (source && !is_error(source)) {
		/* Closing makes calls that fail. */
		*stpncpy(sentence, weir_last_error(), sizeof(sentence) - 1) = 0;
		weir_stream_close(source);
		weir_record("%s", sentence);
	}
	return (struct weir_stream *)(intptr_t)error;
}

static struct weir_stream *stream_create(struct weir_stream *source,
					 const struct weir_stream *model,
					 size_t size, size_t extra)
{
	struct weir_stream *s = malloc(size + extra);

	if (!s)
		return weir_stream_failed(source, weir_fail_errno(-ENOMEM));
	memcpy(s, model, size);
	s->source = source;
	s->depth = source ? source->depth + 1 : 0;
	return s;
}

struct weir_stream *weir_stream_create(const struct weir_stream *model,
				       size_t size)
{
	return stream_create(NULL, model, size, 0);
}

/* The step has @extra bytes after the copy. */
struct weir_stream *weir_stream_extend(struct weir_stream *source,
				       const struct weir_stream *model,
				       size_t size, size_t extra)
{
	int ret = weir_stream_check(source);

	if (!ret && source->depth >= WEIR_STREAM_DEPTH_MAX)
		ret = weir_fail(-E2BIG, "a chain may have at most %d steps",
				WEIR_STREAM_DEPTH_MAX);
	return ret ? weir_stream_failed(source, ret) :
		     stream_create(source, model, size, extra);
}

/* Gives @s a stock for claims of @size bytes. */
struct weir_stream *weir_stream_add_stock(struct weir_stream *s, size_t size)
{
	if (is_error(s))
		return s;
	s->stock = weir_stock_create(size);
	return s->stock ? s : weir_stream_failed(s, weir_fail_errno(-ENOMEM));
}

/* These two check an argument, unless an earlier error has to be kept. */
struct weir_stream *weir_stream_require(struct weir_stream *s, bool has,
					const char *what)
{
	if (has || is_error(s))
		return s;
	return weir_stream_failed(s,
				  weir_fail(-EINVAL, "the %s is null", what));
}

struct weir_stream *weir_stream_limit(struct weir_stream *s, size_t number,
				      size_t most, const char *what)
{
	if ((number && number <= most) || is_error(s))
		return s;
	weir_record("the number of %s is %zu, and must be from 1 to %zu", what,
		    number, most);
	return weir_stream_failed(s, -EINVAL);
}

/* All of the chain at once, so that one slow task delays no other cancel. */
bool weir_stream_halt(struct weir_stream *s, struct weir_pull *pull)
{
	bool quiet;

	if (!s)
		return true;
	quiet = weir_stream_halt(s->source, pull);
	return (!s->ops->halt || s->ops->halt(s, pull)) && quiet;
}

/* The source has the newer messages, and each goes back to the front. */
void weir_stream_free(struct weir_stream *s)
{
	if (!s)
		return;
	weir_stream_free(s->source);
	if (s->ops->clear)
		s->ops->clear(s);
	if (s->stock)
		weir_stock_close(s->stock);
	free(s);
}

/* Closes *@s and clears the pointer; or returns false, to be called again. */
bool weir_stream_drop(struct weir_stream **s, struct weir_pull *pull)
{
	if (!weir_stream_halt(*s, pull))
		return false;
	weir_stream_free(*s);
	*s = NULL;
	return true;
}

static int pull_add(struct weir_pull *pull, struct weir_future *f)
{
	struct weir_loop *loop = pull->count ? pull->futures[0]->loop :
					       pull->loop;

	if (loop && f->loop != loop)
		return -EXDEV;
	if (pull->count && pull->futures[pull->count - 1] == f)
		return 0;
	if (pull->count == pull->room) {
		unsigned int room = 2 * pull->room + 4;
		void *futures = reallocarray(pull->futures, room, sizeof(f));

		if (!futures)
			return -ENOMEM;
		pull->futures = futures;
		pull->room = room;
	}
	refcount_inc(&f->refs);
	pull->futures[pull->count++] = f;
	return 0;
}

/* Has the end pull again once @f has ended. Returns the status that says so. */
int weir_pull_await(struct weir_pull *pull, struct weir_future *f)
{
	pull->error = pull_add(pull, f) ?: pull->error;
	return WEIR_PULL_WAIT;
}

/* For a halt: returns whether @f, if there is one, has ended. */
bool weir_pull_cancel(struct weir_pull *pull, struct weir_future *f)
{
	/* In a forked child it never will, and the cancel says so. */
	if (!f || weir_future_has_ended(f) ||
	    weir_future_cancel(f) != -EALREADY)
		return true;
	/* Closing cannot fail, so what cannot be awaited is polled. */
	if (pull_add(pull, f) && weir_future_poll(f))
		return true;
	weir_pull_by(pull, weir_deadline(CANCEL_AGAIN_NS));
	return false;
}

void weir_pull_forget(struct weir_pull *pull)
{
	while (pull->count)
		weir_future_put(pull->futures[--pull->count]);
	pull->deadline = WEIR_DEADLINE_NEVER;
	pull->error = 0;
}

/* Keeps the sentence of @error, which closing the chain would overwrite. */
int weir_pull_explain(struct weir_pull *pull, int error)
{
	free(pull->sentence);
	pull->sentence = strdup(weir_last_error());
	return error;
}

/* Returns the status of an item that @f, which has ended, was to make. */
int weir_pull_result(struct weir_pull *pull, struct weir_future *f,
		     int64_t *value)
{
	if (f->result < 0) {
		pull->op = f->op;
		return max(f->result, INT32_MIN);
	}
	if (value)
		*value = f->result;
	return WEIR_PULL_ITEM;
}
