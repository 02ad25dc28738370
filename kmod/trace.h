/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints. None is on the path of a call that need not wait. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM weir

#if !defined(WEIR_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WEIR_TRACE_H

#include <linux/tracepoint.h>
#include <linux/weir.h>

struct weir_core;
struct weir_waiter;

/* clang-format off */

#define weir_show_side(side) ((side) ? "receivers" : "senders")

TRACE_EVENT(weir_park,
	TP_PROTO(struct weir_core *core, const struct weir_waiter *waiter),
	TP_ARGS(core, waiter),
	TP_STRUCT__entry(
		__string(name, weir_object_of(core)->name)
		__field(u64, id)
		__field(u32, member)
		__field(u32, side)
	),
	TP_fast_assign(
		__assign_str(name);
		__entry->id = core->id;
		__entry->member = waiter->member;
		__entry->side = waiter->side;
	),
	TP_printk("name=%s id=%llu member=%u side=%s", __get_str(name),
		  __entry->id, __entry->member, weir_show_side(__entry->side))
);

TRACE_EVENT(weir_wake,
	TP_PROTO(struct weir_core *core, const struct weir_waiter *waiter,
		 u64 waited_ns),
	TP_ARGS(core, waiter, waited_ns),
	TP_STRUCT__entry(
		__string(name, weir_object_of(core)->name)
		__field(u32, member)
		__field(u64, id)
		__field(u64, waited_ns)
		__field(u32, side)
		__field(int, result)
	),
	TP_fast_assign(
		__assign_str(name);
		__entry->member = waiter->member;
		__entry->id = core->id;
		__entry->waited_ns = waited_ns;
		__entry->side = waiter->side;
		__entry->result = waiter->result;
	),
	TP_printk("name=%s id=%llu member=%u side=%s result=%d waited_ns=%llu",
		  __get_str(name), __entry->id, __entry->member,
		  weir_show_side(__entry->side), __entry->result,
		  __entry->waited_ns)
);

TRACE_EVENT(weir_repair,
	TP_PROTO(struct weir_core *core, u32 member, u32 cells),
	TP_ARGS(core, member, cells),
	TP_STRUCT__entry(
		__string(name, weir_object_of(core)->name)
		__field(u64, id)
		__field(u32, member)
		__field(u32, cells)
	),
	TP_fast_assign(
		__assign_str(name);
		__entry->id = core->id;
		__entry->member = member;
		__entry->cells = cells;
	),
	TP_printk("name=%s id=%llu member=%u cells=%u", __get_str(name),
		  __entry->id, __entry->member, __entry->cells)
);

TRACE_EVENT(weir_drop,
	TP_PROTO(struct weir_core *core, u32 policy),
	TP_ARGS(core, policy),
	TP_STRUCT__entry(
		__string(name, weir_object_of(core)->name)
		__field(u32, policy)
		__field(u64, id)
	),
	TP_fast_assign(
		__assign_str(name);
		__entry->policy = policy;
		__entry->id = core->id;
	),
	TP_printk("name=%s id=%llu how=%s", __get_str(name), __entry->id,
		  __print_symbolic(__entry->policy,
				   { WEIR_FULL_REJECT, "rejected" },
				   { WEIR_FULL_DISCARD, "discarded" },
				   { WEIR_FULL_DISCARD_OLDEST, "evicted" }))
);

/* A kernel worker is done with a task. */
TRACE_EVENT(weir_task,
	TP_PROTO(struct weir_core *core, const char *op, u32 bytes, s64 result),
	TP_ARGS(core, op, bytes, result),
	TP_STRUCT__entry(
		__string(name, weir_object_of(core)->name)
		__array(char, op, WEIR_TASK_NAME_SIZE)
		__field(u32, bytes)
		__field(u64, id)
		__field(s64, result)
	),
	TP_fast_assign(
		__assign_str(name);
		strscpy_pad(__entry->op, op, WEIR_TASK_NAME_SIZE);
		__entry->bytes = bytes;
		__entry->id = core->id;
		__entry->result = result;
	),
	TP_printk("name=%s id=%llu op=%s bytes=%u result=%lld", __get_str(name),
		  __entry->id, __entry->op, __entry->bytes, __entry->result)
);

/* clang-format on */

#endif /* WEIR_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
