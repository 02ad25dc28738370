// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing that an address space has ended, by exit or by exec.
 *
 * A descriptor would not do, since a forked child keeps it open; nor would a
 * task, since any thread can write to the mapping.
 */
#include <linux/mmu_notifier.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

/* Each link counts as a user of the notifier, which frees this after the last. */
struct weir_space {
	struct mmu_notifier notifier;
	spinlock_t lock; /* guards @links */
	struct list_head links;
	bool dead;
};

static struct weir_space *space_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct weir_space, notifier);
}

static void space_died(struct weir_space *space)
{
	struct weir_link *link;

	spin_lock(&space->lock);
	/* Pairs with weir_space_is_dead(): the repair sees its last writes. */
	smp_store_release(&space->dead, true);
	list_for_each_entry(link, &space->links, space_node) {
		/* The link's own reference keeps this from being the last. */
		if (!queue_work(weir_repair_wq,
				&weir_object_get(link->object)->repair_work))
			refcount_dec(&link->object->refs);
	}
	spin_unlock(&space->lock);
}

bool weir_space_is_dead(const struct weir_space *space)
{
	/* Pairs with space_died(). */
	return smp_load_acquire(&space->dead);
}

/*
 * For a process that has exited while its address space lingers, pinned by a
 * reader of /proc/PID/cmdline, say. That is rare enough to afford the search for
 * a task that shares it.
 */
void weir_space_check(struct weir_space *space)
{
	struct task_struct *process, *thread;

	if (weir_space_is_dead(space))
		return;

	guard(rcu)();

	for_each_process_thread(process, thread) {
		if (READ_ONCE(thread->mm) == space->notifier.mm)
			return;
	}
	space_died(space);
}

static void space_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	space_died(space_of(notifier));
}

static struct mmu_notifier *space_alloc(struct mm_struct *mm)
{
	struct weir_space *space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);

	if (!space)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&space->lock);
	INIT_LIST_HEAD(&space->links);
	return &space->notifier;
}

static void space_free(struct mmu_notifier *notifier)
{
	kfree(space_of(notifier));
}

static const struct mmu_notifier_ops space_ops = {
	.release = space_release,
	.alloc_notifier = space_alloc,
	.free_notifier = space_free,
};

/* Registers the caller's address space, unless another link has done so. */
int weir_space_attach(struct weir_link *link)
{
	struct mmu_notifier *notifier =
		mmu_notifier_get(&space_ops, current->mm);

	/* Registering gives way to any signal, which need not fail the call. */
	if (IS_ERR(notifier))
		return PTR_ERR(notifier) == -EINTR ? -ERESTARTNOINTR :
						     PTR_ERR(notifier);
	link->space = space_of(notifier);

	spin_lock(&link->space->lock);
	list_add(&link->space_node, &link->space->links);
	spin_unlock(&link->space->lock);
	return 0;
}

void weir_space_detach(struct weir_link *link)
{
	spin_lock(&link->space->lock);
	list_del(&link->space_node);
	spin_unlock(&link->space->lock);
	mmu_notifier_put(&link->space->notifier);
}
