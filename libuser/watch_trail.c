// SPDX-License-Identifier: MIT
/*
 * inotify watches inodes, and a path can come to mean another through any of its
 * folders and links. So this resolves it a step at a time, and watches each inode
 * before it relies on it. Folders on the way are watched only for their own
 * sake, so that what else goes on in them wakes nobody.
 */
#include <unistd.h>

#include "watch.h"

#define LINKS_MAX 40 /* as in the kernel */

#define SELF (IN_MOVE_SELF | IN_DELETE_SELF)
#define STEP_EVENTS (SELF | IN_ONLYDIR)
/* Unlinking it, or renaming another over it, changes its link count. */
#define LINK_EVENTS (SELF | IN_ATTRIB)
#define FILE_EVENTS (LINK_EVENTS | IN_MODIFY | IN_CLOSE_WRITE)
#define PARENT_EVENTS                                                \
	(STEP_EVENTS | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | \
	 IN_CLOSE_WRITE)
/* A folder that someone has open is removed with no event of its own. */
#define ABOVE_EVENTS (STEP_EVENTS | IN_ATTRIB | IN_DELETE)

struct walk {
	struct weir_notifier *n;
	struct weir_trail *trail;
	char *real; /* the steps so far, with no links; "" is the root */
	char *rest; /* in @ahead */
	char ahead[PATH_MAX];
	int links;
};

void weir_notifier_retry(struct weir_notifier *n, int64_t after_ns)
{
	n->survey_at = min(n->survey_at, ktime_get() + after_ns);
}

void weir_notifier_begin(struct weir_notifier *n)
{
	struct weir_text spare = n->old_wds;

	n->old_wds = n->wds;
	n->wds = spare;
	n->wds.len = 0;
	n->survey_at = WEIR_DEADLINE_NEVER;
}

static int compare_wds(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Drops the watches that no path has needed since weir_notifier_begin(). */
void weir_notifier_end(struct weir_notifier *n)
{
	size_t count = n->wds.len / sizeof(int);
	const int *old = (const int *)n->old_wds.data;

	if (count)
		qsort(n->wds.data, count, sizeof(int), compare_wds);
	for (size_t i = 0; i < n->old_wds.len / sizeof(int); i++) {
		if (!count || !bsearch(&old[i], n->wds.data, count, sizeof(int),
				       compare_wds))
			inotify_rm_watch(n->fd, old[i]);
	}
}

/* Watches what is @up levels above the walk. Returns the watch's number. */
static int mark(struct walk *walk, int up, u32 events)
{
	char path[PATH_MAX], *slash;
	int wd;

	stpcpy(path, walk->real);
	while (up-- && (slash = strrchr(path, '/')))
		*slash = '\0';
	wd = inotify_add_watch(walk->n->fd, *path ? path : "/",
			       events | IN_MASK_ADD | IN_DONT_FOLLOW |
				       IN_EXCL_UNLINK);
	if (wd >= 0)
		return weir_text_add(&walk->n->wds, &wd, sizeof(wd)) ?: wd;
	/* It was there a moment ago. */
	return errno == ENOENT || errno == ENOTDIR ? -EAGAIN : -errno;
}

/* A folder that may be searched but not read cannot be watched. */
static int unless_private(int ret)
{
	return ret >= 0 || ret == -EACCES ? 0 : ret;
}

static int look(const struct walk *walk, struct stat *st)
{
	*st = (struct stat){};
	return lstat(*walk->real ? walk->real : "/", st) ? -errno : 0;
}

static int follow_link(struct walk *walk)
{
	size_t rest_len = strlen(walk->rest);
	int ret = unless_private(mark(walk, 0, LINK_EVENTS));
	char target[PATH_MAX];
	ssize_t len;

	if (ret)
		return ret;
	if (++walk->links > LINKS_MAX)
		return -ELOOP;
	len = readlink(walk->real, target, sizeof(target));
	if (len < 0)
		return errno == ENOENT || errno == EINVAL ? -EAGAIN : -errno;
	if (len + rest_len + 2 > sizeof(walk->ahead))
		return -ENAMETOOLONG;
	memmove(walk->ahead + len + 1, walk->rest, rest_len + 1);
	*(char *)mempcpy(walk->ahead, target, len) = '/';
	walk->rest = walk->ahead;
	*(len && *target == '/' ? walk->real : strrchr(walk->real, '/')) = '\0';
	return 0;
}

/* Watches for the last step's name. @seen is what was there before. */
static int mark_name(struct walk *walk, const struct stat *seen)
{
	int wd = mark(walk, 1, PARENT_EVENTS);
	const char *slash = strrchr(walk->real, '/');
	struct stat st;

	walk->trail->parent_wd = max(wd, -1);
	snprintf(walk->trail->leaf, sizeof(walk->trail->leaf), "%s",
		 slash ? slash + 1 : "");
	look(walk, &st);
	if (st.st_ino != seen->st_ino || st.st_mode != seen->st_mode)
		return -EAGAIN;
	return unless_private(wd);
}

/* The path leads no further, for the reason @error. Watches for that to change. */
static int stop(struct walk *walk, const struct stat *seen, int error)
{
	int ret = unless_private(mark(walk, 2, ABOVE_EVENTS)) ?:
			  mark_name(walk, seen);

	if (walk->trail->parent_wd < 0)
		weir_notifier_retry(walk->n, NSEC_PER_SEC);
	return ret ?: error;
}

static int arrive(struct walk *walk, mode_t type)
{
	struct stat st;
	int ret = look(walk, &st);

	if (ret || S_ISLNK(st.st_mode))
		return -EAGAIN;
	if ((st.st_mode & S_IFMT) != type)
		return stop(walk, &st, S_ISDIR(type) ? -ENOTDIR : -EINVAL);
	ret = S_ISDIR(type) ? unless_private(mark(walk, 1, ABOVE_EVENTS)) :
			      mark_name(walk, &st);
	ret = ret ?: mark(walk, 0, S_ISDIR(type) ? PARENT_EVENTS : FILE_EVENTS);
	if (ret < 0)
		return ret == -EACCES ? stop(walk, &st, ret) : ret;
	walk->trail->wd = ret;
	walk->trail->dev = st.st_dev;
	walk->trail->ino = st.st_ino;
	return 0;
}

static int take_step(struct walk *walk, const char *name)
{
	char *slash = strrchr(walk->real, '/');
	size_t len = strlen(walk->real);
	struct stat st;
	int ret;

	if (!strcmp(name, "..") && slash)
		*slash = '\0';
	if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
		return 0;
	if (len + strlen(name) + 2 > PATH_MAX)
		return -ENAMETOOLONG;
	stpcpy(stpcpy(walk->real + len, "/"), name);

	ret = look(walk, &st);
	if (ret)
		return stop(walk, &st, ret);
	if (S_ISLNK(st.st_mode))
		return follow_link(walk);
	if (S_ISDIR(st.st_mode))
		return unless_private(mark(walk, 0, STEP_EVENTS));
	if (walk->rest[strspn(walk->rest, "/")])
		return stop(walk, &st, -ENOTDIR);
	return 0;
}

/*
 * Follows @path, from the folder in @real, to a file of @type, and leaves the
 * resolved path in @real. -EAGAIN in @trail means that it changed meanwhile.
 */
void weir_trail_follow(struct weir_notifier *n, char real[PATH_MAX],
		       const char *path, mode_t type, struct weir_trail *trail)
{
	struct walk walk = { .n = n, .trail = trail, .real = real };
	int ret = 0;

	*trail = (struct weir_trail){ .wd = -1, .parent_wd = -1 };
	walk.rest = walk.ahead;
	if (snprintf(walk.ahead, PATH_MAX, "%s", path) >= PATH_MAX)
		ret = -ENAMETOOLONG;
	while (!ret && *walk.rest) {
		char *name = walk.rest;

		walk.rest = strchrnul(name, '/');
		if (*walk.rest)
			*walk.rest++ = '\0';
		ret = take_step(&walk, name);
	}
	trail->error = ret ?: arrive(&walk, type);
	if (trail->error == -EAGAIN)
		weir_notifier_retry(n, NSEC_PER_MSEC);
	else if (trail->error == -ENOSPC || trail->error == -ENOMEM)
		weir_notifier_retry(n, NSEC_PER_SEC);
}

bool weir_trail_is_named(const struct weir_trail *trail,
			 const struct inotify_event *event)
{
	return event->len && event->wd == trail->parent_wd &&
	       !strcmp(event->name, trail->leaf);
}

int weir_trail_fail(const struct weir_trail *trail, const char *path)
{
	if (trail->error == -ENOSPC)
		return weir_fail(
			-ENOSPC,
			"cannot watch %s: this user has reached fs.inotify.max_user_watches",
			weir_quote_path(path));
	if (trail->error == -EINVAL)
		return weir_fail(-EINVAL,
				 "cannot watch %s: it is not a regular file",
				 weir_quote_path(path));
	return weir_fail_file(trail->error, "watch", path);
}
