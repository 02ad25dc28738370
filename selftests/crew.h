/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For the tests of executors. Every kind has the task "gate", which waits until
 * its number is let through and then returns it.
 */
#ifndef WEIR_SELFTESTS_CREW_H
#define WEIR_SELFTESTS_CREW_H

#include <weir_executor.h>

#include "scene.h"

#define CREW_NUMBERS 64
#define ALL_NUMBERS UINT32_MAX

/* In memory that the workers share. */
struct board {
	atomic_uint open_to;
	atomic_uint runs; /* that have begun, except in the kernel */
	atomic_uint order[CREW_NUMBERS];
	atomic_uint cleanups[CREW_NUMBERS];
	atomic_uint errors; /* that on_error got */
	atomic_int last_error;
	atomic_int worker; /* the thread that began a gate last */
};

struct crew {
	struct weir *w;
	struct weir_executor *ex;
	struct board *board;
	enum weir_executor_kind kind;
	unsigned int flags; /* of the submitter's handle */
	pid_t supervisor;
};

extern struct crew crew;
/* Besides "gate": "echo" replies with its payload, "fail", and "crash". */
extern const struct weir_handler crew_handlers[];

#define CREW(...) ((struct weir_executor_opts){ __VA_ARGS__ })

void crew_begin(enum weir_executor_kind kind, bool local, unsigned int flags);
void crew_end(void);
/* Adds the kind, the handlers and on_error. */
struct weir_executor_opts crew_opts(struct weir_executor_opts opts);
/* Makes crew.ex; a shared one gets a supervisor. */
void crew_create(const char *name, struct weir_executor_opts opts);

void gate_open_to(unsigned int number);
/* Its clean-up counts on the board. */
struct weir_task gate_task(unsigned int number);
int gate_try(unsigned int number, int64_t timeout, struct weir_future **out);
struct weir_future *gate_submit(unsigned int number);
/* Waits for it and releases it. */
int64_t result_of_task(struct weir_future *f);

struct weir_executor_stat crew_stat(void);
void crew_wait_for(unsigned int running, unsigned int queued);
void crew_set(struct weir_executor_settings settings);
#define CREW_SET(...) crew_set((struct weir_executor_settings){ __VA_ARGS__ })
/* Waits until no cell of a shared or kernel executor has a task or a result. */
void crew_wait_for_empty(void);
/* Shuts it down, waits, and checks that its counters add up. */
struct weir_executor_stat crew_finish(void);

/* For the modules that lie beside $WEIR_MODULE. Each returns 0 or an errno. */
int module_load(const char *name);
int module_unload(const char *name);

#endif /* WEIR_SELFTESTS_CREW_H */
