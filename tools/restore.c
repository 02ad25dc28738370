// SPDX-License-Identifier: MIT
/* weir restore */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "args.h"
#include "namespace.h"
#include "restore.h"

enum {
	OPT_IF_EXISTS = FIRST_LONG_KEY,
	OPT_RETIRE,
	OPT_CHECK,
};

static const struct option_spec options[] = {
	{ OPT_IF_EXISTS, "if-exists", NULL, "do nothing if there is no FILE" },
	{ OPT_RETIRE, "retire", NULL,
	  "then rename FILE, so that it is not restored again" },
	{ OPT_CHECK, "check", NULL,
	  "only check that FILE is whole; needs no module" },
	{},
};

struct file {
	struct stat stat;
	uint8_t *bytes;
	size_t len;
};

static const char *read_up_to(int fd, struct file *file, size_t size)
{
	file->bytes = must_have_memory(realloc(file->bytes, size));
	while (file->len < size) {
		ssize_t len =
			read(fd, file->bytes + file->len, size - file->len);

		if (len <= 0)
			return len ? strerror(errno) : NULL;
		file->len += len;
	}
	return NULL;
}

/* A copy, since what has been checked must not change. Returns what is wrong. */
static const char *read_file(int fd, struct file *file)
{
	const char *reason;

	if (fstat(fd, &file->stat))
		return strerror(errno);
	if (!S_ISREG(file->stat.st_mode))
		return "it is not a regular file";
	reason = read_up_to(fd, file, sizeof(struct savefile_head)) ?:
			 savefile_check_head(file->bytes, file->len);
	if (reason || (size_t)file->stat.st_size < file->len)
		return reason;
	return read_up_to(fd, file, file->stat.st_size);
}

/* Adds the name space unless it is there. Returns NULL after a report. */
static struct weir *open_namespace(struct weir *weir,
				   const struct record *space, bool trusted)
{
	const char *name = space->texts[TEXT_NAME];
	struct node node = node_of(name);
	struct weir *opened = NULL;

	if (!trusted)
		report("another user could have written the file");
	else if ((!access(node.path, F_OK) ||
		  add_namespace(weir, name, space->space.uid, space->space.gid,
				space->space.mode & DEFFILEMODE)) &&
		 weir_open(node.path, &opened))
		report_weir_error();
	if (!opened)
		report("the name space '%s' is not restored", name);
	return opened;
}

static enum status restore_one(struct weir *weir, struct restoring restoring,
			       const struct record *space,
			       struct savefile_reader reader)
{
	enum status status;

	restoring.space = space->texts[TEXT_NAME];
	if (*restoring.space)
		weir = open_namespace(weir, space, restoring.trusted);
	if (!weir)
		return STATUS_INCOMPLETE;
	restoring.device = weir_device_fd(weir);
	status = restore_space(&restoring, &reader);
	if (*restoring.space)
		weir_close(weir);
	return status;
}

static enum status restore_file(const struct file *file,
				struct savefile_reader *reader)
{
	struct weir *weir = must_open_device();
	uint64_t now = time_on(CLOCK_REALTIME);
	enum status status = STATUS_OK, result;
	struct restoring restoring = {};
	struct record record;

	savefile_next(reader, &record);
	restoring.id = record.save.id;
	if (now > record.save.time_ns)
		restoring.age_ns = now - record.save.time_ns;
	restoring.trusted =
		(!file->stat.st_uid || file->stat.st_uid == geteuid()) &&
		!(file->stat.st_mode & 0022);

	while (!savefile_next(reader, &record) && record.type != RECORD_END) {
		if (record.type != RECORD_SPACE)
			continue;
		result = restore_one(weir, restoring, &record, *reader);
		if (result && status != STATUS_FAILED)
			status = result;
	}
	if (reader->skipped)
		report("records of a later release were passed over: %zu",
		       (size_t)reader->skipped);
	return status;
}

static enum status run_restore(struct args *args)
{
	bool if_exists = false, retire = false, check = false;
	enum status status = STATUS_OK;
	struct savefile_reader reader;
	const char *path, *reason;
	struct file file = {};
	int key, fd;

	while ((key = next_option(args))) {
		if_exists |= key == OPT_IF_EXISTS;
		retire |= key == OPT_RETIRE;
		check |= key == OPT_CHECK;
	}
	path = operands(args, 1, 1)[0];
	if (check && retire)
		usage_error(args, "choose --check or --retire");
	/* A FIFO is to be refused, not waited for. */
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && if_exists)
		return STATUS_OK;
	reason = fd < 0 ? strerror(errno) : read_file(fd, &file);
	reason = reason ?: savefile_open(&reader, file.bytes, file.len);
	if (reason) {
		report("cannot restore %s: %s", path, reason);
		status = STATUS_FAILED;
	} else if (!check) {
		status = restore_file(&file, &reader);
		if (retire &&
		    !(status ? savefile_keep(path) : savefile_retire(path)))
			status = STATUS_FAILED;
	}
	free(file.bytes);
	return status;
}

const struct command restore_command = {
	.name = "restore",
	.operands = "FILE",
	.summary = "Bring back the objects and messages that weir save wrote",
	.details =
		"The objects appear together or not at all. One whose name exists is left alone,\n"
		"so restoring twice doubles nothing. The status is 3 if something could not be\n"
		"restored, which is then named.\n",
	.options = options,
	.run = run_restore,
};
