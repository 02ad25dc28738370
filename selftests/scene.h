/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For cases that need the module and several processes: a queue of numbers, and
 * child processes, the actors, that use it. Each case is a process of its own,
 * so the scene is a global that actors inherit.
 */
#ifndef WEIR_SELFTESTS_SCENE_H
#define WEIR_SELFTESTS_SCENE_H

#include <errno.h>
#include <linux/weir.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "door.h"

/* Names that begin like this are removed when the case ends. */
#define SCENE_NAME "selftest.scene"
#define SCENE_DOORS 4
#define KILLED (128 + SIGKILL)

struct scene {
	struct weir *w;
	struct weir_queue *q; /* mapped */
	const struct door *door; /* under test */
	struct handle h; /* on @q, through @door */
	struct weir_pool *pool; /* see buffers.h */
	struct weir_topic *topic;
};

extern struct scene scene;
extern const struct door *const scene_doors[SCENE_DOORS];

void scene_begin(const struct door *door);
void scene_remove_names(void);

/* Unless @opts say otherwise, it has room for four numbers. */
int scene_try_create(const char *name, struct weir_queue_opts opts,
		     struct weir_queue **out);
/* Replaces the scene's queue. */
void scene_create(const char *name, struct weir_queue_opts opts);
#define OPTS(...) ((struct weir_queue_opts){ __VA_ARGS__ })
/* Replaces scene.h with a handle on @q, and closes @q. */
void scene_use(struct weir_queue *q);
struct weir_queue *scene_dup(unsigned int flags);

/* These use scene.h, the door under test. */
int scene_send(uint64_t number, int64_t timeout);
/* Returns the number, or an error. */
int64_t scene_recv(int64_t timeout);
/* The next message must be @number. */
struct weir_msg scene_take(uint64_t number);

/* These use scene.q, and do not wait. */
void scene_fill(uint64_t first, unsigned int count);
/* Acknowledges the next message, which must be this one. */
void scene_expect(uint64_t number, unsigned int deliveries);
/* The queue must be empty, and have room for exactly @cells messages. */
void scene_expect_room(unsigned int cells);

/* A child that exits with 0 if @act returns. */
pid_t actor_start(void (*act)(void));
/* The same, but returns only once @act has called actor_pause(). */
pid_t actor_start_paused(void (*act)(void));
void actor_pause(void);
/* Lets a paused actor run to its end, which must be a good one. */
void actor_finish(pid_t actor);
/* An act: takes message 1, pauses, and acknowledges it. */
void actor_hold_one(void);
/* Then waits to be killed: its exit would hide an ack that woke nobody. */
void actor_hold_one_and_stay(void);

/* Changes the effective ids, and so gives up or regains all capabilities. */
void scene_become(uid_t uid, gid_t gid);
/* Returns the result or a negative errno. */
long scene_ioctl(int fd, unsigned long cmd, const void *arg);
void scene_write_file(const char *path, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The number on the line that begins with @label; with "", on the first. */
long scene_read_file(const char *path, const char *label);

#define CHECK_SAYS(text) CHECK(strstr(weir_last_error(), text))
#define CHECK_ERRNO(error, call) CHECK_EQ(error, (call) < 0 ? errno : 0)

#endif /* WEIR_SELFTESTS_SCENE_H */
