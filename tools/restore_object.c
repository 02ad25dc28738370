// SPDX-License-Identifier: MIT
/* Making a saved object again, in a draft. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "restore.h"

int open_drafted(const struct restoring *restoring, const struct item *item)
{
	return open_named(restoring->draft, item->record.texts[TEXT_NAME], 0);
}

static bool is_owned_by(int fd, uint64_t uid)
{
	struct weir_ioc_stat stat = {};

	return !call_module(fd, WEIR_IOC_STAT, &stat) && stat.uid == uid;
}

/* Whoever has merely taken the name first must not get another user's messages. */
int open_related(const struct restoring *restoring, const char *name)
{
	const struct item *item = find_item(restoring, name);
	int fd;

	if (item && item->fate == FATE_DRAFTED)
		return open_drafted(restoring, item);
	if (!restoring->trusted)
		return -EPERM;
	fd = open_named(restoring->device, name, 0);
	if (fd < 0 || !item || item->fate == FATE_PRESENT ||
	    is_owned_by(fd, item->record.object.uid))
		return fd;
	close(fd);
	return -EPERM;
}

static enum fate look_for(const struct restoring *restoring,
			  const struct record *record)
{
	int fd = open_named(restoring->device, record->texts[TEXT_NAME], 0);
	struct weir_ioc_lineage lineage = {};
	struct weir_ioc_info info = {};

	if (fd < 0)
		return fd == -EACCES ? FATE_TAKEN : FATE_DRAFTED;
	call_module(fd, WEIR_IOC_INFO, &info);
	call_module(fd, WEIR_IOC_LINEAGE, &lineage);
	close(fd);
	return info.lease_key == record->object.identity ||
			       lineage.origin == restoring->id ?
		       FATE_PRESENT :
		       FATE_TAKEN;
}

/* Creation refuses the settings that the module works out for itself. */
static struct weir_ioc_config config_of(const struct saved_object *saved,
					bool has_pool, bool has_topic)
{
	struct weir_ioc_config config = {
		.type = saved->type <= UINT16_MAX ? saved->type : UINT16_MAX,
		.max_capacity = saved->max_capacity,
		.flags = has_pool && !has_topic ? WEIR_CONFIG_BOUND : 0,
	};

	if (saved->type == WEIR_TYPE_QUEUE || saved->type == WEIR_TYPE_EXECUTOR)
		config.max_deliveries = saved->max_deliveries;
	if (saved->type == WEIR_TYPE_EXECUTOR)
		return config;
	config.flags |= saved->flags &
			~(WEIR_CONFIG_BOUND | WEIR_CONFIG_SUBSCRIBED);
	config.capacity = saved->capacity;
	config.overflow = saved->overflow;
	config.lease_ns = saved->lease_ns;
	if (!has_pool && !has_topic)
		config.msg_size = saved->size;
	if (saved->type == WEIR_TYPE_POOL)
		config.flags &= ~WEIR_CONFIG_FAIR;
	else if (has_topic)
		config.flags |= WEIR_CONFIG_SUBSCRIBED;
	else
		config.priorities = saved->priorities;
	return config;
}

/* @related has a descriptor, or a negative number, for each of the texts. */
static int create_object(const struct restoring *restoring,
			 const struct record *record, const int *related)
{
	const struct saved_object *saved = &record->object;
	struct weir_ioc_create_executor args = {
		.create.config = config_of(saved, related[TEXT_POOL] >= 0,
					   related[TEXT_TOPIC] >= 0),
		.crew = { .keep_alive_ns = (int64_t)saved->keep_alive_ns,
			  .flags = saved->crew_flags,
			  .core_workers = saved->core_workers,
			  .max_workers = saved->max_workers,
			  .capacity = saved->capacity,
			  .policy = saved->overflow,
			  .payload_size = saved->size,
			  .reply_size = saved->reply_size },
	};
	unsigned int cmd = saved->type == WEIR_TYPE_EXECUTOR ?
				   WEIR_IOC_CREATE_EXECUTOR :
				   WEIR_IOC_CREATE;
	struct weir_ioc_create *create = &args.create;
	int fd = -EDQUOT;

	snprintf(create->name, sizeof(create->name), "%s",
		 record->texts[TEXT_NAME]);
	if (related[TEXT_DEAD_LETTER] >= 0) {
		create->flags = WEIR_CREATE_DEAD_LETTER;
		create->dead_letter_fd = related[TEXT_DEAD_LETTER];
	}
	if (related[TEXT_TOPIC] >= 0)
		create->topic_fd = related[TEXT_TOPIC];
	else if (related[TEXT_POOL] >= 0)
		create->pool_fd = related[TEXT_POOL];

	/* Its owner pays. If that is too much, it was a gift from root. */
	if (act_as(saved->uid)) {
		fd = call_module(restoring->draft, cmd, &args);
		act_as_self();
	}
	return fd == -EDQUOT ? call_module(restoring->draft, cmd, &args) : fd;
}

static int change_object(int fd, const struct saved_object *saved,
			 uint32_t fields)
{
	struct weir_ioc_crew_change args = {
		.change = { .fields = fields,
			    .capacity = saved->capacity,
			    .mode = saved->mode,
			    .gid = saved->gid,
			    .uid = fields & WEIR_CHANGE_UID ? saved->uid : 0 },
	};

	return call_module(fd,
			   saved->type == WEIR_TYPE_EXECUTOR ?
				   WEIR_IOC_CREW_CHANGE :
				   WEIR_IOC_CHANGE,
			   &args);
}

/* Returns why it cannot, or NULL. */
static const char *make_object(const struct restoring *restoring,
			       const struct item *item, const int *related)
{
	const struct saved_object *saved = &item->record.object;
	struct weir_ioc_name name = { .flags = WEIR_UNLINK_FORCE };
	int fd, err;

	if (saved->flags & WEIR_CONFIG_BOUND && related[TEXT_POOL] < 0)
		return "its pool is missing, or is another user's";
	fd = create_object(restoring, &item->record, related);
	if (fd < 0)
		return explain_error(fd);
	/* The mode comes last, since it may not let the owner fill the object. */
	err = change_object(fd, saved, WEIR_CHANGE_UID | WEIR_CHANGE_GID);
	close(fd);
	if (!err)
		return NULL;
	snprintf(name.name, sizeof(name.name), "%s",
		 item->record.texts[TEXT_NAME]);
	call_module(restoring->draft, WEIR_IOC_UNLINK, &name);
	return err == -EPERM ? "only root can give it to its owner and group" :
			       explain_error(err);
}

void draft_object(struct restoring *restoring, struct item *item)
{
	const char *const *texts = item->record.texts;
	int related[RECORD_TEXTS] = { -1, -1, -1, -1 };
	const char *reason;

	item->parts = 0;
	item->fate = look_for(restoring, &item->record);
	if (item->fate != FATE_DRAFTED)
		return;
	for (int i = TEXT_DEAD_LETTER; i < RECORD_TEXTS; i++) {
		if (*texts[i])
			related[i] = open_related(restoring, texts[i]);
	}
	item->subscribed = related[TEXT_TOPIC] >= 0;
	reason = item->error ? explain_error(item->error) :
			       make_object(restoring, item, related);
	if (reason) {
		item->fate = FATE_FAILED;
		go_without(restoring, item, "not restored: %s", reason);
	}
	for (int i = TEXT_DEAD_LETTER; i < RECORD_TEXTS; i++) {
		if (related[i] >= 0)
			close(related[i]);
		else if (*texts[i] && !reason)
			go_without(
				restoring, item,
				"restored without '%s', which is missing or another user's",
				texts[i]);
	}
}

/* Filling may have made it grow, and shrinking loses nothing. */
int finish_object(const struct restoring *restoring, const struct item *item)
{
	const struct saved_object *saved = &item->record.object;
	int fd = open_drafted(restoring, item), err = 0;

	if (fd < 0)
		return fd;
	if (saved->terminated)
		err = call_module(fd, WEIR_OP_TERMINATE, &(struct weir_io){});
	if (!err)
		err = change_object(fd, saved,
				    WEIR_CHANGE_CAPACITY | WEIR_CHANGE_MODE);
	close(fd);
	return err;
}
