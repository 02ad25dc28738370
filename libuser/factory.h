/* SPDX-License-Identifier: MIT */
/* What both kinds of object pool have: a factory, and threads that tend it. */
#ifndef WEIR_FACTORY_H
#define WEIR_FACTORY_H

#include <weir_objects.h>

#include "internal.h"

#define WEIR_DEFAULT_OBJECTS 8

struct weir_factory {
	int (*create)(void *arg, void **object);
	void (*destroy)(void *arg, void *object);
	void *arg;
	u64 epoch;

	/* Written under @lock, read anywhere. */
	struct mutex lock;
	pthread_cond_t changed;
	u64 news; /* counts the calls of weir_factory_tell() */
	bool closed;
	int error;
	int64_t backoff_ns;
	ktime_t retry_at;
	u64 created;
	u64 destroyed;
	u64 failures;
};

int64_t weir_backoff(int64_t last_ns);
int weir_fail_factory(int error);

int weir_factory_init(struct weir_factory *factory,
		      int (*create)(void *arg, void **object),
		      void (*destroy)(void *arg, void *object), void *arg);
int weir_factory_make(struct weir_factory *factory, void **object);
void weir_factory_destroy(struct weir_factory *factory, void *object);
void weir_factory_tell(struct weir_factory *factory, bool closing);
bool weir_factory_sleep(struct weir_factory *factory, const u64 *news,
			ktime_t until);
int weir_factory_fail(struct weir_factory *factory, int error);
int weir_factory_stat(struct weir_factory *factory,
		      struct weir_objects_stat *known,
		      struct weir_objects_stat *stat);

#endif /* WEIR_FACTORY_H */
