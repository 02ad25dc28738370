/* SPDX-License-Identifier: MIT */
/*
 * The file that weir save writes. docs/save.md describes it.
 *
 * Every later release must read these files: add types and fields only at the
 * ends of their lists, and let zero mean what their absence did.
 */
#ifndef WEIR_TOOLS_SAVEFILE_H
#define WEIR_TOOLS_SAVEFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAVEFILE_MAGIC "weirsave"
#define SAVEFILE_VERSION 1

/* Little-endian, as is every number in the file. */
struct savefile_head {
	char magic[8];
	uint64_t version;
};

/* Followed by @fields numbers of 64 bits, and then by @len bytes. */
struct record_head {
	uint16_t type;
	uint16_t fields;
	uint32_t len;
};

/* In a type: a reader that does not know it may pass over it. */
#define RECORD_OPTIONAL 0x8000

enum record_type {
	RECORD_SAVE = 1,
	RECORD_END,
	RECORD_SPACE,
	RECORD_OBJECT,
	RECORD_TIMER,
	RECORD_DRAIN,
	RECORD_CONTENTS,
	RECORD_BUFFER,
	RECORD_MESSAGE,
	RECORD_TYPES
};

struct saved_object {
	uint64_t type;
	uint64_t flags;
	uint64_t capacity;
	uint64_t max_capacity;
	uint64_t size;
	uint64_t priorities;
	uint64_t overflow;
	uint64_t max_deliveries;
	uint64_t lease_ns;
	uint64_t uid;
	uint64_t gid;
	uint64_t mode;
	uint64_t identity;
	uint64_t terminated;
	uint64_t crew_flags;
	uint64_t core_workers;
	uint64_t max_workers;
	uint64_t keep_alive_ns;
	uint64_t reply_size;
};

#define RECORD_FIELDS (sizeof(struct saved_object) / sizeof(uint64_t))

/* An object's texts. */
enum {
	TEXT_NAME,
	TEXT_DEAD_LETTER,
	TEXT_POOL,
	TEXT_TOPIC,
	RECORD_TEXTS
};

struct record {
	uint16_t type;
	union {
		uint64_t fields[RECORD_FIELDS];
		struct {
			uint64_t id;
			uint64_t time_ns;
		} save;
		struct {
			uint64_t uid;
			uint64_t gid;
			uint64_t mode;
		} space;
		struct saved_object object;
		struct {
			uint64_t uid;
			uint64_t delay_ns;
			uint64_t period_ns;
			uint64_t priority;
		} timer;
		struct {
			uint64_t uid;
			uint64_t flags;
			uint64_t sync_ns;
		} drain;
		struct {
			uint64_t object; /* from 0, within the space */
			uint64_t ahead;
		} contents;
		struct {
			uint64_t priority;
			uint64_t state;
			uint64_t deliveries;
			uint64_t delay_ns;
			uint64_t buffer; /* from 1, within the space */
			uint64_t tag;
		} message;
	};
	/* The bytes are as many texts as the type has, each with its NUL; then data. */
	const char *texts[RECORD_TEXTS];
	const void *data;
	size_t len;
};

/* savefile_read.c */

struct savefile_reader {
	const uint8_t *next;
	const uint8_t *end;
	/* What has been read so far: in the file, and in this space. */
	uint64_t skipped;
	uint16_t last;
	uint64_t objects;
	uint64_t buffers;
};

/* These return what is wrong, or NULL. The first needs only the start of a file. */
const char *savefile_check_head(const void *bytes, size_t len);
/* Checks all of a file, and leaves @reader at its first record. */
const char *savefile_open(struct savefile_reader *reader, const void *bytes,
			  size_t len);
/* Cannot fail after that, up to RECORD_END. @record points into the bytes. */
const char *savefile_next(struct savefile_reader *reader,
			  struct record *record);

/* savefile_write.c */

struct savefile_writer;

/* Returns NULL after a report. @id makes the names beside @path unique. */
struct savefile_writer *savefile_create(const char *path, uint64_t id);
/* Returns false once a write has failed. */
bool savefile_add(struct savefile_writer *writer, const struct record *record);
/* Puts the file in place, and frees @writer. Returns false after a report. */
bool savefile_finish(struct savefile_writer *writer, bool keep_old);
/* Moves @path to a name that no other file has. Returns false after a report. */
bool savefile_keep(const char *path);
/* Moves @path to @path.restored, in the place of the last such file. */
bool savefile_retire(const char *path);

#endif /* WEIR_TOOLS_SAVEFILE_H */
