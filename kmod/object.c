// SPDX-License-Identifier: GPL-2.0-only
/* An object's life and memory: what the core needs from its host. */
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "internal.h"

/* Whoever makes an object grow, its creator pays. */
static int alloc_for(struct weir_object *object, size_t size, bool mappable,
		     void **memory)
{
	struct mem_cgroup *old;
	int ret = weir_quota_charge(object->quota, size);

	if (ret)
		return ret;
	old = set_active_memcg(object->memcg);
	*memory = weir_memory_alloc(size, mappable);
	set_active_memcg(old);
	if (!*memory) {
		weir_quota_uncharge(object->quota, size);
		return -ENOMEM;
	}
	object->core.memory += size;
	return 0;
}

int weir_host_alloc(struct weir_core *core, size_t size, void **memory)
{
	return alloc_for(weir_object_of(core), size, false, memory);
}

void weir_host_free(void *memory)
{
	kvfree(memory);
}

int weir_host_alloc_block(struct weir_core *core, u32 nr, void **memory)
{
	struct weir_object *object = weir_object_of(core);
	struct weir_plan plan = weir_block_plan(&core->map, nr);
	int ret = object->pool ? weir_pool_add_block(object, nr) : 0;

	if (!ret)
		ret = alloc_for(object,
				PAGE_ALIGN(object->pool ? plan.control :
							  plan.size),
				true, memory);
	if (!ret) {
		/* Pairs with mapping_fault(). */
		smp_store_release(&object->blocks[nr], *memory);
	}
	return ret;
}

void weir_host_set_timer(struct weir_core *core)
{
	/* Alarms that fall this close together share one tick. */
	const u64 slack_ns = 50 * NSEC_PER_USEC;

	if (core->timer_due != WEIR_DEADLINE_NEVER)
		hrtimer_start_range_ns(&weir_object_of(core)->timer,
				       core->timer_due, slack_ns,
				       HRTIMER_MODE_ABS);
}

static enum hrtimer_restart object_timer(struct hrtimer *timer)
{
	queue_work(weir_work_wq,
		   &container_of(timer, struct weir_object, timer)->tick_work);
	return HRTIMER_NORESTART;
}

static void object_tick(struct work_struct *work)
{
	weir_core_tick(
		&container_of(work, struct weir_object, tick_work)->core);
}

/* With no key, so that io_uring's multishot poll also polls again. */
void weir_host_wake_pollers(struct weir_core *core)
{
	wake_up_interruptible_all(&weir_object_of(core)->pollers);
}

static void object_free(struct weir_object *object)
{
	if (object->subscription)
		weir_topic_unsubscribe(object);
	if (object->topic)
		weir_topic_free(object);
	if (object->core.crew)
		weir_executor_stop(object);
	/* The work first: it could start the timer again. */
	disable_work_sync(&object->tick_work);
	hrtimer_cancel(&object->timer);
	/* Only now: a tick serves the line, in which the scrubber stands. */
	if (object->pool)
		weir_pool_free(object);
	if (object->core.crew)
		weir_executor_free(object);

	weir_core_destroy(&object->core);
	for (u32 nr = 0; nr < WEIR_MAX_BLOCKS; nr++)
		vfree(object->blocks[nr]);
	/* Neither refers to more than a pool, so this recursion is short. */
	weir_object_put(object->source);
	if (object->core.pool)
		weir_object_put(weir_object_of(object->core.pool));
	weir_quota_uncharge(object->quota, object->core.memory);
	weir_quota_put(object->quota, WEIR_OBJECTS);
	mem_cgroup_put(object->memcg);
	xa_destroy(&object->member_ids);
	mutex_destroy(&object->roster_lock);
	mutex_destroy(&object->drain_lock);
	mutex_destroy(&object->timers_lock);
	kfree(object);
}

/* A loop, since a chain of dead-letter queues can be of any length. */
void weir_object_put(struct weir_object *object)
{
	might_sleep();
	while (object && refcount_dec_and_test(&object->refs)) {
		struct weir_core *next = object->core.dead_letter;

		weir_timer_remove_all(object);
		if (object->drain) {
			weir_drain_adopt(object);
			return;
		}
		object_free(object);
		object = next ? weir_object_of(next) : NULL;
	}
}

static int object_start(struct weir_object *object,
			const struct weir_relations *relations)
{
	int ret = 0;

	/* Refuse now a maximum that the object could never reach. */
	if (!weir_quota_could_fit(weir_map_size(&object->core.map)))
		return -EDQUOT;
	if (object->core.config.type == WEIR_TYPE_POOL)
		ret = weir_pool_init(object);
	else if (object->core.config.type == WEIR_TYPE_TOPIC)
		ret = weir_topic_init(object);
	else if (relations->crew)
		ret = weir_executor_init(object, relations);
	if (!ret)
		ret = weir_core_populate(&object->core);
	if (ret)
		return ret;
	if (object->pool)
		weir_pool_start(object);
	return object->source ? weir_topic_subscribe(object->source, object) :
				0;
}

static struct weir_core *get_core(struct weir_object *object)
{
	return object ? &weir_object_get(object)->core : NULL;
}

/* @config has passed weir_check_config(). */
struct weir_object *weir_object_create(const char *name,
				       const struct weir_ioc_config *config,
				       const struct weir_relations *relations)
{
	static atomic64_t last_id;
	struct weir_quota *quota = weir_quota_get(WEIR_OBJECTS);
	struct weir_object *object;
	int ret;

	if (IS_ERR(quota))
		return ERR_CAST(quota);
	object = kzalloc(sizeof(*object), GFP_KERNEL_ACCOUNT);
	if (!object) {
		weir_quota_put(quota, WEIR_OBJECTS);
		return ERR_PTR(-ENOMEM);
	}

	weir_core_init(&object->core, config, atomic64_inc_return(&last_id),
		       get_random_u64());
	object->core.frozen = relations->in_draft;
	object->core.dead_letter = get_core(relations->dead_letter);
	/* An executor's cells are not parcels, so it keeps its pool itself. */
	if (!relations->crew)
		object->core.pool = get_core(relations->pool);
	strscpy(object->name, name);
	if (relations->topic)
		object->source = weir_object_get(relations->topic);
	refcount_set(&object->refs, 1);
	object->quota = quota;
	object->memcg = get_mem_cgroup_from_mm(current->mm);
	mutex_init(&object->roster_lock);
	mutex_init(&object->drain_lock);
	mutex_init(&object->timers_lock);
	INIT_LIST_HEAD(&object->links);
	xa_init_flags(&object->member_ids, XA_FLAGS_ALLOC1);
	INIT_WORK(&object->repair_work, weir_member_work);
	init_waitqueue_head(&object->pollers);
	weir_hrtimer_setup(&object->timer, object_timer, CLOCK_MONOTONIC,
			   HRTIMER_MODE_ABS);
	INIT_WORK(&object->tick_work, object_tick);

	ret = object_start(object, relations);
	if (ret) {
		weir_object_put(object);
		return ERR_PTR(ret);
	}
	return object;
}
