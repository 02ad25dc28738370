#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# 32-bit programs on the 64-bit kernel, alone and beside 64-bit ones.

# shellcheck source=cli_lib.sh
. "$(dirname "$0")/cli_lib.sh"

# The suite runs from build/kselftest/weir.
programs=$(realpath ../../cross/i386)

test_both_widths_share_queues()
{
	# The fifth byte of an ELF file is its class.
	same "$(od -An -j4 -N1 -tu1 "$programs/cross/relay")" "   1"

	weir create queue "$q.in" --capacity 4
	weir create queue "$q.out" --capacity 4
	"$programs/cross/relay" "$q.in" "$q.out" &
	{ seq 5000 | weir send "$q.in" && weir terminate "$q.in"; } &
	prints "$(seq 5000)" weir recv "$q.out" --timeout "${patience}s"
}

test_a_death_is_repaired()
{
	weir create queue "$q"
	weir send "$q" die
	exits 137 "$programs/cross/relay" "$q" "$q"
	prints die weir recv "$q" --count 1 --timeout "${patience}s"
}

test_queues_work_through_every_door()
{
	"$programs/queue_basic_test" -v mapped -v ioctl -v uring -v futures
}

test_pools_work()
{
	"$programs/pool_test" -v mapped -v ioctl -v uring
}

run_cases
