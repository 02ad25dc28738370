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

#include "trace.h"

#ifndef CONFIG_64BIT
#error "weir needs a 64-bit kernel: it loads and stores 64-bit words atomically"
#endif

/* Up to this many bytes, starting a string instruction costs more than a loop. */
#define WEIR_COPY_BY_WORDS 128

/* These three return true for a fault. @len is a multiple of eight here. */
static __always_inline bool weir_copy_words_in(void *to,
					       const void __user *from,
					       size_t len)
{
	might_fault();
	if (should_fail_usercopy() || !user_read_access_begin(from, len))
		return true;
	for (size_t at = 0; at < len; at += sizeof(u64))
		unsafe_get_user(*(u64 *)(to + at), (u64 __user *)(from + at),
				fault);
	user_read_access_end();
	return false;
fault:
	user_read_access_end();
	return true;
}

/*
 * For the copies that every message needs. The core has checked the length, and
 * the hardened copy would look a cell's address up under vmalloc's lock each time.
 */
static __always_inline bool weir_copy_in(void *to, const void __user *from,
					 size_t len)
{
	if (len > WEIR_COPY_BY_WORDS || len % sizeof(u64))
		return _inline_copy_from_user(to, from, len);
	return weir_copy_words_in(to, from, len);
}

static __always_inline bool weir_copy_out(void __user *to, const void *from,
					  size_t len)
{
	if (len > WEIR_COPY_BY_WORDS || len % sizeof(u64))
		return _inline_copy_to_user(to, from, len);
	might_fault();
	if (should_fail_usercopy() || !user_write_access_begin(to, len))
		return true;
	for (size_t at = 0; at < len; at += sizeof(u64))
		unsafe_put_user(*(const u64 *)(from + at),
				(u64 __user *)(to + at), fault);
	user_write_access_end();
	return false;
fault:
	user_write_access_end();
	return true;
}

static __always_inline u32 weir_fetch_or(u32 *word, u32 bits)
{
	return atomic_fetch_or(bits, (atomic_t *)word);
}

/* A timer of the kernel's calls weir_core_tick(). */
#define WEIR_OS_TICKS_IN_CALLS false

#endif /* WEIR_OS_H */
