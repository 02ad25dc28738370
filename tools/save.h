/* SPDX-License-Identifier: MIT */
/* A save that is under way. */
#ifndef WEIR_TOOLS_SAVE_H
#define WEIR_TOOLS_SAVE_H

#include "carry.h"

struct subject {
	char name[WEIR_NAME_SIZE];
	char pool[WEIR_NAME_SIZE];
	struct weir_ioc_info info;
	bool saved;
	uint64_t number; /* among those that are */
	uint64_t outgoing; /* a topic's turn, if the file has that message */
};

struct saving {
	struct savefile_writer *writer;
	int64_t began; /* on CLOCK_MONOTONIC; delays count from here */
	bool incomplete;

	/* The name space that it has got to. */
	const char *space;
	int device;
	struct subject *subjects; /* oldest first */
	size_t count;
	uint64_t buffers;
	void *written; /* a tree of the buffers in the file, by pool and cell */
};

__attribute__((format(printf, 3, 4))) void leave_out(struct saving *saving,
						     const char *name,
						     const char *format, ...);
/* Returns -ENOENT if the object has gone, or another has its name. */
int reopen(const struct saving *saving, const char *name, uint64_t id);
struct subject *find_subject(const struct saving *saving, uint64_t id);

/* save_object.c */
bool save_object(struct saving *saving, struct subject *subject);

/* save_contents.c */
void save_contents(struct saving *saving, struct subject *subject);

#endif /* WEIR_TOOLS_SAVE_H */
