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

/* A queue that does not fit its cgroup is refused; nobody is killed for it. */
#define WEIR_GFP \
	(GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Whoever makes a queue grow, its creator pays. */
static int alloc_for(struct weir_object *object, size_t size, bool mappable,
		     void **memory)
{
	struct mem_cgroup *old;
	int ret = weir_quota_charge(object->quota, size);

	if (ret)
		return ret;
	old = set_active_memcg(object->memcg);
	*memory = mappable ? __vmalloc(size, WEIR_GFP) :
			     kvmalloc(size, WEIR_GFP);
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

int weir_host_alloc_block(struct weir_core *core, u32 nr, size_t size,
			  void **memory)
{
	struct weir_object *object = weir_object_of(core);
	int ret = alloc_for(object, PAGE_ALIGN(size), true, memory);

	if (!ret) {
		/* Pairs with object_fault(). */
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
	queue_work(weir_tick_wq,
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

static vm_fault_t object_fault(struct vm_fault *vmf)
{
	struct weir_object *object = vmf->vma->vm_private_data;
	const struct weir_map *map = &object->core.map;
	u64 offset = (u64)vmf->pgoff << PAGE_SHIFT;

	for (u32 nr = 0; nr < weir_map_blocks(map); nr++) {
		/* Pairs with weir_host_alloc_block(). */
		void *block = smp_load_acquire(&object->blocks[nr]);
		u64 size = weir_block_plan(map, nr).size;

		if (block && offset < size) {
			vmf->page = vmalloc_to_page(block + offset);
			get_page(vmf->page);
			return 0;
		}
		if (offset < ALIGN(size, WEIR_BLOCK_ALIGN))
			break;
		offset -= ALIGN(size, WEIR_BLOCK_ALIGN);
	}
	return VM_FAULT_SIGBUS;
}

static const struct vm_operations_struct object_vm_ops = {
	.fault = object_fault,
};

/* The mapping holds the file, which holds the object. */
int weir_object_mmap(struct weir_object *object, struct vm_area_struct *vma)
{
	static_assert(PAGE_SIZE <= WEIR_BLOCK_ALIGN);

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff ||
	    vma->vm_end - vma->vm_start > weir_map_size(&object->core.map))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EPERM;
	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, VM_MAYEXEC);
	vma->vm_private_data = object;
	vma->vm_ops = &object_vm_ops;
	return 0;
}

static void object_free(struct weir_object *object)
{
	/* The work first: it could start the timer again. */
	disable_work_sync(&object->tick_work);
	hrtimer_cancel(&object->timer);

	for (u32 nr = 0; nr < WEIR_MAX_BLOCKS; nr++)
		vfree(object->blocks[nr]);
	weir_core_destroy(&object->core);
	weir_quota_uncharge(object->quota, object->core.memory);
	weir_quota_put(object->quota, WEIR_OBJECTS);
	mem_cgroup_put(object->memcg);
	ida_destroy(&object->member_ids);
	mutex_destroy(&object->roster_lock);
	kfree(object);
}

/* A loop, since a chain of dead-letter queues can be of any length. */
void weir_object_put(struct weir_object *object)
{
	might_sleep();
	while (object && refcount_dec_and_test(&object->refs)) {
		struct weir_core *next = object->core.dead_letter;

		object_free(object);
		object = next ? weir_object_of(next) : NULL;
	}
}

/* @config has passed weir_check_config(). */
struct weir_object *weir_object_create(const struct weir_ioc_config *config,
				       struct weir_object *dead_letter)
{
	struct weir_quota *quota = weir_quota_get(WEIR_OBJECTS);
	struct weir_object *object;
	int ret = -EDQUOT;

	if (IS_ERR(quota))
		return ERR_CAST(quota);
	object = kzalloc(sizeof(*object), GFP_KERNEL_ACCOUNT);
	if (!object) {
		weir_quota_put(quota, WEIR_OBJECTS);
		return ERR_PTR(-ENOMEM);
	}

	weir_core_init(&object->core, config, get_random_u64());
	if (dead_letter)
		object->core.dead_letter = &weir_object_get(dead_letter)->core;
	refcount_set(&object->refs, 1);
	object->quota = quota;
	object->memcg = get_mem_cgroup_from_mm(current->mm);
	mutex_init(&object->roster_lock);
	INIT_LIST_HEAD(&object->links);
	ida_init(&object->member_ids);
	INIT_WORK(&object->repair_work, weir_member_work);
	init_waitqueue_head(&object->pollers);
	weir_hrtimer_setup(&object->timer, object_timer, CLOCK_MONOTONIC,
			   HRTIMER_MODE_ABS);
	INIT_WORK(&object->tick_work, object_tick);

	/* Refuse now a maximum that the queue could never reach. */
	if (weir_quota_could_fit(weir_map_size(&object->core.map)))
		ret = weir_core_populate(&object->core);
	if (ret) {
		weir_object_put(object);
		return ERR_PTR(ret);
	}
	return object;
}
