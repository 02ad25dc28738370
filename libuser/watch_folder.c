// SPDX-License-Identifier: MIT
/* A pickup folder: a source for each NAME.properties, as they come and go. */
#include <dirent.h>

#include "watch.h"

#define SUFFIX ".properties"

/* Hidden names are what editors and copying tools use for unfinished files. */
static size_t name_length(const char *file)
{
	const char *suffix = strrchr(file, '.');

	return *file != '.' && suffix && !strcmp(suffix, SUFFIX) ?
		       suffix - file :
		       0;
}

static struct weir_source *source_create(struct weir_watch *watch,
					 const char *name)
{
	struct weir_source *source;
	char *path;

	if (asprintf(&path, "%s/%s" SUFFIX, watch->path, name) < 0)
		return NULL;
	source = weir_source_create(name, path);
	free(path);
	if (!source)
		return NULL;
	source->file += strlen(watch->path) + 1;
	source->trail.parent_wd = watch->folder.wd;
	stpcpy(source->trail.leaf, source->file);
	return source;
}

static size_t place_of(const struct weir_watch *watch, const char *name)
{
	size_t place = 0;

	for (size_t step = WEIR_CONFIG_FILES_MAX; step; step /= 2) {
		if (place + step <= watch->count &&
		    strcmp(watch->sources[place + step - 1]->name, name) < 0)
			place += step;
	}
	return place;
}

/* Returns false if there is no room for it. */
static bool list_file(struct weir_watch *watch, const char *file)
{
	size_t len = name_length(file), place;
	struct weir_source **slot, *source;
	char name[NAME_MAX + 1];

	if (!len)
		return true;
	*(char *)mempcpy(name, file, len) = '\0';
	place = place_of(watch, name);
	slot = &watch->sources[place];
	if (place == watch->count || strcmp((*slot)->name, name) != 0) {
		if (watch->count == WEIR_CONFIG_FILES_MAX)
			return false;
		source = source_create(watch, name);
		if (!source) {
			weir_notifier_retry(&watch->notifier, NSEC_PER_SEC);
			return true;
		}
		memmove(slot + 1, slot,
			(watch->count++ - place) * sizeof(*slot));
		*slot = source;
	}
	(*slot)->listed = true;
	return true;
}

void weir_folder_notice(struct weir_watch *watch,
			const struct inotify_event *event)
{
	/* Its source must exist now, to hear what its writer does next. */
	if (event->len && event->wd == watch->folder.wd &&
	    event->mask & (IN_CREATE | IN_MOVED_TO) &&
	    name_length(event->name)) {
		list_file(watch, event->name);
		weir_notifier_retry(&watch->notifier, 0);
	}
	if (weir_trail_is_named(&watch->folder, event))
		weir_notifier_retry(&watch->notifier, 0);
}

static int list_files(struct weir_watch *watch, const char *real)
{
	DIR *dir = opendir(*real ? real : "/");
	const struct dirent *entry;
	bool crowded = false;
	int ret;

	if (!dir)
		return errno == ENOENT ? -EAGAIN : -errno;
	for (size_t i = 0; i < watch->count; i++)
		watch->sources[i]->listed = false;
	while (errno = 0, (entry = readdir(dir)))
		crowded |= !list_file(watch, entry->d_name);
	ret = -errno;
	closedir(dir);

	if (crowded && !watch->crowded)
		weir_watch_report(
			watch, NULL,
			weir_fail(
				-E2BIG,
				"%s has more than %d configurations, and the rest are left out",
				weir_quote_path(watch->path),
				WEIR_CONFIG_FILES_MAX));
	watch->crowded = crowded;
	return ret;
}

void weir_folder_survey(struct weir_watch *watch)
{
	struct weir_trail *folder = &watch->folder;
	char real[PATH_MAX] = "";
	int was = folder->error;

	weir_trail_follow(&watch->notifier, real, watch->path, S_IFDIR, folder);
	if (!folder->error) {
		folder->error = list_files(watch, real);
		if (folder->error)
			weir_notifier_retry(&watch->notifier,
					    folder->error == -EAGAIN ?
						    NSEC_PER_MSEC :
						    NSEC_PER_SEC);
	}
	if (folder->error && folder->error != -EAGAIN && folder->error != was)
		weir_watch_report(watch, NULL,
				  weir_trail_fail(folder, watch->path));

	for (size_t i = 0; i < watch->count; i++) {
		struct weir_source *source = watch->sources[i];
		char from[PATH_MAX];

		if (folder->error) {
			/* The last good values hold until the folder is back. */
			source->trail.error = -EAGAIN;
			source->trail.wd = -1;
			source->trail.parent_wd = -1;
			weir_source_set(source, WEIR_SOURCE_IDLE, 0);
			continue;
		}
		stpcpy(from, real);
		weir_source_follow(watch, source, from);
		/* As when a link that had lost its target is removed too. */
		if (!source->listed && source->trail.error &&
		    source->state == WEIR_SOURCE_IDLE)
			weir_source_set(source, WEIR_SOURCE_CHANGED, 0);
	}
}

/* Forgets the files that are gone. */
void weir_folder_prune(struct weir_watch *watch)
{
	size_t kept = 0;

	for (size_t i = 0; i < watch->count; i++) {
		struct weir_source *source = watch->sources[i];

		if (source->listed || source->config ||
		    source->state != WEIR_SOURCE_IDLE)
			watch->sources[kept++] = source;
		else
			weir_source_free(source);
	}
	if (kept < watch->count && watch->crowded)
		weir_notifier_retry(&watch->notifier, 0);
	watch->count = kept;
}
