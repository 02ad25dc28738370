// SPDX-License-Identifier: MIT
/* The calls for programs that carry messages to or from somewhere else. */
#include <weir_courier.h>

#include "internal.h"

SAME(WEIR_SET_ASIDE, WEIR_NUMBER_ASIDE);

int weir_queue_become_courier(struct weir_queue *q)
{
	int ret;

	if (q->local)
		return weir_fail_local("couriers");
	ret = weir_handle_join(q);
	if (ret > 0)
		ret = weir_handle_call(q, WEIR_IOC_COURIER, 0);
	if (ret == -EBUSY)
		return weir_fail_op(WEIR_OP_TAKE, ret);
	return ret ? weir_fail_errno(ret) : 0;
}

uint64_t weir_queue_identity(struct weir_queue *q)
{
	return q->info.lease_key;
}

int weir_queue_identify(struct weir_queue *q, const struct weir_msg *msgs,
			uint64_t *numbers, unsigned int count)
{
	struct weir_ioc_identify args = {};
	int ret = 0;

	if (q->local)
		return weir_fail_local("message numbers");
	if (count && (!msgs || !numbers))
		return weir_fail_errno(-EFAULT);
	for (unsigned int i = 0; i < count; i++)
		numbers[i] = msgs[i].reserved32;
	for (unsigned int done = 0; done < count && !ret; done += args.count) {
		args.addr = (uintptr_t)&numbers[done];
		args.count = min(count - done, (unsigned int)WEIR_MAX_BATCH);
		ret = weir_handle_call(q, WEIR_IOC_IDENTIFY, (uintptr_t)&args);
	}
	return ret ? weir_fail_errno(ret) : 0;
}
