/* SPDX-License-Identifier: MIT */
/* The restoring of one name space. */
#ifndef WEIR_TOOLS_RESTORE_H
#define WEIR_TOOLS_RESTORE_H

#include "carry.h"

enum fate {
	FATE_DRAFTED,
	FATE_PRESENT, /* the very object, or what this file made of it */
	FATE_TAKEN, /* another object has the name */
	FATE_FAILED,
};

struct item {
	struct record record;
	enum fate fate;
	int error; /* that filling it gave, in an earlier draft */
	bool subscribed;
	size_t parts; /* its messages, timers and drain */
};

struct restoring {
	/* Of the file. */
	uint64_t id;
	uint64_t age_ns;
	bool trusted; /* nobody but the caller and root could have written it */

	const char *space;
	int device;
	struct item **items;
	size_t count;
	void *by_name; /* a tree of the same */

	/* Of this draft. Its reports are printed only if it is the last. */
	int draft;
	FILE *reports;
	bool incomplete;
	struct weir_ioc_buffer *buffers;
	size_t buffer_count;
};

/* Some messages of one object, on their way to the module. */
struct filling {
	struct item *item;
	int fd;
	int pool_fd;
	int error;
	uint8_t *batch;
	size_t len;
	size_t room;
};

/* restore_space.c */
enum status restore_space(struct restoring *restoring,
			  struct savefile_reader *reader);
struct item *find_item(const struct restoring *restoring, const char *name);
__attribute__((format(printf, 3, 4))) void go_without(
	struct restoring *restoring, const struct item *item,
	const char *format, ...);
/* What is left of a delay that began when the file was saved. */
int64_t delay_left(const struct restoring *restoring, uint64_t delay_ns);

/* restore_object.c */
int open_drafted(const struct restoring *restoring, const struct item *item);
int open_related(const struct restoring *restoring, const char *name);
void draft_object(struct restoring *restoring, struct item *item);
int finish_object(const struct restoring *restoring, const struct item *item);

/* restore_user.c */
bool act_as(uid_t uid);
void act_as_self(void);
void restore_timer(struct restoring *restoring, const struct item *item,
		   const struct record *record);
void restore_drain(struct restoring *restoring, const struct item *item,
		   const struct record *record);

/* restore_contents.c */
void begin_filling(struct restoring *restoring, struct filling *filling,
		   const struct record *record);
void add_buffer(struct restoring *restoring, const struct record *record);
void add_message(struct restoring *restoring, struct filling *filling,
		 const struct record *record);
/* Returns false if the object could not be filled. */
bool end_filling(struct filling *filling);

#endif /* WEIR_TOOLS_RESTORE_H */
