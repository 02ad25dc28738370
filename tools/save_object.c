// SPDX-License-Identifier: MIT
/* Saving an object's settings, its timers and its drain. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "save.h"

static void save_timers(struct saving *saving, const struct subject *subject,
			int fd)
{
	struct weir_ioc_timer_stat stat = {};
	struct weir_ioc_timer *timer = &stat.timer;
	uint32_t room = subject->info.config.msg_size;
	void *payload = must_have_memory(malloc(room));
	int err;

	for (;;) {
		timer->data = (uintptr_t)payload;
		timer->len = room;
		err = call_module(fd, WEIR_IOC_TIMER_NEXT, &stat);
		if (err)
			break;
		if (!timer->due_ns)
			continue;
		savefile_add(saving->writer,
			     &(struct record){
				     .type = RECORD_TIMER,
				     .timer = { stat.uid,
						timer->due_ns > saving->began ?
							timer->due_ns -
								saving->began :
							0,
						timer->period_ns,
						timer->priority },
				     .texts = { timer->name, timer->task },
				     .data = payload,
				     .len = timer->len,
			     });
	}
	if (err != -ENOENT)
		leave_out(saving, subject->name, "its timers are not saved: %s",
			  explain_error(err));
	free(payload);
}

/* A container's drain has a path that may be another file's out here. */
static bool drains_to(int fd, const char *path)
{
	int file = open(path, O_PATH | O_CLOEXEC);
	bool same = file >= 0 && ioctl(fd, WEIR_IOC_DRAINS_TO, file) == 1;

	if (file >= 0)
		close(file);
	return same;
}

static void save_drain(struct saving *saving, const char *name, int fd)
{
	char path[PATH_MAX] = "";
	struct weir_ioc_drain_stat stat = { .path = (uintptr_t)path,
					    .path_size = sizeof(path) };
	int err = call_module(fd, WEIR_IOC_DRAIN_STAT, &stat);

	if (err == -ENXIO || err == -EPROTOTYPE || (!err && stat.ended))
		return;
	if (err || !*path)
		leave_out(saving, name, "its drain is not saved: %s",
			  err ? explain_error(err) : "it is another user's");
	else if (!drains_to(fd, path))
		leave_out(
			saving, name,
			"its drain is not saved: %s is gone, or is another file here",
			path);
	else
		savefile_add(saving->writer,
			     &(struct record){
				     .type = RECORD_DRAIN,
				     .drain = { stat.uid, stat.flags,
						stat.sync_ns },
				     .texts = { path },
			     });
}

static int describe_settings(int fd, const struct weir_ioc_stat *stat,
			     struct saved_object *out)
{
	const struct weir_ioc_config *config = &stat->config;
	struct weir_ioc_crew_stat staff = {};
	int err;

	*out = (struct saved_object){
		.type = config->type,
		.flags = config->flags,
		.capacity = config->capacity,
		.max_capacity = config->max_capacity,
		.size = config->msg_size,
		.priorities = config->priorities,
		.overflow = config->overflow,
		.max_deliveries = config->max_deliveries,
		.lease_ns = config->lease_ns,
		.uid = stat->uid,
		.gid = stat->gid,
		.mode = stat->mode,
		.terminated = !!(stat->state & WEIR_STATE_TERMINATED),
	};
	if (config->type != WEIR_TYPE_EXECUTOR)
		return 0;
	err = call_module(fd, WEIR_IOC_CREW_STAT, &staff);
	out->flags = 0;
	out->capacity = staff.crew.capacity;
	out->size = staff.crew.payload_size;
	out->overflow = staff.crew.policy;
	out->crew_flags = staff.crew.flags;
	out->core_workers = staff.crew.core_workers;
	out->max_workers = staff.crew.max_workers;
	out->keep_alive_ns = staff.crew.keep_alive_ns;
	out->reply_size = staff.crew.reply_size;
	return err;
}

/* Strikes out the relations that have no name. Returns why it needs one, or NULL. */
static const char *check_relations(struct saving *saving,
				   struct weir_ioc_stat *stat, uint32_t unnamed)
{
	const struct {
		uint32_t flag;
		char *name;
		const char *noun;
	} relations[] = {
		{ WEIR_UNNAMED_DEAD_LETTER, stat->dead_letter,
		  "dead-letter queue" },
		{ WEIR_UNNAMED_POOL, stat->pool, "pool" },
		{ WEIR_UNNAMED_TOPIC, stat->topic, "topic" },
	};

	if (unnamed & WEIR_UNNAMED_POOL &&
	    stat->config.flags & WEIR_CONFIG_BOUND)
		return "its pool is anonymous or removed";
	for (size_t i = 0; i < ARRAY_SIZE(relations); i++) {
		if (!(unnamed & relations[i].flag))
			continue;
		relations[i].name[0] = '\0';
		leave_out(saving, stat->name,
			  "saved without its %s, which is anonymous or removed",
			  relations[i].noun);
	}
	return NULL;
}

static const char *check_access(const struct saving *saving,
				const struct weir_ioc_info *info)
{
	uint32_t needed = info->config.type == WEIR_TYPE_EXECUTOR ?
				  WEIR_ACCESS_ALL :
				  WEIR_ACCESS_RECV;
	const struct subject *pool = find_subject(saving, info->pool_id);

	if (needed & ~info->access)
		return "this user may not read it";
	if (info->pool_id && !(pool && pool->saved))
		return "this user may not read its pool";
	return NULL;
}

/* Returns why it cannot, or NULL. */
static const char *save_opened(struct saving *saving, struct subject *subject,
			       int fd)
{
	struct record record = { .type = RECORD_OBJECT };
	struct weir_ioc_lineage lineage = {};
	struct weir_ioc_stat stat = {};
	const char *reason;
	int err;

	err = call_module(fd, WEIR_IOC_STAT, &stat);
	err = err ?: call_module(fd, WEIR_IOC_LINEAGE, &lineage);
	err = err ?: describe_settings(fd, &stat, &record.object);
	if (err)
		return explain_error(err);
	reason = check_relations(saving, &stat, lineage.unnamed) ?:
			 check_access(saving, &subject->info);
	if (reason)
		return reason;

	memcpy(subject->pool, stat.pool, sizeof(subject->pool));
	/* It is random, and no other object will have it, even after a reboot. */
	record.object.identity = subject->info.lease_key;
	record.texts[TEXT_NAME] = stat.name;
	record.texts[TEXT_DEAD_LETTER] = stat.dead_letter;
	record.texts[TEXT_POOL] = stat.pool;
	record.texts[TEXT_TOPIC] = stat.topic;
	savefile_add(saving->writer, &record);
	/* Before the messages, so that a last tick is one or the other. */
	if (stat.config.type != WEIR_TYPE_POOL)
		save_timers(saving, subject, fd);
	save_drain(saving, subject->name, fd);
	return NULL;
}

/* Returns whether the file has it. One that has just been removed is no loss. */
bool save_object(struct saving *saving, struct subject *subject)
{
	int fd = reopen(saving, subject->name, subject->info.id);
	const char *reason;

	if (fd == -ENOENT)
		return false;
	reason = fd < 0 ? explain_error(fd) : save_opened(saving, subject, fd);
	if (reason)
		leave_out(saving, subject->name, "not saved: %s", reason);
	if (fd >= 0)
		close(fd);
	return !reason;
}
