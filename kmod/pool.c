// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pool's buffers, and the worker that zeroes them.
 *
 * The kernel seldom touches buffers, so they are plain pages with no address of
 * its own. That lets a lazy pool commit them one by one.
 */
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

/* After this much the scrubber lets other pools' work go first. */
#define SCRUB_AT_ONCE SZ_8M

struct weir_pool {
	struct weir_object *object;
	struct page **pages[WEIR_MAX_BLOCKS]; /* a NULL page is uncommitted */

	struct weir_labour labour;
	struct weir_waiter scrubber;
	bool woken; /* @scrubber has a result */
	u32 scrubbed; /* bytes of the buffer that it holds */
};

static unsigned long pages_in(const struct weir_map *map, u32 nr)
{
	struct weir_plan plan = weir_block_plan(map, nr);

	return DIV_ROUND_UP(plan.size - plan.data, PAGE_SIZE);
}

/* As with any memory, a cgroup with no room for it now must make some. */
static struct page *commit(struct weir_object *object, struct page **slot)
{
	struct page *page, *other = NULL;
	struct mem_cgroup *old = set_active_memcg(object->memcg);

	page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	set_active_memcg(old);
	if (!page || try_cmpxchg(slot, &other, page))
		return page;
	__free_page(page);
	return other;
}

/* Even a lazy pool is charged in full, so that no fault can meet the limit. */
int weir_pool_add_block(struct weir_object *object, u32 nr)
{
	unsigned long count = pages_in(&object->core.map, nr);
	size_t bytes = count * (PAGE_SIZE + sizeof(struct page *));
	bool lazy = object->core.config.flags & WEIR_CONFIG_LAZY;
	struct mem_cgroup *old;
	struct page **pages;
	int ret;

	if (object->pool->pages[nr])
		return 0;
	ret = weir_quota_charge(object->quota, bytes);
	if (ret)
		return ret;
	old = set_active_memcg(object->memcg);
	pages = weir_pages_alloc(count, lazy);
	set_active_memcg(old);
	if (!pages) {
		weir_quota_uncharge(object->quota, bytes);
		return -ENOMEM;
	}
	object->pool->pages[nr] = pages;
	object->core.memory += bytes;
	return 0;
}

struct page *weir_pool_page(struct weir_object *object, u32 nr, u64 offset)
{
	struct page **slot = &object->pool->pages[nr][offset >> PAGE_SHIFT];

	/* Pairs with the exchange in commit(). */
	return smp_load_acquire(slot) ?: commit(object, slot);
}

/* The page that has byte @at of a buffer, at @offset; NULL without the memory. */
struct page *weir_pool_buffer_page(struct weir_object *object, u32 index,
				   u32 at, u32 *offset)
{
	const struct weir_map *map = &object->core.map;
	u32 nr = weir_block_of(map, index);
	u64 byte = (u64)(index - map->blocks[nr].first) * map->stride + at;

	*offset = offset_in_page(byte);
	return weir_pool_page(object, nr, byte);
}

/* Copies the first @len bytes of a buffer that exists, to or from @user. */
int weir_pool_copy(struct weir_object *object, u32 index, void __user *user,
		   u32 len, bool inwards)
{
	index = array_index_nospec(index, weir_core_newest(&object->core)->end);
	for (u32 at = 0, part, offset; at < len; at += part) {
		struct page *page =
			weir_pool_buffer_page(object, index, at, &offset);
		bool faulted;
		void *data;

		if (!page)
			return -ENOMEM;
		if (fatal_signal_pending(current))
			return -EINTR;
		part = min_t(u32, len - at, PAGE_SIZE - offset);
		data = kmap_local_page(page) + offset;
		faulted = inwards ? copy_from_user(data, user + at, part) :
				    copy_to_user(user + at, data, part);
		kunmap_local(data);
		if (faulted)
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

/* Maps an eager pool's buffers now, so that nobody faults on one later. */
int weir_pool_populate(struct weir_object *object, struct vm_area_struct *vma)
{
	const struct weir_map *map = &object->core.map;
	u32 newest = weir_core_newest(&object->core) - map->blocks;
	int ret = 0;

	if (object->core.config.flags & WEIR_CONFIG_LAZY)
		return 0;
	for (u32 nr = 0; nr <= newest && !ret; nr++) {
		unsigned long address = vma->vm_start +
					weir_block_offset(map, nr) +
					weir_block_plan(map, nr).data;
		unsigned long count = pages_in(map, nr);

		for (unsigned long i = 0;
		     i < count && address < vma->vm_end && !ret;
		     i++, address += PAGE_SIZE) {
			ret = vm_insert_page(vma, address,
					     object->pool->pages[nr][i]);
			cond_resched();
		}
	}
	return ret;
}

/* Zeroes up to @budget more bytes of the held buffer, and returns how many. */
static u32 scrub_some(struct weir_pool *pool, u32 budget)
{
	const struct weir_map *map = &pool->object->core.map;
	u32 index = pool->scrubber.hold.index, nr = weir_block_of(map, index);
	u64 at = (u64)(index - map->blocks[nr].first) * map->stride +
		 pool->scrubbed;
	u32 total = min(budget, map->msg_size - pool->scrubbed);

	for (u32 left = total, len; left; left -= len, at += len) {
		struct page **slot = &pool->pages[nr][at >> PAGE_SHIFT];
		/* Pairs with the exchange in commit(). */
		struct page *page = smp_load_acquire(slot);

		len = min_t(u32, left, PAGE_SIZE - offset_in_page(at));
		if (page && len == PAGE_SIZE)
			clear_highpage(page);
		else if (page)
			memzero_page(page, offset_in_page(at), len);
		cond_resched();
	}
	pool->scrubbed += total;
	return total;
}

static void wake_scrubber(struct weir_waiter *waiter)
{
	struct weir_pool *pool =
		container_of(waiter, struct weir_pool, scrubber);

	pool->woken = true;
	weir_labour_start(&pool->labour);
}

/* It receives from the ring that buffers are released to, and frees them. */
static bool scrub(struct weir_labour *labour)
{
	struct weir_pool *pool = container_of(labour, struct weir_pool, labour);
	struct weir_waiter *scrubber = &pool->scrubber;
	struct weir_core *core = &pool->object->core;
	s32 budget = SCRUB_AT_ONCE;

	while (budget > 0) {
		if (!pool->woken) {
			int ret = weir_core_consume(core, scrubber,
						    WEIR_DEADLINE_NEVER);

			if (ret == WEIR_PARKED)
				return false;
			scrubber->result = ret;
			pool->woken = true;
		}
		/* The pool is removed or spoilt. */
		if (scrubber->result)
			return false;

		budget -= max_t(u32, scrub_some(pool, budget), PAGE_SIZE);
		if (pool->scrubbed == core->map.msg_size) {
			pool->scrubbed = 0;
			pool->woken = false;
			WRITE_ONCE(scrubber->hold.cell->len, 0);
			weir_core_put(core, WEIR_FREE_RING, &scrubber->hold);
		}
	}
	return true;
}

int weir_pool_init(struct weir_object *object)
{
	struct weir_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL_ACCOUNT);

	if (!pool)
		return -ENOMEM;
	pool->object = object;
	pool->scrubber.wake = wake_scrubber;
	weir_labour_init(&pool->labour, weir_work_wq, object->quota, scrub);
	object->pool = pool;
	return 0;
}

void weir_pool_start(struct weir_object *object)
{
	if (object->core.map.release_ring)
		weir_labour_start(&object->pool->labour);
}

void weir_pool_free(struct weir_object *object)
{
	struct weir_pool *pool = object->pool;

	weir_labour_stop(&pool->labour);
	for (u32 nr = 0; nr < weir_map_blocks(&object->core.map); nr++)
		weir_pages_free(pool->pages[nr],
				pages_in(&object->core.map, nr));
	kfree(pool);
}
