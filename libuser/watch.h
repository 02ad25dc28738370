/* SPDX-License-Identifier: MIT */
/* A watch on property files, and the calls between its parts. */
#ifndef WEIR_WATCH_H
#define WEIR_WATCH_H

#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "properties.h"

/* watch_trail.c: inotify watches on every step of a path */

struct weir_notifier {
	int fd;
	struct weir_text wds; /* ints: those that this survey has asked for */
	struct weir_text old_wds;
	ktime_t survey_at; /* when to follow every path again */
};

/* Where a path led. */
struct weir_trail {
	int error;
	int wd; /* of the file or folder at its end, or -1 */
	int parent_wd; /* of the folder that has or lacks @leaf, or -1 */
	char leaf[NAME_MAX + 1];
	dev_t dev;
	ino_t ino;
};

void weir_notifier_begin(struct weir_notifier *n);
void weir_notifier_end(struct weir_notifier *n);
void weir_notifier_retry(struct weir_notifier *n, int64_t after_ns);
void weir_trail_follow(struct weir_notifier *n, char real[PATH_MAX],
		       const char *path, mode_t type, struct weir_trail *trail);
bool weir_trail_is_named(const struct weir_trail *trail,
			 const struct inotify_event *event);
int weir_trail_fail(const struct weir_trail *trail, const char *path);

/* watch_source.c: one file */

/* What the events say. It matters only where a lease cannot be had. */
enum weir_writer {
	WEIR_WRITER_UNKNOWN,
	WEIR_WRITER_OPEN,
	WEIR_WRITER_DONE,
};

enum weir_source_state {
	WEIR_SOURCE_IDLE,
	WEIR_SOURCE_CHANGED, /* read it */
	WEIR_SOURCE_BUSY, /* it has a writer: look again when it is due */
	WEIR_SOURCE_READ, /* @text counts, if no event comes until it is due */
	WEIR_SOURCE_ABSENT, /* it is gone, if it is not back when it is due */
};

struct weir_source {
	char *name; /* NULL for a lone file */
	char *path;
	const char *file; /* the end of @path, in a folder */
	bool listed; /* by the folder */
	struct weir_trail trail;
	enum weir_writer writer;
	enum weir_source_state state;
	ktime_t due;
	int64_t backoff_ns;
	struct weir_text text;
	struct weir_config *config; /* the last good one, or NULL */
};

struct weir_source *weir_source_create(const char *name, const char *path);
void weir_source_set(struct weir_source *source, enum weir_source_state state,
		     int64_t after_ns);
void weir_source_notice(struct weir_watch *watch, struct weir_source *source,
			const struct inotify_event *event);
void weir_source_follow(struct weir_watch *watch, struct weir_source *source,
			char real[PATH_MAX]);
void weir_source_read(struct weir_watch *watch, struct weir_source *source);
bool weir_source_settle(struct weir_watch *watch, struct weir_source *source);
int weir_source_fail_busy(const struct weir_source *source);
void weir_source_free(struct weir_source *source);

/* watch_folder.c */

void weir_folder_notice(struct weir_watch *watch,
			const struct inotify_event *event);
void weir_folder_survey(struct weir_watch *watch);
void weir_folder_prune(struct weir_watch *watch);

/* watch_shelf.c: what readers see */

struct weir_shelf_item {
	const char *name;
	struct weir_config *config;
};

struct weir_shelf_side {
	struct weir_shelf_item *items; /* by name */
	size_t count;
	u64 departures;
};

struct weir_shelf {
	u64 arrivals; /* above a bit that says which side is the readers' */
	struct weir_shelf_side sides[2];
};

int weir_shelf_init(struct weir_shelf *shelf, size_t room);
void weir_shelf_publish(struct weir_shelf *shelf,
			struct weir_source *const *sources, size_t count);
void weir_shelf_free(struct weir_shelf *shelf);

/* watch_listener.c */

/* What a binding has beyond a listener's callbacks. Each gets their argument. */
struct weir_binding_ops {
	/* Changes the object wholly or not at all. It and @undo may be NULL. */
	int (*apply)(void *arg, const struct weir_config *config);
	void (*undo)(void *arg); /* the last apply */
	void (*release)(void *arg);
};

int weir_binding_add(struct weir_watch *watch,
		     const struct weir_listener_opts *opts,
		     const struct weir_binding_ops *binding,
		     struct weir_listener **out);
bool weir_listeners_offer(struct weir_watch *watch, struct weir_source *source,
			  struct weir_config *config);
void weir_listeners_sweep(struct weir_watch *watch, bool all);

/* watch.c */

struct weir_watch {
	struct weir_watch_opts opts;
	char *path; /* absolute */
	u64 epoch;
	int timer_fd;
	int poll_fd;
	pthread_t thread;
	bool has_thread;
	struct weir_shelf shelf;

	/* It guards the rest, and is held over callbacks. */
	struct mutex lock;
	pid_t holder;
	bool starting;
	int start_error;
	bool closing;
	struct weir_notifier notifier;
	struct weir_trail folder;
	bool crowded; /* the folder has too many files */
	struct weir_source **sources; /* by name */
	size_t count;
	struct list_head listeners;
};

static inline bool weir_watch_is_folder(const struct weir_watch *watch)
{
	return watch->opts.flags & WEIR_WATCH_FOLDER;
}

int weir_watch_lock(struct weir_watch *watch);
void weir_watch_unlock(struct weir_watch *watch);
void weir_watch_report(struct weir_watch *watch,
		       const struct weir_source *source, int error);

#endif /* WEIR_WATCH_H */
