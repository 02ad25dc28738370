/* SPDX-License-Identifier: MIT */
/*
 * weir apply. The files' keys become items, each with the state that is wanted
 * and the state that it has. The steps below run in their order here. Each notes
 * its problems and goes on, and nothing is changed unless there are none.
 */
#ifndef WEIR_TOOLS_APPLY_H
#define WEIR_TOOLS_APPLY_H

#include <string.h>
#include <weir_config.h>
#include <weir_executor.h>

#define PLAN_ITEMS_MAX 65536
#define PROPERTIES_SUFFIX ".properties"

/* Each depends only on earlier kinds, and a queue on other queues. */
enum kind {
	KIND_POOL,
	KIND_TOPIC,
	KIND_QUEUE,
	KIND_EXECUTOR,
	KIND_DRAIN,
	KIND_TIMER,
	KINDS
};

enum setting {
	/* These name another object. */
	KEY_POOL,
	KEY_TOPIC,
	KEY_DEAD_LETTER,
	/* These are text too. */
	KEY_FILE,
	KEY_TASK,
	KEY_MESSAGE,
	/* The rest are numbers. */
	KEY_STATE,
	KEY_KIND,
	KEY_CAPACITY,
	KEY_MAX_CAPACITY,
	KEY_MSG_SIZE,
	KEY_BUF_SIZE,
	KEY_OVERFLOW,
	KEY_PRIORITIES,
	KEY_LEASE,
	KEY_MAX_DELIVERIES,
	KEY_ELASTIC,
	KEY_FAIR,
	KEY_ONE_SENDER,
	KEY_ONE_RECEIVER,
	KEY_LAZY,
	KEY_SCRUBBED,
	KEY_CORE_WORKERS,
	KEY_MAX_WORKERS,
	KEY_KEEP_ALIVE,
	KEY_POLICY,
	KEY_GROW_FIRST,
	KEY_MAX_TASKS,
	KEY_PAYLOAD_SIZE,
	KEY_REPLY_SIZE,
	KEY_RAW,
	KEY_SYNC,
	KEY_EVERY,
	KEY_AFTER,
	KEY_PRIORITY,
	KEY_OWNER,
	KEY_GROUP,
	KEY_MODE,
	SETTINGS
};

#define LINKS KEY_FILE
#define TEXTS KEY_STATE

/* Of KEY_SYNC, beside a time or 0 for never. */
#define SYNC_ALWAYS (-1)

struct state {
	enum kind kind;
	bool bound; /* it carries buffers */
	char *text[TEXTS]; /* NULL for none */
	int64_t number[SETTINGS]; /* of KEY_MESSAGE, its length */
};

enum action {
	ACTION_NONE,
	ACTION_CREATE,
	ACTION_CHANGE,
	ACTION_RECREATE,
	ACTION_REMOVE,
};

/* An object, or a drain or a timer on one. */
struct item {
	char name[2 * (WEIR_NAME_MAX + 1)]; /* OBJECT, or OBJECT/TIMER */
	char object[WEIR_NAME_MAX + 1];
	const struct weir_config *config; /* NULL if no file declares it */
	const struct weir_property *first; /* of its keys, by line */
	const struct weir_property *keys[SETTINGS];
	struct item *links[LINKS];
	struct item *host; /* of a drain or a timer */
	struct item *trail; /* the queue before it, while a chain is walked */
	struct state want;
	struct state have;
	uint64_t contents; /* messages, tasks, or buffers that are out */
	enum action action;
	int error; /* why it could not be looked at */
	bool absent; /* it is not to exist */
	bool exists;
	bool terminated;
	bool needed; /* by an item that is declared */
	bool unsound; /* it has a problem, or nothing is known of it */
	bool walked;
	bool ordered;
	bool kept; /* its removal was given up */
	bool failed;
};

struct apply_options {
	const char *prune; /* a pattern, or NULL */
	bool recreate;
	bool dry_run;
};

struct problem;

struct plan {
	struct weir *weir; /* NULL to check the files alone */
	const struct apply_options *options;
	void *index; /* of the items, for tsearch() */
	struct item **items;
	size_t count;
	struct problem *problems;
	size_t problem_count;
	bool surveyed;
};

/* apply_keys.c: the settings, and their values as text */

struct setting_spec {
	const char *name;
	unsigned int kinds; /* a bit for each that has it */
	int form; /* an enum weir_value_type, or one of that file's own */
	uint32_t field; /* WEIR_SET_*; 0 if an object cannot change it */
	uint32_t flag; /* in the options and counters of an object */
	int64_t min;
	int64_t max; /* 0 for no limit */
};

extern const struct setting_spec setting_specs[SETTINGS];
extern const char *const kind_names[KINDS + 1];

bool kind_has(enum kind kind, enum setting setting);
/* Returns 0, or -EINVAL with the library's last error set. */
int setting_read(const struct weir_config *config, const char *key,
		 enum setting setting, struct state *state);
bool setting_differs(const struct item *item, enum setting setting);
uint32_t state_flags(const struct state *state);

/* apply_show.c */

struct shown {
	char text[32];
};

/* Lasts as long as @state and @room. */
const char *setting_text(const struct state *state, enum setting setting,
			 struct shown *room);
/* A line on standard output, with the settings that matter for @action. */
void show_item(const char *verb, const struct item *item, enum action action);

/* apply_items.c */

/* Any kind of object finds an object of any kind. */
struct item *item_find(struct plan *plan, enum kind kind, const char *name);
struct item *item_get(struct plan *plan, enum kind kind, const char *name);
/* Blames the key of @setting, or the item's first, and makes it unsound. */
__attribute__((format(printf, 4, 5))) void item_problem(struct plan *plan,
							struct item *item,
							enum setting setting,
							const char *format,
							...);
/* The library's last error, which is about @property. */
void key_problem(struct plan *plan, const struct weir_config *config,
		 const struct weir_property *property);
/* Reports them by file and line, and returns whether there were any. */
bool plan_report(struct plan *plan);
void plan_free(struct plan *plan);

static inline bool is_object(enum kind kind)
{
	return kind < KIND_DRAIN;
}

static inline bool item_goes(const struct item *item)
{
	return item->action == ACTION_REMOVE || item->action == ACTION_RECREATE;
}

static inline const char *item_timer_name(const struct item *timer)
{
	return timer->name + strlen(timer->object) + 1;
}

/* apply_read.c */
void plan_read(struct plan *plan, const struct weir_config *config);

/* apply_links.c */
void plan_link(struct plan *plan);
void plan_order(struct plan *plan);
void item_check_links(struct plan *plan, struct item *item);

/* apply_live.c */
void item_observe(struct plan *plan, struct item *item);
/* These add items for what exists: all objects; the drain and timers of one. */
void plan_survey(struct plan *plan);
void item_survey(struct plan *plan, struct item *item);

/* apply_shape.c: defaults, and what the module would refuse anywhere */
void item_check_complete(struct plan *plan, struct item *item);
/* What it needs must have its shape already. */
void item_shape(struct plan *plan, struct item *item);

/* apply_rights.c: what it would refuse this caller, here */
bool caller_manages(const struct state *state);
void item_check_rights(struct plan *plan, struct item *item);

/* apply_decide.c */
void plan_prune(struct plan *plan);
void item_decide(struct plan *plan, struct item *item);
void plan_check_removals(struct plan *plan);

/* apply_file.c: a drain's file. Both return NULL, or else what is wrong. */
const char *drain_file_check(const struct item *drain);
const char *drain_file_open(const struct item *drain, int *fd);

/* apply_act.c: each returns NULL, or else what went wrong */
const char *object_create(struct weir *weir, const struct item *item);
/* Gives the settings that differ their values in @state. */
const char *object_change(struct weir *weir, const struct item *item,
			  const struct state *state);
/* Starts a drain or a timer, in the place of any that is there. */
const char *item_attach(struct weir *weir, const struct item *item);
const char *item_remove(struct weir *weir, const struct item *item);

/* apply_run.c */
bool plan_carry_out(struct plan *plan);

/* apply.c */

struct dirent;

/* As scandir(), for the files of a pickup folder. It reports a failure. */
int list_property_files(const char *folder, struct dirent ***entries);
bool apply_configs(struct weir *weir, const struct apply_options *options,
		   struct weir_config *const *configs, size_t count);

/* apply_watch.c: returns true once it is told to stop */
bool apply_watching(struct weir *weir, const struct apply_options *options,
		    const char *path, bool is_folder);

#endif /* WEIR_TOOLS_APPLY_H */
