/* SPDX-License-Identifier: MIT */
/*
 * Configuration: Java .properties files in UTF-8, and watches that follow their
 * changes. None of it needs a context or the module.
 *
 * In a value, ${key} is another key's value, ${key:default} allows for its
 * absence, and $${ is a plain ${. A failure's sentence begins with FILE:LINE.
 */
#ifndef WEIR_CONFIG_API_H
#define WEIR_CONFIG_API_H

#include <stdio.h>
#include <weir_schedule.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Of a file, and again of all the text that its placeholders stand for. */
#define WEIR_CONFIG_BYTES_MAX (16 << 20)
/* Of placeholders that contain or lead to one another. */
#define WEIR_CONFIG_DEPTH_MAX 64
/* Of the configurations in a pickup folder. */
#define WEIR_CONFIG_FILES_MAX 1024

/* Snapshots */

/* It never changes, and owns its strings. NULL reads as one with no keys. */
struct weir_config;

struct weir_property {
	const char *key;
	const char *value; /* with escapes and placeholders resolved */
	unsigned int line; /* where the key's last definition begins */
};

/* -EILSEQ for bad bytes, -EINVAL for bad syntax, -EFBIG or -ELOOP past a limit. */
int weir_config_load(const char *path, struct weir_config **out);
/* @file is what messages call the text. */
int weir_config_parse(const char *file, const void *text, size_t len,
		      struct weir_config **out);
/* Takes another reference, and returns @config. */
struct weir_config *weir_config_hold(struct weir_config *config);
/* Releases a reference. NULL is ignored. */
void weir_config_put(struct weir_config *config);

/* The name that messages call it by. @config owns it. */
const char *weir_config_file(const struct weir_config *config);
/* NULL if there is no such key. */
const struct weir_property *weir_config_find(const struct weir_config *config,
					     const char *key);
/*
 * Of the keys that begin with @prefix, in byte order: the one after @after, or
 * the first if that is NULL. Returns NULL after the last.
 */
const struct weir_property *weir_config_next(const struct weir_config *config,
					     const char *prefix,
					     const struct weir_property *after);
/* Sorted key=value lines that read back the same, and are safe on a terminal. */
int weir_config_write(const struct weir_config *config, FILE *out);

/* Typed values */

enum weir_value_type {
	WEIR_VALUE_INTEGER, /* -12 */
	WEIR_VALUE_BOOLEAN, /* true, yes, on; false, no, off */
	WEIR_VALUE_DURATION, /* 1.5s, as nanoseconds */
	WEIR_VALUE_SIZE, /* 64KiB, as bytes */
	WEIR_VALUE_MODE, /* 0660 */
	WEIR_VALUE_GROUP, /* a name or a number */
	WEIR_VALUE_OVERFLOW, /* enum weir_overflow: discard-oldest */
	WEIR_VALUE_POLICY, /* enum weir_policy: caller-runs */
	WEIR_VALUE_USER, /* a name or a number */
};

/* For text from anywhere, such as an option. It allows no space round it. */
int weir_value_parse(enum weir_value_type type, const char *text,
		     int64_t *value);
/* The word for a boolean, an overflow or a policy; NULL if there is none. */
const char *weir_value_name(enum weir_value_type type, int64_t value);

/* The value of @key, which @config owns, or else @fallback. */
const char *weir_config_string(const struct weir_config *config,
			       const char *key, const char *fallback);
/*
 * These ignore spaces round the value. They return 1; or 0 if there is no such
 * key; or -EINVAL. Only 1 changes *@value, so start it as the default.
 */
int weir_config_value(const struct weir_config *config, const char *key,
		      enum weir_value_type type, int64_t *value);
int weir_config_integer(const struct weir_config *config, const char *key,
			int64_t min, int64_t max, int64_t *value);
int weir_config_boolean(const struct weir_config *config, const char *key,
			bool *value);
int weir_config_duration(const struct weir_config *config, const char *key,
			 int64_t *ns);
int weir_config_size(const struct weir_config *config, const char *key,
		     uint64_t *bytes);
int weir_config_mode(const struct weir_config *config, const char *key,
		     mode_t *mode);
/* *@place is that of the value in @words, a list that ends with NULL. */
int weir_config_choice(const struct weir_config *config, const char *key,
		       const char *const *words, unsigned int *place);
/* *@text is for the caller to free(). This one can also give -ENOMEM. */
int weir_config_text(const struct weir_config *config, const char *key,
		     char **text);

/* Checks of the program's own */

/* Makes "FILE:LINE: KEY: ..." the last error, and returns -EINVAL. */
int weir_config_fail(const struct weir_config *config, const char *key,
		     const char *format, ...)
	__attribute__((__format__(__printf__, 3, 4)));
/* Which of @known, a list that ends with NULL, @word may be a slip for; or NULL. */
const char *weir_config_suggest(const char *word, const char *const *known);
/* Fails, with any suggestion, unless each key under @prefix goes on as in @known. */
int weir_config_check_keys(const struct weir_config *config, const char *prefix,
			   const char *const *known);

/*
 * Both fill in all of @settings but its size, with a bit in @fields for each key
 * that is there. They read PREFIX.capacity, .mode and .group, and for a queue or
 * topic .overflow.
 */
int weir_config_settings(const struct weir_config *config, const char *prefix,
			 enum weir_type type, struct weir_settings *settings);
/* Also PREFIX.core-workers, .max-workers, .keep-alive and .policy. */
int weir_config_executor_settings(const struct weir_config *config,
				  const char *prefix,
				  struct weir_executor_settings *settings);
/*
 * Reads PREFIX.cron and .zone; or .every or .fixed-delay, and .after; and
 * .paused. *@out is for the caller to free(), or NULL if they give no trigger.
 */
int weir_config_trigger(const struct weir_config *config, const char *prefix,
			struct weir_trigger **out);

/* Watches */

struct weir_watch;
struct weir_listener;

/* The path is a pickup folder: NAME.properties is the configuration NAME. */
#define WEIR_WATCH_FOLDER (1U << 0)
/* Start no thread: the program calls weir_watch_dispatch(). */
#define WEIR_WATCH_NO_THREAD (1U << 1)
/* The path need not exist yet. */
#define WEIR_WATCH_OPTIONAL (1U << 2)
/* Start whatever is wrong with the path or the file, and report that. */
#define WEIR_WATCH_LENIENT (1U << 3)

/* Zero in any field but @size asks for its default. */
struct weir_watch_opts {
	size_t size; /* sizeof(struct weir_watch_opts) */
	void *arg;
	/* For a file that is bad or gone. By default a line on standard error. */
	void (*on_error)(void *arg, int error, const char *message);
	void *reserved;
	int64_t wait_ns; /* at the start, for a file that is being written; 5 s */
	uint32_t flags;
	uint32_t reserved32;
};

/*
 * Reads the initial values. A lone file that is bad, or still being written
 * (-EBUSY), fails the call; one in a folder is reported and left out. A forked
 * child can only get the values as they were, and close the watch.
 */
int weir_watch_create(const char *path, const struct weir_watch_opts *opts,
		      struct weir_watch **out);
/* Removes its listeners. Snapshots stay valid. Not for a callback to call. */
void weir_watch_close(struct weir_watch *watch);

/*
 * The newest good snapshot, for the caller to put; NULL if there is none. @name
 * is NULL for a lone file. It takes no lock and never waits.
 */
struct weir_config *weir_watch_get(struct weir_watch *watch, const char *name);

/* With WEIR_WATCH_NO_THREAD: readable while a dispatch has work. @watch keeps it. */
int weir_watch_fd(struct weir_watch *watch);
/*
 * Takes up changes and runs the callbacks, waiting up to @timeout_ns for one.
 * Returns how many configurations changed, or -EINTR.
 */
int weir_watch_dispatch(struct weir_watch *watch, int64_t timeout_ns);

/*
 * The callbacks of a watch run one at a time. They may get snapshots and remove
 * listeners; adding one, or dispatching, gives -EDEADLK. Their arguments last
 * until they return. Each may be NULL, and its @name is NULL for a lone file.
 */
struct weir_listener_opts {
	size_t size; /* sizeof(struct weir_listener_opts) */
	void *arg;
	const char *name; /* the one configuration of a folder to hear of; all */
	const char *prefix; /* hear only of changes to keys that begin so */
	/*
	 * Before anything changes. A negative errno refuses the whole file, and
	 * weir_last_error() is reported: see weir_config_fail().
	 */
	int (*check)(void *arg, const char *name, struct weir_config *config);
	/* For each key that changed, in order. @value is NULL if it was removed. */
	void (*on_key)(void *arg, const char *name, const char *key,
		       const char *value);
	/* Once for a change. @config is NULL if its file has left the folder. */
	void (*on_change)(void *arg, const char *name,
			  struct weir_config *config);
	void *reserved;
};

/*
 * Calls back with the present values before it returns, or fails as @check does.
 * The watch owns the listener, and @out may be NULL.
 */
int weir_watch_listen(struct weir_watch *watch,
		      const struct weir_listener_opts *opts,
		      struct weir_listener **out);
/* No callback of its own begins, or is running in another thread, after this. */
void weir_listener_remove(struct weir_listener *listener);

/*
 * Listeners that keep an object's settings as the keys under "PREFIX." say, in
 * the configuration @name. When a key is removed, its setting goes back to what
 * it was before the binding. If any object refuses, the whole file is refused.
 * Remove the listener before closing the object.
 */
int weir_watch_bind_queue(struct weir_watch *watch, const char *name,
			  const char *prefix, struct weir_queue *q,
			  struct weir_listener **out);
int weir_watch_bind_pool(struct weir_watch *watch, const char *name,
			 const char *prefix, struct weir_pool *p,
			 struct weir_listener **out);
int weir_watch_bind_executor(struct weir_watch *watch, const char *name,
			     const char *prefix, struct weir_executor *ex,
			     struct weir_listener **out);
/* @fallback is copied, and is for when the keys give no trigger. NULL pauses. */
int weir_watch_bind_schedule(struct weir_watch *watch, const char *name,
			     const char *prefix, struct weir_schedule *job,
			     const struct weir_trigger *fallback,
			     struct weir_listener **out);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_CONFIG_API_H */
