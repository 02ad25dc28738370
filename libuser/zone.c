// SPDX-License-Identifier: MIT
/* Finding and reading time zones: TZif files, as in RFC 8536. */
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define SYSTEM_ZONE "/etc/localtime"
#define ZONE_NAME_MAX 255
#define ZONE_NAME_CHARS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/"
/* The largest real one has 4 KiB. */
#define ZONE_FILE_MAX (256 << 10)
#define OFFSET_LIMIT (26 * SECS_PER_HOUR)

#define HEADER_SIZE 44
#define TYPE_SIZE 6
#define CUT_SHORT "it is cut short"

struct weir_zone {
	struct weir_rule rule; /* from the last change on */
	u32 count;
	struct {
		s64 time;
		int offset_before;
	} changes[];
};

/* One header of a file, and where its data lies. */
struct block {
	u8 version;
	u32 time_size;
	u32 leap_seconds;
	u32 changes;
	u32 types;
	const u8 *data;
	const u8 *end;
};

static u32 read_be32(const u8 *at)
{
	u32 value;

	memcpy(&value, at, sizeof(value));
	return be32toh(value);
}

static s64 read_time(const struct block *block, u32 index)
{
	const u8 *at = block->data + index * block->time_size;

	if (block->time_size == sizeof(u32))
		return (int32_t)read_be32(at);
	return (u64)read_be32(at) << 32 | read_be32(at + sizeof(u32));
}

/* These return what is wrong with the file, or NULL. */

static const char *read_block(const u8 *at, const u8 *end, u32 time_size,
			      struct block *block)
{
	u64 size;

	if (end - at < 4 || memcmp(at, "TZif", 4) != 0)
		return "it has no TZif header";
	if (end - at < HEADER_SIZE)
		return CUT_SHORT;
	*block = (struct block){
		.version = at[4],
		.time_size = time_size,
		.leap_seconds = read_be32(at + 28),
		.changes = read_be32(at + 32),
		.types = read_be32(at + 36),
		.data = at + HEADER_SIZE,
	};
	/* Two arrays of indicators and the abbreviations are not needed. */
	size = (u64)read_be32(at + 20) + read_be32(at + 24) +
	       read_be32(at + 40) + (u64)block->types * TYPE_SIZE +
	       (u64)block->changes * (time_size + 1) +
	       (u64)block->leap_seconds * (time_size + 4);
	if (size > (u64)(end - block->data))
		return CUT_SHORT;
	block->end = block->data + size;
	return NULL;
}

/* From version 2 on, a second block repeats the first with 64-bit times. */
static const char *find_block(const u8 *file, const u8 *end,
			      struct block *block)
{
	const char *fault = read_block(file, end, sizeof(u32), block);

	if (!fault && block->version)
		fault = read_block(block->end, end, sizeof(u64), block);
	if (!fault && block->leap_seconds)
		return "it counts leap seconds, and the system's clock does not";
	return fault;
}

static const char *read_changes(const struct block *block,
				struct weir_zone *zone)
{
	const u8 *indexes = block->data + block->changes * block->time_size;
	const u8 *types = indexes + block->changes;

	for (u32 i = 0; i <= block->changes; i++) {
		u32 type = i ? indexes[i - 1] : 0;
		int offset;

		if (type >= block->types)
			return "it uses an offset that it does not define";
		offset = (int32_t)read_be32(types + type * TYPE_SIZE);
		if (offset <= -OFFSET_LIMIT || offset >= OFFSET_LIMIT)
			return "an offset is 26 hours or more";
		/* The last one stays, unless a footer replaces it. */
		zone->rule.offsets[0] = offset;
		if (i == block->changes)
			break;
		zone->changes[i].time = read_time(block, i);
		zone->changes[i].offset_before = offset;
		if (i && zone->changes[i].time <= zone->changes[i - 1].time)
			return "its times are out of order";
	}
	zone->count = block->changes;
	return NULL;
}

static const char *read_footer(const u8 *at, const u8 *end,
			       struct weir_rule *rule)
{
	const u8 *last = end - at > 1 && *at++ == '\n' ?
				 memchr(at, '\n', end - at) :
				 NULL;
	char text[128] = "";

	if (!last)
		return CUT_SHORT;
	if (last == at)
		return NULL;
	if (last - at < (ssize_t)sizeof(text))
		memcpy(text, at, last - at);
	return weir_rule_parse(text, rule) ? NULL :
					     "its closing rule makes no sense";
}

static int zone_alloc(u32 changes, struct weir_zone **out)
{
	*out = calloc(1, sizeof(**out) + changes * sizeof(*(*out)->changes));
	return *out ? 0 : weir_fail_errno(-ENOMEM);
}

static int fail_file(const char *path, const char *fault)
{
	return weir_fail(-EBADMSG, "cannot use %s as a time zone: %s", path,
			 fault);
}

static int parse_file(const char *path, const u8 *file, const u8 *end,
		      struct weir_zone **out)
{
	struct weir_zone *zone;
	struct block block;
	const char *fault = find_block(file, end, &block);

	if (fault)
		return fail_file(path, fault);
	if (zone_alloc(block.changes, &zone))
		return -ENOMEM;
	fault = read_changes(&block, zone);
	if (!fault && block.time_size == sizeof(u64))
		fault = read_footer(block.end, end, &zone->rule);
	if (fault) {
		free(zone);
		return fail_file(path, fault);
	}
	*out = zone;
	return 0;
}

static int fail_read(const char *path)
{
	int error = errno == ENOTDIR ? ENOENT : errno;

	return weir_fail(min(-error, -1), "cannot read the time zone %s: %s",
			 path, strerrordesc_np(error));
}

static int read_file(const char *path, int fd, struct weir_zone **out)
{
	struct stat stat;
	ssize_t len;
	u8 *file;
	int ret;

	if (fstat(fd, &stat))
		return fail_read(path);
	if (!S_ISREG(stat.st_mode))
		return fail_file(path, "it is not a regular file");
	if (stat.st_size > ZONE_FILE_MAX)
		return fail_file(path, "it is larger than 256 KiB");
	file = malloc(stat.st_size ?: 1);
	if (!file)
		return weir_fail_errno(-ENOMEM);
	len = TEMP_FAILURE_RETRY(read(fd, file, stat.st_size));
	ret = len < 0 ? fail_read(path) :
			parse_file(path, file, file + len, out);
	free(file);
	return ret;
}

static int load_path(const char *path, struct weir_zone **out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), ret;

	if (fd < 0)
		return fail_read(path);
	ret = read_file(path, fd, out);
	close(fd);
	return ret;
}

/* A name may come from anyone, and with no dot it cannot leave the folder. */
static int load_name(const char *name, struct weir_zone **out)
{
	const char *folder = secure_getenv("TZDIR");
	size_t len = strspn(name, ZONE_NAME_CHARS);
	char path[PATH_MAX];
	int ret;

	/* A small container may have no zones at all. */
	if (!strcmp(name, "UTC"))
		return zone_alloc(0, out);
	if (name[len] || len > ZONE_NAME_MAX || *name == '/')
		return weir_fail(
			-EINVAL,
			"'%.64s' is not the name of a time zone, such as Europe/Paris",
			name);
	if (!folder || !*folder)
		folder = ZONE_FOLDER;
	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
		return weir_fail(-ENAMETOOLONG, "$TZDIR is too long");
	ret = load_path(path, out);
	if (ret == -ENOENT)
		return weir_fail(ret, "there is no time zone '%.64s' in %s",
				 name, folder);
	return ret;
}

/* As the C library reads it, except that nonsense does not mean UTC. */
static int load_variable(const char *value, struct weir_zone **out)
{
	struct weir_rule rule;
	int ret;

	weir_skip_char(&value, ':');
	if (!*value)
		return zone_alloc(0, out);
	if (*value == '/')
		return load_path(value, out);
	ret = load_name(value, out);
	if (ret != -ENOENT && ret != -EINVAL)
		return ret;
	if (!weir_rule_parse(value, &rule))
		return weir_fail(
			ret,
			"$TZ is '%.64s', which is neither an installed time zone nor a POSIX rule",
			value);
	ret = zone_alloc(0, out);
	if (!ret)
		(*out)->rule = rule;
	return ret;
}

int weir_zone_load(const char *name, struct weir_zone **out)
{
	const char *variable;
	int ret;

	if (name && *name)
		return load_name(name, out);
	variable = secure_getenv("TZ");
	if (variable)
		return load_variable(variable, out);
	ret = load_path(SYSTEM_ZONE, out);
	return ret == -ENOENT ? zone_alloc(0, out) : ret;
}

struct weir_span weir_zone_span(const struct weir_zone *zone, s64 time)
{
	struct weir_span span = { .start = INT64_MIN };
	u32 past = 0, beyond = zone->count;

	while (past < beyond) {
		u32 middle = (past + beyond) / 2;

		if (zone->changes[middle].time <= time)
			past = middle + 1;
		else
			beyond = middle;
	}
	if (past == zone->count) {
		span = weir_rule_span(&zone->rule, time);
	} else {
		span.end = zone->changes[past].time;
		span.offset = zone->changes[past].offset_before;
	}
	if (past)
		span.start = max(span.start, zone->changes[past - 1].time);
	return span;
}
