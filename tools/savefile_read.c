// SPDX-License-Identifier: MIT
/* The parser of saved files. It takes any bytes, and allocates nothing. */
#include <endian.h>
#include <limits.h>
#include <linux/weir.h>
#include <string.h>
#include <zlib.h>

#include "savefile.h"

#define DAMAGED "it is truncated or damaged"
#define NONSENSE "its records make no sense"
#define TOO_NEW "it needs a later release of weir"

#define AFTER(type) (1U << RECORD_##type)
#define IN_OBJECT (AFTER(OBJECT) | AFTER(TIMER) | AFTER(DRAIN))
#define IN_CONTENTS (AFTER(CONTENTS) | AFTER(BUFFER) | AFTER(MESSAGE))
#define IN_FILE (AFTER(SAVE) | AFTER(SPACE) | IN_OBJECT | IN_CONTENTS)

static const struct {
	unsigned int follows; /* bit 0 is the file's head */
	unsigned int wide; /* the fields that may need more than 32 bits */
	unsigned int fields;
	size_t text_sizes[RECORD_TEXTS]; /* the most, with the NUL */
} rules[RECORD_TYPES] = {
	[RECORD_SAVE] = { 1, 0x3, 2, {} },
	[RECORD_END] = { IN_FILE, 0, 1, {} },
	[RECORD_SPACE] = { IN_FILE, 0, 3, { WEIR_NAME_SIZE } },
	[RECORD_OBJECT] = { AFTER(SPACE) | IN_OBJECT,
			    1 << 8 | 1 << 12 | 1 << 17,
			    RECORD_FIELDS,
			    { WEIR_NAME_SIZE, WEIR_NAME_SIZE, WEIR_NAME_SIZE,
			      WEIR_NAME_SIZE } },
	[RECORD_TIMER] = { IN_OBJECT,
			   0x6,
			   4,
			   { WEIR_NAME_SIZE, WEIR_TIMER_TASK_SIZE } },
	[RECORD_DRAIN] = { IN_OBJECT, 0x4, 3, { PATH_MAX } },
	[RECORD_CONTENTS] = { IN_OBJECT | IN_CONTENTS, 0, 2, {} },
	[RECORD_BUFFER] = { IN_CONTENTS, 0, 0, {} },
	[RECORD_MESSAGE] = { IN_CONTENTS, 0x38, 6, {} },
};

static uint64_t read_number(const uint8_t *bytes)
{
	uint64_t number;

	memcpy(&number, bytes, sizeof(number));
	return le64toh(number);
}

const char *savefile_check_head(const void *bytes, size_t len)
{
	struct savefile_head head;

	if (len < sizeof(head))
		return DAMAGED;
	memcpy(&head, bytes, sizeof(head));
	if (memcmp(head.magic, SAVEFILE_MAGIC, sizeof(head.magic)) != 0)
		return "it is not a file that weir save wrote, or it is damaged";
	if (le64toh(head.version) != SAVEFILE_VERSION)
		return TOO_NEW ", or it is damaged";
	return NULL;
}

/* Fields that are missing are zero, and those that are unknown are ignored. */
static bool read_record(struct savefile_reader *reader, struct record *record)
{
	size_t left = reader->end - reader->next, fields;
	struct record_head head;

	if (left < sizeof(head))
		return false;
	memcpy(&head, reader->next, sizeof(head));
	reader->next += sizeof(head);
	fields = le16toh(head.fields);
	*record = (struct record){ .type = le16toh(head.type),
				   .len = le32toh(head.len) };
	if (left - sizeof(head) < fields * sizeof(uint64_t) + record->len)
		return false;
	for (size_t i = 0; i < fields && i < RECORD_FIELDS; i++)
		record->fields[i] =
			read_number(reader->next + i * sizeof(uint64_t));
	reader->next += fields * sizeof(uint64_t);
	record->data = reader->next;
	reader->next += record->len;
	return true;
}

/* Names are printed in reports, and a space's is part of a path. */
static bool is_plain(const char *name)
{
	for (; *name; name++) {
		if (*name <= ' ' || *name > '~' || *name == '/')
			return false;
	}
	return true;
}

static bool split_texts(struct record *record)
{
	const size_t *sizes = rules[record->type].text_sizes;

	for (size_t i = 0; i < RECORD_TEXTS && sizes[i]; i++) {
		const char *text = record->data;
		size_t len = strnlen(text, record->len);

		if (len == record->len || len >= sizes[i] ||
		    (sizes[i] == WEIR_NAME_SIZE && !is_plain(text)))
			return false;
		record->texts[i] = text;
		record->data = text + len + 1;
		record->len -= len + 1;
	}
	return true;
}

static bool fields_fit(const struct record *record)
{
	for (unsigned int i = 0; i < rules[record->type].fields; i++) {
		if (record->fields[i] > UINT32_MAX &&
		    !(rules[record->type].wide >> i & 1))
			return false;
	}
	return true;
}

/* Does it refer only to what has come before it? */
static bool count_in(struct savefile_reader *reader,
		     const struct record *record)
{
	switch (record->type) {
	case RECORD_END:
		return reader->next == reader->end;
	case RECORD_SPACE:
		reader->objects = 0;
		reader->buffers = 0;
		return true;
	case RECORD_OBJECT:
		reader->objects++;
		return record->texts[TEXT_NAME] && *record->texts[TEXT_NAME];
	case RECORD_CONTENTS:
		return record->contents.object < reader->objects;
	case RECORD_BUFFER:
		reader->buffers++;
		return record->len <= WEIR_MAX_BUF_SIZE;
	case RECORD_MESSAGE:
		return record->message.buffer <= reader->buffers &&
		       record->message.state <= UINT16_MAX &&
		       record->len <= WEIR_MAX_MSG_SIZE + WEIR_TASK_NAME_SIZE;
	default:
		return true;
	}
}

const char *savefile_next(struct savefile_reader *reader, struct record *record)
{
	do {
		if (!read_record(reader, record))
			return NONSENSE;
		reader->skipped += record->type >= RECORD_OPTIONAL;
	} while (record->type & RECORD_OPTIONAL);

	if (record->type >= RECORD_TYPES)
		return TOO_NEW;
	if (!(rules[record->type].follows >> reader->last & 1) ||
	    !split_texts(record) || !fields_fit(record) ||
	    !count_in(reader, record))
		return NONSENSE;
	reader->last = record->type;
	return NULL;
}

const char *savefile_open(struct savefile_reader *reader, const void *bytes,
			  size_t len)
{
	const char *reason = savefile_check_head(bytes, len);
	const uint8_t *start = bytes;
	struct savefile_reader trial;
	struct record record = {};

	if (reason)
		return reason;
	/* The last field of the last record is the checksum of all before it. */
	if (read_number(start + len - sizeof(uint64_t)) !=
	    crc32_z(0, bytes, len - sizeof(uint64_t)))
		return DAMAGED;
	trial = (struct savefile_reader){
		.next = start + sizeof(struct savefile_head),
		.end = start + len,
	};
	*reader = trial;
	while (!reason && record.type != RECORD_END)
		reason = savefile_next(&trial, &record);
	return reason;
}
