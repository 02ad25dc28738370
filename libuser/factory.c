// SPDX-License-Identifier: MIT
/* Calling a program's factory, and backing off while it fails. */

#include "factory.h"

#define FIRST_BACKOFF_NS 1000000LL

int64_t weir_backoff(int64_t last_ns)
{
	return last_ns ? min(2 * last_ns, NSEC_PER_SEC) : FIRST_BACKOFF_NS;
}

int weir_fail_factory(int error)
{
	return weir_fail_later(error, "the pool's factory failed: %m", 0, 0);
}

int weir_factory_init(struct weir_factory *factory,
		      int (*create)(void *arg, void **object),
		      void (*destroy)(void *arg, void *object), void *arg)
{
	if (!weir_epoch_prepare())
		return weir_fail_errno(-ENOMEM);
	*factory = (struct weir_factory){
		.create = create,
		.destroy = destroy,
		.arg = arg,
		.epoch = weir_epoch(),
		.changed = PTHREAD_COND_INITIALIZER,
	};
	mutex_init(&factory->lock);
	return create ? 0 : weir_fail(-EINVAL, "the create callback is null");
}

/* One try. The caller sees to it that @factory->retry_at has passed. */
int weir_factory_make(struct weir_factory *factory, void **object)
{
	int error = min(factory->create(factory->arg, object), 0);

	mutex_lock(&factory->lock);
	if (error) {
		factory->backoff_ns = weir_backoff(factory->backoff_ns);
		WRITE_ONCE(factory->retry_at,
			   ktime_get() + factory->backoff_ns);
		WRITE_ONCE(factory->failures, factory->failures + 1);
	} else {
		factory->backoff_ns = 0;
		WRITE_ONCE(factory->retry_at, 0);
		factory->created++;
	}
	WRITE_ONCE(factory->error, error);
	mutex_unlock(&factory->lock);
	return error;
}

void weir_factory_destroy(struct weir_factory *factory, void *object)
{
	if (factory->destroy)
		factory->destroy(factory->arg, object);
	mutex_lock(&factory->lock);
	factory->destroyed++;
	mutex_unlock(&factory->lock);
}

void weir_factory_tell(struct weir_factory *factory, bool closing)
{
	mutex_lock(&factory->lock);
	/* Pairs with weir_keeper_run(). */
	smp_store_release(&factory->news, factory->news + 1);
	WRITE_ONCE(factory->closed, factory->closed || closing);
	pthread_cond_broadcast(&factory->changed);
	mutex_unlock(&factory->lock);
}

/* Also ends once the count has left *news, if given. Returns false if closed. */
bool weir_factory_sleep(struct weir_factory *factory, const u64 *news,
			ktime_t until)
{
	bool open;

	mutex_lock(&factory->lock);
	while (!factory->closed && (!news || *news == factory->news) &&
	       !weir_cond_wait(&factory->changed, &factory->lock, until))
		;
	open = !factory->closed;
	mutex_unlock(&factory->lock);
	return open;
}

/* Explains a failure to get an object, other than the factory's. */
int weir_factory_fail(struct weir_factory *factory, int error)
{
	if (factory->epoch != weir_epoch())
		return weir_fail(-EOPNOTSUPP,
				 "an object pool cannot be used after fork");
	if (error == -EPIPE)
		return weir_fail(-EPIPE, "the pool was closed");
	if (error == -EAGAIN || error == -ETIMEDOUT)
		return weir_fail_later(error, "the pool had no object in time",
				       0, 0);
	return weir_fail_errno(error);
}

/* Completes @known, and copies it to the caller's @stat. */
int weir_factory_stat(struct weir_factory *factory,
		      struct weir_objects_stat *known,
		      struct weir_objects_stat *stat)
{
	mutex_lock(&factory->lock);
	known->error = factory->error;
	known->created = factory->created;
	known->destroyed = factory->destroyed;
	known->failures = factory->failures;
	mutex_unlock(&factory->lock);
	weir_stat_out(stat, known);
	return 0;
}
