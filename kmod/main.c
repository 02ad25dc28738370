// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. */
#include <linux/mmu_notifier.h>
#include <linux/module.h>

#include "internal.h"

/* Repair has its own, so that no amount of other work can delay it. */
struct workqueue_struct *weir_repair_wq;
struct workqueue_struct *weir_work_wq;

static int __init weir_init(void)
{
	int ret = -ENOMEM;

	weir_repair_wq =
		alloc_workqueue("weir_repair", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!weir_repair_wq)
		return ret;
	weir_work_wq = alloc_workqueue("weir_work", WQ_UNBOUND, 0);
	if (!weir_work_wq)
		goto err_repair;
	ret = weir_builtin_init();
	if (ret)
		goto err_work;
	ret = weir_device_register();
	if (ret)
		goto err_builtin;
	return 0;

err_builtin:
	weir_builtin_exit();
err_work:
	destroy_workqueue(weir_work_wq);
err_repair:
	destroy_workqueue(weir_repair_wq);
	return ret;
}

/* Descriptors and names pin the module, so only repairs can be left. */
static void __exit weir_exit(void)
{
	weir_device_unregister();
	destroy_workqueue(weir_repair_wq);
	destroy_workqueue(weir_work_wq);
	weir_builtin_exit();
	mmu_notifier_synchronize();
}

module_init(weir_init);
module_exit(weir_exit);

MODULE_DESCRIPTION(
	"Queues, pools and executors that survive the death of their users");
MODULE_LICENSE("GPL");
MODULE_VERSION(PACKAGE_VERSION);
