// SPDX-License-Identifier: GPL-2.0-only
/*
 * gcov writes its counts at exit(), and most of the tests' processes leave by
 * _exit() or SIGKILL. So all the processes on a machine count in one mapped file,
 * which on the host WEIR_COUNTERS names. At the end one more is run, with
 * WEIR_COUNTERS_WRITE set, to hand the file's counts to gcov.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counters.h"

#define IN_GUEST "/run/vm/counters"

static __attribute__((constructor(101))) void share_counters(void)
{
	size_t size = counters_end - counters_start;
	int fd = open(getenv("WEIR_COUNTERS") ?: IN_GUEST, O_RDWR);

	if (fd < 0)
		return;
	if (ftruncate(fd, size) ||
	    mmap(counters_start, size, PROT_READ | PROT_WRITE,
		 MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		abort();
	close(fd);
}

void __wrap___gcov_exit(void)
{
	if (getenv("WEIR_COUNTERS_WRITE"))
		__real___gcov_exit();
}
