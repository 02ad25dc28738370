// SPDX-License-Identifier: MIT
/* A watch: its descriptors, its thread, and the round in which it does its work. */
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "watch.h"
#include "own_thread.h"

#define KNOWN_FLAGS                                                       \
	(WEIR_WATCH_FOLDER | WEIR_WATCH_NO_THREAD | WEIR_WATCH_OPTIONAL | \
	 WEIR_WATCH_LENIENT)
#define DEFAULT_WAIT_NS (5 * NSEC_PER_SEC)

int weir_watch_lock(struct weir_watch *watch)
{
	if (watch->epoch != weir_epoch())
		return weir_fail(-EOPNOTSUPP,
				 "a forked child needs a watch of its own");
	if (READ_ONCE(watch->holder) == gettid())
		return weir_fail(
			-EDEADLK,
			"a callback may not dispatch, listen to or bind its own watch");
	mutex_lock(&watch->lock);
	WRITE_ONCE(watch->holder, gettid());
	return 0;
}

void weir_watch_unlock(struct weir_watch *watch)
{
	weir_listeners_sweep(watch, false);
	WRITE_ONCE(watch->holder, 0);
	mutex_unlock(&watch->lock);
}

/* Passes on the last error, which is about @source or else the folder. */
void weir_watch_report(struct weir_watch *watch,
		       const struct weir_source *source, int error)
{
	char message[256];

	if (watch->starting && !(source && source->name) &&
	    !(watch->opts.flags & WEIR_WATCH_LENIENT)) {
		if (error != -ENOENT ||
		    !(watch->opts.flags & WEIR_WATCH_OPTIONAL))
			watch->start_error = error;
		return;
	}
	/* The callback's own calls could overwrite the original. */
	snprintf(message, sizeof(message), "%s", weir_last_error());
	if (watch->opts.on_error)
		watch->opts.on_error(watch->opts.arg, error, message);
	else
		fprintf(stderr, "weir: %s\n", message);
}

/* Whether some path may now lead elsewhere. Sources know of their own names. */
static bool is_upheaval(const struct inotify_event *event)
{
	if (event->len)
		return event->mask & IN_ISDIR &&
		       event->mask & (IN_DELETE | IN_ATTRIB);
	return !(event->mask & (IN_MODIFY | IN_CLOSE_WRITE));
}

static void notice(struct weir_watch *watch, const struct inotify_event *event)
{
	if (event->mask & IN_IGNORED)
		return;
	if (is_upheaval(event))
		weir_notifier_retry(&watch->notifier, 0);
	if (weir_watch_is_folder(watch))
		weir_folder_notice(watch, event);
	for (size_t i = 0; i < watch->count; i++)
		weir_source_notice(watch, watch->sources[i], event);
}

/* Takes all the events that are queued now, and does not chase later ones. */
static void take_events(struct weir_watch *watch)
{
	char block[4096] __aligned(__alignof__(struct inotify_event));
	const struct inotify_event *event;
	int queued = 0;
	ssize_t len;

	ioctl(watch->notifier.fd, FIONREAD, &queued);
	for (; queued > 0; queued -= len) {
		len = read(watch->notifier.fd, block, sizeof(block));
		if (len <= 0)
			return;
		for (char *at = block; at < block + len;
		     at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			notice(watch, event);
		}
	}
}

static void survey(struct weir_watch *watch)
{
	char real[PATH_MAX] = "";

	weir_notifier_begin(&watch->notifier);
	if (weir_watch_is_folder(watch))
		weir_folder_survey(watch);
	else
		weir_source_follow(watch, watch->sources[0], real);
	weir_notifier_end(&watch->notifier);
}

/* This also takes back an expiry that nobody has read. */
static void set_timer(struct weir_watch *watch, ktime_t due)
{
	struct itimerspec timer = {};

	if (due != WEIR_DEADLINE_NEVER)
		timer.it_value = ktime_to_timespec(max(due, (ktime_t)1));
	timerfd_settime(watch->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

/* Returns how many configurations changed. */
static int run_round(struct weir_watch *watch)
{
	int changed = 0;
	ktime_t due;

	take_events(watch);
	if (watch->notifier.survey_at <= ktime_get())
		survey(watch);
	for (size_t i = 0; i < watch->count; i++)
		weir_source_read(watch, watch->sources[i]);
	/* Only what has been quiet up to this look at the events can count. */
	due = ktime_get();
	take_events(watch);
	for (size_t i = 0; i < watch->count; i++) {
		if (watch->sources[i]->due <= due)
			changed += weir_source_settle(watch, watch->sources[i]);
	}
	if (weir_watch_is_folder(watch))
		weir_folder_prune(watch);

	due = watch->notifier.survey_at;
	for (size_t i = 0; i < watch->count; i++)
		due = min(due, watch->sources[i]->due);
	set_timer(watch, due);
	return changed;
}

/* Returns 0 when there is work, or -ETIMEDOUT or -EINTR. */
static int await_work(struct weir_watch *watch, ktime_t deadline)
{
	struct pollfd work = { .fd = watch->poll_fd, .events = POLLIN };
	int64_t left = weir_time_left(deadline);
	struct timespec timeout = ktime_to_timespec(left);
	int ret;

	if (left <= 0)
		return -ETIMEDOUT;
	ret = ppoll(&work, 1, deadline == WEIR_DEADLINE_NEVER ? NULL : &timeout,
		    NULL);
	return ret < 0 ? -errno : ret ? 0 : -ETIMEDOUT;
}

/* Returns -ECANCELED to the watch's own thread, when it is to end. */
static int dispatch(struct weir_watch *watch, int64_t timeout_ns)
{
	ktime_t deadline = weir_deadline(timeout_ns);
	int ret;

	do {
		ret = weir_watch_lock(watch);
		if (ret)
			return ret;
		ret = watch->closing ? -ECANCELED : run_round(watch);
		weir_watch_unlock(watch);
		if (ret)
			return ret;
		ret = await_work(watch, deadline);
	} while (!ret);
	return ret == -ETIMEDOUT ? 0 : weir_fail_errno(ret);
}

static void *run_thread(void *watch)
{
	while (dispatch(watch, WEIR_FOREVER) != -ECANCELED)
		;
	return NULL;
}

int weir_watch_fd(struct weir_watch *watch)
{
	if (!(watch->opts.flags & WEIR_WATCH_NO_THREAD))
		return weir_fail(
			-EINVAL,
			"this watch has a thread of its own: create it with WEIR_WATCH_NO_THREAD");
	return watch->poll_fd;
}

int weir_watch_dispatch(struct weir_watch *watch, int64_t timeout_ns)
{
	int ret = weir_watch_fd(watch);

	return ret < 0 ? ret : dispatch(watch, timeout_ns);
}

static const struct weir_source *first_unsettled(const struct weir_watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		if (watch->sources[i]->state != WEIR_SOURCE_IDLE)
			return watch->sources[i];
	}
	return NULL;
}

static int read_initial_values(struct weir_watch *watch)
{
	ktime_t deadline =
		weir_deadline(watch->opts.wait_ns ?: DEFAULT_WAIT_NS);
	const struct weir_source *unsettled;

	watch->starting = true;
	do {
		run_round(watch);
		if (watch->start_error)
			return watch->start_error;
		unsettled = first_unsettled(watch);
	} while ((unsettled || watch->folder.error == -EAGAIN) &&
		 await_work(watch, deadline) != -ETIMEDOUT);
	watch->starting = false;
	if (unsettled &&
	    !(watch->opts.flags & (WEIR_WATCH_FOLDER | WEIR_WATCH_LENIENT)))
		return weir_source_fail_busy(unsettled);
	return 0;
}

/* The program may change its working folder. Links are to stay unresolved. */
static int set_path(struct weir_watch *watch, const char *path)
{
	char cwd[PATH_MAX] = "";

	if (*path != '/' && !getcwd(cwd, sizeof(cwd)))
		return weir_fail_file(-errno, "watch", path);
	if (asprintf(&watch->path, "%s%s%s", cwd, *cwd ? "/" : "", path) >= 0)
		return 0;
	watch->path = NULL;
	return weir_fail_errno(-ENOMEM);
}

static int make_sources(struct weir_watch *watch)
{
	size_t room = weir_watch_is_folder(watch) ? WEIR_CONFIG_FILES_MAX : 1;

	watch->sources = calloc(room, sizeof(*watch->sources));
	if (!watch->sources)
		return weir_fail_errno(-ENOMEM);
	if (!weir_watch_is_folder(watch)) {
		watch->sources[0] = weir_source_create(NULL, watch->path);
		if (!watch->sources[0])
			return weir_fail_errno(-ENOMEM);
		watch->count = 1;
	}
	return weir_shelf_init(&watch->shelf, room);
}

static int open_descriptors(struct weir_watch *watch)
{
	watch->notifier.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (watch->notifier.fd < 0 && errno == EMFILE)
		return weir_fail(
			-EMFILE,
			"there are too many open files, or this user has reached fs.inotify.max_user_instances");
	if (watch->notifier.fd < 0)
		return weir_fail_errno(-errno);
	watch->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (watch->timer_fd < 0)
		return weir_fail_errno(-errno);
	watch->poll_fd = weir_epoll_of(watch->notifier.fd, watch->timer_fd);
	return watch->poll_fd < 0 ? weir_fail_errno(watch->poll_fd) : 0;
}

static int start(struct weir_watch *watch, const char *path,
		 const struct weir_watch_opts *opts)
{
	int ret = weir_opts_in(&watch->opts, opts);

	if (ret)
		return ret;
	if (watch->opts.flags & ~KNOWN_FLAGS || watch->opts.reserved ||
	    watch->opts.reserved32)
		return weir_fail(-EINVAL, "unknown flags or reserved fields");
	ret = set_path(watch, path) ?: make_sources(watch);
	ret = ret ?: open_descriptors(watch);
	ret = ret ?: read_initial_values(watch);
	if (ret || watch->opts.flags & WEIR_WATCH_NO_THREAD)
		return ret;
	ret = weir_thread_start(&watch->thread, "weir-watch", run_thread,
				watch);
	watch->has_thread = !ret;
	return ret;
}

int weir_watch_create(const char *path, const struct weir_watch_opts *opts,
		      struct weir_watch **out)
{
	struct weir_watch *watch;
	int ret;

	if (!path || !*path || !out)
		return weir_fail(-EINVAL,
				 "the path is empty, or a pointer is null");
	watch = weir_epoch_prepare() ? calloc(1, sizeof(*watch)) : NULL;
	if (!watch)
		return weir_fail_errno(-ENOMEM);
	watch->epoch = weir_epoch();
	watch->notifier.fd = -1;
	watch->timer_fd = -1;
	watch->poll_fd = -1;
	mutex_init(&watch->lock);
	INIT_LIST_HEAD(&watch->listeners);

	ret = start(watch, path, opts);
	if (ret)
		weir_watch_close(watch);
	else
		*out = watch;
	return ret;
}

void weir_watch_close(struct weir_watch *watch)
{
	if (!watch)
		return;
	if (watch->has_thread && !weir_watch_lock(watch)) {
		watch->closing = true;
		set_timer(watch, WEIR_DEADLINE_NOW);
		weir_watch_unlock(watch);
		pthread_join(watch->thread, NULL);
	}
	weir_close_fd(watch->poll_fd);
	weir_close_fd(watch->timer_fd);
	weir_close_fd(watch->notifier.fd);
	/* A child that was forked in the middle of a round cannot trust the rest. */
	if (watch->holder)
		return;
	weir_listeners_sweep(watch, true);
	for (size_t i = 0; i < watch->count; i++)
		weir_source_free(watch->sources[i]);
	weir_shelf_free(&watch->shelf);
	free(watch->notifier.wds.data);
	free(watch->notifier.old_wds.data);
	free(watch->sources);
	free(watch->path);
	free(watch);
}
