/* SPDX-License-Identifier: GPL-2.0-only */
/* What the shared protocols and the core take from their host: the kernel. */
#ifndef WEIR_OS_H
#define WEIR_OS_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/prefetch.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <linux/timerqueue.h>
#include <linux/uaccess.h>

#ifndef CONFIG_64BIT
#error "weir needs a 64-bit kernel: it loads and stores 64-bit words atomically"
#endif

/*
 * For payloads, whose length the core has checked against the cell. The hardened
 * copy would look the address up under vmalloc's lock for every message.
 */
#define weir_copy_in _inline_copy_from_user
#define weir_copy_out _inline_copy_to_user

/* A timer of the kernel's calls weir_core_tick(). */
#define WEIR_OS_TICKS_IN_CALLS false

#endif /* WEIR_OS_H */
