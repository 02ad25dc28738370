// SPDX-License-Identifier: GPL-2.0-only
/*
 * For processes that carry messages to or from another machine: a number by
 * which to know a message again, and holds that are not tries at handling it.
 */
#include "internal.h"

#define NUMBERS_AT_ONCE 32U

/* A message is numbered by its place in its ring, so a send does no more work. */
static u64 number_in(struct weir_core *core, u32 index)
{
	u64 word = weir_core_word(core, index), number = 0;

	lockdep_assert_held(&core->lock);

	if (weir_word_ring(word) == WEIR_FREE_RING)
		return 0;
	if (word & WEIR_RETURNED) {
		word = weir_store_note(core, index)->first_word;
		if (weir_retry_is_aside(core, index))
			number = WEIR_NUMBER_ASIDE;
	}
	word -= weir_word(WEIR_ORIGIN, 0);
	return number | (word >> WEIR_POSITION_SHIFT) << 4 |
	       weir_word_ring(word);
}

static int identify_some(struct weir_core *core, u64 *cells, u32 count)
{
	guard(mutex)(&core->lock);

	if (core->removed)
		return -EIDRM;
	for (u32 i = 0; i < count; i++) {
		u32 end = core->newest->end;

		if (cells[i] >= end)
			return -EINVAL;
		cells[i] =
			number_in(core, array_index_nospec((u32)cells[i], end));
	}
	return 0;
}

static long identify(struct weir_core *core, const void __user *user)
{
	struct weir_ioc_identify args;
	u64 cells[NUMBERS_AT_ONCE];
	u64 __user *next;
	int ret;

	if (core->config.type != WEIR_TYPE_QUEUE &&
	    core->config.type != WEIR_TYPE_TOPIC)
		return -EPROTOTYPE;
	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.pad || args.count > WEIR_MAX_BATCH)
		return -EINVAL;

	next = u64_to_user_ptr(args.addr);
	while (args.count) {
		u32 count = min(args.count, NUMBERS_AT_ONCE);

		if (copy_from_user(cells, next, count * sizeof(*cells)))
			return -EFAULT;
		ret = identify_some(core, cells, count);
		if (ret)
			return ret;
		if (copy_to_user(next, cells, count * sizeof(*cells)))
			return -EFAULT;
		next += count;
		args.count -= count;
	}
	return 0;
}

static int appoint(struct weir_core *core, u32 member)
{
	void *memory;
	int ret;

	guard(mutex)(&core->lock);

	if (!core->couriers) {
		ret = weir_host_alloc(core, WEIR_MEMBER_MASK / 8 + 1, &memory);
		if (ret)
			return ret;
		core->couriers = memory;
	}
	core->couriers[member / 8] |= BIT(member % 8);
	return 0;
}

/* Returns whether @member was a courier. The next to have its id is not. */
bool weir_courier_dismiss(struct weir_core *core, u32 member)
{
	guard(mutex)(&core->lock);

	if (!weir_is_courier(core, member))
		return false;
	core->couriers[member / 8] &= ~BIT(member % 8);
	return true;
}

long weir_courier_ioctl(struct weir_handle *handle, unsigned int cmd,
			void __user *user)
{
	struct weir_core *core = &handle->object->core;
	struct weir_link *link;
	int ret;

	if (cmd == WEIR_IOC_IDENTIFY)
		return identify(core, user);
	if (user)
		return -EINVAL;
	if (core->config.type != WEIR_TYPE_QUEUE)
		return -EPROTOTYPE;
	if (!(handle->access & WEIR_ACCESS_RECV))
		return -EACCES;

	/* The link keeps the member from ending, and so its id from reuse. */
	link = weir_link_get(handle, WEIR_ACCESS_RECV);
	if (IS_ERR(link))
		return PTR_ERR(link);
	ret = appoint(core, link->member->id);
	weir_link_put(link);
	return ret;
}
