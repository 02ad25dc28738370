/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The kernel interface of weir. docs/abi.md lists each command's errors.
 *
 * Padding and unknown flags must be zero. Every descriptor is close-on-exec.
 */
#ifndef _UAPI_LINUX_WEIR_H
#define _UAPI_LINUX_WEIR_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define WEIR_ABI_VERSION 1 /* changes only if old programs would break */

#define WEIR_NAME_SIZE 64 /* with the closing NUL */
#define WEIR_MAX_CAPACITY (1U << 24)
#define WEIR_MAX_MSG_SIZE (1U << 24)
#define WEIR_MAX_BUF_SIZE (1U << 30)
#define WEIR_MAX_PRIORITIES 8
#define WEIR_MAX_BATCH 1024

#define WEIR_TYPE_QUEUE 0
#define WEIR_TYPE_POOL 1
#define WEIR_TYPE_TOPIC 2
#define WEIR_TYPE_EXECUTOR 3

/*
 * What a descriptor may do. Mapping needs both. On a pool they are to acquire
 * and to map read-only; on a topic, to publish and to subscribe.
 */
#define WEIR_ACCESS_SEND (1U << 0)
#define WEIR_ACCESS_RECV (1U << 1)
#define WEIR_ACCESS_ALL (WEIR_ACCESS_SEND | WEIR_ACCESS_RECV)

#define WEIR_CONFIG_ONE_SENDER (1U << 0)
#define WEIR_CONFIG_ONE_RECEIVER (1U << 1)
#define WEIR_CONFIG_FAIR (1U << 2)
#define WEIR_CONFIG_ELASTIC (1U << 3)
#define WEIR_CONFIG_LAZY (1U << 4) /* a pool commits memory on first use */
#define WEIR_CONFIG_SCRUBBED (1U << 5) /* a pool zeroes what is released */
#define WEIR_CONFIG_BOUND (1U << 6) /* carries the buffers of pool_fd */
#define WEIR_CONFIG_SUBSCRIBED (1U << 7) /* a queue that topic_fd feeds */

#define WEIR_FULL_WAIT 0
#define WEIR_FULL_REJECT 1
#define WEIR_FULL_DISCARD 2
#define WEIR_FULL_DISCARD_OLDEST 3

/* An object's settings. At creation, zero asks for the default. */
struct weir_ioc_config {
	__u32 flags; /* WEIR_CONFIG_* */
	__u32 capacity;
	__u32 max_capacity;
	__u32 msg_size; /* of a pool: its buffers' */
	__u32 priorities;
	__u32 overflow; /* WEIR_FULL_* */
	__u32 max_deliveries;
	__u16 type; /* WEIR_TYPE_* */
	__u16 pad;
	__aligned_u64 lease_ns;
};

#define WEIR_CREATE_IF_MISSING (1U << 0)
#define WEIR_CREATE_GID (1U << 1)
#define WEIR_CREATE_DEAD_LETTER (1U << 2)

struct weir_ioc_create {
	char name[WEIR_NAME_SIZE]; /* empty: anonymous */
	struct weir_ioc_config config;
	__u32 flags; /* WEIR_CREATE_* */
	__u32 mode;
	__u32 gid;
	__s32 dead_letter_fd;
	__s32 pool_fd; /* a subscription takes its topic's instead */
	__s32 topic_fd;
};

#define WEIR_UNLINK_FORCE (1U << 0)

struct weir_ioc_name {
	char name[WEIR_NAME_SIZE];
	__u32 flags; /* open: WEIR_ACCESS_*; unlink: WEIR_UNLINK_* */
	__u32 pad;
};

/* What a program needs in order to map an object. */
struct weir_ioc_info {
	struct weir_ioc_config config;
	__aligned_u64 lease_key;
	__aligned_u64 id;
	__aligned_u64 pool_id; /* or 0 */
	__aligned_u64 topic_id; /* or 0 */
	__s64 clock_offset_ns; /* of the caller's time namespace */
	__u32 access;
	__u32 layout; /* its version; 0 for an object that cannot be mapped */
	__u32 first_cells;
	__u32 pad;
};

#define WEIR_STATE_TERMINATED (1U << 0)
#define WEIR_STATE_REMOVED (1U << 1)

struct weir_ioc_stat {
	char name[WEIR_NAME_SIZE];
	char dead_letter[WEIR_NAME_SIZE];
	char pool[WEIR_NAME_SIZE];
	char topic[WEIR_NAME_SIZE];
	struct weir_ioc_config config;
	__u32 state; /* WEIR_STATE_* */
	__u32 uid;
	__u32 gid;
	__u32 mode;
	__u32 queued;
	__u32 delayed;
	__u32 held;
	__u32 reserved;
	__u32 set_aside;
	__u32 members;
	__u32 senders;
	__u32 receivers;
	__u32 waiting_senders;
	__u32 waiting_receivers;
	__u32 idle; /* free cells */
	__u32 carried; /* a pool's buffers that queues and topics have */
	__u32 subscribers;
	__u32 pad;
	__aligned_u64 memory;
	__aligned_u64 acquired; /* free cells that were handed out */
	__aligned_u64 sent;
	__aligned_u64 acked;
	__aligned_u64 redelivered;
	__aligned_u64 reclaimed;
	__aligned_u64 expired;
	__aligned_u64 rejected;
	__aligned_u64 dropped;
	__aligned_u64 dead_lettered;
};

struct weir_ioc_waits {
	__aligned_u64 count;
	__s64 total_ns;
	__s64 p50_ns;
	__s64 p90_ns;
	__s64 p99_ns;
	__s64 max_ns;
};

struct weir_ioc_gauges {
	__aligned_u64 received;
	__s64 oldest_ns;
	__u32 peak;
	__u32 pad;
	struct weir_ioc_waits waits[2]; /* of senders, then of receivers */
};

struct weir_ioc_holder {
	__u32 cell;
	__s32 pid; /* 0 if it is outside the caller's PID namespace */
	__aligned_u64 held_ns;
};

#define WEIR_HOLDERS_AT_ONCE 32

struct weir_ioc_holders {
	__u32 from; /* the first cell to look at */
	__u32 count; /* out; fewer than fit means that there are no more */
	struct weir_ioc_holder holders[WEIR_HOLDERS_AT_ONCE];
};

#define WEIR_CHANGE_CAPACITY (1U << 0)
#define WEIR_CHANGE_OVERFLOW (1U << 1)
#define WEIR_CHANGE_MODE (1U << 2)
#define WEIR_CHANGE_GID (1U << 3)
#define WEIR_CHANGE_UID (1U << 7)

struct weir_ioc_change {
	__u32 fields; /* WEIR_CHANGE_* */
	__u32 capacity;
	__u32 overflow;
	__u32 mode;
	__u32 gid;
	union {
		__u32 uid;
		__u32 pad; /* without WEIR_CHANGE_UID */
	};
};

/* The result of a SEND whose message a policy dropped. */
#define WEIR_DISCARDED 1

#define WEIR_IOMSG_DROPPED (1U << 0)
#define WEIR_IOMSG_TORN (1U << 1) /* its last holder died with it */

/*
 * One message of a batch, or one lease. For a buffer that a queue carries, @data
 * is a tag of the sender's, and on receiving, @size is the buffer's cell.
 */
struct weir_iomsg {
	__aligned_u64 data;
	__u32 size; /* the room at @data, when receiving */
	__u32 len;
	__aligned_u64 lease; /* with @cell, names a lease */
	__u32 cell;
	__u32 deliveries;
	__u32 priority;
	__u32 flags; /* out: WEIR_IOMSG_* */
};

/* TAKE, COMMIT: the payload stays in the mapping. */
#define WEIR_IO_IN_PLACE (1U << 0)
/* TAKE: the payload goes to data + cell * size. */
#define WEIR_IO_BY_CELL (1U << 1)
/* NACK: do not count the delivery. */
#define WEIR_IO_UNCHARGED (1U << 2)
/* SEND_BATCH: the caller will report a short count instead of a rejection. */
#define WEIR_IO_CONTINUED (1U << 3)

#define WEIR_DEADLINE_NOW 0
#define WEIR_DEADLINE_NEVER 0x7fffffffffffffffLL

/*
 * The argument of every operation. In an io_uring SQE, cmd_op is the ioctl
 * number, @addr and @len are the fields of those names, and the last 16 bytes
 * of this structure are the SQE's command area.
 */
struct weir_io {
	__aligned_u64 addr; /* bytes for SEND and RECV, else weir_iomsg[] */
	__u32 len;
	__u32 pad;
	__s64 deadline_ns; /* absolute, on CLOCK_MONOTONIC */
	__u32 flags; /* WEIR_IO_* */
	__u32 priority; /* SEND only */
};

/* An operation that, if it has to wait, completes on a port. */
struct weir_ioc_submit {
	struct weir_io io;
	__aligned_u64 tag;
	__u32 op; /* its ioctl number */
	__s32 port_fd;
};

/* read() on a port returns as many of these as are there. It never waits. */
struct weir_completion {
	__aligned_u64 tag;
	__s64 result;
};

#define WEIR_MAX_WORKERS 1024
#define WEIR_TASK_NAME_SIZE 32 /* with the closing NUL */
#define WEIR_TASK_BUFFERS 2

#define WEIR_CREW_KERNEL (1U << 0) /* else processes are its workers */
#define WEIR_CREW_GROW_FIRST (1U << 1)

/* After WEIR_FULL_*. The module rejects under both; the rest is the caller's. */
#define WEIR_FULL_CALLER_RUNS 4
#define WEIR_FULL_HANDLER 5

/* An executor's settings. They have no defaults. */
struct weir_ioc_crew {
	__s64 keep_alive_ns;
	__u32 flags; /* WEIR_CREW_* */
	__u32 core_workers;
	__u32 max_workers;
	__u32 capacity; /* tasks that may be queued */
	__u32 policy; /* WEIR_FULL_* */
	__u32 payload_size;
	__u32 reply_size;
	__u32 pad;
};

/* Of the config, it takes type, max_capacity, max_deliveries and BOUND. */
struct weir_ioc_create_executor {
	struct weir_ioc_create create;
	struct weir_ioc_crew crew;
};

struct weir_ioc_crew_stat {
	struct weir_ioc_crew crew;
	__u32 workers;
	__u32 peak_workers;
	__aligned_u64 failed;
	__aligned_u64 cancelled;
	__aligned_u64 evicted;
};

#define WEIR_CHANGE_CORE_WORKERS (1U << 4)
#define WEIR_CHANGE_MAX_WORKERS (1U << 5)
#define WEIR_CHANGE_KEEP_ALIVE (1U << 6)

struct weir_ioc_crew_change {
	struct weir_ioc_change change;
	__s64 keep_alive_ns;
	__u32 core_workers;
	__u32 max_workers;
};

/* When a worker retires. */
#define WEIR_RETIRE_IF_SURPLUS 0 /* there are more than max_workers */
#define WEIR_RETIRE_IF_SPARE 1 /* or more than the core, and no task waits */
#define WEIR_RETIRE_NOW 2

#define WEIR_IOTASK_NO_RESULT (1U << 0)

struct weir_iobuffer {
	__aligned_u64 lease; /* the pool's; 0 for none */
	__u32 cell;
	__u32 len;
};

struct weir_iotask {
	char name[WEIR_TASK_NAME_SIZE];
	__aligned_u64 tag; /* comes back with the result */
	__aligned_u64 payload;
	__u32 len;
	__u32 reply_size;
	__u32 flags; /* WEIR_IOTASK_* */
	__u32 cell; /* out: with @tag, names the task */
	struct weir_iobuffer buffers[WEIR_TASK_BUFFERS];
};

struct weir_ioresult {
	__aligned_u64 reply; /* in: room for @size bytes */
	__u32 size;
	__u32 len;
	__aligned_u64 tag;
	__s64 value;
};

#define WEIR_IOC_TYPE 0xBE

/* On the device. OPEN and each CREATE return a descriptor. */
#define WEIR_IOC_CREATE _IOW(WEIR_IOC_TYPE, 0x00, struct weir_ioc_create)
#define WEIR_IOC_OPEN _IOW(WEIR_IOC_TYPE, 0x01, struct weir_ioc_name)
#define WEIR_IOC_UNLINK _IOW(WEIR_IOC_TYPE, 0x02, struct weir_ioc_name)
#define WEIR_IOC_NEXT_NAME _IOWR(WEIR_IOC_TYPE, 0x03, struct weir_ioc_name)
#define WEIR_IOC_CREATE_PORT _IO(WEIR_IOC_TYPE, 0x04)
#define WEIR_IOC_VERSION _IO(WEIR_IOC_TYPE, 0x05)
#define WEIR_IOC_CREATE_EXECUTOR \
	_IOW(WEIR_IOC_TYPE, 0x06, struct weir_ioc_create_executor)

/* On an object. DUP and JOIN take WEIR_ACCESS_* by value. */
#define WEIR_IOC_INFO _IOR(WEIR_IOC_TYPE, 0x10, struct weir_ioc_info)
#define WEIR_IOC_STAT _IOR(WEIR_IOC_TYPE, 0x11, struct weir_ioc_stat)
#define WEIR_IOC_CHANGE _IOW(WEIR_IOC_TYPE, 0x12, struct weir_ioc_change)
#define WEIR_IOC_DUP _IO(WEIR_IOC_TYPE, 0x13)
#define WEIR_IOC_JOIN _IO(WEIR_IOC_TYPE, 0x14)
#define WEIR_IOC_LEAVE _IO(WEIR_IOC_TYPE, 0x15)
#define WEIR_IOC_KICK _IO(WEIR_IOC_TYPE, 0x16)
#define WEIR_IOC_SUBMIT _IOW(WEIR_IOC_TYPE, 0x17, struct weir_ioc_submit)
#define WEIR_IOC_HOLDERS _IOWR(WEIR_IOC_TYPE, 0x18, struct weir_ioc_holders)
#define WEIR_IOC_GAUGES _IOR(WEIR_IOC_TYPE, 0x1e, struct weir_ioc_gauges)

/* On an executor. RETIRE takes WEIR_RETIRE_* by value. */
#define WEIR_IOC_CREW_STAT _IOR(WEIR_IOC_TYPE, 0x19, struct weir_ioc_crew_stat)
#define WEIR_IOC_CREW_CHANGE \
	_IOW(WEIR_IOC_TYPE, 0x1a, struct weir_ioc_crew_change)
#define WEIR_IOC_ENLIST _IO(WEIR_IOC_TYPE, 0x1b)
#define WEIR_IOC_RETIRE _IO(WEIR_IOC_TYPE, 0x1c)
#define WEIR_IOC_DESK _IO(WEIR_IOC_TYPE, 0x1d)

/* Operations on an object: by ioctl, WEIR_IOC_SUBMIT or io_uring. */
#define WEIR_OP(nr) _IOW(WEIR_IOC_TYPE, 0x20 + (nr), struct weir_io)
#define WEIR_OP_SEND WEIR_OP(0)
#define WEIR_OP_RECV WEIR_OP(1)
#define WEIR_OP_SEND_BATCH WEIR_OP(2)
#define WEIR_OP_RECV_BATCH WEIR_OP(3)
#define WEIR_OP_RESERVE WEIR_OP(4) /* on a pool: acquire */
#define WEIR_OP_COMMIT WEIR_OP(5)
#define WEIR_OP_TAKE WEIR_OP(6)
#define WEIR_OP_ACK WEIR_OP(7) /* on a pool: release */
#define WEIR_OP_NACK WEIR_OP(8) /* deadline_ns: when to deliver again */
#define WEIR_OP_TERMINATE WEIR_OP(9)
#define WEIR_OP_PEEK WEIR_OP(10)
#define WEIR_OP_REQUEUE WEIR_OP(11) /* len: how many at most */
#define WEIR_OP_CANCEL WEIR_OP(12) /* addr: a tag, or an SQE's user_data */
#define WEIR_OP_SEND_BUF WEIR_OP(13) /* one; the lease is the pool's */
#define WEIR_OP_RECV_BUF WEIR_OP(14) /* gives leases of the pool's */
#define WEIR_OP_TAKE_BUF WEIR_OP(15) /* gives leases of the queue's */
#define WEIR_OP_RUN WEIR_OP(16) /* addr: weir_iotask[] */
#define WEIR_OP_RESULTS WEIR_OP(17) /* addr: weir_ioresult[] */
#define WEIR_OP_FINISH WEIR_OP(18) /* addr: one weir_iomsg */
#define WEIR_OP_RECALL WEIR_OP(19) /* addr: one weir_iotask */
#define WEIR_OP_WITHDRAW WEIR_OP(20) /* addr: one weir_iotask */

/* Drains: the kernel appends a queue's messages to a file. */

#define WEIR_DRAINING_RAW (1U << 0) /* no newline after each message */
#define WEIR_DRAINING_SYNC (1U << 1) /* sync before cells are freed */

struct weir_ioc_drain {
	__s32 fd;
	__u32 flags; /* WEIR_DRAINING_* */
	__s64 sync_ns; /* sync this long after a write; 0: never */
};

struct weir_ioc_drain_stat {
	__aligned_u64 path; /* in: where to put it, with its NUL */
	__u32 path_size; /* in: 0 asks for none */
	__u32 flags;
	__s64 sync_ns;
	__u32 uid;
	__u32 ended;
	__s32 error; /* what holds it up now, or ended it */
	__s32 last_error;
	__aligned_u64 messages;
	__aligned_u64 bytes;
	__aligned_u64 syncs;
	__aligned_u64 errors;
};

#define WEIR_IOC_DRAIN _IOW(WEIR_IOC_TYPE, 0x40, struct weir_ioc_drain)
#define WEIR_IOC_DRAIN_STOP _IO(WEIR_IOC_TYPE, 0x41)
#define WEIR_IOC_DRAIN_FLUSH _IOW(WEIR_IOC_TYPE, 0x42, __s64) /* a deadline */
#define WEIR_IOC_DRAIN_STAT \
	_IOWR(WEIR_IOC_TYPE, 0x43, struct weir_ioc_drain_stat)

/* Timers: the kernel sends a message, or submits a task, at set times. */

#define WEIR_TIMER_TASK_SIZE 32 /* with the closing NUL */

#define WEIR_TIMING_REPLACE (1U << 0)

struct weir_ioc_timer {
	char name[WEIR_NAME_SIZE];
	char task[WEIR_TIMER_TASK_SIZE]; /* an executor's handler or operation */
	__aligned_u64 data;
	__u32 len;
	__u32 priority;
	__s64 due_ns; /* absolute, on CLOCK_MONOTONIC; out: 0 once it has ended */
	__s64 period_ns; /* 0: once */
	__u32 flags; /* WEIR_TIMING_* */
	__u32 pad;
};

struct weir_ioc_timer_stat {
	/* In: the name, and in @len the room at @data. Out: all, and the true len. */
	struct weir_ioc_timer timer;
	__aligned_u64 runs;
	__aligned_u64 missed;
	__s32 last_error;
	__u32 uid;
};

/* MOVE reads the name and the times, and REMOVE only the name. */
#define WEIR_IOC_TIMER_ADD _IOW(WEIR_IOC_TYPE, 0x50, struct weir_ioc_timer)
#define WEIR_IOC_TIMER_MOVE _IOW(WEIR_IOC_TYPE, 0x51, struct weir_ioc_timer)
#define WEIR_IOC_TIMER_REMOVE _IOW(WEIR_IOC_TYPE, 0x52, struct weir_ioc_timer)
#define WEIR_IOC_TIMER_STAT \
	_IOWR(WEIR_IOC_TYPE, 0x53, struct weir_ioc_timer_stat)
#define WEIR_IOC_TIMER_NEXT \
	_IOWR(WEIR_IOC_TYPE, 0x54, struct weir_ioc_timer_stat)

/* On the device: what the caller's user has, of each max_user_* parameter. */
struct weir_ioc_allowance {
	__aligned_u64 used;
	__aligned_u64 limit;
};

struct weir_ioc_usage {
	struct weir_ioc_allowance bytes;
	struct weir_ioc_allowance objects;
	struct weir_ioc_allowance members;
	struct weir_ioc_allowance parked;
	struct weir_ioc_allowance workqueues;
	struct weir_ioc_allowance timers;
};

#define WEIR_IOC_USAGE _IOR(WEIR_IOC_TYPE, 0x70, struct weir_ioc_usage)

/* Name spaces, on /dev/weir. The node of one is in /dev, named with this prefix. */

#define WEIR_NAMESPACE_PREFIX "weir-"

#define WEIR_IOC_NAMESPACE_ADD _IOW(WEIR_IOC_TYPE, 0x60, struct weir_ioc_name)
#define WEIR_IOC_NAMESPACE_REMOVE \
	_IOW(WEIR_IOC_TYPE, 0x61, struct weir_ioc_name)
#define WEIR_IOC_NAMESPACE_NEXT _IOWR(WEIR_IOC_TYPE, 0x62, struct weir_ioc_name)

/* Saving and restoring. */

#define WEIR_UNNAMED_DEAD_LETTER (1U << 0)
#define WEIR_UNNAMED_POOL (1U << 1)
#define WEIR_UNNAMED_TOPIC (1U << 2)

struct weir_ioc_lineage {
	__aligned_u64 origin; /* what its draft was committed with, or 0 */
	__u32 unnamed; /* relations that have no name in its name space */
	__u32 pad;
};

/* Where a message was when it was listed. */
struct weir_ioc_place {
	__aligned_u64 key;
	__u32 cell;
	__u32 pad;
};

struct weir_ioc_list {
	__aligned_u64 places;
	/* Out: how many messages a topic has begun, or a subscription is past. */
	__aligned_u64 turn;
	__u32 count; /* in: the room at @places; out: how many there are */
	__u32 pad;
};

#define WEIR_MESSAGE_QUEUED 0
#define WEIR_MESSAGE_RETURNED 1 /* or taken: it goes before those queued */
#define WEIR_MESSAGE_DELAYED 2
#define WEIR_MESSAGE_ASIDE 3
#define WEIR_MESSAGE_OUTGOING 4 /* a topic's, which some subscribers have */

#define WEIR_MESSAGE_HAS_BUFFERS (1U << 0) /* a task that cannot be imported */

/*
 * Followed by @len bytes, and padding to a multiple of eight. Those of a task are
 * its name, in WEIR_TASK_NAME_SIZE bytes, and its payload. Those of a buffer are
 * a weir_ioc_parcel from FETCH, and a weir_ioc_buffer for IMPORT.
 */
struct weir_ioc_message {
	__s64 delay_ns;
	__u32 len;
	__u32 deliveries; /* so far */
	__u32 priority;
	__u16 state; /* WEIR_MESSAGE_* */
	__u16 flags;
};

#define WEIR_MESSAGE_SIZE(len) \
	(sizeof(struct weir_ioc_message) + (((len) + 7) & ~7UL))

/* @cell and @key name a buffer for as long as queues carry it. */
struct weir_ioc_parcel {
	__aligned_u64 tag;
	__aligned_u64 key;
	__u32 cell;
	__u32 len;
};

struct weir_ioc_buffer {
	struct weir_ioc_parcel parcel;
	__aligned_u64 data;
};

struct weir_ioc_fetch {
	__aligned_u64 places;
	__aligned_u64 data;
	__u32 count; /* of places; out: how many it dealt with */
	__u32 size; /* the room at @data; out: how much it used */
};

/* This subscription has had its topic's outgoing message. */
#define WEIR_IMPORT_AHEAD (1U << 0)

struct weir_ioc_import {
	__aligned_u64 data;
	__u32 size;
	__u32 flags; /* WEIR_IMPORT_* */
	__s32 pool_fd; /* for a bound object */
	__u32 pad;
};

/* On the device; and on the descriptor that DRAFT returns, with the origin. */
#define WEIR_IOC_DRAFT _IO(WEIR_IOC_TYPE, 0x63)
#define WEIR_IOC_COMMIT _IOW(WEIR_IOC_TYPE, 0x64, __u64)

/* On an object. DRAINS_TO takes a descriptor by value. */
#define WEIR_IOC_LINEAGE _IOR(WEIR_IOC_TYPE, 0x65, struct weir_ioc_lineage)
#define WEIR_IOC_LIST _IOWR(WEIR_IOC_TYPE, 0x66, struct weir_ioc_list)
#define WEIR_IOC_FETCH _IOWR(WEIR_IOC_TYPE, 0x67, struct weir_ioc_fetch)
#define WEIR_IOC_FETCH_BUFFER _IOW(WEIR_IOC_TYPE, 0x68, struct weir_ioc_buffer)
#define WEIR_IOC_IMPORT _IOW(WEIR_IOC_TYPE, 0x69, struct weir_ioc_import)
#define WEIR_IOC_DRAINS_TO _IO(WEIR_IOC_TYPE, 0x6a)

/* Couriers: processes that carry a queue's messages to or from elsewhere. */

#define WEIR_NUMBER_ASIDE (1ULL << 63)

struct weir_ioc_identify {
	/* __u64[count]. In: a cell. Out: the number of its message, or 0. */
	__aligned_u64 addr;
	__u32 count;
	__u32 pad;
};

#define WEIR_IOC_COURIER _IO(WEIR_IOC_TYPE, 0x90)
#define WEIR_IOC_IDENTIFY _IOW(WEIR_IOC_TYPE, 0x91, struct weir_ioc_identify)

#endif /* _UAPI_LINUX_WEIR_H */
