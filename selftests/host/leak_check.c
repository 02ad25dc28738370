// SPDX-License-Identifier: GPL-2.0-only
/* Linked with --wrap=_exit, so that each case ends with a search for leaks. */
#include <sanitizer/lsan_interface.h>

void real_exit(int status) asm("__real__exit");
void checked_exit(int status) asm("__wrap__exit");

void checked_exit(int status)
{
	__lsan_do_leak_check();
	real_exit(status);
}
