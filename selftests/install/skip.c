// SPDX-License-Identifier: GPL-2.0-only
/* Linked into the tests that are installed: skips where they cannot run. */
#include <kselftest.h>
#include <weir.h>

__attribute__((constructor)) static void skip_unless_ready(void)
{
	struct weir *w;

	if (weir_open(NULL, &w))
		ksft_exit_skip("%s\n", weir_last_error());
	weir_close(w);
	if (geteuid())
		ksft_exit_skip("some cases act as other users: run as root\n");
}
