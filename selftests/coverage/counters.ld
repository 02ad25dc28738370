/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives gcov's counters pages of their own, for counters.c to replace. */
SECTIONS
{
	.bss.counters : ALIGN(4096) {
		counters_start = .;
		*(.bss.__gcov0.*)
		. = ALIGN(4096);
		counters_end = .;
	}
}
