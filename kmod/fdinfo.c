// SPDX-License-Identifier: GPL-2.0-only
/* What /proc/PID/fdinfo says of an object's descriptor. */
#include <linux/seq_file.h>

#include "internal.h"

void weir_show_fdinfo(struct seq_file *seq, struct file *file)
{
	static const char *const types[] = {
		[WEIR_TYPE_QUEUE] = "queue",
		[WEIR_TYPE_POOL] = "pool",
		[WEIR_TYPE_TOPIC] = "topic",
		[WEIR_TYPE_EXECUTOR] = "executor",
	};
	static const char *const accesses[] = { "none", "write", "read",
						"read,write" };
	const struct weir_handle *handle = file->private_data;
	struct weir_core *core = &handle->object->core;
	struct weir_ioc_stat stat = {};

	seq_printf(seq, "weir-type:\t%s\n", types[core->config.type]);
	seq_printf(seq, "weir-name:\t%s\n", handle->object->name);
	seq_printf(seq, "weir-id:\t%llu\n", core->id);
	seq_printf(seq, "weir-access:\t%s\n", accesses[handle->access]);
	if (weir_core_stat(core, &stat))
		return;
	/* In a pool the ready ring is the scrubber's, and its holders have "room". */
	if (handle->object->pool)
		stat = (struct weir_ioc_stat){
			.config = stat.config,
			.held = stat.reserved + stat.carried,
			.waiting_senders = stat.waiting_senders
		};
	seq_printf(seq, "weir-capacity:\t%u\n",
		   core->crew ? READ_ONCE(core->crew->settings.capacity) :
				stat.config.capacity);
	seq_printf(seq, "weir-queued:\t%u\n", stat.queued);
	seq_printf(seq, "weir-held:\t%u\n", stat.held);
	seq_printf(seq, "weir-waiting:\t%u\n",
		   stat.waiting_senders + stat.waiting_receivers);
}
