/* SPDX-License-Identifier: MIT */
/* What a subcommand of weir is, and what all of them share. */
#ifndef WEIR_TOOLS_COMMAND_H
#define WEIR_TOOLS_COMMAND_H

#include <time.h>
#include <weir.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define NSEC_PER_MSEC INT64_C(1000000)
#define NSEC_PER_SEC (1000 * NSEC_PER_MSEC)

/* From 123 on, these mean what they do to xargs, timeout and the shell. */
enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_INCOMPLETE = 3, /* it did what it could, and named the rest */
	STATUS_GAVE_UP = 123,
	STATUS_TIMED_OUT = 124,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct args;
struct option_spec;
struct weir_executor;
struct weir_executor_settings;

struct command {
	const char *name; /* one word, or two */
	const char *operands;
	const char *summary;
	const char *details; /* whole lines for --help, or NULL */
	const struct option_spec *options; /* ends with a zero key, or NULL */
	enum status (*run)(struct args *args);
};

extern const struct command apply_command;
extern const struct command bridge_command;
extern const struct command config_show_command;
extern const struct command create_executor_command;
extern const struct command create_pool_command;
extern const struct command create_queue_command;
extern const struct command create_topic_command;
extern const struct command cron_next_command;
extern const struct command doctor_command;
extern const struct command drain_command;
extern const struct command exec_command;
extern const struct command ls_command;
extern const struct command metrics_command;
extern const struct command namespace_add_command;
extern const struct command namespace_ls_command;
extern const struct command namespace_rm_command;
extern const struct command peek_command;
extern const struct command publish_command;
extern const struct command recv_command;
extern const struct command requeue_command;
extern const struct command restore_command;
extern const struct command rm_command;
extern const struct command save_command;
extern const struct command schedule_add_command;
extern const struct command schedule_list_command;
extern const struct command schedule_rm_command;
extern const struct command schedule_run_command;
extern const struct command send_command;
extern const struct command set_command;
extern const struct command stat_command;
extern const struct command subscribe_command;
extern const struct command terminate_command;
extern const struct command top_command;
extern const struct command work_command;

static inline int64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
	return time_on(CLOCK_MONOTONIC);
}

/* Prints "weir: " and a line on standard error. */
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);
/* Reports weir_last_error(), and returns STATUS_FAILED. */
enum status report_weir_error(void);
/* Reports why exec failed with @error, and returns the shell's status. */
enum status report_exec_error(const char *program, int error);

/* Whatever a name stands for. */
struct object {
	enum weir_type type;
	struct weir_queue *queue; /* of a queue or a topic */
	struct weir_topic *topic;
	struct weir_pool *pool;
	struct weir_executor *executor; /* opened with WEIR_NO_SUBMIT */
};

int open_object(struct weir *weir, const char *name, unsigned int flags,
		struct object *object);
/* Whether @error says that a listed name was removed, replaced or closed to us. */
bool has_gone(int error);
/* The object keeps the descriptor. */
int object_fd(const struct object *object);
/* An object that is not an executor has @overflow in place of the policy. */
int set_object(const struct object *object,
	       const struct weir_executor_settings *settings,
	       enum weir_overflow overflow);
void close_object(const struct object *object);

/* These exit if they fail, so they are not for use while holding messages. */
void *must_have_memory(void *allocated);
void *must_calloc(size_t count, size_t size);
/* Makes room for one more in an array that only this has allocated, from NULL. */
void *must_grow(void *array, size_t count, size_t size);
struct weir *must_open_device(void);
struct object must_open_as(enum weir_type type, const char *name,
			   unsigned int flags);
struct object must_open_object(const char *name, unsigned int flags);
struct weir_queue *must_open_queue(const char *name, unsigned int flags);
struct weir_queue_stat must_stat_queue(struct weir_queue *queue);

#endif /* WEIR_TOOLS_COMMAND_H */
