// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work that a user can order in any amount. Kernel workers escape CPU cgroups,
 * so such work comes in chunks, and each user's chunks take turns in a few slots.
 */
#include <linux/module.h>

#include "internal.h"

static unsigned int max_user_workers = 4;
module_param(max_user_workers, uint, 0644);
MODULE_PARM_DESC(max_user_workers,
		 "Kernel workers that may be busy for a user at once");

void weir_shift_init(struct weir_shift *shift)
{
	spin_lock_init(&shift->lock);
	INIT_LIST_HEAD(&shift->waiting);
}

static bool has_free_slot(const struct weir_shift *shift)
{
	return shift->busy < max(READ_ONCE(max_user_workers), 1U);
}

static bool take_slot(struct weir_labour *labour)
{
	struct weir_shift *shift = labour->shift;
	bool has_slot;

	spin_lock(&shift->lock);
	if (!labour->has_slot && list_empty(&labour->node)) {
		labour->has_slot = has_free_slot(shift);
		if (labour->has_slot)
			shift->busy++;
		else
			list_add_tail(&labour->node, &shift->waiting);
	}
	has_slot = labour->has_slot;
	spin_unlock(&shift->lock);
	return has_slot;
}

/* The slot goes straight to the first that waits, so that none is passed. */
static void leave_shift(struct weir_labour *labour)
{
	struct weir_shift *shift = labour->shift;
	struct weir_labour *next;

	spin_lock(&shift->lock);
	list_del_init(&labour->node);
	shift->busy -= labour->has_slot;
	labour->has_slot = false;
	while (has_free_slot(shift) && !list_empty(&shift->waiting)) {
		next = list_first_entry(&shift->waiting, typeof(*next), node);
		list_del_init(&next->node);
		next->has_slot = true;
		shift->busy++;
		weir_labour_start(next);
	}
	spin_unlock(&shift->lock);
}

static void labour_work(struct work_struct *work)
{
	struct weir_labour *labour =
		container_of(work, struct weir_labour, work);
	bool more;

	if (!take_slot(labour))
		return;
	more = labour->chunk(labour);
	leave_shift(labour);
	if (more)
		weir_labour_start(labour);
}

/* The caller keeps @wq and @quota until after weir_labour_stop(). */
void weir_labour_init(struct weir_labour *labour, struct workqueue_struct *wq,
		      struct weir_quota *quota,
		      bool (*chunk)(struct weir_labour *labour))
{
	INIT_WORK(&labour->work, labour_work);
	INIT_LIST_HEAD(&labour->node);
	labour->wq = wq;
	labour->shift = weir_quota_shift(quota);
	labour->chunk = chunk;
	labour->has_slot = false;
}

/* Has a chunk begin after this call. Any context will do. */
void weir_labour_start(struct weir_labour *labour)
{
	queue_work(labour->wq, &labour->work);
}

/* Waits for a chunk that has begun. No other ever will. */
void weir_labour_stop(struct weir_labour *labour)
{
	disable_work_sync(&labour->work);
	leave_shift(labour);
}

/*
 * A workqueue that shows in sysfs and in ps. Its name is short and must be unique,
 * so it ends with the object's id. The caller has charged WEIR_WORKQUEUES.
 */
struct workqueue_struct *weir_labour_queue(const char *name, u64 id,
					   u32 concurrency)
{
	char suffix[24];
	int room = 31 - strlen("weir-") - sprintf(suffix, "-%llu", id);

	return alloc_workqueue("weir-%.*s%s", WQ_UNBOUND | WQ_SYSFS,
			       min_t(u32, concurrency, WQ_DFL_ACTIVE), room,
			       name[0] ? name : "anonymous", suffix);
}
