// SPDX-License-Identifier: GPL-2.0-only
/* Mapping an object. The mapping holds the file, which holds the object. */
#include <linux/mm.h>

#include "internal.h"

static vm_fault_t fault_in_block(struct vm_fault *vmf, u32 nr, u64 offset)
{
	struct weir_object *object = vmf->vma->vm_private_data;
	struct weir_plan plan = weir_block_plan(&object->core.map, nr);
	/* Pairs with weir_host_alloc_block(). */
	void *block = smp_load_acquire(&object->blocks[nr]);

	if (!block || offset >= plan.size)
		return VM_FAULT_SIGBUS;
	if (!object->pool || offset < plan.control)
		vmf->page = vmalloc_to_page(block + offset);
	else if (offset >= plan.data)
		vmf->page = weir_pool_page(object, nr, offset - plan.data);
	else
		return VM_FAULT_SIGBUS;
	/* VM_FAULT_OOM would retry for ever where the OOM killer has no victim. */
	if (!vmf->page)
		return VM_FAULT_SIGBUS;
	get_page(vmf->page);
	return 0;
}

static vm_fault_t mapping_fault(struct vm_fault *vmf)
{
	struct weir_object *object = vmf->vma->vm_private_data;
	const struct weir_map *map = &object->core.map;
	u64 offset = (u64)vmf->pgoff << PAGE_SHIFT;

	for (u32 nr = 0; nr < weir_map_blocks(map); nr++) {
		u64 size =
			ALIGN(weir_block_plan(map, nr).size, WEIR_BLOCK_ALIGN);

		if (offset < size)
			return fault_in_block(vmf, nr, offset);
		offset -= size;
	}
	return VM_FAULT_SIGBUS;
}

static const struct vm_operations_struct mapping_ops = {
	.fault = mapping_fault,
};

int weir_mapping_create(struct weir_object *object, u32 access,
			struct vm_area_struct *vma)
{
	vm_flags_t forbidden = VM_MAYEXEC;

	static_assert(PAGE_SIZE <= WEIR_BLOCK_ALIGN);

	if (!weir_is_mappable(&object->core.config))
		return -ENODEV;
	if (access != WEIR_ACCESS_ALL) {
		if (!object->pool || access != WEIR_ACCESS_RECV ||
		    vma->vm_flags & VM_WRITE)
			return -EACCES;
		forbidden |= VM_MAYWRITE;
	}
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff ||
	    vma->vm_end - vma->vm_start > weir_map_size(&object->core.map))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EPERM;
	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, forbidden);
	vma->vm_private_data = object;
	vma->vm_ops = &mapping_ops;
	return object->pool ? weir_pool_populate(object, vma) : 0;
}
