// SPDX-License-Identifier: GPL-2.0-only
/*
 * Zeroed memory in amounts that a user chooses, charged to the active cgroup.
 *
 * Not from vmalloc(): newer kernels leave it to a worker to free what a failed
 * one had got. The cgroup would stay full meanwhile, and the caller's next page
 * fault would bring the OOM killer.
 */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "internal.h"

void weir_pages_free(struct page **pages, unsigned long count)
{
	for (unsigned long i = 0; pages && i < count; i++) {
		if (pages[i])
			put_page(pages[i]);
		cond_resched();
	}
	kvfree(pages);
}

/* Returns an array of @count pages, which are all NULL if @lazy; or NULL. */
struct page **weir_pages_alloc(unsigned long count, bool lazy)
{
	/* As with vmalloc(), an array that is full of charged pages goes free. */
	gfp_t gfp = lazy ? WEIR_GFP : WEIR_GFP & ~__GFP_ACCOUNT;
	struct page **pages = kvmalloc_array(count, sizeof(*pages), gfp);

	for (unsigned long i = 0; pages && !lazy && i < count; i++) {
		pages[i] = alloc_page(WEIR_GFP);
		if (!pages[i]) {
			weir_pages_free(pages, i);
			return NULL;
		}
		cond_resched();
	}
	return pages;
}

/* kvfree() frees it. If @mappable, vmalloc_to_page() gives its pages. */
void *weir_memory_alloc(size_t size, bool mappable)
{
	unsigned long count = DIV_ROUND_UP(size, PAGE_SIZE);
	struct page **pages;
	void *memory;

	if (!mappable && size <= SZ_64K)
		return kvmalloc(size, WEIR_GFP);
	pages = weir_pages_alloc(count, false);
	if (!pages)
		return NULL;
	memory = vmap(pages, count, VM_MAP | VM_MAP_PUT_PAGES, PAGE_KERNEL);
	if (!memory)
		weir_pages_free(pages, count);
	return memory;
}
