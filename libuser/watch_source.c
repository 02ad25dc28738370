// SPDX-License-Identifier: MIT
/*
 * Reading a watched file only when it is whole. The order is: watch it, read it,
 * ask whether it has a writer, and look for events. A writer that touched it
 * during the read either still has it open, or has left an event behind.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "watch.h"

/* Editors and deployment tools take a file away just before they replace it. */
#define ABSENCE_NS (250 * NSEC_PER_MSEC)
#define BUSY_REPORT_NS (2 * NSEC_PER_SEC)
/* With no lease: a truncation can be read a moment before its event comes. */
#define QUIET_NS (20 * NSEC_PER_MSEC)
/* With no lease and no events either, only its age can vouch for a file. */
#define AGE_NS NSEC_PER_SEC

void weir_source_set(struct weir_source *source, enum weir_source_state state,
		     int64_t after_ns)
{
	if (state != WEIR_SOURCE_READ) {
		free(source->text.data);
		source->text = (struct weir_text){};
	}
	if (state != WEIR_SOURCE_BUSY)
		source->backoff_ns = 0;
	source->state = state;
	source->due = state == WEIR_SOURCE_IDLE ? WEIR_DEADLINE_NEVER :
						  weir_deadline(after_ns);
}

void weir_source_notice(struct weir_watch *watch, struct weir_source *source,
			const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW)
		source->writer = WEIR_WRITER_UNKNOWN;
	else if (!weir_trail_is_named(&source->trail, event) &&
		 (event->len || event->wd != source->trail.wd))
		return;

	if (event->mask & (IN_CREATE | IN_MODIFY))
		source->writer = WEIR_WRITER_OPEN;
	if (event->mask & (IN_CLOSE_WRITE | IN_MOVED_TO))
		source->writer = WEIR_WRITER_DONE;
	/* What else happens to the file that had the name no longer matters. */
	if (event->mask & (IN_CREATE | IN_MOVED_TO))
		source->trail.wd = -1;
	if (source->trail.wd < 0)
		weir_notifier_retry(&watch->notifier, 0);
	weir_source_set(source, WEIR_SOURCE_CHANGED, 0);
}

void weir_source_follow(struct weir_watch *watch, struct weir_source *source,
			char real[PATH_MAX])
{
	struct weir_trail *old = &source->trail, new;

	weir_trail_follow(&watch->notifier, real, source->file, S_IFREG, &new);
	if (new.error == -EAGAIN) {
		/* Keep the name, to go on hearing what its writer does. */
		old->error = new.error;
		old->wd = -1;
		weir_source_set(source, WEIR_SOURCE_CHANGED, 0);
		return;
	}
	if (new.parent_wd != old->parent_wd ||
	    strcmp(new.leaf, old->leaf) != 0 ||
	    (new.parent_wd < 0 && new.wd != old->wd))
		source->writer = WEIR_WRITER_UNKNOWN;
	if (new.wd != old->wd || new.error != old->error)
		weir_source_set(source, WEIR_SOURCE_CHANGED, 0);
	*old = new;
}

/* These refuse a lease unless their server has delegated the file. */
static bool is_remote(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) && (fs.f_type == NFS_SUPER_MAGIC ||
				     (u32)fs.f_type == CIFS_SUPER_MAGIC ||
				     (u32)fs.f_type == SMB2_SUPER_MAGIC);
}

/*
 * The kernel grants a read lease only while nobody has the file open for writing,
 * and only to its owner or with CAP_LEASE. A writer that comes while we hold it
 * causes a signal, so ask for one that is ignored by default.
 */
static enum weir_writer ask_kernel(int fd)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };

	if (fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, SIGURG))
		return WEIR_WRITER_UNKNOWN;
	if (fcntl(fd, F_SETLEASE, F_RDLCK))
		return errno == EAGAIN && !is_remote(fd) ? WEIR_WRITER_OPEN :
							   WEIR_WRITER_UNKNOWN;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return WEIR_WRITER_DONE;
}

/* Returns how long the file must stay unchanged for the text to count. */
static int64_t read_whole(struct weir_source *source, int fd)
{
	enum weir_writer writer;
	struct stat st;
	int64_t age;
	int ret;

	if (fstat(fd, &st))
		return weir_fail_file(-errno, "read", source->path);
	if (st.st_dev != source->trail.dev || st.st_ino != source->trail.ino)
		return -ESTALE;
	if (source->writer == WEIR_WRITER_OPEN &&
	    ask_kernel(fd) != WEIR_WRITER_DONE)
		return -EBUSY;
	ret = weir_text_read(&source->text, fd, source->path);
	if (ret)
		return ret;

	writer = ask_kernel(fd);
	if (writer != WEIR_WRITER_UNKNOWN)
		return writer == WEIR_WRITER_OPEN ? -EBUSY : 0;
	age = weir_clock(CLOCK_REALTIME) / NSEC_PER_SEC - st.st_ctim.tv_sec;
	if (source->writer == WEIR_WRITER_DONE || age > AGE_NS / NSEC_PER_SEC)
		return QUIET_NS;
	return AGE_NS;
}

int weir_source_fail_busy(const struct weir_source *source)
{
	return weir_fail(
		-EBUSY,
		"%s is still being written: it counts when its writer closes it, or when it is touched",
		weir_quote_path(source->path));
}

/*
 * The event for a close comes just before the kernel stops counting the writer,
 * so it is not enough to wait for that.
 */
static void await_writer(struct weir_watch *watch, struct weir_source *source)
{
	int64_t wait_ns = 2 * source->backoff_ns ?: NSEC_PER_MSEC;

	if (wait_ns > BUSY_REPORT_NS && !watch->starting) {
		weir_watch_report(watch, source, weir_source_fail_busy(source));
		wait_ns = WEIR_FOREVER;
	} else {
		source->backoff_ns = min(wait_ns, BUSY_REPORT_NS);
	}
	weir_source_set(source, WEIR_SOURCE_BUSY, wait_ns);
}

static int64_t open_and_read(struct weir_source *source)
{
	int64_t ret;
	int fd;

	if (source->trail.error)
		return weir_trail_fail(&source->trail, source->path);
	fd = open(source->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return -ESTALE;
	if (fd < 0 && errno == EWOULDBLOCK)
		return -EBUSY;
	if (fd < 0)
		return weir_fail_file(-errno, "open", source->path);
	ret = read_whole(source, fd);
	close(fd);
	return ret;
}

void weir_source_read(struct weir_watch *watch, struct weir_source *source)
{
	int64_t ret;

	if ((source->state != WEIR_SOURCE_CHANGED &&
	     source->state != WEIR_SOURCE_BUSY) ||
	    source->due > ktime_get())
		return;
	ret = open_and_read(source);
	if (ret >= 0) {
		weir_source_set(source, WEIR_SOURCE_READ, ret);
	} else if (ret == -ENOENT) {
		weir_source_set(source, WEIR_SOURCE_ABSENT,
				watch->starting ? 0 : ABSENCE_NS);
	} else if (ret == -EBUSY || ret == -EAGAIN || ret == -ESTALE) {
		if (ret == -ESTALE)
			weir_notifier_retry(&watch->notifier, 0);
		await_writer(watch, source);
	} else {
		weir_watch_report(watch, source, ret);
		/* No event will say when a shortage is over. */
		if (ret == -EMFILE || ret == -ENFILE || ret == -ENOMEM)
			weir_source_set(source, WEIR_SOURCE_CHANGED,
					NSEC_PER_SEC);
		else
			weir_source_set(source, WEIR_SOURCE_IDLE, 0);
	}
}

static bool settle_absence(struct weir_watch *watch, struct weir_source *source)
{
	if (source->listed || !source->name)
		weir_watch_report(watch, source,
				  weir_fail_file(-ENOENT, "open",
						 source->path));
	else if (source->config)
		return weir_listeners_offer(watch, source, NULL);
	return false;
}

/* Acts on a source that is due. Returns whether the settings changed. */
bool weir_source_settle(struct weir_watch *watch, struct weir_source *source)
{
	struct weir_config *config;
	bool changed = false;
	int ret;

	if (source->state == WEIR_SOURCE_READ) {
		ret = weir_config_parse(source->path, source->text.data,
					source->text.len, &config);
		if (ret)
			weir_watch_report(watch, source, ret);
		else
			changed = weir_listeners_offer(watch, source, config);
	} else if (source->state == WEIR_SOURCE_ABSENT) {
		changed = settle_absence(watch, source);
	} else {
		return false;
	}
	weir_source_set(source, WEIR_SOURCE_IDLE, 0);
	return changed;
}

struct weir_source *weir_source_create(const char *name, const char *path)
{
	struct weir_source *source = calloc(1, sizeof(*source));

	if (!source)
		return NULL;
	source->name = name ? strdup(name) : NULL;
	source->path = strdup(path);
	source->file = source->path;
	source->trail.wd = -1;
	source->trail.parent_wd = -1;
	weir_source_set(source, WEIR_SOURCE_CHANGED, 0);
	if (source->path && (source->name || !name))
		return source;
	weir_source_free(source);
	return NULL;
}

void weir_source_free(struct weir_source *source)
{
	weir_config_put(source->config);
	free(source->text.data);
	free(source->name);
	free(source->path);
	free(source);
}
