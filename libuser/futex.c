// SPDX-License-Identifier: MIT
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "futex.h"

/*
 * Of the timed waits, only futex_waitv() honours SA_RESTART. Linux has it since
 * 5.16, and a container may forbid it.
 */
static long wait_until(u32 *word, u32 value, ktime_t deadline)
{
	struct timespec until = ktime_to_timespec(deadline);
	struct futex_waitv waiter = {
		.val = value,
		.uaddr = (uintptr_t)word,
		.flags = FUTEX_32 | FUTEX_PRIVATE_FLAG,
	};
	long ret = syscall(SYS_futex_waitv, &waiter, 1, 0, &until,
			   CLOCK_MONOTONIC);

	if (ret >= 0 || errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR)
		return ret;
	return syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
		       &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

/* Sleeps if *word is @value. Returns 0, perhaps early, -ETIMEDOUT or -EINTR. */
int weir_futex_wait(u32 *word, u32 value, ktime_t deadline)
{
	int saved = errno;
	long ret;

	if (deadline == WEIR_DEADLINE_NEVER)
		ret = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
	else
		ret = wait_until(word, value, deadline);
	ret = ret < 0 && errno != EAGAIN ? -errno : 0;
	errno = saved;
	return ret;
}

void weir_futex_wake(u32 *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}
