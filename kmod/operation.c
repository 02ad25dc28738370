// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of operations. A task does not pin an operation's module, which
 * could then never be unloaded under load. Unregistering stops the task instead.
 */
#include <linux/export.h>

#include "executor.h"

static DEFINE_SPINLOCK(operations_lock);
static LIST_HEAD(operations);

static struct weir_operation *find(const char *name)
{
	struct weir_operation *op;

	lockdep_assert_held(&operations_lock);

	list_for_each_entry(op, &operations, node) {
		if (!strcmp(op->name, name))
			return op;
	}
	return NULL;
}

/* Returns NULL if there is none of that name. */
struct weir_operation *weir_operation_get(const char *name)
{
	struct weir_operation *op;

	spin_lock(&operations_lock);
	op = find(name);
	if (op)
		refcount_inc(&op->users);
	spin_unlock(&operations_lock);
	return op;
}

void weir_operation_put(struct weir_operation *op)
{
	if (op && refcount_dec_and_test(&op->users))
		complete(&op->unused);
}

int weir_operation_register(struct weir_operation *op)
{
	int ret = -EEXIST;

	if (!op->name || !op->name[0] ||
	    strlen(op->name) >= WEIR_TASK_NAME_SIZE ||
	    op->buffers > WEIR_TASK_BUFFERS)
		return -EINVAL;

	spin_lock(&operations_lock);
	if (!find(op->name)) {
		refcount_set(&op->users, 1);
		init_completion(&op->unused);
		op->leaving = false;
		list_add_tail(&op->node, &operations);
		ret = 0;
	}
	spin_unlock(&operations_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(weir_operation_register);

void weir_operation_unregister(struct weir_operation *op)
{
	spin_lock(&operations_lock);
	list_del(&op->node);
	WRITE_ONCE(op->leaving, true);
	spin_unlock(&operations_lock);
	weir_operation_put(op);
	wait_for_completion(&op->unused);
}
EXPORT_SYMBOL_GPL(weir_operation_unregister);
