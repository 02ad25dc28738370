// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module that gives kernel executors another operation: "count" returns how
 * often its one-byte payload occurs in a buffer. The Kbuild file beside it says
 * how to build it.
 */
#include <linux/module.h>
#include <weir/operation.h>

static u32 *total_of(struct weir_run *run)
{
	return (u32 *)run->state;
}

static int count_begin(struct weir_run *run)
{
	*total_of(run) = 0;
	return run->len == 1 ? 0 : -EINVAL;
}

static void count_step(struct weir_run *run, void *const *data, size_t len)
{
	const u8 *wanted = run->payload, *bytes = data[0];

	for (size_t i = 0; i < len; i++)
		*total_of(run) += bytes[i] == *wanted;
}

static s64 count_end(struct weir_run *run)
{
	return *total_of(run);
}

static struct weir_operation count = {
	.name = "count",
	.buffers = 1,
	.begin = count_begin,
	.step = count_step,
	.end = count_end,
};

static int __init sample_init(void)
{
	return weir_operation_register(&count);
}

static void __exit sample_exit(void)
{
	weir_operation_unregister(&count);
}

module_init(sample_init);
module_exit(sample_exit);

MODULE_DESCRIPTION("A sample operation for weir's kernel executors");
MODULE_LICENSE("GPL");
