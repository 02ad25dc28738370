// SPDX-License-Identifier: MIT
/* Topics. The module does the work; to the library a topic is a queue. */
#include "internal.h"

int weir_topic_create(struct weir *w, const char *name,
		      const struct weir_queue_opts *opts,
		      struct weir_topic **out)
{
	return weir_create(w, name, WEIR_TYPE_TOPIC, opts, NULL, out);
}

int weir_topic_open(struct weir *w, const char *name, unsigned int flags,
		    struct weir_topic **out)
{
	return weir_handle_open(w, name, WEIR_TYPE_TOPIC, flags, out);
}

int weir_topic_from_fd(struct weir *w, int fd, unsigned int flags,
		       struct weir_topic **out)
{
	return weir_handle_from_fd(w, fd, WEIR_TYPE_TOPIC, flags, out);
}

int weir_topic_fd(struct weir_topic *t)
{
	return weir_queue_fd(&t->handle);
}

int weir_topic_set(struct weir_topic *t, const struct weir_settings *settings)
{
	return weir_queue_set(&t->handle, settings);
}

int weir_topic_stat(struct weir_topic *t, struct weir_queue_stat *stat)
{
	return weir_queue_stat(&t->handle, stat);
}

void weir_topic_close(struct weir_topic *t)
{
	if (t)
		weir_queue_close(&t->handle);
}

int weir_topic_publish(struct weir_topic *t, const void *data, size_t len,
		       int64_t timeout_ns)
{
	return weir_queue_send(&t->handle, data, len, timeout_ns);
}

struct weir_queue *weir_topic_queue(struct weir_topic *t)
{
	return &t->handle;
}

int weir_topic_subscribe(struct weir_topic *t, const char *name,
			 const struct weir_queue_opts *opts,
			 struct weir_queue **out)
{
	return weir_create(t->handle.w, name, WEIR_TYPE_QUEUE, opts, &t->handle,
			   out);
}
