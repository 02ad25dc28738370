/* SPDX-License-Identifier: GPL-2.0-only */
/* Every difference between the kernel versions that weir supports. */
#ifndef WEIR_COMPAT_H
#define WEIR_COMPAT_H

#include <linux/crc32.h>
#include <linux/hrtimer.h>
#include <linux/io_uring/cmd.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#error "weir needs Linux 6.12 or later"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define weir_hrtimer_setup(timer, fn, clock, mode)  \
	({                                          \
		struct hrtimer *__timer = (timer);  \
		hrtimer_init(__timer, clock, mode); \
		__timer->function = (fn);           \
	})
#else
#define weir_hrtimer_setup hrtimer_setup
#endif

/* Before this, crc32c() was in a module of its own. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
#define weir_crc32c __crc32c_le
#else
#define weir_crc32c crc32c
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define weir_uring_done(cmd, ret, flags) io_uring_cmd_done(cmd, ret, 0, flags)
#else
#define weir_uring_done io_uring_cmd_done
#endif

/* Defines @name, task work that calls @fn(cmd, issue_flags, task_is_dead). */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 19, 0)
static inline bool weir_task_is_dead(unsigned int issue_flags)
{
	return issue_flags & IO_URING_F_TASK_DEAD;
}

#define WEIR_URING_TASK_WORK(name, fn)                                 \
	static void name(struct io_uring_cmd *cmd, unsigned int flags) \
	{                                                              \
		fn(cmd, flags, weir_task_is_dead(flags));              \
	}
#else
#define WEIR_URING_TASK_WORK(name, fn)                             \
	static void name(struct io_tw_req req, io_tw_token_t tw)   \
	{                                                          \
		fn(io_uring_cmd_from_tw(req),                      \
		   IO_URING_CMD_TASK_WORK_ISSUE_FLAGS, tw.cancel); \
	}
#endif

#endif /* WEIR_COMPAT_H */
