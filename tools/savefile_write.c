// SPDX-License-Identifier: MIT
/* Writing a saved file so that it appears whole or not at all, and moving one. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "command.h"
#include "savefile.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

struct savefile_writer {
	const char *path;
	char *temporary;
	bool has_name; /* the file is at @temporary */
	int fd;
	int error;
	uint32_t crc; /* of what has left @buffer */
	size_t len;
	uint8_t buffer[256 << 10];
};

static char *with_suffix(const char *path, const char *suffix)
{
	char *joined;

	return must_have_memory(
		asprintf(&joined, "%s%s", path, suffix) < 0 ? NULL : joined);
}

static int open_folder_of(const char *path, int flags)
{
	char *copy = with_suffix(path, "");
	int fd = open(dirname(copy), flags | O_CLOEXEC, 0600);

	free(copy);
	return fd;
}

/* These return 0 or an errno. */
static int move_for_good(const char *from, const char *to)
{
	int fd, error;

	if (rename(from, to))
		return errno;
	fd = open_folder_of(to, O_RDONLY | O_DIRECTORY);
	/* One may write to a folder without being able to read it. */
	if (fd < 0)
		return errno == EACCES ? 0 : errno;
	error = fsync(fd) && errno != EINVAL ? errno : 0;
	close(fd);
	return error;
}

/* Where it can, the file has no name yet, so that a kill leaves nothing behind. */
static int open_temporary(struct savefile_writer *writer)
{
	writer->fd = access(OWN_DESCRIPTORS, X_OK) ?
			     -1 :
			     open_folder_of(writer->path, O_TMPFILE | O_WRONLY);
	if (writer->fd < 0) {
		writer->fd = open(writer->temporary,
				  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				  0600);
		writer->has_name = writer->fd >= 0;
	}
	return writer->fd < 0 || fchmod(writer->fd, 0600) ? errno : 0;
}

static int name_temporary(struct savefile_writer *writer)
{
	char own[sizeof(OWN_DESCRIPTORS) + 12];

	snprintf(own, sizeof(own), OWN_DESCRIPTORS "/%d", writer->fd);
	if (!writer->has_name && linkat(AT_FDCWD, own, AT_FDCWD,
					writer->temporary, AT_SYMLINK_FOLLOW))
		return errno;
	writer->has_name = true;
	return 0;
}

static void flush(struct savefile_writer *writer)
{
	writer->crc = crc32_z(writer->crc, writer->buffer, writer->len);
	for (size_t done = 0; done < writer->len && !writer->error;) {
		ssize_t len = write(writer->fd, writer->buffer + done,
				    writer->len - done);

		if (len > 0)
			done += len;
		else
			writer->error = len ? errno : EIO;
	}
	writer->len = 0;
}

static void put(struct savefile_writer *writer, const void *bytes, size_t len)
{
	for (size_t done = 0, part; done < len; done += part) {
		part = sizeof(writer->buffer) - writer->len;
		if (part > len - done)
			part = len - done;
		memcpy(writer->buffer + writer->len, bytes + done, part);
		writer->len += part;
		if (writer->len == sizeof(writer->buffer))
			flush(writer);
	}
}

static void put_number(struct savefile_writer *writer, uint64_t number)
{
	number = htole64(number);
	put(writer, &number, sizeof(number));
}

static void put_head(struct savefile_writer *writer, uint16_t type,
		     uint16_t fields, uint32_t len)
{
	struct record_head head = { htole16(type), htole16(fields),
				    htole32(len) };

	put(writer, &head, sizeof(head));
}

bool savefile_add(struct savefile_writer *writer, const struct record *record)
{
	size_t fields = RECORD_FIELDS, texts = 0, len = record->len;

	while (fields && !record->fields[fields - 1])
		fields--;
	while (texts < RECORD_TEXTS && record->texts[texts])
		len += strlen(record->texts[texts++]) + 1;

	put_head(writer, record->type, fields, len);
	for (size_t i = 0; i < fields; i++)
		put_number(writer, record->fields[i]);
	for (size_t i = 0; i < texts; i++)
		put(writer, record->texts[i], strlen(record->texts[i]) + 1);
	put(writer, record->data, record->len);
	return !writer->error;
}

static bool close_writer(struct savefile_writer *writer)
{
	bool written = !writer->error;

	if (!written)
		report("cannot write %s: %s", writer->path,
		       strerror(writer->error));
	if (!written && writer->has_name)
		unlink(writer->temporary);
	if (writer->fd >= 0)
		close(writer->fd);
	free(writer->temporary);
	free(writer);
	return written;
}

struct savefile_writer *savefile_create(const char *path, uint64_t id)
{
	struct savefile_writer *writer;
	struct stat old;
	char suffix[32];

	/* A rename would replace a device or a link, not write to it. */
	if (!lstat(path, &old) && !S_ISREG(old.st_mode)) {
		report("cannot write %s: it is not a regular file", path);
		return NULL;
	}
	signal(SIGXFSZ, SIG_IGN);
	snprintf(suffix, sizeof(suffix), ".tmp-%08" PRIx32, (uint32_t)id);
	writer = must_calloc(1, sizeof(*writer));
	writer->path = path;
	writer->temporary = with_suffix(path, suffix);
	writer->error = open_temporary(writer);
	if (writer->error) {
		close_writer(writer);
		return NULL;
	}
	put(writer, SAVEFILE_MAGIC, strlen(SAVEFILE_MAGIC));
	put_number(writer, SAVEFILE_VERSION);
	return writer;
}

bool savefile_finish(struct savefile_writer *writer, bool keep_old)
{
	put_head(writer, RECORD_END, 1, 0);
	flush(writer);
	put_number(writer, writer->crc);
	flush(writer);
	if (!writer->error)
		writer->error = fsync(writer->fd) ? errno :
						    name_temporary(writer);
	if (!writer->error && keep_old && !access(writer->path, F_OK) &&
	    !savefile_keep(writer->path))
		writer->error = EEXIST;
	if (!writer->error)
		writer->error = move_for_good(writer->temporary, writer->path);
	return close_writer(writer);
}

bool savefile_keep(const char *path)
{
	char *kept = with_suffix(path, ".kept-XXXXXX");
	int fd = mkostemp(kept, O_CLOEXEC);
	int error = fd < 0 ? errno : move_for_good(path, kept);

	if (error)
		report("cannot move %s aside: %s", path, strerror(error));
	else
		report("%s may have messages that were not restored, and is now %s",
		       path, kept);
	if (fd >= 0 && error && !access(path, F_OK))
		unlink(kept);
	if (fd >= 0)
		close(fd);
	free(kept);
	return !error;
}

bool savefile_retire(const char *path)
{
	char *retired = with_suffix(path, ".restored");
	int error = move_for_good(path, retired);

	if (error)
		report("cannot retire %s: %s", path, strerror(error));
	free(retired);
	return !error;
}
