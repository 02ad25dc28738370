/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between the kernel versions that weir supports. Stable and
 * vendor kernels backport these, so Kbuild looks for each HAVE_ in the headers.
 */
#ifndef WEIR_COMPAT_H
#define WEIR_COMPAT_H

#include <linux/crc32.h>
#include <linux/hrtimer.h>
#include <linux/io_uring/cmd.h>
#include <linux/sched.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#error "weir needs Linux 6.12 or later"
#endif

/* Since 6.13. */
#ifdef HAVE_HRTIMER_SETUP
#define weir_hrtimer_setup hrtimer_setup
#else
#define weir_hrtimer_setup(timer, fn, clock, mode)  \
	({                                          \
		struct hrtimer *__timer = (timer);  \
		hrtimer_init(__timer, clock, mode); \
		__timer->function = (fn);           \
	})
#endif

/* Renamed in 6.15. In 6.12, crc32c() is in a module of its own. */
#ifdef HAVE_CRC32C_LE
#define weir_crc32c __crc32c_le
#else
#define weir_crc32c crc32c
#endif

/* Since 6.18, a second result takes another call. */
#ifdef HAVE_URING_CMD_DONE32
#define weir_uring_done io_uring_cmd_done
#else
#define weir_uring_done(cmd, ret, flags) io_uring_cmd_done(cmd, ret, 0, flags)
#endif

/*
 * Defines @name, task work that calls @fn(cmd, issue_flags, task_is_dead). The
 * callback's type changed in 6.19.
 */
#ifndef IO_URING_CMD_TASK_WORK_ISSUE_FLAGS
static inline bool weir_task_is_dead(unsigned int issue_flags)
{
#ifdef HAVE_URING_TASK_DEAD
	return issue_flags & IO_URING_F_TASK_DEAD;
#else
	/* The first releases of 6.12 lack the flag. This is what sets it. */
	return current->flags & (PF_EXITING | PF_KTHREAD);
#endif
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
