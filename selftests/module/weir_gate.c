// SPDX-License-Identifier: GPL-2.0-only
/*
 * For the tests of admission, which need a kernel task that takes as long as they
 * say. The operation "gate" returns its payload, a number, once that is let through.
 * "gate_buffer" does the same with a buffer.
 */
#include <linux/module.h>
#include <linux/wait.h>
#include <weir/operation.h>

static DECLARE_WAIT_QUEUE_HEAD(gate_line);
static unsigned int open_to;

static int set_open_to(const char *text, const struct kernel_param *param)
{
	int ret = param_set_uint(text, param);

	wake_up_all(&gate_line);
	return ret;
}

module_param_call(open_to, set_open_to, param_get_uint, &open_to, 0644);
MODULE_PARM_DESC(open_to, "The highest number that may pass");

static unsigned int last;
module_param(last, uint, 0644);
MODULE_PARM_DESC(last, "The number that came to the gate last");

static s64 gate_end(struct weir_run *run)
{
	u32 number = *(const u32 *)run->payload;

	if (run->len != sizeof(number))
		return -EINVAL;
	WRITE_ONCE(last, number);
	if (!wait_event_timeout(gate_line, number <= READ_ONCE(open_to),
				30 * HZ))
		return -ETIMEDOUT;
	return number;
}

static struct weir_operation gate = { .name = "gate",
				      .may_sleep = true,
				      .end = gate_end };

static struct weir_operation gate_buffer = { .name = "gate_buffer",
					     .buffers = 1,
					     .may_sleep = true,
					     .end = gate_end };

static int __init gate_init(void)
{
	int ret = weir_operation_register(&gate);

	if (ret)
		return ret;
	ret = weir_operation_register(&gate_buffer);
	if (ret)
		weir_operation_unregister(&gate);
	return ret;
}

static void __exit gate_exit(void)
{
	weir_operation_unregister(&gate_buffer);
	weir_operation_unregister(&gate);
}

module_init(gate_init);
module_exit(gate_exit);

MODULE_DESCRIPTION("An operation for weir's selftests");
MODULE_LICENSE("GPL");
