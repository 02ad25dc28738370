// SPDX-License-Identifier: MIT
/*
 * A drain's file. Root may be opening it, in a folder that belongs to the user
 * who chooses what is written. So no link of either kind may lead elsewhere, and
 * a file that exists keeps its owner and mode.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apply.h"

#define IS_LINK "a symbolic link is in its path; give the real path"
/* A FIFO that appears after the check is to be refused, not waited for. */
#define OPEN_FLAGS \
	(O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* Moves *@folder to its child @name, which stays open even after a fault. */
static const char *descend(int *folder, const char *name)
{
	int child = openat(*folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (child < 0)
		return errno == ENOENT ? "its folder does not exist" :
					 strerror(errno);
	close(*folder);
	*folder = child;
	if (fstat(child, &st))
		return strerror(errno);
	return S_ISLNK(st.st_mode) ? IS_LINK : NULL;
}

/* The caller closes *@folder, whatever the result. */
static const char *open_folder(const char *path, int *folder)
{
	char copy[PATH_MAX], *rest = copy, *name;
	const char *fault = NULL;

	snprintf(copy, sizeof(copy), "%s", path + 1);
	*folder = open("/", O_PATH | O_CLOEXEC);
	if (*folder < 0)
		return strerror(errno);
	while (!fault && (name = strsep(&rest, "/")) && rest)
		fault = descend(folder, name);
	return fault;
}

static const char *judge(const struct stat *st, const struct state *queue)
{
	if (S_ISLNK(st->st_mode))
		return IS_LINK;
	if (!S_ISREG(st->st_mode))
		return "it is not a regular file";
	if (st->st_nlink > 1)
		return "it has another hard link";
	if (st->st_uid != geteuid() && st->st_uid != queue->number[KEY_OWNER])
		return "it belongs neither to you nor to the queue's owner";
	return NULL;
}

static const char *check_in(int folder, const char *name,
			    const struct state *queue)
{
	const char *fault = NULL;
	struct stat st;

	if (!fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW))
		fault = judge(&st, queue);
	else if (errno == ENOENT)
		name = ".";
	else
		return strerror(errno);
	if (!fault && faccessat(folder, name, W_OK, AT_EACCESS))
		return strerror(errno);
	return fault;
}

/* Whoever may receive from the queue may read a new file, and nobody else. */
static int hand_over(int fd, const struct state *queue)
{
	mode_t readers = queue->number[KEY_MODE] & 0044;

	/* A caller who may not give it away keeps it private. */
	if (fchown(fd, queue->number[KEY_OWNER], queue->number[KEY_GROUP]))
		return errno == EPERM ? 0 : -1;
	return fchmod(fd, 0600 | readers);
}

static const char *open_in(int folder, const char *name,
			   const struct state *queue, int *fd)
{
	struct stat st;

	*fd = openat(folder, name, OPEN_FLAGS | O_CREAT | O_EXCL, 0600);
	if (*fd >= 0)
		return hand_over(*fd, queue) ? strerror(errno) : NULL;
	if (errno == EEXIST)
		*fd = openat(folder, name, OPEN_FLAGS);
	if (*fd < 0 || fstat(*fd, &st))
		return errno == ELOOP ? IS_LINK : strerror(errno);
	return judge(&st, queue);
}

/* With no @fd it only looks. */
const char *drain_file_open(const struct item *drain, int *fd)
{
	const char *path = drain->want.text[KEY_FILE];
	const char *name = strrchr(path, '/') + 1;
	const struct state *queue = &drain->host->want;
	int folder, file = -1;
	const char *fault = open_folder(path, &folder);

	fault = fault ?: check_in(folder, name, queue);
	if (!fault && fd) {
		fault = open_in(folder, name, queue, &file);
		if (!fault && fcntl(file, F_SETFL, O_APPEND))
			fault = strerror(errno);
		*fd = file;
	}
	if (fault && file >= 0)
		close(file);
	if (folder >= 0)
		close(folder);
	return fault;
}

const char *drain_file_check(const struct item *drain)
{
	return drain_file_open(drain, NULL);
}
